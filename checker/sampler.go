package checker

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/sample"
)

const (
	// headStart spares a small check the cost of sampling.
	headStart = 50 * time.Millisecond
	turnTime  = 20 * time.Millisecond
	// A violation waits to see whether another comes before it by quotaAt. It waits until the check has taken a quarter
	// as long again, or leastPatience if that is later.
	leastPatience = 2 * time.Second
)

// sampler runs one campaign of sample through a whole check: in turns beside the other engines, and alone after them.
// One goroutine at a time may call its methods, apart from yield.
type sampler struct {
	*sample.Campaign
	run *run
	// program is nil until it is needed, and after release.
	program *machine.Program
	// start is when the engines began, and used is the time of all its turns since.
	start time.Time
	used  time.Duration
	// endOfPatience is fixed by its first call, which is when some engine has a violation.
	endOfPatience func() time.Time
	// rests says that it has had its share of the memory, for as long as a proof holds.
	rests bool
	// stoppedBy is what ended alone, if the campaign was not over.
	stoppedBy error
	// turn is locked while the other engine should wait.
	turn sync.RWMutex
	// steps and runs are for reports of progress.
	steps, runs atomic.Int64
}

func (r *run) startSampler(ctx context.Context) *sampler {
	s := &sampler{run: r, start: time.Now()}
	s.endOfPatience = sync.OnceValue(func() time.Time { return s.start.Add(max(leastPatience, time.Since(s.start)*5/4)) })
	request := r.request(nil)
	request.Progress = s.steps.Store
	_, timed := ctx.Deadline()
	if s.Campaign = sample.NewCampaign(request, timed); r.options.Hunt > 0 {
		s.Extend(math.MaxInt64)
	}
	r.gauge.Yield = s.yield
	r.sampler.Store(s)
	return s
}

// allowance is the time that sample should have had by now. The more runs have found nothing, the less the next are worth.
// A proof that still holds gets nearly all the time, since it soon ends one way or the other; if it fails, sample
// gets the rest of its share then.
func (s *sampler) allowance(beside Engine, elapsed time.Duration) time.Duration {
	const (
		runsAtHalf = 64
		// firstLook is enough for a bug that any run shows early.
		firstLook = 150 * time.Millisecond
	)
	half, least := elapsed/2, elapsed/10
	share := max(least, time.Duration(float64(half)*math.Sqrt(runsAtHalf/float64(max(runsAtHalf, s.Runs())))))
	phase, _ := s.run.gauge.Phase()
	switch hunt, proving := s.run.options.Hunt > 0, beside == Prove && phase != engine.Hunting; {
	case hunt && proving:
		return half
	case hunt:
		return elapsed - least
	case proving && s.isLarge():
		s.release()
		s.rests = true
		return 0
	case proving && s.rests:
		return 0
	case proving:
		return min(share, max(least, firstLook))
	}
	return share
}

// isLarge reports whether sample has begun to take the memory that a long proof needs: for the transitions that it has
// seen, or for the state of a first run that goes on and on.
func (s *sampler) isLarge() bool {
	const mostNodes, mostSteps = 1 << 16, 1 << 15
	return s.program != nil && (s.program.Nodes() > mostNodes || s.Runs() == 0 && s.Steps() > mostSteps)
}

// yield makes the other engine wait for the end of a turn.
func (s *sampler) yield() {
	s.turn.RLock()
	defer s.turn.RUnlock()
}

// takeTurns samples beside an engine until that or ctx ends, or until it has won: it has a violation to report in place
// of any that the engine may yet find. The turns go by the clock, so no engine can hold them back.
func (s *sampler) takeTurns(ctx context.Context, beside Engine, engineEnded <-chan struct{}) (won bool) {
	r := s.run
	for ctx.Err() == nil {
		select {
		case <-engineEnded:
			return false
		default:
		}
		quota, elapsed := quotaAt(r.gauge.Effort()), time.Since(s.start)
		s.Extend(quota)
		switch {
		case s.Settled() && (s.Steps() <= quota || time.Now().After(s.endOfPatience())):
			return true
		case s.Over() || elapsed < headStart || s.used > s.allowance(beside, elapsed):
			select {
			case <-ctx.Done():
			case <-engineEnded:
			case <-time.After(turnTime / 2):
			}
		case beside == Prove && r.options.Workers > 1: // a proof leaves a core idle for most of its time
			s.takeTurn(ctx, 1)
		default:
			s.turn.Lock()
			// The engine goes on in time even if a step of sample is slow.
			unlock := sync.OnceFunc(s.turn.Unlock)
			timer := time.AfterFunc(2*turnTime, unlock)
			s.takeTurn(ctx, r.options.Workers)
			timer.Stop()
			unlock()
		}
	}
	return false
}

// catchUp samples as far as the quota of an engine that has found a violation, and reports whether it has won.
func (s *sampler) catchUp(ctx context.Context) (won bool) {
	ctx, stop := s.run.withinMemory(ctx, nil)
	defer stop()
	quota := quotaAt(s.run.gauge.Effort())
	for s.Extend(quota); !s.Over() && s.Steps() <= quota && ctx.Err() == nil; {
		s.takeTurn(ctx, s.run.options.Workers)
	}
	return s.Settled() && s.Steps() <= quota
}

// alone samples until the campaign is over or reaches a limit.
func (s *sampler) alone(ctx context.Context) engine.Outcome {
	r := s.run
	r.gauge.Begin(sample.Phase, 0)
	defer r.reporting(Sample, &r.gauge, &s.steps)()
	s.Extend(quotaAt(r.gauge.Effort()))
	for {
		before := s.Runs()
		roomy, stop := r.withinMemory(ctx, nil)
		for !s.Over() && roomy.Err() == nil {
			s.takeTurn(roomy, r.options.Workers)
		}
		s.stoppedBy = context.Cause(roomy)
		stop()
		outcome := s.Outcome(s.stoppedBy)
		if s.Over() || ctx.Err() != nil || s.Runs() == before {
			return outcome
		}
		// The heap is full, perhaps only of the transitions that earlier runs have seen.
		if s.release(); r.outOfMemory() {
			return outcome
		}
	}
}

// takeTurn samples for a moment. The end of ctx cuts even a long step short, and then the runs in hand cannot go on.
func (s *sampler) takeTurn(ctx context.Context, workers int) {
	start := time.Now()
	if s.program == nil || s.program.Interrupted() {
		s.Forget()
		s.program = s.run.program()
	}
	defer context.AfterFunc(ctx, s.program.Interrupt)()
	turn, cancel := context.WithTimeout(ctx, turnTime)
	defer cancel()
	s.Play(turn, s.program, workers)
	s.used += time.Since(start)
	s.runs.Store(s.Runs())
}

// release gives up the memory of the runs in hand, and of the transitions that all the runs have seen.
func (s *sampler) release() {
	s.Forget()
	s.program = nil
}
