package machine

import (
	"cmp"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file passes on what a front end can tell a trace of a compiled kernel.

// Kernel returns nil unless the launch is of a compiled kernel. It does not memoize.
func (l *Launch) Kernel() *protocol.Kernel {
	if described, is := l.Body.(protocol.Described); is {
		return described.Describe()
	}
	return nil
}

// Instruction returns the one that makes the thread's operation, or else the zero Instruction.
func (t Thread) Instruction() protocol.Instruction { return instructionOf(t.state) }

func instructionOf(state protocol.State) protocol.Instruction {
	if instructed, is := state.(protocol.Instructed); is {
		return instructed.Instruction()
	}
	return protocol.Instruction{}
}

// Touches is as in protocol.Instructed.
func (t Thread) Touches() []protocol.Touch {
	if instructed, is := t.state.(protocol.Instructed); is {
		return instructed.Touches()
	}
	return nil
}

// nameOf returns what the user's code calls a state's operation.
func nameOf(state protocol.State, kind ops.Kind) string {
	return cmp.Or(instructionOf(state).Name, kind.String())
}
