package machine

import "github.com/fencepost/fencepost/protocol"

// This file lets a proof run a thread on values that it does not list.

// TakesOpaque reports whether NextOpaque may be given an opaque value from any array, and not only one that HoldsOpaque.
func (t Thread) TakesOpaque() bool {
	_, takes := t.state.(protocol.Opaques)
	return takes
}

// NextOpaque is Next for a thread that is given an opaque value, or has been. trusting is as in protocol.Opaques.
func (t Thread) NextOpaque(result protocol.Result, trusting bool) Thread {
	if !t.TakesOpaque() {
		return t.Next(result)
	}
	t.state = wary{t.state, trusting}
	next := t.Next(result)
	if midway, is := next.state.(wary); is {
		next.state = midway.State
	}
	return next
}

type wary struct {
	protocol.State
	trusting bool
}

func (w wary) Next(result protocol.Result) protocol.State {
	return w.State.(protocol.Opaques).NextOpaque(result, w.trusting)
}
