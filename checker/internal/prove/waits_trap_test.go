package prove_test

import (
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/checker/internal/search"
	"github.com/fencepost/fencepost/protocol"
)

const trapPrefix = `
load("nvshmem", "NVSHMEM_TEAM_WORLD", "broadcast", "wait_until_any")
data = buffer("data", 4)
x = flags("x", 4)
def dawdle():
    for _ in range(12):
        fence()
def spin(word):
    while atomic_load(word, ACQUIRE) == 0:
        pass
def fill(*order):
    for i in order:
        atomic_store(x[i], 1, RELEASE)
`

// queue has two threads that take whatever the tail shows, from a ring of two slots. They start late, so the
// first gap is that the batches differ.
const queue = `
spare = buffer("spare")
def receive():
    me, start = thread_id(), 0
    if me == 2:
        pass # idle
        return
    for _ in range(8):
        read(spare)
    pass # first
    while start < 3:
        if me == 0:
            write(data[2], wait_until(x[0], NE, start))
        named_sync(1, 2) # told
        end = read(data[2])
        for token in range(start, end):
            check(read(data[token % 2]) == token + 1)
            pass # each
        named_sync(1, 2) # read
        pass # then
        if me == 1:
            atomic_store(x[1], end, RELEASE)
        start = end
def main():
    launch(receive, threads = 3)
    for token in range(3):
        wait_until(x[1], GE, token - 1)
        pass # freed
        write(data[token % 2], token + 1)
        atomic_store(x[0], token + 1, RELEASE)
    wait_until(x[1], EQ, 3)`

const handBack = "        if me == 1:\n            atomic_store(x[1], end, RELEASE)\n"

