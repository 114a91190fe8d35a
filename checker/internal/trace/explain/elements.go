package explain

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
	"github.com/fencepost/fencepost/protocol"
)

// This file prints values. The cells of a tensor are told as its elements, in their type.

const widestElement = 8

// piece is some elements, or else cells, that have one value and one writer.
type piece struct {
	span   machine.Span
	count  int64
	text   string
	writer int
}

func isTensor(span machine.Span) bool { return span.Copy != nil && span.Copy.Array.Element != nil }

func cellBytes(span machine.Span) int64 {
	if !isTensor(span) {
		return 1
	}
	return int64(max(span.Copy.Array.Element.CellBytes, 1))
}

// bytesOf returns where a span begins and ends in its tensor. The words of a bundle end with its last thread's.
func bytesOf(span machine.Span) (start, end int64) {
	start, end = span.Start*cellBytes(span), span.End()*cellBytes(span)
	if stripes, bundled := span.Stripes(); bundled {
		end += stripes.End - stripes.Start - stripes.Size
	}
	return start, end
}

// piecesOf joins the cells that make up one element, and divides one that holds several.
func piecesOf(stretches []model.Stretch) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		left := slices.Clone(stretches)
		for len(left) > 0 {
			first := left[0]
			if stripes, bundled := first.Span.Stripes(); bundled {
				if left = left[1:]; !yieldStripes(first, stripes, yield) {
					return
				}
				continue
			}
			var unit []int64
			var times int64
			unit, times, left = firstUnits(left)
			texts := spell(first, unit)
			start, _ := bytesOf(first.Span)
			each, count := int64(len(unit))*cellBytes(first.Span)/int64(len(texts)), times*int64(len(texts))
			if len(slices.Compact(slices.Clone(texts))) == 1 {
				if !yield(piece{first.Span.InBytes(start, start+count*each), count, texts[0], first.Writer}) {
					return
				}
				continue
			}
			for i := range count {
				if !yield(piece{first.Span.InBytes(start+i*each, start+(i+1)*each), 1, texts[i%int64(len(texts))], first.Writer}) {
					return
				}
			}
		}
	}
}

// yieldStripes is piecesOf for the words of a bundle. Where each thread has several, it has only the first thread's.
func yieldStripes(s model.Stretch, stripes protocol.Stripes, yield func(piece) bool) bool {
	width, element := cellBytes(s.Span), s.Span.Copy.Array.Element
	start, end, each := s.Span.Start*width, s.Span.End()*width, min(width, widestElement)
	if element.Type != "" {
		each = min(each, int64(element.Bytes))
	}
	if width == stripes.Size {
		end = stripes.End
	}
	texts := spell(s, []int64{s.Value}) // those of one thread, if they are all the same
	for at := start; at < end; at += each {
		text := texts[(at-start)%((end-start)/s.Span.Len)/each%int64(len(texts))]
		if !yield(piece{s.Span.InBytes(at, at+each), 1, text, s.Writer}) {
			return false
		}
	}
	return true
}

// firstUnits takes the fewest cells that are whole elements, as many times as they are repeated, or else one cell.
func firstUnits(left []model.Stretch) (unit []int64, times int64, rest []model.Stretch) {
	first, size := left[0].Span, int64(1)
	if isTensor(first) {
		size = max(min(int64(first.Copy.Array.Element.Bytes), widestElement)/cellBytes(first), 1)
	}
	for _, s := range left {
		if first.Start%size != 0 || int64(len(unit)) == size || s.Span.Copy != first.Copy || s.Span.Start != first.Start+int64(len(unit)) {
			break
		}
		unit = append(unit, slices.Repeat([]int64{s.Value}, int(min(s.Span.Len, size-int64(len(unit)))))...)
	}
	if times = max(first.Len/size, 1); int64(len(unit)) < size {
		unit, times = []int64{left[0].Value}, 1
	}
	for used := times * int64(len(unit)); used > 0; {
		part := min(used, left[0].Span.Len)
		if left[0].Span.Start, left[0].Span.Len, used = left[0].Span.Start+part, left[0].Span.Len-part, used-part; left[0].Span.Len == 0 {
			if left = left[1:]; len(left) == 0 {
				break
			}
		}
	}
	return unit, times, left
}

func spell(first model.Stretch, cells []int64) []string {
	array := first.Span.Copy.Array
	if first.Writer < 0 && first.Span.Copy.Garbage() {
		return []string{"garbage"}
	}
	if array.Element != nil && array.Element.Spell != nil {
		if texts := array.Element.Spell(cells); len(texts) > 0 {
			return texts
		}
	}
	return []string{machine.WidthOf(array).Format(cells[0])}
}

