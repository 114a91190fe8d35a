package explain

import (
	"cmp"
	"maps"
	"slices"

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
	// mostStretches bounds the values that one step lists.
	mostStretches = 16
)

// telling reports whether an event is worth a step. That a block becomes resident goes without saying, unless blocks
// compete for room or the block starts early. A library's bookkeeping never is, nor a multimem call's pick of its
// next rank.
func (t *teller) telling(event int) bool {
	if node := t.Events[event].Node; node != nil && (bookkeeping(&node.Op) || verbsBookkeeping(node) || picksRank(&node.Op)) {
		return false
	}
	a := t.Events[event].Actor
	return a.Kind != model.BlockAgent || t.State.Program().World.SMs > 0 || t.State.Launch(a).Early || t.State.Launch(a).Oversized()
}

func picksRank(op *machine.Op) bool { return op.Multicast && op.Family == ops.Choice }

// chooseAround picks the events to show, given those that the explanation is about. It ignores a negative one.
func (t *teller) chooseAround(key ...int) []bool {
	if len(t.Events) <= longestShown {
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

// show makes the trace's steps of the chosen events, and returns a step that holds the events after the last of them.
func (t *teller) show(chosen []bool) counterexamples.Step {
	s := model.New(t.State.Program())
	start := s.Clone()
	var effect model.Effect
	var hidden schedule.Writer
	var step counterexamples.Step
	touched := map[machine.Span]bool{}
	for i := range t.Events {
		e := &t.Events[i]
		if !t.telling(i) || !chosen[i] {
			if hidden.Add(e.Step); t.telling(i) {
				step.Skipped++
			}
			t.take(s, i, &effect)
			continue
		}
		t.numbers[i] = int32(len(t.trace.Steps) + 1)
		step.Before = hidden.Take()
		t.narrate(&step, s, i, &effect)
		read, written := ranges(e)
		touched[read], touched[written] = true, true
		t.trace.Steps, step = append(t.trace.Steps, step), counterexamples.Step{}
	}
	t.listInitial(start, slices.Collect(maps.Keys(touched)))
	step.Before = hidden.Take()
	return step
}

// Steps describes the events of a run, finished or not, that are at the given positions. These must ascend.
func Steps(run *minimize.Run, positions []int) []counterexamples.Step {
	t, s := newTeller(run), model.New(run.State.Program())
	var effect model.Effect
	var steps []counterexamples.Step
	for i := 0; i < len(run.Events) && len(steps) < len(positions); i++ {
		if i == positions[len(steps)] {
			steps = append(steps, counterexamples.Step{})
			t.narrate(&steps[len(steps)-1], s, i, &effect)
		} else if i < t.last() {
			s.Take(run.Events[i].Move(), &effect)
		}
	}
	return steps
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
	if v := t.Violation; v != nil && event == t.last() && !t.Hangs() && (v.Verdict != protocol.Race || e.Cell != nil) {
		step.Text, step.Mbarrier = deed(e, nil, newest), t.mbarrier(s, e.Bar())
		return
	}
	t.take(s, event, effect)
	step.Text, step.Completes = deed(e, effect, newest), effect.Completed
	if step.Mbarrier = t.mbarrier(s, e.Bar()); step.Mbarrier != nil {
		step.Text += mbarrierOutcome(e, effect, s.Mbarrier(e.Bar()))
	}
	t.read[event] = effect.Read
	step.Reads, step.Writes = t.cells(effect.Read, e.Stale), t.cells(effect.Wrote, e.Stale)
	for i := range step.Writes {
		step.Writes[i].From = 0
	}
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

func (t *teller) cells(stretches []model.Stretch, stale bool) []counterexamples.Cells {
	var all []counterexamples.Cells
	for i, s := range stretches {
		if isSilent(s.Span) || isQueueState(s.Span) {
			break
		}
		span := s.Span
		if i == mostStretches {
			span.Len = stretches[len(stretches)-1].Span.End() - span.Start
		}
		start, end, whole := span.Elements()
		cells := counterexamples.Cells{Array: span.Copy.Array.Name, Rank: int(span.Copy.PE), Start: start, End: end, Stale: stale}
		if !whole {
			cells.Array += " (bytes)"
		}
		if in := s.Span.In(); in != nil {
			cells.Block = t.blockWith(in).String()
		}
		if i == mostStretches {
			return append(all, cells)
		}
		if cells.Value = value(s); s.Writer >= 0 {
			cells.From = int(t.numbers[s.Writer])
		}
		all = append(all, cells)
	}
	return all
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
