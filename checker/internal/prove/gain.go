package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// offers is what a thread's atomic write carries, for the readers within each scope (F4).
type offers struct {
	// released is the last release that serves the scope, and inherited what the write that it read carried.
	released  [scopes]snapshot
	inherited [scopes]*view
}

// carry records what a thread's write carries, given the gain of the read that a read-modify-write made.
func (p *pass) carry(t *threadClaims, op *machine.Op, w *record.Write, inherited *gain) {
	if op.Plain || op.Silent() {
		return
	}
	var o cargo
	if fences := p.made[w.ID].cargo; fences != nil {
		o = *fences
	}
	defer p.stow(w, &o)
	for scope := range scopes {
		// A reader of a counter is credited with each add that it includes, so an add need inherit nothing.
		if inherited != nil && !w.Adds && len(inherited.offered[scope]) > 0 {
			o.inherited[scope] = p.join(inherited.offered[scope]...)
		}
	}
	if op.Via != ops.Direct {
		return
	}
	last := t.releases[w.Cell]
	if op.Releases() {
		if p.run.Program.FencesGlobal(op.Scope) {
			p.fenceProxy(t, protocol.Global)
		}
		if op.Scope == protocol.Sys {
			t.base = p.flush(snapshot{base: t.base, slot: t.slot, at: t.at - 1}) // the write does not flush itself
		}
		last = t.snapshot
		// A release takes the place of the one before, so with mixed scopes a later write could carry less.
		if t.releases == nil {
			t.releases = map[*record.Cell]snapshot{}
		}
		if !w.Cell.MixedReleases {
			t.releases[w.Cell] = last
		}
	}
	o.released = t.released
	served := w.Cell.ReleaseScope
	if op.Releases() {
		served = op.Scope
	}
	for scope := served; scope < scopes; scope++ {
		if last.at > o.released[scope].at {
			o.released[scope] = last
		}
	}
}

// source is where the value of a read comes from: a set, and at least so much of the adds that follow it.
type source struct {
	set   int32
	least masses
}

// readable is a value that a read may return.
type readable struct {
	source
	value int64
	// final says that it may be the newest, once every past write has been made.
	final bool
}

// gain is what a read is sure to bring to one thread.
type gain struct {
	causes []snapshot
	// offered is what the thread may acquire at each scope, and deliveries more of the same at SYS.
	offered    [scopes][]snapshot
	deliveries []delivery
	// floors lists writes that the thread's floor is then at or past.
	floors []*record.Write
}

func (l *gain) add(more *gain) {
	l.causes, l.deliveries = append(l.causes, more.causes...), append(l.deliveries, more.deliveries...)
	for scope := range scopes {
		l.offered[scope] = append(l.offered[scope], more.offered[scope]...)
	}
}

func (l *gain) offer(scope protocol.Scope, s snapshot) {
	if offered := l.offered[scope]; s.base != nil && (len(offered) == 0 || offered[len(offered)-1] != s) {
		l.offered[scope] = append(offered, s)
	}
}

// shared returns what two gains both bring. A nil gain brings everything.
func (p *pass) shared(a, b *gain) *gain {
	if a == nil {
		return b
	}
	both := &gain{causes: p.meet(a.causes, b.causes), deliveries: p.sharedDeliveries(a.deliveries, b.deliveries)}
	for i := range both.causes {
		both.causes[i].portion = onlyCauses
	}
	for scope := range scopes {
		both.offered[scope] = p.meet(a.offered[scope], b.offered[scope])
	}
	return both
}

// landsInOrder reports whether the rest of a chain is sure to come after its write n, and to know of it.
func landsInOrder(c *record.Chain, n int32) bool {
	if c.Via != ops.Posted || int(n)+1 == len(c.Writes) {
		return true
	}
	x, next := c.Writes[n].Transfer, c.Writes[n+1].Transfer
	return x != next && (c.QP.Set && !c.Overtakable || x.Fences < next.Fences || x.SendFences < next.SendFences)
}

