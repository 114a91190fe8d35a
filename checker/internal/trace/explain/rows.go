package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file tells the like events of a compiled kernel's block as one step. Those events are a *row*. They are neighbours
// in the run, which has been put in lockstep for that.

// mostRows bounds the steps of a trace with compiled kernels or many threads. It leaves a terminal room to say where some are left
// out. Of a run that has more, the rowsOfLongRun nearest to the violation are shown.
const mostRows, rowsOfLongRun = 56, 40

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

// nearestRows picks the rows of the key events, and then those of their causes, the most direct first, up to a limit. A
// transfer is picked with its issue and with its other steps.
func (t *teller) nearestRows(limit int, key []int) []bool { return t.nearestBy(limit, key, t.Causes) }

// nearestBy is nearestRows for any choice of causes. It ignores a negative one.
func (t *teller) nearestBy(limit int, key []int, causesOf func(event int) []int32) []bool {
	chosen, seen, rows := make([]bool, len(t.Events)), make([]bool, len(t.Events)), 0
	steps := map[int32][]int{}
	for i := range t.Events {
		if t.Events[i].Actor.Kind == model.TransferAgent && int(t.rowOf[i]) == i {
			steps[t.rowOf[t.Issue(i)]] = append(steps[t.rowOf[t.Issue(i)]], i)
		}
	}
	var queue []int
	var choose func(event int)
	choose = func(event int) {
		if event < 0 || seen[event] {
			return
		}
		first := t.rowOf[event]
		if seen[event], queue = true, append(queue, event); first < 0 || chosen[first] || rows >= limit {
			return
		}
		chosen[first], rows = true, rows+1
		choose(t.Issue(event))
		for _, step := range steps[first][:min(len(steps[first]), widestFanIn)] {
			choose(step)
		}
	}
	if !t.Hangs() { // whatever else is left out, these are not
		key = slices.Concat([]int{t.last(), t.Violation.Other}, key)
	}
	for _, event := range key {
		choose(event)
	}
	for _, event := range key {
		if event >= 0 && t.Events[event].Agent.Device {
			choose(t.launches[kernelOf(t.Events[event].Agent)])
		}
	}
	for next := 0; next < len(queue) && rows < limit; next++ {
		causes := causesOf(queue[next])
		for n, cause := range causes {
			if n == 0 || n >= len(causes)-widestFanIn {
				choose(int(cause))
			}
		}
	}
	return chosen
}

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
	case op.Kind.Row().Takes(ops.Comparison):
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
