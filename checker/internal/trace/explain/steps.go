package explain

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/checker/internal/trace/schedule"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

const (
	// A run of up to longestShown steps is shown whole. Of a longer one, the nearestShown to the violation are.
	longestShown, nearestShown = 2000, 200
	widestFanIn                = 3
	// mostStretches bounds the values that one step lists of a copy, and mostCopies the copies that have so many.
	mostStretches, mostCopies = 16, 8
)

// telling reports whether an event is worth a step. That a block becomes resident goes without saying, unless blocks
// compete for room or the block starts early. A library's bookkeeping never is, nor a multimem call's pick of its
// next rank.
func (t *teller) telling(event int) bool {
	if t.isPlumbing(event) {
		return false
	}
	if node := t.Events[event].Node; node != nil && (bookkeeping(&node.Op) || verbsBookkeeping(node) || picksRank(&node.Op)) {
		return false
	}
	a := t.Events[event].Actor
	return a.Kind != model.BlockAgent || t.State.Program().World.SMs > 0 || t.State.Launch(a).Early || t.State.Launch(a).Oversized()
}

func picksRank(op *machine.Op) bool { return op.Multicast && op.Family == ops.Choice }

// chooseAround picks the events to show, given those that the explanation is about. It ignores a negative one.
func (t *teller) chooseAround(key ...int) []bool {
	if t.trace.Compiled && t.countRows() > mostRows {
		return t.nearestRows(rowsOfLongRun, key)
	}
	if !t.trace.Compiled && t.countRows() > mostRows && t.hasCrowd() {
		return t.cutCrowd(key)
	}
	if t.trace.Compiled || len(t.Events) <= longestShown {
		return slices.Repeat([]bool{true}, len(t.Events))
	}
	return t.nearest(nearestShown, key)
}

// nearest picks the key events and up to about limit of their causes, the most direct first. A landing comes with its
// issue, and an issue with the rest of its transfer, so that none seems to be in flight for ever.
func (t *teller) nearest(limit int, key []int) []bool {
	chosen := make([]bool, len(t.Events))
	var queue []int
	choose := func(event int) {
		if event >= 0 && !chosen[event] {
			chosen[event], queue = true, append(queue, event)
		}
	}
	for _, event := range key {
		choose(event)
	}
	for next := 0; next < len(queue); next++ {
		// The first cause is the agent's own last step. Of the many that arrive at a barrier, a few say enough.
		causes := t.Causes(queue[next])
		for n, cause := range causes {
			if len(queue) < limit && (n == 0 || n >= len(causes)-widestFanIn) {
				choose(int(cause))
			}
		}
	}
	for _, event := range queue {
		chosen[t.Issue(event)] = true
	}
	for i := range t.Events {
		if t.Events[i].Actor.Kind == model.TransferAgent {
			chosen[i] = chosen[t.Issue(i)]
		}
	}
	return chosen
}

// show makes the trace's steps of the chosen rows, and returns a step that holds the events after the last of them.
func (t *teller) show(chosen []bool) counterexamples.Step {
	s := model.New(t.State.Program())
	start := s.Clone()
	var effect model.Effect
	var hidden schedule.Writer
	var step counterexamples.Step
	touched := map[machine.Span]bool{}
	for i := 0; i < len(t.Events); {
		if begins := int(t.rowOf[i]) == i; !begins || !chosen[i] {
			if hidden.Add(t.saved(i)); begins {
				step.Skipped++
			}
			t.take(s, i, &effect)
			i++
			continue
		}
		events, end := t.rowAt(i)
		for _, event := range events {
			read, written := ranges(&t.Events[event])
			t.numbers[event], touched[read], touched[written] = int32(len(t.trace.Steps)+1), true, true
		}
		told := t.narrateRow(s, events, &effect)
		told.Before, told.Skipped = hidden.Take(), step.Skipped
		t.trace.Steps, step, i = append(t.trace.Steps, told), counterexamples.Step{}, end
	}
	t.listInitial(start, slices.Collect(maps.Keys(touched)))
	step.Before = hidden.Take()
	return step
}

// saved returns an event as a saved schedule has it.
func (t *teller) saved(event int) model.Step {
	step := t.Events[event].Step
	step.Agent = t.names.Saved(step.Agent)
	return step
}

// Range is the events from one up to another.
type Range struct{ From, To int }

