package tickets

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file has the last block, or the first. In the run every candidate loses, and stand-ins do the tail. Their variants
// are the states that each candidate's crew is in if it wins, so a tail is checked for every possible winner.

// Election is one of those in a Cover.
type Election struct {
	*Epoch
	// Last is true if the epoch's last add wins, and false if its first does.
	Last bool
	// Candidates has the thread that makes each add which may win.
	Candidates []int32

	candidates []*candidate
	// occupies is the state at which the tail first meets or uses shared memory, if it does.
	occupies machine.Thread
	// shifted says that the crews differ in their threads' indices, and misaligned that they differ in their lanes.
	shifted, misaligned bool
	// everyBlock says that the winner knows that all its kernel's blocks have started.
	everyBlock bool
	started    bool
	// survey has what a survey has found.
	losers map[int32]record.Fork
}

// Fork is the return of a thread that goes on if its candidate wins.
type Fork struct {
	// StandIn does its part of the tail.
	StandIn int32
	// Leader made the add, at Drawn, and first took in what that read at the times in Acquired, by scope. Zero is never.
	Leader   int32
	Drawn    record.Time
	Acquired [scopes]record.Time
	// Conflicts lists the accesses to its block's shared memory that it must know of by then, for the sake of the tail.
	Conflicts []record.Conflict

	thread   int32
	variants []variant
	hazy     bool
}

type candidate struct {
	*draw
	election *Election
	block    *record.Thread
	crew     []*Fork
}

// standIn is what a thread that does a tail has besides.
type standIn struct {
	*Election
	// seat is its place in each crew.
	seat int
	// exposed says that it may have postponed the add that won (F12), and met that the whole crew has met in the tail.
	exposed, met bool
}

type electionKey struct {
	epoch *Epoch
	last  bool
}

type elections struct {
	all        []*Election
	byKey      map[electionKey]*Election
	candidates map[fact]*candidate
	// byHome lists the candidates of each block.
	byHome map[int32][]*candidate
}

func newElections() elections {
	return elections{byKey: map[electionKey]*Election{}, candidates: map[fact]*candidate{}, byHome: map[int32][]*candidate{}}
}

func (r *replay) authorOf(d *draw) int32 { return r.run.Events.At(d.Time).Thread }

// winningFact returns a fact that holds just when a thread goes on and does not return, if it is that an add of the
// thread's block is the first or the last of its epoch.
func (r *replay) winningFact(winners, losers []use) fact {
	own := r.run.Threads[r.event.Thread]
	for _, f := range winners[0].facts() {
		won := guard{f}
		if f.exact() && (f.from == 0 || f.from+f.of.weight == f.of.epoch.total) && f.of.Chain.Via == ops.Direct &&
			r.run.Threads[r.authorOf(f.of)].Home == own.Home &&
			!slices.ContainsFunc(winners, func(u use) bool { return !slices.Contains(u.facts(), f) }) &&
			!slices.ContainsFunc(losers, func(u use) bool { return !u.excludes(&won) }) {
			return f
		}
	}
	return fact{}
}

// fork puts aside the variants of a thread that go on, where others return. It returns the uses of those others.
func (r *replay) fork(t *thread, uses []use) (losers []use) {
	var winners []use
	for _, u := range uses {
		if u.op.Family == ops.Exit {
			losers = append(losers, u)
		} else {
			winners = append(winners, u)
		}
	}
	r.survey.blameAll(uses)
	own, won := r.run.Threads[r.event.Thread], r.winningFact(winners, losers)
	switch t.variants = nil; {
	case t.standIn != nil && (won.of == nil || won.of.epoch == t.standIn.Epoch):
		r.refuse(winners[0].state, tailsDiffer, &losers[0].guard)
		return nil
	case t.standIn != nil:
		r.refuse(winners[0].state, nestedTail, &winners[0].guard)
		return nil
	case won.of == nil || own.Kernel == nil || own.Kernel.Launch.Cluster > 1 || r.survey == nil && r.event.Family != ops.Exit:
		r.refuse(winners[0].state, unevenFork, &winners[0].guard)
		return nil
	}
	t.crew, r.Varied[r.now] = r.candidateOf(won, own), true
	if r.survey != nil {
		r.surveyFork(t, losers[0].state)
		return nil
	}
	f := &Fork{Leader: r.authorOf(won.of), Drawn: won.of.Time, Acquired: won.of.acquired, thread: r.event.Thread, hazy: t.hazy}
	for _, u := range winners {
		f.variants = append(f.variants, u.variant)
	}
	if t.crew.crew, r.Forks[r.now] = append(t.crew.crew, f), f; t.crew.election.started {
		r.refuse(winners[0].state, unevenCrews, &winners[0].guard)
	}
	return nil
}

