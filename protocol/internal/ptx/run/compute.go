package run

import (
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// read returns an operand's value, expanded.
func (m *machine) read(s *strand, o lower.Operand) (v value) {
	switch o.Kind {
	case lower.Constant:
		v.bits = o.Value
	case lower.InRegister:
		v = m.expand(s.top().registers[o.Index])
	case lower.Undefined:
		v.scalar = unknown
	case lower.OfThread:
		v = m.special(s, lower.Special(o.Index))
	case lower.InVariable:
		v.bits = m.kernel.variables[o.Index].address(m.self.PE) + o.Value
	case lower.InFrame:
		v.bits = uint64(lower.FirstOffset+8*int64(len(s.local))-s.top().LocalBytes) + o.Value
	}
	if !o.Not {
		return v
	}
	return m.each(lanesOf(s, v), func(lane int) scalar {
		p := v.at(lane).cut(1)
		p.bits ^= uint64(^p.opaque & 1)
		return p
	})
}

// write takes a value that is no wider than the register.
func (s *strand) write(dest lower.Dest, v value) {
	if dest.Register != lower.None {
		s.top().registers[dest.Register] = v
	}
}

// set gives each of some lanes a scalar, which it cuts to the register's width.
func (m *machine) set(s *strand, dest lower.Dest, lanes int, of func(lane int) scalar) {
	if dest.Register != lower.None {
		s.write(dest, m.each(lanes, func(lane int) scalar { return of(lane).cut(dest.Bits) }))
	}
}

// compute does a pure instruction, under a guard that may differ between the lanes or be opaque.
func (m *machine) compute(s *strand, in *lower.Instruction, guard value) {
	var sources [4]value
	plain := true
	for i, source := range in.Sources {
		sources[i] = m.read(s, source)
		plain = plain && sources[i].column == nil
	}
	registers := s.top().registers
	for i, dest := range in.Dests {
		var result value
		switch {
		case dest.Register == lower.None:
			continue
		case plain:
			result.scalar = evaluate(in, i, sources[0].scalar, sources[1].scalar, sources[2].scalar, sources[3].scalar).cut(dest.Bits)
		default:
			result = m.computeColumn(s, in, i, &sources)
		}
		if guard.bits == 0 {
			old, computed := m.expand(registers[dest.Register]), result
			result = m.each(lanesOf(s, computed, old, guard), func(lane int) scalar { return choose(computed.at(lane), old.at(lane), guard.at(lane)) })
		}
		registers[dest.Register] = result
	}
}

func (m *machine) computeColumn(s *strand, in *lower.Instruction, which int, sources *[4]value) value {
	// A uniform source is a list of one, which a mask of zero keeps every lane at.
	var lists [4][]scalar
	var masks [4]int
	var alone [4][1]scalar
	for i, source := range sources {
		if alone[i][0], lists[i] = source.scalar, alone[i][:]; source.column != nil {
			lists[i], masks[i] = source.column.scalars, -1
		}
	}
	results, bits, apply := m.newScalars(len(s.threads)), in.Dests[which].Bits, functionOf(in, which)
	for lane := range results {
		a, b, c, d := lists[0][lane&masks[0]], lists[1][lane&masks[1]], lists[2][lane&masks[2]], lists[3][lane&masks[3]]
		if apply != nil && a.opaque|b.opaque|c.opaque|d.opaque == 0 {
			results[lane] = known(apply(a.bits, b.bits, c.bits, d.bits) & (1<<bits - 1))
		} else {
			results[lane] = evaluate(in, which, a, b, c, d).cut(bits)
		}
	}
	return valueOf(results)
}

func functionOf(in *lower.Instruction, which int) alu.Func {
	switch {
	case in.Kind != lower.Compute:
		return nil
	case which == 0:
		return in.Operation.Apply
	}
	return in.Operation.Second
}

// evaluate gives one of the results of a pure instruction.
func evaluate(in *lower.Instruction, which int, a, b, c, d scalar) scalar {
	switch in.Kind {
	case lower.Move:
		return a
	case lower.Select:
		return choose(a, b, c)
	case lower.Extract:
		return a.extract(in.Offset, in.Size, in.Signed)
	case lower.Insert:
		return a.insert(b, in.Offset, in.Size)
	default:
	}
	apply := functionOf(in, which)
	if apply == nil {
		return unknown
	}
	bits := apply(a.bits, b.bits, c.bits, d.bits)
	if a.opaque|b.opaque|c.opaque|d.opaque == 0 {
		return known(bits)
	}
	opaque := opaqueBytes(in, [...]scalar{a, b, c, d})
	return scalar{bits &^ byteMasks[opaque], opaque}
}

// opaqueBytes says which bytes of a result depend on the opaque bytes of its sources.
func opaqueBytes(in *lower.Instruction, sources [4]scalar) (opaque uint8) {
	for i, source := range sources {
		if i < len(in.Operation.Sources) {
			source = source.cut(in.Operation.Sources[i].Bits)
		}
		opaque |= source.opaque
	}
	if !in.HasAbsorber {
		return 0xff * min(opaque, 1)
	}
	for _, source := range sources[:2] {
		for b := range 8 {
			if source.opaque>>b&1 == 0 && uint8(source.bits>>(8*b)) == in.Absorbs {
				opaque &^= 1 << b
			}
		}
	}
	return opaque
}

func choose(ifTrue, ifFalse, predicate scalar) scalar {
	switch {
	case predicate.opaque&1 != 0:
		return either(ifTrue, ifFalse)
	case predicate.bits&1 != 0:
		return ifTrue
	}
	return ifFalse
}
