package model

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the rules of mbarriers (A1 to A6).

type mbarrier struct {
	// count is 0 until it has been initialized.
	count, pending, balance int64
	dropped                 int64 // the arrivals of count that the phases to come do without
	odd                     bool  // the parity of its phase
	// unseen is true in a later phase than 0 until a wait has passed in it. Only ptx keeps track (A5).
	unseen bool
	init   event
	// open is what the updates of this phase carry, and ended what those of all earlier ones do.
	open, ended tidings
	story       barStory `key:"derived"`
}

// barStory is only for an Effect. since lists the steps that every use depends on, and updates those of this phase.
type barStory struct {
	phase          int64
	since, updates []int32
}

// tidings is what arrivals at a barrier carry: for any acquire in their own block, and for one at CLUSTER.
type tidings struct{ near, far view }

func (t tidings) join(more tidings) tidings {
	return tidings{t.near.join(more.near), t.far.join(more.far)}
}

// carriedByArrival returns what a write with the order of a thread's operation would carry, at CLUSTER (F4, F10).
func (s *State) carriedByArrival(t *thread, releasesFar bool) tidings {
	carries := tidings{t.released[protocol.Block], t.released[protocol.Cluster]}
	if s.memory == protocol.Practical {
		known := t.view.edit(dropUnflushed, s.ranks[t.name.PE].stores)
		carries = carries.join(tidings{known, known})
	}
	if t.node.Op.Releases() {
		if carries.near = t.view; releasesFar {
			carries.far = t.view
		}
	}
	return carries
}

func (s *State) mbarrier(at *machine.Mbarrier) mbarrier {
	if int(at.ID) < len(s.mbarriers) && (s.mbarriers[at.ID].count > 0 || at.Count == 0) {
		return s.mbarriers[at.ID]
	}
	return mbarrier{count: at.Count, pending: at.Count, init: noEvent}
}

func (s *State) touchMbarrier(at *machine.Mbarrier) *mbarrier {
	m := s.mbarrier(at)
	for len(s.mbarriers) <= int(at.ID) {
		s.mbarriers = append(s.mbarriers, mbarrier{init: noEvent})
	}
	s.mbarriers[at.ID] = m
	return &s.mbarriers[at.ID]
}

// passes reports whether a wait for the end of a phase of that parity would pass (A3).
func (m *mbarrier) passes(parity int64) bool { return m.odd != (parity == 1) }

// checkInit checks that a thread knows the init of the mbarrier that its operation names (A1).
func (s *State) checkInit(t *thread) *Violation {
	op := &t.node.Op
	m := s.mbarrier(op.Bar)
	if m.count > 0 && t.view.knows(m.init) {
		return nil
	}
	v := misuseOf(op.Bar.Span(), "A1", "%s: %s is used before its mbarrier_init is known", op.Kind, op.Bar)
	v.Other, v.OtherWrites = int(s.stepOf(m.init)), true
	return v
}

func (s *State) checkMbarrier(t *thread) *Violation {
	op := &t.node.Op
	if op.Bar == nil {
		return nil
	}
	m, span := s.mbarrier(op.Bar), op.Bar.Span()
	s.because(m.story.since...)
	if op.Act == ops.Initializes {
		if m.count > 0 {
			return misuseOf(span, "A1", "mbarrier_init: %s has been initialized already", op.Bar)
		}
		return nil
	}
	if v := cmp.Or(s.checkShared(t), s.checkInit(t)); v != nil || op.Act != ops.Arrives {
		return v
	}
	if op.Value > m.pending {
		s.because(m.story.updates...)
		return misuseOf(span, "A5", "mbarrier_arrive: %s gets more arrivals than it has pending", op.Bar)
	}
	if m.unseen {
		return misuseOf(span, "A5", "mbarrier_arrive: %s is in a phase in which no wait or test has passed yet", op.Bar)
	}
	return nil
}

func (s *State) mayUseMbarrier(t *thread) bool {
	op := &t.node.Op
	if !op.Waits {
		return true
	}
	m := s.mbarrier(op.Bar)
	return m.passes(op.Value) || m.count == 0 || !t.view.knows(m.init)
}

