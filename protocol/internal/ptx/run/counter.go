package run

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file keeps the counters of a wait from making each lap a new state (X8). When a thread enters the loop, the loop is
// run ahead with every poll failing, to see what the counters lead to:
//
//   - If they lead to nothing, or only to a trap after a million tries, they keep their first values.
//   - If they lead to something after many laps that could as well be left out, they go to and fro between their first
//     values and those of that lap. Both kinds of lap have to keep coming. If only the second does, they stay at its values.
//   - Otherwise they count.
//
// A counter's two Saved registers have its values for the next two laps, or are opaque if it counts.

const (
	// patientTries allows for a few that the compiler has moved out of the loop.
	patientTries = 1_000_000 - 16
	// A counter that leads to something within fewLaps counts, and so does one that may after mostLaps.
	fewLaps  = 16
	mostLaps = 1 << 22
)

// passHead is called when a strand comes to the head of a loop with counters, or with loads that it keeps.
func (m *machine) passHead(s *strand, loop *lower.Loop, fromInside bool) {
	registers := s.top().registers
	keeps := fromInside && (loop.Apart == lower.None || registers[loop.Apart] == uniform(known(1)))
	for _, r := range loop.Kept {
		if !keeps || r == loop.Apart {
			registers[r] = uniform(unknown)
		}
	}
	switch {
	case loop.Counters == nil:
	case !fromInside:
		m.planCounters(s, loop)
	case registers[loop.Saved[0]].opaque == 0:
		for i, counter := range loop.Counters {
			next, after := loop.Saved[2*i], loop.Saved[2*i+1]
			registers[counter], registers[next], registers[after] = registers[next], registers[after], registers[next]
		}
	}
}

type scheduleKey struct {
	loop   *lower.Loop
	inputs string
}

func (m *machine) planCounters(s *strand, loop *lower.Loop) {
	registers := s.top().registers
	if loop.ReadsThread && len(s.threads) > 1 { // only the first is run ahead
		m.alone(s)
		return
	}
	var inputs []byte
	for _, r := range loop.Inputs {
		if registers[r].column != nil {
			m.alone(s)
			return
		}
		inputs = m.appendValue(inputs, registers[r])
	}
	if loop.ReadsLaunch {
		inputs = append(appendNumbers(inputs, int64(m.self.PE), int64(m.self.Block), int64(s.threads[0]), m.Shared), m.Params...)
		inputs = fmt.Append(inputs, m.Grid, m.Block, m.Cluster)
	}
	next := remembered(&m.kernel.schedules, scheduleKey{loop, string(inputs)}, func() []scalar { return m.runAhead(s, loop) })
	count := len(loop.Counters)
	for i := range count {
		registers[loop.Saved[2*i]], registers[loop.Saved[2*i+1]] = uniform(unknown), uniform(unknown)
		if next != nil && !slices.ContainsFunc(next[:count], func(v scalar) bool { return v.opaque != 0 }) {
			registers[loop.Saved[2*i]], registers[loop.Saved[2*i+1]] = uniform(next[i]), uniform(next[count+i])
		}
	}
}

// runAhead returns the counters' values for the second lap and then those for the third, or nil if they have to count.
func (m *machine) runAhead(from *strand, loop *lower.Loop) []scalar {
	f := *from.top()
	f.registers = slices.Repeat([]value{uniform(unknown)}, f.Registers)
	for _, r := range loop.Inputs {
		f.registers[r] = from.top().registers[r]
	}
	s := &strand{threads: from.threads[:1], frames: []frame{f}}
	counters := func(into []scalar) []scalar {
		for _, r := range loop.Counters {
			into = append(into, f.registers[r].scalar)
		}
		return into
	}
	first := counters(nil)
	if len(loop.Watchers) == 0 {
		return slices.Concat(first, first)
	}
	laps := m.laps
	defer func() { m.laps = laps }()

	ahead := lookahead{loop: loop, answers: map[int32]scalar{}}
	var current []scalar
	var seen events
	for lap := 0; lap < mostLaps; lap++ {
		current = counters(current[:0])
		end := m.runLap(s, &ahead)
		switch {
		case end == lost && seen.origins == nil && seen.lastOther > seen.first && slices.Equal(current, seen.values):
			// What the first such lap loaded may call this one off. No other lap changes that, so it calls them all off.
			return slices.Concat(current, first)
		case end == lost, end != wentRound && lap < fewLaps:
			return nil
		case (end == trapped || end == mayTrap) && max(lap, ahead.tries) >= patientTries:
			return seen.schedule(first, lap)
		case end == mayTrap:
			return nil
		case end != wentRound && (!loop.Repeatable || seen.values != nil && end != changed):
			return nil
		case (end == left || end == trapped) && !loop.Forgetful:
			return nil
		case end == left || end == trapped:
			return slices.Concat(current, first)
		}
		if end != changed || seen.values != nil && seen.last == lap-1 { // such a lap may be left out
			seen.noteOrigins(ahead.origins)
		}
		seen.note(lap, current, end == changed)
		patient := max(lap, ahead.tries) >= patientTries
		settled := !loop.HasEvents() || seen.cycles || seen.values != nil && patient && lap >= 3*seen.first
		// What is left to find is a trap that comes too soon.
		if settled && (patient || !loop.HasTraps()) {
			return seen.schedule(first, lap)
		}
	}
	return nil
}

