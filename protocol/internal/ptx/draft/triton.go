package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// Triton spells a type in one way in a signature, and in another in its language.
var tritonTypes = []struct {
	dtype            heap.Type
	signature, spelt string
}{
	{heap.F32, "fp32", "float32"}, {heap.F64, "fp64", "float64"}, {heap.F16, "fp16", "float16"}, {heap.BF16, "bf16", "bfloat16"},
	{heap.I8, "i8", "int8"}, {heap.I16, "i16", "int16"}, {heap.I32, "i32", "int32"}, {heap.I64, "i64", "int64"},
	{heap.U8, "u8", "uint8"}, {heap.U16, "u16", "uint16"}, {heap.U32, "u32", "uint32"}, {heap.U64, "u64", "uint64"},
	{heap.F32, "fp32", "float"}, {heap.I32, "i32", "int"},
}

func tritonType(words tokens) (heap.Type, bool) {
	for _, t := range tritonTypes {
		if words.has(t.signature) || words.has(t.spelt) {
			return t.dtype, true
		}
	}
	return 0, false
}

func tritonName(dtype heap.Type) string {
	for _, t := range tritonTypes {
		if t.dtype == dtype {
			return t.signature
		}
	}
	return "u64"
}

// jitFunction is a function at the top level of a Python file that is decorated with jit.
type jitFunction struct {
	name   string
	params []tokens
	// body has a "\n" between its lines.
	body tokens
}

// fromTriton reads the file as text, since running it takes --build, and the signature that is being drafted.
func fromTriton(file, name string) (*kernel, error) {
	text, err := textfile.ReadRegular(file, mostSourceBytes)
	if err != nil {
		return nil, err
	}
	functions, mentionsNVSHMEM := jitFunctions(text)
	var known []string
	for _, f := range functions {
		known = append(known, f.name)
	}
	if name == "" { // the kernel is the one that no other calls
		called := map[string]bool{}
		for _, f := range functions {
			for i, token := range f.body {
				called[token] = called[token] || f.body.at(i+1) == "(" && f.body.at(i-1) != "."
			}
		}
		if roots := slices.DeleteFunc(slices.Clone(known), func(name string) bool { return called[name] }); len(roots) == 1 {
			name = roots[0]
		}
	}
	index, err := pick(file, name, "@triton.jit", known, func(other string) bool { return other == name })
	if err != nil {
		return nil, err
	}
	f := functions[index]
	k := &kernel{name: f.name, isTriton: true, callsNVSHMEM: mentionsNVSHMEM}
	k.cooperative = mentionsNVSHMEM && slices.ContainsFunc(f.body, collectiveWord.MatchString)
	uses := f.pointers(functions, 0)
	for _, declaration := range f.params {
		k.params = append(k.params, f.parameter(declaration, uses))
	}
	return k, nil
}

var collectiveWord = regexp.MustCompile(`^(barrier_all|sync_all|alltoall|broadcast(mem|$)|fcollect)|_reduce(_|$)`)

func jitFunctions(text string) (functions []jitFunction, mentionsNVSHMEM bool) {
	var decorated bool
	for _, statement := range topLevel(text) {
		mentionsNVSHMEM = mentionsNVSHMEM || slices.ContainsFunc(statement, func(t string) bool { return isWord(t) && strings.Contains(t, "shmem") })
		if statement[0] == "@" {
			head, _ := statement.cut("(")
			decorated = decorated || head.has("jit")
			continue
		}
		if decorated && statement[0] == "def" && statement.at(2) == "(" {
			params, after := statement.inside(2)
			named := slices.DeleteFunc(params.split(","), func(p tokens) bool { return !isWord(p[0]) })
			functions = append(functions, jitFunction{statement[1], named, statement[after:]})
		}
		decorated = false
	}
	return functions, mentionsNVSHMEM
}

// topLevel cuts Python into its outermost statements, with what is indented under each.
func topLevel(text string) (statements []tokens) {
	depth, fresh := 0, true
	for _, token := range pythonToken.FindAllString(text, -1) {
		switch token[0] {
		case '#':
			continue
		case '\n':
			if depth > 0 {
				continue
			}
			if fresh, token = token == "\n", "\n"; fresh || statements == nil {
				continue
			}
		case '(', '[', '{':
			depth++
		case ')', ']', '}':
			depth = max(depth-1, 0)
		}
		if fresh || statements == nil {
			statements, fresh = append(statements, nil), false
		}
		statements[len(statements)-1] = append(statements[len(statements)-1], token)
	}
	return statements
}

