package checker

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/protocol"
)

// auto proves if it can, and otherwise searches. sample, which finds deep bugs sooner, takes turns beside both, and goes
// on alone if neither settles the check.
func (r *run) auto(ctx context.Context, s *sampler) (engine.Outcome, Engine) {
	proof, by := r.beside(ctx, Prove, s)
	if settled(proof) {
		return proof, by
	}
	last := proof
	if ctx.Err() == nil {
		if last, by = r.beside(ctx, Search, s); settled(last) {
			return last, by
		}
	}
	sampled := s.alone(ctx)
	outcome := last
	switch {
	case settled(sampled):
		return sampled, Sample
	case last.Verdict.IsViolation():
	case proof.Verdict.IsViolation():
		outcome, by = proof, Prove
	case sampled.Verdict.IsViolation():
		outcome, by = sampled, Sample
	case r.options.Hunt > 0:
		outcome, by = sampled, Sample
	case by == Search && !addsNothing(proof, outcome):
		outcome.Reason += " (" + proof.Reason + ")"
	}
	outcome.Runs, outcome.GaveUp = sampled.Runs, cmp.Or(sampled.GaveUp, last.GaveUp, proof.GaveUp)
	return outcome, by
}

// addsNothing reports whether a proof failed where a search was stopped too, or the search met what no engine can run.
func addsNothing(proof, search engine.Outcome) bool {
	place, _, _ := strings.Cut(proof.Reason, "no proof: ")
	return place != "" && strings.HasPrefix(search.Reason, place) || strings.Contains(search.Reason, "(X6)") || strings.Contains(search.Reason, "(X12)")
}

// beside runs an engine while the sampler takes turns, and returns the outcome of the one that comes first.
func (r *run) beside(ctx context.Context, by Engine, s *sampler) (engine.Outcome, Engine) {
	engineCtx, stopEngine := context.WithCancel(ctx)
	defer stopEngine()
	samplerCtx, stopSampler := context.WithCancel(ctx)
	defer stopSampler()
	var turns sync.WaitGroup
	var won, evicted bool
	engineEnded := make(chan struct{})
	turns.Go(func() {
		if won = s.takeTurns(samplerCtx, by, engineEnded); won {
			stopEngine()
		}
	})
	// Only the engine can say ok, so it has first claim on the memory, except in a hunt.
	outcome := r.watched(engineCtx, by, func() bool {
		if evicted || r.options.Hunt > 0 {
			return false
		}
		stopSampler()
		turns.Wait()
		s.release()
		evicted = true
		return true
	})
	close(engineEnded)

	contested := settled(outcome) && r.mayBeWanted(outcome.Verdict) && quotaAt(r.gauge.Effort()) > 0
	switch {
	case contested:
		defer time.AfterFunc(time.Until(s.endOfPatience()), stopSampler).Stop()
	case settled(outcome):
		stopSampler()
	}
	turns.Wait()
	if contested && !won {
		won = s.catchUp(samplerCtx)
	}
	// A violation outweighs a claim that there is none, even one that came first.
	if won || s.Settled() && settled(outcome) && !r.mayBeWanted(outcome.Verdict) {
		return s.Outcome(nil), Sample
	}
	return outcome, by
}

// mayBeWanted reports whether an engine with that verdict may have stopped at a violation, and so left others unseen.
func (r *run) mayBeWanted(verdict protocol.Verdict) bool {
	return verdict != protocol.OK && (verdict == "" || len(r.goal.Kinds) == 0 || slices.Contains(r.goal.Kinds, verdict))
}

// quotaAt is how many of sample's steps count as earlier than that effort of the other engines. Where both find a
// violation, this decides whose is reported, and the clock does not. A small check never reports sample's.
func quotaAt(effort int64) int64 {
	const smallEffort, effortPerStep = 1 << 17, 4
	if effort < smallEffort {
		return 0
	}
	return effort / effortPerStep
}
