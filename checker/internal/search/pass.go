package search

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

// pass is one search under one set of rules. Its batches do not depend on the number of workers, so neither does
// anything that it decides.
type pass struct {
	*searcher
	program   *machine.Program
	rules     *rules
	expanders []*expander
	store     store
	chunks    []*chunk
	fair      *fairGraph
	// growth is the program's at the snapshot, and contentions the length of contended then.
	growth      int64
	contentions int
}

// passEnd says why a pass stopped: with a result, at a limit, or else to be run again.
type passEnd struct {
	conclusive bool
	// merged is true if the search up to symmetry gave the result.
	merged bool
	reason string
}

// A batch is up to batchChunks chunks of the queue. A chunk has about chunkBytes of keys, and up to chunkStates states.
const (
	batchChunks = 256
	chunkStates = 32
	chunkBytes  = 1 << 12
)

// patience is the effort that an outdated pass spends in any case after it has last learnt something.
const patience = 256

func newPass(s *searcher, graph *future.Graph) *pass {
	program := s.request.Program
	p := &pass{searcher: s, program: program, growth: program.Growth(), contentions: len(s.contended)}
	p.expanders = make([]*expander, min(s.request.Workers, batchChunks))
	p.rules = &rules{
		graph: graph, memory: program.World.Memory,
		contended: map[*protocol.Array]bool{}, exact: len(s.contended) > 0, unreduced: s.misusesShared,
	}
	switch {
	case p.rules.exact:
	case s.muting == model.MuteArrivals && graph.Arrivals && !graph.Viewless && p.rules.ignoranceIsWorst():
		p.rules.muting = model.MuteArrivals
	case s.muting >= model.MuteFences && graph.Uses&future.SCFence != 0:
		p.rules.muting = model.MuteFences
	}
	for _, array := range s.contended {
		p.rules.contended[array] = true
	}
	if graph.BusySpins || graph.LongSpins {
		p.fair = &fairGraph{}
	}
	return p
}

func (p *pass) outdated() bool {
	return p.program.Growth() != p.growth || len(p.contended) != p.contentions
}

// isFarBehind reports whether the graph has grown so much that a new pass is worth its cost. To start again sooner
// wastes the widening, which is done once, on a graph with too few values.
func (p *pass) isFarBehind() bool { return p.store.count > 1<<13 && p.program.Growth() > 16*p.growth }

func (p *pass) run(ctx context.Context) passEnd {
	root := p.chunk(0)
	root.keys = p.expander(0).settle(root.keys)
	root.add(nobody, 0, true)
	p.store.file(p.chunks[:1], 1)
	start, learnt, learntAt := p.effort, p.growth, p.effort
	for next := int32(0); next < p.store.count; {
		batch, end := p.expandBatch(ctx, next)
		if ctx.Err() != nil {
			return passEnd{reason: context.Cause(ctx).Error()}
		}
		if !fits(batch) {
			return passEnd{reason: "a few states have too many successors between them: choose from fewer options"}
		}
		p.store.file(batch, p.request.Workers)
		if p.fair != nil {
			p.fair.add(batch)
		}
		for _, c := range batch {
			if end, stop := p.judge(c.findings...); stop {
				return end
			}
		}
		if p.merge(ctx) || p.findings.Settled() {
			return passEnd{conclusive: true, merged: true}
		}
		if reason := p.pastLimit(); reason != "" {
			return passEnd{reason: reason}
		}
		if p.effort > p.nextScouting {
			p.nextScouting = 8 * p.effort
			if p.scout(ctx, min(16*p.effort, laterScouting+p.effort/8), math.MaxInt); p.findings.Settled() {
				return passEnd{conclusive: true}
			}
		}
		// An outdated pass goes on while it is still learning, so that few are needed. But what it has wrongly forgotten
		// may let it learn for ever.
		if next = end; p.isFarBehind() {
			return passEnd{}
		} else if p.program.Growth() != learnt {
			learnt, learntAt = p.program.Growth(), p.effort
		} else if p.outdated() && p.effort-learntAt > learntAt-start+patience {
			return passEnd{}
		}
	}
	return p.conclude()
}

func (p *pass) conclude() passEnd {
	if p.outdated() {
		return passEnd{}
	}
	if p.fair != nil {
		if id := p.fair.hang(); id != nobody {
			if end, stop := p.judge(finding{state: id, violation: model.HangViolation()}); stop {
				return end
			}
		}
	}
	return passEnd{conclusive: !p.outdated()}
}

func (p *pass) pastLimit() string {
	request, states := &p.request, int64(p.store.count)
	request.Progress(states)
	switch {
	case request.MaxStates > 0 && states > request.MaxStates:
		return engine.TooManyStates(request.MaxStates)
	case states > mostStates || p.fair != nil && len(p.fair.to) > mostStates:
		return "reached the most states that a search can number: check smaller params"
	case p.program.Growth() > maxGrowth:
		return tooMuchGrowth(p.program)
	case p.findings.Limit() != "" && p.limitedAt == 0:
		p.limitedAt = p.effort + 1
	case p.limitedAt > 0 && p.effort > 2*p.limitedAt+effortPastLimit: // OK is out of reach, and no violation has turned up
		return p.findings.Limit()
	}
	return ""
}

