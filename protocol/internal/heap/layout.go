package heap

import (
	"fmt"
	"slices"
	"sync"

	"github.com/fencepost/fencepost/protocol"
)

// WidestGrain is the most bytes that a cell of a buffer has, and widestWord the most that one of flags has.
const (
	WidestGrain = 4
	widestWord  = 16
)

// Layout says, for each region, which bytes are words of flags, and how many bytes each cell of the rest has: its *grain*.
//
// Both follow from what the threads do, so a layout is learnt. In a *rehearsal*, one run, it takes note of what it sees,
// and the run is repeated until nothing that it had counted on has changed. Then it is settled. A thread that meets
// something new after that fails with a revision, and the check starts again with a layout that has been given the revision.
type Layout struct {
	heap    *Heap
	memory  protocol.Memory
	regions []*laidOut
	// revised holds the words that revisions have named.
	revised []revisedWord
	// bundlingPEs counts the ranks if there may be bundles, and is otherwise 0.
	bundlingPEs  int
	revisedBands []revisedBand
	// sink takes the data of transfers that are made only for their reads.
	sink *protocol.Array
	wide *Table

	// owners has the region of each array of flags.
	owners      map[*protocol.Array]*laidOut
	translators sync.Map

	// learning guards all that a rehearsal changes. A settled layout never changes.
	learning sync.Mutex

	rehearsing, changed, hasInvariants bool
	// parted says that bytes have been set apart, so that the bands are out of date.
	parted bool
}

type revisedWord struct {
	region int
	word
}

// laidOut is a region with its layout.
type laidOut struct {
	*Region
	// nextGrain is the grain from the next run on.
	grain, nextGrain int64
	// In a rehearsal, words also has those that are only polled so far, and written has just the ones that X2 counts. plain
	// has the bytes that this run has written in other ways.
	words, written, plain marks
	// mbarrierBytes has the bytes that are ever an mbarrier, and invalidates says that some stop being one.
	mbarrierBytes marks
	invalidates   bool
	// initial has the first rank's first cells, once Restores has asked for them.
	initial []int64
	// authors write its flags, and invariant says that some are read through the non-coherent cache.
	authors   map[author]bool
	invariant bool
	// bands are in order, and none may be where bytes are apart. alike remembers what mayHaveBands has found.
	bands []band
	apart marks
	alike [6]*bool

	buffer, mbarriers *protocol.Array
	// These have an array for each width, by its mark.
	flags, bundled [6]*protocol.Array
}

// NewLayout returns a layout in which every byte is a buffer's, unless it is declared otherwise.
func (h *Heap) NewLayout(memory protocol.Memory) *Layout {
	l := &Layout{heap: h, memory: memory, wide: new(Table)}
	l.sink = &protocol.Array{Name: "sink", Size: MostBytes, Silent: true, HoldsOpaque: true}
	for _, r := range h.regions {
		l.regions = append(l.regions, &laidOut{Region: r, nextGrain: WidestGrain, authors: map[author]bool{}})
	}
	return l
}

// The forms of the revisions. A region goes by its number.
const (
	grainRevision    = "grain %d %d"
	wordRevision     = "word %d %d %d %t"
	mbarrierRevision = "mbarrier %d %d"
	reuseRevision    = "invalidates %d"
)

// Learn takes in a revision. It ignores one that is not about this layout, as those of a trace from another spec may be.
func (l *Layout) Learn(revision string) {
	var region int
	var w word
	var by author
	var b Band
	says := func(form string, into ...any) bool {
		_, err := fmt.Sscanf(revision, form, append([]any{&region}, into...)...)
		return err == nil && region >= 0 && region < len(l.regions) && w.offset >= 0 && w.offset < l.regions[region].Bytes()
	}
	isWidth := func() bool { return slices.Contains([]int64{1, 2, 4, 8, widestWord}, w.width) && w.offset%w.width == 0 }
	switch {
	case says(grainRevision, &w.width) && isWidth():
		l.regions[region].nextGrain = min(l.regions[region].nextGrain, w.width)
	case says(wordRevision, &w.offset, &w.width, &w.whole) && isWidth():
		l.revised = append(l.revised, revisedWord{region, w})
		l.regions[region].words.add(w)
	case says(mbarrierRevision, &w.offset):
		l.regions[region].mbarrierBytes.fill(w.offset, w.offset+8, 1)
	case says(reuseRevision):
		l.regions[region].invalidates = true
	case says(invariantRevision):
		l.regions[region].invariant, l.hasInvariants = true, true
	case says(authorRevision, &by.stream, &by.function, &by.inOrder):
		l.regions[region].authors[by] = true
	case says(apartRevision, &w.offset, &b.End) && b.End <= l.regions[region].Bytes():
		l.regions[region].apart.fill(w.offset, b.End, 1)
	case l.bundlingPEs > 0 && says(bandRevision, &w.offset, &b.End, &b.Size, &w.width) && isWidth():
		if b.Start, b.Width = w.offset, w.width; b.fits(l.regions[region].Region) {
			l.revisedBands, l.parted = append(l.revisedBands, revisedBand{region, b}), true
		}
	}
}

// Rehearse begins a rehearsal, and returns its arrays.
func (l *Layout) Rehearse() []*protocol.Array {
	if l.parted {
		l.ForgetBands()
	}
	l.rehearsing, l.changed, l.parted = true, false, false
	for _, r := range l.regions {
		for i := range r.bands {
			r.bands[i].written = false
		}
		r.written, r.plain, r.initial = marks{}, marks{}, nil
	}
	for _, w := range l.revised {
		l.regions[w.region].written.add(w.word)
	}
	return l.arrays()
}

