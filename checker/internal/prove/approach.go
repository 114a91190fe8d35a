package prove

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/prove/batches"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// approach says which arguments an attempt uses where. Any approach is sound. The first is the cheapest, and each gap may
// suggest another.
type approach struct {
	// exact is as in record.Plan.
	exact     map[*protocol.Array]bool
	choices   record.Choices
	vagueness vagueness
	// anyOrder holds the lines whose accesses a thread may make in any order.
	anyOrder map[protocol.Frame]bool
	// steady is as in record.Plan. It is the last resort, once some wait has been seen to make a plain read in some laps only.
	steady, maySteady bool
	// followsThrongs has their chains followed one by one, as those of other counters are.
	followsThrongs bool
	// fusion is set while the passes are over a run with fused threads.
	fusion *batches.Fusion
	// withoutHunts is for tests. A hunt that finds the violation would hide a fault in the arguments that come after it.
	withoutHunts bool
	// defeat is the last gap that an attempt has met, for a check that runs out of time in the hunt behind it.
	defeat *gap
}

func newApproach() *approach {
	return &approach{
		exact: map[*protocol.Array]bool{}, anyOrder: map[protocol.Frame]bool{},
		choices: record.Choices{Split: map[protocol.Frame]bool{}},
	}
}

// suspects is what a gap has to say about the approach.
type suspects struct {
	// merged and skipped say that the passes did so to a wide poll, in a way that may have lost something.
	merged, skipped bool
	// thronged says that they dealt with a counter as a throng.
	thronged bool
	// reordered is the line of an access, if the thread may make another in its place.
	reordered *protocol.Frame
	// choices lists the lines at which the thread has chosen within a poll.
	choices []protocol.Frame
}

// withSuspects fills in those of a gap, if there is one.
func (p *pass) withSuspects(g *gap) *gap {
	if g == nil {
		return nil
	}
	g.merged, g.skipped, g.thronged = p.assumed.merged, p.assumed.skipped, p.assumed.thronged
	if g.time > 0 && g.time <= p.run.Events.Last() {
		g.choices = p.threads[p.run.Events.At(g.time).Thread].choices
	}
	return g
}

// revise changes the approach to get past a gap, and reports whether there was anything left to try.
func (a *approach) revise(g *gap) bool {
	switch {
	case g.thronged:
		a.followsThrongs = true
	case g.pooled != nil:
		a.exact[g.pooled] = true
	case g.reordered != nil && !a.anyOrder[*g.reordered]:
		a.anyOrder[*g.reordered] = true
	case g.merged:
		a.vagueness = skipsLaps
	case g.skipped:
		a.vagueness = followsAll
	case (!g.tooMany || len(a.anyOrder) == 0) && slices.ContainsFunc(g.choices, func(line protocol.Frame) bool { return !a.choices.Split[line] }):
		for _, line := range g.choices {
			a.choices.Split[line] = true
		}
	case a.maySteady && !a.steady:
		fresh := newApproach()
		fresh.steady, fresh.withoutHunts, fresh.defeat = true, a.withoutHunts, a.defeat
		*a = *fresh
	default:
		return false
	}
	return true
}

// result is how an attempt ended. Its gap is nil unless another approach might do better.
type result struct {
	engine.Outcome
	gap   *gap
	picks []record.Pick
}

// tryApproaches goes on until one settles the check, or none is left.
func tryApproaches(ctx context.Context, request engine.Request, a *approach) engine.Outcome {
	var telling *engine.Outcome
	for {
		last := attemptEachCase(ctx, request, a)
		if ctx.Err() != nil && last.Verdict == protocol.Unknown && a.defeat != nil {
			last.Reason += " (" + refusal(a.defeat.at, a.defeat.reason) + ")"
		}
		if last.gap == nil {
			return last.Outcome
		}
		// That a costlier approach ran out of room, or does not apply, tells the user less than why the cheaper one failed.
		if telling == nil || !last.gap.tooMany && !strings.HasPrefix(last.gap.reason, unsteadyRead) {
			telling = &last.Outcome
		}
		if !a.revise(last.gap) {
			return *telling
		}
		if strings.HasPrefix(last.gap.reason, dependsOnValue) && !last.gap.merged && !last.gap.skipped && (last.gap.reordered != nil || len(a.anyOrder) == 0) {
			telling = nil // the next approach is meant for just that
		}
	}
}

// mostCaseEvents bounds the events of all the cases together.
const mostCaseEvents = 1 << 25

// attemptEachCase proves each way in which the split choices can go. An execution is in the case that has its results.
func attemptEachCase(ctx context.Context, request engine.Request, a *approach) result {
	var states int64
	a.choices.Results = nil
	for cases := int64(1); ; cases++ {
		last := attempt(ctx, request, a)
		events := last.States
		states += events
		last.States = states
		if last.Verdict != protocol.OK || !a.choices.Advance(last.picks) {
			return last
		}
		if request.MaxStates > 0 && states > request.MaxStates {
			return result{Outcome: engine.Undecided(states, engine.TooManyStates(request.MaxStates))}
		}
		most := min(record.MostCases, mostCaseEvents/max(events, 1))
		if cases >= most || record.CasesOf(last.picks) > most {
			g := &gap{at: last.picks[len(last.picks)-1].At, reason: fmt.Sprintf("%s: more than %d", record.TooManyCases, most), tooMany: true}
			return result{Outcome: engine.Undecided(states, refusal(g.at, g.reason)), gap: g}
		}
	}
}
