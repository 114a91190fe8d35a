package model

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// plainView is the obvious form of a view: the facts of each event, in bit 0.
type plainView map[event]facts

func randomView(random *rand.Rand) (view, plainView) {
	var v view
	plain := plainView{}
	bound := []int32{40, 200, 5000, 1 << 22}[random.IntN(4)]
	for range random.IntN(60) {
		e, f := random.Int32N(bound), facts{1, random.Uint64N(2), random.Uint64N(2), random.Uint64N(2)}
		if random.IntN(2) == 0 { // so that views share events, in the trie too
			e = 61 * random.Int32N(min(bound, 12))
		}
		v, plain[event(e)] = v.plus(event(e), f), plain[event(e)].or(f)
	}
	return v, plain
}

func requireSame(t *testing.T, what string, v view, plain plainView) {
	t.Helper()
	maps.DeleteFunc(plain, func(_ event, f facts) bool { return f == facts{} })
	want := slices.Sorted(maps.Keys(plain))
	slices.Reverse(want)
	if got := slices.Collect(v.events); !slices.Equal(got, want) || v.empty() != (len(want) == 0) {
		t.Fatalf("%s has events %v, want %v", what, got, want)
	}
	for e, f := range plain {
		if v.about(e) != f || v.knows(e) != (f.known == 1) {
			t.Fatalf("%s says %v of event %d, want %v", what, v.about(e), e, f)
		}
	}
}

func TestViewsAgreeWithMaps(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		a, plainA := randomView(random)
		b, plainB := randomView(random)
		joined := maps.Clone(plainA)
		for e, f := range plainB {
			joined[e] = joined[e].or(f)
		}
		requireSame(t, "a join", a.join(b), joined)
		for change := range marksOf + 1 {
			edited := plainView{}
			for e, f := range plainA {
				edited[e] = change.apply(f, plainB[e])
			}
			requireSame(t, "an edit", a.edit(change, b), edited)
		}
		requireSame(t, "a join that is remembered", a.join(b), joined)
		requireSame(t, "an operand", a, plainA)
		if !a.join(b).covers(a) || a.covers(b) != maps.Equal(joined, plainA) {
			t.Fatal("covers disagrees with join")
		}
	}
}
