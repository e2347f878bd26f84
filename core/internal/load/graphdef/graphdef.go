// Package graphdef reads the nodes of a GraphDef for the profiler.
package graphdef

import (
	"fmt"

	"tfprof/core/internal/bigbuffer"
	"tfprof/core/internal/load/textproto"
	"tfprof/core/internal/model"
	"tfprof/core/internal/wire"
	"tfprof/proto/tfpb"
)

const (
	graphNode = 1<<3 | wire.Len

	nodeName  = 1<<3 | wire.Len
	nodeOp    = 2<<3 | wire.Len
	nodeInput = 3<<3 | wire.Len
	nodeAttr  = 5<<3 | wire.Len
)

// Ownership says whether the nodes may refer to the caller's bytes.
type Ownership bool

// The kinds of ownership.
const (
	Borrow Ownership = false // The bytes outlive the profile and do not change.
	Copy   Ownership = true
)

// Parse returns the nodes of a binary or text graph that the profile does not know yet.
func Parse(data []byte, profile *model.Profile, ownership Ownership) ([]model.NodeDef, error) {
	if !textproto.IsText(data) {
		return parseBinary(data, profile, ownership)
	}
	binary, textErr := textproto.ToBinary(data, new(tfpb.GraphDef))
	if textErr == nil {
		return parseBinary(binary, profile, Borrow)
	}
	// A small binary graph can consist of printable bytes.
	if defs, err := parseBinary(data, profile, ownership); err == nil && hasOnlyNodes(data) {
		return defs, nil
	}
	return nil, textErr
}

func hasOnlyNodes(data []byte) bool {
	var parser wire.Parser
	for fields := parser.Fields(data); fields.Next(); {
		if fields.Tag != graphNode {
			return false
		}
	}
	return true
}

func parseBinary(data []byte, profile *model.Profile, ownership Ownership) ([]model.NodeDef, error) {
	var parser wire.Parser
	encoded := newNodes(&parser, data, profile)
	if parser.Err() != nil {
		return nil, parser.Err()
	}
	if ownership == Copy {
		bigbuffer.CloneAll(encoded)
	}
	reader := nodeReader{shapes: shapeReader{lists: map[string][]model.Shape{}}, inputs: make([]string, 0, 2*len(encoded))}
	defs := make([]model.NodeDef, len(encoded))
	for i := range defs {
		if reader.read(&parser, encoded[i], &defs[i]); parser.Err() != nil {
			return nil, fmt.Errorf("node %.200q: %w", defs[i].Name, parser.Err())
		}
	}
	return defs, nil
}

// newNodes reads only names, since Python sends the whole graph again with every step.
func newNodes(parser *wire.Parser, data []byte, profile *model.Profile) [][]byte {
	finder := profile.Finder()
	count := wire.Count(data, graphNode)
	encoded := make([][]byte, 0, max(count-len(profile.Nodes), 0))
	for graph := parser.Fields(data); graph.Next(); {
		if graph.Tag != graphNode {
			continue
		}
		if len(profile.Nodes) == 0 || finder.Find(nameOf(graph.Message())) == model.NoNode {
			encoded = append(encoded, graph.Bytes())
		}
	}
	return encoded
}

func nameOf(node wire.Fields) (name string) {
	for node.Next() {
		if node.Tag == nodeName {
			name = wire.Borrow(node.Bytes())
		}
	}
	return name
}

type nodeReader struct {
	shapes shapeReader
	inputs []string // Of all nodes so far, to save an allocation for each.
}

func (r *nodeReader) read(parser *wire.Parser, encoded []byte, def *model.NodeDef) {
	firstInput := len(r.inputs)
	attrsStart, attrsEnd := len(encoded), len(encoded)
	for node := parser.Fields(encoded); node.Next(); {
		switch node.Tag {
		case nodeName:
			def.Name = node.Text()
		case nodeOp:
			def.Op = node.Text()
		case nodeInput:
			r.inputs = append(r.inputs, node.Text())
		case nodeAttr:
			var start int
			start, attrsEnd = node.Extent()
			attrsStart = min(attrsStart, start)
			r.readAttr(node.Message(), def)
		}
	}
	def.Inputs = r.inputs[firstInput:]
	def.Attrs = model.Attrs{Encoded: encoded[attrsStart:attrsEnd], Tag: nodeAttr}
}

func (r *nodeReader) readAttr(entry wire.Fields, def *model.NodeDef) {
	switch key, value := ReadAttr(entry); key {
	case "shape":
		def.Shape = r.shapes.shape(value)
	case "_output_shapes":
		def.OutputShapes = r.shapes.list(value)
	}
}
