package record

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ranges"
)

// visit notes the last event's use of other blocks' shared memory, and reports whether the thread goes on (S4, S5).
func (r *recorder) visit(t *runner, op *machine.Op) bool {
	for _, span := range op.Shared() {
		if span.Copy == nil || span.In() == t.state.Place().Shared {
			continue
		}
		r.Events.At(t.last).traits |= visits
		if first := t.block.cluster.first; first == nil || first.Passed == 0 || !op.IsCopy() && !r.visitBlock(t, span.In()) {
			r.fail(t)
			return false
		}
	}
	return true
}

// visitBlock makes the last event a step on a shared memory of a thread's kernel, and reports whether its block is still there.
func (r *recorder) visitBlock(t *runner, in *machine.SharedMemory) bool {
	if in == nil {
		return true
	}
	b := t.Kernel.Blocks[in.Block]
	if b.running == 0 {
		r.because(b.returns...)
		return false
	}
	b.Visits = append(b.Visits, r.Events.Last())
	return true
}

// readsGarbage reports whether an operation reads a cell that nothing has written (S1).
func (r *recorder) readsGarbage(op *machine.Op) bool {
	if op.Read.Len == 0 || !op.Read.Copy.Garbage() {
		return false
	}
	unwritten := false
	for span := range op.ReadParts {
		r.segments(span, func(g *history, _, _ int64) { unwritten = unwritten || g.write == 0 })
	}
	return unwritten
}

// freeShared lets go of the buffers of a thread's block, which has returned. A step that is held back may still read them.
func (r *recorder) freeShared(t *runner) {
	if in := t.state.Place().Shared; in != nil && r.plan.Hold == nil && !r.plan.Steady && !t.block.handsOver {
		for of := range in.Copies {
			*r.buffer(of) = ranges.Tree[history]{}
		}
	}
}
