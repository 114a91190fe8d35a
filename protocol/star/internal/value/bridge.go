package value

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"
)

// This file leaves floats, large ints and text to starlark-go, and converts what goes there and back.

// OfBig returns an int of any size.
func OfBig(n *big.Int) Value {
	if n.IsInt64() {
		return Value{n: n.Int64()}
	}
	if n.BitLen() > MaxIntBits {
		Limit("an int is too large: the limit is %d bits", MaxIntBits)
	}
	return Named(BigInt, string(n.Bytes()), int64(n.Sign()))
}

// OfUint returns an int.
func OfUint(n uint64) Value {
	if n <= math.MaxInt64 {
		return Value{n: int64(n)}
	}
	return OfBig(new(big.Int).SetUint64(n))
}

// OfLiteral returns the value of a literal.
func OfLiteral(literal *syntax.Literal) Value {
	switch v := literal.Value.(type) {
	case int64:
		return OfInt(v)
	case *big.Int:
		return OfBig(v)
	case float64:
		return OfFloat(v)
	}
	if literal.Token == syntax.BYTES {
		return Named(Bytes, literal.Value.(string), 0)
	}
	return OfString(literal.Value.(string))
}

// Big returns an int of either kind.
func (v Value) Big() *big.Int {
	if v.IsInt() {
		return big.NewInt(v.n)
	}
	n := new(big.Int).SetBytes([]byte(v.o.text))
	if v.n < 0 {
		n.Neg(n)
	}
	return n
}

// Wrapped returns an int of either kind modulo 2^64.
func (v Value) Wrapped() int64 {
	if v.IsInt() {
		return v.n
	}
	var low int64
	for _, b := range []byte(v.o.text) {
		low = low<<8 | int64(b)
	}
	return low * v.n
}

// saturated returns the int64 nearest to an int of either kind.
func (v Value) saturated() int64 {
	if v.IsInt() {
		return v.n
	}
	return v.n * math.MaxInt64
}

// scalar converts a value that has no parts, and gives nil for any other.
func (v Value) scalar() starlark.Value {
	switch v.Kind() {
	case Int:
		return starlark.MakeInt64(v.n)
	case BigInt:
		return starlark.MakeBigInt(v.Big())
	case None:
		return starlark.None
	case Bool:
		return starlark.Bool(v.n != 0)
	case Float:
		return starlark.Float(v.Float())
	case String:
		return starlark.String(v.o.text)
	case Bytes:
		return starlark.Bytes(v.o.text)
	default:
		return nil
	}
}

// opaque stands in for a value that starlark-go may only print.
type opaque struct {
	meter *Meter
	value Value
}

func (o opaque) String() string        { return o.meter.Repr(o.value) }
func (o opaque) Type() string          { return o.value.Type() }
func (o opaque) Freeze()               {}
func (o opaque) Truth() starlark.Bool  { return starlark.Bool(o.value.Truth()) }
func (o opaque) Hash() (uint32, error) { return 0, errors.New("unhashable type: " + o.Type()) }

// toStarlark converts v, and lists and tuples down to the given depth.
func (m *Meter) toStarlark(v Value, depth int) starlark.Value {
	if scalar := v.scalar(); scalar != nil {
		return scalar
	}
	if depth == 0 || !v.isSequence() {
		return opaque{m, v}
	}
	elements := m.allToStarlark(m.Elements(v), depth-1)
	if v.Kind() == List {
		return starlark.NewList(elements)
	}
	return elements
}

func (m *Meter) allToStarlark(values []Value, depth int) starlark.Tuple {
	converted := make(starlark.Tuple, len(values))
	for i, v := range values {
		if v.isText() {
			m.Work(len(v.o.text))
		}
		converted[i] = m.toStarlark(v, depth)
	}
	return converted
}

func (m *Meter) fromStarlark(v starlark.Value, err error) Value {
	if err != nil {
		Misuse("%.500s", err)
	}
	m.Work(32)
	switch v := v.(type) {
	case starlark.Int:
		if n, ok := v.Int64(); ok {
			return OfInt(n)
		}
		n := OfBig(v.BigInt())
		m.reserveText(int64(len(n.o.text)))
		m.Work(len(n.o.text))
		return n
	case starlark.Bool:
		return OfBool(bool(v))
	case starlark.Float:
		return OfFloat(float64(v))
	case starlark.String:
		return m.NewString(string(v))
	case starlark.Bytes:
		m.reserveText(int64(len(v)))
		return Named(Bytes, string(v), 0)
	case starlark.Iterable:
		list := m.New(List)
		for element := range starlark.Elements(v) {
			m.Append(list, m.fromStarlark(element, nil))
		}
		if _, ok := v.(starlark.Tuple); ok {
			list.o.kind = Tuple
		}
		return list
	}
	return NoneValue
}

// Delegate calls one of starlark-go's built-in functions. The last arguments have the given keywords.
func (m *Meter) Delegate(function starlark.Value, args []Value, keywords []string) Value {
	if m.HoldsOpaque(args...) {
		return Any
	}
	converted := m.allToStarlark(args, 1)
	positional := len(args) - len(keywords)
	var named []starlark.Tuple
	for i, keyword := range keywords {
		named = append(named, starlark.Tuple{starlark.String(keyword), converted[positional+i]})
	}
	return m.fromStarlark(starlark.Call(new(starlark.Thread), function, converted[:positional], named))
}

// TextMethods returns the names of the methods of a string or bytes.
func (v Value) TextMethods() []string { return v.scalar().(starlark.HasAttrs).AttrNames() }

// TextMethod returns a method of a string or bytes for Delegate, or nil.
func (v Value) TextMethod(name string) starlark.Value {
	method, _ := v.scalar().(starlark.HasAttrs).Attr(name) // a missing method is nil, not an error
	return method
}

// ReserveCopies stops the spec if so many copies of the longest of args would not fit in memory.
func (m *Meter) ReserveCopies(copies int, args []Value) {
	longest := 0
	for _, arg := range args {
		if arg.o != nil {
			longest = max(longest, len(arg.o.text))
		}
		if kind := arg.Kind(); kind == List || kind == Tuple {
			m.ReserveCopies(copies, slices.DeleteFunc(slices.Clone(m.Elements(arg)), Value.IsIterable))
		}
	}
	m.Allocate(4 * copies * longest) // quoting can write four bytes for one
}

func (m *Meter) interpolate(format, args Value) Value {
	if m.Work(len(format.o.text)); m.HoldsOpaque(args) {
		return Any
	}
	converted := m.toStarlark(args, 0)
	switch args.Kind() {
	case Tuple:
		m.ReserveCopies(strings.Count(format.o.text, "%"), args.Items())
		converted = m.toStarlark(args, 1)
	case Dict:
		m.ReserveCopies(strings.Count(format.o.text, "%"), args.Items())
		converted = namedArguments{opaque{m, args}}
	default:
	}
	return m.fromStarlark(starlark.Binary(syntax.PERCENT, format.scalar(), converted))
}

// namedArguments is a dict on the right of %.
type namedArguments struct{ opaque }

func (d namedArguments) Get(key starlark.Value) (starlark.Value, bool, error) {
	found, ok := d.meter.Get(d.value, d.meter.fromStarlark(key, nil))
	return d.meter.toStarlark(found, 0), ok, nil
}
