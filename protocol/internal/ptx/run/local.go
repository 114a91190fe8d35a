package run

import (
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has the memory that takes no step (X1): local memory, parameters and constants.

// elementsOf counts those of a load, a store or an atomic.
func elementsOf(in *lower.Instruction) int64 {
	switch {
	case in.Kind == lower.Load || in.Kind == lower.MultimemSum:
		return int64(len(in.Dests))
	case in.Compares():
		return int64(len(in.Sources)-1) / 2
	}
	return int64(len(in.Sources) - 1)
}

func (m *machine) accessLocal(s *strand, in *lower.Instruction, addresses value) {
	size, lanes := in.Size*elementsOf(in), lanesOf(s, addresses)
	offsetOf := func(lane int) int64 { return int64(addresses.at(lane).bits - lower.LocalWindow - lower.FirstOffset) }
	for lane := range lanes {
		if offset := offsetOf(lane); offset < 0 || offset+size > 8*int64(len(s.local)) || offset%min(size, 8) != 0 {
			m.misuse(s, lane, "accesses local memory that is out of range or misaligned")
			return
		}
	}
	switch {
	case in.Kind == lower.Load:
		for i, dest := range in.Dests {
			loaders := lanes
			if word := s.local[(offsetOf(0)+int64(i)*in.Size)/8]; word.column != nil {
				loaders = len(s.threads)
			}
			m.set(s, dest, loaders, func(lane int) scalar {
				at := offsetOf(lane) + int64(i)*in.Size
				return m.expand(s.local[at/8]).at(lane).extract(at%8, in.Size, in.Signed)
			})
		}
	case in.Kind != lower.Store || in.Multimem:
		m.fail(s, protocol.Misuse, "%s is given an address in local memory (X9)", lower.Spell(in.Source))
		return
	case lanes > 1:
		m.divide(s, addresses)
		return
	default:
		for i, source := range in.Sources[1:] {
			at := offsetOf(0) + int64(i)*in.Size
			part, word := m.read(s, source), m.expand(s.local[at/8])
			s.local[at/8] = m.each(lanesOf(s, part, word), func(lane int) scalar { return word.at(lane).insert(part.at(lane), at%8, in.Size) })
		}
	}
	m.goOn(s)
}

// constantAt returns the bytes from an address on, in a parameter or in a variable that never changes.
func (who *member) constantAt(address uint64) string {
	if windowOf(address) == lower.ParameterWindow {
		return who.Params[min(address-lower.ParameterWindow, uint64(len(who.Params))):]
	}
	if v, offset := who.kernel.device.constantAt(address); v != nil {
		bytes := v.contents(who.self.PE)
		return bytes[min(offset, uint64(len(bytes))):]
	}
	return ""
}

func (m *machine) accessConstant(s *strand, in *lower.Instruction, addresses value) {
	size, lanes := in.Size*elementsOf(in), lanesOf(s, addresses)
	if in.Kind != lower.Load {
		m.misuse(s, 0, "writes a parameter or a constant")
		return
	}
	for lane := range lanes {
		if address := addresses.at(lane).bits; int64(len(m.constantAt(address))) < size || address%uint64(in.Size) != 0 {
			m.misuse(s, lane, "reads a parameter or a constant out of range, or misaligned")
			return
		}
	}
	for i, dest := range in.Dests {
		m.set(s, dest, lanes, func(lane int) scalar {
			var element scalar
			for at, b := range []byte(m.constantAt(addresses.at(lane).bits)[int64(i)*in.Size:][:in.Size]) {
				element.bits |= uint64(b) << (8 * at)
			}
			return element.extract(0, in.Size, in.Signed)
		})
	}
	m.goOn(s)
}
