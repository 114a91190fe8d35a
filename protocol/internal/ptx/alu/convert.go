package alu

import (
	"math"
	"math/bits"
	"slices"
)

func isInteger(name string) bool {
	return among(name, "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64")
}

// convert looks up cvt.
func (f *form) convert() Operation {
	plain := len(f.unread) == 0 || slices.Equal(f.unread, []string{"rn"})
	op := f.anyConversion()
	if plain && op.Apply != nil {
		if fast := nearestConversions[[2]string(f.types)]; fast != nil {
			op.Apply = fast
		}
	}
	return op
}

func (f *form) anyConversion() Operation {
	if f.take("pack") {
		return f.packIntegers()
	}
	if len(f.types) != 2 {
		return refused
	}
	to, from := f.types[0], f.types[1]
	result, resultLanes := floatType(to)
	source, sourceLanes := floatType(from)
	var apply Func
	switch {
	case result == bf16 && types[from].Bits == 8, source == bf16 && types[to].Bits == 8:
		return refused
	case isInteger(to) && isInteger(from):
		apply = f.integerToInteger(types[to], types[from])
	case isInteger(to) && sourceLanes == 1:
		apply = f.floatToInteger(types[to], source)
	case resultLanes == 1 && isInteger(from):
		apply = f.integerToFloat(result, types[from])
	case resultLanes == 1 && sourceLanes == 1:
		apply = f.floatToFloat(result, source)
	default:
		return f.convertSmall(to, from)
	}
	if apply == nil {
		return refused
	}
	if result != nil && result != bf16 && source != bf16 && f.take("sat") {
		unclamped := apply
		apply = func(a, _, _, _ uint64) uint64 { return result.saturate(unclamped(a, 0, 0, 0)) }
	}
	return operation(apply, types[to], types[from])
}

func (f *form) integerToInteger(to, from Type) Func {
	least, greatest := to.limits()
	switch lowest, highest := from.limits(); {
	case least <= lowest && highest <= greatest || !f.take("sat"): // PTX forbids a .sat that could do nothing.
		return func(a, _, _, _ uint64) uint64 { return to.extend(from.extend(a)) }
	case from.Kind == Signed:
		return func(a, _, _, _ uint64) uint64 { return to.clamp(int64(from.extend(a))) }
	}
	return func(a, _, _, _ uint64) uint64 { return min(from.extend(a), greatest) }
}

// toIntegral has, for each mode, the function that rounds to a whole number.
var toIntegral = [...]func(float64) float64{
	nearestEven: math.RoundToEven, towardZero: math.Trunc, downward: math.Floor, upward: math.Ceil,
}

func (f *form) floatToInteger(to Type, from *format) Func {
	mode, written := f.takeRounding("i")
	if !written {
		return nil
	}
	if from != bf16 {
		f.take("sat") // The result is clamped with it or without.
	}
	flush, integral := from == f32 && f.take("ftz"), toIntegral[mode]
	least, greatest := to.limits()
	var ofNaN uint64
	if from == f64 || to.Bits == 64 {
		ofNaN = to.extend(1 << (to.Bits - 1))
	}
	return func(a, _, _, _ uint64) uint64 {
		if flush {
			a = from.flush(a)
		}
		switch x := integral(from.value(a)); {
		case math.IsNaN(x):
			return ofNaN
		case x >= float64(greatest):
			return greatest
		case x < 0:
			return uint64(int64(max(x, float64(least))))
		default:
			return uint64(x)
		}
	}
}

func (f *form) integerToFloat(to *format, from Type) Func {
	mode, written := f.takeRounding("")
	if !written {
		return nil
	}
	if to == f32 {
		f.take("ftz") // No integer is subnormal.
	}
	return func(a, _, _, _ uint64) uint64 {
		m := from.extend(a)
		negative := from.Kind == Signed && int64(m) < 0
		if negative {
			m = -m
		}
		x := float64(m)
		if dropped := bits.Len64(m) - 53; dropped > 0 {
			kept := m>>dropped | bit(m&ones(uint64(dropped)) != 0) // as in stickySum
			if to == f64 {
				kept = mode.shift(m, uint(dropped), negative)
			}
			x = math.Ldexp(float64(kept), dropped)
		}
		if negative {
			x = -x
		}
		return to.round(x, mode)
	}
}

func (f *form) floatToFloat(to, from *format) Func {
	if from == f32 && to.width == 16 && (slices.Contains(f.unread, "relu") || slices.Contains(f.unread, "satfinite")) {
		shorten := f.takeShortening(to, f32)
		if slices.Contains(f.unread, "sat") {
			return nil
		}
		return shorten
	}
	flush := (to == f32 || from == f32) && f.take("ftz")
	var mode rounding
	var written bool
	integral := func(x float64) float64 { return x }
	switch {
	case to == from:
		if mode, written = f.takeRounding("i"); written {
			integral = toIntegral[mode]
		} else if !flush && to.width > 16 {
			return func(a, _, _, _ uint64) uint64 { return a & to.mask() }
		}
	case to.width <= from.width || from == bf16:
		if mode, written = f.takeRounding(""); !written && to.width < from.width {
			return nil
		}
	}
	if to == f32 && from == bf16 && !flush { // Even a NaN keeps its bits.
		return func(a, _, _, _ uint64) uint64 { return a & bf16.mask() << 16 }
	}
	// The GPU does not flush the source of an f16, though the manual says that it does.
	flushSource, flushResult := flush && from == f32 && to != f16, flush && to == f32
	return func(a, _, _, _ uint64) uint64 {
		switch {
		case from.isNaN(a) && flushSource:
			return convertNaN(to, from, from.nan())
		case from.isNaN(a):
			return convertNaN(to, from, a)
		case flushSource:
			a = from.flush(a)
		}
		x := from.value(a)
		if to == from {
			x = integral(x)
		}
		if flushResult {
			return to.roundFlushing(x, mode)
		}
		return to.round(x, mode)
	}
}

