package subject

import (
	"errors"
	"fmt"

	"tfprof/core/internal/analysis/breakdown"
	"tfprof/core/internal/analysis/cost"
	"tfprof/core/internal/analysis/describe"
	"tfprof/core/internal/load/input"
	"tfprof/core/internal/load/modelfile"
	"tfprof/core/internal/model/program"
)

// A modelSource is a model file or a checkpoint.
type modelSource struct {
	*describe.Model
	result *cost.Result
}

// Call says how a model was called: its signatures, inputs and outputs. It is empty for any other input.
func (s *Subject) Call() cost.Source {
	if source, isModel := s.Source.(*modelSource); isModel {
		return source.result.Source
	}
	return cost.Source{}
}

func loadModel(inputs []Input) (analyser, error) {
	if len(inputs) > 1 || inputs[0].Kind != input.Unknown {
		return nil, nil
	}
	var loaded *program.Program
	var err error
	if inputs[0].stream != nil {
		loaded, err = modelfile.Read(inputs[0].stream)
	} else {
		loaded, err = modelfile.Open(inputs[0].Path)
	}
	if errors.Is(err, modelfile.ErrNotModel) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return func(name string, options Options) (breakdown.Source, error) {
		if options.Step != nil && *options.Step >= 0 {
			return nil, misusef("%s has no steps, since it is no traced run; drop --step", name)
		}
		result, err := cost.Analyze(loaded, options.Model)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return &modelSource{Model: describe.NewModel(name, result), result: result}, nil
	}, nil
}
