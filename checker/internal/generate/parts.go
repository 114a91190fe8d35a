package generate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"pgregory.net/rapid"
)

var arrayName = regexp.MustCompile(`\b(data|spare|word|signal)\b`)

// Parts draws a spec with two pairs of threads, each pair with arrays of its own. Often the pairs are not quite apart:
// a statement strays to the other's arrays, they share a barrier or a fence, or one starts or awaits the other.
func Parts(t *rapid.T) string {
	g := &generator{t: t, pes: 1, nodeSize: 1, cells: 1}
	g.cells = pick(g, 1, 1, 2)
	g.families = pick(g, []family{atomics, updates}, []family{atomics, spins}, []family{handoffs, atomics}, []family{atomics, fences},
		[]family{signals, atomics}, []family{overtaking, atomics, atomics}, []family{transfers, updates})
	g.device = g.chance(2)
	lines := []string{
		fmt.Sprintf("world(memory = %q, pairing = \"loose\", sms = %s)", pick(g, "sc", "sc", "practical", "ptx"), pick(g, "None", "None", "None", "3")),
		`out = flags("out", 5)`,
	}
	for part := range 2 {
		lines = append(lines, ownedBy(part, []string{
			`data = buffer("data", 2)`, `spare = buffer("spare", 2, init = 1)`, `word = flags("word", 2)`, `signal = flags("signal", 2)`,
		})...)
	}
	for thread := range 4 {
		body := g.partStatement(thread / 2)
		if g.chance(3) {
			body = append(body, g.partStatement(thread/2)...)
		}
		lines = append(lines, block(fmt.Sprintf("def thread%d():", thread), observed(thread, body))...)
	}
	lines = append(lines, "THREADS = "+pick(g, "[thread0, thread1, thread2, thread3]", "[thread2, thread0, thread3, thread1]"))
	lines = append(lines, block("def kernel(first):", line("THREADS[first + block_id() * n_threads() + thread_id()]()"))...)
	lines = append(lines, block("def main():", observed(4, g.startParts()))...)
	if !g.chance(4) {
		lines = append(lines, block("def finish():", line(`fail("outcome %%s." %% [atomic_load(out[i]) for i in range(5)])`))...)
	}
	return text(lines)
}

// observed makes a thread leave what it saw for the finish.
func observed(thread int, body []string) []string {
	return slices.Concat(line("seen = 0"), body, block("if seen:", line("atomic_store(out[%s], seen)", strconv.Itoa(thread))))
}

// ownedBy makes lines name the arrays of one part.
func ownedBy(part int, lines []string) []string {
	owned := make([]string, len(lines))
	for i := range lines {
		owned[i] = arrayName.ReplaceAllString(lines[i], "${1}"+strconv.Itoa(part))
	}
	return owned
}

func (g *generator) partStatement(part int) []string {
	if g.chance(10) {
		part = 1 - part
	}
	lines := ownedBy(part, pick(g, g.families...)(g))
	if !g.device || !g.chance(4) {
		return lines
	}
	meeting := line(pick(g, "named_sync(%s, min(2, n_threads()))", "named_arrive(%s, min(2, n_threads()))", "block_sync() # %s"), strconv.Itoa(part))
	return pick(g, slices.Concat(meeting, lines), slices.Concat(lines, meeting))
}

// startParts draws the body of main.
func (g *generator) startParts() []string {
	own := func() []string { return pick(g, nil, nil, ownedBy(pick(g, 0, 1), atomics(g))) }
	if !g.device {
		return slices.Concat(line("handles = [spawn(thread) for thread in THREADS[:3]]"), own(),
			pick(g, nil, line("join(handles[%s])", pick(g, "0", "1", "2"))), own(),
			line(pick(g, "spawn(THREADS[3])", "spawn(THREADS[3])", "THREADS[3]()", "spawn(THREADS[3], daemon = True)")))
	}
	launches := pick(g, line("launch(kernel, (0,), threads = 4)"), line("launch(kernel, (0,), blocks = 2, threads = 2)"),
		line("launch(kernel, (0,), blocks = 4)"),
		[]string{"launch(kernel, (0,), threads = 3)", "launch(kernel, (3,), stream = " + pick(g, "0", "1") + ")"},
		[]string{"launch(kernel, (0,), threads = 2)", "launch(kernel, (2,), stream = 1)", "launch(kernel, (3,), stream = " + pick(g, "0", "1") + ")"})
	return slices.Concat(launches, pick(g, nil, line("stream_sync(%s)", pick(g, "0", "1"))), own())
}
