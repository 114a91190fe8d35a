package model

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/cycle"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// HangBudget is the work that Replay spends on confirming a hang.
const HangBudget = 1 << 22

// LongestSpin is how many loads of one thread that budget allows.
const LongestSpin = HangBudget / 4

// HangViolation describes a state that hangs.
func HangViolation() *Violation {
	return &Violation{Verdict: protocol.Hang, Rule: "H1", Message: "the program can no longer finish", Other: none}
}

// Hangs reports whether the state is sure to be a hang (H1): no fair steps lead from it to the finish or to another
// violation. It is quick if every thread is blocked or spins on loads. Otherwise it explores, and gives up with false
// after about budget units of work, which are about a byte of a state's key.
func (s *State) Hangs(budget int) bool {
	if s.Finished() || s.Unsettled() {
		return false
	}
	return s.StuckWithin(max(quickSpin, budget/(HangBudget/LongestSpin))) || s.trapped(budget)
}

// quickSpin is how many loads Stuck and Spins follow, which is enough for any spin of a third as many local states.
const quickSpin = 1 << 13

// patience says which spins are followed: how many steps they may take, and whether those must all be loads of flags.
type patience struct {
	steps     int
	onlyLoads bool
}

// Stuck reports whether it is quick to see that no actor can do more than repeat steps that change no value: loads of
// the newest ones, reads that are no race, and memory fences.
func (s *State) Stuck() bool { return s.StuckWithin(quickSpin) }

// StuckWithin is Stuck, but follows so many steps of each thread.
func (s *State) StuckWithin(steps int) bool { return s.stuck(patience{steps: steps}) }

// StuckOnLoads is Stuck for a state that may have forgotten the values of its buffers.
func (s *State) StuckOnLoads() bool { return s.stuck(patience{quickSpin, true}) }

func (s *State) stuck(within patience) bool {
	var actors [32]Actor
	for _, a := range s.Actors(actors[:0]) {
		if !s.spins(a, within) {
			return false
		}
	}
	return !s.Unsettled()
}

// Spins reports whether it is quick to see that the actor, left alone, takes no fair step but those of Stuck, and never gets past them.
func (s *State) Spins(a Actor) bool { return s.spins(a, patience{steps: quickSpin}) }

func (s *State) spins(a Actor, within patience) bool {
	if a.Kind == ThreadAgent && s.Trail(a) != nil {
		return len(s.Moves(a, nil)) == 0
	}
	if a.Kind == ThreadAgent && s.Live(a) && s.Node(a).Op.Family == ops.Choice && s.Node(a).Op.Value > 1 {
		return false
	}
	var room [8]Move
	moves := s.Moves(a, room[:0])
	if len(moves) == 0 || !moves[0].Fair {
		return true
	}
	if a.Kind != ThreadAgent || s.Check(moves[0]) != nil {
		return false
	}
	probe := s.threads[a.Index]
	var path cycle.Detector[*machine.Node]
	for !path.Repeats(probe.node) {
		switch op := &probe.node.Op; {
		case path.Steps() >= within.steps:
			return false
		case op.Family == ops.Choice && op.Value == 1, op.IsMemoryFence() && !within.onlyLoads:
			probe.node = probe.node.Next(0)
		case op.ReadsPlainly(probe.node.Place()) && !within.onlyLoads:
			if !s.probeRead(&probe) {
				return false
			}
		default:
			if waits, reads := s.probeLoad(&probe, a.Index == s.finisher); waits || !reads {
				return waits
			}
		}
	}
	return true
}

// probeLoad moves a copy of a thread past a harmless read of the newest value, unless it would wait there.
func (s *State) probeLoad(probe *thread, finisher bool) (waits, reads bool) {
	op := &probe.node.Op
	if !op.ReadsWord() {
		return false, false
	}
	if !s.isUnhindered(probe) || !finisher && s.checkWord(probe) != nil {
		return false, false
	}
	value := s.Value(op.Cell, 0)
	if _, writes := op.Apply(value); writes {
		return false, false
	}
	if op.Waits && !op.Satisfied(value) {
		return true, false
	}
	probe.node = probe.node.Next(value)
	return false, true
}

