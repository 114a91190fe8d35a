package lower

import (
	"math"
	"slices"
)

// This file finds the bits of an atomic's result that nothing looks at. grid.sync() keeps the count that it found, and waits for only its
// top bit to change. Without the other bits a block has two states in that wait, and not one for each block that may come before it.

// deepestUse bounds the chain of instructions that is followed from a result.
const deepestUse = 4

func (f *Function) findIgnoredBits() {
	readers := map[Register][]*Instruction{}
	for i := range f.Code {
		for r := range f.Code[i].reads {
			readers[r] = append(readers[r], &f.Code[i])
		}
	}
	for i := range f.Code {
		if in := &f.Code[i]; in.Kind == Atomic && len(in.Dests) == 1 && in.Dests[0].Register != None {
			in.Ignored = ^usedBits(readers, in.Dests[0].Register, deepestUse)
		}
	}
}

// usedBits returns those of a register that may make a difference, wherever it is read.
func usedBits(readers map[Register][]*Instruction, r Register, depth int) (used uint64) {
	for _, in := range readers[r] {
		switch {
		case depth == 0 || in.Guard.Kind == InRegister && in.Guard.Index == r:
			return math.MaxUint64
		case in.testsSign():
			used |= 1 << (in.Operation.Sources[0].Bits - 1)
		case in.Kind == Move || in.Kind == Compute && slices.Contains([]string{"and", "or", "xor", "not"}, in.Source.Opcode):
			used |= in.passedBits() & usedBits(readers, in.Dests[0].Register, depth-1)
		default:
			return math.MaxUint64
		}
	}
	return used
}

// testsSign reports whether the instruction compares a signed number with a constant, and asks only whether it is negative.
func (in *Instruction) testsSign() bool {
	if in.Kind != Compute || in.Source.Opcode != "setp" || len(in.Sources) != 2 || in.Sources[1].Kind != Constant {
		return false
	}
	has := func(modifiers ...string) bool {
		return slices.ContainsFunc(in.Source.Modifiers, func(m string) bool { return slices.Contains(modifiers, m) })
	}
	all := uint64(1)<<in.Operation.Sources[0].Bits - 1
	bound := in.Sources[1].Value & all
	return has("s16", "s32", "s64") && (bound == 0 && has("lt", "ge") || bound == all && has("gt", "le"))
}

// passedBits returns those that a move or a bitwise instruction may pass on from a register.
func (in *Instruction) passedBits() uint64 {
	for _, source := range in.Sources {
		if in.Kind == Compute && in.Source.Opcode == "and" && source.Kind == Constant {
			return source.Value
		}
	}
	return math.MaxUint64
}
