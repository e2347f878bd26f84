package cost_test

import (
	"strings"
	"testing"

	"tfprof/core/internal/analysis/cost"
	"tfprof/core/internal/model/program/graphtest"
)

func TestAConvolutionThatCutsPatchesCountsAndIsNoted(t *testing.T) {
	for _, learned := range []bool{false, true} {
		g := graphtest.New()
		diagonal := g.Floats("eye/ones", 12)
		if learned {
			diagonal = g.Variable("scales", 12)
		}
		filter := g.Op("Reshape", g.Op("MatrixDiag", diagonal), g.Ints(2, 2, 3, 12))
		g.Node("patches", "Conv2D", attrs{"strides": []int64{1, 2, 2, 1}}, g.Input("x", 1, 4, 4, 3), filter)
		r := analyze(t, g, cost.Options{Outputs: []string{"patches"}})
		equal(t, "MACs", r.Forward.MACs, 4*12*12)
		notes := strings.Join(r.Notes, " ")
		equal(t, "noted", strings.Contains(notes, `"patches" only cuts out patches`) && strings.Contains(notes, "576 MACs"), !learned)
	}
}
