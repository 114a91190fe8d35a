package prove

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file shows that a kernel with more blocks than places cannot hang for want of room, in whatever order its blocks
// become resident (K2). Order such kernels by their ends in the run. It is enough that no block needs anything, however
// indirectly, of a later one, and that the blocks which need others of their own kernel are too few to fill its places. The
// rest of the first can then always return and make room until all have started, then those of the second, and so on.
//
// The blocks of a cluster start together and count as one, so the waits for its mbarriers and its barrier need no mention.
//
// Where blocks start in the order of their indices nothing is needed, since the run has started them in that order too.

func mayLackRoom(run *record.Run) bool {
	return !run.Program.World.BlocksInOrder && slices.ContainsFunc(run.Kernels, func(k *record.Kernel) bool { return k.Launch.Oversized() })
}

// need is the last of those kernels that something may wait for, by its end, and the home of the block that it waits for.
type need struct {
	ended record.Time
	home  int32
}

const severalBlocks = -1

func (n need) and(other need) need {
	switch {
	case n.ended < other.ended:
		return other
	case n.ended == other.ended && n.home != other.home:
		n.home = severalBlocks
	}
	return n
}

// noteWait records the cells of the poll in hand, if it may have to wait for writes to them.
func (p *pass) noteWait() {
	if p.waited == nil || !p.graph.mayWait {
		return
	}
	for _, v := range p.graph.vertices[:p.graph.size] {
		if v.op.ReadsWord() {
			p.waited[p.now] = append(p.waited[p.now], p.run.CellOf(v.op.Cell))
		}
	}
}

// needs works out what each block, host thread and kernel may have waited for so far, and the writers of each cell.
type needs struct {
	*pass
	byHome []need
	byCell map[*record.Cell]need
	// launches has that of each kernel's launch, and ended that of all of a rank's kernels that have ended.
	launches map[*record.Kernel]need
	ended    []need
}

const crowdedOut = "a block may wait for another that is not resident"

func (p *pass) checkResidency() *gap {
	if p.waited == nil || !p.run.Finished {
		return nil
	}
	n := needs{p, make([]need, len(p.run.Threads)), map[*record.Cell]need{}, map[*record.Kernel]need{}, make([]need, len(p.ranks))}
	waiting := map[*record.Kernel]map[int32]bool{}
	for time := record.Time(1); time <= p.run.Events.Last(); time++ {
		e := p.run.Events.At(time)
		if n.step(time, e); e.Kind != record.Operation {
			continue
		}
		t := p.run.Threads[e.Thread]
		k := t.Kernel
		if k == nil || !k.Launch.Oversized() || n.byHome[t.Cluster] == (need{k.Ended, t.Cluster}) {
			continue
		}
		if waiting[k] == nil {
			waiting[k] = map[int32]bool{}
		}
		waiting[k][t.Cluster] = true
		if n.byHome[t.Cluster].ended != k.Ended || len(waiting[k]) >= k.Launch.Places()/k.Launch.Cluster {
			reason := fmt.Sprintf("%s: only %d of the kernel's %d are at once (K2)", crowdedOut, k.Launch.Places(), k.Launch.Blocks)
			return &gap{at: p.run.StateAt(time), reason: reason, crowded: true}
		}
	}
	return nil
}

func (n *needs) of(thread int32) *need { return &n.byHome[n.run.Threads[thread].Cluster] }

func (n *needs) add(to *need, more need) { *to = to.and(more) }

func (n *needs) step(time record.Time, e *record.Event) {
	own := n.of(e.Thread)
	for _, cell := range n.waited[time] {
		n.add(own, n.byCell[cell])
	}
	switch {
	case e.Kind == record.FlagLanding || e.Kind == record.Operation && e.Family == ops.Word:
		cell := n.run.Writes.At(e.Ref).Cell
		n.byCell[cell] = n.byCell[cell].and(*own)
	case e.Kind == record.Operation && e.Family == ops.Task:
		n.task(time, e, own)
	case e.Kind == record.BarrierPass:
		var all need
		for _, arrival := range n.run.Barriers[e.Ref].Arrivals {
			n.add(&all, *n.of(n.run.Events.At(arrival).Thread))
		}
		for _, waiter := range n.run.Barriers[e.Ref].Waiters {
			n.add(n.of(waiter), all)
		}
	case e.Kind == record.KernelStart:
		k := n.run.Kernels[e.Ref]
		start := n.launches[k]
		for _, earlier := range k.After {
			n.add(&start, n.byHome[earlier.Self])
		}
		for _, t := range n.threadsOf(k) {
			if n.byHome[t.Cluster] = start; k.Launch.Oversized() {
				n.byHome[t.Cluster] = need{k.Ended, t.Cluster}
			}
		}
	case e.Kind == record.TailStart:
		n.startTail(n.run.Tails[e.Ref])
	case e.Kind == record.KernelEnd:
		k := n.run.Kernels[e.Ref]
		for _, tail := range k.Tails {
			n.add(&n.byHome[k.Self], *n.of(tail.StandIns[0]))
		}
		for _, t := range n.threadsOf(k) {
			n.add(&n.byHome[k.Self], n.byHome[t.Cluster])
		}
		n.add(&n.ended[k.Launch.PE], n.byHome[k.Self])
	}
}

func (n *needs) task(time record.Time, e *record.Event, own *need) {
	switch n.run.StateAt(time).Op().Duty {
	case ops.StartsKernel:
		k := n.run.Kernels[e.Ref]
		if k.Loads {
			n.add(own, n.ended[k.Launch.PE])
		}
		n.launches[k] = *own
	case ops.AwaitsStream:
		for _, k := range n.run.Awaited[e.Ref] {
			n.add(own, n.byHome[k.Self])
		}
	case ops.StartsThread:
		*n.of(e.Ref) = *own
	case ops.AwaitsThread:
		n.add(own, *n.of(e.Ref))
	case ops.OrdersStreams, ops.TriggersNext, ops.AwaitsPrevious:
	}
}
