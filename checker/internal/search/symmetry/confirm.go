package symmetry

import (
	"bytes"
	"math/rand/v2"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// turn is a thread's action, and which of its options it takes.
type turn struct{ thread, option int }

// Counterexample is a violation on the model, with the threads' real names.
type Counterexample struct {
	Violation *model.Violation
	// At is where the violation's thread stands, if it has one.
	At       *machine.Node
	Schedule []model.Step
}

const (
	// namings bounds the ways in which Confirm gives the parts to real threads.
	namings = 32
	// hangBudget is enough for a hang in which the threads have a few steps left.
	hangBudget = 1 << 12
)

// Confirm takes the keys from the first state to an alarm, and lets real threads take the same turns on the model. They
// poll in their own order, so whether they can depends on who plays which part. It returns nil if no casting works.
func (s *System) Confirm(path [][]byte) *Counterexample {
	turns, random := s.turnsAlong(path), rand.New(rand.NewPCG(1, 2))
	for range s.Renamings(namings) * 2 {
		for _, eager := range [...]bool{true, false} {
			r := rehearsal{System: s, outline: s.newState(), whole: model.New(s.program)}
			if found := r.run(turns, eager); found != nil {
				return found
			}
		}
		for _, c := range s.classes {
			for range c.members {
				if w := c.swaps[random.IntN(len(c.swaps))]; w != nil {
					for i := range turns {
						turns[i].thread = w.toThread[turns[i].thread]
					}
				}
			}
		}
	}
	return nil
}

// turnsAlong finds the turns between stored states, and undoes the renamings.
func (s *System) turnsAlong(path [][]byte) (turns []turn) {
	x := s.NewExplorer()
	key := x.Start(nil)
	for _, next := range path[1:] {
		x.current, x.next = x.next, x.current
	threads:
		for t, at := range x.current.threads {
			for option := range x.options(&x.current, t) {
				if key = x.successor(t, option, key[:0]); bytes.Equal(key, next) {
					turns = append(turns, turn{int(at.name), option})
					break threads
				}
			}
		}
	}
	return turns
}

// rehearsal runs the system and the model side by side.
type rehearsal struct {
	*System
	outline  state
	whole    *model.State
	schedule []model.Step
	found    *Counterexample
}

// run takes the turns. If eager, every thread polls after each, which gets it furthest. Otherwise it polls only before
// its own, which may leave it waiting for what has gone by.
func (r *rehearsal) run(turns []turn, eager bool) *Counterexample {
	for _, turn := range turns {
		options := r.options(&r.outline, turn.thread)
		if turn.option >= len(options) || options[turn.option].escape != nil || !r.act(turn) {
			return r.found
		}
		r.take(&r.outline, turn.thread, &options[turn.option])
		for t := 0; t < len(r.threads) && eager; t++ {
			r.poll(t)
		}
	}
	if r.found == nil && r.whole.Hangs(hangBudget) {
		return &Counterexample{Violation: model.HangViolation(), Schedule: r.schedule}
	}
	for t := range r.threads {
		r.poll(t)
	}
	for t, at := range r.outline.threads { // of two accesses that race, the second is the violation
		if a, live := r.actor(t); live && (r.steps[at.step].plain || r.steps[at.step].fails) {
			r.move(a, 0)
		}
	}
	return r.found
}

func (r *rehearsal) actor(thread int) (a model.Actor, live bool) {
	a, exists := r.whole.Find(r.threads[thread].name)
	return a, exists && r.whole.Live(a)
}

// move takes a step on the model, unless it is not enabled or a violation has been found.
func (r *rehearsal) move(a model.Actor, choice int) bool {
	step := model.Step{Agent: r.whole.Agent(a), Choice: int32(choice)}
	m, enabled := r.whole.Resolve(step)
	if !enabled || r.found != nil {
		return false
	}
	r.schedule = append(r.schedule, step)
	if v := r.whole.Check(m); v != nil {
		r.found = &Counterexample{v, r.whole.NodeOf(m), r.schedule}
		return false
	}
	r.whole.Take(m, nil)
	return true
}

// poll moves a real thread through its gate until it comes round, and reports whether it has reached the action.
func (r *rehearsal) poll(thread int) bool {
	origin := r.steps[r.outline.threads[thread].step].origin
	var passed []*machine.Node
	for a, live := r.actor(thread); live; live = r.whole.Live(a) {
		node := r.whole.Node(a)
		if node.Thread == origin {
			return true
		}
		op := &node.Op
		polls := op.ReadsWord() || isSilentStep(op) || op.Duty == ops.AwaitsThread || op.Duty == ops.AwaitsStream
		if !polls || slices.Contains(passed, node) || !r.move(a, 0) {
			return false
		}
		passed = append(passed, node)
	}
	return true
}

// act makes a real thread do its action.
func (r *rehearsal) act(turn turn) bool {
	if !r.poll(turn.thread) {
		return false
	}
	a, live := r.actor(turn.thread)
	if st := &r.steps[r.outline.threads[turn.thread].step]; !live || st.target == noVariable && len(st.edges) == 1 && len(st.edges[0].writes) == 0 {
		return true // it has returned, or only goes from its start to its first gate
	}
	spawns := func() bool { return r.whole.Live(a) && r.whole.Node(a).Op.Duty == ops.StartsThread }
	for more := true; more; {
		more = spawns()
		if !r.move(a, turn.option) {
			return false
		}
		more = more && spawns()
	}
	for b := range r.whole.Count(model.BlockAgent) {
		r.move(model.Actor{Kind: model.BlockAgent, Index: b}, 0)
	}
	return true
}
