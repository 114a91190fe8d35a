package machine

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file lets a proof put steps of its own in the place of a thread's.

// As returns a thread that starts in another state, at the same place.
func (t Thread) As(state protocol.State) Thread { return Thread{state: state, place: t.place} }

// IsPlainAccess reports whether the operation is a thread's own access to buffers, with no rule but B1 and B2.
func (op *Op) IsPlainAccess() bool {
	return op.Family == ops.Access && op.Via == ops.Direct && op.Tile == nil &&
		!op.Probe && !op.Multicast && !op.Asynchronous && !op.Invariant && !op.ByWarpgroup && !op.Unflushed
}
