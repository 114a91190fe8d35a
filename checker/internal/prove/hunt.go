package prove

import (
	"context"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// hunter looks for a violation behind a gap. It only proposes schedules: the model says what they show.
type hunter struct {
	ctx      context.Context
	workers  int
	gauge    *engine.Gauge
	run      *record.Run
	findings engine.Findings
	// found says that some schedule had a violation, wanted or not.
	found bool
	// idle makes it try nothing.
	idle bool
}

// shortRun is the most events for which a run is tried whole, just in case.
const shortRun = 1 << 13

func (h *hunter) done() bool { return h.findings.Settled() || h.ctx.Err() != nil }

// recordAgain makes another run under the same approach, steered as a plan says.
func (h *hunter) recordAgain(plan record.Plan) *record.Run {
	plan.Exact, plan.Steady, plan.Choices, plan.Workers = h.run.Exact, h.run.Steady, h.run.Choices, h.workers
	return record.Record(h.ctx, h.run.Program, plan)
}

// exploit tries the run as it is, then runs that each put off one of the gap's suspects.
func (h *hunter) exploit(g *gap) {
	if h.idle {
		return
	}
	h.gauge.Begin(engine.Hunting, 0)
	h.try(h.run, append(slices.Clip(g.pair), g.returns...))
	// A block may wait for one of its own rank that comes before it, or for its twin on a neighbour.
	for _, backwards := range []func(int32) bool{func(int32) bool { return true }, func(pe int32) bool { return pe%2 == 1 }} {
		if g.crowded && !h.done() {
			h.try(h.recordAgain(record.Plan{Backwards: backwards}), nil)
		}
	}
	var pair []record.Landmark
	for _, time := range g.pair {
		pair = append(pair, h.run.Landmark(time))
	}
	for _, time := range g.late {
		if h.done() || time == 0 {
			return
		}
		steered := h.recordAgain(record.Plan{
			MaxEvents: 2*int64(h.run.Events.Last()) + shortRun,
			Hold:      new(h.run.Landmark(time)), HoldLoads: time == g.time, Until: pair,
		})
		h.try(steered, steered.Reached)
	}
}

// trySuspect is a record.Plan's Suspect. It leaves a long schedule until the proof has failed, since the model is slow.
func (h *hunter) trySuspect(run *record.Run, c record.Conflict) (settled bool) {
	const longest = 1 << 15
	if h.idle {
		return false
	}
	if schedule := run.Schedule(c.Earlier, c.Later); len(schedule) <= longest {
		h.run = run
		h.follow(schedule, false)
	}
	return h.findings.Settled()
}

// seekHang is for a case that expects a hang, which may lie past the gap. It lets one rank run ahead, so that a value which
// the others wait for goes by, and so that they make no access that could race first.
func (h *hunter) seekHang() {
	if h.run.Program.World.PEs == 1 || h.run.Stuck || !slices.Contains(h.findings.Goal.Kinds, protocol.Hang) {
		return
	}
	h.gauge.Begin(engine.Hunting, 0)
	ahead := h.recordAgain(record.Plan{MaxEvents: 2*int64(h.run.Events.Last()) + shortRun, Leader: protocol.Optional{Set: true}})
	if ahead.Stuck {
		h.try(ahead, nil)
	}
}

// try gives the model the parts of a run that may hold a violation.
func (h *hunter) try(run *record.Run, suspects []record.Time) {
	if len(suspects) > 0 && !h.done() {
		h.follow(run.Schedule(suspects...), false)
	}
	if run.Failure != 0 && !h.done() {
		h.follow(run.Schedule(run.Failure), false)
	}
	if (run.Stuck || run.FinishFails || run.Events.Last() < shortRun) && !h.done() {
		h.follow(run.Schedule(), run.Stuck)
	}
}

// follower takes a model's state along a schedule, as far as it can.
type follower struct {
	*hunter
	state *model.State
	taken []model.Step
}

func (h *hunter) follow(schedule []model.Step, mayHang bool) {
	f := follower{hunter: h, state: model.New(h.run.Program)}
	for _, step := range schedule {
		if h.done() {
			return
		}
		if actor, exists := f.state.Find(step.Agent); exists {
			f.completeTransfersBefore(actor)
		}
		if move, enabled := f.state.Resolve(step); enabled {
			f.take(move)
		}
	}
	if h.run.Program.HasShared && !mayHang {
		f.tryLastSteps()
	}
	if finisher, exists := f.state.Find(model.Agent{Kind: model.FinishAgent}); exists {
		f.runOut(finisher, shortRun<<8)
	}
	hang := model.HangViolation()
	if mayHang && h.findings.IsNews(hang) && f.state.Hangs(shortRun) {
		h.found = true
		h.findings.Add(hang, nil, f.taken)
	}
}

// tryLastSteps looks for a return that is a violation, which is no step of a run, and lands the copies that are left.
func (f *follower) tryLastSteps() {
	for _, a := range f.state.Actors(nil) {
		if node := f.state.Node(a); !f.done() && node != nil && (node.Op.Family == ops.Exit || a.Kind == model.TransferAgent) {
			f.runOut(a, shortRun<<8)
		}
	}
}

// take makes a move, unless it is a violation.
func (f *follower) take(move model.Move) bool {
	step := f.state.Step(move)
	v := f.state.Check(move)
	if v == nil {
		f.state.Take(move, nil)
		f.taken = append(f.taken, step)
	} else if f.found = true; f.findings.IsNews(v) {
		f.findings.Add(v, f.state.Node(move.Actor), append(slices.Clone(f.taken), step))
	}
	return v == nil
}

// completeTransfersBefore lands the transfers that hold an actor up, which a slice of a run may have left out.
func (f *follower) completeTransfersBefore(actor model.Actor) {
	var room [4]model.Move
	if !f.state.Live(actor) || len(f.state.Moves(actor, room[:0])) > 0 {
		return
	}
	awaited := f.state.WaitsFor(actor)
	slices.SortFunc(awaited, func(a, b model.Actor) int { return int(a.Index - b.Index) })
	for _, other := range awaited {
		if other.Kind == model.TransferAgent {
			f.completeTransfersBefore(other)
			f.runOut(other, shortRun<<8)
		}
	}
}

// runOut takes an actor's first move for as long as it has one, up to a limit.
func (f *follower) runOut(actor model.Actor, limit int) {
	var room [4]model.Move
	for range limit {
		if moves := f.state.Moves(actor, room[:0]); len(moves) == 0 || !f.take(moves[0]) {
			return
		}
	}
}