// Steps describes some ranges of the events of a run, finished or not, as far as it goes. They must ascend. A range gives
// several steps if its events are not alike.
func Steps(run *minimize.Run, ranges []Range) (steps [][]counterexamples.Step) {
	t, s := newTeller(run), model.New(run.State.Program())
	var effect model.Effect
	next := 0
	skipTo := func(event int) {
		for ; next < min(event, t.last()); next++ {
			s.Take(run.Events[next].Move(), &effect)
		}
	}
	for _, r := range ranges {
		if r.From >= len(run.Events) {
			break
		}
		r.To = min(r.To, len(run.Events))
		t.findRows(r.From, r.To)
		if r.To < len(run.Events) {
			t.rowOf[r.To] = int32(r.To)
		}
		var told []counterexamples.Step
		for i := r.From; i < r.To; i++ {
			events, end := t.rowAt(i)
			if t.rowOf[i] < 0 && i == r.From {
				events, end = []int{i}, i+1
			} else if int(t.rowOf[i]) != i {
				continue
			}
			skipTo(i)
			told, next = append(told, t.narrateRow(s, events, &effect)), end
		}
		steps = append(steps, told)
	}
	return steps
}

// narrateRow takes the events of a row in a state, with any between them that are never shown, and describes them.
func (t *teller) narrateRow(s *model.State, events []int, effect *model.Effect) (step counterexamples.Step) {
	var taken schedule.Writer
	var read, wrote []model.Stretch
	first := &t.Events[events[0]]
	for i, left := events[0], events; len(left) > 0; i++ {
		if taken.Add(t.saved(i)); i != left[0] {
			t.take(s, i, effect)
			continue
		}
		t.narrate(&step, s, i, effect)
		read, wrote, left = append(read, t.read[i]...), append(wrote, t.wrote[i]...), left[1:]
	}
	if len(events) > 1 {
		step.Text, read, wrote = t.joinedText(events, step.Text), inOrder(read, false), inOrder(wrote, true)
	}
	step.Reads, step.Writes = t.cells(read, first.Stale), t.cells(wrote, first.Stale)
	for i := range step.Writes {
		step.Writes[i].From = 0
	}
	if !t.names.IsCohort(first.Agent) {
		return step
	}
	step.Agent, step.Taken, step.Choice = t.joinedName(events), taken.Take(), 0
	if step.Issues != "" {
		step.Issues = step.Agent + step.Issues[strings.LastIndex(step.Issues, "."):]
	}
	if first.Actor.Kind == model.TransferAgent {
		step.IssuedAt = int(t.numbers[t.Issue(events[0])])
	}
	return step
}

// narrate takes an event in a state, and describes it.
func (t *teller) narrate(step *counterexamples.Step, s *model.State, event int, effect *model.Effect) {
	e := &t.Events[event]
	step.Agent, step.Choice, step.Location = e.Agent.String(), int(e.Choice), t.locate(e.Node)
	step.Postpones, step.Settles = e.Postpones, e.Settles
	if e.Actor.Kind == model.BlockAgent {
		step.Location = t.at(int(t.Causes(event)[0])).at // of the launch
	}
	var newest int64
	if e.Cell != nil {
		newest = s.Value(e.Cell, 0)
	}
	// A race on a buffer is taken after all, for the values that show what it does.
	if t.isViolation(event) && (t.Violation.Verdict != protocol.Race || e.Cell != nil) {
		step.Text, step.Mbarrier = deed(e, nil, newest), t.mbarrier(s, e.Bar())
		return
	}
	t.take(s, event, effect)
	step.Text, step.Completes = deed(e, effect, newest), effect.Completed
	if step.Mbarrier = t.mbarrier(s, e.Bar()); step.Mbarrier != nil {
		step.Text += mbarrierOutcome(e, effect, s.Mbarrier(e.Bar()))
	}
	t.read[event], t.wrote[event] = effect.Read, effect.Wrote
	if len(effect.Started) > 0 && effect.Started[0].Kind == model.TransferAgent {
		step.Issues = s.Agent(effect.Started[0]).String()
	}
}

// take takes an event in a state, and notes what it does with an mbarrier.
func (t *teller) take(s *model.State, event int, effect *model.Effect) {
	e := &t.Events[event]
	bar := e.Bar()
	if bar == nil {
		s.Take(e.Move(), effect)
		return
	}
	phase := s.Mbarrier(bar).Phase
	s.Take(e.Move(), effect)
	t.barUses[bar] = append(t.barUses[bar], barUse{event: event, phase: phase, ends: effect.EndedPhase, passes: effect.Result != 0})
}

