package nvshmem

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
	"github.com/fencepost/fencepost/protocol/internal/script"
)

// mostParameters is how many put_signal has.
const mostParameters = 7

// paused is a thread inside a function. It knows only its rank, so that threads which call alike have equal states.
type paused struct {
	*function
	pe, pes int64
	args    [mostParameters]run.Argument
	lap     lap
	past    script.Past
}

// lap is all that a function keeps from one round of its loop to the next. The past starts afresh each time, so a spin
// comes back to an equal state, and a long loop is never replayed.
type lap struct {
	stage stage
	index int64
	// members are the indices of the words that a wait or a test watches, and values what it compares each with.
	members, values numbers
	// found are the indices of those that have compared true.
	found numbers
	// start is where a collective's part of the work area begins.
	start int64
}

type stage uint8

const (
	starting stage = iota
	scanning
	spinning
	combining
)

// call is one run of a function's body, from the start of its lap. The first operation that has not been made, or the
// first failure, ends it with a panic that run recovers. So a body is straight-line code, and deals only with success.
type call struct {
	paused
	script script.Script
	// heeds is true if the body uses the result of the pending operation.
	heeds bool
	// stores are the bytes that it leaves at the local argument whose index is storesAt.
	stores   []int64
	storesAt int
}

type interruption uint8

const (
	pauses interruption = iota + 1
	restarts
)

func (f *function) start(self protocol.Self, args []run.Argument) protocol.State {
	if failure := f.checkDeclaration(args); failure != nil {
		return ended{function: f, failure: *failure}
	}
	p := paused{function: f, pe: int64(self.PE), pes: int64(self.PEs)}
	copy(p.args[:], args)
	return p.settle()
}

func (f *function) compute(self protocol.Self, args []run.Argument) (int64, *protocol.Failure) {
	op := f.start(self, args).Op()
	return op.Value, op.Failure
}

// settle runs on to the next operation.
func (p paused) settle() protocol.State {
	for {
		c := p.newCall()
		switch result, why := c.run(); {
		case why == restarts:
			p.lap, p.past = c.lap, ""
		case why != pauses:
			return ended{function: p.function, result: result, stores: numbersOf(c.stores...), storesAt: c.storesAt}
		case c.script.Pending().Kind == ops.Fail:
			return ended{function: p.function, failure: *c.script.Pending().Failure}
		default:
			return p
		}
	}
}

func (p paused) newCall() *call { return &call{paused: p, script: script.New(p.past)} }

func (c *call) run() (result int64, why interruption) {
	defer func() {
		cause := recover()
		if why, _ = cause.(interruption); cause != nil && why == 0 {
			panic(cause)
		}
	}()
	return c.body(c), 0
}

func (p paused) replay() *call {
	c := p.newCall()
	c.run()
	return c
}

// Op implements protocol.State.
func (p paused) Op() protocol.Op { return p.replay().script.Pending() }

// Next implements protocol.State.
func (p paused) Next(result protocol.Result) protocol.State {
	next, _ := p.after(result)
	return next
}

// NextRun implements protocol.Runs.
func (p paused) NextRun(value int64) (next protocol.State, last int64) {
	next, heeded := p.after(protocol.Result{Value: value})
	if heeded {
		return next, value
	}
	return next, math.MaxInt64
}

func (p paused) after(result protocol.Result) (next protocol.State, heeded bool) {
	c := p.replay()
	if !c.heeds {
		result = protocol.Result{}
	}
	p.past = c.script.After(result)
	return p.settle(), c.heeds
}

// Stack implements protocol.State.
func (f *function) Stack() []protocol.Frame {
	return []protocol.Frame{{File: "nvshmem", Function: f.symbol, Library: true}}
}

// ended is a function that has returned or failed.
type ended struct {
	*function
	failure  protocol.Failure
	result   int64
	stores   numbers
	storesAt int
}

// Op implements protocol.State.
func (e ended) Op() protocol.Op {
	if e.failure.Verdict != "" {
		return protocol.Op{Kind: ops.Fail, Failure: &e.failure}
	}
	return protocol.Op{Kind: ops.Return, Value: e.result, Values: e.stores.list(), Second: int64(e.storesAt)}
}

// Next implements protocol.State.
func (e ended) Next(protocol.Result) protocol.State { return e }

// ask makes an operation and returns its result.
func (c *call) ask(op protocol.Op) protocol.Result { return c.make(op, true) }

// askList makes an operation that reads the elements of ref.
func (c *call) askList(op protocol.Op, ref protocol.Ref) []int64 {
	values := c.ask(op).Values
	if int64(len(values)) != ref.Len { // engines may try results that no execution gives
		c.unknown("%s gave %d elements in place of %d", op.Kind, len(values), ref.Len)
	}
	return values
}

func (c *call) readAll(ref protocol.Ref) []int64 {
	return c.askList(protocol.Op{Kind: ops.ReadAll, Target: ref}, ref)
}

// do makes an operation, and keeps its result out of the state.
func (c *call) do(op protocol.Op) { c.make(op, false) }

func (c *call) make(op protocol.Op, heeds bool) protocol.Result {
	result, done := c.script.Do(op)
	if !done {
		c.heeds = heeds
		panic(pauses)
	}
	return result
}

// again starts the body anew, with c.lap as it now is. It does not return; its type lets a body return it.
func (c *call) again() int64 { panic(restarts) }

func (c *call) misuse(format string, args ...any)  { c.fail(protocol.Misuse, format, args...) }
func (c *call) unknown(format string, args ...any) { c.fail(protocol.Unknown, format, args...) }

func (c *call) fail(verdict protocol.Verdict, format string, args ...any) {
	c.script.Fail(verdict, "%s: %s", c.symbol, fmt.Sprintf(format, args...))
	panic(pauses)
}

// numbers is a list that is comparable.
type numbers string

func numbersOf(list ...int64) numbers {
	packed := make([]byte, 0, 8*len(list))
	for _, n := range list {
		packed = binary.LittleEndian.AppendUint64(packed, uint64(n))
	}
	return numbers(packed)
}

func (n numbers) len() int64 { return int64(len(n) / 8) }

func (n numbers) at(i int64) int64 { return int64(binary.LittleEndian.Uint64([]byte(n[8*i : 8*i+8]))) }

func (n numbers) list() (list []int64) {
	for i := range n.len() {
		list = append(list, n.at(i))
	}
	return list
}
