package alu

import "strings"

// outcomes is a set of the ways in which two values can compare.
type outcomes uint8

const (
	less outcomes = 1 << iota
	equal
	greater
	unordered
)

// comparisons has the outcomes for which each operator holds. Its kinds are the first letters of the types that have it,
// with f for every float.
var comparisons = map[string]struct {
	holds outcomes
	kinds string
}{
	"eq": {equal, "busf"}, "ne": {less | greater, "busf"},
	"lt": {less, "usf"}, "le": {less | equal, "usf"}, "gt": {greater, "usf"}, "ge": {greater | equal, "usf"},
	"lo": {less, "u"}, "ls": {less | equal, "u"}, "hi": {greater, "u"}, "hs": {greater | equal, "u"},
	"equ": {unordered | equal, "f"}, "neu": {unordered | less | greater, "f"},
	"ltu": {unordered | less, "f"}, "leu": {unordered | less | equal, "f"},
	"gtu": {unordered | greater, "f"}, "geu": {unordered | greater | equal, "f"},
	"num": {less | equal | greater, "f"}, "nan": {unordered, "f"},
}

// takeComparison reads an operator, and gives the test that it makes of one lane of a type. That is nil if there is none.
func (f *form) takeComparison(typ string, flush bool) Func {
	n, _ := floatType(typ)
	kind := typ[:1]
	switch {
	case n != nil && typ != "f32x2":
		kind = "f"
	case !among(typ, "b16", "b32", "b64", "u16", "u32", "u64", "s16", "s32", "s64"):
		return nil
	}
	for name, c := range comparisons {
		if !strings.Contains(c.kinds, kind) || !f.take(name) {
			continue
		}
		if n != nil {
			return compareFloats(n, c.holds, flush)
		}
		return compareIntegers(types[typ], c.holds)
	}
	return nil
}

// Go does not inline the calls in a closure whose maker was itself inlined.
//
//go:noinline
func compareIntegers(t Type, holds outcomes) Func {
	// Signed numbers compare as unsigned ones once their signs are flipped.
	mask, flip := t.mask(), bit(t.Kind == Signed)<<(t.Bits-1)
	return func(a, b, _, _ uint64) uint64 {
		a, b = a&mask^flip, b&mask^flip
		return uint64(holds) >> (bit(a >= b) + bit(a > b)) & 1
	}
}

//go:noinline
func compareFloats(n *format, holds outcomes, flush bool) Func {
	return func(a, b, _, _ uint64) uint64 {
		if flush {
			a, b = n.flush(a), n.flush(b)
		}
		outcome := greater
		switch x, y := n.rank(a), n.rank(b); {
		case n.isNaN(a) || n.isNaN(b):
			outcome = unordered
		case x == y || n.magnitude(a|b) == 0:
			outcome = equal
		case x < y:
			outcome = less
		}
		return bit(holds&outcome != 0)
	}
}

// predicates reads a comparison and its boolean operator, and gives them as setp: the second result is that of the upper
// lane where there are two, and otherwise that of the opposite comparison.
func (f *form) predicates(typ string, flush bool) Operation {
	first := f.takeComparison(typ, flush)
	if first == nil {
		return refused
	}
	second := func(a, b, _, _ uint64) uint64 { return first(a, b, 0, 0) ^ 1 }
	if _, lanes := floatType(typ); lanes == 2 {
		second = func(a, b, _, _ uint64) uint64 { return first(a>>16, b>>16, 0, 0) }
	}
	t := types[typ]
	if operator := f.takeOne("and", "or", "xor"); operator != "" {
		return Operation{Result: pred, Sources: []Type{t, t, pred}, Apply: combined(first, operator), Second: combined(second, operator)}
	}
	return Operation{Result: pred, Sources: []Type{t, t}, Apply: first, Second: second}
}

func combined(test Func, operator string) Func {
	switch operator {
	case "and":
		return func(a, b, c, _ uint64) uint64 { return test(a, b, 0, 0) & c }
	case "or":
		return func(a, b, c, _ uint64) uint64 { return test(a, b, 0, 0) | c&1 }
	}
	return func(a, b, c, _ uint64) uint64 { return test(a, b, 0, 0) ^ c&1 }
}

func (f *form) setp() Operation {
	if len(f.types) != 1 {
		return refused
	}
	n, _ := floatType(f.types[0])
	op := f.predicates(f.types[0], f.takeFlush(n))
	if among(f.types[0], "f16", "bf16") { // These have no p|q.
		op.Second = nil
	}
	return op
}

// set gives 1.0 in a float, and all ones in an integer, where the comparison holds.
func (f *form) set() Operation {
	if len(f.types) != 2 {
		return refused
	}
	to, from := f.types[0], f.types[1]
	var known bool
	switch from {
	case "f16x2", "bf16x2":
		known = among(to, from, "u32", "s32")
	case "f16":
		known = among(to, "f16", "bf16", "u16", "s16", "u32", "s32")
	case "bf16":
		known = among(to, "bf16", "u16", "s16", "u32", "s32")
	default:
		known = among(to, "f16", "bf16", "f32", "u32", "s32")
	}
	source, lanes := floatType(from)
	test := f.predicates(from, to != "bf16" && f.takeFlush(source))
	if !known || test.Apply == nil {
		return refused
	}
	t, truth := types[to], ^uint64(0)
	if n, _ := floatType(to); n != nil {
		truth = n.one()
	}
	if lanes == 2 {
		truth &= 0xffff
		return operation(func(a, b, c, _ uint64) uint64 {
			return t.extend(truth * (test.Apply(a, b, c, 0) | test.Second(a, b, c, 0)<<16))
		}, t, test.Sources...)
	}
	return operation(func(a, b, c, _ uint64) uint64 { return t.extend(truth * test.Apply(a, b, c, 0)) }, t, test.Sources...)
}

// slct gives a if c is at least zero, and otherwise b.
func (f *form) slct() Operation {
	if len(f.types) != 2 || !among(f.types[1], "s32", "f32") ||
		!among(f.types[0], "b16", "b32", "b64", "u16", "u32", "u64", "s16", "s32", "s64", "f32", "f64") {
		return refused
	}
	t, atLeast := types[f.types[0]], compareIntegers(s32, greater|equal)
	if f.types[1] == "f32" {
		atLeast = compareFloats(f32, greater|equal, f.take("ftz"))
	}
	return operation(func(a, b, c, _ uint64) uint64 {
		if atLeast(c, 0, 0, 0) == 1 {
			return t.extend(a)
		}
		return t.extend(b)
	}, t, t, t, types[f.types[1]])
}
