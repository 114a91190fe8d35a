package run

import (
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// Externs gives a meaning to a function that a file only declares. It returns nil for one that has none (X12).
type Externs func(symbol string) *Function

// Function is the meaning of an undefined function. It has either Compute or Start.
type Function struct {
	// Group says who calls it together. A warp or a block meets, one thread makes the call, they meet again, and the
	// result is 0 (X11).
	Group lower.Group
	// Compute gives the result of a function that takes no step.
	Compute func(self protocol.Self, args []Argument) (int64, *protocol.Failure)
	// Start runs the function up to its first operation. It ends at an operation Return, whose Value is the result. If
	// that has Values, they are bytes to store at the Local argument whose index is Second. The State must be comparable.
	Start func(self protocol.Self, args []Argument) protocol.State
	// Receptive is true of a function that only orders or waits, and tells other threads nothing: a fence, a quiet, or a
	// wait for one word. Threads that call it alike and ignore its result may then do so as one.
	Receptive bool
}

// Argument is one argument of a call. It is comparable.
type Argument struct {
	// Value has Size bytes, sign-extended. It may be protocol.Opaque.
	Value int64
	Size  int
	// Bytes refers to the bytes from there to the end of a tensor or a shared variable, if Value points into one.
	Bytes protocol.Ref
	// Local holds the bytes from there on, if Value points into the thread's local memory, up to the first that is opaque.
	Local   string
	IsLocal bool
}
