package hlo

import (
	"fmt"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"

	"tfprof/core/internal/wire/wiretest"
)

// schema lists what we read of xla.HloProto: a message, and then NAME:NUMBER:TYPE for each field. A star repeats it.
const schema = `Proto module:1:Module
Module computation:3:*Computation
Computation instruction:2:*Instruction id:5:INT64
Instruction name:1:STRING opcode:2:STRING shape:3:Shape metadata:7:Metadata window:15:Window convolution:16:Convolution dot:30:Dot id:35:INT64 operand:36:*INT64 call:38:*INT64
Shape type:2:INT32 dimension:3:*INT64 tuple:4:*Shape
Metadata type:1:STRING name:2:STRING file:3:STRING line:4:INT32
Window dimension:1:*Dimension
Dimension size:1:INT64
Convolution outputs:4:INT64
Dot contracted:1:*INT64`

func protoDescriptor(t testing.TB) protoreflect.MessageDescriptor {
	text := `name: "hlo" syntax: "proto3"`
	for line := range strings.Lines(schema) {
		words := strings.Fields(line)
		text += fmt.Sprintf(` message_type { name: %q`, words[0])
		for _, word := range words[1:] {
			parts := strings.Split(word, ":")
			kind, repeated := strings.CutPrefix(parts[2], "*")
			if kind == strings.ToUpper(kind) {
				kind = "type: TYPE_" + kind
			} else {
				kind = `type: TYPE_MESSAGE type_name: ".` + kind + `"`
			}
			if repeated {
				kind += " label: LABEL_REPEATED"
			}
			text += fmt.Sprintf(` field { name: %q number: %s %s }`, parts[0], parts[1], kind)
		}
		text += "}"
	}
	file, err := protodesc.NewFile(parse(t, new(descriptorpb.FileDescriptorProto), text), nil)
	if err != nil {
		t.Fatal(err)
	}
	return file.Messages().Get(0)
}

func parse[M proto.Message](t testing.TB, message M, text string) M {
	if err := prototext.Unmarshal([]byte(text), message); err != nil {
		t.Fatal(err)
	}
	return message
}

const seedModule = `module {
	computation { id: 1
		instruction { name: "a" opcode: "parameter" shape { type: 11 dimension: [2, 3] } }
		instruction { id: 1 name: "d" opcode: "dot" shape { type: 11 dimension: [2, 5] } operand: [0, 0] dot { contracted: 1 } metadata { type: "T" name: "n" file: "f" line: 7 } }
		instruction { id: 2 name: "c" opcode: "convolution" shape { type: 16 dimension: [4611686018427387904, 8] } operand: [0, 1] convolution { outputs: 1 } }
		instruction { id: 3 name: "w" opcode: "reduce-window" shape { type: 4 dimension: 4 } window { dimension { size: 2 } dimension { size: 3 } } } }
	computation { id: 2 instruction { name: "f" opcode: "fusion" call: 1 shape { type: 13 tuple { type: 12 dimension: 2 } tuple { type: 1 } } } } }`

// FuzzParse requires that a program reads the same after protobuf has read and written it.
func FuzzParse(f *testing.F) {
	descriptor := protoDescriptor(f)
	module := wiretest.Encode(parse(f, dynamicpb.NewMessage(descriptor), seedModule))
	for seed := range uint64(100) {
		f.Add(module, seed)
	}
	f.Fuzz(func(t *testing.T, data []byte, seed uint64) {
		message := dynamicpb.NewMessage(descriptor)
		data = wiretest.Scramble(data, message, seed)
		got, want := map[string]Instruction{}, map[string]Instruction{}
		var err error
		wiretest.Frugal(t, len(data), func() { err = Parse(data, got) })
		for name, parsed := range got {
			if parsed.Cost.FLOPs < 0 || parsed.Cost.Bytes < 0 {
				t.Fatalf("%s costs %+v", name, parsed.Cost)
			}
		}
		if wiretest.Decode(data, message) {
			wiretest.Same(t, "the faults", []error{err, Parse(wiretest.Encode(message), want)}, []error{nil, nil})
			wiretest.Same(t, "the instructions", got, want)
		}
	})
}
