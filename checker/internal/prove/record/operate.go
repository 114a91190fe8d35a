package record

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/cycle"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// StrangeOperation is the reason for refusing an operation that the argument has no case for.
const StrangeOperation = "prove does not know this operation"

// operate does the operation that was just logged.
func (r *recorder) operate(t *runner, op *machine.Op) (result protocol.Result, goesOn bool) {
	switch op.Family {
	case ops.Exit:
		r.leave(t)
		return result, false
	case ops.Failure:
		r.fail(t)
		return result, false
	case ops.Choice:
		if op.Multicast && op.Kind.Row().Result != ops.Nothing {
			r.refuse(t, "it loads the flags of several ranks, in any order")
		} else if op.Value > 1 && !op.Multicast { // the order of a multimem call's writes is covered
			result.Value = r.pick(t, op)
		}
	case ops.History:
		r.refuse(t, "a history depends on the schedule")
	case ops.Access:
		if r.readsGarbage(op) {
			r.fail(t)
			return result, false
		}
		result = r.access(t, op)
	case ops.Word:
		c := r.CellOf(op.Cell)
		if op.Reads {
			result.Value = c.value
		}
		value, _ := op.Apply(c.value)
		r.writeFlag(t, op, r.Writes.add(Write{Cell: c}), op.Modify, op.Value, value)
	case ops.Async:
		r.issue(t, op)
	case ops.Ordering:
		if op.IsSendFence() {
			if t.sendFences == nil {
				t.sendFences = map[protocol.Optional]int32{}
			}
			t.sendFences[op.QP]++
		} else if op.Context == "" && (op.Marks || op.Completes && op.PE < 0 && !op.QP.Set) {
			t.fences++
		}
	case ops.Meeting:
		return result, r.arrive(t, op)
	case ops.Task:
		return r.task(t, op)
	case ops.Mbarrier:
		return r.useMbarrier(t, op)
	case ops.ClusterBarrier:
		r.gather(t, op)
	case ops.Copying:
		return result, r.copying(t, op)
	case ops.ProxyFence:
	default:
		r.refuse(t, StrangeOperation)
		return result, false
	}
	return result, true
}

func (r *recorder) task(t *runner, op *machine.Op) (result protocol.Result, goesOn bool) {
	for _, wait := range r.Program.ImplicitWaits(op) {
		r.streamWait(t, wait[0], wait[1])
	}
	switch op.Duty {
	case ops.StartsKernel:
		r.launch(t, op.Launch)
	case ops.OrdersStreams:
		r.streamWait(t, op.Value, op.Second)
	case ops.AwaitsStream:
		kernels := r.awaitedBy(t, op)
		r.Events.At(t.last).Ref, r.Awaited = int32(len(r.Awaited)), append(r.Awaited, kernels)
		for _, k := range kernels {
			r.because(k.Ended)
		}
	case ops.StartsThread:
		result.Value = r.spawn(t, op.Launch)
	case ops.AwaitsThread:
		target := r.joinedBy(t, op)
		if target == nil {
			r.fail(t)
			return result, false
		}
		r.Events.At(t.last).Ref = target.index
		r.because(target.Returned)
	case ops.TriggersNext, ops.AwaitsPrevious:
	}
	return result, true
}

// finish runs the protocol's Finish on the newest values.
func (r *recorder) finish() {
	state, has := r.Program.Finisher()
	for path := (cycle.Detector[machine.Thread]{}); has; {
		var result protocol.Result
		switch op := state.Op(); {
		case path.Repeats(state) || path.Steps() > mostOperations:
			r.refuseAt(state, "finish does not return")
			return
		case op.Family == ops.Exit:
			return
		case op.Family == ops.Access:
			result = op.ResultOf(r.appendContents(nil, op.Read))
			r.noteFinalWrites(state, op.Read)
		case op.Family == ops.Word:
			c := r.CellOf(op.Cell)
			result.Value, r.FinalReads = c.value, append(r.FinalReads, FinalRead{state, c})
		default:
			r.FinishFails, r.Blocked = true, state
			return
		}
		state = state.Next(result)
	}
}
