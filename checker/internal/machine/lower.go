package machine

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// lowering turns one operation into a primitive. The first failure stands; after it, out means nothing.
type lowering struct {
	program *Program
	thread  Thread
	in      protocol.Op
	row     *ops.Row
	out     Op
	failure *protocol.Failure
	// wantsMbarrier is true while the address of one is resolved.
	wantsMbarrier bool
}

func (l *lowering) misuse(message string) { l.fail(protocol.Misuse, message) }

func (l *lowering) refuseBuffer(span Span) {
	l.misuse(span.Copy.Array.Name + " is a buffer, where flags are needed")
}

func (l *lowering) fail(verdict protocol.Verdict, message string) {
	if l.failure == nil {
		l.failure = &protocol.Failure{Verdict: verdict, Message: nameOf(l.thread.state, l.in.Kind) + ": " + message}
	}
}

func (l *lowering) limit(what string, count, most int64) {
	if count > most {
		l.fail(protocol.Unknown, fmt.Sprintf("%d %s are more than the limit of %d", count, what, most))
	}
}

// lower fills in what the operation's family needs beyond its traits and its two numbers.
func (l *lowering) lower() {
	row, place := l.row, l.thread.place
	l.out.Kind, l.out.Traits, l.out.Value, l.out.Second = l.in.Kind, row.Traits, l.in.Value, l.in.Second
	l.out.Pattern, l.out.InWait = l.in.Pattern, l.in.InWait
	switch {
	case row.Name == "":
		l.misuse("no such operation")
		return
	case place.Finisher && row.Where != ops.AlsoFinish:
		l.misuse("finish may only read and check")
	case row.Where == ops.HostOnly && place.Device:
		l.misuse("only a host thread may call it")
	case row.Where == ops.DeviceOnly && !place.Device:
		l.misuse("only a kernel's thread may call it")
	}
	if row.Via != ops.Direct {
		if !l.in.PE.Set {
			l.misuse("it names no rank")
		}
		l.out.PE, l.out.QP, l.out.Context = l.rank(int64(l.in.PE.Value)), l.in.QP, l.in.Context
	}
	if row.Combines || l.in.Combiner != nil {
		l.combiner()
	}
	switch row.Family {
	case ops.Exit:
		if l.thread.calling {
			l.misuse("the thread ends between a begin and its end")
		}
	case ops.Failure:
		if l.failure = l.in.Failure; l.failure == nil {
			l.fail(protocol.Assertion, "no reason given")
		}
	case ops.Choice:
		if l.in.Value < 1 {
			l.misuse("there is nothing to choose from")
		}
		l.limit("choices", l.in.Value, MaxChoices)
	case ops.Access:
		l.access()
	case ops.Word:
		l.wordAccess()
	case ops.Ordering:
		l.ordering()
	case ops.Async:
		l.transfer()
	case ops.Meeting:
		l.meeting()
	case ops.Task:
		l.launch()
	case ops.History:
		l.history()
	case ops.Mbarrier:
		l.mbarrier()
	case ops.ClusterBarrier:
		l.clusterBarrier()
	case ops.Copying:
		l.copying()
	case ops.ProxyFence:
		if l.out.Space = l.in.Space; l.in.Space > protocol.Global {
			l.misuse("no such space")
		}
	}
	if l.out.Cell != nil {
		l.operands()
	}
}

// combiner takes the call's function, if it is one of those that have a use for it.
func (l *lowering) combiner() {
	switch out := &l.out; {
	case !out.Combines && !out.Reduces && !out.IsBlind():
	case l.in.Combiner == nil || l.in.Combiner.Apply == nil:
		l.misuse("it has no function to combine with")
	case out.Reduces:
		out.Combiner = l.in.Combiner
	default:
		out.Combiner, out.Modify = l.in.Combiner, ops.Other
	}
}

func (l *lowering) access() {
	switch in, out := &l.in, &l.out; {
	case out.Gets:
		l.get()
	case !out.Probe:
		l.plain()
	case out.Writes:
		out.Write = l.buffer(l.symmetric(in.Target, l.rank(int64(in.PE.Value))))
	default:
		out.Read = l.buffer(l.symmetric(in.Target, l.rank(int64(in.PE.Value))))
	}
}

func (l *lowering) plain() {
	in, out := &l.in, &l.out
	var from, to Span
	switch {
	case out.Asynchronous:
		from = l.buffer(l.ownShared(in.Target))
	case out.Invariant:
		if from = l.buffer(l.mapped(in.Target)); from.In() != nil {
			l.misuse(from.Name() + " is shared memory, where global memory is needed")
		}
	case !out.Writes:
		from = l.mapped(in.Target)
	case l.row.Takes(ops.Origin):
		from, to = l.mapped(in.Source), l.mapped(in.Target)
		l.sameSize(to.Len, from.Len)
	default:
		to = l.mapped(in.Target)
		l.listFits(to)
	}
	if out.Result == ops.Number {
		l.oneCell(from)
	} else if out.Result == ops.List {
		l.limit("cells", from.Len, MaxCellsAtOnce)
	}
	plan, split := planCellwise(in)
	if split {
		l.limit("cells of flags", in.Target.Len, MaxCellsAtOnce)
	}
	switch out.Value = 0; {
	case l.failure != nil:
	case split:
		plan.lowerPart(l, from, to)
	default:
		out.Read, out.Write, out.Fill, out.Values = from, to, in.Value, in.Values
	}
}

