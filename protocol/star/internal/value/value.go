// Package value holds Starlark's values in a form that can be saved in a thread's state, compared and shared.
//
// Its functions report the mistakes of a spec by panicking with a *Failure, which the interpreter recovers.
package value

import (
	"math"
	"sync/atomic"
)

// Kind is the type of a value.
type Kind uint8

// The kinds. Those before String have no object of their own.
const (
	Int Kind = iota // one that fits 64 bits
	Unbound
	None
	Bool
	Float
	Handle
	Opaque // ANY
	String
	Bytes
	BigInt
	Constant // such as EQ
	Interval
	Range
	Ref
	Kernel
	Pack
	TensorMap
	Builtin
	Method
	Function
	Tuple
	Struct
	branch // of a sealed container
	List
	Dict
	Set
	Cell // a captured variable
)

var typeNames = [...]string{
	Int: "int", Unbound: "unbound", None: "NoneType", Bool: "bool", Float: "float", Handle: "handle", String: "string",
	Bytes: "bytes", BigInt: "int", Constant: "constant", Range: "range", Ref: "reference",
	Builtin: "builtin_function_or_method", Method: "builtin_function_or_method", Function: "function", Tuple: "tuple",
	Struct: "struct", branch: "branch", List: "list", Dict: "dict", Set: "set", Cell: "cell",
	Opaque: "opaque", Interval: "interval", Kernel: "kernel", Pack: "pack", TensorMap: "tensor_map",
}

// Value is a Starlark value. The zero Value is the int 0.
type Value struct {
	o *object
	n int64
}

// object is the part of a value that does not fit a word. Every kind has the same shape, so that saving, copying and
// freezing need not tell them apart.
type object struct {
	kind   Kind
	frozen bool
	// thawed marks a container whose items were copied out of its seal.
	thawed bool
	// loops counts the loops that are running over a container, which forbid changing it.
	loops int32
	// id is not zero once the object is in a Table. From then on nothing writes to it but the index.
	id uint32
	// size counts the elements under a branch.
	size int32
	// mark and slot are the Encoder's notes.
	slot int32
	mark uint64

	text string
	// items holds the parts. Those of a dict or a struct are keys and values in turn.
	items []Value
	// seal, if set, is a tree with a container's items, which states share. A change copies a path of it, or all.
	seal  *object
	index atomic.Pointer[index]
}

var plain = [String]*object{
	Unbound: {kind: Unbound, id: uint32(Unbound)},
	None:    {kind: None, id: uint32(None)},
	Bool:    {kind: Bool, id: uint32(Bool)},
	Float:   {kind: Float, id: uint32(Float)},
	Handle:  {kind: Handle, id: uint32(Handle)},
	Opaque:  {kind: Opaque, id: uint32(Opaque)},
}

// The values that there is only one of. Missing stands for a variable or an argument that has no value.
var (
	Missing   = Value{o: plain[Unbound]}
	NoneValue = Value{o: plain[None]}
	False     = Value{o: plain[Bool]}
	True      = Value{o: plain[Bool], n: 1}
	Any       = Value{o: plain[Opaque]}
)

// OfInt returns an int.
func OfInt[T int | int64](n T) Value { return Value{n: int64(n)} }

// OfBool returns True or False.
func OfBool(b bool) Value {
	if b {
		return True
	}
	return False
}

// OfFloat returns a float.
func OfFloat(f float64) Value { return Value{plain[Float], int64(math.Float64bits(f))} }

// OfHandle returns the handle of a spawned thread.
func OfHandle(n int64) Value { return Value{plain[Handle], n} }

// OfString returns a string.
func OfString(s string) Value { return Named(String, s, 0) }

// Named returns a string, bytes, a constant, a built-in function or a kernel. The last three have a number.
func Named(kind Kind, text string, number int64) Value {
	return Value{&object{kind: kind, text: text}, number}
}

// Of returns a value made of items, which it keeps.
func Of(kind Kind, items ...Value) Value { return Value{o: &object{kind: kind, items: items}} }

// Compound returns a method, a function or a reference: a name, a number and parts, which it keeps.
func Compound(kind Kind, name string, number int64, parts ...Value) Value {
	return Value{&object{kind: kind, text: name, items: parts}, number}
}

// Kind returns the value's kind.
func (v Value) Kind() Kind {
	if v.o == nil {
		return Int
	}
	return v.o.kind
}

// IsInt reports whether v is an int that fits 64 bits.
func (v Value) IsInt() bool { return v.o == nil || v.o.kind == Int }

// Type returns what type(v) does.
func (v Value) Type() string { return typeNames[v.Kind()] }

// Int returns an int, or the number of a handle, constant or function, or the start of a reference.
func (v Value) Int() int64 { return v.n }

// Float returns a float.
func (v Value) Float() float64 { return math.Float64frombits(uint64(v.n)) }

// Text returns a string or bytes, or the name of a constant, function or array.
func (v Value) Text() string { return v.o.text }

// Part returns a part of a value that is not a list, dict or set. A cell's only part is its content.
func (v Value) Part(i int) Value { return v.o.items[i] }

// Store assigns to a cell.
func (v Value) Store(content Value) { v.o.items[0] = content }

// IsCallable reports whether v is a function of any kind.
func (v Value) IsCallable() bool {
	kind := v.Kind()
	return kind == Function || kind == Builtin || kind == Method
}

// Truth returns what bool(v) does.
func (v Value) Truth() bool {
	if v.o == nil || v.o.kind == Bool {
		return v.n != 0
	}
	return v.truth()
}

func (v Value) truth() bool {
	switch v.o.kind {
	case None:
		return false
	case Int:
		return v.n != 0
	case Float:
		return v.Float() != 0
	case Opaque:
		RefuseOpaque(v, "a condition")
		return false
	default:
		return v.Len() != 0
	}
}

// Len returns what len(v) does, or -1 if v has no length.
func (v Value) Len() int64 {
	switch v.Kind() {
	case String, Bytes:
		return int64(len(v.o.text))
	case Tuple, List, Set:
		return int64(v.o.count())
	case Dict:
		return int64(v.o.count() / 2)
	case Range, Ref:
		return v.o.items[0].n
	default:
		return -1
	}
}

func (o *object) mutable() bool { return o.kind >= List && !o.frozen }
