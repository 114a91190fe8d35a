package vm

import (
	"errors"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// datum is a state, an argument list or a result of the sequential model.
type datum struct {
	machine *Machine
	value   value.Value // frozen
	text    string
}

func (d *datum) String() string { return d.text }

// datum freezes a copy of v. The order of a dict can be seen, so it matters to a state, but not to a result.
func (t *interpreter) datum(v value.Value, isResult bool) *datum {
	if t.Contains(v, value.Function, value.Method) {
		value.Misuse("a state, an argument or a result of linearizable cannot hold a function: %s", value.Brief(v))
	}
	if t.HoldsOpaque(v) {
		value.RefuseOpaque(value.Any, "the history")
	}
	if isResult {
		return &datum{t.Machine, t.Frozen(v), t.SortedRepr(v)}
	}
	return &datum{t.Machine, t.Frozen(v), t.Repr(v)}
}

// Datum converts a value of any origin to an argument list or a result for the Machine's Object.
func (m *Machine) Datum(v value.Value) (d protocol.Value, err error) {
	t := m.acquire(modelling)
	defer t.retire()
	if failure := value.Catch(func() { d = t.datum(v, true) }); failure != nil {
		return nil, errors.New(failure.Message)
	}
	return d, nil
}

func (t *interpreter) begin() {
	c := &t.call
	if len(c.Keywords) > 0 || len(c.Args) == 0 || c.Args[0].Kind() != value.String {
		c.Fail(`want a name and then the arguments, with no keywords, as in begin("push", 1)`)
	}
	t.writeCall(ops.Begin, c.Args[0], t.New(value.Tuple, c.Args[1:]...))
}

func (t *interpreter) end() {
	t.writeCall(ops.End, value.OfString(""), t.call.Or(0, value.NoneValue))
}

func (t *interpreter) writeCall(kind ops.Kind, name, v value.Value) {
	d := t.datum(v, kind == ops.End)
	encoded := t.pack(d.value)
	t.beginKey(kind, nothing)
	for _, v := range []value.Value{name, value.OfString(encoded), value.OfString(d.text)} {
		t.encoder.Value(v)
	}
}

func (m *Machine) readCall(d *value.Decoder) *protocol.Call {
	return &protocol.Call{Name: d.Value().Text(), Value: &datum{m, m.unpack(d.Value().Text()), d.Value().Text()}}
}

// object returns the sequential model that has the given first state and step function.
func (t *interpreter) object(first, step value.Value) *protocol.Object {
	m := t.Machine
	t.checkArguments(step, first, first, first)
	return &protocol.Object{
		Init: t.datum(first, false),
		Step: func(state protocol.Value, name string, args protocol.Value) (next, result protocol.Value, err error) {
			return m.applyModel(step, state, name, args)
		},
	}
}

func (m *Machine) applyModel(step value.Value, state protocol.Value, name string, args protocol.Value) (next, result protocol.Value, err error) {
	t := m.acquire(modelling)
	defer t.retire()
	failure := value.Catch(func() {
		pair := t.evaluate(step, t.valueOf(state), value.OfString(name), t.valueOf(args))
		if !isList(pair) || pair.Len() != 2 {
			value.Misuse("the step function of linearizable must return (state, result), but for %q it returned %s",
				name, value.Brief(pair))
		}
		next, result = t.datum(pair.Element(0), false), t.datum(pair.Element(1), true)
	})
	if failure == nil {
		return next, result, nil
	}
	message := t.explain(failure, "the step function of linearizable does not end: ")
	at, ok := firstUserFrame(t.stack())
	if !ok {
		at = m.ObjectAt
	}
	return nil, nil, &StepError{at, message, failure.Verdict == protocol.Unknown}
}

// StepError is a failure of the step function. Its text leaves out the place, so that a saved trace survives edits.
type StepError struct {
	At      protocol.Frame
	Message string
	limit   bool
}

func (e *StepError) Error() string { return e.Message }

// Is reports whether the step function was stopped by a limit, for protocol.ErrLimit.
func (e *StepError) Is(target error) bool { return e.limit && target == protocol.ErrLimit }

// valueOf also takes values that were made elsewhere, such as in a saved trace, by their text.
func (t *interpreter) valueOf(v protocol.Value) value.Value {
	if d, ok := v.(*datum); ok && d.machine == t.Machine {
		return d.value
	}
	parsed, err := ParseLiteral(v.String())
	if err != nil {
		value.Misuse("the step function of linearizable cannot take %s: %v", v, err)
	}
	return t.Frozen(parsed)
}
