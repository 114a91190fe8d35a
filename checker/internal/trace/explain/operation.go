package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// The texts here name no line and no other step, since a replay compares them after the spec has been edited.

const longestValue, longestKernelName = 80, 32

// Operation says what a thread is about to do.
func Operation(node *machine.Node) string {
	text := cmp.Or(verbsStep(node), collectiveStep(node))
	if in := node.Thread.Instruction(); in.Name != "" {
		text = instructionText(node, in)
	}
	if text != "" {
		return text
	}
	op := &node.Op
	if op.Launch != nil && op.Launch.StreamOp {
		return fmt.Sprintf("queue %s on stream %d", libraryCall(node), op.Launch.Stream)
	}
	switch op.Family {
	case ops.Failure:
		if op.Failure.Verdict == protocol.Assertion {
			return strings.TrimSuffix("check fails: "+shorten(op.Failure.Message, longestValue), ": ")
		}
		return shorten(op.Failure.Message, longestValue)
	case ops.Choice:
		if op.Multicast {
			return op.Kind.String()
		}
		return fmt.Sprintf("choose among %d", op.Value)
	case ops.Access, ops.Async:
		if op.Via == ops.Direct {
			return plainAccess(node)
		}
		return oneSided(node) + onChannel(op)
	case ops.Word:
		return wordAccess(node)
	case ops.Ordering:
		return ordering(op) + onChannel(op)
	case ops.History:
		if op.Call.Begin {
			return "begin " + callText(op.Call)
		}
		return "end with " + shorten(op.Call.Value.String(), longestValue)
	case ops.Mbarrier:
		return mbarrierCall(node)
	case ops.ClusterBarrier:
		return clusterCall(node)
	case ops.Copying:
		return copyingCall(node)
	case ops.ProxyFence:
		return strings.TrimSuffix(proxyFenceCall(op.Space), "()")
	case ops.Exit, ops.Meeting, ops.Task:
	}
	if op.Among == ops.Warp {
		return warpCall(node)
	}
	return threadCall(op)
}

func ordering(op *machine.Op) string {
	switch row := op.Kind.Row(); {
	case row.Orders != nil:
		return fmt.Sprintf("%s(%s, %s)", row.Name, op.Order, op.Scope)
	case row.Family == ops.Meeting:
		return row.Name + ": quiet"
	case op.Completes && op.PE >= 0:
		return fmt.Sprintf("%s for pe%d", row.Name, op.PE)
	default:
		return row.Name
	}
}

func callText(begin *machine.Call) string {
	args := begin.Value.String()
	if strings.HasPrefix(args, "(") && strings.HasSuffix(args, ")") {
		args = strings.TrimSuffix(args[1:len(args)-1], ",")
	}
	return shorten(begin.Name, longestValue) + "(" + shorten(args, longestValue) + ")"
}

// seenFrom names a range, with its rank or its block unless that is the thread's own. A multimem call has no own rank.
func seenFrom(node *machine.Node, span machine.Span) string {
	if in := span.In(); in != nil && in != node.Place().Shared {
		return fmt.Sprintf("%s in block %d", span.Name(), in.Block)
	}
	if int(span.Copy.PE) == node.Place().PE && !node.Place().Finisher && !node.Op.Multicast {
		return span.Name()
	}
	return span.String()
}

func plainAccess(node *machine.Node) string {
	switch op := &node.Op; {
	case op.Multicast || op.Asynchronous || op.Invariant:
		return op.Kind.String() + " " + seenFrom(node, cmp.Or(op.Read, op.Write))
	case op.Read.Copy != nil && op.Write.Copy != nil:
		return fmt.Sprintf("copy %s to %s", seenFrom(node, op.Read), seenFrom(node, op.Write))
	case op.Write.Copy != nil:
		return "write " + seenFrom(node, op.Write)
	default:
		return "read " + seenFrom(node, op.Read)
	}
}

func wordAccess(node *machine.Node) string {
	op := &node.Op
	cell := seenFrom(node, op.Cell.Span())
	switch {
	case op.Plain && op.Reads:
		return "read " + cell
	case op.Plain:
		return "write " + cell
	case op.Kind.Row().Takes(ops.Comparison):
		return fmt.Sprintf("%s %s %s", op.Kind, cell, condition(op))
	case op.Kind.Row().Orders == nil:
		return fmt.Sprintf("%s %s%s", combining(op), cell, onChannel(op))
	}
	var manner []string
	written := node.Thread.Written() // the lowered order is the memory model's, not the spec's
	if written.Order != protocol.Relaxed {
		manner = append(manner, written.Order.String())
	}
	if written.Scope != protocol.Sys {
		manner = append(manner, written.Scope.String())
	}
	if manner == nil {
		return fmt.Sprintf("%s %s", combining(op), cell)
	}
	return fmt.Sprintf("%s(%s) %s", combining(op), strings.Join(manner, ", "), cell)
}