func (r *replay) candidateOf(won fact, block *record.Thread) *candidate {
	if c := r.candidates[won]; c != nil {
		return c
	}
	key := electionKey{won.of.epoch, won.from > 0}
	e := r.byKey[key]
	if e == nil {
		e = &Election{Epoch: key.epoch, Last: key.last}
		r.byKey[key], r.all = e, append(r.all, e)
	}
	c := &candidate{draw: won.of, election: e, block: block}
	r.candidates[won], e.candidates, r.byHome[block.Home] = c, append(e.candidates, c), append(r.byHome[block.Home], c)
	return c
}

// mayWin counts the adds of an election that may win it.
func (e *Election) mayWin() (count int) {
	for _, d := range e.draws {
		if e.Last && d.highest+d.weight == e.total || !e.Last && d.lowest == 0 {
			count++
		}
	}
	return count
}

// startTail gives the stand-ins of a tail the variants of all the crews.
func (r *replay) startTail(tail *record.Tail) {
	won := r.threads[tail.Crew[0]].crew
	at := r.run.StateAt(r.run.Threads[tail.Crew[0]].Returned)
	if won == nil || slices.ContainsFunc(tail.Crew, func(i int32) bool { return r.threads[i].crew != won }) ||
		won.election.started || len(won.election.candidates) != won.election.mayWin() {
		r.refuse(at, unevenCrews, &guard{})
		return
	}
	e, kernel, homes := won.election, won.block.Kernel, map[int32]bool{}
	e.started, r.Elections[tail] = true, e
	for _, c := range e.candidates {
		slices.SortFunc(c.crew, func(a, b *Fork) int { return int(a.thread - b.thread) })
		if c.block.Kernel != kernel || len(c.crew) != len(tail.StandIns) {
			r.refuse(c.crew[0].variants[0].state, unevenCrews, &guard{{c.draw, 0, 0}})
			return
		}
		e.Candidates, homes[c.block.Home] = append(e.Candidates, r.authorOf(c.draw)), true
		r.seat(c, tail)
	}
	e.everyBlock = e.Last && len(homes) == kernel.Launch.Blocks
}

// seat hands the variants of a candidate's crew to the stand-ins, in the order of their indices.
func (r *replay) seat(c *candidate, tail *record.Tail) {
	e, warp := c.election, int32(c.block.Kernel.Launch.Warp)
	shiftOf := func(seat int) int32 {
		return r.run.Threads[c.crew[seat].thread].Name.Thread - r.run.Threads[tail.StandIns[seat]].Name.Thread
	}
	for seat, f := range c.crew {
		t := &r.threads[tail.StandIns[seat]]
		if t.standIn == nil {
			t.standIn = &standIn{Election: e, seat: seat}
		}
		f.StandIn, t.variants, t.hazy, f.variants = tail.StandIns[seat], append(t.variants, f.variants...), t.hazy || f.hazy, nil
		t.standIn.exposed = t.standIn.exposed || e.Last && c.exposed && f.thread == f.Leader
		e.shifted, e.misaligned = e.shifted || shiftOf(seat) != 0, e.misaligned || shiftOf(seat)%warp != 0 || shiftOf(seat) != shiftOf(0)
	}
}

// checkTail checks that an operation, if it is a stand-in's, does the same for any winner that it does for the stand-in.
func (r *replay) checkTail(t *thread, op *machine.Op) {
	occupies := op.Family == ops.Meeting || op.Read.In() != nil || op.Write.In() != nil
	if r.survey != nil && t.crew != nil && occupies {
		t.crew.election.occupies = r.at()
	}
	s := t.standIn
	if s == nil {
		return
	}
	if !s.allows(op) {
		r.refuse(r.at(), strangeTail, &guard{})
	}
	if s.exposed = s.exposed && op.Passes(s.Adds[0].Cell.Cell); s.exposed && op.MayOvertake() {
		r.refuse(r.at(), overtakenCount, &guard{})
	}
	if r.run.Looks(op) {
		r.checkWait(t)
	}
	if occupies && s.occupies == (machine.Thread{}) {
		s.occupies = r.at()
		r.checkAlone(s.Election)
	}
}

