package prove_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/naive"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/checker/internal/prove/tickets"
	"github.com/fencepost/fencepost/checker/internal/search"
	"github.com/fencepost/fencepost/protocol"
)

// A program of this file has a kernel whose blocks draw tickets and may count themselves done, a second kernel, and a
// finish. Each of those parts grows by random lines for as long as the program proves. In a line, b and t are the block and
// the thread, s is a ticket, v is a value, and the words in capitals are in drawFillings.

const drawsPrelude = `
slots = buffer("slots", 8)
notes = buffer("notes", 8)
out = buffer("out", 8)
taken = flags("taken", 2)
done = flags("done")
sig = flags("sig", 2)
local = buffer("local", 4, shared = True, init = INIT)

def spin(word, goal, order):
    while atomic_load(word, order) < goal:
        pass

def tell(value):
    if thread_id() == 0:
        write(local[0], int(value))
    block_sync()
    return read(local[0])
`

var (
	drawing = []string{
		"s = DRAW; write(slots[SLOT], VALUE)", "s = DRAW; write(slots[SLOT], VALUE)", "s = DRAW; write(notes[me], s); write(slots[SLOT], VALUE)",
		"s = atomic_add(taken[0], b + 1, ORDER, GPU); write(slots[s:s + b + BIT], VALUE)",
		"s = atomic_add(taken[0], b + 1); [write(slots[s + i], VALUE) for i in range(b + BIT)]",
		"s = tell(t == 0 and DRAW); write(slots[s * T + t], VALUE)", "s = warp_shuffle(DRAW if t == 0 else 0, 0); write(slots[SLOT + t], VALUE)",
		"s = DRAW; put(slots[SLOT], VALUE, PEER); quiet()", "s = DRAW; put_nbi(slots[SLOT], notes[me], PEER); quiet()",
		"s = DRAW; write(slots[2 * s:2 * s + 2], [VALUE, VALUE])", "s = DRAW; write(notes[me], s); copy(slots[2 * s:2 * s + 2], notes[me:me + 2])",
		"s = atomic_add(taken[0], b, ORDER); write(notes[me], s); write(slots[s:s + b + BIT], VALUE)",
		"s = DRAW; WAIT; write(slots[SLOT], VALUE)", "s = DRAW; v = read(slots[SLOT]); check(v CLAIM SMALL)",
	}
	using = []string{
		"v = read(CELL)", "write(CELL, VALUE)", "write(CELL, VALUE)", "check(read(CELL) CLAIM SMALL)", "check(read(CELL) CLAIM VALUE)",
		"copy(CELL, CELL)", "check(s CLAIM SMALL)", "check(v CLAIM SMALL)", "s = read(notes[me])", "s = DRAW", "WHO and write(CELL, VALUE)",
		"WHO and read(CELL)", "s == SMALL and write(CELL, VALUE)", "write(local[TINY], VALUE)", "v = read(local[TINY])", "v = len(warp_ballot(s == SMALL))",
	}
	ordering = []string{
		"block_sync()", "block_sync()", "warp_sync()", "memory_fence(ACQ_REL, SCOPE)", "WHO and atomic_store(sig[BIT], 1, RELEASING)", "WHO and WAIT",
		"atomic_add(sig[BIT], 1, ORDER)", "atomic_add(sig[0], 1, RELEASE); spin(sig[0], N, ACQUIRING)", "v = atomic_load(sig[BIT])", "WHO and atomic_add(taken[0], 1)",
	}
	collecting = []string{
		"read_all(slots)", "check(sum(read_all(slots[:SMALL + 1])) CLAIM SMALL + SMALL)", "check(read(slots[SMALL]) CLAIM SMALL)", "check(holds(slots[:SMALL], SMALL))",
		"check(read(slots[SMALL]) != read(slots[SMALL]))", "WHO and write(slots[SMALL], SMALL)", "WHO and write(slots[0], read(slots[0]) + 1)",
		"check(read(slots[read(notes[me])]) CLAIM VALUE)", "write(out[read(slots[me]) % 8], VALUE)", "check(read(out[SMALL]) CLAIM SMALL)",
		"WHO and atomic_store(taken[0], 0)", "WHO and atomic_store(done, 0, RELAXED, GPU)", "check(atomic_load(done) CLAIM B)", "check(read(taken[0]) CLAIM N)",
		"read(notes[SMALL])", "WHO and write(notes[SMALL], VALUE)", "write(out[t], VALUE)",
	}
	finishing = []string{
		"check(read(slots[SMALL]) CLAIM SMALL)", "check(read(out[BIT]) CLAIM SMALL)", "check(read(notes[BIT]) CLAIM SMALL)", "check(holds(slots[:2], SMALL))",
		"check(read(out[0]) == 1)", "check(read(notes[0]) == 0)",
		"check(sum(read_all(slots)) CLAIM SMALL + SMALL)", "check(read(slots[0]) < read(slots[1]))", "check(read(slots[read(notes[0]) % 8]) CLAIM SMALL)",
	}
	// Each of these sets won.
	counting = []string{
		"won = t == 0 and COUNT == B - 1", "block_sync(); won = t == 0 and COUNT == B - 1", "block_sync(); won = tell(t == 0 and COUNT == B - 1)",
		"block_sync(); won = tell(t == 0 and COUNT == B - 1)", "warp_sync(); won = warp_shuffle(int(t == 0 and COUNT == B - 1), 0)",
		"won = t == 0 and COUNT == B - 1 and b > 0", "won = t == 0 and COUNT == B - 1 and b > 0",
		"won = COUNT == N - 1", "won = t == 0 and COUNT == SMALL", "won = t == 0 and b < 2 and COUNT == 1", "won = t == 0 and COUNT % B == B - 1",
		"won = t == 0 and atomic_add(done, b + 1, ACQ_REL) + b + 1 == B * (B + 1) // 2", "won = tell(t == 0 and COUNT == 0)",
		"block_sync(); memory_fence(RELEASE, GPU); won = t == 0 and atomic_add(done, 1) == B - 1; memory_fence(ACQUIRE, GPU); won = tell(won)",
		"memory_fence(RELEASE, GPU); won = t == 0 and atomic_add(done, 1) == B - 1",
	}
	// These are added for a spec that makes the operations of compiled kernels.
	compiledDrawing  = []string{"s = block_gather(DRAW if t == 0 else 0)[1]; write(slots[SLOT + t], VALUE)", "s = combine(INC, atomic_add, taken[0], SMALL); write(slots[SLOT], VALUE)"}
	compiledCounting = []string{
		"block_sync(); won = tell(t == 0 and combine(INC, atomic_add, done, max(B - 1, 0), ACQ_REL, GPU) == B - 1)",
		"warp_sync(); won = warp_gather(int(t == 0 and combine(INC, atomic_add, done, max(B - 1, 0), ACQ_REL, GPU) == B - 1))[1]",
	}

	// A filling may have the words that come after its own.
	drawFillings = []struct {
		word  string
		among []string
	}{
		{"DRAW", []string{"atomic_add(taken[0], 1, ORDER, GPU)", "atomic_add(taken[0], 1)", "atomic_add(taken[BIT], 1)", "-atomic_add(taken[1], -1)", "remote_fetch_add(taken[0], 1, 0)"}},
		{"COUNT", []string{"atomic_add(done, 1, ACQ_REL, GPU)", "atomic_add(done, 1, ACQ_REL, GPU)", "atomic_add(done, 1, ORDER, SCOPE)"}},
		{"WAIT", []string{"spin(sig[BIT], 1, ACQUIRING)"}},
		{"CELL", []string{"slots[SLOT]", "slots[SLOT]", "slots[SMALL]", "slots[me]", "notes[me]", "notes[me]", "notes[SLOT]", "out[me]", "out[BIT]", "slots[v % 8]"}},
		{"SLOT", []string{"s", "s", "s", "s", "s + 1", "2 * s", "s // 2", "s % 2", "N - 1 - s", "s + b", "(s + v) % 8", "s * b"}},
		{"VALUE", []string{"me + 1", "me + 1", "b + 1", "1", "s", "v", "v + 1"}},
		{"WHO", []string{"me == 0", "me == 1", "me == N - 1", "t == 0", "t == T - 1", "b == B - 1"}},
		{"PEER", []string{"n_pes() - 1"}},
		{"TINY", []string{"0", "1", "1", "t", "t + 1", "s % 4"}},
		{"SMALL", []string{"0", "0", "1", "1", "2", "3"}},
		{"BIT", []string{"0", "1"}},
	}
)

