package search

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// gate is something that opens once enough walkers have counted towards it. It then stays open, which lets walkers
// through later rounds of a barrier that they might not really pass.
type gate struct {
	gateKey
	missing int64
	// root is that of the last walker to count.
	root int32
}

type gateKey struct {
	kind gateKind
	// Venue is that of a barrier or a seat. Otherwise its ID is the kernel, the thread or the transfer.
	machine.Venue
	count int64
}

type gateKind uint8

const (
	barrier gateKind = iota
	// seat is a rank's place in a meeting. It is no real gate: missing holds the walker that took it.
	seat
	// These three open for one thread each, whose number is the count; see markThread.
	warpArrival
	clusterArrival
	threadReturn
	blockStart
	blockEnd
	kernelEnd
	threadEnd
	transferEnd
)

func gateOf(kind gateKind, index int32) gateKey {
	return gateKey{kind: kind, Venue: machine.Venue{ID: int64(index)}}
}

type gates struct {
	list []gate
	// older finds all but the newest gatesToScan.
	older   map[gateKey]int
	changes int
}

const gatesToScan = 8

func (g *gates) reset() {
	if g.list = g.list[:0]; len(g.older) > 0 {
		clear(g.older)
	}
}

func (g *gates) find(key gateKey) int {
	for i := len(g.list) - 1; i >= max(0, len(g.list)-gatesToScan); i-- {
		if other := &g.list[i].gateKey; other.kind == key.kind && *other == key {
			return i
		}
	}
	if len(g.list) > gatesToScan {
		if i, found := g.older[key]; found {
			return i
		}
	}
	return nobody
}

// get returns the index of a gate, which needs that many counts if it is new.
func (g *gates) get(key gateKey, needs int64) int {
	if i := g.find(key); i != nobody {
		return i
	}
	if old := len(g.list) - gatesToScan; old >= 0 {
		if g.older == nil {
			g.older = map[gateKey]int{}
		}
		g.older[g.list[old].gateKey] = old
	}
	g.list = append(g.list, gate{key, needs, nobody})
	return len(g.list) - 1
}

func (g *gates) count(i int, times int64, root int32) {
	gate := &g.list[i]
	if gate.missing <= 0 {
		return
	}
	gate.missing -= times
	g.changes++
	if root != nobody {
		gate.root = root
	}
}

// opened reports whether a gate is open. An arrival that had no root takes the gate's.
func (r *reach) opened(at *arrival, i int) bool {
	gate := &r.gates.list[i]
	if gate.missing <= 0 && at.root == nobody {
		at.root = gate.root
	}
	return gate.missing <= 0
}

// unblocked reports whether whatever an operation waits for, flags and barriers apart, may have happened.
func (r *reach) unblocked(at *arrival, op *machine.Op) bool {
	w := &r.walkers[at.walker]
	pe := int32(at.point.Node.Place().PE)
	switch {
	case op.Completes || op.Via == ops.Blocking:
		return !w.exists || r.transfersEnd(at, w.actor, op)
	case op.Act == ops.Drains:
		return !w.exists || r.copiesEnd(at, w.actor, op)
	case op.Family == ops.Mbarrier && op.Waits:
		return r.mayPass(at, op)
	case op.Family == ops.ClusterBarrier && op.Waits:
		return r.mayGather(at)
	case op.Duty == ops.AwaitsStream:
		return r.kernelsEnd(at, r.s.LastKernels(pe, op.AllStreams, op.Value, r.scratch[:0])...)
	case op.Duty == ops.AwaitsPrevious && w.kernel != nobody:
		previous, _ := r.s.Before(w.kernel)
		return r.kernelsEnd(at, previous)
	case op.Duty == ops.AwaitsThread:
		target, live := r.s.Joined(pe, op.Value)
		return !live || r.opened(at, r.gates.get(gateOf(threadEnd, target.Index), 1))
	}
	return true
}

func (r *reach) transfersEnd(at *arrival, a model.Actor, op *machine.Op) bool {
	r.scratch = r.s.Behind(a, op, r.scratch[:0])
	return r.allEnd(at, r.scratch)
}

func (r *reach) allEnd(at *arrival, transfers []int32) bool {
	for _, transfer := range transfers {
		if !r.opened(at, r.gates.get(gateOf(transferEnd, transfer), 1)) {
			return false
		}
	}
	return true
}