// combining names an operation, with its function in place of the last word if the call gives one: atomic_inc.
func combining(op *machine.Op) string {
	name := op.Kind.String()
	if op.Combiner == nil {
		return name
	}
	return name[:strings.LastIndex(name, "_")+1] + op.Combiner.Name
}

// assignment says what a transfer does to its cell.
func assignment(op *machine.Op) string {
	name, operand := op.Cell.Span().Name(), valueIn(op.Cell, op.Value)
	switch {
	case op.Combiner != nil:
		return fmt.Sprintf("%s = %s(%s, %s)", name, op.Combiner.Name, name, operand)
	case op.Updates():
		return name + " += " + operand
	}
	return name + " = " + operand
}

func condition(op *machine.Op) string {
	return [...]string{"==", "!=", ">", ">=", "<", "<="}[op.Compare] + " " + valueIn(op.Cell, op.Value)
}

// onChannel names the queue pair and the context of an operation that has either.
func onChannel(op *machine.Op) (text string) {
	if op.QP.Set {
		text = fmt.Sprintf(" on qp %d", op.QP.Value)
	}
	if op.Context != "" {
		text += " on " + contextName(op)
	}
	return text
}

func oneSided(node *machine.Node) string {
	op, instruction := &node.Op, node.Thread.Instruction().Name
	name := cmp.Or(instruction, op.Kind.String())
	if op.Gets && op.Write.Copy == nil {
		return fmt.Sprintf("%s %s from pe%d", cmp.Or(instruction, "get"), op.Read.Name(), op.PE)
	} else if op.Gets {
		return fmt.Sprintf("%s %s from pe%d into %s", name, op.Read.Name(), op.PE, op.Write.Name())
	}
	var parts []string
	if to := destination(op); to.Copy != nil {
		if parts = append(parts, to.Name()); op.Read.Copy == nil && op.Values == nil {
			parts[0] += " = " + filling(to, op.Fill)
		}
	}
	if op.Cell != nil {
		parts = append(parts, assignment(op))
	}
	if parts == nil {
		parts = []string{"nothing"}
	}
	return fmt.Sprintf("%s %s to pe%d", name, strings.Join(parts, ", then "), op.PE)
}

func filling(to machine.Span, value int64) string {
	if isTensor(to) || machine.WidthOf(to.Copy.Array).IsOpaque(value) {
		return values([]model.Stretch{{Span: to, Value: value}})
	}
	return strconv.FormatInt(value, 10)
}

// destination returns where a transfer's data goes. It has no Copy if there is no data.
func destination(op *machine.Op) machine.Span {
	if len(op.Cells) == 0 {
		return op.Write
	}
	return machine.Span{Copy: op.Cells[0].Copy, Start: op.Cells[0].Index, Len: op.Cells[len(op.Cells)-1].Index + 1 - op.Cells[0].Index}
}

func threadCall(op *machine.Op) string {
	switch row := op.Kind.Row(); {
	case op.Duty == ops.StartsKernel:
		return launchText(op.Launch)
	case op.Duty == ops.StartsThread && op.Launch.Daemon:
		return "spawn a daemon"
	case op.Duty == ops.StartsThread:
		return "spawn a thread"
	case op.Gathers && op.Among == ops.WholeBlock:
		return fmt.Sprintf("%s(%s)", row.Name, contribution(op.Fill))
	case op.Gathers:
		return fmt.Sprintf("%s(%d, %d, %s)", row.Name, op.Value, op.Second, contribution(op.Fill))
	case row.Takes(ops.Second):
		return fmt.Sprintf("%s(%d, %d)", row.Name, op.Value, op.Second)
	case row.Takes(ops.First):
		return fmt.Sprintf("%s(%d)", row.Name, op.Value)
	default:
		return row.Name
	}
}

func contribution(value int64) string {
	if value == protocol.Opaque {
		return "ANY"
	}
	return strconv.FormatInt(value, 10)
}

