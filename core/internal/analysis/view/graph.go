package view

import (
	"fmt"
	"slices"

	"tfprof/core/internal/bigbuffer"
	"tfprof/core/internal/model"
)

const graphRootType = "_TFGraphParent"

// graphTree puts each node under the consumer that a depth-first walk reaches it from.
func graphTree(profile *model.Profile) *tree {
	type visit struct {
		node   model.NodeID
		parent itemID
	}
	var pending []visit
	for _, node := range slices.Backward(unreadNodes(profile)) {
		pending = append(pending, visit{node: node})
	}
	items := append(bigbuffer.Make[item](len(profile.Nodes) + 1)[:0], rootItem())
	visited := make([]bool, len(profile.Nodes))
	for len(pending) > 0 {
		next := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; visited[next.node] {
			continue
		}
		visited[next.node] = true
		node := &profile.Nodes[next.node]
		for _, input := range slices.Backward(node.Inputs) {
			if input.Source != model.NoNode && !visited[input.Source] {
				pending = append(pending, visit{input.Source, itemID(len(items))})
			}
		}
		items = append(items, item{name: node.Name, node: next.node, parent: next.parent})
	}
	graph := newTree(items)
	// TensorFlow leaves these out too, but silently (TestUnreachedCycleIsLeftOutAndReported).
	if first := slices.Index(visited, false); first >= 0 {
		graph.warnings = []string{fmt.Sprintf(
			"uncounted in the graph view: %d nodes, such as %.200q, that only a cycle with no way out reads",
			len(visited)+1-len(items), profile.Nodes[first].Name)}
	}
	return graph
}

// unreadNodes returns the nodes that are no node's input, by name.
func unreadNodes(profile *model.Profile) (unread []model.NodeID) {
	read := make([]bool, len(profile.Nodes))
	for id := range profile.Nodes {
		for _, input := range profile.Nodes[id].Inputs {
			if input.Source != model.NoNode {
				read[input.Source] = true
			}
		}
	}
	for id, isRead := range read {
		if !isRead {
			unread = append(unread, model.NodeID(id))
		}
	}
	sortByName(profile, unread)
	return unread
}
