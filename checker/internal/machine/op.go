package machine

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Op is one step of a thread: a valid operation, with absolute addresses and wrapped operands. Orders and scopes are
// those in force under the world's memory model (F9, F10). Each family uses these fields:
//
//   - Choice: Value is the bound.
//   - Access reads the buffer range Read, then writes the buffer range Write; either may be empty. It writes what it
//     read, else Values if not nil, else Fill. For a Result of Truth it compares with Fill.
//   - Word accesses Cell, with the operand Value. Second is what CompareAndSet expects.
//   - Ordering: Order and Scope, or PE (-1 for all) and QP.
//   - Async starts a transfer to PE on QP. That reads Read (the thread does, at the call, unless Late), writes that or
//     Values or Fill to Write or Cells, and then applies Modify to Cell. Each part may be missing.
//   - Meeting: Second arrivals fill it, and Value tells it from others of its group. In a warp, Lanes meet, and
//     Fill is the warp's number, and Value and Second are the operands. In a block, Fill is what the thread
//     contributes if it Gathers.
//   - Task: Launch, or the streams or the handle in Value and Second.
//   - Mbarrier acts on Bar. Value is a count or a parity, and Second the cells to expect.
//   - Copying issues a copy from Read to Write or Cells, which pays Bar if there is one. Otherwise Value is the
//     groups that may stay pending, and Second is 1 to wait for reads only.
//   - ProxyFence: Space.
//
// With a Tile, Read and Write are only the hulls of what a copy accesses, and Value is what it pays.
type Op struct {
	scalars
	Values []int64
	Cells  []*Cell
}

type scalars struct {
	// Kind is the call that the spec made. Traits differ from its row's where the call takes several steps, or fails.
	Kind ops.Kind
	ops.Traits
	Order   protocol.Order
	Scope   protocol.Scope
	Compare protocol.Compare
	Space   protocol.Space
	Plain   bool // F11
	// Opaque is true of a meeting that passes on nothing but its result (W1).
	Opaque bool
	// Postponable is true of a relaxed read that may take effect after the steps that follow it (F12).
	Postponable bool
	// Overtakable is true of an add that a queue pair orders only before reads (T5).
	Overtakable bool
	// Unused is true of a read-modify-write whose result makes no difference to its thread.
	Unused bool
	// InWait is as in protocol.Op.
	InWait bool
	// KeepsBlock is true of a copy that its block's shared memory is sure to outlast (X13).
	KeepsBlock bool
	// FeedsWarpgroup is true of a copy whose write a read ByWarpgroup needs no proxy fence for (X13).
	FeedsWarpgroup bool

	PE      int32
	QP      protocol.Optional
	Context string

	Cell          *Cell
	Value, Second int64
	Read, Write   Span
	Fill          int64
	// Pattern is as in protocol.Op.
	Pattern int64

	Combiner *protocol.Combiner
	Tile     *Tile
	Lanes    uint64
	Bar      *Mbarrier
	Team     *Team
	Launch   *Launch
	Call     *Call
	Failure  *protocol.Failure
}

// Equal reports whether two operations have the same effect.
func (op *Op) Equal(other *Op) bool {
	if op.InWait != other.InWait { // a compiler may copy a loop's first lap out of it
		hinted := *op
		hinted.InWait = other.InWait
		return hinted.Equal(other)
	}
	return op.scalars == other.scalars && slices.Equal(op.Values, other.Values) && slices.Equal(op.Cells, other.Cells)
}

// ReadsPlainly reports whether all that an operation does is to read a buffer in a place's own reach, with no transfer to wait for.
func (op *Op) ReadsPlainly(from *Place) bool {
	return op.Family == ops.Access && op.Via == ops.Direct && op.Read.Len > 0 && op.Write.Len == 0 && !op.Probe && !op.Asynchronous &&
		(op.Read.In() == nil || op.Read.In() == from.Shared)
}

// IsMemoryFence reports whether an operation only orders its thread's accesses. It never waits or fails.
func (op *Op) IsMemoryFence() bool { return op.Kind == ops.MemoryFence && op.Family == ops.Ordering }

// Venue tells a meeting from the others that may be going on at once.
type Venue struct {
	Among ops.Group
	// Owner is the block or the kernel whose threads meet, as the caller numbers them.
	Owner int32
	ID    int64
	// Lanes is the mask of a meeting in a warp. ID then says which warp, and which kind of call. All who come to one
	// wait there, so their operations say it too.
	Lanes uint64 `key:"derived"`
}

// Warp returns the number of the warp that meets.
func (v Venue) Warp() int { return int(v.ID >> 8) }

// Venue returns where a thread of the given block and kernel meets the others.
func (op *Op) Venue(block, kernel int32) Venue {
	venue := Venue{Among: op.Among, ID: op.Value}
	switch op.Among {
	case ops.WholeBlock, ops.SomeOfBlock, ops.Warpgroup:
		venue.Owner = block
	case ops.Warp:
		venue.Owner, venue.ID, venue.Lanes = block, op.Fill<<8|int64(op.Kind), op.Lanes
	case ops.WholeGrid:
		venue.Owner = kernel
	case ops.Team:
	}
	return venue
}

