package model

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/protocol"
)

func (f *Forgetter) forgetCells() {
	s := f.s
	for index := range s.cells {
		c, id := &s.cells[index], int32(index)
		if len(c.writes) == 0 {
			continue
		}
		read, traits := f.all.ReadCells.Has(id), f.graph.Cell(id)
		if !read && !traits.Delicate {
			c.clear()
			continue
		}
		if len(s.events) == 0 && len(c.writes) == 1 { // it is a bare value already
			continue
		}
		if len(c.writes) > 1 || c.writes[0].event != noEvent {
			f.dropOldWrites(c, s.program.CellByID(id), traits.Delicate)
		}
		if len(c.releases) > 0 {
			c.releases = slices.DeleteFunc(c.releases, func(r release) bool {
				t := &s.threads[r.thread]
				return t.returned || !read || !f.graph.Footprint(t.prospect()).WeakCells.Has(id)
			})
		}
		for i := range c.writes {
			w := &c.writes[i]
			if !read {
				w.carried = carried{}
			}
			if !traits.Delicate {
				f.forgetWriter(w, traits.Scoped)
			}
		}
	}
}

// forgetWriter keeps of a write's origin only what T9, P1 and a GPU scope ask about. Nothing races with it or mistakes its kind.
func (f *Forgetter) forgetWriter(w *write, scoped bool) {
	if w.signal = false; w.by.isTransfer() {
		return
	}
	w.by = accessor{location: location{w.by.pe, none, 0, w.by.device && scoped}}
	if !f.graph.HoldsBack && !scoped {
		w.by.pe = 0
	}
}

// dropOldWrites drops the writes before the oldest that anyone may still use, or stumble on.
func (f *Forgetter) dropOldWrites(c *cell, at *machine.Cell, delicate bool) {
	oldest := len(c.writes) - 1
	for i := 0; i < len(f.prospects) && (oldest > 0 || delicate); i++ {
		if p := &f.prospects[i]; p.footprint.Cells.Has(at.ID) {
			oldest = f.oldestNeeded(p, c, at, oldest)
		}
	}
	for i := 0; i < len(f.flying) && delicate; i++ {
		x := &f.s.transfers[f.flying[i]]
		if op := x.op(); op.Touches(at) {
			needed := c.floor(x.view)
			for needed < oldest && c.writes[needed+1].kinds()&(narrowWrite|f.s.forbiddenTo(op)) == 0 {
				needed++
			}
			oldest = min(oldest, needed)
		}
	}
	if oldest >= 0 {
		c.writes, c.filled = slices.Delete(c.writes, 0, oldest), c.filled || oldest > 0 && at.Copy.Garbage()
		c.writes[0].event = noEvent
	}
}

// oldestNeeded raises a thread's floor, up to limit, past the writes that none of its first accesses can use or trip on.
func (f *Forgetter) oldestNeeded(p *prospect, c *cell, at *machine.Cell, limit int) int {
	needed, point := c.floor(p.known), f.graph.Point(p.node)
	if garbage := needed == 0 && at.Copy.Garbage() && !c.filled; needed >= limit || point == nil || p.ahead || garbage {
		return min(needed, limit)
	}
	firsts, delicate := f.firsts.Of(point, at), f.graph.Cell(at.ID).Delicate
	for ; needed < limit; needed++ {
		for _, first := range firsts {
			if needed >= 0 && f.usable(first.Point, c, needed) || delicate && f.trips(p, first, &c.writes[needed+1]) {
				return needed
			}
			if needed >= 0 && delicate && first.Point.Node.Op.RacesOnOpaque() { // any two writes may make a race (X6)
				return needed
			}
		}
	}
	return needed
}

// usable reports whether an operation could get anywhere by a write that is not the newest.
func (f *Forgetter) usable(point *future.Point, c *cell, i int) bool {
	op := &point.Node.Op
	if op.StartsAgent() || !f.s.mayUse(op, c, i) || !f.keepsLessons && point.Idle(c.writes[i].value) {
		return false
	}
	for later := i + 1; later < len(c.writes) && op.Library; later++ {
		if c.writes[later].by.isTransfer() { // T9
			return false
		}
	}
	return true
}

