package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// cell is a word of flags: a sequence of writes, oldest first. With no writes it has not been touched.
type cell struct {
	writes []write
	// releases holds each thread's last releasing write to the cell (F4).
	releases []release
	// had sums up the writes that it has had, so that most accesses need not look for a violation.
	had     writeKinds `key:"derived"`
	initial int64      `key:"derived"`
	// filled is true of a cell that started as garbage, once that is no longer its first write (S1).
	filled bool
}

type release struct {
	thread int32
	scope  protocol.Scope
	view   view
}

type write struct {
	value   int64
	carried carried
	event   event
	step    int32 `key:"derived"`
	by      accessor
	signal  bool
	// chained is true of a read-modify-write: nothing may come between it and the write before.
	chained bool
}

// accessor is who makes an access, and who is in its scope.
type accessor struct {
	location
	scope protocol.Scope
	plain bool
}

var transferAccessor = accessor{location: network}

func (a accessor) isTransfer() bool { return a.pe == none }

func (a accessor) narrow() bool { return a.plain || a.scope != protocol.Sys }

// reaches reports whether each has the other in scope (F6, F11).
func (a accessor) reaches(b accessor) bool {
	scope := max(a.scope, b.scope)
	return !a.plain && !b.plain && a.has(scope) && a.domain(scope) == b.domain(scope)
}

func accessorOf(op *machine.Op, at location) accessor {
	if op.Via != ops.Direct {
		return transferAccessor
	}
	return accessor{at, op.Scope, op.Plain}
}

type writeKinds uint8

const (
	narrowWrite writeKinds = 1 << iota
	signalWrite
	otherWrite
	threadUpdate
	nicUpdate
)

func (w *write) kinds() writeKinds {
	kinds := otherWrite
	if w.signal {
		kinds = signalWrite
	}
	if w.by.narrow() {
		kinds |= narrowWrite
	}
	if w.chained && w.by.isTransfer() {
		kinds |= nicUpdate
	} else if w.chained {
		kinds |= threadUpdate
	}
	return kinds
}

func (c *cell) copyFrom(from *cell) {
	if len(from.writes) == 1 && len(c.writes) == 1 { // the common case, in which no slice changes
		c.writes[0] = from.writes[0]
	} else {
		c.writes = append(c.writes[:0], from.writes...)
	}
	c.releases, c.had, c.initial, c.filled = c.releases[:0], from.had, from.initial, from.filled
	if len(from.releases) > 0 {
		c.releases = append(c.releases, from.releases...)
	}
}

func (c *cell) clear() {
	c.writes, c.releases, c.had, c.filled = c.writes[:0], c.releases[:0], 0, false
}

func (s *State) cell(at *machine.Cell) *cell {
	if id := int(at.ID); id < len(s.cells) && len(s.cells[id].writes) > 0 {
		return &s.cells[id]
	}
	return s.touch(at)
}

func (s *State) touch(at *machine.Cell) *cell {
	for len(s.cells) <= int(at.ID) {
		s.cells = resize(s.cells, len(s.cells)+1)
		s.cells[len(s.cells)-1].clear()
	}
	c := &s.cells[at.ID]
	c.writes, c.initial = append(c.writes, write{value: at.Initial, event: noEvent, step: none}), at.Initial
	return c
}

// floor returns the index of the latest write in the view. Under sc that write may be gone, which gives -1 (F9).
func (c *cell) floor(known view) int {
	i := len(c.writes) - 1
	for i >= 0 && !known.knows(c.writes[i].event) {
		i--
	}
	return i
}

// open reports whether a write may go directly after write i (F2, F3, F10).
func (s *State) open(c *cell, i int) bool {
	return i == len(c.writes)-1 || s.memory == protocol.PTX && !c.writes[i+1].chained
}

// forbiddenTo returns the kinds of write that the operation must not find after its floor in its Cell (T10, M1, M2).
func (s *State) forbiddenTo(op *machine.Op) writeKinds {
	switch tears := op.Updates() && s.program.SplitsAtomics(op.Cell) || len(op.Cells) > 0 && op.Reduces && s.program.SplitsAtomics(op.Cells[0]); {
	case tears && op.Via == ops.Direct:
		return nicUpdate
	case tears:
		return threadUpdate
	case op.Pairs == ops.WithSignals:
		return otherWrite
	case op.Pairs == ops.WithOtherWrites && !s.program.World.LoosePairing:
		return signalWrite
	}
	return 0
}

// checkCell looks among the writes after the accessor's floor for a race (F7, T10) or a misuse (M1, M2).
func (s *State) checkCell(op *machine.Op, at *machine.Cell, who accessor, known view, misused writeKinds) *Violation {
	c := s.cell(at)
	if !who.narrow() && c.had&(narrowWrite|misused) == 0 {
		return nil
	}
	unknown := c.writes[c.floor(known)+1:]
	for i := range unknown {
		if w := &unknown[i]; !who.reaches(w.by) {
			return race("F7", at.Span(), !op.IsLoad(), true, w.step)
		}
	}
	for i := range unknown {
		if w := &unknown[i]; w.kinds()&misused&(threadUpdate|nicUpdate) != 0 {
			return race("T10", at.Span(), true, true, w.step)
		} else if w.kinds()&misused != 0 {
			v := misuse("M1", fmt.Sprintf("signal_wait_until watches %s, which is written by something other than a signal", at))
			if w.signal {
				v = misuse("M2", fmt.Sprintf("wait_until watches %s, which a signal updates: use signal_wait_until", at))
			}
			v.Span, v.Other, v.OtherWrites = at.Span(), int(w.step), true
			return v
		}
	}
	return nil
}

