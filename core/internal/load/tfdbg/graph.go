package tfdbg

import (
	"fmt"
	"strings"

	"tfprof/core/internal/model/program"
	"tfprof/core/internal/model/tensorlog"
	"tfprof/core/internal/wire"
)

// Fields of GraphDef and NodeDef.
const (
	graphNode     = 1<<3 | wire.Len
	nodeName      = 1<<3 | wire.Len
	nodeOp        = 2<<3 | wire.Len
	nodeInput     = 3<<3 | wire.Len
	nodeAttr      = 5<<3 | wire.Len
	nodeDebugInfo = 6<<3 | wire.Len
	originalName  = 1<<3 | wire.Len
)

// A Graph is a partition graph without the nodes that the debugger put in. Its nodes have no Job yet.
type Graph struct {
	Nodes   []*tensorlog.Node
	Watches []tensorlog.Watch
}

// ParseGraph keeps no reference to the GraphDef.
func ParseGraph(device string, message []byte) (*Graph, error) {
	var parser wire.Parser
	graph, copied := &Graph{}, map[string]tensorlog.Tensor{}
	for f := parser.Fields(message); f.Next(); {
		if f.Tag != graphNode {
			continue
		}
		switch node, gated := readNode(device, f.Message()); {
		case len(node.Inputs) == 1 && strings.HasPrefix(node.Name, "__copy_"):
			copied[node.Name] = node.Inputs[0]
		case strings.HasPrefix(node.Name, "__dbg_"):
			watched := tensorlog.ParseTensor(0, device, node.Channel)
			graph.Watches = append(graph.Watches, tensorlog.Watch{Node: watched.Node, Slot: watched.Slot, DebugOp: node.Op, Gated: gated})
		default:
			graph.Nodes = append(graph.Nodes, node)
		}
	}
	if parser.Err() != nil {
		return nil, fmt.Errorf("a graph is no GraphDef: %w", parser.Err())
	}
	for _, node := range graph.Nodes {
		for i, input := range node.Inputs {
			if original, isCopy := copied[input.Node]; isCopy {
				node.Inputs[i] = original
			}
		}
	}
	return graph, nil
}

// readNode gives a debug op the tensor that it watches as its Channel.
func readNode(device string, f wire.Fields) (node *tensorlog.Node, gated bool) {
	for node = (&tensorlog.Node{Graph: device}); f.Next(); {
		switch f.Tag {
		case nodeName:
			node.Name = strings.Clone(f.Text())
		case nodeOp:
			node.Op = strings.Clone(f.Text())
		case nodeInput:
			if input := f.Text(); !strings.HasPrefix(input, "^") {
				node.Inputs = append(node.Inputs, tensorlog.ParseTensor(0, device, strings.Clone(input)))
			}
		case nodeDebugInfo:
			for info := f.Message(); info.Next(); {
				if info.Tag == originalName {
					node.Originals = append(node.Originals, strings.Clone(info.Text()))
				}
			}
		case nodeAttr:
			switch key, value := program.MapEntry(f.Message()); key {
			case "gated_grpc":
				gated = program.Attr(value).Bool(false)
			case "tensor_name":
				node.Channel = strings.Clone(program.Attr(value).Text(""))
			case "fused_ops", "op_names":
				for _, op := range program.Attr(value).Texts() {
					node.Fused = append(node.Fused, strings.Clone(op))
				}
			}
		}
	}
	return node, gated
}

// Log gives the nodes to a job, and to a sink.
func (g *Graph) Log(job tensorlog.JobID, sink tensorlog.Sink) {
	for _, node := range g.Nodes {
		node.Job = job
		for i := range node.Inputs {
			node.Inputs[i].Job = job
		}
		sink(node)
	}
}
