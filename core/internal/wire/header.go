package wire

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"
)

// MaxHeaderBytes is the most that a Header takes.
const MaxHeaderBytes = 2 * binary.MaxVarintLen64

// ErrTruncated is the fault of a message that ends too soon.
var ErrTruncated = errors.New("it ends in the middle of a field")

var errNoField = errors.New("it holds bytes that are no protobuf field")

// A Header is all of a field but a Len payload, for readers that do not hold the whole message.
type Header struct {
	Tag Tag
	// Number is a Varint field's value, and PayloadBytes a Len field's length, which nothing vouches for.
	Number, PayloadBytes uint64
	Size                 int
}

// ReadHeader reads the header that data starts with. It refuses groups, which tell no length.
func ReadHeader(data []byte) (Header, error) {
	number, kind, tagSize := protowire.ConsumeTag(data)
	if tagSize < 0 {
		return Header{}, faultOf(tagSize)
	}
	header, rest := Header{Tag: Tag(number)<<3 | Tag(kind)}, data[tagSize:]
	var size int
	switch {
	case number > protowire.MaxValidNumber || kind == protowire.StartGroupType:
		return Header{}, errNoField
	case kind == protowire.BytesType:
		header.PayloadBytes, size = protowire.ConsumeVarint(rest)
	case kind == protowire.VarintType:
		header.Number, size = protowire.ConsumeVarint(rest)
	default:
		size = protowire.ConsumeFieldValue(number, kind, rest)
	}
	if size < 0 {
		return Header{}, faultOf(size)
	}
	header.Size = tagSize + size
	return header, nil
}

// FitsIn reports whether the whole field takes at most so many bytes.
func (h Header) FitsIn(bytes int64) bool {
	return int64(h.Size) <= bytes && h.PayloadBytes <= uint64(bytes)-uint64(h.Size)
}

// faultOf translates one of protowire's negative sizes.
func faultOf(code int) error {
	const codeTruncated = -1
	if code == codeTruncated {
		return ErrTruncated
	}
	return errNoField
}
