package checker

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/naive"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/checker/internal/sample"
	"github.com/fencepost/fencepost/checker/internal/search"
	"github.com/fencepost/fencepost/internal/memory"
	"github.com/fencepost/fencepost/protocol"
)

var engines = map[Engine]engine.Func{Search: search.Run, Prove: prove.Run, Sample: sample.Run, Naive: naive.Run}

// run is one check, which may try several engines.
type run struct {
	protocol *protocol.Protocol
	goal     engine.Goal
	options  Options
	// progress keeps two watchers from reporting at once.
	progress  sync.Mutex
	addresses memory.Addresses
	// gauge has the phase and the effort of the engines, one after another.
	gauge engine.Gauge
	// sampler is set while one is at work.
	sampler atomic.Pointer[sampler]
	// timeLimit is the cause of stopping at Options.Timeout.
	timeLimit error
	// explored is the program in which the last engine has found a long schedule, if it has.
	explored *machine.Program
	// hunted is as Result.Hunted.
	hunted bool
	// judged is as Result.Judged.
	judged atomic.Bool
	// revision is what a thread has found untrue of the draft.
	revision string
}

func newRun(p *protocol.Protocol, goal engine.Goal, options Options) *run {
	options.Engine = cmp.Or(options.Engine, Auto)
	options.Workers = cmp.Or(options.Workers, runtime.GOMAXPROCS(0))
	if options.MaxMemory == 0 {
		options.MaxMemory = memory.DefaultLimit()
	}
	return &run{
		protocol: p, goal: goal, options: options,
		timeLimit: fmt.Errorf("reached the time limit of %s: raise --timeout or the case's timeout, or check smaller params", options.Timeout),
	}
}

// program returns a fresh program, so that what one engine has explored cannot sway another.
func (r *run) program() *machine.Program {
	program, _ := machine.New(r.protocol) // guarded has seen it succeed
	return program
}

// programFor returns a program to replay a schedule on. That is a fresh one, unless the engine's has the many states of a long schedule.
func (r *run) programFor(schedule []model.Step) *machine.Program {
	explored := r.explored
	if r.explored = nil; explored != nil && len(schedule) > longSchedule && !explored.Interrupted() {
		return explored
	}
	return r.program()
}

const longSchedule = 1 << 14

func (r *run) request(program *machine.Program) engine.Request {
	o := r.options
	return engine.Request{
		Program: program, Goal: r.goal, Workers: o.Workers, Seed: o.Seed, MaxStates: o.MaxStates, MaxMemory: o.MaxMemory,
		Stats: o.Stats,
	}
}

func (r *run) withTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, timeout, r.timeLimit)
}

func (r *run) decide(ctx context.Context) (engine.Outcome, Engine, error) {
	switch by := r.options.Engine; {
	case by != Auto && engines[by] == nil:
		return engine.Outcome{}, by, fmt.Errorf("%q is not an engine", by)
	case r.protocol.Bundled:
		outcome, by := r.decideBundled(ctx)
		return outcome, by, nil
	case r.options.Hunt > 0:
		outcome, by := r.hunt(ctx)
		return outcome, by, nil
	case by == Auto:
		defer r.sampler.Store(nil)
		outcome, by := r.auto(ctx, r.startSampler(ctx))
		return outcome, by, nil
	default:
		return r.watched(ctx, by, nil), by, nil
	}
}

func settled(outcome engine.Outcome) bool {
	return outcome.Verdict != protocol.Unknown && outcome.Reason == ""
}