// UsesStreams reports whether the operation depends on what other threads of the rank have queued.
func (op *Op) UsesStreams() bool {
	return op.Duty == ops.StartsKernel || op.Duty == ops.AwaitsStream || op.Duty == ops.OrdersStreams
}

// IsPostedGet reports whether the operation is a get_nbi, which few things order (T4, T5).
func (op *Op) IsPostedGet() bool { return op.Gets && op.Via == ops.Posted }

// OnlyReads reports whether a one-sided operation writes nothing on the other rank.
func (op *Op) OnlyReads() bool { return op.Gets || op.IsLoad() }

// IsSendFence reports whether the operation is a fence on a queue pair (T5).
func (op *Op) IsSendFence() bool { return op.Marks && op.QP.Set }

// IsBlind reports whether the operation is a read-modify-write that takes in nothing, and returns nothing (N1).
func (op *Op) IsBlind() bool { return op.Multicast && op.Updates() }

// IsCopy reports whether the operation issues a copy.
func (op *Op) IsCopy() bool { return op.Act == ops.Issues }

// StartsAgent reports whether the operation issues a transfer or a copy, whose accesses are not the thread's.
func (op *Op) StartsAgent() bool { return op.Family == ops.Async || op.IsCopy() }

// Updates reports whether the operation tries a read-modify-write of Cell.
func (op *Op) Updates() bool { return op.Reads && op.Modify != ops.Keep }

// IsAtomic reports whether the operation is the thread's own access to a word, atomic or plain.
func (op *Op) IsAtomic() bool { return op.Family == ops.Word && op.Via == ops.Direct }

// Acquires reports whether the order includes ACQUIRE.
func (op *Op) Acquires() bool { return op.Order != protocol.Relaxed && op.Order != protocol.Release }

// Releases reports whether the order includes RELEASE.
func (op *Op) Releases() bool { return op.Order >= protocol.Release }

// Silent reports whether the operation reads a silent buffer, or is on silent flags. What it writes is then no store
// for P1 to hold back, and carries nothing.
func (op *Op) Silent() bool {
	return op.Cell != nil && op.Cell.Copy.Array.Silent || op.Read.Len > 0 && op.Read.Copy.Array.Silent
}

// IsLoad reports whether the operation reads a flags cell and can never write it.
func (op *Op) IsLoad() bool { return op.Reads && op.Modify == ops.Keep }

// ReadsWord reports whether the thread itself reads Cell, and so goes on by its value. A transfer's add does not count.
func (op *Op) ReadsWord() bool { return op.Reads && op.Via != ops.Posted }

// Touches reports whether the operation, or the transfer that it issues, accesses a cell of flags.
func (op *Op) Touches(cell *Cell) bool { return op.Cell == cell || slices.Contains(op.Cells, cell) }

// Apply returns the value that the operation leaves in its cell, and whether that counts as a write (F3, T7).
func (op *Op) Apply(old int64) (value int64, writes bool) {
	if op.Modify == ops.Keep {
		return old, false
	}
	if op.Cell.IsOpaque(old) || op.Cell.IsOpaque(op.Value) {
		return op.applyOpaque(old)
	}
	switch op.Modify {
	case ops.Keep:
	case ops.Set:
		value = op.Value
	case ops.Add:
		value = op.Cell.Wrap(old + op.Value)
	case ops.Or, ops.Other:
		if op.Combiner != nil {
			value = op.Reduce(op.Cell, old, op.Value)
		} else {
			value = op.Cell.Wrap(op.Kind.Row().Combine(old, op.Value, op.Cell.order()))
		}
	case ops.CompareAndSet:
		if old != op.Second {
			return old, false
		}
		value = op.Value
	}
	return value, value != old || !op.Reads || op.Via == ops.Posted || op.Releases()
}

// Reduce returns what the operation's Combiner, or else addition, makes of a cell's value and an operand.
func (op *Op) Reduce(cell *Cell, old, operand int64) int64 {
	if op.Combiner == nil || cell.IsOpaque(old) || cell.IsOpaque(operand) {
		return cell.Sum(old, operand)
	}
	return cell.Wrap(op.Combiner.Apply(old, cell.Wrap(operand)))
}

// Satisfied reports whether a value of the cell meets the condition of a wait or a test. An opaque one ends the wait,
// and stops its thread.
func (op *Op) Satisfied(value int64) bool {
	if op.Cell.IsOpaque(value) {
		return true
	}
	switch op.Compare {
	case protocol.EQ:
		return value == op.Value
	case protocol.NE:
		return value != op.Value
	case protocol.GT:
		return op.Cell.Less(op.Value, value)
	case protocol.GE:
		return !op.Cell.Less(value, op.Value)
	case protocol.LT:
		return op.Cell.Less(value, op.Value)
	case protocol.LE:
	}
	return !op.Cell.Less(op.Value, value)
}

// Call is an interned begin or end.
type Call struct {
	protocol.Call
	ID    int32
	Begin bool
}

type callKey struct {
	name, value string
	begin       bool
}
