package cost

import (
	"strings"

	"tfprof/core/internal/units"
)

// notePatches tells of convolutions whose filter is an identity matrix. They run, so they
// count, but they only copy, and no paper's figure for the model includes them.
func (a *analysis) notePatches() {
	var nodes []string
	var macs int64
	for i := range a.Rows {
		if row, step := &a.Rows[i], a.rowFacts[i].step; row.MACs > 0 && a.cutsPatches(step) {
			nodes, macs = append(nodes, row.Name), a.add(macs, row.MACs.OrZero())
		}
	}
	if nodes != nil {
		a.notef("The convolution at %s only cuts out patches, as in keras.ops.image.extract_patches, but it runs and so counts "+
			"with %s MACs. tf.image.extract_patches needs none.", quoteSome(nodes), units.Things.Short(macs))
	}
}

func (a *analysis) cutsPatches(step int32) bool {
	inputs := a.trace.Steps[step].Inputs
	if op := a.trace.Op(step); op != "Conv2D" && op != "Conv3D" || len(inputs) != 2 {
		return false
	}
	filter := a.tensors.buffer(inputs[1]).Step
	diagonal := a.trace.Steps[filter].Inputs
	if !strings.HasPrefix(a.trace.Op(filter), "MatrixDiag") || len(diagonal) == 0 {
		return false
	}
	source := a.trace.Op(diagonal[0].Step)
	return source == "Const" || source == "Fill"
}
