package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/blame"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

const (
	// Up to fewWaiters stuck agents are each explained. Of more, those at one line are explained by their first.
	fewWaiters = 6
	// A compiled kernel often polls a word for each of the ranksOfNode, any of which may be the one that it lacks.
	ranksOfNode = 8
	// A hang of up to shortHang steps is shown whole. Of a longer one, up to hangCauses steps behind its roots are.
	shortHang, hangCauses = 30, 40
	// Behind a crowd of over throng, the steps are mostly one step by each of them, so only throngCauses are shown.
	throng, throngCauses = 64, 8
)

// crowd is a waiter to explain, and others like it that are only named.
type crowd struct {
	*waiter
	others []model.Agent
}

// explainHang says who is stuck and on what, those that hold up the rest first.
func (t *teller) explainHang() {
	g := newWaitGraph(t.Run, t.launches)
	cycle, deadEnds := g.roots()
	roots := slices.Concat(deadEnds, cycle)
	idle := g.idleDaemons(func(w *waiter) bool { return t.buriedStores(w) != nil })
	stuck := slices.DeleteFunc(slices.Clone(g.waiters), func(w *waiter) bool { return idle[w] })
	crowds := t.gather(slices.Concat(roots, stuck), cycle)
	oddities := t.unblamedOddities(crowds)

	step := t.show(t.chooseForHang(crowds, roots, oddities))
	firstStuck := len(t.trace.Steps) + 1
	for _, c := range crowds {
		step.Agent, step.Location, step.Mark = t.waiterName(c.waiter), t.locate(c.node), counterexamples.Stuck
		if t.names.IsCohort(c.agent) {
			step.Taken = t.names.Saved(c.agent).String()
		}
		step.Text = StuckText(t.State, c.actor)
		if c.atMbarrier() {
			step.Mbarrier = t.mbarrier(t.State, c.node.Op.Bar)
		}
		if c.reread != nil {
			step.Reads = t.cells(t.State.Contents(c.reread.Op.Read), false)
		}
		for _, poll := range c.polls {
			step.Reads = append(step.Reads, t.cells([]model.Stretch{t.newest(poll.Op.Cell)}, false)...)
		}
		t.trace.Steps, step = append(t.trace.Steps, step), counterexamples.Step{}
	}
	if len(crowds) > 0 {
		t.trace.Message += ": " + t.predicament(crowds[0].waiter)
	}
	t.explainBlame()
	for _, odd := range oddities {
		t.noteOddity(odd)
	}
	if cycle != nil {
		t.noteCycle(cycle)
	}
	for i, c := range crowds {
		clause := t.predicament(c.waiter)
		if c.blocks != nil {
			clause = capital(clause)
		}
		t.note(place{t.locate(c.chief()), firstStuck + i}, "%s.", clause)
		t.explainWait(g, c.waiter)
		if len(c.others) > 0 {
			t.detail(nowhere, "Stuck at the same line: %s.", t.listAgents(c.others))
		}
	}
	var daemons []model.Agent
	for _, w := range g.waiters {
		if idle[w] {
			daemons = append(daemons, w.agent)
		}
	}
	if daemons != nil {
		t.note(nowhere, "Idle daemons, which no thread was found to need: %s.", t.listAgents(daemons))
	}
}

// buriedStores returns the stores that would have ended a wait, had they not gone behind a newer write.
func (t *teller) buriedStores(w *waiter) (stores []int) {
	for _, poll := range distinctPolls(w) {
		for _, write := range t.State.Sequence(poll.Op.Cell) {
			if write.Writer >= 0 && t.Events[write.Writer].Stale && w.ends(poll, write.Value) {
				stores = append(stores, write.Writer)
			}
		}
	}
	return stores
}

// unblamedOddities returns the buried stores that the weakest link does not account for.
func (t *teller) unblamedOddities(crowds []*crowd) (oddities []blame.Oddity) {
	for _, c := range crowds {
		for _, store := range t.buriedStores(c.waiter) {
			odd := blame.Oddity{Event: store, Other: blame.Missed(t.Run, store)}
			if len(oddities) < fewWaiters && !slices.Contains(oddities, odd) && (t.blame == nil || t.blame.Prevents != odd) {
				oddities = append(oddities, odd)
			}
		}
	}
	return oddities
}

