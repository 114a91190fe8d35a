package value

import (
	"slices"

	"go.starlark.net/syntax"
)

// This file has ANY, which stands for every number at once (X6). What is computed from it is ANY too, and nothing that
// a thread does may depend on it.

// RefuseOpaque gives up if v is ANY.
func RefuseOpaque(v Value, what string) {
	if v == Any {
		Limit("%s depends on an opaque value, which may be any number (X6)", what)
	}
}

// HoldsOpaque reports whether ANY is among the values or their parts.
func (m *Meter) HoldsOpaque(values ...Value) bool {
	return m.Wary && slices.ContainsFunc(values, func(v Value) bool {
		return v == Any || v.Kind() > Ref && m.Contains(v, Opaque)
	})
}

// opaqueBinary applies an arithmetic operator to ANY and another operand, unless it could fail for some number.
func (m *Meter) opaqueBinary(op syntax.Token, x, y Value) Value {
	switch {
	case op == syntax.SLASH || op == syntax.SLASHSLASH || op == syntax.PERCENT:
		RefuseOpaque(y, "a divisor")
	case op == syntax.LTLT || op == syntax.GTGT:
		RefuseOpaque(y, "the count of a shift")
	case op == syntax.STAR && (x.isSequence() || y.isSequence()):
		RefuseOpaque(Any, "the length of a repetition")
	}
	if x.isText() || y.isText() { // str(ANY) is ANY too
		return Any
	}
	standIn := func(v Value) Value {
		if v == Any {
			return OfInt(1)
		}
		return v
	}
	m.binary(op, standIn(x), standIn(y)) // for the mistakes that the other operand makes alone
	return Any
}
