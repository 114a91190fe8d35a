package run

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// To the engines a cohort is one thread, so they cannot see a race within it. It therefore logs its accesses since its
// last barrier, and is split if two of its threads conflict. The entries are in the draft's table, and go by their numbers.

type accessLog struct {
	shelves []shelf
	// meeting is the last one in a warp, or 0.
	meeting int64
	// flights are the accesses of cp.async that no wait has covered. Until then the engines see all their conflicts.
	flights []flight
	// unshared has the shelves of global writes as they were at the last dependency_sync.
	unshared []shelf
	// arrived is true if there has been no access since a releasing arrival at the cluster's barrier.
	arrived bool
	// waited is true if there has been a wait for an mbarrier, in a kernel that hearsFromNext.
	waited bool
	// repeats counts the accesses in a row that were in the log already, while the cohort is divided.
	repeats int64
	// repeated is true if the last access was. It is no part of the state.
	repeated bool
}

// shelf is the reads or the writes of one copy of a region.
type shelf struct {
	base   uint64
	writes bool
	newest link
}

// link leads to a list of entries, all of which lie within its hull.
type link struct {
	number int64
	hull
}

type hull struct{ start, end int64 }

func (h hull) meets(other hull) bool { return h.start < other.end && other.start < h.end }

// entry is one instruction's accesses to a copy.
type entry struct {
	older link
	hull
	size, meeting int64
	// offsets and threads are the codes of two columns, in the order of the offsets. The reads of a wgmma have neither: every
	// thread reads the whole hull.
	offsets, threads string
}

type flight struct {
	base   uint64
	writes bool
	entry  int64
	// commits counts those since its issue.
	commits int64
}

func (e *entry) code() []byte {
	code := appendNumbers(nil, e.older.number, e.older.start, e.older.end, e.start, e.end, e.size, e.meeting)
	return append(appendText(appendText(code, e.offsets), e.threads), 1) // the table would drop zeros at the end
}

func (m *machine) entryAt(number int64) (e entry) {
	code := reader(m.table.Bytes(number))
	e.older, e.hull = link{code.signed(), hull{code.signed(), code.signed()}}, hull{code.signed(), code.signed()}
	e.size, e.meeting, e.offsets, e.threads = code.signed(), code.signed(), code.text(), code.text()
	return e
}

func (l *accessLog) append(key []byte) []byte {
	key = appendNumbers(key, l.meeting, int64(truth(l.arrived).bits|truth(l.waited).bits<<1), l.repeats)
	key = appendNumbers(key, int64(len(l.shelves)), int64(len(l.unshared)), int64(len(l.flights)))
	for _, shelves := range [...][]shelf{l.shelves, l.unshared} {
		for _, s := range shelves {
			key = appendNumbers(key, int64(s.base), int64(truth(s.writes).bits), s.newest.number, s.newest.start, s.newest.end)
		}
	}
	for _, f := range l.flights {
		key = appendNumbers(key, int64(f.base), int64(truth(f.writes).bits), f.entry, f.commits)
	}
	return key
}

func (l *accessLog) read(key *reader) {
	var marks int64
	l.meeting, marks, l.repeats = key.signed(), key.signed(), key.signed()
	l.arrived, l.waited = marks&1 != 0, marks&2 != 0
	l.shelves, l.unshared, l.flights = make([]shelf, key.signed()), make([]shelf, key.signed()), make([]flight, key.signed())
	for _, shelves := range [...][]shelf{l.shelves, l.unshared} {
		for i := range shelves {
			shelves[i] = shelf{uint64(key.signed()), key.signed() != 0, link{key.signed(), hull{key.signed(), key.signed()}}}
		}
	}
	for i := range l.flights {
		l.flights[i] = flight{uint64(key.signed()), key.signed() != 0, key.signed(), key.signed()}
	}
}

// clear is for a meeting of the whole cohort that passes on views.
func (l *accessLog) clear() { *l = accessLog{flights: l.flights, unshared: l.unshared} }

// keepsLog is false once a conflict has been found, since the draft is then in doubt anyway.
func (m *machine) keepsLog() bool { return len(m.threads) > 1 && !m.facts.conflicts }

