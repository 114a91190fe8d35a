package prove_test

import (
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/naive"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/protocol"
)

// Each of these has a violation that the one run does not show, and that random pipelines seldom have.
func TestTraps(t *testing.T) {
	const prefix = "world(pes = 2)\ndata = buffer('data', 2)\nx = flags('x', 2)\n"
	for name, source := range map[string]string{
		"a first launch may wait for another thread's stream operation": `
load("cuda", "cuStreamWaitValue32")
ready = flags("ready", bits = 32)
def main():
    if my_pe() == 0:
        spawn(lambda: launch(lambda: atomic_store(ready, 1), stream = 2))
        spawn(lambda: cuStreamWaitValue32(1, ready, 1))`,
		"a load just before a wait for a copy does not know it": `
part = buffer("part", init = 1, shared = True)
def kernel():
    bulk_add(x[0], part)
    bulk_commit()
    check(atomic_load(x[0]) == 1)
    bulk_wait()
def main():
    launch(kernel)`,
		"one of the threads that signal has no fence": `
def kernel():
    if thread_id() == 0:
        put(data[0], 1, 0)
    block_sync()
    if thread_id() != 2:
        fence()
    signal_op(x[0], 1, SET, 0)
def main():
    if my_pe() == 0:
        launch(kernel, threads = 3)
        signal_wait_until(x[0], EQ, 1)
        read(data[0])`,
		"a wait may pass two phases early": `
bar = mbarriers("bar", count = 1)
def kernel():
    if thread_id() == 0:
        write(data[0], 1)
        mbarrier_arrive(bar)
        mbarrier_wait(bar, 0)
        mbarrier_arrive(bar)
        return
    for _ in range(6):
        proxy_fence()
    mbarrier_wait(bar, 1)
    read(data[0])
def main():
    if my_pe() == 0:
        launch(kernel, threads = 2)`,
		"either of two adds may be the one that lands": `
def main():
    if my_pe() == 0:
        put_signal(data[0], 1, x[0], 1, ADD, pe = 1)
        put_signal(data[1], 1, x[0], 1, ADD, pe = 1)
    else:
        signal_wait_until(x[0], GE, 1)
        read(data[0])`,
		"a store that was only read is still held back": `
def relay():
    while atomic_load(x[0]) == 0:
        pass
    signal_op(x[1], 1, SET, pe = 1)
def main():
    if my_pe() == 0:
        spawn(relay)
        atomic_store(x[0], 1)
    else:
        signal_wait_until(x[1], EQ, 1)
        check(atomic_load(x[0].on(0)) == 1)`,
		"an add may read a store that has been replaced": `
def main():
    if my_pe() == 0:
        atomic_store(x[0], 5)
        atomic_store(x[1], 1)
    else:
        while atomic_load(x[1].on(0)) == 0:
            pass
        check(atomic_add(x[0].on(0), 1) == 5)`,
		"one cell of a put says nothing of another": `
def main():
    if my_pe() == 0:
        put(x, 1, pe = 1)
    else:
        wait_until(x[1], EQ, 1)
        check(atomic_load(x[0]) == 1)`,
		"a kernel on another stream may take the only SM": `
def spin():
    while atomic_load(x[0]) == 0:
        pass
def main():
    launch(lambda: atomic_store(x[0], 1))
    for _ in range(9):
        fence()
    launch(spin, stream = 1)`,
		"a load stays postponed past a poll that only other paths make": `
def main():
    if my_pe() == 0:
        atomic_store(x[0].on(1), 1)
        atomic_store(x[0].on(1), 2)
        while atomic_load(x[1].on(1)) < 2:
            pass
        atomic_store(x[0].on(1), 3)
        return
    a = 0
    while a < 1:
        a = atomic_load(x[0])
    atomic_store(x[1], 1)
    if a < 2:
        while atomic_load(x[0]) < 2:
            pass
        a = 2
    atomic_store(x[1], 2)
    check(a == 2)`,
		"two host threads race to launch": `
def main():
    spawn(lambda: launch(lambda: write(data[0], 1)))
    for _ in range(9):
        fence()
    launch(lambda: check(read(data[0]) == 1))`,
	} {
		t.Run(name, func(t *testing.T) {
			p := enginetest.Compile(t, prefix+source+"\n")
			p.World.SMs = 1
			if truth := enginetest.Run(t, naive.Run, p, engine.Request{}); !truth.Verdict.IsViolation() {
				t.Fatalf("it is no trap: naive says %s", truth.Verdict)
			}
			if got := enginetest.Run(t, prove.Run, p, engine.Request{}); got.Verdict == protocol.OK {
				t.Error("prove says ok")
			}
		})
	}
}
