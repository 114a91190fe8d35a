package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// A poll that caches its value leaves a thread in several local states, which differ in a variable that it does not look at until
// its next poll. The pass puts those on a shelf, and follows the recorded state in their place, which costs next to nothing.

// shelf is the states that a thread was in at an earlier event. It may now be in any state that the pass has for it, with the
// variables of any of these.
type shelf struct {
	variables machine.Variables
	locals    []local
	// taken is what the thread's was then.
	taken     []reading
	foresight foresight
}

func (t *threadClaims) hasShelved() bool { return t.shelf != nil && len(t.shelf.locals) > 0 }

// shelve puts the exits of the graph on the thread's shelf, if they differ from the recorded state only in variables that it leaves
// alone. That state then stands for them all.
func (p *pass) shelve(t *threadClaims) bool {
	exits := p.graph.exits
	if len(exits) < 2 || t.hasShelved() || p.cover != nil || len(p.assumed.anyOrder) > 0 {
		return false
	}
	here := p.here()
	var variables machine.Variables
	for _, v := range exits {
		if !here.AddDifferences(v.state, &variables) {
			return false
		}
	}
	if !here.Leaves(variables) {
		return false
	}
	if t.shelf == nil {
		t.shelf = &shelf{}
	}
	t.shelf.variables, t.shelf.taken = variables, t.taken
	for _, v := range exits {
		t.shelf.locals = append(t.shelf.locals, v.local)
	}
	return true
}

// outdateShelf drops the shelved readings of the cells that the poll in hand loads, since they are no longer the last.
func (p *pass) outdateShelf(t *threadClaims) {
	for _, v := range p.graph.vertices[:p.graph.size] {
		outdated := func(r reading) bool { return r.cell.Cell == v.op.Cell }
		for i := 0; i < len(t.shelf.locals) && len(v.loads) > 0; i++ {
			if l := &t.shelf.locals[i]; slices.ContainsFunc(l.readings, outdated) {
				l.readings = slices.DeleteFunc(slices.Clone(l.readings), outdated)
			}
		}
	}
}

// unshelve gives the thread its states back, unless all its successors, which have yet to move on, leave their variables alone.
func (p *pass) unshelve(t *threadClaims, e *record.Event) {
	s, carriers := t.shelf, append(p.scratch.carriers[:0], t.locals...)
	if len(carriers) == 0 {
		carriers = append(carriers, successor{local: local{state: p.here()}, result: p.run.ResultOf(e)})
	}
	p.scratch.carriers = carriers
	uses := false
	for i := range carriers {
		uses = uses || !carriers[i].state.Leaves(s.variables)
	}
	if !uses || !p.fits(carriers[0].state, int64(len(carriers)*len(s.locals))) {
		return
	}
	t.locals = t.locals[:0]
	foresees := s.foresight.prepare(s.locals)
	for i := range carriers {
		carrier := &carriers[i]
		for _, shelved := range s.locals {
			t.locals = append(t.locals, *carrier)
			next := &t.locals[len(t.locals)-1]
			if foresees {
				next.foresight = &s.foresight
			}
			next.shelved, next.variables, next.readings = shelved.state, s.variables, append(slices.Clip(shelved.readings), carrier.readings...)
		}
	}
	if len(t.taken) == 0 {
		t.taken = s.taken
	} else {
		t.taken = slices.Concat(s.taken, t.taken)
	}
	s.locals = s.locals[:0]
}
