package record

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A wait may also make plain reads, as of an abort flag or of the pointer to one, so their number differs between executions. With
// Plan.Steady such a read is part of the poll, as a load is. That is sound if it is *steady*: it knows of the last write that the
// whole run makes to its cells. It then has one value and no race, however often it is made. A pass checks that.
// A fence between two laps is part of the poll too. It can only order more, so a pass that claims nothing from it covers any number.

// MayBeSteady reports whether an operation is a read or a fence of that kind.
func MayBeSteady(at machine.Thread, op *machine.Op) bool {
	return op.InWait && (op.IsMemoryFence() || op.ReadsPlainly(at.Place()))
}

// isSteady reports whether the run takes an operation for one. A fence that leads out of the wait stays an operation, since it may be the acquire.
func (r *Run) isSteady(at machine.Thread, op *machine.Op) bool {
	return r.Steady && MayBeSteady(at, op) && (op.Family == ops.Access || at.Next(protocol.Result{}).Op().InWait)
}

// readSteadily returns what a read finds now, and the last of the writes that gave it that.
func (r *recorder) readSteadily(op *machine.Op) (result protocol.Result, write Time) {
	r.segments(op.Read, func(g *history, _, _ int64) { write = max(write, g.write) })
	return op.ResultOf(r.appendContents(nil, op.Read)), write
}

// noteSteadyRead completes the event of one.
func (r *recorder) noteSteadyRead(load *Event, op *machine.Op, result protocol.Result) {
	r.data = r.data[:0] // which keeps a list from being taken for one repeated value
	r.noteResult(load, result)
	r.countAccess(op.Read.Len)
}

// keepBuffers lets the run answer LastWrites.
func (r *recorder) keepBuffers() {
	if r.plan.Steady {
		r.ending = &recorder{Run: r.Run, buffers: r.buffers, listings: r.listings, writeProbes: r.writeProbes}
	}
}

// LastWrites returns what a read would find at the end of the run, and the writes that it would have to know of. It returns false
// if that is not all that could make it a race.
func (r *Run) LastWrites(op *machine.Op) (result protocol.Result, writes []Conflict, known bool) {
	of := op.Read.Copy
	if r.ending == nil || len(r.ending.writeProbes[of]) > 0 || r.ending.readsGarbage(op) {
		return result, nil, false
	}
	r.ending.segments(op.Read, func(g *history, _, _ int64) {
		if g.write != 0 {
			writes = append(writes, Conflict{Earlier: g.write, Sent: g.sent, Stored: r.Events.At(g.write).Stores(), OrderOnly: of.Array.Silent})
		}
	})
	return op.ResultOf(r.ending.appendContents(nil, op.Read)), writes, true
}
