package symmetry

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file makes a start a write to the new thread's status, and a join a poll of it. A rank's main thread may launch one
// kernel, if all its blocks fit. Then K1, K2 and K7 hold nothing back for good.

func (u *unfolder) task(a *action, at position, op *machine.Op) error {
	switch op.Duty {
	case ops.StartsThread:
		return u.spawn(a, at)
	case ops.StartsKernel:
		return u.launch(a, at, op.Launch)
	case ops.AwaitsThread:
		for ordinal, child := range []byte(at.spawned) {
			if handle, _ := u.threads[at.thread].name.Host.Child(int32(ordinal)); int64(handle) == op.Value {
				u.await(a, at, int(child), u.after(at, 0))
				return nil
			}
		}
	case ops.AwaitsStream:
		if at.kernel == nil || !op.AllStreams && op.Value != at.kernel.Stream {
			break
		}
		threads, next := u.blocks[at.kernel], at
		if next.awaited++; next.awaited == len(threads) {
			next.local, next.awaited = at.local.Next(protocol.Result{}), 0
		}
		u.await(a, at, threads[at.awaited], u.number(next))
		return nil
	case ops.OrdersStreams, ops.TriggersNext, ops.AwaitsPrevious:
	}
	return ErrUnsuited
}

func (u *unfolder) await(a *action, at position, thread int, onward int32) {
	a.target, a.reads = u.threads[thread].status, true
	a.edges = []edge{unstarted: {to: u.number(at)}, running: {to: u.number(at)}, returned: {to: onward}}
}

// spawn takes the spawns in a row as one step, so that their order does not tell the new threads apart.
func (u *unfolder) spawn(a *action, at position) error {
	var started []assignment
	for op := at.local.Op(); op.Duty == ops.StartsThread; op = at.local.Op() {
		name := u.threads[at.thread].name
		host, named := name.Host.Child(int32(len(at.spawned)))
		if !named || op.Launch.Daemon || len(u.threads) > maxThreads {
			return ErrUnsuited
		}
		name.Host = host
		key := birth{at.thread, at.spawned, op.Launch}
		child, known := u.children[key]
		if !known {
			child = u.addThread(name, op.Launch.Thread(0, 0), unstarted)
			u.children[key] = child
		}
		started = append(started, assignment{u.threads[child].status, running})
		at.local, at.spawned = at.local.Next(protocol.Result{Value: int64(name.Host)}), at.spawned+string([]byte{byte(child)})
	}
	a.edges = []edge{{to: u.number(at), writes: started}}
	return nil
}

func (u *unfolder) launch(a *action, at position, kernel *machine.Launch) error {
	name := u.threads[at.thread].name
	if at.kernel != nil || name != (model.Agent{PE: kernel.PE, Host: model.MainHost}) || kernel.Oversized() || kernel.Blocks*kernel.Threads > maxThreads {
		return ErrUnsuited
	}
	for i := len(u.blocks[kernel]); i < kernel.Blocks*kernel.Threads; i++ {
		block, thread := i/kernel.Threads, i%kernel.Threads
		name.Device, name.Block, name.Thread = true, int32(block), int32(thread)
		u.blocks[kernel] = append(u.blocks[kernel], u.addThread(name, kernel.Thread(block, thread), unstarted))
	}
	var started []assignment
	for _, child := range u.blocks[kernel] {
		started = append(started, assignment{u.threads[child].status, running})
	}
	at.kernel = kernel
	a.edges = []edge{{to: u.after(at, 0), writes: started}}
	return nil
}

// startingStalls returns what keeps a thread from its first step: it has not been started, or it is the finish (K4).
func (u *unfolder) startingStalls(index int) (stalls []stall) {
	t := &u.threads[index]
	if u.variables[t.status].initial == unstarted {
		return []stall{{{t.status, 1 << unstarted}}}
	}
	if t.name.Kind == model.FinishAgent {
		for _, other := range slices.Concat(u.threads[:index], u.threads[index+1:]) {
			stalls = append(stalls, stall{{other.status, 1<<unstarted | 1<<running}})
		}
	}
	return stalls
}
