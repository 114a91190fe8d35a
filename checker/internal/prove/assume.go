package prove

import (
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// assumptions is what a pass takes for granted about future writes. At first that is everything that the run showed.
// Each pass ends by withdrawing what it cannot justify, and a pass that withdraws nothing is a proof.
type assumptions struct {
	// early counts the writes of each chain that may be made before a watch is over. For a watch that is not listed,
	// those are the past ones, and as many more as its leads say.
	early map[watchKey][]int32
	leads leads
	// overtaken holds the adds that later ones of their add group may overtake.
	overtaken map[*record.Write]bool
	// jumbled holds the add groups of which any add may be overtaken. Like leads, it is a guess from the start of the run.
	jumbled map[*record.AddGroup]bool
	// unsubsumed holds the pairs of sets of which the later may carry less.
	unsubsumed map[[2]*record.Write]bool
	// loose holds the mbarriers whose arrivals may come a phase early.
	loose map[*record.Mbarrier]bool
	// spends is no assumption. It spares later passes the work of machine.Thread.SpendsValue.
	spends map[machine.Thread]bool
	// Nor is rejected, which has a value with which the state of a Load leads back to itself.
	rejected map[record.Time]int64
	// Nor are these: how the passes go about it, and what they have done to wide polls and throngs.
	*approach
	merged, skipped, thronged bool
}

func newAssumptions(a *approach) *assumptions {
	return &assumptions{
		approach: a,
		early:    map[watchKey][]int32{}, leads: leads{}, jumbled: map[*record.AddGroup]bool{}, overtaken: map[*record.Write]bool{}, unsubsumed: map[[2]*record.Write]bool{},
		loose: map[*record.Mbarrier]bool{}, spends: map[machine.Thread]bool{}, rejected: map[record.Time]int64{},
	}
}

func (a *assumptions) mayBeOvertaken(add *record.Write) bool {
	return a.jumbled[add.AddGroup] || a.overtaken[add]
}

// watch is a thread's reading of a group of writes before one of its events.
type watch struct {
	group *record.Group
	slot  int32
	until record.Time
}

type watchKey struct {
	group int32
	until record.Time
}

func (w watch) key() watchKey { return watchKey{w.group.ID, w.until} }

// candidates counts the writes of each chain that may be made before the thread's current event.
func (p *pass) candidates(t *threadClaims, g *record.Group) []int32 {
	if len(g.Chains) == 0 {
		return nil
	}
	w := watch{g, t.slot, p.now}
	if s := p.floorIn(t, g); s.watched != p.now {
		s.watched, p.watches = p.now, append(p.watches, w)
	}
	if counts, listed := p.assumed.early[w.key()]; listed {
		return counts
	}
	return p.addLeads(p.past(g), w)
}

// prefixUse is a read of a counter whose value is the sum of its adds up to last. Those are an ordered prefix if all the
// later adds are sure to come after them; then no value so large can leave one of them out.
type prefixUse struct {
	last  *record.Write
	watch watchKey
	// relied is false if there were no other candidates, so that the prefix only matters if that changes.
	relied bool
}

// assumePrefix returns the last add of the prefix that has a given mass, if there may be one and it is needed.
func (p *pass) assumePrefix(group *record.AddGroup, mass int64, needed bool) *record.Write {
	at := sort.Search(len(group.Adds), func(i int) bool { return group.Adds[i].Total >= mass })
	if mass == 0 || group.Falls || at == len(group.Adds) {
		return nil
	}
	last := group.Adds[at]
	if last.Total != mass || last.Time >= p.now || p.assumed.mayBeOvertaken(last) {
		return nil
	}
	if p.prefixes = append(p.prefixes, prefixUse{last, watchKey{group.ID, p.now}, needed}); !needed {
		return nil
	}
	return last
}

// subsumption says that a set, and the rest of its chain, come after an earlier one and bring a reader all that it does.
type subsumption struct {
	reader  *threadClaims
	earlier alternative
	later   *record.Write
}

func (c subsumption) pair() [2]*record.Write { return [2]*record.Write{c.earlier.Write, c.later} }

// assumeSubsumed reports whether a subsumption holds or, if its later set is future, may be assumed to.
func (p *pass) assumeSubsumed(c subsumption) bool {
	if c.later.Time < p.now {
		return p.subsumes(c)
	}
	if p.assumed.unsubsumed[c.pair()] {
		return false
	}
	p.subsumptions = append(p.subsumptions, c)
	return true
}

func (p *pass) subsumes(c subsumption) bool {
	if !p.comesAfter(c.later, c.earlier.Write) {
		return false
	}
	less, more := p.gainFrom(c.reader, c.earlier), p.gainFrom(c.reader, alternative{c.later, false})
	for scope := range scopes { // what is offered at a wider scope is the easier to miss, so only the same one will do
		if !p.includes(more.offered[scope], less.offered[scope]) {
			return false
		}
	}
	for _, d := range less.deliveries {
		by := observer{snapshot: snapshot{base: p.join(more.offered[protocol.Sys]...)}, home: p.author(c.later).Home}
		if c.later.Transfer != nil {
			by = p.writerOf(c.later)
		}
		if x := c.earlier.Transfer; x != nil && !p.seesTransfer(by, p.laneOf(x.Channel), x, itself) || p.carriesFencedStores(d) {
			return false
		}
	}
	return p.includes(more.causes, less.causes)
}

// justify withdraws the assumptions that the finished pass does not bear out, and reports whether there were none.
func (p *pass) justify() bool {
	justified := !p.loosened
	for _, w := range p.watches {
		if p.run.Program.Interrupted() {
			return false
		}
		justified = p.justifyWatch(w) && justified
	}
	for _, c := range p.subsumptions {
		if p.scratch.reset(); p.run.Program.Interrupted() || !p.subsumes(c) {
			p.assumed.unsubsumed[c.pair()], justified = true, false
		}
	}
	slices.SortFunc(p.prefixes, func(a, b prefixUse) int { return int(a.last.Time - b.last.Time) })
	held := map[*record.AddGroup]*record.Write{}
	for _, use := range p.prefixes {
		last := use.last
		if _, widened := p.assumed.early[use.watch]; !use.relied && !widened || held[last.AddGroup] == last {
			continue
		}
		if p.assumed.overtaken[last] || p.run.Program.Interrupted() || !p.isPrefix(last, held[last.AddGroup]) {
			p.assumed.overtaken[last], justified = true, justified && !use.relied
		} else {
			held[last.AddGroup] = last
		}
	}
	return justified
}

// justifyWatch checks that each chain's first write that was left out comes after the watch, and so all the rest do.
func (p *pass) justifyWatch(w watch) bool {
	counts, justified := p.assumed.early[w.key()], true
	if counts == nil {
		p.scratch.reset()
		counts = p.scratch.counts.make(len(w.group.Chains))
		for i, c := range w.group.Chains {
			counts[i] = countBefore(c, w.until)
		}
		p.addLeads(counts, w)
	}
	for i, c := range w.group.Chains {
		if rest := c.Writes[counts[i]:]; len(rest) > 0 && !p.isAfter(rest[0], w) {
			counts[i], justified = counts[i]+p.firstAfter(rest, w), false
		}
	}
	if !justified {
		p.assumed.early[w.key()] = slices.Clone(counts)
	}
	return justified
}

// isAfter reports whether a past write is sure to be made after a watch is over.
func (p *pass) isAfter(write *record.Write, w watch) bool {
	return p.time(p.made[write.ID].snapshot(), caused, w.slot) >= w.until
}

// firstAfter returns the index of such a write among some of a chain, or their number. Clocks forget, so it looks for the nearest.
func (p *pass) firstAfter(writes []*record.Write, w watch) int32 {
	end := 1
	for end < len(writes) && !p.isAfter(writes[end], w) {
		end *= 2
	}
	return int32(sort.Search(min(end, len(writes)), func(n int) bool { return p.isAfter(writes[n], w) }))
}

// isPrefix checks that each chain's first add after last comes after all the adds up to it. Those up to an earlier
// prefix that holds need no checking. It looks only at past adds, which at the end of a pass are all.
func (p *pass) isPrefix(last, earlier *record.Write) bool {
	adds := last.AddGroup.Adds
	count := func(w *record.Write) int {
		return sort.Search(len(adds), func(i int) bool { return adds[i].Time > w.Time })
	}
	within := adds[:count(last)]
	if earlier != nil {
		within = within[count(earlier):]
	}
	for _, c := range last.AddGroup.Chains {
		next := countBefore(c, last.Time+1)
		if next >= p.passed[c.ID] {
			continue
		}
		by := p.writerOf(c.Writes[next])
		for _, w := range slices.Backward(within) {
			if !p.seesWrite(by, caused, w) {
				return false
			}
		}
	}
	return true
}
