package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// watchLoops finds what the threads of compiled kernels poll in loops that do more than load, as when the lanes of a warp
// vote in each lap. It lets the hang go on for a while. A thread that moves is in such a loop, even if it stood at a meeting.
func (g *waitGraph) watchLoops() {
	const mostRounds, mostSteps = 64, 1 << 18
	var compiled []*waiter
	anyBusy := false
	for _, w := range g.waiters {
		if w.blocks != nil || w.polls != nil {
			continue
		}
		if in := w.node.Thread.Instruction(); in.Name != "" && in.Role != protocol.Endless && in.Role != protocol.Mismatched {
			compiled, anyBusy = append(compiled, w), anyBusy || w.busy
		}
	}
	if !anyBusy {
		return
	}
	s, steps := g.State.Clone(), 0
	var moves []model.Move
	testsMbarrier := map[*waiter]bool{}
	for round := 0; round < mostRounds && steps < mostSteps; round++ {
		for _, w := range compiled {
			if !s.Live(w.actor) {
				continue
			}
			if moves = s.Moves(w.actor, moves[:0]); len(moves) == 0 || !moves[0].Fair || s.Idle(moves[0]) || s.Check(moves[0]) != nil {
				continue
			}
			node := s.Node(w.actor)
			sameCell := func(poll *machine.Node) bool { return poll.Op.Cell == node.Op.Cell }
			if node.Op.ReadsWord() && len(w.polls) < ranksOfNode && !slices.ContainsFunc(w.polls, sameCell) {
				w.polls = append(w.polls, node)
			}
			if node.Op.Family == ops.Access && node.Op.Read.Len > 0 && !node.Op.Silent() && w.reread == nil {
				w.reread = node
			}
			testsMbarrier[w] = testsMbarrier[w] || node.Op.Family == ops.Mbarrier
			w.busy, steps = true, steps+1
			s.Take(moves[0], nil)
		}
	}
	for _, w := range compiled {
		if testsMbarrier[w] || w.polls != nil { // that is what it waits for, and its other reads only come along
			w.reread = nil
		}
	}
}
