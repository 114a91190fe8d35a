package draft

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// cudaTypes reads C++ declarations. The zero value knows only the types of C++ and of CUDA.
type cudaTypes struct {
	aliases, structs map[string]tokens
	// depth counts the aliases and structs that are being read, which damaged code may nest without end.
	depth int
}

const (
	deepestType = 4
	mostFields  = 64
)

var qualifiers = []string{
	"const", "volatile", "__restrict__", "__restrict", "restrict", "__grid_constant__", "struct", "enum", "typename", "std", "cuda", "::",
}

var scalars = map[string]heap.Type{
	"float": heap.F32, "double": heap.F64, "half": heap.F16, "bfloat16": heap.BF16, "Half": heap.F16, "BFloat16": heap.BF16,
	"half_t": heap.F16, "bfloat16_t": heap.BF16, "bool": heap.U8, "char": heap.I8, "uchar": heap.U8, "short": heap.I16,
	"ushort": heap.U16, "int": heap.I32, "uint": heap.U32, "long": heap.I64, "ulong": heap.U64, "longlong": heap.I64,
	"ulonglong": heap.U64, "size_t": heap.U64, "ssize_t": heap.I64, "ptrdiff_t": heap.I64, "intptr_t": heap.I64,
	"uintptr_t": heap.U64, "int8_t": heap.I8, "int16_t": heap.I16, "int32_t": heap.I32, "int64_t": heap.I64,
	"uint8_t": heap.U8, "uint16_t": heap.U16, "uint32_t": heap.U32, "uint64_t": heap.U64, "nvshmem_team_t": heap.I32,
}

var (
	integerWords = []string{"unsigned", "signed", "char", "short", "int", "long"}
	vendorPrefix = regexp.MustCompile(`^(__nv_|nv_|__)`)
)

// scalar returns the type that some words spell.
func scalar(words tokens) (heap.Type, bool) {
	if len(words) == 0 {
		return 0, false
	}
	name := vendorPrefix.ReplaceAllString(words[len(words)-1], "")
	if slices.Contains(integerWords, name) {
		name = "int"
		for _, size := range []string{"char", "short", "long"} {
			if words.has(size) {
				name = size
			}
		}
		if words.has("unsigned") {
			name = "u" + name
		}
	}
	t, known := scalars[name]
	return t, known
}

// elementOf also knows the vectors, such as float4, and the atomics.
func elementOf(words tokens) (heap.Type, bool) {
	if head, arguments := words.cut("<"); head.has("atomic") && len(arguments) > 0 {
		words, _ = arguments[:len(arguments)-1].cut(",")
	}
	if t, known := scalar(words); known || len(words) != 1 || !strings.ContainsAny(words[0][len(words[0])-1:], "1234") {
		return t, known
	}
	return scalar(tokens{words[0][:len(words[0])-1]})
}

// bind makes a template's parameters stand for its arguments.
func (c cudaTypes) bind(declared, given []tokens) {
	for i, declaration := range declared {
		head, value := declaration.cut("=")
		if i < len(given) {
			value = given[i]
		}
		if len(head) > 1 && len(value) > 0 {
			c.aliases[head[len(head)-1]] = value
		}
	}
}

func without(t tokens, words ...string) tokens {
	return slices.DeleteFunc(slices.Clone(t), func(token string) bool { return slices.Contains(words, token) })
}

// parameter reads a declaration such as "const float* in". It has the fallback for a name if it has none.
func (c cudaTypes) parameter(declaration tokens, fallback string) param {
	declaration, bounds := declaration.cut("[")
	typ, name := splitName(declaration)
	if name == "" {
		name = fallback
	}
	if bounds != nil {
		typ = append(slices.Clone(typ), "*")
	}
	p := c.typed(typ)
	p.name = name
	return p
}

func splitName(declaration tokens) (typ tokens, name string) {
	last := declaration.at(len(declaration) - 1)
	if !isWord(last) || slices.Contains(integerWords, last) || slices.Contains(qualifiers, last) ||
		len(without(declaration, qualifiers...)) < 2 || declaration.at(len(declaration)-2) == "::" {
		return declaration, ""
	}
	return declaration[:len(declaration)-1], last
}

// typed describes a type.
func (c cudaTypes) typed(typ tokens) param {
	p := param{spelled: without(typ, "__restrict__", "__restrict", "__grid_constant__").String()}
	words, stars := without(typ, qualifiers...), 0
	for expansions := 0; ; expansions++ {
		for ; words.at(len(words)-1) == "*"; stars++ {
			words = words[:len(words)-1]
		}
		alias := c.aliases[words.at(len(words)-1)]
		if alias == nil || expansions == deepestType {
			break
		}
		words = without(alias, qualifiers...)
	}
	head, _ := words.cut("<")
	name := head.at(len(head) - 1)
	var known bool
	if p.dtype, known = scalar(words); stars > 0 {
		p.dtype, known = elementOf(words)
	}
	switch {
	case stars > 0:
		if p.kind, p.guessed = pointer, !known; stars > 1 {
			p.kind = table
		}
	case name == "bool":
		p.kind = boolean
	case known:
		p.kind = number
	case strings.HasPrefix(name, "CUtensorMap"):
		p.kind, p.dtype = tensorMap, heap.F32
	case c.structs[name] != nil && c.depth < deepestType:
		c.depth++
		if p.fields = c.fields(c.structs[name]); p.fields != nil {
			p.kind = structure
		}
	}
	return p
}

// fields returns nil unless it understands them all.
func (c cudaTypes) fields(body tokens) (fields []param) {
	for _, member := range members(body) {
		var base tokens
		for i, declarator := range member.split(",") {
			declarator, _ = declarator.cut("=")
			declarator, bounds := declarator.cut("[")
			typ, name := splitName(slices.Concat(base, declarator))
			if i == 0 {
				base, _ = typ.cut("*")
			}
			field := c.typed(typ)
			if field.name = name; len(bounds) > 0 {
				field.count = c.integer(bounds[:len(bounds)-1])
			}
			if name == "" || field.kind == unknown || bounds != nil && field.count == 0 || len(fields) == mostFields {
				return nil
			}
			fields = append(fields, field)
		}
	}
	return fields
}

// members returns the declarations in a struct that take room in it.
func members(body tokens) (declarations []tokens) {
	for start, at := 0, 0; at < len(body); at++ {
		switch member := body[start:at]; {
		case body[at] == "{" && member.has("("): // a method
			_, start = body.inside(at)
			at = start - 1
		case body[at] == ";":
			if head, _ := member.cut("="); len(member) > 0 && !head.has("(") && !head.has("static") && !head.has("using") && !head.has("typedef") {
				declarations = append(declarations, member)
			}
			start = at + 1
		}
	}
	return declarations
}

// layout returns the size and the alignment that pack gives a parameter.
func (p param) layout() (size, align int64) {
	switch p.kind {
	case number, boolean:
		size, align = p.dtype.Size(), p.dtype.Size()
	case pointer, table:
		size, align = 8, 8
	case tensorMap:
		size, align = 128, 64
	case structure:
		align = 1
		for _, field := range p.fields {
			own, ownAlign := field.layout()
			size, align = roundUp(size, ownAlign)+own, max(align, ownAlign)
		}
		size = roundUp(size, align)
	default:
		return 0, 1
	}
	return size * max(p.count, 1), align
}

func roundUp(n, multiple int64) int64 { return (n + multiple - 1) / multiple * multiple }
