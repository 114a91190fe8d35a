package tune

import (
	"context"
	"slices"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/protocol"
)

// A bystander is a job that runs a fix's code, though the fix is not for it.
type bystander struct {
	verdict, hang *question
	// resized marks the fixed job at another size, which needs the rest of the fix too.
	resized bool
}

// hangOf asks whether a job can hang, whatever other violations it has.
func hangOf(job suite.Job) *question {
	return &question{Job: job, seek: []protocol.Verdict{protocol.Hang}, brief: true}
}

func bystanders(fixed suite.Job, all []suite.Job) (list []bystander) {
	add := func(job suite.Job, resized bool) {
		list = append(list, bystander{&question{Job: job, brief: true}, hangOf(job), resized})
	}
	for _, job := range all {
		if job.Spec != fixed.Spec || job.Name() != fixed.Name() {
			add(job, false)
		}
	}
	for _, job := range nearby(fixed) {
		add(job, true)
	}
	return list
}

// evenElsewhere reports whether the barriers that the edits insert, if any, suit the other cases and the nearby sizes.
func (f *fixer) evenElsewhere(ctx context.Context, edits []*edit) bool {
	barriers := insertedBarriers(edits)
	if len(barriers) == 0 {
		return true
	}
	for i, b := range f.bystanders {
		made := barriers
		if b.resized {
			made = edits
		}
		harmed := f.harms(ctx, b, made)
		if f.spent(ctx) {
			f.skip("the other cases and sizes")
			return false
		}
		if harmed {
			// It is the likeliest to refuse the next barrier too.
			f.bystanders[0], f.bystanders[i] = b, f.bystanders[0]
			return false
		}
	}
	return true
}

func (f *fixer) harms(ctx context.Context, b bystander, edits []*edit) bool {
	edited := f.try(ctx, b.verdict, edits)
	if !edited.verdict.IsViolation() {
		return false
	}
	if !f.try(ctx, b.verdict, nil).verdict.IsViolation() {
		return true
	}
	// It was broken already, and its first violation may hide the hang of an uneven barrier.
	return f.try(ctx, b.hang, edits).found && !f.try(ctx, b.hang, nil).found
}

// brokenBy names the other cases that a fix gives a violation. Another case may need the very wait that it replaces.
func (b *bench) brokenBy(ctx context.Context, fix []*edit, others []bystander) (titles []string) {
	if !slices.ContainsFunc(fix, func(e *edit) bool { return e.class < scopeChange || e.class == flush || e.class == atomicity }) {
		return nil
	}
	ctx, cancel := b.overtime(ctx)
	defer cancel()
	for _, other := range others {
		if !other.resized && b.confirm(ctx, other.verdict, fix).verdict.IsViolation() && !b.confirm(ctx, other.verdict, nil).verdict.IsViolation() {
			titles = append(titles, title(other.verdict.Job))
		}
	}
	return titles
}
