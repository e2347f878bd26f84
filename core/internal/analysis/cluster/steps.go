package cluster

import (
	"cmp"
	"slices"
	"sort"

	"tfprof/core/internal/model"
	"tfprof/core/internal/model/job"
)

// A step is one run of a graph on all of its tasks, or in a job without runs the time between two marks.
type step struct {
	job.Span
	number    int64
	runs      []*job.Run
	tasks     map[string]bool // Those of the runs.
	transfers []*job.Transfer
	// overhanging are the next step's transfers that were asked for in this one.
	overhanging []*job.Transfer
	// master is a task that led the step and ran its own part without a call. Its Task may be empty.
	master job.Run
	// first is set for a graph's first step, which warms up.
	first bool

	unseenTask string
	blame      blame
}

func (s *step) cover(span job.Span) { s.Start, s.End = min(s.Start, span.Start), max(s.End, span.End) }

// underWay returns the transfers that the step may have waited for.
func (s *step) underWay() []*job.Transfer { return append(slices.Clip(s.transfers), s.overhanging...) }

func (s *step) ranOn(task string) bool { return s.master.Task == task || s.tasks[task] }

func (s *step) sampled() bool {
	return slices.ContainsFunc(s.runs, func(run *job.Run) bool { return run.Ops != nil })
}

// unseenTask returns a task that took part in the step, but whose start and end no tap saw, or "".
func (j *Job) unseenTask(s *step) string {
	for _, transfer := range s.transfers {
		for _, task := range [...]string{transfer.Edge.Source, transfer.Edge.Destination} {
			if !s.ranOn(task) && !slices.Contains(j.clients, task) {
				return task
			}
		}
	}
	return ""
}

// graphSteps joins runs and transfers by their step's id.
func (j *Job) graphSteps() (steps []*step) {
	byID := map[int64][]*step{}
	for _, run := range j.runs {
		same := byID[run.Step]
		// A master draws ids at random, but a simpler client may use one again.
		if len(same) == 0 || !run.Partial && same[len(same)-1].ranOn(run.Task) {
			same = append(same, &step{Span: run.Span, tasks: map[string]bool{}})
			steps, byID[run.Step] = append(steps, same[len(same)-1]), same
		}
		current := same[len(same)-1]
		current.runs, current.tasks[run.Task] = append(current.runs, run), true
		current.cover(run.Span)
	}
	for _, transfer := range j.transfers {
		if same := byID[transfer.Step]; same != nil {
			owner := same[max(sort.Search(len(same), func(i int) bool { return same[i].Start > transfer.End })-1, 0)]
			owner.transfers = append(owner.transfers, transfer)
		}
	}
	for _, s := range steps {
		for _, transfer := range s.transfers {
			s.cover(transfer.Span)
		}
	}
	steps = j.regular(steps)
	j.findMasters(steps)
	return steps
}

// regular leaves out the steps that failed, that a tap missed a part of, or that only set the job up.
func (j *Job) regular(steps []*step) []*step {
	drop := func(count *int, unwanted func(*step) bool) {
		before := len(steps)
		steps = slices.DeleteFunc(steps, unwanted)
		*count = before - len(steps)
	}
	drop(&j.leftOut.failed, func(s *step) bool {
		return slices.ContainsFunc(s.runs, func(run *job.Run) bool { return run.Failed })
	})
	parts, uses := map[*job.Graph]int{}, map[*job.Graph]int{}
	for _, s := range steps {
		for _, run := range s.runs {
			parts[run.Graph] = max(parts[run.Graph], len(s.runs))
			uses[run.Graph]++
		}
	}
	drop(&j.leftOut.incomplete, func(s *step) bool { return !s.runs[0].Partial && len(s.runs) < parts[s.runs[0].Graph] })
	if repeats := func(s *step) bool { return uses[s.runs[0].Graph] > 1 }; slices.ContainsFunc(steps, repeats) {
		drop(&j.leftOut.oneOff, func(s *step) bool { return !repeats(s) })
	}
	warm := map[*job.Graph]bool{}
	for _, s := range steps {
		s.first = !warm[s.runs[0].Graph]
		for _, run := range s.runs {
			warm[run.Graph] = true
		}
	}
	return steps
}

