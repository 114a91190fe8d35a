// Package clock has vector clocks that share their unchanged parts, so that thousands of threads can each keep some.
package clock

import "slices"

const (
	leafBits  = 4
	leafSize  = 1 << leafBits
	innerBits = 3
	innerSize = 1 << innerBits
)

// Clock is an immutable map from slots to times. A nil Clock is all zeros. It is a tree, whose lowest nodes are twigs.
type Clock struct {
	twig     *twig
	children *[innerSize]*Clock
	// newest is no earlier than any of its times.
	newest int32
}

// twig has the latest time of each leaf beside it, so that a join need not visit the old ones.
type twig struct {
	leaves [innerSize]*leaf
	newest [innerSize]int32
}

// leaf is one cache line, with nothing for the collector to scan.
type leaf [leafSize]int32

// Point is the time of one slot.
type Point struct{ Slot, Time int32 }

// Space makes and combines the clocks over one set of slots. It is not safe for concurrent use.
type Space struct {
	// Oldest lets a join forget the parts of a clock whose times are all before it.
	Oldest int32
	// Forgotten counts the parts that joins have forgotten so.
	Forgotten int

	height int
	inputs []*Clock // a stack, with a frame for each level of a join
	// These have what joins have last made at each place. The lanes of a view often come to the same, and then share it.
	lastLeaves [places]*leaf
	lastNodes  [places]*Clock
}

const places = 64

// NewSpace returns a space for slots from 0 to slots-1.
func NewSpace(slots int) *Space {
	s := &Space{height: 1}
	for int(width(s.height)) < slots {
		s.height++
	}
	return s
}

// width is the number of slots under a node. A leaf has height 0.
func width(height int) int32 { return leafSize << (innerBits * height) }

// Time returns a slot's time.
func (s *Space) Time(c *Clock, slot int32) int32 {
	for height := s.height; height > 1 && c != nil; height-- {
		c = c.children[slot>>(leafBits+innerBits*(height-1))&(innerSize-1)]
	}
	if c == nil {
		return 0
	}
	if l := c.twig.leaves[slot>>leafBits&(innerSize-1)]; l != nil {
		return l[slot&(leafSize-1)]
	}
	return 0
}

// set gives the twig a leaf with these times, which is one of like if possible.
func (t *twig) set(i int, times *leaf, like ...*leaf) {
	if t.leaves[i], t.newest[i] = nil, slices.Max(times[:]); t.newest[i] > 0 {
		t.leaves[i] = times.among(like)
	}
}

// among returns the one of some leaves that has the same times, or else a copy.
func (l *leaf) among(like []*leaf) *leaf {
	for _, other := range like {
		if other != nil && *other == *l {
			return other
		}
	}
	return new(*l)
}

// times returns those of a leaf.
func (t *twig) times(i int) (times leaf) {
	if t.leaves[i] != nil {
		times = *t.leaves[i]
	}
	return times
}

// clock returns one with the twig's leaves, which is one of like if possible.
func (t *twig) clock(like ...*Clock) *Clock {
	for _, c := range like {
		if c != nil && c.twig != nil && c.twig.leaves == t.leaves {
			return c
		}
	}
	newest := slices.Max(t.newest[:])
	if newest == 0 {
		return nil
	}
	made := &struct {
		Clock
		twig twig
	}{Clock{newest: newest}, *t}
	made.Clock.twig = &made.twig
	return &made.Clock
}

// inner returns a clock with these children, which is one of like if possible.
func inner(children *[innerSize]*Clock, newest int32, like ...*Clock) *Clock {
	for _, c := range like {
		if c != nil && c.children != nil && *c.children == *children {
			return c
		}
	}
	if *children == [innerSize]*Clock{} {
		return nil
	}
	made := &struct {
		Clock
		children [innerSize]*Clock
	}{Clock{newest: newest}, *children}
	made.Clock.children = &made.children
	return &made.Clock
}

// Meet returns the earlier time of each slot.
func Meet(a, b *Clock) *Clock {
	switch {
	case a == nil || b == nil:
		return nil
	case a == b:
		return a
	case a.twig != nil:
		return meetTwigs(a, b)
	}
	var children [innerSize]*Clock
	for i := range children {
		children[i] = Meet(a.children[i], b.children[i])
	}
	return inner(&children, min(a.newest, b.newest), a, b)
}

func meetTwigs(a, b *Clock) *Clock {
	both := *a.twig
	for i, theirs := range b.twig.leaves {
		if ours := both.leaves[i]; ours != theirs {
			times, others := both.times(i), b.twig.times(i)
			for slot := range times {
				times[slot] = min(times[slot], others[slot])
			}
			both.set(i, &times, ours, theirs)
		}
	}
	return both.clock(a, b)
}

// Splice returns the times of inside for the slots from first to end-1, and those of outside for the rest.
func (s *Space) Splice(outside, inside *Clock, first, end int32) *Clock {
	return splice(s.height, outside, inside, first, end)
}

func splice(height int, outside, inside *Clock, first, end int32) *Clock {
	switch {
	case outside == inside || end <= 0 || first >= width(height):
		return outside
	case first <= 0 && end >= width(height):
		return inside
	case height == 1:
		return spliceTwigs(outside, inside, max(first, 0), min(end, width(1)))
	}
	var children [innerSize]*Clock
	for i := range children {
		skipped := int32(i) * width(height-1)
		children[i] = splice(height-1, outside.child(i), inside.child(i), first-skipped, end-skipped)
	}
	return inner(&children, max(inside.bound(), outside.bound()), inside, outside)
}

func spliceTwigs(outside, inside *Clock, first, end int32) *Clock {
	var made, from twig
	if outside != nil {
		made = *outside.twig
	}
	if inside != nil {
		from = *inside.twig
	}
	for i := int(first / leafSize); i*leafSize < int(end); i++ {
		times, others := made.times(i), from.times(i)
		low, high := max(int(first)-i*leafSize, 0), min(int(end)-i*leafSize, leafSize)
		copy(times[low:high], others[low:high])
		made.set(i, &times, from.leaves[i], made.leaves[i])
	}
	return made.clock(inside, outside)
}

func (c *Clock) child(i int) *Clock {
	if c == nil {
		return nil
	}
	return c.children[i]
}

func (c *Clock) bound() int32 {
	if c == nil {
		return 0
	}
	return c.newest
}
