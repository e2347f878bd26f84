package program

import (
	"fmt"

	"tfprof/core/internal/wire"
)

// An Attr is the wire form of an attribute's value, and nil for an absent attribute.
// Writers strip attributes that are at their default, so the getters take that default.
type Attr []byte

// Fields of AttrValue and, with the same numbers, of its list.
const (
	attrList   = 1<<3 | wire.Len
	attrText   = 2<<3 | wire.Len
	attrInt    = 3<<3 | wire.Varint
	attrInts   = 3<<3 | wire.Len
	attrBool   = 5<<3 | wire.Varint
	attrType   = 6<<3 | wire.Varint
	attrTypes  = 6<<3 | wire.Len
	attrShape  = 7<<3 | wire.Len
	attrTensor = 8<<3 | wire.Len
	attrFuncs  = 9<<3 | wire.Len
	attrFunc   = 10<<3 | wire.Len
)

// MapEntry splits one entry of a protobuf map from strings to messages or strings.
func MapEntry(entry wire.Fields) (key string, value []byte) {
	for entry.Next() {
		switch entry.Tag {
		case 1<<3 | wire.Len:
			key = wire.Borrow(entry.Bytes())
		case 2<<3 | wire.Len:
			value = entry.Bytes()
		}
	}
	return key, value
}

// last returns the value of the last field with a tag. Faults were found when the node was decoded.
func last(message []byte, tag wire.Tag) (number int64, payload []byte, found bool) {
	var parser wire.Parser
	for f := parser.Fields(message); f.Next(); {
		if f.Tag == tag {
			number, found = f.Int(), true
			if tag&7 == wire.Len {
				payload = f.Bytes()
			}
		}
	}
	return number, payload, found
}

// Int returns an integer attribute.
func (a Attr) Int(absent int64) int64 {
	if value, _, found := last(a, attrInt); found {
		return value
	}
	return absent
}

// Bool returns a boolean attribute.
func (a Attr) Bool(absent bool) bool {
	if value, _, found := last(a, attrBool); found {
		return value != 0
	}
	return absent
}

// Text returns a string attribute.
func (a Attr) Text(absent string) string {
	if _, text, found := last(a, attrText); found {
		return wire.Borrow(text)
	}
	return absent
}

// Type returns a type attribute, or zero.
func (a Attr) Type() DType {
	number, _, _ := last(a, attrType)
	return DTypeOf(number)
}

// Shape returns a shape attribute, or the unknown shape.
func (a Attr) Shape() Shape {
	_, message, found := last(a, attrShape)
	if !found {
		return nil
	}
	var parser wire.Parser
	return DecodeShape(parser.Fields(message))
}

// Function returns the name of the function that the attribute refers to.
func (a Attr) Function() string { return functionName(wire.Find(a, attrFunc)) }

func functionName(nameAttrList []byte) string {
	return wire.Borrow(wire.Find(nameAttrList, 1<<3|wire.Len))
}

// Tensor returns a tensor attribute.
func (a Attr) Tensor() Tensor {
	var parser wire.Parser
	message := wire.Find(a, attrTensor)
	tensor := decodeTensor(parser.Fields(message))
	tensor.message = message
	return tensor
}

func numbersOf[T any](a Attr, packed, single wire.Tag, convert func(int64) T) []T {
	var items []T
	var parser wire.Parser
	for f := parser.Fields(wire.Find(a, attrList)); f.Next(); {
		if f.Tag == packed || f.Tag == single {
			for number := range f.Ints() {
				items = append(items, convert(number))
			}
		}
	}
	return items
}

func payloadsOf[T any](a Attr, tag wire.Tag, convert func([]byte) T) []T {
	var items []T
	var parser wire.Parser
	for f := parser.Fields(wire.Find(a, attrList)); f.Next(); {
		if f.Tag == tag {
			items = append(items, convert(f.Bytes()))
		}
	}
	return items
}

// Ints returns a list of integers.
func (a Attr) Ints() []int64 {
	return numbersOf(a, attrInts, attrInt, func(n int64) int64 { return n })
}

// Types returns a list of types.
func (a Attr) Types() []DType { return numbersOf(a, attrTypes, attrType, DTypeOf) }

// Texts returns a list of strings.
func (a Attr) Texts() []string { return payloadsOf(a, attrText, wire.Borrow) }

// Functions returns the names in a list of functions.
func (a Attr) Functions() []string { return payloadsOf(a, attrFuncs, functionName) }

// Shapes returns a list of shapes.
func (a Attr) Shapes() []Shape {
	var parser wire.Parser
	return payloadsOf(a, attrShape, func(message []byte) Shape { return DecodeShape(parser.Fields(message)) })
}

// DecodeShape reads a TensorShapeProto.
func DecodeShape(f wire.Fields) Shape {
	var room [8]int64
	dims, ranked := walkShape(f, room[:0])
	if !ranked {
		return nil
	}
	return append(make(Shape, 0, len(dims)), dims...)
}

func walkShape(f wire.Fields, dims []int64) (_ []int64, ranked bool) {
	ranked = true
	for f.Next() {
		switch f.Tag {
		case 2<<3 | wire.Len:
			if len(dims) == MaxRank {
				f.Fail(fmt.Errorf("a shape has more than %d dimensions", MaxRank))
				return nil, false
			}
			var size int64
			for dim := f.Message(); dim.Next(); {
				if dim.Tag == 1<<3|wire.Varint {
					size = max(dim.Int(), UnknownDim)
				}
			}
			dims = append(dims, size)
		case 3<<3 | wire.Varint:
			ranked = !f.Bool()
		}
	}
	return dims, ranked
}

// checkAttr finds the faults in a value, so that the getters need not report any.
func checkAttr(f wire.Fields, inList bool) {
	var room [8]int64
	for f.Next() {
		switch f.Tag {
		case attrList:
			if !inList {
				checkAttr(f.Message(), true)
			}
		case attrInts, attrTypes:
			for range f.Ints() { //nolint:revive // Walking them is the check.
			}
		case attrShape:
			walkShape(f.Message(), room[:0])
		case attrTensor:
			decodeTensor(f.Message())
		}
	}
}
