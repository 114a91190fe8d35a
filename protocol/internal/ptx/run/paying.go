package run

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has the copies of the generic proxy that pay an mbarrier: st.async, and a cp.async that a cp.async.mbarrier.arrive
// follows. That instruction holds a phase open until the thread's copies have landed. So the thread looks ahead for it at each
// copy, and then has the mbarrier expect the copy's bytes. Nothing that the thread does in between can be waited for.

// What a thread's cp.async have been, as bits of the word that the entry's frame keeps for them.
const (
	paidCopies    = 1 << iota // some have paid an mbarrier, so they are in no group
	groupedCopies             // some have not, and no wait has covered them
)

func (m *machine) copyKinds(s *strand) *value { return &s.local[m.kernel.code.CopyKinds] }

// completeCopies is asked at an instruction that completes a thread's cp.async. It fails if some are not of its kind.
func (m *machine) completeCopies(s *strand, in *lower.Instruction) {
	if !m.alone(s) {
		return
	}
	kinds := m.copyKinds(s)
	switch {
	case in.Op == ops.AsyncWait && kinds.bits&paidCopies != 0:
		m.fail(s, protocol.Unknown, "a wait for groups of cp.async, in a thread that has used cp.async.mbarrier.arrive, is not modelled (X12)")
	case in.Op != ops.AsyncWait && kinds.bits&groupedCopies != 0:
		m.fail(s, protocol.Unknown, "%s is not modelled where the thread does more than compute and load after a cp.async (X12)", lower.Spell(in.Source))
	default:
		if in.Op == ops.AsyncWait && in.Offset == 0 {
			*kinds = value{}
		}
		m.goOn(s)
	}
}

// payingCopy makes one thread's cp.async, in a kernel that has cp.async.mbarrier.arrive.
func (m *machine) payingCopy(s *strand, in *lower.Instruction, op *protocol.Op) {
	kinds, issue := m.copyKinds(s), request{kind: op.Kind, whole: op}
	address, follows := m.arrivalAhead(s)
	if !follows {
		*kinds = uniform(known(kinds.bits | groupedCopies))
		m.pause(s, issue)
		return
	}
	if *kinds = uniform(known(kinds.bits | paidCopies)); m.pays(s, op, address, in.Size) {
		m.pause(s, request{kind: ops.MbarrierExpect, whole: &protocol.Op{Kind: ops.MbarrierExpect, Target: op.Signal, Second: in.Size}}, issue)
	}
}

// pays gives a copy its mbarrier, or fails.
func (m *machine) pays(s *strand, op *protocol.Op, address uint64, bytes int64) bool {
	bar, found := m.locate(s, 0, address, 8, 8)
	if found {
		op.Signal, op.Value = bar.At(address, 8, heap.U64), bytes
	}
	return found
}

// arrivalAhead returns the mbarrier of a cp.async.mbarrier.arrive that a thread is sure to come to, with only computation,
// plain loads and more copies on the way.
func (m *machine) arrivalAhead(from *strand) (address uint64, follows bool) {
	const mostSteps = 1 << 16
	s, laps := m.clone(from), m.laps
	defer func() {
		m.discard(s)
		m.next, m.laps = nil, laps
	}()
	for step := 0; step < mostSteps && m.next == nil; step++ {
		in := s.top().instruction()
		switch guard := m.read(s, in.Guard); {
		case guard == value{}:
			m.goOn(s)
		case in.Pure():
			m.compute(s, in, guard)
			m.goOn(s)
		case guard.opaque != 0:
			return 0, false
		case in.Kind == lower.AsyncCopy, in.Op == ops.AsyncCommit:
			m.goOn(s)
		case in.Kind == lower.CompleteCopies && in.Op != ops.AsyncWait:
			bar := m.read(s, in.Sources[0])
			return bar.bits, bar.opaque == 0
		case in.Kind == lower.Branch, in.Kind == lower.Call, in.Kind == lower.Return, m.isLocalAccess(s, in):
			m.execute(s, in)
		case in.Kind == lower.Load && !in.Strong:
			for _, dest := range in.Dests {
				s.write(dest, uniform(unknown.cut(dest.Bits)))
			}
			m.goOn(s)
		default:
			return 0, false
		}
	}
	return 0, false
}

// isLocalAccess reports whether an instruction of one thread is a load or a store that takes no step (X1).
func (m *machine) isLocalAccess(s *strand, in *lower.Instruction) bool {
	if in.Kind != lower.Load && in.Kind != lower.Store {
		return false
	}
	base := m.read(s, in.Sources[0])
	window := windowOf(in.Space.Generic(base.bits + uint64(in.Offset)))
	return base.opaque == 0 && slices.Contains([]uint64{lower.LocalWindow, lower.ParameterWindow, lower.ConstantWindow}, window)
}

// asyncStore does st.async, as a copy that has its values in place of a source.
func (m *machine) asyncStore(s *strand, in *lower.Instruction) {
	to, bar := m.read(s, in.Sources[0]), m.read(s, in.Sources[1])
	if !m.alone(s) || !m.isKnown(s, to, "the address") || !m.isKnown(s, bar, "the mbarrier") {
		return
	}
	size := in.Size * int64(len(in.Sources)-2)
	place, found := m.locate(s, 0, to.bits, size, size)
	if !found {
		return
	}
	v := movement{to: place, toStart: to.bits, from: heap.Place{Region: m.kernel.device.nothing}}
	t := tile{unit: m.grainOf(&v)}
	for _, element := range m.readAll(s, in.Sources[2:]) {
		for at := int64(0); at < in.Size; at += t.unit {
			t.pieces = append(t.pieces, protocol.Piece{From: ^element.extract(at, t.unit, false).element(t.unit), To: t.toLen, Len: 1})
			t.toLen++
		}
	}
	if op := v.operation(ops.AsyncTileCopy, &t); m.pays(s, op, bar.bits, size) {
		m.pause(s, request{kind: op.Kind, whole: op})
	}
}
