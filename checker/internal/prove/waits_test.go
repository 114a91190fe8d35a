package prove_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/naive"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/checker/internal/search"
	"github.com/fencepost/fencepost/protocol"
)

// A theme is the cast and the lines of programs that need one of the arguments of docs/prove-waits.md.
type theme struct {
	// cast adds the threads, and returns what world is told besides.
	cast func(p *pipeline) (world string)
	// Each stage adds a few of its lines, for as long as they prove.
	stages [][]string
}

// In these lines, as in those of grow_test.go, a word in capitals is filled in. Each # is a small number of its own.
var (
	stores = []string{
		"atomic_store(WORD, #, RELEASING)", "atomic_store(WORD, #, RELEASING)", "write(CELL, #); atomic_store(WORD, #, RELEASING)",
		"atomic_add(WORD, 1, ORDER)", "write(CELL, #)", "atomic_store(WORD, #, RELEASING, SCOPE)",
	}
	spins = []string{
		"spin(lambda: atomic_load(WORD, ACQUIRING), COMPARE, #)", "spin(lambda: atomic_load(WORD, ACQUIRING), GE, 1)",
		"spin(lambda: atomic_load(WORD, ACQUIRING), GE, 1); atomic_store(WORD, #, RELEASING)",
	}
	looks = []string{
		"read(CELL)", "write(CELL, #)", "check(read(CELL) CLAIM #)", "check(atomic_load(WORD) CLAIM #)", "check(atomic_load(WORD) == 0)",
		"spin(lambda: atomic_load(WORD, ACQUIRING), GE, 1); read(CELL)",
	}
	dependent = []string{"dependency_sync()", "launch_dependents()", "launch_dependents()", "block_sync()"}
	laps      = []string{
		"v = lap(ACQUIRING, lambda v: ACCEPTS)", "v = lap(ACQUIRING, lambda v: ACCEPTS); check(ACCEPTS)", "v = lap_in_place(ACQUIRING, lambda v: ACCEPTS)",
		"v = lap_with_flag(ACQUIRING, #); check(ACCEPTS)", "lap(ACQUIRING, lambda v: ACCEPTS, lambda v: check(not ODD))",
		"lap(ACQUIRING, lambda v: ACCEPTS); read(CELL)", "lap_with_flag(ACQUIRING, 1); atomic_store(WORD, #)",
		"lap(ACQUIRING, lambda v: ACCEPTS, lambda v: seen.update(odd = True) if ODD else None); check(not seen)",
		"lap(ACQUIRING, lambda v: ACCEPTS, scope = SCOPE)", "lap_of_tests(#, lambda v: check(not ODD)); read(CELL)",
	}
	arrivals = []string{
		"each(lambda i: read(data[i]))", "each(lambda i: read(data[INDEX]))", "each(lambda i: write(data[INDEX], #))",
		"each(lambda i: write(scratch[i], read(data[i])))", "each(lambda i: read(data[INDEX]), #)", "each(lambda i: write(scratch[i], #), #)",
		"each(lambda i: write(scratch[i], read(scratch[INDEX]) + 1))", "each(lambda i: write(scratch[INDEX], i))",
		"each(lambda i: check(read(data[INDEX]) CLAIM #))", "wait_until_any(sig, 2, None, COMPARE, #)",
		"each_from(lambda i: write(scratch[i], 1))", "each_from(lambda i: read(data[INDEX]))",
		"each_from(lambda i: write(scratch[i], 1)); check(read(scratch[#]) CLAIM #)", "each(lambda i: write(scratch[i:2], i + 1)); check(read(scratch[1]) CLAIM #)",
	}
	choices = []string{
		"spin(lambda: atomic_load(sig[choose(2)], ACQUIRING), GE, #)", "atomic_store(WORD, choose(3), RELEASING)", "write(data[choose(2)], #)",
		"choose(2) and atomic_store(WORD, #, RELEASING)", "choose(2) and spin(lambda: atomic_load(WORD, ACQUIRE), GE, 1)",
		"check(choose(3) + choose(2) CLAIM # + 1)", "read(data[choose(2)])", "seen[0] = choose(2)", "v = atomic_load(WORD); check(v CLAIM choose(2) + # - 1)", "check(seen.get(0, 0) <= atomic_load(WORD))",
	}
	raising  = []string{"write(CELL, #); atomic_add(sig[0], # + 1, RELEASE)", "atomic_add(sig[0], #, ORDER)", "atomic_add(sig[0], -1, ORDER)"}
	lowering = []string{
		"spin(lambda: atomic_load(sig[0], ACQUIRING), NE, 0); atomic_add(sig[0], -1, ORDER)", "atomic_add(sig[0], -1, ORDER)",
		"spin(lambda: atomic_load(sig[0], ACQUIRE), NE, 0); read(CELL); atomic_add(sig[0], -1, ORDER)",
	}
	counted      = []string{"check(atomic_load(sig[0]) CLAIM # - 1)", "spin(lambda: atomic_load(sig[0], ACQUIRE), NE, 0); read(CELL)"}
	waitFillings = map[string][]string{
		"WORD": {"sig[0]", "sig[1]", "sig[0]", "sig[1]", "sig[2]"}, "CELL": {"data[0]", "data[0]", "data[1]", "scratch[0]", "scratch[1]"},
		"INDEX": {"i", "i", "1 - i", "0"}, "#": {"1", "1", "1", "2", "2", "0", "3"},
		"ACCEPTS": {
			"0 not in v", "0 not in v", "min(v) >= #", "all([x >= 1 for x in v])", "not any([x == # for x in v])", "sum(v) >= # + 2",
			"v[0] >= 1 and v[2] != #", "v == [#, #, #]", "max(v) >= #", "v[0] & v[1] & v[2] != 0", "v[0] > 0 or v[2] == #",
		},
		"ODD": {"v == [#, #, #]", "v == [0, #, #]", "v[0] < v[2]", "(v[0] == 0 and v[2] == #)", "sum(v) == #", "v[1] - v[2] == #"},
	}
)

