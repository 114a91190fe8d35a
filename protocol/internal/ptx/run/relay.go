package run

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file takes a loop in which one thread polls and the whole block goes round, as one wait. The *poller* runs a lap
// that fails by itself, with no barrier, and so stays at its poll. The others wait at the barrier that *relays* its result.
//
// That leaves out nothing if in such a lap the others would only come back to where they were. So each cohort at that
// barrier tries a lap with an opaque result. It must come back to the same state, and it brings to the barrier all that its
// decision to go round depends on, which must be the same for every thread of the block.

// relays reports whether a barrier's loop is taken as one wait.
func (m *machine) relays(in *lower.Instruction) bool {
	if in.Relays == nil {
		return false
	}
	thread, has := m.facts.pollers[in.Relays.Index]
	return has && thread != notTogether
}

func (m *machine) refuseRelay(s *strand, loop *lower.Loop) {
	m.revise(s, revision{Poller: &poller{loop.Index, notTogether}})
}

// mayPollForBlock is asked before the poll. The draft has to know the one thread that makes it.
func (m *machine) mayPollForBlock(s *strand, loop *lower.Loop) bool {
	switch thread, has := m.facts.pollers[loop.Index]; {
	case has && (thread == notTogether || thread == int(s.threads[0]) && len(m.threads) == 1):
		return true
	case len(s.threads) > 1:
		m.refuseRelay(s, loop)
	default:
		m.revise(s, revision{Poller: &poller{loop.Index, int(s.threads[0])}, Alone: setOf(s.threads)})
	}
	return false
}

// trial is a lap that a strand runs without the rest of its block.
type trial struct {
	loop *lower.Loop
	// word is the address of what the poller has stored for the others, and stored its value.
	word   uint64
	stored scalar
	// strays says that the lap has some other access, or loads the word without having stored it.
	strays bool
	// decided stands for the poller's decision, once it has passed the barrier that relays.
	decided int64
	// blind says that the relayed value is opaque. decision then collects what it is combined with.
	blind    bool
	decision []byte
}

// keepsWord reports whether an atomic is sure to have left the value that it read.
func keepsWord(in *lower.Instruction, r *request, old int64) bool {
	if old == protocol.Opaque || r.value == protocol.Opaque {
		return false
	}
	same := func(a, b int64) bool { return (a^b)<<(64-8*min(r.size, 8)) == 0 } // a wider word goes by its number
	switch in.Op {                                                             //nolint:exhaustive // an atomic has no other
	case ops.AtomicCAS:
		return !same(old, r.second) || same(old, r.value)
	case ops.AtomicSwap:
		return same(old, r.value)
	case ops.AtomicOr:
		return same(old, old|r.value)
	case ops.AtomicAnd:
		return same(old, old&r.value)
	case ops.AtomicCombine:
		return same(old, in.Combiner.Apply(old, r.value))
	default:
		return same(r.value, 0)
	}
}

// skipFailedLap moves the poller on to its next poll, if the value that it has just read leads there. A poll that has changed its
// word is not unseen, since others can tell that the next one comes after a barrier.
func (m *machine) skipFailedLap(s *strand, poll *lower.Instruction, unseen bool) {
	loop := poll.Relays
	if thread, has := m.facts.pollers[loop.Index]; !has || thread == notTogether || m.next != nil {
		return
	}
	ahead, t := m.clone(s), &trial{loop: loop}
	switch in := m.try(ahead, t); {
	case t.strays: // the store of a lap that was left out could show
		m.refuseRelay(s, loop)
	case m.notes != nil && !m.hasLapped.Swap(true):
		// A rehearsal takes one lap as it is, so that it finds out if the others are at some other barrier, which a lap would pass.
	case in == nil || in.Kind == lower.Barrier || !unseen:
	case t.decided == 0 || t.decided == m.decisionAfter(s, poll): // the lap that succeeds shows it, so this one need leave no mark
		*s, *ahead = *ahead, *s
	case m.decided != 0 && m.decided != t.decided:
		m.refuseRelay(s, loop)
	default:
		*s, *ahead, m.decided = *ahead, *s, t.decided
	}
	m.discard(ahead)
}

// decisionAfter returns the poller's decision in a lap whose poll has given an opaque value, or 0 if it does not get that far.
func (m *machine) decisionAfter(s *strand, poll *lower.Instruction) int64 {
	ahead, t := m.clone(s), &trial{loop: poll.Relays}
	defer m.discard(ahead)
	for _, dest := range poll.Dests {
		ahead.write(dest, uniform(unknown.cut(dest.Bits)))
	}
	m.try(ahead, t)
	return t.decided
}

