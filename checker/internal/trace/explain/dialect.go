package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/blame"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file words advice in the language that the code at fault is written in.

// dialect has what a language calls the things that advice asks for.
type dialect struct {
	compiled, triton bool

	blockSync, warpSync, clusterSync, clusterWait, releasingArrival, dependencySync string
	mbarrierInit, mbarrierWait, initFence                                           string
	asyncCommit, asyncWait, bulkCommit, bulkWait, bulkWaitForReads                  string
}

var (
	spec = dialect{
		blockSync: "block_sync()", warpSync: "warp_sync()", clusterSync: "cluster_sync()", clusterWait: "cluster_wait()",
		releasingArrival: "release = True", dependencySync: "dependency_sync",
		mbarrierInit: "mbarrier_init", mbarrierWait: "mbarrier_wait", initFence: "mbarrier_init_fence()",
		asyncCommit: "async_commit()", asyncWait: "async_wait()",
		bulkCommit: "bulk_commit()", bulkWait: "bulk_wait()", bulkWaitForReads: "bulk_wait(read = True)",
	}
	cuda = dialect{
		compiled:  true,
		blockSync: "__syncthreads()", warpSync: "__syncwarp()", clusterSync: "cluster.sync()", clusterWait: "barrier.cluster.wait",
		releasingArrival: "barrier.cluster.arrive.release", dependencySync: "griddepcontrol.wait",
		mbarrierInit: "mbarrier.init", mbarrierWait: "mbarrier.try_wait", initFence: "fence.mbarrier_init.release.cluster",
		asyncCommit: "cp.async.commit_group", asyncWait: "cp.async.wait_group",
		bulkCommit: "cp.async.bulk.commit_group", bulkWait: "cp.async.bulk.wait_group", bulkWaitForReads: "cp.async.bulk.wait_group.read",
	}
	triton = func(d dialect) dialect {
		d.triton, d.blockSync, d.warpSync, d.dependencySync = true, "tl.debug_barrier()", "tl.debug_barrier()", "gdc_wait()"
		return d
	}(cuda)
)

func (t *teller) dialectOf(a model.Agent) *dialect {
	switch kernel := t.names.Kernel(a); {
	case kernel == nil:
		return &spec
	case kernel.Triton:
		return &triton
	}
	return &cuda
}

// dialect returns that of an event. A function that the harness defines for a kernel is in the harness's.
func (t *teller) dialect(event int) *dialect {
	if !t.hasInstruction(event) {
		return &spec
	}
	return t.dialectOf(t.Events[event].Agent)
}

var ptxScopes = map[protocol.Scope]string{protocol.Sys: "sys", protocol.GPU: "gpu", protocol.Cluster: "cluster", protocol.Block: "cta"}

func (d *dialect) scope(scope protocol.Scope) string {
	switch {
	case d.triton:
		return `"` + ptxScopes[scope] + `"`
	case d.compiled:
		return "." + ptxScopes[scope]
	}
	return scope.String()
}

func (d *dialect) order(order protocol.Order) string {
	if d.compiled {
		return "." + strings.ToLower(order.String())
	}
	return order.String()
}

var threadFences = map[protocol.Scope]string{protocol.Sys: "__threadfence_system()", protocol.GPU: "__threadfence()", protocol.Block: "__threadfence_block()"}

// fence spells a fence that has at least the given order.
func (d *dialect) fence(order protocol.Order, scope protocol.Scope) string {
	switch {
	case !d.compiled:
		return fmt.Sprintf("memory_fence(%s, %s)", order, scope)
	case !d.triton && threadFences[scope] != "":
		return threadFences[scope]
	case order != protocol.SC:
		order = protocol.AcqRel
	}
	instruction := "fence" + d.order(order) + "." + ptxScopes[scope]
	if d.triton {
		return instruction + " (in tl.inline_asm_elementwise)"
	}
	return instruction
}

func (d *dialect) proxyFence(space protocol.Space) string {
	if !d.compiled {
		return proxyFenceCall(space)
	}
	return "fence.proxy.async" + map[protocol.Space]string{protocol.Shared: ".shared::cta", protocol.Global: ".global"}[space]
}

// onContext spells a call of fence or quiet that is on an operation's context.
func (d *dialect) onContext(name string, op *machine.Op) string {
	switch {
	case d.compiled:
		return "nvshmem_" + name + "()"
	case op.Context == "":
		return name + "()"
	}
	return name + "(ctx = " + shorten(op.Context, longestValue) + ")"
}

