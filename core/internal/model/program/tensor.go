package program

import (
	"encoding/binary"
	"math"

	"tfprof/core/internal/wire"
)

// MaxKeptTensorBytes is the size up to which a loader must keep a constant's values.
// Larger constants are weights, whose shape is all that counts.
const MaxKeptTensorBytes = 4096

// A Tensor is a constant.
type Tensor struct {
	DType DType
	Shape Shape

	message []byte
}

// Fields of TensorProto.
const (
	tensorContent = 4
	tensorFloats  = 5
	tensorDoubles = 6
	tensorInts    = 7
	tensorInt64s  = 10
	tensorBools   = 11
	tensorUint32s = 16
	tensorUint64s = 17
)

func decodeTensor(f wire.Fields) Tensor {
	tensor := Tensor{Shape: Shape{}}
	for f.Next() {
		switch f.Tag {
		case 1<<3 | wire.Varint:
			tensor.DType = DTypeOf(f.Int())
		case 2<<3 | wire.Len:
			tensor.Shape = DecodeShape(f.Message())
		}
	}
	return tensor
}

// Values returns the elements of an integer, boolean, float32 or float64 tensor
// that has at most limit of them, and otherwise nil.
func (t Tensor) Values(limit int) []float64 {
	count, known := t.Shape.Elements()
	size, _ := t.DType.Size()
	readable := t.DType.IsInteger() || t.DType == Bool || t.DType == Float32 || t.DType == Float64
	if !known || !readable || count > int64(limit) || count*size > MaxKeptTensorBytes/2 {
		return nil
	}
	values := make([]float64, 0, count)
	var parser wire.Parser
	for f := parser.Fields(t.message); f.Next() && len(values) < int(count); {
		values = t.appendField(values, &f, int(count))
	}
	if parser.Err() != nil {
		return nil
	}
	// A writer may leave out the values at the end that repeat the last one, or are all zero.
	repeated := 0.0
	if len(values) > 0 {
		repeated = values[len(values)-1]
	}
	for len(values) < int(count) {
		values = append(values, repeated)
	}
	return values[:count]
}

func (t Tensor) appendField(values []float64, f *wire.Fields, count int) []float64 {
	switch field, kind := f.Tag>>3, f.Tag&7; field {
	case tensorContent, tensorFloats, tensorDoubles:
		switch kind {
		case wire.Len:
			size, _ := t.DType.Size()
			raw := f.Bytes()
			return AppendValues(values, t.DType, raw[:min(len(raw), count*int(size))])
		case wire.Fixed32:
			return append(values, float64(math.Float32frombits(uint32(f.Uint()))))
		case wire.Fixed64:
			return append(values, math.Float64frombits(f.Uint()))
		}
	case tensorInts, tensorInt64s, tensorBools, tensorUint32s, tensorUint64s:
		if kind != wire.Len && kind != wire.Varint {
			break
		}
		for number := range f.Ints() {
			if field == tensorUint64s {
				values = append(values, float64(uint64(number)))
			} else {
				values = append(values, float64(number))
			}
			if len(values) == count {
				break
			}
		}
	}
	return values
}

// AppendValues decodes little-endian elements of an integer, boolean, float32 or float64 type.
func AppendValues(values []float64, dtype DType, raw []byte) []float64 {
	size, _ := dtype.Size()
	for ; size > 0 && len(raw) >= int(size); raw = raw[size:] {
		var word [8]byte
		copy(word[:], raw[:size])
		bits := binary.LittleEndian.Uint64(word[:])
		switch {
		case dtype == Float32:
			values = append(values, float64(math.Float32frombits(uint32(bits))))
		case dtype == Float64:
			values = append(values, math.Float64frombits(bits))
		case dtype.IsUnsigned():
			values = append(values, float64(bits))
		default:
			unused := 64 - 8*size
			values = append(values, float64(int64(bits<<unused)>>unused))
		}
	}
	return values
}
