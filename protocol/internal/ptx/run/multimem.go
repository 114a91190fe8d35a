package run

import (
	"cmp"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// sum does multimem.ld_reduce. On a buffer it reads each rank's copy (N1), and combines the values itself.
func (m *machine) sum(s *strand, in *lower.Instruction, spans []span, size int64) {
	if m.reachesFlags(spans) {
		if in.Combiner != heap.Combiner("add", in.Element) || !in.Combiner.Commutes || len(in.Dests) != 1 {
			m.fail(s, protocol.Unknown, "%s of words that are flags is not modelled, but for a sum of integers (X12)", lower.Spell(in.Source))
		} else if m.alone(s) {
			m.pause(s, request{kind: ops.MultimemSum, as: heap.Unsigned(size), address: spans[0].start, size: size})
		}
		return
	}
	if !m.logAccess(s, spans, size, false) {
		return
	}
	var requests []request
	for _, p := range spans {
		ranks := m.teamOf(&p.Place)
		if !slices.Contains(ranks, int64(m.self.PE)) {
			m.misuse(s, p.touches[0].lane, "uses a multicast address whose team does not have its own rank (N2)")
			return
		}
		for _, pe := range ranks {
			r := m.over(&p, ops.ReadAll)
			r.address = p.Address(int(pe)) + p.start - p.Base
			m.route(&r, &p)
			requests = append(requests, r)
		}
	}
	slices.SortFunc(requests, func(a, b request) int { return cmp.Compare(a.address, b.address) })
	m.pause(s, requests...)
}

func (m *machine) teamOf(place *heap.Place) []int64 {
	ranks, _ := place.Where.Team()
	if ranks != nil {
		return slices.Compact(slices.Sorted(slices.Values(ranks)))
	}
	first := m.self.PE - m.self.PE%m.nodeSize
	for pe := first; pe < min(first+m.nodeSize, m.self.PEs); pe++ {
		ranks = append(ranks, int64(pe))
	}
	return ranks
}

// sumAt combines the copies of one element.
func (m *machine) sumAt(in *lower.Instruction, address uint64, requests []request, results []protocol.Result) scalar {
	place, _ := m.nearest(address)
	var parts []uint64
	for _, pe := range m.teamOf(&place) {
		part := elementAt(place.Address(int(pe))+address-place.Base, in.Size, requests, results).cut(uint8(8 * in.Size))
		if part.opaque != 0 {
			return unknown
		}
		parts = append(parts, part.bits)
	}
	if in.Widens {
		return known(wideSum(in, parts))
	}
	total := int64(parts[0])
	for _, part := range parts[1:] {
		total = in.Combiner.Apply(total, int64(part))
	}
	return known(uint64(total)).extract(0, in.Size, in.Signed)
}

// wideSum adds halves, or pairs of them, as f32.
func wideSum(in *lower.Instruction, parts []uint64) (sum uint64) {
	format := "f16"
	if in.Element[0] == 'b' {
		format = "bf16"
	}
	for shift := int64(0); shift < 8*in.Size; shift += 16 {
		total := float32(alu.ToFloat(format, parts[0]>>shift&0xffff))
		for _, part := range parts[1:] {
			total += float32(alu.ToFloat(format, part>>shift&0xffff))
		}
		sum |= alu.FromFloat(format, float64(total)) << shift
	}
	return sum
}
