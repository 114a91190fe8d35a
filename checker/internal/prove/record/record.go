package record

import (
	"context"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/cycle"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/internal/ranges"
	"github.com/fencepost/fencepost/protocol"
)

// Bounds that end the run of a program that never does. They count steps, so a refusal is the same on every machine.
const (
	mostEvents           = 1 << 30
	mostOperations       = 1 << 20 // of one thread
	mostLoadsInARow      = 1 << 14
	mostVisitsToOneState = 64
)

// Plan says how to run.
type Plan struct {
	// MaxEvents stops the run. Zero is no bound.
	MaxEvents int64
	// Workers is how many cores may run the threads' code. The run does not depend on it.
	Workers int
	// Progress, if set, is told the number of events now and then.
	Progress func(events int64)
	// Hold, if set, is a step to put off until nothing else can move, with the loads before it if HoldLoads.
	Hold      *Landmark
	HoldLoads bool
	// Until, if not empty, ends the run once all its steps have been taken.
	Until []Landmark
	// Leader, if set, is a rank that runs ahead: the others load flags only when nothing else can move.
	Leader protocol.Optional
	// Backwards, if set, picks the ranks whose blocks become resident from the last to the first.
	Backwards func(pe int32) bool
	// Exact holds the arrays whose updates do not join a pool just because their results are unused.
	Exact   map[*protocol.Array]bool
	Choices Choices
	Draws
	// Replace, if set, may give a thread another first state. Any core may call it.
	Replace func(name model.Agent, first machine.Thread) machine.Thread
	// Suspect, if set, may be told once of a conflict that looks like a race. If it returns true, the run is Stopped.
	Suspect func(run *Run, c Conflict) bool
	// Steady makes the plain reads in waits parts of their polls.
	Steady bool
	// Rehearsal asks for a run whose record nobody reads. It goes on past what the argument does not cover.
	Rehearsal bool
}

// runner is a thread as the recorder runs it.
type runner struct {
	*Thread
	*line
	index int32
	// Between its turns, state is still that of its last operation if it owes code, which is to be given result.
	state  machine.Thread
	result protocol.Result
	owed   owed
	// toKeep is how many more of its states are kept whatever their operations.
	toKeep uint8
	// lagged says that its next load has been put off once.
	lagged bool
	block  *Block
	// grouped lists its copies that no wait has covered whole, and gathering is the passage that it has arrived at.
	grouped   []*Copy
	commits   [ops.AsyncGroups + 1]int32
	gathering *Barrier
	// operands lists its reads that no meeting of a warpgroup has passed on yet.
	operands []Time
	// last is the event that brought it to its state, and own its own last event.
	last, own Time

	operations, issues, launches, spawns int32

	// path notices a loop, and laps counts the times that it has come round.
	path cycle.Detector[machine.Thread]
	laps int32
	// naps counts the times that it has slept. It sleeps on several cells at once, so a cell wakes it only if it is
	// still in the same sleep.
	naps int32
}

// line is what threads hand on to each other; see Thread.Founder.
type line struct {
	founder, fences int32
	sendFences      map[protocol.Optional]int32 // by queue pair
	// These number its newest chain in each group, and its newest channel to each rank.
	chains, channels index
}

type sleeper struct {
	thread *runner
	nap    int32
}

type rank struct {
	streams  []*stream
	meetings []*Barrier
	// waiting lists the host threads that wait for a kernel or a thread to end.
	waiting []*runner
	// resident counts the SMs that its kernels may hold, and unended the kernels.
	resident, unended int
}

type recorder struct {
	*Run
	plan Plan

	threads        []*runner
	ready          []*runner
	window         window
	turns, running int
	ranks          []rank
	hosts          map[model.Agent]*runner
	barriers       map[machine.Venue]*Barrier
	kernelNames    []model.Agent
	loaded         map[*machine.Function]bool
	held           held
	// bars has, by machine.Mbarrier.ID, what each has been since it was last invalidated.
	bars  []*Mbarrier
	tails map[int32]*Tail // by election

	buffers   []ranges.Tree[history] // by machine.Copy.ID
	listings  []listing
	reads     List[bufferRead]
	addGroups int32
	// spotChecked numbers the last conflict that spotsRace has looked at.
	spotChecked int32

	readProbes, writeProbes probeLists

	// These are kept to be reused.
	data, short machine.Data
	polled      []*Cell
}