func (s *State) useMbarrier(i, _ int32) {
	t := &s.threads[i]
	op := &t.node.Op
	var result int64
	switch op.Act {
	case ops.PublishesInits:
		s.publishInits(t)
	case ops.Initializes:
		s.initMbarrier(t)
	case ops.Watches:
		result = int64(bit(s.watchMbarrier(t), 0))
	case ops.Invalidates:
		s.invalidateMbarrier(op.Bar)
	case ops.Arrives:
		if op.Result == ops.Number {
			result = int64(bit(s.mbarrier(op.Bar).odd, 0))
		}
		carries := s.carriedByArrival(t, op.Scope == protocol.Cluster)
		if op.Bar.Copy.In == t.node.Place().Shared {
			carries.far = view{}
		} else if carries.near = (view{}); op.Scope != protocol.Cluster && s.memory != protocol.Practical {
			carries.far = view{}
		}
		if op.Drops {
			s.touchMbarrier(op.Bar).dropped += op.Value
		}
		s.updateMbarrier(op.Bar, op.Value, op.Second, carries)
	case ops.Expects:
		s.updateMbarrier(op.Bar, 0, op.Second, tidings{})
	case ops.ArrivesAndWatches, ops.Issues, ops.Commits, ops.Drains: // of other families
	}
	s.goOn(i, result)
}

func (s *State) initMbarrier(t *thread) {
	op, e := &t.node.Op, s.newEvent(t.name.PE)
	s.because(s.mbarrier(op.Bar).story.since...)
	*s.touchMbarrier(op.Bar) = mbarrier{count: op.Value, pending: op.Value, init: e}
	s.noteInit(e, t.name.PE)
	if t.view = t.view.with(e); s.effect != nil {
		s.effect.Bar, s.mbarriers[op.Bar.ID].story.since = op.Bar, []int32{s.clock}
	}
}

// invalidateMbarrier leaves it as before its init. A use that is not ordered before this can come after it, and is a misuse there.
func (s *State) invalidateMbarrier(at *machine.Mbarrier) {
	m := s.touchMbarrier(at)
	s.because(m.story.since...)
	if *m = (mbarrier{init: noEvent}); s.effect != nil {
		s.effect.Bar, m.story.since = at, []int32{s.clock}
	}
}

func (s *State) noteInit(e event, pe int32) {
	s.noteStore(e, pe, pe)
	s.inits = s.inits.with(e)
}

func (s *State) publishInits(t *thread) {
	inits := t.view.edit(keepAll, s.inits)
	for scope := protocol.Cluster; scope < scopes && s.memory != protocol.Sequential; scope++ {
		if t.location().has(scope) {
			t.released[scope] = t.released[scope].join(inits)
		}
	}
}

// watchMbarrier does a wait or a test, and reports whether it passed (A4).
func (s *State) watchMbarrier(t *thread) bool {
	op := &t.node.Op
	m := s.touchMbarrier(op.Bar)
	if s.because(m.story.since...); !m.passes(op.Value) {
		return false
	}
	if m.unseen && s.effect != nil {
		m.story.since = append(slices.Clip(m.story.since), s.clock)
	}
	m.unseen = false
	near, far := &t.unacquired[protocol.Block], &t.unacquired[protocol.Cluster]
	if op.Acquires() {
		near, far = &t.view, &t.view
	}
	if *near = near.join(m.ended.near); op.Scope == protocol.Cluster {
		*far = far.join(m.ended.far)
	}
	return true
}

// updateMbarrier takes some arrivals from those pending, and adds to the balance (A2).
func (s *State) updateMbarrier(at *machine.Mbarrier, arrivals, cells int64, carries tidings) {
	m := s.touchMbarrier(at)
	m.pending, m.balance, m.open = m.pending-arrivals, m.balance+cells, m.open.join(carries)
	ends := m.pending == 0 && m.balance == 0
	if ends {
		m.pending, m.odd, m.unseen = m.count-m.dropped, !m.odd, s.memory == protocol.PTX
		m.open, m.ended = tidings{}, m.ended.join(m.open)
	}
	if s.effect == nil {
		return
	}
	s.effect.Bar, s.effect.EndedPhase = at, ends
	if s.because(m.story.since...); ends {
		s.because(m.story.updates...)
		m.story = barStory{phase: m.story.phase + 1, since: []int32{s.clock}}
	} else {
		m.story.updates = append(slices.Clip(m.story.updates), s.clock)
	}
}

// MbarrierState describes an mbarrier. Phase and Updates are right only if every step was taken with an Effect.
type MbarrierState struct {
	// Count is 0 if it has not been initialized. Balance is the cells that copies still owe.
	Count, Pending, Balance, Phase int64
	// Odd is the parity of its phase, and Unseen is true if an arrival has to wait for a wait to pass (A5).
	Odd, Unseen bool
	// Updates lists the steps that have changed it in this phase. The caller must not change it.
	Updates []int32
}

// Mbarrier describes an mbarrier.
func (s *State) Mbarrier(at *machine.Mbarrier) MbarrierState {
	m := s.mbarrier(at)
	return MbarrierState{m.count, m.pending, m.balance, m.story.phase, m.odd, m.unseen, m.story.updates}
}
