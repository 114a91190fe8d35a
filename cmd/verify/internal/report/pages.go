package report

import (
	"fmt"
	"strings"

	"github.com/fencepost/fencepost/cmd/verify/internal/report/html"
	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/protocol"
)

// HTML writes a page for each counterexample into a folder, and an index of all the entries, errors and warnings.
func HTML(dir string, r *suite.Results) error {
	var rows []html.Row
	for _, p := range r.Errors {
		rows = append(rows, html.Row{Status: html.Error, File: p.Position(), Reason: problemText(p)})
	}
	for _, p := range r.Warnings {
		rows = append(rows, html.Row{Status: html.Warning, File: p.Position(), Reason: problemText(p)})
	}
	for i := range r.Cases {
		rows = append(rows, entryRow(&r.Cases[i]))
	}
	return html.Write(dir, summary(r), rows)
}

func entryRow(e *suite.Entry) html.Row {
	row := html.Row{
		Status: html.Unknown, File: e.File, Case: e.Case, Params: strings.TrimSpace(strings.TrimPrefix(e.Name(), e.Case)),
		Verdict: e.Verdict, Expected: expectation(e), Reason: e.Reason, Command: e.Command, Trace: e.Counterexample,
	}
	if e.Grade != nil {
		row.Grade = e.Grade.Summary
	}
	switch {
	case e.Hunted:
		row.Status = html.Hunted
	case e.Passed:
		row.Status = html.Passed
	case e.Failed():
		row.Status = html.Failed
	}
	switch {
	case e.StillFails || e.Differs:
		row.Reason = strings.TrimSuffix(outcome(e)+": "+e.Reason, ": ")
	case e.Failed() && e.Verdict == protocol.OK:
		row.Reason = fmt.Sprintf("The case expects %s, but no run has a violation.", row.Expected)
	}
	return row
}
