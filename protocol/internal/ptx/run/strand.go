package run

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// strand is the threads of a cohort that are at one place in the code. A thread's *lane* is its index in the strand.
type strand struct {
	// threads has their numbers in the block, in order. The list is never changed.
	threads []uint16
	frames  []frame
	// local is their local memory, in words of eight bytes.
	local []value
	// apart keeps a strand that has just been divided from joining the other parts before it has moved.
	apart bool
	// waiting is true if it cannot go on without other strands.
	waiting bool
}

// frame is one call. Only its live registers mean anything.
type frame struct {
	*lower.Function
	pc        int32
	registers []value
}

func (s *strand) top() *frame { return &s.frames[len(s.frames)-1] }

func (f *frame) instruction() *lower.Instruction { return &f.Code[f.pc] }

// live lists the registers of a frame that matter. A caller is at its call, and goes on after it.
func (s *strand) live(depth int) []lower.Register {
	f := &s.frames[depth]
	if depth < len(s.frames)-1 {
		return f.Live(f.pc + 1)
	}
	return f.Live(f.pc)
}

// blankNextLoop is for a strand that will be taken to be at its next instruction, which may be a loop's first, before it has entered that.
func (s *strand) blankNextLoop() {
	f := s.top()
	for _, r := range f.SetOnEntry(f.pc, f.pc+1) {
		f.registers[r] = uniform(unknown)
	}
}

// comparePlaces orders strands by how far they are through the code. Running the first lets the paths of a branch join.
func comparePlaces(a, b *strand) int {
	for i := range min(len(a.frames), len(b.frames)) {
		if order := cmp.Or(cmp.Compare(a.frames[i].Index, b.frames[i].Index), cmp.Compare(a.frames[i].pc, b.frames[i].pc)); order != 0 {
			return order
		}
	}
	return cmp.Compare(len(a.frames), len(b.frames))
}

// derive returns a strand at the same place, with each of the values that matter made from the old one. The frame of a
// word of local memory is -1.
func (m *machine) derive(from *strand, threads []uint16, made func(old value, frame, index int) value) *strand {
	s := &strand{threads: threads, frames: slices.Clone(from.frames), local: make([]value, len(from.local))}
	for depth := range s.frames {
		f := &s.frames[depth]
		f.registers = m.newRegisters(f.Function)
		for _, r := range from.live(depth) {
			f.registers[r] = made(from.frames[depth].registers[r], depth, int(r))
		}
	}
	for i, word := range from.local {
		s.local[i] = made(word, -1, i)
	}
	return s
}

func (s *strand) valueAt(frame, index int) value {
	if frame < 0 {
		return s.local[index]
	}
	return s.frames[frame].registers[index]
}

func (m *machine) clone(s *strand) *strand {
	return m.derive(s, s.threads, func(old value, _, _ int) value { return old })
}

// divide replaces a strand with one for each scalar in a column.
func (m *machine) divide(s *strand, by value) {
	var parts [][]int
	numbers := map[scalar]int{}
	for lane, key := range m.expand(by).column.scalars {
		if _, seen := numbers[key]; !seen {
			numbers[key], parts = len(parts), append(parts, nil)
		}
		parts[numbers[key]] = append(parts[numbers[key]], lane)
	}
	for _, lanes := range parts {
		threads := make([]uint16, len(lanes))
		for i, lane := range lanes {
			threads[i] = s.threads[lane]
		}
		part := m.derive(s, threads, func(old value, _, _ int) value {
			if old.column == nil {
				return old
			}
			old = m.expand(old)
			return m.each(len(lanes), func(i int) scalar { return old.at(lanes[i]) })
		})
		part.apart = true
		m.strands = append(m.strands, part)
	}
	m.remove(s)
}

// join returns the strand that two at one place make.
func (m *machine) join(a, b *strand) *strand {
	threads := slices.Concat(a.threads, b.threads)
	slices.Sort(threads)
	joined := m.derive(a, threads, func(first value, frame, index int) value {
		second := b.valueAt(frame, index)
		if first.column == nil && first == second {
			return first
		}
		first, second = m.expand(first), m.expand(second)
		taken := 0 // of a's lanes
		return m.each(len(threads), func(lane int) scalar {
			if taken < len(a.threads) && a.threads[taken] == threads[lane] {
				taken++
				return first.at(taken - 1)
			}
			return second.at(lane - taken)
		})
	})
	m.discard(a)
	m.discard(b)
	return joined
}

func (m *machine) remove(s *strand) {
	m.strands = slices.DeleteFunc(m.strands, func(other *strand) bool { return other == s })
	m.discard(s)
}

// pick joins the strands that are at one place, and returns the first that can move, if any can.
func (m *machine) pick() *strand {
	if len(m.strands) > 1 {
		slices.SortFunc(m.strands, func(a, b *strand) int { return cmp.Or(comparePlaces(a, b), cmp.Compare(a.threads[0], b.threads[0])) })
	}
	for i := len(m.strands) - 1; i > 0; i-- {
		if a, b := m.strands[i-1], m.strands[i]; !a.apart && !b.apart && comparePlaces(a, b) == 0 {
			m.strands[i-1] = m.join(a, b)
			m.strands = slices.Delete(m.strands, i, i+1)
		}
	}
	for _, s := range m.strands {
		if !s.waiting {
			return s
		}
	}
	return nil
}
