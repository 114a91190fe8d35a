package lower

import "github.com/fencepost/fencepost/internal/ops"

// A compiler that cannot rule out aliasing loads a wait's pointer again in every lap. If the thread tells nobody anything
// in the loop, a write to that pointer either races with the first load too, or is ordered with them all. So the runner
// keeps the first value, and each lap is only its poll.

// Kept says where a plain load in a wait keeps its result: in the registers after Address, which has the address.
type Kept struct {
	Address Register
	// Vote is the loop's, if it has one. The threads that meet there tell each other something unless they vote apart.
	Vote *Instruction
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
	for _, in := range loads {
		if !waits || in.Kept != nil {
			continue
		}
		in.Kept, a.f.Code[loop.Head].Heads = &Kept{Register(a.f.Registers), vote}, loop
		for range 1 + len(in.Dests) {
			loop.Kept = append(loop.Kept, Register(a.f.Registers))
			a.f.Registers++
		}
	}
}
