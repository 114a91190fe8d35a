package tune

import (
	"context"
	"maps"
	"slices"

	"github.com/fencepost/fencepost/protocol"
)

// The search among the edits that can do harm is blind, so it is kept small.
const (
	maxRiskyEdits = 3
	maxRiskySets  = 400
)

// A fixer looks for the edits that make one job ok.
type fixer struct {
	*bench
	job        *question
	reached    usage
	slots      []slot
	bystanders []bystander
}

// fix returns the cheapest single edit that makes the job ok, or else a set from which none can be left out, or nil.
func (b *bench) fix(ctx context.Context, job *question, bystanders []bystander) []*edit {
	unedited := b.try(ctx, job, nil)
	if !unedited.verdict.IsViolation() {
		return nil
	}
	f := &fixer{bench: b, job: job, reached: usage{}, bystanders: bystanders}
	f.learn(unedited)
	if single := f.cheapestSingle(ctx, unedited); single != nil {
		return []*edit{single}
	}
	plenty := f.sufficientSet(ctx, orderChange, memoryFence, transferFence, completion)
	if plenty == nil && slices.ContainsFunc(f.slots, func(s slot) bool { return s[0].class == atomicity }) {
		plenty = f.sufficientSet(ctx, atomicity)
	}
	if plenty == nil {
		return nil
	}
	return f.weaken(ctx, f.prune(ctx, plenty, plenty))
}

// cures reports whether the edits make the job ok, with no barrier that is uneven in another.
func (f *fixer) cures(ctx context.Context, edits []*edit) bool {
	return f.try(ctx, f.job, edits).ok() && f.evenElsewhere(ctx, edits)
}

// learn adds the places that a check has reached, and reports whether any was new: a check ends at its first violation.
func (f *fixer) learn(o outcome) bool {
	grew := f.reached.extend(o.reached)
	if grew {
		f.slots = append(additions(f.files, f.reached), reach{f.kernels, f.kernels.modulesOf(f.job.Job), f.reached}.additions()...)
	}
	return grew
}

// harmless reports whether edits of the class only take executions away, so that making more of them cannot hurt.
func (c class) harmless() bool { return c >= scopeChange && c <= completion || c == atomicity }

// answers reports whether an edit of the class is worth a trial of its own against a violation.
func (c class) answers(verdict protocol.Verdict) bool {
	switch c {
	case matchingWait:
		return verdict == protocol.Misuse
	case atLeast:
		return verdict == protocol.Hang
	case flush:
		return verdict == protocol.Race
	case atomicity:
		return false // it is the last resort, after every set of other edits
	}
	return true
}

func (f *fixer) cheapestSingle(ctx context.Context, unedited outcome) *edit {
	strongest := map[*edit]*edit{}
	var edits []*edit
	for _, s := range f.slots {
		for _, e := range s {
			// An overtaking gets a fence. To acquire alone would stop it in the model, but passes nothing on to the other thread.
			if e.class.answers(unedited.verdict) && (!unedited.overtaken || !e.slight && e.class != orderChange) {
				edits, strongest[e] = append(edits, e), s.strongest()
			}
		}
	}
	slices.SortStableFunc(edits, compareCost)
	hopeless := map[class]bool{}
	for _, e := range edits {
		if _, known := hopeless[e.class]; !known {
			hopeless[e.class] = e.class.harmless() && f.hopeless(ctx, e.class)
		}
		if hopeless[e.class] {
			continue
		}
		if !f.try(ctx, f.job, []*edit{strongest[e]}).verdict.IsViolation() && f.cures(ctx, []*edit{e}) {
			return e
		}
	}
	return nil
}

// hopeless reports whether a violation survives all the harmless edits up to a class, and so survives each of them.
// A broken contract may be the fault of an edit.
func (f *fixer) hopeless(ctx context.Context, dearest class) bool {
	// It is only a short cut, so nothing is missed where it cannot tell.
	undecided := maps.Clone(f.undecided)
	_, o := f.trySaturated(ctx, dearest, nil)
	f.undecided = undecided
	return o.verdict.IsViolation() && !o.broken
}

