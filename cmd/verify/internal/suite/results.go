// Package suite runs many checks: it finds specs, selects their cases, sweeps their params, shares the work among cores
// and machines, and gathers the results.
package suite

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
)

// Version is the version of the JSON report.
const Version = 1

// Results is what a run found. Its JSON form is the JSON report, from which every other report can be made.
type Results struct {
	Version     int       `json:"version"`
	Errors      []Problem `json:"errors"`
	Warnings    []Problem `json:"warnings"`
	Cases       []Entry   `json:"cases"`
	Interrupted bool      `json:"interrupted,omitempty"`
	Seconds     float64   `json:"seconds"`
	Part        *Part     `json:"run,omitempty"`
}

// Entry is the result of one case with one set of params.
type Entry struct {
	File string `json:"file"`
	Line int    `json:"line,omitempty"`
	Case string `json:"case"`
	// Params holds the value of every param; Defines holds, as Starlark text, those that -D set.
	Params  map[string]json.RawMessage `json:"params"`
	Defines map[string]string          `json:"defines,omitempty"`

	Expect  []protocol.Verdict `json:"expect"`
	Match   string             `json:"match,omitempty"`
	Verdict protocol.Verdict   `json:"verdict"`
	Passed  bool               `json:"passed"`
	Reason  string             `json:"reason,omitempty"`
	Engine  checker.Engine     `json:"engine"`
	States  int64              `json:"states"`
	Seconds float64            `json:"seconds"`
	// Hunt and Timeout are the seconds that the case declares.
	Hunt    float64 `json:"hunt,omitempty"`
	Timeout float64 `json:"timeout,omitempty"`
	// Hunted marks a case that passed only because its hunt found nothing. Runs counts the random runs that were made.
	Hunted bool  `json:"hunted,omitempty"`
	Runs   int64 `json:"runs,omitempty"`
	// Stats has the counters of the engines' heuristics, if they were asked for.
	Stats map[string]int64 `json:"stats,omitempty"`

	Counterexample *counterexamples.Trace `json:"counterexample,omitempty"`
	Grade          *Grade                 `json:"grade,omitempty"`
	// Command checks this entry alone. Saved is the file that holds its counterexample.
	Command string `json:"command,omitempty"`
	Saved   string `json:"saved,omitempty"`

	// Differs marks a saved trace that no longer reproduces. That says nothing of other runs.
	Differs bool `json:"differs,omitempty"`
	// StillFails marks a saved trace whose violation is a bug, and is still there.
	StillFails bool `json:"still_fails,omitempty"`

	Warnings  []Problem    `json:"warnings,omitempty"`
	Fixes     []Suggestion `json:"fixes,omitzero"`
	Removable []Suggestion `json:"removable,omitzero"`
}

// Name returns the case, and the params that -D set.
func (e *Entry) Name() string { return caseName(e.Case, e.Defines) }

func caseName(name string, defines map[string]string) string {
	for _, param := range slices.Sorted(maps.Keys(defines)) {
		name += " " + param + "=" + defines[param]
	}
	return name
}

// Failed reports whether the verdict is known, and wrong.
func (e *Entry) Failed() bool { return !e.Passed && (e.Differs || e.Verdict != protocol.Unknown) }

// Suggestion is an edit to a spec.
type Suggestion struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
	// Compiled marks an edit to a kernel's source. It was checked on the PTX, and is in no diff.
	Compiled bool `json:"compiled,omitempty"`
}

// Problem is an error or a warning. File is empty where the command line is at fault.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Column  int    `json:"column,omitempty"`
	Message string `json:"message"`
	// Case names the first case that showed it, where it depends on the case.
	Case string `json:"case,omitempty"`
}

// NewProblem describes an error that arose in a file, at the error's own position if it has one.
func NewProblem(file string, err error) Problem {
	e := textfile.Locate(file, err)
	return Problem{File: e.File, Line: e.Line, Column: e.Column, Message: e.Message}
}

func newProblems(errs []error) (problems []Problem) {
	for _, err := range errs {
		problems = append(problems, NewProblem("", err))
	}
	return problems
}

// Position returns file:line:column, or as much of it as is known.
func (p Problem) Position() string {
	return (&textfile.Error{File: p.File, Line: p.Line, Column: p.Column}).Position()
}

// distinct sorts problems by position, and keeps one of those that differ only in their case.
func distinct(problems []Problem) []Problem {
	compare := func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column, cmp.Compare(a.Message, b.Message))
	}
	slices.SortFunc(problems, func(a, b Problem) int { return cmp.Or(compare(a, b), cmp.Compare(a.Case, b.Case)) })
	return slices.CompactFunc(problems, func(a, b Problem) bool { return compare(a, b) == 0 })
}

// Tally counts entries by outcome. Passed leaves out the hunted, and Runs adds up theirs.
type Tally struct {
	Passed, Hunted, Failed, Unknown int
	Runs                            int64
}

// Tally counts the entries.
func (r *Results) Tally() Tally {
	var t Tally
	for i := range r.Cases {
		switch e := &r.Cases[i]; {
		case e.Hunted:
			t.Hunted++
			t.Runs += e.Runs
		case e.Passed:
			t.Passed++
		case e.Failed():
			t.Failed++
		default:
			t.Unknown++
		}
	}
	return t
}

// The exit statuses of the command.
const (
	StatusPassed      = 0
	StatusFailed      = 1
	StatusError       = 2
	StatusUnknown     = 3
	StatusInterrupted = 130
)

// Status returns the exit status of the run.
func (r *Results) Status() int {
	switch tally := r.Tally(); {
	case r.Interrupted:
		return StatusInterrupted
	case len(r.Errors) > 0:
		return StatusError
	case tally.Failed > 0:
		return StatusFailed
	case tally.Unknown > 0:
		return StatusUnknown
	}
	return StatusPassed
}