const waitsPrelude = `
load("nvshmem", "wait_until_any")

def lap(order, accepts, after = lambda v: None, scope = SYS):
    while True:
        v = [atomic_load(sig[0], order), atomic_load(sig[1], order, scope), atomic_load(sig[2], order)]
        after(v)
        if accepts(v):
            return v

def lap_in_place(order, accepts):
    v = [0, 0, 0]
    while not accepts(v):
        for i in range(3):
            v[i] = atomic_load(sig[i], order)
    return v

def lap_with_flag(order, goal):
    while True:
        v, missing = [], False
        for i in range(3):
            v.append(atomic_load(sig[i], order))
            if v[i] < goal:
                missing = True
        if not missing:
            return v

def lap_of_tests(goal, after):
    while True:
        v = [test(word, GE, goal) for word in sig[:3]]
        after([int(x) for x in v])
        if all(v):
            return

def each(handle, count = 2):
    status = [0, 0]
    for _ in range(min(count, 2)):
        i = wait_until_any(sig, 2, status, GE, 1)
        status[i] = 1
        handle(i)

def produce(tokens, slots, room, publish, peeks, pause):
    for token in range(tokens):
        spin(lambda: atomic_load(sig[1], room), GE, token + 1 - slots)
        if peeks and token >= slots:
            read(data[0])
        for _ in range(pause * int(token == 1)):
            read(scratch[7])
        write(scratch[token % slots], token + 1)
        atomic_store(sig[0], token + 1, publish)

# Options 1 to 4 do something else to a batch of more than one token. With reads, every thread reads every token so often,
# and if that is odd it starts late.
def consume(tokens, slots, look, free, poller, storer, syncs, option, reads):
    me, start = thread_id(), 0
    for _ in range(reads % 2 * 4):
        read(scratch[7])
    while start < tokens:
        if me == poller % n_threads():
            end = start
            while end == start:
                end = atomic_load(sig[0], look)
            write(data[0], end)
        if syncs != 1:
            named_sync(1, n_threads())
        end = read(data[0])
        odd = option if end > start + 1 else 0
        for token in range(start + int(odd == 1), end):
            for _ in range(reads or int(token % n_threads() == me)):
                check(read(scratch[token % slots]) == token + 1)
                if option == 5:
                    write(data[1], token)
        if syncs != 2:
            named_sync(1, n_threads())
        if odd == 3 and start == 0 and me == storer % n_threads():
            spin(lambda: atomic_load(sig[0], look), GE, min(end + 1, tokens))
        if me == storer % n_threads() and (odd != 2 or end == tokens):
            atomic_store(sig[1], end - int(odd == 4), free)
        if syncs == 2:
            named_sync(1, n_threads())
        start = end

def each_from(handle):
    wait_until(sig[0], GE, 1)
    for i in range(2) if test(sig[1], EQ, 0) else [1, 0][:1 + choose(2)]:
        handle(i)
`

