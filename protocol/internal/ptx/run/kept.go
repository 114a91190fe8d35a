package run

import "github.com/fencepost/fencepost/protocol/internal/ptx/lower"

// This file spares a wait from repeating its plain loads. lower.Kept has the argument.

// reusesLoad finishes a load with what it gave in an earlier lap, if it can.
func (m *machine) reusesLoad(s *strand, in *lower.Instruction) bool {
	registers, base := s.top().registers, m.read(s, in.Sources[0])
	if m.device.literal || base.column != nil || base.opaque != 0 || registers[in.Kept.Address] != base {
		return false
	}
	for i, dest := range in.Dests {
		s.write(dest, registers[in.Kept.Address+1+lower.Register(i)])
	}
	m.goOn(s)
	return true
}

// keepLoad is called when the load has written its results. base is its address from before that.
func keepLoad(s *strand, in *lower.Instruction, base value) {
	registers := s.top().registers
	registers[in.Kept.Address] = base
	for i, dest := range in.Dests {
		if dest.Register != lower.None {
			registers[in.Kept.Address+1+lower.Register(i)] = registers[dest.Register]
		}
	}
}
