package model

import "github.com/fencepost/fencepost/checker/internal/machine"

// This file has both directions of the part of a key that is left out where the state's hopper is empty.

func (e *Encoder) copy(x *transfer) {
	e.index(e.blockAt[x.block])
	if x.issuer == none || e.s.threads[x.issuer].returned {
		e.index(none)
		e.index(0)
		return
	}
	e.index(e.threadAt[x.issuer])
	e.index(x.commits)
}

func (e *Encoder) hopper() {
	s := e.s
	if s.lacksHopper() {
		return
	}
	start, slot := len(e.body), e.slot
	for id := range s.mbarriers {
		if m := &s.mbarriers[id]; m.count > 0 && !m.isAsDeclared(s.program.MbarrierByID(int32(id))) {
			e.index(int32(id))
			e.mbarrier(m)
		}
	}
	e.index(none)
	for id := range s.memories {
		if m := &s.memories[id]; !m.visits.empty() {
			e.index(int32(id))
			e.view(&m.visits)
		}
	}
	e.index(none)
	blockAt := func(i int32) int32 { return e.blockAt[s.gatherings[i].block] }
	for _, i := range e.sorted(len(s.gatherings), func(i int32) bool { return blockAt(i) != none }, func(a, b int32) int { return int(blockAt(a) - blockAt(b)) }) {
		g := &s.gatherings[i]
		e.index(blockAt(i))
		e.number(bit(g.completed, 0))
		e.event(g.started)
		e.tidings(&g.open)
		e.view(&g.ended)
	}
	e.index(none)
	for _, views := range s.byThread() {
		e.threadViews(*views)
	}
	if e.slot == slot { // there was nothing to say after all
		e.body = e.body[:start]
	}
}

func (e *Encoder) threadViews(views threadViews) {
	threadAt := func(i int32) int32 { return e.threadAt[views[i].thread] }
	for _, i := range e.sorted(len(views), func(int32) bool { return true }, func(a, b int32) int { return int(threadAt(a) - threadAt(b)) }) {
		e.index(threadAt(i))
		e.view(&views[i].view)
	}
	e.index(none)
}

func (m *mbarrier) isAsDeclared(at *machine.Mbarrier) bool {
	return m.count == at.Count && m.dropped == 0 && m.pending == m.count && m.balance == 0 && !m.odd && !m.unseen && m.init == noEvent &&
		m.open == tidings{} && m.ended == tidings{}
}

func (e *Encoder) mbarrier(m *mbarrier) {
	e.value(m.count)
	e.value(m.dropped)
	e.value(m.pending)
	e.value(m.balance)
	e.number(bit(m.odd, 0) | bit(m.unseen, 1))
	e.event(m.init)
	e.tidings(&m.open)
	e.tidings(&m.ended)
}

func (e *Encoder) tidings(t *tidings) {
	e.view(&t.near)
	e.view(&t.far)
}

func (d *Decoder) hopper() {
	s := d.s
	if d.at == len(d.key) {
		return
	}
	for id := d.index(); id != none; id = d.index() {
		at := s.program.MbarrierByID(id)
		m := s.touchMbarrier(at)
		m.count, m.dropped, m.pending, m.balance = d.value(), d.value(), d.value(), d.value()
		n := d.number()
		m.odd, m.unseen, m.init = n&1 != 0, n&2 != 0, d.event()
		s.noteInit(m.init, at.Copy.PE)
		d.tidings(&m.open)
		d.tidings(&m.ended)
	}
	for id := d.index(); id != none; id = d.index() {
		d.view(&s.touchSharedMemory(id).visits)
	}
	for block := d.index(); block != none; block = d.index() {
		g := gathering{block: block, completed: d.number() != 0, started: d.event()}
		d.tidings(&g.open)
		d.view(&g.ended)
		s.gatherings = append(s.gatherings, g)
	}
	for _, views := range s.byThread() {
		for thread := d.index(); thread != none; thread = d.index() {
			*views = append(*views, threadView{thread: thread})
			d.view(&(*views)[len(*views)-1].view)
		}
	}
}

func (d *Decoder) tidings(t *tidings) {
	d.view(&t.near)
	d.view(&t.far)
}
