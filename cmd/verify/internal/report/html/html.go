// Package html draws counterexamples: one self-contained page for each, and an index of all the cases.
package html

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

// Status is how a row of the index came out.
type Status string

const (
	Error   Status = "error"
	Failed  Status = "failed"
	Unknown Status = "unknown"
	Warning Status = "warning"
	Hunted  Status = "hunted"
	Passed  Status = "passed"
)

// byUrgency is the order of the index.
var byUrgency = []Status{Error, Failed, Unknown, Warning, Hunted, Passed}

// Row is a case, an error or a warning. One with a Trace has a page of its own.
type Row struct {
	Status             Status
	File, Case, Params string
	Verdict            protocol.Verdict
	// Expected is the verdict that would pass, in words. Reason says what is wrong, where the trace does not.
	Expected, Reason string
	// Command reproduces the case, and Grade says which memory models its violation survives.
	Command, Grade string
	Trace          *counterexamples.Trace
}

//go:embed assets/*.html assets/*.css assets/*.js
var assets embed.FS

// The styles and the scripts are our own. All that comes from a spec goes through the template's escaping.
var templates = template.Must(template.New("").Funcs(template.FuncMap{
	"style": func(names ...string) (template.CSS, error) {
		text, err := joinAssets(names, ".css")
		return template.CSS(text), err
	},
	"script": func(names ...string) (template.JS, error) {
		text, err := joinAssets(names, ".js")
		return template.JS("'use strict';\n" + text), err
	},
}).ParseFS(assets, "assets/pages.html"))

func joinAssets(names []string, extension string) (string, error) {
	var joined []byte
	for _, name := range names {
		text, err := assets.ReadFile("assets/" + name + extension)
		if err != nil {
			return "", err
		}
		joined = append(joined, text...)
	}
	return string(joined), nil
}

// linkedRow is a row and the name of its page, if it has one.
type linkedRow struct {
	Row
	Link string
}

// Write makes the folder if need be, and writes index.html and a page for each row that has a trace. It removes the
// pages of earlier reports, and touches no other file.
func Write(dir, summary string, rows []Row) error {
	out, err := openFolder(dir)
	if err != nil {
		return err
	}
	index := struct {
		Summary  string
		Statuses []Status
		Rows     []linkedRow
	}{Summary: summary}
	for _, row := range rows {
		linked := linkedRow{Row: row}
		if row.Trace != nil {
			linked.Link = out.freeName(row.fileName)
			if err := render(out, linked.Link, "counterexample", row); err != nil {
				return err
			}
		}
		index.Rows = append(index.Rows, linked)
	}
	slices.SortStableFunc(index.Rows, func(a, b linkedRow) int {
		return slices.Index(byUrgency, a.Status) - slices.Index(byUrgency, b.Status)
	})
	for _, row := range index.Rows {
		index.Statuses = append(index.Statuses, row.Status)
	}
	index.Statuses = slices.Compact(index.Statuses)
	if err := render(out, indexName, "index", index); err != nil {
		return err
	}
	return out.removeStale()
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// fileName is safe in a link and on any system, and the same from run to run. Each attempt gives another.
func (r Row) fileName(attempt int) string {
	words := strings.Join([]string{strings.TrimSuffix(filepath.Base(r.File), ".star"), r.Case, r.Params}, "-")
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q %q%d", r.File, r.Case, r.Params, attempt))
	name := fmt.Sprintf("%.80s-%x.html", strings.Trim(unsafeInName.ReplaceAllString(words, "-"), "-"), digest[:4])
	return strings.TrimPrefix(name, "-")
}

// Data is the part of the trace that the page's script reads.
func (r Row) Data() counterexamples.Trace {
	data := *r.Trace
	data.HistoryView, data.Recording, data.Revisions, data.Steps = "", nil, nil, slices.Clone(data.Steps)
	for i := range data.Steps {
		data.Steps[i].Before, data.Steps[i].Taken = "", ""
	}
	return data
}

func render[T any](out *folder, name, templateName string, data T) error {
	var body bytes.Buffer
	if err := templates.ExecuteTemplate(&body, templateName, data); err != nil {
		return err
	}
	return out.write(name, body.Bytes())
}
