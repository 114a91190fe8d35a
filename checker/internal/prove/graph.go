package prove

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// local is a state that a thread may be in.
type local struct {
	state machine.Thread
	// readings has the cells that every path to the state has read. It is never changed in place.
	readings []reading
}

// reading says that the last read of a cell had one of some sources, and was at least as strong as manner.
type reading struct {
	cell   *record.Cell
	manner manner
	// since is the first event whose poll may have made that read.
	since   record.Time
	sources []source // by set
}

// equal reports whether two readings teach the same.
func (r reading) equal(other reading) bool {
	return other.cell == r.cell && other.manner == r.manner && slices.Equal(other.sources, r.sources)
}

type vertex struct {
	local
	op machine.Op
	// loads lists where it may load its way to. If it is a read-modify-write, updates lists what it may write after.
	loads   []edge
	updates []readable

	expanded, changed bool
	visit             visit
}

type edge struct {
	readable
	to *vertex
}

// graph is the states that a thread may pass through before one operation. Its memory is reused.
type graph struct {
	run      *record.Run
	vertices []*vertex
	size     int
	index    map[machine.Thread]*vertex
	// fresh lists the reads that have yet to be expanded, exits the states at the operation, and changed the expanded
	// ones whose readings have yet to be passed on.
	fresh, exits, changed []*vertex
	// mayWait is false if every value takes the thread further.
	mayWait bool
	// goal is the operation that the poll must lead to. It is nil in the one that a daemon is left in.
	goal     *machine.Op
	recorded machine.Op
	deferred []deferred
	// load is the event of the poll in the run, if that made just one.
	load record.Time
	// entries counts the first vertices, at which the thread may start.
	entries int
}

// scannedVertices is how many vertices are quicker to scan than to index.
const scannedVertices = 12

func (g *graph) reset() {
	g.size, g.index, g.fresh, g.exits, g.mayWait = 0, nil, g.fresh[:0], g.exits[:0], false
}

func (g *graph) find(state machine.Thread) *vertex {
	if g.index != nil {
		return g.index[state]
	}
	for _, v := range g.vertices[:g.size] {
		if v.state == state {
			return v
		}
	}
	return nil
}

// enter adds a path to a state. op is its operation, or nil if nobody has asked yet.
func (g *graph) enter(l local, op *machine.Op) *vertex {
	v := g.find(l.state)
	if v != nil {
		g.merge(v, l.readings)
		return v
	}
	if g.size == len(g.vertices) {
		g.vertices = append(g.vertices, &vertex{})
	}
	v = g.vertices[g.size]
	v.local, v.loads, v.updates, v.expanded, v.changed, v.visit = l, v.loads[:0], v.updates[:0], false, false, unvisited
	if op != nil {
		v.op = *op
	} else {
		l.state.LoadOp(&v.op)
	}
	if g.size++; g.index != nil {
		g.index[l.state] = v
	} else if g.size > scannedVertices {
		g.index = map[machine.Thread]*vertex{}
		for _, each := range g.vertices[:g.size] {
			g.index[each.state] = each
		}
	}
	if g.run.Polls(v.state, &v.op) || g.deferredAs(&v.op) != nil {
		g.fresh = append(g.fresh, v)
	} else {
		g.exits = append(g.exits, v)
	}
	return v
}

func (g *graph) merge(v *vertex, readings []reading) {
	var weakened bool
	if v.readings, weakened = either(v.readings, readings); weakened && v.expanded && !v.changed {
		v.changed, g.changed = true, append(g.changed, v)
	}
}

// either returns what holds after one path or another, and whether that is less than a.
func either(a, b []reading) (both []reading, weakened bool) {
	for i, r := range a {
		at := slices.IndexFunc(b, func(other reading) bool { return other.cell == r.cell })
		wider := true
		if at >= 0 {
			r.sources, wider = union(r.sources, b[at].sources)
			r.manner, r.since = r.manner.weaker(b[at].manner), min(r.since, b[at].since)
			wider = wider || r.manner != a[i].manner || r.since != a[i].since
		}
		if wider && !weakened {
			both, weakened = slices.Clone(a[:i]), true
		}
		if weakened && at >= 0 {
			both = append(both, r)
		}
	}
	if !weakened {
		return a, false
	}
	return both, true
}

func union(a, b []source) (both []source, wider bool) {
	if !slices.ContainsFunc(b, func(s source) bool {
		at, found := indexOfSet(a, s)
		return !found || s.least.atLeast(a[at].least) != s.least
	}) {
		return a, false
	}
	both = append(make([]source, 0, len(a)+len(b)), a...)
	for _, s := range b {
		both = include(both, s)
	}
	return both, true
}

// include adds a source to a list, in place.
func include(sources []source, s source) []source {
	at, found := indexOfSet(sources, s)
	if !found {
		return slices.Insert(sources, at, s)
	}
	least := &sources[at].least
	*least = masses{min(s.least[0], least[0]), min(s.least[1], least[1])}
	return sources
}

func indexOfSet(sources []source, s source) (at int, found bool) {
	return slices.BinarySearchFunc(sources, s.set, func(a source, set int32) int { return cmp.Compare(a.set, set) })
}

type visit uint8

const (
	unvisited visit = iota
	visiting
	visited
)
