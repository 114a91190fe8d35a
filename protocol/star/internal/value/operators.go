package value

import (
	"math"
	"math/bits"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// Unary applies a unary operator.
func (m *Meter) Unary(op syntax.Token, x Value) Value {
	switch {
	case op == syntax.NOT && (x != Any || !m.Trusting):
		return OfBool(!x.Truth())
	case op == syntax.MINUS && x.IsInt() && x.n != math.MinInt64:
		return Value{n: -x.n}
	case x == Any:
		return Any
	case !x.isNumber():
		Misuse("unknown unary op: %s %s", op, x.Type())
	}
	return m.fromStarlark(starlark.Unary(op, x.scalar()))
}

// Binary applies an operator other than a comparison.
func (m *Meter) Binary(op syntax.Token, x, y Value) Value {
	if x.o == nil && y.o == nil {
		if n, ok := arithmetic(op, x.n, y.n); ok {
			return Value{n: n}
		}
	}
	return m.binary(op, x, y)
}

// arithmetic covers the common cases that fit 64 bits.
func arithmetic(op syntax.Token, x, y int64) (result int64, ok bool) {
	switch op {
	case syntax.PLUS:
		return x + y, (x+y > x) == (y > 0)
	case syntax.MINUS:
		return x - y, (x-y < x) == (y > 0)
	case syntax.STAR:
		high, low := bits.Mul64(uint64(x), uint64(y))
		return int64(low), int64(high)-(x>>63&y)-(y>>63&x) == int64(low)>>63
	case syntax.SLASHSLASH, syntax.PERCENT:
		if y <= 0 {
			return 0, false
		}
		quotient, remainder := x/y, x%y
		if remainder < 0 {
			quotient, remainder = quotient-1, remainder+y
		}
		if op == syntax.PERCENT {
			return remainder, true
		}
		return quotient, true
	case syntax.AMP:
		return x & y, true
	case syntax.PIPE:
		return x | y, true
	case syntax.CIRCUMFLEX:
		return x ^ y, true
	case syntax.LTLT:
		return x << (y & 63), y&63 == y && x<<y>>y == x
	case syntax.GTGT:
		return x >> (y & 63), y&63 == y
	default:
		return 0, false
	}
}

func (v Value) isSequence() bool {
	kind := v.Kind()
	return kind == List || kind == Tuple || v.isText()
}

func (v Value) isText() bool { return v.Kind() == String || v.Kind() == Bytes }

func (m *Meter) binary(op syntax.Token, x, y Value) Value {
	kind, alike := x.Kind(), x.Kind() == y.Kind()
	switch {
	case op == syntax.IN || op == syntax.NOT_IN:
		return OfBool(m.contains(y, x) == (op == syntax.IN))
	case x.isNumber() && y.isNumber():
		return m.fromStarlark(starlark.Binary(op, x.scalar(), y.scalar()))
	case op == syntax.PERCENT && kind == String:
		return m.interpolate(x, y)
	case x == Any || y == Any:
		return m.opaqueBinary(op, x, y)
	case op == syntax.STAR && x.isSequence() && y.Type() == "int":
		return m.repeat(x, y)
	case op == syntax.STAR && y.isSequence() && x.Type() == "int":
		return m.repeat(y, x)
	case op == syntax.PLUS && alike && x.isText():
		m.reserveText(x.Len() + y.Len())
		return Named(kind, x.o.text+y.o.text, 0)
	case op == syntax.PLUS && alike && x.isSequence():
		return Of(kind, append(append(m.Room(x.Len()+y.Len()), x.Items()...), y.Items()...)...)
	case op == syntax.PLUS && alike && kind == Struct:
		return m.NewStruct(m.Update(m.New(Dict, x.Items()...), y))
	case op == syntax.PIPE && alike && (kind == Dict || kind == Set):
		return m.Update(m.New(kind, x.Items()...), y)
	case op == syntax.AMP && alike && kind == Set:
		return m.Select(y, x, true)
	case op == syntax.MINUS && alike && kind == Set:
		return m.Select(x, y, false)
	case op == syntax.CIRCUMFLEX && alike && kind == Set:
		return m.Update(m.Select(x, y, false), m.Select(y, x, false))
	}
	Misuse("unknown binary op: %s %s %s%s", x.Type(), op, y.Type(), referenceHint(x, y))
	return Missing
}

func referenceHint(x, y Value) string {
	if x.Kind() == Ref || y.Kind() == Ref {
		return ": " + addressAdvice
	}
	return ""
}

// InPlace applies the operator of an augmented assignment.
func (m *Meter) InPlace(op syntax.Token, x, y Value) Value {
	switch {
	case x.o == nil:
	case op == syntax.PLUS && x.Kind() == List && y.IsIterable():
		m.Append(x, m.Elements(y)...)
		return x
	case op == syntax.PIPE && x.Kind() == Dict && y.Kind() == Dict:
		return m.Update(x, y)
	}
	return m.Binary(op, x, y)
}

func (m *Meter) repeat(sequence, count Value) Value {
	times := max(0, min(count.saturated(), MaxLength+1))
	if sequence.isText() {
		m.reserveText(sequence.Len() * times)
		return Named(sequence.Kind(), strings.Repeat(sequence.o.text, int(times)), 0)
	}
	items := m.Room(sequence.Len() * times)
	if times > 0 {
		items = append(items, sequence.Items()...)
	}
	for len(items) < cap(items) {
		items = append(items, items[:min(len(items), cap(items)-len(items))]...)
	}
	return Of(sequence.Kind(), items...)
}

func (m *Meter) contains(container, x Value) bool {
	switch container.Kind() {
	case List, Tuple:
		return m.IndexOf(container.Items(), x) >= 0
	case Dict, Set:
		_, found := m.Get(container, x)
		if !found && container.Len() > 0 {
			refuseComparison(x, container.Element(0))
		}
		return found
	case Range:
		return container.rangeHas(x)
	case String, Bytes:
		RefuseOpaque(x, "a comparison")
		m.Work(len(container.o.text) / 16)
		return m.fromStarlark(starlark.Binary(syntax.IN, m.toStarlark(x, 0), container.scalar())).Truth()
	default:
		RefuseOpaque(container, "a comparison")
		Misuse("unknown binary op: %s in %s", x.Type(), container.Type())
		return false
	}
}

// IndexOf returns where x first is among items, or -1.
func (m *Meter) IndexOf(items []Value, x Value) int {
	return slices.IndexFunc(items, func(item Value) bool {
		m.Work(1)
		return m.equal(item, x, asked, 0)
	})
}