// draws is such a program.
type draws struct {
	pipeline
	// The first kernel does opening, then count, then tail if it has won, then closing.
	opening, count, tail, closing, second, finish function
	main                                          string
}

func (d *draws) fillDraws(line string) string {
	for _, f := range drawFillings {
		for strings.Contains(line, f.word) {
			line = strings.Replace(line, f.word, pick(&d.pipeline, f.among...), 1)
		}
	}
	const count = "n_blocks() * n_threads()" // N means something else to fill
	return strings.ReplaceAll(d.fill(strings.ReplaceAll(strings.ReplaceAll(line, " N", " "+count), "[N", "["+count)), count, "N")
}

func (d *draws) source() string {
	var text strings.Builder
	say := func(indent int, lines ...string) {
		for _, line := range lines {
			fmt.Fprintf(&text, "%s%s\n", strings.Repeat("    ", indent), line)
		}
	}
	const start = "b, t, s, v, won = block_id(), thread_id(), 0, 0, False; me = b * T + t"
	say(0, d.header, "def first():")
	say(1, slices.Concat([]string{start}, d.opening.lines, d.count.lines, []string{"if won:"})...)
	say(2, append(slices.Clip(d.tail.lines), "pass")...)
	say(1, d.closing.lines...)
	say(0, "def second():")
	say(1, append([]string{start}, d.second.lines...)...)
	say(0, "def finish():")
	say(1, append(slices.Clip(d.finish.lines), "pass")...)
	say(0, "def main():", "    if my_pe() == 0:")
	say(2, d.main)
	return text.String()
}

