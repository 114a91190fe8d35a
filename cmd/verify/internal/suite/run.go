package suite

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"time"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

// Options says how to run a plan.
type Options struct {
	// Check holds the engine, the workers, the seed and each case's limits.
	Check checker.Options
	Shard Shard
	// Stats fills in Entry.Stats.
	Stats bool
	// Release is the version of the program. Shards of different releases do not merge.
	Release string
	// Progress, if set, hears of long checks, perhaps from several goroutines.
	Progress func(Job, checker.Progress)
	// Done, if set, receives each entry as soon as it and all those before it are known. It may change the entry.
	Done func(*Entry)
}

// An outcome is a job's entry, or the error that kept it from having one.
type outcome struct {
	entry Entry
	model modelUse
	err   error
}

// Run checks the plan's jobs that fall to the shard. Once ctx is done, those that remain are unknown.
func Run(ctx context.Context, plan Plan, options Options) *Results {
	start := time.Now()
	options.Check.Workers = cmp.Or(options.Check.Workers, runtime.GOMAXPROCS(0))
	part := newPart(plan, options)
	results := &Results{Version: Version, Errors: plan.Errors, Part: part}

	var jobs []Job
	for index, job := range plan.Jobs {
		if index%part.Shard.Count == part.Shard.Index {
			jobs = append(jobs, job)
		}
	}
	var checked []checkedJob
	schedule(ctx, len(jobs), options.Check.Workers,
		func(ctx context.Context, task, workers int) (outcome, bool) {
			own := options
			own.Check.Workers = workers
			o := outcome{model: modelUsed} // unless the check gets far enough to tell
			o.entry, o.err = check(ctx, jobs[task], own, &o.model)
			// What stopped a check that shared the machine may not stop it alone.
			return o, o.err != nil || o.entry.Verdict != protocol.Unknown && o.entry.Reason == ""
		},
		func(task int, o outcome) {
			job := jobs[task]
			checked = append(checked, checkedJob{job, o.entry, o.model})
			if o.err != nil {
				problem := NewProblem(job.Spec.Path(), o.err)
				problem.Case = job.Name()
				results.Errors = append(results.Errors, problem)
				part.Broken = append(part.Broken, task*part.Shard.Count+part.Shard.Index)
				return
			}
			if options.Done != nil {
				options.Done(&o.entry)
			}
			results.Cases = append(results.Cases, o.entry)
		})

	part.Coverage = cover(ctx, plan, checked, options.Check)
	results.Interrupted = ctx.Err() != nil
	results.Seconds = time.Since(start).Seconds()
	results.conclude()
	return results
}

// conclude derives what depends on all the entries.
func (r *Results) conclude() {
	var warnings []Problem
	for i := range r.Cases {
		warnings = append(warnings, r.Cases[i].Warnings...)
	}
	if r.Part.Shard.Count == 1 {
		warnings = append(warnings, unreachedWarnings(r.Part.Coverage)...)
		r.Errors = append(r.Errors, idleModelErrors(r.Part.Coverage)...)
	}
	r.Errors, r.Warnings = distinct(r.Errors), distinct(warnings)
}

func check(ctx context.Context, job Job, options Options, model *modelUse) (entry Entry, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("internal error, please report it: %v", r)
		}
	}()
	entry = job.Entry()
	entry.Engine = cmp.Or(options.Check.Engine, checker.Auto)
	if ctx.Err() != nil {
		entry.Reason = "interrupted"
		return entry, nil
	}

	start := time.Now()
	p, err := job.Compile()
	if err != nil {
		return entry, err
	}
	if options.Progress != nil {
		options.Check.Progress = func(progress checker.Progress) { options.Progress(job, progress) }
	}
	own := options.Check
	own.Expect, own.Match = job.Case.Expect, job.Case.Match
	own.Hunt, own.Timeout = job.Case.Hunt, job.Case.TimeoutWithin(own.Timeout)
	if options.Stats {
		entry.Stats = map[string]int64{}
		own.Stats = func(name string, n int64) { entry.Stats[name] += n }
	}
	result, err := checker.Check(ctx, p, own)
	*model = useOfModel(p, result)
	if err != nil && ctx.Err() != nil {
		entry.Reason = "interrupted"
		return entry, nil
	} else if err != nil {
		return entry, err
	}
	elapsed := time.Since(start)
	entry.Verdict, entry.Passed, entry.Reason = result.Verdict, result.Passed, result.Reason
	entry.Engine, entry.States, entry.Seconds = result.Engine, result.States, elapsed.Seconds()
	entry.Counterexample, entry.Runs = result.Trace, result.Runs
	entry.Hunted = result.Passed && result.Verdict == protocol.Unknown
	if result.Trace != nil || !entry.Passed {
		entry.Command = job.command(options.Check)
	}

	switch {
	case result.Trace != nil:
		origin := &result.Trace.Origin
		origin.Spec, origin.Case, origin.Params = entry.File, entry.Case, entry.Defines
		if !entry.Passed {
			entry.Grade = grade(ctx, job, p.World.Memory, result.Trace, options.Check, elapsed)
		}
	case result.Verdict == protocol.OK && isIdle(job, p):
		entry.Warnings = []Problem{{
			File: entry.File, Line: entry.Line,
			Message: fmt.Sprintf("no thread does anything in case %s, so it proves nothing", job.Name()),
		}}
	}
	return entry, nil
}
