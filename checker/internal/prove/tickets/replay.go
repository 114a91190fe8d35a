package tickets

import (
	"context"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// variant is a state that a thread may be in. In every execution it is in one whose guard holds.
type variant struct {
	state machine.Thread
	guard
}

type thread struct {
	// variants is empty while the thread is just in its recorded state.
	variants []variant
	// hazy says that a variant may hold an opaque value.
	hazy bool
	// pollFrom is its recorded state after its last operation, if it has loaded since.
	pollFrom   machine.Thread
	operations int32
	// peeks has the recorded states before and after each of those loads that is one.
	peeks [][2]machine.Thread
	// arrival has the uses of a thread with variants, at a meeting that has yet to give its result.
	arrival []use
	// draws lists those that it may still acquire or settle.
	draws []*draw
	// crew is set for a thread that has come to its fork, and standIn for one that does a tail.
	crew    *candidate
	standIn *standIn
}

// replay goes through a run in order.
type replay struct {
	*Cover
	ctx   context.Context
	run   *record.Run
	now   record.Time
	event *record.Event
	// state is the recorded one of a thread's own event.
	state machine.Thread
	// survey is nil unless the replay only looks for what makes runs differ. An obstacle then stops only its thread's variants.
	survey   *survey
	obstacle *Obstacle
	budget   int64
	workers  int
	// coarse takes the values of slots to be opaque where the front end allows that, and coarsened says that it has.
	coarse, coarsened bool

	threads  []thread
	grouped  map[*record.AddGroup]bool
	draws    map[*record.Write]*draw
	tooHeavy map[*record.Write]bool
	// drawSites holds the line of the first draw of each add group.
	drawSites map[protocol.Frame]bool
	memory
	flight flight
	// universes has every value of each cell that a thread with variants loads.
	universes map[*record.Cell][]int64
	elections
	// These are kept to be reused.
	op   machine.Op
	ops  []machine.Op
	owed []owedStep
}

func newReplay(ctx context.Context, run *record.Run, workers int) *replay {
	events := run.Events.Last() + 1
	return &replay{
		Cover: &Cover{
			Varied: make([]bool, events), Peeks: map[Peek]machine.Thread{},
			Forks: map[record.Time]*Fork{}, Elections: map[*record.Tail]*Election{},
		},
		ctx: ctx, run: run, budget: mostSteps, workers: workers, threads: make([]thread, len(run.Threads)),
		grouped: map[*record.AddGroup]bool{}, draws: map[*record.Write]*draw{}, tooHeavy: map[*record.Write]bool{}, drawSites: map[protocol.Frame]bool{},
		memory: newMemory(events), universes: map[*record.Cell][]int64{}, elections: newElections(),
	}
}

func (r *replay) walk() {
	r.findEpochs()
	for r.now = 1; r.now <= r.run.Events.Last() && r.ctx.Err() == nil && r.budget >= 0; r.now++ {
		r.event = r.run.Events.At(r.now)
		if r.replayEvent(r.event); r.obstacle == nil {
			continue
		}
		if r.survey == nil {
			return
		}
		r.obstacle, r.threads[r.event.Thread].variants = nil, nil
	}
	if r.event = nil; r.survey == nil && r.ctx.Err() == nil && r.spend(r.state, 0) { // the budget may have ended the loop
		r.checkProbes()
		r.checkElections()
		r.finish()
	}
}

func (r *replay) replayEvent(e *record.Event) {
	t := &r.threads[e.Thread]
	if e.Kind == record.Load || e.Kind == record.Operation || e.Kind == record.Idle {
		r.state = r.run.StateAt(r.now)
	}
	switch e.Kind {
	case record.Load:
		if t.pollFrom == (machine.Thread{}) {
			t.pollFrom = r.state
			r.resume(t)
		}
		r.checkWait(t)
		r.notePeek(t)
	case record.Operation:
		r.operation(t)
	case record.SourceRead:
		r.readSource()
	case record.Landing:
		r.write(r.flight)
	case record.BarrierPass:
		r.passMeeting(r.run.Barriers[e.Ref])
	case record.TailStart:
		r.startTail(r.run.Tails[e.Ref])
	case record.FlagLanding, record.KernelStart, record.BlockStart, record.KernelEnd:
	case record.Idle:
		if t.pollFrom == (machine.Thread{}) {
			r.resume(t)
		}
		if len(t.variants) > 0 {
			r.refuse(r.state, strangePoll, &t.variants[0].guard)
		}
	default:
		r.refuse(r.state, record.StrangeOperation, &guard{})
	}
}

// at returns the state of the thread behind the event in hand.
func (r *replay) at() machine.Thread {
	if r.event == nil {
		finisher, _ := r.run.Program.Finisher()
		return finisher
	}
	return r.run.StateAt(r.now)
}

func obstacleAt(at machine.Thread, reason string, g *guard) *Obstacle {
	o := &Obstacle{Refusal: record.Refusal{At: at, Reason: reason}}
	for _, f := range g.facts() {
		o.Draws = append(o.Draws, f.of.Time)
	}
	return o
}

func (r *replay) refuse(at machine.Thread, reason string, g *guard) {
	if r.obstacle == nil {
		r.obstacle = obstacleAt(at, reason, g)
	}
}

func (r *replay) doubt(at machine.Thread, g *guard) {
	if r.Doubt == nil {
		r.Doubt = obstacleAt(at, ValuesInDoubt+doubtAdvice, g)
	}
}

// spend counts work, and reports whether the replay may go on.
func (r *replay) spend(at machine.Thread, steps int) bool {
	if r.budget -= int64(steps); r.budget < 0 || r.run.Program.Interrupted() {
		r.refuse(at, tooMuchWork, &guard{})
	}
	return r.obstacle == nil
}

func (r *replay) fits(at machine.Thread, variants int) bool {
	if variants > mostVariants {
		r.refuse(at, tooMuchWork, &guard{})
	}
	return r.obstacle == nil
}

// resume is a thread's first event since its last operation. It returns the uses of its variants, if it still has any.
func (r *replay) resume(t *thread) []use {
	if len(t.variants) == 1 && t.variants[0].state == r.state || len(t.variants) == 0 {
		t.variants, t.hazy = nil, false
		return nil
	}
	uses := r.usesOf(t)
	returns := func(u use) bool { return u.op.Family == ops.Exit }
	if slices.ContainsFunc(uses, returns) && slices.ContainsFunc(uses, func(u use) bool { return !returns(u) }) {
		return r.fork(t, uses)
	}
	return uses
}

// usesOf returns the operations of a thread's variants, and drops those that have failed a check.
func (r *replay) usesOf(t *thread) []use {
	r.ops = slices.Grow(r.ops[:0], len(t.variants))[:len(t.variants)]
	uses, kept := make([]use, 0, len(t.variants)), t.variants[:0]
	r.inParallel(len(t.variants), func(i int) { r.ops[i] = t.variants[i].state.Op() })
	for i, v := range t.variants {
		op := &r.ops[i]
		if op.Family != ops.Failure {
			uses, kept = append(uses, use{variant: v, op: op}), append(kept, v)
			continue
		}
		if r.survey.blame(&v.guard); op.Failure.Verdict == protocol.Assertion {
			r.doubt(v.state, &v.guard)
		} else {
			r.refuse(v.state, mayFail+" ("+op.Failure.Message+")"+mayFailAdvice, &v.guard)
		}
	}
	t.variants = kept
	return uses
}

func (r *replay) operation(t *thread) {
	op := &r.op
	*op = r.state.Op()
	var uses []use
	from := t.pollFrom
	if from == (machine.Thread{}) {
		from, uses = r.state, r.resume(t)
	}
	if r.startPeeks(t, from); len(t.variants) > 0 && (t.pollFrom != machine.Thread{} || r.run.Looks(op)) {
		r.Varied[r.now] = true
		r.crossPoll(t, from)
		uses = r.usesOf(t)
	}
	t.pollFrom = machine.Thread{}
	t.operations++
	if r.compare(t, uses); r.obstacle != nil && r.survey == nil {
		return
	}
	if r.obstacle != nil || len(uses) == 0 {
		r.obstacle, t.variants, uses = nil, nil, []use{{variant: variant{state: r.state}, op: op}}
	}
	r.Varied[r.now] = r.Varied[r.now] || len(t.variants) > 0
	r.checkTail(t, op)
	t.noteOrdering(op, r.now)
	r.apply(t, uses)
	r.Varied[r.now] = r.Varied[r.now] || len(t.variants) > 0
}

// compare checks that every variant does the recorded operation, up to what a ticket may change.
func (r *replay) compare(t *thread, uses []use) {
	recorded := shapeOf(&r.op, r.state)
	for _, u := range uses {
		if u.op.Equal(&r.op) {
			continue
		}
		r.survey.blameAll(uses)
		if shape := shapeOf(u.op, u.state); !shape.Equal(&recorded.Op) || shape.own != recorded.own {
			r.refuse(u.state, t.mismatch(), &u.guard)
			return
		}
		if r.survey != nil {
			u.op.Read, u.op.Write = r.op.Read, r.op.Write
		}
	}
}

func (t *thread) mismatch() string {
	if t.standIn != nil {
		return tailsDiffer
	}
	return stepsDiffer
}

// shape is an operation without what a ticket may change. own has the arrays of what it reads and writes in its own
// block's shared memory.
type shape struct {
	machine.Op
	own [2]*protocol.Array
}

func shapeOf(op *machine.Op, at machine.Thread) shape {
	s := shape{Op: *op}
	switch {
	case op.Family == ops.Meeting && op.Among == ops.Warp:
		s.Value, s.Fill = 0, 0
	case op.Family == ops.Meeting && op.Gathers:
		s.Fill = 0
	case op.Family == ops.Access && !op.Probe || op.Family == ops.Async || op.IsCopy() && op.Tile == nil:
		if len(op.Cells) == 0 {
			s.Fill, s.Values = 0, nil
		}
		for i, span := range [...]*machine.Span{&s.Read, &s.Write} {
			if span.Start = 0; span.In() != nil && span.In() == at.Place().Shared {
				s.own[i], span.Copy = span.Copy.Array, nil
			}
		}
	}
	return s
}

// apply takes a thread through its operation.
func (r *replay) apply(t *thread, uses []use) {
	op := uses[0].op
	if len(t.variants) > 0 && (op.Multicast || op.Family == ops.Choice && op.Value > 1 || op.Act == ops.Watches && !op.Waits) {
		r.refuse(r.at(), strangePoll, &uses[0].guard)
		return
	}
	switch op.Family {
	case ops.Exit:
		t.variants = nil
	case ops.Access:
		r.access(t, uses)
	case ops.Async:
		r.issue(t, uses)
	case ops.Copying:
		if op.IsCopy() {
			r.issue(t, uses)
		} else {
			r.stepAll(t, protocol.Result{})
		}
	case ops.Word:
		r.word(t, uses)
	case ops.Meeting:
		r.arrive(t, uses)
	case ops.Choice, ops.Ordering, ops.Task, ops.Mbarrier, ops.ClusterBarrier, ops.ProxyFence:
		r.stepAll(t, r.run.ResultOf(r.event))
	case ops.Failure, ops.History:
		fallthrough
	default:
		r.refuse(r.at(), record.StrangeOperation, &guard{})
	}
}
