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
//     values and those of that lap.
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
	for i := 0; i < len(loop.Kept) && !fromInside; i++ {
		registers[loop.Kept[i]] = uniform(unknown)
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
	for i, counter := range loop.Counters {
		registers[loop.Saved[2*i]], registers[loop.Saved[2*i+1]] = uniform(unknown), uniform(unknown)
		if next != nil && !slices.ContainsFunc(next, func(v scalar) bool { return v.opaque != 0 }) {
			registers[loop.Saved[2*i]], registers[loop.Saved[2*i+1]] = uniform(next[i]), registers[counter]
		}
	}
}

// runAhead returns the counters' values for the second lap, or nil if they have to count.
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
		return first
	}
	laps := m.laps
	defer func() { m.laps = laps }()

	ahead := lookahead{loop: loop, answers: map[int32]scalar{}}
	var event, current []scalar
	for lap := 0; lap < mostLaps; lap++ {
		current = counters(current[:0])
		switch end := m.runLap(s, &ahead); {
		case end == lost, end != wentRound && lap < fewLaps:
			return nil
		case (end == trapped || end == mayTrap) && max(lap, ahead.tries) >= patientTries:
			return firstOf(event, first)
		case end == mayTrap:
			return nil
		case end != wentRound && (!loop.Repeatable || event != nil && end != changed):
			return nil
		case (end == left || end == trapped) && !loop.Forgetful:
			return nil
		case end == left || end == trapped:
			return current
		case end == changed && event == nil:
			event = slices.Clone(current)
		}
		// What is left to find is a trap that comes too soon.
		if (event != nil || !loop.HasEvents()) && (max(lap, ahead.tries) >= patientTries || !loop.HasTraps()) {
			return firstOf(event, first)
		}
	}
	return nil
}

func firstOf(event, first []scalar) []scalar {
	if event != nil {
		return event
	}
	return first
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
	for range loop.Length() {
		in, next := f.instruction(), f.pc+1
		guard := m.read(s, in.Guard)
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
