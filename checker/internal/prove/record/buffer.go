package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/internal/ranges"
	"github.com/fencepost/fencepost/protocol"
)

// segment is a range of a buffer whose cells have one history.
type segment = ranges.Entry[history]

type history struct {
	value int64
	write Time
	// generic is true if an asynchronous access has to know that the write was fenced (Y1).
	generic bool
	// fed is true if a read for a warpgroup need not know that (X13).
	fed bool
	// reads is the newest read since the write, by its number in recorder.reads.
	reads int32
	// sent lists the puts that have sent these cells of a thread's store.
	sent *Sending
}

// bufferRead is an entry of a list that segments share when they are split.
type bufferRead struct {
	time    Time
	older   int32
	generic bool
}

// carve makes segments begin and end at the span's bounds, and returns their indices.
func (r *recorder) carve(span machine.Span) (first, last int) {
	for len(r.buffers) <= int(span.Copy.ID) {
		r.buffers = append(r.buffers, nil)
	}
	return r.buffers[span.Copy.ID].Carve(span.Start, span.End(), history{})
}

// inOneThread reports whether two events are operations of the same thread, which so knows the first at the second.
func (r *recorder) inOneThread(first, second Time) bool {
	a, b := r.Events.At(first), r.Events.At(second)
	return a.Kind == Operation && b.Kind == Operation && a.Thread == b.Thread && a.Reading != InvariantRead && b.Reading != InvariantRead
}

// conflict notes that the last event must know of an earlier access, unless that goes without saying.
func (r *recorder) conflict(pair Conflict) {
	earlier, now := pair.Earlier, r.Events.Last()
	if earlier == 0 || earlier == now {
		return
	}
	a, b := r.Events.At(earlier), r.Events.At(now)
	pair.Later = now
	ownSource := a.Kind == SourceRead && b.Kind == Landing && a.Ref == b.Ref
	if n := r.Conflicts.Last(); (pair.Proxy || !r.inOneThread(earlier, now)) && !ownSource && (n == 0 || *r.Conflicts.At(n) != pair) {
		r.Conflicts.add(pair)
	}
}

// followWrite notes the last event's conflict with a segment's write.
func (r *recorder) followWrite(g *history, of *machine.Copy, asynchronous bool) {
	if g.write != 0 {
		r.conflict(Conflict{
			Earlier: g.write, Sent: g.sent, Stored: r.Events.At(g.write).Stores, OrderOnly: of.Array.Silent, Proxy: asynchronous && g.generic, In: of.In,
		})
	}
}

// readBuffer makes the last event a read, and appends the values to data. sender is the put that sends them, if any.
func (r *recorder) readBuffer(data machine.Data, op *machine.Op, sender *Transfer) machine.Data {
	for span := range op.ReadParts {
		data = r.readPart(data, op, span, sender)
	}
	return data
}

func (r *recorder) readPart(data machine.Data, op *machine.Op, span machine.Span, sender *Transfer) machine.Data {
	r.followProbes(r.writeProbes, span, false)
	first, last := r.carve(span)
	segments := r.buffers[span.Copy.ID]
	for i := first; i < last; i++ {
		g := &segments[i].Value
		r.followWrite(g, span.Copy, op.Asynchronous && !(op.ByWarpgroup && g.fed))
		r.because(g.write)
		if sender != nil && g.write != 0 && r.Events.At(g.write).Stores {
			g.sent = &Sending{sender, g.sent}
		}
		r.noteRead(g, r.Program.NeedsProxyFence(op, span, false))
		data = appendValues(data, &segments[i], span.Copy)
	}
	return data
}

// noteRead adds the last event to a segment's reads. It takes the place of a read just before it by the same
// thread, unless only that one needs a proxy fence, or a warpgroup's meeting would pass on only this one.
func (r *recorder) noteRead(g *history, generic bool) {
	read := bufferRead{r.Events.Last(), g.reads, generic}
	if g.reads != 0 {
		before := r.reads.At(g.reads)
		if (generic || !before.generic) && r.inOneThread(before.time, read.time) &&
			(r.Events.At(read.time).Reading != WarpgroupRead || r.Events.At(before.time).Reading == WarpgroupRead) {
			read.older = before.older
		}
	}
	g.reads = r.reads.add(read)
}

func appendValues(data machine.Data, g *segment, of *machine.Copy) machine.Data {
	if g.Value.write == 0 {
		return data.AppendInitial(of, g.Start, g.End)
	}
	return data.Append(g.End-g.Start, g.Value.value)
}

// writeBuffer makes the last event a write.
func (r *recorder) writeBuffer(op *machine.Op, data machine.Data) {
	values := machine.Cursor{Data: data}
	for span := range op.WrittenParts {
		r.writePart(op, span, &values)
	}
}

func (r *recorder) writePart(op *machine.Op, span machine.Span, values *machine.Cursor) {
	r.followProbes(r.readProbes, span, true)
	r.followProbes(r.writeProbes, span, true)
	first, last := r.carve(span)
	for _, g := range r.buffers[span.Copy.ID][first:last] {
		r.followWrite(&g.Value, span.Copy, op.Asynchronous)
		for at := g.Value.reads; at != 0; at = r.reads.At(at).older {
			read := r.reads.At(at)
			r.conflict(Conflict{Earlier: read.time, OrderOnly: span.Copy.Array.Silent, Proxy: op.Asynchronous && read.generic, In: span.Copy.In})
		}
	}
	var room [2]segment
	fresh, end := room[:0], span.Start
	generic := r.Program.NeedsProxyFence(op, span, r.Events.At(r.Events.Last()).Stores)
	for end < span.End() {
		s := values.Take(span.End() - end)
		fresh = append(fresh, segment{Start: end, End: end + s.Length, Value: history{value: s.Value, write: r.Events.Last(), generic: generic, fed: op.FeedsWarpgroup}})
		end += s.Length
	}
	r.buffers[span.Copy.ID] = slices.Replace(r.buffers[span.Copy.ID], first, last, fresh...)
}

// access does a plain access or a blocking get, as the last event.
func (r *recorder) access(t *runner, op *machine.Op) protocol.Result {
	if op.Probe {
		r.probe(op)
		return protocol.Result{}
	}
	event := r.Events.At(r.Events.Last())
	event.Stores = op.Via == ops.Direct && op.Write.Len > 0 && !op.Silent() && !op.Write.Copy.Array.Silent
	if op.Invariant {
		event.Reading = InvariantRead
	} else if op.ByWarpgroup {
		event.Reading, t.operands = WarpgroupRead, append(t.operands, r.Events.Last())
	}
	r.data = r.readBuffer(r.data[:0], op, nil)
	if op.Write.Len == 0 {
		return op.ResultOf(r.data)
	}
	if op.Read.Len == 0 {
		r.data = r.data.AppendLiteral(op)
	}
	if r.writeBuffer(op, r.data); event.Stores {
		r.noteStore(t, op.Write.Copy.PE)
	}
	return protocol.Result{}
}

// contents returns the values of a range, and records nothing.
func (r *recorder) contents(span machine.Span) machine.Data {
	if span.Len == 0 {
		return nil
	}
	var data machine.Data
	first, last := r.carve(span)
	for _, g := range r.buffers[span.Copy.ID][first:last] {
		data = appendValues(data, &g, span.Copy)
	}
	return data
}
