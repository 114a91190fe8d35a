package explain

import (
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file explains knowledge that is lost at an mbarrier, at the cluster's barrier or in a warp.

// barrierID is an mbarrier, or else the barrier of a cluster.
type barrierID struct {
	bar     *machine.Mbarrier
	cluster model.Agent
}

// barrierOf returns the barrier that an event waits at or updates, if any.
func barrierOf(e *minimize.Event) (id barrierID, waits, found bool) {
	switch bar := e.Bar(); {
	case bar != nil && e.Node.Op.Act != ops.Initializes && e.Node.Op.Act != ops.Invalidates:
		id.bar = bar
	case e.Node != nil && e.Node.Op.Family == ops.ClusterBarrier:
		id.cluster = clusterOf(e.Agent, e.Node)
	default:
		return id, false, false
	}
	return id, e.Node.Op.Act == ops.Watches, true
}

// informedArrivals holds each barrier's last update by an agent that knew of an access: in any phase, and in one that
// has ended.
type informedArrivals struct{ open, ended map[barrierID]int }

func (a informedArrivals) add(e *minimize.Event, event int) {
	if barrier, waits, found := barrierOf(e); found && !waits {
		a.open[barrier] = event
	}
}

func (a informedArrivals) end(barrier barrierID) {
	if event, found := a.open[barrier]; found {
		a.ended[barrier] = event
	}
}

// before returns the update that an event has waited for, given the state in which it is taken.
func (a informedArrivals) before(run *minimize.Run, s *model.State, event int) (update int, found bool) {
	barrier, waits, _ := barrierOf(&run.Events[event])
	if !waits {
		return 0, false
	}
	if last, open := a.open[barrier]; open && barrier.bar == nil {
		if arrived, completed := s.Gathered(run.Events[last].Actor); completed || !arrived {
			a.end(barrier)
		}
	}
	update, found = a.ended[barrier]
	return update, found
}

// explainBarrierHandover is for a wait that followed an update by an agent which knew of the first access.
func (t *teller) explainBarrierHandover(first int, lost handover) {
	update, wait := &t.Events[lost.write].Node.Op, &t.Events[lost.read].Node.Op
	far := wait.Family == ops.Mbarrier && !t.inScope(protocol.Block, lost.write, lost.read)
	switch {
	case update.IsCopy() && t.Issue(lost.write) != t.Issue(first):
		t.note(t.at(lost.write), "%s passes on its own read and write, but not %s, which its thread knew of (C2). That takes an arrival.",
			capital(t.the(lost.write)), t.the(first))
	case update.Act == ops.Expects:
		t.note(t.at(lost.write), "%s are not ordered: the second carries nothing (A4). That takes an arrival.", t.both(first, lost.write))
	case update.Family == ops.ClusterBarrier:
		t.note(t.at(lost.write), "%s are not ordered: the second does not release. That takes %s (S3).", t.both(first, lost.write), t.dialect(lost.write).releasingArrival)
	case !update.IsCopy() && !update.Releases():
		t.note(t.at(lost.write), "%s are not ordered: the second does not release. That takes order %s (A4).",
			t.both(first, lost.write), t.dialect(lost.write).order(protocol.Release))
	case far && !update.IsCopy() && (update.Scope == protocol.Block || wait.Scope == protocol.Block):
		t.note(t.at(lost.write), "%s comes from another block, and so passes nothing on to %s unless both have scope %s (A4).",
			capital(t.the(lost.write)), t.the(lost.read), t.dialect(lost.write).scope(protocol.Cluster))
	default:
		t.note(t.at(lost.read), "%s does not acquire, so it learns nothing of %s. That takes order %s (A4).",
			capital(t.the(lost.read)), t.the(first), t.dialect(lost.read).order(protocol.Acquire))
	}
}

// explainOpaqueMeeting reports whether the way from one access to another leads through a shuffle or a ballot.
func (t *teller) explainOpaqueMeeting(first, second int) bool {
	for _, event := range t.path(first, second) {
		if node := t.Events[event].Node; node != nil && node.Op.Opaque {
			t.markCause(event)
			t.note(t.at(event), "Only %s comes between them, which passes on nothing but its result (W1). That takes %s.",
				t.the(event), t.dialect(event).warpSync)
			return true
		}
	}
	return false
}

// explainReturned is for a barrier that went on without a thread because that had returned.
func (t *teller) explainReturned(first, second int) {
	for _, event := range t.path(first, second) {
		if node := t.Events[event].Node; node != nil && (node.Op.Family == ops.ClusterBarrier || node.Op.Among == ops.Warp) {
			t.detail(t.at(event), "%s does not wait for a thread that has returned, and learns nothing from it (S3, W1).", capital(t.the(event)))
			return
		}
	}
	t.detail(nowhere, "A thread that has returned passes nothing to %s, nor to a block that takes its place (K3).",
		strings.TrimSuffix(t.dialect(first).blockSync, "()"))
}
