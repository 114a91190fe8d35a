package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
)

// Copy is what a Transfer that is a copy has besides.
type Copy struct {
	Thread int32
	// Bar is the mbarrier that it pays, if any. Phase is the one that it landed in, and Cells what it paid.
	Bar   *Mbarrier
	Phase int32
	Cells int64
	// ReadAwaited and Awaited are the first waits of its thread that cover its read, and all of it. Zero is never.
	ReadAwaited, Awaited Time

	groups ops.Groups
	// group is the number of its group. read and landed are the times of its first step and of its last.
	group        int32
	read, landed Time
}

// copying issues a copy, closes a group or waits for groups, as the last event. It reports whether the thread goes on.
func (r *recorder) copying(t *runner, op *machine.Op) bool {
	switch {
	case op.Act == ops.Commits:
		t.commits[op.Groups]++
	case op.Act == ops.Drains:
		t.grouped = slices.DeleteFunc(t.grouped, func(c *Copy) bool { return t.covers(op, c) && r.await(t, c, op.Second == 0) })
	case op.Bar != nil && r.mbarrier(op.Bar).Count == 0:
		r.fail(t)
		return false
	default:
		r.issueCopy(t, op)
	}
	return true
}

func (t *runner) covers(wait *machine.Op, c *Copy) bool {
	return c.groups == wait.Groups && int64(t.commits[c.groups]-c.group) > wait.Value
}

func (r *recorder) await(t *runner, c *Copy, whole bool) bool {
	if c.ReadAwaited == 0 {
		c.ReadAwaited = t.last
		r.because(c.read)
	}
	if whole {
		c.Awaited = t.last
		r.because(c.landed)
	}
	return whole
}

func (r *recorder) issueCopy(t *runner, op *machine.Op) {
	c := &Copy{Thread: t.index, Cells: op.Pays(), groups: op.Groups, group: t.commits[op.Groups]}
	if op.Bar != nil {
		c.Bar = r.mbarrier(op.Bar)
		r.because(c.Bar.Init)
	} else {
		t.grouped, r.CopiesStore = append(t.grouped, c), true
	}
	x := r.Transfers.add(Transfer{Copy: c, Issue: t.last, Ordinal: t.issues})
	index := r.Transfers.Len() - 1
	r.Events.At(t.last).Ref = index
	if t.issues++; r.held.step != nil && *r.held.step == (Landmark{t.Name, x.Ordinal, true}) {
		r.held.flights = append(r.held.flights, flight{Transfer: x, index: index, issuer: t, op: new(*op)})
		return
	}
	r.landCopy(x, index, t, op)
}

// landCopy takes all of a copy's steps (C1), unless one is a violation.
func (r *recorder) landCopy(x *Transfer, index int32, issuer *runner, op *machine.Op) {
	c, last := x.Copy, x.Issue
	step := func(kind Kind, span machine.Span) (present bool) {
		last = r.Events.add(Event{Kind: kind, Thread: issuer.index, Ref: index, previous: last})
		return r.visitBlock(issuer, span.In())
	}
	defer r.reached(Landmark{issuer.Name, x.Ordinal, true})
	visited := op.Read
	if op.KeepsBlock {
		visited = machine.Span{}
	}
	if !step(SourceRead, visited) || r.readsGarbage(op) {
		r.failAt(last)
		return
	}
	c.read, r.data = last, op.Tile.Arrange(r.readBuffer(r.data[:0], op, nil))
	if len(op.Cells) > 0 {
		for offset, amount := range r.data.Values() {
			step(FlagLanding, machine.Span{})
			w := r.Writes.add(Write{Cell: r.CellOf(op.Cells[offset]), Transfer: x, Offset: int32(offset)})
			r.writeFlag(issuer, op, w, ops.Add, amount, op.Reduce(w.Cell.Cell, w.Cell.value, amount))
		}
		c.landed = last
		return
	}
	m, present := c.Bar, step(Landing, op.Write)
	if m != nil {
		r.since(m)
		r.because(m.Invalidated)
		m.Uses = append(m.Uses, last)
	}
	if !present || m != nil && m.Invalidated != 0 {
		r.failAt(last)
		return
	}
	if m != nil && m.pending == 0 && m.balance > 0 && m.balance < c.Cells { // A5
		r.because(m.Phases[len(m.Phases)-1].Updates...)
		r.failAt(last)
		return
	}
	if r.writeBuffer(op, r.data); m != nil {
		c.Phase = int32(len(m.Phases) - 1)
		r.update(m, 0, -c.Cells)
	}
	c.landed = last
}
