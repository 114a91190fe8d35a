package record

import "github.com/fencepost/fencepost/internal/ops"

// Time numbers the events of a run from 1. Zero is before them all.
type Time = int32

// Kind tells events apart. The comment beside each says what Event.Ref is.
type Kind uint8

// The kinds of event.
const (
	// Operation is a thread's step that is no load, or its return. Ref is the index of its write, transfer, barrier,
	// kernel, mbarrier or other thread, or for a stream_sync of its list in Run.Awaited. For a read by a warpgroup it is one
	// more than the index of the barrier that passes it on, if any does.
	Operation Kind = iota + 1
	// Load is a read of flags that writes nothing and moves the thread on, or a free choice. Ref is the cell's index.
	Load
	SourceRead  // the transfer
	Landing     // the transfer, which writes a buffer
	FlagLanding // the write
	BarrierPass // the barrier
	KernelStart // the kernel
	BlockStart  // the block's number
	KernelEnd   // the kernel
	TailStart   // the tail
	// Idle is the poll that a daemon is left in. It comes after all the other kinds.
	Idle
)

// Event is one thing that happened. A run has millions, so it is packed.
type Event struct {
	// Thread made the step or issued the transfer. For a kernel's events it is the kernel's own.
	Thread int32
	Ref    int32
	// previous is the step before it of the same thread or transfer. kept numbers its state in Run.states, if that is kept.
	// Below 0 it numbers its operation in Run.samples.
	previous Time
	kept     int32
	// result is for Run.ResultOf.
	result int32
	Kind   Kind
	// These are the traits of an Operation or a Load that most events are told apart by.
	Family ops.Family
	traits traits
}

// traits has a Via in its first two bits, a Group in the next four, and then these.
type traits uint16

const (
	stores traits = 1 << (6 + iota)
	visits
	invariantRead
	warpgroupRead
	inNumbers // the result is a number in Run.numbers
	inLists   // it is an index into Run.lists
	repeated  // it is given Ref times
)

func traitsOf(via ops.Via, among ops.Group) traits { return traits(via) | traits(among)<<2 }

// Via is that of the operation.
func (e *Event) Via() ops.Via { return ops.Via(e.traits & 3) }

// Among is that of the operation.
func (e *Event) Among() ops.Group { return ops.Group(e.traits >> 2 & 15) }

// Stores reports whether an Access wrote.
func (e *Event) Stores() bool { return e.traits&stores != 0 }

// Visits reports whether the operation names another block's shared memory.
func (e *Event) Visits() bool { return e.traits&visits != 0 }

// IsInvariantRead is true of a read that X5 covers.
func (e *Event) IsInvariantRead() bool { return e.traits&invariantRead != 0 }

// IsWarpgroupRead is true of a read that X13 covers.
func (e *Event) IsWarpgroupRead() bool { return e.traits&warpgroupRead != 0 }
