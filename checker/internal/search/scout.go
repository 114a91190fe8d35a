package search

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/model"
)

// Work is counted in actors looked at.
const (
	// firstScouting is the most work before the first pass. It stops sooner after quietRuns runs that show nothing new.
	firstScouting = 1 << 21
	quietRuns     = 2
	// laterScouting is the most work between batches, but for a share of the search's own. It runs on one core.
	laterScouting = 1 << 18
	// longestRun bounds the steps of a run after the last that showed something new.
	longestRun = 1 << 13
	// stepWork is what taking a step costs.
	stepWork = 16
)

// newScoutRandom has a fixed seed, since the order of the search depends on what the scout finds.
func newScoutRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// scout makes random runs, which find the graph of the machines more cheaply than passes that must be run again.
func (s *searcher) scout(ctx context.Context, work int64, quiet int) {
	for streak := 0; streak < quiet && work > 0 && !s.findings.Settled() && ctx.Err() == nil; streak++ {
		before := s.request.Program.Growth()
		if work -= s.scoutOnce(ctx, work); s.request.Program.Growth() > before {
			streak = -1
		}
	}
}

// chart makes one run in which the actors take turns at their first move. It is for programs so wide that a random run,
// which lists every move at every step, does not get to the end.
func (s *searcher) chart(ctx context.Context) {
	state := model.New(s.request.Program)
	var moves []model.Move
	for work, moved := 0, true; moved && work < firstScouting/stepWork && ctx.Err() == nil; {
		moved = false
		for _, a := range state.Actors(nil) {
			moves, work = state.Moves(a, moves[:0]), work+1
			if len(moves) > 0 && state.Check(moves[0]) == nil && !state.StaysPut(moves[0]) {
				state.Take(moves[0], nil)
				moved = true
			}
		}
	}
}

// isPowerOfTwo spaces the tests for a hang, each of which follows every spin round.
func isPowerOfTwo(n int) bool { return n&(n-1) == 0 }

func (s *searcher) scoutOnce(ctx context.Context, budget int64) (work int64) {
	program := s.request.Program
	state := model.New(program)
	var schedule []model.Step
	var moves []model.Move
	var previous model.Actor
	// Some runs let an actor go on for long, which is how one gets far ahead.
	burst := 1 << s.random.IntN(5)
	for lastNew, growth := 0, program.Growth(); len(schedule) < lastNew+longestRun && work < budget && ctx.Err() == nil; {
		moves = state.AllMoves(moves[:0])
		s.request.Gauge.Spend(1 + int64(state.Agents()/stepWork))
		work += int64(len(moves)) + int64(state.Agents()) + stepWork
		checked, v := model.Actor{Index: nobody}, (*model.Violation)(nil)
		moves = slices.DeleteFunc(moves, func(m model.Move) bool {
			if m.Actor != checked || m.Actor.Kind != model.ThreadAgent { // a thread's moves are all violations, or none is
				checked, v = m.Actor, state.Check(m)
			}
			if v != nil {
				s.meet(v, state.Node(m.Actor), func() []model.Step { return append(slices.Clone(schedule), state.Step(m)) })
			}
			return v != nil || state.StaysPut(m)
		})
		if len(moves) == 0 || s.findings.Settled() || isPowerOfTwo(len(schedule)) && state.Stuck() {
			break
		}
		m := moves[s.random.IntN(len(moves))]
		if again := slices.IndexFunc(moves, func(m model.Move) bool { return m.Actor == previous }); again >= 0 && s.random.IntN(burst) > 0 {
			m = moves[again]
		}
		schedule, previous = append(schedule, state.Step(m)), m.Actor
		if state.Take(m, nil); program.Growth() > growth {
			lastNew, growth = len(schedule), program.Growth()
		}
	}
	s.scoutedToTheEnd = s.scoutedToTheEnd || work < budget
	if !state.Finished() && state.Stuck() {
		s.meet(model.HangViolation(), nil, func() []model.Step { return schedule })
	}
	return work + stepWork
}
