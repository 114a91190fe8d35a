package search

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file says what the steps on mbarriers and on other blocks' memory depend on, and what lets a walker past a wait
// for an mbarrier, for copies, for the cluster's barrier or for its warp.

// barMark is a frozen step on an mbarrier: an update, or else a wait or a test.
type barMark struct {
	bar     *machine.Mbarrier
	updates bool
}

// addVisit notes that a step must come before the last return of the block that holds a span (S5). An access to a
// buffer by a thread needs no such note: if it can come after that return, it is a misuse in either order.
func (f *frozenSet) addVisit(s *model.State, a *actorMoves, span machine.Span) {
	if in := span.In(); in != nil && (a.actor.Kind == model.TransferAgent || in != s.Node(a.actor).Place().Shared) {
		f.hosts = append(f.hosts, s.BlockWith(in, s.BlockOf(a.actor)))
	}
}

// addMbarrier leaves out an init. Any step that could come before it is a misuse in either order (A1).
func (f *frozenSet) addMbarrier(s *model.State, a *actorMoves, op *machine.Op) {
	if op.Bar != nil && op.Act != ops.Initializes {
		f.addVisit(s, a, op.Bar.Span())
		f.bars = append(f.bars, barMark{op.Bar, op.Act != ops.Watches})
	}
}

func (f *frozenSet) addCopy(s *model.State, a *actorMoves) {
	op := &s.Node(a.actor).Op
	if s.Phase(a.actor) == model.ReadSource {
		f.addVisit(s, a, op.Read)
		return
	}
	if f.addVisit(s, a, op.Write); op.Bar != nil {
		f.bars = append(f.bars, barMark{op.Bar, true})
	}
}

// barSupply is the most that the walkers can do towards the end of an mbarrier's phase.
type barSupply struct {
	bar *machine.Mbarrier
	// pending and owed are the arrivals and cells that it would still lack.
	pending, owed int64
	updated       bool
	root          int32
}

func (p *barSupply) mayEnd() bool { return p.updated && p.pending <= 0 && p.owed <= 0 }

func (r *reach) barSupply(bar *machine.Mbarrier) *barSupply {
	for i := range r.bars {
		if r.bars[i].bar == bar {
			return &r.bars[i]
		}
	}
	state := r.s.Mbarrier(bar)
	r.bars = append(r.bars, barSupply{bar: bar, pending: state.Pending, owed: state.Balance, root: nobody})
	return &r.bars[len(r.bars)-1]
}

// update counts a walker's arrivals, or the cells of its copy. Updates of one mbarrier do not commute. A frozen wait
// commutes with those that cannot end the phase, unless it is what an arrival waits for (A5).
func (r *reach) update(at *arrival, bar *machine.Mbarrier, arrivals, cells int64, repeats bool) {
	p := r.barSupply(bar)
	if repeats {
		arrivals, cells = min(arrivals, 1)*p.pending, min(cells, 1)*p.owed
	}
	if !p.mayEnd() {
		p.pending, p.owed, p.updated = max(0, p.pending-arrivals), max(0, p.owed-max(0, cells)), true
		r.gates.changes++
	}
	if at.root != nobody {
		p.root = at.root
	}
	for _, mark := range r.frozen.bars {
		if mark.bar == bar && (mark.updates || p.mayEnd() || r.s.Mbarrier(bar).Unseen) {
			r.conflict(at.root)
		}
	}
}

func (r *reach) useMbarrier(at *arrival, op *machine.Op) {
	switch op.Act {
	case ops.Arrives:
		r.update(at, op.Bar, op.Value, 0, at.point.Cyclic)
	case ops.Expects:
		r.update(at, op.Bar, 0, 0, false)
	case ops.Invalidates: // after another init, any wait may pass
		r.update(at, op.Bar, 1, 1, true)
	case ops.Watches, ops.Initializes: // an init may have to follow an invalidation
		if slices.Contains(r.frozen.bars, barMark{op.Bar, true}) {
			r.conflict(at.root)
		}
	case ops.PublishesInits, ops.ArrivesAndWatches, ops.Issues, ops.Commits, ops.Drains:
	}
}

