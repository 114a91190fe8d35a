package batches

import (
	"context"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Fusion is the receivers of a program. The first member of each becomes the fused thread, and the others return at once.
type Fusion struct{ members map[model.Agent]membership }

type membership struct {
	*receiver
	member int
}

// Find returns the receivers that load at some lines in a finished run, or nil if there are none or one cannot be fused.
func Find(ctx context.Context, run *record.Run, lines map[protocol.Frame]bool) *Fusion {
	events, partners, polls := make([][]record.Time, len(run.Threads)), make([][]int32, len(run.Threads)), make([]bool, len(run.Threads))
	for time := record.Time(1); time <= run.Events.Last() && ctx.Err() == nil; time++ {
		e := run.Events.At(time)
		if e.Kind != record.Operation && e.Kind != record.Load {
			continue
		}
		events[e.Thread] = append(events[e.Thread], time)
		if e.Kind == record.Load && !polls[e.Thread] {
			polls[e.Thread] = lines[run.StateAt(time).Site()]
		} else if e.Family == ops.Meeting {
			partners[e.Thread] = run.Barriers[e.Ref].Waiters
		}
	}
	f := &Fusion{map[model.Agent]membership{}}
	for i, t := range run.Threads {
		if _, has := f.members[t.Name]; has || !polls[i] {
			continue
		}
		threads := partners[i]
		if threads == nil {
			threads = []int32{int32(i)}
		}
		if ctx.Err() != nil || !f.add(run, threads, events) {
			return nil
		}
	}
	if len(f.members) == 0 {
		return nil
	}
	return f
}

func (f *Fusion) add(run *record.Run, threads []int32, events [][]record.Time) bool {
	r, own := &receiver{}, make([][]record.Time, len(threads))
	for i, thread := range threads {
		t := run.Threads[thread]
		if _, has := f.members[t.Name]; has || t.Optional || t.Home != run.Threads[threads[0]].Home {
			return false
		}
		f.members[t.Name], own[i] = membership{r, i}, events[thread]
	}
	return len(threads) > 0 && len(threads) <= mostMembers && r.study(run, own)
}

// Replace is for record.Plan.Replace.
func (f *Fusion) Replace(name model.Agent, first machine.Thread) machine.Thread {
	switch m, has := f.members[name]; {
	case !has:
		return first
	case first != m.firsts[m.member]:
		return first.As(&stray{first.Stack()})
	case m.member > 0:
		return first.As(absent{})
	default:
		return first.As(fused{receiver: m.receiver, group: m.start()}.pause())
	}
}

// Has reports whether a thread is a member of a receiver.
func (f *Fusion) Has(name model.Agent) bool {
	_, has := f.members[name]
	return has
}

// Hides reports whether a run with the fused threads has a step that would have met what they leave out. That is an access to
// a private cell between its first write and its last, an arrival at a receiver's barrier, or a meeting of a member's warp.
func (f *Fusion) Hides(run *record.Run) bool {
	// unclaimed counts the first writes that each fused thread has yet to make.
	unclaimed, claims := make([]int, len(run.Threads)), map[record.Time]bool{}
	barriers := map[int32][]*machine.Op{} // by home
	for i, t := range run.Threads {
		if m, has := f.members[t.Name]; has && m.member == 0 {
			unclaimed[i] = len(m.private)
			if m.meeting != nil {
				barriers[t.Home] = append(barriers[t.Home], m.meeting)
			}
		}
	}
	for _, used := range barriers {
		for i, op := range used {
			if sharesBarrier(op, used[:i]) {
				return true
			}
		}
	}
	for time := record.Time(1); time <= run.Events.Last(); time++ {
		switch e := run.Events.At(time); {
		case e.Kind != record.Operation:
		case unclaimed[e.Thread] > 0:
			unclaimed[e.Thread]--
			claims[time] = true
		case e.Family == ops.Meeting && len(barriers[run.Threads[e.Thread].Home]) > 0:
			if op := run.StateAt(time).Op(); op.Among == ops.Warp || sharesBarrier(&op, barriers[run.Threads[e.Thread].Home]) {
				return true
			}
		}
	}
	for i := range run.Conflicts.Last() {
		if claims[run.Conflicts.At(i+1).Earlier] {
			return true
		}
	}
	return false
}

func sharesBarrier(op *machine.Op, others []*machine.Op) bool {
	for _, other := range others {
		if op.Venue(0, 0) == other.Venue(0, 0) {
			return true
		}
	}
	return false
}
