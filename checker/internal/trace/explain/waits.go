package explain

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
)

// waiter is a stuck thread, or the blocks of one kernel that are not resident.
type waiter struct {
	actor model.Actor
	agent model.Agent
	// node is where the thread stands, or where the blocks were launched.
	node   *machine.Node
	blocks []int32
	// alike lists the cohorts of its block that wait as it does, itself among them.
	alike []model.Agent
	// polls lists the loads that the thread waits at or repeats. A thread that is busy repeats more than
	// loads, and has polls only in a compiled kernel.
	polls []*machine.Node
	busy  bool
	// reread is a read that a compiled kernel's thread repeats, of a word that has not been written as a flag (X2).
	reread *machine.Node
	// lastEvent is the thread's last step or else its block's start, or the launch of the blocks; -1 if there is none.
	lastEvent int

	// needs lists who holds the waiter up, and next is the likeliest of them. For polls and mbarriers, rescue is the write or
	// the arrival that next would make, and rescuer the thread or the one of its blocks that would.
	needs   []model.Actor
	next    *waiter
	rescue  *machine.Node
	rescuer model.Agent
}

// The lookaheads of a hang may visit totalLookahead operations, and each of them longestLookahead.
const totalLookahead, longestLookahead = 1 << 17, 96

// In the first fewBlocks of a compiled kernel that wait for a place, the lookahead tries fewCohorts, as each may signal another peer.
const fewBlocks, fewCohorts = 8, 8

// waitGraph is who waits for whom in a state that hangs.
type waitGraph struct {
	*minimize.Run
	waiters []*waiter
	byActor map[model.Actor]*waiter
}

func newWaitGraph(run *minimize.Run, launches map[model.Agent]int) *waitGraph {
	g := &waitGraph{Run: run, byActor: map[model.Actor]*waiter{}}
	g.listWaiters(launches)
	g.watchLoops()
	g.linkBarriers()
	g.linkPolls()
	g.linkMbarriers()
	g.linkQueuedBlocks()
	return g
}

func (g *waitGraph) listWaiters(launches map[model.Agent]int) {
	lastEvents, starts := map[model.Actor]int{}, map[model.Agent]int{}
	for i := range g.Events {
		if e := &g.Events[i]; e.Actor.Kind == model.BlockAgent {
			starts[e.Agent] = i + 1
		} else if e.Actor.Kind == model.ThreadAgent {
			lastEvents[e.Actor] = i + 1
		}
	}
	kernels := map[model.Agent]*waiter{}
	for _, a := range g.State.Actors(nil) {
		w := &waiter{actor: a, agent: g.State.Agent(a), node: g.State.Node(a), lastEvent: lastEvents[a] - 1}
		switch kernel := kernelOf(w.agent); {
		case a.Kind == model.ThreadAgent:
			if block := kernel; w.lastEvent < 0 && w.agent.Device {
				block.Block = w.agent.Block
				w.lastEvent = starts[block] - 1
			}
			g.classify(w)
			g.waiters = append(g.waiters, w)
		case a.Kind != model.BlockAgent:
			continue
		case kernels[kernel] == nil:
			w.lastEvent, w.blocks = launches[kernel], []int32{w.agent.Block}
			w.node, kernels[kernel], g.waiters = g.Events[w.lastEvent].Node, w, append(g.waiters, w)
		default:
			kernels[kernel].blocks = append(kernels[kernel].blocks, w.agent.Block)
			w = kernels[kernel]
		}
		g.byActor[a] = w
	}
	slices.SortStableFunc(g.waiters, func(a, b *waiter) int { return int(a.agent.PE - b.agent.PE) })
}

func (g *waitGraph) classify(w *waiter) {
	moves := g.State.Moves(w.actor, nil)
	blocked := len(moves) == 0 || !moves[0].Fair
	if op := &w.node.Op; blocked && op.IsAtomic() {
		w.polls = []*machine.Node{w.node}
	} else if !blocked {
		w.polls = minimize.Lap(g.State, w.actor)
		w.busy = w.polls == nil
	}
}

// linkBarriers finds who is needed by those that wait for other agents directly.
func (g *waitGraph) linkBarriers() {
	// Those at one barrier all need the same, which is costly to find.
	type barrier struct {
		machine.Venue
		kernel model.Agent
	}
	known := map[barrier][]model.Actor{}
	for _, w := range g.waiters {
		key := barrier{kernel: w.agent}
		if op := &w.node.Op; op.Among == ops.Team {
			key = barrier{Venue: op.Venue(0, 0)}
		} else if op.Family == ops.Meeting {
			key = barrier{op.Venue(w.agent.Block, 0), kernelOf(w.agent)}
		}
		if w.polls != nil || w.busy {
			continue
		}
		if _, found := known[key]; !found {
			known[key] = slices.DeleteFunc(g.State.WaitsFor(w.actor), func(a model.Actor) bool { return g.byActor[a] == nil })
		}
		if w.needs = known[key]; len(w.needs) > 0 {
			// A host thread that only waits for its own kernel says less than the kernel's thread does.
			telling := slices.IndexFunc(w.needs, func(a model.Actor) bool { return g.byActor[a].polls != nil })
			w.next = g.byActor[w.needs[max(telling, 0)]]
		}
	}
}

