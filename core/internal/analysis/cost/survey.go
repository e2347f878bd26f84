package cost

import (
	"slices"
	"strings"

	"tfprof/core/internal/analysis/shapes"
	"tfprof/core/internal/model/program"
)

// A survey sorts the nodes of a graph that does not say which are the model, and which train or save it.
type survey struct {
	module       *program.Module
	nodes        []program.Node
	hasGradients bool
	consumers    [][]int32
}

func newSurvey(module *program.Module) *survey {
	s := &survey{module: module, nodes: module.Graph.Nodes}
	s.hasGradients = slices.ContainsFunc(s.nodes, func(node program.Node) bool { return isGradient(node.Name) })
	return s
}

// isGradient reports whether a node lies in one of the scopes that TensorFlow puts gradients in.
func isGradient(path string) bool {
	if !strings.Contains(path, "grad") {
		return false
	}
	for {
		scope, rest, inside := strings.Cut(path, "/")
		if !inside {
			return false
		}
		scope = shapes.WithoutCounter(scope)
		// The gradient of a node "MatMul_1" is in "MatMul_1_grad", whatever scope is around that.
		op, ofNode := strings.CutSuffix(scope, "_grad")
		if scope == "gradients" || scope == "gradient_tape" || ofNode && program.IsOp(shapes.WithoutCounter(op)) {
			return true
		}
		path = rest
	}
}

func hasAnyPrefix(text, prefixes string) bool {
	for prefix := range strings.FieldsSeq(prefixes) {
		if strings.HasPrefix(text, prefix) {
			return true
		}
	}
	return false
}

// isUpdate reports whether an op writes to the variable that is its first input.
func isUpdate(op string) bool {
	return op != "ScatterNd" && hasAnyPrefix(op,
		"Assign Apply ResourceApply SparseApply ResourceSparseApply Scatter ResourceScatter CountUpTo ResourceCountUpTo Rng")
}

func isVariable(op string) bool { return op == "VarHandleOp" || op == "VariableV2" || op == "Variable" }

// isHousekeeping reports whether a node initializes, saves, logs or updates a model.
func isHousekeeping(node *program.Node) bool {
	switch function := node.Attr("f").Function(); {
	case strings.Contains(function, "__traced_save") || strings.Contains(function, "__traced_restore"):
		return true
	case strings.Contains(node.Name, "/Initializer/") || strings.Contains(node.Name, "AssignMovingAvg"):
		return true
	}
	return isUpdate(node.Op) || strings.Contains(node.Op, "Summary") || hasAnyPrefix(node.Op,
		`NoOp Assert Save Restore MergeV2Checkpoints IsVariableInitialized VarIsInitializedOp InitializeTable
		LookupTableImport QueueEnqueue QueueClose QueueSize MakeIterator IteratorToStringHandle PrintV2`)
}

// holdsOnlySavers reports whether a graph has no place for data to enter, and a TF2 saver.
func holdsOnlySavers(module *program.Module) bool {
	_, hasSaver := module.Graph.Find("saver_filename")
	return hasSaver && !slices.ContainsFunc(module.Graph.Nodes, func(node program.Node) bool { return isSource(&node) })
}

func (s *survey) consumersOf(node int32) []int32 {
	if s.consumers == nil {
		s.consumers = make([][]int32, len(s.nodes))
		for i := range s.nodes {
			for _, edge := range s.nodes[i].Inputs {
				s.consumers[edge.Node] = append(s.consumers[edge.Node], int32(i))
			}
		}
	}
	return s.consumers[node]
}

// spread marks the seeds, and all that next leads to from a marked node.
func (s *survey) spread(isSeed func(node int32) bool, next func(node int32) []int32) []bool {
	marked := make([]bool, len(s.nodes))
	var stack []int32
	for i := range s.nodes {
		if isSeed(int32(i)) {
			stack = append(stack, int32(i))
		}
	}
	for len(stack) > 0 {
		node := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !marked[node] {
			marked[node], stack = true, append(stack, next(node)...)
		}
	}
	return marked
}

