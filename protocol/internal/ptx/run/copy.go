package run

import (
	"math/bits"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has mbarriers and asynchronous copies (X13).

// operands returns the bits of an instruction's sources, if they are the same in every lane.
func (m *machine) operands(s *strand, in *lower.Instruction) (operands []uint64, has bool) {
	for _, source := range in.Sources {
		bits, has := m.same(s, m.read(s, source), "an operand")
		if !has {
			return nil, false
		}
		operands = append(operands, bits)
	}
	return operands, true
}

func (m *machine) mbarrier(s *strand, in *lower.Instruction) {
	waitsAsOne := in.Op == ops.MbarrierTest && in.Converges && lanesOf(s, m.readAll(s, in.Sources)...) == 1
	if waitsAsOne && !m.together(s) || !waitsAsOne && !m.alone(s) {
		return
	}
	operands, has := m.operands(s, in)
	if !has {
		return
	}
	if _, found := m.locate(s, 0, operands[0], 8, 8); !found {
		return
	}
	r := request{kind: in.Op, as: heap.U64, address: operands[0], size: 8, value: int64(uint32(operands[1])), second: int64(uint32(operands[2]))}
	if in.Op == ops.MbarrierTest {
		r.value &= 1
		m.log.waited = len(m.threads) > 1 && m.kernel.hearsFromNext
	} else if in.Op == ops.MbarrierArrive && usesResult(in) {
		r.kind = ops.MbarrierArriveForParity
	}
	m.pause(s, r)
}

func (m *machine) leaveMbarrier(s *strand, in *lower.Instruction, result protocol.Result) {
	for _, dest := range in.Dests {
		s.write(dest, uniform(known(uint64(result.Value))))
	}
	m.goOn(s)
}

// movement is a copy in pieces, which count bytes from the start of each side.
type movement struct {
	to, from           heap.Place
	toStart, fromStart uint64
	pieces             []protocol.Piece
}

func (v *movement) add(piece protocol.Piece) {
	if n := len(v.pieces); n > 0 {
		if last := &v.pieces[n-1]; last.To+last.Len == piece.To && (last.From < 0 && piece.From < 0 || last.From >= 0 && last.From+last.Len == piece.From) {
			last.Len += piece.Len
			return
		}
	}
	if piece.Len > 0 {
		v.pieces = append(v.pieces, piece)
	}
}

// tile is the pieces of a movement in elements of a size, with the extent of each side.
type tile struct {
	pieces               []protocol.Piece
	unit, toLen, fromLen int64
}

// tileOf puts pieces into the largest elements that divide a size. Equal tiles share their list.
func (m *machine) tileOf(pieces []protocol.Piece, size int64) *tile {
	code := appendNumbers(nil, size)
	for _, piece := range pieces {
		code, size = appendNumbers(code, piece.From, piece.To, piece.Len), size|max(piece.From, 0)|piece.To|piece.Len
	}
	return remembered(&m.pieces, string(code), func() *tile {
		t := &tile{unit: size & -size}
		for _, piece := range pieces {
			scaled := protocol.Piece{From: -1, To: piece.To / t.unit, Len: piece.Len / t.unit}
			if t.toLen = max(t.toLen, scaled.To+scaled.Len); piece.From >= 0 {
				scaled.From = piece.From / t.unit
				t.fromLen = max(t.fromLen, scaled.From+scaled.Len)
			}
			t.pieces = append(t.pieces, scaled)
		}
		return t
	})
}

func (m *machine) grainOf(v *movement) int64 {
	return min(m.layout.Grain(v.to.Region), m.layout.Grain(v.from.Region))
}

func (v *movement) operation(kind ops.Kind, t *tile) *protocol.Op {
	as := heap.Unsigned(t.unit)
	return &protocol.Op{Kind: kind, Target: v.to.At(v.toStart, t.toLen*t.unit, as), Source: v.from.At(v.fromStart, t.fromLen*t.unit, as), Pieces: t.pieces}
}

// asyncCopy makes one copy of the whole strand's cp.async.
func (m *machine) asyncCopy(s *strand, in *lower.Instruction) {
	mayPay := m.kernel.code.CopyKinds >= 0
	if mayPay && !m.alone(s) {
		return
	}
	to, from, sizes := m.read(s, in.Sources[0]), m.read(s, in.Sources[1]), m.read(s, in.Sources[2])
	if !m.isKnown(s, to, "the address") || !m.isKnown(s, sizes, "the size") {
		return
	}
	v, readers, sides := m.sidesOfCopies(s, in, to, from, sizes)
	switch {
	case m.next != nil:
		return
	case sides.column != nil:
		m.divide(s, sides)
		return
	}
	targets := m.spansOf(s, to, in.Size)
	if targets == nil || !m.logFlight(s, targets, in.Size, true) || len(readers.touches) > 0 && !m.logFlight(s, []span{readers}, in.Size, false) {
		return
	}
	v.toStart = targets[0].start
	for _, p := range targets {
		for i, t := range p.touches {
			if i > 0 && p.touches[i-1].address == t.address { // a conflict, which another draft will show
				continue
			}
			size, offset := int64(uint32(sizes.at(t.lane).bits)), int64(t.address-v.toStart)
			v.add(protocol.Piece{From: int64(from.at(t.lane).bits - v.fromStart), To: offset, Len: size})
			v.add(protocol.Piece{From: -1, To: offset + size, Len: in.Size - size})
		}
	}
	if op := v.operation(ops.AsyncTileCopy, m.tileOf(v.pieces, m.grainOf(&v))); mayPay {
		m.payingCopy(s, in, op)
	} else {
		m.pause(s, request{kind: op.Kind, whole: op})
	}
}

// sidesOfCopies checks each lane's copy. sides is a column if they are not all between the same two places.
func (m *machine) sidesOfCopies(s *strand, in *lower.Instruction, to, from, sizes value) (v movement, readers span, sides value) {
	bases := make([][2]uint64, len(s.threads))
	for lane := 0; lane < len(s.threads) && m.next == nil; lane++ {
		if target := to.at(lane).bits; !m.holds(&v.to, target, in.Size) {
			v.to, _ = m.locate(s, lane, target, in.Size, in.Size)
		}
		bases[lane][0] = v.to.Base
		switch source, size := from.at(lane), int64(uint32(sizes.at(lane).bits)); {
		case size == 0:
			continue
		case size > in.Size:
			m.misuse(s, lane, "reads more than it copies")
		case source.opaque != 0:
			m.refuseOpaque(s, "the address")
		case !v.from.Holds(source.bits, size) || source.bits%uint64(in.Size) != 0:
			v.from, _ = m.locate(s, lane, source.bits, size, in.Size)
		}
		bases[lane][1], readers.touches = v.from.Base, append(readers.touches, touch{from.at(lane).bits, lane})
	}
	if v.from.Region == nil { // it only fills with zeros
		v.from, v.fromStart = heap.Place{Region: m.kernel.device.nothing}, 0
	} else if m.next == nil {
		slices.SortStableFunc(readers.touches, byAddress)
		readers.Place, v.fromStart = v.from, readers.touches[0].address
	}
	var seen [][2]uint64
	return v, readers, m.each(len(s.threads), func(lane int) scalar {
		if bases[lane][1] == 0 {
			bases[lane][1] = v.from.Base
		}
		if !slices.Contains(seen, bases[lane]) {
			seen = append(seen, bases[lane])
		}
		return known(uint64(slices.Index(seen, bases[lane])))
	})
}

// bulkCopy does cp.async.bulk, with or without a tensor map. A multicast is a copy to each block.
func (m *machine) bulkCopy(s *strand, in *lower.Instruction) {
	if !m.alone(s) {
		return
	}
	operands, has := m.operands(s, in)
	if !has {
		return
	}
	const blockBits = 0xff << lower.BlockShift
	blocks := []uint64{operands[0] & blockBits}
	if in.Sources[4] != (lower.Operand{}) {
		blocks = nil
		for mask := uint16(operands[4]); mask != 0; mask &= mask - 1 {
			blocks = append(blocks, uint64(bits.TrailingZeros16(mask)+1)<<lower.BlockShift)
		}
	}
	var requests []request
	for _, block := range blocks {
		if operands[0] = operands[0]&^blockBits | block; in.Sources[4] != (lower.Operand{}) {
			operands[3] = operands[3]&^blockBits | block
		}
		op := m.oneBulkCopy(s, in, operands)
		if m.next != nil {
			return
		}
		if !in.Stores {
			bar, found := m.locate(s, 0, operands[3], 8, 8)
			if !found {
				return
			}
			op.Signal = bar.At(operands[3], 8, heap.U64)
		}
		requests = append(requests, request{kind: op.Kind, whole: op})
	}
	if requests == nil {
		m.goOn(s)
		return
	}
	m.pause(s, requests...)
}

const bulkUnit = 16

func (m *machine) oneBulkCopy(s *strand, in *lower.Instruction, operands []uint64) *protocol.Op {
	if in.Kind == lower.TensorCopy {
		return m.tensorCopy(s, in, operands)
	}
	size := int64(uint32(operands[2]))
	if size%bulkUnit != 0 {
		m.misuse(s, 0, "copies a size that is not a multiple of 16")
		return nil
	}
	v := movement{toStart: operands[0], fromStart: operands[1]}
	v.to, _ = m.locate(s, 0, v.toStart, size, bulkUnit)
	if v.from, _ = m.locate(s, 0, v.fromStart, size, bulkUnit); m.next != nil {
		return nil
	}
	v.add(protocol.Piece{Len: size})
	unit := in.Size
	if in.Op != ops.TileAdd {
		unit = m.grainOf(&v)
	}
	op := v.operation(in.Op, m.tileOf(v.pieces, unit))
	op.Value, op.Combiner = size, in.Combiner
	return op
}
