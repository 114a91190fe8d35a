package protocol

import "github.com/fencepost/fencepost/internal/ops"

// This file is the interface between a front end, such as the spec language, and the checker.

// Body is the code of a thread. Implementations must be comparable, and safe for concurrent use.
type Body interface {
	// Start runs the thread up to its first operation.
	Start(self Self) State
	// Function is the same number for bodies that are the same code, whatever their arguments (K7).
	Function() int64
}

// State is a thread paused at an operation. States are immutable, comparable and safe for concurrent use. Two that
// are == must behave alike, and the more often states that behave alike are ==, the smaller the search.
type State interface {
	// Op returns the operation that the thread does next.
	Op() Op
	// Next runs the thread on to its following operation. Engines may try results that no execution gives.
	// It is not called after a return or a failure.
	Next(Result) State
	// Stack says where the operation is, innermost call first. It may be empty.
	Stack() []Frame
}

// Runs is a State that can tell which results make no difference to it. A proof then need not try them one by one.
type Runs interface {
	// NextRun is Next for a result that is one number. Every result from value to last leads to the same State.
	NextRun(value int64) (next State, last int64)
}

// Drafter makes a protocol with tensors or compiled kernels into one that the engines can run: a *draft*. That rests on
// facts about what the threads do, such as which words are flags (X2). A thread that finds one untrue fails with a
// revision, and the check starts again with a new draft.
type Drafter interface {
	// Draft learns the facts from the revisions, and from runs that it asks of rehearse, which says whether to go on. doubt,
	// if not empty, is a revision without which the draft may miss a violation.
	Draft(p *Protocol, revisions []string, rehearse func(*Protocol) bool) (draft *Protocol, doubt string)
}

// WithBundles is the revision that lets a draft have *bundles*: cohorts whose threads each access flags for themselves. The
// engines see such threads only in lockstep. So a violation of that draft is real, but only a proof can show that there is none.
const WithBundles = "bundles"

// WithFewerReads is the revision that has a wgmma read its operands only at its issue and at its wait, as some saved traces
// do. A violation of that draft is real, but it may miss one, so only a replay uses it.
const WithFewerReads = "fewer reads"

// Stripes is the bytes of a tensor from Start to End, of which each thread of a bundle has the next Size. The cells over
// those of the first thread stand for them all.
type Stripes struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	Size  int64 `json:"size"`
}

// Compiled is the Body of a compiled kernel's launch. Only a draft can run it, so it must reach the Drafter unwrapped.
type Compiled interface{ IsCompiled() }

// Cohorts is a Body whose threads each stand for some threads of a compiled kernel.
type Cohorts interface {
	// Threads lists the threads of a block that one stands for, in order. There may be none.
	Threads(thread int) []int
}

// Opaques is a State that can go on from a read of any buffer without being told the values. A proof then need not list them.
type Opaques interface {
	// NextOpaque is Next where Opaque, in this result or an earlier one, stands for any number. The thread fails with
	// Unknown if what it does depends on that number. With trusting, it takes a check of such a number to pass.
	NextOpaque(result Result, trusting bool) State
}

// Ranges is a State that can go on from a load without being told exactly what that returned. A proof then need not try every
// combination of the values of several loads.
type Ranges interface {
	// NextWithin is Next for every number from low to high. Each leads to a state that one of the returned ones stands for: it
	// has the same operation, and with any result its Next stands for the other's. Where that cannot be, Next gives a failure
	// with Unknown. NextWithin returns nil if it cannot tell.
	NextWithin(low, high int64) []State
}

// Frame is one call in a thread's stack.
type Frame struct {
	File     string `json:"file"`
	Line     int    `json:"line"`
	Column   int    `json:"-"`
	Function string `json:"function,omitempty"`
	// Library marks a frame inside a built-in library. Reports point at the first frame without it.
	Library bool `json:"library,omitempty"`
	// Wrapper marks a compiled function in which only this line takes steps, so that its caller's line says more.
	Wrapper bool `json:"wrapper,omitempty"`
}

// Op is one operation. Its kind's row in the table says which fields it uses.
type Op struct {
	Kind    ops.Kind
	Order   Order
	Scope   Scope
	Compare Compare
	Update  Update
	Space   Space

	// PE is the other side of a one-sided call, and QP its queue pair.
	PE, QP Optional
	// Context names an OpenSHMEM context as a spec would spell it. The default one has no name.
	Context string

	Target Ref // the cells accessed, or the destination
	Source Ref
	Signal Ref

	Value int64
	// Second is the expected value of a compare-and-swap, a signal's value, a barrier's count or the other stream.
	Second int64
	// Values, if not nil, takes the place of Value: one for each cell of Target. For a team it lists the ranks, and for a warp the lanes.
	Values []int64

	// Combiner makes the new value in the operations that combine. In a multimem or bulk addition it replaces the sum.
	Combiner *Combiner
	// Unused promises that the thread goes on in the same way whatever the result of this read-modify-write is.
	Unused bool
	// InWait is a hint that a read or a fence is made in a loop that waits, so that how often it is made depends on the schedule.
	InWait bool
	// Pattern is not zero in a bundle's access or launch_dependents. Two accesses to a buffer have the same one only if the
	// threads at each place in the two bundles access the same bytes.
	Pattern int64
	// Pieces are what a tile's copy moves. The slice must never change, and copies of one shape should share it.
	Pieces []Piece

	Launch  *Launch
	Call    *Call
	Failure *Failure
}

// Combiner is the function of a read-modify-write. Two are the same function only if they are the same pointer.
type Combiner struct {
	Name string
	// Apply is given values that are wrapped to the cell's width, and never Opaque. Its result is wrapped in turn.
	Apply func(old, operand int64) int64
	// Commutes promises that any two updates leave the same value in either order.
	Commutes bool
}

// Piece is Len cells that a copy moves from Source.Start+From to Target.Start+To. With From below 0 each gets the
// value ^From, so -1 gives zeros.
type Piece struct{ From, To, Len int64 }

// Call is the start or the end of an operation on the protocol's Object.
type Call struct {
	Name string
	// Value holds the arguments at the start, and the result at the end.
	Value Value
}

// Failure ends a thread with an Assertion, a Misuse or, where a limit stopped it, Unknown.
type Failure struct {
	Verdict Verdict `json:"verdict"`
	Message string  `json:"message"`
	// Revision, if set, takes the place of a verdict; see Drafter.
	Revision string `json:"-"`
}

// Optional is a number that may be left out.
type Optional struct {
	Value int32
	Set   bool
}

// Team reports whether r is a multicast address, and returns the ranks that it lists, if it lists any.
func (r Ref) Team() (ranks []int64, multicast bool) {
	if r.team == "" || r.team == wholeNode {
		return nil, r.team != ""
	}
	return unpackInts(r.team[len(listed):]), true
}
