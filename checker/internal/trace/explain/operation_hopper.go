package explain

import (
	"fmt"
	"iter"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the texts of the steps on mbarriers, clusters, copies and warps. A call shows the arguments that are not
// its defaults.

func withArguments(name string, arguments []string) string {
	if arguments == nil {
		return name
	}
	return name + "(" + strings.Join(arguments, ", ") + ")"
}

func mbarrierCall(node *machine.Node) string {
	op, written := &node.Op, node.Thread.Written() // the lowered order is the memory model's, not the spec's
	if op.Bar == nil {
		return op.Kind.String()
	}
	var arguments []string
	if op.Act == ops.Initializes || op.Act == ops.Arrives && op.Value != 1 {
		arguments = append(arguments, fmt.Sprintf("count = %d", op.Value))
	}
	if op.Act == ops.Expects || op.Second != 0 {
		arguments = append(arguments, fmt.Sprintf("tx = %d", op.Second))
	}
	if op.Act == ops.Watches {
		arguments = append(arguments, fmt.Sprintf("parity = %d", op.Value))
	}
	name := node.Thread.Instruction().Name
	if name != "" { // it has the order and the scope
		return withArguments(name, arguments) + " " + seenFrom(node, op.Bar.Span())
	}
	if op.Kind.Row().Narrow && written.Order == protocol.Relaxed {
		arguments = append(arguments, written.Order.String())
	}
	if op.Kind.Row().Narrow && written.Scope != protocol.Block {
		arguments = append(arguments, written.Scope.String())
	}
	return withArguments(op.Kind.String(), arguments) + " " + seenFrom(node, op.Bar.Span())
}

// mbarrierOutcome says what a step that was taken has left of its mbarrier.
func mbarrierOutcome(e *minimize.Event, effect *model.Effect, after model.MbarrierState) string {
	op := &e.Node.Op
	switch {
	case op.Act == ops.Initializes || op.Act == ops.Invalidates:
		return ""
	case op.Act == ops.Watches && effect.Result == 0:
		return fmt.Sprintf(": fails in phase %d", after.Phase)
	case op.Act == ops.Watches:
		return fmt.Sprintf(": passes in phase %d", after.Phase)
	}
	lead := ": "
	if op.IsCopy() {
		lead = " and pays " + op.Bar.Span().Name() + ": "
	}
	if effect.EndedPhase {
		return fmt.Sprintf("%sends phase %d", lead, after.Phase-1)
	}
	var lacks []string
	if after.Pending > 0 {
		lacks = append(lacks, count(int(after.Pending), "arrival"))
	}
	if after.Balance > 0 {
		lacks = append(lacks, count(int(after.Balance), unit(op.Bar)))
	} else if after.Balance < 0 {
		lacks = append(lacks, fmt.Sprintf("a tx of %d", -after.Balance))
	}
	return fmt.Sprintf("%sphase %d lacks %s", lead, after.Phase, list(lacks))
}

func clusterCall(node *machine.Node) string {
	switch op := &node.Op; {
	case op.Kind.Row().Act == ops.ArrivesAndWatches && op.Waits:
		return op.Kind.String() + ": wait"
	case op.Kind.Row().Act == ops.ArrivesAndWatches:
		return op.Kind.String() + ": arrive"
	case op.Act == ops.Arrives && node.Thread.Written().Order == protocol.Relaxed:
		return op.Kind.String() + "(release = False)"
	default:
		return op.Kind.String()
	}
}

func copyingCall(node *machine.Node) string {
	op := &node.Op
	if op.IsCopy() {
		from, to := "zeros", "nowhere" // a tile may lie outside its tensor
		if op.Read.Copy != nil {
			from = partsOf(op.Read, op.ReadParts) + seenFrom(node, op.Read)
		}
		if destination(op).Copy != nil {
			to = partsOf(op.Write, op.WrittenParts) + seenFrom(node, destination(op))
		}
		text := fmt.Sprintf("%s %s to %s", nameOf(node), from, to)
		if op.Bar != nil {
			text += ", on " + op.Bar.Span().Name()
		}
		return text
	}
	var arguments []string
	if op.Value != 0 {
		arguments = append(arguments, fmt.Sprintf("pending = %d", op.Value))
	}
	if op.Second != 0 {
		arguments = append(arguments, "read = True")
	}
	return withArguments(op.Kind.String(), arguments)
}

// partsOf is what goes before the name of a hull, if a tile has only some of its cells.
func partsOf(hull machine.Span, parts iter.Seq[machine.Span]) string {
	for first := range parts {
		if first != hull {
			return "parts of "
		}
	}
	return ""
}

// copyStep says what a copy's agent did. Effect is nil for a step that was not taken.
func copyStep(e *minimize.Event, effect *model.Effect) string {
	op := &e.Node.Op
	switch {
	case e.Phase == model.ReadSource || destination(op).Len == 0:
		return landing(e, effect)
	case e.Cell != nil && op.Combiner != nil && effect != nil:
		return fmt.Sprintf("%s updates %s: %s becomes %s", nameOf(e.Node), e.Cell, values(effect.Read), values(effect.Wrote))
	case e.Cell != nil && op.Combiner != nil:
		return fmt.Sprintf("%s updates %s", nameOf(e.Node), e.Cell)
	case e.Cell != nil && effect == nil:
		return fmt.Sprintf("%s adds to %s", kindOf(e.Node), e.Cell)
	case e.Cell != nil:
		return fmt.Sprintf("%s adds to %s: %s becomes %s", kindOf(e.Node), e.Cell, values(effect.Read), values(effect.Wrote))
	case effect == nil:
		return fmt.Sprintf("%s writes %s%s", kindOf(e.Node), partsOf(op.Write, op.WrittenParts), op.Write)
	}
	return fmt.Sprintf("%s writes %s%s = %s", kindOf(e.Node), partsOf(op.Write, op.WrittenParts), op.Write, values(effect.Wrote))
}

func proxyFenceCall(space protocol.Space) string {
	if space == protocol.Everything {
		return ops.FenceProxy.String() + "()"
	}
	return fmt.Sprintf("%s(%s)", ops.FenceProxy, space)
}

func warpCall(node *machine.Node) string {
	op := &node.Op
	var arguments []string
	if op.Result == ops.Number {
		arguments = append(arguments, fmt.Sprintf("%d, lane = %d", op.Value, op.Second))
	} else if op.Gathers {
		arguments = append(arguments, contribution(op.Value))
	} else if op.Result == ops.List {
		arguments = append(arguments, [...]string{"False", "True"}[min(op.Value, 1)])
	}
	var lanes []int32
	for lane := range int32(node.Place().Warp) {
		if op.Lanes>>lane&1 != 0 {
			lanes = append(lanes, lane)
		}
	}
	switch text := withArguments(op.Kind.String(), arguments); len(lanes) {
	case node.Place().Warp:
		return text
	case 1:
		return text + " of lane " + listNumbers(lanes)
	default:
		return text + " of lanes " + listNumbers(lanes)
	}
}
