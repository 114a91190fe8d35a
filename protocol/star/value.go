package star

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
	"github.com/fencepost/fencepost/protocol/star/internal/vm"
)

// Params gives values to params by name.
type Params map[string]Value

// Value is the value of a param. The zero Value is None.
type Value struct{ inner *value.Value }

func wrap(v value.Value) Value { return Value{&v} }

func (v Value) unwrap() value.Value {
	if v.inner == nil {
		return value.NoneValue
	}
	return *v.inner
}

// attempt does some work on values, within the limits on local computation.
func attempt[T any](work func(*value.Meter) T) (result T, err error) {
	if failure := value.Catch(func() { result = work(new(value.Meter)) }); failure != nil {
		return result, errors.New(failure.Message)
	}
	return result, nil
}

// madeByRun reports whether the value holds a reference, a function or a kernel, which belong to one run of the top level.
func (v Value) madeByRun() bool {
	found, _ := attempt(func(m *value.Meter) bool { return m.Contains(v.unwrap(), value.Ref, value.Function, value.Kernel) })
	return found
}

// String returns the value as Starlark text, which ParseValue reads back if the value is a literal.
func (v Value) String() string {
	text, err := attempt(func(m *value.Meter) string { return m.Repr(v.unwrap()) })
	if err != nil {
		return value.Brief(v.unwrap())
	}
	return text
}

// MarshalJSON writes the value as JSON. What JSON has no form for becomes a string.
func (v Value) MarshalJSON() ([]byte, error) {
	encoded, err := attempt(func(m *value.Meter) []byte { return appendJSON(m, nil, v.unwrap(), 0) })
	if err != nil {
		return json.Marshal(v.String())
	}
	return encoded, nil
}

func appendJSON(m *value.Meter, out []byte, v value.Value, depth int) []byte {
	if value.CheckLength(int64(len(out))); depth > value.MaxNesting {
		value.Limit("the value is nested too deeply")
	}
	switch kind := v.Kind(); {
	case kind == value.None:
		return append(out, "null"...)
	case kind == value.Bool:
		return append(out, strings.ToLower(m.Repr(v))...)
	case v.Type() == "int", kind == value.Float && !math.IsInf(v.Float(), 0) && !math.IsNaN(v.Float()):
		return append(out, m.Repr(v)...)
	case kind == value.List || kind == value.Tuple || kind == value.Set:
		out = append(out, '[')
		for i, element := range v.Items() {
			out = appendJSON(m, appendComma(out, i), element, depth+1)
		}
		return append(out, ']')
	case kind == value.Dict || kind == value.Struct:
		out = append(out, '{')
		for i, items := 0, v.Items(); i < len(items); i += 2 {
			out = append(appendQuoted(appendComma(out, i), m.Str(items[i])), ':')
			out = appendJSON(m, out, items[i+1], depth+1)
		}
		return append(out, '}')
	}
	return appendQuoted(out, m.Str(v))
}

func appendComma(out []byte, position int) []byte {
	if position > 0 {
		return append(out, ',')
	}
	return out
}

func appendQuoted(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // every string has a JSON form
	return append(out, quoted...)
}

// ParseValue reads a Starlark literal, such as Value.String returns.
func ParseValue(text string) (Value, error) {
	v, err := vm.ParseLiteral(text)
	if err != nil {
		return Value{}, err
	}
	return wrap(v), nil
}

// ValueOf converts a Go bool, integer, float, string, nil, Value, or a slice or map of those.
// The constants of package protocol, such as protocol.Acquire, become those of the language.
func ValueOf(v any) (Value, error) {
	converted, err := convert(v, value.List)
	if err != nil {
		return Value{}, err
	}
	return wrap(converted), nil
}

func convert(v any, sequence value.Kind) (value.Value, error) {
	return attempt(func(m *value.Meter) value.Value { return converter{m, sequence}.convert(v, 0) })
}

type converter struct {
	*value.Meter
	// sequence is what a slice becomes.
	sequence value.Kind
}

func (c converter) convert(v any, depth int) value.Value {
	if depth > value.MaxNesting {
		value.Limit("the value is nested too deeply: the limit is %d levels", value.MaxNesting)
	}
	switch v := v.(type) {
	case nil:
		return value.NoneValue
	case Value:
		return v.unwrap()
	case protocol.Memory:
		return value.OfString(v.String())
	case protocol.Order, protocol.Scope, protocol.Compare, protocol.Update, protocol.Space, json.Number:
		parsed, err := vm.ParseLiteral(fmt.Sprint(v))
		if err != nil {
			value.Misuse("cannot convert %v: %v", v, err)
		}
		return parsed
	}
	switch r := reflect.ValueOf(v); {
	case r.Kind() == reflect.Bool:
		return value.OfBool(r.Bool())
	case r.Kind() == reflect.String:
		return c.NewString(r.String())
	case r.CanInt():
		return value.OfInt(r.Int())
	case r.CanUint():
		return value.OfUint(r.Uint())
	case r.CanFloat():
		return value.OfFloat(r.Float())
	case r.Kind() == reflect.Slice || r.Kind() == reflect.Array:
		items := c.Room(int64(r.Len()))
		for i := range r.Len() {
			items = append(items, c.convert(r.Index(i).Interface(), depth+1))
		}
		return value.Of(c.sequence, items...)
	case r.Kind() == reflect.Map:
		return c.dict(r, depth+1)
	}
	value.Misuse("a Go %T has no Starlark form", v)
	return value.Missing
}

// dict sorts the keys, since a Go map has no order.
func (c converter) dict(r reflect.Value, depth int) value.Value {
	var entries [][]value.Value
	for key, element := range r.Seq2() {
		entries = append(entries, []value.Value{c.convert(key.Interface(), depth), c.convert(element.Interface(), depth)})
	}
	slices.SortFunc(entries, func(a, b []value.Value) int { return c.Order(a[0], b[0]) })
	dict := c.New(value.Dict)
	for _, entry := range entries {
		c.Put(dict, entry...)
	}
	return dict
}
