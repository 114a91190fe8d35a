// Package tune searches small edits to a spec: those that make a failing case ok, and those that drop synchronization
// which the ok cases do not need. Every suggestion has been checked, and no file is changed.
package tune

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/protocol"
)

// DefaultBudget is the time for one case's fix, and for one file's removals.
const DefaultBudget = 30 * time.Second

// Options says how to tune.
type Options struct {
	// Check holds the engine and the limits of each check. Without a timeout, a check gets a share of the budget.
	Check checker.Options
	// Budget bounds the search for one case's fix, and for one file's removals. Zero means DefaultBudget.
	Budget time.Duration
	// Progress, if set, hears of long checks, perhaps from several goroutines.
	Progress func(suite.Job, checker.Progress)
	// Done, if set, receives the advice on each group of specs as soon as it is known.
	Done func([]Entry, *Trim)
}

// Results is the report of a check, with advice.
type Results struct {
	*suite.Results
	Cases []Entry `json:"cases"`
	Trims []Trim  `json:"removals"`
}

// Entry is a case's result. Its Fixes are to be made together.
type Entry struct {
	suite.Entry
	// Diff makes the fixes.
	Diff string `json:"diff,omitempty"`
	// Breaks names the other cases that the fixes give a violation.
	Breaks []string `json:"breaks,omitempty"`
	// Undecided counts the trials that a limit cut short: a fix, or a cheaper one, may have been missed.
	Undecided int `json:"undecided,omitempty"`
}

// Trim is the synchronization that the ok cases of a spec do not need. Specs that load the same file share one.
type Trim struct {
	Files     []string           `json:"files"`
	Removable []suite.Suggestion `json:"removable"`
	Diff      string             `json:"diff,omitempty"`
	// Checked holds the cases that stay ok with all of Removable made.
	Checked []Size `json:"checked"`
	// Nearby counts the other sizes at which Removable was tried.
	Nearby Nearby `json:"nearby"`
	// Blocked says which cases and specs may need the files, and could not be checked. If there is one, nothing is
	// removable.
	Blocked []string `json:"blocked,omitempty"`
	// Undecided counts the trials that a limit cut short: more may be removable.
	Undecided int `json:"undecided,omitempty"`
}

// Nearby counts sizes near those of the cases. The removals bring a violation to none of them.
type Nearby struct {
	OK int `json:"ok"`
	// Unfinished sizes were too large for a brief check.
	Unfinished int `json:"unfinished"`
}

// Size says what a case checks. Params are Starlark text.
type Size struct {
	File   string            `json:"file"`
	Case   string            `json:"case"`
	PEs    int               `json:"pes"`
	Memory string            `json:"memory"`
	Params map[string]string `json:"params"`
}

// Run checks the plan's jobs, and gives advice on each. paths are those that the plan was made from.
func Run(ctx context.Context, plan suite.Plan, paths []string, options Options) *Results {
	start := time.Now()
	options.Budget = cmp.Or(options.Budget, DefaultBudget)
	unedited := options.Check
	unedited.Timeout = cmp.Or(unedited.Timeout, options.Budget)
	checked := suite.Run(ctx, plan, suite.Options{Check: unedited, Progress: options.Progress})
	checked.Part = nil // advice cannot be merged

	results := &Results{Results: checked, Cases: []Entry{}, Trims: []Trim{}}
	groups, faults := findGroups(ctx, plan, paths, checked, options.Budget)
	checked.Errors = append(checked.Errors, faults...)
	for _, g := range groups {
		g.fix(ctx, options)
		trim := g.trim(ctx, options, unedited)
		results.Cases = append(results.Cases, g.entries...)
		if trim != nil {
			results.Trims = append(results.Trims, *trim)
		}
		if options.Done != nil {
			options.Done(g.entries, trim)
		}
	}
	checked.Interrupted = ctx.Err() != nil
	checked.Seconds = time.Since(start).Seconds()
	return results
}

// findGroups sorts the checked jobs into groups. Looking for the other users of their files has a share of the budget.
func findGroups(ctx context.Context, plan suite.Plan, paths []string, checked *suite.Results, budget time.Duration) ([]*group, []suite.Problem) {
	p := project{kernels: newCompiledFiles()}
	groups, faults := p.selectedGroups(plan.Jobs, checked.Cases)
	var selected []*source
	for _, g := range groups {
		selected = append(selected, g.selected...)
	}
	ctx, cancel := context.WithTimeout(ctx, budget/4)
	defer cancel()
	p.survey(ctx, selected, paths, plan.Errors)
	return p.connect(groups), faults
}

// newBench starts a budget. slowest is how many seconds the slowest of its jobs took with no edit.
func (g *group) newBench(options Options, slowest float64) *bench {
	check := options.Check
	check.Timeout = cmp.Or(check.Timeout, max(options.Budget/4, time.Duration(3*slowest*float64(time.Second))))
	return &bench{
		files: filesOf(g.specs()), kernels: g.kernels, check: check, budget: options.Budget, deadline: time.Now().Add(options.Budget), progress: options.Progress,
		outcomes: map[trialKey]outcome{}, undecided: map[trialKey]bool{},
	}
}

func (g *group) fix(ctx context.Context, options Options) {
	for i, s := range g.subjects {
		if e := &g.entries[i]; e.Verdict.IsViolation() {
			b, others := g.newBench(options, s.checked.Seconds), bystanders(s.Job, g.jobs())
			s.fix = b.fix(ctx, s.question, slices.Clone(others))
			e.Breaks = b.brokenBy(ctx, s.fix, others)
			e.Fixes, e.Diff, e.Undecided = suggestions(s.fix), newPatch(s.fix).diff(), len(b.undecided)
		}
	}
}

// trim returns the group's removals, or nil if none of its selected cases is ok.
func (g *group) trim(ctx context.Context, options Options, unedited checker.Options) *Trim {
	if !slices.ContainsFunc(g.entries, func(e Entry) bool { return e.Verdict == protocol.OK }) {
		return nil
	}
	trim := &Trim{Removable: []suite.Suggestion{}, Checked: []Size{}}
	for _, spec := range g.selected {
		trim.Files = append(trim.Files, spec.Path())
	}
	j, doubts := g.summon(ctx, options, unedited)
	if len(doubts) > 0 {
		trim.Blocked = doubts
		return trim
	}

	b := g.newBench(options, j.slowest)
	edits, nearby := b.trim(ctx, filesOf(g.selected), j)
	trim.Removable, trim.Diff = suggestions(edits), newPatch(edits).diff()
	trim.Nearby, trim.Undecided = nearby, len(b.undecided)
	reached := map[*question]usage{}
	for _, w := range j.ok {
		reached[w.question] = w.reached
		trim.Checked = append(trim.Checked, sizeOf(w.Job))
	}
	for i, s := range g.subjects {
		g.entries[i].Removable = suggestions(reachedBy(reached[s.question], edits))
	}
	return trim
}
