package value

import "slices"

// copier copies a graph of values, and keeps its shape.
type copier struct {
	*Meter
	copies map[*object]*object
	// keep says which objects need no copy.
	keep func(*object) bool
	// adjust is given each object and its finished copy.
	adjust func(original, duplicate *object)
}

func (c *copier) copy(v Value, depth int) Value {
	if v.Kind() < String || c.keep(v.o) {
		return v
	}
	duplicate := c.copies[v.o]
	if duplicate == nil {
		duplicate = &object{kind: v.o.kind, text: v.o.text}
		if c.copies == nil {
			c.copies = map[*object]*object{}
		}
		c.copies[v.o] = duplicate
		items := v.Items()
		c.Allocate(objectSize + valueSize*len(items))
		duplicate.items = make([]Value, len(items))
		for i, item := range items {
			duplicate.items[i] = c.copy(item, Descend(depth))
		}
		c.adjust(v.o, duplicate)
	}
	return Value{duplicate, v.n}
}

func isShared(o *object) bool { return o.id != 0 }

// Frozen returns a frozen copy of v.
func (m *Meter) Frozen(v Value) Value {
	c := copier{Meter: m, keep: isShared, adjust: func(_, duplicate *object) { duplicate.frozen = true }}
	return c.copy(v, 0)
}

// HandOver freezes v and returns a copy for another thread. The copy has the captured variables as they are now,
// whatever their function assigns to them later.
func (m *Meter) HandOver(v Value) Value {
	c := copier{Meter: m, keep: isShared, adjust: func(original, duplicate *object) {
		duplicate.frozen = true
		if original.kind != Cell {
			original.freeze()
		}
	}}
	return c.copy(v, 0)
}

func (o *object) freeze() {
	if o.mutable() {
		o.items = Value{o: o}.Items()
		o.frozen, o.loops, o.seal = true, 0, nil
	}
}

// Import returns a fresh copy of a value from another run of the spec. Array gives an array's number in this run.
func (m *Meter) Import(v Value, array func(name string) int) Value {
	c := copier{Meter: m, keep: func(*object) bool { return false }, adjust: func(_, duplicate *object) {
		if duplicate.kind == Ref {
			duplicate.items[refArray] = OfInt(array(duplicate.text))
		}
	}}
	return c.copy(v, 0)
}

// Contains reports whether v, or a part of it, is of one of the kinds.
func (m *Meter) Contains(v Value, kinds ...Kind) bool {
	seen := map[*object]bool{}
	for pending := []Value{v}; len(pending) > 0; {
		v, pending = pending[len(pending)-1], pending[:len(pending)-1]
		if slices.Contains(kinds, v.Kind()) {
			return true
		}
		if v.Kind() >= Range && !seen[v.o] {
			seen[v.o] = true
			m.Work(v.o.count())
			pending = append(pending, v.Items()...)
		}
	}
	return false
}
