package model

import (
	"strings"

	"tfprof/core/internal/model/program"
	"tfprof/core/internal/wire"
)

// A NodeID is a node's index in its Profile.
type NodeID int32

// NoNode stands where there is no node, or none is known.
const NoNode NodeID = -1

// A Shape lists sizes. It is empty for an unknown rank, and {1} for a scalar; -1 is an unknown size.
type Shape []int64

// Elements returns the product of the sizes, or 0 unless all are known.
func (s Shape) Elements() int64 {
	if len(s) == 0 {
		return 0
	}
	elements := int64(1)
	for _, size := range s {
		if size < 0 {
			return 0
		}
		elements = Product(elements, size)
	}
	return elements
}

// An Input names one output of another node.
type Input struct {
	Source NodeID // NoNode until a node of that name arrives.
	Output int32
}

// A Node is one op of a graph, or a name that only a run has mentioned.
type Node struct {
	Name         string
	Inputs       []Input
	Shape        Shape   // Of the parameters that it holds.
	OutputShapes []Shape // Shared between nodes: never change it.
	Attrs        Attrs
	FloatOps     int64 // Of one run.
	Serial       int64 // Its id in saved profiles.
	Op           Label
	Device       Label // The first canonical device that it ran on.
	Types        LabelSet
	Stack        StackID

	execs   list
	covered bool
}

// Attrs are a node's attributes, left in wire form since few are ever read.
type Attrs struct {
	Encoded []byte   // Valid fields, of which those with Tag are the map's entries.
	Tag     wire.Tag // Graphs and saved profiles number the map differently.
}

// Each calls visit with every encoded map entry.
func (a Attrs) Each(visit func(entry []byte)) {
	for fields := wire.Checked(a.Encoded); fields.Next(); {
		if fields.Tag == a.Tag {
			visit(fields.Bytes())
		}
	}
}

// Text returns the value of a string attribute, or "".
func (a Attrs) Text(name string) (text string) {
	a.Each(func(entry []byte) {
		if key, value := program.MapEntry(wire.Checked(entry)); key == name {
			text = program.Attr(value).Text("")
		}
	})
	return strings.Clone(text)
}
