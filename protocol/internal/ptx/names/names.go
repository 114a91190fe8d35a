// Package names translates between the symbols of a PTX file and the C++ names that its author knows.
package names

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// longestSymbol bounds the demangler's recursion. CUTLASS's longest are a few thousand bytes.
const longestSymbol = 1 << 16

// Readable gives the C++ name of a function or a variable with no return type and no parameters, or else the symbol.
// A variable that is declared in a function has only its own name, and a template's enum argument is its number.
func Readable(symbol string) string {
	name := tree(symbol)
	if name == nil {
		return symbol
	}
	if function, ok := name.(*demangle.Typed); ok {
		name = function.Name
	} else {
		for local, ok := name.(*demangle.Qualified); ok && local.LocalName; local, ok = name.(*demangle.Qualified) {
			name = local.Name
		}
	}
	return spelling(name)
}

// Parameters gives the C++ types of a function's parameters. It is nil if there are none, or the symbol does not have them.
func Parameters(symbol string) []string {
	function, ok := tree(symbol).(*demangle.Typed)
	if !ok {
		return nil
	}
	signature, ok := function.Type.(*demangle.FunctionType)
	if !ok {
		return nil
	}
	return appendTypes(nil, signature.Args)
}

func appendTypes(types []string, list []demangle.AST) []string {
	for _, item := range list {
		switch item := item.(type) {
		case *demangle.ArgumentPack:
			types = appendTypes(types, item.Args)
		case *demangle.ExprList:
			types = appendTypes(types, item.Exprs)
		default:
			types = append(types, spelling(item))
		}
	}
	return types
}

// staticPrefix begins what nvcc -rdc puts before a static symbol. The number is the length of the file's tag that follows.
var staticPrefix = regexp.MustCompile(`^__nv_static_(\d{1,4})_`)

// tree is nil for a symbol that says nothing but itself.
func tree(symbol string) demangle.AST {
	if len(symbol) > longestSymbol {
		return nil
	}
	var plain demangle.AST
	if match := staticPrefix.FindStringSubmatch(symbol); match != nil {
		length, _ := strconv.Atoi(match[1])
		if start := len(match[0]) + length + len("_"); start < len(symbol) {
			symbol = symbol[start:]
			plain = &demangle.Name{Name: symbol}
		}
	}
	// An optimizer's copy or piece of a thing has a suffix such as $1 or _$_0.
	base, _, _ := strings.Cut(symbol, "_$_")
	base, _, _ = strings.Cut(base, "$")
	for _, text := range []string{symbol, base} {
		if name, err := demangle.ToAST(text); err == nil {
			return name
		}
	}
	return plain
}

// spelling writes a name as its author would: without what the compiler adds to it.
func spelling(name demangle.AST) string {
	// The tree shares its parts, so a short symbol can have very many paths through it.
	visits := 0
	if simple := name.Copy(simplify, func(demangle.AST) bool { visits++; return visits > longestSymbol }); simple != nil {
		name = simple
	}
	text := demangle.ASTToString(name, demangle.LLVMStyle, demangle.NoEnclosingParams, demangle.MaxLength(16))
	return compilerScope.ReplaceAllString(text, "")
}

// compilerScope is a namespace that no source names.
var compilerScope = regexp.MustCompile(`(\(anonymous namespace\)|\b_INTERNAL_\w+)::`)

func simplify(part demangle.AST) demangle.AST {
	switch part := part.(type) {
	case *demangle.TaggedName:
		return part.Name
	case *demangle.MethodWithQualifiers:
		return part.Method
	case *demangle.Literal:
		builtin, ok := part.Type.(*demangle.BuiltinType)
		if ok && slices.Contains([]string{"bool", "float", "double", "decltype(nullptr)"}, builtin.Name) {
			return nil
		}
		if part.Neg {
			return &demangle.Name{Name: "-" + part.Val}
		}
		return &demangle.Name{Name: part.Val}
	}
	return nil
}
