package checker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

const (
	handoff = `
world(pes = 2)
data, ready = buffer("data"), flags("ready")
def main():
    if my_pe() == 0:
        put_signal(data, 1, ready, 1, SET, pe = 1)
    else:
        signal_wait_until(ready, EQ, 1)
        read(data)
`
	eitherFault = `
data = buffer("data")
def main():
    check(choose(2) == 0, "the second choice")
    spawn(lambda: write(data, 1))
    write(data, 2)
`
	// tooLarge has some 10^15 states.
	tooLarge = `
world(pes = 18, memory = "sc")
turn, order = flags("turn"), buffer("order")
def main():
    write(order, atomic_add(turn.on(0), 1))
def finish():
    check(len(set([read(order.on(pe)) for pe in range(18)])) == 18)
`
)

func check(t *testing.T, source string, options checker.Options) checker.Result {
	t.Helper()
	result, err := checker.Check(t.Context(), enginetest.Compile(t, source), options)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestAutoNamesTheEngineThatDecided(t *testing.T) {
	if r := check(t, handoff, checker.Options{}); !r.Passed || r.Engine != checker.Prove || r.Trace != nil {
		t.Errorf("a handoff gives %+v", r)
	}
	if r := check(t, "x = flags('x')\ndef main():\n    while choose(2):\n        atomic_store(x, 1)\n", checker.Options{}); !r.Passed || r.Engine != checker.Search {
		t.Errorf("a choice gives %+v", r)
	}
}

func TestOnlyTheExpectedVerdictPasses(t *testing.T) {
	for _, c := range []struct {
		source, match string
		expect, want  protocol.Verdict
		passed        bool
	}{
		{eitherFault, "", protocol.Race, protocol.Race, true},
		{eitherFault, "second", protocol.Assertion, protocol.Assertion, true},
		{"def main():\n    fail('this')\n", "that", protocol.Assertion, protocol.Assertion, false},
		{"def main():\n    fail('this')\n", "", protocol.OK, protocol.Assertion, false},
		{handoff, "", protocol.Race, protocol.OK, false},
	} {
		for _, engine := range []checker.Engine{checker.Auto, checker.Search, checker.Naive} {
			r := check(t, c.source, checker.Options{Engine: engine, Expect: []protocol.Verdict{c.expect}, Match: c.match})
			if r.Verdict != c.want || r.Passed != c.passed || (r.Trace != nil) != c.want.IsViolation() {
				t.Errorf("%s, expecting %s %q, gives %+v", engine, c.expect, c.match, r)
			}
		}
	}
}

func TestALimitGivesUnknownAndSaysWhich(t *testing.T) {
	for reason, options := range map[string]checker.Options{
		"--max-states": {MaxStates: 500},
		"--timeout":    {Timeout: 50 * time.Millisecond},
		"--max-memory": {MaxMemory: 1 << 20},
	} {
		for _, options.Engine = range []checker.Engine{checker.Auto, checker.Search, checker.Naive} {
			if r := check(t, tooLarge, options); r.Verdict != protocol.Unknown || r.Passed || !strings.Contains(r.Reason, reason) {
				t.Errorf("%s with %s gives %+v", options.Engine, reason, r)
			}
		}
	}
}

func TestWhatGrowsForEverGivesUnknownAndSaysWhat(t *testing.T) {
	for reason, body := range map[string]string{
		"spec.star:7: the threads have taken more": "n = 0\n    while choose(2):\n        n += 1",
		"the counter f on pe0 keeps growing":       "while choose(2):\n        atomic_add(f, 1)\n    atomic_load(f)",
		"keep piling up":                           "while choose(2):\n        signal_op(f, 1, SET, pe = 0)\n    signal_fetch(f)",
		"the writes to f on pe0": "spawn(lambda: check(atomic_load(f) >= atomic_load(g)))\n" +
			"    while choose(2):\n        atomic_store(f, 1)\n        atomic_store(f, 0)",
		"does not end": "begin('op')\n    end()",
	} {
		const head = "f, g = flags('f'), flags('g')\ndef step(state, name, args):\n    while True: pass\nlinearizable(0, step) if %s else None\ndef main():\n    "
		judged := map[bool]string{true: "True", false: "False"}[strings.Contains(body, "begin")]
		r := check(t, fmt.Sprintf(head, judged)+body+"\n", checker.Options{Engine: checker.Search})
		if r.Verdict != protocol.Unknown || !strings.Contains(r.Reason, reason) {
			t.Errorf("%q gives %s: %s; want %q", body, r.Verdict, r.Reason, reason)
		}
	}
}

func TestASpinThatRewritesOneValueIsFinite(t *testing.T) {
	const source = `
world(pes = 2)
lock, data = flags("lock").on(0), buffer("data").on(0)
def main():
    while atomic_swap(lock, 1, ACQ_REL) != 0:
        pass
    write(data, 1)
    atomic_swap(lock, 0, RELEASE)
`
	if r := check(t, source, checker.Options{Engine: checker.Search}); !r.Passed {
		t.Errorf("got %+v", r)
	}
}

func TestAnEndedContextGivesUnknown(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("enough"))
	r, err := checker.Check(ctx, enginetest.Compile(t, tooLarge), checker.Options{})
	if err != nil || r.Verdict != protocol.Unknown || !strings.Contains(r.Reason, "enough") {
		t.Errorf("got %+v, %v", r, err)
	}
}