// gather lists each waiter once, and the cohorts of a block that wait alike as one. If that leaves more than a few, it folds
// those at one line into the first of them.
func (t *teller) gather(waiters, cycle []*waiter) []*crowd {
	type line struct {
		site protocol.Frame
		kind ops.Kind
		spot int32
	}
	var crowds []*crowd
	firsts := t.joinCohorts(waiters)
	listed, bySpot := map[*waiter]bool{}, map[line]*crowd{}
	waiters = slices.DeleteFunc(waiters, func(w *waiter) bool {
		repeated := listed[w]
		listed[w] = true
		return repeated || firsts[w] != w
	})
	explainAll := len(waiters) <= fewWaiters
	for _, w := range waiters {
		at := line{w.chief().Site(), w.chief().Op.Kind, t.spots.of(w.chief()).number}
		onlyFollows := at.spot != 0 && w.node.Op.Family == ops.Meeting && w.next != nil
		if c := bySpot[at]; c != nil && (!explainAll || onlyFollows) && (len(cycle) > fewWaiters || !slices.Contains(cycle, w)) {
			c.others = append(append(c.others, w.agent), w.alike...)
			continue
		}
		bySpot[at] = &crowd{waiter: w}
		crowds = append(crowds, bySpot[at])
	}
	return crowds
}

// chooseForHang leaves out of a long hang the steps of agents that only got stuck behind others.
func (t *teller) chooseForHang(crowds []*crowd, roots []*waiter, oddities []blame.Oddity) []bool {
	if len(t.Events) <= shortHang || t.trace.Compiled && t.countRows() <= shortHang {
		return t.chooseAround()
	}
	key := t.blamed()
	for _, odd := range oddities {
		key = append(key, odd.Event, odd.Other)
	}
	for _, c := range crowds {
		if !slices.Contains(roots, c.waiter) {
			continue
		}
		if key = append(key, c.lastEvent); c.atMbarrier() {
			key = append(key, t.latestUses(c.node.Op.Bar)...)
		}
		for _, poll := range c.polls {
			key = append(key, t.newest(poll.Op.Cell).Writer, t.goneBy(c.waiter, poll), t.overwritten(c.waiter, poll))
		}
	}
	if t.trace.Compiled {
		return t.nearestRows(min(shortHang, max(mostRows-len(crowds), throngCauses)), key)
	}
	if slices.ContainsFunc(crowds, func(c *crowd) bool { return len(c.others) > throng }) {
		return t.nearest(throngCauses, key)
	}
	return t.nearest(hangCauses, key)
}

func (t *teller) newest(cell *machine.Cell) model.Stretch {
	return model.Stretch{Span: cell.Span(), Value: t.State.Value(cell, 0), Writer: t.State.Writer(cell, 0)}
}

// goneBy returns the last event that wrote a value that would have ended a wait, or -1.
func (t *teller) goneBy(w *waiter, poll *machine.Node) int {
	for i := len(t.Events) - 1; i >= 0; i-- {
		// Each write knows the value that it went after, which under sc the state has forgotten.
		if e := &t.Events[i]; e.Cell == poll.Op.Cell && e.Writes && w.ends(poll, e.Value) {
			if t.hasRead(w, poll.Op.Cell, int(e.Source)) {
				return -1
			}
			return int(e.Source)
		}
	}
	return -1
}

// overwritten returns the write that a polled cell's newest replaced before the waiter could read it, or -1.
func (t *teller) overwritten(w *waiter, poll *machine.Node) int {
	newest := t.newest(poll.Op.Cell)
	if newest.Writer < 0 {
		return -1
	}
	store := &t.Events[newest.Writer]
	lost := int(store.Source)
	if lost < 0 || store.Node.Op.Reads || store.Value == newest.Value || t.thread(lost) == w.agent {
		return -1
	}
	if t.hasRead(w, store.Cell, lost) {
		return -1
	}
	return lost
}

// hasRead reports whether a waiter has read a write, and so did not miss it.
func (t *teller) hasRead(w *waiter, cell *machine.Cell, write int) bool {
	return slices.ContainsFunc(t.Events[write+1:], func(e minimize.Event) bool {
		return e.Actor == w.actor && e.Cell == cell && int(e.Source) == write && e.Node.Op.Reads
	})
}

// StuckText is the text of the step that stands for a stuck thread or block.
func StuckText(s *model.State, a model.Actor) string {
	if a.Kind == model.BlockAgent {
		return "never becomes resident"
	}
	return "stuck at " + Operation(s.Node(a))
}