// addFrom adds to a gain what a chain's write n carries if exact, or else what it and all the later ones do.
func (p *pass) addFrom(l *gain, t *threadClaims, c *record.Chain, n int32, exact bool) {
	if c.Writes[n].Time >= p.now { // a future write carries at least what the chain's last past one does
		if n, exact = p.passed[c.ID]-1, false; n < 0 {
			return
		}
	}
	w := c.Writes[n]
	m := &p.made[w.ID]
	by := m.snapshot()
	cause, knowledge := by.only(onlyCauses), by.only(lessUnflushed)
	if w.Transfer == nil && m.sure < w.Time {
		cause.at, knowledge.portion, p.knowsUncaused = m.sure, lessCauses, true
	}
	l.causes = append(l.causes, cause)
	if c.ByNIC() { // T8
		d := delivery{issuer: by, route: m.routeOf(w)}
		if exact || landsInOrder(c, n) {
			d.transfer = w.Transfer
		}
		if w.Completes {
			d.extent = itself
		}
		l.offer(protocol.Sys, by.only(lessUnflushed))
		l.deliveries = append(l.deliveries, d)
	}
	if m.cargo == nil || w.Transfer != nil {
		return
	}
	passes := everything
	if p.filtersLandings && t.Name.Device && !p.author(w).Name.Device && c.Via == ops.Direct {
		passes = lessLandings
	}
	for scope := range scopes {
		if !record.InDomain(t.Thread, p.author(w), scope) {
			break
		}
		l.offer(scope, m.cargo.released[scope].only(passes))
		if p.memory == protocol.Practical && c.Via == ops.Direct && !c.Releases && scope >= c.Scope { // F10
			l.offer(scope, knowledge)
		}
		if exact {
			l.offer(scope, snapshot{base: m.cargo.inherited[scope], portion: passes})
		}
	}
}

// manner is how a read takes in what it finds.
type manner struct {
	// from is the widest scope that it acquires at, or scopes if it does not acquire.
	from protocol.Scope
	// upTo is one past the narrowest scope whose offers it keeps at all.
	upTo protocol.Scope
}

func mannerOf(op *machine.Op) manner {
	m := manner{scopes, scopes}
	if op.Acquires() {
		m.from = op.Scope
	}
	if op.Plain { // F11
		m.upTo = 0
	} else if op.Via == ops.Blocking { // T7
		m.upTo = protocol.Sys + 1
	}
	return m
}

func (m manner) weaker(other manner) manner {
	return manner{max(m.from, other.from), min(m.upTo, other.upTo)}
}

// gainOf returns what a read is sure to bring, whichever of its sources it had.
func (p *pass) gainOf(t *threadClaims, r reading) *gain {
	if r.cell.Counts {
		return p.gainOfCounter(t, r)
	}
	// The first source in each chain speaks for the rest.
	var room [4]alternative
	firsts := room[:0]
	for _, from := range r.sources {
		w := r.cell.Sets[from.set]
		if w.Chain == nil {
			return p.scratch.gain()
		}
		if at := slices.IndexFunc(firsts, func(a alternative) bool { return a.Chain == w.Chain }); at >= 0 {
			firsts[at].exact = false
		} else {
			firsts = append(firsts, alternative{w, true})
		}
	}
	first := firsts[0]
	common := p.gainFrom(t, first)
	isFloor := first.Time < p.now && (first.exact || landsInOrder(first.Chain, first.Index))
	for _, other := range firsts[1:] {
		if first.Time < p.now && p.assumeSubsumed(subsumption{t, first, other.Write}) {
			continue
		}
		common = p.shared(common, p.gainFrom(t, other))
		isFloor = isFloor && other.Time < p.now && p.comesAfter(other.Write, first.Write)
	}
	if isFloor {
		common.floors = append(common.floors, first.Write)
	}
	return common
}

