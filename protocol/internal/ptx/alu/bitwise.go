package alu

import (
	"math"
	"math/bits"
)

// logic looks up the instructions that predicates share with untyped bits.
func (f *form) logic(t Type) Operation {
	mask := t.mask()
	switch f.opcode {
	case "and":
		return uniform(func(a, b, _, _ uint64) uint64 { return a & b & mask }, t, 2)
	case "or":
		return uniform(func(a, b, _, _ uint64) uint64 { return (a | b) & mask }, t, 2)
	case "xor":
		return uniform(func(a, b, _, _ uint64) uint64 { return (a ^ b) & mask }, t, 2)
	case "not":
		return uniform(func(a, _, _, _ uint64) uint64 { return ^a & mask }, t, 1)
	}
	return refused
}

// bitwise looks up the instructions on untyped bits.
func (f *form) bitwise(t Type) Operation {
	mask, above := t.mask(), 64-int(t.Bits)
	switch f.opcode {
	case "and", "or", "xor", "not":
		return f.logic(t)
	case "cnot":
		return uniform(func(a, _, _, _ uint64) uint64 { return bit(a&mask == 0) }, t, 1)
	case "shl":
		return operation(func(a, b, _, _ uint64) uint64 { return a << uint32(b) & mask }, t, t, u32)
	case "shr":
		return operation(func(a, b, _, _ uint64) uint64 { return a & mask >> uint32(b) }, t, t, u32)
	}
	if t.Bits < 32 {
		return refused
	}
	switch f.opcode {
	case "popc":
		return operation(func(a, _, _, _ uint64) uint64 { return uint64(bits.OnesCount64(a & mask)) }, u32, t)
	case "clz":
		return operation(func(a, _, _, _ uint64) uint64 { return uint64(bits.LeadingZeros64(a&mask) - above) }, u32, t)
	case "brev":
		return uniform(func(a, _, _, _ uint64) uint64 { return bits.Reverse64(a) >> above }, t, 1)
	case "bfi":
		return operation(func(a, b, c, d uint64) uint64 {
			start, length := t.fieldBounds(c, d)
			field := ones(length) << start
			return (a<<start&field | b&^field) & mask
		}, t, t, t, u32, u32)
	}
	if t.Bits > 32 {
		return refused
	}
	switch f.opcode {
	case "lop3":
		return uniform(lookUpBits, t, 4)
	case "fns":
		return operation(findNthSet, t, t, u32, s32)
	case "prmt":
		return f.permute()
	case "shf":
		return f.funnelShift()
	case "bmsk":
		if count := f.takeCount(); count != nil {
			return uniform(func(a, b, _, _ uint64) uint64 { return ones(count(b)) << count(a) & mask }, t, 2)
		}
	}
	return refused
}

// field looks up the instructions on bits that depend on the type's sign.
func (f *form) field(t Type) Operation {
	switch {
	case t.Bits < 32:
	case f.opcode == "bfind":
		fromTop := f.take("shiftamt")
		return operation(func(a, _, _, _ uint64) uint64 {
			if a = t.extend(a); t.Kind == Signed && int64(a) < 0 {
				a = ^a
			}
			if fromTop && a != 0 {
				return uint64(int(t.Bits) - bits.Len64(a))
			}
			return uint64(uint32(bits.Len64(a) - 1))
		}, u32, t)
	case f.opcode == "bfe":
		return operation(func(a, b, c, _ uint64) uint64 {
			start, length := t.fieldBounds(b, c)
			return extract(t, a, start, length)
		}, t, t, u32, u32)
	case t.Bits == 32:
		if count := f.takeCount(); count != nil {
			return operation(func(a, b, _, _ uint64) uint64 { return extract(t, a, 0, count(b)) }, t, t, u32)
		}
	}
	return refused
}

// fieldBounds reads the operands that place the field of bfe and bfi. The manual takes their low bytes, which the GPU
// does only for 32 bits.
func (t Type) fieldBounds(start, length uint64) (uint64, uint64) {
	if t.Bits == 64 {
		return start & u32.mask(), length & u32.mask()
	}
	return start & 0xff, length & 0xff
}

