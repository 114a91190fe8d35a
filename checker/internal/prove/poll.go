package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Between two operations a thread may take any path of loads. This file follows them all, checks that each leads to
// the recorded operation and can end, and credits the thread with what they share.

// mostLocals bounds the states in one graph of loads, and the values of one load.
const mostLocals = 1 << 17

// after returns the readings of a vertex once its read has had a source.
func (p *pass) after(v *vertex, from source) []reading {
	if v.op.Cell == nil {
		return v.readings
	}
	cell := p.run.CellOf(v.op.Cell)
	if len(v.readings) == 0 || len(v.readings) == 1 && v.readings[0].cell == cell { // the usual case takes one allocation
		both := &struct {
			readings [1]reading
			sources  [1]source
		}{sources: [1]source{from}}
		both.readings[0] = reading{cell, mannerOf(&v.op), p.now, both.sources[:]}
		return both.readings[:]
	}
	readings := make([]reading, 0, len(v.readings)+1)
	for _, r := range v.readings {
		if r.cell != cell {
			readings = append(readings, r)
		}
	}
	return append(readings, reading{cell, mannerOf(&v.op), p.now, []source{from}})
}

// reach takes a thread from all of its states through its recorded operation. For a read-modify-write it returns the
// gain of the read.
func (p *pass) reach(t *threadClaims, e *record.Event, op *machine.Op) *gain {
	p.explore(t, e, op)
	if p.checkEnds(t); len(p.graph.exits) == 0 {
		p.deviates(t, nil)
	}
	if p.gap != nil {
		return nil
	}
	p.noteWait()
	p.expose(t)
	return p.leaveGraph(t, e, op)
}

// explore builds the graph of a thread's loads, and checks that they lead to no operation but op. With nil they must lead to none.
func (p *pass) explore(t *threadClaims, e *record.Event, op *machine.Op) {
	g := &p.graph
	g.reset()
	p.wide.reset()
	g.goal, g.deferred, g.load = nil, t.deferred, p.run.OnlyLoadBefore(e)
	if op != nil {
		g.recorded = *op // a copy, so that the caller's need not be on the heap
		g.goal = &g.recorded
	}
	p.settle(t)
	if len(t.locals) == 0 {
		g.enter(local{state: p.here()}, op)
	}
	for i := range t.locals {
		g.enter(t.locals[i].local, &t.locals[i].op)
	}
	g.entries = g.size
	for checked := 0; p.gap == nil; {
		for ; checked < len(g.exits) && p.gap == nil; checked++ {
			if other := &g.exits[checked].op; op == nil || !other.Equal(op) {
				p.deviates(t, g.exits[checked])
				p.suspectOrder(e, other)
				p.suspectSteadyRead(g.exits[checked], op)
			}
		}
		if len(g.fresh) == 0 || !p.fits(p.here(), int64(g.size)) {
			break
		}
		p.expandLevel(t)
	}
	if len(g.deferred) > 0 && p.gap == nil {
		p.checkDeferred(t)
	}
}

func (p *pass) fits(at machine.Thread, count int64) bool {
	if count > mostLocals {
		return p.spend(at, p.budget)
	}
	return p.gap == nil
}