// Each program proves as it stands. With the replacement it has a violation that few schedules show, and must not.
var waitTraps = map[string]struct{ source, right, wrong string }{
	"an early kernel does not know what its twin thread did": {`
def second():
    dependency_sync()
    read(data[0])
def main():
    launch(lambda: write(data[0], 1))
    launch(second, early = True)`, "dependency_sync()", "pass"},
	"its first release comes before its dependency_sync": {`
def second():
    dependency_sync()
    atomic_store(x[0], 1, RELEASE)
def main():
    launch(lambda: write(data[0], 1))
    launch(second, early = True)
    spin(x[0])
    read(data[0])`, "1, RELEASE)\ndef main", "1)\ndef main"},
	"any thread of a block may trigger": {`
def first():
    if thread_id() == 0:
        check(atomic_load(x[0]) == 0)
        launch_dependents()
    else:
        dawdle()
def main():
    launch(first, threads = 2)
    launch(lambda: fill(0), early = True)`, "  dawdle()\ndef main", "  dawdle(); launch_dependents()\ndef main"},
	"an early kernel may hold the place that another stream needs": {`
world(sms = 3, loading = "eager")
def first():
    launch_dependents()
    spin(x[0])
def main():
    launch(first)
    launch(lambda: dependency_sync(), early = True)
    launch(lambda: fill(0), stream = 1)`, "sms = 3", "sms = 2"},
	"the blocks that wait may fill the places": {`
world(sms = 3)
def kernel():
    if block_id() < 2:
        atomic_add(x[0], 1)
    else:
        wait_until(x[0], EQ, 2)
def main():
    launch(kernel, blocks = 4)`, "sms = 3", "sms = 2"},
	"a daemon may leave its last poll on a value that has gone by": {`
def daemon():
    dawdle()
    while atomic_load(x[0]) != 3:
        pass
    check(False)
def main():
    spawn(daemon, daemon = True)
    atomic_store(x[0], 1)
    atomic_store(x[0], 2)
    dawdle()`, "!= 3", "!= 1"},
	"finish may come before a daemon's last write": {`
def daemon():
    write(data[0], 1)
    fill(0)
    spin(x[1])
def main():
    spawn(daemon, daemon = True)
    dawdle()
    spin(x[0])
def finish():
    check(read(data[0]) == 1)`, "    spin(x[0])\n", ""},
	"or before its put has landed": {`
def daemon():
    remote_store(x[2], 1, 0)
    quiet()
    fill(0)
def main():
    spawn(daemon, daemon = True)
    spin(x[0])
def finish():
    check(atomic_load(x[2]) == 1)`, "quiet()", "pass"},
	"or before it has launched its kernel": {`
def main():
    spawn(lambda: launch(lambda: write(data[0], 1)), daemon = False)
    dawdle()
def finish():
    check(read(data[0]) == 1)`, "False", "True"},
	"a doomed lap may fail on one combination": {`
def main():
    spawn(lambda: fill(0, 1, 2, 3))
    dawdle()
    while True:
        v = [atomic_load(word) for word in x]
        check(v != [0, 1, 0, 2])
        if 0 not in v:
            break`, "0, 2]", "0, 1]"},
	"or remember it": {`
def main():
    spawn(lambda: fill(0, 1, 2, 3))
    dawdle()
    odd = False
    while True:
        v = [atomic_load(word) for word in x]
        odd = odd or v[0] == 0 and v[3] > 1
        if 0 not in v:
            break
    check(not odd)`, "v[3] > 1", "v[3] > 0"},
	"or ask a value's type": {`
def main():
    spawn(lambda: fill(0, 1, 2))
    dawdle()
    while True:
        v = [atomic_load(word) for word in x[:3]]
        check(v[0] == 1 or type(v[2]) != "bool")
        if 0 not in v:
            break`, `"bool"`, `"int"`},
	"a load that only a doomed lap makes may race": {`
def main():
    spawn(lambda: fill(0, 1, 2))
    dawdle()
    while True:
        v = [atomic_load(x[0]), atomic_load(x[1])]
        v.append(atomic_load(x[2], RELAXED, SYS if v[0] else SYS))
        if 0 not in v:
            break`, "else SYS", "else BLOCK"},
	"values that all let a lap go on may still differ": {`
def main():
    spawn(lambda: [fill(0, 1, 2), dawdle(), dawdle(), atomic_store(x[1], 2)])
    while True:
        v = [atomic_load(word) for word in x[:3]]
        if min(v) >= 1:
            break
    check(sum(v) <= 4)`, "<= 4", "<= 3"},
	"one word of a wide poll may be emptied again": {`
def main():
    spawn(lambda: [fill(0, 1, 2, 3), dawdle(), atomic_store(x[2], 2)])
    while 0 in [atomic_load(word) for word in x]:
        pass`, "x[2], 2", "x[2], 0"},
	"what arrives first says nothing of the rest": {`
def send(i):
    write(data[i], 1)
    fill(i)
def main():
    spawn(lambda: send(0))
    spawn(lambda: send(1))
    dawdle()
    status = [0, 0]
    for n in range(2):
        i = wait_until_any(x, 2, status, EQ, 1)
        status[i] = 1
        read(data[i])`, "read(data[i])", "read(data[1 - i])"},
	"an order of arrival may leave out a write": {`
def main():
    spawn(lambda: fill(0, 1))
    dawdle()
    status = [0, 0]
    for n in range(2):
        i = wait_until_any(x, 2, status, EQ, 1)
        status[i] = 1
        if True:
            write(data[i], 1)
def finish():
    check(holds(data[:2], 1))`, "if True", "if i >= n"},
	"or decide which write is the last": {`
def main():
    spawn(lambda: fill(0, 1))
    dawdle()
    status = [0, 0]
    for n in range(2):
        i = wait_until_any(x, 2, status, EQ, 1)
        status[i] = 1
        write(data[2 + i:4][:1], i)
def finish():
    check(read(data[3]) == 1)`, "[:1], i", ", i"},
	"a larger batch may hand back less than it took":   {queue, "x[1], end,", "x[1], end - int(end > start + 1),"},
	"or hand back nothing":                             {queue, "me == 1:", "me == 1 and end < start + 2:"},
	"or wait for more before it hands back":            {queue, "pass # then", "end == 2 and start == 0 and me == 1 and wait_until(x[0], EQ, 3)"},
	"a slot may go back while another thread reads":    {queue, "named_sync(1, 2) # read\n        pass # then\n" + handBack, "pass\n" + handBack + "        named_sync(1, 2)\n"},
	"the end of a batch may be read too soon":          {queue, "named_sync(1, 2) # told", "start == 0 and named_sync(1, 2)"},
	"a thread may count on what another has loaded":    {queue, "pass # first", "me == 0 and spin(x[0]); me == 1 and read(data[0])"},
	"an outsider may read the end of a batch":          {queue, "pass # freed", "token == 2 and read(data[2])"},
	"or come to the barrier":                           {queue, "pass # idle", "[dawdle() for _ in range(9)]; named_arrive(1, 2)"},
	"the threads of a batch may race among themselves": {queue, "pass # each", "write(data[3], 1)"},
	"a store that a batch leaves out may be the one that is waited for": {`
def receive():
    start = 0
    while start < 3:
        end = wait_until(x[0], NE, start)
        for token in range(start, end):
            for _ in range(40):
                read(data[token % 2])
        if start == 0 and end == 2:
            pass
        atomic_store(x[1], end, RELEASE)
        start = end
def main():
    spawn(receive)
    for token in range(3):
        wait_until(x[1], GE, token - 1)
        write(data[token % 2], 1)
        atomic_store(x[0], token + 1, RELEASE)
        token or dawdle()`, "  pass\n        atomic", "  wait_until(x[0], GE, 3)\n        atomic"},
	"only the last case of the choices may fail": {`
def main():
    for i in range(3):
        write(data[i], choose(3))
def finish():
    check(sum(read_all(data)) < 7)`, "< 7", "< 6"},
	"two results may be alike only in the one run": {`
def main():
    spawn(lambda: fill(0))
    dawdle()
    seen = atomic_load(x[0])
    write(data[1], 0)
    for i in range(2):
        result = choose(2)
        if i == 0:
            write(data[0], result)
        else:
            check(seen >= result - 1)`, "result - 1", "result"},
	"the root of a broadcast may wait for the others": {`
world(pes = 2)
def main():
    late = False
    if my_pe() == 1:
        wait_until(x[0], EQ, 1)
    elif not late:
        remote_store(x[0], 1, 1)
    broadcast(NVSHMEM_TEAM_WORLD, data[:1], data[1:], 1, 0)
    if late:
        remote_store(x[0], 1, 1)`, "False", "True"},
}

func TestTrapsOfWaits(t *testing.T) {
	for name, trap := range waitTraps {
		t.Run(name, func(t *testing.T) {
			checkTrap(t, prove.RunWithoutHunts, trapPrefix, trap.source, strings.Replace(trap.source, trap.right, trap.wrong, 1))
		})
	}
}

// checkTrap requires that a program proves, and that an argument does not prove its broken form. It returns what that gave.
func checkTrap(t *testing.T, argument engine.Func, prefix, sound, broken string) engine.Outcome {
	t.Helper()
	run := func(by engine.Func, source string) engine.Outcome {
		return enginetest.Run(t, by, enginetest.Compile(t, prefix+source+"\n"), engine.Request{})
	}
	if got := run(prove.Run, sound); got.Verdict != protocol.OK {
		t.Errorf("as it stands it gives %s (%s), want ok", got.Verdict, got.Reason)
	}
	if truth := run(search.Run, broken); !truth.Verdict.IsViolation() {
		t.Fatalf("it is no trap: search says %s", truth.Verdict)
	}
	got := run(argument, broken)
	if got.Verdict == protocol.OK {
		t.Error("prove says ok")
	}
	return got
}
