package prove

import (
	"context"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// Half of the short runs get guesses, so that every test of this package tries both ways.
func init() {
	usual := reviewsOf
	reviewsOf = func(events record.Time) []record.Time {
		if events < leastToReview && events%2 == 0 {
			return []record.Time{events / 2, events * 3 / 4, events}
		}
		return usual(events)
	}
}

// RunWithTickets is Run without its hunts, which would hide a fault of the argument whenever they find the violation. It
// takes the argument for tickets wherever that applies, and then gives one state.
func RunWithTickets(ctx context.Context, request engine.Request) engine.Outcome {
	a := newApproach()
	run := record.Record(ctx, request.Program, record.Plan{})
	if !isWhole(run) {
		return engine.Undecided(0, "the run does not finish")
	}
	outcome := engine.Outcome{Verdict: protocol.OK}
	var found *gap
	if d := argueWithTickets(ctx, &request, a, run); d != nil {
		found, outcome.States = d.gap, 1
	} else {
		found = argue(ctx, &request, a, run, nil, 0)
	}
	if found != nil {
		outcome.Verdict, outcome.Reason = protocol.Unknown, refusal(found.at, found.reason)
	}
	return outcome
}

// RunWithoutHunts is Run that can only prove.
func RunWithoutHunts(ctx context.Context, request engine.Request) engine.Outcome {
	a := newApproach()
	a.withoutHunts = true
	return tryApproaches(ctx, request, a)
}
