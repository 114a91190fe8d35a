package record

import (
	"cmp"
	"maps"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Mbarrier is an mbarrier and its phases, up to its invalidation. What follows that is another.
type Mbarrier struct {
	*machine.Mbarrier
	// Number is its place in Run.Mbarriers.
	Number int32
	// After is the invalidation that it follows, and Invalidated its own. Either may be zero.
	After, Invalidated Time
	// Uses lists the threads' operations on it since its init, and the copies' landings.
	Uses []Time
	// Count is 0 until Init, which is zero for one that is declared with a count.
	Count int64
	Init  Time
	// Phases ends with one that has not ended.
	Phases []*Phase
	// Counting is true if all its updates are single arrivals that expect nothing, and return nothing.
	Counting bool

	pending, balance, dropped int64
	// seen is a wait that has passed in this phase.
	seen     Time
	sleepers []*runner
}

// Phase is the updates that the run made in one phase.
type Phase struct {
	// Updates lists the threads' operations and the copies' landings.
	Updates []Time
	Ended   Time
}

// HasAllArrivals reports whether the last phase waits only for its balance.
func (m *Mbarrier) HasAllArrivals() bool { return m.Count > 0 && m.pending == 0 }

// IsOverpaid reports whether the last phase has had more cells than it expects.
func (m *Mbarrier) IsOverpaid() bool { return m.balance < 0 }

// MissedPhases returns, for each array of mbarriers that a thread is left waiting at, the first step that ended a phase
// in which such a wait would have passed.
func (r *Run) MissedPhases() (ends []Time) {
	first := map[*protocol.Array]Time{}
	for _, m := range r.Mbarriers {
		if len(m.sleepers) > 0 && len(m.Phases) > 1 {
			ended := m.Phases[len(m.Phases)-2].Ended
			first[m.Copy.Array] = min(ended, cmp.Or(first[m.Copy.Array], ended))
		}
	}
	return slices.Sorted(maps.Values(first))
}

func (m *Mbarrier) passes(watch *machine.Op) bool { return int64(len(m.Phases)-1)%2 != watch.Value }

func (r *recorder) mbarrier(at *machine.Mbarrier) *Mbarrier {
	for len(r.bars) <= int(at.ID) {
		r.bars = append(r.bars, nil)
	}
	if old := r.bars[at.ID]; old == nil || old.Invalidated != 0 {
		m := &Mbarrier{Mbarrier: at, Number: int32(len(r.Mbarriers)), Count: at.Count, Phases: []*Phase{{}}, Counting: true, pending: at.Count}
		if old != nil {
			m.After = old.Invalidated
		}
		r.bars[at.ID], r.Mbarriers = m, append(r.Mbarriers, m)
	}
	return r.bars[at.ID]
}

// since records that the last event has found an mbarrier in its present phase.
func (r *recorder) since(m *Mbarrier) {
	if r.because(m.Init, m.After); len(m.Phases) > 1 {
		r.because(m.Phases[len(m.Phases)-2].Ended)
	}
}

// useMbarrier does an operation on an mbarrier, as the last event.
func (r *recorder) useMbarrier(t *runner, op *machine.Op) (result protocol.Result, goesOn bool) {
	if op.Bar == nil {
		return result, true
	}
	m, arrives := r.mbarrier(op.Bar), op.Act == ops.Arrives
	r.Events.At(t.last).Ref = m.Number
	r.since(m)
	unseen := r.Program.World.Memory == protocol.PTX && len(m.Phases) > 1 && m.seen == 0
	switch {
	case (op.Act == ops.Initializes) != (m.Count == 0) || arrives && (op.Value > m.pending || unseen):
		r.because(m.Phases[len(m.Phases)-1].Updates...)
		r.fail(t)
		return result, false
	case op.Act == ops.Initializes:
		m.Count, m.pending, m.Init = op.Value, op.Value, t.last
		r.noteStore(t.Name.PE)
		return result, true
	case op.Act == ops.Invalidates:
		m.Invalidated, r.ready, m.sleepers = t.last, append(r.ready, m.sleepers...), nil
		return result, true
	case op.Act == ops.Watches:
		if m.passes(op) {
			m.seen, result.Value = cmp.Or(m.seen, t.last), 1
		}
	case arrives:
		if r.Program.World.Memory == protocol.PTX {
			r.because(m.seen)
		}
		if op.Result == ops.Number {
			result.Value, m.Counting = int64(len(m.Phases)-1)%2, false
		}
		if op.Drops {
			m.dropped += op.Value
		}
		r.update(m, op.Value, op.Second)
	default:
		r.update(m, 0, op.Second)
	}
	m.Uses = append(m.Uses, t.last)
	return result, true
}

// update makes the last event an update of an mbarrier (A2).
func (r *recorder) update(m *Mbarrier, arrivals, cells int64) {
	phase := m.Phases[len(m.Phases)-1]
	m.pending, m.balance, m.Counting = m.pending-arrivals, m.balance+cells, m.Counting && arrivals == 1 && cells == 0
	if phase.Updates = append(phase.Updates, r.Events.Last()); m.pending != 0 || m.balance != 0 {
		return
	}
	r.because(phase.Updates[:len(phase.Updates)-1]...)
	phase.Ended, m.Phases, m.pending, m.seen = r.Events.Last(), append(m.Phases, &Phase{}), m.Count-m.dropped, 0
	r.ready, m.sleepers = append(r.ready, m.sleepers...), m.sleepers[:0]
}
