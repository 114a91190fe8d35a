package alu

import "math"

// This file has fast forms of the commonest instructions: those that round to nearest, which the host's f32 can do.

var nearestSingle = map[string]Func{
	"add": func(a, b, _, _ uint64) uint64 { return singleBits(single(a) + single(b)) },
	"sub": func(a, b, _, _ uint64) uint64 { return singleBits(single(a) - single(b)) },
	"mul": func(a, b, _, _ uint64) uint64 { return singleBits(single(a) * single(b)) },
	"div": func(a, b, _, _ uint64) uint64 { return singleBits(single(a) / single(b)) },
	"fma": func(a, b, c, _ uint64) uint64 {
		product := float64(float64(single(a)) * float64(single(b)))
		return singleBits(float32(stickySum(product, float64(single(c)), nearestEven)))
	},
}

const (
	singleSign     = 1 << 31
	singleInfinity = 0xff << 23
	singleNaN      = singleSign - 1
	singleNormal   = 1 << 23
	shortNaN       = 0x7fff
)

func single(x uint64) float32 { return math.Float32frombits(uint32(x)) }

func singleBits(x float32) uint64 {
	if x != x {
		return singleNaN
	}
	return uint64(math.Float32bits(x))
}

func flushSingle(x uint64) uint64 {
	if x&singleInfinity == 0 {
		return x & singleSign
	}
	return x
}

// fasterNearest gives a faster form of general, which does arithmetic in n and rounds to nearest.
func fasterNearest(n *format, opcode string, flush bool, general Func) Func {
	fast := nearestSingle[opcode]
	switch {
	case fast == nil:
	case n == f32 && !flush:
		return fast
	case n == f32:
		return func(a, b, c, _ uint64) uint64 {
			r := fast(flushSingle(a), flushSingle(b), flushSingle(c), 0)
			if r&^singleSign == singleNormal { // It may have been rounded up from a number that is flushed.
				return general(a, b, c, 0)
			}
			return flushSingle(r)
		}
	case opcode == "fma" || flush:
		// An f32 has enough bits to round a sum or a product twice, but not both at once.
	case n == f16:
		return func(a, b, _, _ uint64) uint64 { return singleToHalf(fast(halfToSingle(a), halfToSingle(b), 0, 0)) }
	case n == bf16:
		return func(a, b, _, _ uint64) uint64 { return singleToBrain(fast(a<<16, b<<16, 0, 0)) }
	}
	return general
}

func halfToSingle(x uint64) uint64 {
	sign, m := x&0x8000<<16, x&0x7fff
	switch {
	case m > 0x7c00:
		return singleNaN
	case m == 0x7c00:
		return sign | singleInfinity
	case m < 0x400:
		return sign | uint64(math.Float32bits(float32(int32(m))*0x1p-24))
	}
	return sign | (m<<13 + (127-15)<<23)
}

func singleToHalf(x uint64) uint64 {
	const leastNormal = (127 - 14) << 23
	sign, m := x>>16&0x8000, x&(singleSign-1)
	switch {
	case m > singleInfinity:
		return shortNaN
	case m < leastNormal: // The last place of 0.5 is that of a subnormal f16.
		return sign | uint64(uint16(math.Float32bits(single(m)+0.5)))
	}
	return sign | min((m-(127-15)<<23+0xfff+m>>13&1)>>13, 0x7c00)
}

// singleToBrain converts to bf16.
func singleToBrain(x uint64) uint64 {
	if x&(singleSign-1) > singleInfinity {
		return shortNaN
	}
	return (x + 0x7fff + x>>16&1) >> 16 & 0xffff
}

// nearestConversions is looked up by the types of a cvt that has no modifier but .rn.
var nearestConversions = map[[2]string]Func{
	{"f32", "f16"}:    func(a, _, _, _ uint64) uint64 { return halfToSingle(a) },
	{"f16", "f32"}:    func(a, _, _, _ uint64) uint64 { return singleToHalf(a) },
	{"bf16", "f32"}:   func(a, _, _, _ uint64) uint64 { return singleToBrain(a) },
	{"f16x2", "f32"}:  func(a, b, _, _ uint64) uint64 { return singleToHalf(a)<<16 | singleToHalf(b) },
	{"bf16x2", "f32"}: func(a, b, _, _ uint64) uint64 { return singleToBrain(a)<<16 | singleToBrain(b) },
	{"f32", "s32"}:    func(a, _, _, _ uint64) uint64 { return singleBits(float32(int32(a))) },
	{"f32", "u32"}:    func(a, _, _, _ uint64) uint64 { return singleBits(float32(uint32(a))) },
}
