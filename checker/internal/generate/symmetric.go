package generate

import (
	"fmt"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// Symmetric draws a spec under sc whose threads run one function of their index, which they use as a value, as an address,
// and to poll the others in order. One in three is lopsided: a thread, a cell or a value is treated unlike the rest.
func Symmetric(t *rapid.T) string {
	g := &generator{t: t}
	threads := pick(g, 2, 2, 3, 3, 3)
	var body []string
	if g.chance(2) {
		body = g.criticalSection()
	} else {
		for range pick(g, 2, 3, 3, 4) + 3 - threads {
			body = append(body, g.indexedStatement()...)
		}
		body = append(body, pick(g, nil, line(`check(seen != %s, "a thread saw it.")`, pick(g, "0", "1", "2", "3", "4")))...)
	}
	levels, ending := "0", pick(g, nil, nil, nil, line(`check(atomic_load(count) != %s, "the count.")`, pick(g, "1", "2", "N - 1")))
	var before []string
	if g.chance(3) {
		switch odd := pick(g, "0", "1", "N - 1"); pick(g, "extra", "extra", "skips", "skips", "blind", "initial", "ending", "ending", "main") {
		case "extra":
			at := g.outerLine(body)
			body = slices.Insert(body, at, block("if me == "+odd+":", g.indexedStatement())...)
		case "skips":
			at := g.outerLine(body)
			body[at] = strings.Replace(body[at], "atomic_store(", "me == "+odd+" or atomic_store(", 1)
		case "blind":
			before = line("others = [k for k in others if %s]", pick(g, "k != "+odd, "k < me", "k != (me + 1) % N"))
		case "initial":
			levels = "[int(k == " + odd + ") for k in range(N)]"
		case "ending":
			ending = line(`check(%s, "the ending.")`, pick(g, "atomic_load(turn[0]) != "+odd, "atomic_load(level["+odd+"]) != 1", "read(data) != "+odd))
		case "main":
			before = block("if me == "+odd+":", line("atomic_store(level[0], 1)"))
		}
	}
	start := pick(g, line("[spawn(worker, (k,)) for k in range(N)]"), line("[join(h) for h in [spawn(worker, (k,)) for k in range(N)]]"),
		[]string{"launch(lambda: worker(block_id()), blocks = N)", "stream_sync()"}, line("launch(lambda: worker(thread_id()), threads = N)"),
		[]string{"[spawn(worker, (k,)) for k in range(1, N)]", "worker(0)"})
	lines := []string{
		`world(memory = "sc")`, fmt.Sprint("N = ", threads), `level = flags("level", N, init = ` + levels + ")", `turn = flags("turn", N)`,
		`tail = flags("tail")`, `count = flags("count")`, `inside = flags("inside")`, `data = buffer("data")`, `own = buffer("own", N)`,
	}
	before = slices.Concat([]string{"seen = 0", "others = [k for k in range(N) if k != me]"}, before)
	lines = append(lines, block("def worker(me):", append(before, body...))...)
	if ending != nil && g.chance(2) {
		return text(slices.Concat(lines, block("def main():", start), block("def finish():", ending)))
	}
	return text(slices.Concat(lines, block("def main():", append(start, ending...))))
}

// outerLine picks a line that is in no block.
func (g *generator) outerLine(lines []string) int {
	at := g.below(len(lines))
	for lines[at][0] == ' ' || strings.HasPrefix(lines[at], "else") {
		at--
	}
	return at
}

func spin(condition string) []string { return block("while "+condition+":", line("pass")) }

// scan polls the other threads, one by one or all together. Its condition may name one as k.
func (g *generator) scan(condition, also string) []string {
	if g.chance(3) {
		return spin("any([" + condition + " for k in others])" + also)
	}
	return block("for k in "+pick(g, "others", "others", "reversed(others)")+":", spin(condition+also))
}

func (g *generator) indexedStatement() []string {
	level := pick(g, "0", "1", "1", "2")
	switch pick(g, "level", "level", "level", "turn", "turn", "scan", "scan", "add", "look", "look", "queue", "data", "wait", "choose") {
	case "level":
		return line("atomic_store(level[me], %s)", level)
	case "turn":
		return line("atomic_store(turn[0], me)")
	case "scan":
		return g.scan("atomic_load(level[k]) "+pick(g, ">= 1", "== 0", "== 1", "> 1"), pick(g, "", "", " and atomic_load(turn[0]) == me", " and atomic_load(count) == 0"))
	case "add":
		return pick(g, see, line)("atomic_add(count, 1)")
	case "look":
		return see(pick(g, "atomic_load(turn[0]) == me", "atomic_load(level[atomic_load(turn[0])])", "atomic_load(count)", "atomic_load(level[me])"))
	case "queue":
		return append(line("before = %s", pick(g, "atomic_swap(tail, me + 1)", "atomic_cas(tail, 0, me + 1)")),
			block("if before and before != me + 1:", pick(g, spin("atomic_load(level[before - 1]) == 0"), line("atomic_store(level[before - 1], 1)"), see("read(own[before - 1])")))...)
	case "data":
		return pick(g, line("write(own[me], 1)"), line("write(own[me], 1)"), see("read(data) == me"), block("if atomic_cas(inside, 0, 1) == 0:", line("write(data, me)")))
	case "wait":
		return pick(g, spin("atomic_load(count) < "+pick(g, "1", "N")), line("wait_until(count, NE, 1)"), line("memory_fence()"),
			block("if atomic_load(count) == 1:", spin("atomic_load(level[me]) == 1")))
	}
	return see("choose(2)")
}

// criticalSection draws a lock, which may have lost a line or had two exchanged, with something that it guards.
func (g *generator) criticalSection() []string {
	var enter [][]string
	var leave []string
	switch pick(g, "filter", "filter", "filter", "ticket", "queue", "owner", "polite") {
	case "filter":
		for stage := range pick(g, 1, 2, 2, 2) {
			enter = append(enter, line("atomic_store(level[me], %s)", fmt.Sprint(stage+1)), line("atomic_store(turn[%s], me)", fmt.Sprint(stage)),
				g.scan(fmt.Sprint("atomic_load(level[k]) ", pick(g, ">", ">", ">", ">", ">", "== 1 +", ">="), stage), fmt.Sprintf(" and atomic_load(turn[%d]) == me", stage)))
		}
		leave = line("atomic_store(level[me], 0)")
	case "ticket":
		enter, leave = [][]string{append(line("mine = atomic_add(count, 1)"), spin("atomic_load(tail) != mine")...)}, line("atomic_store(tail, mine + 1)")
	case "queue":
		enter = [][]string{line("atomic_store(level[me], 1)"), append(line("before = atomic_swap(tail, me + 1)"), spin("before and atomic_load(level[before - 1])")...)}
		leave = line("atomic_store(level[me], 0)")
	case "owner":
		enter, leave = [][]string{spin("atomic_cas(tail, 0, me + 1) != 0"), line("atomic_store(turn[0], me)")}, line("atomic_store(tail, 0)")
	case "polite":
		enter = [][]string{g.scan("atomic_load(level[k]) == 1", ""), line("atomic_store(level[me], 1)"), g.scan("atomic_load(level[k]) == 1", " and atomic_load(turn[0]) != me")}
		leave = line("atomic_store(level[me], %s)", pick(g, "0", "2"))
	}
	if at := g.below(len(enter)); at > 0 && g.chance(4) {
		enter[at-1], enter[at] = enter[at], enter[at-1]
	} else if at > 0 && g.chance(8) {
		enter = slices.Delete(enter, at, at+1)
	}
	if g.chance(12) {
		leave = nil
	}
	guarded := pick(g, []string{`check(atomic_add(inside, 1) == 0, "two are inside.")`, "atomic_add(inside, -1)"}, line("write(data, me)"),
		line("write(data, read(data) + 1)"), []string{`check(atomic_load(inside) == 0, "it is taken.")`, "atomic_store(inside, 1)", "atomic_store(inside, 0)"})
	return slices.Concat(slices.Concat(enter...), guarded, leave)
}