// expandLevel follows one more load on every path that has not reached the operation.
func (p *pass) expandLevel(t *threadClaims) {
	g := &p.graph
	level := g.fresh
	g.fresh, p.scratch.level = p.scratch.level[:0], level
	first := &level[0].op
	elsewhere := func(v *vertex) bool {
		return v.op.Via != first.Via || v.op.PE != first.PE || v.op.QP != first.QP || v.op.Context != first.Context || v.op.OnlyReads() != first.OnlyReads()
	}
	if first.Via == ops.Blocking && len(g.exits) == 0 && len(g.deferred) == 0 && !slices.ContainsFunc(level, elsewhere) {
		p.learnPredecessors(t, t.snapshot, p.routeOf(t, first)) // T7
	}
	var values []series
	for i, v := range level {
		if v.op.Cell == nil {
			p.expandLocally(t, v)
			continue
		}
		if i == 0 || !v.op.Equal(&level[i-1].op) {
			values = p.readable(p.scratch.values[:0], t, v)
			p.scratch.values = values
			p.checkOpaque(t, v, values)
			p.blamePool(p.run.CellOf(v.op.Cell))
		}
		if !p.fits(v.state, int64(g.size)) {
			return
		}
		p.expand(t, v, values)
	}
	for len(g.changed) > 0 {
		v := g.changed[len(g.changed)-1]
		v.changed, g.changed = false, g.changed[:len(g.changed)-1]
		for _, load := range v.loads {
			g.merge(load.to, p.after(v, load.source))
		}
		p.work += int64(len(v.loads))
	}
	if p.gap == nil && len(g.deferred) == 0 {
		p.takeShared(t)
	}
}

// expandLocally takes a vertex through a deferred access, a steady read or a fence between laps, or through every result of a free choice.
func (p *pass) expandLocally(t *threadClaims, v *vertex) {
	v.expanded = true
	if d := p.graph.deferredAs(&v.op); d != nil {
		p.link(v, readable{final: true}, v.state.Next(d.result), nil)
		return
	}
	if v.op.Family == ops.Access {
		p.expandSteadily(t, v)
		return
	}
	if v.op.Family == ops.Ordering {
		p.link(v, readable{final: true}, v.state.Next(protocol.Result{}), nil)
		return
	}
	if line := record.LineOf(v.state); !slices.Contains(t.choices, line) {
		t.choices = append(t.choices, line)
	}
	for result := int64(0); result < v.op.Value && p.spend(v.state, 1) && p.fits(v.state, max(v.op.Value, int64(p.graph.size))); result++ {
		p.link(v, readable{final: true}, v.state.Next(protocol.Result{Value: result}), nil)
	}
}

// readable appends the values that a vertex may read.
func (p *pass) readable(values []series, t *threadClaims, v *vertex) []series {
	op, c, f := &v.op, p.run.CellOf(v.op.Cell), stale
	p.notePoll(t, poll{v.state, c})
	switch {
	case p.memory == protocol.Sequential || op.Via == ops.Blocking && !op.Library:
		f = pastEverything
	case op.Library:
		f = pastTransfers
	}
	present := func(g *record.Group) []int32 { return p.candidates(t, g) }
	reader := record.Writer{Via: op.Via, Scope: op.Scope, Plain: op.Plain, Updates: op.Updates()}
	p.checkAccess(t, t.observer(), c, access{reader, op.Pairs, v.state}, present)
	gone, counts := p.superseded(t, t.observer(), c, f), present(&c.Group)
	if in := c.Copy.In; in != nil && in != v.state.Place().Shared && (op.Modify != ops.Add || op.Value == 0) {
		p.fail(gap{at: v.state, reason: "it loads flags from another block, which may have returned"})
	} else if c.Copy.Garbage() && !gone.moved {
		p.failPoll(t, v.state, c.Span().Name()+" is not sure to have been written")
	}
	if !c.Counts {
		return appendLiveSets(values, c, gone, counts)
	}
	var room [8]*record.Write
	for _, set := range liveSets(room[:0], c, gone, counts) {
		switch {
		case set.AddGroup != nil && set.AddGroup.Pool:
			values = p.appendPooled(values, t, v, set, f)
		case set.AddGroup != nil && op.Modify == ops.Add && op.Value != 0: // only the group's last add is unread (F3)
			values = p.appendSums(values, t, set, pastEverything)
		case set.AddGroup != nil:
			values = p.appendSums(values, t, set, f)
		default:
			values = append(values, series{sets: c.Sets[set.Set:][:1]})
		}
	}
	return values
}

