package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// Block is one block of a kernel.
type Block struct {
	Home int32
	// Visits lists the steps on its shared memory by copies and by other blocks' threads (S5).
	Visits []Time

	cluster *cluster
	running int64
	// handsOver says that stand-ins use its shared memory.
	handsOver bool
	// meetings lists those of its warps that have yet to pass.
	meetings []machine.Venue
	// returns lists the returns that no block_sync has yet relied on.
	returns []Time
}

// arrive takes a thread to a barrier, as the last event, and reports whether it may go straight on.
func (r *recorder) arrive(t *runner, op *machine.Op) bool {
	key, count := op.Venue(t.Home, 0), op.Second
	switch op.Among {
	case ops.WholeBlock:
		count = t.block.running
	case ops.WholeGrid:
		key = op.Venue(t.Home, t.Kernel.Self)
	case ops.Warp:
		r.meetInWarp(t, op)
		return false
	case ops.SomeOfBlock, ops.Team, ops.Warpgroup:
	}
	b := r.barriers[key]
	if b == nil || b.Passed != 0 {
		b = &Barrier{Previous: b, index: int32(len(r.Barriers)), count: count, Opaque: op.Among == ops.Warpgroup}
		if op.Among == ops.WholeBlock || op.Among == ops.WholeGrid {
			b.Previous = nil
		}
		r.barriers[key], r.Barriers = b, append(r.Barriers, b)
	}
	if (op.Among == ops.SomeOfBlock || op.Among == ops.Warpgroup) && b.count != count || op.Among == ops.Team && r.attends(b, t) {
		r.fail(t)
		return false
	}
	r.Events.At(t.last).Ref = b.index
	b.Arrivals = append(b.Arrivals, t.last)
	if op.Waits {
		b.Waiters = append(b.Waiters, t.index)
	}
	if op.Gathers {
		b.contributions = append(b.contributions, contribution{t.Name.Thread, t.last, op.Fill})
	} else if op.Among == ops.Warpgroup {
		r.joinWarpgroup(t, b)
	}
	if int64(len(b.Arrivals)) == count {
		r.pass(b, t.block)
	}
	return !op.Waits
}

// contribution is what a thread brings to a meeting that gathers.
type contribution struct {
	thread  int32
	arrival Time
	value   int64
}

// giveContributions makes one list of them the result of each arrival that gathers.
func (r *recorder) giveContributions(b *Barrier) {
	slices.SortFunc(b.contributions, func(a, b contribution) int { return int(a.thread - b.thread) })
	list := make([]int64, 0, 2*len(b.contributions))
	for _, c := range b.contributions {
		arrival := r.Events.At(c.arrival)
		list, arrival.result, arrival.traits = append(list, int64(c.thread), c.value), int32(len(r.lists)), arrival.traits|inLists
	}
	r.lists, b.contributions = append(r.lists, list), nil
}

// joinWarpgroup hands a thread's reads to a meeting. If the same threads make up each passage, the n-th arrival of each
// is in the n-th, whatever the schedule.
func (r *recorder) joinWarpgroup(t *runner, b *Barrier) {
	for _, read := range t.operands {
		r.Events.At(read).Ref = b.index + 1
	}
	t.operands = t.operands[:0]
	if int64(len(b.Waiters)) == b.count && b.Previous != nil &&
		!slices.Equal(slices.Sorted(slices.Values(b.Waiters)), slices.Sorted(slices.Values(b.Previous.Waiters))) {
		r.refuse(t, "the warpgroup does not always have the same threads")
	}
}

// attends reports whether the thread's rank is at the meeting already (K3), and notes that it now is.
func (r *recorder) attends(b *Barrier, t *runner) bool {
	rank := &r.ranks[t.Name.PE]
	rank.meetings = slices.DeleteFunc(rank.meetings, func(b *Barrier) bool { return b.Passed != 0 })
	present := slices.Contains(rank.meetings, b)
	rank.meetings = append(rank.meetings, b)
	return present
}

func (r *recorder) pass(b *Barrier, within *Block) {
	b.Passed = r.Events.add(Event{Kind: BarrierPass, Ref: b.index})
	r.because(b.Arrivals...)
	if b.Previous != nil {
		r.because(b.Previous.Passed)
	}
	if r.Events.At(b.Arrivals[0]).Among() == ops.WholeBlock {
		r.because(within.returns...)
		within.returns = nil
	}
	if len(b.contributions) > 0 {
		r.giveContributions(b)
	}
	for _, i := range b.Waiters {
		t := r.threads[i]
		t.last = b.Passed
		r.resume(t, owesNext, r.ResultOf(r.Events.At(t.own)))
	}
}

// leave is a thread's return, as the last event.
func (r *recorder) leave(t *runner) {
	t.Returned = t.last
	if !t.Daemon {
		r.running--
	}
	if k := t.Kernel; k != nil {
		t.block.running--
		t.block.returns = append(t.block.returns, t.last)
		b := r.barriers[machine.Venue{Among: ops.WholeBlock, Owner: t.Home}]
		if b != nil && b.Passed == 0 && int64(len(b.Arrivals)) == t.block.running {
			r.pass(b, t.block)
		}
		for _, at := range slices.Clone(t.block.meetings) {
			r.endWarpMeeting(t, at)
		}
		r.awaitReturn(t)
		if r.leaveCluster(t); t.block.running == 0 {
			r.freeShared(t)
			k.places, k.freed = k.places+1, append(k.freed, t.block.returns...)
			r.admit(k)
		}
		if k.running--; k.running > 0 {
			return
		}
		r.endKernel(k)
	}
	r.wakeHosts(t.Name.PE)
}

// spawn starts a host thread, as the last event, and returns its handle.
func (r *recorder) spawn(t *runner, launch *machine.Launch) int64 {
	name := t.Name
	var named bool
	if name.Host, named = name.Host.Child(t.spawns); !named {
		r.refuse(t, "threads are nested too deeply")
	}
	t.spawns++
	r.Events.At(t.last).Ref = r.startHost(name, launch.Thread(0, 0), t.last).index
	return int64(name.Host)
}

func (r *recorder) startHost(name model.Agent, first machine.Thread, spawned Time) *runner {
	t := r.addThread(&Thread{Name: name, Home: int32(len(r.threads)), Cluster: int32(len(r.threads)), Spawned: spawned, Daemon: first.Place().Daemon}, nil)
	t.Optional = t.Daemon || spawned != 0 && r.Threads[r.Events.At(spawned).Thread].Optional
	t.state, t.last = t.replaced(first), spawned
	r.hosts[name] = t
	r.wake(t)
	return t
}
