package lower

import "github.com/fencepost/fencepost/internal/ops"

// A compiler that cannot rule out aliasing loads a wait's pointer again in every lap. If the thread tells nobody anything
// in the loop, a write to that pointer either races with the first load too, or is ordered with them all. So the runner
// keeps the first value, and each lap is only its poll. Threads that meet at a vote do tell each other something, so in a
// loop that votes, only a lap that has left the vote out hands its values on.

// Kept says where a plain load in a wait keeps its result: in the registers after Address, which has the address.
type Kept struct {
	Address Register
}

func (a *analysis) keepLoads(loop *Loop) {
	var loads []*Instruction
	var vote *Instruction
	waits := false
	for _, in := range loop.instructions {
		switch {
		case in.Retries == loop:
			vote = in
		case in.Kind == Load && !in.Strong:
			loads = append(loads, in)
		case in.Kind == Load || in.Op == ops.MbarrierTest:
			waits = waits || a.decidesExit(loop, in)
		case !in.quiet() && in.Kind != Trap && in.Op != ops.MemoryFence:
			return
		}
	}
	if !waits || loads == nil || vote != nil && a.hasLoopWithin(loop) {
		return
	}
	if vote != nil {
		loop.Apart = Register(a.f.Registers)
		loop.Kept, a.f.Code[loop.Head].Heads = append(loop.Kept, loop.Apart), loop
		a.f.Registers++
	}
	for _, in := range loads {
		if in.Kept != nil {
			continue
		}
		in.Kept, a.f.Code[loop.Head].Heads = &Kept{Register(a.f.Registers)}, loop
		for range 1 + len(in.Dests) {
			loop.Kept = append(loop.Kept, Register(a.f.Registers))
			a.f.Registers++
		}
	}
}
