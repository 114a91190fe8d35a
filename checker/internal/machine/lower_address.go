package machine

import (
	"fmt"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

func (l *lowering) me() int32 { return int32(l.thread.place.PE) }

func (l *lowering) rank(pe int64) int32 {
	if pes := l.program.World.PEs; pe < 0 || pe >= int64(pes) {
		l.misuse(fmt.Sprintf("there is no rank %d: the world has %d", pe, pes))
		return 0
	}
	return int32(pe)
}

// on resolves a reference to the copy of rank pe.
func (l *lowering) on(ref protocol.Ref, pe int32) Span {
	array, declared := ref.Array, l.program.arrays[ref.Array]
	switch _, multicast := ref.Team(); {
	case array == nil:
		l.misuse("a reference is missing")
	case declared == nil:
		l.misuse(array.Name + " is not one of the protocol's arrays")
	case ref.Start < 0 || ref.Len < 0 || ref.Start > array.Size-ref.Len:
		l.misuse(fmt.Sprintf("the range is outside %s, which has %d cells", array.Name, array.Size))
	case multicast && !l.row.Multicast:
		l.misuse("a multicast address is only for the multimem calls (N2)")
	case !multicast && l.row.Multicast:
		l.misuse(fmt.Sprintf("it needs a multicast address: write %s.multicast() (N2)", array.Name))
	case array.Mbarriers && !l.wantsMbarrier:
		l.misuse(array.Name + " has mbarriers, which only the mbarrier calls can use (M5)")
	case l.wantsMbarrier && !array.Mbarriers:
		l.misuse(array.Name + " is not an array of mbarriers (M5)")
	case !array.Shared && ref.Block.Set:
		l.misuse(array.Name + " is global memory, so it has no .in_block (M5)")
	case array.Shared && !l.mayShare(ref):
	default:
		of := l.copyOf(declared, ref.Block, pe)
		if of.Uniform() || int64(len(of.init)) == array.Size {
			return Span{of, ref.Start, ref.Len}
		}
		l.misuse(fmt.Sprintf("%s has %d cells but %d initial values", array.Name, array.Size, len(of.init)))
	}
	return Span{}
}

// mayShare checks the address of shared memory (M5).
func (l *lowering) mayShare(ref protocol.Ref) bool {
	place, name := l.thread.place, ref.Array.Name
	switch {
	case !place.Device:
		l.misuse(name + " is shared memory, which only a kernel's threads have (M5)")
	case ref.Peer.Set || l.row.Multicast:
		l.misuse(name + " is shared memory, which takes neither .on nor .multicast (M5)")
	case l.row.Via != ops.Direct || l.row.Library || l.row.Probe:
		l.misuse(name + " is shared memory, which the one-sided calls and their waits cannot use (M5)")
	case ref.Block.Set && (ref.Block.Value < 0 || int(ref.Block.Value) >= place.Cluster):
		l.misuse(fmt.Sprintf("there is no block %d: the cluster has %d (M5)", ref.Block.Value, place.Cluster))
	default:
		return true
	}
	return false
}

func (l *lowering) copyOf(array *declaration, block protocol.Optional, pe int32) *Copy {
	place := l.thread.place
	switch {
	case !array.Shared:
		return l.program.copyOf(array, pe)
	case !block.Set:
		return place.Shared.copyOf(array)
	}
	return place.Shared.Launch.SharedMemory(place.Block - place.ClusterRank() + int(block.Value)).copyOf(array)
}

// ownShared resolves an address that must be in the caller's own shared memory.
func (l *lowering) ownShared(ref protocol.Ref) Span {
	span := l.mapped(ref)
	if l.failure == nil && (span.In() == nil || span.In() != l.thread.place.Shared) {
		l.misuse(fmt.Sprintf("%s is not in the shared memory of the caller's block (M5)", span))
	}
	return span
}

// mapped resolves the address of a load, a store or an atomic, which may be a peer's on the same node (M3).
func (l *lowering) mapped(ref protocol.Ref) Span {
	pe := l.me()
	if ref.Peer.Set {
		pe = l.rank(int64(ref.Peer.Value))
	}
	span := l.on(ref, pe)
	size := l.program.World.NodeSize
	if l.failure == nil && int(pe)/size != int(l.me())/size && !l.thread.place.Finisher && !ref.Array.Silent {
		l.misuse(fmt.Sprintf("%s is on another node than pe%d, so it is not mapped (M3)", span, l.me()))
	}
	return span
}

// symmetric resolves the caller's own address to the copy of rank pe (M3).
func (l *lowering) symmetric(ref protocol.Ref, pe int32) Span {
	span := l.on(ref, pe)
	if l.failure == nil && ref.Peer.Set && ref.Peer.Value != l.me() {
		l.misuse(fmt.Sprintf("%s.on(%d) is a peer-mapped address, where the caller's own symmetric one is needed (M3)",
			ref.Array.Name, ref.Peer.Value))
	}
	return span
}

func (l *lowering) buffer(span Span) Span {
	if l.failure == nil && span.Copy.Array.Flags {
		l.misuse(span.Copy.Array.Name + " is flags, where a buffer is needed")
	}
	return span
}

func (l *lowering) oneCell(span Span) {
	if l.failure == nil && span.Len != 1 {
		l.misuse(fmt.Sprintf("%s has %d cells, where one is needed", span.Name(), span.Len))
	}
}

func (l *lowering) sameSize(dest, source int64) {
	if dest != source {
		l.misuse(fmt.Sprintf("the sizes differ: the destination has %d cells and the source %d", dest, source))
	}
}

func (l *lowering) listFits(dest Span) {
	if l.in.Values != nil {
		l.sameSize(dest.Len, int64(len(l.in.Values)))
	}
}
