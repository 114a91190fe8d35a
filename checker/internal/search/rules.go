package search

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// rules is what one pass assumes of the program, and so which steps it takes to commute.
type rules struct {
	graph  *future.Graph
	memory protocol.Memory
	// contended holds the buffers that have had a race. Accesses to the others commute, since views find a race
	// whichever access comes first. But the second access of a race is not taken, so when the search is to go on past
	// one, the order decides who gets further.
	contended map[*protocol.Array]bool
	// exact is set once there has been a race or a wait of the wrong kind. A thread that knows less may then be
	// stopped sooner, so the least informed run no longer stands for the others.
	exact bool
	// unreduced is set once shared memory has been misused. The reductions keep some such misuse if there is one, but
	// not what other orders of the same steps lead to.
	unreduced bool
	muting    model.Muting
	// record says how the reductions have fared. It changes only between batches.
	record  tally
	counted counterValues
}

// ignoranceIsWorst reports whether a run in which a thread knows less stands for those in which it knows more. Besides
// exact, a cycle that issues transfers breaks that: if they are less ordered, they may find a way out of a hang.
func (r *rules) ignoranceIsWorst() bool { return !r.exact && !r.graph.Reissues }

// postpones reports whether the search tries postponing the access at a node (F12).
func (r *rules) postpones(node *machine.Node) bool {
	point := r.graph.Point(node)
	return point != nil && (point.Postponing == future.GainsOutcomes || point.Postponing == future.GainsKnowledge && !r.ignoranceIsWorst())
}

// isWait reports whether a move is a load that may be left out because it leaves its thread where it is. It could
// teach the thread something, but that only helps it past a race, which matters once the search is exact.
func (r *rules) isWait(s *model.State, m model.Move) bool {
	return s.Idle(m) && !(r.exact && s.Teaches(m))
}

func (r *rules) isContended(span machine.Span) bool {
	return r.exact && span.Len > 0 && r.contended[span.Copy.Array]
}

// matters reports whether the order of writes to a cell can still make a difference.
func (r *rules) matters(s *model.State, cell *machine.Cell) bool {
	if r.graph.Cell(cell.ID).Delicate || r.graph.Finisher.ReadCells.Has(cell.ID) {
		return true
	}
	return r.anyOther(s, model.Actor{Index: nobody}, func(f *future.Footprint) bool { return f.ReadCells.Has(cell.ID) })
}

// anyOther reports whether the footprint of some thread but one, running or queued, passes a test.
func (r *rules) anyOther(s *model.State, but model.Actor, test func(*future.Footprint) bool) bool {
	for i := range s.Count(model.ThreadAgent) {
		if a := (model.Actor{Kind: model.ThreadAgent, Index: i}); a != but && s.Live(a) && test(r.graph.Footprint(s.Prospect(a))) {
			return true
		}
	}
	for i := range s.Count(model.BlockAgent) {
		if !s.Live(model.Actor{Kind: model.BlockAgent, Index: i}) {
			continue
		}
		block := s.Block(i)
		for thread := range block.Launch.Threads {
			if test(r.graph.Footprint(block.Launch.Node(int(block.Number), thread))) {
				return true
			}
		}
	}
	return false
}

// isPrivate reports whether footprints alone show that a thread's access to flags can go first: nobody else will write
// the cell, and if it writes, nobody will read it who could not read a stale value instead (see reach.read).
func (r *rules) isPrivate(s *model.State, a model.Actor, op *machine.Op) bool {
	id, traits := op.Cell.ID, r.graph.Cell(op.Cell.ID)
	unseen := !op.IsLoad() && (r.memory == protocol.Sequential || op.Via == ops.Blocking || traits.Delicate || traits.Rewritten)
	if r.anyOther(s, a, func(f *future.Footprint) bool { return f.WrittenCells.Has(id) || unseen && f.Cells.Has(id) }) {
		return false
	}
	for i := range s.Count(model.TransferAgent) {
		if x := (model.Actor{Kind: model.TransferAgent, Index: i}); s.Live(x) {
			if other := &s.Node(x).Op; other.Touches(op.Cell) {
				return false
			}
		}
	}
	return true
}

