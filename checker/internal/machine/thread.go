package machine

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Place is where a thread runs, and in what role.
type Place struct {
	protocol.Self
	Daemon      bool
	Cooperative bool
	Finisher    bool
	// Shared is its block's memory, in a program that has any. It also tells spawned threads apart there.
	Shared  *SharedMemory
	program *Program
	// origin is the call by which a library started the thread, which has no line of the user's in its own stack.
	origin *protocol.Frame
}

// Thread is a local state: comparable, immutable, and not memoized. An operation that takes several steps (a plain
// access to a range of flags, barrier_all) passes through one Thread for each.
type Thread struct {
	state protocol.State
	place *Place
	// gathered holds the values that the earlier parts of the operation read.
	gathered string
	part     int32
	history
}

// history is what the contracts of a thread's later operations depend on.
type history struct {
	// started counts its launches and spawns, in a program with shared memory.
	started uint16
	// calling is true between begin and end, and arrived between the halves of the cluster's barrier.
	calling, arrived bool
}

// Place says where the thread runs.
func (t Thread) Place() *Place { return t.place }

// Stack says where in the spec the operation is, innermost call first.
func (t Thread) Stack() []protocol.Frame {
	stack := t.state.Stack()
	if t.place.origin == nil || t.place.origin.File == "" {
		return stack
	}
	return append(slices.Clip(stack), *t.place.origin)
}

func (t Thread) inLibrary() bool {
	stack := t.state.Stack()
	return len(stack) > 0 && stack[0].Library
}

// Written returns the whole operation as the spec gave it.
func (t Thread) Written() protocol.Op { return t.state.Op() }

// Op returns the thread's next primitive. An operation that breaks its contract becomes a Fail.
func (t Thread) Op() (op Op) {
	t.LoadOp(&op)
	return op
}

// LoadOp is Op with fewer copies of the result, which is large.
func (t Thread) LoadOp(op *Op) {
	var l lowering
	l.in = t.state.Op()
	l.thread, l.program, l.row = t, t.place.program, l.in.Kind.Row()
	if l.lower(); l.failure != nil {
		l.out = Op{scalars: scalars{Kind: l.in.Kind, Traits: ops.Fail.Row().Traits, Failure: l.failure}}
	}
	*op = l.out
}

// Next returns the state after the primitive. For a read of flags the result is the value read, also for a test; for
// an Access it is what Kind returns, with the values read for a copy. For a shuffle it is a list of the value, which is
// empty if that lane is not in the meeting.
func (t Thread) Next(result protocol.Result) Thread {
	if t.place.program.Interrupted() {
		return Thread{state: interrupted{}, place: t.place}
	}
	next := Thread{place: t.place, history: t.history}
	kind := kindOf(t.state)
	row := kind.Row()
	if result.Value == protocol.Opaque && row.Family == ops.Word && compares(&row.Traits) {
		if cell := t.Op().Cell; cell != nil && cell.opaque {
			next.state = comparedOpaque{t.state, cell}
			return next
		}
	}
	switch {
	case row.Multicast:
		var done bool
		if t, result, done = t.nextOfMulticast(result.Value); !done {
			return t
		}
	case row.Family == ops.ClusterBarrier:
		if next.arrived = !t.arrived; next.arrived && row.Act == ops.ArrivesAndWatches {
			t.arrived, t.part = true, 1
			return t
		}
	case kind == ops.WarpShuffle && len(result.Values) == 0:
		next.state = absentLane{t.state}
		return next
	case kind == ops.WarpShuffle:
		result = protocol.Result{Value: result.Values[0]}
	case t.place.program.HasShared && row.Takes(ops.Code):
		next.started++
	case row.Family == ops.History:
		next.calling = kind == ops.Begin
	case row.Family == ops.Word && row.Result == ops.Truth:
		lowered := t.Op()
		result = truth(lowered.Satisfied(result.Value))
	case row.Family == ops.Meeting && row.Completes && t.part == 0:
		t.part++
		return t
	case row.Family == ops.Access && row.Result != ops.Number && !row.Probe:
		op := t.state.Op()
		if plan, split := planCellwise(&op); split {
			var done bool
			if t, result, done = plan.advance(t, result); !done {
				return t
			}
		}
	}
	next.state = t.state.Next(result)
	return next
}

