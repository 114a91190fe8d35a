package prove_test

import (
	"fmt"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/protocol"
)

// gridBarrier has enough blocks for its counter to be a throng. Block 200 is the odd one.
const gridBarrier = `
B = 300
world(pes = 1, sms = B)
data, count, again = buffer("data", B), flags("count"), flags("again")
def kernel():
    b = block_id()
    write(data[b], 1)
    %s
    while atomic_load(count, ACQUIRE, GPU) < %s:
        pass
    check(read(data[(b + 1) %% B]) == 1)
    %s
def main():
    launch(kernel, blocks = B)
    stream_sync()
    %s
`

func TestBarrierOfAGrid(t *testing.T) {
	const add, none = "atomic_add(count, 1, RELEASE, GPU)", "pass"
	for name, c := range map[string]struct {
		add, goal, after, host string
		proves                 bool
	}{
		"correct":              {add, "B", none, none, true},
		"read again":           {add, "B", "check(atomic_load(count, RELAXED, GPU) == B)", none, true},
		"read by the host":     {add, "B", none, "check(atomic_load(count) == B)", true},
		"one add is relaxed":   {"atomic_add(count, 1, RELAXED if b == 200 else RELEASE, GPU)", "B", none, none, false},
		"one add is of zero":   {"atomic_add(count, 0 if b == 200 else 1, RELEASE, GPU)", "B - 1", none, none, false},
		"one add is doubled":   {"atomic_add(count, 2 if b == 200 else 1, RELEASE, GPU)", "B", none, none, false},
		"one waits for fewer":  {add, "B - int(b == 200)", none, none, false},
		"one waits for more":   {add, "B + int(b == 200)", none, none, false},
		"one fences its block": {"memory_fence(ACQ_REL, BLOCK if b == 200 else GPU); atomic_add(count, 1, RELAXED, GPU)", "B", none, none, false},
	} {
		source := fmt.Sprintf(gridBarrier, c.add, c.goal, c.after, c.host)
		got := enginetest.Run(t, prove.Run, enginetest.Compile(t, source), engine.Request{Workers: 2})
		if (got.Verdict == protocol.OK) != c.proves {
			t.Errorf("%s: got %s (%s)", name, got.Verdict, got.Reason)
		}
	}
}
