package run

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has the states that the engines see. Each has the machine as a string, which begins with the place of the
// strand that makes the operation.

// request is an operation in brief. Its instruction has the rest.
type request struct {
	kind  ops.Kind
	route route
	// as is the type of the elements in the size bytes at address, if it has a target.
	as      heap.Type
	address uint64
	size    int64
	// second is the Pattern, in a bundle's plain access.
	value, second int64
	values        []int64
	// whole is set where that is not enough.
	whole *protocol.Op
}

// route says what a request's target is, and what its values are.
type route uint8

const (
	noTarget route = iota
	toView         // elements, which are translated
	toBuffer       // cells of the buffer
	toWord         // one word of flags, with all its elements as one value
	toBand         // the same word of each thread of a bundle, at the address of the first
)

// requestHead is the bytes of a request before its values, which have a fixed place since they are read so often.
const requestHead = 8 + 3*8

func (r *request) append(code []byte) []byte {
	code = append(code, byte(r.kind), byte(r.route), byte(r.as), byte(len(r.values)))
	code = binary.LittleEndian.AppendUint32(code, uint32(r.size))
	for _, number := range [...]uint64{r.address, uint64(r.value), uint64(r.second)} {
		code = binary.LittleEndian.AppendUint64(code, number)
	}
	return appendNumbers(code, r.values...)
}

func readRequest(code *reader) request {
	head := (*code)[:requestHead]
	r := request{
		kind: ops.Kind(head[0]), route: route(head[1]), as: heap.Type(head[2]), size: int64(head[4:].half()),
		address: head[8:].whole(), value: int64(head[16:].whole()), second: int64(head[24:].whole()),
	}
	if *code = (*code)[requestHead:]; head[3] > 0 {
		r.values = make([]int64, head[3])
		for i := range r.values {
			r.values[i] = code.signed()
		}
	}
	return r
}

// operation spells a request out.
func (who *member) operation(in *lower.Instruction, r *request) protocol.Op {
	if r.whole != nil {
		return *r.whole
	}
	op := protocol.Op{Kind: r.kind, Value: r.value, Second: r.second, Values: r.values, InWait: in.InWait}
	if r.route != noTarget {
		place, _ := who.nearest(r.address)
		switch r.route {
		case toBand:
			op.Target = who.layout.BandCell(&place, r.address, r.size)
		case toBuffer, toWord:
			op.Target = who.layout.Cells(&place, r.address, r.size, r.route == toWord)
		case toView, noTarget:
			op.Target = place.At(r.address, r.size, r.as)
		}
		if who.bundled {
			op.Pattern, op.Second = cmp.Or(r.second, 1), 0
		}
	} else if who.bundled && r.kind == ops.LaunchDependents {
		op.Pattern = 1
	}
	if family := r.kind.Row().Family; family != ops.Access && family != ops.Meeting {
		op.Order, op.Scope, op.Space, op.Combiner = in.Order, in.Scope, in.Proxy, in.Combiner
	}
	if in.Kind == lower.Atomic && r.kind.Row().Family == ops.Word {
		op.Unused = !usesResult(in)
		if op.Target.Array.Shared && in.Combiner == heap.Combiner("add", "f32") {
			op.Combiner = heap.Combiner("add.noftz", "f32")
		}
	}
	return op
}

func usesResult(in *lower.Instruction) bool {
	for _, dest := range in.Dests {
		if dest.Register != lower.None {
			return true
		}
	}
	return false
}

// mostBriefValues bounds those that a state spells out.
const mostBriefValues = 8

// pause stops the machine at the operations of a strand's instruction. resume takes their results.
func (m *machine) pause(s *strand, requests ...request) {
	for i := range requests {
		if r := &requests[i]; r.route == noTarget && (r.size > 0 || r.whole != nil) {
			r.route = toView
		}
	}
	if r := &requests[0]; len(requests) == 1 && r.whole == nil && len(r.values) <= mostBriefValues {
		m.key = m.appendState(r.append(m.key[:0]), s)
		m.next = brief{m.member, string(m.key)}
		return
	}
	m.key = m.appendState(m.key[:0], s)
	m.next = queued{queue: m.queueAt(string(m.key), requests)}
}