var themes = map[string]theme{
	"early":     {castKernels(2, 3, 2), [][]string{dependent, stores, slices.Concat(dependent, spins), looks, looks}},
	"residency": {castKernels(1, 2, 4), [][]string{stores, spins, slices.Concat(spins, dependent[:2]), spins}},
	"streams":   {castStreams, [][]string{stores, dependent[:3], dependent[:3], spins, spins}},
	"daemons":   {castDaemons, [][]string{stores, spins, slices.Concat(spins, stores, writers[:8]), looks, looks}},
	"laps":      {castHosts(3), [][]string{laps, stores, laps, slices.Concat(stores, spins), looks}},
	"arrivals":  {castHosts(2), [][]string{arrivals, arrivals, slices.Concat(stores, spins), looks}},
	"batches":   {castQueue, [][]string{slices.Concat(looks, spins, []string{"check(atomic_load(sig[1]) CLAIM #)"})}},
	"countdown": {castHosts(0), [][]string{raising, lowering, slices.Concat(raising, lowering), counted, counted}},
	"choices":   {castHosts(1), [][]string{choices, slices.Concat(stores, spins), choices, looks}},
}

func (p *pipeline) newWorker() *worker {
	p.workers = append(p.workers, &worker{function: p.newFunction()})
	return p.workers[len(p.workers)-1]
}

// castKernels launches a few kernels, most of them early and on one stream.
func castKernels(fewest, most, mostThreads int) func(*pipeline) string {
	return func(p *pipeline) string {
		host, mostThreads := p.ranks[0].host, mostThreads
		for range p.number(fewest, most) {
			var names []string
			for range p.number(mostThreads/2, mostThreads) {
				names = append(names, p.newWorker().function.name)
			}
			threads := pick(p, 1, 1, 1, len(names))
			if p.oneIn(6) {
				host.say("stream_wait(%d, %d)", p.number(0, 1), p.number(0, 1))
			}
			host.say("launch(lambda: [%s][block_id() + thread_id()](), blocks = %d, threads = %d, stream = %d, early = %s)",
				strings.Join(names, ", "), len(names)/threads, threads, pick(p, 0, 0, 0, 1), pick(p, "True", "True", "True", "False"))
			mostThreads = max(2, mostThreads-2*len(names)/3)
		}
		if p.oneIn(3) {
			host.say("stream_sync(0)")
			host.say("%s()", p.newWorker().function.name)
		}
		return fmt.Sprintf("sms = %s, loading = %q, block_order = %q", pick(p, "None", "1", "2", "2", "3", "3"), pick(p, "eager", "eager", "lazy"), pick(p, "any", "any", "index"))
	}
}

// castStreams has a kernel and an early one on one stream, and another that competes with them for few places.
func castStreams(p *pipeline) string {
	host := p.ranks[0].host
	for _, how := range []string{"stream = 0", "early = True", "stream = 1"} {
		host.say("launch(%s, %s)", p.newWorker().function.name, how)
	}
	p.workers[0].say("launch_dependents()")
	p.workers[1].say("%s", pick(p, "dependency_sync()", "pass"))
	p.workers[2].say("atomic_store(sig[0], 1)")
	return fmt.Sprintf("sms = %d, loading = \"eager\"", pick(p, 2, 3, 3))
}

// castDaemons has a daemon, which may start another thread or a kernel, and gives finish a part.
func castDaemons(p *pipeline) string {
	host, daemon := p.ranks[0].host, p.newWorker()
	host.say("spawn(%s, daemon = True)", daemon.function.name)
	if p.oneIn(2) {
		pick(p, host, daemon, daemon).say(pick(p, "spawn(%s)", "launch(%s)", "spawn(%s, daemon = True)"), p.newWorker().function.name)
	}
	host.say("%s()", p.newWorker().function.name)
	p.workers = append(p.workers, &worker{function: p.functions[0]})
	return ""
}

// castHosts has three threads, which between them have published so many words.
func castHosts(words int) func(*pipeline) string {
	return func(p *pipeline) string {
		for range 2 {
			p.ranks[0].host.say("spawn(%s)", p.newWorker().function.name)
		}
		for i := range words {
			w := pick(p, p.workers...)
			w.say(pick(p, "write(data[%d], 1); atomic_store(sig[%[1]d], 1, RELEASE)", "put(data[%d], 1, 0); fence(); remote_store(sig[%[1]d], 1, 0)",
				"write(data[%d], 1); atomic_add(sig[%[1]d], 1, RELEASE)", "atomic_store(sig[%d], 1)"), i)
		}
		p.ranks[0].host.say("%s()", p.newWorker().function.name)
		p.workers = append(p.workers, p.workers[2], p.workers[2]) // it gets most of the lines
		return ""
	}
}

