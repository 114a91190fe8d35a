package alu

import "math"

// float looks up the instructions on one or two floats.
func (f *form) float(n *format, lanes int) Operation {
	t := types[f.types[0]]
	if f.take("approx") || f.opcode == "div" && n == f32 && f.take("full") {
		return f.approximate(n, t)
	}
	var apply Func
	sources := 2
	switch f.opcode {
	case "add", "sub", "mul", "div":
		apply = f.arithmetic(n, lanes)
	case "fma", "mad":
		apply, sources = f.arithmetic(n, lanes), 3
	case "rcp", "sqrt":
		apply, sources = f.arithmetic(n, lanes), 1
	case "abs", "neg":
		apply, sources = changeSign(n, f.opcode == "neg", f.takeFlush(n)), 1
	case "min", "max":
		if n == f32 && f.sources == 3 {
			sources = 3
		}
		apply = f.extreme(n, sources)
	case "copysign":
		if n.width >= 32 {
			apply = func(a, b, _, _ uint64) uint64 { return a&n.sign | n.magnitude(b) }
		}
	case "testp":
		if t.Kind == Float {
			return f.classify(n, t)
		}
	}
	if apply == nil || n == f32 && lanes == 2 && !among(f.opcode, "add", "sub", "mul", "fma") {
		return refused
	}
	if lanes == 2 {
		apply = pairwise(apply, n.width)
	}
	return uniform(apply, t, sources)
}

// takeFlush reads .ftz for the formats that have it.
func (f *form) takeFlush(n *format) bool { return (n == f32 || n == f16) && f.take("ftz") }

func (f *form) approximate(n *format, t Type) Operation {
	known, sources := false, 1
	switch single := f.types[0] == "f32"; f.opcode {
	case "div":
		f.take("ftz")
		known, sources = single, 2
	case "sqrt", "sin", "cos", "lg2":
		f.take("ftz")
		known = single
	case "rsqrt":
		f.take("ftz")
		known = t.Kind == Float
	case "rcp":
		known = f.take("ftz") && n == f64 || single
	case "ex2":
		known = n == f16 || f.take("ftz") && n == bf16 || single
	case "tanh":
		known = single || n.width == 16
	}
	if !known {
		return refused
	}
	return uniform(nil, t, sources)
}

// arithmetic looks up the instructions that round, for one lane. It gives nil for a form that is not known.
func (f *form) arithmetic(n *format, lanes int) Func {
	opcode := f.opcode
	mode, written := f.takeRounding("")
	if !written && !among(opcode, "add", "sub", "mul") {
		return nil
	}
	if n.width == 16 && (mode != nearestEven || !among(opcode, "add", "sub", "mul", "fma")) {
		return nil
	}
	if opcode == "mad" {
		opcode = "fma"
	}
	if n == f64 {
		return double(opcode, mode)
	}
	flush := f.takeFlush(n)
	apply := narrow(n, opcode, mode, flush)
	if mode == nearestEven {
		apply = fasterNearest(n, opcode, flush, apply)
	}
	switch {
	case (n == f16 || n == f32 && lanes == 1) && among(opcode, "add", "sub", "mul", "fma") && f.take("sat"):
		return func(a, b, c, _ uint64) uint64 { return n.saturate(apply(a, b, c, 0)) }
	case n.width == 16 && opcode == "fma" && f.take("relu"):
		return func(a, b, c, _ uint64) uint64 { return n.rectify(apply(a, b, c, 0)) }
	}
	return apply
}

// narrow does arithmetic on 32 bits or fewer. It works in float64, where products are exact, and where quotients and
// roots have so many bits to spare that rounding twice does no harm.
func narrow(n *format, opcode string, mode rounding, flush bool) Func {
	var wide func(x, y, z float64) float64
	switch opcode {
	case "add":
		wide = func(x, y, _ float64) float64 { return stickySum(x, y, mode) }
	case "sub":
		wide = func(x, y, _ float64) float64 { return stickySum(x, -y, mode) }
	case "mul":
		wide = func(x, y, _ float64) float64 { return x * y }
	case "fma":
		wide = func(x, y, z float64) float64 { return stickySum(float64(x*y), z, mode) }
	case "div":
		wide = func(x, y, _ float64) float64 { return x / y }
	case "rcp":
		wide = func(x, _, _ float64) float64 { return 1 / x }
	case "sqrt":
		wide = func(x, _, _ float64) float64 { return math.Sqrt(x) }
	}
	if flush {
		return func(a, b, c, _ uint64) uint64 {
			return n.roundFlushing(wide(n.value(n.flush(a)), n.value(n.flush(b)), n.value(n.flush(c))), mode)
		}
	}
	return func(a, b, c, _ uint64) uint64 { return n.round(wide(n.value(a), n.value(b), n.value(c)), mode) }
}

