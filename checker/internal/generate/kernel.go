package generate

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pgregory.net/rapid"
)

// Kernel is a spec of one kernel that uses shared memory, copies, clusters, warps or multicast. Random calls of these are
// nearly always a misuse at once, so it is drawn from exchanges that are right, and then mutated.
type Kernel struct {
	g                     *generator
	memory                string
	blocks, threads, warp int
	// sms is the world's, and copies the clusters in the grid, which all do the same.
	sms    string
	copies int
	// arrays declares what the exchanges use, and roles has the lines of each thread of a cluster.
	arrays []string
	roles  [][]string
	// bars has the count of each mbarrier.
	bars []int
	// compiled lets it make the operations of compiled kernels, and after has the host's lines once it has ended.
	compiled bool
	after    []string
}

// DrawKernel draws a kernel with up to so many exchanges.
func DrawKernel(t *rapid.T, exchanges int) *Kernel { return drawKernel(t, exchanges, false) }

func drawKernel(t *rapid.T, exchanges int, compiled bool) *Kernel {
	g := &generator{t: t, pes: 1}
	k := &Kernel{g: g, compiled: compiled, memory: pick(g, "ptx", "practical", "practical", "sc"), sms: "None", copies: 1, warp: pick(g, 2, 2, 32)}
	shape := pick(g, [2]int{1, 1}, [2]int{1, 2}, [2]int{1, 2}, [2]int{2, 1}, [2]int{2, 1}, [2]int{2, 1}, [2]int{1, 3}, [2]int{2, 2})
	k.blocks, k.threads = shape[0], shape[1]
	k.roles = make([][]string, k.blocks*k.threads)
	among := exchangeKinds
	if g.chance(6) {
		g.pes, k.blocks, k.threads, k.roles = 2, 1, 1, make([][]string, 2)
		among = []func(*Kernel){(*Kernel).multicastBarrier, (*Kernel).multicastFlag, (*Kernel).reduce}
	} else if len(k.roles) <= 2 && g.chance(8) {
		k.copies, k.sms = 2, pick(g, "2", "3")
	}
	if compiled {
		among = k.compiledExchanges()
	}
	for range 1 + g.below(exchanges) {
		pick(g, among...)(k)
	}
	k.addEnds()
	return k
}

// addEnds adds what has to come before the exchanges and after them.
func (k *Kernel) addEnds() {
	declared, meet := k.g.chance(2), pick(k.g, line("cluster_sync()"), []string{"mbarrier_init_fence()", "cluster_arrive(False)", "cluster_wait()"})
	for role := range k.roles {
		var first []string
		for bar, count := range k.bars {
			if !declared && role%k.threads == 0 {
				first = append(first, fmt.Sprintf("mbarrier_init(bar%d, %d)", bar, count))
			}
		}
		if k.blocks > 1 || k.threads > 1 && len(k.bars) > 0 && !declared {
			first = append(first, meet...)
		}
		if k.roles[role] = append(first, k.roles[role]...); k.blocks > 1 {
			k.add(role, "cluster_sync()")
		}
	}
	for bar, count := range k.bars {
		k.arrays = append(k.arrays, fmt.Sprintf(`bar%d = mbarriers("bar%[1]d", count = %s)`, bar, map[bool]string{true: strconv.Itoa(count), false: "None"}[declared]))
	}
}

// Source returns the spec's text.
func (k *Kernel) Source() string {
	lines := []string{
		fmt.Sprintf("world(pes = %d, memory = %q, sms = %s)", k.g.pes, k.memory, k.sms),
		`source, data = buffer("source", 2, init = 1), buffer("data", 8)`,
		`word, signal = flags("word", 2), flags("signal", 2, shared = True, init = 0)`,
		`tile, spare, raw = buffer("tile", 2, shared = True), buffer("spare", 2, shared = True, init = 1), flags("raw", shared = True)`,
		`lone = mbarriers("lone", count = 1)`,
		`def mine(i): return data[block_id() // ` + strconv.Itoa(k.blocks) + ` * 4 + i]`,
	}
	if k.compiled {
		lines = slices.Concat([]string{asCompiled}, lines, compiledArrays)
	}
	lines = append(lines, k.arrays...)
	var names []string
	for role, body := range k.roles {
		names = append(names, fmt.Sprintf("role%d", role))
		lines = append(lines, block("def "+names[role]+"():", append(slices.Clone(body), "pass"))...)
	}
	kernel := fmt.Sprintf("lambda: [%s][my_pe() + cluster_rank() * %d + thread_id()]()", strings.Join(names, ", "), k.threads)
	launch := fmt.Sprintf("launch(%s, blocks = %d, threads = %d, cluster = %d, warp = %d)", kernel, k.blocks*k.copies, k.threads, k.blocks, k.warp)
	return text(append(lines, block("def main():", append([]string{launch, "stream_sync()", "read(data[0])"}, k.after...))...))
}

