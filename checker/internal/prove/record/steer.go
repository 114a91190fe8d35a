package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// Landmark names a step in a way that other runs share: a thread's n-th operation, or the
// landing of its n-th transfer.
type Landmark struct {
	Thread   model.Agent
	Ordinal  int32
	Transfer bool
}

// Landmark names the step of an event.
func (r *Run) Landmark(time Time) Landmark {
	thread := r.Events.At(time).Thread
	mark := Landmark{Thread: r.Threads[thread].Name}
	if x := r.TransferAt(time); x != nil {
		mark.Ordinal, mark.Transfer = x.Ordinal, true
		return mark
	}
	for earlier := r.Events.At(time).previous; earlier != 0; earlier = r.Events.At(earlier).previous {
		if r.Events.At(earlier).Kind == Operation {
			mark.Ordinal++
		}
	}
	return mark
}

// held is what waits for the step that a plan puts off. It only guesses at what transfers order, since the model has
// the last word on any schedule.
type held struct {
	step    *Landmark
	threads []*runner
	flights []flight

	until []Landmark
}

// holdsThread puts a thread aside if it is behind a held transfer or, with named, if the plan names its next operation.
func (r *recorder) holdsThread(t *runner, op *machine.Op, named bool) bool {
	h := &r.held
	if h.step == nil {
		return false
	}
	holds := named && *h.step == Landmark{Thread: t.Name, Ordinal: t.operations}
	if op.Completes || op.Via == ops.Blocking || op.Act == ops.Drains {
		holds = holds || slices.ContainsFunc(h.flights, func(f flight) bool {
			if f.Copy != nil || op.Act == ops.Drains {
				return f.Copy != nil && f.Copy.Bar == nil && f.issuer == t && t.covers(op, f.Copy)
			}
			if op.Completes {
				return f.issuer.Name.PE == t.Name.PE && (op.PE < 0 || op.PE == f.Channel.To)
			}
			return f.issuer == t && f.precedes(op.PE, t.fences, op.QP.Set && op.QP == f.Channel.QP)
		})
	}
	if holds {
		h.threads = append(h.threads, t)
	}
	return holds
}

// lags puts a thread aside before a load, unless it is the leader's or has just been let go.
func (r *recorder) lags(t *runner, op *machine.Op) bool {
	if !r.plan.Leader.Set || t.Name.PE == r.plan.Leader.Value || !op.IsLoad() {
		return false
	}
	if t.lagged = !t.lagged; t.lagged {
		r.held.threads = append(r.held.threads, t)
	}
	return t.lagged
}

func (f flight) precedes(to, fences int32, sameQueue bool) bool {
	return f.Channel.To == to && !f.Channel.Gets && (f.Fences < fences || sameQueue)
}

func (r *recorder) holdsTransfer(t *runner, x *Transfer) bool {
	h := &r.held
	return h.step != nil && (*h.step == Landmark{t.Name, x.Ordinal, true} || slices.ContainsFunc(h.flights, func(f flight) bool {
		if f.Copy != nil {
			return false
		}
		sameQueue := x.Channel.QP.Set && x.Channel.QP == f.Channel.QP
		sendFenced := sameQueue && f.Channel.To == x.Channel.To && f.SendFences < x.SendFences
		return f.issuer.Name.PE == t.Name.PE && (f.issuer == t || sameQueue) &&
			(sendFenced || f.precedes(x.Channel.To, x.Fences, sameQueue && (!f.Channel.Overtakable || x.Channel.Gets)))
	}))
}

// release lets go of what was held, and reports whether a thread can now move.
func (r *recorder) release() bool {
	h := &r.held
	for _, f := range h.flights {
		r.land(f)
	}
	r.ready = append(r.ready, h.threads...)
	h.step, h.flights, h.threads = nil, nil, nil
	return len(r.ready) > 0
}

// reached notes that the last event is a step that the plan may be waiting for.
func (r *recorder) reached(mark Landmark) {
	if at := slices.Index(r.held.until, mark); at >= 0 {
		r.held.until = slices.Delete(r.held.until, at, at+1)
		r.Reached = append(r.Reached, r.Events.Last())
	}
}

// afterFailure is how long a run goes on after a failure, in case it has another kind of violation too.
const afterFailure = 1 << 13

// over reports whether the run has shown what it can.
func (r *recorder) over() bool {
	return len(r.plan.Until) > 0 && len(r.held.until) == 0 || r.Failure != 0 && r.Events.Last()-r.Failure > afterFailure
}

// Schedule returns the steps that some events depend on, and those events. With none, it returns the whole run. It may
// leave out transfers that a quiet or a later transfer has to wait for.
func (r *Run) Schedule(targets ...Time) []model.Step {
	needed := r.causesOf(0, targets...)
	var steps []model.Step
	for time := Time(1); time <= r.Events.Last(); time++ {
		if !needed[time] && len(targets) > 0 {
			continue
		}
		if step, isStep := r.step(time); isStep {
			steps = append(steps, step)
		}
	}
	return steps
}

// causesOf marks some events and all that they depend on, from a time on. That time has index 0.
func (r *Run) causesOf(from Time, targets ...Time) []bool {
	needed := make([]bool, r.Events.Last()+1-from)
	need := func(time Time) {
		if time >= from {
			needed[time-from] = true
		}
	}
	for _, time := range targets {
		need(time)
	}
	for time, i := r.Events.Last(), r.causes.Last(); time > from; time-- {
		for ; i > 0 && r.causes.At(i).event == time; i-- {
			if needed[time-from] {
				need(r.causes.At(i).earlier)
			}
		}
		if needed[time-from] {
			need(r.Events.At(time).previous)
		}
	}
	return needed
}

func (r *Run) step(time Time) (step model.Step, isStep bool) {
	e := r.Events.At(time)
	step.Agent = r.Threads[e.Thread].Name
	switch e.Kind {
	case Operation, Load:
		if e.Family == ops.Choice {
			step.Choice = int32(r.NumberOf(e))
		}
		return step, e.Family != ops.Exit
	case BlockStart:
		step.Agent.Block = e.Ref
	case FlagLanding:
		step.Choice = r.Writes.At(e.Ref).Offset
		fallthrough
	case SourceRead, Landing:
		step.Agent.Kind, step.Agent.Transfer = model.TransferAgent, r.TransferAt(time).Ordinal
	default:
		return step, false
	}
	return step, true
}
