package vm

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// NextOpaque implements protocol.Opaques.
func (s state) NextOpaque(result protocol.Result, trusting bool) protocol.State {
	key := s.key
	if kind := s.Kind(); kind == ops.Return || kind == ops.Fail {
		return s
	}
	t := s.machine.acquire(running)
	t.Wary, t.Trusting = true, trusting
	return t.step(func() {
		t.restore(key)
		t.deliver(t.opaqueResult(outcome(key[keyOutcome]), result))
	})
}

// opaqueResult is resultValue, but gives ANY for an opaque number in any array.
func (t *interpreter) opaqueResult(kind outcome, result protocol.Result) value.Value {
	switch {
	case (kind == signed || kind == unsigned) && result.Value == protocol.Opaque:
		return value.Any
	case kind == signedList || kind == unsignedList:
		items := t.Room(int64(len(result.Values)))
		for _, n := range result.Values {
			items = append(items, t.opaqueResult(kind-signedList+signed, protocol.Result{Value: n}))
		}
		return value.Of(value.List, items...)
	}
	return t.resultValue(kind, result)
}
