// Package protocol is the vocabulary of Fencepost: a world of ranks, the memory that they share, and threads as
// state machines whose transitions are operations on that memory. It knows nothing of checking.
package protocol

import "errors"

// Protocol is one program to check. Every rank runs Main.
type Protocol struct {
	Name   string
	World  World
	Arrays []*Array
	Main   Body
	// Finish, if set, runs on rank 0 once the program has finished. It may only read and check.
	Finish Body
	// Object, if set, is the sequential model for the operations that Begin and End bracket.
	Object *Object
	// Drafter is set by a harness, for a protocol with tensors or compiled kernels.
	Drafter Drafter
	// Bundled is set by the Drafter, for a draft that has bundles.
	Bundled bool
}

// World describes the machine. The zero value is one rank under PTX.
type World struct {
	PEs      int    `json:"pes"`                 // ranks; 0 means 1
	NodeSize int    `json:"node_size,omitempty"` // ranks with the same pe / NodeSize can address each other's memory; 0 means all
	SMs      int    `json:"sms,omitempty"`       // blocks that a rank can hold at once; 0 means 132 of each kernel
	Memory   Memory `json:"memory,omitempty"`
	// LoosePairing lets a plain wait watch a cell that signals update.
	LoosePairing bool `json:"loose_pairing,omitempty"`
	// Each of these states something that the program counts on. EagerLoading is that a kernel's first launch does not
	// wait for the device (K7), GlobalAtomics that a NIC's atomics and a thread's exclude each other (T10), and
	// BlocksInOrder that a kernel's blocks become resident in the order of their indices (K2).
	EagerLoading  bool `json:"eager_loading,omitempty"`
	GlobalAtomics bool `json:"global_atomics,omitempty"`
	BlocksInOrder bool `json:"blocks_in_order,omitempty"`
	// Blocking lists the streams that synchronize with stream 0, as with CUDA's legacy default stream (Q2).
	Blocking []int64 `json:"blocking,omitempty"`
}

// Memory is a memory model. Each allows fewer executions than the one before it.
type Memory uint8

// The memory models.
const (
	PTX        Memory = iota // what the manual promises
	Practical                // what shipping code that polls with volatile relies on
	Sequential               // threads are sequentially consistent
)

// String returns the model's name in a spec.
func (m Memory) String() string { return nameOf(m, "ptx", "practical", "sc") }

// Object is a sequential specification that finished histories must be linearizable against.
type Object struct {
	Init Value
	// Step applies one operation. An error is a misuse, unless it is ErrLimit. It may be called from several goroutines.
	Step func(state Value, name string, args Value) (next, result Value, err error)
}

// ErrLimit marks the error of an Object's Step that gave up at a limit, which makes the verdict Unknown.
var ErrLimit = errors.New("a limit was reached")

// Value is an immutable state, argument list or result of an Object. Two values are equal when their strings are.
type Value interface{ String() string }

// Verdict is the outcome of a check.
type Verdict string

// The verdicts. All but OK and Unknown are violations.
const (
	OK              Verdict = "ok"
	Race            Verdict = "race"
	Hang            Verdict = "hang"
	Assertion       Verdict = "assertion"
	Misuse          Verdict = "misuse"
	Linearizability Verdict = "linearizability"
	Unknown         Verdict = "unknown"
)

// IsViolation reports whether the verdict comes with a counterexample.
func (v Verdict) IsViolation() bool {
	return v == Race || v == Hang || v == Assertion || v == Misuse || v == Linearizability
}

func nameOf[E ~uint8](e E, names ...string) string {
	if int(e) >= len(names) {
		return "invalid"
	}
	return names[e]
}

// Self tells a thread where it runs. A host thread is thread 0 of 1 in block 0 of 1.
type Self struct {
	PE, PEs         int
	Block, Blocks   int
	Thread, Threads int
	// Cluster is how many blocks its cluster has, and Warp how many lanes a whole warp has.
	Cluster, Warp int
	Device        bool

	// made, if set, collects the actions that a Machine makes in one step.
	made *[]Action
}

// ClusterRank returns the place of the thread's block in its cluster.
func (s Self) ClusterRank() int { return s.Block % max(s.Cluster, 1) }

// Lane returns the thread's place in its warp.
func (s Self) Lane() int { return s.Thread % max(s.Warp, 1) }

// Result is what an operation returns. Truth is 1 or 0.
type Result struct {
	Value  int64
	Values []int64 // of ReadAll and WarpBallot only
}

// Launch describes a kernel or a host thread.
type Launch struct {
	Body        Body  `json:"-"`
	Blocks      int   `json:"blocks,omitempty"`
	Threads     int   `json:"threads,omitempty"`
	Stream      int64 `json:"stream,omitempty"`
	Cooperative bool  `json:"cooperative,omitempty"`
	Early       bool  `json:"early,omitempty"`
	Daemon      bool  `json:"daemon,omitempty"`
	// Cluster is how many blocks form a cluster, and Warp how many threads form a warp. With 0 they are 1 and 32.
	Cluster int `json:"cluster,omitempty"`
	Warp    int `json:"warp,omitempty"`
	// StreamOp marks a built-in library's copy, memset, wait or write. It takes its turn on the stream as a kernel does,
	// but it is no code of the program's: it holds no SM, and there is nothing to load.
	StreamOp bool `json:"stream_op,omitempty"`
}
