// Package ops is the table of operations. A row says how an operation is called and what it does, in terms of a few
// families and traits. The front ends, the model, the engines, traces and tune all go by the row, never by the name.
package ops

import "slices"

// DefaultWarp is how many lanes a warp has, unless its launch says otherwise.
const DefaultWarp = 32

// Row describes an operation.
type Row struct {
	Name     string
	Operands []Operand
	// Orders names the orders that it may be given, the weakest first.
	Orders []string
	// Narrow limits its scope to BLOCK or CLUSTER. The defaults are then BLOCK and the strongest order.
	Narrow bool
	Where  Where
	// Compiled is true of an operation that only compiled kernels make. Neither the spec language nor the Go API has it.
	Compiled bool
	Traits
	// Combine gives a cell's new value, where Modify is Or or Other. less orders two values of the cell.
	Combine func(old, operand int64, less func(a, b int64) bool) int64
	// Commutes is true if any two such updates leave the same value in either order.
	Commutes bool
}

// Traits is what an operation does.
type Traits struct {
	Family Family
	Result Result
	Via    Via
	Modify Modify
	Among  Group
	Duty   Duty
	Pairs  Pairing
	Act    Act
	Groups Groups

	Reads   bool // it reads the old value of a word
	Writes  bool // it writes its target range
	Waits   bool // it blocks until a word compares true, or until a meeting is full
	Library bool // it is a library's load, which never reads past a transfer's write (T9)
	Signals bool // its write to a word is a signal update
	Late    bool // the transfer reads its own source
	Gets    bool // the data comes from the other rank
	Probe   bool // the access is checked for a race, and not made
	// Unflushed is true of a get whose data needs a flush as a put's does (P2).
	Unflushed bool
	// Marks orders earlier transfers before later ones (T4, T5), and Completes waits for them (T6). A meeting that
	// completes does that first, as a step of its own.
	Marks, Completes bool
	AllStreams       bool
	// Asynchronous is true if its accesses to buffers go through the asynchronous proxy (Y1).
	Asynchronous bool
	// Multicast is true if it makes its access on each rank of a team (N1). Each is lowered to a step of its own.
	Multicast bool
	// Reduces is true of a copy that adds to flags (C5).
	Reduces bool
	// Combines is true if the call's Combiner makes the word's new value.
	Combines bool
	// Gathers is true of a meeting that gives each member the contributions of all.
	Gathers bool
	// Invariant is true of a read of data that must not change while its kernel runs (X5).
	Invariant bool
	// Tiled is true of a copy that moves the call's Pieces, and not the whole of its ranges.
	Tiled bool
	// ByWarpgroup is true of a read that a meeting of its Warpgroup passes on (X13).
	ByWarpgroup bool
	// Drops is true of an arrival at an mbarrier that the later phases do without (X13).
	Drops bool
}

// Family groups the operations that share their rules. An engine refuses a family that it has no case for.
type Family uint8

const (
	Exit           Family = iota // the thread has ended
	Failure                      // the thread fails a check, breaks a contract or meets a limit
	Choice                       // the result is any number below a bound
	Access                       // it reads a range of a buffer, writes one, or both
	Word                         // it loads, stores or updates one cell of flags
	Ordering                     // it orders the thread's accesses or transfers
	Async                        // it issues a transfer, which takes steps of its own
	Meeting                      // threads wait for each other, and share their views
	Task                         // it starts, orders or waits for kernels and threads
	History                      // it begins or ends an operation on the protocol's object
	Mbarrier                     // it initializes, updates or watches an mbarrier
	ClusterBarrier               // it is one half of the cluster's barrier, or both
	Copying                      // it issues a copy, which takes steps of its own, or it groups or waits for copies
	ProxyFence                   // it fences generic accesses for the asynchronous proxy
)

// Via says who makes an access.
type Via uint8

const (
	Direct   Via = iota // the thread
	Blocking            // a transfer, while the thread waits (T7)
	Posted              // a transfer, while the thread goes on (T1)
)

// Modify is how an operation makes a word's new value from its old one. Engines reason about the algebra of the first
// few, and treat Other by trying it.
type Modify uint8

const (
	Keep Modify = iota
	Set
	Add
	CompareAndSet
	Or
	Other
)

