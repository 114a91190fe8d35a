package explain

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the texts of a compiled kernel's steps, which go by its own instructions and calls.

// nameOf returns what the user's code calls an operation.
func nameOf(node *machine.Node) string {
	return cmp.Or(node.Thread.Instruction().Name, combining(&node.Op))
}

// kindOf is nameOf without the function of an operation that combines.
func kindOf(node *machine.Node) string {
	return cmp.Or(node.Thread.Instruction().Name, node.Op.Kind.String())
}

// accessName is nameOf for a step that accesses memory. A call makes many kinds of step, so its name needs the verb.
func accessName(node *machine.Node, verb string) string {
	switch in := node.Thread.Instruction(); {
	case in.Role == protocol.InCall && node.Op.Probe:
		return in.Name + " may " + strings.TrimSuffix(verb, "s")
	case in.Role == protocol.InCall:
		return in.Name + " " + verb
	case isLastRead(node):
		return in.Name + " ends the reads of"
	default:
		return in.Name
	}
}

// isLastRead reports whether a step stands for the end of a wgmma's reads, which the model makes again at the wait (X13).
func isLastRead(node *machine.Node) bool {
	return node.Op.ByWarpgroup && strings.Contains(node.Thread.Instruction().Name, "wait")
}

// instructionText is Operation for a compiled kernel. It is empty where the words are the same as for a spec.
func instructionText(node *machine.Node, in protocol.Instruction) string {
	switch op := &node.Op; {
	case op.Family == ops.Failure:
		return shorten(op.Failure.Message, longestValue)
	case in.Role == protocol.Endless:
		return "a loop that only computes"
	case in.Role == protocol.EntersCall && op.Family == ops.Meeting:
		return "enter " + in.Name
	case op.Family == ops.Async && isSilent(op.Write):
		return in.Name + " will read " + seenFrom(node, op.Read)
	case collectiveStep(node) != "":
		return collectiveStep(node)
	case op.Family == ops.Async || op.Family == ops.Mbarrier && op.Bar != nil || op.IsCopy() || op.Gets:
		return ""
	case op.Family == ops.Access || op.Family == ops.Word:
		return instructionAccess(node, in)
	case op.Family == ops.Ordering && op.Kind.Row().Family == ops.Meeting:
		return in.Name + ": quiet"
	case op.Act == ops.Drains:
		return fmt.Sprintf("%s %d", in.Name, op.Value)
	case in.Count > 0:
		return fmt.Sprintf("%s %d, %d", in.Name, in.Barrier, in.Count)
	case in.Barrier > 0:
		return fmt.Sprintf("%s %d", in.Name, in.Barrier)
	case in.Mask != 0 && in.Mask != math.MaxUint32:
		return fmt.Sprintf("%s with mask %#x", in.Name, in.Mask)
	}
	return in.Name
}

func instructionAccess(node *machine.Node, in protocol.Instruction) string {
	switch op := &node.Op; {
	case op.Cell != nil && hasCondition(node):
		return fmt.Sprintf("%s %s %s", in.Name, seenFrom(node, op.Cell.Span()), condition(op))
	case op.Cell != nil && !op.Plain:
		return in.Name + " " + seenFrom(node, op.Cell.Span())
	case op.Cell != nil && op.Reads:
		return accessName(node, "reads") + " " + seenFrom(node, op.Cell.Span())
	case op.Cell != nil:
		return accessName(node, "writes") + " " + seenFrom(node, op.Cell.Span())
	case op.Read.Copy != nil && op.Write.Copy != nil:
		return fmt.Sprintf("%s copies %s to %s", in.Name, seenFrom(node, op.Read), seenFrom(node, op.Write))
	case op.Write.Copy != nil:
		return accessName(node, "writes") + " " + seenFrom(node, op.Write)
	case op.Read.Copy != nil:
		return accessName(node, "reads") + " " + seenFrom(node, op.Read)
	}
	return in.Name
}

// hasCondition reports whether a step is a wait or a test. A call that compares by itself first looks at a word by a wait that
// any value satisfies, which is no condition of the user's.
func hasCondition(node *machine.Node) bool {
	op := &node.Op
	if !op.Kind.Row().Takes(ops.Comparison) {
		return false
	}
	isVacuous := op.Compare == protocol.GE && !op.Cell.Less(op.Cell.Wrap(op.Value-1), op.Value)
	return !isVacuous || op.Value == 0 && strings.HasSuffix(nameOf(node), "_until")
}

// isPlumbing reports whether an event is only the way in which the model does what a kernel or a harness says.
func (t *teller) isPlumbing(event int) bool {
	e := &t.Events[event]
	if e.Node == nil || t.isViolation(event) || t.Violation != nil && t.Violation.Other == event {
		return false
	}
	op := &e.Node.Op
	if op.Kind == ops.Holds && isTensor(op.Read) { // one that fails goes on to read the values
		next := e.Node.Next(0)
		return next.Op.Kind == ops.ReadAll && next.Op.Read.Overlaps(op.Read) && event < t.last() && t.Events[event+1].Node == next
	}
	if !t.names.IsCohort(e.Agent) {
		return false
	}
	in := t.spots.of(e.Node)
	return len(t.names.Threads(e.Agent)) == 0 || in.Name != "" && (op.Family == ops.Choice || in.Role == protocol.LeavesCall ||
		op.Among == ops.Warpgroup && op.Family == ops.Meeting || e.Actor.Kind == model.TransferAgent && e.Phase != model.ReadSource && isSilent(op.Write))
}

// ownWords has the words of the model's messages that a compiled kernel has others for.
var ownWords = strings.NewReplacer(
	"its mbarrier_init", "its "+cuda.mbarrierInit, "a cluster_sync", "a "+cuda.clusterSync,
	"more cells than", "more bytes than", "use signal_wait_until", "use nvshmem_signal_wait_until",
)

// Message returns what a trace says of a run's violation. A hang's goes on to say who waits.
func Message(run *minimize.Run) string {
	message := cmp.Or(run.Violation.Message, "a check failed")
	if run.Violation.Verdict != protocol.Misuse || run.Events[len(run.Events)-1].Node == nil {
		return message
	}
	node := run.Events[len(run.Events)-1].Node
	name := node.Thread.Instruction().Name
	// The model's counts are then of cohorts, and one of them is nowhere in the code.
	if v := run.Violation; v.Rule == "K5" && v.Other >= 0 && (isUncounted(node) || isUncounted(run.Events[v.Other].Node)) {
		return fmt.Sprintf("%s: barrier %d is in use with a count and without one at once", name, node.Op.Value)
	}
	if rest, found := strings.CutPrefix(message, node.Op.Kind.String()+" watches "); found && name != "" {
		return name + " watches " + ownWords.Replace(rest)
	}
	if kind, rest, found := strings.Cut(message, ": "); found && name != "" && node.Op.Failure == nil && strings.HasPrefix(node.Op.Kind.String(), kind) {
		return name + ": " + ownWords.Replace(rest)
	}
	return message
}

// isUncounted reports whether a step is at a compiled kernel's barrier that gives no count.
func isUncounted(node *machine.Node) bool {
	in := node.Thread.Instruction()
	return in.Name != "" && in.Count == 0
}
