package vm

import (
	"math"
	"slices"

	"go.starlark.net/syntax"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/star/internal/code"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// tracker follows an operation's result through one step, to find how much larger it could have been and changed
// nothing. A result may be moved, passed, returned, offset and compared; any other use makes it count exactly.
type tracker struct {
	// registers lists, by their index in interpreter.registers, all that may hold the result plus a constant.
	registers []int
	slack     uint64
}

// NextRun implements protocol.Runs.
func (s state) NextRun(result int64) (next protocol.State, last int64) {
	key := s.key
	kind := outcome(key[keyOutcome])
	most := int64(math.MaxInt64)
	if as := heap.Type(kind - oneElement); kind >= oneElement && kind < elementList && !as.IsFloat() && result < protocol.Opaque {
		if kind, most = unsigned, protocol.Opaque-1; as.IsSigned() {
			kind = signed
		}
	}
	if kind != signed && (kind != unsigned || result < 0) {
		return s.Next(protocol.Result{Value: result}), result
	}
	t := s.machine.acquire(running)
	defer t.retire()
	t.tracker.slack = uint64(most - result)
	after := t.advance(func() {
		t.restore(key)
		t.deliver(value.OfInt(result))
		t.tracker.set(t.top().awaitsResultIn(), true)
	})
	for i := 0; i < len(t.frames) && after.Kind() != ops.Return && after.Kind() != ops.Fail; i++ {
		if f := &t.frames[i]; t.tracker.holdsAny(f, f.liveNow().Values) {
			t.tracker.giveUp()
		}
	}
	return after, result + int64(t.tracker.slack)
}

// awaitsResultIn returns the register that the frame's call will fill.
func (f *frame) awaitsResultIn() int { return f.base + int(f.Code[f.pc-1].A) }

func (k *tracker) holds(f *frame, x code.Operand) bool {
	return x >= 0 && slices.Contains(k.registers, f.base+int(x))
}

func (k *tracker) holdsAny(f *frame, operands []code.Operand) bool {
	return slices.ContainsFunc(operands, func(x code.Operand) bool { return k.holds(f, x) })
}

func (k *tracker) set(register int, holds bool) {
	k.registers = slices.DeleteFunc(k.registers, func(r int) bool { return r == register })
	if holds {
		k.registers = append(k.registers, register)
	}
}

func (k *tracker) giveUp() { k.registers, k.slack = k.registers[:0], 0 }

// keepOrder shortens the slack so that the tracked value stays below, at or above another.
func (k *tracker) keepOrder(tracked, other value.Value) {
	switch {
	case tracked.Kind() != value.Int || other.Kind() != value.Int || tracked.Int() == other.Int():
		k.giveUp()
	case tracked.Int() < other.Int():
		k.slack = min(k.slack, uint64(other.Int()-tracked.Int())-1)
	}
}

// track looks at an instruction that is about to run.
func (t *interpreter) track(f *frame, in *code.Instr) {
	k := &t.tracker
	get := func(x code.Operand) value.Value { return operand(t.registers[f.base:], f.module.slots, x) }
	var room [8]code.Operand
	used, passesOn := k.holdsAny(f, f.Reads(*in, room[:0])), false
	switch {
	case in.Op == code.Return:
		k.registers = slices.DeleteFunc(k.registers, func(r int) bool { return r >= f.base })
		if used && len(t.frames) > 1 {
			k.set(t.frames[len(t.frames)-2].awaitsResultIn(), true)
		}
		return
	case !used || in.Op == code.Check || in.Op == code.Condition:
	case in.Op == code.Move:
		passesOn = true
	case in.Op == code.JumpIf || in.Op == code.JumpUnless:
		k.keepOrder(get(in.B), value.OfInt(0))
	case in.Op == code.Call:
		t.trackCall(f, &f.Calls[in.C], get(f.Calls[in.C].Callee))
	case in.Op != code.Compare && in.Op != code.Binary && in.Op != code.InPlace,
		k.holds(f, in.B) && k.holds(f, in.C), get(in.B).Kind() != value.Int || get(in.C).Kind() != value.Int:
		k.giveUp()
	case in.Op == code.Compare && k.holds(f, in.B):
		k.keepOrder(get(in.B), get(in.C))
	case in.Op == code.Compare:
		k.keepOrder(get(in.C), get(in.B))
	case in.Token == syntax.PLUS || in.Token == syntax.MINUS && k.holds(f, in.B):
		passesOn = true
	default:
		k.giveUp()
	}
	if in.Op != code.Advance { // which may leave its register as it is
		for _, written := range f.Writes(*in) {
			k.set(f.base+int(written), passesOn)
		}
	}
}

// trackCall follows the result into a function of the spec that takes it by position.
func (t *interpreter) trackCall(f *frame, site *code.CallSite, callee value.Value) {
	k := &t.tracker
	if callee.Kind() != value.Function || site.Method != "" || site.Star || site.StarStar {
		k.giveUp()
		return
	}
	r := t.routines[callee.Int()]
	for i, arg := range site.Args {
		switch {
		case !k.holds(f, arg):
		case i >= min(r.Positional, len(site.Args)-len(site.Keywords)) || slices.Contains(r.Cells, code.Operand(i)):
			k.giveUp()
		default:
			k.set(len(t.registers)+i, true)
		}
	}
}
