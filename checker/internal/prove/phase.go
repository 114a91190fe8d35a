package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file shows that an mbarrier's phases are those of the run in every execution. Either it is strict, and each update
// comes after the end of the phase before its own. Or it only counts arrivals, and is loose: an arrival may come early
// and stand in for another, but then it carries all that the phases before its own are claimed to.

// barClaims is what the pass knows of an mbarrier.
type barClaims struct {
	phase int32
	// open is what this phase's updates carry, and causes what has happened before them.
	open   tidings
	causes []snapshot
	// arrivals and expects list those updates of this phase, and waits the waits and tests in it.
	arrivals       []snapshot
	expects, waits []record.Time
	// near, far and caused are the same for all the ended phases.
	near, far, caused snapshot
	watchers          []*watcher
	bySlot            map[int32]*watcher
}

// watcher is a thread that has waited for an mbarrier. For each phase, it has the first event at which the thread was
// past its end, and the first at which it knew the phase's copies.
type watcher struct {
	slot           int32
	passed, learnt []record.Time
}

// phaseWait is a wait that has passed in some phase.
type phaseWait struct {
	watcher *watcher
	phase   int32
}

func extendTo(times []record.Time, length int32, now record.Time) []record.Time {
	for int32(len(times)) < length {
		times = append(times, now)
	}
	return times
}

// seesPhaseEnd reports whether the observer knows what the copies of a phase carry or, with lane caused, whether a
// wait has passed since its end.
func (p *pass) seesPhaseEnd(o observer, l lane, m *record.Mbarrier, phase int32) bool {
	shows := func(w *watcher) bool {
		times := w.learnt
		if p.work++; l == caused {
			times = w.passed
		}
		return int(phase) < len(times) && p.time(o.snapshot, l, w.slot) >= times[phase]
	}
	b := &p.bars[m.Number]
	if own := b.bySlot[o.slot]; own != nil && shows(own) {
		return true
	}
	return slices.ContainsFunc(b.watchers, shows)
}

// hasEnded reports whether a phase is sure to have ended before the observer's event.
func (p *pass) hasEnded(o observer, m *record.Mbarrier, phase int32) bool {
	if phase < 0 || p.seesPhaseEnd(o, caused, m, phase) {
		return true
	}
	return !p.assumed.loose[m] && !slices.ContainsFunc(m.Phases[phase].Updates, func(update record.Time) bool {
		p.work++
		return p.run.TransferAt(update) != nil || !p.follows(o.snapshot, update)
	})
}

// seesAllArrivals reports whether an mbarrier is sure to have had every update of the run.
func (p *pass) seesAllArrivals(o observer, m *record.Mbarrier) bool {
	last := int32(len(m.Phases) - 1)
	return last > 0 && len(m.Phases[last].Updates) == 0 && p.seesPhaseEnd(o, caused, m, last-1)
}

// checkInit checks that a thread knows an mbarrier's init (A1).
func (p *pass) checkInit(t *threadClaims, e *record.Event, m *record.Mbarrier) {
	if m.Init == 0 {
		return
	}
	by, inits := p.run.Events.At(m.Init).Thread, t.onDevice().inits
	if !p.seesStore(t.observer(), by, m.Init) && (inits.base == nil || !p.seesStore(observer{snapshot: inits, home: t.Home}, by, m.Init)) {
		p.unordered(p.here(), m.Init, "the mbarrier's init is not sure to be known")
	}
}

