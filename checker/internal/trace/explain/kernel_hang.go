package explain

import (
	"cmp"
	"maps"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file explains why the threads of a compiled kernel never get past a barrier, a meeting of a warp, or a loop.

// joinCohorts names the cohorts of a block that wait alike as one, and returns the first of each such group.
func (t *teller) joinCohorts(waiters []*waiter) map[*waiter]*waiter {
	type wait struct {
		block model.Agent
		spot  int32
		text  string
	}
	firsts, members, groups := map[*waiter]*waiter{}, map[*waiter][]model.Agent{}, map[wait]*waiter{}
	for _, w := range waiters {
		if firsts[w] != nil {
			continue
		}
		if firsts[w] = w; t.names.IsCohort(w.agent) && t.spots.of(w.node).number != 0 {
			key := wait{blockOf(w.agent), t.spots.of(w.node).number, Operation(t.standsAt(w)) + Operation(w.chief()) + listPolls(w)}
			if groups[key] == nil {
				groups[key] = w
			}
			firsts[w], members[groups[key]] = groups[key], append(members[groups[key]], w.agent)
		}
	}
	for w, first := range firsts {
		w.alike = members[first]
	}
	return firsts
}

// waiterName names a waiter, with the cohorts that wait like it.
func (t *teller) waiterName(w *waiter) string {
	if w.alike == nil {
		return t.names.Name(w.agent)
	}
	return t.listAgents(w.alike)
}

// standsAt returns the node that a waiter is stuck at. Threads that have found themselves in the wrong meeting are past
// that to the model, and still in it to the user.
func (t *teller) standsAt(w *waiter) *machine.Node {
	if t.spots.of(w.node).Role != protocol.Mismatched {
		return w.node
	}
	if t.lastMeetings == nil {
		t.lastMeetings = map[model.Actor]*machine.Node{}
		for i := range t.Events {
			if e := &t.Events[i]; e.Actor.Kind == model.ThreadAgent && e.Node.Op.Family == ops.Meeting {
				t.lastMeetings[e.Actor] = e.Node
			}
		}
	}
	return cmp.Or(t.lastMeetings[w.actor], w.node)
}

// explainKernelWait reports whether a waiter is a compiled kernel's, in a wait that the model has other terms for.
func (t *teller) explainKernelWait(g *waitGraph, w *waiter, needed []model.Agent) bool {
	switch in, op := t.spots.of(w.node), &w.node.Op; {
	case w.blocks != nil || in.Name == "":
		return false
	case in.Role == protocol.Endless:
		t.detail(nowhere, "The loop accesses no memory, so no other thread can end it (X1). "+
			"If it is meant to poll, the compiler has moved the load out: make that volatile or atomic.")
	case in.Role == protocol.Mismatched:
		t.explainMismatch(g, w)
	case w.polls == nil && w.reread != nil:
		held := t.State.Contents(w.reread.Op.Read)
		t.detail(nowhere, "The value of %s is %s, %s.", w.reread.Op.Read, values(held), t.provenance(held[0].Writer))
		t.detail(nowhere, "No kernel gets as far as a volatile or atomic write to it.")
	case w.busy && w.polls == nil && t.explainCompanions(g, w):
	case w.busy || op.Family != ops.Meeting || op.Among == ops.Team:
		return false
	case in.Count > 0:
		t.explainCountedBarrier(w, needed)
	case needed == nil:
		t.detail(nowhere, "The other threads that it needs have returned.")
	case in.Role == protocol.Relays && !slices.ContainsFunc(w.needs, func(a model.Actor) bool { return !g.byActor[a].isPolling() }):
		t.detail(nowhere, "The threads go round this loop together, and these wait here for what %s polls.", t.listAgents(needed))
	case in.Role == protocol.LeavesCall:
		t.detail(nowhere, "The call returns only once %s, which makes it for them all, is done (X11).", t.listAgents(needed))
	case in.Role == protocol.EntersCall:
		t.detail(nowhere, "The whole group has to make this call, and %s never does (X11).", t.listAgents(needed))
	case op.Among == ops.Warp:
		t.detail(nowhere, "Its mask, %#x, has %s, which has not returned and never comes here (X7).", in.Mask, t.listAgents(needed))
		t.noteOtherMeeting(g, w)
	case op.Among == ops.Warpgroup:
		t.detail(nowhere, "All four warps of the warpgroup have to come here, and %s never does (X13).", t.listAgents(needed))
	default:
		t.detail(nowhere, "The barrier waits for every thread of the block that has not returned, and %s never comes to it (K3).", t.listAgents(needed))
	}
	return true
}

// explainCompanions reports whether a waiter goes round a loop only because others of its block do, which poll.
func (t *teller) explainCompanions(g *waitGraph, w *waiter) bool {
	var pollers []model.Agent
	for _, other := range g.waiters {
		if other.busy && other.isPolling() && blockOf(other.agent) == blockOf(w.agent) {
			pollers = append(pollers, other.agent)
		}
	}
	if pollers != nil {
		t.detail(nowhere, "It polls nothing itself, but %s does.", t.listAgents(pollers))
	}
	return pollers != nil
}

// noteReturnedBlocks is for a wait on a count that a kernel's blocks add to, as in grid.sync(). It names those that have
// returned without having added to it as often as the waiter's has.
func (t *teller) noteReturnedBlocks(w *waiter) {
	if !t.names.IsCohort(w.agent) {
		return
	}
	updates := map[int32]int{}
	for i := range t.Events {
		if e := &t.Events[i]; e.Cell == w.polls[0].Op.Cell && e.Writes && e.Node.Op.Modify == ops.Add && kernelOf(e.Agent) == kernelOf(w.agent) {
			updates[e.Agent.Block]++
		}
	}
	live := map[int32]bool{}
	for _, a := range t.State.Actors(nil) {
		if agent := t.State.Agent(a); kernelOf(agent) == kernelOf(w.agent) {
			live[agent.Block] = true
		}
	}
	var returned []int32
	for block := range int32(w.node.Place().Blocks) {
		if !live[block] && updates[block] < updates[w.agent.Block] {
			returned = append(returned, block)
		}
	}
	if returned != nil {
		t.detail(nowhere, "%s %s of its kernel returned, having added to it less often than its own block has.",
			english.PluralWord(len(returned), "Block", ""), listNumbers(returned))
	}
}

// noteOtherMeeting names lanes that a waiter needs, and that are at another meeting of their warp.
func (t *teller) noteOtherMeeting(g *waitGraph, w *waiter) {
	for _, a := range w.needs {
		if other := g.byActor[a]; other.node.Op.Family == ops.Meeting && other.node.Op.Among == ops.Warp {
			t.noteOtherLanes(other)
			return
		}
	}
}

func (t *teller) noteOtherLanes(other *waiter) {
	node := t.standsAt(other)
	t.detail(place{at: t.locate(node)}, "%s is at %s%s. Lanes meet only at the same kind of instruction with the same mask (X7).",
		t.waiterName(other), Operation(node), t.line(node))
}

// explainMismatch names threads that came to another barrier or instruction than the waiter, in place of its own.
func (t *teller) explainMismatch(g *waitGraph, w *waiter) {
	own := t.standsAt(w)
	for _, other := range g.waiters {
		if other.blocks != nil || blockOf(other.agent) != blockOf(w.agent) {
			continue
		}
		switch node := t.standsAt(other); {
		case node.Op.Family != ops.Meeting || node.Op.Venue(0, 0) != own.Op.Venue(0, 0) || Operation(node) == Operation(own):
		case own.Op.Among == ops.Warp:
			t.noteOtherLanes(other)
			return
		default:
			t.detail(place{at: t.locate(node)}, "%s is at another barrier, %s%s. Each of the two waits for the whole block (K3).",
				t.waiterName(other), Operation(node), t.line(node))
			return
		}
	}
}

// explainCountedBarrier counts the threads at a barrier, and names those that have come to others in its place.
func (t *teller) explainCountedBarrier(w *waiter, needed []model.Agent) {
	own, pending := t.spots.of(w.node), t.pendingArrivals(blockOf(w.agent))
	t.detail(nowhere, "Barrier %d waits for %d threads, and has had %d: %s (K5).",
		own.Barrier, own.Count, t.countThreads(pending[own.Barrier]), t.listAgents(t.threads(pending[own.Barrier])))
	for _, barrier := range slices.Sorted(maps.Keys(pending)) {
		if arrivals := pending[barrier]; barrier != own.Barrier && !t.Events[arrivals[len(arrivals)-1]].Node.Op.Waits {
			last := arrivals[len(arrivals)-1]
			t.detail(t.at(last), "%s has come to barrier %d, by %s.", t.listAgents(t.threads(arrivals)), barrier, t.the(last))
		}
	}
	if needed == nil {
		t.detail(nowhere, "The block has no other threads left.")
	} else {
		t.detail(nowhere, "The block's other threads, %s, are stuck too.", t.listAgents(needed))
	}
}

// pendingArrivals returns, for each of a block's barriers with a count, the arrivals since it last let threads through.
func (t *teller) pendingArrivals(block model.Agent) map[int][]int {
	pending, arrived := map[int][]int{}, map[int]int{}
	for i := range t.Events {
		if e := &t.Events[i]; e.Actor.Kind != model.ThreadAgent || !e.Agent.Device || blockOf(e.Agent) != block {
			continue
		}
		in := t.spots.of(t.Events[i].Node)
		if in.Count == 0 {
			continue
		}
		pending[in.Barrier], arrived[in.Barrier] = append(pending[in.Barrier], i), arrived[in.Barrier]+len(t.threadsOf(i))
		if arrived[in.Barrier] >= in.Count {
			delete(pending, in.Barrier)
			delete(arrived, in.Barrier)
		}
	}
	return pending
}

func (t *teller) countThreads(events []int) (threads int) {
	for _, event := range events {
		threads += len(t.threadsOf(event))
	}
	return threads
}
