package prove

import (
	"math"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file has wide polls, which load N words in each lap and then look at them all. Such a thread has 2^N states, but once
// one word has a value that sends it round again, the others make no difference. The front end can show that, by going on
// from each later load with a whole range of values at once (protocol.Ranges). So the graph gets one edge for each such
// doomed lap, and one vertex for all the values of a word that let the thread go on.

// vagueness says how far a pass may use states that stand for several. What they lose can cost a proof, but not its soundness.
type vagueness uint8

const (
	mergesValues vagueness = iota // it follows the values that doom no lap as one
	skipsLaps                     // it skips doomed laps
	followsAll
)

// wide is what a pass keeps about the wide poll in hand.
type wide struct {
	// places has the first vertex that loads each cell, among the first placed.
	places map[*machine.Cell]int
	placed int
	ranges map[*machine.Cell]valueRange
	// leadsTo has where the laps through some states end.
	leadsTo map[machine.Thread]machine.Thread
	// skipped says that some lap was, and misses counts the laps since then that turned out not to be doomed.
	skipped bool
	misses  int
	// postponable has a vertex, outside the graph, for each skipped load that is (F12).
	postponable []*vertex
	// onward lists the ways on from the vertex in hand that are in the middle of a lap.
	onward []way
}

// valueRange is the least and the greatest value that a load may return.
type valueRange struct {
	op        machine.Op
	low, high int64
}

type way struct {
	readable
	to machine.Thread
	op machine.Op
}

// These bound the work on a poll that is not of this kind.
const (
	longestLap = 1 << 12
	mostWays   = 8
	manyWays   = 4
	mostMisses = 256
)

func (w *wide) reset() {
	if w.placed > 0 {
		*w = wide{onward: w.onward}
	}
}

// isMidLap reports whether an operation may be the next load of a lap, after that of a vertex.
func (p *pass) isMidLap(v *vertex, next *machine.Op) bool {
	return p.assumed.vagueness != followsAll && next.IsBareLoad() && v.op.IsBareLoad() && next.Cell != v.op.Cell
}

// followLap takes a vertex on in the middle of a lap. If a value that may stay the newest dooms the lap, the poll may not
// end. So that is only worth a try once the graph has begun to spread.
func (p *pass) followLap(t *threadClaims, v *vertex, w way) {
	if (!w.final || len(p.graph.fresh) >= manyWays) && p.wide.misses < mostMisses {
		if end, doomed := p.skipLap(t, v, w); doomed {
			p.wide.skipped, p.wide.misses, p.graph.mayWait = true, 0, true
			p.link(v, w.readable, end, nil)
			return
		}
		p.wide.misses++
	}
	p.wide.onward = append(p.wide.onward, w)
}

// joinOnward links a vertex to its other ways on, or to one state that stands for them all.
func (p *pass) joinOnward(t *threadClaims, v *vertex) {
	onward := p.wide.onward
	p.wide.onward = onward[:0]
	if p.wide.skipped && p.assumed.vagueness == mergesValues && v.op.Result == ops.Number &&
		slices.ContainsFunc(onward, func(w way) bool { return w.to != onward[0].to }) {
		low, high := onward[0].value, onward[0].value
		for _, w := range onward {
			low, high = min(low, w.value), max(high, w.value)
		}
		if merged := v.state.NextWithin(&v.op, low, high); len(merged) == 1 && !p.run.CellOf(v.op.Cell).Opaque {
			t.vague, p.assumed.merged = true, true
			for _, w := range onward {
				p.link(v, w.readable, merged[0], nil)
			}
			return
		}
	}
	for i := range onward {
		p.link(v, onward[i].readable, onward[i].to, &onward[i].op)
	}
}

// skipLap returns the state in which a thread starts its next lap, if that is the same whatever the rest of this one loads.
// The thread is credited with nothing for those loads.
func (p *pass) skipLap(t *threadClaims, v *vertex, first way) (end machine.Thread, doomed bool) {
	ways, op := []machine.Thread{first.to}, first.op
	var passed []machine.Thread
	from := p.placeOf(v.op.Cell)
	for loads := 0; ; loads++ {
		if len(ways) == 1 {
			end = ways[0]
			if known, walked := p.wide.leadsTo[end]; walked {
				end = known
				break
			}
			if p.graph.find(end) != nil || op.Cell != nil && p.placeOf(op.Cell) <= from {
				if loads == 0 {
					return end, false
				}
				break
			}
			if t.vague { // only then do laps run into each other
				passed = append(passed, end)
			}
		}
		if ways = p.loadAny(t, ways, &op); ways == nil || loads == longestLap {
			return end, false
		}
	}
	for _, state := range passed {
		p.wide.leadsTo[state] = end
	}
	if known := p.graph.find(end); known == nil || !known.expanded { // a lap that only comes back has lost nothing
		t.vague, p.assumed.skipped = true, true
	}
	return end, true
}

// loadAny takes some states through their load, with any value that it may return, and sets op to their next operation. It
// returns nil unless they all have the same one.
func (p *pass) loadAny(t *threadClaims, ways []machine.Thread, op *machine.Op) (next []machine.Thread) {
	if !op.IsBareLoad() || !p.spend(ways[0], 1) {
		return nil
	}
	low, high := p.rangeOf(t, ways[0], op)
	if low > high || low < high && p.run.CellOf(op.Cell).Opaque {
		return nil
	}
	for _, state := range ways {
		more := state.NextWithin(op, low, high)
		if more == nil {
			return nil
		}
		for _, to := range more {
			if !slices.Contains(next, to) {
				next = append(next, to)
			}
		}
	}
	*op = next[0].Op()
	if len(next) > mostWays || slices.ContainsFunc(next[1:], func(other machine.Thread) bool { return !op.Equal(new(other.Op())) }) {
		return nil
	}
	return next
}

// rangeOf checks a skipped load as any other, and bounds its value. The thread's claims only grow as the graph does, so once
// for each poll is enough.
func (p *pass) rangeOf(t *threadClaims, at machine.Thread, op *machine.Op) (low, high int64) {
	if known, has := p.wide.ranges[op.Cell]; has && known.op.Equal(op) {
		return known.low, known.high
	}
	v := &vertex{local: local{state: at}, op: *op}
	values := p.readable(nil, t, v)
	p.checkOpaque(t, v, values)
	if p.gap != nil {
		p.blamePool(p.run.CellOf(op.Cell))
		p.assumed.skipped = true // the loads before it may have taught the thread enough
	}
	low, high = math.MaxInt64, math.MinInt64
	for i := range values {
		for n := int64(0); n < values[i].len() && p.spend(at, 1); n++ {
			low, high = min(low, values[i].value(n)), max(high, values[i].value(n))
		}
	}
	p.wide.ranges[op.Cell] = valueRange{*op, low, high}
	if op.Postponable {
		p.wide.postponable = append(p.wide.postponable, v)
		t.vague, p.assumed.skipped = true, true
	}
	return low, high
}

// placeOf says how early in the poll a cell is first loaded.
func (p *pass) placeOf(cell *machine.Cell) int {
	w, g := &p.wide, &p.graph
	if w.placed == 0 {
		w.places, w.ranges, w.leadsTo = map[*machine.Cell]int{}, map[*machine.Cell]valueRange{}, map[machine.Thread]machine.Thread{}
	}
	for ; w.placed < g.size; w.placed++ {
		if _, has := w.places[g.vertices[w.placed].op.Cell]; !has {
			w.places[g.vertices[w.placed].op.Cell] = w.placed
		}
	}
	if place, has := w.places[cell]; has {
		return place
	}
	return math.MaxInt
}
