package machine

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the part of F12 that depends on a thread's code alone.

// Passes reports whether the operation may go ahead of a postponed access to a cell.
func (op *Op) Passes(postponed *Cell) bool {
	accesses := op.Family == ops.Access || op.Family == ops.Word && op.Cell != postponed && !op.Releases()
	return (accesses || op.Multicast && op.Family == ops.Choice) && op.Via == ops.Direct && !op.Silent()
}

// MayOvertake reports whether anyone could tell that the operation had gone ahead of a postponed access. To pass only
// other loads is the same as for those to read stale values, which a library's load cannot always do (T9).
func (op *Op) MayOvertake() bool {
	return op.Family == ops.Word && (op.Modify != ops.Keep || op.Library)
}

// Trail is the last of the steps that a thread has taken since the oldest access that it has postponed. Equal trails are
// the same pointer, and a thread with nothing postponed has nil.
type Trail struct {
	ID     int32
	Before *Trail
	// Node is where the thread stood. If the step is Postponed, result is the value that it went on with.
	Node      *Node
	Postponed bool
	result    outcome
}

// Extend adds a step to a trail, unless there is none and the step is not postponed.
func (t *Trail) Extend(at *Node, result protocol.Result, postponed bool) *Trail {
	return t.extend(Trail{Node: at, Postponed: postponed, result: outcome{result.Value, packValues(result.Values...)}})
}

func (t *Trail) extend(step Trail) *Trail {
	if t == nil && !step.Postponed {
		return nil
	}
	step.ID, step.Before = 0, t
	return step.Node.Place().program.trails.get(step, func(id int32) *Trail {
		made := step
		made.ID = id
		return &made
	})
}

// Steps lists the trail, oldest first.
func (t *Trail) Steps() (steps []*Trail) {
	for ; t != nil; t = t.Before {
		steps = append(steps, t)
	}
	slices.Reverse(steps)
	return steps
}

// Origin returns where the thread stood at the start of the trail.
func (t *Trail) Origin() *Node {
	for t.Before != nil {
		t = t.Before
	}
	return t.Node
}

// Lets reports whether an operation may go ahead of all that is postponed.
func (t *Trail) Lets(op *Op) bool {
	for ; t != nil; t = t.Before {
		if t.Postponed && !op.Passes(t.Node.Op.Cell) {
			return false
		}
	}
	return true
}

func (t *Trail) writes() bool {
	_, writes := t.Node.Op.Apply(t.result.value)
	return !t.Postponed && (writes || t.Node.Op.Write.Len > 0)
}

// Overtakes reports whether the step is one that shows an earlier access to have been postponed.
func (t *Trail) Overtakes() bool { return t.Node.Op.MayOvertake() && (t.Node.Op.Library || t.writes()) }

// CameFrom reports whether the thread has stood at a node, and only read since. To go round such a lap gains nothing.
func (t *Trail) CameFrom(node *Node) bool {
	for ; t != nil && !t.Postponed && !t.writes(); t = t.Before {
		if t.Node == node {
			return true
		}
	}
	return false
}

// Settle gives a postponed step, at an index of Steps, the value that it really returns. It reports whether the thread
// would have taken the same steps with that, and returns its trail and its node if so.
func (t *Trail) Settle(index int, value int64) (trail *Trail, node *Node, same bool) {
	steps := t.Steps()
	trail, node = steps[index].Before, steps[index].Node
	for i, step := range steps[index:] {
		if !node.Op.Equal(&step.Node.Op) {
			return nil, nil, false
		}
		again := Trail{Node: node, Postponed: step.Postponed, result: step.result}
		if i == 0 {
			again.Postponed, again.result = false, outcome{value: value}
		}
		trail, node = trail.extend(again), node.follow(again.result)
	}
	return trail, node, true
}

// Bounds on the work of SpendsValue: the ways on from one load, and the loads in a row that it follows.
const (
	mostRuns        = 8
	mostLoadsToPart = 4
)

// SpendsValue reports whether a load's value has done all that it can do by the time that anything overtakes it, as at
// the end of a wait. It then gains nothing by being postponed, since any value with which the thread takes the same
// steps leaves it in the same state. It tries every number if the front end can skip most, and otherwise those that
// values lists for a cell, which is nil where they are not known.
func (t Thread) SpendsValue(op *Op, values func(*Cell) []int64) bool {
	ways := t.waysOn(op)
	if ways == nil {
		ways = afterLoading([]Thread{t}, values(op.Cell))
	}
	return partWays(ways, op.Cell, values, mostLoadsToPart)
}

// partWays reports whether any two of some states take different steps, or become one, within so many loads.
func partWays(ways []Thread, postponed *Cell, values func(*Cell) []int64, loads int) bool {
	if ways == nil {
		return false
	}
	for len(ways) > 0 {
		next := ways[0].Op()
		alike, others := []Thread{ways[0]}, []Thread(nil) // a failure is not even equal to itself
		for _, way := range ways[1:] {
			if op := way.Op(); op.Equal(&next) {
				alike = append(alike, way)
			} else {
				others = append(others, way)
			}
		}
		ways = others
		if len(alike) == 1 || !next.Passes(postponed) {
			continue
		}
		// The next load may be postponed too, so the states after all of its values are compared with each other.
		if loads == 0 || !next.IsLoad() || next.MayOvertake() || !partWays(afterLoading(alike, values(next.Cell)), postponed, values, loads-1) {
			return false
		}
	}
	return true
}

// afterLoading returns the different states that some values lead to, or nil if there are too many.
func afterLoading(from []Thread, values []int64) (ways []Thread) {
	for _, t := range from {
		for _, value := range values {
			if next := t.Next(protocol.Result{Value: value}); !slices.Contains(ways, next) {
				ways = append(ways, next)
			}
			if len(ways) > mostRuns*len(from) {
				return nil
			}
		}
	}
	return ways
}

// waysOn returns the different states that a load can lead to, or nil if it cannot tell.
func (t Thread) waysOn(op *Op) (ways []Thread) {
	value := op.Cell.lowest()
	for range mostRuns {
		next, last := t.NextRun(op, value)
		if !slices.Contains(ways, next) {
			ways = append(ways, next)
		}
		if value = op.Cell.Wrap(last + 1); value == op.Cell.lowest() {
			return t.withOpaqueWay(op, ways)
		}
	}
	return nil
}

// withOpaqueWay adds where an opaque value leads, since that lies outside a narrow cell's numbers.
func (t Thread) withOpaqueWay(op *Op, ways []Thread) []Thread {
	if !op.Cell.opaque {
		return ways
	}
	if next := t.Next(protocol.Result{Value: protocol.Opaque}); !slices.Contains(ways, next) {
		return append(ways, next)
	}
	return ways
}
