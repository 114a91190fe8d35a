// Package record runs a program once, quickly, and keeps what happened. Threads take turns, every load reads the newest
// value, and transfers land at once. It tracks no views, so it finds no races: it lists the pairs that must be ordered.
package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

// Thread is a thread of the program, or stands for a kernel so that its end has a place in a clock.
type Thread struct {
	Name model.Agent
	// Founder is the first thread of its line. A kernel's thread continues the line of the one with its number in an
	// earlier kernel of the stream, unless it may start early. It starts by knowing and releasing all that that one did (K1),
	// so the two can share a place in clocks, and chains and channels. Otherwise cost would grow with the square of the launches.
	Founder int32
	// Home identifies its block. A host thread is a block of its own.
	Home int32
	// Cluster is the Home of its cluster's first block.
	Cluster int32
	// Kernel is nil on the host.
	Kernel *Kernel
	// Tail is set for a stand-in, which has the name of the thread that it stands in for.
	Tail *Tail
	// Spawned and Returned are zero if that has not happened.
	Spawned, Returned Time
	// Optional is true of a daemon, and of all that one starts: the program may finish without them (K4).
	Daemon, Optional bool

	replace func(model.Agent, machine.Thread) machine.Thread
}

// Kernel is one launch.
type Kernel struct {
	Launch *machine.Launch
	// Self is the Thread that stands for it. Its threads follow that one, once it has started.
	Self int32
	// Ahead is the kernel before it on its stream, if it is early and so may start before that has ended (K6).
	Ahead *Kernel
	// After lists the kernels that end before it starts in the run. All but Ahead must.
	After                    []*Kernel
	Launched, Started, Ended Time
	// Loads is true of the first launch of a function on a rank (K7).
	Loads bool

	// Blocks is filled in once it has started.
	Blocks []*Block
	Tails  []*Tail

	index, running, unended int32
	followers               []*Kernel
	// queue holds the threads of each cluster that is not resident yet, and admitted the start of the last that is.
	queue    [][]*runner
	admitted Time
	// places counts those that are free, and freed lists the returns that have made them so.
	places int
	freed  []Time
}

// Barrier is one passage of any kind of barrier.
type Barrier struct {
	Arrivals []Time
	// Waiters lists the threads that it wakes.
	Waiters []int32
	// Previous is the passage before it, if the schedule could change who takes part in which.
	Previous *Barrier
	Passed   Time
	// Opaque is true if it passes on no view (W1). Split is true of the cluster's barrier, which has no Waiters.
	Opaque, Split bool

	index    int32
	count    int64
	sleepers []*runner
	operands []machine.Op // of the Waiters in a warp
	// contributions are those of the Waiters that gather in a block.
	contributions []contribution
}

// Transfer is a put, a get_nbi, a signal, a remote atomic that does not block, or a copy.
type Transfer struct {
	// It has one of these.
	Channel *Channel
	Copy    *Copy
	Issue   Time
	// Ordinal is its place among its thread's transfers.
	Ordinal int32
	// Fences counts its line's earlier calls of fence, and of quiet for every rank, in the default context.
	Fences int32
	// SendFences counts those on its queue pair.
	SendFences int32
}

// Channel is the transfers of one line of threads to one rank on one queue pair, with gets, and adds that may be
// overtaken (T5), apart from the others.
type Channel struct {
	Thread, To        int32
	QP                protocol.Optional
	Context           Context
	Gets, Overtakable bool
	// Crosses is true if its puts come from another node, as P2 means it.
	Crosses bool
	// sibling numbers an older channel of the same line to the same rank, among those of its own rank, from 1.
	sibling   int32
	Transfers []*Transfer
}

// Sending is an entry of a list of puts, newest first.
type Sending struct {
	By    *Transfer
	Older int32
}

// Refusal is something that the argument does not cover.
type Refusal struct {
	// At is the state of the thread that does it.
	At     machine.Thread
	Reason string
}

// Run is the record. Apart from Refusal and Stopped, it means nothing if one of those is set.
type Run struct {
	Program *machine.Program
	Events  List[Event]
	Threads []*Thread
	// Conflicts are in the order of their later accesses.
	Conflicts Conflicts
	Sendings  List[Sending]

	// Accesses counts the reads and writes of a range or of a word, and CellsAccessed the cells that those cover.
	Accesses, CellsAccessed int64

	// Chains counts the chains of writes, whose IDs are dense.
	Chains    int32
	Cells     []*Cell
	Writes    Table[Write]
	Transfers Table[Transfer]
	Barriers  []*Barrier
	Mbarriers []*Mbarrier
	Kernels   []*Kernel
	Tails     []*Tail
	Awaited   [][]*Kernel
	// Channels lists each rank's channels.
	Channels [][]*Channel
	// FinalReads lists the loads of flags that the protocol's Finish made.
	FinalReads  []FinalRead
	FinalWrites []FinalWrite

	// HostPublishes says that a host thread writes flags itself, and CopiesStore that a copy makes a store (C6).
	HostPublishes, CopiesStore bool
	// Reached lists the events of Plan.Until that happened.
	Reached []Time
	// Failure is the first operation that failed, or zero. The other threads go on.
	Failure Time
	// Finished says that all threads but daemons returned, and FinishFails that the protocol's Finish then did not. Stuck says that
	// some thread did not return, though none failed.
	Finished, FinishFails, Stuck bool
	// Blocked is the state of a thread that never returned, if there is one.
	Blocked machine.Thread
	Refusal *Refusal
	// Stopped says that the context ended, that the run reached its limit of events, or that Plan.Suspect ended it.
	Stopped bool

	// Exact and Choices are as in the plan, and Picks lists the split choices that were made.
	Exact   map[*protocol.Array]bool
	Choices Choices
	Picks   []Pick
	// Counters is as in the plan too.
	Counters map[*machine.Cell]bool
	// So is Steady, though a rehearsal always has it. ending then has the buffers as the run left them.
	Steady bool
	ending *recorder

	causes   List[cause]
	contexts []string
	patterns map[Time]int64
	states   List[machine.Thread]
	slabs    slabs
	samples  []machine.Op
	lists    [][]int64
	numbers  List[int64]
	toward   []map[int32][]*Channel
	replayed map[int32]replayed // by thread
	stores   List[store]
	storers  map[Route][]*Storer
}

// Context numbers an OpenSHMEM context. The default one is 0.
type Context int32

// ContextOf returns the context of an operation.
func (r *Run) ContextOf(op *machine.Op) Context {
	if op.Context == "" {
		return 0
	}
	if !slices.Contains(r.contexts, op.Context) {
		r.contexts = append(r.contexts, op.Context)
	}
	return Context(1 + slices.Index(r.contexts, op.Context))
}

// FinalRead is a load by the protocol's Finish.
type FinalRead struct {
	At   machine.Thread
	Cell *Cell
}

// cause says that an event could not have happened as it did without an earlier one.
type cause struct{ event, earlier Time }

// TransferAt returns the transfer that took a step, or nil if the event is not a transfer's.
func (r *Run) TransferAt(time Time) *Transfer {
	switch e := r.Events.At(time); e.Kind {
	case SourceRead, Landing:
		return r.Transfers.At(e.Ref)
	case FlagLanding:
		return r.Writes.At(e.Ref).Transfer
	default:
		return nil
	}
}
