package ptxedit

import (
	"fmt"
	"slices"
	"strings"
)

// Gap is the place before or after a statement.
type Gap struct {
	*Source
	Statement
	After bool
}

// Line is the one that the gap is beside.
func (g Gap) Line() Line {
	if g.After {
		return Line{g.Source, g.Last}
	}
	return Line{g.Source, g.First}
}

// callOf names the call in which a step belongs to the gap's statement. It is empty if the step does not.
func (g Gap) callOf(step *Step) string {
	if step == nil {
		return ""
	}
	for _, f := range slices.Backward(step.frames) {
		if f.Source == g.Source && g.First <= f.Number && f.Number <= g.Last {
			return f.call
		}
	}
	return ""
}

// edgesOf returns those that enter the gap's statement, or that leave it.
func (m *Module) edgesOf(g Gap) (edges []edge) {
	for _, e := range m.edges {
		if from, to := g.callOf(e.from), g.callOf(e.to); from != to && (g.After && from != "" || !g.After && to != "") {
			edges = append(edges, e)
		}
	}
	return edges
}

// Place is a gap, with the loops and the branches that it is in, in its function and in those that call it. Of
// several calls, it counts the one that runs most.
type Place struct {
	Gap
	Loops, Branches int
	// Lines holds those of its statement that have steps.
	Lines []Line
}

// Places returns the gaps beside the statements that have a step on a wanted line. It leaves out those in wrappers. Of
// gaps that come to the same in the PTX it returns one, and prefers a gap before a statement.
func Places(modules []*Module, wanted func(Line) bool) []Place {
	var places []Place
	type call struct {
		Line
		outer nesting
	}
	index, seen := map[Gap]int{}, map[call]bool{}
	for _, m := range modules {
		for _, step := range m.Steps {
			var outer nesting
			for _, line := range slices.Backward(linesOf(step.frames[step.own:])) {
				var statements []Statement
				if !seen[call{line, outer}] && wanted(line) {
					statements = line.around()
				}
				seen[call{line, outer}] = true
				for _, s := range statements {
					g := Gap{Source: line.Source, Statement: s}
					if _, has := index[g]; !has {
						index[g] = len(places)
						places = append(places, Place{Gap: g, Branches: outer.branches + s.branches})
					}
					p := &places[index[g]]
					p.Lines, p.Loops, p.Branches = append(p.Lines, line), max(p.Loops, outer.loops+s.loops), min(p.Branches, outer.branches+s.branches)
				}
				inner := line.nesting()
				outer = nesting{outer.loops + inner.loops, outer.branches + inner.branches}
			}
		}
	}
	for _, p := range places {
		if p.After = true; !p.jumps {
			places = append(places, p)
		}
	}
	return distinct(modules, places)
}

// distinct keeps the first of the places that have the same edges. Where the compiler has dropped a condition or unrolled
// a loop, that is the outermost, since the others may not run where the source has other values.
func distinct(modules []*Module, places []Place) []Place {
	rank := func(p Place) int {
		if p.After {
			return 2*(p.Loops+p.Branches) + 1
		}
		return 2 * (p.Loops + p.Branches)
	}
	slices.SortStableFunc(places, func(a, b Place) int { return rank(a) - rank(b) })
	seen := map[string]bool{}
	return slices.DeleteFunc(places, func(p Place) bool {
		var key strings.Builder
		for _, m := range modules {
			for _, e := range m.edgesOf(p.Gap) {
				fmt.Fprintf(&key, "%p %p %t,", e.from, e.to, e.taken)
			}
		}
		repeated := seen[key.String()]
		seen[key.String()] = true
		return repeated
	})
}
