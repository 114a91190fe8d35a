package explain

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file explains a wait on an mbarrier that never ends.

func (w *waiter) atMbarrier() bool {
	return w.blocks == nil && !w.busy && w.polls == nil && w.node.Op.Family == ops.Mbarrier
}

// linkMbarriers looks ahead in the waiters' code for what the phases that are waited for still lack.
func (g *waitGraph) linkMbarriers() {
	if !slices.ContainsFunc(g.waiters, (*waiter).atMbarrier) {
		return
	}
	type promise struct {
		by   *waiter
		node *machine.Node
	}
	promises := map[*machine.Mbarrier][]promise{}
	for _, w := range g.waiters {
		if w.blocks != nil || !w.agent.Device {
			continue
		}
		for _, node := range lookAhead(g.State, w.node, min(longestLookahead, totalLookahead/len(g.waiters))) {
			if bar := node.Op.Bar; bar != nil && len(promises[bar]) < longestLookahead && supplies(&node.Op, g.State.Mbarrier(bar)) {
				promises[bar] = append(promises[bar], promise{w, node})
			}
		}
	}
	for _, w := range g.waiters {
		if !w.atMbarrier() {
			continue
		}
		arrived := map[model.Actor]bool{}
		for _, event := range g.State.Mbarrier(w.node.Op.Bar).Updates {
			arrived[g.Events[event].Actor] = true
		}
		for _, p := range promises[w.node.Op.Bar] {
			// A thread that has had its part in this phase is promising that for the next one.
			if !arrived[p.by.actor] && (w.next == nil || w.next == w) {
				w.next, w.rescue, w.rescuer = p.by, p.node, p.by.agent
			}
		}
		if w.next == w {
			w.next = nil
		}
	}
}

// supplies reports whether an operation on an mbarrier gives its phase something that it lacks.
func supplies(op *machine.Op, m model.MbarrierState) bool {
	if m.Pending > 0 {
		return op.Act == ops.Arrives
	}
	return m.Balance > 0 && op.IsCopy() || m.Balance < 0 && op.Act == ops.Expects
}

// latestUses returns the last few events that changed an mbarrier.
func (t *teller) latestUses(bar *machine.Mbarrier) (events []int) {
	for i := t.last(); i >= 0 && len(events) < fewWaiters; i-- {
		if e := &t.Events[i]; e.Bar() == bar && e.Node.Op.Act != ops.Watches {
			events = append(events, i)
		}
	}
	return events
}

func (t *teller) explainMbarrierWait(w *waiter) {
	bar := w.node.Op.Bar
	t.explainMissedPhase(w)
	t.explainPhase(bar)
	switch m := t.State.Mbarrier(bar); {
	case w.rescue != nil && w.next == nil:
		t.detail(place{at: t.locate(w.rescue)}, "Its own %s comes only after the wait.", t.call(w.rescue))
	case w.rescue != nil:
		t.detail(place{at: t.locate(w.rescue)}, "%s would come to the %s, but is stuck too.", w.rescuer, t.call(w.rescue))
	case m.Pending > 0:
		t.explainAbsentees(w, m)
	}
	const nextFew = 4
	fills := func(node *machine.Node) bool { return node.Op.IsCopy() && node.Op.Bar != nil && node.Op.Bar != bar }
	if m := t.State.Mbarrier(bar); m.Phase == 0 && m.Updates == nil && slices.ContainsFunc(lookAhead(t.State, w.node, nextFew), fills) {
		t.detail(nowhere, "If it waits for a stage to be free, its first wait takes parity 1, which passes on a new mbarrier (A3).")
	}
}

