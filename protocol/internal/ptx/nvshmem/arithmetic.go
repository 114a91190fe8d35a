package nvshmem

import (
	"math"
	"math/bits"
	"slices"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
)

// reduceAll combines the ranks' lists, element by element. NVSHMEM promises no order of the ranks, so a result that could
// depend on the order is opaque.
func reduceAll(operator string, t heap.Type, lists [][]int64) []int64 {
	apply := integerOperator(operator, t)
	if t.IsFloat() {
		apply = floatOperator(operator, t)
	}
	results, operands := make([]int64, len(lists[0])), make([]int64, len(lists))
	for i := range results {
		for rank, list := range lists {
			operands[rank] = list[i]
		}
		if results[i] = protocol.Opaque; slices.Contains(operands, protocol.Opaque) {
			continue
		}
		result := operands[0]
		for _, operand := range operands[1:] {
			result = t.Wrap(apply(result, operand))
		}
		if !t.IsFloat() || formats[t].settles(operator, operands, result) {
			results[i] = result
		}
	}
	return results
}

func integerOperator(operator string, t heap.Type) func(a, b int64) int64 {
	switch operator {
	case "and":
		return func(a, b int64) int64 { return a & b }
	case "or":
		return func(a, b int64) int64 { return a | b }
	case "xor":
		return func(a, b int64) int64 { return a ^ b }
	case "sum":
		return func(a, b int64) int64 { return a + b }
	case "prod":
		return func(a, b int64) int64 { return a * b }
	}
	return func(a, b int64) int64 {
		less := t.IsSigned() && a < b || !t.IsSigned() && uint64(a) < uint64(b)
		if less == (operator == "min") {
			return a
		}
		return b
	}
}

var opcodes = map[string]string{"sum": "add", "prod": "mul", "min": "min", "max": "max"}

func floatOperator(operator string, t heap.Type) func(a, b int64) int64 {
	operation, _ := alu.Lookup(opcodes[operator], []string{t.String()}, 2)
	return func(a, b int64) int64 { return int64(operation.Apply(uint64(a), uint64(b), 0, 0)) }
}

// format gives the widths of a float's fields.
type format struct{ exponent, fraction int }

var formats = map[heap.Type]format{heap.F16: {5, 10}, heap.BF16: {8, 7}, heap.F32: {8, 23}, heap.F64: {11, 52}}

// magnitude is odd * 2^power, or 0 if odd is.
type magnitude struct {
	odd   uint64
	power int
	// erratic marks a NaN or a subnormal, which devices treat in different ways.
	erratic, infinite bool
}

func (f format) bias() int { return 1<<(f.exponent-1) - 1 }

func (f format) decode(value int64) magnitude {
	fraction, exponent := uint64(value)&(1<<f.fraction-1), int(value>>f.fraction&(1<<f.exponent-1))
	if exponent == 0 || exponent == 1<<f.exponent-1 {
		return magnitude{erratic: fraction != 0, infinite: exponent != 0}
	}
	whole := fraction | 1<<f.fraction
	zeros := bits.TrailingZeros64(whole)
	return magnitude{odd: whole >> zeros, power: exponent - f.bias() - f.fraction + zeros}
}

// settles reports whether every order of the operands surely gives the result.
func (f format) settles(operator string, operands []int64, result int64) bool {
	var nonzero []magnitude
	selects := operator == "min" || operator == "max"
	for _, operand := range operands {
		switch m := f.decode(operand); {
		case m.erratic, m.infinite && !selects:
			return false
		case m.odd != 0:
			nonzero = append(nonzero, m)
		}
	}
	switch m := f.decode(result); {
	case m.erratic:
		return false
	case selects: // the two zeros compare equal
		return m != magnitude{} || !slices.Contains(operands, result^1<<(f.exponent+f.fraction))
	case len(operands) <= 2 || len(nonzero) <= 1:
		return true
	case operator == "sum":
		return f.sumsExactly(nonzero)
	}
	return f.multipliesExactly(nonzero)
}

// sumsExactly reports whether every partial sum is a multiple of one power of two that the format holds exactly.
func (f format) sumsExactly(terms []magnitude) bool {
	unit := slices.MinFunc(terms, func(a, b magnitude) int { return a.power - b.power }).power
	units := 0.0
	for _, m := range terms {
		units += math.Ldexp(float64(m.odd), m.power-unit)
	}
	return units < math.Ldexp(2, f.fraction) && unit > -f.bias() && unit+math.Ilogb(units) <= f.bias()
}

// multipliesExactly reports whether every partial product is exact, and neither overflows nor underflows.
func (f format) multipliesExactly(factors []magnitude) bool {
	odd, highest, lowest := 1.0, 0, 0
	for _, m := range factors {
		odd *= float64(m.odd)
		highest += max(m.power+bits.Len64(m.odd-1), 0)
		lowest += min(m.power+bits.Len64(m.odd)-1, 0)
	}
	return odd < math.Ldexp(2, f.fraction) && highest <= f.bias() && lowest > -f.bias()
}
