package subject

import (
	"fmt"
	"io"

	"tfprof/core/internal/profiler"
)

// OfRuns makes a profile of a GraphDef and the RunMetadata of its steps, which must not change afterwards.
func OfRuns(name string, graph []byte, runs [][]byte) (*Subject, error) {
	opened := profiler.Borrowing()
	for step, run := range runs {
		if err := opened.Add(int64(step), graph, run, nil); err != nil {
			return nil, err
		}
		graph = nil
	}
	return (&Subject{name: name, analyse: analyserOf(&graphOfNodes{Profiler: opened})}).With(Options{})
}

// writeProfile saves the nodes and their steps in TensorFlow's format.
func (s *Subject) writeProfile(destination io.Writer) (Outcome, error) {
	switch s.Source.(type) {
	case *clusterSource, *profileSource:
	default:
		return Outcome{}, fmt.Errorf("a profile needs a graph with steps, which a %s does not hold; try --to pprof", s.Summary().Noun())
	}
	graph, err := s.graph(Export)
	if err != nil {
		return Outcome{}, fmt.Errorf("there is nothing to save: %w", err)
	}
	_, err = graph.WriteTo(destination)
	return Outcome{Warnings: graph.warnings}, err
}
