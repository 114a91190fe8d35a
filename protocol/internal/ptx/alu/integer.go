package alu

import "math/bits"

// word is a Go type that stands for an integer type of PTX. Converting one to uint64 extends it as Func asks.
type word interface {
	int16 | int32 | int64 | uint16 | uint32 | uint64
}

// integer looks up the instructions on a signed or unsigned type.
func integer[T word](f *form) Operation {
	t := types[f.types[0]]
	if writes := f.take("cc"); writes || among(f.opcode, "addc", "subc", "madc") {
		return f.carrying(t, writes)
	}
	switch f.opcode {
	case "add":
		if t == s32 && f.take("sat") {
			return uniform(func(a, b, _, _ uint64) uint64 { return t.clamp(int64(T(a)) + int64(T(b))) }, t, 2)
		}
		return uniform(func(a, b, _, _ uint64) uint64 { return uint64(T(a + b)) }, t, 2)
	case "sub":
		if t == s32 && f.take("sat") {
			return uniform(func(a, b, _, _ uint64) uint64 { return t.clamp(int64(T(a)) - int64(T(b))) }, t, 2)
		}
		return uniform(func(a, b, _, _ uint64) uint64 { return uint64(T(a - b)) }, t, 2)
	case "mul", "mad":
		return multiply[T](f, t)
	case "mul24", "mad24":
		return f.multiply24(t)
	case "sad":
		return uniform(func(a, b, c, _ uint64) uint64 { return uint64(T(c) + max(T(a), T(b)) - min(T(a), T(b))) }, t, 3)
	case "div":
		return uniform(func(a, b, _, _ uint64) uint64 {
			if T(b) == 0 {
				return uint64(^T(0))
			}
			return uint64(T(a) / T(b))
		}, t, 2)
	case "rem":
		return uniform(func(a, b, _, _ uint64) uint64 {
			if T(b) == 0 {
				return uint64(^T(0))
			}
			return uint64(T(a) % T(b))
		}, t, 2)
	case "abs":
		if t.Kind == Signed {
			return uniform(func(a, _, _, _ uint64) uint64 { return uint64(max(T(a), -T(a))) }, t, 1)
		}
	case "neg":
		if t.Kind == Signed {
			return uniform(func(a, _, _, _ uint64) uint64 { return uint64(-T(a)) }, t, 1)
		}
	case "min", "max":
		return uniform(integerExtreme[T](f.opcode, t == s32 && f.take("relu")), t, 2)
	case "shr":
		return operation(func(a, b, _, _ uint64) uint64 { return uint64(T(a) >> uint32(b)) }, t, t, u32)
	case "bfind", "bfe", "szext":
		return f.field(t)
	}
	return refused
}

// integerPair looks up the instructions on two 16-bit integers in one register.
func integerPair[T int16 | uint16](f *form) Operation {
	switch f.opcode {
	case "add":
		return uniform(pairwise(func(a, b, _, _ uint64) uint64 { return a + b }, 16), u32, 2)
	case "min", "max":
		return uniform(pairwise(integerExtreme[T](f.opcode, f.types[0] == "s16x2" && f.take("relu")), 16), u32, 2)
	}
	return refused
}

func integerExtreme[T word](opcode string, relu bool) Func {
	switch {
	case opcode == "min" && relu:
		return func(a, b, _, _ uint64) uint64 { return uint64(max(min(T(a), T(b)), 0)) }
	case opcode == "min":
		return func(a, b, _, _ uint64) uint64 { return uint64(min(T(a), T(b))) }
	case relu:
		return func(a, b, _, _ uint64) uint64 { return uint64(max(T(a), T(b), 0)) }
	}
	return func(a, b, _, _ uint64) uint64 { return uint64(max(T(a), T(b))) }
}

func multiply[T word](f *form, t Type) Operation {
	adds := f.opcode == "mad"
	switch f.takeOne("lo", "hi", "wide") {
	case "lo":
		if adds {
			return uniform(func(a, b, c, _ uint64) uint64 { return uint64(T(a*b + c)) }, t, 3)
		}
		return uniform(func(a, b, _, _ uint64) uint64 { return uint64(T(a * b)) }, t, 2)
	case "hi":
		if !adds {
			return uniform(func(a, b, _, _ uint64) uint64 { return uint64(T(t.highProduct(a, b))) }, t, 2)
		}
		if t == s32 && f.take("sat") {
			return uniform(func(a, b, c, _ uint64) uint64 { return t.clamp(int64(T(t.highProduct(a, b))) + int64(T(c))) }, t, 3)
		}
		return uniform(func(a, b, c, _ uint64) uint64 { return uint64(T(t.highProduct(a, b) + c)) }, t, 3)
	case "wide":
		wide := Type{Bits: 2 * t.Bits, Kind: t.Kind}
		switch {
		case t.Bits == 64:
			return refused
		case adds:
			return operation(func(a, b, c, _ uint64) uint64 { return wide.extend(uint64(T(a))*uint64(T(b)) + c) }, wide, t, t, wide)
		}
		return operation(func(a, b, _, _ uint64) uint64 { return uint64(T(a)) * uint64(T(b)) }, wide, t, t)
	}
	return refused
}

