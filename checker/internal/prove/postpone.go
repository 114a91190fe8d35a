package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// This file has F12. A thread that postpones an access first loads a value that it could return, so what it is claimed to
// learn still holds. But a write that overtakes the access does not show that the access has happened: a poll may yet read
// a later value, and an update may yet be made.

// exposure is an access that the thread's next writes may overtake. It comes before the event at time, or is that event.
type exposure struct {
	cell *machine.Cell
	time record.Time
	// loads lists the states of a poll that load the cell, until it is known whether postponing one could matter.
	loads   []machine.Thread
	matters bool
	// vague says that those states may stand for several, or for loads that were skipped. They then cannot show that a value is spent.
	vague bool
}

// settleExposures drops the accesses that cannot stay postponed past an operation.
func (t *threadClaims) settleExposures(op *machine.Op) {
	t.exposed = slices.DeleteFunc(t.exposed, func(e exposure) bool { return !op.Passes(e.cell) })
}

// settleBefore drops the accesses to a cell that come before a read of it, which cannot pass them. A path that has kept an older
// value has made no such read since, so its last load of the cell may still be postponed.
func (p *pass) settleBefore(t *threadClaims, r reading) {
	if r.since == p.now {
		t.exposed = slices.DeleteFunc(t.exposed, func(e exposure) bool { return e.cell == r.cell.Cell && e.time < p.now })
		return
	}
	for i := range t.exposed {
		if e := &t.exposed[i]; e.cell == r.cell.Cell {
			e.time = max(e.time, r.since)
		}
	}
	slices.SortStableFunc(t.exposed, func(a, b exposure) int { return int(a.time - b.time) })
}

// expose notes the accesses of the poll in hand that may be postponed.
func (p *pass) expose(t *threadClaims) {
	if fusion := p.assumed.fusion; fusion != nil && fusion.Has(t.Name) { // its next operation need not be the loader's
		t.vague = true
	}
	for _, v := range p.graph.vertices[:p.graph.size] {
		if v.op.Postponable {
			t.exposeLoad(v, p.now)
		}
	}
	for _, v := range p.wide.postponable {
		t.exposeLoad(v, p.now)
	}
	if len(t.exposed) > mostExposed { // the oldest then stands for the next, until a fence settles all
		t.exposed[1] = exposure{time: t.exposed[0].time, matters: true}
		t.exposed = t.exposed[1:]
	}
}

func (t *threadClaims) exposeLoad(v *vertex, now record.Time) {
	at := slices.IndexFunc(t.exposed, func(e exposure) bool { return e.cell == v.op.Cell })
	if at < 0 {
		at, t.exposed = len(t.exposed), append(t.exposed, exposure{cell: v.op.Cell, time: now})
	}
	e := &t.exposed[at]
	if e.vague = e.vague || t.vague; v.op.IsLoad() && len(e.loads) < mostExposed {
		e.loads = append(e.loads, v.state)
	} else {
		e.matters = true
	}
}

// mostExposed bounds the work for a thread that makes many relaxed accesses in a row.
const mostExposed = 64

// sureUpTo returns the last of the thread's events that its write, now, shows to have happened.
func (p *pass) sureUpTo(t *threadClaims) record.Time {
	for len(t.exposed) > 0 {
		e := &t.exposed[0]
		if e.matters = e.matters || slices.ContainsFunc(e.loads, func(at machine.Thread) bool { return p.gainsByPostponing(t, at, e.vague) }); e.matters {
			return e.time - 1
		}
		t.exposed = t.exposed[1:]
	}
	return p.now
}

// gainsByPostponing reports whether a load could come to anything new by reading a later write. A bundle's steps do not show
// that: a value that sends it another way may not send each of its threads so.
func (p *pass) gainsByPostponing(t *threadClaims, at machine.Thread, vague bool) bool {
	op := at.Op()
	c, reader := p.run.CellOf(op.Cell), access{writer: record.Writer{Scope: op.Scope, Plain: op.Plain}}
	groups := []*record.Group{&c.Group}
	for i := 0; i < len(c.Sets) && c.Counts; i++ {
		if adds := c.Sets[i].AddGroup; adds != nil {
			groups = append(groups, &adds.Group)
		}
	}
	written := false
	for _, g := range groups {
		for _, chain := range g.Chains {
			// A write that is past, and that the load need not know, has already been weighed as a candidate.
			last := chain.Writes[len(chain.Writes)-1]
			if p.work++; last.Time < p.now {
				continue
			}
			if written = true; vague || op.Pattern != 0 || c.Opaque || p.objection(t, reader, last)+p.objection(t, reader, chain.Writes[p.passed[chain.ID]]) != "" {
				return true
			}
		}
	}
	values := func(of *machine.Cell) (all []int64) {
		for i := 0; i < len(c.Sets) && of == op.Cell && !c.Counts; i++ {
			all = append(all, c.Sets[i].Value)
		}
		return all
	}
	if _, tried := p.assumed.spends[at]; written && !tried {
		p.assumed.spends[at] = at.SpendsValue(&op, values)
	}
	return written && !p.assumed.spends[at]
}
