package lower

import (
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
)

// This file finds the counters of a wait (X8): its count of tries, or the length of its next sleep. They would make every
// lap a new state, though they decide nothing but when to print, to give up, or to look at another word.

// makesPredicate reports whether the instruction makes predicates from other values.
func (in *Instruction) makesPredicate() bool {
	return in.Kind == Compute && in.Operation.Result == predicate && in.Operation.Sources[0] != predicate
}

// carriesValue is true where a result is computed from a register's value, and not just chosen by it.
func carriesValue(in *Instruction, source Register) bool {
	chooses := in.Guard.Kind == InRegister && in.Guard.Index == source || in.Kind == Select && in.Sources[2].Index == source
	return in.Pure() && !in.makesPredicate() && !chooses
}

func (a *analysis) findCounters(loop *Loop) {
	// others holds what depends on memory, or on a carried register that is no counter.
	others := loop.setOf()
	for _, in := range loop.instructions {
		if !in.Pure() && in.Kind != Print {
			for r := range in.writes {
				others.add(r)
			}
		}
	}
	carried := loop.carried()
	for dropped := true; dropped; {
		dropped, others, loop.Counters = false, loop.spread(others, func(in *Instruction, _ Register) bool { return !in.makesPredicate() }), nil
		for _, r := range carried {
			if others.has(r) {
				continue
			} else if !a.onlyCounts(loop, r, others) {
				dropped = true
				others.add(r)
			}
			loop.Counters = append(loop.Counters, r)
		}
	}
	if loop.Counters == nil {
		return
	}
	a.findWatchers(loop)
	loop.Repeatable = a.repeatable(loop)
	loop.Forgetful = loop.Repeatable && len(loop.carriedData()) == 0
	var matters *Instruction
	for at, fatal := range loop.Watchers {
		in := &a.f.Code[at]
		if !fatal && (!loop.Repeatable || matters != nil && !samePlace(matters, in)) {
			loop.Counters = nil
			return
		} else if !fatal {
			matters = in
		}
	}
	loop.findInputs(others)
	loop.findOnward()
	loop.findOrigins()
	for range 2 * len(loop.Counters) {
		loop.Saved = append(loop.Saved, Register(a.f.Registers))
		a.f.Registers++
	}
	a.register(loop)
	a.f.Code[loop.Head].Heads = loop
}

// samePlace reports whether two instructions are copies of one, as unrolling makes them.
func samePlace(a, b *Instruction) bool {
	x, y := a.Source.Source, b.Source.Source
	for x != nil && y != nil && x.File == y.File && x.Line == y.Line && x.Column == y.Column {
		if x, y = x.InlinedAt, y.InlinedAt; x == nil && y == nil {
			return Spell(a.Source) == Spell(b.Source) && a.Sources[len(a.Sources)-1] == b.Sources[len(b.Sources)-1]
		}
	}
	return false
}

// onlyCounts reports whether a register's value reaches nothing but comparisons, and is dead after the loop.
func (a *analysis) onlyCounts(loop *Loop, r Register, others registerSet) bool {
	counted, exits := loop.spread(loop.setOf(r), carriesValue), a.exits(loop)
	for _, in := range loop.instructions {
		uses, mixes := false, false
		for source := range in.reads {
			if counted.has(source) && !in.Pure() {
				return false
			}
			uses, mixes = uses || counted.has(source), mixes || others.has(source)
		}
		if uses && mixes || slices.ContainsFunc(exits, func(exit *block) bool { return in.writesAny(counted) && in.writesAny(exit.liveIn) }) {
			return false
		}
		if slices.ContainsFunc(in.Dests, func(d Dest) bool { return d.Register == r && d.Bits == 1 }) {
			return false
		}
	}
	return true
}