// unit is what an mbarrier counts.
func unit(bar *machine.Mbarrier) string {
	if isTensor(bar.Span()) {
		return "byte"
	}
	return "cell"
}

// partName is what a range is made of.
func partName(span machine.Span) string {
	if isTensor(span) {
		return "element"
	}
	return "cell"
}

// barrierBetween names the barrier that two threads of a cluster have in common.
func (t *teller) barrierBetween(a, b model.Agent) string {
	if blockOf(a) == blockOf(b) {
		return t.dialectOf(a).blockSync
	}
	return t.dialectOf(a).clusterSync
}

// strongerInstruction is the remedy for an atomic or a fence of a compiled kernel.
func (t *teller) strongerInstruction(f blame.Fault) string {
	node, d := t.Events[f.Event].Node, t.dialect(f.Event)
	name, needs := nameOf(node), f.Needs
	if t.State.Program().World.PEs == 1 && strings.Contains(name, ".volatile") && t.amongKernels() {
		needs.Scope = protocol.GPU // it has SYS only for want of a scope of its own
	}
	cure := respelled(name, needs) + " in its place"
	switch {
	case node.Op.Family == ops.Ordering && (d.triton || needs.Order != protocol.SC && !strings.HasPrefix(name, "membar")):
	case node.Op.Family == ops.Ordering:
		cure = d.fence(needs.Order, needs.Scope) + " in its place"
	case d.triton && isTritonAtomic(node):
		var arguments []string
		if needs.Order != f.Was.Order {
			arguments = append(arguments, fmt.Sprintf("sem=%q", strings.ToLower(needs.Order.String())))
		}
		if needs.Scope != f.Was.Scope {
			arguments = append(arguments, "scope="+d.scope(needs.Scope))
		}
		return list(arguments)
	case d.triton && node.Op.Cell != nil:
		return fmt.Sprintf("an atomic with sem=%q and scope=%s in its place", strings.ToLower(needs.Order.String()), d.scope(needs.Scope))
	case node.Op.Updates() && !node.Op.Multicast && needs.Order == protocol.Relaxed && needs.Scope == protocol.Sys:
		cure += ", as atomicAdd_system and its kin give"
	case node.Op.Cell == nil || f.Needs.Scope != f.Was.Scope:
	case needs.Order == protocol.Release:
		cure += ", or " + d.fence(needs.Order, needs.Scope) + " before it"
	case needs.Order == protocol.Acquire:
		cure += ", or " + d.fence(needs.Order, needs.Scope) + " after it"
	}
	return cure
}

// amongKernels reports whether only the threads of kernels access flags in the run.
func (t *teller) amongKernels() bool {
	for i := range t.Events {
		if e := &t.Events[i]; e.Cell != nil && e.Node.Op.IsAtomic() && !e.Node.Op.Plain && !e.Agent.Device || t.remote(i) {
			return false
		}
	}
	return true
}

// isTritonAtomic reports whether a step is one of tl.atomic_cas and its kin. Triton makes a load of an addition of 0.
func isTritonAtomic(node *machine.Node) bool {
	name := nameOf(node)
	return node.Op.Cell != nil && !strings.Contains(name, ".volatile") && (strings.HasPrefix(name, "atom") || strings.HasPrefix(name, "ld"))
}

// respelled returns the name of an instruction with another order and scope.
func respelled(name string, to blame.Strength) string {
	replaced := []string{"volatile", "mmio", "relaxed", "acquire", "release", "acq_rel", "sc", "cta", "cluster", "gpu", "gl", "sys", "global", "shared"}
	parts := strings.Split(name, ".")
	parts = append(parts[:1], slices.DeleteFunc(parts[1:], func(part string) bool { return slices.Contains(replaced, part) })...)
	at := len(parts)
	switch {
	case parts[0] == "membar":
		parts[0] = "fence"
	case parts[0] == "red" && to.Order&protocol.Acquire != 0:
		parts[0], at = "atom", 1
	case parts[0] == "red" || parts[0] == "atom":
		at = 1
	case parts[0] == "multimem":
		at = min(2, at)
	}
	return strings.Join(slices.Insert(parts, at, strings.ToLower(to.Order.String()), ptxScopes[to.Scope]), ".")
}
