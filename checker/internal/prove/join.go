package prove

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/clock"
)

// This file combines the clocks of views. The threads of a block mostly learn from those of one other block, so it remembers
// its results: the first thread pays for the join, and all of them share it.

// operand is what one snapshot's clocks bring to a join.
type operand struct {
	*clocks
	passes laneSet
	// heldBack is the rank whose stores pass only if they are flushed, if any.
	heldBack slotRange
}

// mostRecalled is the most operands of a join that is remembered.
const mostRecalled = 4

// question is the operands of a join, or the first operand and two lanes of views.raised.
type question struct {
	operands [mostRecalled]operand
	to, from lane
}

type answer struct {
	question
	result *clocks
}

type joiner struct {
	operands []operand
	made     uint32
	// answers is a cache, in which a question has one place.
	answers []answer
	// inputs has the operands of one lane's join, and of the lane before, which often has the same.
	inputs [2]struct {
		clocks []*clock.Clock
		points []clock.Point
	}
}

// addOperand leaves out one that is empty, or that a recent one covers.
func (j *joiner) addOperand(o operand) {
	if o.clocks == emptyView.clocks {
		return
	}
	for i := max(0, len(j.operands)-mostRecalled); i < len(j.operands); i++ {
		if other := &j.operands[i]; other.covers(&o) {
			return
		} else if o.covers(other) {
			*other = o
			return
		}
	}
	j.operands = append(j.operands, o)
}

// joinOnly makes all of some clocks the one operand.
func (v *views) joinOnly(c *clocks) {
	v.operands = append(v.operands[:0], operand{clocks: c, passes: v.lanesInUse()})
}

func (o *operand) covers(other *operand) bool {
	return o.clocks == other.clocks && other.passes&^o.passes == 0 &&
		(o.heldBack == other.heldBack || !other.passes.has(stores))
}

// answerTo returns the place of a question in the cache. Its result is nil if it has to be worked out.
func (v *views) answerTo(q *question) *answer {
	const largestCache = 1 << 10
	if v.answers == nil {
		v.answers = make([]answer, min(len(v.pes), largestCache))
	}
	hash := uint32(q.to)
	for i := 0; i < mostRecalled && q.operands[i].clocks != nil; i++ {
		hash = (hash + q.operands[i].number) * 0x9e3779b1
	}
	a := &v.answers[uint64(hash)*uint64(len(v.answers))>>32]
	if a.question != *q {
		*a = answer{question: *q}
	}
	return a
}

// recallOrJoin returns the join of the operands.
func (v *views) recallOrJoin() *clocks {
	switch first := v.operands; {
	case len(first) == 0:
		return emptyView.clocks
	case len(first) == 1 && first[0].passes == v.lanesInUse() && first[0].heldBack == slotRange{}:
		return first[0].clocks
	case len(first) > mostRecalled:
		return v.joinClocks(nil)
	}
	slices.SortFunc(v.operands, func(a, b operand) int { return cmp.Compare(a.number, b.number) })
	var q question
	copy(q.operands[:], v.operands)
	a := v.answerTo(&q)
	if a.result == nil {
		a.result = v.joinClocks(nil)
	}
	return a.result
}

// joinClocks returns the join of the operands and some points, whose slots must ascend.
func (v *views) joinClocks(points []point) *clocks {
	var result [lanes]*clock.Clock
	var previous *clock.Clock
	inUse := v.lanesInUse()
	for l := range lanes {
		if !inUse.has(l) {
			continue
		}
		in, before := &v.inputs[0], &v.inputs[1]
		*in, *before = *before, *in
		in.clocks, in.points = v.clocksIn(l, in.clocks[:0]), in.points[:0]
		for _, p := range points {
			if p.lanes.has(l) {
				in.points = append(in.points, clock.Point{Slot: p.slot, Time: p.at})
			}
		}
		if l == caused || !slices.Equal(in.clocks, before.clocks) || !slices.Equal(in.points, before.points) {
			previous = v.space.Join(in.clocks, in.points)
		}
		result[l] = previous
	}
	return v.clocksOf(&result)
}

func (v *views) clocksIn(l lane, into []*clock.Clock) []*clock.Clock {
	for i := range v.operands {
		o := &v.operands[i]
		if !o.passes.has(l) {
			continue
		}
		c := o.byLane[l]
		if l == stores && o.heldBack != (slotRange{}) {
			c = v.space.Splice(c, o.byLane[flushed], o.heldBack.first, o.heldBack.end)
		}
		if c != nil && (len(into) == 0 || into[len(into)-1] != c) {
			into = append(into, c)
		}
	}
	return into
}

// clocksOf returns clocks with these lanes, which are those of a last operand if possible.
func (j *joiner) clocksOf(byLane *[lanes]*clock.Clock) *clocks {
	for _, o := range j.operands[max(0, len(j.operands)-mostRecalled):] {
		if o.byLane == *byLane {
			return o.clocks
		}
	}
	j.made++
	return &clocks{*byLane, j.made}
}

// raised returns the clocks with one lane brought up to another for a range of threads.
func (v *views) raised(c *clocks, to, from lane, within slotRange) *clocks {
	q := question{operands: [mostRecalled]operand{{clocks: c, heldBack: within}}, to: to, from: from}
	a := v.answerTo(&q)
	if a.result == nil {
		byLane := c.byLane
		byLane[to] = v.space.Splice(byLane[to], byLane[from], within.first, within.end)
		v.joinOnly(c)
		a.result = v.clocksOf(&byLane)
	}
	return a.result
}
