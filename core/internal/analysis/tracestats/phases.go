package tracestats

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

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

// BreakDown gives each instant of each step to one phase.
func (s *Steps) BreakDown() {
	for _, steps := range s.ByHost {
		if len(steps) == 0 {
			continue
		}
		var covered cover
		taken := make([]int64, len(steps))
		for phase, active := range phaseCovers(steps) {
			if len(active) == 0 {
				continue
			}
			s.SeesInput = s.SeesInput || Phase(phase) == Input
			covered = covered.union(unionOf(active))
			measured := covered.measured()
			for i := range steps {
				within := measured.within(steps[i].Span)
				steps[i].Phases[phase], taken[i] = within-taken[i], within
			}
		}
		for i := range steps {
			steps[i].Phases[Other] = steps[i].Picos() - taken[i]
		}
	}
}

// phaseCovers returns, for each phase, when it was active on each line of the steps' host.
func phaseCovers(steps []Step) (covers [Other][]cover) {
	shortest := slices.MinFunc(steps, func(a, b Step) int { return cmp.Compare(a.Picos(), b.Picos()) }).Picos()
	for _, plane := range steps[0].Host.Planes {
		phases := make([]Phase, len(plane.Kinds))
		for id := range phases {
			phases[id] = phaseOf(plane, &plane.Kinds[id])
		}
		for i := range plane.Lines {
			line := &plane.Lines[i]
			if line.Derived() || plane.Hardware == trace.TPU && !isOpLine(line) || plane.Hardware == trace.CPU && isPipelineThread(line) {
				continue
			}
			var active [Other]cover
			for e := range line.Events {
				event := &line.Events[e]
				phase := phases[event.Kind]
				if phase == Runtime && line.Details[event.Detail].Correlation != 0 {
					phase = Launch
				}
				if phase != Other && (phase != Runtime || event.Picos < shortest || !holdsStep(event.Span(), steps)) {
					active[phase] = active[phase].with(event.Span())
				}
			}
			for phase := range active {
				if active[phase] != nil {
					covers[phase] = append(covers[phase], active[phase])
				}
			}
		}
	}
	return covers
}

// holdsStep finds the markers, and what lies around them, which say nothing of what a step does.
func holdsStep(span trace.Span, steps []Step) bool {
	next := stepAt(steps, span.Start-1) + 1
	return next < len(steps) && span.Contains(steps[next].Span)
}

// isPipelineThread reports whether a thread prepares input in the background, where no step waits for it.
func isPipelineThread(line *trace.Line) bool {
	return strings.HasPrefix(line.Name, "tf_data_") && !strings.HasPrefix(line.Name, "tf_data_iterator_get_next")
}

func phaseOf(plane *trace.Plane, kind *trace.Kind) Phase {
	switch plane.Hardware {
	case trace.CPU:
		return hostPhase(kind)
	case trace.OtherDevice:
		return Other
	}
	name := strings.ToLower(kind.Name[:min(len(kind.Name), len("MemcpyHToD"))])
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
	}
	switch category := kind.Category; {
	case plane.Hardware == trace.TPU && (category == "while" || category == "conditional" || category == "call"):
		return Other // The ops within it tell.
	case starts("memcpyh2d", "memcpyhtod"):
		return HostToDevice
	case starts("memcpyd2h", "memcpydtoh"), strings.Contains(category, "outfeed"):
		return Output
	case starts("memcpy"), isBackgroundCopy(category):
		return DeviceCopy
	case starts("nccl"), isCollective(category):
		return Collectives
	case strings.Contains(category, "infeed"):
		return Input
	}
	return DeviceCompute
}

func hostPhase(kind *trace.Kind) Phase {
	op, isOp := hostOp(kind)
	switch {
	case isPythonCall(kind):
		return Other
	case strings.HasPrefix(kind.Name, "IteratorGetNext"), isOp && strings.HasPrefix(op.Type, "IteratorGetNext"), namesInput(kind.Name):
		return Input
	case isCollective(kind.Category), isOp && strings.HasPrefix(op.Type, "Collective"):
		return Collectives
	case isOp, kind.HLO != "":
		return HostCompute
	case strings.HasSuffix(kind.Name, "Compile"), strings.Contains(kind.Name, "::Compile"), strings.HasPrefix(kind.Name, "backend_compile"):
		return Compile
	}
	return Runtime
}

// namesInput reports whether an annotation has one of the usual names for getting a batch, such as "load_batch".
func namesInput(annotation string) bool {
	const longest = 32
	if len(annotation) > longest {
		return false
	}
	name := strings.Map(func(c rune) rune {
		if !unicode.IsLetter(c) {
			return -1
		}
		return unicode.ToLower(c)
	}, annotation)
	for _, verb := range [...]string{"load", "read", "fetch", "getnext", "get", "next", "waitfor"} {
		if noun, found := strings.CutPrefix(name, verb); found {
			return slices.Contains([]string{"batch", "data", "input", "inputs"}, noun)
		}
	}
	return slices.Contains([]string{"input", "data", "inputpipeline", "dataloader", "dataloading"}, name)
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
