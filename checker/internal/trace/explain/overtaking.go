package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

// This file explains load buffering (F12).

// overtaking is an access that was postponed, the step that went ahead of it, and the step that made it at last.
type overtaking struct {
	postponed, by, settled int
	// witness is another agent's step that follows from the one that went ahead, or that one itself.
	witness int
}

// findOvertakings returns the first few, each pair of lines once.
func (t *teller) findOvertakings() (found []overtaking) {
	const most = 3
	for i := 0; i < len(t.Events) && len(found) < most; i++ {
		if !t.Events[i].Postpones {
			continue
		}
		o, exists := t.overtakingOf(i)
		sameLines := func(other overtaking) bool {
			return Site(t.Events[other.postponed].Node) == Site(t.Events[i].Node) && Site(t.Events[other.by].Node) == Site(t.Events[o.by].Node)
		}
		if exists && !slices.ContainsFunc(found, sameLines) {
			found = append(found, o)
		}
	}
	return found
}

// overtakingOf prefers, of the steps that went ahead of an access, the first that another agent saw.
func (t *teller) overtakingOf(postponed int) (o overtaking, exists bool) {
	thread := t.Events[postponed].Actor
	o = overtaking{postponed: postponed, settled: t.Settlement(postponed)}
	for i := postponed + 1; i < o.settled; i++ {
		e := &t.Events[i]
		if e.Actor == thread && !e.Postpones && e.Node.Op.MayOvertake() {
			o.by, o.witness, exists = i, i, true
		} else if source := int(e.Source); e.Actor != thread && source > postponed && t.Events[source].Actor == thread {
			o.by, o.witness = source, i
			return o, true
		}
	}
	return o, exists
}

func (t *teller) explainOvertakings() {
	for _, o := range t.overtakings {
		t.markCause(o.postponed)
		t.markCause(o.by)
		t.markCause(o.settled)
		t.note(t.at(o.by), "%s%s overtook %s. Put %s between them.",
			capital(t.theAccess(o.by)), t.cite(o.by), t.theAccess(o.postponed), t.dialect(o.by).fence(protocol.AcqRel, t.scopeOf(o)))
		t.detail(place{t.at(o.postponed).at, int(t.numbers[o.settled])},
			"%s began that%s and it took effect later%s. A relaxed read does not hold back what does not depend on its value (F12).",
			t.thread(o.postponed), t.cite(o.postponed), t.cite(o.settled))
	}
}

// wasOvertaken reports whether an event makes an access whose overtaking has been explained.
func (t *teller) wasOvertaken(event int) bool {
	return slices.ContainsFunc(t.overtakings, func(o overtaking) bool { return o.settled == event })
}

// scopeOf returns the scope of the fence to advise. BLOCK would seldom hold at other sizes.
func (t *teller) scopeOf(o overtaking) protocol.Scope {
	thread, witness := t.thread(o.postponed), &t.Events[o.witness]
	if thread.Device && o.witness != o.by && witness.Actor.Kind == model.ThreadAgent && t.inScope(protocol.GPU, o.postponed, o.witness) {
		return protocol.GPU
	}
	return protocol.Sys
}

// theAccess names an access to flags with its cell: "the atomic_add of total at line 17".
func (t *teller) theAccess(event int) string {
	e := &t.Events[event]
	return "the " + kindOf(e.Node) + " of " + seenFrom(e.Node, e.Cell.Span()) + t.line(e.Node)
}
