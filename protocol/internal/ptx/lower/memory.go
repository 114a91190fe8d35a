package lower

import (
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// This file lowers loads, stores, atomics and fences (X3).

var vectors = map[string]int{"v2": 2, "v4": 4, "v8": 8}

// access takes the modifiers and the address that these instructions share, and returns how many elements it has.
func (w *lowering) access(kind Kind, address int, scope protocol.Scope) (in Instruction, t alu.Type, count int) {
	w.dropHints()
	in.Kind = kind
	in.Space, _ = takeFrom(w, spaces, Generic)
	in.Order, in.Strong = takeFrom(w, orders, protocol.Relaxed)
	in.Scope, _ = takeFrom(w, scopes, scope)
	in.Strong = w.has("volatile") || in.Strong
	w.has("weak")
	w.has("mmio")
	count, _ = takeFrom(w, vectors, 1)
	in.Element, t = w.takeType()
	in.Size, in.Signed = int64(t.Bits)/8, t.Kind == alu.Signed
	if in.Size == 16 {
		in.Size, count, t = 8, 2*count, bits64
	}
	w.need(in.Size > 0 && in.Size*int64(count) <= 32 && in.Order != protocol.SC)
	if o := w.operand(address); w.parameter(o) == nil {
		var base Operand
		base, in.Space = w.base(o, in.Space)
		in.Sources, in.Offset = []Operand{base}, o.Offset
	}
	return in, t, count
}

// parameter returns the variable that an address names, if that is a parameter which is kept in registers.
func (w *lowering) parameter(o parse.Operand) *symbol {
	if s := w.lookup(o.Name); o.Kind == parse.Address && s != nil && s.Space == parse.Parameter && s.first != None {
		return s
	}
	return nil
}

// wordAt returns the register that holds some bytes of a parameter.
func (w *lowering) wordAt(s *symbol, offset, size int64) Dest {
	if !w.need(offset >= 0 && offset/8 < wordsOf(s.Variable) && offset%8+size <= 8) {
		return Dest{s.first, 64}
	}
	return Dest{s.first + Register(offset/8), 64}
}

func (w *lowering) load() {
	uncached := w.has("L1::no_allocate")
	inParams := w.has("param", "param::entry", "param::func")
	in, _, count := w.access(Load, 1, protocol.Sys)
	in.Invariant, in.Uncached, in.Dests = w.has("nc") || w.in.Opcode == "ldu", uncached, w.dests(w.operand(0))
	w.need(len(in.Dests) == count && (in.Order == protocol.Relaxed || in.Order == protocol.Acquire) && !(in.Invariant && in.Strong))
	s := w.parameter(w.operand(1))
	if s == nil {
		if inParams && !w.f.Source.Entry && in.Sources[0].Kind == InRegister {
			in.Space = Local
		}
		w.emit(in)
		return
	}
	for i, dest := range in.Dests {
		offset := w.operand(1).Offset + int64(i)*in.Size
		w.extract(dest, inRegister(w.wordAt(s, offset, in.Size).Register), offset%8, in.Size, in.Signed)
	}
}

func (w *lowering) store() {
	if w.has("async") {
		w.asyncStore()
		return
	}
	w.has("param", "param::func")
	in, t, count := w.access(Store, 0, protocol.Sys)
	values := w.values(w.operand(1), t)
	w.need(len(values) == count && (in.Order == protocol.Relaxed || in.Order == protocol.Release))
	s := w.parameter(w.operand(0))
	if s == nil {
		in.Sources = append(in.Sources, values...)
		w.emit(in)
		return
	}
	for i, value := range values {
		offset := w.operand(0).Offset + int64(i)*in.Size
		word := w.wordAt(s, offset, in.Size)
		w.insert(word, inRegister(word.Register), value, offset%8, in.Size)
	}
}

// updates has the operators that the engines know by themselves, on integers.
var updates = map[string]ops.Kind{"add": ops.AtomicAdd, "exch": ops.AtomicSwap, "cas": ops.AtomicCAS, "or": ops.AtomicOr, "and": ops.AtomicAnd, "xor": ops.AtomicXor}

// operator takes the function of a read-modify-write. It returns the kind that has it, or AtomicCombine and a Combiner.
func (w *lowering) operator(element string) (ops.Kind, *protocol.Combiner) {
	w.has("noftz")
	name := w.take("add", "exch", "cas", "or", "and", "xor", "inc", "dec", "min", "max")
	if kind, known := updates[name]; known && !strings.Contains(element, "f") {
		return kind, nil
	}
	combiner := heap.Combiner(name, element)
	w.need(combiner != nil)
	return ops.AtomicCombine, combiner
}

func (w *lowering) atomic() {
	at := 0
	if w.in.Opcode == "atom" {
		at++
	}
	in, t, count := w.access(Atomic, at, protocol.GPU)
	in.Op, in.Combiner = w.operator(in.Element)
	if in.Strong = true; at == 1 {
		in.Dests = w.dests(w.operand(0))
	}
	operands := 1
	if in.Sources = append(in.Sources, w.values(w.operand(at+1), t)...); in.Op == ops.AtomicCAS {
		in.Sources, operands = append(in.Sources, w.values(w.operand(at+2), t)...), 2
	}
	w.need(in.Element != "b128" || in.Op == ops.AtomicCAS || in.Op == ops.AtomicSwap)
	w.need(len(in.Sources) == 1+operands*count && (at == 0 || len(in.Dests) == count) && w.parameter(w.operand(at)) == nil)
	w.emit(in)
}

func (w *lowering) multimem() {
	var in Instruction
	var t alu.Type
	var count int
	switch w.take("ld_reduce", "st", "red") {
	case "ld_reduce":
		in, _, count = w.access(MultimemSum, 1, protocol.Sys)
		operator := w.take("add", "or", "and", "xor", "min", "max")
		in.Widens, in.Combiner, in.Dests = w.has("acc::f32") && operator == "add", heap.Combiner(operator, in.Element), w.dests(w.operand(0))
		w.need(in.Combiner != nil && len(in.Dests) == count && (in.Order == protocol.Relaxed || in.Order == protocol.Acquire))
	case "st":
		in, t, count = w.access(Store, 0, protocol.Sys)
	case "red":
		in, t, count = w.access(Atomic, 0, protocol.Sys)
		in.Op, in.Strong = ops.MultimemAdd, true
		if operator := w.take("add", "or", "and", "xor", "min", "max"); operator != "add" || strings.Contains(in.Element, "f") {
			in.Combiner = heap.Combiner(operator, in.Element)
			w.need(in.Combiner != nil)
		}
	default:
		w.refused = true
	}
	if in.Multimem = true; w.need(len(in.Sources) == 1) && in.Kind != MultimemSum {
		in.Sources = append(in.Sources, w.values(w.operand(1), t)...)
		w.need(len(in.Sources) == 1+count && (in.Order == protocol.Relaxed || in.Order == protocol.Release))
	}
	w.emit(in)
}

func (w *lowering) fence() {
	in := Instruction{Kind: Order, Op: ops.MemoryFence}
	switch {
	case w.has("proxy"):
		if !w.has("async") { // the other proxies are not told apart (X13)
			w.need(w.takeIf(func(name string) bool { return name == "alias" || strings.HasPrefix(name, "tensormap") }) != "")
			w.ignore()
			return
		}
		in.Op = ops.FenceProxy
		in.Proxy, _ = takeFrom(w, map[string]protocol.Space{
			"global": protocol.Global, "shared": protocol.Shared, "shared::cta": protocol.Shared, "shared::cluster": protocol.Shared,
		}, protocol.Everything)
	case w.has("mbarrier_init"):
		in.Op = ops.MbarrierInitFence
		w.need(w.has("release") && w.has("cluster"))
	default:
		var scoped bool
		if in.Order, _ = takeFrom(w, orders, protocol.AcqRel); w.in.Opcode == "membar" {
			in.Order = protocol.SC
		}
		in.Scope, scoped = takeFrom(w, scopes, protocol.Sys)
		w.need(scoped && in.Order != protocol.Relaxed)
	}
	w.emit(in)
}

func (w *lowering) dependency() {
	op, given := takeFrom(w, map[string]ops.Kind{"launch_dependents": ops.LaunchDependents, "wait": ops.DependencySync}, ops.Fail)
	w.need(given)
	w.emit(Instruction{Kind: Order, Op: op})
}
