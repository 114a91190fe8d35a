package prove_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/protocol"
)

func TestNeverContradictsASuite(t *testing.T) {
	for _, suite := range []string{enginetest.OwnSuite, enginetest.WholeSuite} {
		t.Run("", func(t *testing.T) {
			var correct, proved int
			enginetest.EachCase(t, suite, func(t *testing.T, c enginetest.Case) {
				outcome := enginetest.Run(t, prove.Run, c.Protocol, engine.Request{Goal: c.Goal})
				switch {
				case outcome.Reason == "" && !slices.Contains(c.Expect, outcome.Verdict):
					t.Errorf("got %s, want %v", outcome.Verdict, c.Expect)
				case outcome.Reason != "" && !strings.Contains(outcome.Reason, ".star:"):
					t.Errorf("the reason names no line: %s", outcome.Reason)
				case strings.Contains(outcome.Reason, "in an order that barriers or flags fix"):
					t.Errorf("the reason has no advice of its own: %s", outcome.Reason)
				case outcome.Verdict == protocol.OK:
					proved++
				}
				if len(c.Goal.Kinds) == 0 {
					correct++
				}
			})
			if t.Logf("proved %d of %d", proved, correct); proved < correct*7/10 {
				t.Error("that is fewer than it used to")
			}
		})
	}
}

// Each idiom is correct as it stands, and broken by the replacement.
func TestIdioms(t *testing.T) {
	for name, idiom := range map[string]struct {
		source, right, wrong string
		broken               protocol.Verdict
	}{
		"barrier on a counter that is never reset": {`
parts = buffer("parts", 80)
count = flags("count")
def kernel():
    for i in range(4):
        write(parts[i % 2 * 40 + block_id()], i)
        atomic_add(count, 1, RELEASE, GPU)
        while atomic_load(count, ACQUIRE, GPU) < 40 * (i + 1):
            pass
        check(holds(parts[i % 2 * 40:i % 2 * 40 + 40], i))
def main():
    launch(kernel, blocks = 40)`, "RELEASE", "RELAXED", protocol.Race},
		"every thread fences and signals after one has put": {`
data = buffer("data")
ready = flags("ready")
def kernel():
    if thread_id() == 0:
        put(data, 1, 0)
    block_sync()
    if thread_id() != 99:
        fence()
    signal_op(ready, 1, SET, 0)
def main():
    launch(kernel, threads = 32)
    signal_wait_until(ready, EQ, 1)
    check(read(data) == 1)`, "!= 99", "== 99", protocol.Race},
		"barrier by compare-and-swap": {`
world(pes = 12)
data = buffer("data")
pads = flags("pads", 12)
def barrier():
    for pe in range(12):
        while atomic_cas(pads[my_pe()].on(pe), 0, 1, RELEASE) != 0:
            pass
    for pe in range(12):
        while atomic_cas(pads[pe], 1, 0, ACQUIRE) != 1:
            pass
def main():
    for i in range(3):
        write(data, i)
        barrier()
        check(read(data.on((my_pe() + 5) % 12)) == i)
        barrier()`, "== i)\n        barrier()", "== i)", protocol.Race},
		"counter that is reset": {`
world(pes = 20)
inbox = buffer("inbox", 20)
arrived = flags("arrived")
def main():
    for i in range(3):
        put_signal(inbox[my_pe()], i, arrived, 1, ADD, pe = 0)
        if my_pe() == 0:
            signal_wait_until(arrived, EQ, 20)
            check(holds(inbox, i))
            atomic_store(arrived, 0)
        barrier_all()`, "EQ, 20", "GE, 19", protocol.Race},
		"a kernel for each step, with credits": {`
world(pes = 2)
slots = buffer("slots", 4)
tail = flags("tail")
head = flags("head")
def send(i):
    signal_wait_until(head, GE, i - 3)
    put(slots[i % 4], i, pe = 1)
    fence()
    signal_op(tail, i + 1, SET, pe = 1)
    quiet()
def receive(i):
    signal_wait_until(tail, GE, i + 1)
    check(read(slots[i % 4]) == i)
    signal_op(head, i + 1, SET, pe = 0, qp = 0)
def main():
    for i in range(30):
        launch(receive if my_pe() else send, (i,))`, "i - 3", "i - 4", protocol.Race},
		"every thread waits on one signal": {`
world(pes = 2)
data = buffer("data", 64)
ready = flags("ready")
def kernel():
    if thread_id() == 0:
        signal_wait_until(ready, NE, 0)
    block_sync()
    check(read(data[block_id()]) == 7)
def main():
    if my_pe() == 0:
        put(data, 7, pe = 1, qp = 1)
        signal_op(ready, 1, SET, pe = 1, qp = 1)
    else:
        launch(kernel, blocks = 64, threads = 2)`, "7, pe = 1, qp = 1", "7, pe = 1, qp = 2", protocol.Race},
		"a wait for each of many flags": {`
world(pes = 100)
inbox = buffer("inbox", 100)
ready = flags("ready", 100)
def main():
    put_signal(inbox[my_pe()], 1, ready[my_pe()], 1, SET, pe = 0)
    if my_pe() == 0:
        for pe in range(100):
            signal_wait_until(ready[pe], EQ, 1)
        check(holds(inbox, 1))`, "range(100)", "range(99)", protocol.Race},
	} {
		t.Run(name, func(t *testing.T) {
			if got := enginetest.Run(t, prove.Run, enginetest.Compile(t, idiom.source), engine.Request{}); got.Verdict != protocol.OK {
				t.Errorf("got %s (%s), want ok", got.Verdict, got.Reason)
			}
			broken := enginetest.Compile(t, strings.Replace(idiom.source, idiom.right, idiom.wrong, 1))
			request := engine.Request{Goal: engine.Goal{Kinds: []protocol.Verdict{idiom.broken}}}
			if got := enginetest.Run(t, prove.Run, broken, request); got.Verdict != idiom.broken {
				t.Errorf("broken, it gives %s (%s), want %s", got.Verdict, got.Reason, idiom.broken)
			}
		})
	}
}

