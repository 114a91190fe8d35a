package run

import (
	"fmt"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// Limits on one thread, far above what real kernels need.
const (
	// mostInstructions bounds those between two operations. One on a whole cohort counts for more than one.
	mostInstructions = 1 << 28
	mostCalls        = 1 << 10
)

// machine runs a cohort from one state to the next.
type machine struct {
	*member
	strands []*strand
	log     accessLog
	tiles   tileReads
	// decided stands for a poller's decision in the laps that it has run by itself, if that may depend on what it read. Otherwise it is 0.
	decided int64

	// next is the state that it has come to.
	next protocol.State
	// goal is set while it runs an arm of a branch on an opaque value.
	goal  *goal
	spent int
	laps  laps

	room
}

// room is kept from one run to the next, to spare the collector.
type room struct {
	spare      [][][]value // registers, by function
	scratch    []scalar
	key, words []byte
	first      strand
	touches    []touch
	spans      []span
	requests   []request
}

const scratchSize = 1 << 17

func (who *member) machine() *machine {
	m, _ := who.kernel.machines.Get().(*machine)
	if m == nil {
		m = &machine{room: room{spare: make([][][]value, len(who.kernel.code.Functions))}}
	}
	m.member = who
	return m
}

// finish runs the machine to its next state, and gives it back.
func (m *machine) finish() protocol.State {
	m.run()
	next := m.next
	m.release()
	return next
}

func (m *machine) release() {
	for _, s := range m.strands {
		m.discard(s)
	}
	m.strands, m.scratch, m.first = m.strands[:0], m.scratch[:0], strand{frames: m.first.frames[:0]}
	m.next, m.spent, m.laps, m.decided = nil, 0, laps{}, 0
	if len(m.threads) > 1 || m.kernel.multiplies {
		m.log, m.tiles = accessLog{}, tileReads{}
	}
	m.kernel.machines.Put(m)
}

func (m *machine) newRegisters(f *lower.Function) []value {
	spare := m.spare[f.Index]
	if len(spare) == 0 {
		return make([]value, f.Registers)
	}
	m.spare[f.Index] = spare[:len(spare)-1]
	return spare[len(spare)-1]
}

func (m *machine) discard(s *strand) {
	for _, f := range s.frames {
		m.spare[f.Index] = append(m.spare[f.Index], f.registers)
	}
}

// newScalars returns room that lasts until the machine is released.
func (m *machine) newScalars(lanes int) []scalar {
	if m.scratch == nil && lanes > 1 {
		m.scratch = make([]scalar, 0, scratchSize)
	}
	m.spent += lanes / 4
	used := len(m.scratch)
	if used+lanes > cap(m.scratch) {
		return make([]scalar, lanes)
	}
	m.scratch = m.scratch[:used+lanes]
	return m.scratch[used : used+lanes : used+lanes]
}

// each makes a value from the scalar of each lane, in order.
func (m *machine) each(lanes int, of func(lane int) scalar) value {
	if lanes == 1 {
		return uniform(of(0))
	}
	scalars := m.newScalars(lanes)
	for lane := range scalars {
		scalars[lane] = of(lane)
	}
	return valueOf(scalars)
}

// lanesOf returns how many different scalars a function of some values may give.
func lanesOf(s *strand, values ...value) int {
	for _, v := range values {
		if v.column != nil {
			return len(s.threads)
		}
	}
	return 1
}

func (m *machine) run() {
	for m.next == nil {
		s := m.pick()
		switch {
		case s != nil:
			m.advance(s)
		case m.goal != nil:
			return
		case len(m.strands) == 0:
			m.exit()
		default: // they wait at different places, or for threads that have returned
			m.splitByStrands()
		}
	}
}

// advance runs a strand until it stops, or another may have to run first.
func (m *machine) advance(s *strand) {
	for {
		f := s.top()
		in := f.instruction()
		if m.spent++; m.spent > mostInstructions {
			m.fail(s, protocol.Unknown, "a thread has run %d million instructions with no access to memory, which is the limit", mostInstructions>>20)
			return
		}
		if m.goal != nil && m.goal.reached(s) {
			s.waiting = true
			return
		}
		guard := uniform(known(1))
		if in.Guarded() {
			guard = m.read(s, in.Guard)
		}
		switch {
		case guard == value{}:
			m.goOn(s)
		case in.Pure():
			m.compute(s, in, guard)
			m.goOn(s)
		case guard.column != nil:
			m.divide(s, guard)
			return
		case guard.opaque != 0:
			m.underOpaqueGuard(s, in)
			return
		default:
			m.execute(s, in)
			return
		}
		if m.next != nil || len(m.strands) > 1 && m.meetsAnother(s) {
			return
		}
	}
}

func (m *machine) meetsAnother(s *strand) bool {
	for _, other := range m.strands {
		if other != s && other.top().pc == s.top().pc {
			return true
		}
	}
	return false
}

// execute does an instruction that does more than compute. It moves the strand on, divides it, has it wait, or sets next.
func (m *machine) execute(s *strand, in *lower.Instruction) {
	switch in.Kind {
	case lower.Branch:
		m.goTo(s, in.Target)
	case lower.Switch:
		m.branchByIndex(s, in)
	case lower.Call:
		m.call(s, in)
	case lower.Return:
		m.leave(s, in)
	case lower.Print:
		for _, dest := range in.Dests {
			s.write(dest, uniform(unknown))
		}
		m.goOn(s)
	case lower.Load, lower.Store, lower.Atomic, lower.MultimemSum:
		m.access(s, in)
	case lower.Unmodelled:
		m.fail(s, protocol.Unknown, "%s is not modelled (X12)", in.Reason)
	default:
		if m.mayBeSeen(s) {
			m.interact(s, in)
		}
	}
}

// interact does an instruction that other threads, or the verdict, depend on.
func (m *machine) interact(s *strand, in *lower.Instruction) {
	switch in.Kind {
	case lower.Exit:
		m.remove(s)
		for _, other := range m.strands {
			other.waiting = false
		}
	case lower.Trap:
		m.fail(s, protocol.Assertion, "%s reaches a trap (X9)", m.nameOf(s, 0))
	case lower.Assert:
		m.assertion(s, in)
	case lower.External:
		m.callExternal(s, in)
	case lower.Order:
		m.order(s, in)
	case lower.Barrier:
		m.barrier(s, in)
	case lower.Meet:
		m.meet(s, in)
	case lower.Mbarrier:
		m.mbarrier(s, in)
	case lower.AsyncCopy:
		if m.staysCohort(s) {
			m.asyncCopy(s, in)
		}
	case lower.AsyncStore:
		m.asyncStore(s, in)
	case lower.CompleteCopies:
		m.completeCopies(s, in)
	case lower.BulkCopy, lower.TensorCopy:
		m.bulkCopy(s, in)
	case lower.MMA, lower.MMACommit, lower.MMAWait:
		if m.staysCohort(s) {
			m.multiply(s, in)
		}
	default:
		m.fail(s, protocol.Unknown, "the instruction %s is not modelled (X12)", lower.Spell(in.Source))
	}
}

// mayBeSeen reports whether a strand may do what is not local. It may not in an arm of a branch on an opaque value. The
// reads of its wgmma instructions come first, and once they are made it is asked again.
func (m *machine) mayBeSeen(s *strand) bool {
	switch {
	case m.goal != nil:
		m.refuseBranch()
	case m.tiles.unread != "" && s.top().instruction().Kind != lower.MMA:
		m.readTiles(s)
	}
	return m.next == nil
}

func (m *machine) goOn(s *strand) { m.goTo(s, s.top().pc+1) }

func (m *machine) goTo(s *strand, pc int32) {
	f := s.top()
	from := f.pc
	f.pc, s.apart = pc, false
	if loop := f.Code[pc].Heads; loop != nil {
		m.passHead(s, loop, from >= 0 && loop.Contains(from))
	}
	if pc <= from && m.goal == nil && m.next == nil {
		m.watchLap(s)
	}
}

// same returns the bits of a value that steers a strand. If it has none, it divides the strand or fails.
func (m *machine) same(s *strand, v value, what string) (bits uint64, has bool) {
	switch {
	case v.column != nil:
		m.divide(s, v)
	case v.opaque != 0:
		m.refuseOpaque(s, what)
	default:
		return v.bits, true
	}
	return 0, false
}

func (m *machine) refuseOpaque(s *strand, what string) {
	m.fail(s, protocol.Unknown, "%s of %s depends on an opaque value (X6)", what, lower.Spell(s.top().instruction().Source))
}

func (m *machine) branchByIndex(s *strand, in *lower.Instruction) {
	index, has := m.same(s, m.read(s, in.Sources[0]), "the target")
	switch {
	case !has:
	case uint32(index) >= uint32(len(in.Targets)):
		m.fail(s, protocol.Misuse, "brx.idx is given %d, and has %d targets (X9)", uint32(index), len(in.Targets))
	default:
		m.goTo(s, in.Targets[uint32(index)])
	}
}

// nameOf names a thread in a message.
func (m *machine) nameOf(s *strand, lane int) string {
	return fmt.Sprintf("thread %d of block %d", s.threads[lane], m.self.Block)
}
