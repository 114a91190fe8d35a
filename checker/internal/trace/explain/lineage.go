package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// In a long run a wrong value may pass through many threads before a check finds it, so the steps nearest the check say little.
// This file follows values back, to a load that went on without the write that was meant for it.

// hastyRead is such a load. path has the reads and writes by which its value may have come to the check.
type hastyRead struct {
	read, missed int
	path         []int
}

// mostOfPath bounds the steps of a path that are shown.
const mostOfPath = 16

// findHastyRead returns the nearest one behind the failure, or nil. odd is what oddWriters gives. A run that is shown whole needs none.
func (t *teller) findHastyRead(odd []int) *hastyRead {
	if t.Violation.Verdict != protocol.Assertion || t.countRows() <= mostRows || !t.trace.Compiled && !t.hasCrowd() {
		return nil
	}
	unread, via, queue := t.unreadWrites(), map[int]int{}, []int{t.last()}
	if len(odd) > 1 { // the last is the read, which has the right values too
		queue = slices.DeleteFunc(slices.Clone(odd[:len(odd)-1]), func(event int) bool { return event < 0 })
	}
	previous := t.previousSteps()
	for _, event := range queue {
		via[event] = -1
	}
	for next := 0; next < len(queue); next++ {
		event := queue[next]
		e := &t.Events[event]
		if missed, has := unread[written{e.Cell, e.Source}]; has && t.wouldDiffer(event, missed) {
			return &hastyRead{event, missed, t.pathFrom(event, via)}
		}
		for _, cause := range append(t.writersFor(event), previous[event]) {
			if _, seen := via[int(cause)]; !seen && cause >= 0 {
				via[int(cause)], queue = event, append(queue, int(cause))
			}
		}
	}
	return nil
}

// writersFor lists the events whose values an event has read.
func (t *teller) writersFor(event int) []int32 {
	e := &t.Events[event]
	if e.Cell != nil && e.Node.Op.Reads {
		return []int32{e.Source}
	}
	read, _ := ranges(e)
	return slices.DeleteFunc(slices.Clone(t.Causes(event)), func(cause int32) bool {
		_, wrote := ranges(&t.Events[cause])
		return e.Cell != nil || !read.Overlaps(wrote)
	})
}

// written is a value of a cell, by the event that wrote it, or -1.
type written struct {
	cell *machine.Cell
	by   int32
}

// unreadWrites has, for a value, the strong store that replaced it, if nothing read that.
func (t *teller) unreadWrites() map[written]int {
	unread, wasRead := map[written]int{}, map[int32]bool{}
	for i := range t.Events {
		if e := &t.Events[i]; e.Cell != nil && e.Node.Op.Reads {
			wasRead[e.Source] = true
		}
	}
	for i := range t.Events {
		if e := &t.Events[i]; e.Writes && e.Node.Op.IsAtomic() && e.Node.Op.Modify == ops.Set && !e.Node.Op.Plain && !wasRead[int32(i)] {
			unread[written{e.Cell, e.Source}] = i
		}
	}
	return unread
}

// wouldDiffer reports whether a load keeps its value, so that its thread would have gone on otherwise with that of a store.
func (t *teller) wouldDiffer(read, store int) bool {
	e := &t.Events[read]
	if !e.Node.Op.IsLoad() || e.Settles || e.Actor == t.Events[store].Actor {
		return false
	}
	actual, other := e.Node.Next(e.Value), e.Node.Next(t.Events[store].Node.Op.Value)
	return other != actual && other != e.Node && actual != e.Node && other.Op.Failure == nil
}

// pathFrom lists the two ends of each hand-over on the way from an event to where the search began. Of a long way it has the start.
func (t *teller) pathFrom(event int, via map[int]int) (path []int) {
	for ; via[event] >= 0 && len(path) < mostOfPath; event = via[event] {
		if next := via[event]; t.Events[next].Actor != t.Events[event].Actor {
			path = append(path, event, next)
		}
	}
	return path
}

func (h *hastyRead) events() []int {
	if h == nil {
		return nil
	}
	return append([]int{h.read, h.missed}, h.path...)
}

func (t *teller) noteHastyRead(h *hastyRead) {
	if h == nil {
		return
	}
	e := &t.Events[h.read]
	t.note(t.at(h.read), "On the way there, %s read %s = %s%s, %s, and went on with that.",
		t.who(h.read), seenFrom(e.Node, e.Cell.Span()), valueIn(e.Cell, e.Value), t.cite(h.read), t.provenance(int(e.Source)))
	t.detail(t.at(h.missed), "The next write there is %s, of %s, which nothing reads.", t.whose(h.missed), valueIn(e.Cell, t.Events[h.missed].Node.Op.Value))
}
