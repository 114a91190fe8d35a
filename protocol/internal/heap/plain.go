package heap

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
)

// mostAtOnce is how many cells one step reads, or writes if they are flags.
const mostAtOnce = 1 << 20

func (t *translation) access(op protocol.Op) (result protocol.Result) {
	row := op.Kind.Row()
	target, isView := t.locate(op.Target)
	switch {
	case row.Gets && op.Target.Array == nil:
		result.Values = t.read(op, op.Source)
	case op.Source.Array != nil:
		t.move(op)
	case !isView:
		t.Fail(protocol.Misuse, "%s: a reference is missing", op.Kind)
	case row.Probe || row.Asynchronous && row.Result == ops.Nothing:
		if op.Target = target.cells(0, target.start, target.end); target.hasFlags(target.start, target.end) {
			t.refuse(&op, "this access to words that are flags")
		}
		t.Do(op)
	case row.Writes:
		t.write(protocol.Op{Kind: ops.Write}, target, op.Value, op.Values)
	case row.Result == ops.Truth:
		result.Value = t.holds(op, target)
	case row.Result == ops.List:
		result.Values = t.read(op, op.Target)
	case op.Target.Len != 1:
		t.Fail(protocol.Misuse, "%s: it is given %d elements of %s, where one is needed", op.Kind, op.Target.Len, target.Name)
	default:
		if values := t.read(protocol.Op{Kind: ops.ReadAll}, op.Target); values != nil {
			result.Value = values[0]
		}
	}
	return result
}

// read returns the elements of a reference, or nil if the script is paused. how is a read_all, a read_only or a get.
func (t *translation) read(how protocol.Op, ref protocol.Ref) []int64 {
	from, isView := t.locate(ref)
	if !isView {
		result, _ := t.Do(reading(how, ref))
		return result.Values
	}
	var elements []int64
	if size := from.as.Size(); size == from.grain && ref.Len <= mostAtOnce && !from.hasFlags(from.start, from.end) || ref.Len == 0 {
		result, _ := t.Do(reading(how, from.cells(0, from.start, from.end)))
		elements = result.Values
	} else {
		elements = t.readBytes(how, &from, from.start, from.end).cells(size, nil)
	}
	if t.Paused() {
		return nil
	}
	for i := 0; i < len(elements) && from.as.IsSigned(); i++ {
		elements[i] = from.as.Wrap(elements[i])
	}
	return elements
}

// reading returns the step that reads some cells in the manner of an operation.
func reading(how protocol.Op, cells protocol.Ref) protocol.Op {
	switch row := how.Kind.Row(); {
	case row.Gets:
		return protocol.Op{Kind: ops.Fetch, Source: cells, PE: how.PE, QP: how.QP, Context: how.Context}
	case row.Invariant:
		return protocol.Op{Kind: ops.ReadOnly, Target: cells}
	}
	return protocol.Op{Kind: ops.ReadAll, Target: cells}
}

// readBytes reads the cells that cover some bytes. Reading more than is asked for is harmless: a write to the rest of a
// cell would have made the grain finer.
func (t *translation) readBytes(how protocol.Op, from *span, start, end int64) (all content) {
	for start < end {
		if in := from.bandsIn(start, start+1); len(in) > 0 {
			part := t.readBand(from, in[0].Band, start, min(end, in[0].End))
			if t.Paused() {
				return content{}
			}
			all.append(part)
			start = in[0].End
			continue
		}
		width, stop := from.stretch(start, min(end, start+mostAtOnce))
		step := reading(how, from.cells(width, start, stop))
		invariant := width > 0 && step.Kind == ops.ReadOnly
		if invariant {
			step.Kind = ops.ReadAll
		}
		if width > 0 && step.Kind == ops.Fetch {
			stop = min(stop, start-start%width+width)
			step.Kind, step.Source, step.Target = ops.RemoteLoad, protocol.Ref{}, from.cells(width, start, stop)
		}
		result, done := t.Do(step)
		if !done {
			return content{}
		}
		if invariant {
			t.checkInvariant(from.laidOut)
		}
		if step.Kind == ops.RemoteLoad {
			result.Values = []int64{result.Value}
		}
		if width == 0 {
			width = from.grain
		}
		var part content
		part.add(result.Values, width, t.wide)
		all.append(part.slice(start%width, start%width+stop-start))
		start = stop
	}
	return all
}