// saturate returns the strongest edit of every harmless slot up to a class. Orders and scopes share their slots.
func (f *fixer) saturate(dearest class) (edits []*edit) {
	for _, s := range f.slots {
		if e := s.strongest(); e.class.harmless() && e.class <= max(dearest, orderChange) {
			edits = append(edits, e)
		}
	}
	return edits
}

// trySaturated checks the risky edits together with all the harmless ones up to a class.
func (f *fixer) trySaturated(ctx context.Context, dearest class, risky []*edit) ([]*edit, outcome) {
	for {
		edits := append(f.saturate(dearest), risky...)
		if o := f.try(ctx, f.job, edits); o.ok() || !f.learn(o) {
			return edits, o
		}
	}
}

// sufficientSet returns edits that make the job ok, most of them needless, or nil. It makes the harmless edits up to
// each of the classes in turn. If all of them together do not help then no subset does, and only the few that are risky
// need a search.
func (f *fixer) sufficientSet(ctx context.Context, classes ...class) []*edit {
	type attempt struct {
		risky   []*edit
		verdict protocol.Verdict
	}
	var queue []attempt
	var dearest class
	for _, class := range classes {
		edits, o := f.trySaturated(ctx, class, nil)
		if o.ok() {
			return edits
		}
		if o.verdict.IsViolation() {
			queue, dearest = []attempt{{nil, o.verdict}}, class
		}
	}
	if queue != nil {
		if edits := f.withEvenBarriers(ctx, dearest); edits != nil {
			return edits
		}
	}
	for tried := 0; len(queue) > 0; queue = queue[1:] {
		for _, e := range f.riskyEdits(queue[0].risky, queue[0].verdict) {
			if tried++; tried > maxRiskySets || f.spent(ctx) {
				f.skip("the remaining sets")
				return nil
			}
			risky := append(slices.Clone(queue[0].risky), e)
			edits, o := f.trySaturated(ctx, dearest, risky)
			if o.ok() && f.evenElsewhere(ctx, edits) {
				return edits
			}
			if o.verdict.IsViolation() && len(risky) < maxRiskyEdits {
				queue = append(queue, attempt{risky, o.verdict})
			}
		}
	}
	return nil
}

// riskyEdits returns the edits that could cure a violation which those already made have left.
func (f *fixer) riskyEdits(made []*edit, verdict protocol.Verdict) (edits []*edit) {
	for _, s := range f.slots {
		e := s.strongest()
		// Within a class, each set is tried in one order only.
		follows := func(other *edit) bool { return other.class == e.class && compareCost(other, e) >= 0 }
		// Barriers come in twos at most: one for each direction of a hand-over.
		third := e.class == barrier && len(made) >= 2 && made[0].class == barrier && made[1].class == barrier
		if !e.class.harmless() && e.class.answers(verdict) && !third && !e.insertsCompiledBarrier() && !slices.ContainsFunc(made, follows) {
			edits = append(edits, e)
		}
	}
	slices.SortStableFunc(edits, compareCost)
	return edits
}

// prune returns edits without those of the suspects that the job does not need. The dearest are dropped first.
func (f *fixer) prune(ctx context.Context, edits, suspects []*edit) []*edit {
	rest := slices.DeleteFunc(slices.Clone(edits), func(e *edit) bool { return slices.Contains(suspects, e) })
	if f.try(ctx, f.job, rest).ok() {
		return rest
	}
	if len(suspects) == 1 {
		return edits
	}
	suspects = slices.SortedStableFunc(slices.Values(suspects), compareCost)
	half := len(suspects) / 2
	return f.prune(ctx, f.prune(ctx, edits, suspects[half:]), suspects[:half])
}

// weaken replaces each edit by the weakest of its slot that keeps the job ok.
func (f *fixer) weaken(ctx context.Context, edits []*edit) []*edit {
	for _, s := range f.slots {
		i := slices.Index(edits, s.strongest())
		if i < 0 {
			continue
		}
		for _, e := range s[:len(s)-1] {
			if e.slight && f.try(ctx, f.job, slices.Delete(slices.Clone(edits), i, i+1)).overtaken {
				continue
			}
			if lighter := slices.Replace(slices.Clone(edits), i, i+1, e); f.try(ctx, f.job, lighter).ok() {
				edits = lighter
				break
			}
		}
	}
	return edits
}
