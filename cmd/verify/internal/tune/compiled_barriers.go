package tune

import (
	"context"
	"slices"
)

// A kernel has too many places for a barrier to try them in pairs. But one that all its threads reach evenly only takes
// executions away, so all of those can be inserted at once, like fences, and the needless ones dropped.

func (e *edit) insertsCompiledBarrier() bool { return e.insertsBarrier() && e.ptx != nil }

// evenBarriers returns the barriers that a compiled kernel can take, each by itself, with no hang.
func (f *fixer) evenBarriers(ctx context.Context) (even []*edit) {
	hang := hangOf(f.job.Job)
	for _, s := range f.slots {
		if s[0].insertsCompiledBarrier() && !f.try(ctx, hang, nil).found && !f.try(ctx, hang, s).found {
			even = append(even, s[0])
		}
	}
	return even
}

// withEvenBarriers returns edits that make the job ok, or nil. They are barriers of compiled kernels, and harmless edits
// up to a class.
func (f *fixer) withEvenBarriers(ctx context.Context, dearest class) []*edit {
	for barriers := f.evenBarriers(ctx); len(barriers) > 0; {
		edits, o := f.trySaturated(ctx, dearest, barriers)
		if !o.ok() {
			break
		}
		if edits = f.prune(ctx, edits, barriers); f.evenElsewhere(ctx, edits) {
			return edits
		}
		before := len(barriers)
		barriers = slices.DeleteFunc(barriers, func(e *edit) bool { return slices.Contains(edits, e) && !f.evenElsewhere(ctx, []*edit{e}) })
		if len(barriers) == before {
			break
		}
	}
	return nil
}