// holds returns 1, 0 or Opaque. It asks for the values only where the quick test fails.
func (t *translation) holds(op protocol.Op, from span) int64 {
	fill, same := t.filling(op.Value, from.as, from.grain)
	if op.Kind.Row().Asynchronous {
		t.refuse(&op, "this access to a tensor")
	}
	if same && op.Value != protocol.Opaque && !from.hasFlags(from.start, from.end) {
		if result, _ := t.Do(protocol.Op{Kind: ops.Holds, Target: from.cells(0, from.start, from.end), Value: fill}); result.Value == 1 {
			return 1
		}
	}
	answer := int64(1)
	for start := from.start; !t.Paused(); start += mostAtOnce {
		size := min(from.end-start, mostAtOnce)
		for _, element := range t.read(protocol.Op{Kind: ops.ReadAll}, from.Range(from.where, from.as, start, size)) {
			if element == protocol.Opaque || op.Value == protocol.Opaque {
				answer = protocol.Opaque
			} else if !from.as.equal(element, op.Value) {
				return 0
			}
		}
		if start+size == from.end {
			break
		}
	}
	return answer
}

func (t Type) equal(a, b int64) bool {
	return a == b || t.IsFloat() && alu.ToFloat(t.PTX(), uint64(a)) == alu.ToFloat(t.PTX(), uint64(b))
}

// write gives each element its value, or all of them fill. how is a write, a multimem store or a put.
func (t *translation) write(how protocol.Op, to span, fill int64, values []int64) {
	if t.Stop(t.noteWrite(to.laidOut, to.start, to.end)) {
		return
	}
	size := to.as.Size()
	for start := to.start; !t.Paused(); {
		if in := to.bandsIn(start, min(start+1, to.end)); len(in) > 0 {
			if t.writeBand(&to, in[0].Band, to.bytesOf(fill, values, start, in[0].End)); in[0].End == to.end {
				return
			}
			start = in[0].End
			continue
		}
		width, stop := to.stretch(start, to.end)
		if width > 0 {
			stop = min(stop, start-start%width+mostAtOnce)
		}
		how.Target, how.Value, how.Values = to.cells(width, start, stop), 0, nil
		cell := width
		if width == 0 {
			if cell = to.grain; t.Stop(t.needBounds(to.laidOut, start, stop)) {
				return
			}
		}
		uniform, same := t.filling(fill, to.as, cell)
		switch {
		case start == stop:
		case values == nil && same && (width == 0 || (start|stop)%width == 0):
			how.Value = uniform
		case values != nil && cell == size && !to.as.IsSigned():
			how.Values = values[(start-to.start)/size : (stop-to.start)/size]
		default:
			how.Values = t.cellsToWrite(&how, &to, width, start, to.bytesOf(fill, values, start, stop))
		}
		if how.Kind.Row().Signals && (start > to.start || stop < to.end) {
			t.refuse(&how, "a signal after a put to both flags and data")
		}
		if t.Do(how); stop == to.end {
			return
		}
		start = stop
	}
}

// needBounds asks that a write to a buffer cover whole cells. The last cell may reach past the region's end.
func (l *Layout) needBounds(r *laidOut, start, end int64) *protocol.Failure {
	if start == end {
		return nil
	}
	if end == r.Bytes() {
		end = 0
	}
	return l.needGrain(r, start|end)
}

// bytesOf returns some of the bytes that the span is to be given.
func (s *span) bytesOf(fill int64, values []int64, start, end int64) (part content) {
	size := s.as.Size()
	first, last := (start-s.start)/size, (end-s.start+size-1)/size
	if values == nil {
		part.add(slices.Repeat([]int64{fill}, int(last-first)), size, nil)
	} else {
		part.add(values[first:last], size, nil)
	}
	return part.slice(start%size, start%size+end-start)
}

// cellsToWrite cuts bytes into cells. A plain write to part of a word of flags reads the rest first.
func (t *translation) cellsToWrite(how *protocol.Op, to *span, width, start int64, bytes content) []int64 {
	if width == 0 {
		if bytes.mixes(to.grain) {
			t.Stop(t.needGrain(to.laidOut, to.grain/2))
		}
		return bytes.padded(to.grain).cells(to.grain, nil)
	}
	end := start + int64(len(bytes.data))
	if (start|end)%width != 0 && how.Kind != ops.Write {
		t.refuse(how, "a write to part of a word of flags")
	}
	all := t.readBytes(protocol.Op{Kind: ops.ReadAll}, to, start-start%width, start)
	all.append(bytes)
	all.append(t.readBytes(protocol.Op{Kind: ops.ReadAll}, to, end, end+-end&(width-1)))
	return all.cells(width, t.wide)
}
