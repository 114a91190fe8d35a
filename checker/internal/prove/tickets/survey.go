package tickets

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// survey is what a replay keeps that only looks for what makes runs differ. Its findings are guesses, which Follow checks.
// The methods do nothing on nil.
type survey struct{ plan record.Draws }

// blame notes that the counters of a guard make runs differ.
func (s *survey) blame(g *guard) {
	for i := 0; s != nil && i < len(g.facts()); i++ {
		s.plan.Counters[g[i].of.Cell.Cell] = true
	}
}

func (s *survey) blameAll(uses []use) {
	for i := 0; s != nil && i < len(uses); i++ {
		s.blame(&uses[i].guard)
	}
}

// blameAddress is blame for two loads that differ. A pass copes with a ticket that only decides how long a poll lasts.
func (s *survey) blameAddress(a, b *machine.Op, g *guard) {
	if a.Kind == b.Kind && a.Cell != b.Cell {
		s.blame(g)
	}
}

// surveyUpdate blames an update that is no draw, if its result matters at once, so that Follow says what is wrong with it.
func (r *replay) surveyUpdate(op *machine.Op, w *record.Write) {
	recorded, other := r.state.Next(r.run.ResultOf(r.event)).Op(), r.state.Next(protocol.Result{Value: w.Value}).Op()
	if !recorded.Equal(&other) && w.Adds && len(w.AddGroup.Chains) > 1 {
		r.survey.plan.Counters[op.Cell] = true
	}
}

// positionAfter returns the next position to try. A survey tries both ends and their neighbours, and that of the run.
func (s *survey) positionAfter(d *draw, last int32) int32 {
	if s == nil || last == d.lowest || last+1 >= d.highest {
		return last + 1
	}
	if last < d.recorded {
		return min(d.recorded, d.highest-1)
	}
	return d.highest - 1
}

// surveyFork notes where the thread in hand returns if it loses.
func (r *replay) surveyFork(t *thread, loser machine.Thread) {
	e := t.crew.election
	if e.losers == nil {
		e.losers = map[int32]record.Fork{}
	}
	e.losers[r.event.Thread] = record.Fork{Ordinal: t.operations, Loser: loser}
}

// planForks returns the survey's plan. A tail that needs its block to itself waits for the block's other threads too.
func (r *replay) planForks() record.Draws {
	plan := r.survey.plan
	plan.Forks = map[model.Agent]record.Fork{}
	for number, e := range r.all {
		for thread, fork := range e.losers {
			fork.Election = int32(number)
			plan.Forks[r.run.Threads[thread].Name] = fork
		}
	}
	for number, e := range slices.Backward(r.all) {
		for i := 0; i < len(e.candidates) && e.occupies != (machine.Thread{}); i++ {
			block := e.candidates[i].block
			for _, t := range r.run.Threads[block.Home:][:block.Kernel.Launch.Threads] {
				if _, planned := plan.Forks[t.Name]; !planned {
					plan.Forks[t.Name] = record.Fork{Election: int32(number)}
				}
			}
		}
	}
	return plan
}
