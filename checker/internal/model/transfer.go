package model

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/protocol"
)

// Phase is what a transfer does next (T2).
type Phase uint8

// The phases, in order. A transfer skips those that it has no use for.
const (
	ReadSource Phase = iota + 1
	WriteDestination
	UpdateWord // the signal, or the cell of a remote atomic
	Complete
)

type transfer struct {
	// node is where the issuer stood, so its Op describes the transfer.
	node *machine.Node
	view view
	// deferred holds its own writes to flags until the last has landed, since none carries another (T2). For a copy it
	// holds what that has to pass on so far (C2).
	deferred view
	// after masks the predecessors that it has yet to learn from, and ordered all of them, which only saves work.
	after   view
	ordered view `key:"derived"`
	// fenced masks those of after that it waits for even to read its source (T5).
	fenced view
	// payload and landed are never changed in place. landed has a bit for each cell of a flags destination.
	payload machine.Data
	landed  []uint64

	name  Agent `key:"derived"`
	issue event
	last  int32 `key:"derived"`
	// The next four are for a copy. block is its issuer's. issuer is none unless a wait of that thread has yet to cover it.
	// commits counts the groups that the thread has closed since, and older continues the list from thread.grouped.
	block, issuer, commits int32
	older                  int32 `key:"derived"`

	phase Phase
	// forgotten leaves a complete transfer out of the state's key.
	forgotten bool `key:"derived"`
}

func (x *transfer) op() *machine.Op { return &x.node.Op }

func (x *transfer) isGet() bool { return x.op().IsPostedGet() }

func (x *transfer) hasLanded(cell int) bool {
	return x.landed != nil && x.landed[cell/64]>>(cell%64)&1 != 0
}

func side(device bool) int {
	if device {
		return 1
	}
	return 0
}

// checkIssue checks the read of a source that the thread itself makes (T2).
func (s *State) checkIssue(t *thread) *Violation {
	if t.node.Op.Late {
		return nil
	}
	return s.checkBuffer(t.view, t.node.Op.Read, use{})
}

// issue starts a transfer with its issuer's view (T1).
func (s *State) issue(i, _ int32) {
	t := &s.threads[i]
	op, pe := &t.node.Op, t.name.PE
	s.viewless = false // a transfer needs its event, and shows that the graph was out of date
	x := transfer{node: t.node, name: t.name, last: s.clock, phase: WriteDestination}
	x.name.Kind, x.name.Transfer = TransferAgent, t.issues
	t.issues++
	x.ordered = s.predecessors(t)
	x.after = x.ordered
	x.issue = s.newEvent(pe)
	t.view = t.view.with(x.issue)
	x.view = t.view
	switch {
	case op.Read.Len > 0 && op.Late:
		x.phase = ReadSource
		if op.QP.Set && !op.Gets {
			x.fenced = s.among(x.after, func(earlier *transfer) bool { return t.isSendFenced(earlier, op) })
		}
	case op.Read.Len > 0:
		x.payload, _ = s.readBuffer(&t.view, op, pe, nil)
		x.view = s.flushSent(t.view, op.Read)
	case op.Cell != nil && op.Write.Len == 0 && len(op.Cells) == 0:
		x.phase = UpdateWord
	}
	s.addTransfer(&x)
	if s.effect != nil {
		s.effect.Started = append(s.effect.Started, Actor{TransferAgent, int32(len(s.transfers) - 1)})
	}
	s.goOn(i, 0)
}

func (s *State) addTransfer(x *transfer) {
	s.events[x.issue].transfer = int32(len(s.transfers))
	s.transfers = append(s.transfers, *x)
	from, to := &s.ranks[x.name.PE], &s.ranks[x.op().PE]
	issued := &from.issued[side(x.name.Device)]
	*issued, to.incoming = issued.with(x.issue), to.incoming.with(x.issue)
	if x.op().Context != "" {
		from.named = from.named.with(x.issue)
	}
	if x.phase != Complete {
		from.flying = from.flying.with(x.issue)
		if !x.node.Place().Daemon {
			s.working++
		}
	}
}

// flushSent makes the stores that a put has just read count as flushed in its view (P1).
func (s *State) flushSent(known view, source machine.Span) view {
	// The stores that are known to precede a proxy fence have a sending of their own, which says so.
	sendings, segments := [2]event{noEvent, noEvent}, s.segments(source)
	for i := range segments {
		g := &segments[i].Value
		if g.storer < 0 || s.memory == protocol.Sequential || known.about(g.write).flushed != 0 {
			continue
		}
		proxied := known.about(g.write).proxied
		if sendings[proxied] == noEvent {
			sendings[proxied] = s.newEvent(source.Copy.PE)
		}
		if g.sendings = g.sendings.with(sendings[proxied]); g.generic {
			s.noteGeneric(g.sendings, source.Copy)
		}
	}
	return known.with(sendings[0]).plus(sendings[1], facts{known: 1, proxied: 1})
}

// lander returns the storer of what a transfer writes to a buffer.
func (s *State) lander(x *transfer) int32 {
	if s.program.Crosses(x.op(), x.name.PE) {
		return otherNode
	}
	return none
}

// flushLanded marks what has landed from other nodes as flushed, if the operation is a get from its caller's own rank (P2).
func (s *State) flushLanded(known view, op *machine.Op, pe int32) view {
	if !op.Gets || op.PE != pe {
		return known
	}
	return known.edit(flushKnown, s.ranks[s.program.NodeOf(pe)].landed)
}