// alternative is a set that a read may have found or, unless exact, any later one of its chain.
type alternative struct {
	*record.Write
	exact bool
}

func (p *pass) gainFrom(t *threadClaims, a alternative) *gain {
	l := p.scratch.gain()
	if a.Chain != nil {
		p.addFrom(l, t, a.Chain, a.Index, a.exact)
	}
	return l
}

// comesAfter reports whether a past set is sure to be after another in the cell's sequence.
func (p *pass) comesAfter(w, earlier *record.Write) bool {
	return p.behindOf(w)[earlier.Chain.Index] > earlier.Index
}

func (p *pass) gainOfCounter(t *threadClaims, r reading) *gain {
	var common *gain
	for _, from := range r.sources {
		set := r.cell.Sets[from.set]
		l := p.gainFrom(t, alternative{set, true})
		if group := set.AddGroup; group != nil && !group.Pool {
			if all := p.throngOf(group); all != nil {
				p.addFromThrong(l, t, group, all, from.least, len(r.sources) == 1)
			} else {
				p.addFromGroup(l, t, group, from.least, p.creditedTo(t, group, r))
			}
		}
		common = p.shared(common, l)
	}
	if first := r.cell.Sets[r.sources[0].set]; first.Chain != nil && first.Time < p.now {
		common.floors = append(common.floors, first)
	}
	return common
}

// creditedTo returns the thread's count of the adds that reads like this one have brought it, if the read is sure to
// be of that add group.
func (p *pass) creditedTo(t *threadClaims, group *record.AddGroup, r reading) []int32 {
	if len(r.sources) > 1 {
		return nil
	}
	s := p.floorIn(t, &group.Group)
	if s.read[0] == nil {
		s.read = [2][]int32{make([]int32, len(group.Chains)), make([]int32, len(group.Chains))}
	}
	if r.manner.from < r.manner.upTo {
		return s.read[1]
	}
	return s.read[0]
}

// take credits the thread with a read that it is sure to have made, and returns the gain.
func (p *pass) take(t *threadClaims, r reading) *gain {
	p.settleBefore(t, r)
	p.noteOwnWords(t, r.cell)
	l := p.gainOf(t, r)
	fragile := p.holdsBack && r.cell.Stored
	if !r.cell.Counts {
		fragile = fragile && slices.ContainsFunc(r.sources, func(s source) bool {
			chain := r.cell.Sets[s.set].Chain
			return chain != nil && chain.Via == ops.Direct
		})
	}
	p.credit(t, l, r.manner, fragile)
	return l
}

// credit gives the thread a gain. fragile says that P1 may hold its floors back.
func (p *pass) credit(t *threadClaims, l *gain, m manner, fragile bool) {
	learnt := p.scratch.learnt[:0]
	var acquired []snapshot
	for scope := range m.upTo {
		if offered := l.offered[scope]; scope < m.from {
			t.unacquired[scope] = append(t.unacquired[scope], offered...)
		} else if len(offered) > 0 && !slices.Equal(offered, acquired) {
			learnt, acquired = append(learnt, offered...), offered
		}
	}
	for _, cause := range l.causes { // the two lists are in the same order, and an offer mostly includes its cause
		if len(acquired) > 0 && !p.knowsUncaused && acquired[0].portion.includes(caused) && acquired[0].only(onlyCauses) == cause {
			acquired = acquired[1:]
		} else {
			learnt = append(learnt, cause)
		}
	}
	p.scratch.learnt = learnt
	p.learn(t, learnt)
	if m.from == protocol.Sys && m.upTo > protocol.Sys {
		for _, d := range l.deliveries {
			p.deliver(t, d)
		}
	} else if m.upTo > protocol.Sys {
		t.undelivered = append(t.undelivered, l.deliveries...)
	}
	for _, w := range l.floors {
		if !p.seesWrite(t.observer(), known, w) {
			p.testify(t, w.Time, fragile, itself)
		}
	}
}
