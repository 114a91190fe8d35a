package prove

// scratch is memory for what a pass works out at one event, and has no use for at the next.
type scratch struct {
	counts   arena[int32]
	routes   arena[route]
	carriers []successor
}

func (s *scratch) reset() {
	s.counts.used, s.routes.used = 0, 0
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