// Record runs the program.
func Record(ctx context.Context, program *machine.Program, plan Plan) *Run {
	pes := program.World.PEs
	r := &recorder{
		Run: &Run{
			Program: program, Exact: plan.Exact, Choices: plan.Choices, Channels: make([][]*Channel, pes),
			Counters: plan.Counters, Steady: plan.Steady || plan.Rehearsal, replayed: map[int32]replayed{},
		},
		plan: plan, ranks: make([]rank, pes), hosts: map[model.Agent]*runner{}, barriers: map[machine.Venue]*Barrier{},
		loaded: map[*machine.Function]bool{}, held: held{step: plan.Hold, until: slices.Clone(plan.Until)}, readProbes: probeLists{}, writeProbes: probeLists{},
	}
	if plan.MaxEvents <= 0 || plan.MaxEvents > mostEvents {
		r.plan.MaxEvents = mostEvents
	}
	for pe := range pes {
		r.startHost(model.Agent{PE: int32(pe), Host: model.MainHost}, program.Main(pe), 0)
	}
	if !r.takeTurns(ctx) {
		return r.Run
	}
	if r.Finished = r.running == 0; r.Finished {
		r.leaveDaemons()
		r.finish()
	}
	r.keepBuffers()
	r.Stuck = !r.Finished && r.Failure == 0
	for _, t := range r.threads {
		if t.Returned == 0 && !t.Daemon && t.Name.Kind == model.ThreadAgent && (t.Kernel == nil || t.last != 0) && (r.Blocked == machine.Thread{} || t.state.Op().Reads || t.state.Op().Bar != nil) {
			r.Blocked = t.state
		}
	}
	return r.Run
}

// addThread adds a thread that continues a line, or with nil founds one.
func (r *recorder) addThread(public *Thread, continues *line) *runner {
	t := &runner{Thread: public, line: continues, index: int32(len(r.threads))}
	if continues == nil {
		t.line = &line{founder: t.index}
	}
	t.Founder, t.replace = t.founder, r.plan.Replace
	r.Threads, r.threads = append(r.Threads, public), append(r.threads, t)
	if public.Name.Kind == model.ThreadAgent && !public.Daemon {
		r.running++
	}
	return t
}

func (r *recorder) wake(t *runner) { r.ready = append(r.ready, t) }

func (r *recorder) wakeSleepers(c *Cell) {
	for _, s := range c.sleepers {
		if s.nap == s.thread.naps {
			s.thread.naps++
			r.wake(s.thread)
		}
	}
	c.sleepers = c.sleepers[:0]
}

func (r *recorder) wakeHosts(pe int32) {
	r.ready = append(r.ready, r.ranks[pe].waiting...)
	r.ranks[pe].waiting = nil
}

func (r *recorder) refuse(t *runner, reason string) {
	if !r.plan.Rehearsal {
		r.refuseAt(t.state, reason)
	}
}

func (r *recorder) refuseAt(at machine.Thread, reason string) {
	if r.Refusal == nil {
		r.Refusal = &Refusal{at, reason}
	}
}

// fail makes the thread's last event a violation. The thread goes no further.
func (r *recorder) fail(t *runner) { r.failAt(t.last) }

func (r *recorder) failAt(time Time) {
	if r.Events.At(time).Family = ops.Failure; r.Failure == 0 {
		r.Failure = time
	}
}

// because records what the last event depends on.
func (r *recorder) because(earlier ...Time) {
	for _, time := range earlier {
		if time != 0 && !r.plan.Rehearsal {
			r.causes.add(cause{r.Events.Last(), time})
		}
	}
}

func (r *recorder) log(t *runner, kind Kind, op *machine.Op) *Event {
	event := Event{Thread: t.index, previous: t.own, Kind: kind, Family: op.Family, traits: traitsOf(op.Via, op.Among)}
	event.kept = r.keep(t, kind, op)
	if r.Events.add(event); t.last != t.own {
		r.because(t.last)
	}
	t.last, t.own = r.Events.Last(), r.Events.Last()
	return r.Events.At(t.last)
}