func (e *Election) allows(op *machine.Op) bool {
	switch op.Family {
	case ops.Exit, ops.Access, ops.Ordering, ops.ProxyFence:
		return !op.Asynchronous
	case ops.Word:
		return op.Cell.Copy.In == nil
	case ops.Async:
		return op.Read.In() == nil && op.Write.In() == nil
	case ops.Meeting:
		return op.Among == ops.WholeBlock && !(op.Gathers && e.shifted) || op.Among == ops.Warp && !e.misaligned
	case ops.Choice:
		return op.Value == 1
	case ops.Failure, ops.Task, ops.History, ops.Mbarrier, ops.ClusterBarrier, ops.Copying:
	}
	return false
}

// checkAlone checks that every thread of each candidate's block has returned, as far as the run goes.
func (r *replay) checkAlone(e *Election) {
	running := func(t *record.Thread) bool { return t.Returned == 0 || t.Returned > r.now }
	for _, c := range e.candidates {
		if slices.ContainsFunc(r.run.Threads[c.block.Home:][:c.block.Kernel.Launch.Threads], running) {
			r.refuse(e.occupies, crowdedTail, &guard{})
		}
	}
}

// checkWait is for a thread that may have to wait. Where blocks start in order, the argument against hangs takes the place of
// a block that has returned to be free, and a winner still holds its own.
func (r *replay) checkWait(t *thread) {
	if t.standIn == nil || t.standIn.everyBlock || !r.run.Program.World.BlocksInOrder {
		return
	}
	if r.run.Threads[r.event.Thread].Kernel.Launch.Oversized() {
		r.refuse(r.at(), waitingTail, &guard{})
	}
}

// checkMeeting checks that a meeting does not rely on the return of a thread that may go on instead.
func (r *replay) checkMeeting(b *record.Barrier) {
	if len(b.Arrivals) == 0 || r.survey != nil {
		return
	}
	first := r.run.Events.At(b.Arrivals[0])
	by := r.run.Threads[first.Thread]
	if s := r.threads[first.Thread].standIn; s != nil && first.Among() == ops.WholeBlock && len(b.Arrivals) == len(s.candidates[0].crew) {
		for _, waiter := range b.Waiters {
			r.threads[waiter].standIn.met = true
		}
	}
	if first.Among() != ops.WholeBlock && first.Among() != ops.Warp {
		return
	}
	for _, c := range r.byHome[by.Home] {
		for _, f := range c.crew {
			if warp := int32(by.Kernel.Launch.Warp); first.Among() == ops.WholeBlock || r.run.Threads[f.thread].Name.Thread/warp == by.Name.Thread/warp {
				r.refuse(r.run.StateAt(b.Arrivals[0]), meetingAfterFork, &guard{{c.draw, 0, 0}})
			}
		}
	}
}

// isPrivate reports whether the event in hand is a stand-in's, and accesses the shared memory of a candidate's block.
func (r *replay) isPrivate(span machine.Span) bool {
	return span.In() != nil && r.threads[r.event.Thread].standIn != nil
}

// knowAtForks has the candidates of a block know of an access to its shared memory, which a stand-in's conflicts with.
func (r *replay) knowAtForks(c record.Conflict) {
	s, earlier := r.threads[r.event.Thread].standIn, r.run.Events.At(c.Earlier)
	c.Later = 0
	for _, candidate := range r.byHome[r.run.Threads[earlier.Thread].Home] {
		if candidate.election != s.Election || s.met && earlier.Kind == record.Operation && r.threads[earlier.Thread].crew == candidate {
			continue
		}
		if f := candidate.crew[s.seat]; !slices.Contains(f.Conflicts, c) {
			f.Conflicts = append(f.Conflicts, c)
		}
	}
}

// checkElections checks that each has had its tail, and that a tail which needs its block to itself shares it with no other.
func (r *replay) checkElections() {
	for _, e := range r.all {
		if !e.started {
			c := e.candidates[0]
			r.refuse(c.crew[0].variants[0].state, unevenCrews, &guard{{c.draw, 0, 0}})
		}
		for _, c := range e.candidates {
			if e.occupies != (machine.Thread{}) && slices.ContainsFunc(r.byHome[c.block.Home], func(other *candidate) bool { return other.election != e }) {
				r.refuse(e.occupies, crowdedTail, &guard{})
			}
		}
	}
}
