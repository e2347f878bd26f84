package input

import (
	"google.golang.org/protobuf/reflect/protoreflect"

	"tfprof/core/internal/wire"
)

// textKind goes by the first field's name.
func textKind(stream *Stream) Kind {
	name := protoreflect.Name(stream.TextField())
	for _, kind := range []Kind{Graph, Run, OpLog, Profile} {
		if kind.message().ProtoReflect().Descriptor().Fields().ByName(name) != nil {
			return kind
		}
	}
	return Unknown
}

// The tags that tell the messages apart.
const (
	number1 = 1<<3 | wire.Varint
	bytes1  = 1<<3 | wire.Len
	bytes2  = 2<<3 | wire.Len
)

// binaryKind goes by the first item of field 1, which is the main field of all four messages:
// a node, the step statistics, a log entry, or a map's entry.
func binaryKind(data []byte) Kind {
	var parser wire.Parser
	for top := parser.Fields(data); top.Next(); {
		if top.Tag == bytes1 {
			return itemKind(top.Bytes())
		}
	}
	return Unknown
}

func itemKind(item []byte) Kind {
	var parser wire.Parser
	has := map[wire.Tag]bool{}
	for fields := parser.Fields(item); fields.Next(); {
		has[fields.Tag] = true
	}
	switch {
	case parser.Err() != nil:
		return Unknown
	case has[bytes2] && (len(has) == 1 || len(has) == 2 && has[number1]):
		return Profile
	case !has[bytes1]:
		return Unknown
	case has[bytes2]:
		return Graph
	case len(has) == 1 && wire.Count(wire.Find(item, bytes1), bytes1) == 1: // A device, with its name.
		return Run
	default:
		return OpLog
	}
}
