// Package sample tries seeded runs under several strategies. It can find a violation, but never says ok.
package sample

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
)

// How hard to try when no limit says. A short program has few schedules, so it gets fewer runs.
const (
	defaultSteps = 2_000_000
	fewestRuns   = 2_000
	runsPerStep  = 20
)

// finding is a violation, and the step of its run that met it.
type finding struct {
	violation *model.Violation
	at        *machine.Node
	schedule  []model.Step
	steps     int64
}

// result is what a run has come to so far.
type result struct {
	steps    int64
	findings []finding
	// ended says that the run will take no more steps, and settled that it has the wanted violation.
	ended, settled bool
}

// attempt is a run that has not been added up yet. Its run is nil before it starts, and after it has ended.
type attempt struct {
	result
	run *run
}

// Campaign makes runs, and can be paused at any step. It adds them up in the order of their numbers, so that the outcome
// depends on neither the workers nor the pauses.
type Campaign struct {
	request  engine.Request
	findings engine.Findings

	runs, steps, longest int64
	// budget bounds the steps. Short of it, the campaign ends when it has done enough and has taken atLeast steps.
	budget, atLeast int64
	timed           bool
	// pending holds the runs from number runs on.
	pending []attempt
}

// NewCampaign returns a campaign that has made no run. A timed one goes on past the default number of steps. It has no
// use for the request's Program and Workers, which Play takes.
func NewCampaign(request engine.Request, timed bool) *Campaign {
	request.Program = nil
	c := &Campaign{request: request, findings: engine.Findings{Goal: request.Goal}, budget: request.MaxStates, timed: timed}
	if c.budget == 0 {
		c.budget = math.MaxInt64
	}
	return c
}

// Run samples until it has the wanted violation or has spent its effort. Its states are the steps of all the runs.
func Run(ctx context.Context, request engine.Request) engine.Outcome {
	_, timed := ctx.Deadline()
	c := NewCampaign(request, timed)
	if request.MaxStates == 0 && !timed {
		c.budget = defaultSteps
	}
	request.Gauge.Begin(Phase, 0)
	for !c.Over() && ctx.Err() == nil {
		// The pauses let it report progress in a long run.
		turn, cancel := context.WithTimeout(ctx, 100*time.Millisecond)
		c.Play(turn, request.Program, request.Workers)
		cancel()
	}
	return c.Outcome(context.Cause(ctx))
}

// Phase is the name of what a campaign does.
const Phase = "sampling"

// Extend makes the campaign take at least that many steps, within Request.MaxStates, even if it was over.
func (c *Campaign) Extend(steps int64) { c.atLeast = max(c.atLeast, steps) }

// Limit ends the campaign after that many steps at most.
func (c *Campaign) Limit(steps int64) { c.budget = min(c.budget, steps) }

// Settled reports whether the wanted violation, or a fault in the protocol's own code, has been found.
func (c *Campaign) Settled() bool { return c.findings.Settled() }

// Over reports whether Play has nothing more to do.
func (c *Campaign) Over() bool {
	enough := c.runs >= max(fewestRuns, runsPerStep*c.longest) || !c.timed && c.steps >= defaultSteps
	return c.Settled() || c.steps >= c.budget || c.request.MaxStates == 0 && enough && c.steps >= c.atLeast
}

// Runs returns the number of runs that have ended.
func (c *Campaign) Runs() int64 { return c.runs }

// Steps returns how far one worker would have come. Once the campaign is settled, that is the step that settled it.
func (c *Campaign) Steps() int64 {
	if len(c.pending) == 0 || c.Over() {
		return c.steps
	}
	return c.steps + c.pending[0].steps
}

// Play goes on until the campaign is over or ctx ends. The program must be the same as last time, or else follow Forget.
func (c *Campaign) Play(ctx context.Context, program *machine.Program, workers int) {
	for c.addEnded(); !c.Over() && ctx.Err() == nil && !program.Interrupted(); c.addEnded() {
		c.plan(workers)
		c.playPending(ctx, program, workers)
	}
}

