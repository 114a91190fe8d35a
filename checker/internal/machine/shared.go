package machine

import (
	"sync/atomic"

	"github.com/fencepost/fencepost/protocol"
)

// SharedMemory is the memory of one block. In a program that has any, no two launches of one execution are the same
// Launch (see Thread.started), so each block of each has addresses of its own (S1).
type SharedMemory struct {
	ID     int32
	Launch *Launch
	Block  int32
	copies []atomic.Pointer[Copy] // by the array's place in the protocol
}

// SharedMemory returns the memory of a block of the kernel.
func (l *Launch) SharedMemory(block int) *SharedMemory {
	return l.program.sharedMemories.fill(l.memories.at(int64(block), int64(l.Blocks)), func(id int32) *SharedMemory {
		return &SharedMemory{ID: id, Launch: l, Block: int32(block), copies: make([]atomic.Pointer[Copy], len(l.program.Protocol.Arrays))}
	})
}

func (m *SharedMemory) copyOf(array *declaration) *Copy {
	return m.Launch.program.fillCopy(&m.copies[array.number], array, m.Launch.PE, m)
}

// Copies yields the arrays that have been named in it so far.
func (m *SharedMemory) Copies(yield func(*Copy) bool) {
	for i := range m.copies {
		if of := m.copies[i].Load(); of != nil && !yield(of) {
			return
		}
	}
}

// Mbarrier is one mbarrier of one block.
type Mbarrier struct {
	ID    int32
	Copy  *Copy
	Index int64
	// Count is the one that it was declared with, or 0 if it needs an init.
	Count int64
}

func (p *Program) mbarrierOf(of *Copy, index int64) *Mbarrier {
	return p.mbarriers.fill(of.mbarriers.at(index, of.Array.Size), func(id int32) *Mbarrier {
		return &Mbarrier{id, of, index, of.Initial(index)}
	})
}

// Span returns the mbarrier as a range.
func (m *Mbarrier) Span() Span { return Span{m.Copy, m.Index, 1} }

// String names the mbarrier and its block.
func (m *Mbarrier) String() string { return m.Span().String() }

// Shared returns the ranges of shared memory that an operation names, or the copy that it issues. The others have no Copy.
func (op *Op) Shared() (spans [3]Span) {
	spans[0], spans[1] = op.Read, op.Write
	if op.Bar != nil {
		spans[2] = op.Bar.Span()
	} else if op.Cell != nil {
		spans[2] = op.Cell.Span()
	}
	for i := range spans {
		if spans[i].In() == nil {
			spans[i] = Span{}
		}
	}
	return spans
}

// NeedsProxyFence reports whether an asynchronous access has to know that this access to a buffer was fenced (Y1, Y3).
// stores says that it is a thread's write.
func (p *Program) NeedsProxyFence(op *Op, span Span, stores bool) bool {
	if !p.HasShared || op.Asynchronous {
		return false
	}
	return span.Copy.In != nil || p.World.Memory == protocol.PTX || p.World.Memory == protocol.Practical && stores
}

// FencesGlobal reports whether a release at a scope is also a proxy fence for global memory (Y3).
func (p *Program) FencesGlobal(scope protocol.Scope) bool {
	return p.HasShared && p.World.Memory == protocol.Practical && scope <= protocol.GPU
}
