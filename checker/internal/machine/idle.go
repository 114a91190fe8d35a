package machine

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Variables names some of a thread's local variables, in its front end's terms. The zero value names none.
type Variables struct {
	depth     int
	registers uint64
}

// idler is a state that knows which variables its thread has no use for yet. Its methods are behind those of Thread below.
type idler interface {
	Differences(from protocol.State) (depth int, registers uint64)
	Leaves(depth int, registers uint64) bool
	With(depth int, registers uint64, from protocol.State) protocol.State
	Foresee(result protocol.Result) protocol.State
}

// AddDifferences adds the variables in which another thread differs, and reports whether it differs in nothing else.
func (t Thread) AddDifferences(other Thread, to *Variables) bool {
	state, knows := t.state.(idler)
	theirs := other.state
	if other.state = t.state; !knows || other != t {
		return false
	}
	if theirs == t.state {
		return true
	}
	depth, registers := state.Differences(theirs)
	if registers == 0 || to.registers != 0 && to.depth != depth {
		return false
	}
	*to = Variables{depth, to.registers | registers}
	return true
}

// Leaves reports whether, with any results, the thread neither uses nor changes some variables before it comes to its next
// operation that cannot be part of a poll. Threads that differ only in those take the same steps until then.
func (t Thread) Leaves(v Variables) bool {
	state, knows := t.state.(idler)
	return knows && state.Leaves(v.depth, v.registers)
}

// With returns where another thread would be by now, if AddDifferences found it to differ only in some variables from an earlier
// state of this one, which has left them alone since. A thread that a limit has stopped stays as it is.
func (t Thread) With(v Variables, from Thread) Thread {
	if state, knows := t.state.(idler); knows {
		t.state = state.With(v.depth, v.registers, from.state)
	}
	return t
}

// Foresee is Next for a bare load and a value that it may never return, with which the thread's code need not end. It gives up
// unless the step is short. op is the thread's own.
func (t Thread) Foresee(op *Op, value int64) (next Thread, found bool) {
	state, knows := t.state.(idler)
	if !knows || op.Result != ops.Number || op.Cell.IsOpaque(value) {
		return next, false
	}
	if after := state.Foresee(protocol.Result{Value: value}); after != nil {
		return Thread{state: after, place: t.place, history: t.history}, true
	}
	return next, false
}