// resume finishes the instruction that a machine was paused at, and runs it on.
func (who *member) resume(key reader, requests []request, results []protocol.Result) protocol.State {
	m := who.machine()
	s := m.restore(key)
	in := s.top().instruction()
	told := m.kernel.multiplies && m.tiles.unread == "" && m.tellsOthers(in, &requests[0])
	switch {
	case m.tiles.unread != "":
		m.tiles.unread = "" // the instruction itself is yet to come
	case in.Kind == lower.Barrier:
		m.leaveBarrier(s, in, results[len(results)-1])
	case in.Kind == lower.Meet:
		m.leaveMeeting(s, in, results[len(results)-1])
	case in.Kind == lower.MMAWait:
		m.tilesAreDone(s, in)
	case in.Kind == lower.Mbarrier:
		m.leaveMbarrier(s, in, results[0])
	case in.Kept != nil:
		base := m.read(s, in.Sources[0])
		m.takeValues(s, in, requests, results)
		keepLoad(s, in, base)
		m.goOn(s)
	case in.Kind == lower.Load, in.Kind == lower.Atomic, in.Kind == lower.MultimemSum:
		m.takeValues(s, in, requests, results)
		if in.Ignored != 0 && !m.device.literal {
			s.top().registers[in.Dests[0].Register].bits &^= in.Ignored
		}
		if m.goOn(s); in.Relays != nil {
			m.skipFailedLap(s, in, in.Kind != lower.Atomic || len(requests) == 1 && keepsWord(in, &requests[0], results[0].Value))
		}
	default:
		m.goOn(s)
	}
	if told {
		m.readAgain()
	}
	return m.finish()
}

// brief is a cohort at one small operation, with which its key begins. Nothing is interned, since most states are.
type brief struct {
	who *member
	key string
}

// DirectKind implements heap.Direct.
func (b brief) DirectKind() (ops.Kind, bool) { return ops.Kind(b.key[0]), route(b.key[1]) != toView }

func (b brief) Op() protocol.Op {
	key := reader(b.key)
	r := readRequest(&key)
	return b.who.operation(b.who.instructionAt(key), &r)
}

func (b brief) Next(result protocol.Result) protocol.State {
	key := reader(b.key)
	r := readRequest(&key)
	return b.who.resume(key, []request{r}, []protocol.Result{result})
}

func (b brief) Stack() []protocol.Frame { return b.who.stackAt(b.who.origin(b.split())) }

// stopped is a cohort that has failed.
type stopped struct {
	who     *member
	place   string
	failure protocol.Failure
	// thread is the first that is at fault.
	thread uint16
}

func (s stopped) Op() protocol.Op {
	if s.failure.Verdict == protocol.Unknown { // it has no trace to name them
		s.failure.Message += callersOf(s.Stack())
	}
	return protocol.Op{Kind: ops.Fail, Failure: &s.failure}
}

func (s stopped) Next(protocol.Result) protocol.State { return s }
func (s stopped) Stack() []protocol.Frame             { return s.who.stackAt(reader(s.place)) }

func (m *machine) fail(s *strand, verdict protocol.Verdict, format string, args ...any) {
	m.stop(s, protocol.Failure{Verdict: verdict, Message: fmt.Sprintf(format, args...)})
}

func (m *machine) stop(s *strand, failure protocol.Failure) {
	switch {
	case m.next != nil:
	case m.goal != nil && failure.Verdict != protocol.Unknown: // no execution may come here
		m.refuseBranch()
	default:
		m.next = stopped{m.member, s.place(), failure, s.threads[0]}
	}
}

// spinning is a cohort that never gets any further.
type spinning struct {
	who   *member
	place string
	// endless is true in a loop, and false at a meeting that the other threads are not in.
	endless bool
}

func (s spinning) Op() protocol.Op                     { return protocol.Op{Kind: ops.Choose, Value: 1} }
func (s spinning) Next(protocol.Result) protocol.State { return s }
func (s spinning) Stack() []protocol.Frame             { return s.who.stackAt(reader(s.place)) }

func (m *machine) hang(s *strand) { m.next = spinning{who: m.member, place: s.place()} }

// returned is every cohort's last state.
type returned struct{}

func (returned) Op() protocol.Op                       { return protocol.Op{Kind: ops.Return} }
func (r returned) Next(protocol.Result) protocol.State { return r }
func (returned) Stack() []protocol.Frame               { return nil }

func (m *machine) exit() { m.next = returned{} }

// calling is a cohort in a function that the harness or a library gives a meaning to.
type calling struct {
	who   *member
	key   reader
	inner protocol.State
}

func (c calling) Op() protocol.Op { return c.inner.Op() }

func (c calling) Next(result protocol.Result) protocol.State { return c.goOn(c.inner.Next(result)) }

func (c calling) goOn(inner protocol.State) protocol.State {
	op := inner.Op()
	if c.inner = inner; op.Kind != ops.Return {
		return c
	}
	m := c.who.machine()
	s := m.restore(c.key)
	m.returnFromExternal(s, s.top().instruction(), &op)
	m.readAgain()
	return m.finish()
}

func (c calling) Stack() []protocol.Frame {
	inner := c.inner.Stack()
	return append(inner[:len(inner):len(inner)], c.who.stackAt(c.key)...)
}
