package checkertest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/checker/internal/trace/explain"
	"github.com/fencepost/fencepost/protocol"
)

const (
	// defaultSteps keeps a run well inside the ten seconds after which go test takes an input to have hung.
	defaultSteps = 100_000
	// hangBudget is the work spent on a run that is cut short, in case it spins on more than loads.
	hangBudget = 1 << 16
)

// steered returns a check that makes one run, as the fuzzer's bytes direct. Its OK only means that the run was clean.
func steered(schedule []byte) checkFunc {
	return func(ctx context.Context, p *protocol.Protocol, options checker.Options) (checker.Result, error) {
		var revisions record.Revisions
		for {
			draft := p
			if p.Drafter != nil {
				draft, _ = record.Draft(ctx, p, revisions.All, record.Plan{})
			}
			result, revision, err := steer(ctx, draft, schedule, options)
			if result.Trace != nil {
				result.Trace.Revisions = append(result.Trace.Revisions, revisions.All...)
			}
			if !revisions.Add(revision) {
				return result, err
			}
		}
	}
}

// steer makes the run. If that departs from its draft, it returns the revision.
func steer(ctx context.Context, p *protocol.Protocol, schedule []byte, options checker.Options) (_ checker.Result, revision string, _ error) {
	program, err := machine.New(p)
	if err != nil {
		return checker.Result{}, "", err
	}
	r := &run{state: model.New(program), goal: engine.Goal{Kinds: options.Expect, Match: options.Match}}
	r.bytes, r.random = schedule, rand.New(rand.NewChaCha8(sha256.Sum256(schedule)))
	v, at := r.toEnd(cmp.Or(options.MaxStates, defaultSteps))
	switch {
	case v == nil:
		return checker.Result{Verdict: protocol.OK, Passed: len(options.Expect) == 0}, "", nil
	case v.Verdict == "":
		last, _ := r.state.Find(r.steps[len(r.steps)-1].Agent)
		if failure := r.state.Node(last).Op.Failure; failure != nil {
			revision = failure.Revision
		}
		return checker.Result{}, revision, errors.New(engine.At(at, v.Message))
	case v.Verdict == protocol.Unknown:
		return checker.Result{Verdict: v.Verdict, Reason: engine.At(at, v.Message)}, "", nil
	}
	trace, err := explain.Build(ctx, program, r.steps, r.goal.Wants)
	if err != nil {
		return checker.Result{}, "", err
	}
	return checker.Result{Verdict: trace.Verdict, Passed: len(options.Expect) > 0, Trace: trace}, "", nil
}

// run is one execution. Its decisions come from bytes, and when those run out, from a generator that they seed.
type run struct {
	state *model.State
	goal  engine.Goal
	steps []model.Step

	bytes  []byte
	random *rand.Rand

	// actors holds every live actor, but for those that a violation outside the goal has stopped.
	actors []model.Actor
	seen   [3]int32
	moves  []model.Move
}

// pick returns a number below n.
func (r *run) pick(n int) int {
	number := 0
	for span := 1; span < n; span <<= 8 {
		if len(r.bytes) == 0 {
			return r.random.IntN(n)
		}
		number, r.bytes = number<<8|int(r.bytes[0]), r.bytes[1:]
	}
	return number % n
}

// toEnd runs until the finish, a hang, a violation that matters or the limit. It says where the violation is.
func (r *run) toEnd(limit int64) (*model.Violation, protocol.Frame) {
	// Long turns let a thread get far ahead of the others, and of its own transfers.
	longestTurn := 1 << r.pick(8)
	r.actors = []model.Actor{{Kind: model.HistoryAgent}}
	for nextLook := 0; int64(len(r.steps)) < limit; {
		actor, found := r.nextActor()
		if !found {
			break
		}
		for turn := r.pick(longestTurn); turn >= 0 && r.listMoves(actor); turn-- {
			move := r.moves[r.pick(len(r.moves))]
			v := r.state.Check(move)
			if v != nil && v.Verdict.IsViolation() && !r.goal.Wants(v) {
				r.actors = slices.DeleteFunc(r.actors, func(a model.Actor) bool { return a == actor })
				break
			}
			r.steps = append(r.steps, r.state.Step(move))
			if v != nil {
				return v, r.site(actor)
			}
			r.state.Take(move, nil)
		}
		// A spin over several words always has a move, so running out of moves does not reveal it.
		if len(r.steps) >= nextLook {
			if nextLook = 2*len(r.steps) + 1; r.state.Stuck() && !r.state.Finished() {
				break
			}
		}
	}
	if hang := model.HangViolation(); r.goal.Wants(hang) && r.state.Hangs(hangBudget) {
		return hang, protocol.Frame{}
	}
	return nil, protocol.Frame{}
}

func (r *run) site(actor model.Actor) protocol.Frame {
	if node := r.state.Node(actor); node != nil {
		return node.Site()
	}
	return protocol.Frame{}
}

// nextActor picks an actor, or the first after it that has a move.
func (r *run) nextActor() (model.Actor, bool) {
	for i, kind := range [...]model.AgentKind{model.ThreadAgent, model.BlockAgent, model.TransferAgent} {
		for ; r.seen[i] < r.state.Count(kind); r.seen[i]++ {
			r.actors = append(r.actors, model.Actor{Kind: kind, Index: r.seen[i]})
		}
	}
	r.actors = slices.DeleteFunc(r.actors, func(a model.Actor) bool { return a.Kind != model.HistoryAgent && !r.state.Live(a) })
	start := r.pick(max(len(r.actors), 1))
	for i := range r.actors {
		if actor := r.actors[(start+i)%len(r.actors)]; r.listMoves(actor) {
			return actor, true
		}
	}
	return model.Actor{}, false
}

// listMoves sets r.moves to the actor's moves that get it anywhere, and reports whether there are any.
func (r *run) listMoves(actor model.Actor) bool {
	r.moves = slices.DeleteFunc(r.state.Moves(actor, r.moves[:0]), r.state.Idle)
	return len(r.moves) > 0
}
