// Package describe turns each kind of analysis into a breakdown.Source.
package describe

import (
	"slices"
	"sync"

	"tfprof/core/internal/analysis/breakdown"
	"tfprof/core/internal/analysis/cost"
	"tfprof/core/internal/analysis/naming"
	"tfprof/core/internal/units"
)

// The names of the groupings.
const (
	byLayer  = "layer"
	byNode   = "node"
	byOp     = "op"
	byWeight = "weight"
	byScope  = "scope"
	byDevice = "device"
	byLine   = "line"
)

func opGrouping() breakdown.Grouping {
	return breakdown.Grouping{Name: byOp, Aliases: []string{"type", "op_type", "operation", "operator"}}
}

func nodeGrouping() breakdown.Grouping {
	return breakdown.Grouping{Name: byNode, Aliases: []string{"graph"}, Finest: true}
}

// A Model describes the cost of a model or the content of a checkpoint.
type Model struct {
	name    string
	result  *cost.Result
	figures []modelFigure
	// bare has the figures of each row, and no cells.
	bare func() *breakdown.Table
}

// NewModel describes a result under the name of its input.
func NewModel(name string, result *cost.Result) *Model {
	m := &Model{name: name, result: result, figures: modelFigures(result)}
	m.bare = sync.OnceValue(m.bareTable)
	return m
}

func (m *Model) isCheckpoint() bool { return m.result.Forward == nil }

// Groupings implements breakdown.Source.
func (m *Model) Groupings() []breakdown.Grouping {
	layer := breakdown.Grouping{Name: byLayer, Aliases: []string{byScope, "module"}}
	weight := breakdown.Grouping{Name: byWeight, Aliases: []string{"variable", "tensor"}}
	if m.isCheckpoint() {
		weight.Finest, weight.Aliases = true, append(weight.Aliases, byNode)
		return []breakdown.Grouping{weight, layer}
	}
	return []breakdown.Grouping{layer, nodeGrouping(), opGrouping(), weight}
}

// Table implements breakdown.Source.
func (m *Model) Table(grouping breakdown.Grouping) *breakdown.Table {
	switch grouping.Name {
	case byLayer:
		return m.layerTable(grouping)
	case byNode:
		return m.nodeTable(grouping)
	case byOp:
		return opTable(m.bare(), func(row int) string { return m.result.Rows[row].Op })
	default:
		return m.weightTable(grouping)
	}
}

// Series returns the activation memory that is alive at each node.
func (m *Model) Series() []breakdown.Series {
	if m.isCheckpoint() {
		return nil
	}
	series := breakdown.Series{Metric: breakdown.Metric{Key: "live_bytes", Title: "Activation memory", Unit: units.Octets, Fold: breakdown.Max}, Axis: byNode}
	for i := range m.result.Rows {
		// Weights and constants would only stretch the axis.
		if row := &m.result.Rows[i]; row.ActivationBytes != 0 {
			series.Labels, series.Values = append(series.Labels, row.Name), append(series.Values, float64(row.LiveBytes))
		}
	}
	if len(series.Values) == 0 {
		return nil
	}
	return []breakdown.Series{series}
}

func (m *Model) bareTable() *breakdown.Table {
	table := &breakdown.Table{}
	for _, figure := range m.figures {
		table.Metrics, table.Totals = append(table.Metrics, figure.Metric), append(table.Totals, figure.total)
	}
	table.Ranking = ranking(table, "macs", "flops", "parameters")
	table.Rows = table.NewRows(len(m.result.Rows))
	open := m.openLoops()
	for i := range table.Rows {
		row, values := &m.result.Rows[i], table.Rows[i].Values
		table.Rows[i].Name = row.Name
		repeats := liesIn(row.Name, open)
		for f := range m.figures {
			values[f] = m.figures[f].of(row)
			if repeats && f >= weightFigures && m.figures[f].Fold == breakdown.Sum && values[f].Amount > 0 {
				values[f].Certainty = breakdown.AtLeast
			}
		}
	}
	return table
}

// openLoops returns the names of the loops of which only one trip was counted.
func (m *Model) openLoops() map[string]bool {
	open := map[string]bool{}
	for _, loop := range m.result.Loops {
		if loop.Origin == cost.TripsAssumed {
			open[loop.Name] = true
		}
	}
	return open
}

func liesIn(name string, scopes map[string]bool) bool {
	for at := 0; at < len(name) && len(scopes) > 0; at++ {
		if name[at] == '/' && scopes[name[:at]] {
			return true
		}
	}
	return false
}

