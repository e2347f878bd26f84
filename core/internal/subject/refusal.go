package subject

import "fmt"

// refuse says why a report makes no sense for this kind of input, and which ones do.
func (s *Subject) refuse(asked, needs string) error {
	instead := "summary, top, scope, graph or op"
	switch s.Source.(type) {
	case *profileSource:
		instead = "summary, top or a view"
	case *traceSource:
		instead = "summary, top, scope, op or advise"
	case *debugSource:
		instead = "summary, top or inspect"
	case *clusterSource:
		instead = "summary, top or advise"
	}
	return fmt.Errorf("%s needs %s, which a %s does not hold; try %s", asked, needs, s.Summary().Noun(), instead)
}
