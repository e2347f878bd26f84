package shapes

import (
	"fmt"
	"slices"
	"strings"

	"tfprof/core/internal/model/program"
)

// A plan is the order in which the needed nodes of one graph run.
type plan struct {
	items []item
	// calls counts the nodes that call functions.
	calls       int
	hasSwitches bool
}

// An item is a node, or a whole TF1 loop.
type item struct {
	node int32
	loop *frame
}

// A frame is a TF1 loop: the nodes between its Enters and its Exits.
type frame struct {
	name                  string
	parent                *frame
	depth                 int
	enters, merges, exits []int32
	loopCond              int32
	placed                bool
	// cond has the items that the predicate needs, and body the others.
	cond, body []item
}

// opOf returns a node's op, with the forms for reference variables under the plain ones' names.
func opOf(node *program.Node) string {
	switch node.Op {
	case "RefEnter", "RefExit", "RefMerge", "RefSwitch", "RefNextIteration":
		return node.Op[len("Ref"):]
	}
	return node.Op
}

type planner struct {
	nodes []program.Node
	fed   map[int32][]Value
	// inside is the frame that each node's outputs belong to. It is nil in a graph without loops.
	inside []*frame
}

func newPlan(graph *program.Graph, roots []int32, fed map[int32][]Value) (*plan, error) {
	p := planner{nodes: graph.Nodes, fed: fed}
	needed := p.needed(roots)
	order, err := p.sort(needed)
	if err != nil {
		return nil, err
	}
	made := &plan{items: make([]item, 0, len(order))}
	hasLoops := false
	for _, node := range order {
		op := opOf(&p.nodes[node])
		hasLoops = hasLoops || op == "Enter"
		made.hasSwitches = made.hasSwitches || op == "Switch" || op == "_SwitchN"
		if IsCall(op) {
			made.calls++
		}
		made.items = append(made.items, item{node: node})
	}
	if hasLoops {
		made.items, err = p.nest(order)
	}
	return made, err
}

// source returns the i-th node that must run before a node, or None for one to skip.
func (p *planner) source(index int32, i int, backEdges bool) (source int32, more bool) {
	node := &p.nodes[index]
	if _, isFed := p.fed[index]; isFed {
		return None, false
	}
	if i < len(node.Inputs) {
		source = node.Inputs[i].Node
		if !backEdges && opOf(node) == "Merge" && opOf(&p.nodes[source]) == "NextIteration" {
			return None, true
		}
		return source, true
	}
	if i -= len(node.Inputs); i < len(node.Controls) {
		return node.Controls[i], true
	}
	// A loop runs as a whole, so its first Exit waits for all of its Enters.
	if loop := p.exited(index); loop != nil && loop.exits[0] == index {
		if i -= len(node.Controls); i < len(loop.enters) {
			return loop.enters[i], true
		}
	} else if loop != nil && i == len(node.Controls) {
		return loop.exits[0], true
	}
	return None, false
}

// exited returns the loop that a node is an Exit of, once the frames are known.
func (p *planner) exited(index int32) *frame {
	if node := &p.nodes[index]; p.inside != nil && opOf(node) == "Exit" && len(node.Inputs) > 0 && p.fed[index] == nil {
		return p.inside[node.Inputs[0].Node]
	}
	return nil
}

// walk visits the roots and, for as long as visit says so, what they depend on.
func (p *planner) walk(roots []int32, visit func(node int32) (further bool)) {
	for stack := slices.Clone(roots); len(stack) > 0; {
		node := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		for i, more := 0, visit(node); more; i++ {
			var source int32
			if source, more = p.source(node, i, true); source != None {
				stack = append(stack, source)
			}
		}
	}
}

func (p *planner) needed(roots []int32) []bool {
	needed := make([]bool, len(p.nodes))
	p.walk(roots, func(node int32) bool {
		first := !needed[node]
		needed[node] = true
		return first
	})
	return needed
}

