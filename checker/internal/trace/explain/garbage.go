package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// explainGarbage is for a read of shared memory that nothing is known to have written (S1).
func (t *teller) explainGarbage() {
	read, span := t.last(), t.Violation.Span
	accessed, _ := ranges(&t.Events[read])
	t.noteAccess(read, false, accessed)
	t.note(nowhere, "Shared memory starts as garbage, and %s does not know of any write to %s (S1).", t.thread(read), span.Name())
	writes := func(op *machine.Op) bool {
		return op.Write.Len > 0 && op.Write.Overlaps(span) || op.Cell != nil && op.Modify == ops.Set && op.Cell.Span().Overlaps(span)
	}
	past := t.Past(read)
	for i := read - 1; i >= 0; i-- {
		e := &t.Events[i]
		if e.Actor.Kind != model.ThreadAgent || !writes(&e.Node.Op) {
			continue
		}
		if !e.Node.Op.IsCopy() || !past[i] || !t.explainUnwaited(i, model.WriteDestination, read) {
			t.detail(t.at(i), "%s writes it, but nothing orders that before %s.", t.whose(i), t.the(read))
			t.explainLastWait(read, i)
		}
		return
	}
	writer, node := t.whoWould(read, writes)
	if node == nil {
		t.detail(nowhere, "No thread was found that would write it. Write it first, or give %s an init.", span.Copy.Array.Name)
		return
	}
	t.detail(place{at: t.locate(node)}, "%s would write it by the %s, but %s does not wait for that.", writer, t.call(node), t.the(read))
	wait, waited := t.lastWait(read, node.Op.Bar)
	switch {
	case waited:
		t.explainPass(wait, -1)
		if bar := node.Op.Bar; bar == t.Events[wait.event].Bar() && wait.phase > 0 {
			t.explainUnexpectedCopy(t.tally(bar, wait.phase-1), &node.Op, "the "+t.call(node))
		}
	case node.Op.Bar != nil:
		t.detail(nowhere, "That takes an mbarrier_wait on %s (C2).", node.Op.Bar.Span().Name())
	case writer != t.thread(read):
		t.detail(nowhere, "That takes %s between them, or an mbarrier.", t.barrierBetween(writer, t.thread(read)))
	}
}

// whoWould looks ahead in the threads of an event's cluster for such an operation. The event's own thread comes last.
func (t *teller) whoWould(event int, such func(*machine.Op) bool) (model.Agent, *machine.Node) {
	own := &t.Events[t.Issue(event)]
	threads := slices.DeleteFunc(t.State.Actors(nil), func(a model.Actor) bool {
		return a.Kind != model.ThreadAgent || a == own.Actor || clusterOf(t.State.Agent(a), own.Node) != clusterOf(own.Agent, own.Node)
	})
	threads = append(threads, own.Actor)
	for _, a := range threads {
		for _, node := range lookAhead(t.State, t.State.Node(a), min(longestLookahead, totalLookahead/len(threads))) {
			if such(&node.Op) && (a != own.Actor || node != own.Node) {
				return t.State.Agent(a), node
			}
		}
	}
	return model.Agent{}, nil
}
