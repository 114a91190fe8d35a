package value

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

func (v Value) isNumber() bool {
	kind := v.Kind()
	return kind == Int || kind == Float || kind == BigInt
}

// approximate returns the float nearest to a number.
func (v Value) approximate() float64 {
	switch v.Kind() {
	case Int:
		return float64(v.n)
	case Float:
		return v.Float()
	default:
		return float64(starlark.MakeBigInt(v.Big()).Float())
	}
}

// Equal returns x == y.
func (m *Meter) Equal(x, y Value) bool {
	if x.o == nil && y.o == nil {
		return x.n == y.n
	}
	return m.equal(x, y, !asked, 0)
}

// asked marks a comparison that the spec wrote, and that may therefore be a slip.
const asked = true

func (m *Meter) equal(x, y Value, written bool, depth int) bool {
	if x == y && !(written && m.HoldsOpaque(x)) {
		return true
	}
	if written {
		RefuseOpaque(x, "a comparison")
		RefuseOpaque(y, "a comparison")
	}
	if x.isNumber() && y.isNumber() {
		return orderNumbers(x, y) == 0
	}
	if x.Kind() != y.Kind() && written {
		refuseComparison(x, y)
		refuseComparison(y, x)
	}
	if x.Kind() != y.Kind() || x.n != y.n || x.Len() != y.Len() {
		return false
	}
	depth = Descend(depth)
	same := func(a, b Value) bool { return m.equal(a, b, written, depth) }
	switch x.Kind() {
	case Dict, Set:
		m.Work(int(x.Len()))
		for entry := range slices.Chunk(x.Items(), x.o.stride()) {
			if other, found := m.Get(y, entry[0]); !found || !same(entry[len(entry)-1], other) {
				return false
			}
		}
		return true
	case Range:
		n := x.Len()
		return n == 0 || x.Element(0) == y.Element(0) && (n == 1 || x.Element(1) == y.Element(1))
	case Cell:
		// Frozen cells with one content are merged in a state, so they must be equal beforehand too.
		return x.o.frozen && y.o.frozen && same(x.Part(0), y.Part(0))
	default:
		m.Work(x.o.count() + len(x.o.text)/16)
		return (x.Kind() == List || x.o.text == y.o.text) && slices.EqualFunc(x.Items(), y.Items(), same)
	}
}

// orderNumbers puts NaN above every other number, as Starlark does.
func orderNumbers(x, y Value) int {
	if x.IsInt() && y.IsInt() {
		return cmp.Compare(x.n, y.n)
	}
	a, b := x.approximate(), y.approximate()
	switch {
	case math.IsNaN(a) || math.IsNaN(b):
		return cmp.Compare(b, a)
	case a != b:
		return cmp.Compare(a, b)
	}
	// Numbers always compare without an error.
	if less, _ := starlark.Compare(syntax.LT, x.scalar(), y.scalar()); less {
		return -1
	}
	if greater, _ := starlark.Compare(syntax.GT, x.scalar(), y.scalar()); greater {
		return 1
	}
	return 0
}

// Order returns a negative number if x < y, a positive one if x > y, and else zero.
func (m *Meter) Order(x, y Value) int { return m.order(syntax.LT, x, y, 0) }

func (m *Meter) order(op syntax.Token, x, y Value, depth int) int {
	m.Work(1)
	if x.isNumber() && y.isNumber() {
		return orderNumbers(x, y)
	}
	if m.HoldsOpaque(x, y) {
		RefuseOpaque(Any, "a comparison")
	}
	if x.Kind() == y.Kind() {
		switch x.Kind() {
		case Bool:
			return cmp.Compare(x.n, y.n)
		case String, Bytes:
			m.Work(len(x.o.text) / 16)
			return strings.Compare(x.o.text, y.o.text)
		case List, Tuple:
			a, b := x.Items(), y.Items()
			for i := range min(len(a), len(b)) {
				if m.Work(1); !m.Equal(a[i], b[i]) {
					return m.order(op, a[i], b[i], Descend(depth))
				}
			}
			return cmp.Compare(len(a), len(b))
		default:
		}
	}
	Misuse("cannot compare %s %s %s%s", x.Type(), op, y.Type(), referenceHint(x, y))
	return 0
}

// Compare applies a comparison operator.
func (m *Meter) Compare(op syntax.Token, x, y Value) bool {
	switch {
	case x.o == nil && y.o == nil:
		return holds(op, cmp.Compare(x.n, y.n))
	case op == syntax.EQL || op == syntax.NEQ:
		return m.equal(x, y, asked, 0) == (op == syntax.EQL)
	case x.Kind() == Set && y.Kind() == Set:
		small, large := x, y
		if op == syntax.GT || op == syntax.GE {
			small, large = y, x
		}
		return holds(op, cmp.Compare(x.Len(), y.Len())) && m.Select(small, large, false).Len() == 0
	}
	return holds(op, m.order(op, x, y, 0))
}

func holds(op syntax.Token, order int) bool {
	switch op {
	case syntax.EQL:
		return order == 0
	case syntax.NEQ:
		return order != 0
	case syntax.LT:
		return order < 0
	case syntax.LE:
		return order <= 0
	case syntax.GT:
		return order > 0
	default:
		return order >= 0
	}
}
