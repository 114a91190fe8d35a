package harness

import (
	"fmt"
	"math"
	"strconv"

	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
)

// Number is a number or a bool, as an Argument.
type Number struct {
	form form
	// bits has an integer in two's complement, or a float64.
	bits uint64
	// typ is what a struct holds it as, if typed is set.
	typ   heap.Type
	typed bool
}

type form uint8

const (
	signed form = iota
	unsigned
	floating
	boolean
)

// Int returns a number with no type.
func Int(n int64) Number { return Number{form: signed, bits: uint64(n)} }

// Uint returns a number with no type.
func Uint(n uint64) Number { return Number{form: unsigned, bits: n} }

// Float returns a number with no type.
func Float(x float64) Number { return Number{form: floating, bits: math.Float64bits(x)} }

// Bool returns a bool, which a struct holds in a byte.
func Bool(b bool) Number {
	n := Number{form: boolean, typ: heap.U8, typed: true}
	if b {
		n.bits = 1
	}
	return n
}

// As gives the number a type, which must be able to hold it.
func (n Number) As(t heap.Type) Number {
	n.typ, n.typed = t, true
	return n
}

func (n Number) String() string {
	switch n.form {
	case signed:
		return strconv.FormatInt(int64(n.bits), 10)
	case unsigned:
		return strconv.FormatUint(n.bits, 10)
	case boolean:
		return "a bool"
	case floating:
	}
	return strconv.FormatFloat(n.float(), 'g', -1, 64)
}

func (n Number) float() float64 {
	switch n.form {
	case signed:
		return float64(int64(n.bits))
	case floating:
		return math.Float64frombits(n.bits)
	case unsigned, boolean:
	}
	return float64(n.bits)
}

// Element returns the number as an element: rounded to a float's type, or wrapped to an integer's. A float must not
// be given an integer's type.
func (n Number) Element(t heap.Type) int64 {
	if t.IsFloat() {
		return int64(alu.FromFloat(t.String(), n.float()))
	}
	return t.Wrap(int64(n.bits))
}

// CheckType refuses a number that is not one of the types, which Go code can give.
func CheckType(t heap.Type) error {
	if int(t) >= len(heap.TypeNames()) {
		return fmt.Errorf("there is no type %d", t)
	}
	return nil
}

// FloatOf returns the number that an element of a float's type stands for.
func FloatOf(t heap.Type, element int64) float64 { return alu.ToFloat(t.String(), uint64(element)) }

// integer returns the bits of a whole number that fits so many bytes, with a sign or without. PTX does not say which.
func (n Number) integer(size int64) (bits uint64, fits bool) {
	if n.form == floating {
		x := n.float()
		if x != math.Trunc(x) || math.Abs(x) >= 1<<63 {
			return 0, false
		}
		n = Int(int64(x))
	}
	if n.form == signed && int64(n.bits) < 0 {
		return n.bits, int64(n.bits)>>(8*size-1) == -1
	}
	return n.bits, n.bits>>(8*size) == 0
}
