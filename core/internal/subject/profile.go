package subject

import (
	"errors"
	"fmt"
	"io"
	"reflect"

	"tfprof/core/internal/analysis/breakdown"
	"tfprof/core/internal/analysis/describe"
	"tfprof/core/internal/analysis/schedule"
	"tfprof/core/internal/analysis/view"
	"tfprof/core/internal/load/input"
	"tfprof/core/internal/profiler"
	"tfprof/core/internal/render/timeline"
)

// A profileSource is a saved profile, or a graph with any runs and op logs.
type profileSource struct {
	*describe.Profile
	opened *profiler.Profiler
	step   int64
}

func loadProfile(inputs []Input) (analyser, error) {
	files := make([]input.File, len(inputs))
	for i := range inputs {
		var err error
		if files[i], err = input.Read(inputs[i].Path, inputs[i].Kind); err != nil {
			return nil, err
		}
	}
	opened, err := profiler.FromFiles(files)
	if err != nil {
		return nil, err
	}
	if len(opened.Profile().Nodes) == 0 {
		return nil, errors.New("the input has no nodes; add a graph, or a run traced with FULL_TRACE")
	}
	return func(name string, options Options) (breakdown.Source, error) {
		if !reflect.ValueOf(options.Model).IsZero() {
			return nil, misusef("%s is a profile, whose shapes are as they were recorded; "+
				"--batch, --input, --output, --signature, --tags, --trips and --backward are for a model file given alone", name)
		}
		step := int64(-1)
		if options.Step != nil {
			step = max(*options.Step, -1)
		}
		if err := opened.CheckStep(step); err != nil {
			return nil, err
		}
		return &profileSource{describe.NewProfile(name, opened.Profile(), step), opened, step}, nil
	}, nil
}

func (p *profileSource) profiler() (*profiler.Profiler, error) { return p.opened, nil }

func (p *profileSource) writeTimeline(destination io.Writer) (warnings []string, err error) {
	options, steps := view.Everything(), p.opened.Profile().Steps()
	if len(steps) == 0 {
		return nil, errors.New("the profile has no step to draw; add a run traced with FULL_TRACE, or export it --to pprof")
	}
	if options.Step = p.step; p.step < 0 {
		options.Step = steps[len(steps)-1]
		if len(steps) > 1 {
			warnings = []string{fmt.Sprintf("this is step %d, the last of %d; --step picks another", options.Step, len(steps))}
		}
	}
	shown, err := p.opened.View(view.Graph, &options)
	if err != nil {
		return nil, err
	}
	return append(warnings, shown.Warnings...), timeline.WriteSchedule(destination, shown.Profile, schedule.Build(shown))
}
