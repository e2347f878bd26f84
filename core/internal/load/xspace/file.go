package xspace

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"iter"

	"tfprof/core/internal/wire"
)

const (
	windowBytes    = 256 << 10
	maxHeaderBytes = 2 * binary.MaxVarintLen64
)

var (
	errCutShort = errors.New("is cut short")
	errDamaged  = errors.New("is damaged")
)

// A file is read through a small window, since a plane's names come after its events
// and the whole may be larger than all that is kept of it.
type file struct {
	source io.ReaderAt
	size   int64
	window []byte
	start  int64
	// fault is the first thing that was wrong. Reading goes on wherever it can.
	fault error
}

// An extent is where a message lies. Its end may be beyond that of a truncated file.
type extent struct{ start, end int64 }

// A field is a number, or the extent of a payload.
type field struct {
	tag    wire.Tag
	number uint64
	extent
}

func (f *file) fail(fault error, offset int64) {
	if f.fault == nil {
		f.fault = fmt.Errorf("%w at byte %d", fault, offset)
	}
}

// bytes returns what the file has of an extent. It is valid until the next call.
func (f *file) bytes(at extent) []byte {
	if at.start < f.start || at.end > f.start+int64(len(f.window)) {
		at = f.move(at)
	}
	return f.window[at.start-f.start : at.end-f.start]
}

func (f *file) move(at extent) extent {
	size := min(max(at.end-at.start, windowBytes), f.size-at.start)
	if int64(cap(f.window)) < size {
		f.window = make([]byte, size)
	}
	read, err := f.source.ReadAt(f.window[:size], at.start)
	if int64(read) < size {
		f.fail(fmt.Errorf("cannot be read (%w)", err), at.start+int64(read))
	}
	f.window, f.start = f.window[:read], at.start
	return extent{at.start, min(at.end, at.start+int64(read))}
}

// whole reports whether the file has all of an extent.
func (f *file) whole(at extent) bool { return at.end <= f.size }

// fields yields a message's fields up to the first fault. The last may run past the end of the file.
func (f *file) fields(message extent) iter.Seq[field] {
	return func(yield func(field) bool) {
		for at := message.start; at < min(message.end, f.size); {
			next, ok := f.fieldAt(at, message.end)
			if !ok || !yield(next) {
				return
			}
			at = next.end
		}
	}
}

func (f *file) fieldAt(at, limit int64) (next field, ok bool) {
	header := f.bytes(extent{at, min(at+maxHeaderBytes, f.size)})
	if len(header) >= 2 && header[0] == byte(lineEvent) && header[1] < 0x80 { // Most fields are short events.
		if end := at + 2 + int64(header[1]); end <= min(limit, f.size) {
			return field{tag: lineEvent, extent: extent{at + 2, end}}, true
		}
	}
	next, fault := parseHeader(header, at)
	switch {
	case fault != nil:
		f.fail(fault, at)
		return next, false
	case next.end > limit:
		f.fail(errDamaged, at)
		return next, false
	case next.end > f.size:
		f.fail(errCutShort, f.size)
	}
	return next, true
}

func parseHeader(header []byte, at int64) (next field, fault error) {
	const maxTag, maxPayloadBytes = 1<<32 - 1, 1 << 56
	tag, tagSize := binary.Uvarint(header)
	if tagSize == 0 {
		return next, errCutShort
	} else if tagSize < 0 || tag < 8 || tag > maxTag {
		return next, errDamaged
	}
	next.tag, next.start = wire.Tag(tag), at+int64(tagSize)
	var payload uint64
	switch kind := next.tag & 7; kind {
	case wire.Fixed32:
		payload = 4
	case wire.Fixed64:
		payload = 8
	case wire.Varint, wire.Len:
		var size int
		if next.number, size = binary.Uvarint(header[tagSize:]); size == 0 {
			return next, errCutShort
		} else if size < 0 {
			return next, errDamaged
		}
		if next.start += int64(size); kind == wire.Len {
			payload = next.number
		}
	default:
		return next, errDamaged
	}
	if payload > maxPayloadBytes {
		return next, errDamaged
	}
	next.end = next.start + int64(payload)
	return next, nil
}