func (d *draws) cast() (compiled bool) {
	p := &d.pipeline
	size := pick(p, [2]int{2, 1}, [2]int{2, 1}, [2]int{3, 1}, [2]int{3, 1}, [2]int{2, 2}, [2]int{2, 2}, [2]int{1, 2})
	if compiled = p.oneIn(3); compiled {
		d.header = enginetest.AsCompiled
	}
	d.header += fmt.Sprintf("B, T, N, INIT = %d, %d, %d, %s\nworld(pes = %d, memory = %q, sms = %s, block_order = %q, loading = \"eager\")%s",
		size[0], size[1], size[0]*size[1], pick(p, "0", "0", "None"), pick(p, 1, 1, 1, 2), pick(p, "ptx", "ptx", "practical", "practical", "sc"),
		pick(p, "None", "None", "None", "1", "2"), pick(p, "any", "index"), drawsPrelude)
	const first, second = "launch(first, blocks = B, threads = T); ", "launch(second, blocks = %s, threads = T, stream = %d); "
	d.main = first + pick(p, "", fmt.Sprintf(second, "B", 0), fmt.Sprintf(second, "B", 0), fmt.Sprintf(second, "1", 0), fmt.Sprintf(second, "1", 1)) + "pass"
	if size[0]*size[1] == 2 && p.oneIn(3) {
		d.main += "; " + first + "pass"
	}
	return compiled
}