// values prints what a range holds: one value if its elements agree, or else the first few, with runs as 7 x4.
func values(stretches []model.Stretch) string {
	const most = 6
	var runs []piece
	for p := range piecesOf(stretches) {
		if n := len(runs) - 1; n >= 0 && runs[n].text == p.text {
			runs[n].count += p.count
		} else if runs = append(runs, p); len(runs) > most {
			break
		}
	}
	if len(runs) == 1 {
		return runs[0].text
	}
	var parts []string
	for i, r := range runs {
		switch {
		case i == most:
			parts = append(parts, "...")
		case r.count == 1:
			parts = append(parts, r.text)
		default:
			parts = append(parts, fmt.Sprintf("%s x%d", r.text, r.count))
		}
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

// valueIn prints a value of a cell.
func valueIn(cell *machine.Cell, value int64) string {
	return values([]model.Stretch{{Span: cell.Span(), Value: value}})
}

// compareCopies orders the copies of tensors, whichever of a tensor's arrays they are of.
func compareCopies(a, b machine.Span) int {
	block := func(span machine.Span) int32 {
		if span.In() == nil {
			return -1
		}
		return span.In().Block
	}
	return cmp.Or(cmp.Compare(a.Copy.Array.Name, b.Copy.Array.Name), cmp.Compare(a.Copy.PE, b.Copy.PE), cmp.Compare(block(a), block(b)))
}

func compareSpans(a, b machine.Span) int {
	return cmp.Or(compareCopies(a, b), cmp.Compare(a.Start*cellBytes(a), b.Start*cellBytes(b)))
}

// inOrder sorts the stretches of several events. Of those that are one range it keeps the first, or the last.
func inOrder(stretches []model.Stretch, keepLast bool) []model.Stretch {
	if keepLast {
		slices.Reverse(stretches)
	}
	slices.SortStableFunc(stretches, func(a, b model.Stretch) int { return compareSpans(a.Span, b.Span) })
	return slices.CompactFunc(stretches, func(a, b model.Stretch) bool { return a.Span == b.Span })
}

// joinSpans names the memory that some spans cover, in few words.
func joinSpans(spans []machine.Span, name func(machine.Span) string) string {
	const mostNamed = 2
	var joined []machine.Span
	sorted := slices.Compact(slices.SortedFunc(slices.Values(spans), compareSpans))
	for _, span := range sorted {
		start, end := bytesOf(span)
		if n := len(joined) - 1; n >= 0 && compareCopies(joined[n], span) == 0 && start <= joined[n].End() {
			joined[n].Len = max(joined[n].Len, end-joined[n].Start)
		} else {
			joined = append(joined, span.InBytes(start, end))
		}
	}
	var names []string
	for len(joined) > 0 {
		count := 1
		for count < len(joined) && joined[count].Copy.Array.Name == joined[0].Copy.Array.Name {
			count++
		}
		switch first, last := joined[0], joined[count-1]; {
		case count == 1:
			names = append(names, name(first))
		case count > mostNamed || first.Start == last.Start && first.Len == last.Len:
			names = append(names, nameHull(joined[:count], name))
		case compareCopies(first, last) == 0:
			names = append(names, first.Name(), name(last))
		default:
			names = append(names, first.String(), last.String())
		}
		joined = joined[count:]
	}
	if text := list(names); leavesGaps(sorted) && !strings.HasPrefix(text, "parts of ") {
		return "parts of " + text
	}
	return cmp.Or(list(names), "nothing")
}

// leavesGaps reports whether some different spans have only some of the words that each thread of a bundle has.
func leavesGaps(spans []machine.Span) bool {
	type place struct {
		copy    *machine.Copy
		stripes protocol.Stripes
	}
	missing := map[place]int64{}
	for _, span := range spans {
		if stripes, bundled := span.Stripes(); bundled {
			at := place{span.Copy, stripes}
			missing[at] = cmp.Or(missing[at], stripes.Size) - span.Len*cellBytes(span)
		}
	}
	return slices.ContainsFunc(slices.Collect(maps.Values(missing)), func(bytes int64) bool { return bytes > 0 })
}

// nameHull names many ranges of one tensor by the least that has them all.
func nameHull(spans []machine.Span, name func(machine.Span) string) string {
	hull, parts := spans[0], ""
	var ranks, blocks []int
	for _, span := range spans {
		if span.Start != hull.Start || span.Len != hull.Len {
			parts = "parts of "
		}
		end := max(hull.End(), span.End())
		hull.Start = min(hull.Start, span.Start)
		hull.Len, ranks = end-hull.Start, append(ranks, int(span.Copy.PE))
		if in := span.In(); in != nil {
			blocks = append(blocks, int(in.Block))
		}
	}
	switch ranks, blocks = slices.Compact(ranks), slices.Compact(blocks); {
	case len(ranks) > 1:
		return fmt.Sprintf("%s%s on pe%s", parts, hull.Name(), cohorts.Ranges(ranks))
	case len(blocks) > 1:
		return fmt.Sprintf("%s%s in blocks %s", parts, hull.Name(), cohorts.Ranges(blocks))
	}
	return parts + name(hull)
}