// Forget lets go of the states of the runs in hand, which Play will start again.
func (c *Campaign) Forget() {
	for i := range c.pending {
		if c.pending[i].run != nil {
			c.pending[i] = attempt{}
		}
	}
}

// soFar counts the runs in hand too, as far as they have come.
func (c *Campaign) soFar() *Campaign {
	all := *c
	for _, a := range c.pending {
		all.add(a.result)
	}
	return &all
}

// Stepped reports whether any run has ended, or has got beyond its start.
func (c *Campaign) Stepped() bool { return c.runs > 0 || c.Steps() > 1 }

// Summary says how much sampling has not found the wanted violation.
func (c *Campaign) Summary() string {
	all := c.soFar()
	if len(c.request.Goal.Kinds) > 0 {
		return fmt.Sprintf("sampled %d runs (%d steps) without finding it", all.runs, all.steps)
	}
	return fmt.Sprintf("sampled %d runs (%d steps) and found no violation", all.runs, all.steps)
}

// Outcome returns what has been found. cause is what stopped the campaign, if anything did.
func (c *Campaign) Outcome(cause error) engine.Outcome {
	why := "sampling proves nothing, and --max-states sets how many steps it takes"
	if cause != nil {
		why = cause.Error()
	}
	all := c.soFar()
	outcome := all.findings.Cut(all.steps, c.Summary()+"; "+why)
	outcome.Runs = all.runs
	return outcome
}

func (c *Campaign) addEnded() {
	for len(c.pending) > 0 && c.pending[0].ended && !c.Over() {
		c.add(c.pending[0].result)
		c.pending[0], c.pending = attempt{}, c.pending[1:]
	}
	c.request.Progress(c.Steps())
}

func (c *Campaign) add(r result) {
	if c.Over() || r.steps == 0 {
		return
	}
	left := c.budget - c.steps
	r.steps = min(r.steps, left)
	for _, f := range r.findings {
		if f.steps <= left {
			c.findings.Add(f.violation, f.at, f.schedule)
		}
	}
	c.runs, c.steps, c.longest = c.runs+1, c.steps+r.steps, max(c.longest, r.steps)
}

// plan takes on as many runs as keep the workers busy for a while.
func (c *Campaign) plan(workers int) {
	const stepsPerWorker = 20_000
	count := int64(workers)
	if c.runs > 0 {
		count = max(count, min(count*stepsPerWorker, c.budget-c.steps)/(c.steps/c.runs))
	}
	c.pending = append(c.pending, make([]attempt, max(0, int(count)-len(c.pending)))...)
}

// playPending takes the runs in hand to their ends, or as far as they get before ctx ends.
func (c *Campaign) playPending(ctx context.Context, program *machine.Program, workers int) {
	var next, last atomic.Int64 // last is the first run that has settled the check: those after it do not count
	last.Store(int64(len(c.pending) - 1))
	if i := slices.IndexFunc(c.pending, func(a attempt) bool { return a.settled }); i >= 0 {
		last.Store(int64(i))
	}
	work := func() {
		for i := next.Add(1) - 1; i <= last.Load() && ctx.Err() == nil; i = next.Add(1) - 1 {
			a := &c.pending[i]
			if a.ended {
				continue
			}
			if a.run == nil {
				a.run = newRun(program, c.request, c.runs+i)
			}
			if a.result = a.run.play(c.budget-c.steps, func() bool { return ctx.Err() != nil || i > last.Load() }); a.ended {
				a.run = nil
			}
			for seen := last.Load(); a.settled && i < seen && !last.CompareAndSwap(seen, i); {
				seen = last.Load()
			}
		}
	}
	var group sync.WaitGroup
	for range workers - 1 {
		group.Go(work)
	}
	work()
	group.Wait()
}
