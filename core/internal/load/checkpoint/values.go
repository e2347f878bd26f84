package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"

	"tfprof/core/internal/model/program"
	"tfprof/core/internal/recordlog"
)

// maxTensorBytes bounds one tensor that is put together from slices.
const maxTensorBytes = 2 << 30

// A Tensor is the content of one entry.
type Tensor struct {
	DType program.DType
	Shape program.Shape
	// Data has the elements of a numeric tensor, little-endian and row-major.
	Data []byte
	// Strings has the elements of a string tensor.
	Strings []string
}

// Read returns a tensor's values, after checking them against their checksum.
func (b *Bundle) Read(key string) (*Tensor, error) {
	stored, found := b.entries[key]
	if !found {
		return nil, fmt.Errorf("checkpoint %s has no tensor %q", b.Prefix, key)
	}
	tensor := &Tensor{DType: stored.dtype, Shape: stored.shape}
	var err error
	switch {
	case b.bigEndian:
		err = errors.New("it is big-endian; save it again on a little-endian machine")
	case stored.dtype == program.String:
		tensor.Strings, err = b.readStrings(stored)
	case len(stored.slices) > 0:
		tensor.Data, err = b.readSlices(key, stored)
	default:
		tensor.Data, err = b.readNumbers(stored)
	}
	if err != nil {
		return nil, fmt.Errorf("reading %q of checkpoint %s: %w", key, b.Prefix, err)
	}
	return tensor, nil
}

var (
	errChecksum = errors.New("its values fail their checksum; copy the checkpoint again")
	errSize     = errors.New("its size does not fit its shape; copy the checkpoint again")
)

func (b *Bundle) readRaw(stored entry) ([]byte, error) {
	return readRange(fmt.Sprintf("%s.data-%05d-of-%05d", b.Prefix, stored.shard, b.shards), stored.offset, stored.size)
}

func (e entry) bytes() (int64, error) {
	size, numeric := e.dtype.Size()
	if !numeric {
		return 0, fmt.Errorf("%s values cannot be shown", e.dtype)
	}
	count, _ := e.shape.Elements()
	if total, ok := program.Multiply(count, size); ok {
		return total, nil
	}
	return 0, errSize
}

func (b *Bundle) readNumbers(stored entry) ([]byte, error) {
	if size, err := stored.bytes(); err != nil {
		return nil, err
	} else if size != stored.size {
		return nil, errSize
	}
	data, err := b.readRaw(stored)
	if err == nil && recordlog.Checksum(data) != stored.checksum {
		return nil, errChecksum
	}
	return data, err
}

// readStrings reads all lengths as varints, a checksum of them, and then all bytes.
func (b *Bundle) readStrings(stored entry) ([]string, error) {
	data, err := b.readRaw(stored)
	if err != nil {
		return nil, err
	}
	// The checksums cover the lengths as 32-bit numbers.
	var lengths []byte
	for count, _ := stored.shape.Elements(); count > 0; count-- {
		length, size := binary.Uvarint(data)
		if size <= 0 || length > math.MaxUint32 {
			return nil, errSize
		}
		lengths, data = binary.LittleEndian.AppendUint32(lengths, uint32(length)), data[size:]
	}
	if len(data) < 4 || recordlog.Checksum(lengths, data) != stored.checksum {
		return nil, errChecksum
	}
	var texts []string
	for data = data[4:]; len(lengths) > 0; lengths = lengths[4:] {
		length := int(binary.LittleEndian.Uint32(lengths))
		if length > len(data) {
			return nil, errSize
		}
		texts, data = append(texts, string(data[:length])), data[length:]
	}
	return texts, nil
}

func (b *Bundle) readSlices(key string, whole entry) ([]byte, error) {
	size, err := whole.bytes()
	if err != nil {
		return nil, err
	}
	if size > maxTensorBytes {
		return nil, fmt.Errorf("it is larger than %d GiB", maxTensorBytes>>30)
	}
	var data []byte
	var filled int64
	for _, extents := range whole.slices {
		part, found := b.entries[sliceKey(key, extents)]
		if !found || part.dtype != whole.dtype || !fits(part.shape, extents, whole.shape) {
			return nil, errors.New("one of its slices is missing or misplaced")
		}
		values, err := b.readNumbers(part)
		if err != nil {
			return nil, err
		}
		if filled += part.size; filled > size {
			return nil, errSize
		}
		if data == nil {
			data = make([]byte, size)
		}
		paste(data, whole.shape, values, part.shape, extents)
	}
	if filled != size {
		return nil, errSize
	}
	return data, nil
}

func fits(part program.Shape, extents []extent, whole program.Shape) bool {
	if len(part) != len(whole) || len(extents) != len(whole) {
		return false
	}
	for axis, extent := range extents {
		if extent.start < 0 || extent.start > whole[axis]-part[axis] {
			return false
		}
	}
	return true
}

// paste copies a slice into its place, one innermost row at a time.
func paste(data []byte, whole program.Shape, values []byte, part program.Shape, extents []extent) {
	count, _ := part.Elements()
	if count == 0 {
		return
	}
	size, width := int64(len(values))/count, max(part.Dim(-1), 1)
	for first := int64(0); first < count; first += width {
		target, stride, rest := int64(0), int64(1), first
		for axis, dim := range slices.Backward(part) {
			target += (extents[axis].start + rest%dim) * stride
			rest, stride = rest/dim, stride*whole[axis]
		}
		copy(data[target*size:], values[first*size:(first+width)*size])
	}
}

// sliceKey spells the key of a slice, in an encoding whose bytes sort as its parts do.
func sliceKey(name string, extents []extent) string {
	key := []byte{0}
	for _, c := range []byte(name) {
		key = append(key, c)
		if c == 0 || c == 0xff {
			key = append(key, ^c)
		}
	}
	key = append(key, 0, 1)
	if len(extents) == 0 {
		return string(append(key, 0))
	}
	key = append(key, 1, byte(len(extents)))
	for _, extent := range extents {
		key = appendOrdered(appendOrdered(key, extent.start), extent.length)
	}
	return string(key)
}

// appendOrdered writes a number below 2^55 in n bytes, of which the first n bits give n.
func appendOrdered(key []byte, number int64) []byte {
	size := min(bits.Len64(uint64(number^number>>63))/7+1, 8)
	word := uint64(number)<<(64-8*size) ^ math.MaxUint64<<(64-size)
	return append(key, binary.BigEndian.AppendUint64(nil, word)[:size]...)
}

// Floats returns the elements of a real tensor, or nil. Integers above 2^53 are rounded.
func (t *Tensor) Floats() []float64 {
	switch t.DType {
	case program.Float32, program.Float64, program.Bool:
	case program.Float16, program.BFloat16:
		values := make([]float64, len(t.Data)/2)
		for i := range values {
			values[i] = t.DType.Widen(binary.LittleEndian.Uint16(t.Data[2*i:]))
		}
		return values
	default:
		if !t.DType.IsInteger() {
			return nil
		}
	}
	return program.AppendValues([]float64{}, t.DType, t.Data)
}

// Ints returns the elements of an integer or boolean tensor exactly, or nil.
func (t *Tensor) Ints() []int64 {
	if size, _ := t.DType.Size(); !t.DType.IsInteger() && t.DType != program.Bool {
		return nil
	} else if size == 8 {
		values := make([]int64, len(t.Data)/8)
		_, _ = binary.Decode(t.Data, binary.LittleEndian, values) // The sizes match.
		return values
	}
	values := []int64{}
	for _, value := range t.Floats() {
		values = append(values, int64(value))
	}
	return values
}
