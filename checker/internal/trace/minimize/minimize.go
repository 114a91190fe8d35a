// Package minimize shortens a run that ends in a violation, and orders its steps to tell the story. Every candidate
// is run on the model, and the work is counted in steps, so the result depends on the schedule alone.
package minimize

import (
	"context"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/model"
)

const (
	// The passes may take about baseBudget steps and budgetRuns times the run's length, up to largestBudget.
	baseBudget, budgetRuns, largestBudget = 4000, 100, 1 << 18
	// settleBudget bounds the steps from a state that hangs to one where all can see that it does.
	settleBudget = 1 << 23
)

type minimizer struct {
	ctx    context.Context
	best   *Run
	wants  func(*model.Violation) bool
	budget int
}

// Shrink minimizes a run. It keeps the verdict, and whatever wants (which may be nil) asks of the violation.
// If ctx ends, it returns the best run so far.
func Shrink(ctx context.Context, run *Run, wants func(*model.Violation) bool) *Run {
	verdict, message := run.Violation.Verdict, run.Violation.Message
	z := &minimizer{ctx: ctx, best: Settle(ctx, run), budget: settleBudget}
	z.wants = func(v *model.Violation) bool {
		return v.Verdict == verdict && (v.Message == message || wants == nil || wants(v))
	}
	z.pastFirstLaunches()
	if cut := z.best.sliced(); !z.best.IsVast() || len(cut) < len(z.best.Events)/2 {
		z.improve(cut)
	}
	if z.best.IsVast() {
		return z.best
	}
	z.dropIdleLoads()
	z.budget = min(baseBudget+budgetRuns*len(z.best.Events), largestBudget)
	for improved := true; improved && z.working(); {
		before := z.best
		for _, pass := range passes {
			reserve := max(z.budget, 0) / 2 // so that a pass that gets nowhere leaves some for the rest
			z.budget -= reserve
			pass(z)
			z.budget += reserve
		}
		improved = z.best != before
	}
	z.budget = settleBudget
	z.swapRace()
	z.fewerSwitches()
	return z.best
}

// IsVast reports whether the run is too long to take again only so that it reads better. Few of its steps will be shown.
func (r *Run) IsVast() bool { return len(r.Events) > largestBudget/2 }

// working reports whether there is budget for another attempt. One on a run that must go all the way cannot end early.
func (z *minimizer) working() bool {
	return z.budget > 0 && z.ctx.Err() == nil && (!z.best.whole() || z.budget > len(z.best.Events))
}

// cost orders runs by the first launches that they are stuck at, then by their ranks, threads, steps, stale values and
// results of choose.
type cost [6]int

func (r *Run) cost(p plan) cost {
	ranks, threads := make([]bool, r.State.Program().World.PEs), make([]bool, r.State.Count(model.ThreadAgent))
	c := cost{len(r.stuckLaunches())}
	count := func(total *int, seen *bool) {
		if !*seen {
			*total, *seen = *total+1, true
		}
	}
	for _, item := range p {
		e := &r.Events[item.event]
		if e.Actor.Kind == model.ThreadAgent {
			count(&c[1], &ranks[e.Agent.PE])
			count(&c[2], &threads[e.Actor.Index])
		}
		if c[3]++; e.Stale {
			c[4]++
		} else if e.Actor.Kind == model.ThreadAgent && e.Cell == nil {
			c[5] += int(e.Choice)
		}
	}
	return c
}

func (c cost) compare(other cost) int { return slices.Compare(c[:], other[:]) }

// improve tries a plan over the best run. It keeps the outcome, cut to what its violation depends on, if that costs less.
func (z *minimizer) improve(p plan) bool {
	if z.best.isAll(p) {
		return false
	}
	run := z.attempt(z.best, p)
	if run == nil {
		return false
	}
	bar := z.best.cost(z.best.all())
	cut := run.sliced()
	if run.cost(cut).compare(bar) >= 0 {
		return false
	}
	if !run.isAll(cut) {
		if shorter := z.attempt(run, cut); shorter != nil {
			run = shorter
		}
	}
	if run.cost(run.all()).compare(bar) >= 0 {
		return false
	}
	z.best = run
	return true
}

// rearrange tries a plan over the best run, and keeps the outcome if it costs no more.
func (z *minimizer) rearrange(p plan) bool {
	if z.best.isAll(p) {
		return true
	}
	run := z.attempt(z.best, p)
	if run == nil || run.cost(run.all()).compare(z.best.cost(z.best.all())) > 0 {
		return false
	}
	z.best = run
	z.improve(run.sliced())
	return true
}