// findMasters gives a step the call that asked one of its tasks to lead it.
func (j *Job) findMasters(steps []*step) {
	for _, tap := range j.taps {
		calls := slices.SortedFunc(slices.Values(tap.MasterSteps), byStart)
		for _, s := range steps {
			at := sort.Search(len(calls), func(i int) bool { return calls[i].Start > s.Start }) - 1
			if at >= 0 && calls[at].End >= s.End && j.unseenTask(s) == taskOf(tap) {
				s.master, s.Span = job.Run{Span: calls[at], Task: taskOf(tap)}, calls[at]
			}
		}
	}
}

func byStart(a, b job.Span) int { return cmp.Compare(a.Start, b.Start) }

const (
	// A job with fewer marks has no rhythm to speak of.
	leastMarks = 3
	// A job takes at least this long to start again.
	restartMicros = 1_000_000
)

// A rhythm is the repeated transfers of one tensor. Collectives share names, so their size counts too.
type rhythm struct {
	edge  *job.Edge
	piece int64
}

type beats struct {
	rhythm
	bytes int64
	// ends has when each step's, or each instance's, last transfer ended, and places indexes it.
	ends   []int64
	places map[anchor]int
}

func (b *beats) add(transfer *job.Transfer) {
	beat := anchor{transfer.Step, transfer.Instance}
	at, known := b.places[beat]
	// The next job through the same taps numbers its collectives as the last one did.
	if !known || at < len(b.ends)-1 && transfer.Start-b.ends[at] > restartMicros {
		at, b.ends = len(b.ends), append(b.ends, 0)
	}
	b.places[beat], b.ends[at], b.bytes = at, max(b.ends[at], transfer.End), model.Sum(b.bytes, transfer.Bytes)
}

// absorb moves each beat to the end of another piece's, if that has one between each two.
func (b *beats) absorb(other *beats) {
	if len(other.ends) != len(b.ends) {
		return
	}
	for i := 1; i < len(b.ends); i++ {
		if other.ends[i-1] >= b.ends[i] {
			return
		}
	}
	for i, end := range other.ends {
		b.ends[i] = max(b.ends[i], end)
	}
}

// heaviestRhythm returns nil if nothing repeats. A collective's beats come when all of its pieces have.
func heaviestRhythm(transfers []*job.Transfer) (heaviest *beats) {
	all := map[rhythm]*beats{}
	var inOrder []*beats
	for _, transfer := range transfers {
		key := rhythm{edge: transfer.Edge}
		if key.edge.Kind == job.Collective {
			key.piece = transfer.Bytes
		} else if key.edge.Kind == job.EagerCopy {
			continue
		}
		if all[key] == nil {
			all[key] = &beats{rhythm: key, places: map[anchor]int{}}
			inOrder = append(inOrder, all[key])
		}
		own := all[key]
		own.add(transfer)
		if len(own.ends) >= leastMarks && (heaviest == nil || own.bytes > heaviest.bytes) {
			heaviest = own
		}
	}
	for _, other := range inOrder {
		if heaviest != nil && other.edge.Kind == job.Collective && other.edge.Name == heaviest.edge.Name {
			heaviest.absorb(other)
		}
	}
	return heaviest
}

// markedSteps cuts the job where its heaviest repeated transfer ends.
func (j *Job) markedSteps() (steps []*step) {
	var keptSince int64
	for _, tap := range j.taps {
		keptSince = max(keptSince, tap.KeptSince)
	}
	whole := slices.DeleteFunc(slices.Clone(j.transfers), func(t *job.Transfer) bool { return t.End < keptSince })
	heaviest := heaviestRhythm(whole)
	if heaviest == nil {
		return nil
	}
	j.marker = heaviest.edge
	start := whole[0].Start
	for i, end := range slices.Sorted(slices.Values(heaviest.ends)) {
		steps, start = append(steps, &step{Span: job.Span{Start: start, End: end}, first: i == 0}), end
	}
	for _, transfer := range whole {
		at := sort.Search(len(steps), func(i int) bool { return steps[i].End >= transfer.End })
		if at < len(steps) {
			steps[at].transfers = append(steps[at].transfers, transfer)
		}
		// A mark may fall before the end of the longest wait, as when another tensor is the heaviest.
		if at > 0 && transfer.Start < steps[at-1].End {
			steps[at-1].overhanging = append(steps[at-1].overhanging, transfer)
		}
	}
	return steps
}
