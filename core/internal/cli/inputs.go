package cli

import (
	"errors"

	"github.com/spf13/pflag"

	"tfprof/core/internal/load/input"
	"tfprof/core/internal/profiler"
)

// inputFlags are the flags with which TensorFlow's command names its files.
type inputFlags struct {
	profile, graph, opLog string
	runs                  []string
}

func (f *inputFlags) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&f.profile, "profile-path", "", "a saved profile, in place of an INPUT")
	flags.StringVar(&f.graph, "graph-path", "", "a GraphDef, in place of an INPUT")
	addList(flags, &f.runs, "run-meta-path", "RunMetadata files, one for each step, in place of INPUTs")
	flags.StringVar(&f.opLog, "op-log-path", "", "an op log, in place of an INPUT")
}

// open reads the files that the flags and the arguments name.
func (f *inputFlags) open(args []string) (*profiler.Profiler, error) {
	var files []input.File
	for _, group := range []struct {
		kind  input.Kind
		paths []string
	}{
		{input.Profile, []string{f.profile}},
		{input.Graph, []string{f.graph}},
		{input.Run, f.runs},
		{input.OpLog, []string{f.opLog}},
		{input.Unknown, args},
	} {
		for _, path := range group.paths {
			if path == "" {
				continue
			}
			file, err := input.Read(path, group.kind)
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	if len(files) == 0 {
		return nil, misusef("name a saved profile, or a graph with any RunMetadata files and op log")
	}
	opened, err := profiler.FromFiles(files)
	if err == nil && len(opened.Profile().Nodes) == 0 {
		return nil, errors.New("the input has no nodes; add a graph, or a run traced with FULL_TRACE")
	}
	return opened, err
}
