package draft

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/internal/shell"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// reserved has Starlark's keywords, and the names that a harness is sure to need.
const reserved = `and as assert async await break class continue def del elif else except finally for from global if import in is
	lambda load nonlocal not or pass raise return try while with yield None True False ANY PES BLOCKS THREADS SIZE N _ pe main finish
	param world case kernel tensor tensor_map pack launch my_pe n_pes range len check holds read_all`

// What the names of numbers usually mean.
var (
	rankName   = regexp.MustCompile(`(?i)^(my|local|self)?_?(rank|pe)(_?id)?$`)
	ranksName  = regexp.MustCompile(`(?i)^(world(_?size)?|(n|num)?_?(ranks|pes|gpus|peers))$`)
	peerName   = regexp.MustCompile(`(?i)^(peer|(peer|dst|dest|target|remote)_?(rank|pe))$`)
	countName  = regexp.MustCompile(`(?i)^n$|^n_?(el|bytes)|numel|size|count|capacity|len|elem|block|tile`)
	switchName = regexp.MustCompile(`(?i)^(is|has|use|with|enable|even)_`)
)

// page is a harness that is being written.
type page struct {
	taken map[string]bool
	// tensors has the lines that declare them, and last is the variable of the last that holds data.
	tensors []string
	last    string
	// These say which params it needs.
	usesRanks, usesCount bool
}

func render(k *kernel, path string) string {
	p := &page{taken: map[string]bool{}, usesRanks: k.callsNVSHMEM}
	for _, name := range slices.Concat(strings.Fields(reserved), heap.TypeNames()) {
		p.taken[name] = true
	}
	variable := p.fresh(stem(k.name))
	var arguments []string
	for _, param := range k.params {
		if param.kind != constant {
			arguments = append(arguments, p.argument(param, "", false)...)
		}
	}
	declaration := p.declaration(k, variable, path)
	sizes, options := launchOptions(k)

	lines := []string{
		fmt.Sprintf("# Checks %s of %s.", shell.Printable(k.name), shell.Printable(path)),
		"# Each TODO marks a guess: put there what your host code does, at the smallest size that runs every path.",
		"",
	}
	world := "world(pes = 1)  # TODO: the ranks, if it reaches other GPUs"
	if p.usesRanks {
		lines, world = append(lines, `PES = param("pes", 2)  # TODO: the ranks`), "world(pes = PES)"
	}
	lines = append(lines, sizes...)
	if p.usesCount {
		lines = append(lines, `N = param("n", 32)  # TODO: the size of the problem`)
	}
	if p.tensors != nil {
		lines = append(lines, `SIZE = param("size", 4096)  # elements, until each tensor has its own size`)
	}
	lines = slices.Concat(lines, []string{"", `# TODO: add memory = "practical" if the kernel counts on polling with volatile.`, world, ""}, declaration)
	if p.tensors != nil {
		lines = append(lines, "", "# Every rank has a copy of each tensor. init may be a number, a list, a function of the rank, or ANY.")
		lines = append(lines, p.tensors...)
	}
	lines = slices.Concat(lines,
		[]string{"", "def main():", "    # TODO: launch twice if your code does, since many races are between one launch and the next.", "    args = ["},
		indented(2, arguments), []string{"    ]", "    launch(", "        " + variable + ",", "        args,"}, indented(2, options), []string{"    )"})
	if p.last != "" {
		lines = append(lines, "", "# TODO: check the result. Races and hangs are found without this.", "# def finish():", "#     check(holds("+p.last+"[0], 0))")
	}
	return strings.Join(lines, "\n") + "\n"
}

func indented(levels int, lines []string) []string {
	moved := make([]string, len(lines))
	for i, line := range lines {
		moved[i] = strings.Repeat("    ", levels) + line
	}
	return moved
}

// fresh returns a variable's name that nothing else has.
func (p *page) fresh(name string) string {
	base := identifier(name)
	if name = base; p.taken[name] {
		name += "_"
	}
	for n := 2; p.taken[name]; n++ {
		name = fmt.Sprint(base, "_", n)
	}
	p.taken[name] = true
	return name
}