// entries yields one for each copy that some spans are in. A copy has one base here, however it was addressed.
func (m *machine) entries(s *strand, spans []span, size int64, yield func(base uint64, e entry) bool) bool {
	for len(spans) > 0 {
		base, touches := spans[0].Base, spans[0].touches[:0]
		for ; len(spans) > 0 && spans[0].Base == base; spans = spans[1:] {
			touches = touches[:len(touches)+len(spans[0].touches)] // they are parts of one list
		}
		offsets, threads := m.newScalars(len(touches)), m.newScalars(len(touches))
		for i, t := range touches {
			offsets[i], threads[i] = known(t.address-base), known(uint64(s.threads[t.lane]))
		}
		e := entry{size: size, meeting: m.log.meeting, offsets: m.codeOf(offsets), threads: m.codeOf(threads)}
		if e.hull = (hull{int64(offsets[0].bits), int64(offsets[len(touches)-1].bits) + size}); !yield(m.canonical(base), e) {
			return false
		}
	}
	return true
}

// logAccess reports whether the strand may go on.
func (m *machine) logAccess(s *strand, spans []span, size int64, writes bool) bool {
	const mostRepeats = 64
	if len(m.threads) == 1 {
		return true
	}
	m.log.repeats, m.log.repeated = m.log.repeats+1, true
	if !m.entries(s, spans, size, func(base uint64, e entry) bool {
		if !m.isSafe(s, spans, base, &e, writes) {
			return false
		}
		m.shelve(base, e, writes)
		return true
	}) {
		return false
	}
	if len(m.strands) == 1 {
		m.log.repeats = 0
	} else if m.log.repeats > mostRepeats { // it may be waiting for another strand, which would never get a turn
		m.splitByStrands()
	}
	return m.next == nil
}

// logWatched logs a read of each word that a library's wait is given. It may take a word for wider than it is.
func (m *machine) logWatched(s *strand, arguments []value) bool {
	for _, argument := range arguments {
		place, found := m.nearest(argument.bits)
		size := int64(8)
		for size > 0 && (!found || argument.bits%uint64(size) != 0 || !m.holds(&place, argument.bits, size)) {
			size /= 2
		}
		if size > 0 && !m.logAccess(s, m.spansOf(s, argument, size), size, false) {
			return false
		}
	}
	return true
}

// logFlight is logAccess for one side of a cp.async.
func (m *machine) logFlight(s *strand, spans []span, size int64, writes bool) bool {
	return !m.keepsLog() || m.entries(s, spans, size, func(base uint64, e entry) bool {
		m.log.flights = append(m.log.flights, flight{base, writes, m.table.Number(e.code()), 0})
		return m.isSafe(s, spans, base, &e, writes)
	})
}

func (m *machine) logOrder(in *lower.Instruction) {
	switch l := &m.log; in.Op { //nolint:exhaustive // the others leave the log as it is, which can only split more
	case ops.AsyncCommit:
		for i := range l.flights {
			l.flights[i].commits++
		}
	case ops.AsyncWait:
		l.flights = slices.DeleteFunc(l.flights, func(f flight) bool {
			if e := m.entryAt(f.entry); f.commits > in.Offset {
				e.meeting = l.meeting
				m.shelve(f.base, e, f.writes)
			}
			return f.commits > in.Offset
		})
	case ops.DependencySync:
		l.unshared = slices.DeleteFunc(slices.Clone(l.shelves), func(s shelf) bool { return !s.writes || windowOf(s.base) == lower.SharedWindow })
	case ops.ClusterArrive:
		l.arrived = in.Order == protocol.Release
	case ops.ClusterWait:
		if l.arrived {
			l.clear()
		}
	default:
	}
}

// shelve adds an entry, unless it is among the last few. So a loop that repeats its accesses comes back to its state.
func (m *machine) shelve(base uint64, e entry, writes bool) {
	const recent = 8
	l := &m.log
	at := slices.IndexFunc(l.shelves, func(s shelf) bool { return s.base == base && s.writes == writes })
	if at < 0 {
		at, l.shelves = len(l.shelves), append(l.shelves, shelf{base, writes, link{hull: e.hull}})
	}
	newest := &l.shelves[at].newest
	l.arrived = false
	for i, list := 0, *newest; i < recent && list.number != 0 && list.meets(e.hull); i++ {
		old := m.entryAt(list.number)
		if list, old.older = old.older, (link{}); old == e || old.covers(&e) {
			return
		}
	}
	e.older, l.repeats, l.repeated = *newest, 0, false
	if newest.number != 0 && newest.meets(e.hull) {
		if last := m.entryAt(newest.number); last.growsBy(&e) {
			e = last
		}
	}
	*newest = link{m.table.Number(e.code()), hull{min(newest.start, e.start), max(newest.end, e.end)}}
}