func (l *Layout) lock() {
	if l.rehearsing {
		l.learning.Lock()
	}
}

func (l *Layout) unlock() {
	if l.rehearsing {
		l.learning.Unlock()
	}
}

// Changed reports whether the rehearsal has to be repeated.
func (l *Layout) Changed() bool { return l.changed }

// Settle ends the rehearsals, and returns the arrays for the engines.
func (l *Layout) Settle() []*protocol.Array {
	l.rehearsing = false
	for _, r := range l.regions {
		r.words, r.written, r.plain = r.written, marks{}, marks{}
	}
	return l.arrays()
}

// Revision returns the failure of a thread that cannot go on until the check has started again.
func Revision(form string, args ...any) *protocol.Failure {
	revision := fmt.Sprintf(form, args...)
	return &protocol.Failure{Message: "the run departs from its rehearsal: " + revision, Revision: revision}
}

// needGrain asks that an offset or a size in bytes be a whole number of cells.
func (l *Layout) needGrain(r *laidOut, bytes int64) *protocol.Failure {
	if bytes%r.grain == 0 {
		return nil
	}
	if l.rehearsing {
		r.nextGrain, l.changed = min(r.nextGrain, bytes&-bytes), true
	}
	return Revision(grainRevision, r.index, bytes&-bytes)
}

// needWord is called before a strong write or a wait (X2).
func (l *Layout) needWord(r *laidOut, w word) *protocol.Failure {
	switch failure := l.avoidBands(r, w.offset, w.offset+w.width); {
	case failure != nil:
		return failure
	case l.rehearsing:
		r.written.add(w)
		l.rehearseWord(r, w)
	case !r.words.has(w):
		return Revision(wordRevision, r.index, w.offset, w.width, w.whole)
	}
	return nil
}

// rehearseWord moves bytes to flags while the run goes on. If it has written them, their value is left behind.
func (l *Layout) rehearseWord(r *laidOut, w word) {
	if !r.words.has(w) {
		l.changed = l.changed || r.plain.touches(w.offset, w.offset+w.width) || r.words.touches(w.offset, w.offset+w.width)
		r.words.add(w)
	}
}

// noteWrite is called before any other write.
func (l *Layout) noteWrite(r *laidOut, start, end int64) *protocol.Failure {
	if l.rehearsing {
		r.plain.fill(start, end, 1)
	}
	if !r.invalidates && !l.rehearsing && r.mbarrierBytes.touches(start, end) {
		return &protocol.Failure{Verdict: protocol.Unknown, Message: fmt.Sprintf(
			"bytes %d to %d of %s are written as data, and some of them are an mbarrier that is never invalidated (X13)", start, end, r.Name)}
	}
	return nil
}

func (l *Layout) needMbarrier(r *laidOut, offset int64, invalidates bool) *protocol.Failure {
	switch {
	case l.rehearsing:
		r.mbarrierBytes.fill(offset, offset+8, 1)
		r.invalidates = r.invalidates || invalidates
	case r.mbarrierBytes.at(offset) == 0:
		return Revision(mbarrierRevision, r.index, offset)
	case invalidates && !r.invalidates:
		return Revision(reuseRevision, r.index)
	}
	return nil
}

// stretch returns the width of the word that a byte is in, or 0 for a buffer's, and where bytes of that kind end. The
// byte must be in no band.
func (r *laidOut) stretch(start, end int64) (width, stop int64) {
	if bands := r.bandsIn(start, end); len(bands) > 0 {
		end = bands[0].Start
	}
	if width = r.words.at(start).width(); width == 0 && r.Flags {
		width = r.Type.Size()
	}
	return width, r.words.runEnd(start, end)
}

func (r *laidOut) hasFlags(start, end int64) bool {
	return r.Flags && start < end || r.words.touches(start, end) || len(r.bandsIn(start, end)) > 0
}

// CountsOnFlags reports whether any of the bytes of a reference to a view is in a word of flags. A rehearsal in which that
// answer changes is repeated.
func (l *Layout) CountsOnFlags(ref protocol.Ref) bool {
	l.lock()
	defer l.unlock()
	at, _ := l.locate(ref)
	if l.rehearsing {
		at.plain.fill(at.start, at.end, 1)
	}
	return at.hasFlags(at.start, at.end)
}

// Grain returns how many bytes the cells of a region's buffer have.
func (l *Layout) Grain(r *Region) int64 { return l.regions[r.index].grain }

// span is the bytes of a reference to a view.
type span struct {
	*laidOut
	as         Type
	start, end int64
	// where names the copy.
	where protocol.Ref
}

func (l *Layout) locate(ref protocol.Ref) (span, bool) {
	view, is := l.heap.views[ref.Array]
	if !is {
		return span{}, false
	}
	size := view.As.Size()
	return span{l.regions[view.index], view.As, ref.Start * size, (ref.Start + ref.Len) * size, ref}, true
}

// cells returns the cells of a width, or for 0 those of the buffer, that cover some bytes.
func (s *span) cells(width, start, end int64) protocol.Ref {
	ref := s.where
	if ref.Array = s.flags[markOf(width)]; width == 0 {
		ref.Array, width = s.buffer, s.grain
	}
	if ref.Start, ref.Len = start/width, 0; start < end {
		ref.Len = (end+width-1)/width - ref.Start
	}
	return ref
}
