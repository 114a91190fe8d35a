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
	l.lock()
	defer l.unlock()
	r := l.regions[of.index]
	return size <= mostAtOnce && !r.hasFlags(start, start+size) && (!writes || l.noteWrite(r, start, start+size) == nil)
}

// Restores reports whether a rehearsal need not note that a region's cells are filled with a value, since they start with it.
// Should they turn out to be flags, as those that a kernel clears do, they then have the right value.
func (l *Layout) Restores(of *Region, value int64) bool {
	r := l.regions[of.index]
	if !l.rehearsing || r.Shared {
		return false
	}
	l.lock()
	defer l.unlock()
	if r.initial == nil {
		r.initial = []int64{0}
		if r.buffer.Init != nil {
			r.initial = append([]int64{}, r.buffer.Init(0)...)
		}
	}
	return len(r.initial) == 1 && r.initial[0] == value
}

// IsWord reports whether a strong access is to exactly one word of flags. It takes note of the word as a translation would.
func (l *Layout) IsWord(of *Region, start, size int64, kind ops.Kind) bool {
	l.lock()
	defer l.unlock()
	r, w := l.regions[of.index], word{start, size, kind != ops.AtomicLoad && kind != ops.AtomicStore}
	if len(r.bandsIn(start, start+size)) > 0 || kind != ops.AtomicLoad && l.needWord(r, w) != nil {
		return false
	} else if l.rehearsing && !r.hasFlags(start, start+size) {
		l.rehearseWord(r, w)
	}
	return r.isWord(start, size)
}

// IsPlainWord is IsWord for a plain access, which makes no word.
func (l *Layout) IsPlainWord(of *Region, start, size int64) bool {
	l.lock()
	defer l.unlock()
	r := l.regions[of.index]
	return start%size == 0 && r.isWord(start, size) && len(r.mbarrierBytes.pages) == 0 && len(r.bandsIn(start, start+size)) == 0
}

func (r *laidOut) isWord(start, size int64) bool {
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
