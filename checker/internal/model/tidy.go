package model

import "slices"

// Tidy removes from every view the events that nothing refers to any more, so that states which differ only in those
// get the same key. It loses nothing.
func (s *State) Tidy() {
	for _, segments := range s.buffers {
		for i := range segments {
			segments[i].Value.consumed = false
		}
	}
	referred := s.recorded()
	for i := range s.transfers {
		if x := &s.transfers[i]; !x.forgotten {
			referred = referred.with(x.issue)
		}
	}
	s.editViews(func(v view) view { return v.edit(keepAll, referred) })
}

// recorded masks the events that memory refers to.
func (s *State) recorded() view {
	var mask view
	for id := range s.cells {
		for i := range s.cells[id].writes {
			mask = mask.with(s.cells[id].writes[i].event)
		}
	}
	for _, segments := range s.buffers {
		for i := range segments {
			mask = mask.with(segments[i].Value.write).join(segments[i].Value.reads).join(segments[i].Value.sendings)
		}
	}
	for i := range s.mbarriers {
		mask = mask.with(s.mbarriers[i].init)
	}
	for i := range s.gatherings {
		if g := &s.gatherings[i]; !s.kernels[s.blocks[g.block].kernel].ended {
			mask = mask.with(g.started)
		}
	}
	return mask
}

// editViews changes every view that holds knowledge. Masks are left alone, and so are empty views.
func (s *State) editViews(change func(view) view) {
	edit := func(views ...*view) {
		for _, v := range views {
			if !v.empty() {
				*v = change(*v)
			}
		}
	}
	for i := range s.threads {
		t := &s.threads[i]
		if t.forgotten || t.returned && t.block != none {
			continue
		}
		edit(&t.view)
		for scope := range scopes {
			edit(&t.released[scope], &t.unacquired[scope])
		}
	}
	for i := range s.transfers {
		if x := &s.transfers[i]; !x.forgotten {
			edit(&x.view, &x.deferred)
		}
	}
	for i := range s.kernels {
		k := &s.kernels[i]
		edit(&k.waits.view, &k.before, &k.start, &k.end)
	}
	for i := range s.streams {
		st := &s.streams[i]
		edit(&st.waits.view, &st.start, &st.end)
	}
	for i := range s.meetings {
		edit(&s.meetings[i].view)
	}
	for id := range s.cells {
		c := &s.cells[id]
		for i := range c.writes {
			carried := &c.writes[i].carried
			if edit(&carried.wide); carried.narrow != nil {
				carried.narrow = editOffers(carried.narrow, change)
			}
		}
		for i := range c.releases {
			edit(&c.releases[i].view)
		}
	}
	for i := range s.mbarriers {
		m := &s.mbarriers[i]
		edit(&m.open.near, &m.open.far, &m.ended.near, &m.ended.far)
	}
	for i := range s.memories {
		edit(&s.memories[i].visits)
	}
	for i := range s.gatherings {
		g := &s.gatherings[i]
		edit(&g.open.near, &g.open.far, &g.ended)
	}
	for _, views := range s.byThread() {
		for i := range *views {
			edit(&(*views)[i].view)
		}
	}
	edit(&s.observed)
	for i := range s.fenceFloors {
		edit(&s.fenceFloors[i].view)
	}
}

// editOffers copies the list before it changes it, since writes share theirs.
func editOffers(offers []scopedView, change func(view) view) []scopedView {
	shared := true
	for i := range offers {
		if offers[i].view.empty() {
			continue
		}
		if changed := change(offers[i].view); changed != offers[i].view {
			if shared {
				offers, shared = slices.Clone(offers), false
			}
			offers[i].view = changed
		}
	}
	return offers
}

// foldPredecessors lets transfers learn now from the predecessors that are complete, so that they need not refer to
// them. One that has yet to read its source must not (T3), and keeps them from being forgotten.
func (s *State) foldPredecessors() (stillNeeded view) {
	for i := range s.transfers {
		x := &s.transfers[i]
		switch {
		case x.after.empty():
		case x.readsEarly():
			stillNeeded = stillNeeded.join(x.after)
		default:
			flying := s.ranks[x.name.PE].flying
			x.view = s.learnFrom(x.view, x.after.edit(dropKnown, flying))
			x.after = x.after.edit(keepKnown, flying)
		}
	}
	return stillNeeded
}
