// Package ranges has ordered maps from ranges of numbers to values: a Map, which is quick to copy, and a Tree, which is
// quick to change however large it is.
package ranges

import "slices"

// Map holds entries that are sorted and disjoint. It may have gaps.
type Map[T any] []Entry[T]

// Entry gives a value to the numbers from Start up to End.
type Entry[T any] struct {
	Start, End int64
	Value      T
}

// From returns the index of the first entry with a number at or after position.
func (m Map[T]) From(position int64) int {
	low, high := 0, len(m)
	for low < high {
		if middle := (low + high) / 2; m[middle].End > position {
			high = middle
		} else {
			low = middle + 1
		}
	}
	return low
}

// Overlapping returns the entries that share a number with a range.
func (m Map[T]) Overlapping(start, end int64) Map[T] {
	if start >= end {
		return nil
	}
	first := m.From(start)
	last := first
	for last < len(m) && m[last].Start < end {
		last++
	}
	return m[first:last]
}

// Carve splits entries at the bounds of a range and fills its gaps with blank. It returns the entries that then cover it.
func (m *Map[T]) Carve(start, end int64, blank T) (first, last int) {
	first = m.From(start)
	if first < len(*m) && (*m)[first].Start < start {
		m.split(first, start)
		first++
	}
	for last = first; start < end; last++ {
		switch {
		case last == len(*m):
			*m = append(*m, Entry[T]{start, end, blank})
		case (*m)[last].Start > start:
			*m = slices.Insert(*m, last, Entry[T]{start, min(end, (*m)[last].Start), blank})
		case (*m)[last].End > end:
			m.split(last, end)
		}
		start = (*m)[last].End
	}
	return first, last
}

func (m *Map[T]) split(i int, at int64) {
	*m = slices.Insert(*m, i, (*m)[i])
	(*m)[i].End, (*m)[i+1].Start = at, at
}