// events sums up the laps in which a watcher that matters has had another result than at first.
type events struct {
	// values has the counters in the first of them, and cycles is true once those have come again.
	values []scalar
	cycles bool
	// first and last are the numbers of such laps, and lastOther is that of the last lap of the other kind.
	first, last, lastOther int
	// returns is true if one has come after a pause.
	returns bool
	// origins has those of the laps that may be left out.
	origins []lower.Operand
}

func (e *events) noteOrigins(origins []lower.Operand) {
	for _, origin := range origins {
		if !slices.Contains(e.origins, origin) {
			e.origins = append(e.origins, origin)
		}
	}
}

func (e *events) note(lap int, counters []scalar, isEvent bool) {
	switch {
	case !isEvent:
		e.lastOther = lap
	case e.values == nil:
		e.values, e.first, e.last = slices.Clone(counters), lap, lap
	default:
		e.last, e.returns, e.cycles = lap, e.returns || e.lastOther > e.first, e.cycles || slices.Equal(counters, e.values)
	}
}

// schedule returns what runAhead does, after some laps. A kind of lap that stops coming must not be repeated, since the wait
// may hang without it.
func (e *events) schedule(first []scalar, laps int) []scalar {
	switch {
	case e.values == nil:
		return slices.Concat(first, first)
	case len(e.origins) > 1:
		return nil
	case e.lastOther < e.first:
		return slices.Concat(e.values, e.values)
	case e.returns && (e.cycles || min(e.last, e.lastOther) >= laps/2):
		return slices.Concat(e.values, first)
	}
	return nil
}

type lookahead struct {
	loop *lower.Loop
	// answers has the first result of each watcher.
	answers map[int32]scalar
	// tries counts the reads that are like the first.
	tries int
	poll  *lower.Instruction
	// alarmed is true once a watcher that can only lead to a trap has had a new result.
	alarmed bool
	// origins has those of the latest lap.
	origins []lower.Operand
}

// lapEnd is how a lap has gone. changed is for one that goes round, in which a watcher that matters has a new result.
type lapEnd uint8

const (
	wentRound lapEnd = iota
	changed
	left
	trapped
	mayTrap // it depends on what the lap loads
	lost
)

func (m *machine) runLap(s *strand, ahead *lookahead) (end lapEnd) {
	f, loop := s.top(), ahead.loop
	ahead.origins = ahead.origins[:0]
	for range loop.Length() {
		in, next := f.instruction(), f.pc+1
		guard := m.read(s, in.Guard)
		if guard != (value{}) {
			ahead.origins = append(ahead.origins, loop.Origins(f.pc, in.Kind == lower.Branch && guard.opaque != 0)...)
		}
		switch {
		case guard == value{}:
		case in.Pure():
			if m.compute(s, in, guard); in.Kind == lower.Compute && ahead.isNews(f, in) {
				end = changed
			}
		case in.Kind == lower.Branch && guard.opaque == 0:
			next = in.Target
		case guard.opaque != 0 && ahead.alarmed && (in.Kind == lower.Trap || in.Kind == lower.Branch && (loop.Traps(in.Target) || loop.Traps(next))):
			return mayTrap
		case in.Kind == lower.Branch:
			var written []lower.Register
			next, written = loop.Onward(f.pc)
			for _, r := range written {
				f.registers[r] = uniform(unknown)
			}
		case in.Kind == lower.Switch:
			return lost
		case in.Kind == lower.Trap && guard.opaque == 0:
			return trapped
		default:
			ahead.count(in)
			for _, dest := range in.Dests {
				s.write(dest, uniform(unknown))
			}
		}
		switch f.pc = next; {
		case next < 0:
			return lost
		case next == loop.Head:
			return end
		case loop.Traps(next):
			return trapped
		case !loop.Contains(next):
			return left
		}
	}
	return lost // in a loop within the loop
}

func (a *lookahead) isNews(f *frame, in *lower.Instruction) bool {
	if in.Operation.Result.Bits != 1 {
		return false
	}
	fatal, watches := a.loop.Watchers[f.pc]
	if !watches {
		return false
	}
	answer := f.registers[max(in.Dests[0].Register, in.Dests[1].Register)].scalar
	first, asked := a.answers[f.pc]
	if !asked {
		a.answers[f.pc] = answer
	}
	news := asked && answer != first || answer.opaque != 0
	a.alarmed = a.alarmed || news && fatal
	return news && !fatal
}

func (a *lookahead) count(in *lower.Instruction) {
	if a.poll == nil && in.Observes() {
		a.poll = in
	}
	if in.Observes() && in.Offset == a.poll.Offset && slices.Equal(in.Sources, a.poll.Sources) {
		a.tries++
	}
}