func (d *draws) grow(proves func() bool) {
	p, drawing, counting := &d.pipeline, drawing, counting
	if d.cast() {
		drawing, counting = slices.Concat(drawing, compiledDrawing, compiledDrawing), slices.Concat(counting, compiledCounting, compiledCounting)
	}
	add := func(f *function, tries int, kinds ...[]string) {
		for range tries {
			line := d.fillDraws(pick(p, pick(p, kinds...)...))
			tryChange(f, slices.Insert(slices.Clone(f.lines), pick(p, len(f.lines), len(f.lines), p.number(0, len(f.lines))), line), proves)
		}
	}
	parts := []*function{&d.opening, &d.opening}
	counts := !p.oneIn(3)
	if !counts || p.oneIn(2) {
		for i := 0; i < 4 && len(d.opening.lines) == 0; i++ {
			add(&d.opening, 1, drawing)
		}
	} else {
		d.opening.lines = []string{"write(notes[me], me + 1)"}
	}
	if counts {
		d.tail.lines, parts = []string{d.fillDraws(pick(p, "read(out[7])", "write(out[t], 1)", "memory_fence(ACQUIRE, SCOPE)"))}, append(parts, &d.count, &d.count, &d.tail, &d.tail)
		for i := 0; i < 3 && len(d.count.lines) == 0; i++ {
			add(&d.count, 1, counting)
		}
		add(&d.tail, p.number(2, 6), collecting, collecting, using, ordering)
		add(&d.closing, pick(p, 0, 0, 2), ordering, using)
	}
	add(&d.opening, p.number(0, 4), using, using, ordering, drawing)
	if strings.Contains(d.main, "second") {
		parts = append(parts, &d.second)
		add(&d.second, p.number(1, 5), collecting, collecting, using, ordering, drawing)
	}
	add(&d.finish, p.number(0, 3), finishing)
	for range p.number(2, 8) {
		if f := pick(p, parts...); len(f.lines) > 0 {
			at, lines := p.number(0, len(f.lines)-1), slices.Clone(f.lines)
			if steps := strings.Split(lines[at], "; "); p.oneIn(3) {
				steps[p.number(0, len(steps)-1)] = "pass"
				lines[at] = strings.Join(steps, "; ")
			} else {
				lines[at] = p.changeWord(lines[at], true)
			}
			tryChange(f, lines, proves)
		}
	}
}

// In some programs only a check is left in doubt. Those must have no race and no hang where it passes.
func TestProofsOfTicketsAgreeWithNaiveAndSearch(t *testing.T) {
	var tried, checked, byNaive, bySearch int
	rapid.Check(t, func(t *rapid.T) {
		d := &draws{pipeline: pipeline{t: t}}
		var last engine.Outcome
		mayDoubt := d.oneIn(6)
		proves := func() bool {
			tried++
			last = enginetest.Run(t, prove.RunWithTickets, enginetest.Compile(t, d.source()), engine.Request{})
			return last.Verdict == protocol.OK || mayDoubt && strings.Contains(last.Reason, tickets.ValuesInDoubt)
		}
		if d.grow(proves); !proves() || last.States == 0 {
			return
		}
		confirmed := func(run engine.Func, states int64) bool {
			if last.Verdict == protocol.OK {
				return confirms(t, run, states, d.source())
			}
			goal := engine.Goal{Kinds: []protocol.Verdict{protocol.Race, protocol.Hang}}
			truth := enginetest.Run(t, run, enginetest.Compile(t, d.source()), engine.Request{MaxStates: states, Goal: goal})
			if slices.Contains(goal.Kinds, truth.Verdict) {
				t.Fatalf("prove rules out races and hangs, but there is a %s:\n%s", truth.Verdict, d.source())
			}
			return truth.Reason == ""
		}
		if checked++; confirmed(naive.Run, 1_500) {
			byNaive++
		} else if confirmed(search.Run, 20_000) {
			bySearch++
		}
	})
	t.Logf("%d specs tried; of %d proofs checked, naive confirmed %d and search %d more", tried, checked, byNaive, bySearch)
	if !t.Failed() && (checked == 0 || byNaive+bySearch < checked/2) {
		t.Error("too few proofs were confirmed for the test to mean much")
	}
}
