package sample

import (
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
)

// run is one execution. Its course depends only on the seed and its number.
type run struct {
	state    *model.State
	number   int64
	random   *rand.Rand
	strategy strategy

	actors                [model.HistoryAgent + 1][]actor
	queue                 queue
	now                   turn
	lastRound             int64
	onCell, onBar, onRank sleepers
	// loops counts the times that a thread had to give way.
	loops int64
	// patience is how many of those it takes to look for a hang.
	patience int64

	taken  []model.Move
	moves  []model.Move
	effect model.Effect

	findings engine.Findings
	result
}

func newRun(program *machine.Program, request engine.Request, number int64) *run {
	random := rand.New(rand.NewPCG(request.Seed, uint64(number)))
	r := &run{
		state: model.New(program), number: number, random: random,
		strategy: strategyFor(number, random, program.World.PEs),
		onCell:   sleepers{}, onBar: sleepers{}, onRank: sleepers{}, findings: engine.Findings{Goal: request.Goal},
		patience: 64,
	}
	r.state.Postponing(func(*machine.Node) bool { return r.strategy.postpones > 0 })
	r.steps = 1 // so that even a program with nothing to do uses up the budget
	for _, a := range r.state.Actors(nil) {
		r.schedule(a)
	}
	return r
}

// longestRun cuts short a run that may never end. One run in 2^k may be 2^k times as long.
func (r *run) longestRun() int64 {
	return 1 << (18 + min(bits.TrailingZeros64(uint64(r.number+1)), 8))
}

// play takes steps until the run ends, has the wanted violation, or has taken most steps. After a pause it can be called again.
func (r *run) play(most int64, paused func() bool) result {
	most = min(most, r.longestRun())
	for !r.ended && !paused() {
		r.ended = r.steps > most || !r.step() || r.findings.Settled()
	}
	// An interrupt stops the threads, which is no true end.
	r.settled = r.findings.Settled()
	r.ended = r.settled || r.ended && !r.state.Program().Interrupted()
	return r.result
}

// step takes one turn, and reports whether the run goes on.
func (r *run) step() bool {
	if len(r.queue) == 0 && !r.scheduleStragglers() {
		r.checkHang(0)
		return false
	}
	r.takeTurn()
	if r.loops < r.patience+int64(r.state.Count(model.ThreadAgent)) {
		return true
	}
	// Threads keep going round, by more than loads. That is stale values, a hang, or a wait that takes its time.
	r.strategy.stale = 0
	r.patience *= 4
	return !r.checkHang(int(r.patience)*64) && (r.patience <= 1<<12 || r.loops <= r.steps/16)
}

// scheduleStragglers schedules whoever can move though nothing woke them, and reports whether there was anyone.
func (r *run) scheduleStragglers() bool {
	for _, a := range r.state.Actors(nil) {
		if !r.actor(a).stopped && !r.state.Spins(a) {
			r.schedule(a)
		}
	}
	return len(r.queue) > 0
}

func (r *run) takeTurn() {
	r.now = r.queue.takeFirst()
	a := r.now.actor
	r.actor(a).queued = false
	r.moves = r.state.Moves(a, r.moves[:0])
	move, chosen := r.choose(a, r.moves)
	if !chosen {
		r.sleep(a)
		return
	}
	if v := r.state.Check(move); v != nil {
		r.actor(a).stopped = true
		r.report(v, r.state.NodeOf(move), move)
		r.steps++
		return
	}
	r.state.Take(move, &r.effect)
	r.taken = append(r.taken, move)
	r.steps++
	if a.Kind == model.ThreadAgent && r.watchForLoop(a) {
		r.effect.Resumed = slices.DeleteFunc(r.effect.Resumed, func(other model.Actor) bool { return other == a })
	}
	r.wakeAfter(a)
}

// checkHang reports whether the run has come to a hang. Beyond a deadlock, it spends budget on finding out.
func (r *run) checkHang(budget int) bool {
	if r.state.Finished() || !r.state.Stuck() && (budget == 0 || !r.state.Hangs(budget)) {
		r.steps += int64(budget / 64)
		return false
	}
	r.report(model.HangViolation(), nil)
	return true
}

// report keeps a violation, if it is news. last is the move that it is, unless it is a hang.
func (r *run) report(v *model.Violation, at *machine.Node, last ...model.Move) {
	if !r.findings.IsNews(v) || r.state.Program().Interrupted() {
		return
	}
	moves := slices.Concat(r.taken, last)
	schedule := make([]model.Step, len(moves))
	for i, move := range moves {
		schedule[i] = r.state.Step(move)
	}
	r.findings.Add(v, at, schedule)
	r.result.findings = append(r.result.findings, finding{v, at, schedule, r.steps})
}
