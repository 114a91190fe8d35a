package heap

import (
	"math"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// word translates an atomic or a wait. A load or a store of several elements is a vector access (X4).
func (t *translation) word(op protocol.Op) (result protocol.Result) {
	at, _ := t.locate(op.Target)
	switch {
	case op.Kind == ops.AtomicLoad || op.Kind == ops.AtomicStore:
		return t.vector(op, at)
	case op.Kind == ops.MultimemStore && op.Order == protocol.Relaxed && !at.hasFlags(at.start, at.end):
		t.write(protocol.Op{Kind: op.Kind, Scope: op.Scope}, at, op.Value, op.Values)
		return result
	case op.Kind == ops.MultimemStore:
		return t.vector(op, at)
	case op.Kind == ops.MultimemSum && !at.hasFlags(at.start, at.end):
		if t.Stop(t.needGrain(at.laidOut, at.as.Size())); at.as.Size() != at.grain || at.as.IsFloat() {
			t.refuse(&op, "a spec's sum of elements of this type")
		}
		op.Target = at.cells(0, at.start, at.end)
	default:
		op = t.onWord(op, at)
	}
	if t.Paused() {
		return result
	}
	if row := op.Kind.Row(); row.Takes(ops.Comparison) && op.Compare > protocol.NE && op.Target.Array.Signed != at.as.IsSigned() {
		return t.compareApart(op, at.as)
	}
	if result, _ = t.Do(op); op.Kind.Row().Result == ops.Number {
		result.Value = at.as.Wrap(result.Value)
	}
	return result
}

// onWord returns an update or a wait as one on the word of flags that it names.
func (t *translation) onWord(op protocol.Op, at span) protocol.Op {
	op.Target = t.wholeWord(&op, at)
	if t.Paused() {
		return op
	}
	operator := ""
	switch row := op.Kind.Row(); {
	case op.Combiner != nil:
	case row.Modify == ops.Add && at.as.IsFloat():
		operator = "add"
	case (op.Kind == ops.AtomicMax || op.Kind == ops.AtomicMin) && (at.as.IsFloat() || op.Target.Array.Signed != at.as.IsSigned()):
		operator = op.Kind.String()[len("atomic_"):]
	case row.Takes(ops.Comparison) && op.Compare > protocol.NE && at.as.IsFloat(), op.Kind == ops.MultimemSum && at.as.IsFloat():
		t.refuse(&op, "this operation on a float")
	}
	if operator == "" {
		return op
	}
	if op.Combiner = Combiner(operator, at.as.PTX()); op.Combiner == nil {
		t.refuse(&op, "this operation on type "+at.as.String())
	}
	switch row := op.Kind.Row(); {
	case row.Multicast:
	case row.Via == ops.Posted:
		op.Kind = ops.RemoteCombine
	case row.Via == ops.Blocking:
		op.Kind = ops.RemoteFetchCombine
	default:
		op.Kind = ops.AtomicCombine
	}
	return op
}

// wholeWord returns the cell of flags that is exactly one element.
func (t *translation) wholeWord(op *protocol.Op, at span) protocol.Ref {
	size := at.as.Size()
	if at.end-at.start != size {
		t.Fail(protocol.Misuse, "%s: it is given %d elements of %s, where one is needed", op.Kind, at.where.Len, at.Name)
	}
	if t.Paused() || t.Stop(t.needWord(at.laidOut, word{at.start, size, true})) {
		return protocol.Ref{}
	}
	if width, _ := at.stretch(at.start, at.end); width != size {
		t.refuse(op, "an access to part of a word that a wider atomic updates")
	}
	return at.cells(size, at.start, at.end)
}

// compareApart waits or tests where the view's sign is not that of the cells. It makes a wait that any value satisfies.
func (t *translation) compareApart(op protocol.Op, as Type) protocol.Result {
	look := op
	if look.Compare, look.Value = protocol.GE, 0; op.Target.Array.Signed {
		look.Value = math.MinInt64 >> (64 - op.Target.Array.Bits)
	}
	if !op.Kind.Row().Waits {
		look.Kind = ops.SignalFetch
	}
	result, _ := t.Do(look)
	seen, wanted := as.Wrap(result.Value), as.Wrap(op.Value)
	if seen == protocol.Opaque || wanted == protocol.Opaque {
		t.refuse(&op, "a comparison of an opaque value")
	}
	less := seen < wanted
	if as == U64 || as == Ptr {
		less = uint64(seen) < uint64(wanted)
	}
	holds := less == (op.Compare == protocol.LT || op.Compare == protocol.LE)
	if seen == wanted {
		holds = op.Compare == protocol.GE || op.Compare == protocol.LE
	}
	if op.Kind.Row().Waits {
		t.again = !holds
		return protocol.Result{Value: seen}
	}
	if holds {
		return protocol.Result{Value: 1}
	}
	return protocol.Result{}
}

// vector makes a strong load or store. Under ptx each element is an access of its own, and otherwise up to 16 bytes are one.
func (t *translation) vector(op protocol.Op, at span) (result protocol.Result) {
	size, loads := at.end-at.start, op.Kind == ops.AtomicLoad
	unit := at.as.Size()
	if t.memory != protocol.PTX {
		unit = min(size, widestWord)
	}
	if size == 0 || size&(size-1) != 0 || at.start%unit != 0 {
		t.Fail(protocol.Misuse, "%s: it is given %d elements of %s, where one is needed", op.Kind, op.Target.Len, at.Name)
		return result
	}
	var left []int64
	for start := at.start; start < at.end; start += unit {
		left = append(left, start)
		if w := (word{offset: start, width: unit}); !loads {
			t.Stop(t.needWord(at.laidOut, w))
		} else if t.rehearsing && !at.hasFlags(start, start+unit) { // a poll has to sleep until the word is written
			t.rehearseWord(at.laidOut, w)
		}
	}
	if loads && !at.hasFlags(at.start, at.end) {
		left, unit = left[:1], size
	}
	bytes := at.bytesOf(op.Value, op.Values, at.start, at.end)
	for len(left) > 0 && !t.Paused() {
		var next protocol.Result
		// Relaxed accesses to different words can be seen in any order as it is.
		if len(left) > 1 && op.Order != protocol.Relaxed && !t.rehearsing {
			next, _ = t.Do(protocol.Op{Kind: ops.Choose, Value: int64(len(left))})
		}
		start := left[next.Value]
		left = slices.Delete(left, int(next.Value), int(next.Value)+1)
		t.strong(op, &at, start, bytes.slice(start-at.start, start-at.start+unit))
	}
	if !loads || t.Paused() {
		return result
	}
	result.Values = bytes.cells(at.as.Size(), nil)
	for i, element := range result.Values {
		result.Values[i] = at.as.Wrap(element)
	}
	if len(result.Values) == 1 {
		return protocol.Result{Value: result.Values[0]}
	}
	return result
}

// strong makes one access, from or into bytes. Where that is not exactly a word of flags it takes a step for each word.
// Under ptx those steps are plain, since such accesses are a race unless they are ordered.
func (t *translation) strong(op protocol.Op, at *span, first int64, bytes content) {
	size, loads := int64(len(bytes.data)), op.Kind == ops.AtomicLoad
	for start := first; start < first+size && !t.Paused(); {
		width, stop := at.stretch(start, first+size)
		if width > 0 {
			stop = min(stop, start-start%width+width)
		}
		part, plain := bytes.slice(start-first, stop-first), width == 0 || width != size && t.memory == protocol.PTX
		step := protocol.Op{Kind: op.Kind, Order: op.Order, Scope: op.Scope, Target: at.cells(width, start, stop)}
		var got content
		switch {
		case loads && plain:
			got = t.readBytes(protocol.Op{Kind: ops.ReadAll}, at, start, stop)
		case loads:
			result, _ := t.Do(step)
			got.add([]int64{result.Value}, width, t.wide)
			got = got.slice(start%width, start%width+stop-start)
		case width > size || plain && op.Kind != ops.AtomicStore:
			t.refuse(&op, "an access to part of a word that a wider atomic updates")
		case plain:
			t.Do(protocol.Op{Kind: ops.Write, Target: step.Target, Value: part.cells(width, t.wide)[0]})
		default:
			step.Value = part.cells(width, t.wide)[0]
			t.Do(step)
		}
		copy(part.data, got.data)
		copy(part.opaque, got.opaque)
		start = stop
	}
}
