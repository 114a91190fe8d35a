package generate

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/fencepost/fencepost/internal/ops"
)

// family draws one statement of some kind.
type family func(*generator) []string

var families = []family{
	atomics, atomics, atomics, updates, spins, handoffs, handoffs, fences, plains, transfers, transfers, signals, signals,
	overtaking, blocking, barriers, histories, choices, loops,
}

func (g *generator) statement() []string {
	lines := pick(g, g.families...)(g)
	if g.chance(6) {
		return block("if "+pick(g, "seen % 3 == 0", "seen % 3 == 1", "block_id() + thread_id() == 0", "choose(2)")+":", lines)
	}
	return lines
}

func line(format string, args ...string) []string {
	boxed := make([]any, len(args))
	for i, arg := range args {
		boxed[i] = arg
	}
	return []string{fmt.Sprintf(format, boxed...)}
}

// see makes the thread remember a value, for a later branch or the outcome.
func see(format string, args ...string) []string {
	return line("seen = 3 * seen + int("+format+")", args...)
}

func (g *generator) rank() string { return strconv.Itoa(pick(g, 0, 0, g.pe+1, g.pe) % g.pes) }

func (g *generator) cell(array string) string {
	return fmt.Sprintf("%s[%d]", array, pick(g, 0, 1)%g.cells)
}

// neighbour is a rank whose memory the thread can address.
func (g *generator) neighbour() string {
	if g.nodeSize < g.pes {
		return "my_pe()"
	}
	return g.rank()
}

func (g *generator) mapped(array string) string { return g.cell(array) + ".on(" + g.neighbour() + ")" }

func (g *generator) value() string { return pick(g, "1", "1", "2", "0") }

func (g *generator) scope() string {
	if !g.narrow {
		return "SYS"
	}
	return pick(g, "SYS", "GPU", "GPU", "BLOCK", "CLUSTER")
}

func (g *generator) order(strong ...string) string {
	return pick(g, append(strong, "RELAXED")...) + ", " + g.scope()
}

func (g *generator) to() string {
	return "pe = " + g.rank() + pick(g, "", "", ", qp = 0", ", qp = 0", ", qp = 1") + g.context(", ")
}

func (g *generator) context(comma string) string {
	if !g.contexts || g.chance(3) {
		return ""
	}
	return comma + pick(g, "ctx = 1", "ctx = 1", "ctx = 'other'")
}

func (g *generator) condition() string {
	return pick(g, "GE, 1", "GE, 1", "EQ, 1", "NE, 0", "GE, 2", "LT, 2", "GT, 0", "LE, 1")
}

func (g *generator) load() string {
	return "atomic_load(" + g.mapped("word") + ", " + g.order("ACQUIRE") + ")"
}

func (g *generator) store() []string {
	return line("atomic_store(%s, %s, %s)", g.mapped("word"), g.value(), g.order("RELEASE"))
}

func atomics(g *generator) []string {
	if g.chance(2) {
		return see(g.load())
	}
	return g.store()
}

// readModifyWrites lists the threads' updates in the table, with the commonest in real code twice.
var readModifyWrites = func() []*ops.Row {
	rows := []*ops.Row{ops.AtomicAdd.Row(), ops.AtomicCAS.Row()}
	for _, kind := range ops.Kinds() {
		if row := kind.Row(); row.Via == ops.Direct && row.Reads && row.Modify != ops.Keep && !row.Compiled {
			rows = append(rows, row)
		}
	}
	return rows
}()

func updates(g *generator) []string {
	row := pick(g, readModifyWrites...)
	call := row.Name + "(%s, %s, %s)"
	if row.Takes(ops.Expected) {
		call = row.Name + "(%s, " + pick(g, "0", "1") + ", %s, %s)"
	}
	return pick(g, see, line)(call, g.mapped("word"), g.value(), g.order("ACQUIRE", "RELEASE", "ACQ_REL"))
}

