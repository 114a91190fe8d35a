package vm

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star/internal/code"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// This file lets a proof follow as one the states that differ only in variables which the thread will not look at for a while,
// such as the value that a poll has cached. A stop is a call that is sure to come to an operation which no poll can contain.

func isStop(row *ops.Row) bool {
	switch row.Family { //nolint:exhaustive // false is always safe
	case ops.Meeting, ops.Ordering, ops.Async, ops.Task, ops.ProxyFence, ops.ClusterBarrier, ops.Copying:
		return true
	case ops.Word:
		return !row.Reads && !row.Multicast
	case ops.Access:
		return row.Writes && !row.Takes(ops.Origin) && !row.Multicast
	}
	return false
}

// findIdle is code.Idleness. stopping has the functions that it has looked into, so that recursion ends.
func (m *Machine) findIdle(r *routine, stopping map[*routine]bool) []code.Mask {
	stopping[r] = false
	branches, callees := r.foldConstants()
	stops := make([]bool, len(r.Code))
	for pc, callee := range callees {
		if callee.Kind() == value.Builtin {
			stops[pc] = natives[callee.Int()].stops
		} else if callee.Kind() == value.Function {
			called := m.routines[callee.Int()]
			if _, seen := stopping[called]; !seen {
				m.findIdle(called, stopping)
			}
			stops[pc] = stopping[called]
		}
	}
	idle, alwaysStops := code.Idleness(r.Function, branches, stops)
	stopping[r] = alwaysStops
	return idle
}

// reader goes through the registers in a state's key.
type reader struct {
	value.Decoder
	frames []frame
}

// read starts at the first register of the outermost frame. A thread that has ended has no frames.
func (s state) read(room []frame) reader {
	r := reader{value.NewDecoder(s.machine.table, s.key), room}
	if kind := s.Kind(); kind == ops.Return || kind == ops.Fail {
		return r
	}
	r.Seek(int(s.key[keyLength]))
	for range r.Uint() {
		r.frames = append(r.frames, frame{routine: s.machine.routines[r.Uint()], pc: int(r.Uint())})
	}
	if r.Text(); outcome(s.key[keyOutcome]) == choice {
		r.Skip()
	}
	return r
}

// enter skips to the registers of a frame, and returns their numbers.
func (r *reader) enter(depth int) []code.Operand {
	for i := range depth {
		for range r.frames[i].liveNow().Values {
			r.Skip()
		}
	}
	return r.frames[depth].liveNow().Values
}

// usualDepth is how many frames a reader has room for without the heap.
const usualDepth = 8

// Differences returns the registers of one frame in which another state holds other immutable values. It returns none
// if the two differ in anything else.
func (s state) Differences(from protocol.State) (depth int, registers uint64) {
	other, alike := from.(state)
	var room [usualDepth]frame
	r := s.read(room[:0])
	if start := r.Position(); !alike || other.machine != s.machine || len(other.key) < start || other.key[:start] != s.key[:start] {
		return 0, 0
	}
	theirs := value.NewDecoder(s.machine.table, other.key)
	theirs.Seek(r.Position())
	var differing code.Mask
	for i := range r.frames {
		for _, register := range r.frames[i].liveNow().Values {
			a, b := r.Skip(), theirs.Skip()
			if a == b {
				continue
			}
			if register >= code.MaskWidth || differing != 0 && depth != i || !value.IsImmutable(a) || !value.IsImmutable(b) {
				return 0, 0
			}
			depth, differing = i, differing.With(register)
			if s.key[r.Position():] == other.key[theirs.Position():] {
				return depth, uint64(differing)
			}
		}
	}
	return 0, 0
}

// Leaves reports whether the thread is sure to leave some registers of a frame alone, and not to return from it, until it has come
// to an operation that is no part of a poll.
func (s state) Leaves(depth int, registers uint64) bool {
	var room [usualDepth]frame
	frames := s.read(room[:0]).frames
	if depth >= len(frames) {
		return false
	}
	f := &frames[depth]
	f.idleFound.Do(func() { f.idle = s.machine.findIdle(f.routine, map[*routine]bool{}) })
	return code.Mask(registers)&^f.idle[f.Code[f.pc-1].C] == 0
}

// With returns the state with the values that an earlier one had in some registers of a frame, which the thread has left alone since.
func (s state) With(depth int, registers uint64, from protocol.State) protocol.State {
	return s.with(depth, code.Mask(registers), from.(state))
}

func (s state) with(depth int, registers code.Mask, from state) state {
	var room, theirRoom [usualDepth]frame
	var bytes [128]byte
	ours, theirs := s.read(room[:0]), from.read(theirRoom[:0])
	if depth >= len(ours.frames) { // a limit has stopped it
		return s
	}
	live, wereLive := ours.enter(depth), theirs.enter(depth)
	key, copied := bytes[:0], 0
	for _, register := range live {
		if registers>>register == 0 {
			break
		}
		start := ours.Position()
		if ours.Skip(); !registers.Has(register) {
			continue
		}
		for ; wereLive[0] != register; wereLive = wereLive[1:] {
			theirs.Skip()
		}
		key, copied, wereLive = append(append(key, s.key[copied:start]...), theirs.Skip()...), ours.Position(), wereLive[1:]
	}
	return state{s.machine, string(append(key, s.key[copied:]...))}
}

// foreseeingParts divides the allowance of a step that the thread may never take.
const foreseeingParts = 1 << 10

// Foresee is Next for a result that the thread may never get. It returns nil if the step is long, or fails.
func (s state) Foresee(result protocol.Result) protocol.State {
	t := s.machine.acquire(running)
	t.Meter, t.foreseeing = value.Impatient(foreseeingParts), true
	t.Wary = s.machine.isHarness
	if next := s.nextOn(t, result); next.Kind() != ops.Fail {
		return next
	}
	return nil
}

func (v vagueState) Foresee(protocol.Result) protocol.State { return nil }

// Differences returns none, since the values of a range are not the thread's.
func (v vagueState) Differences(protocol.State) (depth int, registers uint64) { return 0, 0 }

func (v vagueState) Leaves(depth int, registers uint64) bool { return v.inner.Leaves(depth, registers) }

func (v vagueState) With(depth int, registers uint64, from protocol.State) protocol.State {
	return vagueState{v.inner.with(depth, code.Mask(registers), from.(state))}
}