// judge replays the findings that are news, and says whether the pass is over.
func (p *pass) judge(findings ...finding) (end passEnd, stop bool) {
	for _, f := range findings {
		if p.isNews(f.violation) && !p.confirm(f) {
			if p.outdated() { // the state had forgotten something that it turned out to need
				return passEnd{}, true
			}
			if p.rules.muting != model.Unmuted {
				p.muting = p.rules.muting - 1
				return passEnd{}, true
			}
			return passEnd{reason: unconfirmed(f.violation)}, true
		}
		if p.findings.Settled() {
			return passEnd{conclusive: true}, true
		}
	}
	return passEnd{}, len(p.contended) != p.contentions
}

func unconfirmed(v *model.Violation) string {
	if v.Verdict == protocol.Hang {
		return "the program seems to hang, but what still runs then has too many states to be sure: " +
			"bound any loop that issues transfers"
	}
	return "the search found a violation that the model does not confirm: " + v.Message
}

func (p *pass) confirm(f finding) bool {
	if f.violation.Verdict == protocol.Unknown && !f.isMove {
		if !f.firm && (p.outdated() || p.rules.muting != model.Unmuted) {
			return false
		}
		p.findings.Add(f.violation, nil, nil)
		return true
	}
	t, allowed := p.trace(f.state)
	if !allowed {
		return false
	}
	if !f.isMove {
		hangs := t.whole.Hangs(model.HangBudget)
		if hangs {
			p.findings.Add(f.violation, nil, t.schedule)
		}
		return hangs
	}
	t.reload()
	step := t.state.Step(f.move)
	m, enabled := t.whole.Resolve(step)
	if !enabled {
		return false
	}
	v := t.whole.Check(m)
	if v == nil || !p.isNews(v) {
		return false
	}
	p.meet(v, t.whole.NodeOf(m), func() []model.Step { return append(t.schedule, step) })
	return true
}

// isWorthKeeping spares a chunk the findings that judge would pass over.
func (p *pass) isWorthKeeping(f finding, earlier []finding) bool {
	v := f.violation
	return p.isNews(v) && !slices.ContainsFunc(earlier, func(e finding) bool {
		return e.violation.Verdict == v.Verdict && e.violation.Message == v.Message
	})
}

func (p *pass) chunk(i int) *chunk {
	for len(p.chunks) <= i {
		p.chunks = append(p.chunks, &chunk{keep: p.isWorthKeeping})
	}
	p.chunks[i].reset()
	return p.chunks[i]
}

// expander is first called by the worker itself, so that its memory shares no cache line with another's.
func (p *pass) expander(worker int) *expander {
	if p.expanders[worker] == nil {
		p.expanders[worker] = newExpander(p.program, p.rules)
	}
	return p.expanders[worker]
}

// expandBatch expands the states from first on, and returns their chunks and the first state that it left.
func (p *pass) expandBatch(ctx context.Context, first int32) ([]*chunk, int32) {
	// The size of a key depends a little on IDs, so the size of a chunk goes by the number of agents instead.
	x := p.expander(0)
	x.decoder.Decode(p.store.key(first), x.state)
	agents := x.state.Agents()
	size := max(1, min(chunkStates, chunkBytes/(1+agents)/8))
	count := min(batchChunks, int((p.store.count-first+size-1)/size))
	if limit := p.request.MaxStates; limit > 0 { // so that the limit is not overshot by much
		count = min(count, 1+int(limit/16/int64(size)))
	}
	end := min(p.store.count, first+int32(count)*size)
	for i := range count {
		p.chunk(i)
	}
	workers := min(p.request.Workers, count)
	forEach(workers, count, func(worker, i int) {
		x, c := p.expander(worker), p.chunks[i]
		for id := first + int32(i)*size; id < min(end, first+int32(i+1)*size) && ctx.Err() == nil; id++ {
			x.expand(id, p.store.key(id), c)
		}
	})
	for _, x := range p.expanders {
		if x == nil {
			continue
		}
		p.request.Count("search.odds", x.reducer.odds.report())
		p.rules.counted.add(x.newValues)
		x.newValues = x.newValues[:0]
		p.request.Gauge.Spend(x.steps * int64(1+agents/8))
		p.effort, x.steps = p.effort+x.steps*int64(1+agents/8), 0
	}
	return p.chunks[:count], end
}

// forEach shares out tasks among workers, of which the caller is the first.
func forEach(workers, tasks int, do func(worker, task int)) {
	var next atomic.Int64
	work := func(worker int) {
		for task := int(next.Add(1) - 1); task < tasks; task = int(next.Add(1) - 1) {
			do(worker, task)
		}
	}
	var others sync.WaitGroup
	for worker := 1; worker < workers; worker++ {
		others.Go(func() { work(worker) })
	}
	work(0)
	others.Wait()
}
