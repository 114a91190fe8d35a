package heap

import "math/bits"

// marks has a byte for each byte of a region, in pages that are made when they are first set.
type marks struct{ pages []*page }

const pageSize = 4096

type page [pageSize]mark

// mark says which word of flags a byte is in: none, or one of 1<<(mark&7-1) bytes.
type mark uint8

// whole marks a word that is updated or waited for, and so cannot be split into narrower ones.
const whole mark = 8

func markOf(width int64) mark { return mark(bits.Len64(uint64(width))) }

func (m mark) width() int64 { return 1 << (m &^ whole) >> 1 }

// ones is shared by all the pages that are wholly set to 1, so that clearing a large tensor costs little.
var ones = func() (p *page) {
	p = new(page)
	for i := range p {
		p[i] = 1
	}
	return p
}()

func (m *marks) page(offset int64) *page {
	if index := offset / pageSize; index < int64(len(m.pages)) {
		return m.pages[index]
	}
	return nil
}

func (m *marks) at(offset int64) mark {
	if p := m.page(offset); p != nil {
		return p[offset%pageSize]
	}
	return 0
}

func (m *marks) fill(start, end int64, with mark) {
	for start < end {
		index, stop := start/pageSize, min(end, start-start%pageSize+pageSize)
		if missing := int(index) + 1 - len(m.pages); missing > 0 {
			m.pages = append(m.pages, make([]*page, missing)...)
		}
		p := m.pages[index]
		switch {
		case with == 1 && (p == ones || stop-start == pageSize):
			m.pages[index], start = ones, stop
			continue
		case p == nil:
			p = new(page)
		case p == ones:
			p = new(*ones)
		}
		for m.pages[index] = p; start < stop; start++ {
			p[start%pageSize] = with
		}
	}
}

// runEnd returns where the bytes from start on stop having its width, or end.
func (m *marks) runEnd(start, end int64) int64 {
	first := m.at(start) &^ whole
	for start < end {
		p, stop := m.page(start), min(end, start-start%pageSize+pageSize)
		switch {
		case p == nil && first != 0:
			return start
		case p == nil && start/pageSize >= int64(len(m.pages)):
			return end
		}
		for ; p != nil && start < stop; start++ {
			if p[start%pageSize]&^whole != first {
				return start
			}
		}
		start = stop
	}
	return end
}

// touches reports whether any of the bytes is marked.
func (m *marks) touches(start, end int64) bool {
	return len(m.pages) > 0 && start < end && (m.at(start) != 0 || m.runEnd(start, end) < end)
}

// word is an aligned access that makes its bytes flags.
type word struct {
	offset, width int64
	whole         bool
}

// has reports whether add would leave the words as they are.
func (m *marks) has(w word) bool {
	switch first := m.at(w.offset); {
	case first.width() >= w.width:
		return first.width() == w.width || first&whole != 0
	case w.whole:
		return false
	}
	for at := w.offset; at < w.offset+w.width; at++ {
		if m.at(at) == 0 {
			return false
		}
	}
	return true
}

// add makes a word's bytes flags. Where accesses differ in width, a word is as narrow as the narrowest store, since a wider
// one can be made in parts, but never narrower than an update or a wait.
func (m *marks) add(w word) {
	first, end := m.at(w.offset), w.offset+w.width
	if old := first.width(); old > w.width && first&whole != 0 {
		return
	} else if old > w.width {
		m.fill(w.offset&^(old-1), w.offset&^(old-1)+old, markOf(w.width))
	}
	if w.whole {
		m.fill(w.offset, end, markOf(w.width)|whole)
		return
	}
	narrowest := w.width
	for at := w.offset; at < end; at++ {
		if width := m.at(at).width(); width > 0 {
			narrowest = min(narrowest, width)
		}
	}
	for at := w.offset; at < end; at += narrowest {
		if m.at(at) == 0 {
			m.fill(at, at+narrowest, markOf(narrowest))
		}
	}
}
