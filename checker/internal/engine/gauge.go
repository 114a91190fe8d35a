package engine

import "sync/atomic"

// Gauge is where an engine says what it is doing, for the user and for auto, which shares out the time. A nil Gauge
// ignores it all. Only the engine's own goroutine may write to it, and any may read.
type Gauge struct {
	// Yield, if not nil, is called at each report. It may block while another engine has its turn.
	Yield func()

	phase          atomic.Pointer[phase]
	events, effort atomic.Int64
}

type phase struct {
	name  string
	total int64
	done  atomic.Int64
}

// Hunting is the phase of an engine that has given up on OK, and only looks for a violation.
const Hunting = "hunting"

// eventsPerEffort is how many events of a recorded run cost as much as a step of a search.
const eventsPerEffort = 4

// Begin starts a phase that has total events to go through, or 0 if that is not known.
func (g *Gauge) Begin(name string, total int64) {
	if g != nil {
		g.phase.Store(&phase{name: name, total: total})
	}
}

// Reach says how many events of the phase are done, which counts as effort. Call it every thousand or so.
func (g *Gauge) Reach(done int64) {
	if g == nil {
		return
	}
	if p := g.phase.Load(); p != nil {
		g.events.Add(max(0, done-p.done.Swap(done)))
	}
	g.Spend(0)
}

// Spend adds to the effort, in about the cost of a step. The sum must depend on neither time nor the workers, since it
// decides whose counterexample auto reports.
func (g *Gauge) Spend(effort int64) {
	if g == nil {
		return
	}
	if g.effort.Add(effort); g.Yield != nil {
		g.Yield()
	}
}

// Effort returns the effort of all the phases so far.
func (g *Gauge) Effort() int64 { return g.effort.Load() + g.events.Load()/eventsPerEffort }

// Phase returns the phase, and the part of it that is done, which is 0 where that is not known.
func (g *Gauge) Phase() (name string, fraction float64) {
	p := g.phase.Load()
	switch {
	case p == nil:
		return "", 0
	case p.total <= 0:
		return p.name, 0
	}
	return p.name, min(1, float64(p.done.Load())/float64(p.total))
}