// lookalikes lists what a careless hand might put in each other's place.
var lookalikes = [][]string{
	{"RELEASE", "RELAXED"}, {"ACQUIRE", "RELAXED"}, {"CLUSTER", "BLOCK"}, {"SHARED", "GLOBAL", "None"}, {"True", "False"},
	{"mma_holds", "holds"}, {"0", "1", "2"}, {"bulk_wait", "async_wait"}, {"bulk_commit", "async_commit"},
	{"mbarrier_wait", "mbarrier_test"}, {"SYS", "GPU"},
	{"MAX", "INC", "SHIFT"}, {"combine", "reduce"}, {"EVENS", "ODDS", "ROTATED"}, {"FIRST", "SECOND", "CROSSED", "PADDED", "ZEROS"},
	{"cluster_sync()", "block_sync()", "warp_sync()", "warp_ballot(True)", "cluster_arrive(False); cluster_wait()"},
}

var token = regexp.MustCompile(`\w+\(\)|\w+`)

// Mutate makes one small change, and returns how to take it back.
func (k *Kernel) Mutate() (undo func()) {
	g, role, memory := k.g, k.g.below(len(k.roles)), k.memory
	old := k.roles[role]
	lines, at := slices.Clone(old), g.below(len(old)+1)
	switch how := pick(g, "word", "word", "word", "drop", "drop", "drop", "swap", "swap", "stray", "stray", "stray", "world"); {
	case how == "world":
		k.memory = pick(g, "ptx", "practical", "sc")
	case how == "stray" || at == len(lines):
		lines = slices.Insert(lines, at, k.stray())
	case how == "word":
		lines[at] = k.changeWord(lines[at])
	case how == "swap" && at > 0:
		lines[at], lines[at-1] = lines[at-1], lines[at]
	default:
		lines = slices.Delete(lines, at, at+1)
	}
	k.roles[role] = lines
	return func() { k.roles[role], k.memory = old, memory }
}

func (k *Kernel) changeWord(line string) string {
	var changed []string
	for _, at := range token.FindAllStringIndex(line, -1) {
		word := line[at[0]:at[1]]
		inCall := strings.Count(line[:at[0]], "(") > strings.Count(line[:at[0]], ")") // where two statements cannot go
		for _, alike := range lookalikes {
			for _, other := range alike {
				if other != word && slices.Contains(alike, word) && (!inCall || !strings.Contains(other, ";")) {
					changed = append(changed, line[:at[0]]+other+line[at[1]:])
				}
			}
		}
	}
	return pick(k.g, append(changed, line)...)
}

// stray draws a call that belongs to no exchange.
func (k *Kernel) stray() string {
	g := k.g
	if k.compiled && !g.chance(3) {
		return k.compiledStray()
	}
	bar, there := "lone", pick(g, "", "", fmt.Sprintf(".in_block(%d)", g.below(k.blocks)))
	if len(k.bars) > 0 && !g.chance(4) {
		bar = fmt.Sprintf("bar%d", g.below(len(k.bars)))
	}
	cell := pick(g, "tile[0]", "tile[0]", "tile[1]", "spare[0]")
	anywhere, bit := pick(g, cell+there, cell+there, "mine(0)", "source[0]"), pick(g, "0", "1")
	return pick(g,
		"read("+anywhere+")", "read("+anywhere+")", "write("+anywhere+", 1)", "write("+anywhere+", 1)", "mma_holds("+cell+", 1)",
		"mbarrier_arrive("+bar+there+")", "mbarrier_arrive("+bar+there+", tx = 1)", "mbarrier_expect_tx("+bar+there+", "+bit+")",
		"mbarrier_wait("+bar+", "+bit+")", "mbarrier_wait("+bar+", "+bit+")", "check(mbarrier_test("+bar+", "+bit+"), 'a test failed.')",
		"bulk_copy("+cell+there+", "+pick(g, "source[0]", "mine(0)")+", "+bar+there+")", "bulk_copy(mine("+bit+"), "+cell+")",
		"async_copy("+cell+", source[0])", "bulk_commit()", "async_commit()", "bulk_wait("+bit+")", "async_wait()",
		"proxy_fence()", "memory_fence(ACQ_REL, "+pick(g, "BLOCK", "CLUSTER", "GPU")+")", "warp_sync([lane_id()])",
		"atomic_add(signal[0]"+there+", 1, RELEASE, CLUSTER)", "check(atomic_load("+pick(g, "word[0]", "word[1]", "signal[0]"+there)+") > 0, 'a load saw 0.')",
		"atomic_store(raw"+there+", 1)", "atomic_load(raw)", "multimem_sum("+pick(g, "word[0]", "data[0]")+".multicast())")
}