func launchText(l *machine.Launch) string {
	text, threads := "launch ", l.Threads
	if kernel := l.Kernel(); kernel != nil {
		name, _, _ := strings.Cut(kernel.Name, "<") // its template's arguments are long, and a fix may change them
		text, threads = text+shorten(name, longestKernelName)+": ", len(slices.Concat(kernel.Cohorts...))
	}
	if l.Blocks > 1 {
		text += fmt.Sprintf("%d blocks of ", l.Blocks)
	}
	text += count(threads, "thread")
	if l.Stream != 0 {
		text += fmt.Sprintf(" on stream %d", l.Stream)
	}
	if l.Cluster > 1 {
		text += fmt.Sprintf(", in clusters of %d", l.Cluster)
	}
	if l.Cooperative {
		text += ", cooperative"
	}
	if l.Early {
		text += ", early"
	}
	return text
}

// deed says what an event did. Effect is nil for one that was not taken, and newest is what its cell held before it.
func deed(e *minimize.Event, effect *model.Effect, newest int64) string {
	if text := verbsDeed(e); text != "" {
		return text
	}
	switch e.Actor.Kind {
	case model.BlockAgent:
		return "becomes resident"
	case model.HistoryAgent:
		return "every operation has ended, and the history is checked"
	case model.TransferAgent:
		if e.Node.Op.IsCopy() {
			return copyStep(e, effect)
		}
		return landing(e, effect)
	default:
	}
	op, text := &e.Node.Op, Operation(e.Node)
	if e.Settles {
		text = "the postponed " + text
	}
	switch {
	case e.Postpones:
		text += ": postponed; goes on as if it saw " + valueIn(e.Cell, e.Value)
	case effect == nil:
	case e.Cell != nil:
		text += wordOutcome(e, effect, newest)
	case op.Family == ops.Choice && e.Node.Thread.Instruction().Name == "":
		text += ": takes number " + strconv.Itoa(int(e.Choice))
	case op.Duty == ops.StartsThread:
		text += ", " + model.Agent{PE: e.Agent.PE, Host: model.Host(effect.Result)}.String()
	case op.Family == ops.Async:
	case len(effect.Wrote) > 0:
		text += " = " + values(effect.Wrote)
	case len(effect.Read) > 0 && !op.ByWarpgroup:
		text += ": sees " + values(effect.Read)
	}
	return text
}

func wordOutcome(e *minimize.Event, effect *model.Effect, newest int64) string {
	op, old := &e.Node.Op, valueIn(e.Cell, e.Value)
	text := ": sees " + old
	switch {
	case !op.Reads:
		text = " = " + values(effect.Wrote)
	case e.Writes:
		text = fmt.Sprintf(": %s becomes %s", old, values(effect.Wrote))
	case op.Modify == ops.CompareAndSet && e.Value != op.Second:
		text += ", not " + valueIn(e.Cell, op.Second)
	}
	switch {
	case !e.Stale:
		return text
	case op.Reads:
		return fmt.Sprintf("%s (stale: the newest is %s)", text, valueIn(e.Cell, newest))
	}
	return fmt.Sprintf("%s (goes behind the newest, %s)", text, valueIn(e.Cell, newest))
}

func landing(e *minimize.Event, effect *model.Effect) string {
	op, name := &e.Node.Op, kindOf(e.Node)
	if e.Phase == model.ReadSource && op.Tile != nil && op.Read.Len == 0 {
		return fmt.Sprintf("%s has nothing to read", name)
	}
	if e.Phase == model.ReadSource {
		text := fmt.Sprintf("%s reads %s%s", name, partsOf(op.Read, op.ReadParts), op.Read)
		if effect != nil {
			text += ": sees " + values(effect.Read)
		}
		return text
	}
	to := op.Write
	if e.Cell != nil {
		to = e.Cell.Span()
	}
	switch {
	case to.Len == 0:
		return fmt.Sprintf("an empty %s completes", name)
	case effect == nil:
		return fmt.Sprintf("%s lands on pe%d", to.Name(), to.Copy.PE)
	case len(effect.Read) > 0:
		return fmt.Sprintf("%s lands on pe%d: %s becomes %s", assignment(op), to.Copy.PE, values(effect.Read), values(effect.Wrote))
	}
	return fmt.Sprintf("%s = %s lands on pe%d", to.Name(), values(effect.Wrote), to.Copy.PE)
}
