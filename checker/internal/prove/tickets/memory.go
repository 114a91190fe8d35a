package tickets

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ranges"
)

// This file keeps the history of each buffer under every order of the draws, and lists the conflicts that the run lacks.

// access is an entry of a list of reads or writes. Lists share their older parts.
type access struct {
	accessKey
	// walked is the last event that was made to follow this entry and the older ones.
	walked record.Time
}

type accessKey struct {
	older *access
	of    *machine.Copy
	time  record.Time
	// stored and generic are as Stored and Proxy in a conflict.
	stored, generic bool
}

// history is the writes that may be a range's last, what they left, and the reads since.
type history struct {
	// content is nil for the initial values. origin is the index in the buffer of its first cell.
	content       *content
	origin        int64
	writes, reads *access
}

// cells is what a range of a buffer has in common.
type cells struct {
	// The history is that of all the orders that the slot, if there is one, has no case for.
	history
	slot *slot
	// looks lists the reads of a slot that were through no ticket.
	looks *access
}

// slot has a case for each answer to its question under which a range has been accessed. Two accesses under different
// answers are never in one execution.
type slot struct {
	question
	cases []slotCase // in the order of their answers
	// merged is nil, or stands for all the cases.
	merged *history
	// start and end are those of the range that may change it. The parts of a range that has been split copy it first.
	start, end int64
}

type slotCase struct {
	answer fact
	history
}

// segment is a range of a buffer whose cells have one history. It is good until the buffer is next split.
type segment struct {
	*cells
	start, end int64
}

type memory struct {
	buffers map[*machine.Copy]*ranges.Tree[cells]
	// slotted has the buffers that have had slots, and probed a probe of each buffer that has had one.
	slotted map[*machine.Copy]bool
	probed  map[*machine.Copy]machine.Thread
	// lists makes the merged histories of like slots share their lists.
	lists map[accessKey]*access
	// follower has, by the time of a read and then of a store, who was last made to follow it.
	follower [][2]int32
	// These are kept to be reused.
	segments  []segment
	lastNoted *access
}

func (r *replay) segmentsOf(span machine.Span) []segment {
	buffer := r.buffers[span.Copy]
	if buffer == nil {
		buffer = &ranges.Tree[cells]{}
		r.buffers[span.Copy] = buffer
	}
	buffer.Split(span.End())
	buffer.Split(span.Start)
	r.segments = r.segments[:0]
	for start := span.Start; start < span.End(); {
		c, end := buffer.At(start)
		r.segments, start = append(r.segments, segment{c, start, end}), end
	}
	return r.segments
}

// piece returns what a history says that a segment holds.
func (h *history) piece(g *segment, of *machine.Copy) piece {
	if h.content != nil {
		return piece{h.content, g.start - h.origin, g.end - h.origin}
	}
	initial := valuesOf(machine.Data(nil).AppendInitial(of, g.start, g.end))
	return piece{&content{options: []option{{values: initial}}, garbage: of.Garbage()}, 0, g.end - g.start}
}

// merged returns a history that stands for a segment's under every order, apart from its looks.
func (r *replay) merged(g *segment, of *machine.Copy) *history {
	s := g.slot
	if s == nil {
		return &g.history
	}
	if s.merged != nil {
		return s.merged
	}
	g = &segment{g.cells, s.start, s.end} // every part that has the slot may use the result
	all := &history{origin: g.start}
	options, garbage := make([]option, 0, len(s.cases)+1), false
	add := func(h *history, under guard) {
		p := h.piece(g, of)
		for _, o := range p.under(&under) {
			if !under.excludes(&o.guard) {
				options = append(options, option{under.and(&o.guard), o.values.part(p.from, p.to)})
			}
		}
		garbage = garbage || p.garbage
	}
	for i := range s.cases {
		c := &s.cases[i]
		add(&c.history, guard{c.answer})
		all.writes, all.reads = r.union(all.writes, c.writes, g.writes), r.union(all.reads, c.reads, g.reads)
	}
	settled := s.isSettledBy(len(s.cases))
	if !settled || len(options) == 0 {
		add(&g.history, guard{})
	}
	if !settled || slices.ContainsFunc(s.cases, func(c slotCase) bool { return c.writes == g.writes }) {
		all.writes, all.reads = r.union(all.writes, g.writes, nil), r.union(all.reads, g.reads, nil)
	}
	r.budget -= int64(len(options))
	all.content, s.merged = newContent(options, true), all
	all.content.garbage = garbage
	return all
}

// union puts the entries of one list, up to some older part of it, in front of another.
func (r *replay) union(list, more, upTo *access) *access {
	for ; more != nil && more != upTo; more = more.older {
		key := more.accessKey
		key.older = list
		if list = r.lists[key]; list == nil {
			list = &access{accessKey: key}
			r.lists[key] = list
		}
	}
	return list
}