func spins(g *generator) []string {
	body := []string{"pass"}
	switch pick(g, "write", "write", "one", "two", "lock", "busy", "add", "arrive", "barrier") {
	case "write":
		return g.store()
	case "add":
		return line("atomic_add(%s, 1, %s)", g.mapped("word"), g.order("RELEASE"))
	case "arrive":
		count := g.mapped("word")
		lines := block("if atomic_add("+count+", 1, "+g.order("ACQ_REL", "ACQ_REL", "RELEASE")+") == 1:", g.store())
		lines = append(lines, block("else:", block("while "+g.load()+" < "+pick(g, "1", "2")+":", body))...)
		return slices.Concat(pick(g, nil, plains(g)), lines, pick(g, nil, plains(g)))
	case "barrier":
		return barrier(g)
	case "two":
		return block(fmt.Sprintf("while %s == 0 %s %s != 1:", g.load(), pick(g, "and", "or"), g.load()), body)
	case "lock":
		lock := g.mapped("word")
		take := pick(g, "atomic_cas("+lock+", 0, 1, ", "atomic_swap("+lock+", 1, ") + g.order("ACQUIRE", "ACQUIRE") + ")"
		return append(block("while "+take+" != 0:", body), plains(g)[0], "atomic_store("+lock+", 0, "+g.order("RELEASE", "RELEASE")+")")
	case "busy":
		body = pick(g, g.store(), line("choose(2)"), line("memory_fence()"), line(g.unlessBare("read("+g.cell("data")+")")), block("if choose(2):", line("break")))
	}
	return block("while "+g.load()+pick(g, " == 0:", " != 1:", " < 2:"), body)
}

// barrier is a counter that threads add to and wait on, with accesses on either side.
func barrier(g *generator) []string {
	const count = "signal[1]"
	arrive := line("atomic_add(%s, 1, %s)", count, pick(g, "ACQ_REL", "ACQ_REL", "RELEASE", "RELAXED"))
	wait := block("while atomic_load("+count+", "+pick(g, "ACQUIRE", "ACQUIRE", "RELAXED")+") < "+pick(g, "2", "2", "3", "4")+":", line("pass"))
	return slices.Concat(pick(g, nil, plains(g), atomics(g)), arrive, wait, pick(g, nil, plains(g), atomics(g)))
}

// overtaking draws relaxed reads with writes to the other cell after them (F12), and the waits that answer those.
func overtaking(g *generator) []string {
	cells := pick(g, []string{"word[0].on(%s)", "word[1].on(%s)"}, []string{"word[1].on(%s)", "word[0].on(%s)"})
	first, second := line(cells[0], g.neighbour())[0], line(cells[1], g.neighbour())[0]
	read := pick(g, see("atomic_load(%s)", first), see("atomic_load(%s)", first), see("read(%s)", first), see("atomic_add(%s, 1)", first),
		line("atomic_add(%s, 1)", first), see("atomic_cas(%s, 0, 2)", first), see("atomic_load(%s) "+pick(g, "&", "|", "+")+" atomic_load(signal[0])", first),
		block("while atomic_load("+first+") == 0:", line("pass")))
	write := pick(g, line("atomic_store(%s, %s)", second, g.value()), see("atomic_add(%s, 1)", second), line("atomic_store(%s, seen)", second),
		block("if seen < 2:", line("atomic_swap(%s, 1)", second)), see("test(word[1], EQ, 1)"))
	return slices.Concat(read, pick(g, nil, nil, nil, plains(g), fences(g), see("atomic_load(signal[0])")), write)
}

// handoffs pass a buffer from one thread to another, often rightly.
func handoffs(g *generator) []string {
	if g.chance(2) {
		return append(line("write(%s, %s)", g.mapped("data"), g.value()), append(pick(g, nil, nil, fences(g)), g.store()...)...)
	}
	receive := append(pick(g, nil, nil, fences(g)), see("read(%s)", g.mapped("data"))...)
	if g.chance(2) {
		return append(block("while "+g.load()+" == 0:", line("pass")), receive...)
	}
	return block("if "+g.load()+" != 0:", receive)
}

func fences(g *generator) []string {
	return pick(g, line("memory_fence(%s, %s)", pick(g, "SC", "SC", "ACQUIRE", "RELEASE", "ACQ_REL"), g.scope()),
		line("memory_fence()"), line("fence(%s)", g.context("")), line("fence(qp = 0)"), line("quiet(%s)", g.context("")), line("quiet(%s)", g.to()))
}

