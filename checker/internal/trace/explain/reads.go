package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file lists the values that led a thread to fail.

const mostReads, mostWriters = 4, 3

// noteValuesRead lists the last values that the failing thread read or chose, and its last stale one, and where each came from.
func (t *teller) noteValuesRead() {
	var reads []int
	actor, thread := t.Events[t.last()].Actor, -1
	if threads := t.threadsOf(t.last()); len(threads) > 0 {
		thread = threads[0]
	}
	for i, hasStale := t.last()-1, false; i >= 0; i-- {
		e := &t.Events[i]
		if e.Actor != actor || e.Postpones || t.numbers[i] == 0 || len(reads) >= mostReads && (hasStale || !e.Stale) {
			continue
		}
		if reads != nil && t.addsNothing(i, reads[len(reads)-1]) {
			continue
		}
		if op := &e.Node.Op; op.Family == ops.Choice || op.Write.Len == 0 && op.Family != ops.Async && len(t.cells(t.readBy(i, thread), false)) > 0 {
			reads, hasStale = append(reads, i), hasStale || e.Stale
		}
	}
	for _, i := range slices.Backward(reads) {
		e := &t.Events[i]
		if e.Node.Op.Family == ops.Choice {
			t.note(t.at(i), "It chose number %d of %d, counting from 0%s.", e.Choice, e.Node.Op.Value, t.cite(i))
			continue
		}
		read := t.readBy(i, thread)
		parts := t.byWriter(i, read)
		for n, part := range parts[:min(len(parts), mostWriters)] {
			where, add := t.at(i), t.note
			if n > 0 {
				where, add = place{step: where.step}, t.detail
			}
			span := machine.Span{Copy: part[0].Span.Copy, Start: part[0].Span.Start, Len: part[len(part)-1].Span.End() - part[0].Span.Start}
			add(where, "It read %s = %s%s, %s.", seenFrom(e.Node, span), values(part), t.cite(i), t.provenance(part[0].Writer))
		}
		if len(parts) > mostWriters {
			t.detail(nowhere, "The whole range held %s.", values(read))
		}
		if expected, compares := t.expected(i); compares {
			t.detail(nowhere, "Each element should be %s.", values([]model.Stretch{{Span: e.Node.Op.Read, Value: expected}}))
		}
		if e.Stale {
			t.detail(nowhere, "The %s had a newer write by then, but nothing obliged the thread to see it (F1).", partName(read[0].Span))
		}
	}
}

// addsNothing reports whether a read is not worth listing before a later one: a kernel's that is the same, or one of a
// tensor by a check that has passed.
func (t *teller) addsNothing(read, later int) bool {
	e, other := &t.Events[read], &t.Events[later]
	if t.hasInstruction(read) {
		return e.Cell != nil && e.Cell == other.Cell && e.Source == other.Source
	}
	_, compares := t.expected(later)
	return compares && isTensor(e.Node.Op.Read)
}

// expected returns the value that each cell was to hold, if a read of a tensor follows from a failed holds.
func (t *teller) expected(read int) (value int64, found bool) {
	if read == 0 || t.Events[read-1].Node == nil || t.Events[read-1].Node.Op.Kind != ops.Holds || t.rowOf[read-1] >= 0 {
		return 0, false
	}
	return t.Events[read-1].Node.Op.Fill, true
}

// byWriter divides what an event read into the parts to tell. In a tensor those are what one step wrote. Where a check
// expects one value they are only the parts with another, and otherwise, if they are many, those with a rare one come first.
func (t *teller) byWriter(event int, read []model.Stretch) (parts [][]model.Stretch) {
	cells, usual := map[int64]int64{}, int64(0)
	expected, compares := t.expected(event)
	for i, s := range read {
		switch n := len(parts) - 1; {
		case compares && s.Value == expected:
		case n >= 0 && isTensor(s.Span) && parts[n][len(parts[n])-1] == read[i-1] && read[i-1].Writer == s.Writer:
			parts[n] = append(parts[n], s)
		default:
			parts = append(parts, []model.Stretch{s})
		}
		if cells[s.Value] += s.Span.Len; cells[s.Value] > cells[usual] {
			usual = s.Value
		}
	}
	if compares || len(parts) <= mostWriters || !isTensor(read[0].Span) {
		return parts
	}
	var odd, others [][]model.Stretch
	for _, part := range parts {
		if slices.ContainsFunc(part, func(s model.Stretch) bool { return s.Value != usual }) {
			odd = append(odd, part)
		} else {
			others = append(others, part)
		}
	}
	return append(odd, others...)
}

// oddWriters returns the steps that noteValuesRead will cite, for a check of a tensor that has just been read.
func (t *teller) oddWriters() (writers []int) {
	if t.Violation.Verdict != protocol.Assertion || t.last() == 0 || len(t.Causes(t.last())) == 0 {
		return nil
	}
	read := int(t.Causes(t.last())[0])
	if node := t.Events[read].Node; node == nil || !isTensor(node.Op.Read) {
		return nil
	}
	parts := t.byWriter(read, t.State.Contents(t.Events[read].Node.Op.Read))
	for _, part := range parts[:min(len(parts), mostWriters)] {
		writers = append(writers, part[0].Writer)
	}
	return append(writers, read)
}
