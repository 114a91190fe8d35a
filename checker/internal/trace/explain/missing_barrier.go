package explain

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file is for two accesses of compiled kernels with no chain of steps between them. Most often a barrier is missing:
// one thread signals or waits for its whole block, and the others do not wait for it.

// explainMissingBarrier reports whether it has found the cause.
func (t *teller) explainMissingBarrier(first, second int) bool {
	if blockOf(t.thread(first)) == blockOf(t.thread(second)) && t.thread(first).Device {
		return t.explainWithinBlock(first, second)
	}
	if t.explainEarlySignal(first, second) || t.explainEarlySignal(second, first) {
		return true
	}
	if !t.explainUnsharedWait(second) { // that is only a guess, so the reader gets the usual details too
		t.explainUnsharedWait(first)
	}
	return false
}

func (t *teller) explainWithinBlock(first, second int) bool {
	d := t.dialect(second)
	isBulk := func(event int) bool { return t.isCopy(event) && t.Events[event].Node.Op.Asynchronous }
	switch {
	case !d.compiled || t.thread(first) == t.thread(second) || isBulk(first) || isBulk(second):
		return false
	case t.Violation.Writes && t.Violation.OtherWrites && t.spots.of(t.Events[first].Node).number == t.spots.of(t.Events[second].Node).number:
		t.detail(nowhere, "Two threads write the same place at one instruction. Give each its own, let only one write, or use an atomic.")
	case t.remote(first) || t.remote(second):
		return false
	case t.explainEarlyArrival(first, second) || t.explainEarlyArrival(second, first):
	case !d.triton && t.inOneWarp(first, second):
		t.detail(nowhere, "That takes %s between them, or %s if only one warp shares the data. Its lanes do not run in lockstep (X7).", d.blockSync, d.warpSync)
	default:
		t.detail(nowhere, "That takes a barrier between them, such as %s.", d.blockSync)
	}
	return true
}

// explainEarlyArrival reports whether an access comes after its thread's bar.arrive, which the other access waited for.
func (t *teller) explainEarlyArrival(access, other int) bool {
	past := t.Past(other)
	for i := t.Issue(access) - 1; i >= 0; i-- {
		if e := &t.Events[i]; e.Agent == t.thread(access) && e.Node.Op.Family == ops.Meeting {
			if e.Node.Op.Waits || !past[i] {
				return false
			}
			t.markCause(i)
			t.detail(t.at(i), "%s comes before %s, and so says nothing of it (K5).", t.whose(i), t.the(access))
			return true
		}
	}
	return false
}

// explainEarlySignal reports whether the other access follows a signal by a neighbour of an access's thread.
func (t *teller) explainEarlySignal(access, other int) bool {
	if !t.hasInstruction(access) || t.Events[access].Actor.Kind != model.ThreadAgent {
		return false
	}
	own, known, told := t.thread(access), t.Past(access), t.Past(other)
	awaited := t.lastAwaited(other, told)
	for i := other - 1; i >= 0; i-- {
		e := &t.Events[i]
		if !told[i] || known[i] || e.Actor.Kind != model.ThreadAgent || e.Agent == own || !e.Agent.Device || blockOf(e.Agent) != blockOf(own) {
			continue
		}
		if (e.Writes || e.Node.Op.Family == ops.Async) && slices.ContainsFunc(awaited, e.Node.Op.Touches) {
			t.markCause(i)
			t.detail(t.at(i), "%s follows %s, but that does not wait for %s. If it is to signal for that thread too, put a barrier such as %s between %s and it.",
				capital(t.the(other)), t.whose(i), t.who(access), t.dialect(access).blockSync, t.the(access))
			return true
		}
	}
	return false
}

// lastAwaited returns the cells of flags that an access's block read, at the last instruction in its past that read any.
func (t *teller) lastAwaited(access int, past []bool) (cells []*machine.Cell) {
	var last *spot
	for i := access - 1; i >= 0; i-- {
		e := &t.Events[i]
		if !past[i] || e.Actor.Kind != model.ThreadAgent || blockOf(e.Agent) != blockOf(t.thread(access)) || !e.Node.Op.ReadsWord() || e.Node.Op.Unused {
			continue
		}
		if last = cmp.Or(last, t.spots.of(e.Node)); last.number != t.spots.of(e.Node).number {
			break
		}
		cells = append(cells, e.Cell)
	}
	return cells
}

// explainUnsharedWait reports whether a neighbour of an access's thread is about to wait for a flag, with no barrier before
// that. The access may then have been meant to come after the wait.
func (t *teller) explainUnsharedWait(access int) bool {
	const soon = 16
	if !t.hasInstruction(access) || t.Events[access].Actor.Kind != model.ThreadAgent {
		return false
	}
	own := t.thread(access)
	for _, a := range t.State.Actors(nil) {
		if neighbour := t.State.Agent(a); a.Kind != model.ThreadAgent || neighbour == own || !neighbour.Device || blockOf(neighbour) != blockOf(own) {
			continue
		}
		for _, node := range lookAhead(t.State, t.State.Node(a), soon) {
			if node.Op.Family == ops.Meeting || t.spots.of(node).number == t.spots.of(t.Events[access].Node).number {
				break
			}
			if t.wouldSpin(node) && !t.comesTo(own, node) {
				t.detail(place{at: t.locate(node)}, "%s waits for %s%s, but %s does not wait for that thread. If it is meant to, put a barrier such as %s after the wait.",
					t.State.Agent(a), pollName(node), t.line(node), t.who(access), t.dialect(access).blockSync)
				return true
			}
		}
	}
	return false
}

func (t *teller) wouldSpin(node *machine.Node) bool {
	op := &node.Op
	if !op.ReadsWord() || op.Silent() {
		return false
	}
	now := t.State.Value(op.Cell, 0)
	return op.Waits && !op.Satisfied(now) || !op.Waits && node.Next(now) == node
}

// comesTo reports whether a thread is soon at the same instruction as a node.
func (t *teller) comesTo(thread model.Agent, node *machine.Node) bool {
	if a, exists := t.State.Find(thread); exists && t.State.Live(a) {
		for _, next := range lookAhead(t.State, t.State.Node(a), longestLookahead) {
			if next.Op.Family == ops.Meeting {
				return false
			}
			if t.spots.of(next).number == t.spots.of(node).number {
				return true
			}
		}
	}
	return false
}
