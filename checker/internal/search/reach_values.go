package search

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// supply is the values that a cell holds, or can come to hold while the frozen agents stand still.
type supply struct {
	cell  *machine.Cell
	round uint32
	// held describes the first of values: the writes that it holds now. roots says who supplies each value.
	held   []model.HeldWrite
	values []int64
	roots  []int32
	// Each add happens at most once, so a value is one of bases plus one of sums. That count is what keeps a walker
	// behind a counter that needs a frozen agent's add.
	bases, sums []int64
	// unbounded is set once there are too many values to list.
	unbounded bool
	root      int32
}

// maxValues bounds the values listed for a cell.
const maxValues = 96

type supplies struct {
	byCell  []*supply
	round   uint32
	changes int
}

func (s *supplies) reset() {
	if s.round++; s.round == 0 {
		s.byCell, s.round = nil, 1
	}
}

func (r *reach) supply(cell *machine.Cell) *supply {
	all := &r.supplies
	for len(all.byCell) <= int(cell.ID) {
		all.byCell = append(all.byCell, &supply{})
	}
	p := all.byCell[cell.ID]
	if p.round == all.round {
		return p
	}
	p.cell, p.round, p.unbounded, p.root = cell, all.round, false, nobody
	p.held, p.values, p.roots, p.bases, p.sums = r.s.Held(cell, p.held[:0]), p.values[:0], p.roots[:0], p.bases[:0], append(p.sums[:0], 0)
	for _, w := range p.held {
		p.values, p.roots = append(p.values, w.Value), append(p.roots, nobody)
		if w.Open {
			p.bases = append(p.bases, w.Value)
		}
	}
	return p
}

// supplied returns the values that are yet to be written.
func (p *supply) supplied() []int64 { return p.values[len(p.held):] }

func (p *supply) offer(r *reach, value int64, root int32) {
	switch value = p.cell.Wrap(value); {
	case p.unbounded || slices.Contains(p.supplied(), value):
	case len(p.supplied()) == maxValues:
		p.anything(r, root)
	default:
		p.values, p.roots, p.root = append(p.values, value), append(p.roots, root), root
		r.supplies.changes++
	}
}

func (p *supply) anything(r *reach, root int32) {
	if !p.unbounded {
		p.unbounded, p.root = true, root
		r.supplies.changes++
	}
}

func (p *supply) store(r *reach, value int64, root int32) {
	if !slices.Contains(p.bases, value) {
		p.bases = append(p.bases, value)
	}
	for _, sum := range p.sums {
		p.offer(r, p.cell.Sum(value, sum), root)
	}
}

func (p *supply) add(r *reach, amount int64, root int32) {
	for i, old := 0, len(p.sums); i < old && !p.unbounded; i++ {
		sum := p.cell.Wrap(p.sums[i] + amount)
		if !slices.Contains(p.sums, sum) {
			p.sums = append(p.sums, sum)
		}
		for _, base := range p.bases {
			p.offer(r, p.cell.Sum(base, sum), root)
		}
	}
}

// writer is the manner of a write, as far as a stable wait cares.
type writer uint8

const (
	byTransfer writer = 1 << iota
	// extending is a write that carries all that the one before it did.
	extending
)

// write notes that a walker may write a cell, and returns the cell's supply.
func (r *reach) write(at *arrival, cell *machine.Cell, how writer) *supply {
	p := r.supply(cell)
	if mark := r.frozen.mark(cell); mark != nil && (mark.writes || mark.reads && !r.keepsStable(mark, p, how)) {
		r.conflict(at.root)
	}
	return p
}

// keepsStable reports whether a frozen wait that read this write would learn no less than it does by reading now.
func (r *reach) keepsStable(mark *cellMark, p *supply, how writer) bool {
	switch {
	case !mark.stable:
		return false
	case r.graph.Viewless:
		return true
	case how&extending == 0:
		return false
	case how&byTransfer != 0:
		return true
	}
	// A thread's write can be held back (P1), or go behind the newest (F3).
	last := len(p.held) - 1
	return !r.graph.HoldsBack && !slices.ContainsFunc(p.held[:last], func(w model.HeldWrite) bool { return w.Open })
}

// checkStableWaits confirms that no value to come takes a frozen wait anywhere new, or stops it.
func (r *reach) checkStableWaits() {
	for _, wait := range r.frozen.stable {
		p := r.supply(wait.point.Node.Op.Cell)
		if p.unbounded {
			r.conflict(p.root)
		}
		for i, value := range p.supplied() {
			if edge := wait.point.Edge(value); edge == nil || edge.To != wait.next {
				r.conflict(p.roots[len(p.held)+i])
			}
		}
	}
}

