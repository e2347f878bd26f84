package hlo

import (
	"slices"
	"testing"

	"tfprof/core/internal/trace"
	"tfprof/core/internal/wire"
)

func field(tag wire.Tag, parts ...[]byte) []byte {
	return wire.AppendBytes(nil, tag, slices.Concat(parts...))
}

func numbers(tag wire.Tag, values ...uint64) (encoded []byte) {
	for _, value := range values {
		encoded = wire.AppendVarint(wire.AppendVarint(encoded, uint64(tag.Unpacked())), value)
	}
	return encoded
}

func instruction(id uint64, name, opcode string, dimensions []uint64, more ...[]byte) []byte {
	const f32 = 11
	return field(computationInstruction, field(instructionName, []byte(name)), field(instructionOpcode, []byte(opcode)), numbers(instructionID, id),
		field(instructionShape, numbers(shapeElementType, f32), numbers(shapeDimensions, dimensions...)), slices.Concat(more...))
}

func TestAFusionCostsItsBodyAndTakesTheNameOfItsLargestPart(t *testing.T) {
	named := func(name string) []byte { return field(instructionMetadata, field(metadataOpName, []byte(name))) }
	body := field(moduleComputation, numbers(computationID, 1),
		instruction(0, "a", "parameter", []uint64{2, 3}), instruction(1, "b", "parameter", []uint64{3, 5}),
		instruction(2, "dot", "dot", []uint64{2, 5}, numbers(instructionOperands, 0, 1), field(instructionDot, numbers(dotLeftContracting, 1)), named("dense/dot")),
		instruction(3, "tanh", "tanh", []uint64{2, 5}, numbers(instructionOperands, 2), named("dense/tanh")))
	entry := field(moduleComputation, numbers(computationID, 2),
		instruction(2<<32, "x", "parameter", []uint64{2, 3}), instruction(2<<32|1, "w", "parameter", []uint64{3, 5}),
		instruction(2<<32|2, "fusion", "fusion", []uint64{2, 5}, numbers(instructionOperands, 0, 1), numbers(instructionCalls, 1)),
		instruction(2<<32|3, "blas", "custom-call", []uint64{1}, numbers(instructionOperands, 2)))
	got := map[string]Instruction{}
	if err := Parse(field(protoModule, body, entry), got); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]Instruction{
		"fusion": {Opcode: "fusion", Op: "dense/dot:", Cost: trace.Cost{FLOPs: 2*2*3*5 + 10, Bytes: 4 * (6 + 15 + 10), Origin: trace.Estimated}},
		"blas":   {Opcode: "custom-call", Cost: trace.Cost{Bytes: 4 * 11, Origin: trace.BytesOnly}},
	} {
		if got[name] != want {
			t.Errorf("%s is %+v, want %+v", name, got[name], want)
		}
	}
}
