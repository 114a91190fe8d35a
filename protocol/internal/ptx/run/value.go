package run

import (
	"encoding/binary"
	"slices"

	"github.com/fencepost/fencepost/protocol"
)

// scalar is what one thread has in a register.
type scalar struct {
	// bits is zero in the bytes that are opaque, each of which has a bit in opaque (X6).
	bits   uint64
	opaque uint8
}

var unknown = scalar{opaque: 0xff}

func known(bits uint64) scalar { return scalar{bits: bits} }

func truth(holds bool) scalar {
	if holds {
		return known(1)
	}
	return scalar{}
}

// byteMasks spreads each bit of its index over a byte.
var byteMasks = func() (masks [256]uint64) {
	for i := range masks {
		for b := range 8 {
			masks[i] |= uint64(i>>b&1) * 0xff << (8 * b)
		}
	}
	return masks
}()

func bytesIn(bits uint8) uint8 { return uint8(1<<((bits+7)/8) - 1) }

// cut keeps the low bits.
func (s scalar) cut(bits uint8) scalar {
	return scalar{s.bits & (1<<bits - 1), s.opaque & bytesIn(bits)}
}

// extract returns some bytes, extended to the whole width.
func (s scalar) extract(offset, size int64, signed bool) scalar {
	part := scalar{s.bits >> (8 * offset), s.opaque >> offset}.cut(uint8(8 * size))
	switch {
	case !signed:
	case part.opaque>>(size-1) != 0:
		part.opaque |= 0xff << size
	default:
		part.bits = uint64(int64(part.bits) << (64 - 8*size) >> (64 - 8*size))
	}
	return part
}

func (s scalar) insert(part scalar, offset, size int64) scalar {
	part = part.cut(uint8(8 * size))
	place := bytesIn(uint8(8*size)) << offset
	return scalar{s.bits&^byteMasks[place] | part.bits<<(8*offset), s.opaque&^place | part.opaque<<offset}
}

// either returns what is known of a value that may be one or the other.
func either(a, b scalar) scalar {
	opaque := a.opaque | b.opaque
	for i, differs := 0, a.bits^b.bits; differs != 0; i, differs = i+1, differs>>8 {
		if uint8(differs) != 0 {
			opaque |= 1 << i
		}
	}
	return scalar{a.bits &^ byteMasks[opaque], opaque}
}

// element returns the low bytes as an operation carries them.
func (s scalar) element(size int64) int64 {
	if s = s.cut(uint8(8 * size)); s.opaque != 0 {
		return protocol.Opaque
	}
	return int64(s.bits)
}

func scalarOf(element int64) scalar {
	if element == protocol.Opaque {
		return unknown
	}
	return known(uint64(element))
}

// value is what the threads of a strand have in a register: the same scalar, or else a column.
type value struct {
	scalar
	column *column
}

func uniform(s scalar) value { return value{scalar: s} }

// column has a scalar for each thread of a strand, and they are not all the same. Its contents never change. Either form
// is made from the other when it is first needed, so a register that is only carried along costs little.
type column struct {
	scalars []scalar
	code    string
}

// at returns one thread's scalar, of a value that has been expanded.
func (v value) at(lane int) scalar {
	if v.column == nil {
		return v.scalar
	}
	return v.column.scalars[lane]
}

// valueOf takes over a list.
func valueOf(scalars []scalar) value {
	for _, s := range scalars[1:] {
		if s != scalars[0] {
			return value{column: &column{scalars: scalars}}
		}
	}
	return uniform(scalars[0])
}

// appendColumn writes scalars as stretches whose bits rise by a fixed step, as addresses do.
func appendColumn(code []byte, scalars []scalar) []byte {
	for last := uint64(0); len(scalars) > 0; {
		first, length, step := scalars[0], 1, uint64(0)
		if len(scalars) > 1 {
			step = scalars[1].bits - first.bits
		}
		for length < len(scalars) && scalars[length] == (scalar{scalars[length-1].bits + step, first.opaque}) {
			length++
		}
		code = append(binary.AppendUvarint(code, uint64(length)), first.opaque)
		code = binary.AppendVarint(binary.AppendVarint(code, int64(first.bits-last)), int64(step)*int64(min(length-1, 1)))
		last, scalars = scalars[length-1].bits, scalars[length:]
	}
	return code
}

// readColumn is the reverse of appendColumn.
func readColumn(scalars []scalar, code reader) []scalar {
	for last := uint64(0); len(code) > 0; {
		length, opaque := int(code.number()), code.byte()
		bits, step := last+uint64(code.signed()), uint64(code.signed())
		scalars = slices.Grow(scalars, length)
		for range length {
			scalars = append(scalars, scalar{bits, opaque})
			last, bits = bits, bits+step
		}
	}
	return scalars
}

// reader is what is left of an encoding. Past its end it gives zeros, since a heap.Table drops those.
type reader string

func (r *reader) byte() (b byte) {
	if len(*r) > 0 {
		b, *r = (*r)[0], (*r)[1:]
	}
	return b
}

func (r *reader) number() (n uint64) {
	code, at := *r, 0
	for more := true; more && at < len(code); at++ {
		n, more = n|uint64(code[at]&0x7f)<<(7*at), code[at] >= 0x80
	}
	*r = code[at:]
	return n
}

func (r *reader) signed() int64 {
	n := r.number()
	return int64(n>>1) ^ -int64(n&1)
}

func (r *reader) text() string {
	size := int(r.number())
	text := (*r)[:min(size, len(*r))]
	*r = (*r)[len(text):]
	return string(text)
}

func appendText(code []byte, text string) []byte {
	return append(binary.AppendUvarint(code, uint64(len(text))), text...)
}

func appendNumbers(code []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		code = binary.AppendVarint(code, n)
	}
	return code
}
