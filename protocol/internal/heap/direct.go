package heap

import (
	"encoding/binary"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file is a short cut for the runner of kernels. Nearly all of its accesses are *direct*: they are one step on whole
// cells, which it can name itself, so that they need no translation.

// Direct is a State that knows whether its operation needs translating.
type Direct interface {
	// DirectKind returns the operation's kind, and true if it names no view.
	DirectKind() (kind ops.Kind, direct bool)
}

// IsBuffer reports whether a plain access to whole cells of a region's buffer is direct.
func (l *Layout) IsBuffer(of *Region, start, size int64, writes bool) bool {
	r := l.regions[of.index]
	return size <= mostAtOnce && !r.hasFlags(start, start+size) && (!writes || l.noteWrite(r, start, start+size) == nil)
}

// IsWord reports whether a strong access is to exactly one word of flags. It takes note of the word as a translation would.
func (l *Layout) IsWord(of *Region, start, size int64, kind ops.Kind) bool {
	r, w := l.regions[of.index], word{start, size, kind != ops.AtomicLoad && kind != ops.AtomicStore}
	if kind != ops.AtomicLoad && l.needWord(r, w) != nil {
		return false
	} else if l.rehearsing && !r.hasFlags(start, start+size) {
		l.rehearseWord(r, w)
	}
	width := r.words.at(start).width()
	return width == size || width == 0 && r.Flags && r.Type.Size() == size && !r.words.touches(start, start+size)
}

// Cells returns the cells of a direct access: a word, or else part of the buffer.
func (l *Layout) Cells(p *Place, address uint64, size int64, word bool) protocol.Ref {
	r, ref := l.regions[p.index], p.Where
	width := r.grain
	if ref.Array = r.buffer; word {
		ref.Array, width = r.flags[markOf(size)], size
	}
	ref.Start, ref.Len = int64(address-p.Base)/width, size/width
	return ref
}

// WideWord returns the value of a word of 16 bytes.
func (l *Layout) WideWord(low, high uint64) int64 {
	var bytes [widestWord]byte
	binary.LittleEndian.PutUint64(bytes[:], low)
	binary.LittleEndian.PutUint64(bytes[8:], high)
	return l.wide.Number(bytes[:])
}

// Halves is the reverse of WideWord.
func (l *Layout) Halves(value int64) (low, high uint64) {
	var bytes [widestWord]byte
	copy(bytes[:], l.wide.Bytes(value))
	return binary.LittleEndian.Uint64(bytes[:]), binary.LittleEndian.Uint64(bytes[8:])
}
