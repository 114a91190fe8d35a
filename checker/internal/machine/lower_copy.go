package machine

import (
	"fmt"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the contracts of mbarriers and copies (M5).

func (l *lowering) bar(ref protocol.Ref, own bool) {
	var span Span
	if l.wantsMbarrier = true; own {
		span = l.ownShared(ref)
	} else {
		span = l.mapped(ref)
	}
	l.wantsMbarrier = false
	if l.oneCell(span); l.failure == nil {
		l.out.Bar = l.program.mbarrierOf(span.Copy, span.Start)
		if !span.Copy.Garbage() && l.out.Bar.Count < 1 {
			l.misuse(fmt.Sprintf("%s is declared with a count of %d (M5)", span.Name(), l.out.Bar.Count))
		}
	}
}

// mostExpected keeps an mbarrier's balance from overflowing in any run that can be checked.
const mostExpected = 1 << 40

func (l *lowering) mbarrier() {
	in, out := &l.in, &l.out
	if out.Act == ops.PublishesInits {
		return
	}
	l.bar(in.Target, out.Act != ops.Arrives && out.Act != ops.Expects)
	switch {
	case out.Act == ops.Invalidates && l.failure == nil && out.Bar.Count > 0:
		l.misuse(out.Bar.Span().Name() + " is declared with a count, so it has no init to undo")
	case l.row.Takes(ops.Count) && in.Value < 1:
		l.misuse(fmt.Sprintf("the count is %d, and must be at least 1 (M5)", in.Value))
	case in.Second < 0:
		l.misuse(fmt.Sprintf("tx is %d, and may not be negative (M5)", in.Second))
	case out.Act == ops.Watches && in.Value != 0 && in.Value != 1:
		l.misuse(fmt.Sprintf("the parity is %d, and must be 0 or 1 (M5)", in.Value))
	case l.row.Narrow && (!l.strength() || in.Scope < protocol.Cluster):
		l.misuse(fmt.Sprintf("it cannot have order %s and scope %s: the order is %s, and the scope BLOCK or CLUSTER (M5)",
			in.Order, in.Scope, strings.Join(l.row.Orders, " or ")))
	}
	l.limit("cells", in.Second, mostExpected)
	switch memory := l.program.World.Memory; { // A6
	case out.Act == ops.Watches && memory != protocol.PTX:
		out.Order, out.Scope = protocol.Acquire, protocol.Cluster
	case out.Act == ops.Arrives && memory == protocol.Sequential:
		out.Order, out.Scope = protocol.Release, protocol.Cluster
	}
	// A false test does nothing, so a loop that only repeats it is a wait.
	if l.failure == nil && out.Result == ops.Truth && l.thread.state.Next(protocol.Result{}) == l.thread.state {
		out.Waits = true
	}
}

func (l *lowering) copying() {
	in, out := &l.in, &l.out
	if out.Act != ops.Issues {
		if in.Value < 0 {
			l.misuse(fmt.Sprintf("pending is %d, and may not be negative (M5)", in.Value))
		}
		return
	}
	var dest, source Span
	if out.Tiled {
		dest, source = l.tile()
	} else {
		dest, source = l.mapped(in.Target), l.buffer(l.mapped(in.Source))
	}
	if in.Signal.Array != nil {
		l.bar(in.Signal, false)
		l.limit("cells", dest.Len, mostExpected)
	}
	if !out.Tiled {
		l.sameSize(dest.Len, source.Len)
	}
	if l.failure != nil {
		return
	}
	if fault := l.faultOfDirection(dest.In(), source.In()); fault != "" {
		l.misuse(fault + " (M5)")
	}
	if out.Read = source; dest.Copy == nil { // a tile that lies wholly outside its tensor
		return
	}
	if !out.Reduces {
		out.Write = l.buffer(dest)
		return
	}
	if !dest.Copy.Array.Flags {
		l.refuseBuffer(dest)
	}
	for part := range out.Tile.targetsIn(dest) {
		if l.limit("cells of flags", int64(len(out.Cells))+part.Len, MaxCellsAtOnce); l.failure == nil {
			out.Cells = append(out.Cells, l.cellsOf(part)...)
		}
	}
}

// faultOfDirection says what is wrong with a copy between two memories, of which nil is the global one.
func (l *lowering) faultOfDirection(dest, source *SharedMemory) string {
	own, bar := l.thread.place.Shared, l.out.Bar
	switch {
	case !l.out.Asynchronous && (source != nil || dest == nil || dest != own && bar == nil):
		return "it must copy from global memory to the shared memory of the caller's block"
	case !l.out.Asynchronous && bar == nil:
	case source != nil && source != own:
		return "the source is in another block"
	case l.out.Reduces && (source == nil || dest != nil):
		return "it must add a shared buffer to global flags"
	case source == nil && dest == nil:
		return "neither side is in shared memory"
	case source == dest:
		return "both sides are in the same block"
	case dest == nil && bar != nil:
		return "a copy to global memory takes no bar: use bulk_commit and bulk_wait"
	case dest != nil && bar == nil:
		return "a copy into shared memory needs a bar"
	case dest != nil && bar.Copy.In != dest:
		return "the bar is not in the same block as the destination"
	}
	return ""
}
