package tickets

import (
	"slices"
	"sync"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// successors gathers the variants of a thread after a step. Those that come to one state become one.
type successors struct {
	variants []variant
	index    map[machine.Thread]int
	// owed lists the variants that have yet to be run on with their results.
	owed []owedStep
}

type owedStep struct {
	variant
	result protocol.Result
}

// scannedVariants is how many variants are quicker to scan than to index.
const scannedVariants = 8

func (s *successors) add(v variant) {
	at, found := s.index[v.state]
	if s.index == nil {
		at = slices.IndexFunc(s.variants, func(other variant) bool { return other.state == v.state })
		found = at >= 0
	}
	if found {
		s.variants[at].guard = s.variants[at].or(&v.guard)
		return
	}
	if s.variants = append(s.variants, v); s.index != nil {
		s.index[v.state] = len(s.variants) - 1
	} else if len(s.variants) > scannedVariants {
		s.index = make(map[machine.Thread]int, cap(s.variants))
		for i, each := range s.variants {
			s.index[each.state] = i
		}
	}
}

// after returns where a result takes a state. It goes past a failure that only an opaque value causes, with a doubt.
func (r *replay) after(t *thread, v variant, result protocol.Result) machine.Thread {
	if !t.hazy {
		return v.state.Next(result)
	}
	next := v.state.NextOpaque(result, false)
	op := next.Op()
	if op.Family != ops.Failure || !v.state.TakesOpaque() {
		return next
	}
	trusted := v.state.NextOpaque(result, true)
	if r.Doubt == nil && trusted.Op().Write.Len > 0 && trusted.Site() == next.Site() {
		r.Doubt = obstacleAt(next, mayNotFit, &v.guard)
	}
	r.doubt(next, &v.guard)
	return trusted
}

func (r *replay) step(next *successors, t *thread, v variant, result protocol.Result) {
	if next.owed == nil {
		next.owed = r.owed[:0]
	}
	if r.spend(v.state, 1+len(result.Values)/16) {
		next.owed = append(next.owed, owedStep{v, result})
	}
}

// settle gives a thread its successors.
func (r *replay) settle(t *thread, next *successors) {
	owed := next.owed
	if t.hazy { // doubts are noted in order
		for i := range owed {
			owed[i].state = r.after(t, owed[i].variant, owed[i].result)
		}
	} else {
		r.inParallel(len(owed), func(i int) { owed[i].state = owed[i].state.Next(owed[i].result) })
	}
	next.variants = slices.Grow(next.variants, len(owed))
	for i := range owed {
		next.add(owed[i].variant)
	}
	if owed != nil {
		r.owed = owed
	}
	if len(next.variants) > 0 {
		r.fits(next.variants[0].state, len(next.variants))
	}
	t.variants = next.variants
}

// stepAll gives each of a thread's variants, if it has any, one result.
func (r *replay) stepAll(t *thread, result protocol.Result) {
	if len(t.variants) == 0 {
		return
	}
	var next successors
	for _, v := range t.variants {
		r.step(&next, t, v, result)
	}
	r.settle(t, &next)
}

// leastShared is enough variants to be worth a goroutine.
const leastShared = 32

// inParallel calls do for each index below count. Running the threads' code is most of the work, and any core may do it.
func (r *replay) inParallel(count int, do func(i int)) {
	shares := max(1, min(r.workers, count/leastShared))
	doShare := func(share int) {
		for i := share * count / shares; i < (share+1)*count/shares; i++ {
			do(i)
		}
	}
	var others sync.WaitGroup
	for share := 1; share < shares; share++ {
		others.Go(func() { doShare(share) })
	}
	doShare(0)
	others.Wait()
}
