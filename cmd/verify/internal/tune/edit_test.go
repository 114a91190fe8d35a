package tune

import (
	"slices"
	"testing"
	"time"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
)

// An edit that breaks the syntax fails its trial without a word, so a fix would just go missing.
func TestEditsOfTheCatalogueKeepItsSyntax(t *testing.T) {
	plan := suite.NewPlan(t.Context(), suite.Selection{Paths: []string{"../../../../specs"}})
	jobs := slices.CompactFunc(plan.Jobs, func(a, b suite.Job) bool { return a.Spec == b.Spec })
	tried := 0
	for _, job := range jobs {
		groups, faults := (&project{kernels: newCompiledFiles()}).selectedGroups([]suite.Job{job}, []suite.Entry{job.Entry()})
		if faults != nil {
			t.Fatal(faults)
		}
		g := groups[0]
		b := g.newBench(Options{Budget: time.Hour, Check: checker.Options{Engine: checker.Search, MaxStates: 200}}, 0)
		reached := b.try(t.Context(), &question{Job: job}, nil).reached
		if len(reached) == 0 {
			t.Errorf("%s: no call was seen", job.Spec.Path())
		}

		var added, removed []*edit
		for _, s := range additions(b.files, reached) {
			added = append(added, s.strongest())
		}
		for _, s := range removals(b.files, reached) {
			removed = append(removed, s[0])
		}
		sets := slices.Collect(slices.Chunk(slices.Concat(added, removed), 1))
		for _, edits := range append(sets, added, removed) {
			p := newPatch(edits)
			for f := range p {
				tried++
				if _, err := dialect.Parse(f.path, p.apply(f), 0); err != nil {
					t.Errorf("%v after\n%s", err, p.diff())
				}
			}
		}
	}
	if tried < 1000 {
		t.Errorf("only %d sets of edits were tried", tried)
	}
}

func TestOffsetsMapBackThroughAPatch(t *testing.T) {
	f := &file{text: newText("abcdef")}
	p := patch{f: {insertion(1, "XY", 0), {span: span{2, 4}, text: "Z"}, {span: span{4, 5}}}}
	edited := p.apply(f)
	if edited != "aXYbZf" {
		t.Fatalf("got %q", edited)
	}
	for i, want := range []int{0, -1, -1, 1, -1, 5} {
		if got, ok := p.original(f, i); ok != (want >= 0) || ok && got != want {
			t.Errorf("%c maps to %d, %v", edited[i], got, ok)
		}
	}
}