// explainMissedPhase is for a waiter that comes to its wait after the phase in which that would have passed.
func (t *teller) explainMissedPhase(w *waiter) {
	bar := w.node.Op.Bar
	phase := t.State.Mbarrier(bar).Phase
	last, waited := t.lastPass(bar, func(event int) bool { return t.Events[event].Actor == w.actor })
	if phase == 0 || waited && last.phase == phase {
		return
	}
	missed := t.tally(bar, phase-1).end
	t.markCause(missed)
	switch {
	case waited && last.phase == phase-1:
		t.detail(t.at(missed), "It is two phases behind: it passed with the same parity in phase %d%s, and that has ended too%s, so it blocks again. "+
			"A wait for that end takes the other parity (A3).", last.phase, t.cite(last.event), t.cite(missed))
	case phase == 1:
		t.detail(t.at(missed), "It is two phases behind, or has the wrong parity: parity 1 passes on a new mbarrier, but phase 0 ended%s "+
			"before it looked, so it blocks again (A3).", t.cite(missed))
	default:
		t.detail(t.at(missed), "It is two phases behind: it would have passed once phase %d ended%s, but phase %d ended too%s "+
			"before it looked, so it blocks again (A3). Nothing makes the arrivals wait for it.",
			phase-2, t.cite(t.tally(bar, phase-2).end), phase-1, t.cite(missed))
	}
}

// explainPhase says what the current phase of an mbarrier has had, and what it lacks.
func (t *teller) explainPhase(bar *machine.Mbarrier) {
	m := t.State.Mbarrier(bar)
	had, name := t.tally(bar, m.Phase), fmt.Sprintf("Phase %d of %s", m.Phase, bar.Span().Name())
	switch {
	case m.Pending == 0:
	case had.arrivals == nil:
		t.detail(nowhere, "%s takes %s, and has had none.", name, count(int(m.Count), "arrival"))
	default:
		t.detail(t.at(had.arrivals[len(had.arrivals)-1]), "%s takes %s, and has had %d, from %s.",
			name, count(int(m.Count), "arrival"), m.Count-m.Pending, t.listAgents(t.threads(had.arrivals)))
	}
	var announced place
	if n := len(had.announcements); n > 0 {
		announced = t.at(had.announcements[n-1])
	}
	if m.Balance > 0 {
		t.detail(announced, "%s is still owed %s: its tx adds up to %d, and copies have brought %d (A2).",
			name, count(int(m.Balance), unit(bar)), had.expected, had.brought)
	} else if m.Balance < 0 {
		t.detail(announced, "%s has got %s more than it expects: its tx adds up to %d, and copies have brought %d (A2).",
			name, count(int(-m.Balance), unit(bar)), had.expected, had.brought)
	}
}

// explainAbsentees names who has not arrived in a phase: of those that did in the one before, or else of the block.
func (t *teller) explainAbsentees(w *waiter, m model.MbarrierState) {
	bar := w.node.Op.Bar
	arrived := t.threads(t.tally(bar, m.Phase).arrivals)
	expected, among := t.threads(t.tally(bar, m.Phase-1).arrivals), fmt.Sprintf("those that arrived in phase %d", m.Phase-1)
	if m.Phase == 0 {
		among = "the other threads of its cluster"
		if w.node.Place().Cluster == 1 {
			among = "the other threads of its block"
		}
		for thread := range t.State.Count(model.ThreadAgent) {
			if other := t.State.Agent(model.Actor{Index: thread}); clusterOf(other, w.node) == clusterOf(w.agent, w.node) {
				expected = append(expected, other)
			}
		}
	}
	var returned, stuck []model.Agent
	for _, thread := range expected {
		switch a, _ := t.State.Find(thread); {
		case thread == w.agent || slices.Contains(w.alike, thread) || slices.Contains(arrived, thread) || len(t.names.Threads(thread)) == 0:
		case t.State.Live(a):
			stuck = append(stuck, thread)
		default:
			returned = append(returned, thread)
		}
	}
	if returned != nil {
		t.detail(nowhere, "Of %s, %s returned without arriving in this phase.", among, t.listAgents(returned))
	}
	if stuck != nil {
		t.detail(nowhere, "Of %s, %s got stuck without arriving in this phase.", among, t.listAgents(stuck))
	}
	if returned == nil && stuck == nil {
		t.detail(nowhere, "No other thread was found that would arrive. An arrival is missing, or the count is too high.")
	}
}

// clusterOf names an agent's cluster by its first block, given a node of that kernel.
func clusterOf(a model.Agent, node *machine.Node) model.Agent {
	first := blockOf(a)
	first.Block -= first.Block % int32(max(node.Place().Cluster, 1))
	return first
}
