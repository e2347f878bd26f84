package repository

import (
	"fmt"
	"slices"
	"sync"

	"tfprof/core/internal/load/input"
	"tfprof/core/internal/load/xspace"
	"tfprof/core/internal/render/xprof"
	"tfprof/core/internal/trace"
)

// A traceCache keeps the last trace, since a viewer asks for one window after another.
// Its mutex also has analyses take turns, so that requests cannot multiply their memory.
type traceCache struct {
	sync.Mutex
	files   []file
	hasArgs bool
	trace   *trace.Trace
}

// withTrace calls use with the files read as one trace.
func (r *Repository) withTrace(files []file, needsArgs bool, use func(*trace.Trace) error) error {
	cache := &r.traces
	cache.Lock()
	defer cache.Unlock()
	if !slices.Equal(cache.files, files) || needsArgs && !cache.hasArgs {
		cache.files, cache.trace = nil, nil
		err := r.withSources(files, func(sources []xspace.Source) error {
			cache.trace = xspace.Read(sources, xspace.Options{Args: needsArgs})
			return cache.trace.Unreadable()
		})
		if err != nil {
			return err
		}
		cache.files, cache.hasArgs = files, needsArgs
	}
	return use(cache.trace)
}

func (r *Repository) toolsOf(files []file) (tools []string, err error) {
	err = r.withSources(files, func(sources []xspace.Source) error {
		tools = xprof.Tools(xspace.Skim(sources))
		return nil
	})
	return tools, err
}

func (r *Repository) withSources(files []file, use func([]xspace.Source) error) error {
	sources := make([]xspace.Source, len(files))
	for i, f := range files {
		opened, err := r.root.Open(f.path)
		if err != nil {
			return err
		}
		stream, err := input.FromFile(f.path, opened)
		if err != nil {
			return fmt.Errorf("%s: %w", f.path, err)
		}
		defer stream.Close()
		if sources[i], err = xspace.SourceOf(stream); err != nil {
			return err
		}
	}
	return use(sources)
}
