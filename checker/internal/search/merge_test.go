package search_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/generate"
	"github.com/fencepost/fencepost/checker/internal/search"
	"github.com/fencepost/fencepost/protocol"
)

// runMerged searches only up to symmetry. A violation has been replayed.
func runMerged(t enginetest.Failer, p *protocol.Protocol, request engine.Request) (outcome engine.Outcome, renamings int) {
	outcome = enginetest.Run(t, func(ctx context.Context, r engine.Request) (outcome engine.Outcome) {
		outcome, renamings = search.RunMerged(ctx, r)
		return outcome
	}, p, request)
	return outcome, renamings
}

func TestMergingAgreesWithNaive(t *testing.T) {
	checkFewer(t, 2)
	var sound, proved, merged, broken, shown int
	rapid.Check(t, func(t *rapid.T) {
		source := generate.Symmetric(t)
		p := enginetest.Compile(t, source)
		outcome, renamings := runMerged(t, p, engine.Request{})
		if outcome.Verdict.IsViolation() {
			broken, shown = broken+1, shown+1
			return
		}
		switch sightings, finished := survey(t, p, 20*naiveStates); {
		case len(sightings) > 0 && outcome.Verdict == protocol.OK:
			t.Fatalf("merging gives ok, and naive %v, for\n%s", sightings, source)
		case len(sightings) > 0:
			broken++
		case finished && outcome.Verdict == protocol.OK:
			sound, proved, merged = sound+1, proved+1, merged+min(1, renamings-1)
		case finished:
			sound++
		}
	})
	t.Logf("of %d sound specs it proved %d, and merged threads in %d; of %d broken ones it showed %d", sound, proved, merged, broken, shown)
	if proved < sound*3/4 || merged < sound/2 || shown < broken*3/4 || sound < broken/3 {
		t.Error("too few")
	}
}

// The other specs have operations that it must refuse.
func TestMergingAgreesWithNaiveOnAnySpec(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		source := generate.Spec(t)
		if p := enginetest.Compile(t, source); p.World.Memory == protocol.Sequential {
			if outcome, _ := runMerged(t, p, engine.Request{}); outcome.Verdict != protocol.OK {
				return
			}
			if sightings, _ := survey(t, p, 20*naiveStates); len(sightings) > 0 {
				t.Fatalf("merging gives ok, and naive %v, for\n%s", sightings, source)
			}
		}
	})
}

func TestMergingPassesNoBrokenCase(t *testing.T) {
	enginetest.EachCase(t, enginetest.OwnSuite, func(t *testing.T, c enginetest.Case) {
		if c.Protocol.World.Memory != protocol.Sequential || slices.Contains(c.Expect, protocol.OK) {
			return
		}
		if outcome, _ := runMerged(t, c.Protocol, engine.Request{}); outcome.Verdict == protocol.OK {
			t.Errorf("got ok, want %v", c.Expect)
		}
	})
}

// It settles each of these alone, and with any number of workers.
func TestMergingSettles(t *testing.T) {
	enginetest.EachCase(t, "symmetry/testdata", func(t *testing.T, c enginetest.Case) {
		one, renamings := runMerged(t, c.Protocol, engine.Request{Goal: c.Goal})
		if t.Logf("%d states, %d renamings", one.States, renamings); !slices.Contains(c.Expect, one.Verdict) || one.Verdict == protocol.OK && renamings < 6 {
			t.Fatalf("got %s with %d renamings, want %v", one.Verdict, renamings, c.Expect)
		}
		eight, _ := runMerged(t, c.Protocol, engine.Request{Goal: c.Goal, Workers: 8})
		if eight.Verdict != one.Verdict || eight.States != one.States || !slices.Equal(eight.Schedule, one.Schedule) {
			t.Errorf("8 workers found %+v, and one %+v", eight, one)
		}
		whole := enginetest.Run(t, search.Run, c.Protocol, engine.Request{Goal: c.Goal, MaxStates: 300_000})
		if !slices.Contains(c.Expect, whole.Verdict) {
			t.Errorf("the whole search got %s %s, want %v", whole.Verdict, whole.Reason, c.Expect)
		}
	})
}

// A wrong swap often changes no verdict, so this counts them. Thread 2 differs from the other three in one way at a time.
func TestAThreadThatDiffersIsNotMerged(t *testing.T) {
	const spec = `
world(memory = "sc")
level = flags("level", 4)
turn = flags("turn")
count = flags("count", 2, bits = 2)
def worker(me):
    atomic_store(level[me], 1)
    atomic_store(turn, me)
    %s
    atomic_store(level[me], 0)
def main():
    [spawn(worker, (me,)) for me in range(4)]
def finish():
    %s
`
	const scan = "for k in range(4):\n        while k != me and %s and atomic_load(level[k]) and atomic_load(turn) == me: pass"
	for _, c := range []struct {
		name, worker, finish string
		renamings            int
	}{
		{"nothing", fmt.Sprintf(scan, "True"), "pass", 24},
		{"what it adds", "[atomic_add(count[0], 3 if me == 2 else 1) for _ in range(2)]", "pass", 6},
		{"where it adds", "atomic_add(count[int(me == 2)], 2)", "pass", 6},
		{"where a value leads", "if atomic_load(turn) == me and me != 2: atomic_store(count[0], 1)", "pass", 6},
		{"a failure", "check(atomic_load(level[me]) == 1 or me == 2)", "pass", 6},
		{"that it does not wait", fmt.Sprintf(scan, "me != 2"), "pass", 6},
		{"that nobody waits for it", fmt.Sprintf(scan, "k != 2"), "pass", 6},
		{"that the finish reads its cell", "pass", "check(atomic_load(level[2]) == 0)", 6},
		{"that the finish knows its name", "atomic_add(count[0], 1)", "check(atomic_load(turn) != 2 or atomic_load(count[0]) == 0)", 6},
	} {
		outcome, renamings := runMerged(t, enginetest.Compile(t, fmt.Sprintf(spec, c.worker, c.finish)), engine.Request{})
		if outcome.Verdict != protocol.OK || renamings != c.renamings {
			t.Errorf("differing in %s: got %s with %d renamings, want ok with %d", c.name, outcome.Verdict, renamings, c.renamings)
		}
	}
}
