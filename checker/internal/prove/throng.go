package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// A throng is an add group that hundreds of threads have added to, and that the pass has come to the end of: a barrier of a
// whole grid. To follow each chain for each reader would cost the square of the threads. So a reader is claimed to learn
// nothing unless it reads the whole sum, and what it learns then is worked out once for each rank.

// leastThrong is the fewest chains that make one.
const leastThrong = 256

type throng struct {
	// step divides every add. It is 0 if some add weighs nothing, since the whole sum then need not include it.
	step  int64
	gains map[slotRange]*gain // by the readers' side of their rank
}

// throngOf returns nil unless a read of the group can be dealt with as one of a throng.
func (p *pass) throngOf(group *record.AddGroup) *throng {
	if len(group.Chains) < leastThrong || p.assumed.followsThrongs || group.Falls || group.Author == nil || group.Adds[len(group.Adds)-1].Time >= p.now {
		return nil
	}
	all := p.throngs[group]
	if all == nil {
		all = &throng{gains: map[slotRange]*gain{}}
		if !slices.ContainsFunc(group.Chains, func(c *record.Chain) bool { return c.Lightest == 0 }) {
			for _, c := range group.Chains {
				all.step = record.GCD(all.step, c.Step)
			}
		}
		if p.throngs == nil {
			p.throngs = map[*record.AddGroup]*throng{}
		}
		p.throngs[group] = all
	}
	if all.step == 0 {
		return nil
	}
	p.assumed.thronged = true
	return all
}

func totalOf(group *record.AddGroup) int64 { return group.Adds[len(group.Adds)-1].Total }

// sumsOfThrong returns every value from the least that the thread has read or added itself up to the whole sum.
func (p *pass) sumsOfThrong(t *threadClaims, set *record.Write, all *throng) series {
	low, total := p.boundIn(t, &set.AddGroup.Group).least, totalOf(set.AddGroup)
	first := low[0] - low[0]%all.step
	return series{set: set, first: first, step: all.step, count: (total-first)/all.step + 1, lowestFinal: total, highestFinal: total}
}

// addFromThrong is addFromGroup for a throng. sure says that the thread reads from no other group.
func (p *pass) addFromThrong(l *gain, t *threadClaims, group *record.AddGroup, all *throng, least masses, sure bool) {
	if bound := p.boundIn(t, &group.Group); sure {
		bound.least = bound.least.atLeast(least)
	}
	if least[0] < totalOf(group) {
		return
	}
	side := p.sideOf(t.slot)
	if all.gains[side] == nil {
		var each gain
		for _, c := range group.Chains {
			p.addFrom(&each, t, c, int32(len(c.Writes)-1), true)
		}
		joined := func(list []snapshot) snapshot { return snapshot{base: p.folded(p.join(list...))} }
		// What is offered at a narrower scope depends on the reader's block.
		whole := &gain{causes: []snapshot{joined(each.causes).only(onlyCauses)}}
		whole.offer(protocol.Sys, joined(each.offered[protocol.Sys]))
		whole.offer(protocol.GPU, joined(each.offered[protocol.GPU]))
		all.gains[side] = whole
	}
	l.add(all.gains[side])
}
