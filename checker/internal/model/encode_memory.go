package model

import "slices"

// The bits that describe a write in a key. Its scope takes the two above them.
const (
	signalBit = iota
	chainedBit
	plainBit
	locatedBit
	narrowCarryBit
	scopeShift
)

// bare reports whether the cell is only a value that everyone knows.
func (e *Encoder) bare(c *cell) bool {
	w := &c.writes[0]
	return len(c.writes) == 1 && !slices.ContainsFunc(c.releases, e.holds) &&
		w.event == noEvent && w.carried.wide.empty() && !e.carriesNarrow(w)
}

func (e *Encoder) holds(r release) bool { return !r.view.empty() && !e.s.threads[r.thread].returned }

func (e *Encoder) carriesNarrow(w *write) bool {
	return w.carried.narrow != nil && slices.ContainsFunc(w.carried.narrow, e.stands)
}

func (e *Encoder) cells() {
	previous := -1
	for id := range e.s.cells {
		c := &e.s.cells[id]
		if len(c.writes) == 0 {
			continue
		}
		if len(e.s.events) > 0 && !e.bare(c) || len(c.writes) > 1 {
			e.number((id-previous)<<1 | 1)
			e.sequence(c)
		} else if value := c.writes[0].value; value != c.initial || c.filled {
			e.number((id - previous) << 1)
			e.value(value)
		} else {
			continue
		}
		previous = id
	}
	e.number(0)
	if e.Labels != nil {
		e.labelWrites()
	}
}

func (e *Encoder) labelWrites() {
	e.label(int32(len(e.s.cells)))
	for id := range e.s.cells {
		for _, w := range e.s.cell(e.s.program.CellByID(int32(id))).writes {
			e.label(w.step)
		}
	}
}

func (e *Encoder) sequence(c *cell) {
	e.number(len(c.writes)<<1 | bit(c.filled, 0))
	for i := range c.writes {
		w := &c.writes[i]
		e.value(w.value)
		e.event(w.event)
		var kind int
		if w.event != noEvent { // otherwise it is after nobody's floor, and has none before it
			kind = bit(w.signal, signalBit) | bit(w.chained, chainedBit) | bit(w.by.plain, plainBit) |
				bit(!w.by.isTransfer(), locatedBit) | int(w.by.scope)<<scopeShift
		}
		narrow := e.carriesNarrow(w)
		e.number(kind | bit(narrow, narrowCarryBit))
		if kind>>locatedBit&1 != 0 {
			e.location(w.by.location)
		}
		if e.view(&w.carried.wide); narrow {
			e.scopedViews(w.carried.narrow)
		}
	}
	releases := c.releases
	order := e.sorted(len(releases),
		func(i int32) bool { return e.holds(releases[i]) },
		func(a, b int32) int { return int(e.threadAt[releases[a].thread] - e.threadAt[releases[b].thread]) })
	e.number(len(order))
	for _, i := range order {
		e.number(int(e.threadAt[releases[i].thread])<<2 | int(releases[i].scope))
		e.view(&releases[i].view)
	}
}

func (e *Encoder) buffers() {
	previous := -1
	for id, segments := range e.s.buffers {
		if len(segments) == 0 {
			continue
		}
		e.number(id - previous)
		e.number(len(segments))
		previous = id
		var at int64
		for i := range segments {
			cells, g := &segments[i], &segments[i].Value
			e.number(int(cells.Start - at))
			e.number(int(cells.End - cells.Start))
			at = cells.End
			if e.number(int(g.storer-otherNode)<<4 | bit(g.fed, 3) | bit(g.generic, 2) | bit(g.consumed, 1) | bit(g.written, 0)); g.written {
				e.value(g.value)
			}
			e.event(g.write)
			e.view(&g.reads)
			e.view(&g.sendings)
			e.reads = e.reads.join(g.reads).join(g.sendings)
		}
	}
	e.number(0)
}

// shared writes what belongs to no agent and no array.
func (e *Encoder) shared() {
	s := e.s
	e.scopedViews(s.fenceFloors)
	if s.program.Protocol.Object == nil {
		return
	}
	e.view(&s.observed)
	e.number(len(s.history))
	for i, h := range s.history {
		e.index(h.Call.ID)
		switch {
		case !h.Call.Begin:
			e.number(h.Operation)
		case h.Thread != none && s.openCall(h.Thread) == i:
			e.index(e.threadAt[h.Thread])
		default:
			e.index(none)
		}
	}
}
