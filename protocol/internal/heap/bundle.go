package heap

import (
	"cmp"
	"slices"
	"sort"

	"github.com/fencepost/fencepost/protocol"
)

// This file says which bytes are the words of bundles. Each thread of a bundle, called a lane, has words of its own, side by
// side with the others'. The engines see one cell for the same word of all the lanes. So every bundle that accesses some of
// those bytes must have just that range, with the same bytes for each lane. Where that is not so, bytes are set *apart*, and
// a thread whose words they are is no longer in a bundle.

// Band is the words of one access by a bundle.
type Band struct {
	protocol.Stripes
	// Width is the bytes of each word. A lane may have several.
	Width int64
}

// Lanes counts them.
func (b Band) Lanes() int64 { return (b.End - b.Start) / b.Size }

// fits reports whether a bundle could have the band in a region.
func (b Band) fits(r *Region) bool {
	const mostLanes = 1024
	return b.Size >= b.Width && b.Size <= 2*widestWord && b.Size%b.Width == 0 && b.Start < b.End && b.End <= r.Bytes() &&
		(b.End-b.Start)%b.Size == 0 && b.Lanes() <= mostLanes
}

// band is a Band of a layout. written is false while it has only been polled.
type band struct {
	Band
	written bool
}

type revisedBand struct {
	region int
	Band
}

const (
	bandRevision  = "band %d %d %d %d %d"
	apartRevision = "apart %d %d %d"
)

// AllowBundles must come before the first rehearsal.
func (l *Layout) AllowBundles(pes int) { l.bundlingPEs = pes }

// ForgetBands is for when the bundles have changed, so that the next rehearsal has others.
func (l *Layout) ForgetBands() {
	for _, r := range l.regions {
		r.bands = nil
	}
	for _, b := range l.revisedBands {
		switch r := l.regions[b.region]; {
		case !l.mayHaveBands(r, b.Width):
			r.apart.fill(b.Start, b.End, 1)
		case !r.keepsApart(b.Start, b.End) && len(r.bandsIn(b.Start, b.End)) == 0:
			r.addBand(b.Band)
		}
	}
}

// UnwrittenBand returns a revision that sets a band apart which the rehearsal has only polled, if there is one. Those bytes
// may be a buffer's (X2), on which more is a race.
func (l *Layout) UnwrittenBand() string {
	for _, r := range l.regions {
		if at := slices.IndexFunc(r.bands, func(b band) bool { return !b.written }); at >= 0 && !r.Flags {
			return Revision(apartRevision, r.index, r.bands[at].Start, r.bands[at].End).Revision
		}
	}
	return ""
}

// bandsIn returns those that have any of some bytes.
func (r *laidOut) bandsIn(start, end int64) []band {
	if len(r.bands) == 0 || start >= end {
		return nil
	}
	first := sort.Search(len(r.bands), func(i int) bool { return r.bands[i].End > start })
	rest := r.bands[first:]
	return rest[:sort.Search(len(rest), func(i int) bool { return rest[i].Start >= end })]
}

func (r *laidOut) addBand(b Band) *band {
	at, _ := slices.BinarySearchFunc(r.bands, b.Start, func(other band, start int64) int { return cmp.Compare(other.Start, start) })
	r.bands = slices.Insert(r.bands, at, band{Band: b})
	return &r.bands[at]
}

func (r *laidOut) keepsApart(start, end int64) bool {
	return r.words.touches(start, end) || r.apart.touches(start, end)
}

// HasBands reports whether any of some bytes is in a band.
func (l *Layout) HasBands(of *Region, start, size int64) bool {
	l.lock()
	defer l.unlock()
	return len(l.regions[of.index].bandsIn(start, start+size)) > 0
}

// Misfits lists the lanes whose words cannot be in a band.
func (l *Layout) Misfits(of *Region, b Band) (lanes []int) {
	l.lock()
	defer l.unlock()
	r := l.regions[of.index]
	none := b.Width != 0 && l.rehearsing && !l.mayHaveBands(r, b.Width)
	for lane := int64(0); lane < b.Lanes() && (none || r.keepsApart(b.Start+lane*b.Size, b.End)); lane++ {
		if start := b.Start + lane*b.Size; none || r.keepsApart(start, start+b.Size) {
			lanes = append(lanes, int(lane))
		}
	}
	return lanes
}

