package prove

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/checker/internal/prove/tickets"
)

// This file joins the argument of package tickets to the passes. The passes follow no ticket, and credit a draw with nothing.

// drawn is a run with counters, and where the argument about it fails, if it does.
type drawn struct {
	run *record.Run
	gap *gap
}

// tryTickets returns the gap that is left of one if tickets are followed, and looks for a violation behind that.
func (h *hunter) tryTickets(request *engine.Request, a *approach, found *gap) *gap {
	d := argueWithTickets(h.ctx, request, a, h.run)
	switch {
	case d == nil || d.gap == nil && h.found:
		return found
	case d.gap == nil:
		return nil
	case d.gap.time == 0: // it is from no pass, and has nothing to say about the approach
		d.gap.pooled, d.gap.suspects = found.pooled, found.suspects
	}
	first := h.run
	if h.run = d.run; h.ctx.Err() == nil {
		a.defeat = d.gap
	}
	h.exploit(d.gap)
	h.run = first
	return d.gap
}

// argueWithTickets is argue for a finished run whose threads use the results of their adds. It records the program again.
// It returns nil if no ticket seems to matter.
func argueWithTickets(ctx context.Context, request *engine.Request, a *approach, first *record.Run) *drawn {
	rerun := func(draws record.Draws) *record.Run {
		request.Gauge.Begin("recording", 0)
		return record.Record(ctx, request.Program, record.Plan{
			Exact: a.exact, Choices: a.choices, Draws: draws, Workers: request.Workers, MaxEvents: request.MaxStates, Progress: request.Recorded,
		})
	}
	run := first
	combined, draws := drawsOf(first)
	if !draws {
		return nil
	}
	if len(combined) > 0 { // the first run took those updates for sets
		run = rerun(record.Draws{Counters: combined})
	}
	if !isWhole(run) {
		return nil
	}
	request.Gauge.Begin("tickets", 0)
	plan := tickets.Survey(ctx, run)
	if len(plan.Counters) == 0 {
		return nil
	}
	if a.defeat != nil { // in case time runs out
		a.defeat = &gap{at: a.defeat.at, reason: ticketsUnfinished}
	}
	if run = rerun(plan); run.Refusal != nil || run.Stopped || !maps.Equal(picksOf(run), picksOf(first)) {
		return nil
	}
	if g := unfinished(run); g != nil {
		return &drawn{run, g}
	}
	request.Gauge.Begin("tickets", 0)
	cover, obstacle := tickets.Follow(ctx, run, request.Workers)
	if obstacle != nil || ctx.Err() != nil {
		return &drawn{run, gapAt(obstacle)}
	}
	run.AmendConflicts(cover.Conflicts)
	cover.Conflicts = nil
	if g := argue(ctx, request, a, run, cover, 0); g != nil {
		return &drawn{run, g}
	}
	return &drawn{run, gapAt(cover.Doubt)}
}

const ticketsUnfinished = "it has not yet followed every value of the tickets. To get a proof, allow more time, or have fewer threads " +
	"draw from one counter, or fewer accesses to each slot"

// isWhole reports whether the arguments for tickets and batches can start from a run. They know nothing of bundles, or of steady reads.
func isWhole(run *record.Run) bool {
	return !run.Program.Protocol.Bundled && !run.Steady && run.Refusal == nil && !run.Stopped && run.Finished && !run.FinishFails && run.Failure == 0
}

// drawsOf reports whether a run may have draws, and returns the cells of those that are no adds.
func drawsOf(run *record.Run) (combined map[*machine.Cell]bool, draws bool) {
	combined = map[*machine.Cell]bool{}
	for w := range run.Writes.All {
		if w.Transfer != nil || !w.Chain.Updates || draws && w.Adds {
			continue
		}
		op := run.StateAt(w.Time).Op()
		if draws = draws || record.MayDraw(&op); record.MayDraw(&op) && op.Combiner != nil {
			combined[op.Cell] = true
		}
	}
	return combined, draws
}

// picksOf returns a run's split choices. Two runs are of one case if they have the same.
func picksOf(run *record.Run) map[record.Landmark]machine.Thread {
	picks := map[record.Landmark]machine.Thread{}
	for _, pick := range run.Picks {
		picks[pick.Landmark] = pick.At
	}
	return picks
}

// gapAt suspects the draws behind an obstacle, and the order of the blocks.
func gapAt(o *tickets.Obstacle) *gap {
	if o == nil {
		return nil
	}
	return &gap{at: o.At, reason: o.Reason, late: o.Draws, crowded: true}
}

// isVaried reports whether package tickets has followed other states than the recorded one through the event in hand.
func (p *pass) isVaried() bool { return p.cover != nil && p.cover.Varied[p.now] }

// afterPeek returns the state that a load leads to, which is the recorded one if the load is a peek.
func (p *pass) afterPeek(at, next machine.Thread) machine.Thread {
	if !p.isVaried() {
		return next
	}
	return cmp.Or(p.cover.Peeks[tickets.Peek{Before: p.now, At: at}], next)
}

const unsettledAtDraw = "the thread uses a ticket here, while it holds a value that it loaded and that differs between runs. " +
	"To get a proof, let it drop that value first, or wait until the value is fixed"

// checkRecorded checks that the loads in hand leave a thread with variants in its recorded state, which those go by.
func (p *pass) checkRecorded(t *threadClaims) {
	if p.isVaried() && slices.ContainsFunc(p.graph.exits, func(v *vertex) bool { return v.state != p.here() }) {
		p.failPoll(t, p.here(), unsettledAtDraw)
	}
}

const unorderedEpochs = "these adds are not sure to come after the earlier ones, as they did in the run. " +
	"To get a proof, put a barrier between the rounds of a counter, or give each round its own"

// checkEpochs checks, once a pass is over, that each add comes after all those of the epoch before its own.
func (p *pass) checkEpochs() {
	for i := 0; p.cover != nil && i < len(p.cover.Epochs); i++ {
		epoch := p.cover.Epochs[i]
		for _, later := range epoch.Adds {
			if p.gap != nil || !p.spend(p.run.StateAt(later.Time), int64(len(epoch.Before.Adds))) {
				return
			}
			for _, earlier := range epoch.Before.Adds {
				if !p.seesWrite(p.writerOf(later), caused, earlier) {
					p.fail(gap{at: p.run.StateAt(later.Time), reason: unorderedEpochs, late: []record.Time{earlier.Time}})
				}
			}
		}
	}
}
