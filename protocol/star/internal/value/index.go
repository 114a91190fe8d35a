package value

import "math"

// The parts of a range.
const (
	rangeLen = iota
	rangeStart
	rangeStop
	rangeStep
)

// NewRange returns range(start, stop, step).
func (m *Meter) NewRange(start, stop, step int64) Value {
	n := rangeLength(start, stop, step)
	if n > math.MaxInt64 {
		Misuse("range: too many elements")
	}
	return m.New(Range, OfInt(int64(n)), OfInt(start), OfInt(stop), OfInt(step))
}

// StartLoop returns what a loop goes over, and the index that it starts at. A rising range is taken back to its least start, so
// that two loops which have the same elements left are in the same state.
func (m *Meter) StartLoop(over Value) (sequence, index Value) {
	if over.Kind() != Range || over.Len() == 0 {
		return over, OfInt(0)
	}
	start, step := over.Part(rangeStart).n, over.Part(rangeStep).n
	if step < 0 || start < step {
		return over, OfInt(0)
	}
	return m.NewRange(start%step, over.Part(rangeStop).n, step), OfInt(start / step)
}

func rangeLength(start, stop, step int64) uint64 {
	switch {
	case step > 0 && start < stop:
		return uint64(stop-start-1)/uint64(step) + 1
	case step < 0 && start > stop:
		return uint64(start-stop-1)/uint64(-step) + 1
	}
	return 0
}

func (v Value) rangeHas(x Value) bool {
	if RefuseOpaque(x, "a comparison"); !x.isNumber() {
		Misuse("'in <range>' needs an int on its left, not %s", x.Type())
	}
	if f := x.approximate(); x.Kind() == Float && f == math.Trunc(f) && math.Abs(f) < math.MaxInt64 {
		x = OfInt(int64(f))
	}
	if !x.IsInt() {
		return false
	}
	start, step := v.Part(rangeStart).n, v.Part(rangeStep).n
	before := rangeLength(start, x.n, step)
	return before < uint64(v.Len()) && v.Element(int64(before)).n == x.n
}

// Position turns an index, which may count from the end, into a position in a sequence.
func Position(sequence, index Value) int64 {
	i, n := indexOf(sequence, index), sequence.Len()
	if i < -n || i >= n {
		Misuse("index %s is out of range: the %s has %d elements", Brief(index), sequence.Type(), n)
	}
	if i < 0 {
		return i + n
	}
	return i
}

func indexOf(sequence, index Value) int64 {
	if index.o != nil && index.o.kind != BigInt && index.o.kind != Int {
		RefuseOpaque(index, "an index")
		Misuse("%s index: got %s, want int%s", sequence.Type(), index.Type(), IntHint(index))
	}
	return index.saturated()
}

// IntHint advises on a value that was given where an int is needed.
func IntHint(v Value) string {
	switch v.Kind() {
	case Bool:
		return ": write int(x) to turn a bool into 0 or 1"
	case Float:
		return ": write // instead of / to divide ints"
	default:
		return referenceHint(v, v)
	}
}

// Index returns x[key].
func (m *Meter) Index(x, key Value) Value {
	switch x.Kind() {
	case List, Tuple, Range:
		return x.Element(Position(x, key))
	case Ref:
		i := indexOf(x, key)
		if i < 0 || i >= x.Len() {
			Misuse("index %s is out of range: %s has %s", Brief(key), x.refName(), x.refSize())
		}
		return x.cell(i)
	case Dict:
		found, ok := m.Get(x, key)
		if !ok {
			Misuse("key %s not in dict", Brief(key))
		}
		return found
	case String, Bytes:
		m.reserveText(1)
		return Named(x.Kind(), x.o.text[Position(x, key):][:1], 0)
	default:
		Misuse("cannot index a value of type %s", x.Type())
		return Missing
	}
}

// SetIndex does x[key] = element.
func (m *Meter) SetIndex(x, key, element Value) {
	switch x.Kind() {
	case List:
		if i := Position(x, key); x.o.editsInPlace() {
			x.o.seal = replaced(x.o.seal, int(i), element)
		} else {
			x.thaw().items[i] = element
		}
	case Dict:
		m.Put(x, key, element)
	case Ref:
		Misuse("cannot assign to a cell of %s: call write(ref[i], value) or atomic_store(ref[i], value) instead", x.Text())
	default:
		Misuse("%s value does not support item assignment", x.Type())
	}
}

// Bound resolves one end of a slice of a sequence to between low and high, or to byDefault if it is None.
func Bound(sequence, bound Value, byDefault, low, high int64) int64 {
	if bound == NoneValue || bound == Missing {
		return byDefault
	}
	i := indexOf(sequence, bound)
	if i < 0 {
		i += sequence.Len()
	}
	return min(max(i, low), high)
}

// Slice returns x[from:to:by].
func (m *Meter) Slice(x, from, to, by Value) Value {
	if x.Kind() == Ref {
		return m.sliceRef(x, from, to, by)
	}
	if !x.isSequence() && x.Kind() != Range {
		Misuse("cannot slice a value of type %s", x.Type())
	}
	n, step := x.Len(), int64(1)
	if by != NoneValue {
		if step = indexOf(x, by); step == 0 {
			Misuse("zero is not a valid slice step")
		}
	}
	start, stop := Bound(x, from, 0, 0, n), Bound(x, to, n, 0, n)
	if step < 0 {
		start, stop = Bound(x, from, n-1, -1, n-1), Bound(x, to, -1, -1, n-1)
	}
	count := int64(rangeLength(start, stop, step))
	switch {
	case x.Kind() == Range:
		if count == 0 {
			stop = start
		}
		return m.New(Range, OfInt(count), x.Element(start), x.Element(stop), OfInt(step*x.Part(rangeStep).n))
	case x.isText():
		m.reserveText(count)
		text := make([]byte, count)
		for i := range count {
			text[i] = x.o.text[start+i*step]
		}
		return Named(x.Kind(), string(text), 0)
	}
	items := m.Room(count)
	for i := range count {
		items = append(items, x.Element(start+i*step))
	}
	return Of(x.Kind(), items...)
}
