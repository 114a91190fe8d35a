// Package tickets shows that a run stands for all the orders in which threads may draw from a counter. It goes through the
// run again, and takes each thread that holds a ticket through every value that the ticket may have. docs/prove-tickets.md
// has the argument. The words are these:
//
//   - A draw is an add whose result, the ticket, is used. An epoch is adds to one counter that may come in any order.
//   - A position is how much of its epoch came before an add. A fact bounds the position of one add, and a guard is a few facts.
//   - A variant is a state that a thread may really be in, where the run has it in another, with a guard that then holds.
//   - A slot is a range of a buffer that is reached through tickets. Its question says whose tickets those may be.
//   - An election is an epoch in which the first or the last add makes its block do more than the others. Each add that may
//     win is a candidate. Its crew is the threads that do more if it wins, the tail is what they do, and a fork is where
//     one of them otherwise returns.
package tickets

import (
	"context"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// Cover is what is left to show, by the claims of a pass, for a run to stand for every order of its draws.
type Cover struct {
	// Varied marks, by time, the events at which a thread has variants or gets them. It must be in its recorded state there.
	Varied []bool
	// Peeks has the state to which each takes the recorded one, whatever it reads.
	Peeks map[Peek]machine.Thread
	// Conflicts lists those that other orders have, in the order of their later accesses.
	Conflicts []record.Conflict
	// Epochs lists those that must come after the one before.
	Epochs []*Epoch
	// Forks has those of every candidate, by time, and Elections that of each tail.
	Forks     map[record.Time]*Fork
	Elections map[*record.Tail]*Election
	// Doubt, if set, is a check that may fail. All the rest holds of the executions in which no check does.
	Doubt *Obstacle
}

// Obstacle is something that the argument does not cover.
type Obstacle struct {
	record.Refusal
	// Draws lists the adds whose order is to blame.
	Draws []record.Time
}

// Bounds on the work. They count steps, so a refusal is the same on every machine.
const (
	mostVariants = 1 << 16 // of one thread
	mostSteps    = 1 << 26
	// mostStepsToRefine bounds a second try, which lists the values of slots that the first took to be opaque.
	mostStepsToRefine = 1 << 23
	// A first try that leaves only a doubt gets a second if it took fewSteps.
	fewSteps = 1 << 17
)

// Survey guesses, from a few of each ticket's values, which counters make runs differ and which threads have forks. The
// run may be any finished one, and the plan is for a run that Follow can cover. It has no counters if it found nothing.
func Survey(ctx context.Context, run *record.Run) record.Draws {
	r := newReplay(ctx, run, 1)
	r.survey = &survey{plan: record.Draws{Counters: map[*machine.Cell]bool{}}}
	r.walk()
	return r.planForks()
}

// Follow covers every order of the draws from a finished run's counters. Once ctx has ended its result means nothing.
func Follow(ctx context.Context, run *record.Run, workers int) (*Cover, *Obstacle) {
	r := newReplay(ctx, run, workers)
	r.coarse = true
	r.walk()
	if r.coarsened && (r.obstacle != nil || r.Doubt != nil && mostSteps-r.budget < fewSteps) {
		fine := newReplay(ctx, run, workers)
		fine.budget = mostStepsToRefine
		fine.walk()
		if fine.obstacle == nil || r.obstacle != nil && fine.budget >= 0 {
			r = fine
		}
	}
	return r.Cover, r.obstacle
}

// scopes is the number of scopes, which index arrays.
const scopes = protocol.Block + 1