// findWatchers lists the comparisons of counters, but for those that only steer prints and the counters themselves.
func (a *analysis) findWatchers(loop *Loop) {
	counted := loop.spread(loop.setOf(loop.Counters...), carriesValue)
	loop.Watchers = map[int32]bool{}
	exits := a.exits(loop)
	for at, compare := range loop.instructions {
		if !compare.makesPredicate() || !slices.ContainsFunc(slices.Collect(compare.reads), counted.has) {
			continue
		}
		steered := loop.spread(loop.setOf(slices.Collect(compare.writes)...), func(in *Instruction, _ Register) bool {
			return in.Pure() && !in.writesAny(counted)
		})
		traps, matters := false, false
		for place, in := range loop.instructions {
			matters = matters || slices.ContainsFunc(exits, func(exit *block) bool { return in.writesAny(steered) && in.writesAny(exit.liveIn) })
			switch {
			case in.Pure() || !slices.ContainsFunc(slices.Collect(in.reads), steered.has):
			case in.Kind == Trap || in.Kind == Branch && (a.doomed[a.f.blockOf[in.Target]] || a.doomed[a.f.blockOf[place+1]]):
				traps = true
			case in.Kind == Branch:
				matters = matters || !a.onlyPrints(loop, place, counted)
			default:
				matters = matters || !in.quiet()
			}
		}
		if traps || matters {
			loop.Watchers[at] = !matters
		}
	}
}

// onlyPrints reports whether the arms of a branch join again in the loop, having changed nothing but counters.
func (a *analysis) onlyPrints(loop *Loop, branch int32, counted registerSet) bool {
	f, join := a.f, a.f.Code[branch].Join
	if join < 0 || !loop.Contains(join) {
		return false
	}
	seen, open := map[int32]bool{f.blockOf[join]: true}, slices.Clone(f.blocks[f.blockOf[branch]].next)
	for len(open) > 0 {
		index := open[len(open)-1]
		if open = open[:len(open)-1]; seen[index] {
			continue
		}
		b := &f.blocks[index]
		for at := b.start; at < b.end; at++ {
			if in := &f.Code[at]; !in.quiet() || !in.writesAny(counted) && in.writesAny(f.blocks[f.blockOf[join]].liveIn) {
				return false
			}
		}
		seen[index], open = true, append(open, b.next...)
	}
	return true
}

// repeatable lets a lap keep what it has loaded, or gather its bits, but not compute on with it or follow it as a pointer.
func (a *analysis) repeatable(loop *Loop) bool {
	for _, in := range loop.instructions {
		if !in.quiet() && in.Kind != Load && in.Kind != Trap && in.Op != ops.MbarrierTest && in.Op != ops.MemoryFence {
			return false
		}
	}
	carried := loop.carriedData()
	for _, r := range carried {
		reached := loop.spread(loop.setOf(r), carriesValue)
		if slices.ContainsFunc(carried, func(other Register) bool { return other != r && reached.has(other) }) {
			return false
		}
		summed := loop.setOf()
		for _, in := range loop.instructions {
			if !in.Pure() && slices.ContainsFunc(in.Sources, func(o Operand) bool { return o.Kind == InRegister && reached.has(o.Index) }) {
				return false
			}
			if in.Kind != Move && in.Kind != Select && !in.HasAbsorber && !in.makesPredicate() && in.Pure() && slices.ContainsFunc(slices.Collect(in.reads), reached.has) {
				for w := range in.writes {
					summed.add(w)
				}
			}
		}
		if loop.spread(summed, carriesValue).has(r) {
			return false
		}
	}
	return true
}

// findInputs works back from the predicates that do not depend on memory.
func (l *Loop) findInputs(others registerSet) {
	needed := l.setOf(l.Counters...)
	for changed := true; changed; {
		changed = false
		for _, in := range l.instructions {
			known := in.Pure() && !slices.ContainsFunc(slices.Collect(in.reads), others.has)
			feeds := in.Pure() && in.writesAny(needed) && (known || !in.makesPredicate())
			if feeds && len(l.Watchers) > 0 && slices.ContainsFunc(in.Sources, func(o Operand) bool { return o.Kind == OfThread && Special(o.Index).DiffersByThread() }) {
				l.ReadsThread = true
			}
			for r := range in.reads {
				if !needed.has(r) && (in.Guard.Kind == InRegister && in.Guard.Index == r || feeds) {
					changed = true
					needed.add(r)
				}
			}
		}
	}
	live := l.f.blocks[l.f.blockOf[l.Head]].liveIn
	l.Inputs = slices.DeleteFunc(needed.list(), func(r Register) bool { return !live.has(r) })
}
