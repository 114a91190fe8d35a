package explain

import (
	"cmp"
	"fmt"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/blame"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file explains what a NIC does not promise: order on a queue pair (T5), atomicity with threads (T10), and that what
// has landed is visible to a running kernel (P2).

func queuePairRule(overtaken *machine.Op) string {
	if overtaken.Gets {
		return "a queue pair does not wait for a read"
	}
	return "on a queue pair, only reads wait for an atomic add"
}

func (t *teller) sendFence(transfer int) string {
	return fmt.Sprintf("the send fence, fence(qp = %d),", t.Events[transfer].Node.Op.QP.Value)
}

// passesOnQueuePair says what a transfer that lacks a send fence may overtake.
func (t *teller) passesOnQueuePair(issue int) string {
	candidates := []int{t.Issue(t.blame.Prevents.Event), t.Issue(t.blame.Prevents.Other)}
	for i := issue - 1; i >= 0; i-- {
		candidates = append(candidates, i)
	}
	later := &t.Events[issue]
	for _, i := range candidates {
		e := &t.Events[i]
		if i < issue && e.Actor.Kind == model.ThreadAgent && e.Agent.PE == later.Agent.PE &&
			blame.Overtakable(&e.Node.Op) && e.Node.Op.QP == later.Node.Op.QP {
			t.markCause(i)
			return fmt.Sprintf("may overtake %s: %s (T5)", t.the(i), queuePairRule(&e.Node.Op))
		}
	}
	return "may overtake what went before it on its queue pair (T5)"
}

var throughTheNIC = map[ops.Kind]string{ops.AtomicAdd: "remote_fetch_add", ops.AtomicSwap: "remote_swap", ops.AtomicCAS: "remote_cas"}

func (t *teller) explainTornAtomics(own, nics int) {
	if t.remote(own) {
		own, nics = nics, own
	}
	op := &t.Events[own].Node.Op
	remote := cmp.Or(throughTheNIC[op.Kind], "a loop of remote_cas")
	if t.dialect(own).compiled {
		remote = "one of NVSHMEM's atomics"
	}
	t.note(t.at(own), "%s can fall between the NIC's read and its write for %s: over a network, a thread's atomics are not atomic with "+
		"a NIC's (T10). Send it through the NIC too, as %s with pe = %d, or order the two.",
		capital(t.the(own)), t.the(nics), remote, op.Cell.Copy.PE)
	t.detail(nowhere, `If the NIC reports IBV_ATOMIC_GLOB, say nic_atomics = "global" in world.`)
}

// explainMissingFlush reports whether a host thread told a kernel of another node's put without having flushed it.
func (t *teller) explainMissingFlush(landing int, lost handover) bool {
	put, write := &t.Events[landing], &t.Events[lost.write]
	lands := put.Phase == model.WriteDestination && put.Cell == nil || put.Node.Op.Unflushed && t.Violation.OtherWrites
	if !lands || !t.State.Program().Crosses(&put.Node.Op, put.Agent.PE) ||
		t.remote(lost.write) || write.Agent.Device || !t.Events[lost.read].Agent.Device {
		return false
	}
	nearMiss, why := -1, ""
	for i := range lost.write {
		e := &t.Events[i]
		if i == landing || e.Actor.Kind != model.ThreadAgent || !e.Node.Op.Gets || e.Agent.PE != write.Agent.PE {
			continue
		}
		if nearMiss, why = i, t.whyNoFlush(i, landing, lost.write); why == "" {
			return false
		}
	}
	flush := "a get of any cell from the thread's own rank, pe = my_pe()"
	if onNIC(put.Node) {
		flush = "an RDMA read on a queue pair that is connected to the thread's own rank, and poll its completion"
	}
	t.markCause(lost.write)
	t.note(t.at(lost.write), "%s tells a running kernel of data that the host knows to have landed, but that the GPU may not see yet (P2). "+
		"Flush it first, with %s.", capital(t.the(lost.write)), flush)
	if nearMiss >= 0 {
		t.detail(t.at(nearMiss), "%s is no flush: %s.", capital(t.the(nearMiss)), why)
	}
	return true
}

// whyNoFlush is empty for a get that flushes a landing before a write.
func (t *teller) whyNoFlush(get, landing, write int) string {
	e, known := &t.Events[get], t.Past(write)
	switch {
	case e.Node.Op.PE != e.Agent.PE:
		return "it reads another rank"
	case !t.Past(get)[landing]:
		return "its thread does not yet know that the data has landed"
	case e.Node.Op.Via == ops.Blocking && known[get]:
		return ""
	}
	for i := get + 1; i < write; i++ {
		if known[i] && t.Events[i].Actor.Kind == model.TransferAgent && t.Issue(i) == get {
			return ""
		}
	}
	return "nothing waits for it to complete"
}