func TestRefusalsNameTheLine(t *testing.T) {
	const prefix = "world(pes = 2)\nx = flags('x')\ndef main():\n"
	for body, want := range map[string]string{
		"    atomic_store(x, choose(1 << 20))":                      "spec.star:4: no proof: the choices make too many",
		"    my_pe() or spawn(lambda: sync_all(), daemon = True)":   "spec.star:4: no proof: the daemon is left",
		"    while True:\n        atomic_store(x, 1)":               "spec.star:5: no proof: it is in a loop",
		"    n = 0\n    while atomic_load(x) == 0:\n        n += 1": "spec.star:5: no proof: it polls in a loop",
		"    if atomic_add(x.on(0), 1) == 0:\n        fence()":      "spec.star:5: no proof: only some tickets make the thread go on",
		"    atomic_add(x.on(0), 1 << 62)":                          "spec.star:4: no proof: it adds too much",
	} {
		source := prefix + body + "\n"
		got := enginetest.Run(t, prove.Run, enginetest.Compile(t, source), engine.Request{})
		if got.Verdict != protocol.Unknown || !strings.HasPrefix(got.Reason, want) {
			t.Errorf("%s\ngives %s (%s), want %s", source, got.Verdict, got.Reason, want)
		}
	}
}

func TestLimitsGiveUnknown(t *testing.T) {
	p := enginetest.Compile(t, "x = flags('x')\ndef main():\n    for i in range(1000):\n        atomic_store(x, i)\n")
	got := enginetest.Run(t, prove.Run, p, engine.Request{MaxStates: 100})
	if got.Verdict != protocol.Unknown || got.Reason != engine.TooManyStates(100) {
		t.Errorf("past the limit it gives %s (%s)", got.Verdict, got.Reason)
	}
	program, err := machine.New(p)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(errors.New("interrupted"))
	if got := prove.Run(ctx, engine.Request{Program: program, Progress: func(int64) {}}); got.Verdict != protocol.Unknown || got.Reason != "interrupted" {
		t.Errorf("interrupted, it gives %s (%s)", got.Verdict, got.Reason)
	}
}
