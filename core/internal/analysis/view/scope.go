package view

import (
	"slices"
	"strings"

	"tfprof/core/internal/model"
)

// scopeType is the type of the root and of every scope that is no node itself.
const scopeType = "_kTFScopeParent"

// A childKey finds a child by the part of its name that its siblings do not share.
type childKey struct {
	parent itemID
	name   string
}

func scopeTree(profile *model.Profile) *tree {
	expected := len(profile.Nodes) + len(profile.Nodes)/4 + 1
	items := append(make([]item, 0, expected), rootItem())
	children := make(map[childKey]itemID, expected)
	var at itemID
	for id := range profile.Nodes {
		name := profile.Nodes[id].Name
		// Neighbours share most of their scopes, so start from the node before.
		for at != 0 && !inScope(name, items[at].name) {
			at = items[at].parent
		}
		start := 0
		if at != 0 {
			start = len(items[at].name) + 1
		}
		for part := range strings.SplitSeq(name[start:], "/") {
			key, end := childKey{at, part}, start+len(part)
			child, known := children[key]
			if !known {
				child = itemID(len(items))
				children[key] = child
				items = append(items, item{name: name[:end], node: model.NoNode, parent: at})
			}
			at, start = child, end+1
		}
		items[at].node = model.NodeID(id)
	}
	byName := func(a, b int32) int { return strings.Compare(items[a].name, items[b].name) }
	scopes, _ := arrange(items, func(siblings []int32) { slices.SortFunc(siblings, byName) })
	return scopes
}

func inScope(name, scope string) bool {
	return len(name) > len(scope) && name[len(scope)] == '/' && name[:len(scope)] == scope
}
