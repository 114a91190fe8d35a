// Package prove lets one run stand for all. It records a run, then argues that every execution does the same
// operations, apart from loads, with no violation. docs/prove.md has the argument, and defines the words used here.
package prove

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/checker/internal/prove/tickets"
	"github.com/fencepost/fencepost/protocol"
)

// manyThreads is how many threads make it worth sharing out work, and worth forgetting old events.
const manyThreads = 64

// Run proves the program, or finds a violation where the proof fails, or says which line defeated it. Its states are
// the events of the one run.
func Run(ctx context.Context, request engine.Request) engine.Outcome {
	return tryApproaches(ctx, request, newApproach())
}

// attempt is Run for one approach, and one case of its choices.
func attempt(ctx context.Context, request engine.Request, a *approach) result {
	request.Gauge.Begin("recording", 0)
	early := hunter{ctx: ctx, idle: a.withoutHunts, findings: engine.Findings{Goal: request.Goal}}
	run := record.Record(ctx, request.Program, record.Plan{
		Exact: a.exact, Choices: a.choices, Steady: a.steady,
		Workers: request.Workers, MaxEvents: request.MaxStates, Progress: request.Recorded, Suspect: early.trySuspect,
	})
	events := int64(run.Events.Last())
	if !run.Stopped && run.Refusal == nil || early.findings.Settled() {
		request.Count("prove.accesses", int(run.Accesses))
		request.Count("prove.cells", int(run.CellsAccessed))
	}
	switch {
	case early.findings.Settled():
		return result{Outcome: early.findings.Cut(events, unorderedAccesses)}
	case ctx.Err() != nil:
		return result{Outcome: engine.Stopped(ctx, events)}
	case run.Stopped:
		return result{Outcome: engine.Undecided(events, engine.TooManyStates(request.MaxStates))}
	case run.Refusal != nil && !a.steady && record.MayBeSteady(run.Refusal.At, new(run.Refusal.At.Op())):
		a.maySteady = true
		return result{Outcome: engine.Undecided(events, refusal(run.Refusal.At, run.Refusal.Reason)), gap: &gap{at: run.Refusal.At, reason: run.Refusal.Reason}}
	case run.Refusal != nil:
		return result{Outcome: engine.Undecided(events, refusal(run.Refusal.At, run.Refusal.Reason))}
	}
	horizon := horizonOf(run)
	found := argue(ctx, &request, a, run, nil, horizon)
	if found != nil && ctx.Err() == nil {
		a.defeat = found
	}
	hunt := hunter{ctx: ctx, idle: a.withoutHunts, workers: request.Workers, gauge: request.Gauge, run: run, findings: engine.Findings{Goal: request.Goal}}
	if found != nil {
		hunt.seekHang()
	}
	// A gap at the result of an update is most likely a ticket's, and no bug.
	ticketsFirst := found != nil && isWhole(run) && !hunt.done() && strings.Contains(found.reason, afterUpdate)
	left := found
	if ticketsFirst {
		left = hunt.tryTickets(&request, a, found)
	}
	if left != nil && !hunt.done() {
		hunt.exploit(found)
	}
	if left == found && found != nil && horizon > 0 && run.Finished && !hunt.found {
		if left = argue(ctx, &request, a, run, nil, 0); left != nil {
			hunt.exploit(left)
		}
	}
	if found = left; found != nil && !ticketsFirst && isWhole(run) && !hunt.done() {
		found = hunt.tryTickets(&request, a, found)
	}
	if found != nil && isWhole(run) && !hunt.found && ctx.Err() == nil {
		found = tryBatches(ctx, &request, a, run, found)
	}
	switch {
	case ctx.Err() != nil:
		return result{Outcome: hunt.findings.Cut(events, context.Cause(ctx).Error())}
	case found != nil && hunt.found:
		return result{Outcome: hunt.findings.Cut(events, refusal(found.at, found.reason))}
	case found != nil:
		failed := result{Outcome: hunt.findings.Cut(events, refusal(found.at, found.reason)), gap: found}
		failed.Parting = partingAt(run, found)
		return failed
	}
	return result{Outcome: engine.Outcome{Verdict: protocol.OK, States: events}, picks: run.Picks}
}

// argue makes passes until one justifies its own assumptions, or has a gap. cover is nil unless the run has counters. Once
// ctx has ended its result means nothing.
func argue(ctx context.Context, request *engine.Request, a *approach, run *record.Run, cover *tickets.Cover, horizon int32) *gap {
	layout, assumed, reviews := newLayout(run), newAssumptions(a), reviewsOf(run.Events.Last())
	mostPasses := 8 + min(200, 1<<20/int(run.Events.Last()+1))
	for passes, restarts := 1, 0; ; {
		p := newPass(run, layout, assumed, horizon)
		p.cover, p.seats = cover, map[int32]seat{}
		p.sketching, p.parallel = passes == 1 && !assumed.hasGuesses(), request.Workers > 1 && len(run.Threads) >= manyThreads
		if passes == 1 {
			p.reviews = reviews
		}
		request.Gauge.Begin(fmt.Sprint("pass ", passes), int64(run.Events.Last()))
		if !p.walk(ctx, request.Gauge) {
			request.Count("prove.guessing", 1)
			if restarts++; restarts > mostRestarts {
				assumed, reviews = newAssumptions(a), nil
			}
			continue
		}
		found, settled := p.conclude(ctx, request, passes == mostPasses)
		switch {
		case !settled:
			passes++
		case found == nil || !assumed.hasGuesses() || ctx.Err() != nil:
			return found
		default: // the gap may be due to a guess that assumes too little
			assumed, reviews, passes = newAssumptions(a), nil, 1
		}
	}
}

// conclude returns the gap of a pass that has been made, if it has one, and says whether that settles the argument.
func (p *pass) conclude(ctx context.Context, request *engine.Request, last bool) (found *gap, settled bool) {
	request.Count("prove.passes", 1)
	request.Count("prove.sketching", p.leftOut)
	request.Count("prove.horizon", p.space.Forgotten)
	switch {
	case p.gap != nil || ctx.Err() != nil:
		return p.withSuspects(p.gap), true
	case p.justify() && p.leftOut == 0:
		return p.withSuspects(cmp.Or(unfinished(p.run), p.checkResidency())), true
	case !last:
		return nil, false
	}
	at := p.run.StateAt(1)
	if len(p.watches) > 0 {
		at = p.run.StateAt(p.watches[len(p.watches)-1].until)
	}
	return &gap{at: at, reason: "it does not settle which writes the waits may see"}, true
}

func unfinished(run *record.Run) *gap {
	if run.Finished && !run.FinishFails {
		return nil
	}
	return &gap{at: run.Blocked, reason: "the one run stops here", late: run.MissedPhases()}
}

// horizonOf guesses how long an event stays worth remembering: several times the longest wait, in the run, between two
// steps on the same memory. In a pipeline that keeps the clocks as small as a rank's neighbourhood. It returns 0 where
// there is nothing to gain.
func horizonOf(run *record.Run) int32 {
	const margin = 4
	if len(run.Threads) < manyThreads || run.Program.HasShared { // S5 asks about old events
		return 0
	}
	longest := int32(len(run.Threads))
	for i := range run.Conflicts.Last() {
		c := run.Conflicts.At(i + 1)
		longest = max(longest, c.Later-c.Earlier)
	}
	for w := range run.Writes.All {
		if w.Index > 0 {
			longest = max(longest, w.Time-w.Chain.Writes[w.Index-1].Time)
		}
	}
	if longest > run.Events.Last()/(2*margin) {
		return 0
	}
	return margin * longest
}
