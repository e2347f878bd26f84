package cost

// What a cell's gates cost for each unit, beside its products: biases, activations and mixing.
const (
	lstmGateFLOPs = 13
	gruGateFLOPs  = 11
)

// Ops that hold a whole recurrent cell, or all of its steps.
func recurrentFormulas(t formulaTable) {
	// cell applies kernels, times over, at each position of an input.
	cell := func(input int, times, gateFLOPs int64, state int, kernels ...int) formula {
		return formula{
			macs: func(m *meter) int64 {
				weights := int64(0)
				for _, kernel := range kernels {
					weights = m.sum(weights, m.elements(m.in(kernel)))
				}
				return m.product(times, m.leading(m.in(input), 1), weights)
			},
			other: func(m *meter) int64 { return m.product(gateFLOPs, m.leading(m.in(input), 1), m.in(state).Dim(-1)) },
		}
	}
	t.add("LSTMBlockCell", cell(0, 1, lstmGateFLOPs, 1, 3))
	t.add("BlockLSTM BlockLSTMV2", cell(1, 1, lstmGateFLOPs, 2, 4))
	t.add("GRUBlockCell", cell(0, 1, gruGateFLOPs, 1, 2, 3))
	// The gradients of single cells leave the kernels' own gradients to other ops.
	t.add("LSTMBlockCellGrad", cell(0, 0, 2*lstmGateFLOPs, 1, 3))
	t.add("GRUBlockCellGrad", cell(0, 1, 2*gruGateFLOPs, 1, 2, 3))
	t.add("BlockLSTMGrad BlockLSTMGradV2", cell(1, 2, 2*lstmGateFLOPs, 2, 4))
	t.add("CudnnRNN CudnnRNNV2 CudnnRNNV3", cudnn(1))
	t.add("CudnnRNNBackprop CudnnRNNBackpropV2 CudnnRNNBackpropV3", cudnn(2))
}

// cudnn counts a stack of layers whose kernels and biases are one flat input.
func cudnn(times int64) formula {
	gates := func(m *meter) (count, flops int64) {
		switch m.Attr("rnn_mode").Text("lstm") {
		case "lstm":
			return 4, lstmGateFLOPs
		case "gru":
			return 3, gruGateFLOPs
		}
		return 1, 2
	}
	// units sums the units of all layers and directions.
	units := func(m *meter) int64 {
		layerAxis := 1
		if m.Attr("time_major").Bool(true) {
			layerAxis = 0
		}
		return m.product(m.in(1).Dim(layerAxis), max(m.in(1).Dim(2), m.in(2).Dim(2)))
	}
	return formula{
		macs: func(m *meter) int64 {
			count, _ := gates(m)
			biases := m.product(2, count, units(m))
			return m.product(times, m.leading(m.in(0), 1), m.elements(m.in(3))-biases)
		},
		other: func(m *meter) int64 {
			_, flops := gates(m)
			return m.product(times, flops, m.leading(m.in(0), 1), units(m))
		},
	}
}