// Group says who takes part in a meeting.
type Group uint8

const (
	WholeBlock  Group = iota + 1 // the threads of a block that have not returned (K3)
	SomeOfBlock                  // as many threads of a block as the call says (K5)
	WholeGrid                    // all the threads of a cooperative kernel
	Team                         // one thread from each of some ranks
	Warp                         // some lanes of a warp that have not returned (W1)
	Warpgroup                    // threads of a block that pass on only their own reads for a tensor core (X13)
)

// Act is what an operation of the families Mbarrier, ClusterBarrier and Copying does.
type Act uint8

const (
	Initializes Act = iota + 1
	PublishesInits
	Arrives
	Expects
	Watches // it waits for the end of a phase if Waits is set, and otherwise tests for it
	ArrivesAndWatches
	Issues
	Commits
	Drains // it waits for groups of copies
	Invalidates
)

// Groups tells a thread's two series of groups of copies apart (C3).
type Groups uint8

const (
	BulkGroups Groups = iota + 1
	AsyncGroups
)

// Duty is what an operation of the family Task does.
type Duty uint8

const (
	StartsKernel Duty = iota + 1
	AwaitsStream
	OrdersStreams
	StartsThread
	AwaitsThread
	TriggersNext   // it lets an early kernel start (K6)
	AwaitsPrevious // it waits for the kernel that an early one follows
)

// Pairing is the kind of write that a wait is meant for (M1, M2).
type Pairing uint8

const (
	WithSignals Pairing = iota + 1
	WithOtherWrites
)

// Result is what an operation returns.
type Result uint8

const (
	Nothing Result = iota
	Number
	List
	Truth
	Handle
)

// Where says who may call an operation.
type Where uint8

const (
	AnyThread Where = iota
	AlsoFinish
	HostOnly
	DeviceOnly
	// LibraryOnly is any thread, from a built-in library's code.
	LibraryOnly
)

// Operand is a parameter of an operation. Its name ends in "?" if it may be left out.
type Operand struct {
	Name string
	Role Role
}

// Role says what an operand may be, and which field of protocol.Op it fills.
type Role uint8

const (
	Target      Role = iota // Target
	Origin                  // Source
	SignalCell              // Signal
	Filling                 // Value, or Values with one for each cell
	Data                    // a Filling or an Origin
	CellValue               // Value, which wraps as the target's cells do
	Expected                // Second, likewise
	SignalValue             // Second, likewise
	First                   // Value
	Second                  // Second
	Thread                  // Value: a handle
	Rank                    // PE
	QueuePair               // QP
	Ranks                   // Values, with Value to tell teams of the same ranks apart
	Order                   // Order
	Scope                   // Scope
	Comparison              // Compare
	Update                  // Update
	Code                    // Launch
	Call                    // Call
	Context                 // Context
	Count                   // Value, which is 1 if left out
	Condition               // Value: 1 or 0
	Switch                  // Second: 1 or 0
	Releasing               // Order: RELEASE unless it is false
	Lanes                   // Values
	Space                   // Space
	PaidBar                 // Signal, if it is given
)

// Position returns the index of the operand with a role, or -1.
func (r *Row) Position(role Role) int {
	return slices.IndexFunc(r.Operands, func(o Operand) bool { return o.Role == role })
}

// Takes reports whether the operation has an operand with a role.
func (r *Row) Takes(role Role) bool { return r.Position(role) >= 0 }

// Row returns the kind's row. That of a number which is no kind has no name.
func (k Kind) Row() *Row { return &Table[k] }

// String returns the operation's name in a spec.
func (k Kind) String() string { return Table[k].Name }

// Kinds lists the operations.
func Kinds() (kinds []Kind) {
	for k := range Table {
		if Table[k].Name != "" {
			kinds = append(kinds, Kind(k))
		}
	}
	return kinds
}

// Constant is an order, a scope or their kin in package protocol, which this package lies below.
type Constant interface {
	~uint8
	String() string
}

// OrdersOf returns the orders that an operation may be given.
func OrdersOf[O Constant](k Kind) (orders []O) {
	for order := O(0); len(orders) < len(k.Row().Orders); order++ {
		if slices.Contains(k.Row().Orders, order.String()) {
			orders = append(orders, order)
		}
	}
	return orders
}
