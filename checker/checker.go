// Package checker decides whether any schedule of a protocol fails.
package checker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/explain"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

// Engine is a way of checking.
type Engine string

// The engines. One that cannot decide gives protocol.Unknown.
const (
	Auto   Engine = "auto"   // Prove, then Search, with Sample beside both
	Search Engine = "search" // every schedule, with reductions
	Prove  Engine = "prove"  // one run, and an argument that it stands for all
	Sample Engine = "sample" // seeded random runs: finds violations, never says OK
	Naive  Engine = "naive"  // every schedule, with no reduction
)

// Options adjusts a check. The zero value expects OK, uses every core and has no limit but the machine's memory.
type Options struct {
	Engine Engine
	// Expect lists the verdicts that pass. The check goes on past violations of other kinds, and past those whose
	// message does not contain Match.
	Expect []protocol.Verdict
	Match  string

	// Hunt, if set, is for a size that cannot be settled. The check lasts that long at most, and gives most of the time to
	// Sample. If it finds nothing, the verdict is Unknown, and passes where OK would.
	Hunt time.Duration

	Workers   int
	Seed      uint64
	Timeout   time.Duration
	MaxStates int64
	// MaxMemory bounds the heap of the whole process, in bytes.
	MaxMemory int64
	// Progress is called from another goroutine a few times a second, and never after Check has returned.
	Progress func(Progress)
	// Stats is given amounts to add to named counters of what the engines' heuristics did. The names may change.
	Stats func(name string, n int64)
}

// Progress says how far a check has come.
type Progress struct {
	Engine         Engine
	States, Memory int64
	// Phase says in a word or two what is being done, such as "recording" or "pass 2". The names may change.
	Phase string
	// Fraction is the part of the phase that is done, or 0 if that is not known.
	Fraction float64
	// Runs counts the random runs that have ended, beside Engine or by it, under Auto and in a hunt.
	Runs int64
}

// Result is the outcome of a check.
type Result struct {
	// Verdict is the expected violation if there is one, and else the first that the engine met.
	Verdict protocol.Verdict
	// Passed is true if the verdict is as expected. Unknown passes only after a hunt.
	Passed bool
	// Hunted is true if a hunt had all its time, and neither found the violation that it looked for nor ruled it out.
	Hunted bool
	// Runs counts the runs that Sample made, unless another engine settled the check.
	Runs int64
	// Engine is the one that gave the verdict.
	Engine Engine
	States int64
	// Reason explains an Unknown. Beside an unexpected violation, it says why the expected one is not ruled out.
	Reason string
	// Trace is the minimized counterexample of a violation.
	Trace *counterexamples.Trace
	// Judged is true if the protocol's Object was applied to any operation.
	Judged bool
}

// Check checks a protocol. Reaching a limit, or the end of ctx, gives Unknown and no error. An error means that the
// protocol or the options are at fault.
func Check(ctx context.Context, p *protocol.Protocol, options Options) (Result, error) {
	goal, err := options.goal()
	if err != nil {
		return Result{}, err
	}
	run := newRun(p, goal, options)
	if run.protocol, err = guarded(p, &run.judged); err != nil {
		return Result{}, err
	}
	ctx, cancel := run.withTimeout(ctx, options.Timeout)
	defer cancel()
	if p.Drafter != nil {
		return run.checkDrafts(ctx)
	}
	return run.check(ctx)
}

func (r *run) check(ctx context.Context) (Result, error) {
	outcome, by, err := r.decide(ctx)
	if err != nil {
		return Result{}, err
	}
	result := Result{Verdict: outcome.Verdict, Engine: by, States: outcome.States, Reason: outcome.Reason, Judged: r.judged.Load()}
	result.Hunted, result.Runs = r.hunted, outcome.Runs
	switch outcome.Verdict {
	case protocol.OK:
		if err := needOperations(r.protocol, result.Judged); err != nil {
			return Result{}, err
		}
		result.Passed = r.options.expectsOK()
	case protocol.Unknown:
		result.Passed = result.Hunted && r.options.expectsOK()
	default:
		_, end := r.phase(by, "minimizing the trace", 0)
		defer end()
		return r.confirm(ctx, outcome.Schedule, result)
	}
	return result, nil
}

// confirm replays an engine's schedule on the model, and turns it into a trace.
func (r *run) confirm(ctx context.Context, schedule []model.Step, result Result) (Result, error) {
	goal := r.goal
	run, err := minimize.Follow(r.programFor(schedule), schedule)
	if err == nil && r.protocol.Bundled {
		run = minimize.Settle(ctx, run)
	}
	switch {
	case err != nil || run.Violation.Verdict != result.Verdict:
		result.Reason = fmt.Sprintf("%s found a %s that the model does not confirm", result.Engine, result.Verdict)
		result.Verdict = protocol.Unknown
		return result, nil //nolint:nilerr // the protocol is not at fault
	case result.Verdict == protocol.Hang && r.protocol.Bundled && !run.State.StuckWithin(model.LongestSpin):
		result.Verdict, result.Reason = protocol.Unknown, "threads go round for ever in lockstep, but may get out if they fall out of step"
		return result, nil
	case result.Verdict == "":
		at, _ := run.State.Find(schedule[run.State.Clock()].Agent)
		if failure := run.State.Node(at).Op.Failure; failure != nil && failure.Revision != "" {
			r.revision = failure.Revision
			return result, nil
		}
		return Result{}, errors.New(engine.At(run.State.Node(at).Site(), run.Violation.Message))
	}
	wanted := goal.Wants(run.Violation)
	result.Passed = wanted && len(goal.Kinds) > 0
	result.Trace, err = explain.Explain(minimize.Shrink(ctx, run, func(v *model.Violation) bool { return goal.Wants(v) == wanted }))
	return result, err
}
