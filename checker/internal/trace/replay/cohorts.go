package replay

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
)

// This file fits a saved schedule to the cohorts that a compiled kernel has now. The trace's revisions keep them from
// joining, but an edit may split one. The schedule then moves only the part that has its first thread.

// restorer takes a saved schedule, since only a run says which kernel an agent belongs to.
type restorer struct {
	state *model.State
	names *cohorts.Names
	// named holds the agents of the saved schedule.
	named map[model.Agent]bool
	steps []model.Step
}

// restore returns the script with the model's numbers for its cohorts, as far as it can be followed.
func (s script) restore(program *machine.Program) script {
	state := model.New(program)
	r := &restorer{state: state, names: cohorts.In(state), named: map[model.Agent]bool{}}
	for _, step := range s.steps {
		r.named[step.Agent] = true
	}
	moved, following := make([]int, len(s.steps)), true
	for i, step := range s.steps {
		if following {
			step.Agent, _ = r.names.Restored(step.Agent) // one that is gone cannot take its step
			r.bringAlong(step)
			following = r.take(step)
		}
		moved[i], r.steps = len(r.steps), append(r.steps, step)
	}
	s.steps, s.shown = r.steps, slices.Clone(s.shown)
	for i, shown := range s.shown {
		s.shown[i].From, s.shown[i].To = moved[shown.From], moved[shown.To-1]+1
	}
	return s
}

func (r *restorer) take(step model.Step) bool {
	m, enabled := r.state.Resolve(step)
	if !enabled || r.state.Check(m) != nil {
		return false
	}
	r.state.Take(m, nil)
	return true
}

// bringAlong runs the cohorts that have split off, if a step has to wait for them at a barrier.
func (r *restorer) bringAlong(step model.Step) {
	const mostSteps = 1 << 16
	waiter, exists := r.state.Find(step.Agent)
	if !exists || waiter.Kind != model.ThreadAgent || !r.names.IsCohort(step.Agent) {
		return
	}
	for limit := len(r.steps) + mostSteps; r.state.Live(waiter) && r.state.Parked(waiter) && len(r.steps) < limit; {
		before := len(r.steps)
		for _, needed := range r.state.WaitsFor(waiter) {
			own := model.Step{Agent: r.state.Agent(needed)}
			if r.names.IsCohort(own.Agent) && !r.named[r.names.Saved(own.Agent)] && r.take(own) {
				r.steps = append(r.steps, own)
			}
		}
		if len(r.steps) == before {
			return
		}
	}
}
