package model

import (
	"iter"
	"maps"
	"slices"
)

// An Exec is all that one node did in one step.
type Exec struct {
	Step                   int64
	Runs                   int64
	StartMicros, EndMicros int64 // Over all devices; zero if no record had a start.
	Node                   NodeID
	Devices                LabelSet

	spans, memories, allocations list
}

// A Span is one stretch of time on a canonical device or an accelerator stream.
type Span struct {
	StartMicros, Micros int64
	Device              Label
	OnAccelerator       bool
}

// Memory is what one run of a node allocated.
type Memory struct {
	AtMicros                                              int64
	HostTempBytes, HostPersistentBytes                    int64
	AcceleratorTempBytes, AcceleratorPersistentBytes      int64
	RequestedBytes, PeakBytes, ResidualBytes, OutputBytes int64
	AllocatorBytesInUse                                   int64

	outputs list
}

// An Output is the buffer of one of a run's outputs.
type Output struct {
	Bytes   int64
	Address uint64
	Slot    int32
}

// An Allocation is a GPU allocation, or with negative bytes a release.
type Allocation struct {
	AtMicros, Bytes int64
}

type measurements struct {
	steps map[int64]*[]poolIndex // Each step's execs.
	// By node, as far as any has run. Definitions counts the steps that the node is present in.
	sums []Figures

	execs       pool[Exec]
	spans       pool[Span]
	memories    pool[Memory]
	outputs     pool[Output]
	allocations pool[Allocation]
}

// Steps returns the ids of the steps, ascending.
func (m *measurements) Steps() []int64 { return slices.Sorted(maps.Keys(m.steps)) }

// HasStep reports whether a step was added.
func (m *measurements) HasStep(step int64) bool { return m.steps[step] != nil }

// AddStep makes a step known, even if no node is present in it.
func (m *measurements) AddStep(step int64) { m.execsOf(step) }

func (m *measurements) execsOf(step int64) *[]poolIndex {
	execs := m.steps[step]
	if execs == nil {
		execs = new([]poolIndex)
		m.steps[step] = execs
	}
	return execs
}

// StepExecs yields the execs of the nodes that are present in a step.
func (m *measurements) StepExecs(step int64) iter.Seq[*Exec] {
	return func(yield func(*Exec) bool) {
		if execs := m.steps[step]; execs != nil {
			for _, index := range *execs {
				if !yield(&m.execs.link(index).item) {
					return
				}
			}
		}
	}
}

// Execs yields a node's execs, in the order in which they arrived.
func (m *measurements) Execs(node *Node) iter.Seq[*Exec] { return m.execs.all(node.execs) }

// Spans yields an exec's spans in the order of their records.
func (m *measurements) Spans(exec *Exec) iter.Seq[*Span] { return m.spans.all(exec.spans) }

// Memories yields the memory of each of an exec's runs.
func (m *measurements) Memories(exec *Exec) iter.Seq[*Memory] { return m.memories.all(exec.memories) }

// Outputs yields the buffers of a run's outputs.
func (m *measurements) Outputs(memory *Memory) iter.Seq[*Output] {
	return m.outputs.all(memory.outputs)
}

// Allocations yields an exec's GPU allocations.
func (m *measurements) Allocations(exec *Exec) iter.Seq[*Allocation] {
	return m.allocations.all(exec.allocations)
}

// AddExec makes a node present in a step, which it must not be yet.
func (p *Profile) AddExec(id NodeID, step int64) *Exec {
	return p.addExec(id, step, p.execsOf(step))
}

func (p *Profile) addExec(id NodeID, step int64, stepExecs *[]poolIndex) *Exec {
	exec := p.execs.push(&p.Nodes[id].execs)
	exec.Node, exec.Step = id, step
	*stepExecs = append(*stepExecs, p.execs.size)
	if missing := cap(p.Nodes) - len(p.sums); int(id) >= len(p.sums) {
		p.sums = append(p.sums, make([]Figures, missing)...)
	}
	p.sums[id][Definitions]++
	return exec
}

// AddRuns raises an exec's run count.
func (m *measurements) AddRuns(exec *Exec, runs int64) {
	exec.Runs = Sum(exec.Runs, runs)
	m.sums[exec.Node][Runs] = Sum(m.sums[exec.Node][Runs], runs)
}

// AddSpan adds time to an exec.
func (m *measurements) AddSpan(exec *Exec, span Span) {
	*m.spans.push(&exec.spans) = span
	m.sums[exec.Node].addSpan(&span)
}

// AddMemory adds the memory of one run to an exec.
func (m *measurements) AddMemory(exec *Exec, memory *Memory, outputs []Output) {
	stored := m.memories.push(&exec.memories)
	*stored = *memory
	for _, output := range outputs {
		*m.outputs.push(&stored.outputs) = output
	}
	m.sums[exec.Node].addMemory(memory)
}

// AddAllocation adds a GPU allocation to an exec.
func (m *measurements) AddAllocation(exec *Exec, allocation Allocation) {
	*m.allocations.push(&exec.allocations) = allocation
}

func (f *Figures) addSpan(span *Span) {
	side := CPUMicros
	if span.OnAccelerator {
		side = AcceleratorMicros
	}
	f[side] = Sum(f[side], span.Micros)
	f[Micros] = Sum(f[Micros], span.Micros)
}

func (f *Figures) addMemory(memory *Memory) {
	f[RequestedBytes] = Sum(f[RequestedBytes], memory.RequestedBytes)
	f[PeakBytes] = Sum(f[PeakBytes], memory.PeakBytes)
	f[ResidualBytes] = Sum(f[ResidualBytes], memory.ResidualBytes)
	f[OutputBytes] = Sum(f[OutputBytes], memory.OutputBytes)
}

// NodeFigures returns each node's figures in a step. For a negative step they are the means
// over the steps that the node itself is present in (TestMeansCoverOnlyTheNodesOwnSteps).
func (p *Profile) NodeFigures(step int64) []Figures {
	if p.IsStatic() {
		return p.static
	}
	figures := make([]Figures, len(p.Nodes))
	if step < 0 {
		p.fillMeans(figures)
	} else {
		p.fillStep(figures, step)
	}
	for id := range figures {
		node, own := &p.Nodes[id], &figures[id]
		own[Parameters], own[FloatOps], own[Definitions] = node.Shape.Elements(), node.FloatOps, 1
		if node.execs.first != 0 {
			own[FloatOps] = Product(node.FloatOps, own[Runs])
		}
	}
	return figures
}

func (m *measurements) fillMeans(figures []Figures) {
	copy(figures, m.sums)
	for id := range figures {
		if own := &figures[id]; own[Definitions] > 1 {
			for figure := range Definitions {
				own[figure] = mean(own[figure], own[Definitions])
			}
		}
	}
}

func (m *measurements) fillStep(figures []Figures, step int64) {
	for exec := range m.StepExecs(step) {
		own := &figures[exec.Node]
		own[Runs] = exec.Runs
		for span := range m.Spans(exec) {
			own.addSpan(span)
		}
		for memory := range m.Memories(exec) {
			own.addMemory(memory)
		}
	}
}
