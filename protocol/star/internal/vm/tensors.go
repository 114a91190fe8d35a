package vm

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/fencepost/fencepost/internal/spell"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/star/internal/builtin"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// This file has tensors. Each has an array for every type that it can be seen as, so a reference says what its elements are.

func dtype(c *builtin.Call, i int, byDefault heap.Type) heap.Type {
	name := c.Text(i, byDefault.String())
	t, known := heap.TypeNamed(name)
	if !known {
		c.Fail(`dtype must be one of "%s", not %q%s`, strings.Join(heap.TypeNames(), `", "`), name, spell.Hint(name, heap.TypeNames()))
	}
	return t
}

// must stops the spec for a misuse of the current call.
func (t *interpreter) must(err error) {
	if err != nil {
		t.call.Fail("%v", err)
	}
}

func (t *interpreter) declareTensor() value.Value {
	c, name := &t.call, t.declaredName()
	t.refuseTaken(name)
	region, err := t.harness.Heap.Declare(heap.Declaration{Name: name, Size: c.Int(1, 1), Type: dtype(c, 2, heap.I32), Flags: c.Bool(4, false)})
	t.must(err)
	t.addViews(region, name, t.arrayNumber)
	a := t.arrays[t.viewNumbers[region.Whole().Array]]
	switch init := c.Or(3, value.OfInt(0)); {
	case init == value.OfInt(0):
	case init.IsCallable():
		a.init = init
	case t.Contains(init, value.Ref): // an address depends on the rank
		a.init = t.keep(init)
	default:
		values := t.initialValues(a, init, 0)
		region.Init = func(int) []int64 { return values }
	}
	t.held = append(t.held, a.init)
	return a.ref
}

// addViews declares a region's arrays, with the numbers that place gives their names.
func (t *interpreter) addViews(region *heap.Region, name string, place func(name string) int) {
	at := t.here()
	for i := range heap.TypeNames() {
		as, spelled := heap.Type(i), name
		if as != region.Type {
			spelled = fmt.Sprintf("%s.view(%q)", name, as)
		}
		whole, number := region.Range(protocol.Ref{}, as, 0, region.Bytes()), place(spelled)
		a := t.arrays[number]
		if a.declared {
			t.refuseTaken(spelled)
		}
		a.declared, a.at, a.Size, a.Shared, a.ref = true, at, whole.Len, region.Shared, value.NewRef(spelled, number, whole.Len)
		a.view, a.viewArray, t.viewNumbers[whole.Array] = heap.View{Region: region, As: as}, whole.Array, number
	}
}

// Attach completes a copy of the run's protocol, whose world is final, with the tensors and the kernels.
func (m *Machine) Attach(p *protocol.Protocol) {
	m.harness.Attach(p)
	// Externs are given references to the kernels' own variables too.
	t := newInterpreter(m)
	for _, region := range m.harness.Heap.Regions() {
		if _, known := m.viewNumbers[region.Whole().Array]; !known {
			t.addViews(region, names.Readable(region.Name), func(name string) int {
				m.arrays = append(m.arrays, &array{Array: protocol.Array{Name: name}})
				return len(m.arrays) - 1
			})
		}
	}
}

// declaredArray returns the array of a reference.
func (t *interpreter) declaredArray(ref value.Value) *array {
	a := t.arrays[ref.Array()]
	if !a.declared {
		t.call.Fail("this case does not declare the array %s", ref.Text())
	}
	return a
}

// plainRef converts a reference of the language.
func (t *interpreter) plainRef(ref value.Value) protocol.Ref {
	plain := protocol.Ref{Array: t.declaredArray(ref).accessed(), Start: ref.Int(), Len: ref.Len()}
	setPeer(&plain, ref.Peer())
	return plain
}

// refValue is the inverse of plainRef, for a tensor.
func (t *interpreter) refValue(ref protocol.Ref) value.Value {
	v := t.Slice(t.arrays[t.viewNumbers[ref.Array]].ref, value.OfInt(ref.Start), value.OfInt(ref.Start+ref.Len), value.NoneValue)
	switch team, multicast := ref.Team(); {
	case ref.Peer.Set:
		return t.On(v, value.OfInt(int(ref.Peer.Value)))
	case ref.Block.Set:
		return t.InBlock(v, value.OfInt(int(ref.Block.Value)))
	case multicast && team != nil:
		return t.Multicast(v, value.Of(value.Tuple, t.resultValue(signedList, protocol.Result{Values: team}).Items()...))
	case multicast:
		return t.Multicast(v, value.NoneValue)
	}
	return v
}

// View implements builtin.Tensors.
func (t *interpreter) View() value.Value {
	viewed, err := t.harness.Heap.As(t.plainRef(t.call.Receiver), dtype(&t.call, 0, 0))
	t.must(err)
	return t.refValue(viewed)
}

// numberOf converts a number or a bool.
func numberOf(v value.Value) (n harness.Number, isNumber bool) {
	switch v.Kind() {
	case value.Bool:
		return harness.Bool(v.Truth()), true
	case value.Int:
		n = harness.Int(v.Int())
	case value.Float:
		n = harness.Float(v.Float())
	case value.BigInt:
		if v.Big().IsUint64() {
			return harness.Uint(v.Big().Uint64()).As(heap.U64), true
		}
		nearest, _ := new(big.Float).SetInt(v.Big()).Float64()
		n = harness.Float(nearest)
	default:
		return n, false
	}
	if as, isTyped := v.NumberType(); isTyped {
		n = n.As(heap.Type(as))
	}
	return n, true
}

// element converts a value to an element of a tensor, for a thread of rank pe.
func (t *interpreter) element(as heap.Type, v value.Value, pe int) (element int64, fits bool) {
	switch kind := v.Kind(); {
	case v == value.Any:
		return protocol.Opaque, true
	case as.IsFloat():
		n, isNumber := numberOf(v)
		return n.Element(as), isNumber && kind != value.Bool
	case kind == value.Int || kind == value.BigInt:
		return as.Wrap(v.Wrapped()), true
	case kind == value.Ref && as == heap.Ptr:
		address, err := t.harness.Address(t.plainRef(v), pe)
		if err != nil {
			value.Misuse("%v", err)
		}
		return int64(address), true
	}
	return 0, as == heap.Ptr && v == value.NoneValue
}

// elementsWanted says what element takes.
func elementsWanted(as heap.Type) string {
	switch {
	case as.IsFloat():
		return "a number"
	case as == heap.Ptr:
		return "a reference or None"
	}
	return "an int"
}

// elementValue is the inverse of element. An address stays a number.
func elementValue(as heap.Type, element int64) value.Value {
	switch {
	case element == protocol.Opaque:
		return value.Any
	case as.IsFloat():
		return value.OfFloat(harness.FloatOf(as, element))
	case as.IsSigned():
		return value.OfInt(element)
	}
	return value.OfUint(uint64(element))
}

// elementsValue returns what an operation has read from a tensor.
func (t *interpreter) elementsValue(kind outcome, result protocol.Result) value.Value {
	if kind < elementList {
		return elementValue(heap.Type(kind-oneElement), result.Value)
	}
	items := t.Room(int64(len(result.Values)))
	for _, element := range result.Values {
		items = append(items, elementValue(heap.Type(kind-elementList), element))
	}
	return value.Of(value.List, items...)
}

// rank returns the running thread's. Every thread of a spec that has tensors knows it.
func (t *interpreter) rank() int {
	t.needThread()
	return int(t.answer(0))
}