// caseOf returns the history of a segment under an answer, to be changed.
func (r *replay) caseOf(g *segment, of *machine.Copy, answer fact) *history {
	s := g.slot
	if s != nil && s.narrowed(answer) == (question{}) { // other tickets take the range over
		all := *r.merged(g, of)
		all.reads = r.union(all.reads, g.looks, nil)
		*g.cells, s = cells{history: all}, nil
	}
	switch {
	case s == nil:
		s, r.slotted[of] = &slot{question: questionOf(answer), start: g.start, end: g.end}, true
	case s.start != g.start || s.end != g.end:
		s = &slot{question: s.question, cases: slices.Clone(s.cases), start: g.start, end: g.end}
	}
	g.slot, s.question, s.merged = s, s.narrowed(answer), nil
	at, found := slices.BinarySearchFunc(s.cases, answer, func(c slotCase, f fact) int { return c.answer.compare(f) })
	if !found {
		s.cases = slices.Insert(s.cases, at, slotCase{answer, g.history})
	}
	return &s.cases[at].history
}

// noted returns a list with the event in hand in front.
func (r *replay) noted(list *access, op *machine.Op, span machine.Span, writes bool) *access {
	if r.survey != nil || list != nil && list.time == r.now {
		return list
	}
	stored := writes && r.event.Stores()
	key := accessKey{list, span.Copy, r.now, stored, r.run.Program.NeedsProxyFence(op, span, stored)}
	if r.lastNoted == nil || r.lastNoted.accessKey != key {
		r.lastNoted = &access{accessKey: key}
	}
	return r.lastNoted
}

// readCells makes the event in hand a read, under an answer or with the zero fact under all. It appends what that finds.
func (r *replay) readCells(pieces []piece, op *machine.Op, span machine.Span, answer fact) []piece {
	segments := r.segmentsOf(span)
	for i := range segments {
		g := &segments[i]
		var h *history
		var reads **access
		switch {
		case answer.of != nil:
			h = r.caseOf(g, span.Copy, answer)
			reads = &h.reads
		case g.slot != nil:
			h, reads = r.merged(g, span.Copy), &g.looks
		default:
			h, reads = &g.history, &g.reads
		}
		if r.event != nil { // Finish has none, and cannot race
			if g.slot != nil || r.isPrivate(span) {
				r.follow(h.writes, op)
			}
			*reads = r.noted(*reads, op, span, false)
		}
		p := h.piece(g, span.Copy)
		if p.garbage {
			r.refuse(r.at(), readsGarbage, &guard{answer})
		}
		if r.coarse && reads == &g.looks && len(p.options) > 1 && span.Copy.Array.HoldsOpaque {
			p.content, r.coarsened = nil, true
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// writeCells is readCells for a write. origin is the index in the buffer of the content's first cell.
func (r *replay) writeCells(op *machine.Op, span machine.Span, answer fact, written *content, origin int64) {
	fresh := history{content: written, origin: origin, writes: r.noted(nil, op, span, true)}
	segments := r.segmentsOf(span)
	for i := range segments {
		g := &segments[i]
		var h *history
		if answer.of != nil {
			h = r.caseOf(g, span.Copy, answer)
		} else {
			h = r.merged(g, span.Copy)
		}
		if g.slot != nil || r.isPrivate(span) {
			r.follow(h.writes, op)
			r.follow(h.reads, op)
			r.follow(g.looks, op)
		}
		if answer.of != nil {
			*h = fresh
		}
	}
	if answer.of == nil {
		r.buffers[span.Copy].Set(span.Start, span.End(), cells{history: fresh})
	}
}

// follow lists the conflicts of the event in hand with some earlier accesses.
func (r *replay) follow(list *access, op *machine.Op) {
	later := r.event
	// What a thread knows at one ordinary operation, it knows at the next.
	who := -r.now
	if isOrdinary(later) {
		who = later.Thread + 1
	}
	for a := list; a != nil && a.walked != r.now; a = a.older {
		a.walked = r.now
		earlier := r.run.Events.At(a.time)
		c := record.Conflict{
			Earlier: a.time, Later: r.now, Stored: a.stored, OrderOnly: a.of.Array.Silent, Proxy: op.Asynchronous && a.generic, Copy: a.of.ID,
		}
		follower := &r.follower[a.time][0]
		if a.stored {
			follower = &r.follower[a.time][1]
		}
		switch {
		case a.time == r.now || earlier.Kind == record.SourceRead && later.Kind == record.Landing && earlier.Ref == later.Ref:
		case r.run.IsHandedOver(c, a.of):
			r.knowAtForks(c)
		case c.Proxy || c.OrderOnly:
			r.Conflicts = append(r.Conflicts, c)
		case *follower != who && !(isOrdinary(earlier) && earlier.Thread+1 == who):
			*follower, r.Conflicts = who, append(r.Conflicts, c)
		}
	}
}

func isOrdinary(e *record.Event) bool {
	return e.Kind == record.Operation && !e.IsInvariantRead()
}

func newMemory(events record.Time) memory {
	return memory{
		buffers: map[*machine.Copy]*ranges.Tree[cells]{}, slotted: map[*machine.Copy]bool{}, probed: map[*machine.Copy]machine.Thread{},
		lists: map[accessKey]*access{}, follower: make([][2]int32, events),
	}
}
