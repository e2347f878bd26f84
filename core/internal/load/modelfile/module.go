package modelfile

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"tfprof/core/internal/model/program"
	"tfprof/core/internal/wire"
)

// Fields of SavedModel and MetaGraphDef.
const (
	savedModelVersion   = 1<<3 | wire.Varint
	savedModelMetaGraph = 2<<3 | wire.Len

	metaInfo       = 1<<3 | wire.Len
	metaGraph      = 2<<3 | wire.Len
	metaCollection = 4<<3 | wire.Len
	metaSignature  = 5<<3 | wire.Len
	metaObjects    = 7<<3 | wire.Len
)

// decode reads the binary message of a format.
func decode(format program.Format, message []byte) (*program.Program, error) {
	var parser wire.Parser
	var modules []*program.Module
	switch format {
	case program.SavedModel:
		for f := parser.Fields(message); f.Next() && parser.Err() == nil; {
			if f.Tag == savedModelMetaGraph {
				modules = append(modules, decodeModule(&parser, f.Bytes()))
			}
		}
	case program.MetaGraph:
		modules = append(modules, decodeModule(&parser, message))
	default:
		modules = append(modules, decodeGraph(&parser, message))
	}
	if !slices.ContainsFunc(modules, func(m *program.Module) bool { return len(m.Graph.Nodes) > 0 }) {
		parser.Fail(errors.New("it has no nodes"))
	}
	return &program.Program{Format: format, Modules: modules}, parser.Err()
}

func decodeGraph(parser *wire.Parser, message []byte) *program.Module {
	graph, functions, err := program.DecodeGraph(message)
	if err != nil {
		parser.Fail(err)
	}
	return &program.Module{Graph: graph, Functions: functions}
}

func decodeModule(parser *wire.Parser, message []byte) *program.Module {
	var info, graph, objects []byte
	var signatures []program.Signature
	collections := map[string][]byte{}
	for f := parser.Fields(message); f.Next(); {
		switch f.Tag {
		case metaInfo:
			info = f.Bytes()
		case metaGraph:
			graph = f.Bytes()
		case metaCollection:
			name, collection := program.MapEntry(f.Message())
			collections[name] = collection
		case metaSignature:
			// Names such as __saved_model_init_op belong to the loader, not to the model.
			if name, signature := program.MapEntry(f.Message()); !strings.HasPrefix(name, "__saved_model_") {
				signatures = append(signatures, decodeSignature(parser, name, signature))
			}
		case metaObjects:
			objects = f.Bytes()
		}
	}
	module := decodeGraph(parser, graph)
	slices.SortFunc(signatures, func(a, b program.Signature) int { return strings.Compare(a.Name, b.Name) })
	module.Signatures = signatures
	decodeInfo(parser.Fields(info), module)
	if objects != nil {
		module.Variables = objectVariables(parser, objects, module.Graph)
	} else {
		module.Variables = collectedVariables(parser, collections)
	}
	for _, name := range collectionItems(parser, collections["losses"], nodeList) {
		module.Losses = append(module.Losses, wire.Borrow(name))
	}
	return module
}

func decodeInfo(f wire.Fields, module *program.Module) {
	for f.Next() {
		switch f.Tag {
		case 4<<3 | wire.Len:
			module.Tags = append(module.Tags, f.Text())
		case 5<<3 | wire.Len:
			module.Version = f.Text()
		}
	}
}

func decodeSignature(parser *wire.Parser, name string, message []byte) program.Signature {
	signature := program.Signature{Name: name}
	for f := parser.Fields(message); f.Next(); {
		switch f.Tag {
		case 1<<3 | wire.Len:
			key, info := program.MapEntry(f.Message())
			signature.Inputs = appendPorts(signature.Inputs, key, parser.Fields(info), true)
		case 2<<3 | wire.Len:
			key, info := program.MapEntry(f.Message())
			signature.Outputs = appendPorts(signature.Outputs, key, parser.Fields(info), true)
		}
	}
	byKey := func(a, b program.Port) int { return strings.Compare(a.Key, b.Key) }
	slices.SortFunc(signature.Inputs, byKey)
	slices.SortFunc(signature.Outputs, byKey)
	return signature
}

// appendPorts reads a TensorInfo. A sparse or ragged tensor gives one port for each of its parts.
func appendPorts(ports []program.Port, key string, f wire.Fields, outermost bool) []program.Port {
	port := program.Port{Key: key}
	for f.Next() {
		switch f.Tag {
		case 1<<3 | wire.Len:
			port.Tensor = f.Text()
		case 2<<3 | wire.Varint:
			port.DType = program.DTypeOf(f.Int())
		case 3<<3 | wire.Len:
			port.Shape = program.DecodeShape(f.Message())
		case 4<<3 | wire.Len:
			for i, parts := 0, f.Message(); parts.Next(); i++ {
				if parts.Tag&7 == wire.Len {
					ports = append(ports, program.Port{Key: key + "." + strconv.Itoa(i), Tensor: parts.Text()})
				}
			}
		case 5<<3 | wire.Len:
			for i, parts := 0, f.Message(); outermost && parts.Next(); {
				if parts.Tag == 2<<3|wire.Len {
					ports = appendPorts(ports, key+"."+strconv.Itoa(i), parts.Message(), false)
					i++
				}
			}
		}
	}
	if port.Tensor == "" {
		return ports
	}
	return append(ports, port)
}