func (r *reach) kernelsEnd(at *arrival, kernels ...int32) bool {
	for _, kernel := range kernels {
		for ; kernel != nobody; kernel, _ = r.s.Before(kernel) {
			if !r.opened(at, r.kernelGate(kernel)) {
				return false
			}
		}
	}
	return true
}

// kernelGate returns a gate that needs every thread of a kernel that has not returned.
func (r *reach) kernelGate(kernel int32) int {
	key := gateOf(kernelEnd, kernel)
	if i := r.gates.find(key); i != nobody {
		return i
	}
	var threads int64
	for b := range r.s.Count(model.BlockAgent) {
		if block := r.s.Block(b); block.Kernel == kernel {
			threads += int64(block.Threads)
		}
	}
	return r.gates.get(key, threads)
}

// barrierGate returns the gate of the barrier that a walker is at, or nobody if its members are not known yet.
func (r *reach) barrierGate(at *arrival) int {
	op, w := &at.point.Node.Op, &r.walkers[at.walker]
	key := gateKey{barrier, op.Venue(w.block, w.kernel), op.Second} // only arrivals that agree on the count fill it (K5)
	switch {
	case w.block == nobody && op.Among != ops.Team || op.Among == ops.Warp:
		return nobody
	case op.Among == ops.WholeBlock:
		return r.blockGate(w.block)
	case op.Among == ops.SomeOfBlock || op.Among == ops.Warpgroup:
		return r.gates.get(key, op.Second-r.s.Arrivals(key.Venue))
	}
	return r.gates.get(key, op.Second)
}

func (r *reach) blockGate(block int32) int {
	return r.gates.get(gateKey{kind: barrier, Venue: machine.Venue{Among: ops.WholeBlock, Owner: block}}, int64(r.s.Block(block).Threads))
}

func (r *reach) barrierOpen(at *arrival) bool {
	if at.point.Node.Op.Among == ops.Warp {
		return r.warpMayMeet(at)
	}
	gate := r.barrierGate(at)
	return gate == nobody || r.opened(at, gate)
}

// countArrival counts a walker in at its barrier. parked says that it has arrived already.
func (r *reach) countArrival(at *arrival, parked bool) {
	gate, w := r.barrierGate(at), &r.walkers[at.walker]
	op := &at.point.Node.Op
	if gate == nobody && op.Among != ops.Warp {
		return
	}
	switch among := op.Among; among {
	case ops.Warp:
		r.markThread(at, gateKey{kind: warpArrival, Venue: op.Venue(w.block, w.kernel)})
	case ops.WholeBlock, ops.WholeGrid:
		r.countOnce(w, among, gate, at.root)
	case ops.Team:
		r.takeSeat(at, gate)
	case ops.SomeOfBlock, ops.Warpgroup:
		if !parked && at.point.Cyclic {
			r.gates.count(gate, machine.MaxKernelThreads, at.root)
		} else if !parked {
			r.gates.count(gate, 1, at.root)
		}
	}
}

func (r *reach) countOnce(w *walker, among ops.Group, gate int, root int32) {
	if w.passed>>among&1 == 0 {
		w.passed |= 1 << among
		r.gates.count(gate, 1, root)
	}
}

// takeSeat counts a rank in at a meeting. If a second thread of the rank can come, it matters whether a frozen
// arrival has completed the meeting by then (K3).
func (r *reach) takeSeat(at *arrival, meeting int) {
	key := gateKey{seat, at.point.Node.Op.Venue(nobody, nobody), int64(at.point.Node.Place().PE)}
	i := r.gates.find(key)
	if i == nobody {
		r.gates.get(key, int64(at.walker))
		r.gates.count(meeting, 1, at.root)
	} else if r.frozen.meets && r.gates.list[i].missing != int64(at.walker) {
		r.conflict(at.root)
	}
}

// countReturn counts a walker's end, once.
func (r *reach) countReturn(at *arrival) {
	w := &r.walkers[at.walker]
	if w.returned {
		return
	}
	w.returned = true
	if w.block != nobody {
		r.countOnce(w, ops.WholeBlock, r.blockGate(w.block), at.root)
		r.gates.count(r.kernelGate(w.kernel), 1, at.root)
		r.leaveBlock(at)
	} else if w.exists {
		r.gates.count(r.gates.get(gateOf(threadEnd, w.actor.Index), 1), 1, at.root)
	}
}
