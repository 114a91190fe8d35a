package record

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file has the part of a run that package tickets asks for. Where a block goes on because it has won a count, the run
// has it return like the others. Its tail is done by stand-ins: threads of a block of their own, which know nothing of it.

// Draws is the part of a plan that says so.
type Draws struct {
	// Counters holds the cells whose tickets a pass leaves to package tickets.
	Counters map[*machine.Cell]bool
	// Forks has an entry for each thread that must return before a tail starts.
	Forks map[model.Agent]Fork
}

// Fork is where a thread returns, unless its block has won an election.
type Fork struct {
	Election int32
	// Ordinal counts its operations before that, and Loser is its state there. That is zero if it returns whoever wins.
	Ordinal int32
	Loser   machine.Thread
}

// Tail is what the winner of an election did.
type Tail struct {
	// Crew lists the threads that would have done it, and StandIns those that did, by ascending index.
	Crew, StandIns []int32
	// Start is the event at which they began.
	Start Time

	handed  []runner
	awaited int
	returns []Time
}

// MayDraw reports whether an operation is an add, or another update by one function, whose result is used.
func MayDraw(op *machine.Op) bool {
	return op.ReadsWord() && !op.Unused && !op.Multicast && (alwaysAdds(op) || op.Combiner != nil)
}

// Draws reports whether an operation draws from one of the run's counters.
func (r *Run) Draws(op *machine.Op) bool {
	return len(r.Counters) > 0 && MayDraw(op) && r.Counters[op.Cell]
}

// Newest returns the value that the run left in the cell.
func (c *Cell) Newest() int64 { return c.value }

func (r *recorder) tailOf(fork Fork) *Tail {
	if r.tails == nil {
		r.tails = map[int32]*Tail{}
		for _, each := range r.plan.Forks {
			r.tails[each.Election] = cmp.Or(r.tails[each.Election], &Tail{})
			r.tails[each.Election].awaited++
		}
	}
	return r.tails[fork.Election]
}

// handOver makes a thread that is at its fork, and has won, return in place of its next operation.
func (r *recorder) handOver(t *runner, op *machine.Op) {
	fork, has := r.plan.Forks[t.Name]
	if !has || t.Tail != nil || fork.Ordinal != t.operations || fork.Loser == (machine.Thread{}) || op.Family == ops.Exit {
		return
	}
	tail := r.tailOf(fork)
	tail.handed, t.block.handsOver = append(tail.handed, *t), true
	t.Kernel.running++ // until the stand-in takes over
	r.running++
	t.state, t.toKeep, *op = fork.Loser, keptAfterLoad, fork.Loser.Op()
}

// awaitReturn starts a tail, if it waited for nothing but a thread's return.
func (r *recorder) awaitReturn(t *runner) {
	fork, has := r.plan.Forks[t.Name]
	if !has || t.Tail != nil {
		return
	}
	tail := r.tailOf(fork)
	if tail.returns = append(tail.returns, t.Returned); len(tail.returns) == tail.awaited && len(tail.handed) > 0 {
		r.startTail(tail)
	}
}

func (r *recorder) startTail(tail *Tail) {
	slices.SortFunc(tail.handed, func(a, b runner) int { return int(a.index - b.index) })
	winner := tail.handed[0]
	k, home := winner.Kernel, int32(len(r.threads))
	if slices.ContainsFunc(tail.handed, func(t runner) bool { return t.Home != winner.Home }) {
		r.refuseAt(winner.state, "more than one block has won a count")
		return
	}
	tail.Start = r.Events.add(Event{Kind: TailStart, Thread: home, Ref: int32(len(r.Tails))})
	r.becauseOfBlocks(tail.returns)
	r.Tails, k.Tails = append(r.Tails, tail), append(k.Tails, tail)
	k.places--
	size := len(tail.handed)
	b := &Block{Home: home, running: int64(size), cluster: &cluster{absent: size, running: size}, handsOver: true}
	// A warp's meeting looks at all the threads of its block, so those that are not in the crew are there, and have returned.
	name := winner.Name
	for name.Thread = range int32(k.Launch.Threads) {
		r.addThread(&Thread{Name: name, Home: home, Cluster: home, Kernel: k, Tail: tail, Returned: tail.Start, Optional: winner.Optional}, nil).block = b
		r.running--
	}
	for _, from := range tail.handed {
		t := r.threads[home+from.Name.Thread]
		tail.Crew, tail.StandIns = append(tail.Crew, from.index), append(tail.StandIns, t.index)
		// It goes on counting the steps of the thread that it stands in for, which name them in a schedule.
		t.Returned, t.state, t.toKeep, t.last, t.own = 0, from.state, keptAfterLoad, tail.Start, from.own
		t.operations, t.issues = from.operations, from.issues
		r.wake(t)
	}
	tail.handed = nil
}

// becauseOfBlocks makes the last event depend on every return so far in the blocks of some. Without those, a part of the
// run would leave no place for the last blocks to count.
func (r *recorder) becauseOfBlocks(returns []Time) {
	done := map[int32]bool{}
	for _, time := range returns {
		t := r.threads[r.Events.At(time).Thread]
		for i := 0; i < t.Kernel.Launch.Threads && !done[t.Home]; i++ {
			r.because(r.threads[int(t.Home)+i].Returned)
		}
		done[t.Home] = true
	}
}

// IsHandedOver reports whether a conflict is between a stand-in and a thread of the block whose shared memory it uses. Any
// block may be that one, so package tickets deals with those.
func (r *Run) IsHandedOver(c Conflict, of *machine.Copy) bool {
	return of.In != nil && r.Threads[r.Events.At(c.Later).Thread].Tail != nil && r.Threads[r.Events.At(c.Earlier).Thread].Tail == nil
}

// AmendConflicts adds some, which are in order, to the run's, and drops those that are handed over.
func (r *Run) AmendConflicts(more []Conflict) {
	var all Conflicts
	for i := range r.Conflicts.Last() {
		c := r.Conflicts.At(i + 1)
		for ; len(more) > 0 && more[0].Later < c.Later; more = more[1:] {
			all.add(more[0])
		}
		if !r.IsHandedOver(c, r.Program.CopyByID(c.Copy)) {
			all.add(c)
		}
	}
	for _, c := range more {
		all.add(c)
	}
	r.Conflicts = all
}
