package tickets

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// finish runs the protocol's Finish on all that the buffers may hold. It only reads, so its variants need not keep in step,
// and whatever stops it leaves races and hangs ruled out.
func (r *replay) finish() {
	first, has := r.run.Program.Finisher()
	if !has || r.obstacle != nil || !slices.Contains(r.Varied, true) {
		return
	}
	// A daemon may not have made the writes that another order leaves for Finish to read (K4).
	if slices.ContainsFunc(r.run.Threads, func(t *record.Thread) bool { return t.Optional }) {
		r.doubt(first, &guard{})
	}
	t := &thread{variants: []variant{{state: first}}}
	for len(t.variants) > 0 && r.obstacle == nil && r.Doubt == nil {
		var next successors
		for _, u := range r.usesOf(t) {
			r.finishStep(&next, t, u)
		}
		r.settle(t, &next)
	}
	if r.obstacle != nil {
		r.doubt(r.obstacle.At, &guard{})
		r.obstacle = nil
	}
}

func (r *replay) finishStep(next *successors, t *thread, u use) {
	switch op := u.op; {
	case op.Family == ops.Exit:
	case op.Family == ops.Access && op.Read.Len == 0:
		r.step(next, t, u.variant, op.ResultOf(nil))
	case op.Family == ops.Access:
		u.pieces = r.readCells(nil, op, op.Read, fact{})
		for _, chosen := range r.expand([]use{u}) {
			r.deliver(next, t, &chosen)
		}
	case op.Family == ops.Word && slices.ContainsFunc(r.run.FinalReads, func(read record.FinalRead) bool { return read.Cell.Cell == op.Cell }):
		r.step(next, t, u.variant, protocol.Result{Value: r.run.CellOf(op.Cell).Newest()})
	default:
		r.doubt(u.state, &u.guard)
	}
}