// carriedByTransfer is a transfer's view less what P1 holds back, with what the write that it read carried (T8).
func (s *State) carriedByTransfer(known view, from, to int32, inherited carried) carried {
	stores := s.ranks[from].stores
	if !stores.empty() {
		fenced := known.edit(keepFenced, stores).edit(keepAll, s.ranks[to].held)
		known = known.edit(dropUnflushed, stores).join(fenced)
	}
	return carried{inherited.wide.join(known), inherited.narrow}
}

// readsEarly reports whether the next step is one that only a send fence holds up (T3).
func (x *transfer) readsEarly() bool { return x.phase == ReadSource && !x.isGet() }

// awaited masks the transfers that must be complete before the next step.
func (x *transfer) awaited() view {
	if x.readsEarly() {
		return x.fenced
	}
	return x.after
}

func (s *State) transferMoves(a Actor, moves []Move) []Move {
	x := &s.transfers[a.Index]
	if !s.complete(x.awaited()) {
		return moves
	}
	if cells := x.op().Cells; x.phase == WriteDestination && len(cells) > 0 {
		for i := range cells {
			if !x.hasLanded(i) {
				moves = append(moves, Move{a, int32(i), true})
			}
		}
		return moves
	}
	return append(moves, Move{Actor: a, Fair: true})
}

// transferView returns the view with which the transfer takes its next step.
func (s *State) transferView(x *transfer) view { return s.learnFrom(x.view, x.awaited()) }

func (s *State) checkTransfer(x *transfer, choice int32) *Violation {
	op, known := x.op(), s.transferView(x)
	switch {
	case op.IsCopy():
		return s.checkCopy(x, choice)
	case x.phase == ReadSource:
		return s.checkBuffer(known, op.Read, use{})
	case x.phase == UpdateWord:
		return s.checkCell(op, op.Cell, transferAccessor, known, s.forbiddenTo(op))
	case len(op.Cells) > 0:
		return s.checkCell(op, op.Cells[choice], transferAccessor, known, 0)
	}
	return s.checkBuffer(known, op.Write, use{writes: true})
}

func (s *State) takeTransfer(i, choice int32) {
	x := &s.transfers[i]
	op := x.op()
	if op.IsCopy() {
		s.takeCopy(i, choice)
		return
	}
	x.view, x.fenced, x.last = s.transferView(x), view{}, s.clock
	if !x.readsEarly() {
		x.after = view{}
	}
	switch {
	case x.phase == ReadSource:
		x.payload, _ = s.readBuffer(&x.view, op, x.name.PE, nil)
		if !x.isGet() {
			x.view = s.flushSent(x.view, op.Read)
		}
		x.view = s.flushLanded(x.view, op, x.name.PE)
	case x.phase == UpdateWord:
		x.view = x.view.with(s.land(x, op.Cell, op.Value, op.Reads, op.Signals))
	case len(op.Cells) > 0:
		if !s.landCell(x, int(choice)) {
			return
		}
	case x.payload == nil:
		var room [1]machine.Run
		s.writeBuffer(&x.view, op, s.lander(x), machine.Data(room[:0]).AppendLiteral(op))
	default:
		s.writeBuffer(&x.view, op, s.lander(x), x.payload)
	}
	if x.phase++; x.phase > WriteDestination {
		x.view, x.deferred, x.payload, x.landed = x.view.join(x.deferred), view{}, nil, nil
	}
	if x.phase == Complete || x.phase == UpdateWord && op.Cell == nil {
		s.completeTransfer(x)
	}
}

func (s *State) completeTransfer(x *transfer) {
	x.phase = Complete
	flying := &s.ranks[x.name.PE].flying
	*flying = flying.edit(dropKnown, view{}.with(x.issue))
	if !x.node.Place().Daemon {
		s.working--
	}
	if s.effect != nil {
		s.effect.Completed = true
	}
}

// payloadAt returns the value that a put sends to one cell of its destination.
func (x *transfer) payloadAt(offset int) int64 {
	left := int64(offset)
	for _, r := range x.payload {
		if left -= r.Length; left < 0 {
			return r.Value
		}
	}
	if op := x.op(); op.Values != nil {
		return op.Values[offset]
	}
	return x.op().Fill
}

// landCell writes one cell of a flags destination, and reports whether it was the last.
func (s *State) landCell(x *transfer, offset int) bool {
	x.deferred = x.deferred.with(s.land(x, x.op().Cells[offset], x.payloadAt(offset), false, false))
	return x.markLanded(offset)
}

// markLanded reports whether a cell was the last to land.
func (x *transfer) markLanded(offset int) bool {
	cells := x.op().Cells
	if len(cells) == 1 {
		return true
	}
	if x.landed = slices.Clone(x.landed); x.landed == nil {
		x.landed = make([]uint64, (len(cells)+63)/64)
	}
	x.landed[offset/64] |= 1 << (offset % 64)
	for i := range cells {
		if !x.hasLanded(i) {
			return false
		}
	}
	return true
}

// land sets a cell, or adds to it, at the end of its sequence (T8).
func (s *State) land(x *transfer, at *machine.Cell, value int64, adds, signal bool) event {
	c := s.cell(at)
	var inherited carried
	if adds {
		newest := &c.writes[len(c.writes)-1]
		value, inherited = x.op().Reduce(at, newest.value, value), newest.carried
		s.noteRead(at, newest)
	}
	w := write{value: at.Wrap(value), event: s.newEvent(at.Copy.PE), by: transferAccessor, signal: signal, chained: adds}
	w.carried = s.carriedByTransfer(x.view.with(w.event), x.name.PE, x.op().PE, inherited)
	s.insert(at, len(c.writes), &w)
	return w.event
}
