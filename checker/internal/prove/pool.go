package prove

import (
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the reads of pools, which package record describes, and of opaque values (X6).

// appendPooled appends the one value that a read finds in a set and its pool, or fails.
func (p *pass) appendPooled(values []series, t *threadClaims, v *vertex, set *record.Write, f freshness) []series {
	pool, value := set.AddGroup, set.Value
	if staysOpaque := set.Cell.IsOpaque(value) && !pool.Swaps; !staysOpaque || v.op.RacesOnOpaque() {
		if doubtful := p.doubtfulIn(t, pool, f); doubtful != nil {
			p.exposed(access{at: v.state}, doubtful, "some of its updates and not others")
			return values
		}
		if past := sort.Search(len(pool.Adds), func(i int) bool { return pool.Adds[i].Time >= p.now }); past > 0 {
			if value = pool.Adds[past-1].Value; !pool.Adds[past-1].Fixed {
				p.fail(gap{at: v.state, reason: "the value of " + set.Cell.Span().Name() + " depends on the order of its updates", late: []record.Time{pool.Adds[0].Time}})
			}
		}
	}
	sum := value - set.Value
	return append(values, series{set: set, first: sum, step: 1, count: 1, lowestFinal: sum, highestFinal: sum})
}

// doubtfulIn returns an update of a pool that a read may or may not include, if there is one.
func (p *pass) doubtfulIn(t *threadClaims, pool *record.AddGroup, f freshness) *record.Write {
	sure, present := slices.Clone(p.included(t, pool).counts), p.candidates(t, &pool.Group)
	p.extend(sure, t.observer(), &pool.Group, f)
	for i, chain := range pool.Chains {
		if sure[i] < present[i] {
			return chain.Writes[sure[i]]
		}
	}
	return nil
}

// checkOpaque checks that a load has no choice of writes if one of them is opaque.
func (p *pass) checkOpaque(t *threadClaims, v *vertex, values []series) {
	c := p.run.CellOf(v.op.Cell)
	if !c.Opaque || !v.op.RacesOnOpaque() || p.memory == protocol.Sequential || len(values) == 1 && values[0].len() == 1 {
		return
	}
	for _, s := range values {
		// The sums of a counter are never opaque, and a pool has only one.
		if slices.ContainsFunc(s.sets, func(w *record.Write) bool { return c.IsOpaque(w.Value) }) || s.sets == nil && c.IsOpaque(s.value(0)) {
			p.failPoll(t, v.state, "a load of "+c.Span().Name()+" may return either of two writes, and one of them is opaque (X6)")
			return
		}
	}
}

// mostExactWriters bounds the chains of a pool that is worth another try, whose cost goes by their square.
const mostExactWriters = 256

// blamePool notes that the gap, if there is one, was found at a cell whose updates might prove outside a pool.
func (p *pass) blamePool(c *record.Cell) {
	if p.gap == nil || p.gap.pooled != nil || p.run.Exact[c.Copy.Array] {
		return
	}
	for _, set := range c.Sets {
		if g := set.AddGroup; g != nil && g.Pool && len(g.Chains) <= mostExactWriters {
			p.gap.pooled = c.Copy.Array
		}
	}
}
