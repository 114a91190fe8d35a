package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
	"github.com/fencepost/fencepost/protocol"
)

// This file finds the threads of a compiled kernel that take a step, among those of its cohort.

const warpSize = 32

// threadsOf returns those that take an event, or that issued the transfer which does. The caller must not change them.
func (t *teller) threadsOf(event int) []int {
	e := &t.Events[event]
	all := t.spots.of(e.Node).Threads
	if all == nil {
		all = t.names.Threads(e.Agent)
	}
	if len(all) == 1 || e.Node.Op.IsCopy() {
		return all
	}
	var touching []int
	read, written := ranges(e)
	for _, touch := range slices.Concat(t.touches(event, read, false), t.touches(event, written, true)) {
		touching = append(touching, touch.Thread)
	}
	if touching == nil {
		return all
	}
	return touching
}

// touches returns what each thread of an event's cohort reads or writes of a span. It is nil if they all do all of it.
func (t *teller) touches(event int, span machine.Span, writes bool) (touches []protocol.Touch) {
	if span.Len == 0 {
		return nil
	}
	start, end := bytesOf(span)
	for _, touch := range t.Events[event].Node.Thread.Touches() {
		if touch.Writes == writes && touch.Start < end && start < touch.End {
			touches = append(touches, touch)
		}
	}
	return touches
}

// who names the thread that took a step, or that issued the transfer which did. Of a cohort it names those that take part,
// or the one that a race has been traced to.
func (t *teller) who(event int) string {
	thread := t.thread(event)
	if !t.names.IsCohort(thread) {
		return thread.String()
	}
	return cohorts.NameAs(thread, t.blamedThreads(event))
}

func (t *teller) blamedThreads(event int) []int {
	if thread, found := t.racers[t.Issue(event)]; found {
		return []int{thread}
	}
	return t.threadsOf(event)
}

// inOneWarp reports whether the threads of two events of one block are lanes of the same warp.
func (t *teller) inOneWarp(first, second int) bool {
	threads := slices.Concat(t.blamedThreads(first), t.blamedThreads(second))
	return len(threads) > 0 && slices.Min(threads)/warpSize == slices.Max(threads)/warpSize
}

// findRacers picks a thread on each side of a race, and returns what each of the two accesses.
func (t *teller) findRacers() (spans [2]machine.Span) {
	v := t.Violation
	events, writes := [2]int{v.Other, t.last()}, [2]bool{v.OtherWrites, v.Writes}
	var sides [2][]protocol.Touch
	const everyThread = -1
	for side, event := range events {
		read, written := ranges(&t.Events[event])
		if spans[side] = read; writes[side] {
			spans[side] = written
		}
		if sides[side] = t.touches(event, v.Span, writes[side]); sides[side] == nil {
			start, end := bytesOf(v.Span)
			sides[side] = []protocol.Touch{{Thread: everyThread, Start: start, End: end}}
		}
	}
	pair, found := overlapping(sides[0], sides[1])
	for side, touch := range pair {
		if found && touch.Thread != everyThread {
			t.racers[t.Issue(events[side])], spans[side] = touch.Thread, v.Span.InBytes(touch.Start, touch.End)
		}
	}
	return spans
}

// overlapping finds the touches that meet at the lowest byte.
func overlapping(first, second []protocol.Touch) (pair [2]protocol.Touch, found bool) {
	for _, a := range first {
		for _, b := range second {
			if start := max(a.Start, b.Start); start < min(a.End, b.End) && (!found || start < max(pair[0].Start, pair[1].Start)) {
				pair, found = [2]protocol.Touch{a, b}, true
			}
		}
	}
	return pair, found
}

// readBy returns what an event read, but for what only other threads of its cohort than the given one did.
func (t *teller) readBy(event, thread int) (own []model.Stretch) {
	if !t.names.IsCohort(t.Events[event].Agent) {
		return t.read[event]
	}
	if !slices.Contains(t.threadsOf(event), thread) {
		return nil
	}
	touches := t.Events[event].Node.Thread.Touches()
	at := slices.IndexFunc(touches, func(touch protocol.Touch) bool { return touch.Thread == thread })
	if at < 0 {
		return t.read[event]
	}
	for _, s := range t.read[event] {
		size := cellBytes(s.Span)
		start, end := max(s.Span.Start, touches[at].Start/size), min(s.Span.End(), (touches[at].End+size-1)/size)
		if s.Span.Start, s.Span.Len = start, end-start; start < end {
			own = append(own, s)
		}
	}
	return own
}

// listAgents names agents in a list of prose.
func (t *teller) listAgents(agents []model.Agent) string {
	var compiled, others []model.Agent
	for _, a := range agents {
		if t.names.IsCohort(a) {
			compiled = append(compiled, a)
		} else {
			others = append(others, a)
		}
	}
	return list(append(joinAgents(others), t.names.Join(compiled)...))
}
