package explain

import (
	"go/token"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file explains blocks that cannot start (K1, K2, K6, S2) and kernels that cannot be loaded (K7).

func (t *teller) explainResidency(g *waitGraph, w *waiter, needed []model.Agent) {
	sms := t.State.Program().World.SMs
	ahead := slices.ContainsFunc(needed, func(a model.Agent) bool { return kernelOf(a) == kernelOf(w.agent) })
	switch {
	case needed == nil:
	case ahead && sms == 0:
		t.detail(nowhere, "Without sms, a kernel is sure of only %d places, one for each SM of an H100, and those are taken by %s (K2).",
			machine.DefaultPlaces, t.listAgents(needed))
	case ahead:
		t.detail(nowhere, "The rank has room for %s at once, and that is taken by %s (K2).", count(sms, "block"), t.listAgents(needed))
	case sms == 0:
		t.detail(nowhere, "The kernel starts only after %s (K1).", t.listAgents(needed))
	default:
		t.detail(nowhere, "The rank has room for %s at once, and %s must return first (K1, K2).", count(sms, "block"), t.listAgents(needed))
	}
	if cluster := w.node.Op.Launch.Cluster; cluster > 1 && (ahead || sms > 0) {
		t.detail(nowhere, "The %d blocks of a cluster become resident together (S2).", cluster)
	}
	t.explainDefaultStream(w, needed)
	if ahead {
		t.adviseOnPlaces(g, w)
	} else if w.node.Op.Launch.Early {
		t.detail(nowhere, "An early start is never promised (K6). A kernel that must run beside another needs a stream of its own.")
	}
}

// adviseOnPlaces is for blocks that a resident block of their own kernel waits for.
func (t *teller) adviseOnPlaces(g *waitGraph, queued *waiter) {
	at := slices.IndexFunc(g.waiters, func(w *waiter) bool {
		return w.next == queued && w.rescue != nil && kernelOf(w.agent) == kernelOf(queued.agent)
	})
	if at < 0 {
		return
	}
	if w := g.waiters[at]; w.rescuer.Block < w.agent.Block {
		t.detail(nowhere, `Block %d started before block %d. If blocks wait only for earlier ones, number them by an atomic ticket, `+
			`or trust the GPU to start them in order and say block_order = "index" in world.`, w.agent.Block, w.rescuer.Block)
	}
	t.detail(nowhere, "If blocks wait for later ones, all must fit. Launch fewer, or with cooperative = True, "+
		"or set sms in world to the number of blocks that the GPU holds at once.")
}

// explainLoading is for a launch that waits for the rank's kernels, behind its own loading or another thread's.
func (t *teller) explainLoading(g *waitGraph, w *waiter, needed []model.Agent) {
	if t.State.AboutToLoad(w.actor) {
		t.detail(nowhere, `A kernel is loaded at its first launch, which may wait for the device, and so for %s (K7). `+
			`Launch it once before, or say loading = "eager" in world and set CUDA_MODULE_LOADING=EAGER.`, t.listAgents(needed))
		return
	}
	for _, other := range g.waiters {
		if other.blocks == nil && other.agent.PE == w.agent.PE && t.State.AboutToLoad(other.actor) {
			t.detail(place{at: t.locate(other.node)}, "It may wait behind %s's first launch of %s (K7).", other.agent, kernelName(other.node.Op.Launch))
			return
		}
	}
}

// launchesOf returns the event that launched each kernel, which goes by its first block.
func launchesOf(run *minimize.Run) map[model.Agent]int {
	launches, launched := map[model.Agent]int{}, map[model.Agent]int32{}
	for i := range run.Events {
		if e := &run.Events[i]; e.Actor.Kind == model.ThreadAgent && e.Node.Op.Duty == ops.StartsKernel {
			launches[kernelOf(model.Agent{Device: true, PE: e.Agent.PE, Host: e.Agent.Host, Kernel: launched[e.Agent]})] = i
			launched[e.Agent]++
		}
	}
	return launches
}

// blockWith names the block that has a shared memory.
func (t *teller) blockWith(memory *machine.SharedMemory) model.Agent {
	block := t.kernels[memory.Launch]
	block.Block = memory.Block
	return block
}

// blockOf names the block of a thread, or of the thread that issued a copy.
func blockOf(a model.Agent) model.Agent {
	block := kernelOf(a)
	block.Block = a.Block
	return block
}

// kernelName returns the name of a launch's function, if the spec gives it one.
func kernelName(launch *machine.Launch) string {
	if kernel := launch.Kernel(); kernel != nil {
		return shorten(kernel.Name, longestValue)
	}
	if stack := launch.Node(0, 0).Thread.Stack(); len(stack) > 0 {
		if outermost := stack[len(stack)-1]; !outermost.Library && outermost.Function != "lambda" && token.IsIdentifier(outermost.Function) {
			return outermost.Function
		}
	}
	return "its kernel"
}
