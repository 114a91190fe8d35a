package prove

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/clock"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// lane is one kind of claim that a view makes. The comment beside each says what it means to hold time n for thread u.
// Every claim is a lower bound, true in all executions, so dropping one is always sound.
type lane uint8

const (
	caused  lane = iota // u has done its event n
	known               // all that u knew at n is known, except perhaps stores, and what puts have landed
	landed              // what u knew at n of puts' writes is known (P2)
	whole               // all that u knew at n is known, except perhaps what puts have landed
	stores              // u's stores up to n are known
	flushed             // they are known to have been flushed (P1)
	fenced              // they are known to precede a fence() (P1)
	marked              // u's transfers up to n are known to precede a fence() (T4)
	lanes
)

// followsThread reports whether a thread's own entry in the lane is simply how far it has got.
func (l lane) followsThread() bool { return l <= stores }

// laneSet has a bit for each lane.
type laneSet uint8

func (s laneSet) has(l lane) bool { return s>>l&1 != 0 }

// ownLanes are those that follow a thread.
const ownLanes laneSet = 1<<(stores+1) - 1

// view is immutable. Threads that have met share its clocks, and what one of them has learnt since is a few points.
type view struct {
	*clocks
	// points ascend by slot, and no two of one slot share a lane.
	points []point
}

// clocks has one for each lane. number tells it from the others of its pass.
type clocks struct {
	byLane [lanes]*clock.Clock
	number uint32
}

// point is the time of one slot, in some lanes.
type point struct {
	slot, at int32
	lanes    laneSet
}

// mostPoints is how many a view keeps out of its clocks.
const mostPoints = 12

var emptyView = &view{clocks: &clocks{}}

// uses reports whether the view claims anything in a lane.
func (v *view) uses(l lane) bool {
	return v.byLane[l] != nil || slices.ContainsFunc(v.points, func(p point) bool { return p.lanes.has(l) })
}

// portion says how much of a view passes on.
type portion uint8

const (
	everything    portion = iota
	lessUnflushed         // what P1 lets through
	lessCauses            // the same, but with no claim about what has happened
	lessLandings          // what P2 lets through
	onlyCauses
	onlyFences // what is known to precede a fence()
)

var lanesOfPortion = [...]laneSet{
	everything:    1<<lanes - 1,
	lessUnflushed: 1<<lanes - 1 - 1<<whole - 1<<fenced,
	lessCauses:    1<<lanes - 1 - 1<<whole - 1<<fenced - 1<<caused,
	lessLandings:  1<<lanes - 1 - 1<<landed,
	onlyCauses:    1 << caused,
	onlyFences:    1<<marked | 1<<fenced,
}

func (p portion) includes(l lane) bool { return lanesOfPortion[p].has(l) }

// holdsBack reports whether, of the stores of the snapshot's own rank, only the flushed ones pass on.
func (p portion) holdsBack() bool { return p == lessUnflushed || p == lessCauses }

// snapshot is the view of the thread in slot at its event at: base, and its own events. It costs nothing to make, and
// base changes only when the thread learns something. With at zero it is just base, and with no base it is nothing.
type snapshot struct {
	base     *view
	slot, at int32
	portion  portion
}

func (s snapshot) only(p portion) snapshot {
	s.portion = p
	return s
}

// views combines views.
type views struct {
	*layout
	space *clock.Space
	// holdsBack is false if P1 has nothing to hold back, which leaves the lanes about stores empty.
	holdsBack bool
	// filtersLandings is false if P2 has nothing to hold back, which leaves the lane landed empty.
	filtersLandings bool

	joiner
	// gathered is the points of the view that is being made, in any order.
	gathered []point
}

func (v *views) lanesInUse() laneSet {
	set := lanesOfPortion[everything]
	if !v.holdsBack {
		set &^= 1<<whole | 1<<stores | 1<<flushed | 1<<fenced
	}
	if !v.filtersLandings {
		set &^= 1 << landed
	}
	return set
}

// time returns an entry of a snapshot whose portion is everything.
func (v *views) time(s snapshot, l lane, slot int32) record.Time {
	if slot == s.slot && s.at != 0 && l.followsThread() {
		return s.at
	}
	time := v.space.Time(s.base.byLane[l], slot)
	for _, p := range s.base.points {
		if p.slot == slot && p.lanes.has(l) {
			return max(time, p.at)
		}
	}
	return time
}

// join returns all that the snapshots hold.
func (v *views) join(snapshots ...snapshot) *view {
	like, inUse := emptyView, v.lanesInUse()
	v.operands, v.gathered = v.operands[:0], v.gathered[:0]
	var last operand
	for _, s := range snapshots {
		if s.base == nil {
			continue
		}
		passes, own := lanesOfPortion[s.portion]&inUse, ownLanes
		var rank slotRange
		if s.portion.holdsBack() && v.holdsBack {
			rank, own = v.rankOf(s.slot), own&^(1<<stores)
		}
		if s.at != 0 {
			v.gathered = append(v.gathered, point{s.slot, s.at, own & passes})
		}
		o := operand{s.base.clocks, passes, rank}
		if s.base == like && last.covers(&o) {
			continue
		}
		like, last = s.base, o
		v.addOperand(o)
		for _, p := range s.base.points {
			if rank.holds(p.slot) {
				p.lanes = p.lanes&^(1<<stores) | p.lanes>>flushed&1<<stores
			}
			p.lanes &= passes
			v.gathered = append(v.gathered, p)
		}
	}
	return v.withGathered(like)
}

