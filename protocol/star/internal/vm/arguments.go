package vm

import (
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/star/internal/builtin"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// This file has the values that are made to be a compiled kernel's arguments. A pack and a tensor map keep what they
// were made of, since an address depends on the rank that launches.

func defineArguments() {
	define("pack(...)", (*interpreter).packFields)
	define("tensor_map(ref, shape, box, strides?, swizzle?)", (*interpreter).tensorMap)
	for i, name := range heap.TypeNames() {
		if as := heap.Type(i); as.IsFloat() {
			define(name+"(x)", func(t *interpreter) value.Value { return t.castToFloat(as) })
		}
	}
	for i, n := range natives {
		if as, isCast := heap.TypeNamed(n.Name); isCast && !as.IsFloat() {
			natives[i].pure, natives[i].run = nil, func(t *interpreter) value.Value { return t.typed(n.pure(&t.call), as) }
		}
	}
}

// typed gives the result of a cast its type. Only a harness has a use for that, and elsewhere it would tell equal states apart.
func (t *interpreter) typed(number value.Value, as heap.Type) value.Value {
	if !t.isHarness {
		return number
	}
	return number.Typed(int(as))
}

func (t *interpreter) castToFloat(as heap.Type) value.Value {
	n, isNumber := numberOf(t.call.Args[0])
	switch {
	case t.call.Args[0] == value.Any:
		return value.Any
	case !isNumber:
		t.call.Reject(0, "a number")
	}
	return t.typed(value.OfFloat(harness.FloatOf(as, n.Element(as))), as)
}

func (t *interpreter) packFields() value.Value {
	if len(t.call.Keywords) > 0 {
		t.call.Fail("the fields have no names: give them in the struct's order")
	}
	return t.fields(value.Pack, t.call.Args, 0)
}

// fields checks the fields of a pack, and copies its lists.
func (t *interpreter) fields(kind value.Kind, given []value.Value, depth int) value.Value {
	fields := t.Room(int64(len(given)))
	for _, field := range given {
		value.RefuseOpaque(field, "pack: a field")
		_, isTyped := field.NumberType()
		switch kind := field.Kind(); {
		case isList(field):
			field = t.fields(value.Tuple, t.Elements(field), value.Descend(depth))
		case isTyped, kind == value.BigInt && field.Big().IsUint64():
		case kind == value.Int || kind == value.Float || kind == value.BigInt:
			t.call.Fail("the field %s has no type, so its size is not known: write i32(x), u64(x), f32(x) or the like", value.Brief(field))
		case kind != value.Ref && kind != value.None && kind != value.Bool && kind != value.Pack && kind != value.TensorMap:
			t.call.Fail("a field must be a typed number, a bool, a reference, None, a pack, a tensor_map or a list of those, not %s (%s)",
				value.Brief(field), field.Type())
		}
		fields = append(fields, field)
	}
	return value.Of(kind, fields...)
}

// sizes returns an argument that is an int or a list of them as a tuple, or None if it is left out.
func sizes(c *builtin.Call, i int) value.Value {
	if !c.Has(i) {
		return value.NoneValue
	}
	list := []value.Value{c.Args[i]}
	if isList(list[0]) {
		list = c.Elements(list[0])
	}
	for _, size := range list {
		if value.RefuseOpaque(size, c.Name+": "+c.Params[i]); !size.IsInt() {
			c.Reject(i, "an int or a tuple of ints")
		}
	}
	return c.New(value.Tuple, list...)
}

// intsOrNil converts what sizes returns.
func intsOrNil(sizes value.Value) []int64 {
	if sizes == value.NoneValue {
		return nil
	}
	return ints(sizes.Items())
}

func (t *interpreter) tensorMap() value.Value {
	c := &t.call
	if c.Args[0].Kind() != value.Ref {
		c.Reject(0, "a reference to a tensor")
	}
	made := t.New(value.TensorMap, c.Args[0], sizes(c, 1), sizes(c, 2), sizes(c, 3), value.OfInt(c.Int(4, 0)))
	_, err := t.harness.CheckMap(t.plainMap(made))
	t.must(err)
	return made
}

func (t *interpreter) plainMap(v value.Value) harness.TensorMap {
	return harness.TensorMap{
		Ref: t.plainRef(v.Part(0)), Shape: intsOrNil(v.Part(1)), Box: intsOrNil(v.Part(2)), Strides: intsOrNil(v.Part(3)), Swizzle: v.Part(4).Int(),
	}
}

// argument converts an argument or a field. It is nil for a value that can be neither.
func (t *interpreter) argument(v value.Value, depth int) harness.Argument {
	switch v.Kind() {
	case value.None:
		return harness.Pointer{}
	case value.Ref:
		return harness.Pointer{Ref: t.plainRef(v)}
	case value.TensorMap:
		return t.plainMap(v)
	case value.Pack, value.Tuple:
		t.Allocate(len(v.Items()) * argumentSize)
		fields := make([]harness.Argument, len(v.Items()))
		for i, field := range v.Items() {
			fields[i] = t.argument(field, value.Descend(depth))
		}
		if v.Kind() == value.Tuple {
			return harness.Array(fields)
		}
		return harness.Struct(fields)
	default:
		if n, isNumber := numberOf(v); isNumber {
			return n
		}
		return nil
	}
}

// argumentSize is roughly the bytes that a harness.Argument takes.
const argumentSize = 64
