package machine

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A multimem call takes a step on each rank of its team (N1). On flags a choice comes before each step but the last, so
// that they come in any order. On a buffer they come in the order of the ranks: the thread synchronizes with nobody
// between them, so the order could only decide which rank's race is met first.
//
// Thread.gathered holds the sum so far. On flags the ranks that are done follow it, and part is one more than the
// choice. On a buffer part counts the ranks that are done.

// ranksLeft returns the ranks of the call's team that it has yet to access.
func (l *lowering) ranksLeft() (ranks []int64) {
	first := int64(l.program.NodeOf(l.me()))
	end := min(first+int64(l.program.World.NodeSize), int64(l.program.World.PEs))
	if ranks, _ = l.in.Target.Team(); ranks == nil {
		for pe := first; pe < end; pe++ {
			ranks = append(ranks, pe)
		}
	}
	slices.Sort(ranks)
	if ranks = slices.Compact(ranks); !slices.Contains(ranks, int64(l.me())) {
		l.misuse(fmt.Sprintf("pe%d is not in the team (N2)", l.me()))
	} else if ranks[0] < first || ranks[len(ranks)-1] >= end {
		l.misuse(fmt.Sprintf("the team leaves the node of pe%d (N2)", l.me()))
	}
	if !isFlags(l.in.Target) {
		return ranks[l.thread.part:]
	}
	done := unpackValues(l.thread.gathered)
	return slices.DeleteFunc(ranks, func(pe int64) bool { return len(done) > 0 && slices.Contains(done[1:], pe) })
}

// multicast lowers the call's next step, and returns how many ranks are left with that step's.
func (l *lowering) multicast() (left int) {
	in, out, ranks := &l.in, &l.out, l.ranksLeft()
	if l.failure != nil {
		return 0
	}
	if !isFlags(in.Target) {
		l.multicastBuffer(l.on(in.Target, int32(ranks[0])))
		return len(ranks)
	}
	span, value := l.on(in.Target, int32(ranks[max(l.thread.part-1, 0)])), in.Value
	if l.listFits(span); len(in.Values) > 0 {
		value = in.Values[0]
	}
	if l.word(span, value, 0); l.failure != nil {
		return 0
	}
	if l.atomic(); l.thread.part == 0 && len(ranks) > 1 {
		*out = Op{scalars: scalars{Kind: out.Kind, Traits: ops.Choose.Row().Traits, Value: int64(len(ranks))}}
		out.Multicast = true
	}
	return len(ranks)
}

func (l *lowering) multicastBuffer(span Span) {
	in, out := &l.in, &l.out
	switch {
	case l.failure != nil:
	case out.Updates():
		l.refuseBuffer(span)
	case in.Order != protocol.Relaxed:
		l.misuse("on a buffer the order must be RELAXED (N1)")
	case out.Reads:
		l.oneCell(span)
		out.Traits, out.Read = ops.Read.Row().Traits, span
	default:
		l.listFits(span)
		out.Traits, out.Write, out.Fill, out.Values = ops.Write.Row().Traits, span, in.Value, in.Values
	}
	out.Value, out.Multicast = 0, true
}

// nextOfMulticast takes in one step's result. After the last step it returns the whole call's.
func (t Thread) nextOfMulticast(result int64) (next Thread, whole protocol.Result, done bool) {
	written := t.state.Op()
	l := lowering{thread: t, program: t.place.program, in: written, row: written.Kind.Row()}
	l.out.Traits = l.row.Traits
	left, gathered := l.multicast(), unpackValues(t.gathered)
	if l.out.Family == ops.Choice {
		t.part = int32(result) + 1
		return t, whole, false
	}
	if len(gathered) == 0 {
		gathered = []int64{0}
	}
	if l.row.Result == ops.Number {
		gathered[0] = WidthOf(written.Target.Array).Sum(gathered[0], result)
	}
	if t.part++; l.out.Cell != nil {
		t.part, gathered = 0, append(gathered, int64(l.out.Cell.Copy.PE))
		slices.Sort(gathered[1:])
	}
	t.gathered = packValues(gathered...)
	return t, protocol.Result{Value: gathered[0]}, left <= 1
}

// WithinMulticast reports whether the thread has made some of the accesses of a multimem call, and not all.
func (n *Node) WithinMulticast() bool { return n.Op.Multicast && n.Thread.WithinMulticast() }

// WithinMulticast is as for a Node, and is for a thread that is at a multimem call.
func (t Thread) WithinMulticast() bool { return t.gathered != "" }
