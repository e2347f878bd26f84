// Package pprof writes the code view as a profile for `go tool pprof`.
package pprof

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"

	"tfprof/core/internal/analysis/view"
	"tfprof/core/internal/model"
)

const nodeLabel = "graph node:"

// WriteCode writes one figure of a code report, with a sample for each node.
func WriteCode(destination io.Writer, report *view.Report, figure model.Figure) error {
	b := builder{report: report, functions: map[functionKey]*profile.Function{}, locations: map[locationKey]*profile.Location{}}
	b.SampleType = []*profile.ValueType{{Type: "count", Unit: "count"}, {Type: figure.String(), Unit: unitOf(figure)}}
	b.Comments = []string{"Each sample is a graph node's " + figure.String() + ", at the Python call that made the node."}
	b.addSamples(figure)
	return write(destination, &b.Profile)
}

func write(destination io.Writer, p *profile.Profile) error {
	compressed, err := gzip.NewWriterLevel(destination, gzip.BestSpeed)
	if err != nil {
		return err
	}
	return errors.Join(p.WriteUncompressed(compressed), compressed.Close())
}

func unitOf(figure model.Figure) string {
	switch {
	case figure.IsBytes():
		return "bytes"
	case figure.IsMicros():
		return "microseconds"
	default:
		return "count"
	}
}

type functionKey struct {
	file, name string
	line       int32
}

type locationKey struct {
	file, function string
	line           int32
}

type builder struct {
	profile.Profile
	report    *view.Report
	functions map[functionKey]*profile.Function
	locations map[locationKey]*profile.Location
}

func (b *builder) addSamples(figure model.Figure) {
	type placed struct {
		name      string
		value     int64
		locations []*profile.Location
	}
	report := b.report
	var (
		calls   []view.Call         // From the outermost frame to the current row.
		stack   []*profile.Location // One for each call after the first.
		nodes   []model.NodeID
		samples = make([]placed, 0, len(report.Profile.Nodes))
	)
	for i := 1; i < len(report.Rows); i++ {
		row := &report.Rows[i]
		calls, stack = append(calls[:row.Depth-1], report.Call(row)), stack[:max(row.Depth-2, 0)]
		if row.Depth > 1 {
			stack = append(stack, b.location(calls[row.Depth-2], calls[row.Depth-1]))
		}
		// Nodes of inner frames give no sample, as in TensorFlow (TestPprofSamplesOnlyLeafFrames).
		if report.IsLeaf(i) {
			innermostFirst := slices.Clone(stack)
			slices.Reverse(innermostFirst)
			nodes = report.AppendLeafNodes(nodes[:0], row)
			for _, id := range nodes {
				samples = append(samples, placed{report.Profile.Nodes[id].Name, report.NodeFigures[id][figure], innermostFirst})
			}
		}
	}
	slices.SortFunc(samples, func(a, b placed) int { return strings.Compare(a.name, b.name) })
	b.Sample = make([]*profile.Sample, 0, len(samples))
	for _, sample := range samples {
		b.Sample = append(b.Sample, &profile.Sample{
			Location: sample.locations, Value: []int64{1, sample.value}, Label: map[string][]string{nodeLabel: {sample.name}},
		})
	}
}

// location pairs the caller's line with the callee's function, as TensorFlow does.
func (b *builder) location(caller, callee view.Call) *profile.Location {
	key := locationKey{caller.File, callee.Function, caller.Line}
	if b.locations[key] == nil {
		line := profile.Line{Function: b.function(callee), Line: int64(caller.Line)}
		b.locations[key] = &profile.Location{ID: uint64(len(b.Location) + 1), Line: []profile.Line{line}}
		b.Location = append(b.Location, b.locations[key])
	}
	return b.locations[key]
}

func (b *builder) function(call view.Call) *profile.Function {
	key := functionKey{call.File, call.Function, call.FunctionLine}
	if b.functions[key] == nil {
		stem := call.Basename()
		if dot := strings.LastIndexByte(stem, '.'); dot >= 0 {
			stem = stem[:dot]
		}
		b.functions[key] = &profile.Function{
			ID: uint64(len(b.Function) + 1), Name: stem + ":" + call.Function, Filename: call.File, StartLine: int64(call.FunctionLine),
		}
		b.Function = append(b.Function, b.functions[key])
	}
	return b.functions[key]
}
