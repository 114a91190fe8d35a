package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/cmd/verify/internal/tune"
	"github.com/fencepost/fencepost/internal/shell"
	"github.com/fencepost/fencepost/protocol"
)

// TuneJSON writes the JSON report with its advice.
func TuneJSON(w io.Writer, results *tune.Results) error {
	r, checked := *results, *results.Results
	checked.Errors, checked.Warnings = orEmpty(checked.Errors), orEmpty(checked.Warnings)
	r.Results = &checked
	return writeJSON(w, &r)
}

// Advice returns what tune found for some cases, and for their specs if trim is not nil. Diffs are not indented, so that
// they can be copied to patch.
func Advice(entries []tune.Entry, trim *tune.Trim) string {
	var b strings.Builder
	for i := range entries {
		switch e := &entries[i]; {
		case e.Verdict == protocol.Unknown:
			fmt.Fprintf(&b, "%s: unknown, so there is no advice\n%s\n", shell.Printable(title(&e.Entry)), indent("  ", e.Reason))
		case e.Verdict.IsViolation():
			b.WriteString(fixAdvice(e) + "\n")
		}
	}
	if trim != nil {
		b.WriteString(trimAdvice(trim) + "\n")
	}
	return b.String()
}

func fixAdvice(e *tune.Entry) string {
	heading := shell.Printable(title(&e.Entry)) + ": " + string(e.Verdict)
	switch {
	case len(e.Fixes) > 0:
		return fmt.Sprintf("%s; ok with %s\n%s%s%s", heading, english.Plural(len(e.Fixes), "edit", ""),
			suggestionLines(e.Fixes)+breaks(e.Breaks), undecided(e.Undecided, "there may be a cheaper fix"), indent("", e.Diff))
	case e.Undecided > 0:
		return heading + "; no small edit was shown to make it ok\n" + undecided(e.Undecided, "there may be one")
	}
	return heading + "; no small edit makes it ok\n" +
		"  The protocol itself must change: it may need an acknowledgement, a barrier between ranks or other arithmetic.\n"
}

func breaks(cases []string) string {
	if len(cases) == 0 {
		return ""
	}
	return "  These cases run the same code and would get a violation, so make the edit for this case alone:\n" +
		indent("    ", strings.Join(cases, "\n"))
}

func trimAdvice(trim *tune.Trim) string {
	heading := shell.Printable(strings.Join(trim.Files, ", ")) + ": "
	if len(trim.Blocked) > 0 {
		return heading + "nothing is offered for removal, since what needs it could not be checked\n" +
			indent("  ", strings.Join(trim.Blocked, "\n"))
	}
	switch len(trim.Removable) {
	case 0:
		heading += "nothing was found that can go or be weakened\n"
	case 1:
		heading += "this can go or be weakened\n"
	default:
		heading += fmt.Sprintf("these %d can go or be weakened, all together\n", len(trim.Removable))
	}
	sizes := "  Checked only for these cases and sizes:\n"
	for _, size := range trim.Checked {
		name := size.Case
		if len(trim.Files) > 1 || size.File != trim.Files[0] {
			name = size.File + " " + name
		}
		facts := []string{english.Plural(size.PEs, "rank", "") + " under " + size.Memory}
		for _, param := range slices.Sorted(maps.Keys(size.Params)) {
			facts = append(facts, param+"="+size.Params[param])
		}
		sizes += "    " + shell.Printable(name+": "+strings.Join(facts, ", ")) + "\n"
	}
	return heading + suggestionLines(trim.Removable) + undecided(trim.Undecided, "more may be able to go") + sizes +
		nearbySizes(trim.Nearby) + indent("", trim.Diff)
}

func nearbySizes(n tune.Nearby) string {
	if n.OK+n.Unfinished == 0 {
		return ""
	}
	text := "    and " + english.Plural(n.OK+n.Unfinished, "nearby size", "")
	if n.Unfinished > 0 {
		text += fmt.Sprintf(", of which %d showed no violation but could not be checked in full", n.Unfinished)
	}
	return text + "\n"
}

func suggestionLines(suggestions []suite.Suggestion) string {
	var b strings.Builder
	for _, s := range suggestions {
		fmt.Fprintf(&b, "  %s:%d: %s\n", shell.Printable(s.File), s.Line, shell.Printable(s.Text))
	}
	if slices.ContainsFunc(suggestions, func(s suite.Suggestion) bool { return s.Compiled }) {
		b.WriteString("  That was checked on the edited PTX. Once you have edited the source, compile it and check it again.\n")
	}
	return b.String()
}

func undecided(trials int, consequence string) string {
	if trials == 0 {
		return ""
	}
	return fmt.Sprintf("  A limit left %s undecided, so %s. Try a larger --budget, or a smaller size with -D.\n",
		english.Plural(trials, "trial", ""), consequence)
}

// TuneSummary returns the last line of tune's text.
func TuneSummary(r *tune.Results) string {
	var violations, fixed, removable int
	for _, e := range r.Cases {
		if e.Verdict.IsViolation() {
			violations++
		}
		if len(e.Fixes) > 0 {
			fixed++
		}
	}
	for _, trim := range r.Trims {
		removable += len(trim.Removable)
	}
	text := english.Plural(len(r.Cases), "case", "") + ": "
	if violations > 0 {
		text += fmt.Sprintf("fixes for %d of %s, ", fixed, english.Plural(violations, "violation", ""))
	}
	text += fmt.Sprintf("%d to remove or weaken; no file was changed (%s)\n", removable, duration(r.Seconds))
	if r.Interrupted {
		return "interrupted; " + text
	}
	return text
}
