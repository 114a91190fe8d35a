package prove

import "github.com/fencepost/fencepost/checker/internal/prove/record"

// slotRange is the slots from first to end-1.
type slotRange struct{ first, end int32 }

func (r slotRange) holds(slot int32) bool { return r.first <= slot && slot < r.end }

// layout gives each line of threads a slot in the clocks, so that a rank's host threads, then its device's, are together.
type layout struct {
	slots []int32 // by thread
	pes   []int32 // by slot
	sides [][2]slotRange
}

func side(device bool) int {
	if device {
		return 1
	}
	return 0
}

func newLayout(run *record.Run) *layout {
	l := &layout{slots: make([]int32, len(run.Threads))}
	l.sides = make([][2]slotRange, run.Program.World.PEs)
	for i, t := range run.Threads {
		if int(t.Founder) == i {
			l.sides[t.Name.PE][side(t.Name.Device)].end++
		}
	}
	var next int32
	for pe := range l.sides {
		for i, counted := range l.sides[pe] {
			l.sides[pe][i] = slotRange{next, next}
			next += counted.end
		}
	}
	l.pes = make([]int32, next)
	for i, t := range run.Threads {
		if int(t.Founder) != i {
			l.slots[i] = l.slots[t.Founder]
			continue
		}
		within := &l.sides[t.Name.PE][side(t.Name.Device)]
		l.slots[i], l.pes[within.end] = within.end, t.Name.PE
		within.end++
	}
	return l
}

func (l *layout) rankOf(slot int32) slotRange {
	both := l.sides[l.pes[slot]]
	return slotRange{both[0].first, both[1].end}
}
