package vm

import (
	"github.com/fencepost/fencepost/protocol/star/internal/code"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// analyse finds the live registers. Globals are frozen by now, so a branch that a param turns off keeps nothing alive.
func (r *routine) analyse() {
	branches, _ := r.foldConstants()
	r.live = code.Liveness(r.Function, branches)
}

// foldConstants follows the values that come from globals and literals alone, between one jump target and the next. It returns
// what that settles of each instruction's jump, and of what it calls.
func (r *routine) foldConstants() (branches []code.Branch, callees []value.Value) {
	targets := make([]bool, len(r.Code))
	for _, in := range r.Code {
		if in.Jumps() {
			targets[in.C] = true
		}
	}
	branches, callees = make([]code.Branch, len(r.Code)), make([]value.Value, len(r.Code))
	f := folder{routine: r, Meter: value.Meter{Wary: true}, known: map[code.Operand]value.Value{}}
	for pc, in := range r.Code {
		if targets[pc] {
			clear(f.known)
		}
		if in.Op == code.JumpIf || in.Op == code.JumpUnless {
			condition, ok := f.get(in.B)
			if ok = ok && condition != value.Any; ok && condition.Truth() == (in.Op == code.JumpIf) {
				branches[pc] = code.Always
			} else if ok {
				branches[pc] = code.Never
			}
		}
		if in.Op == code.Call && r.Calls[in.C].Method == "" {
			callees[pc], _ = f.get(r.Calls[in.C].Callee)
		}
		result, ok := f.fold(in)
		for _, written := range r.Writes(in) {
			delete(f.known, written)
		}
		if ok {
			f.known[in.A] = result
		}
	}
	return branches, callees
}

type folder struct {
	*routine
	value.Meter
	// known holds only values that cannot change.
	known map[code.Operand]value.Value
}

func (f *folder) get(x code.Operand) (value.Value, bool) {
	if x < 0 {
		return f.module.slots[^x], f.module.slots[^x] != value.Missing
	}
	v, ok := f.known[x]
	return v, ok
}

// fold returns the result of an instruction, if it is the same every time.
func (f *folder) fold(in code.Instr) (result value.Value, ok bool) {
	var operands []code.Operand
	switch in.Op {
	case code.Move, code.GetGlobal:
		return f.get(in.B)
	case code.Unary:
		operands = []code.Operand{in.B}
	case code.Binary, code.Compare:
		operands = []code.Operand{in.B, in.C}
	case code.MakeTuple:
		operands = f.Lists[in.C]
	default:
		return result, false
	}
	values := make([]value.Value, len(operands))
	for i, x := range operands {
		if values[i], ok = f.get(x); !ok {
			return result, false
		}
	}
	failure := value.Catch(func() {
		switch in.Op {
		case code.Unary:
			result = f.Unary(in.Token, values[0])
		case code.Binary:
			result = f.Binary(in.Token, values[0], values[1])
		case code.Compare:
			result = value.OfBool(f.Compare(in.Token, values[0], values[1]))
		default:
			result = value.Of(value.Tuple, values...)
		}
	})
	return result, failure == nil && result.Kind() < value.List
}
