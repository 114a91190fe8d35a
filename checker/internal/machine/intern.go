package machine

import (
	"sync"
	"sync/atomic"
)

// registry gives values dense IDs. Looking one up by its ID takes no lock.
type registry[V any] struct {
	mutex  sync.RWMutex
	values atomic.Pointer[[]*V]
}

// add must be called with the mutex held.
func (r *registry[V]) add(build func(id int32) *V) *V {
	var values []*V
	if old := r.values.Load(); old != nil {
		values = *old
	}
	value := build(int32(len(values)))
	values = append(values, value)
	r.values.Store(&values)
	return value
}

// fill returns the value in a slot, which it first makes if the slot is empty.
func (r *registry[V]) fill(slot *atomic.Pointer[V], build func(id int32) *V) *V {
	if value := slot.Load(); value != nil {
		return value
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if slot.Load() == nil {
		slot.Store(r.add(build))
	}
	return slot.Load()
}

func (r *registry[V]) at(id int32) *V { return (*r.values.Load())[id] }

func (r *registry[V]) count() int {
	if values := r.values.Load(); values != nil {
		return len(*values)
	}
	return 0
}

// interner keeps one value for each key.
type interner[K comparable, V any] struct {
	registry[V]
	byKey map[K]*V
}

func (in *interner[K, V]) find(key K) *V {
	in.mutex.RLock()
	defer in.mutex.RUnlock()
	return in.byKey[key]
}

func (in *interner[K, V]) get(key K, build func(id int32) *V) *V {
	if value := in.find(key); value != nil {
		return value
	}
	in.mutex.Lock()
	defer in.mutex.Unlock()
	if in.byKey == nil {
		in.byKey = map[K]*V{}
	}
	if in.byKey[key] == nil {
		in.byKey[key] = in.add(build)
	}
	return in.byKey[key]
}

const slotBits = 6

// slots is a sparse array of slots, kept as a trie. It takes no lock, and its zero value is empty.
type slots[V any] struct{ root atomic.Pointer[slotNode[V]] }

// slotNode has either leaves or children.
type slotNode[V any] struct {
	leaves   []atomic.Pointer[V]
	children []slots[V]
}

// at returns a slot. Every call must give the same size.
func (s *slots[V]) at(index, size int64) *atomic.Pointer[V] {
	shift := 0
	for (size-1)>>shift >= 1<<slotBits {
		shift += slotBits
	}
	for width := (size-1)>>shift + 1; ; shift, width = shift-slotBits, 1<<slotBits {
		switch {
		case s.root.Load() != nil:
		case shift == 0:
			s.root.CompareAndSwap(nil, &slotNode[V]{leaves: make([]atomic.Pointer[V], width)})
		default:
			s.root.CompareAndSwap(nil, &slotNode[V]{children: make([]slots[V], width)})
		}
		node, digit := s.root.Load(), index>>shift&(1<<slotBits-1)
		if shift == 0 {
			return &node.leaves[digit]
		}
		s = &node.children[digit]
	}
}
