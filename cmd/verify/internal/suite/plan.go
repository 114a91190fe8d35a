package suite

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/spell"
	"github.com/fencepost/fencepost/protocol/star"
)

// Selection says which checks to run, in the terms of the command line.
type Selection struct {
	Paths   []string
	Cases   []string // names or globs; none means every case
	Defines []string // name=value
	// Print receives what the specs print.
	Print func(line string)
	// Build compiles the kernels whose saved PTX is missing or stale.
	Build bool
}

// Plan is the checks of a run, in an order that is the same on every machine.
type Plan struct {
	Jobs []Job
	// Errors holds what kept files or the whole selection out of Jobs.
	Errors []Problem
}

// NewPlan loads the specs under the paths, and lists a job for each selected case at each point of the sweep.
func NewPlan(ctx context.Context, selection Selection) Plan {
	defines, err := parseDefines(selection.Defines)
	if err != nil {
		return Plan{Errors: []Problem{NewProblem("", err)}}
	}
	specs, problems := star.LoadAll(ctx, selection.Paths, star.Options{Print: selection.Print, Build: selection.Build})
	plan := Plan{Errors: newProblems(problems)}

	var caseNames, paramNames []string
	for _, spec := range specs {
		var cases []star.Case
		for _, c := range spec.Cases() {
			caseNames = append(caseNames, c.Name)
			if len(selection.Cases) == 0 || slices.ContainsFunc(selection.Cases, func(g string) bool { return matches(g, c.Name) }) {
				cases = append(cases, c)
			}
		}
		if len(cases) == 0 {
			continue
		}
		for _, param := range spec.Params() {
			paramNames = append(paramNames, param.Name)
		}
		points, err := sweep(defines, spec.Params())
		if err != nil {
			plan.Errors = append(plan.Errors, NewProblem(spec.Path(), err))
		}
		for _, c := range cases {
			for _, point := range points {
				plan.Jobs = append(plan.Jobs, Job{Spec: spec, Case: c, Overrides: point})
			}
		}
	}

	// A file that did not load may hold what the flags name.
	if len(problems) == 0 && ctx.Err() == nil {
		if unmatched := unmatchedFlags(selection.Cases, caseNames, defines, paramNames); len(unmatched) > 0 {
			return Plan{Errors: append(plan.Errors, unmatched...)}
		}
	}
	return plan
}

func unmatchedFlags(globs, caseNames []string, defines []define, paramNames []string) []Problem {
	var problems []Problem
	for _, glob := range globs {
		if !slices.ContainsFunc(caseNames, func(name string) bool { return matches(glob, name) }) {
			problems = append(problems, Problem{
				Message: fmt.Sprintf("--case %s matches no case%s", glob, spell.Hint(glob, caseNames)),
			})
		}
	}
	if len(problems) > 0 {
		return problems
	}
	for _, d := range defines {
		if !slices.Contains(paramNames, d.name) {
			problems = append(problems, Problem{
				Message: fmt.Sprintf("-D %s: no selected spec has that param%s", d.name, spell.Hint(d.name, paramNames)),
			})
		}
	}
	return problems
}

// matches reports whether a case's name is the pattern, or fits it as a glob in which a slash is an ordinary character.
func matches(glob, name string) bool {
	fits, err := path.Match(strings.ReplaceAll(glob, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return glob == name || fits && err == nil
}
