package prove

import (
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has copies, proxy fences, the cluster's barrier and the lifetime of shared memory. phase.go has mbarriers.

// pipelines is the part of a pass that only those have a use for.
type pipelines struct {
	bars []barClaims // by Number
	// loosened says that the pass has withdrawn the assumption that an mbarrier is strict.
	loosened   bool
	gatherings map[*record.Barrier]*gatheringClaims
	starts     map[*record.Kernel]snapshot
	// messengers has the member of each warpgroup's meeting through whom it was last found to be known.
	messengers map[*record.Barrier]int
	// fences has the proxy fences of each line of threads, and inCluster those of each cluster, by its first home.
	fences    [][]proxyFence
	inCluster map[int32][]proxyFence
}

// deviceClaims is the part of a thread's claims that only those have a use for.
type deviceClaims struct {
	// beforeArrivals is its last event that was no arrival.
	beforeArrivals record.Time
	// published is the thread at its last mbarrier_init_fence. It knows the inits that are known in inits.
	published, inits snapshot
	// gathered is true once it has waited for the cluster's barrier.
	gathered bool
	// unacquired lists its relaxed waits since its last acquiring fence.
	unacquired []phaseWait
}

func (t *threadClaims) onDevice() *deviceClaims {
	if t.device == nil {
		t.device = &deviceClaims{beforeArrivals: t.at - 1}
	}
	return t.device
}

func (p *pass) startPipelines() {
	p.bars, p.gatherings = make([]barClaims, len(p.run.Mbarriers)), map[*record.Barrier]*gatheringClaims{}
	p.starts, p.messengers = map[*record.Kernel]snapshot{}, map[*record.Barrier]int{}
	if p.run.Program.HasShared {
		p.fences, p.inCluster = make([][]proxyFence, len(p.pes)), map[int32][]proxyFence{}
	}
}

// copyStep relies on the run having landed the copy at once, as transferStep does.
func (p *pass) copyStep(issuer *threadClaims, e *record.Event, c *record.Copy) {
	switch {
	case e.Family == ops.Failure:
		p.fail(gap{at: p.here(), reason: "the copy fails in the one run"})
		return
	case e.Kind == record.FlagLanding:
		p.write(issuer, issuer.observer(), p.run.Writes.At(e.Ref))
	}
	if p.checkConflicts(issuer, issuer.observer()); e.Kind == record.Landing && c.Bar != nil {
		p.pay(issuer, c)
	}
}

// seesCopy reports whether the observer knows a copy's read or all of it, or with lane caused, whether that is done.
// What a wait for groups teaches counts as done by that wait, so a write passes on as a store of that thread would (C6).
func (p *pass) seesCopy(o observer, l lane, c *record.Copy, least extent) bool {
	awaited := c.Awaited
	if least == sourceRead {
		awaited = c.ReadAwaited
	}
	if awaited >= p.now { // the loads before a wait are made at its time
		awaited = 0
	}
	switch {
	case c.Bar != nil && p.seesPhaseEnd(o, l, c.Bar, c.Phase):
		return true
	case awaited != 0 && l == known && least != sourceRead:
		if p.seesStore(o, c.Thread, awaited) {
			return true
		}
	case awaited != 0 && p.time(o.snapshot, l, p.slots[c.Thread]) >= awaited:
		return true
	}
	return p.seesEnd(o, l, p.run.Threads[c.Thread].Kernel) // C4
}

func (p *pass) seesEnd(o observer, l lane, k *record.Kernel) bool {
	return k.Ended != 0 && p.time(o.snapshot, l, p.slots[k.Self]) >= k.Ended
}

// seesWarpgroup reports whether the observer knows the reads that a meeting passed on (X13). A member's arrival passes on
// no view, so only what the member does afterwards can make that known.
func (p *pass) seesWarpgroup(o observer, b *record.Barrier) bool {
	for n := range b.Arrivals {
		i := (p.messengers[b] + n) % len(b.Arrivals)
		if p.time(o.snapshot, known, p.slots[b.Waiters[i]]) >= b.Arrivals[i] {
			p.messengers[b] = i
			return true
		}
	}
	return false
}

// proxyFence is a thread at a proxy fence.
type proxyFence struct {
	observer
	space protocol.Space
	in    *machine.SharedMemory
}

func (f *proxyFence) covers(in *machine.SharedMemory) bool {
	return f.space == protocol.Everything || f.space == protocol.Global && in == nil || f.space == protocol.Shared && in == f.in
}

// fencesTried bounds each search for a fence. To miss one claims less.
const fencesTried = 32

func (p *pass) fenceProxy(t *threadClaims, space protocol.Space) {
	if !p.run.Program.HasShared {
		return
	}
	f := proxyFence{observer: t.observer(), space: space}
	if t.Kernel != nil {
		f.in = t.Kernel.Launch.SharedMemory(int(t.Name.Block))
	} else {
		f.in = p.here().Place().Shared
	}
	f.at = p.now // even within a multimem call, whose writes then claim nothing of it
	p.fences[t.slot], p.inCluster[t.Cluster] = append(p.fences[t.slot], f), append(p.inCluster[t.Cluster], f)
}

// seesFenced reports whether a thread knows the earlier access of a conflict to be fenced (Y2). It tries its kernel's start,
// the first fences after the access of the accessor and of the accessor's cluster, and the last ones of itself and of its cluster.
func (p *pass) seesFenced(t *threadClaims, c record.Conflict) bool {
	if c.Earlier < t.Kernel.Started && p.seesAccess(p.fencedAtStart(t), c) {
		return true
	}
	through, done := known, c.Earlier
	x := p.run.TransferAt(c.Earlier)
	switch copies := x != nil && x.Copy != nil; {
	case copies && p.extentOf(c.Earlier) == sourceRead:
		done = x.Copy.ReadAwaited
	case p.holdsBack && (copies || c.Stored): // the fence is held back with the store
		if through = whole; copies {
			done = x.Copy.Awaited
		}
	case x != nil && !copies:
		through = p.laneOf(x.Channel)
	}
	in := p.run.Program.CopyByID(c.Copy).In
	serves := func(f proxyFence) bool {
		p.work++
		return f.at > c.Earlier && f.covers(in) && p.time(t.snapshot, through, f.slot) >= f.at && p.seesAccess(f.observer, c)
	}
	first := func(fences []proxyFence) bool {
		fences = fences[sort.Search(len(fences), func(i int) bool { return fences[i].at > done }):]
		return slices.ContainsFunc(fences[:min(len(fences), fencesTried)], serves)
	}
	last := func(fences []proxyFence) bool {
		return slices.ContainsFunc(fences[max(0, len(fences)-fencesTried):], serves)
	}
	accessor := p.run.Events.At(c.Earlier).Thread
	return first(p.fences[p.slots[accessor]]) || last(p.fences[t.slot]) || last(p.inCluster[t.Cluster]) || first(p.inCluster[p.run.Threads[accessor].Cluster])
}

// tidings is what arrivals carry: for any acquire in their own block, and for one at CLUSTER.
type tidings struct{ near, far []snapshot }

// carriedByArrival is as in the model (F4, F10).
func (p *pass) carriedByArrival(t *threadClaims, op *machine.Op, releasesFar bool) tidings {
	carried := func(scope protocol.Scope, releases bool) []snapshot {
		switch {
		case releases:
			return []snapshot{t.snapshot}
		case p.memory == protocol.Practical:
			return []snapshot{t.released[scope], t.only(lessUnflushed)}
		}
		return []snapshot{t.released[scope]}
	}
	return tidings{carried(protocol.Block, op.Releases()), carried(protocol.Cluster, op.Releases() && releasesFar)}
}

// gatheringClaims is what the arrivals at a passage of a cluster's barrier carry. Each list is joined once it has passed.
type gatheringClaims struct {
	far, inits []snapshot
	near       map[int32][]snapshot // by home
}

// gather does either half of the cluster's barrier (S3). Each thread's n-th arrival is in the n-th passage, whatever the schedule.
func (p *pass) gather(t *threadClaims, e *record.Event, op *machine.Op) {
	b, device := p.run.Barriers[e.Ref], t.onDevice()
	if p.gatherings[b] == nil {
		p.gatherings[b] = &gatheringClaims{near: map[int32][]snapshot{}}
	}
	g := p.gatherings[b]
	if !op.Waits {
		carries := p.carriedByArrival(t, op, true)
		g.near[t.Home], g.far = append(g.near[t.Home], carries.near...), append(append(g.far, carries.far...), t.only(onlyCauses))
		g.inits = append(g.inits, device.published)
		return
	}
	if near := g.near[t.Home]; len(near) > 0 {
		p.learn(t, slices.Clone(near))
	}
	if device.inits = (snapshot{base: p.join(device.inits, g.inits[0])}); !device.gathered {
		device.gathered = true
		p.testify(t, t.FirstPassage().Passed, false, itself)
	}
}

func (p *pass) passCluster(b *record.Barrier) {
	g := p.gatherings[b]
	far := snapshot{base: p.join(g.far...)}
	for home, near := range g.near {
		g.near[home] = []snapshot{{base: p.join(append(near, far)...)}}
	}
	g.far, g.inits = nil, []snapshot{{base: p.join(g.inits...)}}
}

// checkStarted checks that a thread which uses another block's memory knows that the cluster's barrier has completed (S4).
func (p *pass) checkStarted(t *threadClaims, e *record.Event) {
	if !t.onDevice().gathered && !p.witnessed(t.observer(), known, t.FirstPassage().Passed, itself) {
		p.fail(gap{at: p.here(), reason: "the other block is not sure to have started", pair: []record.Time{p.now}})
	}
}

// checkVisits checks that each block of a kernel outlasts every step on its memory (S5).
func (p *pass) checkVisits(k *record.Kernel) {
	for _, b := range k.Blocks {
		if len(b.Visits) == 0 || p.gap != nil {
			continue
		}
		var ends []snapshot
		var returns []record.Time
		for _, t := range p.threads[b.Home:][:k.Launch.Threads] {
			ends, returns = append(ends, t.snapshot), append(returns, t.Returned)
		}
		o := observer{snapshot: snapshot{base: p.join(ends...)}, home: b.Home}
		for _, visit := range slices.Backward(b.Visits) {
			if !p.outlasts(o, visit) {
				reason := "the block may return while this step on its shared memory is still to come"
				p.fail(gap{at: p.run.StateAt(visit), reason: reason, returns: append(returns, visit), late: []record.Time{visit}})
				break
			}
		}
	}
}

func (p *pass) outlasts(block observer, visit record.Time) bool {
	e := p.run.Events.At(visit)
	switch x := p.run.TransferAt(visit); {
	case x != nil:
		return p.seesCopy(block, caused, x.Copy, p.extentOf(visit))
	case e.Family == ops.Access:
		return p.seesAccess(block, record.Conflict{Earlier: visit}) && p.seesAccess(block, record.Conflict{Earlier: visit, Stored: e.Stores()})
	}
	return p.follows(block.snapshot, visit) || e.Family == ops.Mbarrier && p.seesAllArrivals(block, p.run.Mbarriers[e.Ref])
}
