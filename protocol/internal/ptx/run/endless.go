package run

import "math"

// This file notices a loop of local instructions that cannot end (X1), and ends one that only waits for the clock (X8).

// laps is Brent's test for a cycle, on the states at some of the backward branches.
type laps struct {
	count, looks int
	mark         string

	// readsClock says that the clock has been read since the mark. clock is what the next reading gives, after which time
	// stands still again, and jumps counts the readings that have been tried.
	readsClock bool
	clock      uint64
	jumps      int
}

// lapsPerLook keeps the test cheap.
const lapsPerLook = 256

// clockJumps suit delays that are measured in 32 or 64 bits, with or without a sign.
var clockJumps = [...]uint64{math.MaxInt32, math.MaxUint32, math.MaxInt64}

func (l *laps) readClock() (now uint64) {
	now, l.clock, l.readsClock = l.clock, 0, true
	return now
}

func (m *machine) watchLap(s *strand) {
	l := &m.laps
	if l.count++; !l.readsClock && l.count%lapsPerLook != 0 {
		return
	}
	m.key = m.appendState(m.key[:0], s)
	if string(m.key) != l.mark {
		if l.looks++; l.looks&(l.looks-1) == 0 {
			l.mark, l.jumps = string(m.key), 0
			l.readsClock = l.readsClock && l.looks < lapsPerLook
		}
		return
	}
	switch {
	case l.readsClock && l.jumps < len(clockJumps):
		l.clock = clockJumps[l.jumps]
		l.jumps++
	case len(m.strands) > 1:
		m.splitByStrands()
	default:
		m.next = spinning{who: m.member, place: s.place(), endless: true}
	}
}
