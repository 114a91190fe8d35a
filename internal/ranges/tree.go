package ranges

import (
	"math"
	"slices"
)

// Tree cuts the numbers from 0 up into ranges, and gives each a value. The zero Tree has one range, with the zero value.
// It is a B-tree that remembers where it was last used, so even reading it is not safe from two goroutines.
type Tree[T any] struct {
	root *node[T]
	// leaf and index are where the last search ended.
	leaf  *node[T]
	index int
}

// fanOut is the most entries that a node has.
const fanOut = 64

// node has a value for each of its starts if it is a leaf, and otherwise a child.
type node[T any] struct {
	starts   []int64
	values   []T
	children []*node[T]
	// end is where a leaf's last range ends.
	end int64
}

func (n *node[T]) indexOf(position int64) int {
	low, high := 0, len(n.starts)
	for low+1 < high {
		if middle := (low + high) / 2; n.starts[middle] <= position {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

func (n *node[T]) endOf(index int) int64 {
	if index+1 < len(n.starts) {
		return n.starts[index+1]
	}
	return n.end
}

// At returns the value of the range that holds a position, and where that range ends. The pointer is good until the next
// Split or Set.
func (t *Tree[T]) At(position int64) (value *T, end int64) {
	n := t.leaf
	if n == nil || position < n.starts[0] || position >= n.end {
		if t.root == nil {
			t.root = &node[T]{starts: []int64{0}, values: make([]T, 1), end: math.MaxInt64}
		}
		for n = t.root; n.children != nil; {
			n = n.children[n.indexOf(position)]
		}
		t.leaf, t.index = n, 0
	}
	if position < n.starts[t.index] || position >= n.endOf(t.index) {
		t.index = n.indexOf(position)
	}
	return &n.values[t.index], n.endOf(t.index)
}

// Split makes a range start at a position. Both parts have the old value.
func (t *Tree[T]) Split(position int64) {
	value, _ := t.At(position)
	n := t.leaf
	if n.starts[t.index] == position {
		return
	}
	t.index++
	n.starts, n.values = slices.Insert(n.starts, t.index, position), slices.Insert(n.values, t.index, *value)
	if len(n.starts) < fanOut {
		return
	}
	t.leaf = nil
	if upper := t.root.divide(position); upper != nil {
		t.root = &node[T]{starts: []int64{0, upper.starts[0]}, children: []*node[T]{t.root, upper}}
	}
}

// divide halves the full nodes on the way to a position, and returns the upper half of n if that was one.
func (n *node[T]) divide(position int64) (upper *node[T]) {
	if n.children != nil {
		i := n.indexOf(position)
		if half := n.children[i].divide(position); half != nil {
			n.starts, n.children = slices.Insert(n.starts, i+1, half.starts[0]), slices.Insert(n.children, i+1, half)
		}
	}
	if len(n.starts) < fanOut {
		return nil
	}
	upper = &node[T]{end: n.end}
	n.starts, upper.starts = halves(n.starts, position >= n.starts[fanOut/2])
	n.values, upper.values = halves(n.values, position >= upper.starts[0])
	n.children, upper.children = halves(n.children, position >= upper.starts[0])
	n.end = upper.starts[0]
	return upper
}

// halves leaves the spare room to the half that has just grown, since that is likely to grow again.
func halves[E any](full []E, upperGrows bool) (lower, upper []E) {
	switch {
	case full == nil:
		return nil, nil
	case upperGrows:
		lower = slices.Clone(full[:fanOut/2])
		return lower, slices.Delete(full, 0, fanOut/2)
	}
	upper = slices.Clone(full[fanOut/2:])
	return slices.Delete(full, fanOut/2, fanOut), upper
}

// Set makes the numbers from start up to end one range, with a value. There must be some.
func (t *Tree[T]) Set(start, end int64, value T) {
	t.Split(end)
	t.Split(start)
	held, stop := t.At(start)
	if *held = value; stop < end {
		t.leaf.end = max(t.leaf.end, end)
		t.root.remove(start+1, end)
	}
}

// remove takes out the ranges that start from first up to end. The node may be left empty.
func (n *node[T]) remove(first, end int64) {
	from, _ := slices.BinarySearch(n.starts, first)
	to, _ := slices.BinarySearch(n.starts, end)
	if n.children == nil {
		n.starts, n.values = slices.Delete(n.starts, from, to), slices.Delete(n.values, from, to)
		return
	}
	if from > 0 {
		n.children[from-1].remove(first, end)
	}
	if from < to {
		last := n.children[to-1]
		if last.remove(first, end); len(last.starts) > 0 {
			to--
			n.starts[to] = last.starts[0]
		}
	}
	n.starts, n.children = slices.Delete(n.starts, from, to), slices.Delete(n.children, from, to)
}
