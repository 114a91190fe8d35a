package machine

import "github.com/fencepost/fencepost/protocol"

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
// state of this one, which has left them alone since.
func (t Thread) With(v Variables, from Thread) Thread {
	t.state = t.state.(idler).With(v.depth, v.registers, from.state)
	return t
}
