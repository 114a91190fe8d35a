// Package search explores every schedule, breadth first and on every core, with reductions.
//
// The reductions go by a graph of what the threads' machines have been seen to do (package future). A pass that makes
// the graph grow proves nothing, and is run again with the larger graph; the verdict OK comes from a pass that ends
// with none. Every violation is replayed on the whole model, so one from any pass is real.
package search

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

// searcher is what lasts from pass to pass.
type searcher struct {
	request  engine.Request
	findings engine.Findings
	// contended lists the arrays that have had a race or a wait of the wrong kind.
	contended []*protocol.Array
	// misusesShared is as rules.unreduced.
	misusesShared bool
	// effort counts the steps of all passes, weighted by the size of their states.
	effort, nextScouting int64
	// muting is the most that has not led to a false alarm.
	muting model.Muting
	// scoutedToTheEnd is true once a random run has ended within its budget.
	scoutedToTheEnd bool
	widened         bool
	// limitedAt is the effort at which a limit first stopped a thread or a state.
	limitedAt int64
	random    *rand.Rand
	merger    merger
}

// The effort at which a search first scouts again, and the least that it spends after a limit has stopped a thread.
const (
	secondScouting  = 1 << 12
	effortPastLimit = 1 << 17
)

// Run searches until it has found the wanted violation, or a pass shows that there is none.
func Run(ctx context.Context, request engine.Request) engine.Outcome {
	s := newSearcher(request)
	request.Gauge.Begin("scouting", 0)
	if s.scout(ctx, firstScouting, quietRuns); !s.scoutedToTheEnd {
		s.chart(ctx)
	}
	return s.runPasses(ctx)
}

func newSearcher(request engine.Request) *searcher {
	return &searcher{
		request: request, findings: engine.Findings{Goal: request.Goal}, random: newScoutRandom(),
		muting: model.MuteArrivals, nextScouting: secondScouting,
		merger: merger{nextBuild: secondScouting, leastRenamings: worthwhileRenamings},
	}
}

func (s *searcher) runPasses(ctx context.Context) engine.Outcome {
	states := int64(1)
	for passes := 1; !s.findings.Settled(); passes++ {
		if ctx.Err() != nil {
			return s.findings.Cut(states, context.Cause(ctx).Error())
		}
		s.request.Gauge.Begin(fmt.Sprint("pass ", passes), 0)
		graph := future.Snapshot(s.request.Program)
		if graph != nil && !s.widened && s.effort > secondScouting {
			before := s.request.Program.Growth()
			graph, s.widened = future.Widen(s.request.Program, graph), true
			s.request.Count("search.widening", int(s.request.Program.Growth()-before))
		}
		if graph == nil {
			return s.findings.Cut(states, "the threads have too many states and touch too many cells for a search: check smaller params")
		}
		if at := graph.Strange; at != nil {
			return s.findings.Cut(states, engine.At(at.Site(), "search does not know the operation "+at.Op.Kind.String()))
		}
		p := newPass(s, graph)
		end := p.run(ctx)
		s.request.Count("search.passes", 1)
		if p.rules.muting != model.Unmuted {
			s.request.Count("search.muting", int(p.store.count))
		}
		if states = int64(p.store.count); end.reason != "" {
			return s.findings.Cut(states, end.reason)
		}
		if end.merged && s.merger.system != nil {
			states = int64(s.merger.store.count)
		}
		if end.conclusive {
			break
		}
	}
	return s.findings.Outcome(states)
}

func (s *searcher) isNewContention(v *model.Violation) bool {
	return v.Span.Len > 0 && !slices.Contains(s.contended, v.Span.Copy.Array) || !s.misusesShared && isMisuseOfShared(v)
}

func isMisuseOfShared(v *model.Violation) bool {
	return v.Verdict == protocol.Misuse && v.Span.In() != nil
}

// isNews reports whether meet would make anything of a violation.
func (s *searcher) isNews(v *model.Violation) bool {
	return s.isNewContention(v) || s.findings.IsNews(v)
}

// meet takes note of a violation that is known to be real.
func (s *searcher) meet(v *model.Violation, at *machine.Node, schedule func() []model.Step) {
	if s.isNewContention(v) {
		s.contended, s.misusesShared = append(s.contended, v.Span.Copy.Array), s.misusesShared || isMisuseOfShared(v)
	}
	if s.findings.IsNews(v) {
		s.findings.Add(v, at, schedule())
	}
}