// word makes the operation one on the single flags cell of span.
func (l *lowering) word(span Span, value, second int64) {
	l.oneCell(span)
	if l.failure == nil && !span.Copy.Array.Flags {
		l.refuseBuffer(span)
	}
	if l.failure != nil {
		return
	}
	cell := l.program.cellOf(span.Copy, span.Start)
	l.out.Cell, l.out.Value, l.out.Second = cell, cell.Wrap(value), cell.Wrap(second)
}

func (l *lowering) wordAccess() {
	in, out := &l.in, &l.out
	switch {
	case out.Multicast:
		l.multicast()
		return
	case out.Via == ops.Blocking:
		l.word(l.symmetric(in.Target, out.PE), in.Value, in.Second)
	case out.Library && (in.Target.Array == nil || !in.Target.Array.Silent):
		l.word(l.symmetric(in.Target, l.me()), in.Value, 0)
	default:
		l.word(l.mapped(in.Target), in.Value, in.Second)
	}
	if in.Compare > protocol.LE {
		l.misuse("no such comparison")
	}
	if out.Order, out.Compare = protocol.Acquire, in.Compare; l.row.Orders != nil {
		l.atomic()
	}
}

// strength takes the order and the scope that the call gives, and reports whether its row allows them.
func (l *lowering) strength() bool {
	l.out.Order, l.out.Scope = l.in.Order, l.in.Scope
	if l.in.Scope == protocol.Cluster && l.thread.place.Cluster <= 1 { // S2
		l.out.Scope = protocol.Block
	}
	return slices.Contains(l.row.Orders, l.in.Order.String()) && l.in.Scope <= protocol.Block
}

func (l *lowering) atomic() {
	in, out := &l.in, &l.out
	switch {
	case l.strength():
	case in.Order > protocol.AcqRel || in.Scope > protocol.Block:
		l.misuse(fmt.Sprintf("an atomic cannot have order %s and scope %s", in.Order, in.Scope))
	case out.IsBlind():
		l.misuse("it takes in nothing, so it cannot acquire (N1)")
	case out.Reads:
		l.misuse("a load cannot release")
	default:
		l.misuse("a store cannot acquire")
	}
	acquires, releases := out.Acquires(), out.Releases()
	switch l.program.World.Memory {
	case protocol.Sequential: // F9
		acquires, releases, out.Scope = out.Reads, out.Modify != ops.Keep, protocol.Sys
	case protocol.Practical: // F10
		acquires = out.Reads
	case protocol.PTX:
	}
	out.Order = protocol.Relaxed
	if out.Silent() {
		return
	}
	out.Postponable = in.Order == protocol.Relaxed && l.mayPostpone()
	if acquires && !out.IsBlind() {
		out.Order |= protocol.Acquire
	}
	if releases {
		out.Order |= protocol.Release
	}
}

// mayPostpone reports whether the memory model lets the operation be postponed, given that it is relaxed (F12).
func (l *lowering) mayPostpone() bool {
	memory := l.program.World.Memory
	return !l.thread.place.Finisher && (memory == protocol.PTX && l.out.Reads || memory == protocol.Practical && l.out.Updates())
}

func (l *lowering) ordering() {
	in, out := &l.in, &l.out
	switch out.QP, out.Context = in.QP, in.Context; {
	case out.Completes:
		out.PE, out.Order = -1, protocol.SC
		if in.PE.Set {
			out.PE = l.rank(int64(in.PE.Value))
		}
	case l.row.Orders != nil && !l.strength():
		l.misuse(fmt.Sprintf("a fence cannot have order %s and scope %s", in.Order, in.Scope))
	}
}

func (l *lowering) history() {
	in, begin := &l.in, l.in.Kind == ops.Begin
	switch {
	case l.program.Protocol.Object == nil:
		l.misuse("there is no linearizable model to check it against")
	case in.Call == nil || in.Call.Value == nil:
		l.misuse("its arguments or result are missing")
	case l.thread.place.Daemon:
		l.misuse("a daemon cannot take part in a history")
	case begin && l.thread.calling:
		l.misuse("the operation before it has not ended")
	case !begin && !l.thread.calling:
		l.misuse("no operation has begun")
	default:
		key := callKey{in.Call.Name, in.Call.Value.String(), begin}
		l.out.Call = l.program.calls.get(key, func(id int32) *Call { return &Call{*in.Call, id, begin} })
	}
}
