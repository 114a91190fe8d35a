package prove

import (
	"math"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// rankHistory is what a rank has done with its streams so far.
type rankHistory struct {
	// uses has each host thread's last use of each kind.
	uses []streamUse
	// started lists each stream's kernels.
	started map[int64][]*record.Kernel
}

type streamUse struct {
	streamAccess
	time record.Time
}

type streamAccess struct {
	thread       int32
	stream       int64
	all, changes bool
}

// follows reports whether a thread's event is sure to have happened.
func (p *pass) follows(s snapshot, earlier record.Time) bool {
	return p.time(s, caused, p.slots[p.run.Events.At(earlier).Thread]) >= earlier
}

// arrive checks that the thread cannot take part in the barrier's passage before (K3, K5).
func (p *pass) arrive(t *threadClaims, e *record.Event) {
	b := p.run.Barriers[e.Ref]
	if b.Previous != nil && b.Previous != t.passed && e.Among() != ops.Warpgroup { // the run has seen to that
		for _, arrival := range b.Previous.Arrivals {
			if p.gap == nil && !p.follows(t.snapshot, arrival) {
				p.unordered(p.here(), arrival, "which threads meet at this barrier depends on the schedule")
			}
		}
	}
	if e.Among() == ops.Team {
		t.base = p.flush(t.snapshot)
	}
	p.arrivals[b] = append(p.arrivals[b], t.snapshot)
}

func (p *pass) passBarrier(b *record.Barrier) {
	if b.Split {
		p.passCluster(b)
		return
	}
	for i := 0; i < len(p.arrivals[b]) && b.Opaque; i++ {
		p.arrivals[b][i].portion = onlyCauses
	}
	all := p.join(p.arrivals[b]...)
	delete(p.arrivals, b)
	for _, i := range b.Waiters {
		t := &p.threads[i]
		if b.Opaque {
			t.base = p.join(snapshot{base: all}.only(onlyCauses), snapshot{base: t.base})
			continue
		}
		if t.base = all; b.Previous != nil || t.passed == nil {
			t.passed = b
		}
		p.noteMeeting(t)
	}
}

func (p *pass) joinThread(t *threadClaims, e *record.Event) {
	target := &p.threads[e.Ref]
	if target.Spawned != 0 && !p.follows(t.snapshot, target.Spawned) {
		p.unordered(p.here(), target.Spawned, "join is not sure to come after the spawn")
	}
	p.learn(t, []snapshot{target.snapshot})
}

// leave is a thread's return, which in a kernel is an ACQ_REL fence (K1). The kernel's end does the flushing.
func (p *pass) leave(t *threadClaims) {
	if t.Kernel != nil {
		p.acquire(t, protocol.Sys)
	}
	*t = threadClaims{Thread: t.Thread, snapshot: t.snapshot, earlyClaims: earlyClaims{trigger: t.trigger}}
}

// task is apply for the family Task.
func (p *pass) task(t *threadClaims, e *record.Event, op *machine.Op) bool {
	for _, wait := range p.run.Program.ImplicitWaits(op) {
		p.useStream(t, e, streamAccess{stream: wait[1]})
		p.useStream(t, e, streamAccess{stream: wait[0], changes: true})
	}
	switch op.Duty {
	case ops.StartsKernel:
		p.useStream(t, e, streamAccess{stream: op.Launch.Stream, changes: true})
		if !p.run.Program.World.EagerLoading {
			p.useStream(t, e, streamAccess{stream: loader, changes: p.run.Kernels[e.Ref].Loads})
		}
		t.base = p.flush(t.snapshot)
		p.launched[p.run.Kernels[e.Ref]] = t.snapshot
	case ops.OrdersStreams:
		p.useStream(t, e, streamAccess{stream: op.Second})
		p.useStream(t, e, streamAccess{stream: op.Value, changes: true})
	case ops.AwaitsStream:
		p.useStream(t, e, streamAccess{stream: op.Value, all: op.AllStreams})
		p.learn(t, p.endsOf(p.run.Awaited[e.Ref]))
	case ops.StartsThread:
		p.threads[e.Ref].base = p.join(t.snapshot)
	case ops.AwaitsThread:
		p.joinThread(t, e)
	case ops.TriggersNext:
		p.launchDependents(t, op)
	case ops.AwaitsPrevious:
		p.awaitAhead(t)
	default:
		return false
	}
	return true
}

// loader stands for a rank's loading of functions, which a first launch changes and any other launch uses (K7).
const loader = math.MinInt64

// useStream checks that host threads use a stream in one order.
func (p *pass) useStream(t *threadClaims, e *record.Event, access streamAccess) {
	rank := &p.ranks[t.Name.PE]
	access.thread = e.Thread
	for _, other := range rank.uses {
		conflicts := (other.changes || access.changes) && (other.all || access.all || other.stream == access.stream)
		switch {
		case !conflicts || p.follows(t.snapshot, other.time):
		case access.stream == loader:
			p.unordered(p.here(), other.time, "a function's first launch may hold up another thread's launch, or wait for its kernel")
		default:
			p.unordered(p.here(), other.time, "the order in which threads use a stream depends on the schedule")
		}
	}
	rank.uses = slices.DeleteFunc(rank.uses, func(u streamUse) bool { return u.streamAccess == access })
	rank.uses = append(rank.uses, streamUse{access, p.now})
}

func (p *pass) endsOf(kernels []*record.Kernel) []snapshot {
	ends := make([]snapshot, len(kernels))
	for i, k := range kernels {
		ends[i] = p.threads[k.Self].snapshot
	}
	return ends
}

func (p *pass) threadsOf(k *record.Kernel) []threadClaims {
	return p.threads[k.Self+1:][:k.Launch.Blocks*k.Launch.Threads]
}

// startKernel gives the threads their first view, and their RELEASE fence (K1).
func (p *pass) startKernel(k *record.Kernel) {
	start := snapshot{base: p.join(append(p.startsAfter(k), p.launched[k])...), slot: p.slots[k.Self]}
	start.base = p.folded(p.flush(start))
	delete(p.launched, k)
	threads := p.threadsOf(k)
	for i := range threads {
		threads[i].base, threads[i].released = start.base, [scopes]snapshot{start, start, start, start}
	}
	p.starts[k] = start
	if p.run.Program.World.SMs > 0 {
		p.checkRoom(k, start)
	}
}

// checkRoom checks that the kernel fits beside any that may still be running, so that no block waits for another kernel's
// place (K2). A stream alone always has room: an early kernel takes none until all the blocks ahead of it have started.
func (p *pass) checkRoom(k *record.Kernel, start snapshot) {
	rank := &p.ranks[k.Launch.PE]
	if rank.started == nil {
		rank.started = map[int64][]*record.Kernel{}
	}
	rank.started[k.Launch.Stream] = append(rank.started[k.Launch.Stream], k)
	others := 0
	for stream, kernels := range rank.started {
		if stream != k.Launch.Stream {
			others += p.heldByStream(kernels, start)
		}
	}
	own := k.Launch.SMs()
	if others > 0 && k.Ahead != nil {
		own = p.heldByStream(rank.started[k.Launch.Stream], start)
	}
	if own+others > p.run.Program.World.SMs {
		p.fail(gap{at: p.run.StateAt(k.Launched), reason: record.TooManyBlocks})
	}
}

func (p *pass) endKernel(k *record.Kernel) {
	p.checkVisits(k)
	p.noteTriggers(k)
	threads := p.threadsOf(k)
	ends := make([]snapshot, len(threads))
	for i := range threads {
		ends[i], threads[i].base = threads[i].snapshot, nil
	}
	if k.Ahead != nil { // it has not ended until that one has (K6)
		ends = append(ends, p.threads[k.Ahead.Self].snapshot)
	}
	self := &p.threads[k.Self]
	self.base, self.at = p.join(append(ends, p.endsOfTails(k)...)...), p.now
	self.base = p.flush(self.snapshot)
}
