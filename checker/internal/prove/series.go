package prove

import (
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
)

// series is values that a read may return, in ascending order but for wrapping. A writer that nothing holds back gives
// each read as many values as it has writes, so those that lead the same way are followed together, as a run.
type series struct {
	// sets, if not nil, are the writes of one chain, or a single write.
	sets []*record.Write

	// Otherwise the values are that of set plus count sums of its adds: first, and so on by step.
	set                *record.Write
	first, step, count int64
	// low is what every sum includes. The sums from lowestFinal to highestFinal may stay the newest.
	low                       masses
	lowestFinal, highestFinal int64
}

// appendLiveSets is liveSets, cut into series.
func appendLiveSets(values []series, c *record.Cell, gone floorBound, counts []int32) []series {
	if !gone.moved {
		values = append(values, series{sets: c.Sets[:1]})
	}
	for i, chain := range c.Group.Chains {
		from, drops := gone.counts[i], chain.Drops()
		for drop, _ := slices.BinarySearch(drops, from+1); from < counts[i]; drop++ {
			to := counts[i]
			if drop < len(drops) {
				to = min(to, drops[drop])
			}
			values, from = append(values, series{sets: chain.Writes[from:to]}), to
		}
	}
	return values
}

func (s *series) len() int64 { return s.count + int64(len(s.sets)) }

func (s *series) sum(i int64) int64 { return s.first + i*s.step }

func (s *series) value(i int64) int64 {
	if s.sets != nil {
		return s.sets[i].Value
	}
	return s.set.Cell.Wrap(s.set.Value + s.sum(i))
}

// shortSeries is how many values are quicker to try than to find runs among.
const shortSeries = 3

// run returns the index of the last value that leads a vertex the same way as the one at first, and where to, if it
// had to find out.
func (s *series) run(v *vertex, first int64) (next machine.Thread, last int64) {
	// Whether any other update writes, and what, depends on the value.
	if s.len()-first <= shortSeries || !v.op.IsLoad() && (v.op.Modify != ops.Add || v.op.Value == 0 || s.sets != nil) {
		return next, first
	}
	next, highest := v.state.NextRun(&v.op, s.value(first))
	if s.sets != nil {
		return next, int64(sort.Search(len(s.sets), func(i int) bool { return s.sets[i].Value > highest })) - 1
	}
	return next, first + int64(min(uint64(highest-s.value(first))/uint64(s.step), uint64(s.count-1-first)))
}

// endsOfRun returns one or two values that between them claim no more than any value of a run does.
func (p *pass) endsOfRun(s *series, first, last int64) (ends [2]readable, count int) {
	if s.sets != nil { // the first set of a chain speaks for the later ones, and the last is the likeliest to be the newest
		for i, set := range [...]*record.Write{s.sets[first], s.sets[last]} {
			ends[i] = readable{source{set: set.Set}, set.Value, p.mayBeNewest(set)}
		}
		return ends, 1 + int(min(1, last-first))
	}
	lowest, highest := s.sum(first), s.sum(last)
	ends[0] = readable{
		source: source{s.set.Set, s.low.atLeast(masses{lowest + s.low[1], s.low[0] - highest})},
		value:  s.value(first),
		final:  p.mayBeNewest(s.set) && highest >= s.lowestFinal && lowest <= s.highestFinal,
	}
	return ends, 1
}