// castQueue has a producer, and threads that take whatever it has published. Most of their options are sound.
func castQueue(p *pipeline) string {
	host, producer, consumer := p.ranks[0].host, p.newWorker(), p.newWorker()
	tokens, slots := pick(p, 2, 3, 3, 4), pick(p, 2, 2, 3)
	producer.say("produce(%d, %d, %s, RELEASE, %d, %d)", tokens, slots, pick(p, "ACQUIRE", "ACQUIRE", "RELAXED"), pick(p, 0, 0, 0, 0, 1), pick(p, 0, 3, 6))
	consumer.say("consume(%d, %d, ACQUIRE, %s, %d, %d, %d, %d, %d)", tokens, slots, pick(p, "RELEASE", "RELEASE", "RELAXED"),
		p.number(0, 1), p.number(0, 1), pick(p, 0, 0, 0, 1, 2, 2), pick(p, 0, 3, p.number(1, 5)), pick(p, 0, 1, 1, 8))
	host.say("launch(%s, threads = %d)", consumer.function.name, pick(p, 1, 2, 2))
	if p.oneIn(2) {
		producer.say("spin(lambda: atomic_load(sig[1]), GE, %d)", tokens)
	}
	host.say("%s()", producer.function.name)
	p.workers = append(p.workers, producer, &worker{function: p.functions[0]})
	return ""
}

func (p *pipeline) fillWaits(line string) string {
	for _, word := range []string{"ACCEPTS", "ODD", "WORD", "CELL", "INDEX", "#"} {
		for strings.Contains(line, word) {
			line = strings.Replace(line, word, pick(p, waitFillings[word]...), 1)
		}
	}
	return p.fill(line)
}

// tryChange gives a function other lines, unless the program then does not prove.
func tryChange(f *function, lines []string, proves func() bool) {
	before := f.lines
	if f.lines = lines; !proves() {
		f.lines = before
	}
}

func (th theme) grow(p *pipeline, proves func(*pipeline) bool) {
	p.newFunction().name = "finish"
	p.ranks = []*rank{{host: &worker{function: p.newFunction()}}}
	p.ranks[0].host.function.name = "main"
	memory := pick(p, "ptx", "practical", "practical", "sc")
	p.header = fmt.Sprintf("BITS = None\nworld(pairing = \"loose\", memory = %q, %s)\n%s", memory, th.cast(p), waitsPrelude)
	holds := func() bool { return proves(p) }
	for _, stage := range th.stages {
		for range p.number(1, 5) {
			f := pick(p, p.workers...).function
			at := pick(p, len(f.lines), p.number(0, len(f.lines)))
			tryChange(f, slices.Insert(slices.Clone(f.lines), at, p.fillWaits(pick(p, stage...))), holds)
		}
	}
	for range p.number(0, 6) {
		if f := pick(p, p.workers...).function; len(f.lines) > 0 {
			at, lines := p.number(0, len(f.lines)-1), slices.Clone(f.lines)
			if lines[at] = p.changeWord(lines[at], true); p.oneIn(3) {
				lines[at] = "pass"
			}
			tryChange(f, lines, holds)
		}
	}
}

var onlyTheme = flag.String("theme", "", "grow only the programs of this theme in TestProofsOfWaitsAgreeWithNaiveAndSearch")

func TestProofsOfWaitsAgreeWithNaiveAndSearch(t *testing.T) {
	names := slices.Sorted(maps.Keys(themes))
	if *onlyTheme != "" {
		names = []string{*onlyTheme}
	}
	var tried, checked, byNaive, bySearch int
	rapid.Check(t, func(t *rapid.T) {
		proves := func(p *pipeline) bool {
			tried++
			return enginetest.Run(t, prove.RunWithoutHunts, enginetest.Compile(t, p.source()), engine.Request{}).Verdict == protocol.OK
		}
		p := &pipeline{t: t}
		themes[pick(p, names...)].grow(p, proves)
		if !proves(p) {
			return
		}
		if checked++; confirms(t, naive.Run, 1_500, p.source()) {
			byNaive++
		} else if confirms(t, search.Run, 20_000, p.source()) {
			bySearch++
		}
	})
	t.Logf("%d specs tried; of %d proofs checked, naive confirmed %d and search %d more", tried, checked, byNaive, bySearch)
	if !t.Failed() && (checked == 0 || byNaive+bySearch < checked/2) {
		t.Error("too few proofs were confirmed for the test to mean much")
	}
}
