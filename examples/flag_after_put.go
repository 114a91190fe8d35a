// Package examples writes five protocols as Go state machines, and tests them in each way that checkertest offers.
// It is a module of its own, so it can import only what any user can.
package examples

import "github.com/fencepost/fencepost/protocol"

// Ordering says what keeps a flag behind its payload: fence, quiet, put_signal, same_qp, other_qp or none.
type Ordering struct {
	Order string `json:"order"`
}

// FlagAfterPut sends a payload and then a flag.
func FlagAfterPut(params Ordering) *protocol.Protocol {
	p := &protocol.Protocol{World: protocol.World{PEs: 2}}
	src, data, ready := p.Buffer("src", 4096, 7), p.Buffer("data", 4096), p.Flags("ready", 1)

	const start, ordering, flagging, reading, checking, done = 0, 1, 2, 3, 4, 5
	flagQP, usesQP := map[string]int{"same_qp": 0, "other_qp": 1}[params.Order]

	send := protocol.NewMachine(func(self protocol.Self, at int, _ protocol.Result) (int, protocol.Action) {
		switch {
		case at == start && params.Order == "put_signal":
			return done, self.PutSignal(data, src, ready, 1, protocol.Set, 1)
		case at == start && usesQP:
			return flagging, self.Put(data, src, 1).QP(0)
		case at == start:
			return ordering, self.Put(data, src, 1)
		case at == ordering && params.Order == "fence":
			return flagging, self.Fence()
		case at == ordering && params.Order == "quiet":
			return flagging, self.Quiet()
		case at == done:
			return done, self.Return()
		case usesQP:
			return done, self.Put(ready, protocol.Int(1), 1).QP(flagQP)
		}
		return done, self.Put(ready, protocol.Int(1), 1)
	})

	receive := protocol.NewMachine(func(self protocol.Self, at int, last protocol.Result) (int, protocol.Action) {
		switch {
		case at == start && params.Order == "put_signal":
			return reading, self.SignalWaitUntil(ready, protocol.EQ, 1)
		case at == start:
			return reading, self.WaitUntil(ready, protocol.EQ, 1)
		case at == reading:
			return checking, self.Holds(data, 7)
		case at == checking:
			return done, self.Check(last.Value == 1, "stale payload")
		}
		return done, self.Return()
	})

	p.Main = protocol.NewMachine(func(self protocol.Self, launched bool, _ protocol.Result) (bool, protocol.Action) {
		switch {
		case launched:
			return true, self.Return()
		case self.PE == 0:
			return true, self.Launch(send, 1, 1)
		}
		return true, self.Launch(receive, 1, 1)
	})
	return p
}
