package value

import (
	"math"
	"math/bits"

	"go.starlark.net/syntax"
)

// An Interval stands for any int between two bounds, for either bool, or for any float. Only a proof makes one, to follow
// many values of a load at once. The rest of this package does not know them, so the interpreter keeps them out of it, and
// uses the functions here. Each covers every value that its operands stand for, or returns Missing.

// Between returns what stands for the ints from low to high.
func Between(low, high int64) Value {
	if low == high {
		return OfInt(low)
	}
	return Of(Interval, OfInt(low), OfInt(high))
}

// SomeFloat returns what stands for every float.
func SomeFloat() Value { return Of(Interval, OfFloat(0), OfFloat(0)) }

// Possibility says which truth values something may have.
type Possibility struct{ False, True bool }

// Not returns the possibilities of the negation.
func (p Possibility) Not() Possibility { return Possibility{p.True, p.False} }

// Or returns the possibilities of a disjunction.
func (p Possibility) Or(other Possibility) Possibility {
	return Possibility{p.False && other.False, p.True || other.True}
}

// Value returns the bool, or what stands for both.
func (p Possibility) Value() Value {
	if p.False && p.True {
		return Of(Interval, False, True)
	}
	return OfBool(p.True)
}

// bounds returns the least and the greatest of the values that v stands for, and their kind.
func (v Value) bounds() (low, high int64, kind Kind) {
	if v.Kind() == Interval {
		return v.Part(0).n, v.Part(1).n, v.Part(0).Kind()
	}
	return v.n, v.n, v.Kind()
}

// intervalSearch bounds the parts that HoldsInterval looks at, which also gets it out of a cycle.
const intervalSearch = 1 << 12

// HoldsInterval reports whether an Interval may be v, or one of its parts.
func (v Value) HoldsInterval() bool {
	left := intervalSearch
	return v.holdsInterval(&left)
}

func (v Value) holdsInterval(left *int) bool {
	if kind := v.Kind(); kind <= Ref {
		return kind == Interval
	}
	for i := v.o.count() - 1; i >= 0; i-- { // the newest elements are the likeliest
		if *left--; *left < 0 || v.o.at(i).holdsInterval(left) {
			return true
		}
	}
	return false
}

// PossibleTruth is Truth.
func (v Value) PossibleTruth() Possibility {
	if v.Kind() != Interval {
		return Possibility{!v.Truth(), v.Truth()}
	}
	low, high, _ := v.bounds()
	return Possibility{low <= 0 && 0 <= high, true}
}

// PossibleOrder is Compare, for two numbers, or for the equality of two bools or of two sequences of either.
func PossibleOrder(op syntax.Token, x, y Value) (p Possibility, covered bool) {
	xLow, xHigh, xKind := x.bounds()
	yLow, yHigh, yKind := y.bounds()
	equality := op == syntax.EQL || op == syntax.NEQ
	switch {
	case xKind == yKind && (xKind == Int || xKind == Bool):
		for order, possible := range [...]bool{xLow < yHigh, xLow <= yHigh && yLow <= xHigh, xHigh > yLow} {
			if possible {
				p.True, p.False = p.True || holds(op, order-1), p.False || !holds(op, order-1)
			}
		}
		return p, true
	case x.isNumber() && y.isNumber():
		result := holds(op, orderNumbers(x, y))
		return Possibility{!result, result}, true
	case (xKind == Int || xKind == Float) && (yKind == Int || yKind == Float):
		return Possibility{true, true}, true
	case !equality || xKind != yKind || xKind != List && xKind != Tuple || x.Len() != y.Len():
		return p, false
	}
	differs := Possibility{False: true}
	for i := range x.Len() {
		if x.Element(i).IsIterable() {
			return p, false
		}
		one, covered := PossibleOrder(syntax.NEQ, x.Element(i), y.Element(i))
		if !covered {
			return p, false
		}
		differs = differs.Or(one)
	}
	if op == syntax.EQL {
		return differs.Not(), true
	}
	return differs, true
}

// PossibleBinary is Binary.
func PossibleBinary(op syntax.Token, x, y Value) Value {
	if op == syntax.IN || op == syntax.NOT_IN {
		return possibleMember(op, x, y)
	}
	xLow, xHigh, xKind := x.bounds()
	yLow, yHigh, yKind := y.bounds()
	switch {
	case xKind != Int && xKind != Float || yKind != Int && yKind != Float:
	case xKind == Int && yKind == Int:
		return possibleInt(op, xLow, xHigh, yLow, yHigh)
	case op == syntax.PLUS || op == syntax.MINUS || op == syntax.STAR:
		return SomeFloat()
	}
	return Missing
}

func possibleMember(op syntax.Token, x, container Value) Value {
	if container.Kind() != List && container.Kind() != Tuple {
		return Missing
	}
	found := Possibility{False: true}
	for i := int64(0); i < container.Len() && found.False; i++ {
		equal, covered := PossibleOrder(syntax.EQL, container.Element(i), x)
		if !covered {
			return Missing
		}
		found = found.Or(equal)
	}
	if op == syntax.NOT_IN {
		found = found.Not()
	}
	return found.Value()
}

func possibleInt(op syntax.Token, xLow, xHigh, yLow, yHigh int64) Value {
	natural := xLow >= 0 && yLow >= 0
	switch {
	case op == syntax.PLUS || op == syntax.MINUS || op == syntax.STAR || xLow == xHigh && yLow == yHigh,
		yLow == yHigh && (op == syntax.SLASHSLASH || op == syntax.LTLT || op == syntax.GTGT):
		// These only rise or only fall with each operand, so the extremes are at the corners.
		low, high := int64(math.MaxInt64), int64(math.MinInt64)
		for _, corner := range [...][2]int64{{xLow, yLow}, {xLow, yHigh}, {xHigh, yLow}, {xHigh, yHigh}} {
			n, fits := arithmetic(op, corner[0], corner[1])
			if !fits {
				return Missing
			}
			low, high = min(low, n), max(high, n)
		}
		return Between(low, high)
	case op == syntax.PERCENT && yLow > 0:
		return Between(0, yHigh-1)
	case op == syntax.AMP && natural:
		return Between(0, min(xHigh, yHigh))
	case op == syntax.PIPE && natural:
		return Between(max(xLow, yLow), int64(uint64(1)<<bits.Len64(uint64(xHigh|yHigh))-1))
	}
	return Missing
}

// PossibleInt is int(x), for an int or a bool.
func PossibleInt(x Value) Value {
	if low, high, kind := x.bounds(); kind == Int || kind == Bool {
		return Between(low, high)
	}
	return Missing
}

// PossibleExtreme is max(x, y) if greatest and otherwise min(x, y), for ints.
func PossibleExtreme(greatest bool, x, y Value) Value {
	xLow, xHigh, xKind := x.bounds()
	yLow, yHigh, yKind := y.bounds()
	switch {
	case xKind != Int || yKind != Int:
		return Missing
	case greatest:
		return Between(max(xLow, yLow), max(xHigh, yHigh))
	}
	return Between(min(xLow, yLow), min(xHigh, yHigh))
}
