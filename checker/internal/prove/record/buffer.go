package record

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/internal/ranges"
	"github.com/fencepost/fencepost/protocol"
)

// history is what has been done to a segment, which is a range of a buffer. It has no pointer for the collector to follow.
type history struct {
	// value is that of every cell or, if listed, an index into recorder.listings.
	value int64
	write Time
	// reads is the newest read since the write, by its number in recorder.reads.
	reads int32
	// sent is the newest put that has sent these cells of a thread's store, by its number in Run.Sendings.
	sent   int32
	listed bool
	// generic is true if an asynchronous access has to know that the write was fenced (Y1).
	generic bool
	// fed is true if a read for a warpgroup need not know that (X13).
	fed bool
	// landed is true if a transfer made the write, which spares a look at an event that has left the caches.
	landed bool
}

// listing is the values that one write gave to the cells from start on.
type listing struct {
	start  int64
	values []int64
}

// bufferRead is an entry of a list that segments share.
type bufferRead struct {
	time    Time
	older   int32
	generic bool
}

func (r *recorder) buffer(of *machine.Copy) *ranges.Tree[history] {
	for len(r.buffers) <= int(of.ID) {
		r.buffers = append(r.buffers, ranges.Tree[history]{})
	}
	return &r.buffers[of.ID]
}

// segments calls visit for each one that overlaps a span, with the part that does.
func (r *recorder) segments(span machine.Span, visit func(g *history, start, end int64)) {
	for start := span.Start; start < span.End(); {
		g, end := r.buffer(span.Copy).At(start)
		visit(g, start, min(end, span.End()))
		start = end
	}
}

func (r *recorder) countAccess(cells int64) {
	r.Accesses, r.CellsAccessed = r.Accesses+1, r.CellsAccessed+cells
}

// inOneThread reports whether two events are operations of the same thread, which so knows the first at the second.
func (r *recorder) inOneThread(first, second Time) bool {
	a, b := r.Events.At(first), r.Events.At(second)
	return a.Kind == Operation && b.Kind == Operation && a.Thread == b.Thread && !a.IsInvariantRead() && !b.IsInvariantRead()
}

// conflict notes that the last event must know of an earlier access, unless that goes without saying.
func (r *recorder) conflict(pair Conflict) {
	if pair.Earlier == 0 {
		return
	}
	now := r.Events.Last()
	a, b := r.Events.At(pair.Earlier), r.Events.At(now)
	ownSource := a.Kind == SourceRead && b.Kind == Landing && a.Ref == b.Ref
	if (pair.Proxy || !r.inOneThread(pair.Earlier, now)) && !ownSource {
		r.addConflict(pair)
	}
}

func (r *recorder) addConflict(pair Conflict) {
	pair.Later = r.Events.Last()
	if n := r.Conflicts.Last(); pair.Earlier != pair.Later && (n == 0 || r.Conflicts.At(n) != pair) {
		r.Conflicts.add(pair)
	}
}

// followWrite notes the last event's conflict with a segment's write.
func (r *recorder) followWrite(g *history, of *machine.Copy, asynchronous bool) {
	pair := Conflict{Earlier: g.write, Sent: g.sent, OrderOnly: of.Array.Silent, Proxy: asynchronous && g.generic, Copy: of.ID}
	if g.landed {
		r.addConflict(pair)
	} else if g.write != 0 {
		pair.Stored = r.Events.At(g.write).Stores()
		r.conflict(pair)
	}
}

// readBuffer makes the last event a read, and appends the values to data. sender is the put that sends them, if any.
func (r *recorder) readBuffer(data machine.Data, op *machine.Op, sender *Transfer) machine.Data {
	for span := range op.ReadParts {
		if !r.plan.Rehearsal {
			r.readPart(op, span, sender)
		}
		r.countAccess(span.Len)
		data = r.appendContents(data, span)
	}
	return data
}

func (r *recorder) readPart(op *machine.Op, span machine.Span, sender *Transfer) {
	r.followProbes(r.writeProbes, span, false)
	r.buffer(span.Copy).Split(span.End())
	r.buffer(span.Copy).Split(span.Start)
	generic := r.Program.NeedsProxyFence(op, span, false)
	var cause Time
	r.segments(span, func(g *history, _, _ int64) {
		r.followWrite(g, span.Copy, op.Asynchronous && !(op.ByWarpgroup && g.fed))
		if g.write != cause {
			cause = g.write
			r.because(cause)
		}
		if sender != nil && g.write != 0 && r.Events.At(g.write).Stores() {
			g.sent = r.Sendings.add(Sending{sender, g.sent})
		}
		r.noteRead(g, generic)
	})
}

