package heap

import (
	"slices"

	"github.com/fencepost/fencepost/protocol"
)

// Type is the type of a tensor's elements. An element's value is an int64: the number for an integer, the bits for a
// float or an address, or protocol.Opaque. The upper half of the values of a U64 are negative.
type Type uint8

const (
	U8 Type = iota
	U16
	U32
	U64
	I8
	I16
	I32
	I64
	F16
	BF16
	F32
	F64
	Ptr
	types
)

var (
	typeNames = [types]string{"u8", "u16", "u32", "u64", "i8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64", "ptr"}
	typeSizes = [types]int64{1, 2, 4, 8, 1, 2, 4, 8, 2, 2, 4, 8, 8}
)

// TypeNames lists the types as a spec spells them.
func TypeNames() []string { return typeNames[:] }

// TypeNamed returns the type that a spec spells so.
func TypeNamed(name string) (Type, bool) {
	index := slices.Index(typeNames[:], name)
	return Type(max(index, 0)), index >= 0
}

// Unsigned returns the unsigned integer of 1, 2, 4 or 8 bytes.
func Unsigned(size int64) Type { return Type(slices.Index(typeSizes[:], size)) }

func (t Type) String() string { return typeNames[t] }

// Size is in bytes.
func (t Type) Size() int64 { return typeSizes[t] }

// IsSigned reports whether it is a signed integer.
func (t Type) IsSigned() bool { return t >= I8 && t <= I64 }

// IsFloat reports whether it is a floating-point number.
func (t Type) IsFloat() bool { return t >= F16 && t <= F64 }

// Wrap returns the element that has the low bytes of a value.
func (t Type) Wrap(value int64) int64 {
	unused := 64 - 8*t.Size()
	switch {
	case value == protocol.Opaque:
		return value
	case t.IsSigned():
		return value << unused >> unused
	}
	return int64(uint64(value) << unused >> unused)
}

// PTX is the type's name in an instruction.
func (t Type) PTX() string {
	switch {
	case t == Ptr:
		return "u64"
	case t.IsSigned():
		return "s" + t.String()[1:]
	}
	return t.String()
}
