package debugstore

import (
	"tfprof/core/internal/model/tensorlog"
	"tfprof/core/internal/wire"
)

// LeastBudgetBytes is the smallest budget that makes sense.
const LeastBudgetBytes = 1 << 20

const (
	// The end of the budget is for telling what was lost.
	lossReserveBytes = 32 << 10
	mostHeldBytes    = 16 << 20
)

const (
	thinnedOut = "Steps are left out of the statistics, to stay within the budget; " +
		"those just before a tensor first turned bad are there. Raise --max-size to keep all."
	overBudget = "The budget is used up, and entries were dropped. Raise --max-size."
)

// A budget shares out the disk. Routine statistics get half of it, and thin out so that they never
// reach that. Values that the user asks for get a quarter. The rest is for what explains a NaN.
type budget struct {
	total, left int64
	// routine and asked are what is left for those two.
	routine, asked int64

	// One run in stride is stored. It doubles whenever routine falls below nextHalving.
	stride, runs, nextHalving int64
	counted                   map[tensorlog.Loss]bool
}

func newBudget(bytes int64) budget {
	return budget{
		total: bytes, left: bytes, routine: bytes / 2, asked: bytes / 4,
		stride: 1, nextHalving: bytes / 4, counted: map[tensorlog.Loss]bool{},
	}
}

// storesRun says whether the run that starts is one of the routine.
func (b *budget) storesRun() bool {
	for b.routine < b.nextHalving && b.nextHalving > 0 {
		b.stride, b.nextHalving = 2*b.stride, b.nextHalving/2
	}
	b.runs++
	return b.routine > 0 && b.runs%b.stride == 0
}

// allowsCount keeps a count that grows all the time from eating the budget.
func (b *budget) allowsCount(loss tensorlog.Loss) bool {
	isNew := !b.counted[loss]
	b.counted[loss] = true
	return isNew || b.left > b.total/4
}

// heldEntries are the latest runs and samples that the routine leaves out. They are stored after
// all if a tensor turns bad, so that the run-up and the inputs are there.
type heldEntries struct {
	holding bool
	// urgent is set for the rest of a run in which a tensor turned bad.
	urgent bool
	older  []byte
	newer  coder
}

func (w *Writer) addRun(run *tensorlog.Run) {
	if w.held.urgent, w.held.holding = false, !w.budget.storesRun(); !w.held.holding && w.log != nil {
		w.dropHeld(&w.held.older)
		w.dropHeld(&w.held.newer.out)
	}
	putRoutine(w, runEntry, run, (*coder).run)
}

func (w *Writer) addSample(sample *tensorlog.Sample) {
	stored := w.define(sample.Tensor)
	if stored == nil {
		return
	}
	if sample.Health == tensorlog.Bad && !stored.wasBad {
		stored.wasBad = true
		w.Alarm()
	}
	putRoutine(w, sampleEntry, &storedSample{stored.id, sample}, (*coder).sample)
}

// Alarm stores the run-up to this moment and the rest of its run, whatever the routine.
func (w *Writer) Alarm() {
	w.release()
	w.held.urgent = true
}

func (w *Writer) dropHeld(entries *[]byte) {
	if len(*entries) > 0 && (w.budget.stride > 1 || w.budget.routine <= 0) {
		w.lose(tensorlog.Loss{Reason: thinnedOut})
	}
	*entries = (*entries)[:0]
}

func (w *Writer) release() {
	for _, entries := range []*[]byte{&w.held.older, &w.held.newer.out} {
		if size := int64(len(*entries)); size > 0 && w.budget.left-size > w.budget.total/16 && len(w.block.out) < mostWaitingBytes/2 {
			w.block.out, *entries = append(w.block.out, *entries...), (*entries)[:0]
			w.budget.left -= size
		}
		w.dropHeld(entries)
	}
}

func putRoutine[T any](w *Writer, tag wire.Tag, entry *T, fields func(*coder, *T)) {
	held := &w.held
	// Once anything is held, so is all that follows, or the order would change.
	held.holding = held.holding || w.log == nil || w.budget.routine <= 0
	if before := w.budget.left; held.urgent || !held.holding {
		if put(w, tag, entry, fields); !held.urgent {
			w.budget.routine -= before - w.budget.left
		}
		return
	}
	if write(&held.newer, tag, entry, fields); int64(len(held.newer.out)) > min(mostHeldBytes, w.budget.total/16)/2 {
		w.dropHeld(&held.older)
		held.older, held.newer.out = held.newer.out, held.older
	}
}

func put[T any](w *Writer, tag wire.Tag, entry *T, fields func(*coder, *T)) (stored bool) {
	before := len(w.block.out)
	write(&w.block, tag, entry, fields)
	if stored = w.settle(before, lossReserveBytes); !stored {
		w.lose(tensorlog.Loss{Reason: overBudget, Count: 1, Blind: true})
	}
	if len(w.block.out) >= blockBytes {
		w.writeBlock(false)
	}
	return stored
}

// settle pays for the end of the block, or takes it back.
func (w *Writer) settle(before int, reserveBytes int64) bool {
	size := int64(len(w.block.out) - before)
	if w.budget.left-size < reserveBytes+blockSlackBytes || w.log == nil && len(w.block.out) > mostWaitingBytes {
		w.block.out = w.block.out[:before]
		return false
	}
	w.budget.left -= size
	return true
}

// blockSlackBytes cover the frame of the last block, and the header of a new segment.
const blockSlackBytes = 256
