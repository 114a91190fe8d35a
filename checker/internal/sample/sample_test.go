package sample_test

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/sample"
	"github.com/fencepost/fencepost/protocol"
)

func TestFindsTheSuitesViolationsAndNoOthers(t *testing.T) {
	enginetest.EachCase(t, enginetest.OwnSuite, func(t *testing.T, c enginetest.Case) {
		if len(c.Goal.Kinds) == 0 {
			outcome := enginetest.Run(t, sample.Run, c.Protocol, engine.Request{MaxStates: 500})
			if outcome.Verdict != protocol.Unknown || !strings.Contains(outcome.Reason, " runs ") {
				t.Errorf("got %s (%s), want unknown with the number of runs", outcome.Verdict, outcome.Reason)
			}
			return
		}
		outcome := enginetest.Run(t, sample.Run, c.Protocol, engine.Request{Goal: c.Goal})
		if !slices.Contains(c.Expect, outcome.Verdict) || outcome.Reason != "" {
			t.Errorf("got %s (%s), want %v", outcome.Verdict, outcome.Reason, c.Expect)
		}
	})
}

func TestFindsBugsBeyondTheOtherEngines(t *testing.T) {
	path := filepath.Join(enginetest.WholeSuite, "real/deepep_low_latency.star")
	if _, err := os.Stat(path); err != nil {
		t.Skipf("the suite is not beside the checkout: %v", err)
	}
	for name, want := range map[string]protocol.Verdict{
		"count_on_other_qp": protocol.Race, "gpu_acquire": protocol.Race, "relaxed_count": protocol.Race,
		"late_clear": protocol.Hang, "send_before_hook": protocol.Hang,
	} {
		t.Run(name, func(t *testing.T) {
			p := enginetest.Load(t, path, name, "pes=8 blocks=2 tokens=2 topk=2")
			outcome := enginetest.Run(t, sample.Run, p, engine.Request{Goal: engine.Goal{Kinds: []protocol.Verdict{want}}})
			if t.Logf("%d steps", outcome.States); outcome.Verdict != want {
				t.Errorf("got %s (%s), want %s", outcome.Verdict, outcome.Reason, want)
			}
		})
	}
}

// The assertion needs one order of six adds, so it takes several runs to meet.
const rareOrder = `
world(pes = 6)
tickets = flags("tickets")
places = buffer("places", 6)

def main():
    write(places[atomic_add(tickets.on(0), 1)].on(0), my_pe())

def finish():
    check(read_all(places) != [3, 0, 5, 1, 4, 2])
`

func TestOutcomeDependsOnTheSeedButNotTheWorkers(t *testing.T) {
	p := enginetest.Compile(t, rareOrder)
	outcomeOf := func(seed uint64, workers int, steps int64) engine.Outcome {
		return enginetest.Run(t, sample.Run, p, engine.Request{Seed: seed, Workers: workers, MaxStates: steps})
	}
	alone := outcomeOf(1, 1, 200_000)
	if alone.Verdict != protocol.Assertion {
		t.Fatalf("got %s (%s)", alone.Verdict, alone.Reason)
	}
	if together := outcomeOf(1, 5, 200_000); !reflect.DeepEqual(alone, together) {
		t.Errorf("one worker gives %+v, but five give %+v", alone, together)
	}
	if other := outcomeOf(2, 1, 200_000); other.States == alone.States {
		t.Errorf("two seeds both take %d steps", alone.States)
	}
	for _, workers := range []int{1, 5} {
		if cut := outcomeOf(1, workers, alone.States-5); cut.Verdict != protocol.Unknown || cut.States != alone.States-5 {
			t.Errorf("a limit of %d steps gives %s after %d", alone.States-5, cut.Verdict, cut.States)
		}
	}
}

func TestEndsOnProgramsThatDoNot(t *testing.T) {
	for name, body := range map[string]string{
		"nothing to do":    "pass",
		"endless counter":  "while True:\n        atomic_add(x, 1)",
		"counting its own": "n = 0\n    while atomic_load(x) == 0:\n        n += 1",
	} {
		t.Run(name, func(t *testing.T) {
			p := enginetest.Compile(t, "x = flags('x')\ndef main():\n    "+body+"\n")
			if outcome := enginetest.Run(t, sample.Run, p, engine.Request{MaxStates: 5_000}); outcome.Verdict != protocol.Unknown {
				t.Errorf("got %s", outcome.Verdict)
			}
		})
	}
}

// With its add postponed, the first block can get out of its spin only by reading a stale value.
const answerToAnAdd = `
asked, busy = flags("asked"), flags("busy")

def ask():
    atomic_add(asked, 1)
    while atomic_load(busy) == 1:
        pass

def answer():
    atomic_store(busy, 1)
    while atomic_load(asked) == 0:
        pass
    atomic_store(busy, 2)

def main():
    launch(lambda: answer() if block_id() else ask(), blocks = 2)
`

func TestAThreadThatSpinsAheadOfAPostponedAccessGoesOn(t *testing.T) {
	outcome := enginetest.Run(t, sample.Run, enginetest.Compile(t, answerToAnAdd), engine.Request{MaxStates: 5_000})
	if outcome.Verdict != protocol.Unknown || outcome.States != 5_000 {
		t.Errorf("got %s after %d steps, want unknown after all 5,000", outcome.Verdict, outcome.States)
	}
}

// pausing is a context that ends after it has been asked a few times.
type pausing struct {
	context.Context
	left atomic.Int32
}

func (p *pausing) Err() error {
	if p.left.Add(-1) < 0 {
		return context.Canceled
	}
	return nil
}

func TestPausesAndFreshProgramsDoNotChangeTheOutcome(t *testing.T) {
	p := enginetest.Compile(t, rareOrder)
	want := enginetest.Run(t, sample.Run, p, engine.Request{})
	campaign := sample.NewCampaign(engine.Request{Progress: func(int64) {}}, false)
	var program *machine.Program
	for turn := 0; !campaign.Over(); turn++ {
		if turn%50 == 0 {
			campaign.Forget()
			program, _ = machine.New(p)
		}
		ctx := &pausing{Context: t.Context()}
		ctx.left.Store(12)
		campaign.Play(ctx, program, 1+turn%3)
	}
	if got := campaign.Outcome(nil); !want.Verdict.IsViolation() || !reflect.DeepEqual(got, want) {
		t.Errorf("with pauses: %+v\nwithout: %+v", got, want)
	}
}
