package lower

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
)

// findVote marks the vote of a loop in which a warp or a block waits until each of its threads has seen what it wants. Such
// a loop only loads, has that one meeting, and hands nothing but counters from one lap to the next.
func (a *analysis) findVote(loop *Loop) {
	var vote *Instruction
	var place int32
	loaded := loop.setOf()
	for at, in := range loop.instructions {
		switch {
		case (in.Kind == Meet || in.Kind == Barrier && in.Sources[1] == constant(0)) && (in.Mode == All || in.Mode == Any) && vote == nil:
			vote, place = in, at
		case !in.quiet() && in.Kind != Load && in.Kind != Trap && in.Op != ops.MemoryFence:
			return
		}
		for r := range in.writes {
			if !in.Pure() {
				loaded.add(r)
			}
		}
	}
	if vote == nil || vote.Guarded() || len(loop.carriedData()) > 0 || a.leavesBefore(loop, place) ||
		vote.Sources[0].Kind == InRegister && loop.spread(loaded, always).has(vote.Sources[0].Index) {
		return
	}
	a.register(loop)
	vote.Retries = loop
}

// leavesBefore reports whether a lap can end the loop without its vote. A thread that went round alone could then get away from
// a vote at which it would have waited for ever.
func (a *analysis) leavesBefore(loop *Loop, vote int32) bool {
	for i, b := range a.f.blocks {
		leaves := slices.ContainsFunc(b.next, func(next int32) bool { return !loop.inside[next] && !a.doomed[next] })
		if loop.inside[i] && leaves && !a.comesBefore(vote, b.end-1) {
			return true
		}
	}
	return false
}

// carriedData returns the registers, other than counters, that one lap can hand to the next.
func (l *Loop) carriedData() []Register {
	return slices.DeleteFunc(l.carried(), func(r Register) bool { return slices.Contains(l.Counters, r) })
}
