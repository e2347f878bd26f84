// Package profiler is TensorFlow's profiler as one object: it loads graphs, runs and op logs,
// answers queries, and sends reports to their outputs. The library and the command share it.
package profiler

import (
	"io"

	"tfprof/core/internal/analysis/view"
	"tfprof/core/internal/load/graphdef"
	"tfprof/core/internal/load/oplog"
	"tfprof/core/internal/load/runmeta"
	"tfprof/core/internal/model"
	"tfprof/core/internal/render/profileproto"
)

// A Profiler is not safe for concurrent use.
type Profiler struct {
	profile   *model.Profile
	index     *view.Index
	ownership graphdef.Ownership
}

// New returns an empty profiler that copies what it keeps of its inputs.
func New() *Profiler { return Of(model.New()) }

// Borrowing returns an empty profiler whose inputs must stay unchanged for as long as it is used.
func Borrowing() *Profiler {
	p := New()
	p.ownership = graphdef.Borrow
	return p
}

// Of returns a profiler that works on a profile.
func Of(profile *model.Profile) *Profiler {
	return &Profiler{profile: profile, index: view.NewIndex(profile), ownership: graphdef.Copy}
}

// Profile returns what the profiler has gathered.
func (p *Profiler) Profile() *model.Profile { return p.profile }

// Add adds a graph, then a run as the given step, then an op log. Each may be empty.
// If any does not parse, nothing is added.
func (p *Profiler) Add(step int64, graph, runMeta, opLog []byte) error {
	nodes, err := graphdef.Parse(graph, p.profile, p.ownership)
	if err != nil {
		return corrupt("the graph", "GraphDef", err)
	}
	run, err := runmeta.Parse(runMeta)
	if err != nil {
		return corrupt("the run", "RunMetadata", err)
	}
	log, err := oplog.Parse(opLog)
	if err != nil {
		return corrupt("the op log", "OpLogProto", err)
	}
	p.profile.AddGraph(nodes)
	if run != nil {
		p.profile.AddRun(step, run)
	}
	p.profile.AddOpLog(log)
	return nil
}

// WriteTo streams the profile as a ProfileProto.
func (p *Profiler) WriteTo(destination io.Writer) (int64, error) {
	return profileproto.Write(destination, p.profile)
}