func ones(n uint64) uint64 { return 1<<n - 1 }

// extract gives a field of a, extended as t says.
func extract(t Type, a, start, length uint64) uint64 {
	if length == 0 {
		return 0
	}
	if t.Kind == Unsigned {
		return t.extend(a) >> start & ones(length)
	}
	return Type{Bits: uint8(min(length, 64)), Kind: Signed}.extend(uint64(int64(t.extend(a)) >> start))
}

// takeCount reads .clamp or .wrap, and gives what it does to a count of bits. That is nil if neither is there.
func (f *form) takeCount() func(uint64) uint64 {
	switch f.takeOne("clamp", "wrap") {
	case "clamp":
		return func(n uint64) uint64 { return uint64(min(uint32(n), 32)) }
	case "wrap":
		return func(n uint64) uint64 { return n & 31 }
	}
	return nil
}

func (f *form) funnelShift() Operation {
	direction, count := f.takeOne("l", "r"), f.takeCount()
	switch {
	case direction == "" || count == nil:
		return refused
	case direction == "l":
		return uniform(func(a, b, c, _ uint64) uint64 { return join(a, b) << count(c) >> 32 }, u32, 3)
	}
	return uniform(func(a, b, c, _ uint64) uint64 { return uint64(uint32(join(a, b) >> count(c))) }, u32, 3)
}

func join(low, high uint64) uint64 { return high<<32 | uint64(uint32(low)) }

// lookUpBits is lop3: each bit of the result is the entry of the table that the bits of a, b and c number.
func lookUpBits(a, b, c, table uint64) uint64 {
	choose := func(by, set, unset uint64) uint64 { return by&set | unset&^by }
	byC := func(entry uint) uint64 { return choose(c, -(table >> (entry + 1) & 1), -(table >> entry & 1)) }
	return uint64(uint32(choose(a, choose(b, byC(6), byC(4)), choose(b, byC(2), byC(0)))))
}

// findNthSet is fns: the place of the nth set bit of mask from base, upwards or, for a negative n, downwards.
func findNthSet(mask, base, nth, _ uint64) uint64 {
	const none = 1<<32 - 1
	place, n, step := int64(uint32(base)), int64(int32(nth)), int64(1)
	if n == 0 && place < 32 && mask>>place&1 == 1 {
		return uint64(place)
	}
	if n == math.MinInt32 { // The GPU cannot negate it.
		return 0
	}
	if n < 0 {
		n, step = -n, -1
	}
	for ; n > 0 && place >= 0 && place < 32; place += step {
		if n -= int64(mask >> place & 1); n == 0 {
			return uint64(place)
		}
	}
	return none
}

// permutations has, for each mode of prmt, the plain selector that each value of c's two low bits stands for.
var permutations = map[string][4]uint64{
	"f4e":  {0x3210, 0x4321, 0x5432, 0x6543},
	"b4e":  {0x5670, 0x6701, 0x7012, 0x0123},
	"rc8":  {0x0000, 0x1111, 0x2222, 0x3333},
	"ecl":  {0x3210, 0x3211, 0x3222, 0x3333},
	"ecr":  {0x0000, 0x1110, 0x2210, 0x3210},
	"rc16": {0x1010, 0x3232, 0x1010, 0x3232},
}

func (f *form) permute() Operation {
	for mode, selectors := range permutations {
		if f.take(mode) {
			return uniform(func(a, b, c, _ uint64) uint64 { return selectBytes(a, b, selectors[c&3], 0) }, u32, 3)
		}
	}
	return uniform(selectBytes, u32, 3)
}

// selectBytes gives the byte that each of four nibbles numbers, or that byte's sign if the nibble's top bit is set.
func selectBytes(a, b, selector, _ uint64) uint64 {
	var result uint64
	for i := range 4 {
		nibble := selector >> (4 * i)
		chosen := int8(join(a, b) >> (nibble & 7 * 8))
		if nibble&8 != 0 {
			chosen >>= 7
		}
		result |= uint64(uint8(chosen)) << (8 * i)
	}
	return result
}