func (p *pass) expand(t *threadClaims, v *vertex, values []series) {
	g := &p.graph
	v.expanded = true
	foreseen := t.foreseen(v.state)
	for i := range values {
		s := &values[i]
		for first := int64(0); first < s.len() && p.spend(v.state, 1) && p.fits(v.state, int64(g.size+len(v.updates))); {
			var next machine.Thread
			var nextOp *machine.Op
			last := first
			if w := wayOf(foreseen, s.value(first)); w != nil {
				next, nextOp = w.to, &w.op
			} else {
				next, last = s.run(v, first)
			}
			ends, count := p.endsOfRun(s, first, last)
			for _, r := range ends[:count] {
				p.follow(t, v, r, next, nextOp)
			}
			first = last + 1
		}
	}
	p.joinOnward(t, v)
	if len(v.updates) > 0 {
		g.exits = append(g.exits, v)
	}
}

// follow takes a vertex on with a value. next is the state that this leads to, and op its operation, if they are known already.
func (p *pass) follow(t *threadClaims, v *vertex, r readable, next machine.Thread, op *machine.Op) {
	if v.op.Waits && !v.op.Satisfied(r.value) {
		if p.graph.mayWait = true; r.final && p.graph.goal != nil {
			p.mayHang(t, v)
		}
		return
	}
	if _, writes := v.op.Apply(r.value); writes {
		v.updates = append(v.updates, r)
		return
	}
	if next = p.afterPeek(v.state, next); next == (machine.Thread{}) {
		next = p.next(v, r.value)
	}
	if next == v.state || p.graph.find(next) != nil {
		p.link(v, r, next, nil)
		return
	}
	if p.graph.load != 0 && p.graph.goal != nil && next == p.here() {
		p.link(v, r, next, p.graph.goal)
		return
	}
	if op == nil {
		op = &p.scratch.op
		next.LoadOp(op)
	}
	if p.isMidLap(v, op) {
		p.followLap(t, v, way{r, next, *op})
	} else {
		p.link(v, r, next, op)
	}
}

// next returns the state that a value leads a vertex to. In the commonest poll, a wait on one word, it seldom has to run
// the thread: the run has where its own value led, and an earlier pass has tried the value before that.
func (p *pass) next(v *vertex, value int64) machine.Thread {
	load := p.graph.load
	if load == 0 || v.state != p.run.StateAt(load) {
		return v.state.Next(protocol.Result{Value: value})
	}
	if value == p.run.NumberOf(p.run.Events.At(load)) {
		return p.here()
	}
	if rejected, tried := p.assumed.rejected[load]; tried && rejected == value {
		return v.state
	}
	next := v.state.Next(protocol.Result{Value: value})
	if next == v.state {
		p.assumed.rejected[load] = value
	}
	return next
}

// link adds an edge. op is that of the next state, or nil if nobody has asked yet.
func (p *pass) link(v *vertex, r readable, next machine.Thread, op *machine.Op) {
	to := v
	if next != v.state || len(v.readings) > 0 {
		to = p.graph.enter(local{next, p.after(v, r.source)}, op)
	}
	v.loads, p.graph.mayWait = append(v.loads, edge{r, to}), p.graph.mayWait || to.expanded
}

// takeShared credits the thread with the readings that all paths so far share. Those that are alike on all of them
// have no more to teach.
func (p *pass) takeShared(t *threadClaims) {
	frontier := append(append(p.scratch.frontier[:0], p.graph.fresh...), p.graph.exits...)
	if p.scratch.frontier = frontier; len(frontier) == 0 {
		return
	}
	shared := p.sharedReadings(frontier)
	for _, r := range shared {
		if !slices.ContainsFunc(t.taken, r.equal) {
			p.take(t, r)
		}
		if slices.ContainsFunc(frontier, func(v *vertex) bool { return !slices.ContainsFunc(v.readings, r.equal) }) {
			continue
		}
		for _, v := range frontier {
			if last := len(v.readings) - 1; r.equal(v.readings[last]) {
				v.readings = v.readings[:last]
			} else {
				v.readings = slices.DeleteFunc(slices.Clone(v.readings), r.equal)
			}
		}
	}
	t.taken = shared
}

