package suite

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

// ReplayOptions says what to expect of saved traces.
type ReplayOptions struct {
	// Fixed expects each bug to be gone. Otherwise each trace must reach its violation.
	Fixed bool
	// Build compiles the kernels whose saved PTX is missing or stale.
	Build bool
	// Check holds the limits of the fresh check that Fixed makes.
	Check    checker.Options
	Progress func(Job, checker.Progress)
	// Done receives each entry as soon as it is known.
	Done func(*Entry)
}

// Replay runs the saved traces under the paths again. Each is an entry.
func Replay(ctx context.Context, paths []string, options ReplayOptions) *Results {
	start := time.Now()
	files, problems := findJSON(paths)
	results := &Results{Version: Version, Errors: problems}
	for _, file := range files {
		entry, err := replayFile(ctx, file, options)
		if results.Interrupted = ctx.Err() != nil; results.Interrupted {
			break
		}
		if err != nil {
			results.Errors = append(results.Errors, replayProblem(file, err))
			continue
		}
		options.Done(&entry)
		results.Cases = append(results.Cases, entry)
	}
	results.Seconds = time.Since(start).Seconds()
	return results
}

func replayFile(ctx context.Context, file string, options ReplayOptions) (Entry, error) {
	start := time.Now()
	saved, err := counterexamples.Load(file)
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{
		File: file, Case: saved.Origin.Case, Params: map[string]json.RawMessage{}, Defines: saved.Origin.Params,
		Expect: []protocol.Verdict{saved.Verdict}, Verdict: protocol.Unknown, Engine: "replay",
		Command: "verify replay " + quotePath(file),
	}
	if options.Fixed {
		entry.Expect, entry.Command = []protocol.Verdict{protocol.OK}, "verify replay --fixed "+quotePath(file)
	}
	var job Job
	var p *protocol.Protocol
	switch {
	case saved.Origin.Spec != "":
		if job, p, err = CompileOrigin(saved.Origin, star.Options{Build: options.Build, Context: ctx}); err != nil {
			return Entry{}, err
		}
		entry.Params = job.Entry().Params
	case options.Fixed:
		return Entry{}, errors.New("the trace is of Go code, which verify cannot load to see a fix: use checkertest.Replay")
	default:
		entry.Reason = "checked from the operations recorded in the trace, not from the Go code that made them"
	}

	trace, err := checker.Replay(ctx, saved, p)
	if difference, differs := errors.AsType[*checker.Difference](err); differs {
		entry.Differs, entry.Reason, err = true, difference.Error(), nil
		if options.Fixed {
			err = entry.recheck(ctx, job, p, saved, options)
		}
	} else if err == nil {
		entry.Counterexample, entry.Verdict, entry.Passed = trace, trace.Verdict, !options.Fixed
		entry.StillFails = options.Fixed || p != nil && !slices.Contains(job.Case.Expect, trace.Verdict)
	}
	entry.Seconds = time.Since(start).Seconds()
	return entry, err
}

// recheck looks for the bug of a trace that no longer reproduces, since any edit may derail one run and leave the bug.
func (e *Entry) recheck(ctx context.Context, job Job, p *protocol.Protocol, saved *counterexamples.Trace, options ReplayOptions) error {
	hunt := options.Check
	hunt.Expect = []protocol.Verdict{saved.Verdict}
	hunt.Progress = func(progress checker.Progress) { options.Progress(job, progress) }
	result, err := checker.Check(ctx, p, hunt)
	if err != nil {
		return err
	}
	e.Verdict, e.Engine, e.States, e.Counterexample = result.Verdict, result.Engine, result.States, result.Trace
	switch {
	case result.Trace != nil:
		e.Passed = !result.Passed && slices.Contains(job.Case.Expect, result.Verdict)
		e.StillFails = result.Passed
		e.Reason = "the saved run is gone, but another with its params has the verdict " + string(result.Verdict)
		origin := &result.Trace.Origin
		origin.Spec, origin.Case, origin.Params = saved.Origin.Spec, saved.Origin.Case, saved.Origin.Params
	case result.Verdict == protocol.Unknown:
		e.Passed, e.Reason = true, "a fresh check found no violation, but did not finish: "+result.Reason
	default:
		e.Passed, e.Reason = true, ""
	}
	return nil
}

// CompileOrigin compiles the case that a trace came from, as its spec is now.
func CompileOrigin(origin counterexamples.Origin, options star.Options) (Job, *protocol.Protocol, error) {
	spec, err := star.Load(origin.Spec, options)
	if err != nil {
		return Job{}, nil, err
	}
	job := Job{Spec: spec, Case: star.Case{Name: origin.Case}, Overrides: star.Params{}}
	for _, c := range spec.Cases() {
		if c.Name == origin.Case {
			job.Case = c
		}
	}
	for name, text := range origin.Params {
		if job.Overrides[name], err = star.ParseValue(text); err != nil {
			return Job{}, nil, fmt.Errorf("the trace is damaged: param %s: %v", name, err) //nolint:errorlint // not the spec's error
		}
	}
	p, err := job.Compile()
	return job, p, err
}

// replayProblem names the trace, and the spec too where that is at fault.
func replayProblem(file string, err error) Problem {
	p := NewProblem(file, err)
	if p.File != file {
		return Problem{File: file, Message: "its spec: " + p.Position() + ": " + p.Message}
	}
	return p
}