// readersOfValues leaves out the consumers that look only at a tensor's shape.
func (s *survey) readersOfValues(node int32) []int32 {
	return slices.DeleteFunc(slices.Clone(s.consumersOf(node)), func(consumer int32) bool {
		return slices.Contains([]string{"Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"}, s.nodes[consumer].Op)
	})
}

func (s *survey) producersOf(node int32) []int32 {
	var producers []int32
	for _, edge := range s.nodes[node].Inputs {
		producers = append(producers, edge.Node)
	}
	return producers
}

func (s *survey) filter(keep func(node int32) bool) []int32 {
	var kept []int32
	for i := range s.nodes {
		if keep(int32(i)) {
			kept = append(kept, int32(i))
		}
	}
	return kept
}

// trainingRoots returns the updates that gradients lead to or, without any, the gradients themselves.
func (s *survey) trainingRoots() []program.Edge {
	backward := s.spread(func(node int32) bool { return isGradient(s.nodes[node].Name) }, s.consumersOf)
	nodes := s.filter(func(node int32) bool { return backward[node] && isUpdate(s.nodes[node].Op) })
	if len(nodes) == 0 {
		nodes = s.filter(func(node int32) bool {
			return backward[node] && len(s.consumersOf(node)) == 0 && !isHousekeeping(&s.nodes[node])
		})
	}
	roots := make([]program.Edge, len(nodes))
	for i, node := range nodes {
		roots[i] = program.Edge{Node: node, Port: program.ControlPort}
	}
	return roots
}

// guessOutputs returns the last nodes that depend on both data and weights, short of any loss.
func (s *survey) guessOutputs() []int32 {
	losses := map[int32]bool{}
	for _, name := range s.module.Losses {
		if edge, found := s.module.Graph.FindTensor(name); found {
			losses[edge.Node] = true
		}
	}
	training := s.spread(func(node int32) bool {
		op := s.nodes[node].Op
		return losses[node] || isGradient(s.nodes[node].Name) || strings.HasSuffix(op, "CrossEntropyWithLogits") || op == "CTCLoss"
	}, s.consumersOf)
	eligible := func(node int32) bool { return !training[node] && !isHousekeeping(&s.nodes[node]) }
	unread := func(node int32) bool { return len(s.consumersOf(node)) == 0 && eligible(node) }
	fromData := s.spread(func(node int32) bool {
		return isSource(&s.nodes[node]) || isProduct(s.nodes[node].Op) && eligible(node)
	}, s.readersOfValues)
	if results := s.functionResults(fromData); len(results) > 0 {
		return results
	}
	fromWeights := s.spread(func(node int32) bool {
		return isVariable(s.nodes[node].Op) || isProduct(s.nodes[node].Op)
	}, s.readersOfValues)
	useful := func(node int32) bool {
		op := s.nodes[node].Op
		return fromData[node] && (fromWeights[node] && eligible(node) || unread(node) && op != "Exit" && len(s.nodes[node].Inputs) > 0)
	}
	needed := s.spread(useful, s.producersOf)
	outputs := s.filter(func(node int32) bool {
		return needed[node] && !slices.ContainsFunc(s.consumersOf(node), func(consumer int32) bool { return needed[consumer] })
	})
	if len(outputs) == 0 {
		return s.filter(unread)
	}
	return outputs
}

// functionResults finds the nodes "Identity", "Identity_1" and so on that the graph of a
// tf.function ends in. Such a graph may hold dead code, which must not pass for an output.
func (s *survey) functionResults(fromData []bool) []int32 {
	isTraced := slices.ContainsFunc(s.nodes, func(node program.Node) bool {
		return node.Attr("_user_specified_name") != nil || strings.HasSuffix(node.Name, "/resource")
	})
	results := s.filter(func(node int32) bool {
		return s.nodes[node].Op == "Identity" && shapes.WithoutCounter(s.nodes[node].Name) == "Identity" &&
			len(s.consumersOf(node)) == 0
	})
	if !isTraced || !slices.ContainsFunc(results, func(node int32) bool { return fromData[node] }) {
		return nil
	}
	return results
}