// Whole reports whether op, which is the thread's, is all of its operation, and gives that its result as it is.
func (t Thread) Whole(op *Op) bool {
	row := op.Kind.Row()
	switch op.Family { //nolint:exhaustive // false is always safe
	case ops.Access:
		return t.part == 0 && !row.Takes(ops.Origin) && !row.Multicast
	case ops.Word:
		return row.Family == ops.Word && !compares(&row.Traits) && !row.Multicast
	case ops.Async, ops.Mbarrier, ops.Copying, ops.ProxyFence:
		return true
	}
	return false
}

// NextOfWhole is Next where Whole holds. It spares the front end from giving the operation again.
func (t Thread) NextOfWhole(result protocol.Result) Thread {
	if t.place.program.Interrupted() {
		return Thread{state: interrupted{}, place: t.place}
	}
	return Thread{state: t.state.Next(result), place: t.place, history: t.history}
}

// NextRun is Next for a read of flags, with the largest value up to which all values lead the same way. A wait stays
// where it is with a value that does not satisfy it. op is the thread's own.
func (t Thread) NextRun(op *Op, value int64) (next Thread, last int64) {
	last = op.Cell.endOfRun(value)
	if op.Waits || op.Result == ops.Truth {
		if value == op.Value {
			last = value
		} else if value < op.Value {
			last = min(last, op.Value-1)
		}
		if op.Waits && !op.Satisfied(value) {
			return t, last
		}
	}
	runs, knows := t.state.(protocol.Runs)
	switch {
	case op.Result == ops.Truth || op.Unused:
	case !knows || op.Cell.IsOpaque(value) || op.Plain || op.Multicast || t.place.program.Interrupted():
		last = value
	default:
		state, alike := runs.NextRun(value)
		return Thread{state: state, place: t.place, history: t.history}, min(last, alike)
	}
	return t.Next(protocol.Result{Value: value}), last
}

// Stopped is the message of every thread that moves after Program.Interrupt.
const Stopped = "the check was stopped"

// interrupted is the state of every thread that moves after Program.Interrupt.
type interrupted struct{}

func (interrupted) Op() protocol.Op {
	return protocol.Op{Kind: ops.Fail, Failure: &protocol.Failure{Verdict: protocol.Unknown, Message: Stopped}}
}

func (i interrupted) Next(protocol.Result) protocol.State { return i }
func (interrupted) Stack() []protocol.Frame               { return nil }

// absentLane is the state of a thread that has shuffled from a lane which is not in the meeting (W2).
type absentLane struct{ protocol.State }

func (a absentLane) Op() protocol.Op {
	message := fmt.Sprintf("warp_shuffle: lane %d is not in the meeting (W2)", a.State.Op().Second)
	return protocol.Op{Kind: ops.Fail, Failure: &protocol.Failure{Verdict: protocol.Misuse, Message: message}}
}

// kindOf takes a short cut where a state has one, since a proof asks millions of times.
func kindOf(state protocol.State) ops.Kind {
	if quick, has := state.(interface{ Kind() ops.Kind }); has {
		return quick.Kind()
	}
	return state.Op().Kind
}

func truth(holds bool) protocol.Result {
	if holds {
		return protocol.Result{Value: 1}
	}
	return protocol.Result{}
}

func packValues(values ...int64) string {
	packed := make([]byte, 0, 8*len(values))
	for _, value := range values {
		packed = binary.LittleEndian.AppendUint64(packed, uint64(value))
	}
	return string(packed)
}

func packedValue(packed string, index int) int64 {
	return int64(binary.LittleEndian.Uint64([]byte(packed[8*index : 8*index+8])))
}

func unpackValues(packed string) []int64 {
	values := make([]int64, len(packed)/8)
	for i := range values {
		values[i] = packedValue(packed, i)
	}
	return values
}
