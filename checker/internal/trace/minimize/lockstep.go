package minimize

import (
	"container/heap"

	"github.com/fencepost/fencepost/checker/internal/model"
)

// InLockstep returns the run in an order in which the events of each class come one after another, as far as their causes
// allow. classes gives each event the index of the first in its class.
func InLockstep(run *Run, classes []int32) *Run {
	for _, cautious := range []bool{false, true} {
		order := newLockstep(run.constraints(cautious), classes).order()
		if run.isAll(order) {
			break
		}
		schedule := make([]model.Step, len(order))
		for i, it := range order {
			schedule[i] = run.Events[it.event].Step
		}
		other, err := Follow(run.State.Program(), schedule)
		if err == nil && len(other.Events) == len(schedule) && other.Violation.Message == run.Violation.Message {
			return other
		}
	}
	return run
}

// lockstep sorts the classes by their constraints. Where those form a cycle, it takes a class in parts.
type lockstep struct {
	*constraints
	classes []int32
	// end is the first of the events that stay at the end.
	end int32
	// These two are by class: its events that are left, and how many constraints they have on events of other classes.
	left    [][]int32
	blocked []int32
	free    classHeap
	plan    plan
}

func newLockstep(c *constraints, classes []int32) *lockstep {
	events := c.run.Events
	l := &lockstep{constraints: c, classes: classes, end: int32(len(events)), left: make([][]int32, len(events)), blocked: make([]int32, len(events))}
	if !c.run.Hangs() {
		l.end--
	}
	for l.end > 0 && events[l.end-1].afterFinish() {
		l.end--
	}
	for event := range l.end {
		l.left[classes[event]] = append(l.left[classes[event]], event)
		for follower := range l.followers(event) {
			if classes[follower] != classes[event] {
				l.blocked[classes[follower]]++
			}
		}
	}
	for class := range l.end {
		if l.left[class] != nil && l.blocked[class] == 0 {
			l.free = append(l.free, class) // in order, and so a heap
		}
	}
	return l
}

func (l *lockstep) followers(event int32) func(yield func(int32) bool) {
	return func(yield func(int32) bool) {
		for at := l.firstLink[event]; at > 0; at = l.links[at-1].next {
			if follower := l.links[at-1].follower; follower < l.end && !yield(follower) {
				return
			}
		}
	}
}

const taken = -1

func (l *lockstep) order() plan {
	for earliest := int32(0); earliest < l.end; {
		switch {
		case l.waiting[earliest] == taken:
			earliest++
		case len(l.free) > 0:
			class, _ := heap.Pop(&l.free).(int32)
			l.take(class)
		default:
			l.take(l.classes[earliest])
		}
	}
	return l.run.where(l.plan, func(i int) bool { return i >= int(l.end) })
}

// take adds the events of a class that have nothing left to wait for.
func (l *lockstep) take(class int32) {
	later := l.left[class][:0]
	for _, event := range l.left[class] {
		if l.waiting[event] > 0 {
			later = append(later, event)
			continue
		}
		l.plan, l.waiting[event] = append(l.plan, item{event: event}), taken
		for follower := range l.followers(event) {
			l.waiting[follower]--
			if other := l.classes[follower]; other != class {
				if l.blocked[other]--; l.blocked[other] == 0 {
					heap.Push(&l.free, other)
				}
			}
		}
	}
	l.left[class] = later
}

type classHeap []int32

func (h *classHeap) Len() int           { return len(*h) }
func (h *classHeap) Less(i, j int) bool { return (*h)[i] < (*h)[j] }
func (h *classHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }

func (h *classHeap) Push(x any) {
	class, _ := x.(int32)
	*h = append(*h, class)
}

func (h *classHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
