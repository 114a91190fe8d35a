package examples

import (
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/ptx"
)

// Ring is the size of a ring, and whether the kernel fences between its put and its signal.
type Ring struct {
	PEs   int  `json:"pes"`
	Fence bool `json:"fence"`
}

// RingShift is the host code of a compiled CUDA kernel, which puts a row to the next rank.
func RingShift(ring Ring) *protocol.Protocol {
	const threads = 64
	p := &protocol.Protocol{World: protocol.World{PEs: ring.PEs, NodeSize: 1}}
	h := ptx.New(p, ptx.Options{})
	kernel := h.Load(ptx.Source{Folder: "../specs/kernels", Path: "ring_shift.cu"})
	row := h.Declare(ptx.Tensor{Name: "row", Size: threads, Type: ptx.I32, Init: func(pe int) []int64 { return []int64{int64(pe + 1)} }})
	inbox, out, arrived := h.Tensor("inbox", threads, ptx.I32), h.Tensor("out", threads, ptx.I32), h.Tensor("arrived", 1, ptx.U64)

	const launching, waiting, reading, checking, done = 0, 1, 2, 3, 4
	p.Main = protocol.NewMachine(func(self protocol.Self, at int, last protocol.Result) (int, protocol.Action) {
		switch at {
		case launching:
			call := kernel.With(self, ptx.Ref(row), ptx.Ref(inbox), ptx.Ref(arrived), ptx.Ref(out), ptx.Bool(ring.Fence))
			return waiting, self.Launch(call, 1, threads)
		case waiting:
			return reading, self.StreamSyncAll()
		case reading:
			return checking, self.Holds(out, int64((self.PE+ring.PEs-1)%ring.PEs+1))
		case checking:
			return done, self.Check(last.Value == 1, "not the previous rank's row")
		}
		return done, self.Return()
	})
	if err := h.Attach(); err != nil {
		panic(err) // the kernel's saved PTX is missing or stale
	}
	return p
}
