package nvshmem

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

const (
	// sizeMax is SIZE_MAX, the index of no word.
	sizeMax = -1
	// mostWatched bounds the words of one call, since each of its states lists them.
	mostWatched = 1 << 16
)

// comparisons is in the order of NVSHMEM's numbers, which is not that of protocol.Compare.
var comparisons = [...]protocol.Compare{protocol.EQ, protocol.NE, protocol.GT, protocol.LE, protocol.LT, protocol.GE}

func (c *call) comparison() protocol.Compare {
	number := c.number("cmp")
	if number < 0 || number >= int64(len(comparisons)) {
		c.misuse("%d is no comparison: NVSHMEM's are 0 to 5, for EQ, NE, GT, LE, LT and GE", number)
	}
	return comparisons[number]
}

func (c *call) comparedValue() int64 { return c.steering("cmp_value", c.operand("cmp_value")) }

// look is a wait or a test of the word at an argument.
func (c *call) look(kind ops.Kind, name string) protocol.Op {
	return protocol.Op{Kind: kind, Target: c.word(name), Compare: c.comparison(), Value: c.comparedValue()}
}

func waitUntil(c *call) int64 {
	c.do(c.look(ops.WaitUntil, "ivar"))
	return 0
}

func test(c *call) int64            { return c.ask(c.look(ops.Test, "ivar")).Value }
func signalWaitUntil(c *call) int64 { return c.ask(c.look(ops.SignalWaitUntil, "sig_addr")).Value }

func signalFetch(c *call) int64 {
	return c.ask(protocol.Op{Kind: ops.SignalFetch, Target: c.word("sig_addr")}).Value
}

// watch is a call on many words. The word at hand is the member at c.lap.index.
type watch struct {
	*call
	ivars   protocol.Ref
	compare protocol.Compare
}

// onMany runs a body once the lap lists the words that status leaves in, and the value for each.
func onMany(body func(watch) int64) func(*call) int64 {
	return func(c *call) int64 {
		w, count := watch{call: c, compare: c.comparison()}, c.count("nelems")
		if count == 0 {
			return body(w)
		}
		if w.ivars = c.symmetric("ivars", count*c.width, c.element); c.lap.stage != starting {
			return body(w)
		}
		if count > mostWatched {
			c.unknown("%d words are more than the limit of %d", count, mostWatched)
		}
		c.listMembers(count)
		c.lap.stage = scanning
		return c.again()
	}
}

func (c *call) listMembers(count int64) {
	status := make([]int64, count)
	if c.argument("status").IsLocal || c.number("status") != 0 {
		status = c.readArray("status", count, heap.I32)
	}
	var all, members, values []int64
	if c.takes("cmp_values") {
		all = c.readArray("cmp_values", count, c.element)
	} else {
		all = slices.Repeat([]int64{c.comparedValue()}, int(count))
	}
	for i, excluded := range status {
		if c.steering("status", excluded) == 0 {
			members, values = append(members, int64(i)), append(values, c.steering("cmp_values", all[i]))
		}
	}
	c.lap.members, c.lap.values = numbersOf(members...), numbersOf(values...)
}

func (c *call) readArray(name string, count int64, t heap.Type) []int64 {
	if c.isLocal(name, count*t.Size()) {
		return c.local(name, 0, count, t)
	}
	return c.readAll(c.own(name, count*t.Size(), t))
}

func (w watch) size() int64   { return w.lap.members.len() }
func (w watch) member() int64 { return w.lap.members.at(w.lap.index) }

func (w watch) op(kind ops.Kind) protocol.Op {
	return protocol.Op{Kind: kind, Target: w.ivars.At(w.member()), Compare: w.compare, Value: w.lap.values.at(w.lap.index)}
}

func (w watch) passes() bool { return w.steering("the test", w.ask(w.op(ops.Test)).Value) != 0 }

// touch is a wait that every value ends. It is there because a test may watch a signal, and a wait may not (M2).
func (w watch) touch() {
	op := w.op(ops.WaitUntil)
	if op.Compare, op.Value = protocol.GE, 0; w.element.IsSigned() {
		op.Value = -1 << (8*w.width - 1)
	}
	w.do(op)
}

// advance goes round again with the next member, if there is one.
func (w watch) advance() {
	if w.lap.index++; w.lap.index < w.size() {
		w.again()
	}
}

// chooseStart picks the member to look at first. NVSHMEM takes it from a counter that all the rank's threads share.
func (w watch) chooseStart() int64 {
	if w.size() == 1 {
		return 0
	}
	return w.ask(protocol.Op{Kind: ops.Choose, Value: w.size()}).Value
}

func waitUntilAll(w watch) int64 {
	if w.size() > 0 {
		w.do(w.op(ops.WaitUntil))
		w.advance()
	}
	return 0
}

func testAll(w watch) int64 {
	if w.size() > 0 && !w.passes() {
		return 0
	}
	w.advance()
	return 1
}

func waitUntilAny(w watch) int64 {
	switch {
	case w.size() == 0:
		return sizeMax
	case w.size() == 1:
		w.do(w.op(ops.WaitUntil))
		return w.member()
	case w.lap.stage != spinning:
		w.lap.stage, w.lap.index = spinning, w.chooseStart()
		w.touch()
	case w.passes():
		return w.member()
	default:
		w.lap.index = (w.lap.index + 1) % w.size()
	}
	return w.again()
}

func testAny(w watch) int64 {
	switch {
	case w.size() == 0:
		return sizeMax
	case w.lap.stage != spinning:
		cut := 8 * w.chooseStart()
		w.lap.stage, w.lap.members, w.lap.values = spinning, w.lap.members[cut:]+w.lap.members[:cut], w.lap.values[cut:]+w.lap.values[:cut]
		return w.again()
	case w.passes():
		return w.member()
	}
	w.advance()
	return sizeMax
}

// scan tests each member once, and adds those that pass to the lap.
func (w watch) scan() {
	if w.passes() {
		w.lap.found += numbersOf(w.member())
	}
	w.advance()
}

func testSome(w watch) int64 {
	if w.size() > 0 {
		w.scan()
	}
	return w.reportFound()
}

// waitUntilSome looks at each word once and then waits for any, as NVSHMEM does.
func waitUntilSome(w watch) int64 {
	if w.size() > 1 && w.lap.stage == scanning {
		w.touch()
		w.scan()
	}
	if w.size() > 0 && w.lap.found == "" {
		w.lap.found = numbersOf(waitUntilAny(w))
	}
	return w.reportFound()
}

func (w watch) reportFound() int64 {
	found := w.lap.found.list()
	switch size := 8 * int64(len(found)); {
	case size == 0:
	case w.isLocal("indices", size):
		w.store("indices", 0, found, heap.U64)
	default:
		w.do(protocol.Op{Kind: ops.Write, Target: w.own("indices", size, heap.U64), Values: found})
	}
	return int64(len(found))
}
