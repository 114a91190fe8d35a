package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/checker/internal/prove/tickets"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the claims of a tail, which must hold whichever block wins. So a stand-in starts with what its kernel did,
// and with as much of the last add's gain as has reached the thread in its seat in every candidate's crew.

// seat is what all those threads have, so far, of an add that wins.
type seat struct {
	// reached says that they know of its read, and leads that they made it.
	reached, leads bool
	// from is the widest scope at which they know its thread to have acquired since, or scopes.
	from protocol.Scope
}

// noteFork is for a thread that is about to return, and that goes on from here if its candidate wins.
func (p *pass) noteFork(t *threadClaims, fork *tickets.Fork) {
	for _, c := range fork.Conflicts {
		if p.gap == nil && !p.seesAccess(t.observer(), c) {
			reason := "the winner of a count is not sure to know of this access to shared memory. " +
				"To get a proof, put a barrier between it and the branch on the count"
			p.fail(gap{at: p.run.StateAt(c.Earlier), reason: reason, late: []record.Time{c.Earlier}})
		}
	}
	through, leader := known, p.slots[fork.Leader]
	if p.holdsBack {
		through = whole
	}
	knows := p.time(t.snapshot, through, leader)
	if p.filtersLandings {
		knows = min(knows, p.time(t.snapshot, landed, leader))
	}
	own := seat{reached: knows > fork.Drawn, leads: t.slot == leader, from: scopes}
	for scope, acquired := range slices.Backward(fork.Acquired[:]) {
		if acquired != 0 && knows > acquired {
			own.from = protocol.Scope(scope)
		}
	}
	if others, has := p.seats[fork.StandIn]; has {
		own = seat{own.reached && others.reached, own.leads && others.leads, max(own.from, others.from)}
	}
	p.seats[fork.StandIn] = own
}

// startTail gives the stand-ins their first view.
func (p *pass) startTail(tail *record.Tail) {
	election := p.cover.Elections[tail]
	for _, i := range tail.StandIns {
		t, s := &p.threads[i], p.seats[i]
		start := p.starts[t.Kernel]
		t.base, t.at, t.released = start.base, p.now, [scopes]snapshot{start, start, start, start}
		if !election.Last || !s.reached {
			continue
		}
		l := p.gainOfLast(t, election.Adds)
		if !s.leads { // only the thread that made a read can acquire it later
			clear(l.offered[:s.from])
		}
		if !s.leads && s.from != protocol.Sys {
			l.deliveries = nil
		}
		p.credit(t, l, manner{s.from, scopes}, p.holdsBack)
	}
}

// gainOfLast returns what the last of an epoch's adds reads or has made, whichever it is: all that they and their set carry (F4).
func (p *pass) gainOfLast(t *threadClaims, adds []*record.Write) *gain {
	l := &gain{floors: slices.Clone(adds)}
	if set := adds[0].Cell.Sets[adds[0].Set]; set.Chain != nil {
		l.floors = append(l.floors, set)
	}
	for _, w := range l.floors {
		p.addFrom(l, t, w.Chain, w.Index, true)
	}
	return l
}

// endsOfTails returns the last claims of a kernel's stand-ins.
func (p *pass) endsOfTails(k *record.Kernel) (ends []snapshot) {
	for _, tail := range k.Tails {
		for _, i := range tail.StandIns {
			ends = append(ends, p.threads[i].snapshot)
		}
	}
	return ends
}

// startTail gives a tail the needs of every block that may do it. In a kernel with more blocks than places it needs no other:
// its block is resident, and if that block waits for another before its fork, it is counted already.
func (n *needs) startTail(tail *record.Tail) {
	t := n.run.Threads[tail.StandIns[0]]
	if t.Kernel.Launch.Oversized() {
		n.byHome[t.Cluster] = need{t.Kernel.Ended, t.Cluster}
		return
	}
	for _, candidate := range n.cover.Elections[tail].Candidates {
		n.add(&n.byHome[t.Cluster], *n.of(candidate))
	}
}
