package vm

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star/internal/code"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// state is a paused thread. After the operation, a key has the frames' positions, and then the values that the thread may
// still use. States are not interned, so those that a long run has left behind cost nothing.
type state struct {
	machine *Machine
	key     string
}

func (s state) Op() (op protocol.Op) {
	s.machine.readOperation(s.key, &op)
	return op
}

// Kind is Op().Kind, without decoding the rest.
func (s state) Kind() ops.Kind { return ops.Kind(s.key[keyKind]) }

func (s state) Stack() []protocol.Frame {
	m := s.machine
	d := value.NewDecoder(m.table, s.key[s.key[keyLength]:])
	var stack []protocol.Frame
	for range d.Uint() {
		stack = m.locate(stack, m.routines[d.Uint()], int(d.Uint()))
	}
	slices.Reverse(stack)
	return stack
}

func (s state) Next(result protocol.Result) protocol.State {
	if kind := s.Kind(); kind == ops.Return || kind == ops.Fail {
		return s
	}
	return s.nextOn(s.machine.acquire(running), result)
}

func (s state) nextOn(t *interpreter, result protocol.Result) state {
	return t.step(func() {
		t.restore(s.key)
		t.deliver(t.resultValue(outcome(s.key[keyOutcome]), result))
	})
}

// step runs from where prepare leaves the thread to its next operation, and gives the interpreter back.
func (t *interpreter) step(prepare func()) state {
	defer t.retire()
	return t.advance(prepare)
}

func (t *interpreter) advance(prepare func()) state {
	failure := value.Catch(func() {
		prepare()
		entry := t.frames[0].routine
		if t.run(0); t.paused {
			t.saveFrames()
			t.saveValues()
			return
		}
		t.beginKey(ops.Return, nothing)
		t.frames = append(t.frames, frame{routine: entry})
		t.saveFrames()
	})
	if failure != nil {
		if failure.Verdict == protocol.Unknown && t.Costly() && !t.foreseeing {
			t.runaways.Add(1)
		}
		message := t.explain(failure, "the thread does not reach an operation: ")
		t.beginKey(ops.Fail, nothing)
		t.encoder.Value(value.OfString(string(failure.Verdict)))
		t.encoder.Value(value.OfString(message))
		t.saveFrames()
	}
	return state{t.Machine, string(t.encoder.Bytes)}
}

func (t *interpreter) saveFrames() {
	e := &t.encoder
	e.Bytes[keyLength] = byte(len(e.Bytes))
	e.Uint(int64(len(t.frames)))
	for _, f := range t.frames {
		e.Uint(f.number)
		e.Uint(int64(f.pc))
	}
}

// liveNow returns what a frame that is in a call may use afterwards.
func (f *frame) liveNow() *code.Live {
	f.analysed.Do(f.analyse)
	return &f.live[f.Code[f.pc-1].C]
}

// dropsResult reports whether no frame has a use for the result of the call that the thread is in.
func (t *interpreter) dropsResult() bool {
	for i := len(t.frames) - 1; i >= 0; i-- {
		f := &t.frames[i]
		if next := &f.Code[f.pc]; next.Op != code.Return || next.B != f.Code[f.pc-1].A {
			return !f.liveNow().Result
		}
	}
	return true
}

func (t *interpreter) saveValues() {
	t.forgetOverwritten()
	e := &t.encoder
	e.Text(t.self)
	if outcome(e.Bytes[keyOutcome]) == choice {
		e.Value(t.choices)
	}
	stores := false
	for i := range t.frames {
		f := &t.frames[i]
		live := f.liveNow()
		e.Registers(t.registers[f.base:], live.Values)
		stores = stores || len(live.Stores) > 0
	}
	if stores {
		t.eachStore(func(cell *value.Value) { e.Cell(*cell) })
	}
	if len(e.Bytes) > MaxStateSize {
		value.Limit("the thread's variables are too large to save: the limit is %d MiB", MaxStateSize>>20)
	}
}

// MaxStateSize bounds the part of a state that it shares with no other, in bytes.
const MaxStateSize = 1 << 20

// forgetOverwritten empties a captured variable that is about to get the operation's result, since no closure can
// read it before that.
func (t *interpreter) forgetOverwritten() {
	f := t.top()
	if next := f.Code[f.pc]; next.Op == code.SetCell {
		t.registers[f.base+int(next.A)].Store(value.Missing)
	}
}

func (t *interpreter) eachStore(visit func(cell *value.Value)) {
	for i := range t.frames {
		f := &t.frames[i]
		for _, cell := range f.liveNow().Stores {
			visit(&t.registers[f.base+int(cell)])
		}
	}
}

func (t *interpreter) restore(key string) {
	d := &t.decoder
	d.Reset(key[key[keyLength]:])
	for range d.Uint() {
		f := frame{routine: t.routines[d.Uint()], pc: int(d.Uint()), base: len(t.registers)}
		t.reserve(f.routine)
		t.frames = append(t.frames, f)
	}
	t.self = d.Text()
	if outcome(key[keyOutcome]) == choice {
		t.choices = d.Value()
	}
	for i := range t.frames {
		f := &t.frames[i]
		d.Registers(t.registers[f.base:], f.liveNow().Values)
	}
	if d.More() {
		t.eachStore(func(cell *value.Value) { *cell = d.Value() })
	}
}
