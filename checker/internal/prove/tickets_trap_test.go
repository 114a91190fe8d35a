package prove_test

import (
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/checker/internal/prove/tickets"
	"github.com/fencepost/fencepost/protocol"
)

const ticketPrefix = `
slots = buffer("slots", 8)
notes = buffer("notes", 8)
local = buffer("local", 4, shared = True, init = 0)
taken = flags("taken", 2)
done = flags("done")
x = flags("x", 4)
def draw():
    return atomic_add(taken[0], 1, RELAXED, GPU)
def is_last(order = ACQ_REL, scope = GPU):
    return atomic_add(done, 1, order, scope) == n_blocks() - 1
def tell(value):
    if thread_id() == 0:
        write(local[0], int(value))
    block_sync()
    return read(local[0])
def spin(word, goal = 1):
    while atomic_load(word, ACQUIRE) < goal:
        pass
def fill():
    write(slots[draw()], block_id() + 1)
def grid(*kernels, blocks = 3, threads = 1):
    return lambda: [launch(k, blocks = blocks, threads = threads) for k in kernels]
`

// Each program proves as it stands. With the replacement it has a violation that the recorded order does not show.
var ticketTraps = map[string]struct{ source, right, wrong string }{
	"two tickets may share a slot": {`
main = grid(lambda: write(slots[draw() + 0], 1))`, "+ 0", "+ block_id()"},
	"a ticket may be out of range for one block": {`
main = grid(lambda: read(slots[draw() + 5 * int(block_id() == 0)]))`, "5 *", "6 *"},
	"two counters hand out the same slots": {`
def kernel():
    b = block_id()
    s = atomic_add(taken[b // 2], 1)
    if b % 2 == 0:
        write(slots[s + 2 * (b // 2)], 1)
main = grid(kernel, blocks = 4)`, "s + 2 *", "s + 1 *"},
	"a slot's reader may have missed its writer": {`
def kernel():
    if block_id() == 2:
        spin(x[0])
        spin(x[1])
        read(slots[0])
        return
    fill()
    atomic_store(x[block_id()], 1, RELEASE)
main = grid(kernel)`, "spin(x[1])", "pass"},
	"a write to a slot may meet any holder's read": {`
def kernel():
    if block_id() == 2:
        spin(x[0])
        spin(x[1])
        write(slots[0], 1)
        return
    read(slots[draw()])
    atomic_store(x[block_id()], 1, RELEASE)
main = grid(kernel)`, "spin(x[1])", "pass"},
	"a holder's write may meet a read of its slot": {`
def kernel():
    if block_id() == 2:
        read(slots[1])
        atomic_store(x[0], 1, RELEASE)
        return
    s = draw()
    read(slots[s])
    if block_id() < 2:
        spin(x[0])
    [fence() for _ in range(4)]
    write(slots[s], 1)
main = grid(kernel)`, "block_id() < 2", "block_id() == 1"},
	"a slot may be left as it was": {`
def kernel():
    s = draw()
    if block_id() < 3:
        write(slots[s], 1)
def finish():
    check(read(slots[0]) == 1)
main = grid(kernel)`, "< 3", "< 2"},
	"the slots may be in any order": {`
def finish():
    check(read(slots[0]) != read(slots[1]))
main = grid(fill)`, "!=", "<"},
	"the two halves of a slot have values of their own": {`
def kernel():
    s = draw()
    write(slots[2 * s:2 * s + 2], [1, 2 + 0 * block_id()])
def finish():
    check(read(slots[0]) == 1 and read(slots[1]) == 2)
main = grid(kernel)`, "0 * block", "1 * block"},
	"a ticket is still one after it has been through memory": {`
def first():
    write(notes[block_id()], draw())
def second():
    write(slots[read(notes[block_id()]) + 0], 1)
main = grid(first, second)`, "+ 0", "+ block_id()"},
	"a ticket is still one after a shuffle": {`
def kernel():
    s = warp_shuffle(draw() if thread_id() == 0 else 0, 0)
    if thread_id() == 1:
        write(slots[s + 0], 1)
main = grid(kernel, blocks = 2, threads = 2)`, "+ 0", "+ block_id()"},
	"a ticket is still one after a wait": {`
def kernel():
    s = draw()
    atomic_add(x[0], 1)
    spin(x[0], 2)
    write(slots[s + 0], 1)
main = grid(kernel, blocks = 2)`, "+ 0", "+ block_id()"},
	"a stale load and a ticket may go wrong only together": {`
def kernel():
    if block_id() == 0:
        atomic_store(x[0], 1)
    else:
        fence()
    seen = atomic_load(x[0]) * 0 + 1
    s = draw()
    write(slots[s], 1)
    check(seen == 1 or s == block_id())
main = grid(kernel, blocks = 2)`, "* 0 + 1", ""},
	"a range may be longer than its add": {`
def kernel():
    n = block_id() + 1
    s = atomic_add(taken[0], n)
    write(slots[s:s + n], 1)
main = grid(kernel, blocks = 2)`, "s + n]", "s + 2 * n - 1]"},
	"an add of nothing may read any sum": {`
def first():
    write(notes[block_id()], atomic_add(taken[0], block_id()))
def finish():
    check(read(notes[0]) <= 3)
main = grid(first)`, "<= 3", "== 0"},
	"a put's slot may be read before it lands": {`
world(pes = 2)
def kernel():
    if my_pe() == 1:
        signal_wait_until(x[block_id()], GE, 1)
        signal_wait_until(x[1 - block_id()], GE, 1)
        read(slots[block_id()])
        return
    put_signal(slots[draw()], 1, x[block_id()], 1, SET, 1)
main = grid(kernel, blocks = 2)`, "x[1 - block_id()]", "x[block_id()]"},
	"a load may not order two rounds of a counter": {`
def kernel():
    if block_id() == 0:
        write(slots[2 * draw()], 1)
        atomic_store(x[0], 1, RELEASE)
        return
    [fence() for _ in range(4)]
    spin(x[0], 1)
    fill()
main = grid(kernel)`, "spin(x[0], 1)", "spin(x[0], 0)"},

	"the winner may be the block that did not release": {`
def kernel():
    write(notes[block_id()], 1)
    if is_last(ACQ_REL):
        read_all(notes)
main = grid(kernel)`, "is_last(ACQ_REL)", "is_last(ACQ_REL if block_id() < 2 else ACQUIRE)"},
	"the winner may be the block that does not acquire": {`
def kernel():
    write(notes[block_id()], 1)
    if is_last(ACQ_REL):
        read_all(notes)
main = grid(kernel)`, "is_last(ACQ_REL)", "is_last(ACQ_REL if block_id() > 0 else RELEASE)"},
	"a write after the count is not known": {`
def kernel():
    write(notes[block_id()], 1)
    won = is_last()
    write(slots[block_id()], 1)
    if won:
        read(notes[2])
main = grid(kernel)`, "read(notes[2])", "read(slots[2])"},
	"another winner may do something else": {`
def kernel():
    if is_last():
        write(slots[7 + 0], block_id())
main = grid(kernel)`, "7 + 0", "9 - block_id()"},
	"another winner may write another value": {`
def finish():
    check(read(slots[0]) <= 2)
main = grid(lambda: is_last() and write(slots[0], block_id()))`, "<= 2", "== 2"},
	"some block may not go on if it wins": {`
def finish():
    check(read(slots[0]) == 1)
main = grid(lambda: is_last() and block_id() >= 0 and write(slots[0], 1))`, ">= 0", "> 0"},
	"the first to count knows of no other": {`
def kernel():
    write(notes[block_id()], 1)
    if atomic_add(done, 1, ACQ_REL) == 0:
        read(slots[0])
main = grid(kernel)`, "read(slots[0])", "read(notes[0])"},
	"the winner's other threads know only what passes the barrier": {`
def kernel():
    write(notes[2 * block_id() + thread_id()], 1)
    block_sync()
    won = thread_id() == 0 and is_last(RELEASE)
    memory_fence(ACQUIRE, GPU); won = tell(won)
    if won and thread_id() == 1:
        read_all(notes)
main = grid(kernel, blocks = 2, threads = 2)`, "memory_fence(ACQUIRE, GPU); won = tell(won)", "won = tell(won); memory_fence(ACQUIRE, BLOCK)"},
	"a shuffle passes on no view": {`
def kernel():
    write(notes[2 * block_id() + thread_id()], 1)
    block_sync()
    won = warp_shuffle(int(thread_id() == 0 and is_last()), 0)
    warp_sync()
    if won:
        read_all(notes)
main = grid(kernel, blocks = 2, threads = 2)`, "warp_sync()", "pass"},
	"a count at the scope of a block orders nothing between blocks": {`
def kernel():
    write(notes[block_id()], 1)
    memory_fence(RELEASE, GPU)
    if is_last(RELAXED):
        memory_fence(ACQUIRE, GPU)
        read(notes[2])
main = grid(kernel)`, "ACQUIRE, GPU", "ACQUIRE, BLOCK"},
	"another winner's shared memory may still be in use": {`
def kernel():
    won = tell(thread_id() == 0 and is_last())
    if thread_id() == 1:
        read(local[1 + block_id()])
    if won:
        block_sync()
        if thread_id() == 0:
            write(local[1], 1)
main = grid(kernel, blocks = 2, threads = 2)`, "        block_sync()\n        if", "        fence()\n        if"},
	"another winner's shared memory may hold something else": {`
def kernel():
    write(local[1], block_id())
    if is_last():
        check(read(local[1]) == block_id())
main = grid(kernel)`, "== block_id()", "== 2"},
	"a winner that has not returned holds up its block's barrier": {`
def kernel():
    if thread_id() == 1:
        fence()
        atomic_add(x[0], 1)
    elif is_last():
        spin(x[0], 2)
main = grid(kernel, blocks = 2, threads = 2)`, "fence()", "block_id() or block_sync()"},
	"a flag may overtake the relaxed add that won": {`
def kernel():
    if block_id() == 2:
        spin(x[0])
        check(remote_fetch_add(done, 0, 0) == 2)
    elif atomic_add(done, 1, ACQUIRE) == 1:
        atomic_store(x[0], 1, RELEASE)
main = grid(kernel)`, "ACQUIRE) == 1:\n        atomic_store(x[0], 1, RELEASE)", "RELAXED) == 1:\n        atomic_store(x[0], 1)"},
	"a block that waits for the winner may keep the others out": {`
world(sms = 2)
def kernel():
    if block_id() >= 2:
        block_id() == 2 and spin(x[0])
    elif atomic_add(done, 1, ACQ_REL) == 1:
        atomic_store(x[0], 1)
main = grid(kernel, blocks = 4)`, "block_id() == 2 and ", ""},
	"a counter that is counted down may be lowered first": {`
def kernel():
    if block_id() == 0:
        write(notes[0], 1)
        atomic_add(done, 2, RELEASE)
        return
    if block_id() >= 1:
        while atomic_load(done, ACQUIRE) == 0:
            pass
        read(notes[0])
    [fence() for _ in range(4)]
    atomic_add(done, -1)
main = grid(kernel)`, "block_id() >= 1", "block_id() == 1"},
}