// isSafe looks for two threads whose accesses conflict, and has them split off if there are.
func (m *machine) isSafe(s *strand, spans []span, base uint64, e *entry, writes bool) bool {
	if !m.keepsLog() {
		return true
	}
	for i := 0; i < len(spans) && writes; i++ {
		for j, t := range spans[i].touches[1:] {
			if before := spans[i].touches[j]; before.address == t.address {
				m.separate(s, s.threads[before.lane], s.threads[t.lane])
				return false
			}
		}
	}
	for _, shelf := range m.log.shelves {
		for list := shelf.newest; (writes || shelf.writes) && heap.MayAlias(shelf.base, base) && list.number != 0 && list.meets(e.hull); {
			old := m.entryAt(list.number)
			if first, second, conflict := m.conflictOf(&old, e); conflict {
				m.separate(s, first, second)
				return false
			}
			list = old.older
		}
	}
	return true
}

// conflictOf finds two threads that access the same bytes in two entries, of which one writes, with no meeting between.
func (m *machine) conflictOf(old, e *entry) (first, second uint16, conflict bool) {
	// A write has no two threads at one address, so neither has an access of the same form.
	if !old.meets(e.hull) || old.offsets == e.offsets && old.threads == e.threads && old.size == e.size || old.sharesRows(e) {
		return 0, 0, false
	}
	meetings, tilesDone := m.meetingsSince(old.meeting)
	if old.offsets == "" && tilesDone {
		return 0, 0, false
	}
	olds, news := m.accessesOf(old), m.accessesOf(e)
	for _, n := range news {
		for len(olds) > 0 && olds[0].end <= n.start {
			olds = olds[1:]
		}
		for _, o := range olds {
			if o.start >= n.end {
				break
			}
			if o.thread != n.thread && !slices.ContainsFunc(meetings, func(with []uint16) bool { return with[o.thread] != 0 && with[o.thread] == with[n.thread] }) {
				return o.thread, n.thread, true
			}
		}
	}
	return 0, 0, false
}

type threadAccess struct {
	hull
	thread uint16
}

func (m *machine) accessesOf(e *entry) []threadAccess {
	accesses := make([]threadAccess, 0, len(m.threads))
	if e.offsets == "" {
		for _, thread := range m.threads {
			accesses = append(accesses, threadAccess{e.hull, thread})
		}
		return accesses
	}
	threads := m.scalarsOf(e.threads)
	for i, offset := range m.scalarsOf(e.offsets) {
		accesses = append(accesses, threadAccess{hull{int64(offset.bits), int64(offset.bits) + e.size}, uint16(threads[i].bits)})
	}
	return accesses
}

// logMeeting notes that the threads of a strand have passed on their views, each to those of its warp with the same mask.
// Without a strand it notes the meeting of a warpgroup, which passes on only the reads of wgmma.
func (m *machine) logMeeting(s *strand, masks value) {
	l := &m.log
	if len(l.shelves) == 0 {
		return
	}
	var code []byte
	if s != nil {
		groups := m.newScalars(m.self.Threads)
		clear(groups)
		for lane, thread := range s.threads {
			mask := uint32(masks.at(lane).bits)
			groups[thread] = known(uint64(thread/warpSize*warpSize) + uint64(lowest(mask)) + 1)
		}
		code = appendColumn(nil, groups)
	}
	groups := m.table.Number(code)
	if last := reader(m.table.Bytes(l.meeting)); l.meeting != 0 && last.signed() == groups && !m.hasEntryAfter(l.meeting) {
		return
	}
	l.meeting = m.table.Number(append(appendNumbers(nil, groups, l.meeting), 1))
}

func (m *machine) hasEntryAfter(meeting int64) bool {
	return slices.ContainsFunc(m.log.shelves, func(s shelf) bool { return m.entryAt(s.newest.number).meeting == meeting })
}

// meetingsSince returns the different meetings after one, each as a number for every thread that is the same for those
// that met, and 0 for those that were not there.
func (m *machine) meetingsSince(first int64) (meetings [][]uint16, ofWarpgroup bool) {
	var seen []int64
	for number := m.log.meeting; number != first && number != 0; {
		code := reader(m.table.Bytes(number))
		groups := code.signed()
		if number = code.signed(); groups == 0 || slices.Contains(seen, groups) {
			ofWarpgroup = ofWarpgroup || groups == 0
			continue
		}
		with := make([]uint16, m.self.Threads)
		for thread, group := range readColumn(nil, reader(m.table.Bytes(groups))) {
			with[thread] = uint16(group.bits)
		}
		seen, meetings = append(seen, groups), append(meetings, with)
	}
	return meetings, ofWarpgroup
}