// mayHaveBands reports whether a region is global, and all its words of a width have one initial value on each rank.
func (l *Layout) mayHaveBands(r *laidOut, width int64) bool {
	alike := &r.alike[markOf(width)]
	if *alike == nil {
		*alike = new(!r.Shared)
		for pe := 0; pe < l.bundlingPEs && r.Init != nil && **alike; pe++ {
			**alike = len(l.array(r, width).Init(pe)) <= 1
		}
	}
	return **alike
}

// NeedBand is called before a bundle accesses words that are no misfits, and returns their width. A plain access gives none,
// and must touch some band.
func (l *Layout) NeedBand(of *Region, b Band, stores bool) (width int64, failure *protocol.Failure) {
	l.lock()
	defer l.unlock()
	r := l.regions[of.index]
	var known *band
	switch others := r.bandsIn(b.Start, b.End); {
	case len(others) > 0 && (others[0].Stripes != b.Stripes || b.Width != 0 && b.Width != others[0].Width):
		start, end := difference(b, others[0].Band)
		return 0, l.setApart(r, start, end)
	case len(others) > 0:
		known = &others[0]
	case !l.rehearsing:
		return 0, Revision(bandRevision, r.index, b.Start, b.End, b.Size, b.Width)
	default:
		l.changed = l.changed || r.plain.touches(b.Start, b.End)
		known = r.addBand(b)
	}
	if l.rehearsing && stores && b.Width != 0 {
		known.written = true
	}
	return known.Width, nil
}

// difference returns the fewest bytes that keep two bands from being one. If only their ends differ, the longer is cut there.
func difference(a, b Band) (start, end int64) {
	switch {
	case a.Size != b.Size || a.Width != 0 && a.Width != b.Width:
		return min(a.Start, b.Start), max(a.End, b.End)
	case a.Start != b.Start:
		return max(a.Start, b.Start) - 1, max(a.Start, b.Start)
	}
	return min(a.End, b.End), min(a.End, b.End) + 1
}

func (l *Layout) setApart(r *laidOut, start, end int64) *protocol.Failure {
	if l.rehearsing {
		r.apart.fill(start, end, 1)
		l.changed, l.parted = true, true
	}
	return Revision(apartRevision, r.index, start, end)
}

// avoidBands is called before any access that needs each word of its bytes by itself.
func (l *Layout) avoidBands(r *laidOut, start, end int64) *protocol.Failure {
	if bands := r.bandsIn(start, end); len(bands) > 0 {
		return l.setApart(r, max(start, bands[0].Start), min(end, bands[len(bands)-1].End))
	}
	return nil
}

// BandCell returns the cell for a word of a band, which it is given by its first lane.
func (l *Layout) BandCell(p *Place, address uint64, width int64) protocol.Ref {
	ref := p.Where
	ref.Array, ref.Start, ref.Len = l.regions[p.index].bundled[markOf(width)], int64(address-p.Base)/width, 1
	return ref
}

// bandArray returns the array for the bands whose words have a width. It is nil if the engines need none.
func (l *Layout) bandArray(r *laidOut, width int64) *protocol.Array {
	array := &protocol.Array{Name: r.Name, Size: r.Bytes() / width, Flags: true, Bits: 64, HoldsOpaque: true, Element: l.element(r.Region, width)}
	for _, b := range r.bands {
		if b.Width == width {
			array.Bundled = append(array.Bundled, b.Stripes)
		}
	}
	if l.bundlingPEs == 0 || r.Shared || !l.rehearsing && array.Bundled == nil {
		return nil
	}
	array.Element.Spell = func(cells []int64) []string { return l.spellLanes(r.Region, cells, width) }
	if words := r.flags[markOf(width)]; r.Init != nil {
		array.Init = func(pe int) []int64 {
			var word content
			initial := words.Init(pe)
			if word.add(initial[:min(len(initial), 1)], width, l.wide); len(initial) == 0 {
				return nil
			}
			return []int64{l.valueOfLanes(word, width)}
		}
	}
	return array
}