var (
	// memoryCall takes a pointer first, transferCall takes two, and teamCall takes two after its team.
	teamCall     = regexp.MustCompile(`^(alltoall|broadcast|fcollect)mem|_reduce(_|$)|^(alltoall|broadcast|reduce)$`)
	memoryCall   = regexp.MustCompile(`^(load|store|atomic_\w+|make_block_ptr|make_tensor_descriptor|\w*wait_until|signal_op)$`)
	transferCall = regexp.MustCompile(`^(put|get)(mem\w*|_nbi|_signal\w*)?$`)
	pointerName  = regexp.MustCompile(`(?i)(ptrs?|pointer)$|(^|_)(src|source|dst|dest|buf|buffer|tensor|out|output|input|flags?|sig|signal|pad)$`)
	signalName   = regexp.MustCompile(`(?i)(^|_)sig(nal)?s?($|_)`)
	floatName    = regexp.MustCompile(`(?i)(^|_)(alpha|beta|eps|epsilon|scale|lr)$`)
)

// addressOf begins the use of a variable from which addresses are loaded. The type that they point to follows.
const addressOf = "address of "

// pointers finds the variables that addresses begin with, and for each the call that shows it.
func (f jitFunction) pointers(functions []jitFunction, depth int) map[string]string {
	const deepest = 2
	uses := map[string]string{}
	note := func(expression tokens, call string) {
		if expression.at(1) == "=" {
			expression = expression[2:]
		}
		if at := slices.IndexFunc(expression, isWord); at >= 0 && uses[expression[at]] == "" {
			uses[expression[at]] = call
		}
	}
	helpers := map[string]map[string]string{}
	// Going backwards, a variable's use is seen before what it was computed from.
	for i, token := range slices.Backward(f.body) {
		if f.body.at(i+1) == "=" && f.body.at(i-1) == "\n" && uses[token] != "" {
			note(f.body[i+2:], uses[token])
		}
		if f.body.at(i+1) != "(" || !isWord(token) {
			continue
		}
		inner, after := f.body[:min(len(f.body), i+longestDeclaration)].inside(i + 1)
		helper := slices.IndexFunc(functions, func(g jitFunction) bool { return g.name == token && f.body.at(i-1) != "." })
		if helper >= 0 && depth < deepest && helpers[token] == nil {
			helpers[token] = functions[helper].pointers(functions, depth+1)
		}
		for position, argument := range inner.split(",") {
			switch {
			case helper >= 0 && position < len(functions[helper].params):
				note(argument, helpers[token][functions[helper].params[position][0]])
			case position == 0 && token == "load" && f.body.at(after+1) == "to" && f.body.at(after+5) == "pointer_type":
				note(argument, addressOf+f.body.at(after+9))
			case position == 3 && transferCall.MatchString(token) && strings.Contains(token, "signal"):
				note(argument, "signal")
			case position == 0 && memoryCall.MatchString(token), position <= 1 && transferCall.MatchString(token),
				(position == 1 || position == 2) && teamCall.MatchString(token) && strings.Contains(f.body.at(i-2), "shmem"):
				note(argument, token)
			}
		}
	}
	return uses
}

func (f jitFunction) parameter(declaration tokens, uses map[string]string) param {
	head, preset := declaration.cut("=")
	_, annotation := head.cut(":")
	p := param{name: head[0], spelled: annotation.String(), kind: number, dtype: heap.I32}
	words := tokens(strings.FieldsFunc(p.spelled, func(r rune) bool { return strings.ContainsRune(`."'*:() `, r) }))
	if words.has("constexpr") {
		p.kind, p.optional = constant, preset != nil
		return p
	}
	if words.has("bool") || words.has("int1") || words.has("i1") {
		p.kind, p.dtype = boolean, heap.U8
		return p
	}
	if dtype, known := tritonType(words); known {
		if p.dtype = dtype; words.has("pointer_type") || strings.Contains(p.spelled, "*") {
			p.kind = pointer
		}
		return p
	}
	use := uses[p.name]
	switch p.guessed = true; {
	case f.body.has(p.name, ".", "load", "(") || f.body.has(p.name, ".", "store", "("):
		p.kind, p.dtype = descriptor, heap.F32
	case strings.HasPrefix(use, addressOf):
		p.kind, p.dtype = table, heap.F32
		if dtype, known := tritonType(tokens{strings.TrimPrefix(use, addressOf)}); known {
			p.dtype = dtype
		}
	case use == "" && !pointerName.MatchString(p.name):
		if floatName.MatchString(p.name) {
			p.dtype = heap.F32
		}
	case strings.HasPrefix(use, "signal") || use == "" && signalName.MatchString(p.name):
		p.kind, p.dtype = pointer, heap.U64
	case strings.HasPrefix(use, "atomic") || strings.HasSuffix(use, "wait_until"):
		p.kind = pointer
	default:
		p.kind, p.dtype = pointer, heap.F32
	}
	return p
}
