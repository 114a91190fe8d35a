package code

import "slices"

// Branch is what is known of a conditional jump before the code runs.
type Branch uint8

// What a conditional jump may do.
const (
	Either Branch = iota
	Always
	Never
)

type registerSet []uint64

func (b registerSet) has(r Operand) bool { return b[r>>6]>>(r&63)&1 != 0 }

func (b registerSet) add(operands ...Operand) {
	for _, r := range operands {
		if r >= 0 {
			b[r>>6] |= 1 << (r & 63)
		}
	}
}

func (b registerSet) remove(registers ...Operand) {
	for _, r := range registers {
		b[r>>6] &^= 1 << (r & 63)
	}
}

func (b registerSet) union(other registerSet) {
	for i, word := range other {
		b[i] |= word
	}
}

// Live says which registers a frame may still read once a call has returned. The lists leave out the call's result.
type Live struct {
	// Values lists the registers whose values matter.
	Values []Operand
	// Stores lists the cells that the frame will assign to before it reads or captures them. They matter only if a
	// closure that is still live has captured them.
	Stores []Operand
	// Result is false if the frame never reads the call's result.
	Result bool
}

// Liveness returns what is live after each of f's Calls. Branches has an entry for each instruction.
func Liveness(f *Function, branches []Branch) []Live {
	a := analysis{Function: f, branches: branches, words: (f.Registers + 63) / 64}
	a.before = make(registerSet, 2*a.words*len(f.Code))
	scratch := make(registerSet, 2*a.words)
	for changed := true; changed; {
		changed = false
		for pc := len(f.Code) - 1; pc >= 0; pc-- {
			if a.transfer(pc, scratch); !slices.Equal(scratch, a.at(pc)) {
				copy(a.at(pc), scratch)
				changed = true
			}
		}
	}
	live := make([]Live, len(f.Calls))
	for pc, in := range f.Code {
		if in.Op != Call {
			continue
		}
		after := a.at(pc + 1)
		l := &live[in.C]
		for r := range Operand(f.Registers) {
			switch {
			case r == in.A:
				l.Result = after.has(r)
			case after.has(r):
				l.Values = append(l.Values, r)
			case after[a.words:].has(r):
				l.Stores = append(l.Stores, r)
			}
		}
	}
	return live
}

type analysis struct {
	*Function
	branches []Branch
	words    int
	// before holds two sets for each instruction: the registers that may be read, and the cells that may be assigned.
	before registerSet
}

func (a *analysis) at(pc int) registerSet { return a.before[2*a.words*pc:][:2*a.words] }

// transfer works out what is live before an instruction from what is live after it.
func (a *analysis) transfer(pc int, live registerSet) {
	in := a.Code[pc]
	clear(live)
	if in.Op != Return && in.Op != Jump && in.Op != Loop && a.branches[pc] != Always {
		live.union(a.at(pc + 1))
	}
	live.remove(a.Writes(in)...)
	if in.Jumps() && a.branches[pc] != Never {
		live.union(a.at(int(in.C)))
	}
	if in.Op == SetCell {
		live.remove(in.A)
		live[a.words:].add(in.A)
	}
	var room [8]Operand
	live.add(a.Reads(in, room[:0])...)
}

// Reads appends the operands whose values an instruction uses.
func (f *Function) Reads(in Instr, reads []Operand) []Operand {
	switch in.Op {
	case Move, Check, Condition, GetCell, SetCell, JumpIf, JumpUnless, Unary, Attr, SetAttr, Unpack, Iterate, Release, Return, SetGlobal:
		return append(reads, in.B)
	case Binary, Compare, InPlace, Index:
		return append(reads, in.B, in.C)
	case SetIndex, Insert:
		return append(reads, in.A, in.B, in.C)
	case Append:
		return append(reads, in.A, in.B)
	case Advance:
		return append(reads, in.B, in.B+1)
	case Slice:
		return append(append(reads, in.B), f.Lists[in.C]...)
	case MakeList, MakeTuple, Closure:
		return append(reads, f.Lists[in.C]...)
	case Call:
		return append(append(reads, f.Calls[in.C].Callee), f.Calls[in.C].Args...)
	case GetGlobal, Jump, Loop, MakeDict, Load:
	}
	return reads
}

// Jumps reports whether the instruction may go to C.
func (in Instr) Jumps() bool {
	return in.Op == Jump || in.Op == Loop || in.Op == JumpIf || in.Op == JumpUnless || in.Op == Advance
}

// Writes returns the registers that an instruction replaces when it does not jump.
func (f *Function) Writes(in Instr) []Operand {
	switch in.Op {
	case Move, GetGlobal, GetCell, Unary, Binary, Compare, InPlace, Index, Slice, Attr, MakeList, MakeTuple, MakeDict,
		Advance, Closure, Call:
		return []Operand{in.A}
	case Iterate:
		return []Operand{in.A, in.A + 1}
	case Unpack:
		return f.Lists[in.C]
	default:
		return nil
	}
}
