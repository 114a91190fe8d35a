package alu

var (
	pred = Type{Bits: 1}
	u16  = Type{Bits: 16}
	u32  = Type{Bits: 32}
	s32  = Type{Bits: 32, Kind: Signed}
)

var types = map[string]Type{
	"pred": pred,
	"b8":   {Bits: 8}, "b16": u16, "b32": u32, "b64": {Bits: 64}, "b128": {Bits: 128},
	"u8": {Bits: 8}, "u16": u16, "u32": u32, "u64": {Bits: 64},
	"s8": {8, Signed}, "s16": {16, Signed}, "s32": s32, "s64": {64, Signed},
	"u16x2": u32, "s16x2": u32,
	"f16": u16, "bf16": u16, "f16x2": u32, "bf16x2": u32, "tf32": u32,
	"f32": {32, Float}, "f64": {64, Float}, "f32x2": {Bits: 64},
	"e4m3": {Bits: 8}, "e5m2": {Bits: 8}, "e4m3x2": u16, "e5m2x2": u16, "e4m3x4": u32, "e5m2x4": u32,
}

// TypeOf gives the type that PTX calls name, without the dot.
func TypeOf(name string) (Type, bool) {
	t, ok := types[name]
	return t, ok
}

func (t Type) mask() uint64 { return 1<<t.Bits - 1 }

// extend drops the bits of x that are above the type, and extends the rest as the type's sign says.
func (t Type) extend(x uint64) uint64 {
	above := (64 - t.Bits) & 63
	if t.Kind == Signed {
		return uint64(int64(x<<above) >> above)
	}
	return x << above >> above
}

// limits gives the least and the greatest value of an integer type.
func (t Type) limits() (least int64, greatest uint64) {
	if t.Kind == Signed {
		return -1 << (t.Bits - 1), t.mask() >> 1
	}
	return 0, t.mask()
}

// clamp gives the value of an integer type that is nearest to x.
func (t Type) clamp(x int64) uint64 {
	least, greatest := t.limits()
	if x < 0 {
		return uint64(max(x, least))
	}
	return min(uint64(x), greatest)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// pairwise applies f, whose type has the given width, to each half of operands that are twice as wide.
func pairwise(f Func, width uint8) Func {
	mask := uint64(1)<<width - 1
	return func(a, b, c, _ uint64) uint64 {
		return f(a, b, c, 0)&mask | f(a>>width, b>>width, c>>width, 0)&mask<<width
	}
}
