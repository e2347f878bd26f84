package model

import "iter"

// Memory is what one run of a node allocated.
type Memory struct {
	AtMicros                                              int64
	HostTempBytes, HostPersistentBytes                    int64
	AcceleratorTempBytes, AcceleratorPersistentBytes      int64
	RequestedBytes, PeakBytes, ResidualBytes, OutputBytes int64
	AllocatorBytesInUse                                   int64

	outputCount int64
	outputs     packedNumbers
}

// An Output is the buffer of one of a run's outputs.
type Output struct {
	Bytes   int64
	Address uint64
	Slot    int32
}

// AddMemory adds the memory of one run to an exec.
func (m *measurements) AddMemory(exec *Exec, memory *Memory, outputs []Output) {
	m.packing = append(m.packing[:0], memory.AtMicros, memory.HostTempBytes, memory.HostPersistentBytes,
		memory.AcceleratorTempBytes, memory.AcceleratorPersistentBytes, memory.RequestedBytes, memory.PeakBytes,
		memory.ResidualBytes, memory.OutputBytes, memory.AllocatorBytesInUse, int64(len(outputs)))
	for _, output := range outputs {
		m.packing = append(m.packing, output.Bytes, int64(output.Address), int64(output.Slot))
	}
	m.memories.push(&exec.memories, m.packing)
	if m.sums != nil {
		m.sums[exec.Node].addMemory(memory)
	}
}

// Memories yields the memory of each of an exec's runs.
func (m *measurements) Memories(exec *Exec) iter.Seq[Memory] {
	return func(yield func(Memory) bool) {
		for item := range m.memories.all(exec.memories) {
			var n [11]int64
			outputs := item.read(n[:])
			if !yield(Memory{n[0], n[1], n[2], n[3], n[4], n[5], n[6], n[7], n[8], n[9], n[10], outputs}) {
				return
			}
		}
	}
}

// Outputs yields the buffers of the run's outputs.
func (m *Memory) Outputs(yield func(Output) bool) {
	rest := m.outputs
	for range m.outputCount {
		var n [3]int64
		if rest = rest.read(n[:]); !yield(Output{n[0], uint64(n[1]), int32(n[2])}) {
			return
		}
	}
}

func (f *Figures) addMemory(memory *Memory) {
	f[RequestedBytes] = Sum(f[RequestedBytes], memory.RequestedBytes)
	f[PeakBytes] = Sum(f[PeakBytes], memory.PeakBytes)
	f[ResidualBytes] = Sum(f[ResidualBytes], memory.ResidualBytes)
	f[OutputBytes] = Sum(f[OutputBytes], memory.OutputBytes)
}
