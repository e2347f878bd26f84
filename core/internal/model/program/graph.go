package program

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"tfprof/core/internal/wire"
)

// Special values of Edge.Port.
const (
	// ControlPort marks an edge that carries no data.
	ControlPort = -1
	// UnknownPort marks an output of a custom op whose position the file does not give.
	UnknownPort = MaxOutputs
)

// MaxNodes is the most nodes that one graph or function may have.
const MaxNodes = 2_000_000

// ArgumentOp is the op of the nodes that stand for a function's arguments.
const ArgumentOp = "_Arg"

// An Edge names an output of a node in the same graph.
type Edge struct {
	Node, Port int32
}

// A Node is one operation.
type Node struct {
	Name, Op string
	Inputs   []Edge
	// Controls are the nodes that must run first.
	Controls []int32

	message []byte // The NodeDef. Attributes are read from it on demand.
}

// Fields of NodeDef.
const (
	nodeName  = 1<<3 | wire.Len
	nodeOp    = 2<<3 | wire.Len
	nodeInput = 3<<3 | wire.Len
	nodeAttr  = 5<<3 | wire.Len
)

// Attr returns an attribute, or nil.
func (n *Node) Attr(name string) Attr {
	if name == "" {
		return nil
	}
	var parser wire.Parser
	for f := parser.Fields(n.message); f.Next(); {
		if f.Tag == nodeAttr {
			if key, value := MapEntry(f.Message()); key == name {
				return value
			}
		}
	}
	return nil
}

// A Graph is a list of nodes with unique names, in the file's order. It may have cycles.
type Graph struct {
	Nodes []Node
	// Producer is the version of the graph's format.
	Producer int64

	byName map[string]int32
}

// Find returns the index of a node.
func (g *Graph) Find(name string) (int32, bool) {
	index, found := g.byName[name]
	return index, found
}

// FindTensor resolves "node", "node:1" or "^node".
func (g *Graph) FindTensor(name string) (Edge, bool) {
	name, port := splitPort(name)
	index, found := g.byName[name]
	return Edge{index, port}, found
}

func splitPort(tensor string) (name string, port int32) {
	if name, isControl := strings.CutPrefix(tensor, "^"); isControl {
		return name, ControlPort
	}
	if colon := strings.LastIndexByte(tensor, ':'); colon >= 0 {
		if port, err := strconv.ParseUint(tensor[colon+1:], 10, 16); err == nil {
			return tensor[:colon], int32(port)
		}
	}
	return tensor, 0
}

// DecodeGraph reads a GraphDef and keeps message. Functions are decoded when first used.
func DecodeGraph(message []byte) (*Graph, map[string]*Function, error) {
	var parser wire.Parser
	var nodes [][]byte
	var producer int64
	functions := map[string]*Function{}
	for f := parser.Fields(message); f.Next() && parser.Err() == nil; {
		switch f.Tag {
		case 1<<3 | wire.Len:
			nodes = appendNode(nodes, &f)
		case 2<<3 | wire.Len:
			listFunctions(f.Message(), functions)
		case 4<<3 | wire.Len:
			producer, _, _ = last(f.Bytes(), 1<<3|wire.Varint)
		}
	}
	graph := newGraph(&parser, nil, nodes)
	graph.Producer = producer
	graph.link(&parser, graph.FindTensor)
	return graph, functions, parser.Err()
}

func appendNode(nodes [][]byte, f *wire.Fields) [][]byte {
	if len(nodes) == MaxNodes {
		f.Fail(fmt.Errorf("a graph has more than %d nodes", MaxNodes))
		return nodes
	}
	return append(nodes, f.Bytes())
}

func newGraph(parser *wire.Parser, arguments []string, messages [][]byte) *Graph {
	if parser.Err() != nil {
		return &Graph{}
	}
	count := len(arguments) + len(messages)
	graph := &Graph{Nodes: make([]Node, 0, count), byName: make(map[string]int32, count)}
	for i := 0; i < count && parser.Err() == nil; i++ {
		var node Node
		if i < len(arguments) {
			node = Node{Name: arguments[i], Op: ArgumentOp}
		} else {
			node = decodeNode(parser, messages[i-len(arguments)])
		}
		// An argument and a node may share a name: their outputs are spelled differently.
		if earlier, taken := graph.byName[node.Name]; taken && int(earlier) >= len(arguments) {
			parser.Fail(fmt.Errorf("two nodes are named %q", node.Name))
		}
		graph.byName[node.Name] = int32(i)
		graph.Nodes = append(graph.Nodes, node)
	}
	return graph
}

func decodeNode(parser *wire.Parser, message []byte) Node {
	node := Node{message: message}
	for f := parser.Fields(message); f.Next(); {
		switch f.Tag {
		case nodeName:
			node.Name = f.Text()
		case nodeOp:
			node.Op = f.Text()
		case nodeAttr:
			_, value := MapEntry(f.Message())
			checkAttr(parser.Fields(value), false)
		}
	}
	if node.Name == "" || node.Op == "" {
		parser.Fail(errors.New("a node lacks its name or its op"))
	}
	return node
}

// link turns the names of all inputs into edges.
func (g *Graph) link(parser *wire.Parser, resolve func(string) (Edge, bool)) {
	if parser.Err() != nil {
		return
	}
	edges := make([]Edge, 0, 2*len(g.Nodes))
	for i := range g.Nodes {
		node, first := &g.Nodes[i], len(edges)
		for f := parser.Fields(node.message); f.Next(); {
			if f.Tag != nodeInput {
				continue
			}
			name := wire.Borrow(f.Bytes())
			switch edge, found := resolve(name); {
			case !found:
				parser.Fail(fmt.Errorf("node %q reads %q, which the graph lacks", node.Name, name))
				return
			case edge.Port == ControlPort:
				node.Controls = append(node.Controls, edge.Node)
			default:
				edges = append(edges, edge)
			}
		}
		node.Inputs = edges[first:len(edges):len(edges)]
	}
}