func (p *pass) useMbarrier(t *threadClaims, e *record.Event, op *machine.Op) {
	device := t.onDevice()
	if op.Bar == nil {
		device.published = t.snapshot
		return
	}
	m := p.run.Mbarriers[e.Ref]
	if op.Act == ops.Initializes {
		if m.After != 0 && !p.follows(t.snapshot, m.After) {
			p.unordered(p.here(), m.After, "the init is not sure to come after the mbarrier's invalidation")
		}
		return
	}
	b := &p.bars[m.Number]
	if p.checkInit(t, e, m); op.Act == ops.Invalidates {
		p.checkUnused(t, e, m)
		return
	}
	if op.Act == ops.Watches {
		p.watchPhase(t, op, m, p.run.NumberOf(e) == 1)
		return
	}
	if op.Act == ops.Expects {
		p.checkPhase(t, m)
		b.expects = append(b.expects, p.now)
		p.addUpdate(t.snapshot, m)
		return
	}
	if p.memory == protocol.PTX && b.phase > 0 && !p.seesPhaseEnd(t.observer(), caused, m, b.phase-1) { // A5
		p.outOfPhase(m, "the arrival is not sure to come after a wait has passed in its phase")
	}
	if p.checkPhase(t, m); p.assumed.loose[m] {
		claim := snapshot{t.base, t.slot, device.beforeArrivals, lessUnflushed} // another arrival may stand in for this one
		b.open.near = append(b.open.near, claim)
		p.addUpdate(claim, m)
		return
	}
	carries := p.carriedByArrival(t, op, op.Scope == protocol.Cluster)
	if op.Bar.Copy.In == p.here().Place().Shared {
		b.open.near = append(b.open.near, carries.near...)
	} else if op.Scope == protocol.Cluster || p.memory == protocol.Practical {
		b.open.far = append(b.open.far, carries.far...)
	}
	b.arrivals = append(b.arrivals, t.snapshot)
	p.addUpdate(t.snapshot, m)
}

// checkUnused checks that every use of an mbarrier has happened before a thread invalidates it.
func (p *pass) checkUnused(t *threadClaims, e *record.Event, m *record.Mbarrier) {
	o, updated := t.observer(), p.seesAllArrivals(t.observer(), m)
	for _, use := range slices.Backward(m.Uses) {
		x := p.run.TransferAt(use)
		if x != nil && p.seesCopy(o, caused, x.Copy, itself) || x == nil && p.follows(o.snapshot, use) ||
			updated && p.run.StateAt(use).Op().Act != ops.Watches {
			continue
		}
		p.unordered(p.here(), use, "a use of the mbarrier is not sure to come before its invalidation")
		return
	}
}

// pay is a copy's update of its mbarrier.
func (p *pass) pay(issuer *threadClaims, c *record.Copy) {
	if c.Cells == 0 {
		p.fail(gap{at: p.here(), reason: "the phase may end without this copy, which is empty", late: []record.Time{p.now}})
	}
	p.checkPhase(issuer, c.Bar)
	p.addUpdate(issuer.snapshot, c.Bar)
}

// checkPhase checks that an update by a thread, or by its copy, cannot spoil an earlier phase.
func (p *pass) checkPhase(t *threadClaims, m *record.Mbarrier) {
	b := &p.bars[m.Number]
	switch {
	case p.assumed.loose[m]:
		if !p.loosened && b.phase > 0 && !p.includes([]snapshot{t.only(lessUnflushed)}, []snapshot{b.near}) {
			p.outOfPhase(m, "the arrival may count in an earlier phase, and stand in for one that it does not know of")
		}
	case p.hasEnded(t.observer(), m, b.phase-1):
	case m.Counting && p.memory != protocol.PTX:
		p.assumed.loose[m], p.loosened = true, true
	default:
		p.outOfPhase(m, "the update of the mbarrier may count in an earlier phase")
	}
}

// outOfPhase suspects the updates of the phase before that the event in hand is not sure to follow, and its waits.
func (p *pass) outOfPhase(m *record.Mbarrier, reason string) {
	b, t := &p.bars[m.Number], &p.threads[p.run.Events.At(p.now).Thread]
	var late []record.Time
	for phase := b.phase - 1; phase >= max(0, b.phase-2); phase-- {
		for _, update := range slices.Backward(m.Phases[phase].Updates) {
			if p.run.TransferAt(update) != nil || !p.follows(t.snapshot, update) {
				late = append(late, update)
			}
		}
	}
	late = append(late[:min(len(late), suspectsTried)], b.waits[:min(len(b.waits), 1)]...)
	p.fail(gap{at: p.here(), reason: reason, late: late})
}

// suspectsTried bounds the runs that look for a violation behind one gap.
const suspectsTried = 3

