package run

import (
	"fmt"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

const sharedOffsets = 1<<lower.BlockShift - 1

func windowOf(address uint64) uint64 { return address >> lower.WindowBits << lower.WindowBits }

// nearest returns the tensor or the shared variable that a generic address is in, or just outside.
func (who *member) nearest(address uint64) (place heap.Place, found bool) {
	if windowOf(address) != lower.SharedWindow {
		return who.kernel.device.Heap.Nearest(address, who.self)
	}
	for i, v := range who.kernel.code.Shared {
		if i == 0 || v.Offset <= address&sharedOffsets+64 {
			place.Region, place.Base = who.kernel.shared[i], address&^sharedOffsets+v.Offset
		}
	}
	if block := int64(address-lower.SharedWindow) >> lower.BlockShift; block > 0 && block-1 != int64(who.self.ClusterRank()) {
		place.Where.Block = protocol.Optional{Value: int32(block - 1), Set: true}
	}
	return place, place.Region != nil
}

// bytesOf returns the size of a place, which for dynamic shared memory is the launch's to say.
func (who *member) bytesOf(place *heap.Place) int64 {
	if place.Region == who.kernel.dynamic {
		return who.Shared
	}
	return place.Bytes()
}

func (who *member) holds(place *heap.Place, address uint64, size int64) bool {
	return place.Holds(address, size) && int64(address-place.Base)+size <= who.bytesOf(place)
}

// canonical gives a block's own shared memory one address, where mapa would give it a second.
func (who *member) canonical(address uint64) uint64 {
	if address&^sharedOffsets == lower.SharedWindow+uint64(who.self.ClusterRank()+1)<<lower.BlockShift {
		return lower.SharedWindow + address&sharedOffsets
	}
	return address
}

// locate returns the place that has some bytes, or fails (X9).
func (m *machine) locate(s *strand, lane int, address uint64, size, alignment int64) (heap.Place, bool) {
	place, found := m.nearest(address)
	var fault string
	switch offset := int64(address - place.Base); {
	case !found && address < 1<<16:
		fault = "a null pointer"
	case !found:
		fault = fmt.Sprintf("the address %#x, which is in no tensor or shared variable", address)
	case !m.holds(&place, address, size) && !place.Untyped && (offset|size)%place.Type.Size() == 0:
		fault = elementsOutside(&place, offset, size)
	case !m.holds(&place, address, size):
		fault = fmt.Sprintf("bytes %d to %d of %s, which has %d", offset, offset+size, place.Name, m.bytesOf(&place))
	case address%uint64(alignment) != 0:
		fault = fmt.Sprintf("byte %d of %s, which is not aligned to %d", offset, place.Name, alignment)
	default:
		return place, true
	}
	m.misuse(s, lane, "accesses "+fault)
	return place, false
}

func elementsOutside(place *heap.Place, offset, size int64) string {
	first, end := offset/place.Type.Size(), (offset+size)/place.Type.Size()
	index := fmt.Sprint(first)
	if end != first+1 {
		index += fmt.Sprint(":", end)
	}
	return fmt.Sprintf("%s[%s], which is outside %[1]s[0:%[3]d]", place.Name, index, place.Size)
}

func (m *machine) misuse(s *strand, lane int, what string) {
	culprit := &strand{threads: s.threads[lane:], frames: s.frames}
	m.fail(culprit, protocol.Misuse, "%s: %s %s (X9)", shortSpelling(s.top().instruction().Source), m.nameOf(s, lane), what)
}

// isKnown fails unless every lane knows a value.
func (m *machine) isKnown(s *strand, v value, what string) bool {
	for lane := range lanesOf(s, v) {
		if v.at(lane).opaque != 0 {
			m.refuseOpaque(s, what)
			return false
		}
	}
	return true
}

// addresses returns the generic address of each lane's access, if they are known and all in one window. Otherwise it
// fails, or divides the strand.
func (m *machine) addresses(s *strand, in *lower.Instruction) (addresses value, window uint64, has bool) {
	base := m.read(s, in.Sources[0])
	if !m.isKnown(s, base, "the address") {
		return base, 0, false
	}
	lanes := lanesOf(s, base)
	addresses = m.each(lanes, func(lane int) scalar {
		return known(m.canonical(in.Space.Generic(base.at(lane).bits + uint64(in.Offset))))
	})
	windows := m.each(lanes, func(lane int) scalar { return known(min(windowOf(addresses.at(lane).bits), lower.FunctionWindow)) })
	window, has = m.same(s, windows, "the address")
	return addresses, window, has
}
