package explain

import (
	"fmt"

	"github.com/fencepost/fencepost/checker/internal/machine"
)

// This file tells the steps of a library's collective in terms of the call, since its silent arrays mean nothing to users.

// libraryCall returns the name of the library's function that the user called.
func libraryCall(node *machine.Node) (name string) {
	if name = node.Thread.Instruction().Name; name != "" {
		return name
	}
	for _, frame := range node.Thread.Stack() {
		if !frame.Library {
			break
		}
		name = frame.Function
	}
	return name
}

func isSilent(span machine.Span) bool { return span.Copy != nil && span.Copy.Array.Silent }

// bookkeeping reports whether an operation touches silent arrays and nothing else.
func bookkeeping(op *machine.Op) bool {
	if op.Cell != nil {
		return op.Silent()
	}
	return isSilent(op.Read) && op.Write.Copy == nil || isSilent(op.Write) && (op.Read.Copy == nil || isSilent(op.Read))
}

// collectiveStep describes what a collective does to the user's memory, or waits for. It is empty for any other operation.
func collectiveStep(node *machine.Node) string {
	switch op := &node.Op; {
	case op.Waits && op.Silent():
		return fmt.Sprintf("%s for pe%d", libraryCall(node), op.Cell.Copy.PE)
	case bookkeeping(op):
		return ""
	case op.Probe && op.Write.Copy != nil:
		return libraryCall(node) + " may write " + seenFrom(node, op.Write)
	case op.Probe:
		return libraryCall(node) + " may read " + seenFrom(node, op.Read)
	case isSilent(op.Read):
		return libraryCall(node) + " writes " + seenFrom(node, op.Write)
	case isSilent(op.Write):
		return libraryCall(node) + " reads " + seenFrom(node, op.Read)
	}
	return ""
}

// explainProbe is for a race in which a collective finds a peer's memory not ready.
func (t *teller) explainProbe(first, probe int) {
	t.note(nowhere, "A collective may do that as soon as its caller enters, and %s does not know of %s by then. "+
		"A barrier before the call would tell it; an earlier collective does not.", t.who(probe), t.whose(first))
}