func (s *State) checkWord(t *thread) *Violation {
	op := &t.node.Op
	v := s.checkCell(op, op.Cell, accessorOf(op, t.location()), s.accessView(t), s.forbiddenTo(op))
	if v == nil && op.RacesOnOpaque() {
		v = s.checkOpaque(t)
	}
	if op.Cell.Copy.In == nil {
		return v
	}
	return cmp.Or(s.checkShared(t), v, s.checkFilled(t))
}

// checkOpaque checks that a load has no choice between an opaque write and another (X6).
func (s *State) checkOpaque(t *thread) *Violation {
	var room [4]Move
	at, choices := t.node.Op.Cell, s.usable(Actor{}, t, room[:0])
	writes := s.cell(at).writes
	writes = writes[len(writes)-len(choices):]
	opaque := slices.IndexFunc(writes, func(w write) bool { return at.IsOpaque(w.value) })
	if opaque < 0 || len(writes) < 2 {
		return nil
	}
	v := race("X6", at.Span(), false, true, writes[max(1, opaque)].step) // the load does not know any but the first
	v.Message = fmt.Sprintf("a load of %s may return either of two writes, and one of them is opaque", at)
	return v
}

// mayUse reports whether a thread's access may read, or go after, write i of a cell, floors and T9 aside (F1 to F3).
func (s *State) mayUse(op *machine.Op, c *cell, i int) bool {
	value := c.writes[i].value
	if op.Waits {
		return op.Satisfied(value)
	}
	if op.Via == ops.Blocking && !op.Library { // T8
		return i == len(c.writes)-1
	}
	_, writes := op.Apply(value)
	return !writes || s.open(c, i)
}

func (s *State) wordMoves(a Actor, moves []Move) []Move {
	t := &s.threads[a.Index]
	op := &t.node.Op
	if !s.isUnhindered(t) {
		return moves
	}
	if a.Index == s.finisher || s.checkWord(t) != nil {
		return append(moves, Move{Actor: a, Fair: true})
	}
	first := len(moves)
	if moves = s.usable(a, t, moves); op.Postponable && s.postponing != nil && s.postponing(t.node) {
		return s.offerPostponing(t, moves, first)
	}
	return moves
}

// usable appends a move for each write that the thread's access may read, or go after, from the newest back.
func (s *State) usable(a Actor, t *thread, moves []Move) []Move {
	op := &t.node.Op
	c, known := s.cell(op.Cell), s.accessView(t)
	for last, i := len(c.writes)-1, len(c.writes)-1; i >= 0; i-- {
		if s.mayUse(op, c, i) {
			moves = append(moves, Move{a, int32(last - i), i == last})
		}
		if w := &c.writes[i]; known.knows(w.event) || op.Library && w.by.isTransfer() { // F1, T9
			break
		}
	}
	return moves
}

// accessWord does a thread's atomic, plain or blocking remote access to flags.
func (s *State) accessWord(i, choice int32) { s.goOn(i, s.useWord(i, choice)) }

// readWord does the reading part of an access, if it has one. It returns the value so many writes back, and what it carries.
func (s *State) readWord(t *thread, back int32) (int64, carried) {
	op := &t.node.Op
	writes := s.cell(op.Cell).writes
	before := &writes[len(writes)-1-int(back)]
	if t.view = s.accessView(t); !op.Reads {
		return before.value, carried{}
	}
	t.view = t.view.with(before.event)
	if !op.Plain && !op.IsBlind() && (op.Via == ops.Blocking || !s.mutes(t.node, before.value)) {
		takeIn(t, op, &before.carried)
	}
	s.noteRead(op.Cell, before)
	return before.value, before.carried
}

// useWord reads a write or goes after it, and returns the operation's result.
func (s *State) useWord(i, back int32) int64 {
	t := &s.threads[i]
	op, remote := &t.node.Op, t.node.Op.Via == ops.Blocking
	old, inherited := s.readWord(t, back)
	if value, writes := op.Apply(old); writes {
		c := s.cell(op.Cell)
		w := write{value: value, event: s.newEvent(t.name.PE), by: accessorOf(op, t.location()), chained: op.Reads}
		if remote {
			w.carried = s.carriedByTransfer(t.view.with(w.event), t.name.PE, op.PE, inherited)
		} else if !op.Silent() {
			s.noteStore(w.event, t.name.PE, op.Cell.Copy.PE)
			if !op.Plain {
				w.carried = s.carriedByThread(i, c, w.event, inherited)
			}
		}
		if op.Multicast {
			s.withhold(i, w.event)
		} else {
			t.view = t.view.with(w.event)
		}
		s.insert(op.Cell, len(c.writes)-int(back), &w)
	}
	if !op.Reads {
		return 0
	}
	return old
}

func (s *State) insert(into *machine.Cell, at int, w *write) {
	c := s.cell(into)
	w.step = s.clock
	c.had |= w.kinds()
	s.flagWrites = s.flagWrites.with(w.event)
	if s.memory == protocol.Sequential {
		c.writes[0], c.filled = *w, into.Copy.Garbage()
	} else {
		c.writes = slices.Insert(c.writes, at, *w)
	}
	if e := s.effect; e != nil {
		e.Cell, e.Wrote = into, []Stretch{{into.Span(), w.value, int(s.clock)}}
	}
}
