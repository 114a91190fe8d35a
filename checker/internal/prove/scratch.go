package prove

import "github.com/fencepost/fencepost/checker/internal/machine"

// scratch is memory for what a pass works out at one event, and has no use for at the next.
type scratch struct {
	counts arena[int32]
	shares arena[share]
	routes arena[route]
	// The lists of the first gainsUsed gains are in use. All keep their room.
	gains     [8]gain
	gainsUsed int

	// Each of these serves one function.
	op       machine.Op
	carriers []successor
	level    []*vertex
	frontier []*vertex
	values   []series
	sources  []source
	learnt   []snapshot
}

func (s *scratch) reset() {
	s.counts.used, s.shares.used, s.routes.used, s.gainsUsed = 0, 0, 0, 0
}

// gain returns an empty one.
func (s *scratch) gain() *gain {
	if s.gainsUsed == len(s.gains) {
		return &gain{}
	}
	l := &s.gains[s.gainsUsed]
	s.gainsUsed++
	l.causes, l.deliveries, l.floors = l.causes[:0], l.deliveries[:0], l.floors[:0]
	for scope := range scopes {
		l.offered[scope] = l.offered[scope][:0]
	}
	return l
}

type arena[T any] struct {
	items []T
	used  int
}

// largestArena bounds what an arena keeps. An event that needs more leaves the rest to the collector.
const largestArena = 1 << 16

// make returns a slice of zeros.
func (a *arena[T]) make(length int) []T {
	if length > largestArena {
		return make([]T, length)
	}
	if a.used+length > len(a.items) {
		a.items, a.used = make([]T, min(2*(a.used+length), largestArena)), 0
	}
	a.used += length
	made := a.items[a.used-length : a.used : a.used]
	clear(made)
	return made
}

func (a *arena[T]) clone(items []T) []T { return append(a.make(len(items))[:0], items...) }
