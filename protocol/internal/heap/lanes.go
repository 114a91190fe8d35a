package heap

import (
	"bytes"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has the values of a band's cells, and the accesses to them by threads that are not bundles.

// PackLanes returns the value of a cell, given the word of each lane, one after another. If they are all the same, one will do.
func (l *Layout) PackLanes(words []byte, width int64) int64 {
	if bytes.Equal(words[width:], words[:int64(len(words))-width]) {
		return l.wide.Number(words[:width])
	}
	// The end mark keeps the table from dropping zeros, and makes the string longer than any one word.
	return l.wide.Number(slices.Concat(words, make([]byte, max(0, widestWord-len(words))), []byte{1}))
}

// UnpackLanes is the reverse of PackLanes for a value that is not opaque. It gives one word if they are all the same.
func (l *Layout) UnpackLanes(value, lanes, width int64) []byte {
	packed := l.wide.Bytes(value)
	if len(packed) <= widestWord {
		lanes = 1
	}
	words := make([]byte, lanes*width)
	copy(words, packed)
	return words
}

// valueOfLanes is PackLanes for words that are all opaque, or have no opaque byte.
func (l *Layout) valueOfLanes(words content, width int64) int64 {
	if words.opaque[0] {
		return protocol.Opaque
	}
	return l.PackLanes(words.data, width)
}

// spellLanes is the Spell of a band's cells. It has the word of each lane, or one if they are all the same.
func (l *Layout) spellLanes(r *Region, cells []int64, width int64) (elements []string) {
	for _, cell := range cells {
		if cell == protocol.Opaque {
			elements = append(elements, l.spell(r, []int64{cell}, width)...)
			continue
		}
		for word := range slices.Chunk(l.UnpackLanes(cell, int64(len(l.wide.Bytes(cell))-1)/width, width), int(width)) {
			elements = append(elements, l.spellBytes(r, content{word, make([]bool, width)}, width)...)
		}
	}
	return elements
}

// checkBands lets an operation go on if it leaves the bands alone, reads them plainly, or plainly writes whole ones.
func (t *translation) checkBands(op *protocol.Op) {
	row := op.Kind.Row()
	plain := row.Family == ops.Access && row.Via == ops.Direct && !row.Probe && !row.Invariant && !row.Multicast && !row.Asynchronous
	for i, ref := range [...]protocol.Ref{op.Target, op.Source, op.Signal} {
		at, isView := t.locate(ref)
		if !isView {
			continue
		}
		switch bands := at.bandsIn(at.start, at.end); {
		case len(bands) == 0:
		case !plain || op.Pattern != 0:
			t.Stop(t.avoidBands(at.laidOut, at.start, at.end))
		case i > 0 || !row.Writes:
		case bands[0].Start < at.start:
			t.Stop(t.setApart(at.laidOut, at.start-1, at.start))
		case bands[len(bands)-1].End > at.end:
			t.Stop(t.setApart(at.laidOut, at.end, at.end+1))
		}
	}
}

// accessByBands is access, with a script for each band that a write or a test covers. One script for all would cost their square.
func (t *translation) accessByBands(op protocol.Op) protocol.Result {
	at, isView := t.locate(op.Target)
	if !isView || op.Kind != ops.Write && op.Kind != ops.Holds {
		return t.access(op)
	}
	part := func(first, end int64) protocol.Op {
		part := op
		if part.Target.Start, part.Target.Len = op.Target.Start+first, end-first; op.Values != nil {
			part.Values = op.Values[first:end]
		}
		return part
	}
	size, end := at.as.Size(), op.Target.Len
	if bands := at.bandsIn(at.start+t.done*size, at.end); len(bands) > 1 && bands[0].End%size == 0 {
		end = (bands[0].End - at.start) / size
	}
	result := t.access(part(t.done, end))
	switch {
	case end == op.Target.Len || t.Paused() || op.Kind == ops.Holds && result.Value == 0:
	case op.Kind == ops.Holds && result.Value == protocol.Opaque:
		if rest := t.access(part(end, op.Target.Len)); rest.Value == 0 {
			return rest
		}
	default:
		t.again, t.done = true, end
	}
	return result
}

// cellOfBand returns the cell that has the word at an offset in each lane.
func (s *span) cellOfBand(b Band, offset int64) protocol.Ref {
	ref := s.where
	ref.Array, ref.Start, ref.Len = s.bundled[markOf(b.Width)], (b.Start+offset)/b.Width, 1
	return ref
}

// readBand returns some of its bytes, unless the script is left paused. A lane's other words may be a race to read.
func (t *translation) readBand(from *span, b Band, start, end int64) content {
	all := content{make([]byte, b.End-b.Start), make([]bool, b.End-b.Start)}
	for offset := int64(0); offset < b.Size; offset += b.Width {
		next := start - (start-b.Start)%b.Size + offset // the first lane's that ends after start
		if next+b.Width <= start {
			next += b.Size
		}
		if next >= end {
			continue
		}
		result, done := t.Do(protocol.Op{Kind: ops.ReadAll, Target: from.cellOfBand(b, offset)})
		if !done {
			return content{}
		}
		opaque, words := slices.Repeat([]bool{result.Values[0] == protocol.Opaque}, int(b.Width)), make([]byte, b.Width)
		if !opaque[0] {
			words = t.UnpackLanes(result.Values[0], b.Lanes(), b.Width)
		}
		for lane := range b.Lanes() {
			word := all.slice(lane*b.Size+offset, lane*b.Size+offset+b.Width)
			copy(word.data, words[lane*b.Width%int64(len(words)):])
			copy(word.opaque, opaque)
		}
	}
	return all.slice(start-b.Start, end-b.Start)
}

func (t *translation) writeBand(to *span, b Band, all content) {
	for offset := int64(0); offset < b.Size; offset += b.Width {
		var words content
		for start := offset; start < b.End-b.Start; start += b.Size {
			words.append(all.slice(start, start+b.Width))
		}
		if slices.Contains(words.opaque, !words.opaque[0]) {
			t.Stop(t.avoidBands(to.laidOut, b.Start, b.End))
		}
		t.Do(protocol.Op{Kind: ops.Write, Target: to.cellOfBand(b, offset), Value: t.valueOfLanes(words, b.Width)})
	}
}
