package model

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/protocol"
)

// awaited is a set of kernels: those that have yet to end, and what the others knew at their end.
type awaited struct {
	kernels []int32 // never changed in place
	view    view
	// all lists the ones that have ended too. Only an Effect uses it.
	all []int32 `key:"derived"`
}

func (a awaited) and(b awaited) awaited {
	return awaited{union(a.kernels, b.kernels), a.view.join(b.view), union(a.all, b.all)}
}

func union(a, b []int32) []int32 {
	if len(b) == 0 {
		return a
	}
	both := slices.Concat(a, b)
	slices.Sort(both)
	return slices.Compact(both)
}

func (a *awaited) ended(k int32, knew view) {
	if at := slices.Index(a.kernels, k); at >= 0 {
		a.kernels, a.view = slices.Concat(a.kernels[:at], a.kernels[at+1:]), a.view.join(knew)
	}
}

type kernel struct {
	launch *machine.Launch
	name   Agent `key:"derived"`
	// waits is what must end before it starts, but for previous.
	waits awaited
	// previous is the kernel before it on its stream while that has not ended. before is what that knew at its end.
	previous int32
	before   view
	// start is what its threads know at theirs, and end what those that have returned knew.
	start, end view

	firstBlock int32
	// unfinished counts the blocks that have not returned, and resident those of them that have started.
	unfinished, resident int32 `key:"derived"`
	// copies counts those in flight (C4).
	copies int32 `key:"derived"`
	// launchedAt and follows, which is previous for good, are only for an Effect.
	launchedAt, follows int32 `key:"derived"`

	started, ended bool
}

type block struct {
	kernel int32
	// firstThread is none until the block is resident.
	firstThread int32
	// running counts the threads that have not returned.
	running int32
	// gathered counts those of them that are at the cluster's barrier, and copies their copies in flight.
	gathered, copies int32 `key:"derived"`
	// startedAt is the step that made it resident, and unfinished its kernel's count once it had returned. They are for an Effect.
	startedAt, unfinished int32 `key:"derived"`
	triggered             bool  // it has called launch_dependents, or returned (K6)
}

// isGone reports whether a block that has been resident has no thread left, and no copy that acts in its place.
func (b *block) isGone() bool { return b.running == 0 && b.copies == 0 }

func (s *State) kernelOf(t *thread) *kernel { return &s.kernels[s.blocks[t.block].kernel] }

func (s *State) blocksOf(k *kernel) []block {
	return s.blocks[k.firstBlock:][:k.launch.Blocks]
}

// threadsOf returns the range of indices of a resident block's threads.
func (s *State) threadsOf(b *block) (first, end int32) {
	return b.firstThread, b.firstThread + int32(s.kernels[b.kernel].launch.Threads)
}

// mayStart reports whether a block may become resident, and whether H1 counts on it (K1, K2, K6, S2).
func (s *State) mayStart(b int32) (may, fair bool) {
	k := &s.kernels[s.blocks[b].kernel]
	together, sms := k.launch.Together(), s.program.World.SMs
	if len(k.waits.kernels) > 0 || int(b-k.firstBlock)%together != 0 || int(k.resident)+together > k.launch.Places() ||
		sms > 0 && int(s.ranks[k.name.PE].resident)+together*k.launch.SMsPerBlock() > sms || s.waitsItsTurn(b) {
		return false, false
	}
	if k.previous == none {
		return true, true
	}
	untriggered := func(b block) bool { return !b.triggered }
	return k.launch.Early && !slices.ContainsFunc(s.blocksOf(&s.kernels[k.previous]), untriggered), false
}

// waitsItsTurn reports whether a block may not start because the one before it has not.
func (s *State) waitsItsTurn(b int32) bool {
	return s.program.World.BlocksInOrder && b > s.kernels[s.blocks[b].kernel].firstBlock && s.blocks[b-1].firstThread == none
}

func (s *State) startBlocks(b int32) {
	k := &s.kernels[s.blocks[b].kernel]
	if !k.started {
		k.started, k.start, k.waits.view = true, k.start.join(k.waits.view), view{}
		if !k.launch.Early {
			k.start = k.start.join(k.before)
		} else if k.previous != none {
			k.start = k.start.join(s.kernels[k.previous].start)
		}
	}
	first, known := int32(len(s.threads)), k.start.edit(proxyKnown, s.generic) // Y2
	for end := b + int32(k.launch.Together()); b < end; b++ {
		s.blocks[b].firstThread, s.blocks[b].running = int32(len(s.threads)), int32(k.launch.Threads)
		s.blocks[b].startedAt = s.clock
		s.occupy(k, 1)
		t := thread{view: known, name: s.blockName(b), block: b, home: int32(len(s.threads)), cluster: s.clusterOf(b), last: s.clock}
		t.name.Kind = ThreadAgent
		s.release(&t, protocol.Sys)
		for t.name.Thread = range int32(k.launch.Threads) {
			s.threads = append(s.threads, t)
		}
	}
	for i := first; i < int32(len(s.threads)); i++ {
		name := &s.threads[i].name
		s.resume(i, k.launch.Node(int(name.Block), int(name.Thread)))
	}
}

// occupy counts blocks of a kernel in as resident, or out.
func (s *State) occupy(k *kernel, blocks int32) {
	k.resident += blocks
	s.ranks[k.name.PE].resident += blocks * int32(k.launch.SMsPerBlock())
}

// leaveKernel is a thread's return: an ACQ_REL fence (K1), after which barriers do not count it (K3).
func (s *State) leaveKernel(t *thread) {
	t.acquire(protocol.Sys)
	b := &s.blocks[t.block]
	k := &s.kernels[b.kernel]
	s.beforeRelease(t, protocol.Sys)
	k.end = k.end.join(t.view)
	s.leaveSharedMemory(t)
	s.origins.remove(t.index())
	s.operands.remove(t.index())
	if t.gathering == gathered {
		b.gathered--
	}
	t.gathering = outside
	b.running--
	if s.endGatheringIfFull(t.block); b.running > 0 {
		s.endMeetingsOf(t.block)
		return
	}
	b.triggered = true
	s.occupy(k, -1)
	k.unfinished--
	b.unfinished = k.unfinished
	s.endKernel(b.kernel)
}

// endKernel ends a kernel if its blocks have returned, its copies are complete and the one before it has ended (C4, K6).
func (s *State) endKernel(index int32) {
	k := &s.kernels[index]
	if k.unfinished > 0 || k.copies > 0 || k.previous != none {
		return
	}
	k.ended, k.end = true, k.end.join(k.before)
	s.working--
	for i := range s.streams {
		st := &s.streams[i]
		if st.waits.ended(index, k.end); st.last == index {
			st.last, st.start, st.end = none, k.start, k.end
		}
	}
	next := int32(none)
	for i := range s.kernels {
		later := &s.kernels[i]
		if later.waits.ended(index, k.end); later.previous == index {
			next, later.previous, later.before = int32(i), none, k.end
			later.start = later.start.join(k.start)
		}
	}
	if next != none {
		s.endKernel(next)
	}
}
