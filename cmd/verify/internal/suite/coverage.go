package suite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

// Coverage lists the calls in a spec that a shard's cases certainly cannot reach. Where that is in doubt it lists none.
type Coverage struct {
	File      string `json:"file"`
	Unreached []Call `json:"unreached,omitempty"`
	// Model is the most that any of the cases does with the model of linearizable.
	Model modelUse `json:"model,omitempty"`
}

// Call is a call of an operation or of check.
type Call struct {
	Line   int    `json:"line"`
	Column int    `json:"column"`
	Name   string `json:"name"`
}

// The most that a warning may cost for each case that stopped at a violation.
const (
	coverageStates = 20_000
	coverageTime   = 2 * time.Second
)

type checkedJob struct {
	Job
	entry Entry
	model modelUse
}

// cover finds the coverage of each spec that the plan checks just as it is written: every case, and no -D.
func cover(ctx context.Context, plan Plan, checked []checkedJob, options checker.Options) []Coverage {
	asWritten := map[*star.Spec]int{}
	for _, job := range plan.Jobs {
		if len(job.Overrides) == 0 {
			asWritten[job.Spec]++
		}
	}
	var all []Coverage
	for len(checked) > 0 {
		spec, n := checked[0].Spec, 1
		for n < len(checked) && checked[n].Spec == spec {
			n++
		}
		if asWritten[spec] == len(spec.Cases()) {
			c := Coverage{File: spec.Path(), Unreached: unreachable(ctx, spec, checked[:n], options)}
			for _, job := range checked[:n] {
				c.Model = max(c.Model, job.model)
			}
			if slices.ContainsFunc(spec.Sites(), func(site star.Site) bool { return site.Reached && site.Name == "begin" }) {
				c.Model = modelUsed // by a case that expects a violation before its history is judged
			}
			all = append(all, c)
		}
		checked = checked[n:]
	}
	return all
}

func unreachable(ctx context.Context, spec *star.Spec, jobs []checkedJob, options checker.Options) []Call {
	// What a case that did not pass fails to reach is the least of its troubles, and a hunt may miss anything.
	if slices.ContainsFunc(jobs, func(job checkedJob) bool { return !job.entry.Passed || job.entry.Hunted }) {
		return nil
	}
	violating := map[int]bool{}
	remaining := func() []Call {
		return slices.DeleteFunc(unreached(spec), func(c Call) bool { return violating[c.Line] })
	}
	jobs = slices.DeleteFunc(slices.Clone(jobs), func(job checkedJob) bool { return job.entry.Counterexample == nil })
	for _, job := range jobs {
		// A call whose argument breaks a rule is never made, but it has served its purpose.
		for _, step := range job.entry.Counterexample.Steps {
			if step.Mark == counterexamples.Violates && step.File == spec.Path() {
				violating[step.Line] = true
			}
		}
	}
	for _, job := range jobs {
		if len(remaining()) == 0 || !explore(ctx, job.Job, options) {
			return nil
		}
	}
	return remaining()
}

// unreached leaves out loaded files, since a spec need not use all of a library.
func unreached(spec *star.Spec) []Call {
	var calls []Call
	for _, site := range spec.Sites() {
		if !site.Reached && site.File == spec.Path() {
			calls = append(calls, Call{Line: site.Line, Column: site.Column, Name: site.Name})
		}
	}
	return calls
}

// explore visits what a search left out when it stopped at a violation, and reports whether it visited all of it.
func explore(ctx context.Context, job Job, options checker.Options) bool {
	p, err := job.Compile()
	if err != nil {
		return false
	}
	result, err := checker.Check(ctx, p, checker.Options{
		// No message holds this text, so the search goes on past every violation.
		Expect: []protocol.Verdict{protocol.Assertion}, Match: "\x00\xff",
		Engine: checker.Search, Workers: 1, Timeout: coverageTime, MaxStates: coverageStates, MaxMemory: options.MaxMemory,
	})
	return err == nil && result.Verdict != protocol.Unknown && !result.Passed && result.Reason == ""
}

// mergeCoverage keeps the calls that none of the shards reached.
func mergeCoverage(parts []Coverage) []Coverage {
	var merged []Coverage
	for _, part := range parts {
		at, found := slices.BinarySearchFunc(merged, part.File, func(c Coverage, file string) int { return cmp.Compare(c.File, file) })
		if !found {
			merged = slices.Insert(merged, at, part)
			continue
		}
		merged[at].Model = max(merged[at].Model, part.Model)
		merged[at].Unreached = slices.DeleteFunc(merged[at].Unreached, func(c Call) bool { return !slices.Contains(part.Unreached, c) })
	}
	return merged
}

func unreachedWarnings(coverage []Coverage) []Problem {
	var warnings []Problem
	for _, c := range coverage {
		for _, call := range c.Unreached {
			warnings = append(warnings, Problem{
				File: c.File, Line: call.Line, Column: call.Column, Message: fmt.Sprintf("no case reaches this %s", call.Name),
			})
		}
	}
	return warnings
}
