package recorder

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"tfprof/core/internal/wire"
)

const (
	maxStepNames = 16
	otherSteps   = "(other names)"
	// linger keeps annotations on after a watch, so that the next one sees a step that began between them.
	linger = time.Minute
)

// StepTimes sums up the steps of one name.
type StepTimes struct {
	Name            string
	Count           int64
	Total, Min, Max time.Duration
}

// Mean is the mean time of a step.
func (s StepTimes) Mean() time.Duration { return s.Total / time.Duration(s.Count) }

// A Watch times the steps that end while it runs. It needs no memory to speak of,
// and any number may run beside a Recording.
type Watch struct {
	startNanos int64
	steps      []StepTimes
}

// WatchSteps starts a Watch.
func WatchSteps() *Watch {
	w := &Watch{startNanos: Now()}
	subscribe(w)
	return w
}

func (w *Watch) add(span *Span) {
	name, isStep := stepName(wire.Borrow(span.Text))
	if !isStep || span.EndNanos < w.startNanos {
		return
	}
	took := time.Duration(span.EndNanos - span.BeginNanos)
	times := w.timesOf(valid(name))
	if times.Count == 0 {
		times.Min = took
	}
	times.Count++
	times.Total, times.Min, times.Max = times.Total+took, min(times.Min, took), max(times.Max, took)
}

func (w *Watch) timesOf(name string) *StepTimes {
	if at := slices.IndexFunc(w.steps, func(s StepTimes) bool { return s.Name == name }); at >= 0 {
		return &w.steps[at]
	}
	if len(w.steps) >= maxStepNames && name != otherSteps {
		return w.timesOf(otherSteps)
	}
	w.steps = append(w.steps, StepTimes{Name: strings.Clone(name)})
	return &w.steps[len(w.steps)-1]
}

// Stop returns the steps by name, with those that took the most time first.
func (w *Watch) Stop() []StepTimes {
	subscribe(keepOn{})
	lingerTimer().Reset(linger)
	unsubscribe(w)
	slices.SortStableFunc(w.steps, func(a, b StepTimes) int { return cmp.Compare(b.Total, a.Total) })
	return w.steps
}

var lingerTimer = sync.OnceValue(func() *time.Timer { return time.AfterFunc(linger, EndLinger) })

// EndLinger turns off the annotations that only a past Watch keeps on.
func EndLinger() { unsubscribe(keepOn{}) }

type keepOn struct{}

func (keepOn) add(*Span) {}
