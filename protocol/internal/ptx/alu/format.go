package alu

import "math"

// format is a binary floating-point format.
type format struct {
	width, fraction uint8
	bias            int
	// sign is the sign's bit, and largest is the greatest finite magnitude. The next one is infinity, except in e4m3.
	sign, largest uint64
	// tiniest is the value of the least subnormal.
	tiniest float64
}

func newFormat(exponent, fraction uint8) *format {
	bias := 1<<(exponent-1) - 1
	return &format{
		width: 1 + exponent + fraction, fraction: fraction, bias: bias,
		sign: 1 << (exponent + fraction), largest: ones(uint64(exponent))<<fraction - 1,
		tiniest: math.Ldexp(1, 1-bias-int(fraction)),
	}
}

var (
	f16  = newFormat(5, 10)
	bf16 = newFormat(8, 7)
	tf32 = newFormat(8, 10)
	f32  = newFormat(8, 23)
	f64  = newFormat(11, 52)
	e5m2 = newFormat(5, 2)
	e4m3 = &format{width: 8, fraction: 3, bias: 7, sign: 0x80, largest: 0x7e, tiniest: 0x1p-9}
)

// floatType gives the format of a type that has arithmetic, and how many numbers it holds. It is nil for any other.
func floatType(name string) (number *format, lanes int) {
	switch name {
	case "f16":
		return f16, 1
	case "bf16":
		return bf16, 1
	case "f32":
		return f32, 1
	case "f64":
		return f64, 1
	case "f16x2":
		return f16, 2
	case "bf16x2":
		return bf16, 2
	case "f32x2":
		return f32, 2
	}
	return nil, 0
}

// FromFloat gives the bits of the "f16", "bf16", "f32" or "f64" that is nearest to x, and even in a tie.
func FromFloat(typ string, x float64) uint64 { return scalarFormat(typ).round(x, nearestEven) }

// ToFloat gives the value of an "f16", "bf16", "f32" or "f64".
func ToFloat(typ string, bits uint64) float64 { return scalarFormat(typ).value(bits) }

func scalarFormat(typ string) *format {
	number, lanes := floatType(typ)
	if lanes != 1 {
		panic("alu: " + typ + " is not a floating-point type")
	}
	return number
}

func (n *format) mask() uint64              { return n.sign<<1 - 1 }
func (n *format) magnitude(x uint64) uint64 { return x & (n.sign - 1) }
func (n *format) one() uint64               { return uint64(n.bias) << n.fraction }
func (n *format) infinity() uint64          { return n.largest + 1 }

// nan is the NaN that the GPU makes in every format but f64.
func (n *format) nan() uint64 { return n.sign - 1 }

func (n *format) isNaN(x uint64) bool {
	return n.magnitude(x) > n.infinity() || n.magnitude(x) == n.nan()
}

// flush turns a subnormal into the zero of its sign.
func (n *format) flush(x uint64) uint64 {
	if n.magnitude(x)>>n.fraction == 0 {
		return x & n.sign
	}
	return x
}

// saturate is .sat: it clamps x to the range from +0 to 1, and takes a NaN to +0.
func (n *format) saturate(x uint64) uint64 {
	if x&n.sign != 0 || n.isNaN(x) {
		return 0
	}
	return min(x, n.one())
}

// rectify is .relu: it takes a negative number to +0.
func (n *format) rectify(x uint64) uint64 {
	if x&n.sign != 0 && !n.isNaN(x) {
		return 0
	}
	return x
}

// rank orders the numbers that are not NaN, with -0 below +0.
func (n *format) rank(x uint64) int64 {
	if x&n.sign != 0 {
		return ^int64(n.magnitude(x))
	}
	return int64(n.magnitude(x))
}

// value is exact, since a float64 holds every number of every format.
func (n *format) value(x uint64) float64 {
	if n.width == 64 {
		return math.Float64frombits(x)
	}
	var wide uint64
	switch m := n.magnitude(x); {
	case n.isNaN(m):
		return math.NaN()
	case m > n.largest:
		wide = f64.infinity()
	case m>>n.fraction == 0:
		wide = math.Float64bits(float64(int64(m)) * n.tiniest)
	default:
		wide = m<<(52-n.fraction) + uint64(1023-n.bias)<<52
	}
	return math.Float64frombits(wide | x>>(n.width-1)<<63)
}

// rounding is a rounding mode.
type rounding uint8

const (
	nearestEven rounding = iota
	towardZero
	downward
	upward
)

// takeRounding reads .rn, .rz, .rm or .rp, which end in the suffix "i" when they round to an integer.
func (f *form) takeRounding(suffix string) (mode rounding, written bool) {
	for mode, name := range []string{nearestEven: "rn", towardZero: "rz", downward: "rm", upward: "rp"} {
		if f.take(name + suffix) {
			return rounding(mode), true
		}
	}
	return nearestEven, false
}

// truncates says whether the mode never raises the magnitude of a number with this sign.
func (r rounding) truncates(negative bool) bool {
	return r == towardZero || r == downward && !negative || r == upward && negative
}

// shift drops from 1 to 63 low bits of a magnitude.
func (r rounding) shift(magnitude uint64, dropped uint, negative bool) uint64 {
	kept, rest, half := magnitude>>dropped, magnitude&(1<<dropped-1), uint64(1)<<(dropped-1)
	switch {
	case r == nearestEven:
		return kept + bit(rest+kept&1 > half)
	case r.truncates(negative):
		return kept
	}
	return kept + bit(rest != 0)
}

// round gives the bits of x in this format.
func (n *format) round(x float64, mode rounding) uint64 {
	wide := math.Float64bits(x)
	if n.width == 64 {
		return wide
	}
	negative, sign := wide>>63 != 0, wide>>63<<(n.width-1)
	exponent := int(wide >> 52 & 0x7ff)
	switch {
	case x == 0:
		return sign
	case math.IsNaN(x):
		return n.nan()
	case exponent == 0x7ff:
		return sign | n.infinity()
	}
	exponent += n.bias - 1023
	dropped := 52 - uint(n.fraction)
	if exponent < 1 {
		dropped, exponent = min(dropped+uint(1-exponent), 63), 1
	}
	// The leading bit of a normal number adds the last one to its exponent, and rounding up can add another.
	m := uint64(exponent-1)<<n.fraction + mode.shift(wide&(1<<52-1)|1<<52, dropped, negative)
	if m > n.largest {
		m = n.largest + bit(!mode.truncates(negative))
	}
	return sign | m
}

// roundFinite is round under .satfinite.
func (n *format) roundFinite(x float64, mode rounding) uint64 {
	r := n.round(x, mode)
	if math.IsNaN(x) {
		return r
	}
	return r&n.sign | min(n.magnitude(r), n.largest)
}

// roundFlushing is round under .ftz. The GPU flushes what would be below the least normal number if it were rounded
// at full precision. Doubling x gives it that precision.
func (n *format) roundFlushing(x float64, mode rounding) uint64 {
	if doubled := n.round(2*x, mode); n.magnitude(doubled) < 2<<n.fraction {
		return doubled & n.sign
	}
	return n.round(x, mode)
}