// addUpdate counts the event in hand into the open phase, and ends that if the run did.
func (p *pass) addUpdate(after snapshot, m *record.Mbarrier) {
	b := &p.bars[m.Number]
	if b.causes = append(b.causes, after.only(onlyCauses)); m.Phases[b.phase].Ended != p.now {
		return
	}
	p.checkExpects(b)
	b.caused = snapshot{base: p.join(append(b.causes, b.caused)...)}
	for _, wait := range b.waits {
		if p.gap == nil && !p.follows(b.caused, wait) {
			reason := "the wait may miss its phase, since the next can end without it"
			p.fail(gap{at: p.run.StateAt(wait), reason: reason, late: []record.Time{wait}})
		}
	}
	if len(b.open.near) > 0 {
		b.near = snapshot{base: p.join(append(b.open.near, b.near)...)}
	}
	if len(b.open.far) > 0 {
		b.far = snapshot{base: p.join(append(b.open.far, b.far)...)}
	}
	b.open, b.causes, b.arrivals = tidings{b.open.near[:0], b.open.far[:0]}, b.causes[:0], b.arrivals[:0]
	b.phase, b.expects, b.waits = b.phase+1, b.expects[:0], b.waits[:0]
}

// checkExpects checks that all the cells of a phase are expected by its last arrival. It then cannot end while one is owed.
func (p *pass) checkExpects(b *barClaims) {
	for _, expect := range b.expects {
		if p.gap == nil && !slices.ContainsFunc(b.arrivals, func(arrival snapshot) bool { return p.follows(arrival, expect) }) {
			p.fail(gap{at: p.run.StateAt(expect), reason: "the phase may end before these cells are expected", late: []record.Time{expect}})
		}
	}
}

// checkLastPhases checks that no phase which the run left open can end.
func (p *pass) checkLastPhases() {
	for _, m := range p.run.Mbarriers {
		if p.gap != nil || !m.HasAllArrivals() {
			continue
		}
		if updates := m.Phases[len(m.Phases)-1].Updates; m.IsOverpaid() {
			last := updates[len(updates)-1]
			p.fail(gap{at: p.run.StateAt(last), reason: "copies bring more cells than the mbarrier expects", late: updates[:min(len(updates), suspectsTried)]})
		}
		p.checkExpects(&p.bars[m.Number])
	}
}

// watchPhase checks that a wait cannot pass two phases early, nor a test come even one early. It credits either with
// the ended phases if it passes (A3, A4).
func (p *pass) watchPhase(t *threadClaims, op *machine.Op, m *record.Mbarrier, passes bool) {
	b := &p.bars[m.Number]
	switch b.waits = append(b.waits, p.now); {
	case !op.Waits && !p.hasEnded(t.observer(), m, b.phase-1):
		p.outOfPhase(m, "what the test returns depends on the schedule")
	case !p.hasEnded(t.observer(), m, b.phase-2):
		p.outOfPhase(m, "the wait may pass in an earlier phase of the same parity")
	}
	if !passes {
		return
	}
	w := b.bySlot[t.slot]
	if w == nil {
		if w = (&watcher{slot: t.slot}); b.bySlot == nil {
			b.bySlot = map[int32]*watcher{}
		}
		b.bySlot[t.slot], b.watchers = w, append(b.watchers, w)
	}
	w.passed = extendTo(w.passed, b.phase, p.now)
	far := b.far
	if op.Scope != protocol.Cluster {
		far = snapshot{}
	}
	if op.Acquires() {
		p.learn(t, []snapshot{b.caused, b.near, far})
		w.learnt = extendTo(w.learnt, b.phase, p.now)
		return
	}
	p.learn(t, []snapshot{b.caused})
	t.unacquired[protocol.Block], t.unacquired[protocol.Cluster] = append(t.unacquired[protocol.Block], b.near), append(t.unacquired[protocol.Cluster], far)
	t.device.unacquired = append(t.device.unacquired, phaseWait{w, b.phase})
}

// acquirePhases is for an acquiring fence of any scope, since what a copy carries is in all.
func (p *pass) acquirePhases(t *threadClaims) {
	if t.device == nil {
		return
	}
	for _, wait := range t.device.unacquired {
		wait.watcher.learnt = extendTo(wait.watcher.learnt, wait.phase, p.now)
	}
	t.device.unacquired = nil
}
