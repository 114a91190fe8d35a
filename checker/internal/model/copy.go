package model

import (
	"cmp"
	"iter"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file has the rules of copies (C1 to C6). A copy is a transfer that has no issue for anyone to know of, so that
// nothing orders it.

func (s *State) checkCopying(t *thread) *Violation {
	if v := s.checkShared(t); v != nil || t.node.Op.Bar == nil {
		return v
	}
	return s.checkInit(t)
}

// inGroups yields the copies of the kind that a thread's operation names, among those that its waits have yet to cover.
func (s *State) inGroups(t *thread, groups ops.Groups) iter.Seq2[int32, *transfer] {
	return func(yield func(int32, *transfer) bool) {
		for next := t.grouped; next != 0; next = s.transfers[next-1].older {
			if x := &s.transfers[next-1]; x.op().Groups == groups && !yield(next-1, x) {
				return
			}
		}
	}
}

// isCoveredBy reports whether a wait of its issuer's covers a copy of its groups (C3).
func (x *transfer) isCoveredBy(wait *machine.Op) bool { return int64(x.commits) > wait.Value }

// Undrained appends the copies that would hold a thread up now, if it came to a wait for groups.
func (s *State) Undrained(a Actor, wait *machine.Op, copies []int32) []int32 {
	return s.undrained(&s.threads[a.Index], wait, copies)
}

func (s *State) undrained(t *thread, wait *machine.Op, copies []int32) []int32 {
	for i, x := range s.inGroups(t, wait.Groups) {
		if x.isCoveredBy(wait) && (x.phase == ReadSource || x.phase != Complete && wait.Second == 0) {
			copies = append(copies, i)
		}
	}
	return copies
}

func (s *State) mayDoCopying(t *thread) bool {
	var room [4]int32
	return t.node.Op.Act != ops.Drains || len(s.undrained(t, &t.node.Op, room[:0])) == 0
}

func (s *State) drainWaitsFor(t *thread) (actors []Actor) {
	for _, i := range s.undrained(t, &t.node.Op, nil) {
		actors = append(actors, Actor{TransferAgent, i})
	}
	return actors
}

func (s *State) doCopying(i, _ int32) {
	t := &s.threads[i]
	switch op := &t.node.Op; {
	case op.IsCopy():
		s.issueCopy(i)
	case op.Act == ops.Commits:
		for _, x := range s.inGroups(t, op.Groups) {
			x.commits++
		}
	default:
		s.drain(t)
	}
	s.goOn(i, 0)
}

func (s *State) issueCopy(i int32) {
	t := &s.threads[i]
	x := transfer{node: t.node, view: t.view, name: t.name, issue: noEvent, last: s.clock, phase: ReadSource, block: t.block, issuer: i}
	x.name.Kind, x.name.Transfer = TransferAgent, t.issues
	if t.issues++; x.op().Bar != nil {
		x.issuer = none
	}
	if s.addCopy(&x); s.effect != nil {
		s.effect.Started = append(s.effect.Started, Actor{TransferAgent, int32(len(s.transfers) - 1)})
	}
}

func (s *State) addCopy(x *transfer) {
	if x.issuer != none {
		t := &s.threads[x.issuer]
		x.older, t.grouped = t.grouped, int32(len(s.transfers))+1
	}
	if s.transfers = append(s.transfers, *x); x.phase != Complete {
		s.countCopies(x.block, 1)
	}
}

func (s *State) countCopies(block, more int32) {
	b := &s.blocks[block]
	b.copies += more
	s.kernels[b.kernel].copies += more
}

// drain learns from the copies that a wait covers. One that is not just for reads is done with them.
func (s *State) drain(t *thread) {
	op := &t.node.Op
	for link := &t.grouped; *link != 0; {
		x := &s.transfers[*link-1]
		if x.op().Groups != op.Groups || !x.isCoveredBy(op) {
			link = &x.older
			continue
		}
		if s.because(x.last); op.Second != 0 {
			t.view, link = t.view.join(x.deferred.edit(dropKnown, s.flagWrites)), &x.older
			continue
		}
		t.view, *link = t.view.join(x.view), x.older
		x.leaveGroups()
	}
}

func (x *transfer) leaveGroups() {
	if x.issuer, x.commits = none, 0; x.phase == Complete {
		x.view, x.deferred, x.forgotten = view{}, view{}, true
	}
}

// isSpent reports whether a transfer is a complete copy that nobody will learn any more from.
func (s *State) isSpent(x *transfer) bool {
	return x.phase == Complete && x.op().IsCopy() && (x.issuer == none || s.threads[x.issuer].returned)
}

// copier is where a copy's additions come from (C5).
func (s *State) copier(x *transfer) accessor {
	return accessor{location: location{x.name.PE, s.blocks[x.block].firstThread, s.clusterOf(x.block), true}}
}

func (s *State) checkCopy(x *transfer, choice int32) *Violation {
	op := x.op()
	switch {
	case x.phase == ReadSource:
		if !op.KeepsBlock {
			if v := s.checkPresent(op, op.Read, x.block); v != nil {
				return v
			}
		}
		return s.checkParts(x.view, op.ReadParts, use{asynchronous: op.Asynchronous})
	case len(op.Cells) > 0:
		return s.checkCell(op, op.Cells[choice], s.copier(x), x.view, s.forbiddenTo(op))
	}
	if v := cmp.Or(s.checkPresent(op, op.Write, x.block), s.checkParts(x.view, op.WrittenParts, use{writes: true, asynchronous: op.Asynchronous})); v != nil || op.Bar == nil {
		return v
	}
	m := s.mbarrier(op.Bar)
	if m.count == 0 || !x.view.knows(m.init) {
		s.because(m.story.since...)
		return misuseOf(op.Bar.Span(), "A1", "%s: %s has been invalidated before the copy pays it", op.Kind, op.Bar)
	}
	if m.pending > 0 || m.balance <= 0 || m.balance >= op.Pays() {
		return nil
	}
	s.because(m.story.since...)
	s.because(m.story.updates...)
	return misuseOf(op.Bar.Span(), "A5", "%s: the copy brings more cells than %s still expects", op.Kind, op.Bar)
}

func (s *State) checkParts(known view, parts iter.Seq[machine.Span], u use) *Violation {
	for span := range parts {
		if v := s.checkBuffer(known, span, u); v != nil {
			return v
		}
	}
	return nil
}

func (s *State) takeCopy(i, choice int32) {
	x := &s.transfers[i]
	op, pe := x.op(), x.name.PE
	if x.last = s.clock; x.issuer != none {
		s.enable(x.issuer)
	}
	if x.phase == ReadSource {
		var read event
		x.payload, read = s.readBuffer(&x.view, op, pe, nil)
		x.payload, x.deferred, x.phase = op.Tile.Arrange(x.payload), view{}.with(read), WriteDestination
		return
	}
	if len(op.Cells) > 0 {
		if x.deferred = x.deferred.with(s.reduce(x, int(choice))); !x.markLanded(int(choice)) {
			return
		}
	}
	storer := pe // C6
	if op.Bar != nil {
		storer = none
	}
	write := s.writeBuffer(&x.view, op, storer, x.payload)
	x.view, x.phase, x.payload, x.landed = x.deferred.with(write), Complete, nil, nil
	if op.Bar != nil {
		s.updateMbarrier(op.Bar, 0, -op.Pays(), tidings{near: x.view})
	}
	kernel := s.blocks[x.block].kernel
	s.kernels[kernel].end = s.kernels[kernel].end.join(s.flush(x.view, pe))
	if x.issuer == none {
		x.leaveGroups()
	}
	if s.effect != nil {
		s.effect.Completed = true
	}
	s.countCopies(x.block, -1)
	s.endKernel(kernel)
}

// reduce adds one cell of a copy's payload to the newest write of its destination (C5).
func (s *State) reduce(x *transfer, offset int) event {
	at := x.op().Cells[offset]
	c := s.cell(at)
	newest := &c.writes[len(c.writes)-1]
	s.noteRead(at, newest)
	w := write{value: x.op().Reduce(at, newest.value, x.payloadAt(offset)), carried: newest.carried, event: s.newEvent(at.Copy.PE), by: s.copier(x), chained: true}
	s.noteStore(w.event, x.name.PE, at.Copy.PE)
	s.insert(at, len(c.writes), &w)
	return w.event
}
