package run

import (
	"encoding/binary"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has the accesses of *bundles*: cohorts whose threads each load and store flags for themselves. Their words lie side
// by side, and are one cell to the engines, so a bundle runs only in lockstep. A proof of that holds of the threads in any order,
// provided that no thread's state depends on another's but through the operands of an operation. docs/cohorts.md has the argument.

// smallestBundle is how many threads make one worth a try.
const smallestBundle = 16

// addScouts keeps the first two threads of a new bundle by themselves. Most bugs that need its threads out of lockstep then show
// between those and the rest. Thread 0 would not do, as a transposition leaves it in its place.
func (r *revision) addScouts(least int) {
	const scouts = 2
	var threads []uint16
	for thread := range len(r.Bundle) * warpSize {
		if r.Bundle.has(thread) && !r.Alone.has(thread) {
			threads = append(threads, uint16(thread))
		}
	}
	for i := 0; i < scouts && len(threads) >= least+scouts; i++ {
		r.Alone.add(threads[i])
	}
}

// staysCohort is asked before what a cohort may do and a bundle may not. It reports whether the strand may go on.
func (m *machine) staysCohort(s *strand) bool {
	if m.bundled {
		m.revise(s, revision{Alone: setOf(m.threads)})
	}
	return !m.bundled
}

// mayBundle reports whether a strand could make a strong access as a bundle.
func (m *machine) mayBundle(s *strand, in *lower.Instruction, spans []span, size int64) bool {
	inAnyOrder := size > m.widthOf(in, size) && in.Order != protocol.Relaxed // X4
	return m.bundling && len(s.threads) >= m.device.smallestBundle && in.Kind != lower.Atomic && in.Relays == nil && !inAnyOrder &&
		!in.Multimem && !heap.IsMulticast(spans[0].start)
}

// widthOf returns the bytes of each step of a strong access (X4).
func (m *machine) widthOf(in *lower.Instruction, size int64) int64 {
	if m.memory == protocol.PTX && in.Element != "b128" {
		return in.Size
	}
	return min(size, wideWord)
}

// accessAsBundle makes a strong access, or a plain one to words of bundles.
func (m *machine) accessAsBundle(s *strand, in *lower.Instruction, spans []span, size int64, strong bool) {
	if !m.linesUp(s, spans, size, strong && in.Kind == lower.Load) {
		return
	}
	p := &spans[0]
	if len(p.touches) > 1 && p.end == p.start+uint64(size) {
		if m.isBundle(s) && m.logAccess(s, spans, size, false) {
			m.accessStrongly(s, in, p)
		}
		return
	}
	band := heap.Band{Stripes: protocol.Stripes{Start: int64(p.start - p.Base), End: int64(p.end - p.Base), Size: size}}
	if strong {
		band.Width = m.widthOf(in, size)
	}
	if lanes := m.layout.Misfits(p.Region, band); lanes != nil {
		threads := make([]uint16, len(lanes))
		for i, lane := range lanes {
			threads[i] = s.threads[lane]
		}
		m.revise(s, revision{Alone: setOf(threads), Bundle: setOf(s.threads)})
		return
	}
	if !m.isBundle(s) {
		return
	}
	var failure *protocol.Failure
	if band.Width, failure = m.layout.NeedBand(p.Region, band, in.Kind == lower.Store); failure != nil {
		m.stop(s, *failure)
		return
	}
	m.accessBand(s, in, p.start, band, strong)
}

// touchesWords reports whether a bundle's plain access is one that the engines need as flags of its own, and if so deals with it.
// They cannot tell which thread of a bundle has stored any other word.
func (m *machine) touchesWords(s *strand, in *lower.Instruction, spans []span, size int64) bool {
	inBands := slices.ContainsFunc(spans, func(p span) bool { return m.layout.HasBands(p.Region, int64(p.start-p.Base), int64(p.end-p.start)) })
	switch {
	case inBands && !in.Invariant && len(s.threads) >= m.device.smallestBundle:
		m.accessAsBundle(s, in, spans, size, false)
	case inBands || in.Kind == lower.Store && m.reachesFlags(spans):
		m.alone(s)
	default:
		return false
	}
	return true
}

// isBundle reports whether a strand is a whole bundle. Otherwise it waits for the rest of its cohort, or has that made one.
func (m *machine) isBundle(s *strand) bool {
	if m.together(s) && !m.bundled {
		m.revise(s, revision{Bundle: setOf(s.threads)})
	}
	return !s.waiting && m.bundled
}

// linesUp reports whether the lanes of a strand have words side by side, in their order, or else may all have the same word. If not,
// it has the strand split into the parts of which that holds.
func (m *machine) linesUp(s *strand, spans []span, size int64, mayShare bool) bool {
	var parts revision
	for _, p := range spans {
		for left := p.touches; len(left) > 0; {
			count, step := 1, uint64(size)
			if mayShare && len(left) > 1 && left[1].address == left[0].address {
				step = 0
			}
			for count < len(left) && left[count].address == left[count-1].address+step && left[count].lane > left[count-1].lane {
				count++
			}
			if count == len(s.threads) {
				return true
			}
			parts.addPart(s, left[:count], m.device.smallestBundle)
			left = left[count:]
		}
	}
	m.revise(s, parts)
	return false
}

// addPart asks that the threads of some touches be a bundle, or if they are too few, each be alone.
func (r *revision) addPart(s *strand, touches []touch, least int) {
	set := &r.Alone
	if len(touches) >= least {
		r.Splits = append(r.Splits, threadSet{})
		set = &r.Splits[len(r.Splits)-1]
	}
	for _, t := range touches {
		if set.add(s.threads[t.lane]); len(touches) >= least {
			r.Bundle.add(s.threads[t.lane])
		}
	}
}

// accessBand makes a step for each word that a lane has.
func (m *machine) accessBand(s *strand, in *lower.Instruction, address uint64, band heap.Band, strong bool) {
	kinds := [2]ops.Kind{ops.Read, ops.Write}
	if strong {
		kinds = [2]ops.Kind{ops.AtomicLoad, ops.AtomicStore}
	}
	elements, requests := m.readAll(s, in.Sources[1:]), m.requests[:0]
	for offset := int64(0); offset < band.Size; offset += band.Width {
		r := request{kind: kinds[0], route: toBand, address: address + uint64(offset), size: band.Width}
		if in.Kind == lower.Store {
			var alike bool
			if r.value, alike = m.packLanes(s, elements, in.Size, offset, band.Width); !alike {
				m.staysCohort(s)
				return
			}
			r.kind = kinds[1]
		}
		requests = append(requests, r)
	}
	m.requests = requests
	m.pause(s, requests...)
}

// packLanes returns the value of the cell that has some bytes of each lane's elements. That needs them to be opaque in every lane or in none.
func (m *machine) packLanes(s *strand, elements []value, size, offset, width int64) (cell int64, alike bool) {
	lanes, opaque, unit := lanesOf(s, elements...), 0, min(size, width)
	words := m.words[:0]
	for lane := range lanes {
		var unknownBytes uint8
		for at := offset; at < offset+width; at += unit {
			part := elements[at/size].at(lane).extract(at%size, unit, false)
			words, unknownBytes = binary.LittleEndian.AppendUint64(words, part.bits)[:len(words)+int(unit)], unknownBytes|part.opaque
		}
		opaque += int(min(unknownBytes, 1))
	}
	if m.words = words; opaque > 0 {
		return protocol.Opaque, opaque == lanes
	}
	return m.layout.PackLanes(words, width), true
}

// takeLanes gives each lane what it has loaded from a band.
func (m *machine) takeLanes(s *strand, in *lower.Instruction, width int64, results []protocol.Result) {
	words := make([][]byte, len(results))
	for i, result := range results {
		if result.Value != protocol.Opaque {
			words[i] = append(m.layout.UnpackLanes(result.Value, int64(len(s.threads)), width), make([]byte, 8)...) // so that any part can be read as 8 bytes
		}
	}
	unit := min(in.Size, width)
	for i, dest := range in.Dests {
		first := int64(i) * in.Size
		own, lanes := words[first/width:][:in.Size/unit], 1
		if slices.ContainsFunc(own, func(word []byte) bool { return int64(len(word)) > width+8 }) {
			lanes = len(s.threads)
		}
		m.set(s, dest, lanes, func(lane int) (element scalar) {
			for j, word := range own {
				part := unknown
				if word != nil {
					part = known(binary.LittleEndian.Uint64(word[(int64(lane)*width+first%width)%int64(len(word)-8):]))
				}
				element = element.insert(part, int64(j)*unit, unit)
			}
			return element.extract(0, in.Size, in.Signed)
		})
	}
}

// patternOf returns the protocol.Op's Pattern for a plain access by a bundle.
func (m *machine) patternOf(s *strand, p *span, size int64) int64 {
	offsets, places := m.newScalars(len(p.touches)), m.newScalars(len(p.touches))
	for i, t := range p.touches {
		place := t.lane
		if len(s.threads) < len(m.threads) {
			place, _ = slices.BinarySearch(m.threads, s.threads[t.lane])
		}
		offsets[i], places[i] = known(t.address-p.Base), known(uint64(place))
	}
	code := appendNumbers(nil, size, int64(len(m.threads)), int64(len(p.touches)))
	return m.table.Number(append(appendColumn(appendColumn(code, offsets), places), 1))
}

// meetAsBundle is for a bundle at a meeting in a warp. That always takes a step, so that a proof sees what its threads give each other.
func (m *machine) meetAsBundle(s *strand, in *lower.Instruction, masks value) {
	var sets []threadSet
	for lane, thread := range s.threads {
		var set threadSet
		if set[thread/warpSize] = uint32(masks.at(lane).bits) & m.lanesIn(thread/warpSize); !set.has(int(thread)) {
			m.misuse(s, lane, "is not in its own mask (W2)")
			return
		}
		if len(sets) == 0 || sets[len(sets)-1] != set {
			sets = append(sets, set)
		}
	}
	switch warp := s.threads[0] / warpSize; {
	case masks.column != nil && s.threads[len(s.threads)-1]/warpSize == warp:
		m.staysCohort(s)
	case len(sets) > 1 || slices.ContainsFunc(m.threads, func(thread uint16) bool { return !sets[0].has(int(thread)) }):
		m.revise(s, revision{Splits: sets})
	default:
		m.meetOtherCohorts(s, in, masks, warp, sets[0][warp])
	}
}
