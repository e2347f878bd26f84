package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/protobuf/encoding/protowire"

	"tfprof/core/internal/bigbuffer"
)

const (
	streamBufferBytes = 256 << 10
	maxHeaderBytes    = 2 * binary.MaxVarintLen64
)

// A Stream cuts a message that is too large to hold into its top-level fields.
type Stream struct {
	source    *bufio.Reader
	leftBytes int64
	large     []byte // For a field that does not fit the source's buffer.
}

// NewStream reads a message of the given size, which bounds what a false length can allocate.
func NewStream(source io.Reader, size int64) *Stream {
	return &Stream{source: bufio.NewReaderSize(source, int(min(size+maxHeaderBytes, streamBufferBytes))), leftBytes: size}
}

// LeftBytes returns how much of the message is still to come.
func (s *Stream) LeftBytes() int64 { return s.leftBytes }

// Next returns one whole field, valid until the next call. After the last it returns io.EOF.
func (s *Stream) Next() ([]byte, error) {
	header, err := s.source.Peek(maxHeaderBytes)
	if len(header) == 0 || (err != nil && !errors.Is(err, io.EOF)) {
		return nil, err
	}
	size, err := s.fieldSize(header)
	if err != nil {
		return nil, err
	}
	s.leftBytes -= int64(size)
	var field []byte
	if size <= s.source.Size() {
		if field, err = s.source.Peek(size); err == nil {
			_, err = s.source.Discard(size)
		}
	} else {
		if size > len(s.large) {
			s.large = bigbuffer.Make[byte](size)
		}
		field = s.large[:size]
		_, err = io.ReadFull(s.source, field)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errTruncated
	}
	return field, err
}

// Adopt hands over the buffer of the last field, so that a part of that field stays valid.
// It does so only if the part fills nearly all of a buffer of its own.
func (s *Stream) Adopt(partBytes int) bool {
	if partBytes <= s.source.Size() || partBytes < len(s.large)-len(s.large)/16 {
		return false
	}
	s.large = nil
	return true
}

func (s *Stream) fieldSize(header []byte) (int, error) {
	number, kind, tagSize := protowire.ConsumeTag(header)
	if tagSize < 0 {
		return 0, faultOf(tagSize)
	}
	var payload uint64
	var size int
	if kind == protowire.BytesType {
		payload, size = protowire.ConsumeVarint(header[tagSize:])
	} else {
		size = protowire.ConsumeFieldValue(number, kind, header[tagSize:])
	}
	if size < 0 {
		return 0, faultOf(size)
	}
	if left := s.leftBytes - int64(tagSize+size); left < 0 || payload > uint64(left) {
		return 0, errTruncated
	}
	return tagSize + size + int(payload), nil
}
