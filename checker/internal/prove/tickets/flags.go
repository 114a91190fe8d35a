package tickets

import (
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file takes the variants of a thread through its draws and its other accesses to flags. What a load may find is the
// pass's to say, for the recorded state. So a variant has to match that state on any value that the cell ever holds.

// word does a write to flags.
func (r *replay) word(t *thread, uses []use) {
	op, w := uses[0].op, r.run.Writes.At(r.event.Ref)
	switch d := r.draws[w]; {
	case r.survey != nil && d != nil && record.MayDraw(op), r.run.Draws(op):
		r.draw(t, uses, w)
	case r.survey != nil && record.MayDraw(op):
		t.variants = nil
		r.surveyUpdate(op, w)
	case len(t.variants) > 0 && r.run.Looks(op):
		r.update(t, op)
	default:
		r.stepAll(t, r.run.ResultOf(r.event))
	}
}

// draw gives a thread each ticket that an add may return.
func (r *replay) draw(t *thread, uses []use, w *record.Write) {
	d := r.draws[w]
	if d == nil {
		reason := strangeCounter
		if r.tooHeavy[w] {
			reason = tooManyTickets
		}
		r.refuse(r.at(), reason, &guard{})
		return
	}
	d.exposed, t.draws = uses[0].op.Postponable, append(t.draws, d)
	if uses[0].op.Acquires() {
		d.acquire(uses[0].op.Scope, r.now)
	}
	var next successors
	if r.survey == nil {
		next.variants = make([]variant, 0, min(d.highest-d.lowest+1, 1<<8))
	}
	for _, u := range uses {
		for first := d.lowest; first <= d.highest && r.spend(u.state, 1) && r.fits(u.state, len(next.variants)); {
			state, alike := r.afterRun(t, u.variant, u.op, d.ticket(first))
			last := first
			for last < d.highest && d.ticket(last) < d.ticket(last+1) && d.ticket(last+1) <= alike {
				last++
			}
			if drawn := (guard{{d, first, last}}); last-first == d.highest-d.lowest {
				next.add(variant{state, u.guard})
			} else if !drawn.excludes(&u.guard) {
				next.add(variant{state, drawn.and(&u.guard)})
			}
			first = r.survey.positionAfter(d, last)
		}
	}
	r.settle(t, &next)
}

// afterRun is after for a value of flags, and also returns the largest value up to which all lead the same way.
func (r *replay) afterRun(t *thread, v variant, op *machine.Op, value int64) (next machine.Thread, last int64) {
	if op.Waits && !op.Satisfied(value) || !t.hazy && (op.IsLoad() || op.Modify == ops.Add && op.Value != 0) {
		return v.state.NextRun(op, value)
	}
	return r.after(t, v, protocol.Result{Value: value}), value
}

func (d *draw) acquire(scope protocol.Scope, now record.Time) {
	for ; scope < scopes; scope++ {
		if d.acquired[scope] == 0 {
			d.acquired[scope] = now
		}
	}
}

// drawsKept is how many of a thread's latest draws a fence is credited to. To miss one claims less.
const drawsKept = 16

// noteOrdering works out what an operation does for the thread's earlier draws (F5, F12).
func (t *thread) noteOrdering(op *machine.Op, now record.Time) {
	t.draws = t.draws[max(0, len(t.draws)-drawsKept):]
	for i := 0; i < len(t.draws) && op.Family != ops.Exit; i++ { // the winner of a count does not return there
		d := t.draws[i]
		if d.exposed = d.exposed && op.Passes(d.Cell.Cell); op.Family == ops.Ordering && op.Acquires() {
			d.acquire(op.Scope, now)
		}
	}
}

// mostValues bounds the values of a cell that a thread with variants loads.
const mostValues = 1 << 18

// universeOf lists every value that a cell may ever hold, and perhaps more, in order.
func (r *replay) universeOf(at *machine.Cell) []int64 {
	c := r.run.CellOf(at)
	if all, listed := r.universes[c]; listed {
		return all
	}
	var all []int64
	for _, set := range c.Sets {
		if all = append(all, set.Value); set.AddGroup == nil {
			continue
		}
		var lowest, highest, step int64
		for _, w := range set.AddGroup.Adds {
			all, step = append(all, w.Value), record.GCD(step, weightOf(w))
			if w.Chain.Falls {
				lowest -= weightOf(w)
			} else {
				highest += weightOf(w)
			}
		}
		for sum := lowest; sum <= highest && !set.AddGroup.Pool && step > 0; sum += step {
			if all = append(all, c.Wrap(set.Value+sum)); len(all) > mostValues {
				r.refuse(r.at(), strangePoll, &guard{})
				return nil
			}
		}
	}
	slices.Sort(all)
	r.universes[c] = slices.Compact(all)
	return r.universes[c]
}

// eachRun calls visit for each stretch of some values that leads a variant one way.
func (r *replay) eachRun(t *thread, v variant, op *machine.Op, values []int64, visit func(next machine.Thread, run []int64)) {
	for len(values) > 0 && r.spend(v.state, 1) {
		next, last := r.afterRun(t, v, op, values[0])
		count := max(1, sort.Search(len(values), func(i int) bool { return values[i] > last }))
		visit(next, values[:count])
		values = values[count:]
	}
}

// valuesThat lists the values after which an operation on a word writes, or else those after which it does not.
func (r *replay) valuesThat(op *machine.Op, write bool) []int64 {
	all := r.universeOf(op.Cell)
	if always := op.Modify == ops.Add && op.Value != 0; op.IsLoad() || always {
		if always == write {
			return all
		}
		return nil
	}
	return slices.DeleteFunc(slices.Clone(all), func(value int64) bool {
		_, writes := op.Apply(value)
		return writes != write
	})
}

// update takes a thread's variants through a read-modify-write that is no draw. The recorded state must ignore its result.
func (r *replay) update(t *thread, op *machine.Op) {
	values, recorded := r.valuesThat(op, true), r.state.Next(r.run.ResultOf(r.event))
	r.eachRun(&thread{}, variant{state: r.state}, op, values, func(next machine.Thread, _ []int64) {
		if next != recorded {
			r.refuse(r.at(), strangePoll, &guard{})
		}
	})
	var next successors
	for _, v := range t.variants {
		r.eachRun(t, v, op, values, func(state machine.Thread, _ []int64) { next.add(variant{state, v.guard}) })
	}
	r.settle(t, &next)
}

// vertex is a state that loads may take the recorded state to.
type vertex struct {
	op    machine.Op
	loads []load
	// sources lists the vertices with a load that leads here, and leads says that loads lead on from here to the event.
	sources []*vertex
	leads   bool
}

type load struct {
	values []int64
	to     *vertex
}

// mostVertices bounds the states in the graph of one poll.
const mostVertices = 1 << 16

// graphOf returns the first and the last of the states that loads may take a recorded state through, up to the event in hand.
func (r *replay) graphOf(from machine.Thread) (first, last *vertex) {
	vertices, queue := map[machine.Thread]*vertex{from: {}}, []machine.Thread{from}
	for ; len(queue) > 0 && r.obstacle == nil; queue = queue[1:] {
		v := vertices[queue[0]]
		if v.op = queue[0].Op(); r.run.ChoosesFreely(queue[0], &v.op) {
			r.refuse(queue[0], strangePoll, &guard{})
		}
		if !r.run.Looks(&v.op) {
			continue
		}
		r.eachRun(&thread{}, variant{state: queue[0]}, &v.op, r.valuesThat(&v.op, false), func(next machine.Thread, values []int64) {
			if recorded, is := r.Peeks[Peek{r.now, queue[0]}]; is {
				next = recorded
			}
			to := vertices[next]
			if to == nil {
				to = &vertex{}
				vertices[next], queue = to, append(queue, next)
			}
			v.loads, to.sources = append(v.loads, load{values, to}), append(to.sources, v)
		})
		if len(vertices) > mostVertices {
			r.refuse(from, strangePoll, &guard{})
		}
	}
	last = vertices[r.state]
	if last == nil {
		r.refuse(from, strangePoll, &guard{})
	}
	for pending := []*vertex{last}; len(pending) > 0 && r.obstacle == nil; pending = pending[1:] {
		if v := pending[0]; !v.leads {
			v.leads, pending = true, append(pending, v.sources...)
		}
	}
	return vertices[from], last
}

// crossPoll takes a thread's variants through its loads, in step with the recorded state. The pass shows that those can
// only lead that state to the event in hand, so the paths that lead elsewhere are never taken.
func (r *replay) crossPoll(t *thread, from machine.Thread) {
	type pair struct {
		at    *vertex
		state machine.Thread
	}
	first, last := r.graphOf(from)
	var next successors
	seen := map[pair]bool{}
	for _, v := range t.variants {
		clear(seen)
		for pending := []pair{{first, v.state}}; len(pending) > 0 && r.obstacle == nil; pending = pending[1:] {
			p := pending[0]
			if p.at == last {
				next.add(variant{p.state, v.guard})
			}
			if len(p.at.loads) == 0 {
				continue
			}
			if op := p.state.Op(); !op.Equal(&p.at.op) {
				r.survey.blameAddress(&op, &p.at.op, &v.guard)
				r.refuse(p.state, t.mismatch(), &v.guard)
			}
			for _, l := range p.at.loads {
				if !l.to.leads {
					continue
				}
				r.eachRun(t, variant{p.state, v.guard}, &p.at.op, l.values, func(state machine.Thread, _ []int64) {
					if after := (pair{l.to, state}); !seen[after] && r.fits(state, len(seen)) {
						seen[after], pending = true, append(pending, after)
					}
				})
			}
		}
	}
	r.settle(t, &next)
}

// Peek is an add of nothing, in the poll before an event, at a line that otherwise draws. It is a load, whose result is no
// ticket. So the variants go on from it with every value of its cell, and the recorded state as it did in the run.
type Peek struct {
	Before record.Time
	At     machine.Thread
}

// notePeek is for a load, which may be a peek.
func (r *replay) notePeek(t *thread) {
	op := r.state.Op()
	if op.Modify != ops.Add || op.Unused || !r.drawSites[r.state.Site()] {
		return
	}
	if r.survey != nil {
		r.survey.plan.Counters[op.Cell] = true
	} else if r.run.Counters[op.Cell] {
		t.peeks = append(t.peeks, [2]machine.Thread{r.state, r.state.Next(r.run.ResultOf(r.event))})
	}
}

// startPeeks gives a thread variants from the start of its poll, if that has peeks.
func (r *replay) startPeeks(t *thread, from machine.Thread) {
	for _, peek := range t.peeks {
		r.Peeks[Peek{r.now, peek[0]}] = peek[1]
	}
	if len(t.peeks) > 0 && len(t.variants) == 0 {
		t.variants = []variant{{state: from}}
	}
	t.peeks = nil
}
