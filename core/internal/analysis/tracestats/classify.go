package tracestats

import (
	"slices"
	"strings"
	"unicode"

	"tfprof/core/internal/trace"
)

// isPipelineThread reports whether a thread prepares input in the background, where no step waits for it.
func isPipelineThread(line *trace.Line) bool {
	return strings.HasPrefix(line.Name, "tf_data_") && !strings.HasPrefix(line.Name, "tf_data_iterator_get_next")
}

// deviceLoop is a TPU's control flow. It is compute wherever no op within it says otherwise.
const deviceLoop = PhaseCount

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
		return deviceLoop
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
	case retraces(kind), strings.HasSuffix(kind.Name, "Compile"), strings.Contains(kind.Name, "::Compile"), strings.HasPrefix(kind.Name, "backend_compile"):
		return Compile
	}
	return Runtime
}

// retraces reports whether a call of a tf.function had to trace it first.
func retraces(kind *trace.Kind) bool { return strings.HasPrefix(kind.Call, "traced") }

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

func isPythonCall(kind *trace.Kind) bool { return len(kind.Name) > 1 && kind.Name[0] == '$' }
