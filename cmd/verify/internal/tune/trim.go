package tune

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/cmd/verify/internal/tune/ptxedit"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A trimmer grows a set of removals that spoils none of some witnesses.
type trimmer struct {
	*bench
	// editable holds the files that removals may touch, and reached what the ok jobs do there.
	editable []*file
	reached  usage
	modules  []*ptxedit.Module
	// panel holds the witnesses that are asked about each removal. The others are asked only about the whole set.
	panel    []*witness
	accepted []*edit
}

// trim returns removals that are safe together for the whole jury, and how the nearby sizes fared with them. A witness
// that objects to the set joins the panel, and the search starts again. Asking those outside the panel may take as long
// again as the search.
func (b *bench) trim(ctx context.Context, editable []*file, j jury) ([]*edit, Nearby) {
	t := &trimmer{bench: b, editable: editable, reached: usage{}, panel: slices.Clone(j.ok)}
	review := *b
	review.deadline = b.deadline.Add(time.Until(b.deadline))
	waiting := slices.Concat(j.rest, j.sizes)
	var jobs []suite.Job
	for _, w := range j.ok {
		jobs = append(jobs, w.Job)
	}
	t.modules = b.kernels.modulesOf(jobs...)
	for _, w := range j.ok {
		unedited := b.try(ctx, w.question, nil)
		if !unedited.ok() {
			return nil, Nearby{}
		}
		w.reached = unedited.reached
		for c, uses := range unedited.reached {
			t.reached[c] = append(t.reached[c], uses...)
		}
		if w.reached.has(func(u use) bool { return u.kind == ops.BlockSync && !u.compiled }) {
			waiting = append(waiting, &witness{question: &question{Job: w.Job, brief: true, rigour: wholeBlocks}})
		}
	}

	for {
		t.search(ctx)
		if len(t.accepted) == 0 {
			return nil, Nearby{}
		}
		objectors := slices.DeleteFunc(slices.Clone(waiting), func(w *witness) bool { return !review.objects(ctx, w, t.accepted) })
		if review.spent(ctx) {
			b.skip("the other cases and sizes")
			return nil, Nearby{}
		}
		if len(objectors) == 0 {
			break
		}
		t.panel = append(objectors, t.panel...)
		waiting = slices.DeleteFunc(waiting, func(w *witness) bool { return slices.Contains(objectors, w) })
	}

	// So far each job has had only the edits that it reaches. What is reported is checked as it is reported.
	ctx, cancel := b.overtime(ctx)
	defer cancel()
	for _, w := range t.panel {
		// The end of the budget may have cut a trial short.
		maps.DeleteFunc(b.outcomes, func(key trialKey, o outcome) bool { return key.job == w.question && !o.found })
		if !w.accepts(b.confirm(ctx, w.question, w.with(t.accepted))) || ctx.Err() != nil {
			return nil, Nearby{}
		}
	}
	return t.accepted, b.tally(ctx, j.sizes, t.accepted)
}

// objects reports whether the removals spoil a witness. A nearby size may be one that the spec was never right for.
func (b *bench) objects(ctx context.Context, w *witness, removals []*edit) bool {
	edited := b.try(ctx, w.question, w.with(removals))
	if !w.brief {
		return !edited.found
	}
	if !edited.verdict.IsViolation() {
		return false
	}
	before := b.try(ctx, w.question, w.fix)
	w.unfinished = before.verdict == protocol.Unknown
	return !before.verdict.IsViolation()
}

func (b *bench) tally(ctx context.Context, sizes []*witness, removals []*edit) (n Nearby) {
	for _, w := range sizes {
		switch b.confirm(ctx, w.question, w.with(removals)).verdict {
		case protocol.OK:
			n.OK++
		case protocol.Unknown:
			n.Unfinished++
		}
	}
	return n
}

// search finds the removals that the panel accepts, afresh.
func (t *trimmer) search(ctx context.Context) {
	t.accepted = nil
	slots := append(removals(t.editable, t.reached), reach{t.kernels, t.modules, t.reached}.removals(t.editable)...)
	slices.SortStableFunc(slots, func(a, b slot) int { return cmp.Or(cmp.Compare(b[0].class, a[0].class), b[0].loops-a[0].loops) })
	others := slices.IndexFunc(slots, func(s slot) bool { return s[0].class != barrier })
	if others < 0 {
		others = len(slots)
	}
	t.trimBarriers(ctx, slots[:others])
	for _, s := range slots[others:] {
		for _, e := range s {
			// In the model any fence stops an overtaking, so no check can say how weak one that does may be.
			if refusal, refused := t.propose(ctx, e); !refused || e.removes && refusal.overtaken {
				break
			}
		}
	}

	// A helper that synchronizes may be needed by only some of its callers.
	for _, h := range helperCalls(t.editable, t.reached) {
		if slices.ContainsFunc(h.operations, func(c *call) bool { return !t.removed(c) }) {
			t.accept(ctx, h.removal)
		}
	}
}

// trimBarriers removes barriers singly, then in twos and all at once, since threads may meet from different lines.
// It weakens those that must stay.
func (t *trimmer) trimBarriers(ctx context.Context, slots []slot) {
	var staying []*edit
	for _, s := range slots {
		if !t.accept(ctx, s[0]) {
			staying = append(staying, s[0])
		}
	}
	if len(staying) <= 2 || !t.accept(ctx, staying...) {
		for i, a := range staying {
			for _, b := range staying[:i] {
				if !slices.Contains(t.accepted, a) && !slices.Contains(t.accepted, b) {
					t.accept(ctx, a, b)
				}
			}
		}
	}
	for _, s := range slots {
		for i := 1; i < len(s) && !slices.Contains(t.accepted, s[i-1]); i++ {
			t.accept(ctx, s[i])
		}
	}
}

// accept adds the edits to the set if the whole panel accepts them.
func (t *trimmer) accept(ctx context.Context, edits ...*edit) bool {
	_, refused := t.propose(ctx, edits...)
	return !refused
}

// propose is accept, but returns the check that refused the edits.
func (t *trimmer) propose(ctx context.Context, edits ...*edit) (refusal outcome, refused bool) {
	proposed := slices.Concat(t.accepted, edits)
	for i, w := range t.panel {
		made := proposed
		if w.reached != nil {
			made = reachedBy(w.reached, proposed)
		}
		if o := t.try(ctx, w.question, w.with(made)); !w.accepts(o) {
			// The witness that refused this edit is the likeliest to refuse the next.
			t.panel[0], t.panel[i] = w, t.panel[0]
			return o, true
		}
	}
	t.accepted = proposed
	return outcome{}, false
}

func (t *trimmer) removed(c *call) bool {
	return slices.ContainsFunc(t.accepted, func(e *edit) bool { return e.site == c && e.removes })
}

func reachedBy(reached usage, edits []*edit) []*edit {
	return slices.DeleteFunc(slices.Clone(edits), func(e *edit) bool { return reached[e.site] == nil })
}
