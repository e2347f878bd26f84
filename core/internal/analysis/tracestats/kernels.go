package tracestats

import (
	"strconv"
	"strings"

	"tfprof/core/internal/trace"
)

// A Kernel is the runs of one GPU function, in one shape, for one op.
type Kernel struct {
	Name, Op string
	Launch   LaunchShape
	Times
	MinPicos, MaxPicos int64
	// OpFitsTensorCores says that the op is a matrix product or a convolution.
	UsesTensorCores, OpFitsTensorCores bool
}

// A LaunchShape is how a kernel was started. Grid and Block are as in "32,1,1".
type LaunchShape struct {
	Registers, SharedBytes int64
	Grid, Block            string
	OccupancyPercent       float64
}

// Kernels returns those of all GPUs, in order of first appearance.
func Kernels(t *trace.Trace) []Kernel {
	type key struct{ name, op, launch string }
	var kernels index[key, Kernel]
	for _, plane := range t.Planes() {
		if plane.Hardware != trace.GPU {
			continue
		}
		for id, runs := range kernelRuns(plane) {
			kind := &plane.Kinds[id]
			if runs.Occurrences == 0 || kind.Launch == "" {
				continue
			}
			op, _ := trace.ParseOp(kind.Op)
			kernel, isNew := kernels.row(key{kind.Name, op.Name, kind.Launch})
			if isNew {
				*kernel = Kernel{Name: kind.Name, Op: op.Name, Launch: parseLaunch(kind.Launch), UsesTensorCores: usesTensorCores(kind.Name)}
				kernel.OpFitsTensorCores = kernel.UsesTensorCores || fitsTensorCores(op.Type)
			}
			kernel.merge(&runs)
		}
	}
	return kernels.rows
}

func kernelRuns(plane *trace.Plane) []Kernel {
	byKind := make([]Kernel, len(plane.Kinds))
	for i := range plane.Lines {
		if line := &plane.Lines[i]; !line.Derived() {
			for _, event := range line.Events {
				byKind[event.Kind].merge(&Kernel{Times: Times{1, event.Picos, event.Picos}, MinPicos: event.Picos, MaxPicos: event.Picos})
			}
		}
	}
	return byKind
}

func (k *Kernel) merge(runs *Kernel) {
	if k.Occurrences == 0 || runs.MinPicos < k.MinPicos {
		k.MinPicos = runs.MinPicos
	}
	k.MaxPicos = max(k.MaxPicos, runs.MaxPicos)
	k.add(runs.Times)
}

func parseLaunch(details string) LaunchShape {
	launch := LaunchShape{Grid: "1,1,1", Block: "1,1,1"}
	for pair := range strings.FieldsSeq(details) {
		key, value, _ := strings.Cut(pair, ":")
		number, _ := strconv.ParseInt(value, 10, 32) // What is no number counts as zero.
		switch key {
		case "regs":
			launch.Registers = number
		case "shm", "static_shared", "dynamic_shared":
			launch.SharedBytes += number
		case "grid":
			launch.Grid = value
		case "block":
			launch.Block = value
		case "occ_pct":
			if percent, err := strconv.ParseFloat(value, 64); err == nil && percent >= 0 && percent <= 100 {
				launch.OccupancyPercent = percent
			}
		}
	}
	return launch
}

func containsAny(text string, parts ...string) bool {
	for _, part := range parts {
		if strings.Contains(text, part) {
			return true
		}
	}
	return false
}

// usesTensorCores goes by the shapes of the matrix instructions, which NVIDIA's libraries put in their kernels' names.
func usesTensorCores(kernel string) bool {
	return containsAny(kernel, "h884", "s884", "i8816", "h1688", "s1688", "c1688", "16816", "i16832", "hmma", "xmma", "gmma", "wmma", "tensorop", "nvjet")
}

func fitsTensorCores(opType string) bool {
	return containsAny(opType, "MatMul", "Conv2D", "Conv3D", "Einsum", "CudnnRNN", "dot_general", "conv_general")
}
