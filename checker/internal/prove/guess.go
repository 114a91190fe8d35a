package prove

import (
	"sort"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
)

// A pipeline does the same thing again and again, so the start of its run shows how far each writer can get ahead of each poll.
// It also shows which counters' adds can overtake each other. A pass that guesses the same of the whole run is often the only one that
// is needed. Guesses only take assumptions away, and the pass justifies those that are left as any other does.

// leadKey is the watches of one line on one group, before operations of one family.
type leadKey struct {
	group, slot int32
	family      ops.Family
}

// leads has, for each chain of a group, how many future writes the watches take as candidates.
type leads map[leadKey][]int32

func (p *pass) leadKeyOf(w watch) leadKey {
	return leadKey{w.group.ID, w.slot, p.run.Events.At(w.until).Family}
}

// addLeads adds those of a watch to the counts of the writes before it.
func (p *pass) addLeads(counts []int32, w watch) []int32 {
	if len(p.assumed.leads) > 0 {
		for i, lead := range p.assumed.leads[p.leadKeyOf(w)] {
			counts[i] = min(counts[i]+lead, int32(len(w.group.Chains[i].Writes)))
		}
	}
	return counts
}

const (
	// leastToReview is the fewest events for which a pass stops to review its assumptions.
	leastToReview = 1 << 15
	// mostRestarts bounds the passes that are given up for new guesses.
	mostRestarts = 4
)

// reviewsOf returns the events before which a pass reviews its assumptions. All are early, so that little is lost by starting again.
// Tests replace it, so that short runs have guesses too.
var reviewsOf = func(events record.Time) []record.Time {
	if events < leastToReview {
		return nil
	}
	return []record.Time{events / 32, events / 16, events / 8}
}

func (a *assumptions) hasGuesses() bool { return len(a.leads)+len(a.jumbled) > 0 }

// review makes guesses from the assumptions that the pass can already see to fail, and reports whether there were any.
func (p *pass) review() bool {
	lengthened := p.lengthenLeads()
	return p.findJumbled() || lengthened
}

// findJumbled looks for ordered prefixes that a past add has overtaken, and reports whether it found any.
func (p *pass) findJumbled() (found bool) {
	held := map[*record.AddGroup]*record.Write{}
	for _, use := range p.prefixes {
		group := use.last.AddGroup
		if earlier := held[group]; !use.relied || p.assumed.jumbled[group] || earlier != nil && earlier.Time >= use.last.Time {
			continue
		}
		if !p.isPrefix(use.last, held[group]) {
			p.assumed.jumbled[group], found = true, true
		}
		held[group] = use.last
	}
	return found
}

// lengthenLeads looks among the watches so far for those that a past write has overtaken, and reports whether it found any. It
// passes over a chain whose writer is not yet known to be held back.
func (p *pass) lengthenLeads() (lengthened bool) {
	for _, w := range p.watches[p.reviewed:] {
		key := p.leadKeyOf(w)
		known := p.assumed.leads[key]
		for i, c := range w.group.Chains {
			since := c.Writes[min(countBefore(c, w.until), p.passed[c.ID]):p.passed[c.ID]]
			lead := int32(0)
			if known != nil {
				lead = known[i]
			}
			if int(lead) >= len(since) || p.isAfter(since[lead], w) {
				continue
			}
			if lead += p.firstAfter(since[lead:], w); int(lead) == len(since) {
				continue
			}
			if known == nil {
				known = make([]int32, len(w.group.Chains))
				p.assumed.leads[key] = known
			}
			known[i], lengthened = lead, true
		}
	}
	// The newer watches may not have met their writes yet.
	p.reviewed = sort.Search(len(p.watches), func(i int) bool { return p.watches[i].until > p.now/2 })
	return lengthened
}
