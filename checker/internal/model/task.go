package model

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the operations that start, order and wait for kernels and threads (K1, K3, K6).

// awaitedByTask returns a kernel and a thread that must end before the thread can go on. Either may be none.
func (s *State) awaitedByTask(t *thread) (kernel, thread int32) {
	switch op := &t.node.Op; op.Duty {
	case ops.AwaitsStream:
		return s.awaitedByStreamSync(t), none
	case ops.AwaitsPrevious:
		return s.kernelOf(t).previous, none
	case ops.AwaitsThread:
		if target := s.hostThread(t.name.PE, Host(op.Value)); target != none && !s.threads[target].returned {
			return none, target
		}
	case ops.StartsKernel, ops.OrdersStreams, ops.StartsThread, ops.TriggersNext:
	}
	return none, none
}

func (s *State) mayDoTask(t *thread) bool {
	kernel, thread := s.awaitedByTask(t)
	return kernel == none && thread == none
}

func (s *State) taskWaitsFor(t *thread) []Actor {
	kernel, thread := s.awaitedByTask(t)
	if thread != none {
		return []Actor{{ThreadAgent, thread}}
	}
	return s.membersOf(append(s.awaitedByLoading(t), kernel)...)
}

func (s *State) checkTask(t *thread) *Violation {
	op := &t.node.Op
	if op.Duty == ops.AwaitsThread && s.hostThread(t.name.PE, Host(op.Value)) == none {
		return misuse("M4", "join: that is not the handle of a thread of this rank")
	}
	if _, named := t.name.Host.Child(t.spawns); op.Duty == ops.StartsThread && !named {
		return &Violation{Verdict: protocol.Unknown, Message: "spawn: threads are nested too deeply", Other: none}
	}
	return nil
}

func (s *State) doTask(i, _ int32) {
	t := &s.threads[i]
	var result int64
	for _, wait := range s.program.ImplicitWaits(&t.node.Op) {
		s.orderStreams(t.name.PE, wait[0], wait[1])
	}
	switch op := &t.node.Op; op.Duty {
	case ops.StartsKernel:
		s.launch(t)
	case ops.OrdersStreams:
		s.orderStreams(t.name.PE, op.Value, op.Second)
	case ops.AwaitsStream:
		for i := range s.streams {
			if st := &s.streams[i]; syncs(t, st) {
				t.view = t.view.join(st.end).join(st.waits.view)
			}
		}
	case ops.StartsThread:
		result = s.spawn(i)
	case ops.AwaitsThread:
		target := &s.threads[s.hostThread(t.name.PE, Host(op.Value))]
		t.view = t.view.join(target.view)
		s.because(target.last)
	case ops.TriggersNext:
		s.blocks[t.block].triggered = true
	case ops.AwaitsPrevious:
		t.view = t.view.join(s.kernelOf(t).before.edit(proxyKnown, s.generic)) // Y2
		if s.kernelOf(t).launch.Early {
			s.origins.set(i, t.view)
		}
	}
	s.goOn(i, result)
}

func (s *State) spawn(i int32) (handle int64) {
	parent := &s.threads[i]
	name := parent.name
	name.Host, _ = name.Host.Child(parent.spawns)
	parent.spawns++
	s.startHostThread(name, parent.node.Op.Launch.Node(0, 0), parent.view)
	return int64(name.Host)
}

func (s *State) hostThread(pe int32, host Host) int32 {
	for i := range s.threads {
		if s.threads[i].name == (Agent{PE: pe, Host: host}) {
			return int32(i)
		}
	}
	return none
}
