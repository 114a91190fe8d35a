// Package lower turns an entry, and all that it can call, into compact code: a few kinds of instruction over numbered
// registers, with the registers that are live at each, and with the loops that wait. It gives an instruction that it does
// not wholly know the kind Unmodelled, so that nothing is skipped (X12).
package lower

import (
	"sync/atomic"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// The windows of the generic address space. Global addresses lie above them all. An address in the constant or the
// parameter space is the generic one, and one in the shared or the local space is the offset in its window.
const (
	WindowBits = 40

	SharedWindow    = 1 << WindowBits
	LocalWindow     = 2 << WindowBits
	ConstantWindow  = 3 << WindowBits
	ParameterWindow = 4 << WindowBits
	FunctionWindow  = 5 << WindowBits

	// BlockShift places a block's rank in its cluster, plus one, in a shared address. With 0 there the block is the thread's own.
	BlockShift = 24
	// FirstOffset is where shared and local memory begin, so that no variable is at null.
	FirstOffset = 1024
	// TensorMapWords is the size of a CUtensorMap, in registers.
	TensorMapWords = 16
)

// Program is an entry with what it can reach.
type Program struct {
	Module *parse.Module
	// Functions begins with the entry.
	Functions []*Function
	// Variables are the global and constant ones.
	Variables []*parse.Variable
	// Shared is in the order of the offsets, and ends with the dynamic memory if the code names that.
	Shared []SharedVariable
	// Externals lists the undefined functions that it calls.
	Externals []string
	// Loops lists those that the runner treats specially.
	Loops []*Loop
	// NumbersBarriers is true if a barrier without a count may have another number than 0.
	NumbersBarriers bool
	// CopyKinds is the word of the entry's frame in which the runner notes how a thread's cp.async complete. It is -1 unless
	// the code has cp.async.mbarrier.arrive.
	CopyKinds int64
	// ByAddress finds a function from the offset of its address in FunctionWindow.
	ByAddress map[uint64]*Function
}

// SharedVariable is a variable's place in shared memory.
type SharedVariable struct {
	*parse.Variable
	Offset uint64
	// Reserved is true of the memory that CUDA keeps for cooperative groups.
	Dynamic, Reserved bool
}

// Function is a defined function.
type Function struct {
	Source *parse.Function
	Index  int
	Code   []Instruction
	// Registers counts them. A parameter or a result takes one for every eight bytes.
	Registers       int
	Params, Results []Register
	// LocalBytes is the size of its frame in local memory, a multiple of 16.
	LocalBytes int64

	blocks  []block
	blockOf []int32
	live    []atomic.Pointer[[]Register]
}

// Register numbers a function's registers. None takes a result that nothing uses.
type Register = int32

const None Register = -1

// Dest is a register that an instruction writes, with its declared width.
type Dest struct {
	Register Register
	Bits     uint8
}

// Operand is a value that an instruction reads.
type Operand struct {
	Kind OperandKind
	// Not inverts a predicate.
	Not   bool
	Index int32
	Value uint64
}

type OperandKind uint8

const (
	Constant   OperandKind = iota // Value
	InRegister                    // the register Index
	Undefined                     // an opaque value (X6)
	OfThread                      // the Special register Index
	InVariable                    // the address of Program.Variables[Index], plus Value
	InFrame                       // the local address of the function's frame, plus Value
)

// Special is a register that tells a thread where it runs. Those with a dimension are followed by their y and z.
type Special int32

const (
	ThreadID Special = iota * 3
	BlockSize
	BlockID
	GridSize
	ClusterID
	ClustersInGrid
	BlockInCluster
	ClusterSize
	LaneID
	WarpID
	RankInCluster
	BlocksInCluster
	LanesEqual
	LanesBelow
	LanesUpTo
	LanesAbove
	LanesFrom
	Clock
	DynamicShared
	TotalShared
	WorkspaceHigh
	WorkspaceLow
)

// DiffersByThread reports whether the threads of a block may read different values.
func (s Special) DiffersByThread() bool {
	return s/3 == ThreadID/3 || s >= LaneID && s <= WarpID || s >= LanesEqual && s <= LanesFrom
}

// Kind tells instructions apart. The comments name the Sources in order, and the other fields that matter.
type Kind uint8

const (
	// These only compute, and may be left out if nothing uses their results.
	Nop     Kind = iota
	Move         // a value
	Select       // two values and a predicate
	Compute      // the sources of Operation, which may have a second Dest
	Extract      // a value, of which it takes Size bytes from Offset
	Insert       // a value, and the Size bytes to put in it at Offset

	Branch // to Target
	Switch // an index into Targets
	Call   // a function's address, then its arguments
	Return
	Exit
	Trap
	Assert     // the arguments of __assertfail
	Print      // vprintf, which does nothing
	External   // the arguments of Program.Externals[Target], whose sizes are in Sizes
	Unmodelled // Reason says what is not

	Load        // an address; each Dest is an element
	Store       // an address, then the elements
	Atomic      // an address, the expected value if Op compares, then the elements
	MultimemSum // an address; each Dest is an element, combined over the ranks by Combiner
	Order       // Op, which orders or waits and tells other threads nothing, with Offset as its value

	Barrier  // its number, its count or 0, and a predicate if Mode reduces
	Meet     // a mask of lanes, then what Mode needs
	Mbarrier // an address, a count or a parity, and the bytes to expect

	AsyncCopy  // the destination, the source, and how many of its Size bytes to read
	AsyncStore // the destination, an mbarrier, then the elements
	// CompleteCopies comes before a wait for groups of cp.async, or else stands for cp.async.mbarrier.arrive and has its mbarrier.
	CompleteCopies
	BulkCopy   // the destination, the source, the size, an mbarrier or 0, and a mask of blocks or 0
	TensorCopy // the shared address, 0, 0, an mbarrier or 0, a mask of blocks or 0, the map's TensorMapWords, then coordinates
	MMA        // a descriptor for each of Tiles
	MMACommit
	MMAWait // Offset groups may stay pending
)

// Group says who takes part in a call or a meeting.
type Group uint8

const (
	Alone Group = iota
	Warp
	Block
)

// Space is where an address points.
type Space uint8

const (
	Generic Space = iota
	Global
	Shared
	Local
)

// Mode says what a meeting computes.
type Mode uint8

const (
	Sync          Mode = iota // nothing
	Arrive                    // nothing, and the thread does not wait
	Converge                  // nothing, and it passes on as little as a shuffle
	All                       // over a predicate
	Any                       //
	Uniform                   //
	Count                     //
	Ballot                    //
	ShuffleUp                 // a value, a lane or a distance, and the bounds
	ShuffleDown               //
	ShuffleXor                //
	ShuffleIndex              //
	MatchAny                  // a value
	MatchAll                  //
	Reduce                    // a value, by Combiner
	Elect                     //
	MatrixRows                // a row's address; each Dest is the address of what the lane moves
	MatrixColumns             // the same for a transposed matrix, with two Dests for each
	EnterCall                 // the arguments of a call that the group makes together
	LeaveCall                 //
)

// Tile is one operand of a wgmma: Rows rows of 32 bytes, or the transpose of that.
type Tile struct {
	Rows       int
	Transposed bool
}

// Instruction is one step of the code.
type Instruction struct {
	Kind    Kind
	Guard   Operand
	Dests   []Dest
	Sources []Operand

	Operation *alu.Operation
	// Absorbs is the byte of a source that decides that byte of the result by itself, if HasAbsorber: 0 for and.
	Absorbs     uint8
	HasAbsorber bool

	// Size is the bytes of an element, and Offset is added to an address.
	Size   int64
	Offset int64
	Signed bool
	Space  Space

	Op       ops.Kind
	Order    protocol.Order
	Scope    protocol.Scope
	Proxy    protocol.Space
	Combiner *protocol.Combiner
	// Strong is false of a plain access (X2). Invariant marks ld.global.nc, and Uncached its L1::no_allocate (X5).
	Strong, Invariant, Uncached bool
	// Multimem marks an access that needs a multicast address, ReadsOnly a wait for the reads of copies, and Stores a copy
	// from shared memory.
	Multimem, ReadsOnly, Stores bool
	// Ignored has the bits of an atomic's result that make no difference.
	Ignored uint64
	// Widens is true of a sum over ranks that accumulates halves as f32, in the format that Element names.
	Widens  bool
	Element string

	Mode Mode
	// Group is that of an External, and of the meetings round it.
	Group Group
	Tiles []Tile
	Sizes []int

	// Target is a place in the code, and Join the first that every path from a branch comes to, or -1.
	Target, Join int32
	Targets      []int32
	Reason       string

	// Heads is set on the first instruction of a loop that has counters (X8), or loads that are Kept.
	Heads *Loop
	Kept  *Kept
	// Relays is set on the poll and on the barrier of a loop in which a block waits together.
	Relays *Loop
	// Retries is set on the vote of a loop that ends when each thread of a warp or a block has seen what it wants.
	Retries *Loop
	// ForPrint marks a store to the buffer of a printf.
	ForPrint bool
	// Polls is true of a read in a loop that the value decides, and Converges if that loop only waits and keeps nothing of it.
	Polls, Converges bool
	// InWait is true of every load, atomic and fence in a loop that a strong read may end, and that has no loop within it.
	InWait bool

	Source *parse.Instruction
}

// Pure reports whether the instruction only computes.
func (in *Instruction) Pure() bool { return in.Kind <= Insert }

// Compares reports whether it is a compare-and-swap.
func (in *Instruction) Compares() bool { return in.Op == ops.AtomicCAS }

// Guarded reports whether it has a predicate.
func (in *Instruction) Guarded() bool { return in.Guard.Kind != Constant || in.Guard.Value == 0 }

func constant(value uint64) Operand { return Operand{Value: value} }

func inRegister(r Register) Operand { return Operand{Kind: InRegister, Index: r} }
