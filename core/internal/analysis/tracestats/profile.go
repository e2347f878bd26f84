package tracestats

import (
	"strings"

	"tfprof/core/internal/model"
	"tfprof/core/internal/trace"
	"tfprof/core/internal/units"
)

// Path returns the scopes of an op, outermost first, and then its own name.
func Path(op trace.OpName) []string {
	if op.Type == trace.DatasetType {
		return strings.Split(op.Name, "::")
	}
	first, _, _ := strings.Cut(op.Name, ";") // XLA joins the names of ops that it merges.
	return strings.Split(first, "/")
}

// Fold turns ops into a profile of one step, with their self times, for TensorFlow's views.
func Fold(ops map[Side][]Op, step int64) *model.Profile {
	profile := model.New()
	profile.AddStep(step)
	execs, flops := map[model.NodeID]*model.Exec{}, map[model.NodeID]int64{}
	for _, side := range []Side{Host, Device} {
		defs := make([]model.NodeDef, len(ops[side]))
		for i, op := range ops[side] {
			defs[i] = model.NodeDef{Name: strings.Join(Path(op.OpName), "/"), Op: op.Type}
		}
		profile.AddGraph(defs)
		label := profile.Labels.Intern(string(side))
		for i, op := range ops[side] {
			id := profile.Find(defs[i].Name)
			if execs[id] == nil {
				execs[id] = profile.AddExec(id, step)
			}
			exec := execs[id]
			exec.Devices = profile.Labels.With(exec.Devices, label)
			profile.AddRuns(exec, max(op.Occurrences-exec.Runs, 0))
			micros := model.Sum(op.SelfPicos, units.PicosPerMicro/2) / units.PicosPerMicro
			profile.AddSpan(exec, model.Span{StartMicros: 1, Micros: micros, Device: label, OnAccelerator: side == Device})
			flops[id] = model.Sum(flops[id], op.Cost.FLOPs)
			profile.Nodes[id].FloatOps = flops[id] / max(exec.Runs, 1) // A node's count is that of one run.
		}
	}
	return profile
}