func (p *page) declaration(k *kernel, variable, path string) []string {
	if !k.isTriton {
		line := fmt.Sprintf("%s = kernel(%q, %q", variable, path, k.name)
		if k.arch != "" {
			line += fmt.Sprintf(", arch = %q", k.arch)
		}
		if line += ")"; !strings.HasSuffix(strings.ToLower(path), ".ptx") {
			line += "  # TODO: define and include, if it needs them"
		}
		return []string{line}
	}
	var signature, constants []string
	for _, param := range k.params {
		switch {
		case param.optional:
		case param.kind == constant:
			constants = append(constants, fmt.Sprintf("%q: %s,  # TODO", param.name, p.constant(param.name)))
		case param.guessed:
			signature = append(signature, fmt.Sprintf("%q: %q,  # TODO: the type", param.name, param.inSignature()))
		default:
			signature = append(signature, fmt.Sprintf("%q: %q,", param.name, param.inSignature()))
		}
	}
	lines := slices.Concat([]string{variable + " = kernel(", "    " + strconv.Quote(path) + ",", "    " + strconv.Quote(k.name) + ","},
		[]string{"    signature = {"}, indented(2, signature), []string{"    },"})
	if constants != nil {
		lines = slices.Concat(lines, []string{"    define = {"}, indented(2, constants), []string{"    },"})
	}
	return append(lines, "    warps = 4,  # TODO: num_warps", ")")
}

// The tile of a tensor map is square, and a row of it has the 128 bytes that Triton then swizzles.
const tile = "(32, 32)"

func (p param) inSignature() string {
	switch name := tritonName(p.dtype); p.kind {
	case pointer:
		return "*" + name
	case table:
		return "*i64"
	case boolean:
		return "i1"
	case descriptor:
		return "tensordesc<" + name + "[32, 32]>"
	default:
		return name
	}
}

// constant guesses a constexpr. It is the same on every rank.
func (p *page) constant(name string) string {
	switch {
	case ranksName.MatchString(name):
		p.usesRanks = true
		return "PES"
	case switchName.MatchString(name):
		return "False"
	case countName.MatchString(name):
		return "32"
	}
	return "1"
}

// argument returns the lines that pass a parameter, or a field of one, and declares the tensors that those need.
func (p *page) argument(a param, owner string, inStruct bool) []string {
	about := shell.Printable(strings.TrimSpace(a.spelled + " " + a.name))
	repeated := func(value string) string {
		if a.count == 0 {
			return value
		}
		return fmt.Sprintf("[%s] * %d", value, a.count)
	}
	var value string
	todo := "TODO: " + about
	switch a.kind {
	case number:
		if value = p.number(a); inStruct || a.dtype.IsFloat() {
			value = repeated(fmt.Sprintf("%s(%s)", a.dtype, value))
		}
	case boolean:
		value = repeated("False")
	case pointer, table:
		if value, todo = p.tensor(a, owner), about; a.count > 0 {
			p.usesRanks = true
			value, todo = fmt.Sprintf("[%s.on(pe %% PES) for pe in range(%d)]", value, a.count), "TODO: "+about+", here one for each rank"
		} else if a.guessed && a.spelled == "" && a.dtype == heap.U8 {
			todo = "TODO: " + about + ", if it is a pointer"
		}
	case tensorMap:
		value = repeated(fmt.Sprintf("tensor_map(%s, shape = %s, box = %[2]s)", p.tensor(a, owner), tile))
	case descriptor:
		value = fmt.Sprintf("tensor_map(%s, shape = %s, box = %[2]s, swizzle = 128), 32, 32, 32, 1", p.tensor(a, owner), tile)
		todo += ", then its shape and its strides"
	case structure:
		var fields []string
		for _, field := range a.fields {
			fields = append(fields, p.argument(field, a.name, true)...)
		}
		open, end, _ := strings.Cut(repeated("pack(\n)"), "\n")
		return slices.Concat([]string{open + "  # " + about}, indented(1, fields), []string{end + ","})
	case blob:
		sizes := a.size | a.align | 8
		word := heap.Unsigned(sizes & -sizes)
		value = fmt.Sprintf("pack([%s(0)] * %d)", word, a.size/word.Size())
		todo += fmt.Sprintf(", a struct of %d bytes: give its fields in order, such as a tensor or i32(7)", a.size)
	default:
		value, todo = "pack()", todo+", whose fields only the compiler knows: with --build, init gives its size"
	}
	if todo == value {
		return []string{value + ","}
	}
	return []string{value + ",  # " + todo}
}

