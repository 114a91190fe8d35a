package vm

import (
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// A state's key starts with its operation: the length of this header, the kind, the outcome, and the operands.
// Whatever is large is in the table, so the length fits a byte.
const (
	keyLength = iota
	keyKind
	keyOutcome
	keyOperands
)

func (t *interpreter) beginKey(kind ops.Kind, result outcome) {
	t.encoder.Reset()
	t.encoder.Bytes = append(t.encoder.Bytes, 0, byte(kind), byte(result))
}

// writeOperation checks the arguments of the current call against their roles, and writes them.
func (t *interpreter) writeOperation(kind ops.Kind, result outcome) {
	t.beginKey(kind, result)
	c, e := &t.call, &t.encoder
	var dest, signal *array
	for i, operand := range kind.Row().Operands {
		arg := c.Args[i]
		if t.isHarness && arg.Kind() == value.Ref {
			t.must(t.harness.CheckOperand(operand, t.plainRef(arg)))
		}
		switch r := operand.Role; r {
		case ops.Target:
			dest = t.writeRef(i)
			if result == signedList {
				value.CheckLength(arg.Len())
			}
			switch {
			case !dest.isTensor():
			case result == signed:
				e.Bytes[keyOutcome] = byte(oneElement) + byte(dest.view.As)
			case result == signedList:
				e.Bytes[keyOutcome] = byte(elementList) + byte(dest.view.As)
			}
			if dest.Bits == 64 && !dest.Signed && (result == signed || result == signedList) {
				e.Bytes[keyOutcome]++
			}
		case ops.Origin:
			t.writeRef(i)
		case ops.SignalCell:
			signal = t.writeRef(i)
		case ops.Data, ops.Filling:
			t.writeData(i, dest, r == ops.Data)
		case ops.CellValue, ops.Expected:
			e.Value(t.cellValue(i, arg, dest, dest.Flags))
		case ops.SignalValue:
			e.Value(t.cellValue(i, arg, signal, true))
		case ops.First, ops.Second:
			e.Value(value.OfInt(c.Int(i, 0)))
		case ops.Thread:
			if arg.Kind() != value.Handle {
				c.Reject(i, "what spawn returned")
			}
			e.Value(value.OfInt(arg.Int()))
		case ops.Rank, ops.QueuePair:
			if i < c.Required || c.Has(i) {
				e.Value(value.OfInt(c.Int32(i)))
			} else {
				e.Value(value.NoneValue)
			}
		case ops.Ranks:
			if t.writeMembers(i, "a list of ranks"); c.Has(i) {
				e.Value(value.OfInt(fingerprint(arg.Label())))
			}
		case ops.Order:
			t.writeConstant(i, orders, byte(defaultOrder(kind)))
		case ops.Scope:
			byDefault := protocol.Sys
			if kind.Row().Narrow {
				byDefault = protocol.Block
			}
			t.writeConstant(i, scopes, byte(byDefault))
		case ops.Context:
			t.writeContext(i)
		case ops.Count:
			e.Value(value.OfInt(c.Int(i, 1)))
		case ops.Condition:
			value.RefuseCondition(arg)
			e.Value(value.OfBool(arg.Truth()))
		case ops.Switch:
			e.Value(value.OfBool(c.Bool(i, false)))
		case ops.Releasing:
			e.Value(value.OfBool(c.Bool(i, true))) // RELAXED is true, so truth will not do
		case ops.Lanes:
			t.writeMembers(i, "a list of lanes")
		case ops.Space:
			if e.Value(value.OfBool(c.Has(i))); c.Has(i) {
				t.writeConstant(i, spaces, 0)
			}
		case ops.PaidBar:
			if e.Value(value.OfBool(c.Has(i))); c.Has(i) {
				t.writeRef(i)
			}
		case ops.Comparison:
			t.writeConstant(i, comparisons, 0)
		case ops.Update:
			t.writeConstant(i, updates, 0)
		case ops.Code, ops.Call:
		}
	}
}

func (t *interpreter) writeRef(i int) *array {
	ref, e := t.call.Args[i], &t.encoder
	if ref.Kind() != value.Ref {
		t.call.Reject(i, "a reference to a buffer or flags")
	}
	array := t.declaredArray(ref)
	e.Uint(int64(ref.Array()))
	e.Uint(ref.Int())
	e.Uint(ref.Len())
	e.Value(ref.Peer())
	return array
}

// cellValue checks v, which is argument i or an element of it. Flags and tensors wrap, but a buffer cannot. The array may be nil.
func (t *interpreter) cellValue(i int, v value.Value, of *array, wraps bool) value.Value {
	switch {
	case of != nil && of.isTensor():
		element, fits := t.element(of.view.As, v, t.rank())
		if !fits {
			t.call.Args[i] = v
			t.call.Reject(i, elementsWanted(of.view.As)+" for a tensor of "+of.view.As.String())
		}
		return value.OfInt(element)
	case v.IsInt():
	case v == value.Any && t.Trusting && of != nil && !of.Flags:
		return value.OfInt(protocol.Opaque)
	case v.Kind() != value.BigInt:
		t.call.Args[i] = v
		t.call.Reject(i, "an int")
	case !wraps:
		t.call.Fail("%s does not fit a buffer's cell, which has 64 bits", value.Brief(v))
	}
	return value.OfInt(v.Wrapped())
}

func isList(v value.Value) bool {
	return v.Kind() == value.List || v.Kind() == value.Tuple || v.Kind() == value.Range
}

// writeData writes an int, a tuple of them, or None and then a reference.
func (t *interpreter) writeData(i int, dest *array, mayRefer bool) {
	switch arg := t.call.Args[i]; {
	case arg.Kind() == value.Ref && mayRefer:
		t.encoder.Value(value.NoneValue)
		t.writeRef(i)
	case arg.Kind() == value.Ref && (!dest.isTensor() || dest.view.As != heap.Ptr):
		t.call.Fail("value must be an int or a list: call copy(dest, source) to copy from a reference")
	case isList(arg):
		t.writeInts(i, dest, dest.Flags)
	default:
		t.encoder.Value(t.cellValue(i, arg, dest, dest.Flags))
	}
}

func (t *interpreter) writeInts(i int, of *array, wraps bool) {
	list := t.call.Args[i]
	ints := t.Room(list.Len())
	for _, element := range t.Elements(list) {
		ints = append(ints, t.cellValue(i, element, of, wraps))
	}
	t.encoder.Value(value.Of(value.Tuple, ints...))
}

// writeMembers writes who takes part in a meeting, or None for everyone.
func (t *interpreter) writeMembers(i int, wanted string) {
	switch arg := t.call.Args[i]; {
	case !t.call.Has(i):
		t.encoder.Value(value.NoneValue)
	case isList(arg) || arg.Kind() == value.Set:
		t.writeInts(i, nil, false)
	default:
		t.call.Reject(i, wanted)
	}
}

func (t *interpreter) writeContext(i int) {
	switch arg := t.call.Args[i]; {
	case !t.call.Has(i):
		t.encoder.Value(value.NoneValue)
	case arg.IsInt() || arg.Kind() == value.String:
		t.encoder.Value(arg)
	default:
		t.call.Reject(i, "an int or a string")
	}
}

func defaultOrder(kind ops.Kind) protocol.Order {
	switch row := kind.Row(); {
	case row.Family == ops.Ordering:
		return protocol.SC
	case !row.Narrow:
		return protocol.Relaxed
	case row.Act == ops.Arrives:
		return protocol.Release
	}
	return protocol.Acquire
}

func (t *interpreter) writeConstant(i int, f family, byDefault byte) {
	switch arg := t.call.Args[i]; {
	case arg == value.Missing:
		t.encoder.Byte(byDefault)
	case arg.Kind() == value.Constant && family(arg.Int()>>8) == f:
		t.encoder.Byte(byte(arg.Int()))
	default:
		t.call.Reject(i, "one of "+strings.Join(familyNames[f], ", "))
	}
}

// readOperation is the inverse of writeOperation, and of the operations that write themselves.
func (m *Machine) readOperation(key string, op *protocol.Op) {
	op.Kind, op.Unused = ops.Kind(key[keyKind]), outcome(key[keyOutcome]) == dropped
	d := value.NewDecoder(m.table, key[keyOperands:])
	if op.Kind == ops.Fail {
		op.Failure = &protocol.Failure{Verdict: protocol.Verdict(d.Value().Text()), Message: d.Value().Text()}
	}
	if op.Kind == ops.Return && outcome(key[keyOutcome]) == signed { // of an extern
		op.Value = d.Value().Int()
	}
	for _, operand := range op.Kind.Row().Operands {
		switch r := operand.Role; r {
		case ops.Target:
			m.readRef(&d, &op.Target)
		case ops.Origin:
			m.readRef(&d, &op.Source)
		case ops.SignalCell:
			m.readRef(&d, &op.Signal)
		case ops.Ranks:
			if ranks := d.Value(); ranks != value.NoneValue {
				op.Values, op.Value = ints(ranks.Items()), d.Value().Int()
			}
		case ops.Data, ops.Filling:
			if v := d.Value(); v.IsInt() {
				op.Value = v.Int()
			} else if v != value.NoneValue {
				op.Values = ints(v.Items())
			} else if r == ops.Data {
				m.readRef(&d, &op.Source)
			}
		case ops.CellValue, ops.First, ops.Thread, ops.Count:
			op.Value = d.Value().Int()
		case ops.Expected, ops.SignalValue, ops.Second:
			op.Second = d.Value().Int()
		case ops.Rank:
			op.PE = optional(d.Value())
		case ops.QueuePair:
			op.QP = optional(d.Value())
		case ops.Order:
			op.Order = protocol.Order(d.Byte())
		case ops.Scope:
			op.Scope = protocol.Scope(d.Byte())
		case ops.Comparison:
			op.Compare = protocol.Compare(d.Byte())
		case ops.Update:
			op.Update = protocol.Update(d.Byte())
		case ops.Context:
			if name := d.Value(); name.IsInt() {
				op.Context = strconv.FormatInt(name.Int(), 10)
			} else if name != value.NoneValue {
				op.Context = strconv.Quote(name.Text())
			}
		case ops.Condition:
			if d.Value().Truth() {
				op.Value = 1
			}
		case ops.Switch:
			if d.Value().Truth() {
				op.Second = 1
			}
		case ops.Releasing:
			if d.Value().Truth() {
				op.Order = protocol.Release
			}
		case ops.Lanes:
			if lanes := d.Value(); lanes != value.NoneValue {
				op.Values = ints(lanes.Items())
			}
		case ops.Space:
			if d.Value().Truth() {
				op.Space = protocol.Shared + protocol.Space(d.Byte())
			}
		case ops.PaidBar:
			if d.Value().Truth() {
				m.readRef(&d, &op.Signal)
			}
		case ops.Code:
			op.Launch = m.readLaunch(&d)
		case ops.Call:
			op.Call = m.readCall(&d)
		}
	}
}

func (m *Machine) readRef(d *value.Decoder, ref *protocol.Ref) {
	ref.Array, ref.Start, ref.Len = m.arrays[d.Uint()].accessed(), d.Uint(), d.Uint()
	setPeer(ref, d.Value())
}

// setPeer says whose copy a reference means, given what value.Value.Peer returns.
func setPeer(ref *protocol.Ref, peer value.Value) {
	switch {
	case peer.Kind() != value.Tuple:
		ref.Peer = optional(peer)
	case peer.Len() == 1:
		ref.Block = optional(peer.Part(0))
	case peer.Part(1) == value.NoneValue:
		*ref = ref.Multicast()
	default:
		team := []int{}
		for _, pe := range peer.Part(1).Items() {
			team = append(team, int(pe.Int()))
		}
		*ref = ref.Multicast(team...)
	}
}

func optional(v value.Value) protocol.Optional {
	return protocol.Optional{Value: int32(v.Int()), Set: v.IsInt()}
}

func ints(values []value.Value) []int64 {
	result := make([]int64, len(values))
	for i, v := range values {
		result[i] = v.Int()
	}
	return result
}

// resultValue returns what the paused operation returns to the spec.
func (t *interpreter) resultValue(kind outcome, result protocol.Result) value.Value {
	switch kind {
	case signed:
		return value.OfInt(result.Value)
	case unsigned:
		return value.OfUint(uint64(result.Value))
	case signedList, unsignedList:
		items := t.Room(int64(len(result.Values)))
		for _, n := range result.Values {
			items = append(items, t.resultValue(kind-signedList+signed, protocol.Result{Value: n}))
		}
		return value.Of(value.List, items...)
	case truth:
		if result.Value == protocol.Opaque {
			return value.Any
		}
		return value.OfBool(result.Value != 0)
	case threadHandle:
		return value.OfHandle(result.Value)
	case choice:
		if result.Value < 0 || result.Value >= t.choices.Len() {
			value.Misuse("choose: there is no choice %d", result.Value)
		}
		return t.choices.Element(result.Value)
	case nothing, dropped:
		return value.NoneValue
	default:
		return t.elementsValue(kind, result)
	}
}
