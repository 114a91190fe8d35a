package ptxedit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Edit is an Insertion or a Rewrite.
type Edit interface {
	// splices returns false if the edit cannot be made in the module.
	splices(*Module) ([]splice, bool)
}

// Insertion puts instructions in a gap. They are on one line.
type Insertion struct {
	Gap
	PTX string
}

// Rewrite replaces steps that come from a line.
type Rewrite struct {
	Line
	// Replace gives the instructions, on one line, that take a step's place under its guard. It returns false to keep the step.
	Replace func(*Step) (string, bool)
}

// A splice replaces the text from start to end.
type splice struct {
	start, end int
	text       string
	// onBranch marks an insertion for the threads that take the branch at start. It follows those for every thread.
	onBranch bool
}

// guarded returns instructions that run only if the step's guard holds.
func guarded(step *Step, ptx string) string {
	if step.Guard == "" || ptx == "" {
		return ptx
	}
	holds, fails := "@"+step.Guard, "@!"+step.Guard
	if step.Unless {
		holds, fails = fails, holds
	}
	if strings.Count(ptx, ";") == 1 {
		return holds + " " + ptx
	}
	return fmt.Sprintf("{ %s bra $tune_skip; %s $tune_skip: }", fails, ptx)
}

func (i Insertion) splices(m *Module) (splices []splice, ok bool) {
	edges := m.edgesOf(i.Gap)
	arrivals := map[*Step]int{}
	for _, e := range edges {
		arrivals[e.to]++
	}
	for _, e := range edges {
		var s splice
		switch {
		// One copy where the paths have joined lets the threads of a barrier meet at one instruction, as they would.
		case e.to != nil && arrivals[e.to] == e.to.arrivals:
			s = splice{start: e.to.Start, end: e.to.Start, text: i.PTX}
		case !e.taken:
			s = splice{start: e.at, end: e.at, text: i.PTX}
		case e.from.Opcode == "brx":
			return nil, false
		default:
			s = splice{e.from.Start, e.from.Start, guarded(e.from, i.PTX), true}
		}
		if !slices.Contains(splices, s) {
			splices = append(splices, s)
		}
	}
	return splices, true
}

func (r Rewrite) splices(m *Module) (splices []splice, ok bool) {
	for _, step := range m.Steps {
		if step.Mixed || !slices.Contains(step.Lines(), r.Line) {
			continue
		}
		if ptx, replaced := r.Replace(step); replaced {
			splices = append(splices, splice{start: step.Start, end: step.End, text: guarded(step, ptx)})
		}
	}
	return splices, true
}

// Apply returns the module's text with the edits made, and every instruction on the line where it was. Of two edits that
// replace a step, the first is made. It returns false if an insertion falls on a jump through a table.
func (m *Module) Apply(edits []Edit) (string, bool) {
	var all []splice
	for _, e := range edits {
		splices, ok := e.splices(m)
		if !ok {
			return "", false
		}
		all = append(all, splices...)
	}
	rank := map[bool]int{true: 1}
	slices.SortStableFunc(all, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end, rank[a.onBranch]-rank[b.onBranch]) })
	var b strings.Builder
	done := 0
	for _, s := range all {
		if s.start >= done {
			lines := strings.Count(m.Text[s.start:s.end], "\n") - strings.Count(s.text, "\n")
			b.WriteString(m.Text[done:s.start] + " " + s.text + " " + strings.Repeat("\n", max(lines, 0)))
			done = s.end
		}
	}
	return b.String() + m.Text[done:], true
}