func TestTrapsOfTickets(t *testing.T) {
	for name, trap := range ticketTraps {
		t.Run(name, func(t *testing.T) {
			got := checkTrap(t, prove.RunWithTickets, ticketPrefix, trap.source, strings.Replace(trap.source, trap.right, trap.wrong, 1))
			if got.Reason == "the run does not finish" {
				t.Error("it is no trap: the recorded order shows it")
			}
		})
	}
}

// The first gap is a race. The hang needs one rank to get a whole round ahead of all the others.
func TestAHangPastTheGapIsFound(t *testing.T) {
	p := enginetest.Compile(t, `
world(pes = 6)
data, epochs = buffer("data"), flags("epochs", 6)
def main():
    for round in (1, 2):
        if round == 2:
            write(data.on(0), 1)
        for pe in range(6):
            atomic_store(epochs[my_pe()].on(pe), round)
        for pe in range(6):
            while atomic_load(epochs[pe]) != round:
                pass
`)
	request := engine.Request{Goal: engine.Goal{Kinds: []protocol.Verdict{protocol.Hang}}}
	if got := enginetest.Run(t, prove.Run, p, request); got.Verdict != protocol.Hang {
		t.Errorf("got %s (%s), want a hang", got.Verdict, got.Reason)
	}
}

// These read more permutations than can be listed.
func TestSlotsThatAreNotListed(t *testing.T) {
	const prefix = ticketPrefix + "big = buffer('big', 40)\nmain = grid(lambda: write(big[draw()], block_id()), lambda: block_id() or use(read_all(big)), blocks = 40)\n"
	for body, want := range map[string]string{
		"sum(all)":                         "",
		"check(sum(all) == 780)":           tickets.ValuesInDoubt,
		"check(not all[0] > all[1])":       tickets.ValuesInDoubt,
		"write(notes[0], all[0] << 62)":    "may not fit its cell",
		"all[0] == all[1] and fence()":     "a condition depends on an opaque value",
		"read(notes[all[0]])":              "depends on an opaque value",
		"all[:2] == all[2:4] and fence()":  "depends on an opaque value",
		"atomic_store(x[0], all[0] // 40)": "the thread may fail here",
	} {
		got := enginetest.Run(t, prove.RunWithTickets, enginetest.Compile(t, prefix+"def use(all):\n    "+body+"\n"), engine.Request{})
		if (got.Verdict == protocol.OK) != (want == "") || !strings.Contains(got.Reason, want) {
			t.Errorf("%s gives %s (%s), want %q", body, got.Verdict, got.Reason, want)
		}
	}
}