func TestBadInputIsAnError(t *testing.T) {
	changed := func(change func(*protocol.Protocol)) *protocol.Protocol {
		p := enginetest.Compile(t, handoff)
		change(p)
		return p
	}
	fine := changed(func(*protocol.Protocol) {})
	for want, c := range map[string]struct {
		p       *protocol.Protocol
		options checker.Options
	}{
		"no Main":         {p: nil},
		"-1 ranks":        {p: changed(func(p *protocol.Protocol) { p.World.PEs = -1 })},
		"65 bits":         {p: changed(func(p *protocol.Protocol) { p.Arrays[1].Bits = 65 })},
		"2 values":        {p: changed(func(p *protocol.Protocol) { p.Arrays[0].Init = func(int) []int64 { return []int64{1, 2} } })},
		"panicked":        {p: changed(func(p *protocol.Protocol) { p.Arrays[0].Init = func(int) []int64 { panic("no") } })},
		"Init and Step":   {p: changed(func(p *protocol.Protocol) { p.Object = &protocol.Object{} })},
		"not an engine":   {fine, checker.Options{Engine: "guess"}},
		"not a verdict":   {fine, checker.Options{Expect: []protocol.Verdict{"rase"}}},
		"no violation is": {fine, checker.Options{Match: "data"}},
		"negative":        {fine, checker.Options{Workers: -1}},
	} {
		if _, err := checker.Check(t.Context(), c.p, c.options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestSearchIsSmallWhereOnlyTheOrderOfArrivalsDiffers(t *testing.T) {
	const barrier = `
N = 8
data, count, sense = buffer("data", N), flags("count"), flags("sense")
def thread():
    write(data[block_id()], 1)
    if atomic_add(count, 1, ACQ_REL, GPU) == N - 1:
        atomic_store(sense, 1, RELEASE, GPU)
    while atomic_load(sense, ACQUIRE, GPU) == 0:
        pass
    check(holds(data, 1))
def main():
    launch(thread, blocks = N)
`
	if r := check(t, barrier, checker.Options{Engine: checker.Search, MaxStates: 2000}); !r.Passed {
		t.Errorf("got %+v", r)
	}
	broken := strings.Replace(barrier, "ACQ_REL", "RELEASE", 1)
	if r := check(t, broken, checker.Options{Engine: checker.Search}); r.Verdict != protocol.Race {
		t.Errorf("without the acquire, got %+v", r)
	}
}

func TestAnObjectThatJudgesNothingIsAnError(t *testing.T) {
	for _, bracketed := range []bool{false, true} {
		p := &protocol.Protocol{Object: &protocol.Object{
			Init: protocol.None,
			Step: func(state protocol.Value, _ string, _ protocol.Value) (next, result protocol.Value, err error) {
				return state, protocol.None, nil
			},
		}}
		p.Main = protocol.NewMachine(func(self protocol.Self, at int, _ protocol.Result) (int, protocol.Action) {
			switch {
			case bracketed && at == 0:
				return 1, self.Begin("nothing", nil)
			case at == 1:
				return 2, self.End(nil)
			}
			return at, self.Return()
		})
		result, err := checker.Check(t.Context(), p, checker.Options{})
		if result.Passed != bracketed || strings.Contains(fmt.Sprint(err), "nothing to check") == bracketed {
			t.Errorf("bracketed %v: got %+v, %v", bracketed, result, err)
		}
	}
}

// Each of these has one step, or one state, that would take minutes if nothing could interrupt it.
func TestEveryEngineStopsInsideALongStep(t *testing.T) {
	const slowStart = `
def slow():
    for _ in range(10000000):
        pass
    print("started", thread_id())
    block_sync()

def main():
    launch(slow, threads = 1000)
`
	for _, engine := range []checker.Engine{checker.Auto, checker.Prove, checker.Search, checker.Sample, checker.Naive} {
		ctx, cancel := context.WithCancel(t.Context())
		var started atomic.Int32
		spec, err := star.Load("spec.star", star.Options{
			Overlay: map[string]string{"spec.star": slowStart},
			Print:   func(string) { started.Add(1); cancel() },
		})
		if err != nil {
			t.Fatal(err)
		}
		p, err := spec.Compile("default", nil)
		if err != nil {
			t.Fatal(err)
		}
		result, err := checker.Check(ctx, p, checker.Options{Engine: engine})
		cancel()
		if err != nil || result.Verdict != protocol.Unknown || !strings.Contains(result.Reason, "canceled") || started.Load() > 100 {
			t.Errorf("%s gave %+v, %v after starting %d threads", engine, result, err, started.Load())
		}
	}
}