func plains(g *generator) []string {
	if g.bare {
		return atomics(g)
	}
	array := pick(g, "data", "data", "data", "spare", "word")
	whole := array + ".on(" + g.neighbour() + ")"
	return pick(g, see("read(%s)", g.mapped(array)), line("write(%s, %s)", g.mapped(array), g.value()), see("holds(%s, 0)", whole),
		see("sum(read_all(%s))", whole), line("write(%s, [1, 2])", whole), line("copy(%s, spare)", whole))
}

func (g *generator) payload() string {
	return pick(g, g.cell("data")+", "+g.value(), g.cell("data")+", "+g.cell("spare"), "data, spare", "word, [1, 2]", g.cell("word")+", 1")
}

func transfers(g *generator) []string {
	switch pick(g, "put", "put", "order", "wait", "get", "atomic", "fill") {
	case "put":
		return line("%s(%s, %s)", pick(g, "put", "put_nbi"), g.payload(), g.to())
	case "order":
		return fences(g)
	case "wait":
		return append(pick(g, see, line)(pick(g, "wait_until", "test")+"(%s, %s)", g.cell("word"), g.condition()), pick(g, nil, plains(g))...)
	case "get":
		return line("%s(%s, %s, %s)", pick(g, "get", "get_nbi"), g.cell("spare"), g.cell("data"), g.to())
	case "fill":
		return line("write(spare, 2)")
	}
	return line("%s(%s, %s, %s)", pick(g, "remote_store", "remote_add"), g.cell("word"), g.value(), g.to())
}

func signals(g *generator) []string {
	update := g.cell("signal") + ", " + pick(g, "1, ADD", "1, ADD", "1, SET", "2, SET") + ", " + g.to()
	switch pick(g, "put", "signal", "wait", "wait", "fetch") {
	case "put":
		return line("%s(%s, %s)", pick(g, "put_signal", "put_signal_nbi"), g.payload(), update)
	case "signal":
		return append(pick(g, nil, fences(g)), "signal_op("+update+")")
	case "fetch":
		return see("signal_fetch(%s)", g.cell("signal"))
	}
	wait := pick(g, see, line)(pick(g, "signal_wait_until", "signal_wait_until", "wait_until")+"(%s, %s)", g.cell("signal"), g.condition())
	return append(wait, pick(g, nil, see("read(%s)", g.cell("data")))...)
}

func blocking(g *generator) []string {
	call := pick(g, "remote_load(%s, ", "remote_fetch_add(%s, 1, ", "remote_swap(%s, 1, ", "remote_cas(%s, 0, 2, ") + "%s)"
	return see(call, g.cell(pick(g, "word", "word", "signal")), g.to())
}

func barriers(g *generator) []string {
	calls := []string{"sync_all()", "barrier_all()", "sync_all([my_pe()])", "sync_all([0, my_pe()])"}
	if !g.device {
		return line(pick(g, append(calls, "stream_sync()", "launch(lambda: "+g.store()[0]+")")...))
	}
	calls = append(calls, "block_sync()", "block_sync()", "named_sync(0, n_threads())", "named_arrive(0, n_threads())", "named_sync(0, 1)",
		"launch_dependents()", "launch_dependents()", "dependency_sync()", "dependency_sync()")
	if g.cooperative {
		calls = append(calls, "grid_sync()", "grid_sync()", "grid_sync()")
	}
	return line(pick(g, calls...))
}

func histories(g *generator) []string {
	g.history = true
	counter := "word[0].on(0)"
	return pick(g,
		[]string{`begin("add", 1)`, "end(atomic_add(" + counter + ", 1))"},
		[]string{`begin("add", 0)`, "end(atomic_load(" + counter + "))"},
		[]string{`begin("add", 1)`, "old = atomic_load(" + counter + ")", "atomic_store(" + counter + ", old + 1)", "end(old)"},
		[]string{`begin("add", 1)`, "remote_add(word[0], 1, pe = 0)", "end(0)"})
}

func choices(g *generator) []string { return see("choose(%s)", pick(g, "2", "[0, 2]")) }
