// Package nvshmem gives a meaning to the NVSHMEM functions that compiled kernels call (X11).
package nvshmem

import (
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
)

// Externs returns the functions for the kernels of one heap. world is not called until threads run.
func Externs(h *heap.Heap, world func() protocol.World) run.Externs {
	return func(symbol string) *run.Function {
		switch symbol {
		case "nvshmem_my_pe":
			return &run.Function{Compute: func(self protocol.Self, _ []run.Argument) (int64, *protocol.Failure) { return int64(self.PE), nil }}
		case "nvshmem_n_pes":
			return &run.Function{Compute: func(self protocol.Self, _ []run.Argument) (int64, *protocol.Failure) { return int64(self.PEs), nil }}
		}
		return nil
	}
}