// probeRead moves a copy of a thread past a plain read, unless that is a violation with what the thread knows now.
func (s *State) probeRead(probe *thread) bool {
	op := &probe.node.Op
	if op.Tile != nil || s.checkAccess(probe) != nil {
		return false
	}
	var found machine.Data
	for _, stretch := range s.Contents(op.Read) {
		found = found.Append(stretch.Span.Len, stretch.Value)
	}
	if result := op.ResultOf(found); result.Values != nil {
		probe.node = probe.node.NextAll(result.Values)
	} else {
		probe.node = probe.node.Next(result.Value)
	}
	return true
}

// trapped explores everything that fair steps lead to.
func (s *State) trapped(budget int) bool {
	var encoder Encoder
	seen := map[string]bool{}
	pending := []*State{s.Clone()}
	for len(pending) > 0 {
		from := pending[0]
		pending[0], pending = nil, pending[1:]
		if from.Finished() {
			return false
		}
		for _, m := range from.AllMoves(nil) {
			if !m.Fair {
				continue
			}
			if budget < 0 || s.program.Interrupted() || from.Check(m) != nil {
				return false
			}
			next := from.Clone()
			next.Take(m, nil)
			next.dropStaleWrites(&budget)
			next.dropLearntTransfers()
			next.Tidy()
			key := string(encoder.Encode(next, nil))
			if budget -= len(key) + len(next.events) + len(next.threads); !seen[key] {
				seen[key] = true
				pending = append(pending, next)
			}
		}
	}
	return true
}

// dropStaleWrites keeps the sequences of a fair run short. Nobody reads an old write there, so it matters only as a
// race or a misuse, and then a later write of the same kind is one too.
func (s *State) dropStaleWrites(budget *int) {
	for id := range s.cells {
		c := &s.cells[id]
		for i := len(c.writes) - 2; i > 0 && *budget > 0; i-- {
			*budget -= len(c.writes) + int(s.Agents())
			w := &c.writes[i]
			if (w.value == protocol.Opaque) != (c.writes[i-1].value == protocol.Opaque) { // X6 tells the two apart
				continue
			}
			if slices.ContainsFunc(c.writes[i+1:], func(later write) bool {
				return s.lasting(later.by) == s.lasting(w.by) && later.kinds() == w.kinds()
			}) {
				s.mergeWrite(c, i, i-1)
			}
		}
	}
}

// lasting blanks out the block of an accessor once that has returned, since nobody can share it any more.
func (s *State) lasting(by accessor) accessor {
	if by.device && s.blocks[s.threads[by.home].block].isGone() {
		by.home = none
	}
	return by
}

// mergeWrite removes a write from a cell, and lets those who knew of it know of another in its place.
func (s *State) mergeWrite(c *cell, gone, stays int) {
	from, to := c.writes[gone].event, c.writes[stays].event
	c.writes = slices.Delete(c.writes, gone, gone+1)
	if from == noEvent || to == noEvent {
		return
	}
	s.editViews(func(v view) view { return v.plus(to, v.about(from)) })
}

// dropLearntTransfers lets a fair run that issues transfers for ever come back to the same state: it drops a complete
// transfer once the threads that know of it know all that it did.
func (s *State) dropLearntTransfers() {
	needed := s.foldPredecessors()
	for i := range s.transfers {
		x := &s.transfers[i]
		if x.op().IsCopy() {
			continue
		}
		unlearnt := func(t thread) bool {
			return !t.returned && t.name.PE == x.name.PE && t.view.knows(x.issue) && !t.view.covers(x.view)
		}
		x.forgotten = x.forgotten || x.phase == Complete && !needed.knows(x.issue) && !slices.ContainsFunc(s.threads, unlearnt)
	}
}
