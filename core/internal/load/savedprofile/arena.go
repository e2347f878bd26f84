package savedprofile

import "tfprof/core/internal/bigbuffer"

const (
	firstBlockBytes   = 32 << 10
	largestBlockBytes = 32 << 20
)

// An arena keeps many byte strings in blocks that grow with the amount kept.
type arena struct {
	free      []byte
	keptBytes int
}

func (a *arena) clone(data []byte) []byte {
	a.keptBytes += len(data)
	if len(data) > len(a.free) {
		a.free = bigbuffer.Make(max(len(data), min(max(a.keptBytes, firstBlockBytes), largestBlockBytes)))
	}
	size := copy(a.free, data)
	kept := a.free[:size:size]
	a.free = a.free[size:]
	return kept
}