// Each of these is correct, and is refused at a line with what to do about it.
func TestRefusalsOfTickets(t *testing.T) {
	for source, want := range map[string]string{
		"main = grid(lambda: atomic_store(x[draw()], 1))":                                                                                  "what the thread does here depends on a ticket",
		"main = grid(lambda: [fence() for _ in range(draw() + 1)])":                                                                        "only some tickets make the thread go on",
		"main = grid(lambda: is_last() and atomic_store(x[block_id()], 1))":                                                                "what the winner of a count does here depends on which block",
		"main = grid(lambda: is_last() and launch_dependents())":                                                                           "the winner of a count may only",
		"main = grid(lambda: read(slots[draw() + 2 * atomic_add(taken[1], 1)]))":                                                           "the address depends on more than one ticket",
		"main = grid(lambda: write(notes[block_id()], atomic_add(done, 1 - 2 * (block_id() % 2))))":                                        "the result of this update is used, and is no ticket",
		"world(sms = 1, block_order = 'index')\nmain = grid(lambda: block_id() and atomic_add(done, 1) == 1 and [spin(x[0], 0), fence()])": "may wait here for a block that has no place",
	} {
		got := enginetest.Run(t, prove.Run, enginetest.Compile(t, ticketPrefix+source+"\n"), engine.Request{})
		if got.Verdict != protocol.Unknown || !strings.HasPrefix(got.Reason, "spec.star:") || !strings.Contains(got.Reason, want) ||
			!strings.Contains(got.Reason, "To get a proof") {
			t.Errorf("%s\ngives %s (%s), want %s", source, got.Verdict, got.Reason, want)
		}
	}
}
