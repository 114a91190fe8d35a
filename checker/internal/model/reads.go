package model

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
)

// This file has the reads that do not go by their thread's view alone: invariant ones (X5), and a warpgroup's (X13).

// threadView is a view that few threads have.
type threadView struct {
	thread int32
	view   view
}

// threadViews is in the order of the threads.
type threadViews []threadView

func (l threadViews) find(thread int32) (index int, found bool) {
	return slices.BinarySearchFunc(l, thread, func(v threadView, thread int32) int { return cmp.Compare(v.thread, thread) })
}

// of returns a thread's view, which is empty if it has none.
func (l threadViews) of(thread int32) view {
	if i, found := l.find(thread); found {
		return l[i].view
	}
	return view{}
}

func (l *threadViews) set(thread int32, v view) {
	if i, found := l.find(thread); found {
		(*l)[i].view = v
	} else {
		*l = slices.Insert(*l, i, threadView{thread, v})
	}
}

func (l *threadViews) remove(thread int32) {
	if i, found := l.find(thread); found {
		*l = slices.Delete(*l, i, i+1)
	}
}

// index returns the index of a kernel's thread.
func (t *thread) index() int32 { return t.home + t.name.Thread }

// originOf returns what the invariant reads of a kernel's thread know.
func (s *State) originOf(t *thread) view { return s.kernelOf(t).start.join(s.origins.of(t.index())) }

// readAsThread records the read of a thread's access to buffers, and appends the values to runs.
func (s *State) readAsThread(i int32, runs machine.Data) (machine.Data, event) {
	t := &s.threads[i]
	op := &t.node.Op
	if !op.Invariant && !op.ByWarpgroup {
		return s.readBuffer(&t.view, op, t.name.PE, runs)
	}
	if op.Invariant {
		origin, k := s.originOf(t), s.kernelOf(t)
		runs, read := s.readBuffer(&origin, op, t.name.PE, runs)
		k.end = k.end.with(read)
		return runs, read
	}
	// A meeting passes this read on with the thread's others, so it stands for no more than those.
	own := s.operands.of(i)
	runs, read := s.readBuffer(&own, op, t.name.PE, runs)
	t.view = t.view.with(read)
	s.operands.set(i, own)
	return runs, read
}

// endWarpgroupMeeting lets each member go on, knowing the reads of all.
func (s *State) endWarpgroupMeeting(members []int32) {
	var reads view
	for _, i := range members {
		reads = reads.join(s.operands.of(i))
	}
	for _, i := range members {
		s.threads[i].view = s.threads[i].view.join(reads)
		s.resume(i, s.threads[i].node.Next(0))
	}
}