// highProduct gives the upper half of a product. The bits above the type mean nothing.
func (t Type) highProduct(a, b uint64) uint64 {
	if t.Bits < 64 {
		return t.extend(a) * t.extend(b) >> t.Bits
	}
	high, _ := bits.Mul64(a, b)
	if t.Kind == Signed {
		high -= a>>63*b + b>>63*a
	}
	return high
}

func (f *form) multiply24(t Type) Operation {
	half := f.takeOne("lo", "hi")
	if half == "" || t.Bits != 32 {
		return refused
	}
	factor, dropped := Type{Bits: 24, Kind: t.Kind}, 16*bit(half == "hi")
	product := func(a, b, _, _ uint64) uint64 { return t.extend(factor.extend(a) * factor.extend(b) >> dropped) }
	switch {
	case f.opcode == "mul24":
		return uniform(product, t, 2)
	case t == s32 && half == "hi" && f.take("sat"):
		return uniform(func(a, b, c, _ uint64) uint64 { return t.clamp(int64(product(a, b, 0, 0) + t.extend(c))) }, t, 3)
	}
	return uniform(func(a, b, c, _ uint64) uint64 { return t.extend(product(a, b, 0, 0) + c) }, t, 3)
}

// dotProduct looks up dp4a and dp2a, which multiply the parts of a by bytes of b.
func (f *form) dotProduct() Operation {
	if len(f.types) != 2 || !among(f.types[0], "u32", "s32") || !among(f.types[1], "u32", "s32") {
		return refused
	}
	left, right := types[f.types[0]], types[f.types[1]]
	sum := Type{Bits: 32, Kind: max(left.Kind, right.Kind)}
	leftPart, rightPart := Type{Bits: 8, Kind: left.Kind}, Type{Bits: 8, Kind: right.Kind}
	var skipped uint64
	if f.opcode == "dp2a" {
		half := f.takeOne("lo", "hi")
		if half == "" {
			return refused
		}
		leftPart.Bits, skipped = 16, 16*bit(half == "hi")
	}
	return operation(func(a, b, c, _ uint64) uint64 {
		b >>= skipped
		for range 32 / leftPart.Bits {
			c += leftPart.extend(a) * rightPart.extend(b)
			a, b = a>>leftPart.Bits, b>>8
		}
		return sum.extend(c)
	}, sum, left, right, sum)
}

// carrying looks up the instructions that read or write the carry. As on the GPU, a subtraction adds the complement, so
// its carry is 1 when it does not borrow. That shows only in a chain that mixes additions and subtractions.
func (f *form) carrying(t Type, writes bool) Operation {
	if t.Bits < 32 {
		return refused
	}
	reads := among(f.opcode, "addc", "subc", "madc")
	read, mask := bit(reads), t.mask()
	add := func(a, b, carry uint64) (uint64, uint64) {
		sum, out := bits.Add64(a&mask, b&mask, carry)
		return sum, out | sum>>t.Bits
	}
	var both func(a, b, c, d uint64) (result, carry uint64)
	sources := 2
	switch f.opcode {
	case "add", "addc":
		both = func(a, b, c, _ uint64) (uint64, uint64) { return add(a, b, c&read) }
	case "sub", "subc":
		both = func(a, b, c, _ uint64) (uint64, uint64) { return add(a, ^b, c&read|(1-read)) }
	case "mad", "madc":
		sources = 3
		switch f.takeOne("lo", "hi") {
		case "lo":
			both = func(a, b, c, d uint64) (uint64, uint64) { return add(a*b, c, d&read) }
		case "hi":
			both = func(a, b, c, d uint64) (uint64, uint64) { return add(t.highProduct(a, b), c, d&read) }
		}
	}
	if both == nil {
		return refused
	}
	op := uniform(func(a, b, c, d uint64) uint64 {
		result, _ := both(a, b, c, d)
		return t.extend(result)
	}, t, sources)
	op.ReadsCarry, op.WritesCarry = reads, writes
	if writes {
		op.Second = func(a, b, c, d uint64) uint64 {
			_, carry := both(a, b, c, d)
			return carry
		}
	}
	return op
}
