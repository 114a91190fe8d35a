package prove

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// foresight is where a cached poll's next load leads with the values that it is likely to find: those that the thread may have
// cached, and one more. It is worked out with the thread's successors, so another core may do it.
type foresight struct {
	cell *machine.Cell
	// from is the state that loads the cell. Until there is one, the ways have only their values.
	from machine.Thread
	ways []way
}

// mostForeseen bounds its values.
const mostForeseen = 16

// prepare picks the values from the readings of some states, and reports whether there are any.
func (f *foresight) prepare(locals []local) bool {
	f.from, f.ways = machine.Thread{}, f.ways[:0]
	var cell *record.Cell
	var first, last int32
	for _, l := range locals {
		for _, r := range l.readings {
			if cell == nil && !r.cell.Counts {
				cell, first = r.cell, r.sources[0].set
			}
			if r.cell == cell {
				first, last = min(first, r.sources[0].set), max(last, r.sources[len(r.sources)-1].set)
			}
		}
	}
	if cell == nil || last-first+2 > mostForeseen {
		return false
	}
	f.cell = cell.Cell
	for _, set := range cell.Sets[first:min(int(last)+2, len(cell.Sets))] {
		f.ways = append(f.ways, way{readable: readable{value: set.Value}})
	}
	return true
}

// explore fills in the ways that are short, if a state is the first to load the cell.
func (f *foresight) explore(from machine.Thread, op *machine.Op) {
	if op.Cell != f.cell || !op.IsBareLoad() || f.from != (machine.Thread{}) {
		return
	}
	f.from = from
	for i := range f.ways {
		w := &f.ways[i]
		if next, found := from.Foresee(op, w.value); found {
			w.to = next
			next.LoadOp(&w.op)
		}
	}
}

// foreseen returns the ways on from a state that have been worked out.
func (t *threadClaims) foreseen(from machine.Thread) []way {
	if t.shelf == nil || t.shelf.foresight.from != from {
		return nil
	}
	return t.shelf.foresight.ways
}

func wayOf(ways []way, value int64) *way {
	for i := range ways {
		if ways[i].value == value && ways[i].to != (machine.Thread{}) {
			return &ways[i]
		}
	}
	return nil
}
