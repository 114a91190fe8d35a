package explain

import (
	"cmp"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file tells the like events of a compiled kernel's block as one step. Those events are a *row*. They are neighbours
// in the run, which has been put in lockstep for that.

// spot is an instruction with all that it is inlined in. The copies that an unrolled loop has of one are the same spot.
type spot struct {
	protocol.Instruction
	// number is 0 for any other code.
	number int32
}

// spots remembers the spot of each node.
type spots struct {
	byNode  map[*machine.Node]*spot
	numbers map[spotKey]int32
	stacks  map[callKey]int32
}

type (
	spotKey struct {
		stack int32
		name  string
		role  protocol.Role
	}
	callKey struct {
		callee int32
		frame  protocol.Frame
	}
)

func newSpots() *spots {
	return &spots{map[*machine.Node]*spot{}, map[spotKey]int32{}, map[callKey]int32{}}
}

func number[K comparable](numbers map[K]int32, key K) int32 {
	if numbers[key] == 0 {
		numbers[key] = int32(len(numbers) + 1)
	}
	return numbers[key]
}

func (s *spots) of(node *machine.Node) *spot {
	if known := s.byNode[node]; known != nil {
		return known
	}
	made := &spot{}
	if node != nil {
		made.Instruction = node.Thread.Instruction()
	}
	if made.Name != "" {
		var stack int32
		for _, frame := range node.Thread.Stack() {
			stack = number(s.stacks, callKey{stack, frame})
		}
		made.number = number(s.numbers, spotKey{stack, made.Name, made.Role})
	}
	s.byNode[node] = made
	return made
}

// inLockstep reorders a run so that the threads of a block take each instruction together, where they can.
func inLockstep(run *minimize.Run) *minimize.Run {
	// A class is the events that are the same lap of their threads at one spot, between the same barriers of their block.
	type class struct {
		agent               model.Agent
		spot, barriers, lap int32
		kind                ops.Kind
		issue               int32
		phase               model.Phase
	}
	names, all := cohorts.In(run.State), newSpots()
	classes, firsts, laps, barriers := make([]int32, len(run.Events)), map[class]int32{}, map[class]int32{}, map[model.Actor]int32{}
	for i := range run.Events {
		e := &run.Events[i]
		if classes[i] = int32(i); !names.IsCohort(e.Agent) || all.of(e.Node).number == 0 {
			continue
		}
		c := class{agent: e.Agent, spot: all.of(e.Node).number, barriers: barriers[e.Actor], kind: e.Node.Op.Kind, phase: e.Phase}
		if e.Actor.Kind == model.TransferAgent {
			c.issue = classes[run.Issue(i)] + 1
		} else if e.Node.Op.Family == ops.Meeting && e.Node.Op.Among == ops.WholeBlock {
			barriers[e.Actor]++
		}
		laps[c]++
		c.agent, c.lap = blockOf(e.Agent), laps[c]
		if first, begun := firsts[c]; begun {
			classes[i] = first
		}
		firsts[c] = classes[i]
	}
	if len(firsts) == 0 {
		return run
	}
	return minimize.InLockstep(run, classes)
}

// row is a row while it is being found.
type row struct {
	first  int
	actors map[model.Actor]bool
	loaded map[*machine.Cell]int64
}

// findRows gives each event from one to another the first of its row, or -1 if it is never shown.
func (t *teller) findRows(from, to int) {
	var open *row
	for i := from; i < to; i++ {
		e := &t.Events[i]
		switch {
		case !t.telling(i):
			t.rowOf[i] = -1
			continue
		case open != nil && t.joins(open, i):
		case t.hasInstruction(i):
			open = &row{i, map[model.Actor]bool{}, map[*machine.Cell]int64{}}
		default:
			t.rowOf[i], open = int32(i), nil
			continue
		}
		t.rowOf[i], open.actors[e.Actor] = int32(open.first), true
		if e.Cell != nil && e.Node.Op.IsLoad() {
			open.loaded[e.Cell] = e.Value
		}
	}
}

func (t *teller) hasInstruction(event int) bool {
	return t.names.IsCohort(t.Events[event].Agent) && t.spots.of(t.Events[event].Node).number != 0
}

// joins reports whether an event can be told with a row. One that needs more words than its neighbours cannot.
func (t *teller) joins(r *row, event int) bool {
	first, e := &t.Events[r.first], &t.Events[event]
	remarkable := func(e *minimize.Event) bool { return e.Stale || e.Postpones || e.Settles }
	if !t.hasInstruction(event) || t.isViolation(event) || remarkable(first) || remarkable(e) ||
		blockOf(e.Agent) != blockOf(first.Agent) || t.spots.of(e.Node).number != t.spots.of(first.Node).number ||
		e.Actor.Kind != first.Actor.Kind || e.Phase != first.Phase || e.Node.Op.Kind != first.Node.Op.Kind {
		return false
	}
	a, b := &first.Node.Op, &e.Node.Op
	switch seen, again := r.loaded[e.Cell]; {
	case again && seen != e.Value, e.Bar() != first.Bar() && b.Act != ops.Initializes:
		return false
	case e.Actor.Kind == model.TransferAgent:
		return t.rowOf[t.Issue(event)] == t.rowOf[t.Issue(r.first)]
	case b.StartsAgent():
		return a.Bar == b.Bar && a.QP == b.QP && (!r.actors[e.Actor] || b.IsCopy())
	case b.Family == ops.Access || b.Family == ops.Word:
		return tensorOf(a) == tensorOf(b) && a.Silent() == b.Silent() && (!b.Kind.Row().Takes(ops.Comparison) || condition(a) == condition(b))
	case b.Act == ops.Initializes:
		return a.Value == b.Value
	}
	return !r.actors[e.Actor] && Operation(e.Node) == Operation(first.Node)
}

func tensorOf(op *machine.Op) string {
	span := cmp.Or(op.Write, op.Read)
	if op.Cell != nil {
		span = op.Cell.Span()
	}
	if span.Copy == nil {
		return ""
	}
	return span.Copy.Array.Name
}

func (t *teller) isViolation(event int) bool {
	return t.Violation != nil && event == t.last() && !t.Hangs()
}

// rowAt returns the events of the row that begins at one, and the event after its last.
func (t *teller) rowAt(first int) (events []int, end int) {
	for i := first; i < len(t.Events) && (t.rowOf[i] < 0 || int(t.rowOf[i]) == first); i++ {
		if t.rowOf[i] >= 0 {
			events, end = append(events, i), i+1
		}
	}
	return events, end
}

func (t *teller) countRows() (rows int) {
	for i, first := range t.rowOf {
		if int(first) == i {
			rows++
		}
	}
	return rows
}