// turn takes a thread through its loads and one other operation. op is the first of them.
func (r *recorder) turn(t *runner, op *machine.Op) {
	if len(r.plan.Forks) > 0 {
		r.handOver(t, op)
	}
	if r.Polls(t.state, op) && (r.lags(t, op) || r.holdsThread(t, op, r.plan.HoldLoads) || !r.poll(t, op)) || r.holdsThread(t, op, true) || r.waitsOnHost(t, op) || op.Act != 0 && r.waitsOnDevice(t, op) {
		return
	}
	r.watchForLoop(t)
	r.log(t, Operation, op)
	r.reached(Landmark{Thread: t.Name, Ordinal: t.operations})
	t.operations++
	if r.Program.HasShared && !r.visit(t, op) {
		return
	}
	result, goesOn := r.operate(t, op)
	if event := r.Events.At(t.own); event.traits&inLists == 0 { // or else a meeting has given the result
		r.noteResult(event, result)
	}
	if goesOn && t.state.Whole(op) {
		r.resume(t, owesNextOfWhole, result)
	} else if goesOn {
		r.resume(t, owesNext, result)
	}
}

// poll makes loads until op is something else. If they go round in a circle, it puts the thread to sleep.
func (r *recorder) poll(t *runner, op *machine.Op) (passed bool) {
	r.polled = r.polled[:0]
	var path cycle.Detector[machine.Thread]
	for path.Repeats(t.state); r.Polls(t.state, op); {
		c := &noCell
		if op.Cell != nil {
			c = r.CellOf(op.Cell)
			r.polled = append(r.polled, c)
		}
		if _, writes := op.Apply(c.value); writes {
			break
		}
		next, result, write := t.state, protocol.Result{Value: c.value}, c.last
		if op.Family == ops.Access {
			result, write = r.readSteadily(op)
		}
		if !op.Waits || op.Satisfied(c.value) {
			next = next.Next(result)
		}
		moved := next != t.state
		if moved {
			load := r.log(t, Load, op)
			load.Ref = c.Number
			if r.because(write); op.Family == ops.Access {
				r.noteSteadyRead(load, op, result)
			} else if r.noteNumber(load, c.value); c != &noCell {
				r.countAccess(1)
			}
			t.state = next
		}
		if !moved || path.Repeats(next) {
			for _, c := range r.polled {
				c.sleepers = append(c.sleepers, sleeper{t, t.naps})
			}
			return false
		}
		if path.Steps() > mostLoadsInARow {
			r.refuse(t, "it polls in a loop whose local state never repeats")
			return false
		}
		if path.JustMarked() {
			r.polled = r.polled[:0]
		}
		next.LoadOp(op)
	}
	return true
}

// waitsOnHost puts a thread to sleep if its stream_sync or join has to wait, or its launch may (K7).
func (r *recorder) waitsOnHost(t *runner, op *machine.Op) bool {
	var waits bool
	if op.Duty == ops.AwaitsStream {
		waits = slices.ContainsFunc(r.awaitedBy(t, op), func(k *Kernel) bool { return k.Ended == 0 })
	} else if op.Duty == ops.AwaitsThread {
		target := r.joinedBy(t, op)
		waits = target != nil && target.Returned == 0
	} else if op.Duty == ops.StartsKernel && r.plan.Hold == nil { // a steered run lets kernels overlap
		waits = r.isFirst(op.Launch) && r.ranks[t.Name.PE].unended > 0
	}
	if rank := &r.ranks[t.Name.PE]; waits {
		rank.waiting = append(rank.waiting, t)
	}
	return waits
}

// waitsOnDevice puts a thread to sleep if it has to wait for an mbarrier or for the cluster's barrier.
func (r *recorder) waitsOnDevice(t *runner, op *machine.Op) bool {
	if !op.Waits {
		return false
	}
	if op.Bar == nil {
		if t.gathering.Passed == 0 {
			t.gathering.sleepers = append(t.gathering.sleepers, t)
		}
		return t.gathering.Passed == 0
	}
	m := r.mbarrier(op.Bar)
	waits := m.Count > 0 && !m.passes(op)
	if waits {
		m.sleepers = append(m.sleepers, t)
	}
	return waits
}

func (r *recorder) joinedBy(t *runner, op *machine.Op) *runner {
	return r.hosts[model.Agent{PE: t.Name.PE, Host: model.Host(op.Value)}]
}

func (r *recorder) watchForLoop(t *runner) {
	if t.path.Repeats(t.state) {
		t.laps++
	} else if t.path.JustMarked() {
		t.laps = 0
	}
	if t.laps > mostVisitsToOneState {
		r.refuseAt(t.state, "it is in a loop that does more than load, and whose length depends on other threads")
	} else if t.operations > mostOperations {
		r.refuseAt(t.state, "the thread has not returned after a million operations")
	}
}
