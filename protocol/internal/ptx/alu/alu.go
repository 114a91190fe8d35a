// Package alu gives the exact results of PTX's instructions that only compute (X1). A value is its bits, in the low end
// of a uint64. A predicate is 0 or 1.
package alu

// Type is the type of an operand.
type Type struct {
	// Bits is 1 for a predicate.
	Bits uint8
	Kind Kind
}

// Kind says how a type's bits are read.
type Kind uint8

const (
	// Unsigned includes the untyped bits, predicates, and the floats other than f32 and f64.
	Unsigned Kind = iota
	Signed
	// Float is f32 and f64, whose literals are converted to the operand's width.
	Float
)

// Func computes a result from up to four sources. It ignores the bits above each source's type. Its result is
// sign-extended to 64 bits if the result's type is Signed, and is otherwise zero-extended.
type Func func(a, b, c, d uint64) uint64

// Operation is an instruction with its modifiers.
type Operation struct {
	Result Type
	// Sources has a type for each source operand, in the order in which they are written. The carry of an instruction
	// that ReadsCarry comes after them, and is not listed.
	Sources []Type
	// Apply is nil if the result is approximate, and so opaque (X6).
	Apply Func
	// Second gives the q of a destination p|q, or the carry of an instruction that WritesCarry.
	Second                  Func
	ReadsCarry, WritesCarry bool
}
