package model

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/internal/ranges"
	"github.com/fencepost/fencepost/protocol"
)

// segment is a range of a buffer whose cells have one history. A copy's segments leave out what nobody has touched.
type segment = ranges.Entry[history]

// history is what has been done to some cells of a buffer.
type history struct {
	value   int64
	written bool // or else the cells have their initial values
	// consumed is true once the written value has been read.
	consumed bool `key:"derived"`
	// generic is true if an asynchronous access has to know that the write was fenced (Y1).
	generic bool
	// fed is true if a read for a warpgroup need not know that (X13).
	fed   bool
	write event
	// storer is the rank whose thread made the write. For a transfer it is none, or otherNode if P2 applies.
	storer int32
	// reads masks the reads since the write, less those that a later one knew of.
	reads view `key:"events"`
	// sendings masks the puts that have sent these cells of an unflushed store. To know one is to know the write, but
	// only here: the same store may have written other cells, which P1 still holds back.
	sendings view `key:"events"`
}

const otherNode = none - 1

func (g *history) equal(other *history) bool {
	same := *other
	same.reads = g.reads
	return *g == same && g.reads.equal(other.reads)
}

// use is how an agent accesses a buffer.
type use struct{ writes, asynchronous, byWarpgroup bool }

func (g *history) writeKnown(known view, asynchronous bool) bool {
	if !asynchronous || !g.generic {
		return known.knows(g.write) || !g.sendings.edit(keepKnown, known).empty()
	}
	sent := known.edit(keepAll, g.sendings)
	for e := range sent.events {
		if sent.about(e).proxied != 0 {
			return true
		}
	}
	return known.about(g.write).proxied != 0
}

// unknownReads masks the reads that a writer should know of, and does not.
func (g *history) unknownReads(known view, asynchronous bool) view {
	if asynchronous {
		return g.reads.edit(dropCovered, known)
	}
	return g.reads.edit(dropKnown, known)
}

// segments returns those that overlap a span.
func (s *State) segments(span machine.Span) []segment {
	if span.Len == 0 || int(span.Copy.ID) >= len(s.buffers) {
		return nil
	}
	return s.buffers[span.Copy.ID].Overlapping(span.Start, span.End())
}

func (s *State) checkAccess(t *thread) *Violation {
	op, known := &t.node.Op, s.accessView(t)
	if v := s.checkShared(t); v != nil {
		return v
	}
	if op.Invariant {
		return s.checkBuffer(s.originOf(t), op.Read, use{})
	}
	if v := s.checkBuffer(known, op.Read, use{false, op.Asynchronous, op.ByWarpgroup}); v != nil {
		return v
	}
	return s.checkBuffer(known, op.Write, use{writes: true})
}

// unordered returns an access to the segment that the accessor should know of and does not (B1, B2, Y1).
func (g *history) unordered(known view, u use) (access event, isWrite bool) {
	if !g.writeKnown(known, u.asynchronous && !(u.byWarpgroup && g.fed)) {
		return g.write, true
	}
	if u.writes && !g.reads.empty() {
		return g.unknownReads(known, u.asynchronous).highest(), false
	}
	return noEvent, false
}

func (s *State) checkBuffer(known view, span machine.Span, u use) *Violation {
	segments := s.segments(span)
	for i := 0; i < len(segments); i++ {
		other, otherWrites := segments[i].Value.unordered(known, u)
		if other == noEvent {
			continue
		}
		start, end := max(segments[i].Start, span.Start), segments[i].End
		for i++; i < len(segments) && segments[i].Start == end; i++ {
			if next, _ := segments[i].Value.unordered(known, u); next != other {
				break
			}
			end = segments[i].End
		}
		rule := "B1"
		if known.knows(other) {
			rule = "Y1"
		} else if u.writes {
			rule = "B2"
		}
		overlap := machine.Span{Copy: span.Copy, Start: start, Len: min(end, span.End()) - start}
		return race(rule, overlap, u.writes, otherWrites, s.events[other].step)
	}
	if !u.writes && span.Len > 0 && span.Copy.Garbage() {
		return checkWritten(span, segments)
	}
	return nil
}

func race(rule string, span machine.Span, writes, otherWrites bool, other int32) *Violation {
	pair := "a write and a read"
	if writes && otherWrites {
		pair = "two writes"
	}
	return &Violation{
		Verdict: protocol.Race, Rule: rule, Message: fmt.Sprintf("%s of %s are not ordered", pair, span),
		Span: span, Other: int(other), Writes: writes, OtherWrites: otherWrites,
	}
}

func (s *State) makeRoomFor(of *machine.Copy) {
	for len(s.buffers) <= int(of.ID) {
		s.buffers = resize(s.buffers, len(s.buffers)+1)
		s.buffers[len(s.buffers)-1] = s.buffers[len(s.buffers)-1][:0]
	}
}

