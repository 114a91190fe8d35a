// Package blame finds the weakest link of a run: the atomic or fence that, a little stronger, would have ruled the run
// out. It knows no rule of the semantics. It strengthens each candidate, and takes the run's steps again on the model.
package blame

import (
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/protocol"
)

// stepBudget bounds the steps of all the trials of one run.
const stepBudget = 1 << 22

// Fault is a step that is weaker than it needs to be.
type Fault struct {
	Event      int
	Was, Needs Strength
}

// Finding says what would have ruled a run out.
type Finding struct {
	// Faults are to be mended together. The likeliest to be a mistake is first.
	Faults []Fault
	// Alternatives lists other faults, each of which it would be enough to mend.
	Alternatives []Fault
	Prevents     Oddity
}

// Oddity is the step that a run depends on, and that the cure prevents. It is the run's last step, if that lacks order, a stale step, or the
// landing or issue of a late transfer. Other is the access that it races with, the write that it misses, or the access
// that overtakes the transfer.
type Oddity struct{ Event, Other int }

// Missed returns the write that was the newest when a stale step was taken.
func Missed(run *minimize.Run, stale int) int {
	i := stale - 1
	for ; i >= 0; i-- {
		if w := &run.Events[i]; w.Cell == run.Events[stale].Cell && w.Writes && !w.Stale {
			break
		}
	}
	return i
}

type search struct {
	run    *minimize.Run
	budget int
}

// LacksOrder reports whether a violation is a step that does not know of an earlier one: a race, the use of an mbarrier
// before its init is known (A1), or a return that does not know of another block's access (S5).
func LacksOrder(v *model.Violation) bool {
	return v.Other >= 0 && (v.Verdict == protocol.Race || v.Rule == "A1" || v.Rule == "S5")
}

// Find returns nil if no stronger orders, scopes or fences rule the run out, or it is too long to tell.
func Find(run *minimize.Run) *Finding {
	stale := func(e minimize.Event) bool { return e.Stale }
	if run.IsVast() || !LacksOrder(run.Violation) && run.State.Count(model.TransferAgent) == 0 && !slices.ContainsFunc(run.Events, stale) {
		return nil
	}
	s := &search{run, stepBudget}
	// A quiet or a send fence moves transfers, and can so spoil a trial that the other changes would pass.
	var orderings, quiets []change
	for _, l := range slices.Concat(linksOf(run, strongerLink), sendFenceLinks(run), initFenceLinks(run)) {
		if c := l.strongest(); c.to.First != Nothing {
			quiets = append(quiets, c)
		} else {
			orderings = append(orderings, c)
		}
	}
	all := orderings
	if !s.cures(all) {
		if all = slices.Concat(orderings, quiets); quiets == nil || !s.cures(all) {
			all = nil
		}
		orderings = nil
	}
	if alone := s.singleCures(slices.Concat(orderings, quiets)); alone != nil {
		const mostAlternatives = 2
		finding := s.locate(alone[:1])
		for _, c := range alone[1:min(len(alone), 1+mostAlternatives)] {
			finding.Alternatives = append(finding.Alternatives, s.fault([]change{c}, 0))
		}
		return finding
	}
	if together := s.jointCure(all); together != nil && s.budget >= 0 {
		return s.locate(together)
	}
	return s.missingFullFences()
}

// missingFullFences is for a stale step that no release or acquire prevents, as when two threads each store and then load.
func (s *search) missingFullFences() *Finding {
	// Many places suit one run. Those that suit every run are just before the stale step, and just after the write that it
	// misses. So they come first, and are the last to be dropped.
	var atStale, others []change
	for _, l := range linksOf(s.run, fullFenceLink) {
		if slices.ContainsFunc(l.events, func(i int) bool { return s.run.Events[i].Stale }) {
			atStale = append(atStale, l.strongest())
		} else {
			others = append(others, l.strongest())
		}
	}
	fences := slices.Concat(atStale, others)
	if atStale == nil || LacksOrder(s.run.Violation) || !s.cures(fences) {
		return nil
	}
	if fences = s.jointCure(fences); s.budget < 0 {
		return nil
	}
	return s.locate(fences)
}

func (s *search) cures(changes []change) bool {
	weight := min(1+len(s.run.Events)>>12, 8) // a step costs more once the views are large
	if s.budget -= weight*len(s.run.Events) + s.run.State.Program().World.PEs; s.budget < 0 || len(changes) == 0 {
		return false
	}
	_, cured := rulesOut(s.run, changes)
	return cured
}

func byDistance(a, b change) int { return a.distance() - b.distance() }

// singleCures returns the changes that are each enough, the nearest first.
func (s *search) singleCures(candidates []change) []change {
	var cures []change
	for _, c := range candidates {
		if alone := []change{c}; s.cures(alone) {
			s.soften(alone, 0)
			cures = append(cures, alone[0])
		}
	}
	slices.SortStableFunc(cures, byDistance)
	return cures
}

// jointCure drops from changes that cure the run all that are needless, the furthest first.
func (s *search) jointCure(changes []change) []change {
	slices.SortStableFunc(changes, func(a, b change) int {
		return byDistance(change{a.link, a.stronger[0]}, change{b.link, b.stronger[0]})
	})
	for i := len(changes) - 1; i >= 0; i-- {
		if rest := slices.Delete(slices.Clone(changes), i, i+1); s.cures(rest) {
			changes = rest
		}
	}
	for i := range changes {
		s.soften(changes, i)
	}
	slices.SortStableFunc(changes, byDistance)
	return changes
}

// soften makes one of the changes of a cure as small as it can be.
func (s *search) soften(cure []change, i int) {
	enough := cure[i].to
	for _, to := range cure[i].stronger {
		if cure[i].to = to; to == enough || s.cures(cure) {
			return
		}
	}
}

func (s *search) locate(cure []change) *Finding {
	finding := &Finding{}
	finding.Prevents, _ = rulesOut(s.run, cure)
	for i := range cure {
		finding.Faults = append(finding.Faults, s.fault(cure, i))
	}
	return finding
}

// fault finds which step of one of a cure's calls matters: the latest from which on the change is still enough.
func (s *search) fault(cure []change, i int) Fault {
	c, partial := cure[i], slices.Clone(cure)
	needed := sort.Search(len(c.events)-1, func(n int) bool {
		partial[i].link = &link{events: c.events[n+1:]}
		return !s.cures(partial)
	})
	return Fault{c.events[needed], c.was, c.to}
}
