package explain

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// explainSharedMisuse gives the cause of a misuse of an mbarrier or of a block's memory, and reports whether it is one.
func (t *teller) explainSharedMisuse() bool {
	switch v, last := t.Violation, t.last(); {
	case v.Rule == "A1":
		t.explainInit(last, v.Other)
	case v.Rule == "A5":
		t.explainOverflow(last)
	case v.Rule == "S4":
		t.explainUnstarted(last)
	case v.Rule == "S5" && v.Other >= 0:
		t.explainEarlyReturn(last, v.Other)
	case v.Rule == "S5":
		t.explainLateUse(last)
	default:
		return false
	}
	return true
}

func (t *teller) explainInit(use, init int) {
	op := &t.Events[use].Node.Op
	switch uses, invalidation := t.barUses[op.Bar], t.lastInvalidation(op.Bar, use); {
	case invalidation >= 0 && op.Act != ops.Initializes && (init < 0 || t.isCopy(use)):
		t.markCause(invalidation)
		t.note(t.at(invalidation), "It has been invalidated by %s, which does not wait for this use.", t.whose(invalidation))
	case op.Act == ops.Initializes && op.Bar.Count > 0:
		t.note(nowhere, "%s is declared with a count, so it starts initialized.", op.Bar.Copy.Array.Name)
	case op.Act == ops.Initializes:
		t.markCause(uses[0].event)
		t.note(t.at(uses[0].event), "The first init is %s. Let one thread of the block make it, once.", t.whose(uses[0].event))
	case init < 0:
		initializer, node := t.whoWould(use, func(other *machine.Op) bool { return other.Act == ops.Initializes && other.Bar == op.Bar })
		if node == nil && t.hasInstruction(use) {
			t.note(nowhere, "No thread was found that would initialize it with %s.", t.dialect(use).mbarrierInit)
		} else if node == nil {
			t.note(nowhere, "No thread was found that would initialize it. Call mbarrier_init first, or declare %s with a count.", op.Bar.Copy.Array.Name)
		} else if initializer == t.thread(use) {
			t.note(place{at: t.locate(node)}, "Its thread comes to the %s only afterwards.", t.call(node))
		} else {
			t.note(place{at: t.locate(node)}, "%s would initialize it%s, but nothing waits for that. That takes %s after the init.",
				initializer, t.line(node), t.barrierBetween(initializer, t.thread(use)))
		}
	case t.blamesRaceItself():
		t.note(t.at(init), "The init is %s.", t.whose(init))
	default:
		t.note(t.at(init), "The init is %s, and nothing tells %s of it. That takes %s between them.",
			t.whose(init), t.who(use), t.barrierBetween(t.thread(init), t.thread(use)))
	}
}

// lastInvalidation returns the last event before another that invalidated an mbarrier, or -1.
func (t *teller) lastInvalidation(bar *machine.Mbarrier, before int) int {
	for event := before - 1; event >= 0; event-- {
		if node := t.Events[event].Node; node != nil && node.Op.Act == ops.Invalidates && node.Op.Bar == bar {
			return event
		}
	}
	return -1
}

// explainOverflow is for an arrival or a copy that the phase has no room for (A5).
func (t *teller) explainOverflow(use int) {
	op := &t.Events[use].Node.Op
	m := t.State.Mbarrier(op.Bar)
	had, name := t.tally(op.Bar, m.Phase), op.Bar.Span().Name()
	switch {
	case op.IsCopy():
		t.note(t.at(had.announcements[len(had.announcements)-1]), "It brings %s, and phase %d of %s has had all its arrivals and expects only %d more. "+
			"A GPU pays in parts, and may end the phase early, so tx must count the whole copy.", count(int(op.Pays()), unit(op.Bar)), m.Phase, name, m.Balance)
	case op.Value > m.Pending:
		t.note(nowhere, "It counts for %s, and phase %d of %s has %d of its %d pending.", count(int(op.Value), "arrival"), m.Phase, name, m.Pending, m.Count)
		if had.arrivals != nil {
			t.detail(t.at(had.arrivals[len(had.arrivals)-1]), "The phase has had arrivals from %s.", t.listAgents(t.threads(had.arrivals)))
		}
		if m.Pending == 0 {
			t.explainPhase(op.Bar)
		}
	default:
		end := t.tally(op.Bar, m.Phase-1).end
		t.markCause(end)
		t.note(t.at(end), "Phase %d of %s has ended%s, and no wait or test has passed since. With memory = \"ptx\" one must, before the next arrival: "+
			"make the arrival wait for it, or raise the count if it belongs to phase %[1]d.", m.Phase-1, name, t.cite(end))
	}
}

func (t *teller) explainUnstarted(use int) {
	block := t.blockWith(t.Violation.Span.In())
	if arrived, _ := t.State.Gathered(t.Events[use].Actor); arrived {
		t.note(nowhere, "Its thread has arrived at the cluster's barrier, but only %s tells it that %s has started.", t.dialect(use).clusterWait, block)
		return
	}
	t.note(nowhere, "Nothing tells its thread that %s has started. That takes %s before it, in every block.", block, t.dialect(use).clusterSync)
}

// explainEarlyReturn is for a block's last return, which does not know of another block's access.
func (t *teller) explainEarlyReturn(exit, access int) {
	t.note(t.at(access), "No thread of %s knows that %s is over.", blockOf(t.thread(exit)), t.whose(access))
	if !t.blamesRaceItself() {
		t.detail(nowhere, "That takes %s after the access, and before the block returns.", t.dialect(access).clusterSync)
	}
}

// explainLateUse is for a step on the memory of a block that has gone.
func (t *teller) explainLateUse(use int) {
	e, block := &t.Events[use], t.blockWith(t.Violation.Span.In())
	gone := use - 1
	for gone >= 0 && (t.Events[gone].Actor.Kind != model.ThreadAgent || blockOf(t.Events[gone].Agent) != block) {
		gone--
	}
	if gone < 0 {
		t.note(nowhere, "All the threads of %s return at once.", block)
	} else {
		t.markCause(gone)
		t.note(t.at(gone), "All the threads of %s have returned. Their last step is %s.", block, t.whose(gone))
	}
	d := t.dialect(use)
	orBarrier := ", or " + d.clusterSync + " before the block returns"
	if t.isCopy(use) { // no barrier covers a copy
		orBarrier = ""
	}
	switch op := &e.Node.Op; {
	case op.Bar != nil && op.Bar.Copy.In == t.Violation.Span.In():
		t.detail(nowhere, "The block has to stay until then. That takes an %s there for the phase of %s that this step is part of%s.",
			d.mbarrierWait, op.Bar.Span().Name(), orBarrier)
	case op.Bar != nil:
		t.detail(nowhere, "The block has to stay until the copy is complete. That takes %s before it returns, "+
			"which %s comes to after its wait on %s.", d.clusterSync, t.blockWith(op.Bar.Copy.In), op.Bar.Span().Name())
	case op.IsCopy():
		waits := t.groupWaits(t.Issue(use), e.Phase, t.Past(use))
		t.detail(nowhere, "%s has to wait for the copy before it returns. That takes %s.", t.thread(use), waits.cure)
		t.noteNearMiss(waits)
	default:
		t.detail(nowhere, "The block has to stay until then. That takes %s after %s, and before the block returns.", d.clusterSync, t.the(use))
	}
}