// predicament says in a clause what a waiter is stuck on.
func (t *teller) predicament(w *waiter) string {
	who, op := t.waiterName(w), &w.node.Op
	if w.isDaemon() {
		who += " (a daemon)"
	}
	if text := verbsPredicament(who, w.polls); text != "" {
		return text
	}
	switch {
	case len(w.blocks) == 1:
		return fmt.Sprintf("block %s never becomes resident", who)
	case w.blocks != nil:
		return fmt.Sprintf("blocks %s of kernel %s never become resident", listNumbers(w.blocks), who[:strings.LastIndex(who, ".")])
	case op.Launch != nil && t.State.AboutToLoad(w.actor):
		return fmt.Sprintf("%s waits in the first launch of %s", who, kernelName(op.Launch))
	case t.spots.of(w.node).Role == protocol.Mismatched:
		return fmt.Sprintf("%s waits in %s", who, Operation(t.standsAt(w)))
	case t.spots.of(w.node).Role == protocol.EntersCall:
		return fmt.Sprintf("%s waits to %s", who, Operation(w.node))
	case w.busy && w.polls != nil:
		return fmt.Sprintf("%s goes round a loop that polls %s", who, listPolls(w))
	case w.reread != nil:
		return fmt.Sprintf("%s spins on %s", who, seenFrom(w.reread, w.reread.Op.Read))
	case w.busy:
		return who + " goes round a loop that gets nowhere"
	case w.atMbarrier():
		return fmt.Sprintf("%s waits for the end of phase %d of %s", who, t.State.Mbarrier(op.Bar).Phase, op.Bar.Span().Name())
	case op.Family == ops.ClusterBarrier:
		return fmt.Sprintf("%s waits in %s", who, kindOf(w.node))
	case op.Waits && op.Silent():
	case len(w.polls) == 1 && op.Waits:
		return fmt.Sprintf("%s waits for %s %s", who, op.Cell.Span().Name(), condition(op))
	case w.polls != nil:
		return fmt.Sprintf("%s spins on %s", who, listPolls(w))
	}
	return fmt.Sprintf("%s waits in %s", who, Operation(w.node))
}

func listPolls(w *waiter) string {
	var cells []string
	var words []machine.Span
	for _, poll := range distinctPolls(w) {
		cells, words = append(cells, pollName(poll)), append(words, poll.Op.Cell.Span())
	}
	if len(words) > 1 && isTensor(words[0]) {
		return joinSpans(words, func(span machine.Span) string { return seenFrom(w.node, span) })
	}
	return list(cells)
}

func distinctPolls(w *waiter) []*machine.Node {
	seen := map[*machine.Cell]bool{}
	return slices.DeleteFunc(slices.Clone(w.polls), func(poll *machine.Node) bool {
		repeated := seen[poll.Op.Cell]
		seen[poll.Op.Cell] = true
		return repeated || poll.Op.Silent() && inVerbs(poll)
	})
}

func (t *teller) noteCycle(cycle []*waiter) {
	var names []string
	for _, w := range cycle[1:min(len(cycle), fewWaiters)] {
		names = append(names, t.waiterName(w))
	}
	first, ending := t.waiterName(cycle[0]), ""
	if len(cycle) > fewWaiters {
		ending = fmt.Sprintf(", and so on through %d more back to %s", len(cycle)-fewWaiters, first)
	} else {
		names = append(names, first)
	}
	t.note(nowhere, "There is a cycle: %s waits for %s%s.", first, strings.Join(names, ", which waits for "), ending)
}

// explainWait adds the details of one waiter's predicament.
func (t *teller) explainWait(g *waitGraph, w *waiter) {
	var needed []model.Agent
	for _, a := range w.needs {
		if other := g.byActor[a]; other.actor == a {
			needed = append(needed, other.agent)
		}
	}
	switch op := &w.node.Op; {
	case t.explainKernelWait(g, w, needed):
	case op.Waits && op.Silent():
		t.detail(nowhere, "Every rank of the team must make the call, with the same team.")
	case w.polls != nil:
		t.explainPolls(w)
	case w.busy:
		t.explainLoop(w)
	case w.blocks != nil:
		t.explainResidency(g, w, needed)
	case w.atMbarrier():
		t.explainMbarrierWait(w)
	case op.Family == ops.ClusterBarrier && needed != nil:
		t.detail(nowhere, "The cluster's barrier needs every thread to arrive or return (S3), and still lacks %s.", t.listAgents(needed))
	case op.Among == ops.Warp:
		t.explainWarp(g, w, needed)
	case op.Launch != nil:
		t.explainLoading(g, w, needed)
	case op.Among == ops.Team:
		t.explainMeeting(g, w)
	case (op.Among == ops.SomeOfBlock || op.Among == ops.Warpgroup) && needed == nil:
		t.detail(nowhere, "Fewer than %d threads have arrived, and the block has no others left (K5).", op.Second)
	case op.Among == ops.WholeGrid && needed == nil:
		t.detail(nowhere, "A thread of the kernel has returned, and so never arrives (K3).")
	case needed != nil:
		t.detail(nowhere, "It needs %s.", t.listAgents(needed))
	}
}

