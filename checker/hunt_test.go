package checker_test

import (
	"context"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/protocol"
)

func TestAHuntPassesOnlyIfItHadAllItsTime(t *testing.T) {
	const brief = 400 * time.Millisecond
	givesUp := strings.Replace(tooLarge, "def finish():\n", "def finish():\n    check(len([0] * (1 << 40)))\n", 1)
	race := []protocol.Verdict{protocol.Race}
	for name, c := range map[string]struct {
		source         string
		options        checker.Options
		verdict        protocol.Verdict
		passed, hunted bool
		reason         string
	}{
		"nothing found":      {tooLarge, checker.Options{Hunt: brief}, protocol.Unknown, true, true, "hunted for 400ms: sampled"},
		"by sample":          {tooLarge, checker.Options{Hunt: brief, Engine: checker.Sample}, protocol.Unknown, true, true, "hunted"},
		"an equal timeout":   {tooLarge, checker.Options{Hunt: brief, Timeout: brief}, protocol.Unknown, true, true, "hunted"},
		"expected, not seen": {tooLarge, checker.Options{Hunt: brief, Expect: race}, protocol.Unknown, false, true, "without finding it"},
		"proved":             {handoff, checker.Options{Hunt: time.Hour}, protocol.OK, true, false, ""},
		"found":              {eitherFault, checker.Options{Hunt: time.Hour, Expect: race}, protocol.Race, true, false, ""},
		"a shorter timeout":  {tooLarge, checker.Options{Hunt: time.Hour, Timeout: brief}, protocol.Unknown, false, false, "--timeout"},
		"out of states":      {tooLarge, checker.Options{Hunt: time.Hour, MaxStates: 500}, protocol.Unknown, false, false, "--max-states"},
		"out of memory":      {tooLarge, checker.Options{Hunt: time.Hour, MaxMemory: 1 << 10}, protocol.Unknown, false, false, "--max-memory"},
		"no time for a step": {tooLarge, checker.Options{Hunt: 1}, protocol.Unknown, false, false, "too short"},
		"no random runs":     {tooLarge, checker.Options{Hunt: brief, Engine: checker.Search}, protocol.Unknown, false, false, "auto or sample"},
		"a thread gives up":  {givesUp, checker.Options{Hunt: brief, Engine: checker.Sample}, protocol.Unknown, false, false, "could not go past spec.star:"},
	} {
		t.Run(name, func(t *testing.T) {
			r := check(t, c.source, c.options)
			if r.Verdict != c.verdict || r.Passed != c.passed || r.Hunted != c.hunted || !strings.Contains(r.Reason, c.reason) || r.Hunted && r.Runs == 0 {
				t.Errorf("got %+v", r)
			}
		})
	}
}

func TestAnInterruptedHuntDoesNotPass(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var shown checker.Progress
	r, err := checker.Check(ctx, enginetest.Compile(t, tooLarge), checker.Options{Hunt: time.Hour, Progress: func(p checker.Progress) {
		if shown = p; p.Runs > 0 {
			cancel()
		}
	}})
	if err != nil || r.Passed || r.Hunted || r.Runs == 0 || !strings.Contains(r.Reason, "canceled") {
		t.Errorf("got %+v, %v", r, err)
	}
	if shown.Phase != "hunting" || shown.Fraction <= 0 || shown.Fraction >= 1 {
		t.Errorf("the progress was %+v", shown)
	}
}

// No search gets to the end of this program, and few runs give three ranks these very tickets.
var rareInALargeProgram = strings.Replace(tooLarge, "def finish():\n",
	"def finish():\n    check([read(order.on(pe)) for pe in range(3)] != [17, 0, 5])\n", 1)

func TestAutoReportsTheRunThatSampleFinds(t *testing.T) {
	want := check(t, rareInALargeProgram, checker.Options{Engine: checker.Sample, MaxStates: 5_000_000})
	if want.Verdict != protocol.Assertion {
		t.Fatalf("sample gives %+v", want)
	}
	for _, workers := range []int{1, 3} {
		got := check(t, rareInALargeProgram, checker.Options{Workers: workers, MaxStates: 5_000_000})
		if got.Engine != checker.Sample || got.States != want.States || !reflect.DeepEqual(got.Trace, want.Trace) {
			t.Errorf("with %d workers, %s finds %s at step %d, and sample alone at %d", workers, got.Engine, got.Verdict, got.States, want.States)
		}
	}
}
