package value

import (
	"fmt"

	"github.com/fencepost/fencepost/protocol"
)

// Limits on local computation. The first two hold between one operation and the next, and for the top level.
const (
	MaxSteps      = 50_000_000
	MaxAllocation = 128 << 20 // bytes
	MaxLength     = 1 << 20   // elements of a container, or bytes of a string
	MaxNesting    = 1000      // values inside values
	MaxIntBits    = 4096
	// MaxRewritten bounds the items of a container that is copied whole at every operation. One that grew for ever
	// would take hours to reach MaxLength.
	MaxRewritten = 1 << 14
)

const (
	valueSize  = 16
	objectSize = 96
)

// Failure is what the package panics with.
type Failure struct {
	Verdict protocol.Verdict
	Message string
	// Endless marks the limit that a loop which never ends runs into.
	Endless bool
	// Elsewhere, if set, is the whole of a mistake that lies in a file that the top level has read.
	Elsewhere error
}

// Misuse stops the spec for a mistake.
func Misuse(format string, args ...any) {
	panic(&Failure{Verdict: protocol.Misuse, Message: fmt.Sprintf(format, args...)})
}

// Limit stops the spec at a limit.
func Limit(format string, args ...any) {
	panic(&Failure{Verdict: protocol.Unknown, Message: fmt.Sprintf(format, args...)})
}

// Catch runs f, and returns the Failure that stopped it, if any.
func Catch(f func()) (failure *Failure) {
	defer func() {
		if cause := recover(); cause != nil {
			var ours bool
			if failure, ours = cause.(*Failure); !ours {
				panic(cause)
			}
		}
	}()
	f()
	return nil
}

// Meter counts the work and the memory of a computation, and stops it at the limits.
type Meter struct {
	// Wary is set if a value may be ANY.
	Wary bool
	// Trusting lets ANY be compared, checked and stored in a buffer, as if none of that could fail.
	Trusting bool

	steps, bytes int64
	// kept is what the last Recount found.
	kept int64
	// firstSteps and firstBytes count as used from the start.
	firstSteps, firstBytes int64
}

// Impatient returns a Meter that has only one of so many parts of the allowance left.
func Impatient(parts int64) Meter {
	steps, bytes := MaxSteps-MaxSteps/parts, MaxAllocation-MaxAllocation/parts
	return Meter{steps: steps, firstSteps: steps, bytes: bytes, kept: bytes, firstBytes: bytes}
}

// Costly reports whether a good part of the allowance is used.
func (m *Meter) Costly() bool { return m.steps > MaxSteps/16 || m.bytes > MaxAllocation/16 }

// Work counts steps.
func (m *Meter) Work(steps int) {
	if m.steps += int64(steps); m.steps > MaxSteps {
		outOfSteps()
	}
}

// Allocate counts bytes that are about to be allocated.
func (m *Meter) Allocate(bytes int) {
	if m.bytes += int64(bytes); m.bytes > MaxAllocation {
		Limit("local values take too much memory: the limit is %d MiB", MaxAllocation>>20)
	}
}

// Late reports whether half of the steps are used.
func (m *Meter) Late() bool { return 2*m.steps > MaxSteps+m.firstSteps }

// Littered reports whether enough has been allocated to be worth a Recount.
func (m *Meter) Littered() bool { return 8*(m.bytes-m.kept) > MaxAllocation-m.firstBytes }

// Recount forgets the memory that the roots can no longer reach.
func (e *Encoder) Recount(m *Meter, roots ...[]Value) {
	e.Reset()
	m.bytes = m.firstBytes
	for len(roots) > 0 {
		items := roots[len(roots)-1]
		roots = roots[:len(roots)-1]
		m.Work(len(items) / 8)
		for _, item := range items {
			if o := item.o; o != nil && o.id == 0 && !o.frozen && o.mark != e.mark {
				o.mark = e.mark
				m.bytes += int64(objectSize + len(o.text) + valueSize*len(o.items)*(2*o.stride()-1))
				if roots = append(roots, o.items); o.seal != nil && o.seal.id == 0 {
					roots = append(roots, o.seal.items)
				}
			}
		}
	}
	m.kept = m.bytes
}

//go:noinline
func outOfSteps() {
	message := fmt.Sprintf("the limit of local computation is %d steps", MaxSteps)
	panic(&Failure{Verdict: protocol.Unknown, Message: message, Endless: true})
}

// CheckLength stops the spec if a value would be too long.
func CheckLength(n int64) {
	if n > MaxLength {
		Limit("a value is too large: the limit is %d elements, or bytes of a string", MaxLength)
	}
}

// Room returns an empty slice with room for the items of a new value.
func (m *Meter) Room(n int64) []Value {
	CheckLength(n)
	m.Allocate(objectSize + int(n)*valueSize)
	m.Work(8 + int(n)/2)
	return make([]Value, 0, n)
}

// New returns a value with a copy of items.
func (m *Meter) New(kind Kind, items ...Value) Value {
	return Of(kind, append(m.Room(int64(len(items))), items...)...)
}

func (m *Meter) reserveText(n int64) {
	CheckLength(n)
	m.Allocate(objectSize + int(n))
	m.Work(4 + int(n)/16)
}

// NewString returns a string, and counts it.
func (m *Meter) NewString(s string) Value {
	m.reserveText(int64(len(s)))
	return OfString(s)
}

// Descend returns the depth of the parts of a value, and stops the spec if that is too deep.
func Descend(depth int) int {
	if depth >= MaxNesting {
		Limit("a value contains itself or is nested too deeply: the limit is %d levels", MaxNesting)
	}
	return depth + 1
}
