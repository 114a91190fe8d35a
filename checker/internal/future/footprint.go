package future

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Set is a set of IDs.
type Set []uint64

// Has reports whether the ID is in the set.
func (s Set) Has(id int32) bool { return int(id>>6) < len(s) && s[id>>6]>>(id&63)&1 != 0 }

// Meets reports whether the sets share an ID.
func (s Set) Meets(other Set) bool {
	for i := range min(len(s), len(other)) {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

func (s *Set) insert(id int32) {
	*s = growTo(*s, int(id>>6))
	(*s)[id>>6] |= 1 << (id & 63)
}

// Add makes the set its union with another.
func (s *Set) Add(other Set) {
	for len(*s) < len(other) {
		*s = append(*s, 0)
	}
	words := (*s)[:len(other)]
	for i, word := range other {
		words[i] |= word
	}
}

// Uses is a set of kinds of operation.
type Uses uint32

// The kinds of operation that consult some part of a state.
const (
	AcquireFence Uses = 1 << iota
	SCFence
	// WeakWrite is an atomic write that does not release at SYS, or an arrival, so that earlier releases show through (F4).
	WeakWrite
	Quiet
	Fence
	SendFence
	// OneSided is any operation that may be ordered after a transfer, and Queued one with a queue pair.
	OneSided
	Queued
	Streams
	Join
	Begin
	Daemon
	// Stalls is a failure, a wait for anything but flags that may never end, a copy, or a part in an early launch.
	Stalls
	// Watch is a wait or a test on an mbarrier, and Drain a wait for groups of copies.
	Watch
	Drain
	// InvariantRead is a read that goes by what its thread knew at its start (X5).
	InvariantRead
	// CountsReturns is a meeting in a warp, or the cluster's barrier. Each asks which threads have returned.
	CountsReturns
	// strange is an operation that the reductions have not been told of.
	strange
)

// Footprint is what a thread, and those that it starts, may yet do.
type Footprint struct {
	Uses Uses
	// These hold the IDs of cells: all that are accessed, those whose value a thread reads, those that may be written,
	// and those that get a WeakWrite.
	Cells, ReadCells, WrittenCells, WeakCells Set
	// These hold the IDs of regions.
	Reads, Writes Set
	// Asynchronous holds the regions that are read or written through that proxy.
	Asynchronous Set
	// Invariant holds those that get an InvariantRead.
	Invariant Set
	// Stores tells writes to flags apart by value, for an Await.
	Stores Set
}

// Add makes the footprint cover another, which may be nil.
func (f *Footprint) Add(other *Footprint) {
	if other == nil {
		return
	}
	f.Uses |= other.Uses
	f.Cells.Add(other.Cells)
	f.ReadCells.Add(other.ReadCells)
	f.WrittenCells.Add(other.WrittenCells)
	f.WeakCells.Add(other.WeakCells)
	f.Reads.Add(other.Reads)
	f.Writes.Add(other.Writes)
	f.Asynchronous.Add(other.Asynchronous)
	f.Invariant.Add(other.Invariant)
	f.Stores.Add(other.Stores)
}

func (g *Graph) addOwn(f *Footprint, op *machine.Op) {
	f.Uses |= usesOf(op)
	if op.Read.Len > 0 {
		if f.Reads.insert(g.regionIDs[op.Read]); op.Invariant {
			f.Invariant.insert(g.regionIDs[op.Read])
		}
	}
	if op.Write.Len > 0 {
		f.Writes.insert(g.regionIDs[op.Write])
	}
	for _, span := range [...]machine.Span{op.Read, op.Write} {
		if op.Asynchronous && span.Len > 0 {
			f.Asynchronous.insert(g.regionIDs[span])
		}
	}
	for _, cell := range op.Cells {
		f.Cells.insert(cell.ID)
		f.WrittenCells.insert(cell.ID)
	}
	if op.Cell == nil {
		return
	}
	f.Cells.insert(op.Cell.ID)
	g.addStore(f, op)
	if op.ReadsWord() {
		f.ReadCells.insert(op.Cell.ID)
	}
	if op.Modify != ops.Keep {
		f.WrittenCells.insert(op.Cell.ID)
	}
	if usesOf(op)&WeakWrite != 0 {
		f.WeakCells.insert(op.Cell.ID)
	}
}

func usesOf(op *machine.Op) Uses {
	when := func(condition bool, uses Uses) Uses {
		if condition {
			return uses
		}
		return 0
	}
	remote := when(op.Via != ops.Direct, OneSided) | when(op.Via != ops.Direct && op.QP.Set, Queued)
	switch op.Family {
	case ops.Exit, ops.Choice, ops.ProxyFence:
		return 0
	case ops.Failure, ops.Meeting:
		return when(op.Among != ops.WholeBlock, Stalls) | when(op.Among == ops.Warp, CountsReturns)
	case ops.Access, ops.Async:
		return remote | when(op.Invariant, InvariantRead)
	case ops.Word:
		return remote | when(op.IsAtomic() && op.Modify != ops.Keep && !op.Plain && (!op.Releases() || op.Scope != protocol.Sys), WeakWrite)
	case ops.Ordering:
		return when(op.Acquires(), AcquireFence) | when(op.Order == protocol.SC, SCFence) | when(op.Completes, Quiet) |
			when(op.Marks && !op.QP.Set, Fence) | when(op.IsSendFence(), SendFence)
	case ops.Task:
		switch op.Duty {
		case ops.StartsKernel, ops.AwaitsStream, ops.OrdersStreams:
			return Streams
		case ops.StartsThread:
			return when(op.Launch.Daemon, Daemon)
		case ops.AwaitsThread:
			return Join
		case ops.TriggersNext, ops.AwaitsPrevious:
			return Stalls
		}
	case ops.History:
		return when(op.Call.Begin, Begin)
	case ops.Mbarrier:
		return Stalls | when(op.Act == ops.Arrives, WeakWrite) | when(op.Act == ops.Watches, Watch)
	case ops.ClusterBarrier:
		return Stalls | CountsReturns | when(op.Act == ops.Arrives, WeakWrite)
	case ops.Copying:
		return Stalls | when(op.Act == ops.Drains, Drain)
	}
	return strange
}
