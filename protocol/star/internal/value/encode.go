package value

import "encoding/binary"

// An encoded value starts with a tag. One from firstSmall on is a small int by itself.
const (
	tagInt      = iota // the int
	tagShort           // an int in two bytes
	tagShared          // an object's number in the Table
	tagNumbered        // the same, then the value's number
	tagAgain           // which earlier object of this encoding, then the value's number
	tagSealed          // a container's kind, its loops, and the number of its seal
	tagInline          // the kind, whether frozen, loops, the value's number, text and items
	tagNewCell
	firstSmall
)

// Encoder writes values as bytes that are equal when the values behave alike, aliases included. Whatever is immutable
// becomes a number in the Table, as do the items of a container that holds nothing mutable. So a value that has not
// changed since it was decoded costs the same whatever its size.
type Encoder struct {
	Table *Table
	Bytes []byte

	key []byte
	// mark identifies this encoding; those up to lastMark are reserved for this Encoder.
	mark, lastMark uint64
	objects        int32
	// pinning gives objects that contain themselves numbers of their own.
	pinning bool
}

// Reset starts a new encoding.
func (e *Encoder) Reset() {
	const batch = 1 << 20
	if e.mark == e.lastMark {
		e.lastMark = e.Table.marks.Add(batch)
		e.mark = e.lastMark - batch
	}
	e.mark++
	e.Bytes, e.objects = e.Bytes[:0], 0
}

// Byte writes a byte.
func (e *Encoder) Byte(b byte) { e.Bytes = append(e.Bytes, b) }

// Uint writes a number that is seldom negative.
func (e *Encoder) Uint(n int64) { e.Bytes = binary.AppendUvarint(e.Bytes, uint64(n)) }

// Text writes a string.
func (e *Encoder) Text(text string) {
	e.Uint(int64(len(text)))
	e.Bytes = append(e.Bytes, text...)
}

// Registers writes the values at the given positions.
func (e *Encoder) Registers(registers []Value, positions []int32) {
	b := e.Bytes
	for _, i := range positions {
		if v := registers[i]; v.o == nil && uint64(v.n) < 256-firstSmall {
			b = append(b, firstSmall+byte(v.n))
		} else if v.o == nil || v.o.id != 0 {
			b = appendShared(b, v)
		} else {
			e.Bytes = b
			e.value(v, 0)
			b = e.Bytes
		}
	}
	e.Bytes = b
}

// Value writes a value.
func (e *Encoder) Value(v Value) {
	if v.o == nil || v.o.id != 0 {
		e.Bytes = appendShared(e.Bytes, v)
		return
	}
	e.value(v, 0)
}

// Cell writes a cell whose content matters only if an earlier value refers to it.
func (e *Encoder) Cell(cell Value) {
	if cell.o.mark == e.mark && cell.o.slot >= 0 {
		e.value(cell, 0)
	} else {
		e.Byte(tagNewCell)
	}
}

func appendShared(b []byte, v Value) []byte {
	switch {
	case v.o == nil && uint64(v.n) < 256-firstSmall:
		return append(b, firstSmall+byte(v.n))
	case v.o == nil && uint64(v.n) < 1<<16:
		return append(b, tagShort, byte(v.n), byte(v.n>>8))
	case v.o == nil:
		return binary.AppendVarint(append(b, tagInt), v.n)
	case v.n == 0:
		return binary.AppendUvarint(append(b, tagShared), uint64(v.o.id))
	}
	return binary.AppendUvarint(binary.AppendUvarint(append(b, tagNumbered), uint64(v.o.id)), uint64(v.n))
}

func (e *Encoder) value(v Value, depth int) {
	o := v.o
	if e.share(o, depth) {
		e.Bytes = appendShared(e.Bytes, v)
		return
	}
	if o.slot >= 0 {
		e.Byte(tagAgain)
		e.Uint(int64(o.slot))
		e.Uint(v.n)
		return
	}
	o.slot = e.objects
	e.objects++
	if o.mutable() && o.kind != Cell {
		e.seal(o, depth)
	}
	if o.seal != nil {
		e.Bytes = append(e.Bytes, tagSealed, byte(o.kind))
		e.Uint(int64(o.loops))
		e.Uint(int64(o.seal.id))
		return
	}
	e.Bytes = append(e.Bytes, tagInline, byte(o.kind), byte(OfBool(o.frozen && o.kind >= List).n))
	e.Uint(int64(o.loops))
	e.Uint(v.n)
	e.Text(o.text)
	e.Uint(int64(len(o.items)))
	for _, item := range o.items {
		e.value(item, Descend(depth))
	}
}

// share puts o in the Table, unless it can reach something mutable or a cycle.
func (e *Encoder) share(o *object, depth int) bool {
	if o == nil || o.id != 0 {
		return true
	}
	if o.mark == e.mark {
		if e.pinning {
			e.Table.register(o)
		}
		return e.pinning
	}
	o.mark, o.slot = e.mark, -1
	if e.pinning {
		o.freeze()
	}
	if o.mutable() || !e.shareAll(o.items, depth) {
		return false
	}
	if o.id == 0 {
		if found := e.Table.intern(e.keyOf(o.kind, o.text, o.items), func() *object { return o }); found != o {
			o.id = found.id
		}
	}
	return true
}

func (e *Encoder) shareAll(items []Value, depth int) bool {
	for _, item := range items {
		if item.o != nil && item.o.id == 0 && !e.share(item.o, Descend(depth)) {
			return false
		}
	}
	return true
}

func (e *Encoder) keyOf(kind Kind, text string, items []Value) []byte {
	key := append(binary.AppendUvarint(append(e.key[:0], byte(kind)), uint64(len(text))), text...)
	for _, item := range items {
		key = appendShared(key, item)
	}
	e.key = key
	return key
}

// Publish freezes v and puts all of it in the Table, after which any goroutine may read it.
// No other goroutine may use the Table meanwhile.
func (e *Encoder) Publish(v Value) {
	e.Reset()
	e.pinning = true
	defer func() { e.pinning = false }()
	e.share(v.o, 0)
}
