package cost_test

import (
	"fmt"
	"testing"

	"tfprof/core/internal/analysis/cost"
	"tfprof/core/internal/model/program"
	"tfprof/core/internal/model/program/graphtest"
)

func checkOutputs(t *testing.T, g *builder, want string) {
	t.Helper()
	r := analyze(t, g, cost.Options{})
	equal(t, "outputs and MACs", fmt.Sprint(r.Source.Outputs, r.Forward.MACs), want)
}

func TestATrainingGraphEndsBeforeItsLabels(t *testing.T) {
	g := twoLayers(-1)
	miss := g.Op("Sub", "head/MatMul", g.Input("labels", -1, 2))
	g.Node("gradients/Square_grad/Mul", "Mul", nil, miss, g.Op("Square", miss))
	g.Node("evaluation/MatMul", "MatMul", nil, g.Input("held_out", -1, 4), "hidden/kernel")
	checkOutputs(t, g, "[{head/MatMul {float32 1x2}}] 48")

	g.Node("second/MatMul", "MatMul", nil, "hidden/Relu", g.Variable("second/kernel", 8, 1))
	checkOutputs(t, g, "[{head/MatMul {float32 1x2}} {second/MatMul {float32 1x1}}] 56")
}

func TestALastLayerThatNoGradientReads(t *testing.T) {
	g := twoLayers(1)
	g.Node("gradients/head/MatMul_grad/MatMul", "MatMul", attrs{"transpose_b": true}, g.Floats("", 1, 2), "head/kernel")
	checkOutputs(t, g, "[{head/MatMul {float32 1x2}}] 48")
}

func TestTheTrialOfAKerasCellIsNoOutput(t *testing.T) {
	g := twoLayers(-1)
	g.Node("lstm/while/LoopCond", "LoopCond", nil, g.Int(0))
	g.Node("lstm/lstm_cell/MatMul", "MatMul", nil, "x", "hidden/kernel")
	checkOutputs(t, g, "[{head/MatMul {float32 1x2}}] 48")
}

func TestAQueueIsAnInput(t *testing.T) {
	g := graphtest.New()
	queue := g.Node("", "FIFOQueueV2", attrs{"shapes": []shape{{4}}})
	x := g.Node("", "QueueDequeueManyV2", attrs{"component_types": []program.DType{program.Float32}}, queue, g.Int(5))
	g.Node("y", "MatMul", nil, x, g.Variable("kernel", 4, 2))
	checkOutputs(t, g, "[{y {float32 5x2}}] 40")
}
