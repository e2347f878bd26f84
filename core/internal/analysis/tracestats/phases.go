package tracestats

import (
	"cmp"
	"slices"

	"tfprof/core/internal/model"
	"tfprof/core/internal/trace"
)

// A Phase is what a job does at some instant of a step.
type Phase int

// The phases. Where several are active at once, the first gets the instant.
const (
	DeviceCompute Phase = iota
	Output
	DeviceCopy
	Input
	Collectives
	Launch
	HostToDevice
	Compile
	HostCompute
	Runtime
	Other
	PhaseCount
)

// Phases has the picoseconds of each phase.
type Phases [PhaseCount]int64

// Key names a phase in JSON.
func (p Phase) Key() string {
	return [...]string{"device_compute", "output", "device_copy", "input", "collectives", "launch", "host_to_device", "compile", "host_compute", "runtime", "other"}[p]
}

// Title names a phase for people.
func (p Phase) Title() string {
	return [...]string{"Device compute", "Output", "Device copies", "Input wait", "Collectives", "Kernel launch", "Host to device", "Compilation", "Host ops", "Runtime", "Other"}[p]
}

// Sum adds up the phases of steps.
func Sum(steps []Step) (sum Phases) {
	for i := range steps {
		for phase, picos := range steps[i].Phases {
			sum[phase] = model.Sum(sum[phase], picos)
		}
	}
	return sum
}

// Share returns a phase's part of the whole, from 0 to 1.
func (p *Phases) Share(phase Phase) float64 {
	var whole float64
	for _, picos := range p {
		whole += float64(picos)
	}
	return float64(p[phase]) / max(whole, 1)
}

// BreakDown gives each instant of each step to one phase. With several devices it takes the mean of those that worked in the step.
func (s *Steps) BreakDown() {
	for _, steps := range s.ByHost {
		if len(steps) == 0 {
			continue
		}
		var onHost activity
		var onDevices []activity
		for _, plane := range steps[0].Host.Planes {
			active := activityOf(plane, steps)
			if s.SeesInput = s.SeesInput || len(active[Input]) > 0; plane.Hardware == trace.CPU {
				onHost = onHost.with(&active)
			} else {
				onDevices = append(onDevices, active)
			}
		}
		breakDown(steps, &onHost, onDevices)
		work := onHost[HostCompute]
		for i := range onDevices {
			work = work.union(onDevices[i][DeviceCompute])
		}
		s.WorkOutside = max(s.WorkOutside, work.without(coverOf(steps)).picos()/max(work.picos(), 1))
	}
}

func coverOf(steps []Step) (covered cover) {
	for i := range steps {
		covered = covered.with(steps[i].Span)
	}
	return covered
}

// An activity says when each phase was active.
type activity [Other]cover

func (a *activity) with(other *activity) (both activity) {
	for phase := range a {
		both[phase] = a[phase].union(other[phase])
	}
	return both
}

// divide returns the phases of each step. The rest is left for Other.
func (a *activity) divide(steps []Step) []Phases {
	var covered cover
	divided, taken := make([]Phases, len(steps)), make([]int64, len(steps))
	for phase, active := range a {
		if len(active) == 0 {
			continue
		}
		covered = covered.union(active)
		measured := covered.measured()
		for i := range steps {
			within := measured.within(steps[i].Span)
			divided[i][phase], taken[i] = within-taken[i], within
		}
	}
	return divided
}

func breakDown(steps []Step, onHost *activity, onDevices []activity) {
	alone, views := onHost.divide(steps), make([][]Phases, len(steps))
	for i := range onDevices {
		working, both := unionOf(onDevices[i][:]).measured(), onHost.with(&onDevices[i])
		for at, phases := range both.divide(steps) {
			if working.within(steps[at].Span) > 0 {
				views[at] = append(views[at], phases)
			}
		}
	}
	for i := range steps {
		if views[i] == nil {
			views[i] = alone[i : i+1]
		}
		mean := Phases{Other: steps[i].Picos()}
		for phase := range Other {
			for _, view := range views[i] {
				mean[phase] = model.Sum(mean[phase], view[phase])
			}
			mean[phase] /= int64(len(views[i]))
			mean[Other] -= mean[phase]
		}
		steps[i].Phases = mean
	}
}

func activityOf(plane *trace.Plane, steps []Step) (whole activity) {
	shortest := slices.MinFunc(steps, func(a, b Step) int { return cmp.Compare(a.Picos(), b.Picos()) }).Picos()
	phases := make([]Phase, len(plane.Kinds))
	for id := range phases {
		phases[id] = phaseOf(plane, &plane.Kinds[id])
	}
	var byLine [Other][]cover
	for i := range plane.Lines {
		line := &plane.Lines[i]
		if line.Derived() || plane.Hardware == trace.TPU && !isOpLine(line) || plane.Hardware == trace.CPU && isPipelineThread(line) {
			continue
		}
		var active activity
		var loops cover
		for e := range line.Events {
			event := &line.Events[e]
			phase := phases[event.Kind]
			if phase == Runtime && line.Details[event.Detail].Correlation != 0 {
				phase = Launch
			}
			if phase == deviceLoop {
				loops = loops.with(event.Span())
			} else if phase != Other && (phase != Runtime || event.Picos < shortest || !holdsStep(event.Span(), steps)) {
				active[phase] = active[phase].with(event.Span())
			}
		}
		if loops != nil {
			active[DeviceCompute] = active[DeviceCompute].union(loops.without(unionOf(active[:])))
		}
		for phase := range active {
			byLine[phase] = append(byLine[phase], active[phase])
		}
	}
	for phase := range whole {
		whole[phase] = unionOf(byLine[phase])
	}
	return whole
}

// holdsStep finds the markers, and what lies around them, which say nothing of what a step does.
func holdsStep(span trace.Span, steps []Step) bool {
	next := StepAt(steps, span.Start-1) + 1
	return next < len(steps) && span.Contains(steps[next].Span)
}

// A Verdict says how much a job waits for its input.
type Verdict string

// The verdicts.
const (
	UnknownVerdict       Verdict = "unknown"
	NotInputBound        Verdict = "no"
	ModeratelyInputBound Verdict = "moderately"
	HighlyInputBound     Verdict = "highly"
)

// The shares of step time from which a cost is worth a remark, and from which it comes first.
const (
	ModerateShare = 0.05
	HighShare     = 0.2
)

// InputBound judges by the share of the steps' time that went to waiting for input.
func (s *Steps) InputBound() Verdict {
	switch phases := Sum(s.List()); {
	case !s.SeesInput:
		return UnknownVerdict
	case phases.Share(Input) >= HighShare:
		return HighlyInputBound
	case phases.Share(Input) >= ModerateShare:
		return ModeratelyInputBound
	}
	return NotInputBound
}
