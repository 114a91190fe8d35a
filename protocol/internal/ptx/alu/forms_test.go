package alu

import (
	"strings"
	"sync"
)

// instruction is an opcode with its modifiers, as in "add.rn.f32", and its number of sources.
type instruction struct {
	name    string
	sources int
}

func (in instruction) parts() []string { return strings.Split(in.name, ".") }

func (in instruction) lookUp() (Operation, bool) {
	parts := in.parts()
	return Lookup(parts[0], parts[1:], in.sources)
}

const (
	integerTypes = "u16|u32|u64|s16|s32|s64"
	floatTypes   = "f16|f16x2|bf16|bf16x2|f32|f32x2|f64"
	bitTypes     = "b16|b32|b64"
	plainTypes   = bitTypes + "|" + integerTypes + "|" + floatTypes
	cvtTypes     = "u8|s8|" + integerTypes + "|f16|f16x2|bf16|bf16x2|f32|f64|tf32|e4m3x2|e5m2x2"
	operators    = "eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan"
)

// grammar describes far more instructions than PTX has. Each word is a choice, and a leading | makes it optional.
var grammar = []string{
	"add|sub|addc|subc |cc |sat " + integerTypes + "|u16x2|s16x2",
	"mul|mad|madc|mul24|mad24 |lo|hi|wide |cc |sat " + integerTypes,
	"sad|div|rem|abs|neg|min|max |relu " + integerTypes + "|u16x2|s16x2",
	"and|or|xor|not|cnot|shl|shr|popc|clz|brev|bfe|bfi|fns|lop3 pred|" + bitTypes + "|" + integerTypes,
	"bfind |shiftamt " + integerTypes,
	"szext|bmsk |clamp|wrap " + bitTypes + "|" + integerTypes,
	"shf |l|r |clamp|wrap " + bitTypes,
	"prmt " + bitTypes + " |f4e|b4e|rc8|ecl|ecr|rc16",
	"dp2a|dp4a |lo|hi u32|s32 u32|s32",
	"add|sub|mul|fma|mad|div|rcp|sqrt |rn|rz|rm|rp|approx|full |ftz |sat |relu " + floatTypes,
	"rsqrt|sin|cos|lg2|ex2|tanh |approx |ftz " + floatTypes,
	"abs|neg|copysign |ftz " + floatTypes,
	"min|max |ftz |NaN |xorsign |abs " + floatTypes,
	"testp finite|infinite|number|notanumber|normal|subnormal " + floatTypes,
	"setp " + operators + " |and|or|xor |ftz " + plainTypes,
	"set " + operators + " |and|or|xor |ftz u16|s16|u32|s32|f16|f16x2|bf16|bf16x2|f32 " + plainTypes,
	"slct |ftz " + plainTypes + " s32|f32",
	"cvt |rn|rz|rm|rp|rna|rni|rzi|rmi|rpi |ftz |sat |relu |satfinite " + cvtTypes + " " + cvtTypes,
	"cvt pack |sat u2|s2|u4|s4|u8|s8|u16|s16 s32 |b32",
}

func expand(pattern string) []string {
	names := []string{""}
	for word := range strings.FieldsSeq(pattern) {
		var longer []string
		for _, name := range names {
			for choice := range strings.SplitSeq(word, "|") {
				longer = append(longer, strings.Trim(name+"."+choice, "."))
			}
		}
		names = longer
	}
	return names
}

// accepted gives the instructions of the grammar that Lookup knows.
var accepted = sync.OnceValue(func() (known []instruction) {
	for _, pattern := range grammar {
		for _, name := range expand(pattern) {
			parts := strings.Split(name, ".")
			for sources := 1; sources <= 4; sources++ {
				if _, ok := Lookup(parts[0], parts[1:], sources); ok {
					known = append(known, instruction{name, sources})
				}
			}
		}
	}
	return known
})