// trips reports whether a write that the accessor does not know may make its access a violation (F7, T10, M1, M2).
func (f *Forgetter) trips(p *prospect, first future.FirstAccess, w *write) bool {
	op, at := &first.Point.Node.Op, p.location
	if !first.Own || at.home == none {
		const unknownHome = -2
		at = location{at.pe, unknownHome, 0, first.Point.Node.Place().Device}
	}
	return !accessorOf(op, at).reaches(w.by) || w.kinds()&f.s.forbiddenTo(op) != 0
}

// writePair is two writes to a cell, in the order of its sequence.
type writePair struct {
	earlier, later event
	// held is true if P1 may hold the later one back. They are then by the same rank.
	held bool
}

// findLaterWrites lists the pairs of writes in which knowing the later makes the earlier irrelevant to a floor. That
// is every pair, unless P1 can take the later one out of a view and leave the earlier.
func (f *Forgetter) findLaterWrites() {
	f.laterWrites = f.laterWrites[:0]
	for id := range f.s.cells {
		writes := f.s.cells[id].writes
		for i := 1; i < len(writes); i++ {
			for j := i + 1; j < min(len(writes), i+pairsPerWrite); j++ {
				held := f.graph.HoldsBack && !writes[j].by.isTransfer()
				if !held || writes[i].by.pe == writes[j].by.pe {
					f.laterWrites = append(f.laterWrites, writePair{writes[i].event, writes[j].event, held})
				}
			}
		}
	}
}

// pairsPerWrite keeps the work linear in a long sequence, at the price of merging fewer states.
const pairsPerWrite = 8

func (f *Forgetter) dropEarlierWrites(v view) view {
	for _, pair := range f.laterWrites {
		if v.knows(pair.later) && v.knows(pair.earlier) && (!pair.held || v.about(pair.earlier).without(v.about(pair.later)).all() == 0) {
			v = v.edit(dropKnown, view{}.with(pair.earlier))
		}
	}
	if !f.graph.HoldsBack && f.graph.Uses&future.SendFence == 0 { // so flushing means nothing
		v.low.flushed = 0
	}
	return v
}

// mergeRepeatedWrites bounds the sequence of a cell that a spin writes. Two neighbours with the same value, origin and
// carried views are one write to every reader, provided that nothing can be stored between them.
func (f *Forgetter) mergeRepeatedWrites() {
	for id := range f.s.cells {
		c := &f.s.cells[id]
		if traits := f.graph.Cell(int32(id)); !traits.Rewritten || traits.Delicate {
			continue
		}
		var own view
		for i := range c.writes {
			own = own.with(c.writes[i].event)
		}
		for i := len(c.writes) - 2; i > 0; i-- {
			w, next := &c.writes[i], &c.writes[i+1]
			if w.value == next.value && w.by == next.by && f.sealed(c, int32(id), i) && carrySame(&w.carried, &next.carried, own) {
				next.chained = w.chained
				// Reading it raises the floor past the cell's own writes anyway. Should P1 hold it back, less is known.
				forget := func(v view) view { return v.edit(dropKnown, own) }
				next.carried = carried{forget(next.carried.wide), editOffers(next.carried.narrow, forget)}
				f.s.mergeWrite(c, i, i+1)
			}
		}
	}
}

func (f *Forgetter) sealed(c *cell, id int32, i int) bool {
	return f.s.memory != protocol.PTX || c.writes[i+1].chained || !slices.ContainsFunc(f.prospects, func(p prospect) bool {
		return p.footprint.WrittenCells.Has(id) && c.floor(p.known) <= i
	})
}

// carrySame compares what two writes carry, apart from the cell's own writes.
func carrySame(a, b *carried, own view) bool {
	same := func(v, w view) bool {
		v, w = v.edit(dropKnown, own), w.edit(dropKnown, own)
		return v.covers(w) && w.covers(v)
	}
	return same(a.wide, b.wide) && slices.EqualFunc(a.narrow, b.narrow, func(x, y scopedView) bool {
		return x.scope == y.scope && x.domain == y.domain && same(x.view, y.view)
	})
}
