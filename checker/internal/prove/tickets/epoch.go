package tickets

import (
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
)

// Epoch is adds to one counter that follow each other in the run.
type Epoch struct {
	Adds []*record.Write
	// Before is the epoch before it in its add group, if there is one.
	Before *Epoch

	draws []*draw
	// total is its weight, in units. Where its updates are sums, a ticket is start plus unit for each position.
	total       int32
	start, unit int64
	// holders counts, by position, the facts under which some add covers it.
	holders []int32
}

// draw is an add of an epoch, whether or not its result is used.
type draw struct {
	*record.Write
	epoch *Epoch
	// It covers weight positions. The first is from lowest to highest, and was recorded in the run.
	weight, lowest, highest, recorded int32
	// acquired has the time at which its thread first took in what it read, at each scope.
	acquired [scopes]record.Time
	// exposed is true for as long as its thread may have postponed it (F12).
	exposed bool
}

// ticket returns what the add returns at a position.
func (d *draw) ticket(position int32) int64 {
	e := d.epoch
	if d.AddGroup.Pool && position > 0 { // the updates are all one function, so it does not matter whose came first
		return e.Adds[position-1].Value
	}
	return d.Cell.Wrap(e.start + e.unit*int64(position))
}

// mostPositions bounds the weight of an epoch, in units.
const mostPositions = 1 << 18

// findEpochs cuts up the add groups that have draws. An add of an epoch that it cannot follow is left with a reason.
func (r *replay) findEpochs() {
	var groups []*record.AddGroup
	for w := range r.run.Writes.All {
		if w.Adds && w.Transfer == nil && !r.grouped[w.AddGroup] && (r.survey != nil || r.run.Counters[w.Cell.Cell]) {
			if op := r.run.StateAt(w.Time).Op(); record.MayDraw(&op) {
				r.grouped[w.AddGroup], groups = true, append(groups, w.AddGroup)
				r.drawSites[r.run.StateAt(w.Time).Site()] = true
			}
		}
	}
	order := guessOrder(r.run, groups)
	for _, group := range groups {
		set := group.Adds[0].Cell.Sets[group.Adds[0].Set]
		if set.Cell.IsOpaque(set.Value) || set.Chain == nil && set.Cell.Copy.Garbage() || group.Pool && !r.isUniform(set) {
			continue
		}
		var before *Epoch
		start := set.Value
		for _, adds := range order.cut(group.Adds) {
			e := &Epoch{Adds: adds, Before: before, start: start}
			if before != nil {
				r.Epochs = append(r.Epochs, e)
			}
			r.measure(e)
			before, start = e, adds[len(adds)-1].Value
		}
	}
}

// isUniform reports whether the updates of a set's pool are all one function, which always writes.
func (r *replay) isUniform(set *record.Write) bool {
	first, old := r.run.StateAt(set.AddGroup.Adds[0].Time).Op(), set.Value
	for _, w := range set.AddGroup.Adds {
		op := r.run.StateAt(w.Time).Op()
		if w.Transfer != nil || op.Combiner == nil || op.Combiner != first.Combiner || op.Value != first.Value || w.Value == old || w.Cell.IsOpaque(w.Value) {
			return false
		}
		old = w.Value
	}
	return true
}

func weightOf(w *record.Write) int64 { return w.Mass - w.Chain.MassOf(w.Index) }

// measure works out the positions that each add of an epoch may have.
func (r *replay) measure(e *Epoch) {
	var total int64
	falls := e.Adds[0].Chain.Falls
	for _, w := range e.Adds {
		if w.Chain.Falls != falls || weightOf(w) == 0 {
			return
		}
		e.unit, total = record.GCD(e.unit, weightOf(w)), total+weightOf(w)
	}
	if total/e.unit > mostPositions {
		for _, w := range e.Adds {
			r.tooHeavy[w] = true
		}
		return
	}
	// A thread's own adds come in order, so each leaves room for those of its chain.
	ahead := map[*record.Chain]int32{}
	for _, w := range e.Adds {
		d := &draw{Write: w, epoch: e, weight: int32(weightOf(w) / e.unit), recorded: e.total}
		if w.Chain.Via != ops.Posted {
			d.lowest = ahead[w.Chain]
			ahead[w.Chain] += d.weight
		}
		e.total, e.draws, r.draws[w] = e.total+d.weight, append(e.draws, d), d
	}
	for _, d := range e.draws {
		d.highest = e.total - max(ahead[d.Chain]-d.lowest, d.weight)
	}
	if falls {
		e.unit = -e.unit
	}
}

// holdersOf counts the exact facts under which some add covers a position.
func (e *Epoch) holdersOf(position int32) int {
	if e.holders == nil {
		e.holders = make([]int32, e.total)
	}
	if e.holders[position] == 0 {
		for _, d := range e.draws {
			e.holders[position] += max(0, min(d.highest, position)-max(d.lowest, position-d.weight+1)+1)
		}
	}
	return int(e.holders[position])
}
