package counterexamples

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/fencepost/fencepost/internal/shell"
)

const (
	// A brief text has every step of a trace up to briefSteps long. Of a longer one it has the last briefTail.
	briefSteps, briefTail = 60, 24
	// Beyond mostGaps, the steps that a trace leaves out are counted once rather than where they fall.
	mostGaps = 3
	// widestColumn keeps one long cell from pushing the rest of every row off the screen.
	widestColumn = 56
)

// String returns the message, the explanation and the steps, for a terminal. Of a long trace it has only the last
// steps and those that the explanation cites. Control characters are escaped.
func (t *Trace) String() string { return t.text(len(t.Steps) > briefSteps) }

// FullText is String with every step.
func (t *Trace) FullText() string { return t.text(false) }

func (t *Trace) text(brief bool) string {
	var out strings.Builder
	out.WriteString(printable(t.Message) + "\n")
	if len(t.Explanation) > 0 {
		out.WriteString("\n")
	}
	var lastQuoted []string
	for _, note := range t.Explanation {
		indent := ""
		if note.Detail {
			indent = "  "
		}
		out.WriteString(indent + printable(note.Text) + "\n")
		if lines := note.At.quote(); lines != nil && !slices.Equal(lines, lastQuoted) {
			for _, line := range lines {
				out.WriteString(indent + "    " + printable(line) + "\n")
			}
			lastQuoted = lines
		}
	}
	if len(t.Steps) > 0 {
		out.WriteString("\n")
		writeTable(&out, t.rows(brief))
	}
	return out.String()
}

// quote returns a line of text for each in the location's stack.
func (l Location) quote() (lines []string) {
	if l.File == "" {
		return nil
	}
	for i, at := range l.Stack() {
		line := strings.TrimSuffix(fmt.Sprintf("%s:%d: %s", at.File, at.Line, at.Source), ": ")
		if i > 0 {
			line = "from " + line
		}
		lines = append(lines, line)
	}
	return lines
}

// brief names the line and its first callers in few characters: sync.cuh:19 < ring.cu:38 < 71.
func (l Location) brief() string {
	const mostCallers = 2
	if l.File == "" {
		return ""
	}
	text := fmt.Sprintf("%s:%d", filepath.Base(l.File), l.Line)
	for i := 0; l.Caller != nil && i < mostCallers; i, l = i+1, *l.Caller {
		if text += " < "; l.Caller.File != l.File {
			text += filepath.Base(l.Caller.File) + ":"
		}
		text += strconv.Itoa(l.Caller.Line)
	}
	return text
}

// row is a step's number, agent, text, place and source, or else a remark that spans the table.
type row struct {
	cells  []string
	remark string
}

func (t *Trace) rows(brief bool) []row {
	cited := map[int]bool{}
	for _, note := range t.Explanation {
		cited[note.Step] = true
	}
	var rows []row
	skipped, gaps := 0, 0
	for _, step := range t.Steps {
		skipped, gaps = skipped+step.Skipped, gaps+min(step.Skipped, 1)
	}
	if gaps > mostGaps {
		rows = append(rows, row{remark: fmt.Sprintf("  ... %d steps with less bearing come before and between these", skipped)})
	}
	left, digits := 0, len(strconv.Itoa(len(t.Steps)))
	for i, step := range t.Steps {
		if gaps <= mostGaps {
			left += step.Skipped
		}
		if brief && i < len(t.Steps)-briefTail && step.Mark == "" && !cited[i+1] {
			left++
			continue
		}
		if left == 1 {
			rows = append(rows, row{remark: "  ... 1 step"})
		} else if left > 1 {
			rows = append(rows, row{remark: fmt.Sprintf("  ... %d steps", left)})
		}
		left = 0
		pointer := " "
		if step.Mark != "" {
			pointer = ">"
		}
		number := fmt.Sprintf("%s %*d", pointer, digits, i+1)
		rows = append(rows, row{cells: []string{
			number, printable(step.Agent), printable(step.Text), printable(step.brief()), printable(step.Source),
		}})
	}
	return rows
}

func writeTable(out *strings.Builder, rows []row) {
	widths := map[int]int{}
	for _, r := range rows {
		for column, cell := range r.cells {
			widths[column] = max(widths[column], min(utf8.RuneCountInString(cell), widestColumn))
		}
	}
	for _, r := range rows {
		line := r.remark
		for column, cell := range r.cells {
			line += fmt.Sprintf("%-*s  ", widths[column], cell)
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// printable also makes each tab a space, which keeps the columns of a table in line.
func printable(text string) string { return shell.Printable(strings.ReplaceAll(text, "\t", " ")) }
