package prove_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/naive"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/protocol"
)

// cachingReader has a writer that may run ahead, and a reader that keeps what it has loaded in a and b.
const cachingReader = `
world(pes = 2, memory = %q)
data, own, tail, head, other = buffer("data", 3), buffer("own"), flags("tail"), flags("head"), flags("other")
def poll(goal, seen, order):
    while seen < goal:
        seen = atomic_load(tail, order)
    return seen
def stop():
    write(own, 1)
def stop_unless(skips):
    if not skips:
        write(own, 1)
def writer():
    for n in range(3):
        while n > %d and atomic_load(head.on(1)) < n:
            pass
        write(data[n].on(1), 1)
        atomic_store(tail.on(1), n + 1, RELEASE)
        if n == %d:
            atomic_store(other.on(1), 1)
def reader():
    a, b = 0, 0
    %s
    return a, b
def main():
    if my_pe() == 0:
        writer()
    else:
        a, b = reader()
        %s
        atomic_store(head, 3)
`

var cachingLines = []string{
	"VAR = poll(NUM, VAR, ORDER)", "VAR = poll(NUM, VAR, ORDER)", "while VAR < NUM: VAR = atomic_load(tail, ORDER)",
	"VAR = atomic_load(tail, ORDER)", "VAR = atomic_load(other)", "VAR = atomic_add(tail, 0, ORDER)", "VAR = (VAR, 1)[0] + 1", "VAR = VAR", "VAR = NUM",
	"stop()", "stop_unless(NUM > 1)", "stop_unless(VAR > NUM)", "write(own, 2)", "memory_fence(ACQUIRE)", "atomic_store(head, NUM)", "atomic_store(head, NUM)",
	"read(own)", "read(data[NUM - 1])", "read(data[NUM - 1])", "read(data[max(VAR, 1) - 1])", "atomic_swap(head, NUM)",
	"while atomic_load(other) == 0: pass", "check(atomic_load(tail) >= VAR)", "check(VAR CLAIM NUM)", "check(VAR CLAIM NUM)",
	"check(atomic_load(other) == 0 or VAR CLAIM NUM)", "check(atomic_load(other) == 1 or VAR CLAIM NUM)", "if atomic_load(other) == 1: VAR = NUM",
	"for _ in range(2): stop(); check(VAR CLAIM NUM)", "if VAR == NUM: read(data[2])",
	"VAR = VAR if VAR >= NUM else min(poll(NUM, 0, ORDER), 2)",
}

func drawCachingLine(t *rapid.T, from []string) string {
	line := rapid.SampledFrom(from).Draw(t, "line")
	for _, hole := range [][]string{{"VAR", "a", "a", "b"}, {"NUM", "1", "2", "3"}, {"ORDER", "ACQUIRE", "RELAXED"}, {"CLAIM", "!=", "<=", ">="}} {
		for strings.Contains(line, hole[0]) {
			line = strings.Replace(line, hole[0], rapid.SampledFrom(hole[1:]).Draw(t, hole[0]), 1)
		}
	}
	return line
}

// The reader grows a line at a time, for as long as it proves.
func TestProofsOfCachedPollsAgreeWithNaive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		memory := rapid.SampledFrom([]string{"ptx", "practical", "sc"}).Draw(t, "memory")
		window, raised := rapid.IntRange(1, 2).Draw(t, "window"), rapid.IntRange(0, 2).Draw(t, "raised")
		lines, last := []string{drawCachingLine(t, []string{"a = poll(1, a, ORDER)"})}, "pass"
		source := func(lines []string, last string) string {
			return fmt.Sprintf(cachingReader, memory, window, raised, strings.Join(lines, "\n    "), last)
		}
		proves := func(lines []string, last string) bool {
			return enginetest.Run(t, prove.RunWithoutHunts, enginetest.Compile(t, source(lines, last)), engine.Request{}).Verdict == protocol.OK
		}
		for tries := 0; tries < 24 && len(lines) < 7; tries++ {
			at := rapid.IntRange(1, len(lines)).Draw(t, "at")
			if longer := slices.Insert(slices.Clone(lines), at, drawCachingLine(t, cachingLines)); proves(longer, last) {
				lines = longer
			}
		}
		if claim := drawCachingLine(t, []string{"check(VAR CLAIM NUM)"}); proves(lines, claim) {
			last = claim
		}
		if proves(lines, last) {
			confirms(t, naive.Run, 20_000, source(lines, last))
		}
	})
}

// lateContext ends just after it has said, for the last of so many times, that it has not.
type lateContext struct {
	context.Context
	left int
	end  func()
}

func (c *lateContext) Err() error {
	err := c.Context.Err()
	if c.left--; c.left == 0 {
		c.end()
	}
	return err
}

// The reader holds its value past the states that the record keeps, so the pass has to run it again.
func TestAProofWithShelvedStatesCanBeInterruptedAnywhere(t *testing.T) {
	p := enginetest.Compile(t, fmt.Sprintf(cachingReader, "ptx", 2, 0, "a = poll(1, a, ACQUIRE)"+strings.Repeat("; stop()", 12), "check(a > 0)"))
	for looks, ended := 1, true; ended; looks++ {
		program, err := machine.New(p)
		if err != nil {
			t.Fatal(err)
		}
		ctx, cancel := context.WithCancel(t.Context())
		late := &lateContext{ctx, looks, func() { cancel(); program.Interrupt() }}
		got := prove.Run(late, engine.Request{Program: program, Workers: 1, Progress: func(int64) {}})
		if ended = late.left <= 0; got.Verdict != protocol.OK && (!ended || got.Verdict != protocol.Unknown) {
			t.Errorf("interrupted after %d looks, it gives %s (%s)", looks, got.Verdict, got.Reason)
		}
		cancel()
	}
}

// Steps that run away shorten the allowance of all later ones, so those that no execution takes must not count.
func TestAValueThatNoPollCanReadCostsNoProof(t *testing.T) {
	p := enginetest.Compile(t, `
world(pes = 2)
x, ack, own = flags("x", 5), flags("ack"), buffer("own")
def spin(n):
    for _ in range(n):
        pass
def poll(cell, seen, goal):
    while seen < goal:
        seen = atomic_load(cell, ACQUIRE)
        spin(seen)
    return seen
def work():
    write(own, 1)
    for _ in range(10):
        write(own, 1)
    spin(1000000)
    write(own, 1)
def main():
    if my_pe() == 0:
        for cell in x:
            atomic_store(cell.on(1), 1)
            atomic_store(cell.on(1), 2)
        while atomic_load(ack.on(1), ACQUIRE) == 0:
            pass
        for cell in x:
            atomic_store(cell.on(1), 1 << 40)
        return
    for i in range(4):
        seen = poll(x[i], 0, 1)
        write(own, 1)
        write(own, 2)
        poll(x[i], seen, 2)
    seen = poll(x[4], 0, 1)
    write(own, 1)
    work()
    write(own, 2)
    atomic_store(ack, 1, RELEASE)
    check(seen > 0)
`)
	if got := enginetest.Run(t, prove.RunWithoutHunts, p, engine.Request{}); got.Verdict != protocol.OK {
		t.Errorf("got %s (%s)", got.Verdict, got.Reason)
	}
}
