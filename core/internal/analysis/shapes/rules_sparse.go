package shapes

// Sparse and ragged tensors. The data decides how many values they have, but not how many rows,
// which is what the dense tensors made of them need.
func sparseRules(t table) {
	t.add(Move, "SparseToDense", shapedBy(1))
	t.add(Move, "SparseReorder", like(0, 1))
	t.add(Move, "SparseReshape", func(c *call) {
		dense := call{Node: c.Node, in: []Value{{Shape: c.dims(1)}, c.input(2)}, out: make([]Value, 1)}
		reshape(&dense)
		c.set(shape{c.shape(0).Dim(0), c.shape(2).Dim(0)})
		c.setShapeOf(1, dense.out[0].Shape)
	})
	t.add(Move, "SparseFillEmptyRows", func(c *call) {
		c.set(shape{unknown, c.shape(0).Dim(1)}, shape{unknown}, shape{c.dims(2).Dim(0)}, c.shape(1))
	})
	t.add(Move, "SparseBincount", func(c *call) { c.set(withDim(c.dims(2), -1, c.dim(3))) })
	t.add(Formula, "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN", func(c *call) {
		c.set(withDim(c.shape(0), 0, c.segments(2)))
	})
	t.add(Formula, "SparseSegmentSumWithNumSegments SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments",
		func(c *call) { c.set(withDim(c.shape(0), 0, c.dim(3))) })

	t.add(Move, "RaggedBincount", func(c *call) { c.set(shape{c.rowsOfSplits(0), c.dim(2)}) })
	t.add(Move, "RaggedTensorToTensor", raggedToDense)
}

// segments counts the segments that an input of sorted ids names.
func (c *call) segments(input int) int64 {
	if ids, known := c.ints(input); known && len(ids) > 0 {
		return c.sum(ids[len(ids)-1], 1)
	}
	return unknown
}

func (c *call) rowsOfSplits(input int) int64 { return max(c.shape(input).Dim(0)-1, unknown) }

func raggedToDense(c *call) {
	partitions := c.Attr("row_partition_types").Texts()
	if len(partitions) == 0 {
		return
	}
	rows, ragged := c.rowsOfSplits(3), len(partitions)
	if partitions[0] == "FIRST_DIM_SIZE" {
		rows, ragged = c.dim(3), ragged-1
	}
	to := concat(shape{rows}, unknownShape(int64(ragged)), tail(c.shape(1), 1))
	// A size that is asked for pads or cuts the data.
	for axis := range to {
		if asked := c.dims(0).Dim(axis); asked != unknown {
			to[axis] = asked
		}
	}
	c.set(to)
}
