package run

import (
	"slices"

	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has the two places where an early kernel (K6) could tell a cohort from its threads.

// mayTrigger is asked before launch_dependents. The first thread to call that lets the next kernel start, which could then write
// flags that the others have yet to read. A proof allows for that in a bundle.
func (m *machine) mayTrigger(s *strand) bool {
	return m.bundled || !slices.ContainsFunc(m.log.shelves, m.readsFlags) || m.alone(s)
}

// readsFlags reports whether a shelf has a read of global flags.
func (m *machine) readsFlags(of shelf) bool {
	place, found := m.nearest(of.base)
	isFlags := func(h hull) bool {
		return m.layout.CountsOnFlags(place.At(of.base+uint64(h.start), h.end-h.start, heap.U8))
	}
	if !found || of.writes || windowOf(of.base) == lower.SharedWindow {
		return false
	}
	for list := of.newest; list.number != 0 && isFlags(list.hull); {
		e := m.entryAt(list.number)
		if slices.ContainsFunc(m.accessesOf(&e), func(a threadAccess) bool { return isFlags(a.hull) }) {
			return true
		}
		list = e.older
	}
	return false
}

// mayReadInvariant is asked before ld.global.nc, which knows what its thread knew at dependency_sync (X5). Of the cohort's writes
// between its last barrier and that, the thread knew only its own.
func (m *machine) mayReadInvariant(s *strand, spans []span) bool {
	for _, written := range m.log.unshared {
		for _, p := range spans {
			read := hull{int64(p.start - p.Base), int64(p.end - p.Base)}
			for list := written.newest; heap.MayAlias(written.base, p.Base) && list.number != 0 && list.meets(read); {
				e := m.entryAt(list.number)
				if e.meets(read) {
					return m.alone(s)
				}
				list = e.older
			}
		}
	}
	return true
}