func (t *teller) explainPolls(w *waiter) {
	polls, most := distinctPolls(w), fewWaiters
	if t.names.IsCohort(w.agent) {
		most = ranksOfNode
	}
	for _, poll := range polls[:min(len(polls), most)] {
		if t.explainQueue(poll) {
			continue
		}
		newest := t.newest(poll.Op.Cell)
		var where place
		if newest.Writer >= 0 {
			where = t.at(newest.Writer)
		}
		t.detail(where, "The value of %s is %s, %s.", poll.Op.Cell, valueIn(poll.Op.Cell, newest.Value), t.provenance(newest.Writer))
		if gone := t.goneBy(w, poll); gone >= 0 {
			t.detail(place{step: int(t.numbers[gone])}, "The value that it waits for was there, %s, but has gone by.", t.provenance(gone))
		} else if lost := t.overwritten(w, poll); lost >= 0 && !w.busy {
			t.detail(t.at(lost), "That overwrote %s, %s, which %s never read.",
				valueIn(poll.Op.Cell, t.Events[newest.Writer].Value), t.provenance(lost), t.waiterName(w))
		}
	}
	if w.next != nil {
		t.detail(place{at: t.locate(w.rescue)}, "%s would write it%s, but is stuck too.", w.rescuer, t.line(w.rescue))
	} else {
		t.detail(nowhere, "No other thread was found that would go on to end the wait.")
		t.noteReturnedBlocks(w)
	}
}

// explainLoop gives the values that a thread which is busy for ever last read.
func (t *teller) explainLoop(w *waiter) {
	seen := map[*machine.Node]bool{}
	for i := w.lastEvent; i >= 0 && len(seen) < fewWaiters; i-- {
		e := &t.Events[i]
		if e.Actor != w.actor {
			continue
		}
		if seen[e.Node] = true; e.Cell != nil && e.Node.Op.Reads && !inVerbs(e.Node) {
			t.detail(t.at(i), "It read %s = %s%s, %s.", e.Cell, valueIn(e.Cell, e.Value), t.cite(i), t.provenance(int(e.Source)))
		}
		if e.Node.Op.Family == ops.Mbarrier && e.Node.Op.Act == ops.Watches {
			t.explainPhase(e.Node.Op.Bar)
		}
		if e.Node == w.node {
			return
		}
	}
}

// explainWarp names the lanes that have not come to a meeting in a warp, and one that is at another such meeting.
func (t *teller) explainWarp(g *waitGraph, w *waiter, needed []model.Agent) {
	t.detail(nowhere, "It needs %s.", t.listAgents(needed))
	for _, a := range w.needs {
		other := g.byActor[a]
		if op := &other.node.Op; op.Among == ops.Warp {
			differs := "another mask"
			if op.Kind != w.node.Op.Kind {
				differs = "another kind of call"
			}
			t.detail(place{at: t.locate(other.node)}, "%s is at %s%s. That is %s, and lanes meet only at the same kind of call with the same lanes (W1).",
				other.agent, Operation(other.node), t.line(other.node), differs)
			return
		}
	}
}

// explainMeeting names the ranks that have not come to a sync_all.
func (t *teller) explainMeeting(g *waitGraph, w *waiter) {
	team := w.node.Op.Team
	running, arrived := map[int32]bool{}, map[int32]bool{}
	for _, other := range g.waiters {
		running[other.agent.PE] = true
		if other.blocks == nil && other.node.Op.Team == team && other.agent.Device == w.agent.Device {
			arrived[other.agent.PE] = true
		}
	}
	var stuck, ended []model.Agent
	for _, pe := range team.Ranks {
		if rank := (model.Agent{PE: pe, Host: model.MainHost}); !running[pe] {
			ended = append(ended, rank)
		} else if !arrived[pe] {
			stuck = append(stuck, rank)
		}
	}
	if ended != nil {
		t.detail(nowhere, "It needs %s, where every thread has returned.", t.listAgents(ended))
	}
	if stuck != nil {
		t.detail(nowhere, "It needs %s, where no thread has come to this meeting.", t.listAgents(stuck))
	}
}
