package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A choose is either free or split. A free one is part of a poll, like a load that may return any of its results, and the run
// takes the first. A split one is an operation, whose result the plan gives. Each way to give them is a case, with its own run.

// Choices is the part of a plan that says so.
type Choices struct {
	// Split holds the lines whose choices are split.
	Split map[protocol.Frame]bool
	// Results has those of the split choices. One that is not listed gives 0.
	Results map[Landmark]int64
}

// Pick is a split choice that a run has made.
type Pick struct {
	Landmark
	At machine.Thread
	// Every result below Bound makes a case. Two that lead the run's thread the same way may not do so in another schedule.
	Result, Bound int64
}

// MostCases bounds the cases of one proof, and TooManyCases is the reason for refusing more.
const (
	MostCases    = 1 << 12
	TooManyCases = "the choices make too many cases to prove one by one"
)

// noCell is what a free choice loads in the run. Nothing writes to it.
var noCell Cell

// LineOf returns the innermost frame of a thread's operation, which may be a library's.
func LineOf(at machine.Thread) protocol.Frame {
	if stack := at.Stack(); len(stack) > 0 {
		return stack[0]
	}
	return protocol.Frame{}
}

// ChoosesFreely reports whether a thread's operation is a free choice. The order of a multimem call's writes is not one.
func (r *Run) ChoosesFreely(at machine.Thread, op *machine.Op) bool {
	return op.Family == ops.Choice && !op.Multicast && !r.Choices.Split[LineOf(at)]
}

// Polls reports whether a thread's operation may be part of a poll.
func (r *Run) Polls(at machine.Thread, op *machine.Op) bool {
	return r.Looks(op) || r.ChoosesFreely(at, op) || r.isSteady(at, op)
}

// Polls is as for a Run, but that a rehearsal has a choice for each step that it leaves out, and those make no poll.
func (r *recorder) Polls(at machine.Thread, op *machine.Op) bool {
	return r.Looks(op) || !r.plan.Rehearsal && r.ChoosesFreely(at, op) || r.isSteady(at, op)
}

// pick makes a split choice, as the last event.
func (r *recorder) pick(t *runner, op *machine.Op) int64 {
	if op.Value > MostCases {
		r.refuse(t, TooManyCases)
		return 0
	}
	mark := Landmark{Thread: t.Name, Ordinal: t.operations}
	result := min(r.Choices.Results[mark], op.Value-1) // a steered run may go another way
	r.Picks = append(r.Picks, Pick{mark, t.state, result, op.Value})
	return result
}

// Advance moves on to the case after the one in which a run made these picks, and reports whether there is one. A run
// depends on nothing but its picks, so they form a tree, and this visits each leaf.
func (c *Choices) Advance(picks []Pick) bool {
	for i, last := range slices.Backward(picks) {
		if last.Result+1 == last.Bound {
			continue
		}
		c.Results = map[Landmark]int64{last.Landmark: last.Result + 1}
		for _, earlier := range picks[:i] {
			c.Results[earlier.Landmark] = earlier.Result
		}
		return true
	}
	return false
}

// CasesOf guesses how many cases there are, from the picks of one. It stops counting once there are too many.
func CasesOf(picks []Pick) int64 {
	cases := int64(1)
	for _, pick := range picks {
		cases = min(cases*pick.Bound, MostCases+1)
	}
	return cases
}