// ranking finds the metrics with these keys, and puts those last of which the input has nothing.
func ranking(table *breakdown.Table, keys ...string) []int {
	var some, nothing []int
	for _, key := range keys {
		switch metric := slices.Index(breakdown.Keys(table.Metrics), key); {
		case metric < 0:
		case table.Totals[metric].Amount > 0:
			some = append(some, metric)
		default:
			nothing = append(nothing, metric)
		}
	}
	return append(some, nothing...)
}

// opTable groups a table of nodes by their op types.
func opTable(nodes *breakdown.Table, opOf func(row int) string) *breakdown.Table {
	columns := []breakdown.Column{{Key: "type", Title: "Op", Detail: true}, {Key: "nodes", Title: "Nodes"}}
	table, members := nodes.Group(opGrouping(), columns, opOf)
	for i := range table.Rows {
		row := &table.Rows[i]
		row.Stack, row.Cells[0], row.Cells[1] = []string{row.Name}, row.Name, int64(len(members[i]))
	}
	return table
}

func (m *Model) layerTable(grouping breakdown.Grouping) *breakdown.Table {
	columns := []breakdown.Column{
		{Key: "type", Title: "Op"}, {Key: "output_shape", Title: "Output"},
		{Key: "dtype", Title: "Dtype", Detail: true}, {Key: "nodes", Title: "Nodes", Detail: true},
	}
	if m.isCheckpoint() {
		columns = nil
	}
	rows, layers := m.result.Rows, m.result.Layers
	table, members := m.bare().Group(grouping, columns, func(row int) string { return layers[rows[row].Layer].Name })
	order := make([]int, len(layers)) // A layer's first row may be a weight, which comes long before its work.
	for i := range table.Rows {
		index := rows[members[i][0]].Layer
		layer := &layers[index]
		order[index] = i + 1
		copy(table.Rows[i].Cells, []any{layer.Op, layer.Output.Shape, layer.Output.DType, int64(layer.Rows)})
	}
	ordered := make([]breakdown.Row, 0, len(table.Rows))
	for _, position := range order {
		if position > 0 {
			ordered = append(ordered, table.Rows[position-1])
		}
	}
	table.Rows = ordered
	return table
}

func (m *Model) nodeTable(grouping breakdown.Grouping) *breakdown.Table {
	table := *m.bare()
	table.Grouping, table.Rows = grouping, slices.Clone(table.Rows)
	table.Columns = []breakdown.Column{
		{Key: "type", Title: "Op"}, {Key: "output_shape", Title: "Output"}, {Key: byLayer, Title: "Layer", Detail: true},
		{Key: "outputs", Title: "Outputs", Detail: true}, {Key: "runs", Title: "Runs", Detail: true},
	}
	cells := make([]any, 0, len(table.Columns)*len(table.Rows))
	for i := range table.Rows {
		row, start := &m.result.Rows[i], len(cells)
		var shape any
		if len(row.Outputs) > 0 {
			shape = row.Outputs[0].Shape
		}
		cells = append(cells, row.Op, shape, m.result.Layers[row.Layer].Name, tensors(row.Outputs), row.Runs)
		table.Rows[i].Cells = cells[start:len(cells):len(cells)]
	}
	return &table
}

func (m *Model) weightTable(grouping breakdown.Grouping) *breakdown.Table {
	bare := m.bare()
	table := &breakdown.Table{
		Grouping: grouping, Metrics: slices.Clone(bare.Metrics[:weightFigures]), Totals: bare.Totals[:weightFigures], Ranking: []int{0},
		Columns: []breakdown.Column{
			{Key: "type", Title: "Dtype"}, {Key: "shape", Title: "Shape"}, {Key: "trainable", Title: "Trainable"},
			{Key: byLayer, Title: "Layer", Detail: true}, {Key: "checkpoint_key", Title: "Checkpoint key", Detail: true},
		},
	}
	table.Metrics[1].Detail = false
	table.Rows = table.NewRows(len(m.result.Parameters))
	names := naming.Unique{}
	for i, weight := range m.result.Parameters {
		row := &table.Rows[i]
		row.Name, row.Values[0], row.Values[1] = names.Take(weight.Name), weightValue(m.result, weight.Count), weightValue(m.result, weight.Bytes)
		layer := m.result.Layers[m.result.Rows[weight.Row].Layer].Name
		copy(row.Cells, []any{weight.DType, weight.Shape, trainable(weight.Trainability), layer, breakdown.TextOrNil(weight.Key)})
	}
	return table
}
