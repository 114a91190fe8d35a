package report

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/internal/fileset"
	"github.com/fencepost/fencepost/internal/shell"
	"github.com/fencepost/fencepost/protocol"
)

// A finding is something to show on a line of a pull request.
type finding struct {
	rule    string
	level   string // "error", "warning" or "note"
	message string
	// identity stays the same when lines move.
	identity string
	// family is the same at each point of a sweep, and label tells the points apart.
	family, label string
	// places holds the main line, then the related ones. It is empty if the command line is at fault.
	places []place
	steps  []place
}

type place struct {
	file         string
	line, column int
	text         string
}

func placeAt(at counterexamples.Location, text string) place {
	return place{file: at.File, line: at.Line, column: at.Column, text: text}
}

// findings lists the entries that did not pass, the errors, the warnings and the hunts that found nothing.
func findings(r *suite.Results) []finding {
	var all []finding
	for i := range r.Cases {
		if e := &r.Cases[i]; !e.Passed {
			all = append(all, entryFinding(e))
		}
	}
	for _, p := range r.Errors {
		all = append(all, problemFinding(ruleError, "error", p))
	}
	for _, p := range r.Warnings {
		all = append(all, problemFinding(ruleVacuous, "warning", p))
	}
	for i := range r.Cases {
		if e := &r.Cases[i]; e.Hunted {
			f := entryFinding(e)
			f.rule, f.level, f.label = ruleHunted, "note", e.Name()+" ("+runs(e.Runs)+")"
			all = append(all, f)
		}
	}
	return foldLike(all)
}

func entryFinding(e *suite.Entry) finding {
	f := finding{rule: string(e.Verdict), level: "error", identity: title(e), message: shell.Printable(headline(e))}
	f.family, f.label = e.File+" "+e.Case, e.Name()
	if e.Case != "" {
		f.message = shell.Printable("case "+e.Name()+": ") + f.message
	}
	if e.Verdict == protocol.OK {
		f.rule = ruleMissing
	}
	if e.Grade != nil {
		f.message += "\n" + shell.Printable(e.Grade.Summary)
	}
	if e.Command != "" {
		f.message += "\n" + shell.Printable(e.Command)
	}
	if e.Counterexample != nil {
		notes := e.Counterexample.Locations()
		for _, note := range notes {
			f.places = append(f.places, placeAt(note.At, note.Text+callChain(note.At)))
		}
		for _, note := range notes {
			f.places = append(f.places, inlinedPlaces(note)...)
		}
		for _, step := range e.Counterexample.Steps {
			if step.File != "" {
				f.steps = append(f.steps, placeAt(step.Location, step.Agent+": "+step.Text+callChain(step.Location)))
			}
		}
	}
	if len(f.places) == 0 {
		f.places = append(placeInKernel(e.Reason), place{file: e.File, line: e.Line})
	}
	return f
}

// callChain names the lines that a compiled kernel's line is inlined at, and those that it inlines, if there are any.
func callChain(at counterexamples.Location) string {
	var lines []string
	for _, line := range at.Stack() {
		lines = append(lines, fmt.Sprintf("%s:%d", filepath.Base(line.File), line.Line))
	}
	if len(lines) == 1 {
		return ""
	}
	return " (" + strings.Join(lines, ", from ") + ")"
}

// inlinedPlaces returns the other lines in a note's stack, the callers first.
func inlinedPlaces(note counterexamples.Note) (places []place) {
	for at := note.At.Caller; at != nil; at = at.Caller {
		places = append(places, placeAt(*at, "In this call: "+note.Text))
	}
	for at := note.At.Callee; at != nil; at = at.Callee {
		places = append(places, placeAt(*at, "By this instruction: "+note.Text))
	}
	return places
}

var reasonInKernel = regexp.MustCompile(`^(.+?\.(?:cu|cuh|h|hpp|py|ptx)):(\d{1,9}): `)

// placeInKernel returns the line of a kernel that the reason for an unknown begins with, if it does.
func placeInKernel(reason string) []place {
	parts := reasonInKernel.FindStringSubmatch(reason)
	if parts == nil || strings.Contains(parts[1], " (") {
		return nil
	}
	line, _ := strconv.Atoi(parts[2]) // it has only a few digits
	return []place{{file: parts[1], line: line}}
}

func problemFinding(rule, level string, p suite.Problem) finding {
	f := finding{rule: rule, level: level, message: shell.Printable(problemText(p)), label: problemText(p), identity: p.File + " " + p.Message}
	if p.File != "" {
		f.places = []place{{file: p.File, line: p.Line, column: p.Column}}
	}
	return f
}

// within returns a file's path from the root if it lies under it, and otherwise its absolute path. Symbolic
// links are resolved, since GitHub cannot show a line of one.
func within(root, file string) string {
	absolute, err := fileset.RealPath(file)
	if realRoot, rootErr := fileset.RealPath(root); err == nil && rootErr == nil {
		root = realRoot
	} else if absolute, err = filepath.Abs(file); err != nil {
		return file
	}
	if relative, err := filepath.Rel(root, absolute); err == nil && filepath.IsLocal(relative) {
		return filepath.ToSlash(relative)
	}
	return filepath.ToSlash(absolute)
}
