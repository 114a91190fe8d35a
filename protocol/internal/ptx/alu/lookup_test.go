package alu

import (
	"math"
	"slices"
	"testing"
)

func TestWhatIsNotUnderstoodIsRefused(t *testing.T) {
	for _, in := range []instruction{
		{"mov.b32", 1}, {"add", 2}, {"add.s32", 0}, {"add.s32", 3}, {"add.s8", 2}, {"add.b32", 2}, {"add.s32.s32", 2},
		{"add.sat.u32", 2}, {"add.cc.sat.s32", 2}, {"mul.s32", 2}, {"mul.lo.hi.s32", 2}, {"mul.wide.s64", 2},
		{"add.rn.rz.f32", 2}, {"add.ftz.f64", 2}, {"add.rz.f16", 2}, {"add.f32.f16", 2}, {"fma.f32", 3}, {"div.f32", 2},
		{"fma.rz.bf16", 3}, {"fma.rn.oob.f16", 3}, {"fma.rn.sat.relu.f16", 3}, {"div.approx.rn.f32", 2}, {"sin.f32", 1},
		{"min.xorsign.f32", 2}, {"min.xorsign.abs.f32", 3}, {"lop3.or.b32", 5}, {"prmt.b32.f4e.b4e", 3}, {"shf.l.b32", 3},
		{"setp.lt.b32", 2}, {"setp.lo.s32", 2}, {"setp.eq.ne.s32", 2}, {"setp.eq.s32", 3}, {"setp.eq.and.s32", 2},
		{"cvt.f16.f32", 1}, {"cvt.rn.s32.f32", 1}, {"cvt.f32.s32", 1}, {"cvt.rn.e4m3x2.f32", 2}, {"cvt.rs.f16x2.f32", 3},
		{"cvt.rn.rna.tf32.f32", 1}, {"cvt.rn.relu.sat.f16.f32", 1}, {"cvt.pack.sat", 2}, {"cvt.pack.u8.s32.b32", 3},
	} {
		if _, ok := in.lookUp(); ok {
			t.Errorf("%s with %d sources is known", in.name, in.sources)
		}
	}
}

func TestNoModifierIsIgnored(t *testing.T) {
	for _, in := range accepted() {
		for _, extra := range append(in.parts()[1:], "bogus") {
			if _, isType := TypeOf(extra); isType {
				continue
			}
			if _, ok := (instruction{in.name + "." + extra, in.sources}).lookUp(); ok {
				t.Errorf("%s is known with a further .%s", in.name, extra)
			}
		}
	}
}

func TestModifiersComeInAnyOrder(t *testing.T) {
	for _, c := range []struct {
		instruction
		x    operands
		want uint64
	}{
		{instruction{"mul.s16.wide", 2}, operands{0xffff, 2}, 1<<64 - 2},
		{instruction{"setp.s32.and.lt", 3}, operands{0xffffffff, 0, 1}, 1},
		{instruction{"cvt.f16x2.relu.f32.rn", 2}, operands{0x3f800000, 0xbf800000}, 0x3c000000},
		{instruction{"cvt.satfinite.e4m3x2.f32.rn", 2}, operands{0x7f800000, 0x3f800000}, 0x7e38},
		{instruction{"max.abs.f16.xorsign", 2}, operands{0x3c00, 0xc000}, 0xc000},
	} {
		parts := c.parts()
		op, ok := Lookup(parts[0], parts[1:], c.sources)
		if !ok || op.Apply(c.x[0], c.x[1], c.x[2], c.x[3]) != c.want {
			t.Errorf("%s of %x does not give %x", c.name, c.x, c.want)
		}
		if !slices.Equal(parts, c.parts()) {
			t.Errorf("Lookup changed the modifiers of %s", c.name)
		}
	}
}

func TestOnlyApproximateInstructionsHaveNoResult(t *testing.T) {
	var opcodes []string
	for _, in := range accepted() {
		parts := in.parts()
		approximate := slices.Contains(parts, "approx") || slices.Contains(parts, "full")
		if op, _ := in.lookUp(); (op.Apply == nil) != approximate {
			t.Errorf("%s is approximate: %t", in.name, op.Apply == nil)
		}
		if approximate {
			opcodes = append(opcodes, parts[0])
		}
	}
	want := []string{"div", "rcp", "sqrt", "rsqrt", "sin", "cos", "lg2", "ex2", "tanh"}
	if got := slices.Compact(opcodes); !slices.Equal(got, want) {
		t.Errorf("the approximate opcodes are %v, want %v", got, want)
	}
}

func TestFloatsOfTensors(t *testing.T) {
	for _, c := range []struct {
		typ        string
		x, rounded float64
		bits       uint64
	}{
		{"f16", 2049, 2048, 0x6800}, {"f16", 2049.0000001, 2050, 0x6801}, {"f16", 65520, math.Inf(1), 0x7c00},
		{"f16", -4e-8, -0x1p-24, 0x8001}, {"bf16", 259, 260, 0x4382},
		{"f32", 0.1, float64(float32(0.1)), 0x3dcccccd}, {"f64", -2, -2, 0xc000 << 48},
	} {
		if bits := FromFloat(c.typ, c.x); bits != c.bits || ToFloat(c.typ, bits) != c.rounded {
			t.Errorf("%v as %s is %x, or %v; want %x, or %v", c.x, c.typ, bits, ToFloat(c.typ, bits), c.bits, c.rounded)
		}
	}
}

func TestAtomicsThatPTXLacksAreRefused(t *testing.T) {
	for _, c := range [][2]string{{"cas", "b32"}, {"sub", "u32"}, {"add", "b32"}, {"inc", "s32"}, {"or", "f32"}, {"exch", "b128"}, {"min", ""}} {
		if _, ok := Atomic(c[0], c[1]); ok {
			t.Errorf("%s of %s is known", c[0], c[1])
		}
	}
}

var common = []instruction{
	{"add.s32", 2}, {"mad.wide.u32", 3}, {"shr.u64", 2}, {"setp.lt.s32", 2}, {"prmt.b32", 3}, {"lop3.b32", 4}, {"cvt.u64.u32", 1},
	{"add.f32", 2}, {"add.ftz.f32", 2}, {"fma.rn.f32", 3}, {"fma.rn.f64", 3}, {"max.f32", 2}, {"setp.gt.f32", 2},
	{"add.f16x2", 2}, {"cvt.f32.f16", 1}, {"cvt.rn.bf16.f32", 1}, {"cvt.rn.f16x2.f32", 2}, {"cvt.rn.f32.s32", 1}, {"cvt.rzi.s32.f32", 1},
}

func TestCommonInstructionsDoNotAllocate(t *testing.T) {
	for _, in := range common {
		op, _ := in.lookUp()
		if n := testing.AllocsPerRun(10, func() { op.Apply(0x3fc03e00, 0x40104100, 0x3f803c00, 0x96) }); n != 0 {
			t.Errorf("%s allocates %v times", in.name, n)
		}
	}
}

func BenchmarkApply(b *testing.B) {
	for _, in := range common {
		op, _ := in.lookUp()
		b.Run(in.name, func(b *testing.B) {
			for b.Loop() {
				op.Apply(0x3ff000003fc03e00, 0x4000000040104100, 0x400000003f803c00, 0x96)
			}
		})
	}
}
