package prove

import (
	"math/rand/v2"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/prove/clock"
)

const (
	testedRanks, slotsOfRank = 3, 20
	testedSlots              = testedRanks * slotsOfRank
)

// table is a view written out.
type table [lanes][testedSlots]int32

func (v *views) tableOf(base *view) (all table) {
	for l := range lanes {
		for slot := range int32(testedSlots) {
			all[l][slot] = v.time(snapshot{base: base}, l, slot)
		}
	}
	return all
}

// offered is what a snapshot passes on.
func (v *views) offered(s snapshot) (all table) {
	own := v.tableOf(s.base)
	for l := range lanes {
		for slot := range int32(testedSlots) {
			switch {
			case !s.portion.includes(l):
			case l == stores && s.portion.holdsBack() && v.rankOf(s.slot).holds(slot):
				all[l][slot] = own[flushed][slot]
			case slot == s.slot && l.followsThread():
				all[l][slot] = max(own[l][slot], s.at)
			default:
				all[l][slot] = own[l][slot]
			}
		}
	}
	return all
}

func combined(a, b table, with func(a, b int32) int32) table {
	for l := range a {
		for slot := range a[l] {
			a[l][slot] = with(a[l][slot], b[l][slot])
		}
	}
	return a
}

func later(a, b int32) int32   { return max(a, b) }
func earlier(a, b int32) int32 { return min(a, b) }

func TestViewsMatchPlainTables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 40 {
		v := &views{layout: &layout{}, space: clock.NewSpace(testedSlots), holdsBack: true, filtersLandings: true}
		for pe := range int32(testedRanks) {
			first := pe * slotsOfRank
			v.sides = append(v.sides, [2]slotRange{{first, first + 1}, {first + 1, first + slotsOfRank}})
			for range slotsOfRank {
				v.pes = append(v.pes, pe)
			}
		}
		made := []*view{emptyView}
		draw := func() (list []snapshot, all table) {
			for range 1 + random.IntN(1+random.IntN(8)) {
				s := snapshot{made[max(0, len(made)-1-random.IntN(6))], random.Int32N(testedSlots), random.Int32N(50), portion(random.IntN(len(lanesOfPortion)))}
				list, all = append(list, s), combined(all, v.offered(s), later)
			}
			return list, all
		}
		for range 60 {
			a, first := draw()
			b, second := draw()
			joined := v.join(a...)
			if v.tableOf(joined) != first {
				t.Fatalf("the join of %v is wrong", a)
			}
			both := combined(first, second, earlier)
			if v.tableOf(v.join(v.meet(a, b)...)) != both || v.includes(a, b) != (both == second) || !v.includes(a, v.meet(a, b)) {
				t.Fatalf("what %v and %v share is wrong", a, b)
			}
			if s := (snapshot{base: joined, slot: a[0].slot, at: a[0].at}); random.IntN(2) == 0 {
				joined = v.flush(s)
				checkFlush(t, v, s, first, v.tableOf(joined))
			}
			made = append(made, joined)
		}
	}
}

// checkFlush allows for a flush that forgets an older one, which only views that no run makes can tell.
func checkFlush(t *testing.T, v *views, s snapshot, before, after table) {
	t.Helper()
	least, most := before, before
	for slot := v.rankOf(s.slot).first; slot < v.rankOf(s.slot).end; slot++ {
		if least[flushed][slot] = before[stores][slot]; slot == s.slot {
			least[flushed][slot] = max(before[stores][slot], s.at)
		}
		most[flushed][slot] = max(least[flushed][slot], before[flushed][slot])
	}
	if combined(least, after, later) != after || combined(most, after, earlier) != after {
		t.Fatalf("the flush of %v is wrong", s)
	}
}