// ranges returns what an event reads and writes. Either may be empty.
func ranges(e *minimize.Event) (read, written machine.Span) {
	if e.Node == nil {
		return read, written
	}
	switch op := &e.Node.Op; {
	case e.Cell != nil:
		return e.Cell.Span(), e.Cell.Span()
	case e.Phase == model.ReadSource || op.Family == ops.Async && e.Phase == 0 && !op.Late:
		return op.Read, written
	case e.Phase == model.WriteDestination:
		return read, op.Write
	case op.Family == ops.Access:
		return op.Read, op.Write
	}
	return read, written
}

// cells lists what some stretches hold, which are in order. Each copy has its last ones as one range with no value.
func (t *teller) cells(stretches []model.Stretch, stale bool) (all []counterexamples.Cells) {
	for len(stretches) > 0 && len(all) <= mostStretches*mostCopies {
		count := 1
		for count < len(stretches) && compareCopies(stretches[count].Span, stretches[0].Span) == 0 {
			count++
		}
		if first := stretches[0].Span; !isSilent(first) && !isQueueState(first) {
			all = append(all, t.cellsOfCopy(stretches[:count], stale)...)
		}
		stretches = stretches[count:]
	}
	return all
}

func (t *teller) cellsOfCopy(stretches []model.Stretch, stale bool) (all []counterexamples.Cells) {
	var pieces []piece
	for p := range piecesOf(stretches) {
		n := len(pieces) - 1
		if n >= 0 && pieces[n].text == p.text && pieces[n].span.End() == p.span.Start && t.numberOf(pieces[n].writer) == t.numberOf(p.writer) && isTensor(p.span) {
			pieces[n].span.Len += p.span.Len
			continue
		}
		if pieces = append(pieces, p); len(pieces) > mostStretches {
			_, end := bytesOf(stretches[len(stretches)-1].Span)
			pieces[mostStretches] = piece{span: stretches[0].Span.InBytes(p.span.Start, end), writer: -1}
			break
		}
	}
	for _, p := range pieces {
		start, end, whole := p.span.Elements()
		cells := counterexamples.Cells{
			Array: p.span.Copy.Array.Name, Rank: int(p.span.Copy.PE), Start: start, End: end, Value: p.text, From: t.numberOf(p.writer), Stale: stale,
		}
		if !whole {
			cells.Array += " (bytes)"
		}
		if in := p.span.In(); in != nil {
			cells.Block = t.blockWith(in).String()
		}
		all = append(all, cells)
	}
	return all
}

// numberOf returns the number of an event's step. It is 0 for one that is not shown, and for -1.
func (t *teller) numberOf(event int) int {
	if event < 0 {
		return 0
	}
	return int(t.numbers[event])
}

// compareBlocks puts global memory first, and then the blocks in the order of their launches.
func (t *teller) compareBlocks(a, b *machine.SharedMemory) int {
	key := func(memory *machine.SharedMemory) []int {
		if memory == nil {
			return nil
		}
		return []int{t.launches[t.kernels[memory.Launch]], int(memory.Block)}
	}
	return slices.Compare(key(a), key(b))
}

// listInitial adds the first values of some ranges to the trace.
func (t *teller) listInitial(start *model.State, spans []machine.Span) {
	spans = slices.DeleteFunc(spans, func(s machine.Span) bool { return s.Len == 0 })
	slices.SortFunc(spans, func(a, b machine.Span) int {
		return cmp.Or(cmp.Compare(a.Copy.PE, b.Copy.PE), t.compareBlocks(a.In(), b.In()), cmp.Compare(a.Copy.Array.Name, b.Copy.Array.Name),
			cmp.Compare(a.Copy.Declared(), b.Copy.Declared()), cmp.Compare(a.Start, b.Start))
	})
	for i := 0; i < len(spans); {
		joined := spans[i]
		for i++; i < len(spans) && spans[i].Copy == joined.Copy && spans[i].Start <= joined.End(); i++ {
			joined.Len = max(joined.Len, spans[i].End()-joined.Start)
		}
		t.trace.Initial = append(t.trace.Initial, t.cells(start.Contents(joined), false)...)
	}
}
