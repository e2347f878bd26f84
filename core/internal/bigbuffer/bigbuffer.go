// Package bigbuffer allocates large byte buffers, whose cost is mostly that of page faults.
package bigbuffer

const hugePageBytes = 2 << 20

// Make returns a zeroed buffer that the caller will fill completely.
func Make(size int) []byte {
	buffer := make([]byte, size)
	if size >= hugePageBytes {
		preferHugePages(buffer)
	}
	return buffer
}

// CloneAll replaces each piece by a copy. The copies share one buffer.
func CloneAll(pieces [][]byte) {
	size := 0
	for _, piece := range pieces {
		size += len(piece)
	}
	free := Make(size)
	for i, piece := range pieces {
		copied := copy(free, piece)
		pieces[i], free = free[:copied:copied], free[copied:]
	}
}