// sort orders the needed nodes after their inputs, and otherwise as the file does.
func (p *planner) sort(needed []bool) ([]int32, error) {
	const open, done = 1, 2
	type visit struct {
		node int32
		next int
	}
	state := make([]uint8, len(p.nodes))
	order := make([]int32, 0, len(p.nodes))
	var stack []visit
	for root := range p.nodes {
		if needed[root] && state[root] == 0 {
			stack, state[root] = append(stack, visit{node: int32(root)}), open
		}
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			source, more := p.source(top.node, top.next, false)
			top.next++
			switch {
			case !more:
				order, state[top.node] = append(order, top.node), done
				stack = stack[:len(stack)-1]
			case source == None || state[source] == done:
			case state[source] == open:
				return nil, fmt.Errorf("node %q depends on itself outside any loop; the graph is damaged", p.nodes[source].Name)
			default:
				stack, state[source] = append(stack, visit{node: source}), open
			}
		}
	}
	return order, nil
}

// nest gathers the nodes of each TF1 loop into one item.
func (p *planner) nest(order []int32) ([]item, error) {
	root := &frame{}
	runsIn, err := p.assignFrames(order, root)
	if err != nil {
		return nil, err
	}
	needed := make([]bool, len(p.nodes))
	for _, node := range order {
		needed[node] = true
	}
	if order, err = p.sort(needed); err != nil {
		return nil, err
	}
	var loops []*frame
	for _, node := range order {
		switch loop := p.exited(node); {
		case loop == nil:
			runsIn[node].body = append(runsIn[node].body, item{node: node})
		case !loop.placed:
			loop.placed, loops = true, append(loops, loop)
			loop.parent.body = append(loop.parent.body, item{node, loop})
		}
	}
	for _, loop := range loops {
		if loop.loopCond == None {
			return nil, fmt.Errorf("loop %q has no LoopCond; the graph is damaged", loop.name)
		}
		p.splitOffCondition(loop)
	}
	return root.body, nil
}

func (p *planner) assignFrames(order []int32, root *frame) ([]*frame, error) {
	type key struct {
		parent *frame
		name   string
	}
	frames := map[key]*frame{}
	runsIn, inside := make([]*frame, len(p.nodes)), make([]*frame, len(p.nodes))
	for _, index := range order {
		node, current := &p.nodes[index], p.deepestFrame(index, inside, root)
		runsIn[index], inside[index] = current, current
		switch op := opOf(node); {
		case p.fed[index] != nil:
		case op == "Enter":
			name := node.Attr("frame_name").Text("")
			loop := frames[key{current, name}]
			if loop == nil {
				loop = &frame{name: loopName(name), parent: current, depth: current.depth + 1, loopCond: None}
				frames[key{current, name}] = loop
			}
			if loop.depth > maxNesting {
				return nil, errTooDeep
			}
			loop.enters, inside[index] = append(loop.enters, index), loop
		case op == "Exit":
			if current == root || len(node.Inputs) != 1 || inside[node.Inputs[0].Node] != current {
				return nil, fmt.Errorf("node %q leaves a loop that it is not in; the graph is damaged", node.Name)
			}
			current.exits, inside[index] = append(current.exits, index), current.parent
		case op == "LoopCond":
			current.loopCond = index
		case op == "Merge" && backEdge(p.nodes, node) != None:
			current.merges = append(current.merges, index)
		}
	}
	p.inside = inside
	return runsIn, nil
}

func (p *planner) deepestFrame(node int32, inside []*frame, deepest *frame) *frame {
	for i, more := 0, true; more; i++ {
		var source int32
		if source, more = p.source(node, i, false); source != None && inside[source].depth > deepest.depth {
			deepest = inside[source]
		}
	}
	return deepest
}

func loopName(frameName string) string {
	return strings.TrimSuffix(strings.TrimSuffix(frameName, "/while_context"), "/")
}

// backEdge returns the position of the input that brings a Merge its next value, or None.
func backEdge(nodes []program.Node, merge *program.Node) int {
	if len(merge.Inputs) != 2 {
		return None
	}
	return slices.IndexFunc(merge.Inputs, func(e program.Edge) bool { return opOf(&nodes[e.Node]) == "NextIteration" })
}

func (p *planner) splitOffCondition(loop *frame) {
	inCond := map[int32]bool{}
	for _, node := range slices.Concat(loop.merges, loop.enters) {
		inCond[node] = true
	}
	p.walk([]int32{loop.loopCond}, func(node int32) bool {
		first := !inCond[node] && p.inside[node].depth >= loop.depth
		inCond[node] = true
		return first
	})
	items := loop.body
	loop.body = nil
	for _, item := range items {
		if inCond[item.node] {
			loop.cond = append(loop.cond, item)
		} else {
			loop.body = append(loop.body, item)
		}
	}
}
