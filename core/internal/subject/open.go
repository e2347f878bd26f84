package subject

import (
	"errors"
	"strings"

	"tfprof/core/internal/load/input"
)

// An Input is a file, a folder, or bytes in memory.
type Input struct {
	// Path is only a name where there is Data.
	Path string
	// Data is the content, unless it is nil. It must not change afterwards.
	Data []byte
	// Kind says that the input is one of TensorFlow's profiler's files, and which.
	// A graph that is named so gets TensorFlow's numbers. The zero Kind goes by content.
	Kind input.Kind
}

// Paths returns an Input for each path.
func Paths(paths ...string) []Input {
	inputs := make([]Input, len(paths))
	for i, path := range paths {
		inputs[i].Path = path
	}
	return inputs
}

// A loader reads the inputs if they are of its kind. Otherwise it leaves them unread, and returns nil twice.
type loader func([]Input) (analyser, error)

// loaders are tried in order. The last takes whatever is left, or says what it is not.
func loaders() []loader { return []loader{loadModel, loadProfile} }

// Open recognises inputs that belong together by their content, reads them and analyses them.
func Open(inputs []Input, options Options) (*Subject, error) {
	if len(inputs) == 0 {
		return nil, misusef("name an input: a model, a checkpoint or a profile")
	}
	names := make([]string, len(inputs))
	for i := range inputs {
		names[i] = inputs[i].Path
	}
	for _, load := range loaders() {
		analyse, err := load(inputs)
		if err != nil {
			return nil, err
		}
		if analyse != nil {
			return (&Subject{name: strings.Join(names, " "), analyse: analyse}).With(options)
		}
	}
	return nil, errors.ErrUnsupported
}