// withGathered returns the view that the operands and the gathered points make up, which is like if possible.
func (v *views) withGathered(like *view) *view {
	points := merged(v.gathered)
	if len(points) > 2*mostPoints {
		return &view{clocks: v.joinClocks(points)}
	}
	joined := v.recallOrJoin()
	if len(points) > mostPoints {
		points = slices.DeleteFunc(points, func(p point) bool { return v.reaches(joined, p) })
	}
	if len(points) > mostPoints {
		return v.folded(&view{joined, points})
	}
	if joined == like.clocks && slices.Equal(points, like.points) {
		return like
	}
	return &view{joined, append([]point(nil), points...)}
}

// reaches reports whether clocks hold all that a point does.
func (v *views) reaches(c *clocks, p point) bool {
	for l := range lanes {
		if p.lanes.has(l) && v.space.Time(c.byLane[l], p.slot) < p.at {
			return false
		}
	}
	return true
}

// folded returns the view with its points in its clocks, which pays if many threads are to start from it.
func (v *views) folded(of *view) *view {
	if len(of.points) == 0 {
		return of
	}
	v.joinOnly(of.clocks)
	return &view{clocks: v.joinClocks(of.points)}
}

// merged sorts points in place, and keeps the latest time of each slot in each lane.
func merged(points []point) []point {
	sortPoints(points)
	kept := points[:0]
	var last point // with all the lanes that its slot has had
	for _, p := range points {
		if p.slot != last.slot {
			last = point{slot: p.slot}
		}
		switch p.lanes &^= last.lanes; {
		case p.lanes == 0:
			continue
		case p.at == last.at && last.lanes != 0:
			kept[len(kept)-1].lanes |= p.lanes
		default:
			kept = append(kept, p)
		}
		last.at, last.lanes = p.at, last.lanes|p.lanes
	}
	return kept
}

// order ascends by slot, and then descends by time.
func (p point) order() int64 { return int64(p.slot)<<32 - int64(p.at) }

// sortPoints inserts them one by one unless they are many, since most lists are a few short ones that are in order.
func sortPoints(points []point) {
	if len(points) > 4*mostPoints {
		slices.SortFunc(points, func(a, b point) int { return cmp.Compare(a.order(), b.order()) })
		return
	}
	for i := 1; i < len(points); i++ {
		p, at := points[i], i
		for order := p.order(); at > 0 && points[at-1].order() > order; at-- {
			points[at] = points[at-1]
		}
		points[at] = p
	}
}

// mark returns the snapshot's base, with one lane brought up to another for a range of threads that includes its own.
func (v *views) mark(s snapshot, to, from lane, within slotRange) *view {
	v.gathered = append(v.gathered[:0], s.base.points...)
	for i, p := range v.gathered {
		if within.holds(p.slot) && p.lanes.has(from) {
			v.gathered[i].lanes |= 1 << to
		}
	}
	if s.at != 0 {
		v.gathered = append(v.gathered, point{s.slot, s.at, 1 << to})
	}
	v.joinOnly(v.raised(s.base.clocks, to, from, within))
	return v.withGathered(s.base)
}

// flush returns the snapshot's base, with the stores of its rank that it knows flushed (P1).
func (v *views) flush(s snapshot) *view {
	if !v.holdsBack {
		return s.base
	}
	return v.mark(s, flushed, stores, v.rankOf(s.slot))
}

// meet returns what both lists of snapshots hold.
func (v *views) meet(a, b []snapshot) []snapshot {
	if len(a) == 0 || len(b) == 0 {
		return nil
	}
	both := [2]*view{v.join(a...), v.join(b...)}
	v.gathered = v.gathered[:0]
	for i, one := range both {
		for _, p := range one.points {
			for l := range lanes {
				if !p.lanes.has(l) {
					continue
				}
				if at := min(p.at, v.time(snapshot{base: both[1-i]}, l, p.slot)); at > 0 {
					v.gathered = append(v.gathered, point{p.slot, at, 1 << l})
				}
			}
		}
	}
	var common [lanes]*clock.Clock
	for l := range common {
		common[l] = clock.Meet(both[0].byLane[l], both[1].byLane[l])
	}
	if len(v.gathered) == 0 && common == emptyView.byLane {
		return nil
	}
	v.joinOnly(both[0].clocks)
	v.joinOnly(v.clocksOf(&common))
	return []snapshot{{base: v.withGathered(both[0])}}
}

// includes reports whether one list of snapshots holds all that another does.
func (v *views) includes(more, less []snapshot) bool {
	a, b := v.join(more...), v.join(less...)
	for _, p := range b.points {
		for l := range lanes {
			if p.lanes.has(l) && v.time(snapshot{base: a}, l, p.slot) < p.at {
				return false
			}
		}
	}
	covers := func(all *clocks) bool {
		for l, c := range b.byLane {
			if clock.Meet(c, all.byLane[l]) != c {
				return false
			}
		}
		return true
	}
	return covers(a.clocks) || covers(v.folded(a).clocks)
}