// convertNaN gives the NaN that the GPU makes of one in another format.
func convertNaN(to, from *format, a uint64) uint64 {
	if to != f64 && from != f64 {
		return to.nan()
	}
	payload := a << (64 - from.fraction) >> (64 - to.fraction)
	return bit(a&from.sign != 0)*to.sign | to.infinity() | 1<<(to.fraction-1) | payload
}

// takeShortening reads the modifiers of the conversions that may have .relu and .satfinite, and converts one lane.
func (f *form) takeShortening(to, from *format) Func {
	mode, written := f.takeRounding("")
	relu, finite := f.take("relu"), from.width > to.width && f.take("satfinite")
	eightBits := to.width == 8 || from.width == 8
	if !written || mode == downward || mode == upward || eightBits && mode != nearestEven || to.width == 8 && !finite {
		return nil
	}
	return func(a, _, _, _ uint64) uint64 {
		var r uint64
		if finite {
			r = to.roundFinite(from.value(a), mode)
		} else {
			r = to.round(from.value(a), mode)
		}
		if relu {
			return to.rectify(r)
		}
		return r
	}
}

var pairFormats = map[string]*format{"f16x2": f16, "bf16x2": bf16, "e4m3x2": e4m3, "e5m2x2": e5m2}

// convertSmall looks up the conversions to tf32, and to pairs of floats.
func (f *form) convertSmall(to, from string) Operation {
	result, source := pairFormats[to], pairFormats[from]
	switch {
	case to == "tf32" && from == "f32" && f.take("rna"):
		return operation(awayToTF32(f.take("satfinite")), u32, types[from])
	case to == "tf32" && from == "f32":
		if lane := f.takeShortening(tf32, f32); lane != nil {
			return operation(func(a, _, _, _ uint64) uint64 { return lane(a, 0, 0, 0) << 13 }, u32, types[from])
		}
	case result != nil && from == "f32":
		if lane := f.takeShortening(result, f32); lane != nil {
			return operation(func(a, b, _, _ uint64) uint64 {
				return lane(a, 0, 0, 0)<<result.width | lane(b, 0, 0, 0)
			}, types[to], types[from], types[from])
		}
	case result == f16 && among(from, "e4m3x2", "e5m2x2"), source == f16 && among(to, "e4m3x2", "e5m2x2"):
		if lane := f.takeShortening(result, source); lane != nil {
			return operation(func(a, _, _, _ uint64) uint64 {
				return lane(a>>source.width, 0, 0, 0)<<result.width | lane(a, 0, 0, 0)
			}, types[to], types[from])
		}
	}
	return refused
}

// awayToTF32 rounds to nearest, and away from zero in a tie. The GPU does so on the bits, with no care for NaNs.
func awayToTF32(finite bool) Func {
	const unit = 1 << 13
	return func(a, _, _, _ uint64) uint64 {
		if f32.magnitude(a) <= f32.largest {
			a += unit / 2
		}
		if finite && f32.magnitude(a) > f32.largest {
			a -= unit
		}
		return uint64(uint32(a &^ (unit - 1)))
	}
}

// packIntegers looks up cvt.pack, which clamps a and b, and puts them below what fits of c.
func (f *form) packIntegers() Operation {
	// The types that are smaller than a byte exist nowhere else, so they are among the plain modifiers.
	names := f.types
	if tiny := f.takeOne("u2", "s2", "u4", "s4"); tiny != "" {
		names = append([]string{tiny}, names...)
	}
	if !f.take("sat") || len(names) < 2 || names[1] != "s32" {
		return refused
	}
	part := map[string]Type{
		"u2": {Bits: 2}, "s2": {2, Signed}, "u4": {Bits: 4}, "s4": {4, Signed},
		"u8": {Bits: 8}, "s8": {8, Signed}, "u16": u16, "s16": {16, Signed},
	}[names[0]]
	pack := func(a, b, c, _ uint64) uint64 {
		high, low := part.clamp(int64(int32(a)))&part.mask(), part.clamp(int64(int32(b)))&part.mask()
		return uint64(uint32((c<<part.Bits|high)<<part.Bits | low))
	}
	switch {
	case part.Bits == 16 && len(names) == 2:
		return operation(pack, u32, s32, s32)
	case part.Bits != 0 && part.Bits < 16 && len(names) == 3 && names[2] == "b32":
		return operation(pack, u32, s32, s32, u32)
	}
	return refused
}
