package tracestats

import (
	"cmp"
	"slices"
	"strings"

	"tfprof/core/internal/model"
	"tfprof/core/internal/trace"
)

// minRepeats is how often an event must come to be taken for a loop.
const minRepeats = 3

// The signs of a step, weakest first.
const (
	noSign = iota
	annotationSign
	inputSign
	callSign
	programSign
)

func signOf(plane *trace.Plane, line *trace.Line, kind *trace.Kind) int {
	switch {
	case plane.Hardware != trace.CPU && line.Name == "XLA Modules":
		return programSign
	case plane.Hardware != trace.CPU || isPipelineThread(line) || isPythonCall(kind):
		return noSign
	case kind.Call != "", kind.Name == "SessionRun", strings.HasPrefix(kind.Name, "PjitFunction("):
		return callSign
	case strings.HasPrefix(kind.Name, "IteratorGetNext") && !strings.HasPrefix(line.Name, "tf_"):
		return inputSign
	case strings.HasPrefix(line.Name, "tf_"), kind.HLO != "", isRuntimes(kind.Name):
		return noSign
	}
	return annotationSign
}

// isRuntimes tells the events of TensorFlow and JAX, which come many times in a step, from a user's annotations.
func isRuntimes(name string) bool {
	return strings.Contains(name, ":") || strings.HasPrefix(name, "TFE_") || strings.HasPrefix(name, "Eager")
}

// A loop is the runs of one event on one line.
type loop struct {
	name  string
	sign  int
	runs  []trace.Span
	picos int64
}

// inferSteps takes the strongest sign, and of the events that give it the one that takes most time.
func inferSteps(host *trace.Host) (steps []Step, basis string) {
	var best loop
	for plane, line := range host.Lines() {
		if len(line.Events) < minRepeats {
			continue
		}
		for _, candidate := range loopsOf(plane, line) {
			if len(candidate.runs) >= minRepeats && cmp.Or(cmp.Compare(candidate.sign, best.sign), cmp.Compare(candidate.picos, best.picos)) > 0 {
				best = candidate
			}
		}
	}
	if best.runs == nil {
		return nil, ""
	}
	periods := make([]int64, len(best.runs)-1)
	for i := range periods {
		periods[i] = best.runs[i+1].Start - best.runs[i].Start
		best.runs[i].End = best.runs[i+1].Start
	}
	slices.Sort(periods)
	// Nothing says where the last one ends, so it gets the usual length, as far as the trace goes.
	last := &best.runs[len(periods)]
	last.End = max(last.End, min(last.Start+periods[len(periods)/2], (&trace.Trace{Hosts: []*trace.Host{host}}).Extent().End))
	steps = make([]Step, len(best.runs))
	for i, run := range best.runs {
		steps[i] = Step{Name: best.name, Number: unnumbered, Span: run, Host: host}
	}
	return inOrder(steps), best.name
}

func loopsOf(plane *trace.Plane, line *trace.Line) []loop {
	var loops index[string, loop]
	signs := map[trace.KindID]int{}
	until := [programSign + 1]int64{}
	for i := range line.Events {
		event := &line.Events[i]
		kind := &plane.Kinds[event.Kind]
		sign, known := signs[event.Kind]
		if !known {
			sign = signOf(plane, line, kind)
			signs[event.Kind] = sign
		}
		if sign == noSign || event.Picos == 0 {
			continue
		}
		// Calls within calls are parts of a step. An annotation may lie in one around the whole loop.
		if sign != annotationSign && event.StartPicos < until[sign] {
			continue
		}
		until[sign] = event.Span().End
		name := stepName(kind.Title())
		if open := strings.LastIndexByte(name, '('); sign == programSign && open > 0 {
			name = name[:open]
		}
		if l, _ := loops.row(name); l.runs == nil || event.StartPicos >= l.runs[len(l.runs)-1].End {
			*l = loop{name, sign, append(l.runs, event.Span()), model.Sum(l.picos, event.Picos)}
		}
	}
	return loops.rows
}
