package heap

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// sides locates both ends of an operation that moves data, and reports whether it can move cell by cell.
func (t *translation) sides(op *protocol.Op) (to, from span, direct bool) {
	to, toView := t.locate(op.Target)
	from, fromView := t.locate(op.Source)
	if toView && fromView && to.end-to.start != from.end-from.start || !(toView && fromView) && op.Target.Len != op.Source.Len {
		t.Fail(protocol.Misuse, "%s: the sizes differ: the destination has %d elements and the source %d", op.Kind, op.Target.Len, op.Source.Len)
	}
	if !toView || !fromView || to.hasFlags(to.start, to.end) || from.hasFlags(from.start, from.end) {
		return to, from, false
	}
	t.needSameGrain(&to, &from, to.start|to.end|from.start)
	return to, from, true
}

// needSameGrain asks that two buffers have cells of one size, which divides some offsets.
func (t *translation) needSameGrain(to, from *span, offsets int64) {
	t.Stop(t.needGrain(to.laidOut, offsets|from.grain))
	t.Stop(t.needGrain(from.laidOut, offsets|to.grain))
}

// direct makes an operation between two buffers.
func (t *translation) direct(op protocol.Op, to, from span) {
	t.Stop(t.noteWrite(to.laidOut, to.start, to.end))
	op.Target, op.Source = to.cells(0, to.start, to.end), from.cells(0, from.start, from.end)
	t.Do(op)
}

// deliver writes values that the thread has read, with the type that they had.
func (t *translation) deliver(how protocol.Op, target protocol.Ref, from span, values []int64) {
	to, isView := t.locate(target)
	switch {
	case t.Paused():
	case isView:
		if from.laidOut != nil && (to.start|to.end)%from.as.Size() == 0 {
			to.as = from.as
		} else if from.laidOut != nil {
			var bytes content
			bytes.add(values, from.as.Size(), nil)
			values = bytes.cells(to.as.Size(), nil)
		} else {
			for i, value := range values {
				values[i] = to.as.Wrap(value)
			}
		}
		t.write(how, to, 0, values)
	default:
		for _, value := range values {
			if value == protocol.Opaque && !target.Array.HoldsOpaque {
				t.refuse(&how, "an opaque value outside a tensor")
			}
		}
		how.Target, how.Values = target, values
		t.Do(how)
	}
}

// move translates a copy or a blocking get.
func (t *translation) move(op protocol.Op) {
	to, from, direct := t.sides(&op)
	if direct {
		t.direct(op, to, from)
		return
	}
	t.deliver(protocol.Op{Kind: ops.Write}, op.Target, from, t.read(op, op.Source))
}

// transfer translates a one-sided call that does not wait.
func (t *translation) transfer(op protocol.Op) {
	row := op.Kind.Row()
	if signal, isView := t.locate(op.Signal); isView {
		op.Signal = t.wholeWord(&op, signal)
	}
	target, isView := t.locate(op.Target)
	switch {
	case row.Modify != ops.Keep:
		op = t.onWord(op, target)
		t.Do(op)
	case op.Source.Array == nil && isView:
		t.write(op, target, op.Value, op.Values)
	case op.Source.Array == nil || !t.concerns(&protocol.Op{Target: op.Target, Source: op.Source}):
		t.Do(op)
	default:
		t.send(op)
	}
}

// send translates a put or a get_nbi. Where the cells of the two sides differ, the thread reads the source, and puts the
// values. If the transfer was to read it later, a second one does that, for the races that it may have.
func (t *translation) send(op protocol.Op) {
	to, from, direct := t.sides(&op)
	row, source := op.Kind.Row(), op.Source
	if direct && !from.Shared {
		t.direct(op, to, from)
		return
	}
	if row.Gets || row.Late && from.laidOut != nil && (from.Shared || from.hasFlags(from.start, from.end)) {
		t.refuse(&op, "a transfer that does not block, from words that are flags, from shared memory, or into a word of flags on its own rank,")
	}
	values := t.read(protocol.Op{Kind: ops.ReadAll}, source)
	if row.Late && !t.Paused() {
		if from.laidOut != nil {
			source = from.cells(0, from.start, from.end)
		}
		t.Do(protocol.Op{Kind: ops.PutNBI, Target: protocol.Ref{Array: t.sink, Len: source.Len}, Source: source, PE: op.PE, QP: op.QP, Context: op.Context})
	}
	op.Source = protocol.Ref{}
	t.deliver(op, op.Target, from, values)
}

// mbarrier returns the mbarrier that eight bytes of shared memory are.
func (t *translation) mbarrier(ref protocol.Ref, invalidates bool) protocol.Ref {
	at, isView := t.locate(ref)
	switch {
	case !isView:
	case !at.Shared || at.start%8 != 0 || at.end-at.start != 8:
		t.Fail(protocol.Misuse, "an mbarrier is eight aligned bytes of shared memory, and this part of %s is not (M5)", at.Name)
	case !t.Stop(t.needMbarrier(at.laidOut, at.start, invalidates)):
		ref.Array, ref.Start, ref.Len = at.mbarriers, at.start/8, 1
	}
	return ref
}

// copy translates a copy in pieces. Those count elements of the views, which have one type.
func (t *translation) copy(op protocol.Op) {
	to, toView := t.locate(op.Target)
	from, fromView := t.locate(op.Source)
	if !op.Kind.Row().Tiled || !toView || !fromView {
		t.refuse(&op, "a spec's asynchronous copy of a tensor")
		return
	}
	op.Signal = t.mbarrier(op.Signal, false)
	size, reduces := to.as.Size(), op.Kind.Row().Reduces
	for _, piece := range op.Pieces {
		start, source := to.start+piece.To*size, from.start+piece.From*size
		for at := start; reduces && at < start+piece.Len*size; at += size {
			t.wholeWord(&op, span{to.laidOut, to.as, at, at + size, to.where})
		}
		if piece.From >= 0 && from.hasFlags(source, source+piece.Len*size) || !reduces && to.hasFlags(start, start+piece.Len*size) {
			t.refuse(&op, "an asynchronous copy of words that are flags")
		}
		if !reduces && (t.rehearsing || len(to.mbarrierBytes.pages) > 0) {
			t.Stop(t.noteWrite(to.laidOut, start, start+piece.Len*size))
		}
	}
	width := int64(0)
	if reduces {
		width = size
		t.Stop(t.needGrain(from.laidOut, size))
	} else {
		t.needSameGrain(&to, &from, size)
	}
	if t.Paused() {
		return
	}
	if from.grain != size { // the runner asks for the grain, so this is an addition of wider elements
		t.refuse(&op, "an asynchronous addition of elements of this size")
	}
	op.Target, op.Source = to.cells(width, to.start, to.end), from.cells(0, from.start, from.end)
	t.Do(op)
}
