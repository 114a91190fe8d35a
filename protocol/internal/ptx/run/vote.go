package run

import "github.com/fencepost/fencepost/protocol/internal/ptx/lower"

// This file takes a loop in which some threads poll and then vote, until they have all seen what they want, as a wait of each.
// A thread whose predicate decides the vote by itself, and so sends them all round, goes round alone. The others wait at the vote.
//
// The threads then meet only in the lap that ends the loop. That adds no execution, since any thread may be so slow that this
// lap is its first. It leaves none out, since a lap that fails only loads, and takes each thread back to where it was.

// votingApart is the decision that a cohort brings to a barrier which it takes in that way.
const votingApart = -1

// votesApart reports whether a vote's loop is taken in that way.
func (m *machine) votesApart(in *lower.Instruction) bool {
	return in.Retries != nil && !m.device.literal && m.facts.pollers[voteOf(in)] != notTogether
}

// voteOf returns the loop's key among the pollers, where its Index is that of its relay.
func voteOf(in *lower.Instruction) int { return -1 - in.Retries.Index }

func (m *machine) refuseVote(s *strand, in *lower.Instruction) {
	m.revise(s, revision{Poller: &poller{voteOf(in), notTogether}})
}

// skipsVote is asked of a whole cohort that is to meet others. It reports whether that has gone round instead, or stopped.
func (m *machine) skipsVote(s *strand, in *lower.Instruction, predicate lower.Operand) bool {
	if !m.votesApart(in) {
		return false
	}
	failing, predicates := truth(in.Mode == lower.Any), m.read(s, predicate)
	decides, opaque := false, false
	for lane := range lanesOf(s, predicates) {
		p := predicates.at(lane).cut(1)
		decides, opaque = decides || p == failing, opaque || p.opaque != 0
	}
	if m.bundled && decides && predicates.column != nil { // only some of its threads would go round
		return !m.staysCohort(s)
	}
	if opaque || decides && len(m.threads) > 1 && !m.bundled || !m.comesRound(s, in, failing) {
		m.refuseVote(s, in)
		return true
	}
	if decides {
		s.write(lower.Dest{Register: in.Retries.Apart, Bits: 1}, uniform(known(1)))
		s.write(in.Dests[0], uniform(failing))
		m.goOn(s)
	}
	return decides
}

// comesRound reports whether a result of the vote takes a strand straight to the loop's head, with no counter that counts.
func (m *machine) comesRound(from *strand, vote *lower.Instruction, result scalar) bool {
	s, loop := m.clone(from), vote.Retries
	defer m.discard(s)
	f := s.top()
	for i := 0; i < len(loop.Saved); i += 2 {
		if next := f.registers[loop.Saved[i]]; loop.HasEvents() || next.opaque != 0 || next != f.registers[loop.Saved[i+1]] {
			return false
		}
	}
	s.write(vote.Dests[0], uniform(result))
	f.pc++
	for range loop.Length() {
		if f.pc == loop.Head || !loop.Contains(f.pc) {
			break
		}
		in := f.instruction()
		switch guard := m.read(s, in.Guard); {
		case guard == value{}, in.Kind == lower.Order, in.ForPrint:
		case in.Pure():
			m.compute(s, in, guard)
		case in.Kind == lower.Branch && guard == uniform(known(1)):
			f.pc = in.Target - 1
		default:
			return false
		}
		f.pc++
	}
	return f.pc == loop.Head
}