// carve makes segments begin and end at the span's bounds and cover it, and returns their indices.
func (s *State) carve(span machine.Span) (first, last int) {
	s.makeRoomFor(span.Copy)
	return s.buffers[span.Copy.ID].Carve(span.Start, span.End(), history{write: noEvent, storer: none})
}

// accessEvent numbers an access to a buffer. Everyone knows of one to a silent buffer, so it never races.
func (s *State) accessEvent(span machine.Span, pe int32) event {
	if span.Copy.Array.Silent {
		return noEvent
	}
	return s.newEvent(pe)
}

// readBuffer records a read that an operation makes on rank pe, by its thread or its agent, and appends the values to runs.
func (s *State) readBuffer(known *view, op *machine.Op, pe int32, runs machine.Data) (machine.Data, event) {
	span := op.Read
	if span.Len == 0 {
		return runs, noEvent
	}
	e, read := s.accessEvent(span, pe), facts{known: 1}
	if e != noEvent && s.program.NeedsProxyFence(op, span, false) {
		read.proxied = 1
		s.noteGeneric(view{}.with(e), span.Copy)
	}
	for part := range op.ReadParts {
		runs = s.readPart(*known, op, part, e, read, runs)
	}
	*known = known.with(e)
	return runs, e
}

// readPart records a read in one range. known is what anyone who learns of the read is sure to learn with it.
func (s *State) readPart(known view, op *machine.Op, span machine.Span, e event, read facts, runs machine.Data) machine.Data {
	first, last := s.carve(span)
	for i := first; i < last; i++ {
		cells := &s.buffers[span.Copy.ID][i]
		g := &cells.Value
		if !op.IsCopy() { // to know a copy's read is not to know what the copy did (C2)
			g.reads = g.unknownReads(known, op.Asynchronous)
		}
		g.reads = g.reads.plus(e, read)
		if g.consumed {
			s.program.NoteReread(span.Copy)
		}
		g.consumed = g.consumed || g.written
		if g.written {
			runs = runs.Append(cells.End-cells.Start, g.value)
		} else {
			runs = runs.AppendInitial(span.Copy, cells.Start, cells.End)
		}
	}
	if s.effect != nil {
		for _, stretch := range s.Contents(span) {
			s.effect.Read = append(s.effect.Read, stretch)
			s.because(int32(stretch.Writer))
		}
	}
	return runs
}

// writeBuffer records the write of an operation, by its thread or its agent.
func (s *State) writeBuffer(known *view, op *machine.Op, storer int32, runs machine.Data) event {
	span := op.Write
	if span.Len == 0 {
		return noEvent
	}
	e := s.accessEvent(span, span.Copy.PE)
	generic := e != noEvent && s.program.NeedsProxyFence(op, span, storer >= 0)
	if generic {
		s.noteGeneric(view{}.with(e), span.Copy)
	}
	if e == noEvent {
		storer = none
	}
	if storer != none {
		s.noteStore(e, storer, span.Copy.PE)
	}
	var room [2]segment
	values, made := machine.Cursor{Data: runs}, history{written: true, generic: generic, fed: op.FeedsWarpgroup, write: e, storer: storer}
	for part := range op.WrittenParts {
		fresh := room[:0]
		for at := part.Start; at < part.End(); {
			r := values.Take(part.End() - at)
			made.value = r.Value
			fresh, at = append(fresh, segment{Start: at, End: at + r.Length, Value: made}), at+r.Length
		}
		first, last := s.carve(part)
		s.buffers[span.Copy.ID] = slices.Replace(s.buffers[span.Copy.ID], first, last, fresh...)
		if s.effect != nil {
			s.effect.Wrote = append(s.effect.Wrote, s.Contents(part)...)
		}
	}
	*known = known.with(e)
	return e
}

// accessBuffers does a plain access or a blocking get (T7).
func (s *State) accessBuffers(i, _ int32) {
	t := &s.threads[i]
	op, storer := &t.node.Op, t.name.PE
	if op.Probe {
		s.goOn(i, 0)
		return
	}
	if t.view = s.accessView(t); op.Via == ops.Blocking || op.Silent() {
		t.view, storer = s.flushLanded(t.view, op, t.name.PE), none
	}
	if s.program.Crosses(op, t.name.PE) {
		storer = otherNode
	}
	var room [2]machine.Run
	runs, read := s.readAsThread(i, room[:0])
	if s.noteVisit(t, op.Read, read); op.Write.Len > 0 {
		if op.Read.Len == 0 {
			runs = runs.AppendLiteral(op)
		}
		s.noteVisit(t, op.Write, s.writeBuffer(&t.view, op, storer, runs))
		s.goOn(i, 0)
	} else if result := op.ResultOf(runs); result.Values != nil {
		if t.trail != nil {
			t.trail = t.trail.Extend(t.node, result, false)
		}
		s.resume(i, t.node.NextAll(result.Values))
	} else {
		s.goOn(i, result.Value)
	}
}
