package checker

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/memory"
	"github.com/fencepost/fencepost/protocol"
)

const (
	memoryInterval   = 10 * time.Millisecond
	progressInterval = 200 * time.Millisecond
)

// every calls f on another goroutine at each interval. It is not called after stop has returned.
func every(interval time.Duration, f func()) (stop func()) {
	stopped := make(chan struct{})
	var group sync.WaitGroup
	group.Go(func() {
		ticker := time.NewTicker(interval)
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
				f()
			}
		}
	})
	return func() {
		close(stopped)
		group.Wait()
	}
}

// watched runs an engine, while it keeps an eye on the heap and reports progress. makeRoom, if not nil, is tried before
// the engine is stopped for memory, and reports whether it freed any.
func (r *run) watched(ctx context.Context, by Engine, makeRoom func() bool) engine.Outcome {
	ctx, stop := r.withinMemory(ctx, makeRoom)
	defer stop()
	var states atomic.Int64
	request := r.request(r.program())
	request.Progress, request.Gauge = states.Store, &r.gauge
	r.gauge.Begin("", 0) // an engine need not have phases
	defer r.reporting(by, &r.gauge, &states)()
	keepRunning := context.AfterFunc(ctx, request.Program.Interrupt)
	outcome := engines[by](ctx, request)
	if !keepRunning() { // the threads may have been cut short, which proves nothing
		outcome = cutShort(ctx, outcome)
	}
	if r.explored = nil; len(outcome.Schedule) > longSchedule && settled(outcome) {
		r.explored = request.Program
	}
	return outcome
}

// withinMemory returns a context that ends when the heap is full.
func (r *run) withinMemory(ctx context.Context, makeRoom func() bool) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := every(memoryInterval, func() {
		if ctx.Err() == nil && r.outOfMemory() && (makeRoom == nil || !makeRoom()) {
			cancel(errors.New(engine.TooMuchMemory(r.options.MaxMemory)))
		}
	})
	return ctx, func() {
		cancel(nil)
		stop()
	}
}

func (r *run) outOfMemory() bool { return memory.Full(r.options.MaxMemory) || r.addresses.RunningOut() }

// cutShort gives the true cause of an outcome that an interrupt may have shaped. A violation stands: the model has yet to confirm it.
func cutShort(ctx context.Context, outcome engine.Outcome) engine.Outcome {
	cause := context.Cause(ctx).Error()
	if strings.HasSuffix(outcome.GaveUp, machine.Stopped) {
		outcome.GaveUp = ""
	}
	switch {
	case outcome.Verdict == protocol.OK:
		return engine.Stopped(ctx, outcome.States)
	case outcome.Reason != "" && !strings.Contains(outcome.Reason, cause):
		outcome.Reason = cause
	}
	return outcome
}

// phase reports a phase outside the engines as the check's progress, until end is called. The gauge can say how much of
// total is done, or begin a further phase.
func (r *run) phase(by Engine, name string, total int64) (gauge *engine.Gauge, end func()) {
	gauge = &engine.Gauge{}
	gauge.Begin(name, total)
	return gauge, r.reporting(by, gauge, &atomic.Int64{})
}

// reporting calls Options.Progress with what the gauge says, until end is called.
func (r *run) reporting(by Engine, gauge *engine.Gauge, states *atomic.Int64) (end func()) {
	if r.options.Progress == nil {
		return func() {}
	}
	return every(progressInterval, func() {
		p := Progress{Engine: by, States: states.Load(), Memory: memory.Heap()}
		p.Phase, p.Fraction = gauge.Phase()
		if s := r.sampler.Load(); s != nil {
			if p.Runs = s.runs.Load(); r.options.Hunt > 0 { // its time says how far a hunt has come, whichever engine has the turn
				p.Engine, p.States = Sample, s.steps.Load()
				p.Phase, p.Fraction = engine.Hunting, min(1, time.Since(s.start).Seconds()/r.options.Hunt.Seconds())
			}
		}
		r.progress.Lock()
		defer r.progress.Unlock()
		r.options.Progress(p)
	})
}