func (p *page) number(a param) string {
	switch {
	case a.dtype.IsFloat():
		return "1.0"
	case rankName.MatchString(a.name):
		p.usesRanks = true
		return "my_pe()"
	case peerName.MatchString(a.name):
		p.usesRanks = true
		return "(my_pe() + 1) % PES"
	case ranksName.MatchString(a.name):
		p.usesRanks = true
		return "PES"
	case strings.Contains(a.spelled, "nvshmem_team_t") || a.name == "team":
		return "0"
	case countName.MatchString(a.name):
		p.usesCount = true
		return "N"
	}
	return "1"
}

// tensor declares what a pointer leads to, and returns its variable.
func (p *page) tensor(a param, owner string) string {
	name := a.name
	if p.taken[name] && owner != "" {
		name = owner + "_" + name
	}
	variable := p.fresh(name)
	data, todo := variable, "its size and what it holds"
	if a.kind == table {
		data = p.fresh(variable + "_data")
	}
	if a.guessed || a.kind == tensorMap {
		todo = "its size, its type and what it holds"
	}
	p.tensors, p.last = append(p.tensors, fmt.Sprintf("%s = tensor(%q, SIZE, %q, init = 0)  # TODO: %s", data, data, a.dtype, todo)), data
	if a.kind == table {
		p.usesRanks = true
		p.tensors = append(p.tensors, fmt.Sprintf(`%s = tensor(%[1]q, PES, "ptr", init = [%s.on(pe) for pe in range(PES)])  # TODO: where it points`, variable, data))
	}
	return variable
}

func dimensions(sizes [3]int) string {
	if sizes[1] == 1 && sizes[2] == 1 {
		return strconv.Itoa(sizes[0])
	}
	return fmt.Sprintf("(%d, %d, %d)", sizes[0], sizes[1], sizes[2])
}

// launchOptions returns the params that size the launch, and its keywords.
func launchOptions(k *kernel) (params, options []string) {
	blocks, cluster := "1", ""
	switch {
	case k.cluster != [3]int{}:
		blocks, cluster = dimensions(k.cluster), "cluster = "+dimensions(k.cluster)+",  # the kernel requires it"
	case k.wantsCluster:
		blocks, cluster = "2", "cluster = 2,  # TODO: the blocks of a cluster"
	}
	if k.gridOfClusters {
		blocks = "1"
	}
	params = []string{fmt.Sprintf(`BLOCKS = param("blocks", %s)  # TODO: the grid. A race between blocks takes at least two`, blocks)}
	options = []string{"blocks = BLOCKS,"}
	switch threads := ops.DefaultWarp; {
	case k.threads != [3]int{}:
		options = append(options, "threads = "+dimensions(k.threads)+",  # the kernel requires it")
	case !k.isTriton:
		limit := ""
		if k.mostThreads > 0 {
			threads, limit = min(threads, k.mostThreads), fmt.Sprintf(", at most %d", k.mostThreads)
		}
		params = append(params, fmt.Sprintf(`THREADS = param("threads", %d)  # TODO: the threads of a block%s`, threads, limit))
		options = append(options, "threads = THREADS,")
	}
	if cluster != "" {
		options = append(options, cluster)
	}
	if k.dynamicShared {
		options = append(options, "shared = 32768,  # TODO: the bytes of dynamic shared memory")
	}
	if k.cooperative {
		options = append(options, "cooperative = True,  # TODO: only if your launch is")
	}
	return params, options
}
