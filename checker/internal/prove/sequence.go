package prove

import (
	"fmt"
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// made is what the pass has worked out about a past write. A run has millions, so it is kept small.
type made struct {
	// These are its writer's snapshot.
	base     *view
	slot, at int32
	// cargo is nil if it has none. Writes share it where they can.
	cargo *cargo
	// sure is set for a thread's own write: its events up to then have happened by the time that it is made (F12).
	sure record.Time
	// behind is where a set's counts start in pass.behind.
	behind int32
}

// cargo is what a write has besides its writer's snapshot: the offers of a thread's atomic write, and the fences of its route.
type cargo struct {
	offers
	sendFence, contextFence *snapshot
}

func (m *made) snapshot() snapshot { return snapshot{base: m.base, slot: m.slot, at: m.at} }

func (m *made) routeOf(w *record.Write) route {
	r := route{to: w.Cell.Copy.PE, qp: w.Chain.QP, context: w.Chain.Context}
	if m.cargo != nil {
		r.sendFence, r.contextFence = m.cargo.sendFence, m.cargo.contextFence
	}
	return r
}

// writerOf returns the agent that made a past write, as it was then.
func (p *pass) writerOf(w *record.Write) observer {
	m := &p.made[w.ID]
	o := observer{snapshot: m.snapshot(), home: p.author(w).Home}
	if w.Transfer != nil && w.Transfer.Copy == nil {
		o.behind = &p.scratch.routes.make(1)[0]
		*o.behind = m.routeOf(w)
	}
	return o
}

// stow gives a write its cargo, which is that of the last write if it can be.
func (p *pass) stow(w *record.Write, c *cargo) {
	if p.lastCargo == nil || *p.lastCargo != *c {
		p.lastCargo = new(*c)
	}
	p.made[w.ID].cargo = p.lastCargo
}

// behindOf counts, for each chain that sets the cell, the writes that are sure to be before a past set in its sequence.
func (p *pass) behindOf(w *record.Write) []int32 {
	return p.behind[p.made[w.ID].behind:][:len(w.Cell.Group.Chains)]
}

// countBefore returns how many of a chain's writes the run made before a time.
func countBefore(c *record.Chain, time record.Time) int32 {
	return int32(sort.Search(len(c.Writes), func(i int) bool { return c.Writes[i].Time >= time }))
}

// past returns how many writes of each chain are past, in scratch memory.
func (p *pass) past(g *record.Group) []int32 {
	counts := p.scratch.counts.make(len(g.Chains))
	for i, c := range g.Chains {
		counts[i] = p.passed[c.ID]
	}
	return counts
}

// freshness says which writes an access gets past just because they have been made, known or not.
type freshness uint8

const (
	stale          freshness = iota
	pastTransfers            // T9
	pastEverything           // it reads, or goes after, the newest
)

func (f freshness) laneFor(c *record.Chain) lane {
	if f == pastEverything || f == pastTransfers && c.ByNIC() {
		return caused
	}
	return known
}

// superseded returns which of the writes that set a cell an access by the thread, or by its transfer, cannot reach.
func (p *pass) superseded(t *threadClaims, o observer, c *record.Cell, f freshness) floorBound {
	s := p.floorIn(t, &c.Group)
	p.raiseFloor(s, t.observer(), c, stale)
	if f == stale && o.behind == nil {
		return *s
	}
	further := floorBound{counts: p.scratch.counts.clone(s.counts), moved: s.moved}
	p.raiseFloor(&further, o, c, f)
	return further
}

// floorWindow is how many writes at each end of a chain's doubtful ones raiseFloor tries. To miss one claims less.
const floorWindow = 16

func (p *pass) raiseFloor(s *floorBound, o observer, c *record.Cell, f freshness) {
	for i, chain := range slices.Backward(c.Group.Chains) { // the newest is likely to speak for the rest
		passed := p.passed[chain.ID]
		sees := func(n int32) bool {
			p.work++
			w := chain.Writes[n]
			if !p.seesWrite(o, f.laneFor(chain), w) {
				return false
			}
			s.moved = true
			raise(s.counts, p.behindOf(w))
			return true
		}
		for n := passed - 1; n >= s.counts[i]; n-- {
			if n == passed-floorWindow && n > s.counts[i]+floorWindow {
				// A clock knows a chain up to some write, which halving finds.
				from := s.counts[i]
				n = min(n, from+floorWindow+int32(sort.Search(int(n-from), func(k int) bool { return !sees(from + int32(k)) })))
			}
			sees(n)
		}
	}
}

func raise(counts, others []int32) {
	for i, count := range others {
		counts[i] = max(counts[i], count)
	}
}

// extend moves each count on past the writes that the observer sees.
func (p *pass) extend(counts []int32, o observer, g *record.Group, f freshness) {
	for i, chain := range g.Chains {
		for int(counts[i]) < len(chain.Writes) && p.seesWrite(o, f.laneFor(chain), chain.Writes[counts[i]]) {
			counts[i]++
		}
	}
	p.work += int64(len(g.Chains))
}

// liveSets appends the sets that are not superseded, among the first counts of each chain.
func liveSets(sets []*record.Write, c *record.Cell, gone floorBound, counts []int32) []*record.Write {
	if !gone.moved {
		sets = append(sets, c.Sets[0])
	}
	for i, chain := range c.Group.Chains {
		if gone.counts[i] < counts[i] {
			sets = append(sets, chain.Writes[gone.counts[i]:counts[i]]...)
		}
	}
	return sets
}

// mayBeNewest reports whether no past set is sure to come after a set.
func (p *pass) mayBeNewest(w *record.Write) bool {
	if w.Chain == nil {
		return len(w.Cell.Sets) == 1 || w.Cell.Sets[1].Time >= p.now
	}
	replaced := p.replacedIn(w.Cell)
	return w.Index >= replaced[w.Chain.Index]
}

func (p *pass) replacedIn(c *record.Cell) []int32 {
	if p.replaced[c.Number] == nil {
		p.replaced[c.Number] = make([]int32, len(c.Group.Chains))
	}
	return p.replaced[c.Number]
}

// write checks a write to flags by the thread or by its transfer, and places it in the cell's sequence.
func (p *pass) write(t *threadClaims, o observer, w *record.Write) {
	c, f := w.Cell, stale
	if w.Chain.Via != ops.Direct || p.memory != protocol.PTX { // T8, F9, F10
		f = pastEverything
	}
	defer func() {
		p.passed[w.Chain.ID]++
		p.blamePool(c)
	}()
	p.made[w.ID] = made{base: o.base, slot: o.slot, at: o.at}
	if r := t.routeTo(c.Copy.PE, w.Chain.QP, w.Chain.Context); r.sendFence != nil || r.contextFence != nil {
		p.stow(w, &cargo{sendFence: r.sendFence, contextFence: r.contextFence})
	}
	p.checkAccess(t, o, c, access{writer: w.Chain.Writer}, p.past)
	if w.Adds {
		p.checkAdd(t, o, w, f)
		return
	}
	counts := p.superseded(t, o, c, f).counts
	p.made[w.ID].behind, p.behind = int32(len(p.behind)), append(p.behind, counts...)
	behind := p.behindOf(w)
	p.extend(behind, o, &c.Group, f)
	raise(p.replacedIn(c), behind)
	if c.Counts {
		p.checkReset(t, o, w, f)
	}
	if p.work++; p.work > p.budget {
		p.spend(p.here(), 0)
	}
}

// access is a read or a write of flags, as far as F7, T10, M1 and M2 care.
type access struct {
	writer record.Writer
	// at is where the thread stands, for a read.
	pairs ops.Pairing
	at    machine.Thread
}

// author returns the thread that made or issued a write.
func (p *pass) author(w *record.Write) *record.Thread {
	return p.run.Threads[p.run.Events.At(w.Time).Thread]
}

// objection says why an access must not find a write after its floor, if there is a reason.
func (p *pass) objection(t *threadClaims, a access, w *record.Write) string {
	c := w.Chain
	scope := max(a.writer.Scope, c.Scope)
	threads := a.writer.Via == ops.Direct && c.Via == ops.Direct
	switch {
	case a.writer.Plain || c.Plain || scope != protocol.Sys && (!threads || !record.InDomain(t.Thread, p.author(w), scope)):
		return "a write that is out of scope (F7)"
	case a.writer.Updates && c.Updates && a.writer.ByNIC() != c.ByNIC() && p.run.Program.SplitsAtomics(w.Cell.Cell):
		return "an update that is not atomic with it (T10)"
	case a.pairs == ops.WithSignals && !c.Signals:
		return "a write that is no signal (M1)"
	case a.pairs == ops.WithOtherWrites && c.Signals && !p.run.Program.World.LoosePairing:
		return "a signal (M2)"
	}
	return ""
}

// checkAccess checks that the access has no objection to any write that may be after its floor. present counts the
// writes of each chain that may have been made.
func (p *pass) checkAccess(t *threadClaims, o observer, c *record.Cell, a access, present func(*record.Group) []int32) {
	mayTear := a.writer.Updates && (!a.writer.ByNIC() && c.Landed || a.writer.ByNIC() && c.Stored) && p.run.Program.SplitsAtomics(c.Cell)
	if !c.Narrow && !a.writer.Plain && a.writer.Scope == protocol.Sys && a.pairs == 0 && !mayTear {
		return
	}
	check := func(g *record.Group, from, to []int32) {
		for i, chain := range g.Chains {
			// A chain's writes differ only in their kernel, so if its two ends are harmless, all are.
			if from[i] >= to[i] || p.objection(t, a, chain.Writes[from[i]])+p.objection(t, a, chain.Writes[to[i]-1]) == "" {
				continue
			}
			for _, w := range chain.Writes[from[i]:to[i]] {
				if objection := p.objection(t, a, w); objection != "" && p.gap == nil && !p.seesWrite(o, known, w) {
					p.exposed(a, w, objection)
				}
			}
		}
		p.work += int64(len(g.Chains))
	}
	gone, counts := p.superseded(t, o, c, stale), present(&c.Group)
	check(&c.Group, gone.counts, counts)
	if !c.Counts {
		return
	}
	var room [8]*record.Write
	for _, set := range liveSets(room[:0], c, gone, counts) {
		if set.AddGroup != nil && (mayTear || !a.reachesAll(t, set.AddGroup.Reach)) {
			check(&set.AddGroup.Group, p.included(t, set.AddGroup).counts, present(&set.AddGroup.Group))
		}
	}
}

// reachesAll reports whether it is quick to see that the access and some threads' updates are all in each other's scope.
func (a access) reachesAll(t *threadClaims, updates record.Reach) bool {
	scope := max(a.writer.Scope, updates.Narrowest)
	return updates.Author != nil && a.writer.Via == ops.Direct && !a.writer.Plain && a.pairs == 0 &&
		scope <= updates.Spread && record.InDomain(t.Thread, updates.Author, scope)
}

func (p *pass) exposed(a access, w *record.Write, objection string) {
	at := a.at
	if at == (machine.Thread{}) {
		at = p.here()
	}
	p.unordered(at, w.Time, fmt.Sprintf("an access to %s may meet %s", w.Cell.Span().Name(), objection))
	if w.Time >= p.now {
		p.gap.late = []record.Time{p.now}
	}
}

// checkFinalReads checks that the flags that the protocol's Finish loads end with one value.
func (p *pass) checkFinalReads() {
	for _, read := range p.run.FinalReads {
		last := read.Cell.Sets[len(read.Cell.Sets)-1]
		unfixed := func(w *record.Write) {
			p.fail(gap{at: read.At, reason: "the last value of " + w.Cell.Span().Name() + " depends on the schedule", late: []record.Time{w.Time}})
			p.blamePool(read.Cell)
		}
		for _, w := range read.Cell.Sets {
			if p.gap == nil && w.Value != last.Value && p.mayBeNewest(w) {
				unfixed(w)
			}
		}
		if g := last.AddGroup; p.gap == nil && g != nil && g.Pool && !g.Adds[len(g.Adds)-1].Fixed {
			unfixed(g.Adds[0])
		}
	}
}
