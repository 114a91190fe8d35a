package checker

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/protocol"
)

var errHuntOver = errors.New("the time of the hunt is up")

// hunt is a check that lasts Options.Hunt at most. It sets r.hunted if sample had all that time, and could go everywhere.
func (r *run) hunt(ctx context.Context) (engine.Outcome, Engine) {
	ctx, cancel := context.WithTimeoutCause(ctx, r.options.Hunt, errHuntOver)
	defer cancel()
	by := r.options.Engine
	if by != Auto && by != Sample {
		outcome := r.watched(ctx, by, nil)
		if !settled(outcome) {
			outcome.Reason += fmt.Sprintf("; %s makes no random runs, so the hunt needs --engine auto or sample", by)
		}
		return outcome, by
	}

	s := r.startSampler(ctx)
	defer r.sampler.Store(nil)
	var outcome engine.Outcome
	if by == Auto {
		outcome, by = r.auto(ctx, s)
	} else {
		outcome = s.alone(ctx)
	}
	switch {
	case settled(outcome):
	case s.Over():
		outcome.Reason = "the hunt ended early: " + engine.TooManyStates(r.options.MaxStates)
	case !r.isEndOfHunt(s.stoppedBy):
		outcome.Reason = "the hunt ended early: " + s.stoppedBy.Error()
	case outcome.GaveUp != "":
		outcome.Reason = "the hunt could not go past " + outcome.GaveUp
	case !s.Stepped():
		outcome.Reason = fmt.Sprintf("a hunt of %s is too short to take a step: give it more time", r.options.Hunt)
	default:
		r.hunted, outcome.Reason = true, fmt.Sprintf("hunted for %s: %s", r.options.Hunt, s.Summary())
		if s.Runs() == 0 {
			outcome.Reason += ", but no run had time to end"
		}
	}
	return outcome, by
}

// isEndOfHunt allows for a time limit that is as long as the hunt, and was set a moment before it.
func (r *run) isEndOfHunt(cause error) bool {
	return errors.Is(cause, errHuntOver) || errors.Is(cause, r.timeLimit) && r.options.Timeout >= r.options.Hunt
}

func (o Options) expectsOK() bool {
	return len(o.Expect) == 0 || slices.Contains(o.Expect, protocol.OK)
}
