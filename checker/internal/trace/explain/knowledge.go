package explain

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

// handover is a read of flags, or a wait at a barrier, that could have told its thread of an access, and did not.
type handover struct {
	// write is by an agent that knew of the access. Read saw it, or a read-modify-write after it.
	write, read int
	carries     bool
	scope       protocol.Scope
}

// explainLostKnowledge is for a second access that does follow from the first, by steps that do not pass on views.
func (t *teller) explainLostKnowledge(first, second int) {
	lost, found := t.lastFailedHandover(first, second)
	if !found && t.explainOpaqueMeeting(first, second) {
		return
	}
	if !found {
		t.note(nowhere, "%s follows %s on the clock, but nothing between them passes on what was done to memory.",
			capital(t.the(second)), t.the(first))
		if !t.explainEarlyStart(second) && t.thread(first).Device && t.thread(first) != t.thread(second) {
			t.explainReturned(first, second)
		}
		return
	}
	write, read := &t.Events[lost.write], &t.Events[lost.read]
	if read.Cell == nil {
		t.explainBarrierHandover(first, lost)
		return
	}
	if t.explainMissingFlush(first, lost) && lost.carries && lost.scope == protocol.Sys && t.acquiresAtSys(lost.read, second) {
		return
	}
	switch {
	case read.Node.Op.Silent():
		t.note(t.at(lost.read), "Only %s comes between them, and a collective passes on nothing but its result. That takes a barrier.",
			t.the(lost.read))
	case read.Node.Op.IsBlind():
		t.note(t.at(lost.read), "%s follows %s, but takes in nothing (N1). That takes a load that acquires.",
			capital(t.the(lost.read)), t.the(lost.write))
	case write.Node.Op.IsCopy():
		t.note(t.at(lost.write), "%s are not ordered: the additions of a %s are relaxed, and carry nothing of their issuer's (C5). "+
			"That takes a flag that is released after %s.", t.both(first, lost.write), kindOf(write.Node), t.dialect(lost.write).bulkWait)
	case (write.Node.Op.Plain || read.Node.Op.Plain) && t.trace.Compiled:
		t.note(t.at(lost.read), "%s sees %s, but an access that is neither volatile nor atomic orders nothing else (F11).",
			capital(t.the(lost.read)), t.the(lost.write))
	case write.Node.Op.Plain || read.Node.Op.Plain:
		t.note(t.at(lost.read), "%s sees %s, but plain accesses to flags order nothing else (F11).",
			capital(t.the(lost.read)), t.the(lost.write))
	case !lost.carries && write.Actor == t.Events[first].Actor && t.remote(lost.write) && write.Phase != 0:
		t.note(t.at(lost.read), "%s sees one %s of %s, which says nothing of the others (T2).",
			capital(t.the(lost.read)), partName(read.Cell.Span()), t.the(lost.write))
	case !lost.carries && t.remote(lost.write):
		t.note(t.at(lost.write), "%s are not ordered: a transfer does not pass on a store that is not flushed. "+
			"That takes %s or %s between them (P1).",
			t.both(first, lost.write), t.dialect(first).fence(protocol.Release, protocol.Sys), t.dialect(first).onContext("quiet", &machine.Op{}))
	case !lost.carries:
		t.note(t.at(lost.write), "%s are not ordered: the second does not release, and no releasing fence "+
			"comes between them (F4).", t.both(first, lost.write))
	case !t.inScope(lost.scope, lost.write, lost.read):
		t.note(t.at(lost.write), "%s publishes %s only at scope %s, which does not include %s (F6).",
			capital(t.the(lost.write)), t.the(first), t.dialect(lost.write).scope(lost.scope), t.who(lost.read))
		t.pointAtFence(lost.write, lost.scope)
	case read.Node.Op.Acquires():
		t.note(t.at(lost.read), "%s acquires only at scope %s, which does not include %s (F6).",
			capital(t.the(lost.read)), t.dialect(lost.read).scope(read.Node.Op.Scope), t.who(lost.write))
	default:
		t.note(t.at(lost.read), "%s are not ordered: the first does not acquire, and no acquiring fence that "+
			"has %s in its scope comes between them (F5).", t.both(lost.read, second), t.who(lost.write))
	}
}

// acquiresAtSys reports whether a read acquires from everyone, itself or by a fence of its thread before a later event.
func (t *teller) acquiresAtSys(read, later int) bool {
	for i := read; i < later; i++ {
		e := &t.Events[i]
		if e.Actor == t.Events[read].Actor && (i == read || e.Cell == nil) && e.Node.Op.Acquires() && e.Node.Op.Scope == protocol.Sys {
			return true
		}
	}
	return false
}

// inScope reports whether the threads of two events are in each other's scope (F6, S2).
func (t *teller) inScope(scope protocol.Scope, first, second int) bool {
	a, b, blocks := t.thread(first), t.thread(second), int32(1)
	if scope == protocol.Cluster {
		blocks = int32(max(t.Events[first].Node.Place().Cluster, 1))
	}
	sameSide := a.PE == b.PE && a.Device == b.Device
	return scope == protocol.Sys || sameSide && (scope == protocol.GPU || kernelOf(a) == kernelOf(b) && a.Block/blocks == b.Block/blocks)
}

// pointAtFence names the fence that gave a write its scope, if it was not the write's own.
func (t *teller) pointAtFence(write int, scope protocol.Scope) {
	for i := write; i >= 0; i-- {
		e := &t.Events[i]
		if e.Actor == t.Events[write].Actor && e.Node.Op.Releases() && e.Node.Op.Scope == scope {
			if i != write {
				t.detail(t.at(i), "The scope is that of %s%s.", t.the(i), t.cite(i))
			}
			return
		}
	}
}

// lastFailedHandover follows the knowledge of the first access towards the second, and finds where it stops.
func (t *teller) lastFailedHandover(first, second int) (handover, bool) {
	deed, past := t.State.DeedOf(first, t.Violation.OtherWrites), t.Past(second)
	s := model.New(t.State.Program())
	var effect model.Effect
	informed := map[int32]int{} // for a write, the one before it in its chain of read-modify-writes that knew
	failed := map[model.Actor]handover{}
	arrivals := informedArrivals{open: map[barrierID]int{}, ended: map[barrierID]int{}}
	for i := range second {
		e := &t.Events[i]
		origin, offered := informed[e.Source]
		offered = offered && e.Cell != nil && e.Node.Op.Reads
		attempt := handover{write: origin, read: i}
		if offered {
			attempt.scope, attempt.carries = s.Carries(e.Cell, int(e.Source), deed)
		}
		if arrival, follows := arrivals.before(t.Run, s, i); follows {
			offered, attempt.write = true, arrival
		}
		knew := i >= first && s.KnowsOf(e.Actor, deed) // a copy forgets as it lands
		s.Take(e.Move(), &effect)
		switch {
		case i < first:
		case knew || s.KnowsOf(e.Actor, deed) || e.Actor == t.Events[first].Actor:
			if delete(failed, e.Actor); e.Writes {
				informed[int32(i)] = i
			}
			arrivals.add(e, i)
		case offered:
			if e.Writes {
				informed[int32(i)] = origin
			}
			if past[i] && e.Actor.Kind == model.ThreadAgent {
				failed[e.Actor] = attempt
			}
		}
		if effect.EndedPhase {
			arrivals.end(barrierID{bar: effect.Bar})
		}
	}
	var latest handover
	for _, h := range failed {
		if h.read > latest.read {
			latest = h
		}
	}
	return latest, len(failed) > 0
}
