package search_test

import (
	"context"
	"flag"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/generate"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/naive"
	"github.com/fencepost/fencepost/checker/internal/search"
	"github.com/fencepost/fencepost/protocol"
)

func TestMain(m *testing.M) { os.Exit(enginetest.Seeded(m, 1000)) }

const (
	naiveStates   = 1000
	mostSightings = 12
)

// sighting is a violation, as finely as a case can ask for one.
type sighting struct {
	verdict protocol.Verdict
	match   string
}

// survey lists the violations that naive reaches, and whether those are all.
func survey(t enginetest.Failer, p *protocol.Protocol, states int64) (sightings []sighting, finished bool) {
	met := func(v *model.Violation) {
		s := sighting{v.Verdict, v.Message}
		if v.Verdict == protocol.Race {
			s.match = " " + v.Span.Copy.Array.Name
		}
		if !slices.Contains(sightings, s) {
			sightings = append(sightings, s)
		}
	}
	run := func(ctx context.Context, r engine.Request) engine.Outcome { return naive.Survey(ctx, r, met) }
	nothing := engine.Goal{Kinds: []protocol.Verdict{protocol.Race}, Match: "no such array"}
	outcome := enginetest.Run(t, run, p, engine.Request{Goal: nothing, MaxStates: states})
	return sightings, outcome.Reason == ""
}

// agree checks that search finds each violation that naive has. It can find no others, since enginetest.Run replays
// them. Where naive has finished, search must too.
func agree(t enginetest.Failer, source string, run engine.Func, sightings []sighting, finished bool) {
	p := enginetest.Compile(t, source)
	check := func(goal engine.Goal) (outcome engine.Outcome, decided bool) {
		request := engine.Request{Goal: goal, MaxStates: naiveStates}
		if finished { // an early pass, which goes by guesses, may store more states than naive
			request.MaxStates *= 100
		}
		outcome = enginetest.Run(t, run, p, request)
		if outcome.Reason != "" && (finished || strings.Contains(outcome.Reason, "does not confirm")) {
			t.Fatalf("search gives up (%s) on %+v, for\n%s", outcome.Reason, goal, source)
		}
		return outcome, outcome.Reason == ""
	}
	outcome, decided := check(engine.Goal{})
	if outcome.Verdict == protocol.OK && len(sightings) > 0 || outcome.Verdict.IsViolation() && finished && len(sightings) == 0 {
		t.Fatalf("search gives %s, and naive %v, for\n%s", outcome.Verdict, sightings, source)
	}
	for i := 0; i < len(sightings) && decided; i++ {
		goal := engine.Goal{Kinds: []protocol.Verdict{sightings[i].verdict}, Match: sightings[i].match}
		if outcome, decided = check(goal); decided && !shows(p, outcome, goal) {
			t.Fatalf("search misses %v, and gives %s, for\n%s", sightings[i], outcome.Verdict, source)
		}
	}
}

func shows(p *protocol.Protocol, outcome engine.Outcome, goal engine.Goal) bool {
	if !outcome.Verdict.IsViolation() {
		return false
	}
	program, _ := machine.New(p)
	_, v, err := model.Replay(program, outcome.Schedule, nil)
	return err == nil && goal.Wants(v)
}

// compare checks search against naive on one spec, and reports whether naive finished it. Scouting finds most
// violations before a reduction can lose them, but it also decides which graph the reductions go by.
func compare(t enginetest.Failer, source string, states int64) (finished bool) {
	sightings, finished := survey(t, enginetest.Compile(t, source), states)
	if len(sightings) > mostSightings { // the last to be met are the rarest
		sightings = sightings[len(sightings)-mostSightings:]
	}
	agree(t, source, search.RunUnscouted, sightings, finished)
	if finished { // scouting a program that never ends takes long
		agree(t, source, search.Run, sightings, finished)
	}
	return finished
}

// compareDrawn compares the engines on drawn specs, most of which naive must finish within so many states.
func compareDrawn(t *testing.T, draw func(*rapid.T) string, states int64) {
	drawn, exhausted := 0, 0
	defer func() {
		if t.Logf("naive finished %d of %d specs", exhausted, drawn); exhausted < drawn/2 {
			t.Error("the specs have grown too large to test much")
		}
	}()
	rapid.Check(t, func(t *rapid.T) {
		drawn++
		if compare(t, draw(t), states) {
			exhausted++
		}
	})
}

// checkFewer divides the number of rapid's checks, for a test whose specs are larger than the others'.
func checkFewer(t *testing.T, divisor int) {
	checks := flag.Lookup("rapid.checks").Value
	all, err := strconv.Atoi(checks.String())
	if err == nil {
		err = checks.Set(strconv.Itoa(max(1, all/divisor)))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = checks.Set(strconv.Itoa(all)) })
}

func TestSearchAgreesWithNaive(t *testing.T) { compareDrawn(t, generate.Spec, naiveStates) }

func TestSearchAgreesWithNaiveOnParts(t *testing.T) {
	checkFewer(t, 4)
	compareDrawn(t, generate.Parts, 3*naiveStates)
}

func TestSearchAgreesWithNaiveOnLongSpins(t *testing.T) {
	specs := rapid.Custom(generate.LongSpin)
	for seed := range 6 {
		if source := specs.Example(seed); !compare(t, source, 100*naiveStates) {
			t.Errorf("naive does not finish\n%s", source)
		}
	}
}

func TestSearchAgreesWithNaiveOnCompiledKernels(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		k := generate.DrawCompiled(t, 1)
		for range rapid.IntRange(0, 4).Draw(t, "mutations") {
			k.Mutate()
		}
		compare(t, k.Source(), naiveStates)
	})
}
