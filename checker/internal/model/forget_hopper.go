package model

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
)

// forgetHopper drops what no wait for a barrier or a copy can learn any more.
func (f *Forgetter) forgetHopper() {
	s := f.s
	if s.lacksHopper() && !s.program.HasShared {
		return
	}
	f.forgetCopies()
	s.origins = slices.DeleteFunc(s.origins, func(v threadView) bool {
		return f.graph.Footprint(s.threads[v.thread].prospect()).Uses&future.InvariantRead == 0
	})
	for i := range s.gatherings {
		g := &s.gatherings[i]
		if !f.anyThreadOf(g.block, func(t *thread) bool { return t.gathering == dismissed && !t.view.covers(g.ended) }) {
			g.ended = view{}
		}
	}
	for id := range s.mbarriers {
		m := &s.mbarriers[id]
		if m.count == 0 {
			continue
		}
		switch block := f.blockWith(s.program.MbarrierByID(int32(id)).Copy.In); {
		case block == none:
			*m = mbarrier{init: noEvent}
		case !f.anyThreadOf(block, f.mayWatch):
			m.open, m.ended = tidings{}, tidings{}
		default:
			unlearnt := func(v view) (news view) { // only the block's own threads wait for it
				for i, end := s.threadsOf(&s.blocks[block]); i < end; i++ {
					if t := &s.threads[i]; !t.returned && f.mayWatch(t) {
						news = news.join(v.edit(dropCovered, t.view))
					}
				}
				return news
			}
			m.open, m.ended = tidings{unlearnt(m.open.near), unlearnt(m.open.far)}, tidings{unlearnt(m.ended.near), unlearnt(m.ended.far)}
		}
	}
	for i := range s.threads {
		if t := &s.threads[i]; !t.returned { // it will know no less when it returns
			s.leaveSharedMemory(t)
		}
	}
}

func (f *Forgetter) mayWatch(t *thread) bool {
	return f.graph.Footprint(t.prospect()).Uses&future.Watch != 0
}

func (f *Forgetter) anyThreadOf(block int32, test func(*thread) bool) bool {
	b := &f.s.blocks[block]
	for i, end := f.s.threadsOf(b); i < end && b.running > 0; i++ {
		if t := &f.s.threads[i]; !t.returned && test(t) {
			return true
		}
	}
	return false
}

// blockWith returns the block that has a shared memory, or none if its kernel has ended.
func (f *Forgetter) blockWith(m *machine.SharedMemory) int32 {
	for i := range f.s.kernels {
		if k := &f.s.kernels[i]; k.launch == m.Launch && !k.ended {
			return k.firstBlock + m.Block
		}
	}
	return none
}

func (f *Forgetter) forgetCopies() {
	s := f.s
	for i := range s.transfers {
		x := &s.transfers[i]
		if !x.op().IsCopy() || x.issuer == none {
			continue
		}
		t := &s.threads[x.issuer]
		if t.returned || f.graph.Footprint(t.prospect()).Uses&future.Drain == 0 || x.phase == Complete && t.view.covers(x.view) {
			x.leaveGroups()
		}
		x.commits = int32(min(int64(x.commits)-1, f.graph.MostPending) + 1)
	}
}
