package run

import (
	"encoding/binary"
	"sync"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// remembered returns the value that a key has in a cache, which it makes if there is none.
func remembered[K comparable, V any](cache *sync.Map, key K, make func() V) V {
	stored, has := cache.Load(key)
	if !has {
		stored, _ = cache.LoadOrStore(key, make())
	}
	value, _ := stored.(V)
	return value
}

// swizzled permutes the 16-byte chunks of a row of shared memory, by the bits of the address above 128 bytes. A width of
// 0 leaves them.
func swizzled(address, width uint64) uint64 { return address ^ address>>7&(max(width, 16)/16-1)<<4 }

// box is all that decides the pieces of a tensor's copy.
type box struct {
	TensorMap
	// inside has the part of each dimension that is within the tensor.
	inside [MostDimensions]hull
	// phase is the shared address, as far as the swizzle depends on it.
	phase  uint64
	stores bool
	unit   int64
}

const swizzlePeriod = 1024

func (m *machine) tensorMapOf(s *strand, words []uint64) (described TensorMap, valid bool) {
	var bytes []byte
	for _, word := range words {
		bytes = binary.LittleEndian.AppendUint64(bytes, word)
	}
	if described, valid = decodeTensorMap(bytes); !valid {
		m.fail(s, protocol.Unknown, "a tensor map that tensor_map has not made is not modelled (X12)")
	}
	return described, valid
}

func (m *machine) tensorCopy(s *strand, in *lower.Instruction, operands []uint64) *protocol.Op {
	described, valid := m.tensorMapOf(s, operands[5:][:lower.TensorMapWords])
	shared, coordinates, element := operands[0], operands[5+lower.TensorMapWords:], heap.Type(described.Type)
	row := int64(described.Box[0]) * element.Size()
	switch {
	case !valid:
		return nil
	case len(coordinates) != int(described.Dimensions):
		m.misuse(s, 0, "gives a number of coordinates that is not its tensor map's")
		return nil
	case described.Swizzle != 0 && row != int64(described.Swizzle):
		m.fail(s, protocol.Unknown, "a box whose rows are shorter than its swizzle is not modelled (X12)")
		return nil
	}
	b := box{TensorMap: described, phase: shared % swizzlePeriod, stores: in.Stores}
	first, bytes, empty := described.Address, element.Size(), false
	for d, coordinate := range coordinates {
		at := int64(int32(coordinate))
		b.inside[d] = hull{max(-at, 0), min(int64(described.Box[d]), int64(described.Shape[d])-at)}
		first, bytes = first+uint64(at+b.inside[d].start)*described.Strides[d], bytes*int64(described.Box[d])
		empty = empty || b.inside[d].start >= b.inside[d].end
	}
	if empty {
		first, b.inside = described.Address, [MostDimensions]hull{}
	}
	b.Address, b.Shape = 0, [MostDimensions]uint32{}

	v := movement{toStart: shared, fromStart: first}
	v.to, _ = m.locate(s, 0, shared, bytes, 128)
	if v.from, _ = m.locate(s, 0, first, 0, 1); m.next != nil {
		return nil
	}
	if b.unit = element.Size(); in.Op != ops.TileAdd {
		b.unit = int64(first) | m.grainOf(&v)
		b.unit &= -b.unit
	}
	t := remembered(&m.pieces, b, func() *tile { return m.tileOf(b.pieces(), b.unit) })
	reach := t.fromLen
	if in.Stores {
		v, reach = movement{to: v.from, from: v.to, toStart: first, fromStart: shared}, t.toLen
	}
	if _, found := m.locate(s, 0, first, reach*t.unit, 1); !found {
		return nil
	}
	op := v.operation(in.Op, t)
	if op.Value = bytes; in.Op == ops.TileAdd {
		if op.Combiner = heap.BulkCombiner(in.Element, element.PTX()); op.Combiner == nil {
			m.fail(s, protocol.Unknown, "%s on elements of type %s is not modelled (X12)", lower.Spell(in.Source), element)
		}
	}
	return op
}

// pieces goes through the box row by row, and through each row in the chunks that a swizzle moves.
func (b *box) pieces() []protocol.Piece {
	var v movement
	size, rows := heap.Type(b.Type).Size(), int64(1)
	for _, extent := range b.Box[1:b.Dimensions] {
		rows *= int64(extent)
	}
	rowBytes := int64(b.Box[0]) * size
	for row := range rows {
		inside, global := hull{b.inside[0].start * size, b.inside[0].end * size}, -b.inside[0].start*size
		for d, rest := 1, row; d < int(b.Dimensions); d, rest = d+1, rest/int64(b.Box[d]) {
			index := rest % int64(b.Box[d])
			if global += (index - b.inside[d].start) * int64(b.Strides[d]); index < b.inside[d].start || index >= b.inside[d].end {
				inside = hull{}
			}
		}
		for chunk := int64(0); chunk < rowBytes; chunk += bulkUnit {
			shared := int64(swizzled(b.phase+uint64(row*rowBytes+chunk), uint64(b.Swizzle)) - b.phase)
			start := min(max(inside.start-chunk, 0), bulkUnit)
			end := min(max(inside.end-chunk, start), bulkUnit)
			if b.stores {
				v.add(protocol.Piece{From: shared + start, To: global + chunk + start, Len: end - start})
				continue
			}
			v.add(protocol.Piece{From: -1, To: shared, Len: start})
			v.add(protocol.Piece{From: global + chunk + start, To: shared + start, Len: end - start})
			v.add(protocol.Piece{From: -1, To: shared + end, Len: bulkUnit - end})
		}
	}
	return v.pieces
}