// decideOnRelay completes a cohort's arrival at the barrier that relays, and reports whether it may make it.
func (m *machine) decideOnRelay(s *strand, in *lower.Instruction, a *arrival) bool {
	polls := m.facts.pollers[in.Relays.Index] == int(s.threads[0])
	neutral := a.maybe == 0 && (in.Mode == lower.All && a.yes == a.threads || in.Mode != lower.All && a.yes == 0)
	ahead := m.clone(s)
	defer m.discard(ahead)
	end, decision := m.tryBlind(ahead, in)
	if polls && end != nil && end != in && (m.decided == 0 || m.decided == decision) ||
		!polls && end == in && neutral && string(m.appendStrand(nil, ahead)) == string(m.appendStrand(nil, s)) {
		a.decision, m.decided = decision, 0
		return true
	}
	m.refuseRelay(s, in.Relays)
	return false
}

// tryBlind is try from the barrier that relays, with an opaque result. The number for the decision is never 0.
func (m *machine) tryBlind(s *strand, in *lower.Instruction) (end *lower.Instruction, decision int64) {
	t := &trial{loop: in.Relays, blind: true}
	for _, dest := range in.Dests {
		s.write(dest, uniform(unknown.cut(dest.Bits)))
	}
	s.blankNextLoop()
	s.top().pc++
	end = m.try(s, t)
	return end, m.table.Number(append(t.decision, 1))
}

// try runs a strand up to the loop's poll, or if it is blind up to the barrier that relays, and returns that instruction.
// It returns nil if the strand leaves the loop, or does anything that a lap of such a wait may not.
func (m *machine) try(s *strand, t *trial) *lower.Instruction {
	const mostSteps = 1 << 12
	f, entered := s.top(), false
	for range mostSteps {
		in, next := f.instruction(), f.pc+1
		inside := t.loop.Contains(f.pc)
		guard := m.read(s, in.Guard)
		if entered && !inside || guard.column != nil && !in.Pure() || t.blind && guard != (value{}) && !m.noteDecision(s, in, t) {
			return nil
		}
		switch entered = inside; {
		case guard == value{}:
		case in.Pure():
			m.compute(s, in, guard)
		case in.Kind == lower.Branch && guard.opaque == 0:
			next = in.Target
		case in.Kind == lower.Branch && t.blind && t.loop.Contains(next) != t.loop.Contains(in.Target):
			if t.loop.Contains(in.Target) {
				next = in.Target
			}
		case !inside || guard.opaque != 0:
			return nil
		case in.Relays != nil && (in.Kind != lower.Barrier || t.blind):
			return in
		case !m.tryAlone(s, in, t):
			t.strays = true
			return nil
		}
		from := f.pc
		if f.pc = next; f.Code[next].Heads != nil {
			m.passHead(s, f.Code[next].Heads, f.Code[next].Heads.Contains(from))
		}
	}
	return nil
}

// tryAlone does a barrier, a fence, or an access to the relayed word, as if the other threads added nothing.
func (m *machine) tryAlone(s *strand, in *lower.Instruction, t *trial) bool {
	if in.Kind == lower.Barrier && in.Relays != nil {
		ahead := m.clone(s)
		_, t.decided = m.tryBlind(ahead, in)
		m.discard(ahead)
	}
	if in.Kind == lower.Order || in.Kind == lower.Barrier && !reduces(in) {
		return true
	}
	if in.Kind == lower.Barrier {
		result := m.read(s, in.Sources[2]).cut(1)
		s.write(in.Dests[0], uniform(result))
		return !t.blind
	}
	base := m.read(s, in.Sources[0])
	address := in.Space.Generic(base.bits + uint64(in.Offset))
	switch {
	case base.column != nil || base.opaque != 0 || address&^sharedOffsets != lower.SharedWindow || elementsOf(in) != 1:
		return false
	case m.self.Cluster > 1: // another block's access to the word may be ordered only with the last lap
		return false
	case in.Kind == lower.Store:
		t.word, t.stored = address<<4|uint64(in.Size), m.read(s, in.Sources[1]).scalar
		return !t.blind
	case t.blind:
		t.decision = appendNumbers(t.decision, int64(address))
		s.write(in.Dests[0], uniform(unknown.cut(in.Dests[0].Bits)))
		return true
	}
	s.write(in.Dests[0], uniform(t.stored.extract(0, in.Size, in.Signed).cut(in.Dests[0].Bits)))
	return t.word == address<<4|uint64(in.Size)
}

// noteDecision adds an instruction that has an opaque operand to the decision, and reports whether its lanes agree.
func (m *machine) noteDecision(s *strand, in *lower.Instruction, t *trial) bool {
	operands, depends := append(m.readAll(s, in.Sources), m.read(s, in.Guard)), false
	if in.Pure() && in.Guarded() {
		for _, dest := range in.Dests {
			if dest.Register != lower.None {
				operands = append(operands, m.expand(s.top().registers[dest.Register]))
			}
		}
	}
	for _, v := range operands {
		for lane := range lanesOf(s, v) {
			depends = depends || v.at(lane).opaque != 0
		}
	}
	if !depends || !in.Pure() && in.Kind != lower.Branch {
		return true
	}
	t.decision = appendNumbers(t.decision, int64(s.top().pc))
	for _, v := range operands {
		t.decision = m.appendValue(t.decision, v)
	}
	return lanesOf(s, operands...) == 1
}
