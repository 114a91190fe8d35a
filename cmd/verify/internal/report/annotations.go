package report

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/internal/shell"
)

var (
	escapeData     = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace
	escapeProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C").Replace
)

// maxAnnotations is the most lines of one finding to mark: GitHub shows only ten errors of a step.
const maxAnnotations = 4

// Annotations writes the commands that make GitHub Actions mark lines. Files are named from root.
func Annotations(w io.Writer, r *suite.Results, root string) error {
	out := bufio.NewWriter(w)
	for _, f := range findings(r) {
		if f.level == "note" {
			f.level = "notice"
		}
		if len(f.places) == 0 {
			fmt.Fprintf(out, "::%s title=%s::%s\n", f.level, escapeProperty(f.rule), escapeData(f.message))
		}
		for _, p := range linesToMark(f.places) {
			where := "file=" + escapeProperty(shell.Printable(within(root, p.file)))
			if p.line > 0 {
				where += fmt.Sprintf(",line=%d", p.line)
			}
			if p.column > 0 {
				where += fmt.Sprintf(",col=%d", p.column)
			}
			message := strings.TrimPrefix(shell.Printable(p.text)+"\n"+f.message, "\n")
			fmt.Fprintf(out, "::%s %s,title=%s::%s\n", f.level, where, escapeProperty(f.rule), escapeData(message))
		}
	}
	return out.Flush()
}

// linesToMark keeps the first place on each line, so that threads at one line do not crowd out the other lines.
func linesToMark(places []place) []place {
	var marked []place
	for _, p := range places {
		sameLine := func(other place) bool { return other.file == p.file && other.line == p.line }
		if len(marked) < maxAnnotations && !slices.ContainsFunc(marked, sameLine) {
			marked = append(marked, p)
		}
	}
	return marked
}
