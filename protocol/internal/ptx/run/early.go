package run

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has the two places where an early kernel (K6) could tell a cohort from its threads.

// mayTrigger is asked before launch_dependents. The first thread to call that lets the next kernel start, which could then get
// ahead of the others at their flags and mbarriers. A proof allows for that in a bundle.
func (m *machine) mayTrigger(s *strand) bool {
	return m.bundled || !m.log.waited && !slices.ContainsFunc(m.log.shelves, m.usesFlags) || m.alone(s)
}

// mayHearFromNext reports whether the kernel that this one lets start could change what it does in its shared memory.
func (k *Kernel) mayHearFromNext() bool {
	listens := func(in *lower.Instruction) bool {
		if in.Kind == lower.External {
			return k.externals[in.Target] != nil && k.externals[in.Target].Compute == nil
		}
		return in.Observes() && in.Kind != lower.Mbarrier && in.Space != lower.Shared || in.Kind == lower.MultimemSum
	}
	return k.code.Has(func(in *lower.Instruction) bool { return in.Op == ops.LaunchDependents }) && k.code.Has(listens)
}

// usesFlags reports whether a shelf has an access to flags that the next kernel could have an effect on.
func (m *machine) usesFlags(of shelf) bool {
	place, found := m.nearest(of.base)
	isFlags := func(h hull) bool {
		return m.layout.CountsOnFlags(place.At(of.base+uint64(h.start), h.end-h.start, heap.U8))
	}
	if !found || windowOf(of.base) == lower.SharedWindow && !m.kernel.hearsFromNext {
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