// staysTrue reports whether a thread's load leads the same way however far a counter that only rises has got. Every
// later value carries what this one does, so reading at once learns least.
func (r *rules) staysTrue(s *model.State, node *machine.Node) bool {
	op := &node.Op
	ceiling, rises := r.graph.Ceiling(op.Cell)
	return rises && op.Library && op.IsAtomic() && r.ignoranceIsWorst() && node.LeadsOneWay(s.Value(op.Cell, 0), ceiling)
}

// isArrival reports whether an operation is an add to a barrier's counter that takes nothing in, and so commutes with the others.
func (r *rules) isArrival(op *machine.Op) bool {
	return op.Modify == ops.Add && r.graph.Cell(op.Cell.ID).Barrier && (r.muting == model.MuteArrivals || r.graph.Viewless)
}

// competesForRoom reports whether it matters that a block takes its place before the others of its rank (K2). It does
// not if the block has no rival, or if it deals with nobody and so can give the place back before anyone wants it. Where
// kernels share the SMs, that is not enough: another kernel may wait for this block's end while it holds the last place.
func (r *rules) competesForRoom(s *model.State, a model.Actor) bool {
	block, world := s.Block(a.Index), &s.Program().World
	if world.SMs > 0 {
		return !r.graph.HasRoom(block.Launch.PE)
	}
	if !block.Launch.Oversized() || world.BlocksInOrder {
		return false
	}
	for thread := range block.Launch.Threads {
		if f := r.graph.Footprint(block.Launch.Node(int(block.Number), thread)); len(f.Cells) > 0 || f.Uses&^(future.AcquireFence|future.InvariantRead) != 0 {
			return true
		}
	}
	return r.exact || r.graph.BusySpins || block.Launch.Together() > 1
}

// mayJoin reports whether the actor can be in a set that leaves others out.
func (r *rules) mayJoin(s *model.State, a *actorMoves) bool {
	return a.trail == nil && (r.graph.Uses&future.Daemon == 0 || !mayFinish(s, a))
}

// closesCycle guards against putting others off for ever. Every set has a leader whose moves close no cycle of its
// machine, so following leaders must come to a state where whoever was put off gets a turn.
func (r *rules) closesCycle(s *model.State, a *actorMoves) bool {
	if a.await.open {
		return a.await.closes
	}
	if r.exact && slices.ContainsFunc(a.moves, s.Idle) {
		return true
	}
	if a.point == nil || !a.point.Closes {
		return false
	}
	op := &a.point.Node.Op
	if !op.ReadsWord() {
		return true
	}
	for _, m := range a.moves {
		if edge := a.point.Edge(s.Value(op.Cell, model.Back(m.Choice))); edge != nil && edge.Closes {
			return true
		}
	}
	return false
}

// mayFinish reports whether a move could finish the program, which would take the daemons' turns away (K4).
func mayFinish(s *model.State, a *actorMoves) bool {
	if a.actor.Kind == model.BlockAgent {
		return true
	}
	place := s.Node(a.actor).Place()
	return !place.Daemon && !place.Finisher && (a.actor.Kind == model.TransferAgent || a.point == nil || a.point.Ends || a.await.open)
}

// mayLead reports whether a set can be built round the actor. It needs a move that H1 counts; and a daemon's will not
// do if the finish looks at what has happened, since the program may finish without it.
func (r *rules) mayLead(s *model.State, a *actorMoves) bool {
	if len(a.moves) == 0 || !a.moves[0].Fair {
		return false
	}
	daemon := a.actor.Kind != model.BlockAgent && s.Node(a.actor).Place().Daemon
	return !(daemon && r.graph.JudgesFinish) && r.mayJoin(s, a) && !r.closesCycle(s, a)
}
