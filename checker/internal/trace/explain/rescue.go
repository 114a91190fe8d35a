package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file says which values and writes could end a wait.

// ends reports whether a value would take a waiter from one of its polls to somewhere new. Of one that is busy
// that is not known.
func (w *waiter) ends(poll *machine.Node, value int64) bool {
	if w.busy {
		return false
	}
	if poll.Op.Waits {
		return poll.Op.Satisfied(value)
	}
	_, writes := poll.Op.Apply(value)
	return writes || !slices.Contains(w.polls, poll.Next(value))
}

// mayFree reports whether a write, perhaps with others like it, could end a poll of its cell.
func (g *waitGraph) mayFree(w *waiter, poll *machine.Node, write *machine.Op) bool {
	cell := poll.Op.Cell
	if w.busy { // which values it waits for is not known
		next, _ := write.Apply(g.State.Value(cell, 0))
		return write.Cell != cell || next != g.State.Value(cell, 0)
	}
	if write.Cell != cell { // a put, whose values are not known before it reads them
		at := slices.Index(write.Cells, cell)
		if write.Values != nil {
			return w.ends(poll, cell.Wrap(write.Values[at]))
		}
		return write.Read.Len > 0 || w.ends(poll, cell.Wrap(write.Fill))
	}
	now := g.State.Value(cell, 0)
	next, _ := write.Apply(now)
	switch write.Modify {
	case ops.Set, ops.CompareAndSet:
		return w.ends(poll, write.Value)
	case ops.Add:
		return next != now && (w.ends(poll, next) || cell.Less(next, now) || w.mayEndAbove(poll, next))
	case ops.Keep, ops.Or, ops.Other:
	}
	return next != now
}

// mayEndAbove is false if no value from this one up ends the poll, as when a counter has passed what is waited for.
func (w *waiter) mayEndAbove(poll *machine.Node, value int64) bool {
	const mostRuns = 4
	for range mostRuns {
		if w.ends(poll, value) {
			return true
		}
		_, last := poll.Thread.NextRun(&poll.Op, value)
		if value = poll.Op.Cell.Wrap(last + 1); poll.Op.Cell.Less(value, last) {
			return false
		}
	}
	return true
}
