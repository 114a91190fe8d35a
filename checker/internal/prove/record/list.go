package record

const chunkBits = 10

// List grows without being copied. Its items are numbered from 1.
type List[T any] struct {
	chunks [][]T
	count  int32
}

// Last returns the number of the last item, or zero.
func (l *List[T]) Last() int32 { return l.count }

// At returns an item.
func (l *List[T]) At(number int32) *T {
	return &l.chunks[(number-1)>>chunkBits][(number-1)&(1<<chunkBits-1)]
}

func (l *List[T]) add(item T) int32 {
	if l.count == 0 {
		l.chunks = append(l.chunks, nil) // which keeps a tiny run tiny
	} else if l.count&(1<<chunkBits-1) == 0 {
		l.chunks = append(l.chunks, make([]T, 0, 1<<chunkBits))
	}
	last := &l.chunks[len(l.chunks)-1]
	*last = append(*last, item)
	l.count++
	return l.count
}

// slab hands out values from a few large allocations, which cost the collector far less than millions of small ones.
type slab[T any] struct {
	free  []T
	given int
}

// room returns an empty slice that can grow to a length in place.
func (s *slab[T]) room(length int) []T {
	if len(s.free) < length {
		s.free = make([]T, max(length, min(s.given/4, 1<<chunkBits)))
	}
	room := s.free[:0:length]
	s.free, s.given = s.free[length:], s.given+length
	return room
}

func (s *slab[T]) new(value T) *T { return &append(s.room(1), value)[0] }

const pageBits = 5

// Table is a list whose items stay where they are, so that others can point to them. They are numbered from 0.
type Table[T any] struct {
	pages []*[1 << pageBits]T
	slab  slab[T]
	count int32
}

// Len returns the number of items.
func (t *Table[T]) Len() int32 { return t.count }

// At returns an item.
func (t *Table[T]) At(number int32) *T { return &t.pages[number>>pageBits][number&(1<<pageBits-1)] }

// All yields the items in order.
func (t *Table[T]) All(yield func(*T) bool) {
	for i := int32(0); i < t.count && yield(t.At(i)); i++ {
	}
}

func (t *Table[T]) add(item T) *T {
	if t.count&(1<<pageBits-1) == 0 {
		t.pages = append(t.pages, (*[1 << pageBits]T)(t.slab.room(1 << pageBits)[:1<<pageBits]))
	}
	added := t.At(t.count)
	*added = item
	t.count++
	return added
}

// firstRoom is what a list of writes or of transfers starts with.
const firstRoom = 2

// slabs has one for each thing that a run makes millions of.
type slabs struct {
	cells         slab[Cell]
	initials      slab[Write]
	chains        slab[Chain]
	channels      slab[Channel]
	writeLists    slab[*Write]
	chainLists    slab[*Chain]
	transferLists slab[*Transfer]
}
