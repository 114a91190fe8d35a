package machine

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// IsBareLoad reports whether the operation is a thread's own atomic load, which gives it the value or tests that, and does not wait.
func (op *Op) IsBareLoad() bool {
	return op.IsAtomic() && op.IsLoad() && (op.Result == ops.Number || op.Result == ops.Truth) && !op.Waits && !op.Plain && !op.Multicast
}

// NextWithin is Next for a bare load and every value from low to high, as in protocol.Ranges. It returns nil if the front end
// cannot tell. op is the thread's own.
func (t Thread) NextWithin(op *Op, low, high int64) []Thread {
	ranges, knows := t.state.(protocol.Ranges)
	if !knows || !op.IsBareLoad() || t.place.program.Interrupted() {
		return nil
	}
	if op.Result == ops.Truth && low == high {
		return []Thread{t.Next(protocol.Result{Value: low})}
	} else if op.Result == ops.Truth {
		low, high = 0, 1
	}
	var ways []Thread
	for _, state := range ranges.NextWithin(low, high) {
		ways = append(ways, Thread{state: state, place: t.place, history: t.history})
	}
	return ways
}
