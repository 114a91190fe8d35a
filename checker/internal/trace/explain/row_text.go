package explain

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file words a row of several events.

// joinedName names the threads of some events of one block, or their transfers.
func (t *teller) joinedName(events []int) string {
	var threads []int
	for _, event := range events {
		threads = append(threads, t.threadsOf(event)...)
	}
	slices.Sort(threads)
	return cohorts.NameAs(t.Events[events[0]].Agent, slices.Compact(threads))
}

// joinedText says what the events of a row did. last is the text of the last of them, which does for a meeting or a fence.
func (t *teller) joinedText(events []int, last string) string {
	e := &t.Events[events[0]]
	op, name := &e.Node.Op, nameOf(e.Node)
	var sources, targets []machine.Span
	var read, wrote []model.Stretch
	for _, event := range events {
		from, to := t.operands(event)
		sources, targets = append(sources, from...), append(targets, to...)
		read, wrote = append(read, t.read[event]...), append(wrote, t.wrote[event]...)
	}
	read, wrote = inOrder(read, false), inOrder(wrote, true)
	near := func(spans []machine.Span) string {
		return joinSpans(spans, func(span machine.Span) string { return seenFrom(e.Node, span) })
	}
	switch lands := e.Actor.Kind == model.TransferAgent; {
	case lands && e.Phase == model.ReadSource && read != nil:
		return fmt.Sprintf("%s reads %s: sees %s", name, joinSpans(sources, machine.Span.String), values(read))
	case lands && read != nil:
		return fmt.Sprintf("%s updates %s: %s becomes %s", name, joinSpans(targets, machine.Span.String), values(read), values(wrote))
	case lands && wrote != nil:
		return fmt.Sprintf("%s writes %s = %s", name, joinSpans(targets, machine.Span.String), values(wrote))
	case lands:
		return last
	case op.Act == ops.Initializes:
		return fmt.Sprintf("%s(count = %d) %s", name, op.Value, near(targets))
	case op.IsCopy() && op.Bar != nil:
		return fmt.Sprintf("%s %s to %s, on %s", name, near(sources), near(targets), op.Bar.Span().Name())
	case op.IsCopy() || op.Gets && targets != nil:
		return fmt.Sprintf("%s %s to %s", name, near(sources), near(targets))
	case op.Family == ops.Async && isSilent(op.Write):
		return fmt.Sprintf("%s will read %s", name, near(sources))
	case op.Family == ops.Async:
		return fmt.Sprintf("%s to %s", name, joinSpans(targets, machine.Span.String))
	case op.Family != ops.Access && op.Family != ops.Word:
		return last
	case op.Updates() && wrote != nil:
		return fmt.Sprintf("%s %s: %s becomes %s", name, near(targets), values(read), values(wrote))
	case wrote != nil && !isSilent(wrote[0].Span):
		return fmt.Sprintf("%s %s = %s", accessName(e.Node, "writes"), near(targets), values(wrote))
	case read == nil || op.ByWarpgroup:
		return accessName(e.Node, "reads") + " " + near(slices.Concat(sources, targets))
	case hasCondition(e.Node):
		return fmt.Sprintf("%s %s %s: sees %s", name, near(sources), condition(op), values(read))
	}
	return fmt.Sprintf("%s %s: sees %s", accessName(e.Node, "reads"), near(sources), values(read))
}

// operands returns the user's memory that an event reads and writes, or that the transfer which it issues will.
func (t *teller) operands(event int) (sources, targets []machine.Span) {
	e := &t.Events[event]
	op := &e.Node.Op
	sources, targets = slices.Collect(op.ReadParts), slices.Collect(op.WrittenParts)
	switch {
	case e.Cell != nil:
		sources, targets = []machine.Span{e.Cell.Span()}, []machine.Span{e.Cell.Span()}
	case op.Act == ops.Initializes:
		targets = []machine.Span{op.Bar.Span()}
	case e.Actor.Kind == model.ThreadAgent:
		if len(op.Cells) > 0 {
			targets = append(targets, destination(op))
		}
		if op.Cell != nil {
			targets = append(targets, op.Cell.Span())
		}
	}
	return slices.DeleteFunc(sources, isSilent), slices.DeleteFunc(targets, isSilent)
}
