package value

import (
	"hash/maphash"
	"math"
	"slices"
)

// index finds the keys of a large dict or set. It is an open-addressing table of entry numbers plus one.
type index struct {
	hashes []uint32 // of each entry
	table  []int32
}

var seed = maphash.MakeSeed()

func mix(h, word uint64) uint64 {
	h = (h ^ word) * 0x9e3779b97f4a7c15
	return h ^ h>>32
}

// hash refuses the values that cannot be keys, and agrees with Equal on the rest.
func (m *Meter) hash(v Value, depth int) uint64 {
	switch v.Kind() {
	case String, Bytes:
		m.Work(len(v.o.text) / 16)
		return maphash.String(seed, v.o.text)
	case Int, Float, BigInt:
		f := v.approximate()
		if f == 0 || math.IsNaN(f) {
			return 0
		}
		return mix(1, mix(0, math.Float64bits(f)))
	case Opaque:
		RefuseOpaque(v, "a key")
	case Tuple, Struct, Pack, TensorMap:
		m.Work(len(v.o.items))
		h := uint64(1)
		for _, item := range v.o.items {
			h = mix(h, m.hash(item, Descend(depth)))
		}
		return h
	case List, Dict, Set, Range:
		Misuse("unhashable type: %s", v.Type())
	case Function, Method:
		if m.HoldsOpaque(v) {
			RefuseOpaque(Any, "a key")
		}
	case Ref:
		return mix(mix(m.hash(v.o.items[refPeer], depth), uint64(v.n)), uint64(v.o.items[refArray].n))
	default:
	}
	return mix(2, uint64(v.n))
}

func (o *object) stride() int {
	if o.kind == Dict {
		return 2
	}
	return 1
}

// indexOf returns the index of a container, or nil if it is small enough to scan. Building one counts no steps,
// since a shared index may or may not be there already, and limits must not depend on that.
func (o *object) indexOf() *index {
	if o.count() <= fan {
		return nil
	}
	owner := o
	if o.seal != nil {
		owner = o.seal
	}
	x := owner.index.Load()
	if x == nil {
		x = &index{}
		for i := 0; i < o.count(); i += o.stride() {
			x.hashes = append(x.hashes, uint32(new(Meter).hash(o.at(i), 0)))
		}
		x.rebuild()
		owner.index.Store(x)
	}
	return x
}

func (x *index) rebuild() {
	size := 2 * fan
	for size < 3*len(x.hashes) {
		size *= 2
	}
	if len(x.table) == size {
		clear(x.table)
	} else {
		x.table = make([]int32, size)
	}
	for entry := range x.hashes {
		x.place(entry)
	}
}

func (x *index) place(entry int) {
	mask := uint32(len(x.table) - 1)
	i := x.hashes[entry] & mask
	for x.table[i] != 0 {
		i = (i + 1) & mask
	}
	x.table[i] = int32(entry + 1)
}

// find returns where key is among the items of a dict or a set, or -1, and the key's hash.
func (m *Meter) find(o *object, key Value) (at int, hash uint32) {
	hash = uint32(m.hash(key, 0))
	stride := o.stride()
	x := o.indexOf()
	if x == nil {
		items := Value{o: o}.Items()
		m.Work(len(items) / 4)
		for i := 0; i < len(items); i += stride {
			if m.Equal(items[i], key) {
				return i, hash
			}
		}
		return -1, hash
	}
	mask := uint32(len(x.table) - 1)
	for i := hash & mask; x.table[i] != 0; i = (i + 1) & mask {
		if entry := int(x.table[i] - 1); x.hashes[entry] == hash {
			if m.Work(1); m.Equal(o.at(entry*stride), key) {
				return entry * stride, hash
			}
		}
	}
	return -1, hash
}

// Get returns a dict's value for a key, or a set's own copy of it.
func (m *Meter) Get(container, key Value) (Value, bool) {
	at, _ := m.find(container.o, key)
	if at < 0 {
		return Missing, false
	}
	return container.o.at(at + container.o.stride() - 1), true
}

// Put adds a key and its value to a dict, or a key alone to a set, and reports whether the key is new.
func (m *Meter) Put(container Value, entry ...Value) bool {
	at, hash := m.find(container.o, entry[0])
	o := container.thaw()
	if at >= 0 {
		copy(o.items[at+1:], entry[1:])
		return false
	}
	CheckLength(container.Len() + 1)
	m.Allocate(2 * valueSize * (len(entry) + 1))
	o.items = append(o.items, entry...)
	if x := o.index.Load(); x != nil {
		if x.hashes = append(x.hashes, hash); 2*len(x.hashes) > len(x.table) {
			x.rebuild()
		} else {
			x.place(len(x.hashes) - 1)
		}
	}
	return true
}

// Delete removes a key from a dict or a set, and returns what Get would have.
func (m *Meter) Delete(container, key Value) (Value, bool) {
	at, _ := m.find(container.o, key)
	o := container.thaw()
	if at < 0 {
		return Missing, false
	}
	stride := o.stride()
	removed := o.items[at+stride-1]
	m.Work(len(o.items) / stride)
	o.items = slices.Delete(o.items, at, at+stride)
	if x := o.index.Load(); x != nil {
		x.hashes = slices.Delete(x.hashes, at/stride, at/stride+1)
		x.rebuild()
	}
	return removed, true
}

// Update puts the entries of a dict into a dict, or the elements of an iterable into a set.
func (m *Meter) Update(container, from Value) Value {
	if container.Kind() == Set {
		for _, element := range m.Elements(from) {
			m.Put(container, element)
		}
		return container
	}
	container.thaw()
	m.Work(int(from.Len()))
	for entry := range slices.Chunk(from.Items(), 2) {
		m.Put(container, entry...)
	}
	return container
}

// Select returns the set of the elements of from that are, or are not, in the set other.
func (m *Meter) Select(from, other Value, in bool) Value {
	result := m.New(Set)
	for _, element := range m.Elements(from) {
		if _, found := m.Get(other, element); found == in {
			m.Put(result, element)
		}
	}
	return result
}