// noteRead adds the last event to a segment's reads. It takes the place of a read just before it by the same
// thread, unless only that one needs a proxy fence, a warpgroup's meeting would pass on only this one, or other lanes made that.
func (r *recorder) noteRead(g *history, generic bool) {
	read := bufferRead{r.Events.Last(), g.reads, generic}
	if g.reads != 0 {
		before := r.reads.At(g.reads)
		if (generic || !before.generic) && r.inOneThread(before.time, read.time) && !r.CrossesLanes(before.time, read.time) &&
			(!r.Events.At(read.time).IsWarpgroupRead() || r.Events.At(before.time).IsWarpgroupRead()) {
			read.older = before.older
		}
	}
	if g.reads = r.reads.Last(); g.reads == 0 || *r.reads.At(g.reads) != read {
		g.reads = r.reads.add(read)
	}
}

// appendContents appends the values of a range, and records nothing.
func (r *recorder) appendContents(data machine.Data, span machine.Span) machine.Data {
	r.segments(span, func(g *history, start, end int64) {
		switch {
		case g.write == 0:
			data = data.AppendInitial(span.Copy, start, end)
		case g.listed:
			l := &r.listings[g.value]
			for _, value := range l.values[start-l.start : end-l.start] {
				data = data.Append(1, value)
			}
		default:
			data = data.Append(end-start, g.value)
		}
	})
	return data
}

// writeBuffer makes the last event a write.
func (r *recorder) writeBuffer(op *machine.Op, data machine.Data) {
	values := machine.Cursor{Data: data}
	for span := range op.WrittenParts {
		if !r.plan.Rehearsal {
			r.followAll(op, span)
		}
		r.countAccess(span.Len)
		e := r.Events.At(r.Events.Last())
		generic := r.Program.NeedsProxyFence(op, span, e.Stores())
		r.overwrite(span, history{write: r.Events.Last(), generic: generic, fed: op.FeedsWarpgroup, landed: e.Kind == Landing}, &values)
	}
}

// followAll notes the conflicts of the last event, which writes a range.
func (r *recorder) followAll(op *machine.Op, span machine.Span) {
	r.followProbes(r.readProbes, span, true)
	r.followProbes(r.writeProbes, span, true)
	var followed int32
	r.segments(span, func(g *history, _, _ int64) {
		r.followWrite(g, span.Copy, op.Asynchronous)
		for at := g.reads; at != 0 && at != followed; at = r.reads.At(at).older {
			read := r.reads.At(at)
			r.conflict(Conflict{Earlier: read.time, OrderOnly: span.Copy.Array.Silent, Proxy: op.Asynchronous && read.generic, Copy: span.Copy.ID})
		}
		followed = g.reads
	})
}

// shortRun is the length below which equal values take less room in a listing than as a segment.
const shortRun = 8

// overwrite gives a range a new history, with the next values.
func (r *recorder) overwrite(span machine.Span, fresh history, values *machine.Cursor) {
	buffer := r.buffer(span.Copy)
	var end int64
	for start := span.Start; start < span.End(); start = end {
		run := values.Take(span.End() - start)
		end, fresh.value, fresh.listed = start+run.Length, run.Value, false
		if run.Length < shortRun && end < span.End() {
			r.short = append(r.short[:0], run)
			for end < span.End() && values.Left() < shortRun {
				run = values.Take(span.End() - end)
				r.short, end = append(r.short, run), end+run.Length
			}
			fresh.value, fresh.listed = int64(len(r.listings)), true
			r.listings = append(r.listings, listing{start, r.short.Values()})
		}
		buffer.Set(start, end, fresh)
	}
}

// access does a plain access or a blocking get, as the last event.
func (r *recorder) access(t *runner, op *machine.Op) protocol.Result {
	if op.Probe {
		r.probe(op)
		return protocol.Result{}
	}
	r.notePattern(op)
	event := r.Events.At(r.Events.Last())
	if op.Via == ops.Direct && op.Write.Len > 0 && !op.Silent() && !op.Write.Copy.Array.Silent {
		event.traits |= stores
	}
	if op.Invariant {
		event.traits |= invariantRead
	} else if op.ByWarpgroup {
		event.traits, t.operands = event.traits|warpgroupRead, append(t.operands, r.Events.Last())
	}
	r.data = r.readBuffer(r.data[:0], op, nil)
	if op.Write.Len == 0 {
		return op.ResultOf(r.data)
	}
	if op.Read.Len == 0 {
		r.data = r.data.AppendLiteral(op)
	}
	if r.writeBuffer(op, r.data); event.Stores() {
		r.noteStore(op.Write.Copy.PE)
	}
	return protocol.Result{}
}
