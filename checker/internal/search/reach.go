package search

import (
	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// A reach works out what the other agents can do while some are frozen, and stops at the first thing that does not
// commute with the frozen agents' moves. It walks each machine on its own, letting it past a wait or a barrier only
// once the others have been seen to supply what that needs. It errs towards letting agents through.
type reach struct {
	graph  *future.Graph
	s      *model.State
	frozen *frozenSet

	bystanders bystanders
	walkers    []walker
	// queue holds the operations reached and not yet looked at, from head on, and waiting those not yet got past.
	queue, waiting []arrival
	head           int
	visits         visitMarks
	supplies       supplies
	gates          gates
	bars           []barSupply
	// culprit is whose moves led to a conflict: an index into the actors, or nobody.
	culprit    int32
	conflicted bool
	scratch    []int32
	work       int
}

// nobody is an actor, a block or a kernel that is not there.
const nobody = -1

// walker is an agent as the reach sees it.
type walker struct {
	// actor is only set if it exists now.
	actor  model.Actor
	exists bool
	// block and kernel are nobody for a host thread, and in a kernel that has yet to be launched.
	block, kernel int32
	passed        uint8 // a bit for each ops.Group whose barrier it has counted towards
	returned      bool
	// ahead is true if it has postponed an access. It is walked again from there, and may read any value.
	ahead bool
}

// arrival is a walker at an operation.
type arrival struct {
	kind   arrivalKind
	walker int32
	point  *future.Point
	// root is the enabled actor without whose move it would not have got here, or nobody.
	root int32
	// seen counts the values of the cell that it has tried.
	seen int32
	// added is set once its add has been counted.
	added bool
}

type arrivalKind uint8

const (
	atOperation arrivalKind = iota
	atBarrier               // it has arrived, and waits to be let through
	atIssue                 // a transfer that the walker is yet to issue
	atLaunch                // a kernel that the walker is yet to launch
	inFlight                // the walker is a transfer
	atStart                 // the walker is a block
)

// maxArrivals bounds the work of one reach. Beyond it, the answer is a conflict.
const maxArrivals = 1 << 13

// interferes reports whether the agents that are not frozen can do anything that does not commute with the moves of
// those that are. If so it names an enabled actor to blame, or nobody.
func (r *reach) interferes(s *model.State, actors []actorMoves, frozen *frozenSet) (culprit int32, conflict bool) {
	r.s, r.frozen, r.conflicted, r.head = s, frozen, false, 0
	r.walkers, r.queue, r.waiting = r.walkers[:0], r.queue[:0], r.waiting[:0]
	r.visits.reset(len(r.graph.Points))
	r.supplies.reset()
	r.gates.reset()
	r.bars = r.bars[:0]
	r.bystanders.find(actors, frozen)
	for i := range actors {
		if a := &actors[i]; !a.frozen {
			r.enter(a, int32(i))
		}
	}
	for progress := true; progress && !r.conflicted; {
		for ; r.head < len(r.queue) && !r.conflicted; r.head++ {
			if r.head > maxArrivals {
				r.conflict(r.queue[r.head].root)
			}
			r.begin(r.queue[r.head])
		}
		if progress = r.retry(); s.Program().Interrupted() { // with thousands of transfers in flight, one walk takes long
			r.conflict(nobody)
		}
	}
	if !r.conflicted {
		r.checkStableWaits()
	}
	r.work += len(r.queue)
	return r.culprit, r.conflicted
}

// takeWork returns the arrivals since it was last called.
func (r *reach) takeWork() int {
	work := r.work
	r.work = 0
	return work
}

func (r *reach) conflict(root int32) {
	if !r.conflicted {
		r.conflicted, r.culprit = true, root
	}
}

func (r *reach) addWalker(w walker) int32 {
	r.walkers = append(r.walkers, w)
	return int32(len(r.walkers) - 1)
}

func (r *reach) enter(a *actorMoves, index int32) {
	root := index
	if len(a.moves) == 0 {
		root = nobody
	}
	w := walker{actor: a.actor, exists: true, block: nobody, kernel: nobody}
	if a.actor.Kind != model.TransferAgent {
		if w.block = r.s.BlockOf(a.actor); w.block != nobody {
			w.kernel = r.s.Block(w.block).Kernel
		}
	}
	at := arrival{walker: r.addWalker(w), root: root}
	switch a.actor.Kind {
	case model.TransferAgent:
		at.kind = inFlight
	case model.BlockAgent:
		at.kind = atStart
	default:
		if r.bystanders.has(a.point) {
			r.visit(at.walker, a.point, root)
			return
		}
		if a.trail != nil {
			r.walkers[at.walker].ahead = true
			r.visit(at.walker, r.graph.Point(a.trail.Origin()), root)
			return
		}
		if !r.s.Parked(a.actor) {
			r.visit(at.walker, a.point, root)
			return
		}
		if at.kind, at.point = atBarrier, a.point; a.point == nil {
			return
		}
		r.countArrival(&at, true)
	}
	r.queue = append(r.queue, at)
}

// visit brings a walker to a point. Where the graph ends, so does the walk: see package future.
func (r *reach) visit(walker int32, point *future.Point, root int32) {
	at := arrival{walker: walker, point: point, root: root}
	if r.bystanders.has(point) {
		r.countReturn(&at)
	} else if point != nil && r.visits.add(point.Index, walker) {
		r.queue = append(r.queue, at)
	}
}

func (r *reach) follow(at *arrival) {
	for i := range at.point.Edges {
		r.visit(at.walker, at.point.Edges[i].To, at.root)
	}
}

func (r *reach) begin(at arrival) {
	if !r.advance(&at) {
		r.waiting = append(r.waiting, at)
	}
}

// retry gives each waiting arrival another go, and reports whether anything came of it.
func (r *reach) retry() bool {
	before, kept := r.supplies.changes+r.gates.changes, 0
	for i := 0; i < len(r.waiting) && !r.conflicted; i++ {
		if at := &r.waiting[i]; !r.advance(at) {
			r.waiting[kept] = *at
			kept++
		}
	}
	r.waiting = r.waiting[:kept]
	return r.head < len(r.queue) || r.supplies.changes+r.gates.changes != before
}

// advance takes an arrival as far as it can go now, and reports whether nothing more can come of it.
func (r *reach) advance(at *arrival) (done bool) {
	switch at.kind {
	case inFlight:
		return r.fly(at)
	case atStart:
		return r.startBlock(at)
	case atLaunch:
		return r.startKernel(at)
	case atIssue:
		return r.flyLater(at)
	case atBarrier:
		if !r.barrierOpen(at) {
			return false
		}
		r.follow(at)
		return true
	default:
		return r.operate(at)
	}
}

func (r *reach) operate(at *arrival) (done bool) {
	op := &at.point.Node.Op
	if !op.IsAtomic() && !r.unblocked(at, op) {
		return false
	}
	if op.Family == ops.Word {
		return r.accessWord(at, op)
	}
	if r.frozen.conflictsWith(op, at.point.Node.Place(), r.walkers[at.walker].block) {
		r.conflict(at.root)
	}
	switch op.Family {
	case ops.Exit:
		r.countReturn(at)
	case ops.Async, ops.Copying:
		if op.StartsAgent() {
			r.queue = append(r.queue, arrival{kind: atIssue, walker: at.walker, point: at.point, root: at.root})
		}
	case ops.Mbarrier:
		r.useMbarrier(at, op)
	case ops.ClusterBarrier:
		if !op.Waits {
			r.markThread(at, gateKey{kind: clusterArrival})
		}
	case ops.Task:
		if op.Duty == ops.StartsKernel {
			r.queue = append(r.queue, arrival{kind: atLaunch, walker: at.walker, point: at.point, root: at.root})
		} else if op.Duty == ops.StartsThread {
			r.startChildren(at)
		}
	case ops.Meeting:
		if r.countArrival(at, false); op.Waits {
			at.kind = atBarrier
			return r.advance(at)
		}
	case ops.Failure, ops.Choice, ops.Access, ops.Word, ops.Ordering, ops.History, ops.ProxyFence:
	}
	r.follow(at)
	return true
}

// startChildren walks threads that do not exist yet. A cycle could start any number, which is too many to count.
func (r *reach) startChildren(at *arrival) {
	if at.point.Cyclic {
		r.conflict(at.root)
	}
	for _, child := range at.point.Children {
		r.visit(r.addWalker(walker{block: nobody, kernel: nobody}), child, at.root)
	}
}

func (r *reach) startKernel(at *arrival) bool {
	launch := at.point.Node.Op.Launch
	if !launch.Early && !r.kernelsEnd(at, r.s.LastKernels(launch.PE, false, launch.Stream, r.scratch[:0])...) {
		return false
	}
	if r.frozen.takesRoomOn(launch.PE) {
		r.conflict(at.root)
	}
	r.startChildren(at)
	return true
}

func (r *reach) startBlock(at *arrival) bool {
	w := r.walkers[at.walker]
	block := r.s.Block(w.block)
	previous, waits := r.s.Before(block.Kernel)
	if !r.kernelsEnd(at, waits...) || !block.Launch.Early && !r.kernelsEnd(at, previous) {
		return false
	}
	// The first block of a cluster or a cooperative kernel starts them all.
	if together := int32(block.Launch.Together()); together > 1 {
		gate := r.gates.get(gateOf(blockStart, w.block-block.Number%together), 1)
		if block.Number%together > 0 && !r.opened(at, gate) {
			return false
		}
		r.gates.count(gate, 1, at.root)
	}
	if r.frozen.takesRoomOn(block.Launch.PE) {
		r.conflict(at.root)
	}
	for thread := range block.Launch.Threads {
		first := r.graph.Point(block.Launch.Node(int(block.Number), thread))
		r.visit(r.addWalker(walker{block: w.block, kernel: w.kernel}), first, at.root)
	}
	return true
}

// fly does all the rest of a transfer that is in flight.
func (r *reach) fly(at *arrival) bool {
	a := r.walkers[at.walker].actor
	op, phase := &r.s.Node(a).Op, r.s.Phase(a)
	if phase == model.ReadSource && !op.IsPostedGet() && r.frozen.touches(op.Read, machine.Span{}) {
		r.conflict(at.root)
	}
	if !r.transfersEnd(at, a, op) {
		return false
	}
	if op.IsCopy() {
		r.landCopy(at, op, false)
		r.gates.count(r.gates.get(gateOf(transferEnd, a.Index), 1), 1, at.root)
		return true
	}
	if phase <= model.WriteDestination && r.frozen.touches(op.Read, op.Write) {
		r.conflict(at.root)
	}
	for i, cell := range op.Cells {
		if value, pending := r.s.Pending(a, i); pending {
			r.write(at, cell, byTransfer).store(r, value, at.root)
		}
	}
	r.updateWord(at, op, false)
	r.gates.count(r.gates.get(gateOf(transferEnd, a.Index), 1), 1, at.root)
	return true
}

// flyLater does a transfer that has yet to be issued. Its buffers were looked at with the issue.
func (r *reach) flyLater(at *arrival) bool {
	op, w := &at.point.Node.Op, &r.walkers[at.walker]
	if op.IsCopy() {
		r.landCopy(at, op, at.point.Cyclic)
		return true
	}
	if w.exists && !r.transfersEnd(at, w.actor, op) {
		return false
	}
	for i, cell := range op.Cells {
		switch supply := r.write(at, cell, byTransfer); {
		case op.Read.Len > 0:
			supply.anything(r, at.root)
		case op.Values != nil:
			supply.store(r, cell.Wrap(op.Values[i]), at.root)
		default:
			supply.store(r, cell.Wrap(op.Fill), at.root)
		}
	}
	r.updateWord(at, op, at.point.Cyclic)
	return true
}

// visitMarks remembers which walkers have been at which points. Most points belong to one.
type visitMarks struct {
	first  []visitMark
	others map[[2]int32]bool
	round  uint32
}

type visitMark struct {
	round  uint32
	walker int32
}

func (v *visitMarks) reset(points int) {
	if v.round++; len(v.first) < points || v.round == 0 {
		v.first, v.others, v.round = make([]visitMark, points), map[[2]int32]bool{}, 1
	}
	if len(v.others) > 0 {
		clear(v.others)
	}
}

func (v *visitMarks) add(point, walker int32) bool {
	switch mark := &v.first[point]; {
	case mark.round != v.round:
		*mark = visitMark{v.round, walker}
	case mark.walker == walker || v.others[[2]int32{point, walker}]:
		return false
	default:
		v.others[[2]int32{point, walker}] = true
	}
	return true
}
