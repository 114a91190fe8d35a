package prove

import (
	"math"
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A counter is a cell that some write adds to. Its sets must come in one order, with each add between the same two of
// them in every execution. A value is then a set's, plus some of the adds of its add group.

// masses has the weight of some positive adds, then that of some negative ones.
type masses [2]int64

func direction(c *record.Chain) int {
	if c.Falls {
		return 1
	}
	return 0
}

func massOf(g *record.Group, counts []int32) masses {
	var m masses
	for i, c := range g.Chains {
		m[direction(c)] += c.MassOf(counts[i])
	}
	return m
}

func (m masses) atLeast(other masses) masses { return masses{max(m[0], other[0]), max(m[1], other[1])} }

// addBounds is the part of a floorBound that only an add group has.
type addBounds struct {
	// least bounds the adds at or before the thread's floor, whichever they are.
	least masses
	// read has, for each chain, how many adds the thread has already been credited with: by any read, and by acquiring.
	read [2][]int32
}

// included brings the thread's floorBound of an add group up to date.
func (p *pass) included(t *threadClaims, group *record.AddGroup) *floorBound {
	s := p.floorIn(t, &group.Group)
	p.extend(s.counts, t.observer(), &group.Group, stale)
	return s
}

const unorderedReset = "a counter is not sure to be set and added to in one order"

// checkAdd checks that an add goes after the set that it followed in the run.
func (p *pass) checkAdd(t *threadClaims, o observer, w *record.Write, f freshness) {
	set := w.Cell.Sets[w.Set]
	if w.AddGroup.Pool && w.Chain.Via == ops.Direct && p.memory != protocol.Sequential { // it may only load, and a stale value
		f = stale
	}
	if set.Chain != nil && !p.seesWrite(o, f.laneFor(set.Chain), set) {
		p.unordered(p.here(), set.Time, unorderedReset)
	}
	if w.Transfer == nil {
		s := p.boundIn(t, &w.AddGroup.Group)
		s.least[direction(w.Chain)] += w.Mass - w.Chain.MassOf(w.Index)
	}
}

// checkReset checks that a set goes after the one before it, and after all of that one's adds.
func (p *pass) checkReset(t *threadClaims, o observer, w *record.Write, f freshness) {
	previous := w.Cell.Sets[w.Set-1]
	if previous.Chain != nil && !p.comesAfter(w, previous) {
		p.unordered(p.here(), previous.Time, unorderedReset)
	}
	if previous.AddGroup == nil {
		return
	}
	counts := p.scratch.counts.clone(p.included(t, previous.AddGroup).counts)
	p.extend(counts, o, &previous.AddGroup.Group, f)
	for i, chain := range previous.AddGroup.Chains {
		if p.gap == nil && int(counts[i]) < len(chain.Writes) {
			p.unordered(p.here(), chain.Writes[counts[i]].Time, unorderedReset)
		}
	}
}

// appendSums appends what a read may find in a set and its add group.
func (p *pass) appendSums(values []series, t *threadClaims, set *record.Write, f freshness) []series {
	if all := p.throngOf(set.AddGroup); all != nil {
		return append(values, p.sumsOfThrong(t, set, all))
	}
	g := &set.AddGroup.Group
	s, present := p.included(t, set.AddGroup), p.candidates(t, g)
	sure := s.counts
	if f != stale {
		sure = p.scratch.counts.clone(sure)
		p.extend(sure, t.observer(), g, f)
	}
	high, landed := massOf(g, present), massOf(g, p.past(g))
	sums := series{set: set, low: s.least, lowestFinal: landed[0] - high[1], highestFinal: high[0] - landed[1]}
	if rise := p.assumeCountdown(set.AddGroup, sure, present); rise != nil {
		// A value has no add past the rise, or has all up to it. Only the second kind can stay the newest.
		before, early := make([]int32, len(sure)), sums
		for i, c := range g.Chains {
			before[i] = max(sure[i], countBefore(c, rise.Time+1))
		}
		early.lowestFinal, early.highestFinal = math.MaxInt64, math.MinInt64
		values, sure = appendSumsBetween(values, early, sure, before), before
	}
	return appendSumsBetween(values, sums, sure, present)
}

// assumeCountdown returns a group's last rise, if it is past, a read is not sure to include it, and the falls that follow it in
// the run may be assumed to do so in every execution. Without that, a counter that is raised and then counted down may seem negative.
func (p *pass) assumeCountdown(group *record.AddGroup, sure, present []int32) (rise *record.Write) {
	if !group.Falls {
		return nil
	}
	var lastFall record.Time
	for i, c := range group.Chains {
		if sure[i] >= present[i] {
			continue
		}
		if last := c.Writes[present[i]-1]; c.Falls {
			lastFall = max(lastFall, last.Time)
		} else if rise == nil || last.Time > rise.Time {
			rise = last
		}
	}
	if rise == nil || rise.Time >= p.now || lastFall < rise.Time || p.assumed.mayBeOvertaken(rise) {
		return nil
	}
	p.prefixes = append(p.prefixes, prefixUse{rise, watchKey{group.ID, p.now}, true})
	return rise
}

// share is what a value of a counter is sure to include of one chain.
type share struct {
	// all is how many of its first adds are included. reach says that the add of that number, or a later one, is.
	all, reach int32
}

// shares works out, from how much a value includes, which adds it does. A chain must supply whatever the other
// candidates cannot.
func (p *pass) shares(group *record.AddGroup, present []int32, least masses) []share {
	high, shares := massOf(&group.Group, present), p.scratch.shares.make(len(group.Chains))
	prefix := p.assumePrefix(group, least[0], high[0] > least[0])
	for i, c := range group.Chains {
		slack, s := high[direction(c)]-least[direction(c)], &shares[i]
		needed := c.MassOf(present[i]) - slack
		s.reach = int32(sort.Search(int(present[i]), func(n int) bool { return c.MassOf(int32(n)) >= needed }))
		if slack < c.Lightest || c.Via != ops.Posted || c.QP.Set && !c.Overtakable { // all are needed, or they land in order
			s.all = s.reach
		}
		if prefix != nil && c.Lightest > 0 {
			s.all = max(s.all, countBefore(c, prefix.Time+1))
		}
		s.reach = max(s.reach, s.all)
		s.all = min(s.all, p.passed[c.ID])
	}
	p.work += int64(len(shares))
	return shares
}

// addFromGroup adds to a gain what the adds in a value carry. If the thread is sure to read from this group,
// then read is its count of the adds that it has been credited with, and the floorBound is brought up to date.
func (p *pass) addFromGroup(l *gain, t *threadClaims, group *record.AddGroup, least masses, read []int32) {
	s, present := p.included(t, group), p.candidates(t, &group.Group)
	shares := p.shares(group, present, least)
	reached := p.scratch.counts.make(len(shares))
	if len(shares) > fewAdds && read != nil { // so that the lists do not grow a step at a time
		l.causes, l.deliveries = slices.Grow(l.causes, len(shares)), slices.Grow(l.deliveries, len(shares))
	}
	for i, c := range group.Chains {
		var credited int32
		all, reach := shares[i].all, shares[i].reach
		reached[i] = max(reach, s.counts[i])
		if read != nil {
			credited = max(read[i], s.read[1][i])
			read[i] = max(read[i], all)
		}
		if reach > credited {
			p.addFrom(l, t, c, reach-1, reach == all || reach == present[i])
		}
		for n := credited; n < all-1 && c.Via == ops.Posted; n++ {
			p.addFrom(l, t, c, n, true)
		}
		if read != nil && all > s.counts[i] {
			l.floors = append(l.floors, c.Writes[s.counts[i]:all]...)
			s.counts[i] = all
		}
	}
	if read != nil {
		s.least = s.least.atLeast(least)
	}
	if massOf(&group.Group, reached)[0] < least[0] {
		p.addOneMore(l, t, group, reached, present)
	}
}

// addOneMore adds what every chain's next add carries, when those that are accounted for do not make up the value.
func (p *pass) addOneMore(l *gain, t *threadClaims, group *record.AddGroup, reached, present []int32) {
	var common *gain
	for i, c := range group.Chains {
		if c.Falls || reached[i] >= present[i] {
			continue
		}
		next := p.scratch.gain()
		p.addFrom(next, t, c, reached[i], reached[i]+1 == present[i])
		if common = p.shared(common, next); len(common.causes) == 0 {
			return
		}
	}
	if common != nil {
		l.add(common)
	}
}
