// Package document gives results the shapes that they have as JSON and CSV.
// Its keys are a promise to users' scripts: add to them, but never rename one.
package document

import (
	"tfprof/core/internal/analysis/advice"
	"tfprof/core/internal/analysis/view"
	"tfprof/core/internal/model"
	"tfprof/core/internal/render/table"
)

// figureKeys are the names that the figures have in TensorFlow's result messages.
var figureKeys = [model.FigureCount]string{
	"requested_bytes", "peak_bytes", "residual_bytes", "output_bytes",
	"exec_micros", "accelerator_exec_micros", "cpu_exec_micros",
	"parameters", "float_ops", "run_count", "definition_count",
}

// A View is the scope, graph, op or code view.
type View struct {
	View     view.Kind   `json:"view"`
	Step     int64       `json:"step"`
	Rows     table.Table `json:"rows"`
	Warnings []string    `json:"warnings"`
}

// OfView lists the shown tree parents first, starting with the root.
func OfView(report *view.Report) View {
	columns := []string{"name", "depth"}
	if !report.Kind.Groups() {
		columns = append(columns, "op", "device", "shape")
	}
	for _, key := range figureKeys {
		columns = append(columns, key, "total_"+key)
	}
	rows := func(yield func([]any) bool) {
		var values []any
		for i := range report.Rows {
			if values = appendRow(values[:0], report, &report.Rows[i]); !yield(values) {
				return
			}
		}
	}
	return View{report.Kind, report.Options.Step, table.Table{Columns: columns, Rows: rows}, orEmpty(report.Warnings)}
}

func appendRow(values []any, report *view.Report, row *view.Row) []any {
	depth := int64(row.Depth)
	if report.Kind == view.Op {
		depth = min(depth, 1) // Only the proto makes a chain of the ops.
	}
	values = append(values, row.Name, depth)
	if row.Node != model.NoNode {
		node, labels := &report.Profile.Nodes[row.Node], &report.Profile.Labels
		var device, shape any
		if node.Device != 0 {
			device = labels.Text(node.Device)
		}
		if len(node.Shape) > 0 {
			shape = node.Shape
		}
		values = append(values, labels.Text(node.Op), device, shape)
	} else if !report.Kind.Groups() {
		values = append(values, nil, nil, nil)
	}
	for figure := range model.FigureCount {
		values = append(values, row.Own[figure], row.Total[figure])
	}
	return values
}

// Advice is what the checkers found.
type Advice struct {
	View     string              `json:"view"`
	Checkers map[string][]string `json:"checkers"`
}

// OfAdvice lists each checker that ran, even if it has no report.
func OfAdvice(findings []advice.Finding) Advice {
	checkers := map[string][]string{}
	for _, finding := range findings {
		checkers[finding.Checker] = orEmpty(finding.Reports)
	}
	return Advice{"advise", checkers}
}

// orEmpty keeps a list from turning into null.
func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