// linkPolls looks ahead in every waiter's code for a write that would free those that poll.
func (g *waitGraph) linkPolls() {
	if !slices.ContainsFunc(g.waiters, func(w *waiter) bool { return w.polls != nil }) {
		return
	}
	type promise struct {
		by    *waiter
		agent model.Agent
		node  *machine.Node
	}
	var starts []promise
	for _, w := range g.waiters {
		if w.blocks == nil {
			starts = append(starts, promise{w, w.agent, w.node})
		}
		for n, block := range g.likeliestBlocks(w) {
			launch, threads := w.node.Op.Launch, 1
			if n < fewBlocks && launch.Node(int(block.Block), 0).Thread.Instruction().Name != "" {
				threads = min(launch.Threads, fewCohorts)
			}
			for thread := range threads {
				starts = append(starts, promise{w, block, launch.Node(int(block.Block), thread)})
			}
		}
	}
	promises := map[*machine.Cell][]promise{}
	for _, start := range starts {
		w := start.by
		for _, node := range lookAhead(g.State, start.node, min(longestLookahead, totalLookahead/len(starts))) {
			cells := node.Op.Cells
			if node.Op.Modify != ops.Keep {
				cells = append(slices.Clip(cells), node.Op.Cell)
			}
			for _, cell := range cells {
				if made := promises[cell]; !slices.Contains(w.polls, node) && len(made) < longestLookahead {
					promises[cell] = append(made, promise{w, start.agent, node})
				}
			}
		}
	}
	for _, w := range g.waiters {
		for _, poll := range w.polls {
			holder := g.State.Writer(poll.Op.Cell, 0)
			for _, p := range promises[poll.Op.Cell] {
				// Of those that would release a lock, the one that took it is to blame.
				holds := holder >= 0 && g.Events[holder].Agent.Issuer() == p.by.agent && w.next != p.by
				if p.by != w && (w.next == nil || holds) && g.mayFree(w, poll, &p.node.Op) {
					w.next, w.rescue, w.rescuer = p.by, p.node, p.agent
				}
			}
		}
	}
}

// likeliestBlocks returns those of a waiter's blocks that are worth looking ahead in: the ends of each range of them, since
// a block tends to wait for its neighbour or for the first, and then a few more.
func (g *waitGraph) likeliestBlocks(w *waiter) []model.Agent {
	const most = 256
	var ends, rest []model.Agent
	for i, number := range w.blocks {
		block := w.agent
		if block.Block = number; i == 0 || i == len(w.blocks)-1 || w.blocks[i+1]-w.blocks[i-1] > 2 {
			ends = append(ends, block)
		} else if len(rest) < most {
			rest = append(rest, block)
		}
	}
	return append(ends, rest...)[:min(len(w.blocks), most)]
}

// linkQueuedBlocks closes the shortest cycle, of a thread that holds a place and the block that it waits for. That block
// then stands for the rest.
func (g *waitGraph) linkQueuedBlocks() {
	linked := map[*waiter]bool{}
	for _, w := range g.waiters {
		queued := w.next
		if w.rescue == nil || queued == nil || queued.blocks == nil || linked[queued] || !slices.Contains(queued.needs, w.actor) {
			continue
		}
		queued.agent, queued.next, linked[queued] = w.rescuer, w, true
		queued.actor, _ = g.State.Find(w.rescuer)
	}
}

// roots returns a cycle of waiters, if there is one, and those that wait for nobody. All others wait on such as these.
func (g *waitGraph) roots() (cycle, deadEnds []*waiter) {
	walkOf := map[*waiter]*waiter{}
	for _, start := range g.waiters {
		if start.isDaemon() { // a daemon that nobody needs may wait for ever
			continue
		}
		w := start
		for ; walkOf[w] == nil; w = w.next {
			if walkOf[w] = start; w.next == nil {
				deadEnds = append(deadEnds, w)
				break
			}
		}
		if w.next != nil && walkOf[w] == start && cycle == nil {
			for cycle = []*waiter{w}; cycle[len(cycle)-1].next != w; {
				cycle = append(cycle, cycle[len(cycle)-1].next)
			}
		}
	}
	return cycle, deadEnds
}

func (w *waiter) isPolling() bool { return w.polls != nil || w.reread != nil }

// chief returns the node that says most of the wait: that of a busy thread's poll, and otherwise where it stands.
func (w *waiter) chief() *machine.Node {
	if w.busy && w.polls != nil {
		return w.polls[0]
	}
	return cmp.Or(w.reread, w.node)
}

func (w *waiter) isDaemon() bool { return w.blocks == nil && w.node.Place().Daemon }

// idleDaemons returns the daemons that have no part in the hang: nobody waits for them, and they have missed no write.
func (g *waitGraph) idleDaemons(missedWrite func(*waiter) bool) map[*waiter]bool {
	idle := map[*waiter]bool{}
	for _, w := range g.waiters {
		if w.isDaemon() && !missedWrite(w) {
			idle[w] = true
		}
	}
	if len(idle) == len(g.waiters) {
		return nil
	}
	for _, w := range g.waiters {
		for ; !idle[w] && idle[w.next]; w = w.next {
			delete(idle, w.next)
		}
	}
	return idle
}
