package vm

import (
	"weak"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star/internal/builtin"
	"github.com/fencepost/fencepost/protocol/star/internal/code"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// phase says what the running code may do.
type phase uint8

const (
	running      phase = iota // a thread: operations
	declaring                 // the top level: declarations
	initialising              // an array's init function: neither
	modelling                 // the step function of linearizable: neither
)

// interpreter runs a thread. Between operations it holds nothing, and may serve any thread of the protocol.
type interpreter struct {
	*Machine
	value.Meter
	phase phase
	// self has a varint for each of the selfQuestions that is asked.
	self      string
	frames    []frame
	registers []value.Value

	call builtin.Call
	args []value.Value
	// paused is set by an operation, once it has written itself to the encoder.
	paused bool
	// foreseeing is true in a step that the thread may never take, which so is no runaway.
	foreseeing bool
	// choices is what a paused choose picks from, unless it picks a number.
	choices value.Value
	encoder value.Encoder
	decoder value.Decoder

	tracker tracker
	// guard is nil unless a value may be an Interval.
	guard *guard
	// endless is the outermost loop that went round once half of the steps were used.
	endless lap
	// blame places a failure of the top level that no frame does.
	blame protocol.Frame
	// handle stands for the thread in the Machine's pool. The runtime keeps a pool for two collections after its last
	// use, so a strong pointer would keep the machines of thousands of finished cases alive.
	handle *weak.Pointer[interpreter]
}

type frame struct {
	*routine
	pc   int // the next instruction
	base int // of its registers
}

// lap is a jump back, in the frame at a depth from 1.
type lap struct {
	frame
	depth int
}

func newInterpreter(m *Machine) *interpreter {
	t := &interpreter{Machine: m, encoder: value.Encoder{Table: m.table}, decoder: value.NewDecoder(m.table, "")}
	t.call.Meter, t.call.Tensors, t.handle, t.Wary = &t.Meter, t, new(weak.Make(t)), m.isHarness
	return t
}

func (m *Machine) idleInterpreter() *interpreter {
	if handle, ok := m.threads.Get().(*weak.Pointer[interpreter]); ok {
		if t := handle.Value(); t != nil {
			return t
		}
	}
	return newInterpreter(m)
}

func (t *interpreter) retire() { t.threads.Put(t.handle) }

// patience is how many runaway steps get the whole allowance. A loop that never ends usually does so on every rank,
// and nothing can interrupt a step, so each gets half of the last. By then the case cannot be ok, unless no run gets there.
const patience = 2

func (m *Machine) acquire(p phase) *interpreter {
	t := m.idleInterpreter()
	t.Meter, t.phase, t.paused, t.foreseeing, t.endless.depth = value.Meter{}, p, false, false, 0
	t.frames, t.registers, t.tracker.registers = t.frames[:0], t.registers[:0], t.tracker.registers[:0]
	if runaways := m.runaways.Load(); runaways >= patience {
		t.Meter = value.Impatient(2 << min(runaways, 11))
	}
	t.Wary = m.isHarness
	return t
}

func operand(registers, slots []value.Value, x code.Operand) value.Value {
	if x >= 0 {
		return registers[x]
	}
	return slots[^x]
}

func (t *interpreter) gather(registers, slots []value.Value, list []code.Operand) []value.Value {
	t.args = t.args[:0]
	for _, x := range list {
		t.args = append(t.args, operand(registers, slots, x))
	}
	return t.args
}

// run interprets until an operation pauses the thread, or until only depth frames are left. Then it returns what the
// last of the others did.
func (t *interpreter) run(depth int) value.Value {
	for {
		result, returned := t.runFrame()
		if t.paused {
			return value.Missing
		}
		if !returned {
			continue
		}
		t.registers, t.frames = t.registers[:t.top().base], t.frames[:len(t.frames)-1]
		if len(t.frames) == depth {
			return result
		}
		t.deliver(result)
	}
}

func (t *interpreter) top() *frame { return &t.frames[len(t.frames)-1] }

// deliver completes the call that the top frame is in.
func (t *interpreter) deliver(result value.Value) {
	f := t.top()
	t.registers[f.base+int(f.Code[f.pc-1].A)] = result
}

// runFrame interprets the top frame until it returns, pauses or calls another.
func (t *interpreter) runFrame() (result value.Value, returned bool) {
	f := t.top()
	instructions, r, slots := f.Code, t.registers[f.base:], f.module.slots
	for {
		in := &instructions[f.pc]
		f.pc++
		if len(t.tracker.registers) > 0 {
			t.track(f, in)
		} else if t.guard != nil && t.intercepts(f, in) {
			continue
		}
		switch in.Op {
		case code.Move:
			r[in.A] = operand(r, slots, in.B)
		case code.GetGlobal:
			r[in.A] = f.bound(slots[^in.B], in)
		case code.Check:
			f.bound(r[in.B], in)
		case code.GetCell:
			r[in.A] = f.bound(r[in.B].Part(0), in)
		case code.SetCell:
			r[in.A].Store(operand(r, slots, in.B))
		case code.Condition:
			value.RefuseCondition(operand(r, slots, in.B))
		case code.Jump:
			f.pc = int(in.C)
		case code.Loop:
			if t.Work(f.pc - int(in.C)); t.Late() || t.Littered() {
				t.takeStock()
			}
			f.pc = int(in.C)
		case code.JumpIf, code.JumpUnless:
			if operand(r, slots, in.B).Truth() == (in.Op == code.JumpIf) {
				f.pc = int(in.C)
			}
		case code.Unary:
			r[in.A] = t.Unary(in.Token, operand(r, slots, in.B))
		case code.Binary:
			r[in.A] = t.Binary(in.Token, operand(r, slots, in.B), operand(r, slots, in.C))
		case code.Compare:
			if x, y := operand(r, slots, in.B), operand(r, slots, in.C); t.Trusting && t.HoldsOpaque(x, y) {
				r[in.A] = value.Any
			} else {
				r[in.A] = value.OfBool(t.Compare(in.Token, x, y))
			}
		case code.InPlace:
			r[in.A] = t.InPlace(in.Token, operand(r, slots, in.B), operand(r, slots, in.C))
		case code.Index:
			r[in.A] = t.Index(operand(r, slots, in.B), operand(r, slots, in.C))
		case code.Iterate:
			r[in.A], r[in.A+1] = t.StartLoop(operand(r, slots, in.B))
			r[in.A].Hold()
		case code.Advance:
			if i := r[in.B+1].Int(); i < r[in.B].Len() {
				r[in.A], r[in.B+1] = r[in.B].Element(i), value.OfInt(i+1)
			} else {
				f.pc = int(in.C)
			}
		case code.Release:
			r[in.B].Release()
		case code.Call:
			site := &f.Calls[in.C]
			if site.Site >= 0 && !f.module.Reached[site.Site].Load() {
				f.module.Reached[site.Site].Store(true)
			}
			result, done := t.callAt(site, operand(r, slots, site.Callee), t.gather(r, slots, site.Args))
			if !done {
				return value.Missing, false
			}
			r[in.A] = result
		case code.Return:
			return operand(r, slots, in.B), true
		case code.Load:
			t.load(f.module, int(in.C))
			return value.Missing, false
		default:
			t.build(f, in, r, slots)
		}
	}
}

// build does the less common instructions, which make, change or take apart values.
func (t *interpreter) build(f *frame, in *code.Instr, r, slots []value.Value) {
	get := func(x code.Operand) value.Value { return operand(r, slots, x) }
	switch in.Op {
	case code.SetGlobal:
		slots[^in.A] = get(in.B)
	case code.SetIndex:
		t.SetIndex(get(in.A), get(in.B), get(in.C))
	case code.Slice:
		bounds := f.Lists[in.C]
		r[in.A] = t.Slice(get(in.B), get(bounds[0]), get(bounds[1]), get(bounds[2]))
	case code.Attr:
		r[in.A] = builtin.Attr(&t.Meter, get(in.B), f.Names[in.C])
	case code.SetAttr:
		value.Misuse("cannot assign to the .%s field of a %s: keep what changes in a dict or a list",
			f.Names[in.C], get(in.B).Type())
	case code.MakeList:
		r[in.A] = t.New(value.List, t.gather(r, slots, f.Lists[in.C])...)
	case code.MakeTuple:
		r[in.A] = t.New(value.Tuple, t.gather(r, slots, f.Lists[in.C])...)
	case code.MakeDict:
		r[in.A] = t.New(value.Dict)
	case code.Append:
		t.Append(r[in.A], get(in.B))
	case code.Insert:
		if !t.Put(r[in.A], get(in.B), get(in.C)) {
			value.Misuse("duplicate key: %s", value.Brief(get(in.B)))
		}
	case code.Unpack:
		sequence, targets := get(in.B), f.Lists[in.C]
		if n := sequence.Count(); n != int64(len(targets)) {
			value.Misuse("cannot unpack %d values into %d", n, len(targets))
		}
		for i, target := range targets {
			r[target] = sequence.Element(int64(i))
		}
	case code.Closure:
		r[in.A] = t.closure(f.module.routines[in.B], t.gather(r, slots, f.Lists[in.C]))
	default:
		panic("unknown instruction")
	}
}

func (f *frame) bound(v value.Value, in *code.Instr) value.Value {
	if v == value.Missing {
		f.unbound(in)
	}
	return v
}

//go:noinline
func (f *frame) unbound(in *code.Instr) {
	value.Misuse("variable %s is used before it is assigned", f.Names[in.C])
}

// takeStock runs in loops that are near a limit. It discounts garbage, and notes which loop is to blame.
func (t *interpreter) takeStock() {
	if t.Littered() {
		t.recount()
	}
	f, depth, known := t.top(), len(t.frames), &t.endless
	if t.Late() && (known.depth == 0 || depth < known.depth ||
		depth == known.depth && (f.routine != known.routine || f.Code[f.pc-1].C < known.Code[known.pc-1].C)) {
		*known = lap{*f, depth}
	}
}

func (t *interpreter) recount() {
	roots := [][]value.Value{t.registers}
	if t.phase == declaring {
		roots = append(roots, t.held)
		for _, mod := range t.modules {
			roots = append(roots, mod.slots)
		}
	}
	t.encoder.Recount(&t.Meter, roots...)
}
