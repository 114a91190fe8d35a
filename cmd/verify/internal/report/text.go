package report

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/internal/shell"
)

// Text writes the report for people: a line a case, the counterexamples, and a summary.
type Text struct {
	// Color allows escape codes.
	Color bool
	// Explain shows the counterexamples of expected violations too.
	Explain bool
	// EveryStep shows long counterexamples whole.
	EveryStep bool
}

type color string

const (
	red    color = "31"
	green  color = "32"
	yellow color = "33"
)

func (t Text) paint(c color, text string) string {
	if !t.Color {
		return text
	}
	return "\x1b[" + string(c) + "m" + text + "\x1b[0m"
}

// Line returns an entry's line, with its newline.
func (t Text) Line(e *suite.Entry) string {
	mark := t.paint(green, "pass")
	if e.Hunted {
		mark = t.paint(yellow, "hunt")
	} else if e.Failed() {
		mark = t.paint(red, "FAIL")
	} else if !e.Passed {
		mark = t.paint(yellow, "????")
	}
	cost := duration(e.Seconds)
	// A violation may be met before any state is stored, so its count says nothing of the case's size.
	if e.Hunted {
		cost = runs(e.Runs) + ", " + cost
	} else if e.States > 0 && !e.Verdict.IsViolation() {
		cost = humanize.Comma(e.States) + " " + english.PluralWord(int(e.States), "state", "") + ", " + cost
	}
	if e.Engine != "" {
		cost = string(e.Engine) + ", " + cost
	}
	line := mark + "  " + shell.Printable(fmt.Sprintf("%s: %s (%s)", title(e), outcome(e), cost)) + "\n"
	var stats []string
	for _, name := range slices.Sorted(maps.Keys(e.Stats)) {
		stats = append(stats, name+" "+humanize.Comma(e.Stats[name]))
	}
	return line + indent("      ", shell.Printable(e.Reason)) + indent("      ", shell.Printable(strings.Join(stats, ", ")))
}

// Conclusion writes what follows the lines: the counterexamples, the warnings and the summary.
func (t Text) Conclusion(w io.Writer, r *suite.Results) error {
	out := bufio.NewWriter(w)
	for i := range r.Cases {
		if e := &r.Cases[i]; e.Counterexample != nil && (t.Explain || !e.Passed) {
			fmt.Fprintf(out, "\n--- %s\n%s", shell.Printable(title(e)+": "+outcome(e)), indent("    ", t.details(e)))
		}
	}
	if len(r.Warnings) > 0 {
		fmt.Fprintln(out)
	}
	for _, warning := range r.Warnings {
		fmt.Fprint(out, problemLine(t.paint(yellow, "warning"), warning))
	}
	if len(r.Cases) > 0 {
		fmt.Fprintln(out)
	}
	fmt.Fprintln(out, summary(r))
	return out.Flush()
}

// Errors returns the errors as a compiler would print them.
func Errors(problems []suite.Problem) string {
	var b strings.Builder
	for _, problem := range problems {
		b.WriteString(problemLine("error", problem))
	}
	return b.String()
}

func problemLine(severity string, p suite.Problem) string {
	where := p.Position()
	if where == "" {
		where = "verify"
	}
	// A compiler's error has many lines. The bar keeps each from passing for a line of ours, or for a command to a CI runner.
	lines := strings.Split(problemText(p), "\n")
	for i, line := range lines {
		lines[i] = shell.Printable(line)
	}
	return shell.Printable(where) + ": " + severity + ": " + strings.Join(lines, "\n  | ") + "\n"
}

func problemText(p suite.Problem) string {
	if p.Case == "" {
		return p.Message
	}
	return p.Message + " (in case " + p.Case + ")"
}

func summary(r *suite.Results) string {
	tally := r.Tally()
	text := english.Plural(len(r.Cases), "case", "") + ": " + humanize.Comma(int64(tally.Passed)) + " passed"
	if tally.Hunted > 0 {
		text += ", " + humanize.Comma(int64(tally.Hunted)) + " hunted in " + runs(tally.Runs)
	}
	for _, count := range []struct {
		n                int
		singular, plural string
	}{
		{tally.Failed, "failed", "failed"}, {tally.Unknown, "unknown", "unknown"},
		{len(r.Errors), "error", "errors"}, {len(r.Warnings), "warning", "warnings"},
	} {
		if count.n > 0 {
			text += ", " + english.Plural(count.n, count.singular, count.plural)
		}
	}
	if r.Part != nil && r.Part.Shard.Count > 1 {
		text = "shard " + r.Part.Shard.String() + ", " + text
	}
	if r.Interrupted {
		text = "interrupted; " + text
	}
	return text + " (" + duration(r.Seconds) + ")"
}

func runs(n int64) string { return humanize.Comma(n) + " " + english.PluralWord(int(n), "run", "") }

func title(e *suite.Entry) string { return strings.TrimSuffix(e.File+" "+e.Name(), " ") }

// outcome sets the verdict against what was expected.
func outcome(e *suite.Entry) string {
	switch {
	case e.Hunted:
		return string(e.Verdict) + ", nothing found"
	case e.StillFails:
		return string(e.Verdict) + ", still fails"
	case e.Differs && !e.Verdict.IsViolation():
		return "no longer reproduces"
	case e.Passed && e.Verdict.IsViolation():
		return string(e.Verdict) + ", as expected"
	case !e.Failed() || len(e.Expect) == 0:
		return string(e.Verdict)
	}
	return string(e.Verdict) + ", expected " + expectation(e)
}

// expectation says in words which verdicts would pass.
func expectation(e *suite.Entry) string {
	expected := make([]string, len(e.Expect))
	for i, verdict := range e.Expect {
		expected[i] = string(verdict)
	}
	text := strings.Join(expected, " or ")
	if e.Match != "" {
		text += fmt.Sprintf(" matching %q", e.Match)
	}
	return text
}

// headline says in one line why an entry did not pass, or how it was hunted.
func headline(e *suite.Entry) string {
	switch {
	case e.Counterexample != nil:
		return outcome(e) + ": " + e.Counterexample.Message
	case e.Reason != "":
		return outcome(e) + ": " + e.Reason
	}
	return outcome(e)
}

// details explains an entry in full, and ends with the command that reproduces it.
func (t Text) details(e *suite.Entry) string {
	text := shell.Printable(headline(e)) + "\n"
	if e.Counterexample != nil && t.EveryStep {
		text = e.Counterexample.FullText() + "\n"
	} else if e.Counterexample != nil {
		text = e.Counterexample.String() + "\n"
	}
	if e.Grade != nil {
		text += "grade: " + shell.Printable(e.Grade.Summary) + "\n"
	}
	if e.Saved != "" {
		text += "saved: " + shell.Printable(e.Saved) + "\n"
	}
	if e.Command != "" {
		text += shell.Printable(e.Command) + "\n"
	}
	return text
}

func duration(seconds float64) string {
	switch {
	case seconds < 1:
		return fmt.Sprintf("%.0f ms", max(seconds*1000, 1))
	case seconds < 60:
		return fmt.Sprintf("%.1f s", seconds)
	}
	return (time.Duration(seconds) * time.Second).String()
}
