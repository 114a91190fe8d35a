package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A run keeps the local state of only those events that a pass is likely to ask about. Any other state is had by running
// the thread on from an earlier one, with the recorded results.

// A read of flags may leave a pass with several states, which it compares with the recorded ones until they are one again.
// So keptAfterLoad more are kept, unless there are too many threads to keep more than one.
const keptAfterLoad, manyThreads = 8, 1 << 12

// mostSamples bounds Run.samples.
const mostSamples = 32

// keep returns what to put in Event.kept for a thread's next event.
func (r *recorder) keep(t *runner, kind Kind, op *machine.Op) int32 {
	if r.plan.Rehearsal && op.Duty != ops.StartsKernel { // only a launch may be refused later
		return 0
	}
	wanted := t.toKeep > 0 || t.Kernel == nil && t.own == 0
	t.toKeep = max(t.toKeep, 1) - 1
	switch {
	case kind != Operation || r.Looks(op):
		if t.toKeep = keptAfterLoad; len(r.threads) > manyThreads {
			t.toKeep = 1
		}
		if kind == Load && t.own != 0 && r.Events.At(t.own).Kind == Load { // a pass starts from the first of a poll
			return 0
		}
	case wanted:
	case op.Family == ops.Access && op.Via == ops.Direct, op.Family == ops.Async, op.Family == ops.Meeting, op.Family == ops.Exit:
		return 0
	default:
		if number := r.sampleOf(op); number != 0 {
			return -number
		}
	}
	return r.states.add(t.state)
}

// sampleOf numbers a fence, or a store to flags less its cell and value, from 1. It returns 0 for any other operation.
func (r *recorder) sampleOf(op *machine.Op) int32 {
	isStore := op.Family == ops.Word && op.Modify == ops.Set && !op.Reads && !op.Multicast
	if !isStore && op.Family != ops.Ordering && op.Family != ops.ProxyFence {
		return 0
	}
	sample := *op
	if isStore {
		sample.Cell, sample.Value = nil, 0
	}
	for i := range r.samples {
		if r.samples[i].Equal(&sample) {
			return int32(i + 1)
		}
	}
	if len(r.samples) == mostSamples {
		return 0
	}
	r.samples = append(r.samples, sample)
	return int32(len(r.samples))
}

// OpAt returns the operation of a thread's event. That is quicker than to ask StateAt.
func (r *Run) OpAt(time Time) machine.Op {
	e := r.Events.At(time)
	if e.kept >= 0 || e.Family == ops.Failure {
		return r.StateAt(time).Op()
	}
	op := r.samples[-e.kept-1]
	if e.Family == ops.Word {
		op.Cell, op.Value = r.Writes.At(e.Ref).Cell.Cell, r.Writes.At(e.Ref).Value
	}
	return op
}

// noteResult records what an operation has returned.
func (r *recorder) noteResult(e *Event, result protocol.Result) {
	values := result.Values
	switch {
	case values == nil || r.plan.Rehearsal:
		r.noteNumber(e, result.Value)
	case len(values) > 0 && e.Family == ops.Access && len(r.data) == 1:
		e.traits, e.Ref = e.traits|repeated, int32(len(values))
		r.noteNumber(e, values[0])
	default:
		e.traits, e.result, r.lists = e.traits|inLists, int32(len(r.lists)), append(r.lists, values)
	}
}

func (r *recorder) noteNumber(e *Event, number int64) {
	if e.result = int32(number); int64(e.result) == number {
		return
	}
	if last := r.numbers.Last(); last == 0 || *r.numbers.At(last) != number {
		r.numbers.add(number)
	}
	e.traits, e.result = e.traits|inNumbers, r.numbers.Last()
}

// NumberOf returns what an Operation or a Load gave its thread, if that is one number.
func (r *Run) NumberOf(e *Event) int64 {
	if e.traits&inNumbers != 0 {
		return *r.numbers.At(e.result)
	}
	return int64(e.result)
}

// ResultOf returns what an Operation or a Load gave its thread.
func (r *Run) ResultOf(e *Event) protocol.Result {
	switch {
	case e.traits&inLists != 0:
		return protocol.Result{Values: r.lists[e.result]}
	case e.traits&repeated != 0:
		return protocol.Result{Values: slices.Repeat([]int64{r.NumberOf(e)}, int(e.Ref))}
	}
	return protocol.Result{Value: r.NumberOf(e)}
}

// OnlyLoadBefore returns the Load before an event if its poll made just that one, and otherwise 0. The states of both are kept.
func (r *Run) OnlyLoadBefore(e *Event) Time {
	if e.previous == 0 || r.Threads[e.Thread].Tail != nil {
		return 0
	}
	if load := r.Events.At(e.previous); load.Kind != Load || load.kept == 0 {
		return 0
	}
	return e.previous
}

// replayed is the last state of a thread that StateAt has worked out.
type replayed struct {
	time  Time
	state machine.Thread
}

// StateAt returns the state of the thread that is behind an event: its own, or a transfer's issuer's. It may have to run
// the thread again, but only from the last event of it that was asked about. It is not safe for concurrent use.
func (r *Run) StateAt(time Time) machine.Thread {
	if x := r.TransferAt(time); x != nil {
		time = x.Issue
	}
	e := r.Events.At(time)
	if e.kept > 0 {
		return *r.states.At(e.kept)
	}
	if e.Kind != Operation && e.Kind != Load {
		return machine.Thread{}
	}
	var since []*Event
	known, from := r.replayed[e.Thread], time
	for ; from != known.time && e.kept <= 0 && e.previous != 0; from, e = e.previous, r.Events.At(e.previous) {
		since = append(since, r.Events.At(e.previous))
	}
	state := known.state
	if t := r.Threads[e.Thread]; e.kept > 0 {
		state = *r.states.At(e.kept)
	} else if from != known.time {
		state = t.firstState()
	}
	for _, step := range slices.Backward(since) {
		state = state.Next(r.ResultOf(step))
	}
	r.replayed[e.Thread] = replayed{time, state}
	return state
}

// firstState is for a kernel's thread.
func (t *Thread) firstState() machine.Thread {
	return t.replaced(t.Kernel.Launch.Thread(int(t.Name.Block), int(t.Name.Thread)))
}

// replaced applies Plan.Replace.
func (t *Thread) replaced(first machine.Thread) machine.Thread {
	if t.replace == nil {
		return first
	}
	return t.replace(t.Name, first)
}