// updateWord does the signal of a transfer, or its remote atomic. repeats says that it may happen any number of times.
func (r *reach) updateWord(at *arrival, op *machine.Op, repeats bool) {
	switch {
	case op.Cell == nil:
	case op.Modify == ops.Set:
		r.write(at, op.Cell, byTransfer).store(r, op.Value, at.root)
	case repeats || op.Modify != ops.Add:
		r.write(at, op.Cell, byTransfer|extending).anything(r, at.root)
	default:
		r.write(at, op.Cell, byTransfer|extending).add(r, op.Value, at.root)
	}
}

// accessWord tries a thread's access to flags with each value that it has not tried yet.
func (r *reach) accessWord(at *arrival, op *machine.Op) (done bool) {
	if !op.Reads {
		r.write(at, op.Cell, 0).store(r, op.Value, at.root)
		r.follow(at)
		return true
	}
	p := r.supply(op.Cell)
	if r.walkers[at.walker].ahead {
		if !op.IsLoad() {
			p.anything(r, at.root)
		}
		return r.readAnything(at, op, p)
	}
	if op.Modify == ops.Add && op.Value != 0 && !at.point.Cyclic && !p.unbounded {
		return r.addOnce(at, op, p)
	}
	if at.seen == 0 {
		r.firstLook(at, op, p)
	}
	if p.unbounded {
		return r.readAnything(at, op, p)
	}
	for ; int(at.seen) < len(p.values); at.seen++ {
		value := p.values[at.seen]
		written, writes := op.Apply(value)
		if int(at.seen) < len(p.held) && writes && !p.held[at.seen].Open || op.Waits && !op.Satisfied(value) {
			continue
		}
		edge := at.point.Edge(value)
		if idle := !op.Waits && !writes && edge != nil && edge.To == at.point; idle && !r.frozen.exact {
			continue
		}
		tried := *at
		if tried.root == nobody {
			tried.root = p.roots[at.seen]
		}
		if goesRound := edge != nil && at.point.Await != nil && edge.To.Await == at.point.Await; !goesRound {
			r.read(&tried, op)
		}
		if writes {
			r.modify(at, &tried, op, written)
		}
		if edge != nil {
			r.visit(at.walker, edge.To, tried.root)
		}
	}
	return false
}

// addOnce counts an add, and goes by the values that it can leave. To go by those that the cell can have would let
// the walker read a sum with its own add in it, and so seem the last at a barrier that still lacks a frozen thread.
func (r *reach) addOnce(at *arrival, op *machine.Op, p *supply) (done bool) {
	if !at.added {
		at.added = true
		r.write(at, op.Cell, manner(op)).add(r, op.Value, at.root)
	}
	for left := p.supplied(); int(at.seen) < len(left); at.seen++ {
		if edge := at.point.Edge(op.Cell.Sum(left[at.seen], -op.Value)); edge != nil {
			r.visit(at.walker, edge.To, at.root)
		}
	}
	return false
}

// firstLook skips the writes that the walker can no longer read (F1, T9).
func (r *reach) firstLook(at *arrival, op *machine.Op, p *supply) {
	// Even a wait that stays blocked may be a violation, and under sc the frozen write would hide it.
	if mark := r.frozen.mark(op.Cell); mark != nil && mark.writes && at.root != nobody && r.graph.Cell(op.Cell.ID).Delicate {
		r.conflict(at.root)
	}
	if w := &r.walkers[at.walker]; w.exists && len(p.held) > 1 {
		at.seen = int32(r.s.Floor(w.actor, op.Cell))
	}
	for i := range p.held {
		if op.Library && p.held[i].Landed {
			at.seen = max(at.seen, int32(i))
		}
	}
}

func manner(op *machine.Op) writer {
	if op.Via == ops.Blocking {
		return byTransfer | extending
	}
	return extending
}

func (r *reach) modify(at, tried *arrival, op *machine.Op, written int64) {
	switch p := r.write(tried, op.Cell, manner(op)); {
	case op.Modify != ops.Add:
		p.store(r, written, tried.root)
	case at.point.Cyclic:
		p.anything(r, tried.root)
	case !at.added:
		at.added = true
		p.add(r, op.Value, tried.root)
	}
}

func (r *reach) readAnything(at *arrival, op *machine.Op, p *supply) (done bool) {
	if at.root == nobody {
		at.root = p.root
	}
	if r.read(at, op); !op.IsLoad() {
		r.write(at, op.Cell, manner(op))
	}
	r.follow(at)
	return true
}

// read notes that a walker may read a cell. A frozen write can go first all the same if the reader may then read a
// stale value (F1), since that gives the same state.
func (r *reach) read(at *arrival, op *machine.Op) {
	mark := r.frozen.mark(op.Cell)
	if mark == nil || !mark.writes {
		return
	}
	// A cycle that writes must not always go first, or a reader would seem never to see its values (H1).
	traits := r.graph.Cell(op.Cell.ID)
	onlyNewest := r.frozen.memory == protocol.Sequential || op.Via == ops.Blocking && !op.Library || op.Library && mark.lands
	if onlyNewest || traits.Delicate || traits.Rewritten {
		r.conflict(at.root)
	}
}
