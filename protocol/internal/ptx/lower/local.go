package lower

import (
	"slices"

	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// This file lowers the instructions that take no step (X1).

func (w *lowering) compute() {
	count := max(len(w.in.Operands)-1, 0)
	operation, known := alu.Lookup(w.in.Opcode, w.in.Modifiers, count)
	if w.modifiers = nil; !w.need(known && len(operation.Sources) == count) {
		return
	}
	in := Instruction{Kind: Compute, Operation: &operation, Dests: w.pair(w.operand(0))}
	for i, t := range operation.Sources {
		in.Sources = append(in.Sources, w.source(i+1, t))
	}
	if operation.ReadsCarry {
		in.Sources = append(in.Sources, inRegister(w.carry))
	}
	if w.need(operation.Second != nil && !operation.WritesCarry || in.Dests[1].Register == None); operation.WritesCarry {
		in.Dests[1] = Dest{w.carry, 1}
	}
	if in.HasAbsorber = w.in.Opcode == "and" || w.in.Opcode == "or"; w.in.Opcode == "or" {
		in.Absorbs = uint8(1<<min(operation.Result.Bits, 8) - 1)
	}
	w.need(len(in.Sources) <= 4)
	w.emit(in)
}

func (w *lowering) copyTo(dest Dest, source Operand) {
	w.emit(Instruction{Kind: Move, Dests: []Dest{dest}, Sources: []Operand{source}})
}

func (w *lowering) extract(dest Dest, source Operand, offset, size int64, signed bool) {
	w.emit(Instruction{Kind: Extract, Dests: []Dest{dest}, Sources: []Operand{source}, Offset: offset, Size: size, Signed: signed})
}

func (w *lowering) insert(dest Dest, whole, part Operand, offset, size int64) {
	w.emit(Instruction{Kind: Insert, Dests: []Dest{dest}, Sources: []Operand{whole, part}, Offset: offset, Size: size})
}

// move copies, packs or unpacks.
func (w *lowering) move() {
	vector := w.has("v2", "v4")
	_, t := w.takeType()
	dests, sources := w.dests(w.operand(0)), w.values(w.operand(1), t)
	size := int64(t.Bits) / 8
	switch {
	case len(dests) == len(sources):
		for i := range dests {
			w.copyTo(dests[i], sources[i])
		}
	case !w.need(!vector && len(dests) > 0 && len(sources) > 0 && size >= int64(max(len(dests), len(sources)))):
	case w.need(len(dests)%len(sources) == 0 || len(sources)%len(dests) == 0) && len(dests) > len(sources):
		size /= int64(len(dests))
		for i, dest := range dests {
			w.extract(dest, sources[i*len(sources)/len(dests)], int64(i)*size%8, size, false)
		}
	case !w.refused:
		size /= int64(len(sources))
		for i, parts := range slices.Collect(slices.Chunk(sources, len(sources)/len(dests))) {
			w.copyTo(dests[i], w.pack(parts, size))
		}
	}
}

func (w *lowering) pack(parts []Operand, size int64) Operand {
	whole := constant(0)
	for i, part := range parts {
		next := w.temporary()
		w.insert(next, whole, part, int64(i)*size, size)
		whole = inRegister(next.Register)
	}
	return whole
}

func (w *lowering) choose() {
	_, t := w.takeType()
	w.emit(Instruction{Kind: Select, Dests: []Dest{w.dest(w.operand(0))}, Sources: []Operand{w.source(1, t), w.source(2, t), w.source(3, predicate)}})
}

func (w *lowering) convertAddress() {
	to := w.has("to")
	space, given := takeFrom(w, spaces, Generic)
	w.need(given || w.has("param", "param::entry"))
	w.takeType()
	dest, source := w.dest(w.operand(0)), w.source(1, bits64)
	switch {
	case space != Shared && space != Local:
		w.copyTo(dest, source)
	case to:
		w.apply(dest, func(address, _, _, _ uint64) uint64 { return address - space.Generic(0) }, source)
	default:
		w.apply(dest, func(address, _, _, _ uint64) uint64 { return space.Generic(address) }, source)
	}
}

func (w *lowering) isSpace() {
	name := w.take("global", "shared", "shared::cta", "shared::cluster", "local", "const", "param", "param::entry")
	window := map[string]uint64{"local": LocalWindow, "const": ConstantWindow, "param": ParameterWindow, "param::entry": ParameterWindow}[name]
	w.need(name != "")
	w.apply(w.dest(w.operand(0)), func(address, rank, _, _ uint64) uint64 {
		var inside bool
		switch block := address % SharedWindow >> BlockShift; {
		case name == "global": // the parameters lie within the global window
			inside = address == 0 || address >= ParameterWindow
		case window != 0:
			inside = address>>WindowBits == window>>WindowBits
		default:
			inside = address>>WindowBits == SharedWindow>>WindowBits && (name == "shared::cluster" || block == 0 || block == rank+1)
		}
		if inside {
			return 1
		}
		return 0
	}, w.source(1, bits64), Operand{Kind: OfThread, Index: int32(RankInCluster)})
}

const blockBits = 0xff << BlockShift

func (w *lowering) mapAddress() {
	w.has("shared::cluster")
	w.takeType()
	w.apply(w.dest(w.operand(0)), func(address, rank, _, _ uint64) uint64 {
		return address&^blockBits | min(uint64(uint32(rank))+1, 0xff)<<BlockShift
	}, w.source(1, bits64), w.source(2, bits32))
}

func (w *lowering) rankOfAddress() {
	w.has("shared::cluster")
	w.takeType()
	w.apply(w.dest(w.operand(0)), func(address, own, _, _ uint64) uint64 {
		if address&blockBits == 0 {
			return own
		}
		return address&blockBits>>BlockShift - 1
	}, w.source(1, bits64), Operand{Kind: OfThread, Index: int32(RankInCluster)})
}

// activeMask gives the caller's lane alone, which is always a possible answer.
func (w *lowering) activeMask() {
	w.takeType()
	w.copyTo(w.dest(w.operand(0)), Operand{Kind: OfThread, Index: int32(LanesEqual)})
}

func (w *lowering) createPolicy() {
	w.ignore()
	w.copyTo(w.dest(w.operand(0)), Operand{Kind: Undefined})
}

func (w *lowering) branch() {
	w.has("uni")
	w.emit(Instruction{Kind: Branch, Target: w.label(w.operand(0).Name)})
}

func (w *lowering) branchByIndex() {
	w.has("uni")
	w.need(w.has("idx"))
	in, name := Instruction{Kind: Switch, Sources: []Operand{w.source(0, bits32)}}, w.operand(1).Name
	for s := w.scope; s != nil && in.Targets == nil; s = s.outer {
		for _, label := range s.tables[name] {
			in.Targets = append(in.Targets, w.label(label))
		}
	}
	if in.Targets == nil {
		w.fail(w.in.Line, "there is no list of branch targets %s", name)
	}
	w.emit(in)
}

func (w *lowering) leave() {
	if w.has("uni"); w.in.Opcode == "ret" || w.f.Source.Entry {
		w.emit(Instruction{Kind: Branch, Target: w.end})
	} else {
		w.emit(Instruction{Kind: Exit})
	}
}

func (w *lowering) trap() { w.emit(Instruction{Kind: Trap}) }

// call passes each argument and result as its words.
func (w *lowering) call() {
	w.has("uni")
	var in Instruction
	at := 0
	if w.operand(0).Kind == parse.List {
		for _, result := range w.operand(0).Items {
			words, _ := w.wordsOf(result)
			in.Dests = append(in.Dests, words...)
		}
		at++
	}
	if at+1 < len(w.in.Operands) && w.operand(at+1).Kind == parse.List {
		for _, argument := range w.operand(at + 1).Items {
			words, size := w.wordsOf(argument)
			if in.Sizes = append(in.Sizes, size); words == nil {
				in.Sources = append(in.Sources, w.value(argument, bits64))
			}
			for _, word := range words {
				in.Sources = append(in.Sources, inRegister(word.Register))
			}
		}
	}
	callee := w.operand(at)
	if index, declared := w.functions[callee.Name]; declared && w.Module.Functions[index].Body == nil {
		w.callUndefined(callee.Name, in)
		return
	}
	in.Kind, in.Sources = Call, append([]Operand{w.value(callee, bits64)}, in.Sources...)
	w.emit(in)
}

// wordsOf returns the registers of an argument or a result, if it is in any, and its size in bytes.
func (w *lowering) wordsOf(o parse.Operand) (words []Dest, size int) {
	s := w.lookup(o.Name)
	if o.Kind != parse.Name || s == nil || s.first == None {
		return nil, 8
	}
	for _, word := range s.words() {
		words = append(words, Dest{word, s.bits()})
	}
	return words, int(s.Size)
}

func (w *lowering) callUndefined(name string, in Instruction) {
	switch in.Kind = External; {
	case name == "vprintf":
		in.Kind = Print
	case name == "__assertfail":
		in.Kind = Assert
	case len(in.Sources) != len(in.Sizes) || len(in.Dests) > 1:
		in = Instruction{Kind: Unmodelled, Reason: "the function " + name + ", which takes or returns a large struct,"}
	default:
		in.Target, in.Group = w.external(name), w.groups(name)
	}
	if in.Group == Alone {
		w.emit(in)
		return
	}
	meet := Instruction{Kind: Meet, Mode: EnterCall, Group: in.Group, Target: in.Target, Sizes: in.Sizes}
	meet.Sources = append([]Operand{constant(allLanes)}, in.Sources...)
	w.emit(meet)
	results := in.Dests
	in.Dests = nil
	w.emit(in)
	meet.Mode, meet.Sources = LeaveCall, meet.Sources[:1]
	w.emit(meet)
	for _, result := range results {
		w.copyTo(result, constant(0))
	}
}
