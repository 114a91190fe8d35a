package run

import (
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file takes a branch on an opaque value as a select (X6): it runs both arms, and keeps what they agree on.

// goal is where the arms of such a branch join.
type goal struct {
	branch *lower.Instruction
	depth  int
	join   int32
	// place is the branch's, for a failure.
	place string
	outer *goal
}

func (g *goal) reached(s *strand) bool { return len(s.frames) == g.depth && s.top().pc == g.join }

func (m *machine) refuseBranch() {
	m.next = stopped{m.member, m.goal.place, protocol.Failure{
		Verdict: protocol.Unknown,
		Message: "this branch depends on an opaque value, and its arms loop, do not join, or do more than compute (X6)",
	}, m.threads[0]}
}

// underOpaqueGuard takes any instruction under such a guard as a branch round it.
func (m *machine) underOpaqueGuard(s *strand, in *lower.Instruction) {
	outer, strands, next := m.goal, m.strands, s.top().pc+1
	m.goal = &goal{branch: in, depth: len(s.frames), join: next, place: s.place(), outer: outer}
	if in.Kind == lower.Branch || in.Kind == lower.Switch {
		m.goal.join = in.Join
	}
	loops := false
	for g := outer; g != nil; g = g.outer {
		loops = loops || g.branch == in && g.depth == len(s.frames) || g.depth+mostCalls/16 < len(s.frames)
	}
	if loops || m.goal.join < 0 {
		m.refuseBranch()
	}
	skipped := m.runArm(s, m.goOn)
	taken := m.runArm(s, func(arm *strand) { m.execute(arm, in) })
	if m.goal, m.strands = outer, strands; m.next != nil {
		return
	}
	joined := m.derive(taken, s.threads, func(a value, frame, index int) value {
		b := skipped.valueAt(frame, index)
		if a == b {
			return a
		}
		a, b = m.expand(a), m.expand(b)
		return m.each(lanesOf(s, a, b), func(lane int) scalar { return either(a.at(lane), b.at(lane)) })
	})
	m.discard(taken)
	m.discard(skipped)
	m.discard(s)
	from := s.top().pc
	if *s = *joined; s.top().pc <= from && outer == nil {
		m.watchLap(s)
	}
}

// runArm takes a copy of a strand to the goal.
func (m *machine) runArm(s *strand, begin func(*strand)) *strand {
	if m.next != nil {
		return nil
	}
	m.strands = []*strand{m.clone(s)}
	begin(m.strands[0])
	if m.run(); m.next != nil {
		return nil
	}
	return m.strands[0]
}