// stickySum gives x+y, and chooses the odd neighbour of a sum that is not exact. A narrower format then rounds it as
// it would the exact sum. The mode decides only the sign of a zero.
func stickySum(x, y float64, mode rounding) float64 {
	sum := x + y
	if sum == 0 && mode == downward {
		return math.Copysign(0, math.Float64frombits(math.Float64bits(x)|math.Float64bits(y)))
	}
	// Knuth's two-sum finds what rounding lost. It gives NaN for an infinite sum.
	part := sum - x
	lost := (x - (sum - part)) + (y - part)
	if lost == 0 || math.IsNaN(lost) {
		return sum
	}
	b := math.Float64bits(sum)
	return math.Float64frombits((b - (b^math.Float64bits(lost))>>63) | 1)
}

// changeSign is abs or neg.
//
//go:noinline
func changeSign(n *format, negate, flush bool) Func {
	return func(a, _, _, _ uint64) uint64 {
		switch {
		case n.isNaN(a) && n == f64:
			return a | quiet
		case n.isNaN(a):
			return n.nan()
		case flush:
			a = n.flush(a)
		}
		if negate {
			return (a ^ n.sign) & n.mask()
		}
		return n.magnitude(a)
	}
}

// extreme looks up min and max, for one lane.
func (f *form) extreme(n *format, sources int) Func {
	flush, keepNaN := f.takeFlush(n), n != f64 && f.take("NaN")
	absolute, xorSign := n != f64 && f.take("abs"), n != f64 && f.take("xorsign")
	if xorSign != (absolute && sources == 2) {
		return nil
	}
	choose := floatExtreme(n, f.opcode == "max", keepNaN)
	if !flush && !absolute && sources == 2 {
		return choose
	}
	prepare := func(x uint64) uint64 {
		if flush {
			x = n.flush(x)
		}
		if absolute {
			x = n.magnitude(x)
		}
		return x
	}
	return func(a, b, c, _ uint64) uint64 {
		r := choose(prepare(a), prepare(b), 0, 0)
		if sources == 3 {
			return choose(r, prepare(c), 0, 0)
		}
		if xorSign && !n.isNaN(r) {
			r |= (a ^ b) & n.sign
		}
		return r
	}
}

// floatExtreme gives the lesser or the greater of two numbers. Unless keepNaN is set, it prefers a number to a NaN.
//
//go:noinline
func floatExtreme(n *format, greater, keepNaN bool) Func {
	mask := n.mask()
	return func(a, b, _, _ uint64) uint64 {
		switch aNaN, bNaN := n.isNaN(a), n.isNaN(b); {
		case aNaN && bNaN && n == f64:
			return b | quiet
		case aNaN && bNaN || keepNaN && (aNaN || bNaN):
			return n.nan()
		case aNaN || !bNaN && (n.rank(b) > n.rank(a)) == greater:
			return b & mask
		}
		return a & mask
	}
}

// classify looks up testp.
func (f *form) classify(n *format, t Type) Operation {
	var holds func(magnitude uint64) bool
	switch f.takeOne("finite", "infinite", "number", "notanumber", "normal", "subnormal") {
	case "finite":
		holds = func(m uint64) bool { return m <= n.largest }
	case "infinite":
		holds = func(m uint64) bool { return m == n.infinity() }
	case "number":
		holds = func(m uint64) bool { return !n.isNaN(m) }
	case "notanumber":
		holds = n.isNaN
	case "normal": // PTX counts zero as normal.
		holds = func(m uint64) bool { return m <= n.largest && n.flush(m) == m }
	case "subnormal":
		holds = func(m uint64) bool { return n.flush(m) != m }
	default:
		return refused
	}
	return operation(func(a, _, _, _ uint64) uint64 { return bit(holds(n.magnitude(a))) }, pred, t)
}