// sharedReadings returns what holds at all of some vertices, as either does for two paths.
func (p *pass) sharedReadings(vertices []*vertex) (shared []reading) {
	if len(vertices) == 1 {
		return vertices[0].readings
	}
readings:
	for _, r := range vertices[0].readings {
		p.scratch.sources = append(p.scratch.sources[:0], r.sources...)
		for _, v := range vertices[1:] {
			at := slices.IndexFunc(v.readings, func(other reading) bool { return other.cell == r.cell })
			if at < 0 {
				continue readings
			}
			r.manner, r.since = r.manner.weaker(v.readings[at].manner), min(r.since, v.readings[at].since)
			for _, s := range v.readings[at].sources {
				p.scratch.sources = include(p.scratch.sources, s)
			}
		}
		if !slices.Equal(r.sources, p.scratch.sources) {
			r.sources = slices.Clone(p.scratch.sources)
		}
		shared = append(shared, r)
	}
	return shared
}

// checkEnds checks that no values which may stay the newest for ever can keep the thread going round (H1).
func (p *pass) checkEnds(t *threadClaims) {
	var search func(v *vertex)
	search = func(v *vertex) {
		v.visit = visiting
		for _, load := range v.loads {
			if load.final && load.to.visit == visiting {
				p.mayHang(t, v)
			} else if load.final && load.to.visit == unvisited {
				search(load.to)
			}
		}
		v.visit = visited
	}
	for _, v := range p.graph.vertices[:p.graph.size] {
		if v.visit == unvisited && p.gap == nil {
			search(v)
		}
	}
}

// leaveGraph makes the thread's locals the successors of the exits, or leaves it none if it is sure to be in the recorded state.
func (p *pass) leaveGraph(t *threadClaims, e *record.Event, op *machine.Op) (inherited *gain) {
	g := &p.graph
	if t.locals = t.locals[:0]; e.Family == ops.Exit {
		return nil
	}
	if t.hasShelved() {
		p.outdateShelf(t)
	}
	shelved := p.shelve(t)
	if p.sketching && !shelved && len(g.exits) > 1 {
		g.exits, p.leftOut = g.exits[:1], p.leftOut+len(g.exits)-1
	}
	switch {
	case p.run.Looks(op):
		inherited = p.update(t, e, op, shelved)
	case !shelved && (len(g.exits) > 1 || g.exits[0].state != p.here()):
		result := p.run.ResultOf(e)
		for _, v := range g.exits {
			t.locals = append(t.locals, successor{local: v.local, result: result, whole: v.state.Whole(&v.op)})
		}
	}
	if len(t.locals) == 0 && !t.hasShelved() {
		t.polled = t.polled[:0]
	}
	return inherited
}

// update takes the exits through a read-modify-write. Unless it is an add, it must always leave the same value.
func (p *pass) update(t *threadClaims, e *record.Event, op *machine.Op, shelved bool) *gain {
	w := p.run.Writes.At(e.Ref)
	read := reading{cell: w.Cell, manner: mannerOf(op), since: p.now}
	for _, v := range p.graph.exits {
		from, repeats := v.local, false
		if first := p.graph.exits[0]; shelved {
			from, repeats = local{state: p.here()}, v != first && slices.Equal(v.updates, first.updates)
		}
		for _, r := range v.updates {
			if value, _ := op.Apply(r.value); !w.Adds && value != w.Value {
				p.deviates(t, nil)
				return nil
			}
			read.sources = include(read.sources, r.source)
			switch {
			case repeats:
			case p.sketching && len(t.locals) > 0:
				p.leftOut++
			default:
				t.locals = append(t.locals, successor{local: from, result: protocol.Result{Value: r.value}})
			}
		}
	}
	if op.IsBlind() {
		return nil
	}
	return p.take(t, read)
}
