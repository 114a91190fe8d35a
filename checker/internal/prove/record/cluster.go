package record

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
)

// cluster is the state of a cluster's barrier (S3).
type cluster struct {
	// open is the passage that threads are arriving at, and first the first one.
	open, first *Barrier
	// running counts the threads that have not returned, and absent those of them that have yet to arrive.
	running, absent int
	returns         []Time
}

// FirstPassage returns the first passage of the barrier of a thread's cluster, if there is one.
func (t *Thread) FirstPassage() *Barrier { return t.Kernel.Blocks[t.Name.Block].cluster.first }

// gather does either half of the cluster's barrier, as the last event.
func (r *recorder) gather(t *runner, op *machine.Op) {
	c := t.block.cluster
	if op.Waits {
		r.Events.At(t.last).Ref = t.gathering.index
		r.because(t.gathering.Passed)
		t.gathering = nil
		return
	}
	if c.open == nil {
		c.open = &Barrier{Split: true, index: int32(len(r.Barriers))}
		c.first, r.Barriers = cmp.Or(c.first, c.open), append(r.Barriers, c.open)
	}
	r.Events.At(t.last).Ref, t.gathering, c.open.Arrivals = c.open.index, c.open, append(c.open.Arrivals, t.last)
	c.absent--
	r.passCluster(c)
}

func (r *recorder) leaveCluster(t *runner) {
	c := t.block.cluster
	if c.running--; t.gathering == nil || t.gathering != c.open {
		c.absent--
		c.returns = append(c.returns, t.last)
		r.passCluster(c)
	}
}

func (r *recorder) passCluster(c *cluster) {
	b := c.open
	if c.absent > 0 || b == nil {
		return
	}
	b.Passed = r.Events.add(Event{Kind: BarrierPass, Ref: b.index})
	r.because(b.Arrivals...)
	r.because(c.returns...)
	c.open, c.absent, c.returns, r.ready = nil, c.running, nil, append(r.ready, b.sleepers...)
}

// meetInWarp takes a thread to a meeting of its warp, as the last event (W1).
func (r *recorder) meetInWarp(t *runner, op *machine.Op) {
	at := op.Venue(t.Home, 0)
	b := r.barriers[at]
	if b == nil {
		b = &Barrier{Opaque: op.Opaque, index: int32(len(r.Barriers))}
		r.barriers[at], r.Barriers, t.block.meetings = b, append(r.Barriers, b), append(t.block.meetings, at)
	}
	r.Events.At(t.last).Ref = b.index
	b.Arrivals, b.Waiters, b.operands = append(b.Arrivals, t.last), append(b.Waiters, t.index), append(b.operands, *op)
	r.endWarpMeeting(t, at)
}

// endWarpMeeting passes a meeting in a thread's block if all its lanes have come or returned.
func (r *recorder) endWarpMeeting(of *runner, at machine.Venue) {
	b, launch := r.barriers[at], of.Kernel.Launch
	first := at.Warp() * launch.Warp
	warp := r.threads[of.Home:][first:min(first+launch.Warp, launch.Threads)]
	var returns []Time
	absent := -len(b.Waiters)
	for lane, t := range warp {
		if invited := at.Lanes>>lane&1 != 0; invited && t.Returned == 0 {
			absent++
		} else if invited {
			returns = append(returns, t.Returned)
		}
	}
	if absent > 0 {
		return
	}
	delete(r.barriers, at)
	of.block.meetings = slices.DeleteFunc(of.block.meetings, func(other machine.Venue) bool { return other == at })
	b.Passed = r.Events.add(Event{Kind: BarrierPass, Ref: b.index})
	r.because(b.Arrivals...)
	r.because(returns...)
	byLane := make([]*machine.Op, len(warp))
	for i, thread := range b.Waiters {
		byLane[thread-warp[0].index] = &b.operands[i]
	}
	for i, thread := range b.Waiters {
		t, arrival := r.threads[thread], r.Events.At(b.Arrivals[i])
		if op := &b.operands[i]; i == 0 || op.Result == ops.Number { // the others give all the same
			r.lists = append(r.lists, op.WarpResult(byLane))
		}
		arrival.result, arrival.traits, t.last = int32(len(r.lists)-1), arrival.traits|inLists, b.Passed
		r.resume(t, owesNext, r.ResultOf(arrival))
	}
	b.operands = nil
}
