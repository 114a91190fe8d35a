package machine

import (
	"fmt"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has what operations make of opaque values (X6). One that has to compare such a value loads it, and its
// thread then fails with Unknown. So to an engine that is one more way in which a load can lead.

// applyOpaque is Apply where the old value or the operand is opaque.
func (op *Op) applyOpaque(old int64) (value int64, writes bool) {
	switch op.Modify {
	case ops.CompareAndSet:
		if old != op.Second {
			return old, false
		}
		return op.Value, true
	case ops.Set:
		return op.Value, true
	case ops.Keep, ops.Add, ops.Or, ops.Other:
	}
	return protocol.Opaque, true
}

// compares reports whether an operation on a word compares its value with an operand.
func compares(op *ops.Traits) bool {
	return op.Modify == ops.CompareAndSet || op.Waits || op.Result == ops.Truth
}

// RacesOnOpaque reports whether the operation is a load that must not have a choice of writes, if one is opaque.
func (op *Op) RacesOnOpaque() bool { return op.IsLoad() && op.Cell.opaque && !compares(&op.Traits) }

// operands finishes an operation on a word.
func (l *lowering) operands() {
	out := &l.out
	switch {
	case out.Modify == ops.CompareAndSet && out.Cell.IsOpaque(out.Second), out.IsLoad() && compares(&out.Traits) && out.Cell.IsOpaque(out.Value):
		l.fail(protocol.Unknown, fmt.Sprintf("it compares %s with an opaque value (X6)", out.Cell.Span().Name()))
	case out.Updates() && out.Modify != ops.Set && out.Modify != ops.CompareAndSet && out.Cell.IsOpaque(out.Value):
		out.Modify = ops.Other // so that no engine reasons about the operand as a number
	}
	out.Unused = out.Updates() && out.Modify != ops.CompareAndSet && (l.in.Unused || out.IsBlind())
}

// comparedOpaque is the state of a thread that has read an opaque value to compare it.
type comparedOpaque struct {
	protocol.State
	cell *Cell
}

func (c comparedOpaque) Op() protocol.Op {
	message := fmt.Sprintf("%s: it would have to compare %s, whose value is opaque (X6)", nameOf(c.State, c.State.Op().Kind), c.cell.Span().Name())
	return protocol.Op{Kind: ops.Fail, Failure: &protocol.Failure{Verdict: protocol.Unknown, Message: message}}
}
