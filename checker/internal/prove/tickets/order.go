package tickets

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/clock"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
)

// order guesses which adds come before which in every execution: those that a barrier, a load or a stream put first in the
// run. It only chooses the epochs, and a pass checks them.
type order struct {
	run   *record.Run
	space *clock.Space
	// slots has the place in the clocks of each thread that adds, and seen each add's clock.
	slots map[int32]int32
	seen  map[*record.Write]*clock.Clock
	// threads has each thread's clock, cells what a load of each brings, and launches the launcher's for each kernel.
	threads  []*clock.Clock
	cells    map[int32]*clock.Clock
	launches map[*record.Kernel]*clock.Clock
	// arrivals has those of the arrivals at each barrier that has yet to pass.
	arrivals map[int32][]*clock.Clock
}

func guessOrder(run *record.Run, groups []*record.AddGroup) *order {
	o := &order{
		run: run, slots: map[int32]int32{}, seen: map[*record.Write]*clock.Clock{}, threads: make([]*clock.Clock, len(run.Threads)),
		cells: map[int32]*clock.Clock{}, launches: map[*record.Kernel]*clock.Clock{}, arrivals: map[int32][]*clock.Clock{},
	}
	var last record.Time
	for _, group := range groups {
		for _, w := range group.Adds {
			thread := run.Events.At(w.Time).Thread
			if _, has := o.slots[thread]; !has {
				o.slots[thread] = int32(len(o.slots))
			}
			o.seen[w], last = nil, max(last, w.Time)
		}
	}
	o.space = clock.NewSpace(len(o.slots))
	for time := range last {
		o.step(time+1, run.Events.At(time+1))
	}
	return o
}

func (o *order) join(clocks ...*clock.Clock) *clock.Clock { return o.space.Join(clocks, nil) }

func (o *order) step(time record.Time, e *record.Event) {
	own := &o.threads[e.Thread]
	switch {
	case e.Kind == record.Load && e.Family == ops.Word && o.run.StateAt(time).Op().Modify != ops.Add: // an add of nothing waits for nothing
		*own = o.join(*own, o.cells[e.Ref])
	case e.Kind == record.FlagLanding || e.Kind == record.Operation && e.Family == ops.Word:
		o.write(e, o.run.Writes.At(e.Ref))
	case e.Kind == record.Operation && e.Family == ops.Meeting:
		o.arrivals[e.Ref] = append(o.arrivals[e.Ref], *own)
	case e.Kind == record.Operation && e.Family == ops.Task:
		o.task(e, o.run.StateAt(time).Op())
	case e.Kind == record.BarrierPass:
		all := o.join(o.arrivals[e.Ref]...)
		delete(o.arrivals, e.Ref)
		for _, waiter := range o.run.Barriers[e.Ref].Waiters {
			o.threads[waiter] = all
		}
	case e.Kind == record.KernelStart:
		k := o.run.Kernels[e.Ref]
		start := o.join(o.launches[k], o.endOf(k.After))
		for i := range o.threadsOf(k) {
			o.threadsOf(k)[i] = start
		}
	case e.Kind == record.KernelEnd:
		*own = o.join(o.threadsOf(o.run.Kernels[e.Ref])...)
	}
}

func (o *order) threadsOf(k *record.Kernel) []*clock.Clock {
	return o.threads[k.Self+1:][:k.Launch.Blocks*k.Launch.Threads]
}

func (o *order) endOf(kernels []*record.Kernel) (all *clock.Clock) {
	for _, k := range kernels {
		all = o.join(all, o.threads[k.Self])
	}
	return all
}

func (o *order) write(e *record.Event, w *record.Write) {
	own := &o.threads[e.Thread]
	if _, matters := o.seen[w]; matters {
		o.seen[w] = *own
		if w.Transfer == nil {
			*own = o.space.Join([]*clock.Clock{*own}, []clock.Point{{Slot: o.slots[e.Thread], Time: w.Time}})
		}
	}
	if !w.Adds {
		delete(o.cells, w.Cell.Number)
	}
	o.cells[w.Cell.Number] = o.join(o.cells[w.Cell.Number], *own)
}

func (o *order) task(e *record.Event, op machine.Op) {
	switch own := &o.threads[e.Thread]; op.Duty {
	case ops.StartsKernel:
		o.launches[o.run.Kernels[e.Ref]] = *own
	case ops.AwaitsStream:
		*own = o.join(*own, o.endOf(o.run.Awaited[e.Ref]))
	case ops.StartsThread:
		o.threads[e.Ref] = *own
	case ops.AwaitsThread:
		*own = o.join(*own, o.threads[e.Ref])
	case ops.OrdersStreams, ops.TriggersNext, ops.AwaitsPrevious:
	}
}

// cut splits a group's adds wherever all the later ones seem to follow all the earlier.
func (o *order) cut(adds []*record.Write) (epochs [][]*record.Write) {
	slots := make([]int32, len(adds))
	for i, w := range adds {
		slots[i] = o.slots[o.run.Events.At(w.Time).Thread]
	}
	// The adds from i on all follow the first followed ones.
	end, followed := len(adds), len(adds)
	for i := len(adds) - 1; i >= 0; i-- {
		seen, known := o.seen[adds[i]], 0
		if i+1 < len(adds) && seen == o.seen[adds[i+1]] {
			known = min(followed, i)
		}
		for known < min(followed, i) && o.space.Time(seen, slots[known]) >= adds[known].Time {
			known++
		}
		if followed = known; followed == i {
			epochs, end = append(epochs, adds[i:end]), i
		}
	}
	slices.Reverse(epochs)
	return epochs
}
