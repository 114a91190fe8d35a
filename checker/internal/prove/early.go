package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// This file has early kernels (K6). The run starts one only when the kernel ahead of it has ended, which is all that H1
// counts on. Its claims are those of the earliest start, so they hold whenever it starts.

// earlyClaims is the part of a thread's claims that only launch_dependents and dependency_sync have a use for.
type earlyClaims struct {
	// trigger is the thread at its first launch_dependents, and origin at its last dependency_sync in an early kernel.
	// Either may be nil.
	trigger, origin *snapshot
}

// startsAfter returns what a kernel's threads are sure to start with, apart from what its launcher knew.
func (p *pass) startsAfter(k *record.Kernel) []snapshot {
	if k.Ahead == nil {
		return p.endsOf(k.After)
	}
	others := slices.DeleteFunc(slices.Clone(k.After), func(other *record.Kernel) bool { return other == k.Ahead })
	return append(p.endsOf(others), p.starts[k.Ahead], p.triggered[k.Ahead])
}

// noteTriggers works out, at a kernel's end, what must have happened before an early kernel could start behind it. In each
// block that is one of the calls of launch_dependents or, where there is none, every return.
func (p *pass) noteTriggers(k *record.Kernel) {
	if !p.hasEarly {
		return
	}
	var causes []snapshot
	for block := range slices.Chunk(p.threadsOf(k), k.Launch.Threads) {
		var returns, common []snapshot
		triggered := false
		for i := range block {
			t := &block[i]
			returns = append(returns, t.only(onlyCauses))
			if t.trigger == nil {
				continue
			}
			own := []snapshot{t.trigger.only(onlyCauses)}
			if triggered {
				own = p.meet(common, own)
			}
			common, triggered = own, true
		}
		if !triggered {
			common = returns
		}
		causes = append(causes, common...)
	}
	p.triggered[k] = snapshot{base: p.join(causes...)}
}

func (p *pass) launchDependents(t *threadClaims, op *machine.Op) {
	if t.trigger != nil {
		return
	}
	if t.trigger = new(t.snapshot); op.Pattern != 0 { // one lane's call is enough, and shows nothing of the others' steps since they met
		*t.trigger = snapshot{base: p.commonTo(t).base, slot: t.slot}
	}
}

// awaitAhead is dependency_sync. In a kernel that cannot start early it has nothing to teach.
func (p *pass) awaitAhead(t *threadClaims) {
	if ahead := t.Kernel.Ahead; ahead != nil {
		p.learn(t, p.endsOf([]*record.Kernel{ahead}))
		t.origin = new(t.snapshot)
		if common, parted := p.common[t.Thread]; parted { // a later meeting adds nothing to it
			t.origin.base = p.join(snapshot{base: common.base}, p.threads[ahead.Self].snapshot)
		}
	}
}

// originOf returns what the thread knows for a read of memory that must not change (X5).
func (p *pass) originOf(t *threadClaims) observer {
	if t.origin != nil {
		return observer{snapshot: *t.origin, home: t.Home}
	}
	return observer{snapshot: p.starts[t.Kernel], home: t.Home}
}

// fencedAtStart returns what the thread's start, or else its dependency_sync, has put behind a proxy fence (Y2).
func (p *pass) fencedAtStart(t *threadClaims) observer {
	if t.origin != nil {
		return observer{snapshot: snapshot{base: p.join(p.starts[t.Kernel], p.threads[t.Kernel.Ahead.Self].snapshot)}, home: t.Home}
	}
	return observer{snapshot: p.starts[t.Kernel], home: t.Home}
}

// heldByStream returns the most SMs that a stream's kernels may hold at once, from the time of a start on. An early kernel
// holds its own beside those of the kernel ahead.
func (p *pass) heldByStream(kernels []*record.Kernel, start snapshot) int {
	var most, together int
	for _, k := range slices.Backward(kernels) {
		if k.Ended != 0 && p.follows(start, k.Ended) {
			break
		}
		together += k.Launch.SMs()
		most = max(most, together)
		if k.Ahead == nil {
			together = 0
		}
	}
	return most
}