// mayPass reports whether a wait for an mbarrier can pass while the frozen agents stand still.
func (r *reach) mayPass(at *arrival, op *machine.Op) bool {
	if state := r.s.Mbarrier(op.Bar); state.Count == 0 || state.Odd != (op.Value == 1) {
		return true
	}
	p := r.barSupply(op.Bar)
	if p.mayEnd() && at.root == nobody {
		at.root = p.root
	}
	return p.mayEnd()
}

// landCopy does what is left of a copy. repeats says that there may be any number of them.
func (r *reach) landCopy(at *arrival, op *machine.Op, repeats bool) {
	if r.frozen.touches(op.Read, op.Write) {
		r.conflict(at.root)
	}
	for _, cell := range op.Cells {
		r.write(at, cell, extending).anything(r, at.root)
	}
	if op.Bar != nil {
		r.update(at, op.Bar, 0, op.Pays(), repeats)
	}
}

// copiesEnd lets a walker past a wait for groups. A copy that the wait would cover now is covered at any later time too.
func (r *reach) copiesEnd(at *arrival, a model.Actor, wait *machine.Op) bool {
	r.scratch = r.s.Undrained(a, wait, r.scratch[:0])
	return r.allEnd(at, r.scratch)
}

// markThread opens the gate that says that a walker's thread may have done something.
func (r *reach) markThread(at *arrival, key gateKey) {
	if block := r.walkers[at.walker].block; block != nobody {
		key.Owner, key.count = block, int64(at.point.Node.Place().Thread)
		r.gates.count(r.gates.get(key, 1), 1, at.root)
	}
}

// mayComeOrReturn reports whether a thread has returned, or may return or open its gate of markThread.
func (r *reach) mayComeOrReturn(at *arrival, key gateKey, block, thread int32) bool {
	if _, _, returned := r.s.ThreadOf(block, thread); returned {
		return true
	}
	for _, key := range [...]gateKey{key, {kind: threadReturn}} {
		key.Owner, key.count = block, int64(thread)
		if i := r.gates.find(key); i != nobody {
			return r.opened(at, i)
		}
	}
	return false
}

func (r *reach) warpMayMeet(at *arrival) bool {
	w, op, place := &r.walkers[at.walker], &at.point.Node.Op, at.point.Node.Place()
	key, first := gateKey{kind: warpArrival, Venue: op.Venue(w.block, w.kernel)}, place.Thread-place.Lane()
	for thread := first; thread < min(first+place.Warp, place.Threads) && w.block != nobody; thread++ {
		if op.Lanes>>(thread-first)&1 != 0 && !r.mayComeOrReturn(at, key, w.block, int32(thread)) {
			return false
		}
	}
	return true
}

// mayGather reports whether a wait for the cluster's barrier can pass.
func (r *reach) mayGather(at *arrival) bool {
	w := &r.walkers[at.walker]
	if w.block == nobody {
		return true
	}
	if w.exists {
		if _, completed := r.s.Gathered(w.actor); completed {
			return true
		}
	}
	first, end := r.s.ClusterBlocks(w.block)
	for block := first; block < end; block++ {
		for thread := range int32(at.point.Node.Place().Threads) {
			var waiting bool
			if other, resident, _ := r.s.ThreadOf(block, thread); resident {
				arrived, completed := r.s.Gathered(other)
				waiting = arrived && !completed
			}
			if !waiting && !r.mayComeOrReturn(at, gateKey{kind: clusterArrival}, block, thread) {
				return false
			}
		}
	}
	return true
}

// leaveBlock counts a walker's return in its block.
func (r *reach) leaveBlock(at *arrival) {
	block := r.walkers[at.walker].block
	if r.graph.Uses&future.CountsReturns != 0 {
		r.markThread(at, gateKey{kind: threadReturn})
	}
	if !slices.Contains(r.frozen.hosts, block) {
		return
	}
	gate := r.gates.get(gateOf(blockEnd, block), int64(r.s.Block(block).Threads))
	if r.gates.count(gate, 1, at.root); r.gates.list[gate].missing <= 0 {
		r.conflict(r.gates.list[gate].root)
	}
}
