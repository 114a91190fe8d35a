package machine

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/fencepost/fencepost/protocol"
)

// This file names the cells that stand for a word of each thread of a bundle.

// hasSoundStripes guards against those of a damaged recording.
func hasSoundStripes(array *protocol.Array) bool {
	const widestAccess, mostLanes = 32, 1024
	return !slices.ContainsFunc(array.Bundled, func(s protocol.Stripes) bool {
		return array.Element == nil || array.Element.Bytes < 1 || array.Element.CellBytes < 1 || s.Size < int64(array.Element.CellBytes) || s.Size > widestAccess ||
			s.Start < 0 || s.End < s.Start || s.End-s.Start > mostLanes*s.Size
	})
}

// Stripes returns the bytes of the bundle whose words the span is, if it is any's.
func (s Span) Stripes() (stripes protocol.Stripes, bundled bool) {
	if s.Copy == nil || s.Copy.Array.Element == nil {
		return stripes, false
	}
	all, first := s.Copy.Array.Bundled, s.Start*int64(s.Copy.Array.Element.CellBytes)
	if at := sort.Search(len(all), func(i int) bool { return all[i].End > first }); at < len(all) && all[at].Start <= first {
		return all[at], true
	}
	return stripes, false
}

// InBytes returns some bytes of the tensor that a span is in. The result is good only for its name.
func (s Span) InBytes(start, end int64) Span {
	array := *s.Copy.Array
	if element := array.Element; element != nil {
		array.Size, array.Bundled = array.Size*int64(max(element.CellBytes, 1)), nil
		array.Element = &protocol.Element{CellBytes: 1, Bytes: element.Bytes, Type: element.Type}
	}
	return Span{Copy: &Copy{PE: s.Copy.PE, In: s.Copy.In, Array: &array}, Start: start, Len: end - start}
}

// nameOfStripes gives the whole range, or if the threads have more words in it, those of the first two threads and the last.
func (s Span) nameOfStripes(stripes protocol.Stripes) string {
	name, width := s.Copy.Array.Name, int64(s.Copy.Array.Element.CellBytes)
	if s.Len*width == stripes.Size {
		return s.InBytes(stripes.Start, stripes.End).Name()
	}
	index := func(offset int64) string {
		word := s.InBytes(s.Start*width+offset, s.End()*width+offset).Name()
		return strings.Trim(strings.TrimPrefix(word, name), "[]")
	}
	return fmt.Sprintf("%s[%s, %s, ..., %s]", name, index(0), index(stripes.Size), index(stripes.End-stripes.Start-stripes.Size))
}
