package record

// store is a thread's write to the memory of a rank, which P1 may hold back.
type store struct {
	time   Time
	holder int32
}

// noteStore records that the last event is one.
func (r *recorder) noteStore(holder int32) {
	if !r.plan.Rehearsal {
		r.stores.add(store{r.Events.Last(), holder})
	}
}

// HasStores reports whether any thread makes a store.
func (r *Run) HasStores() bool { return r.stores.Last() > 0 }

// Route leads from one rank to another.
type Route struct{ From, To int32 }

// Storer is the stores that one line of threads makes to one rank.
type Storer struct {
	Founder int32
	Stores  []Time
}

// Storers lists the lines whose stores go by a route. Few programs need that, so the first call sorts the stores.
func (r *Run) Storers(route Route) []*Storer {
	if r.storers != nil {
		return r.storers[route]
	}
	type key struct{ founder, holder int32 }
	r.storers = map[Route][]*Storer{}
	lines := map[key]*Storer{}
	for i := range r.stores.Last() {
		s := r.stores.At(i + 1)
		t := r.Threads[r.Events.At(s.time).Thread]
		line := lines[key{t.Founder, s.holder}]
		if line == nil {
			line = &Storer{Founder: t.Founder}
			lines[key{t.Founder, s.holder}] = line
			r.storers[Route{t.Name.PE, s.holder}] = append(r.storers[Route{t.Name.PE, s.holder}], line)
		}
		line.Stores = append(line.Stores, s.time)
	}
	return r.storers[route]
}
