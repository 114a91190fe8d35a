package alu

import (
	"math"
	"math/big"
)

const (
	// quiet is the bit that makes an f64 NaN a quiet one.
	quiet = 1 << 51
	// invalid is the NaN of an f64 operation that had none among its operands.
	invalid = 0xfff8 << 48
)

// double does arithmetic on f64.
func double(opcode string, mode rounding) Func {
	nearest := nearestDouble[opcode]
	if mode == nearestEven {
		return nearest
	}
	return func(a, b, c, _ uint64) uint64 {
		r := nearest(a, b, c, 0)
		if f64.isNaN(r) {
			return r
		}
		x, y, z := float(a), float(b), float(c)
		switch opcode {
		case "add":
			return directSum(float(r), x, 1, y, mode)
		case "sub":
			return directSum(float(r), x, 1, -y, mode)
		case "mul": // Adding a zero of the product's sign changes nothing.
			return directSum(float(r), x, y, math.Copysign(0, float(r)), mode)
		case "fma":
			return directSum(float(r), x, y, z, mode)
		case "div":
			return directQuotient(float(r), x, y, mode)
		case "rcp":
			return directQuotient(float(r), 1, x, mode)
		}
		// A root is above r just when x/r is.
		return directQuotient(float(r), x, float(r), mode)
	}
}

var nearestDouble = map[string]Func{
	"add":  func(a, b, _, _ uint64) uint64 { return doubleBits(float(a)+float(b), b, a, 0) },
	"sub":  func(a, b, _, _ uint64) uint64 { return doubleBits(float(a)-float(b), b, a, 0) },
	"mul":  func(a, b, _, _ uint64) uint64 { return doubleBits(float(a)*float(b), b, a, 0) },
	"fma":  func(a, b, c, _ uint64) uint64 { return doubleBits(math.FMA(float(a), float(b), float(c)), b, c, a) },
	"div":  func(a, b, _, _ uint64) uint64 { return doubleBits(float(a)/float(b), a, b, 0) },
	"rcp":  func(a, _, _, _ uint64) uint64 { return doubleBits(1/float(a), a, 0, 0) },
	"sqrt": func(a, _, _, _ uint64) uint64 { return doubleBits(math.Sqrt(float(a)), a, 0, 0) },
}

func float(x uint64) float64 { return math.Float64frombits(x) }

// doubleBits gives the bits of a result. A NaN has the payload of the first of these operands that is a NaN.
func doubleBits(result float64, first, second, third uint64) uint64 {
	if !math.IsNaN(result) {
		return math.Float64bits(result)
	}
	for _, operand := range [...]uint64{first, second, third} {
		if f64.isNaN(operand) {
			return operand | quiet
		}
	}
	return invalid
}

// exact gives x with enough precision to hold any x*y+z.
func exact(x float64) *big.Float { return new(big.Float).SetPrec(4400).SetFloat64(x) }

// directSum rounds x*y+z in a directed mode, given the nearest result.
func directSum(nearest, x, y, z float64, mode rounding) uint64 {
	if math.IsInf(x, 0) || math.IsInf(y, 0) || math.IsInf(z, 0) {
		return math.Float64bits(nearest)
	}
	sum := exact(x)
	sum.Add(sum.Mul(sum, exact(y)), exact(z))
	if sum.Sign() == 0 && mode == downward {
		return (math.Float64bits(x) ^ math.Float64bits(y) | math.Float64bits(z)) & f64.sign
	}
	return direct(nearest, sum.Abs(sum).Cmp(exact(math.Abs(nearest))), mode)
}

// directQuotient rounds x/y in a directed mode, given the nearest result.
func directQuotient(nearest, x, y float64, mode rounding) uint64 {
	if y == 0 || math.IsInf(x, 0) || math.IsInf(y, 0) {
		return math.Float64bits(nearest)
	}
	product := exact(nearest)
	product.Abs(product.Mul(product, exact(y)))
	return direct(nearest, exact(math.Abs(x)).Cmp(product), mode)
}

// direct moves the nearest result by a step if it is on the wrong side. The sign of excess says how the exact magnitude
// compares with that of nearest.
func direct(nearest float64, excess int, mode rounding) uint64 {
	r := math.Float64bits(nearest)
	if mode.truncates(math.Signbit(nearest)) {
		return r - bit(excess < 0)
	}
	return r + bit(excess > 0)
}
