// Package heap is memory as compiled kernels see it: bytes at addresses, which have a type only in the access.
//
// A *region* is a tensor or a variable. A *view* is an Array over its bytes with elements of one type. Threads make the
// language's operations on views. The engines know no views: a Layout says which bytes are flags (X2), and translates
// each operation to operations on buffers and flags.
package heap

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/fencepost/fencepost/protocol"
)

// Limits that follow from the form of an address.
const (
	MostRegions = 1<<regionBits - 1
	MostBytes   = 1 << (offsetBits - 1)
	MostPEs     = 1<<15 - 1
)

// A global address has, from its top: the rank plus one or the team, a bit for multicast, the region, and the offset.
// So a tensor lies at the same place in every rank's heap, and the upper half of its slot keeps it from the next (X10).
const (
	offsetBits   = 34
	regionBits   = 13
	multicastBit = 1 << (offsetBits + regionBits)
	rankShift    = offsetBits + regionBits + 1
)

// Heap holds the regions of one protocol. They are all declared before any thread runs.
type Heap struct {
	regions []*Region
	views   map[*protocol.Array]View
	// library has arrays that are no views, which the functions that kernels call need for themselves.
	library []*protocol.Array

	mutex sync.Mutex
	teams []protocol.Ref // each holds only a team
}

// Declaration describes a region.
type Declaration struct {
	Name string
	// Size counts elements.
	Size int64
	Type Type
	// Untyped says that the Type is only a guess, so that reports count in bytes.
	Untyped bool
	// Flags declares all its words to be flags.
	Flags  bool
	Shared bool
	// Init gives a rank's initial elements: one for all, or one each. Nil means zeros.
	Init func(pe int) []int64
}

// Region is a tensor or a variable.
type Region struct {
	Declaration
	index int
	views [types]*protocol.Array
}

// View is a region seen as elements of one type.
type View struct {
	*Region
	As Type
}

// New returns an empty heap.
func New() *Heap { return &Heap{views: map[*protocol.Array]View{}} }

// Empty reports whether nothing has been declared.
func (h *Heap) Empty() bool { return len(h.regions) == 0 }

// Regions returns all that have been declared. The caller must not change the slice.
func (h *Heap) Regions() []*Region { return h.regions }

// Declare adds a region.
func (h *Heap) Declare(d Declaration) (*Region, error) {
	switch {
	case d.Size < 0 || d.Size > MostBytes/d.Type.Size():
		return nil, fmt.Errorf("%s has %d elements; it may have from 0 to %d", d.Name, d.Size, MostBytes/d.Type.Size())
	case len(h.regions) == MostRegions:
		return nil, fmt.Errorf("there are more than %d tensors and variables", MostRegions)
	}
	r := &Region{Declaration: d, index: len(h.regions)}
	for t := range types {
		r.views[t] = &protocol.Array{Name: d.Name, Size: r.Bytes() / t.Size(), Shared: d.Shared}
		h.views[r.views[t]] = View{r, t}
	}
	h.regions = append(h.regions, r)
	return r, nil
}

// Keep adds an ordinary array to every protocol that is made from the heap.
func (h *Heap) Keep(array *protocol.Array) { h.library = append(h.library, array) }

// Bytes returns the region's size.
func (r *Region) Bytes() int64 { return r.Size * r.Type.Size() }

// Whole refers to all of the region, as it was declared.
func (r *Region) Whole() protocol.Ref { return protocol.Ref{Array: r.views[r.Type], Len: r.Size} }

// ViewOf returns what an array stands for, if it is a view.
func (h *Heap) ViewOf(array *protocol.Array) (View, bool) {
	view, is := h.views[array]
	return view, is
}

// As returns the same bytes as elements of another type.
func (h *Heap) As(ref protocol.Ref, t Type) (protocol.Ref, error) {
	view, is := h.views[ref.Array]
	if !is {
		return ref, fmt.Errorf("%s is not a tensor", ref.Array.Name)
	}
	start, size := ref.Start*view.As.Size(), ref.Len*view.As.Size()
	if start%t.Size() != 0 || size%t.Size() != 0 {
		return ref, fmt.Errorf("bytes %d to %d of %s are not whole elements of type %s", start, start+size, view.Name, t)
	}
	return view.Range(ref, t, start, size), nil
}

// Range returns size bytes from start as elements of a type, in the same copy of the region as where.
func (r *Region) Range(where protocol.Ref, t Type, start, size int64) protocol.Ref {
	where.Array, where.Start, where.Len = r.views[t], start/t.Size(), size/t.Size()
	return where
}

// Address returns the address of a reference's first element, for a thread of rank pe.
func (h *Heap) Address(ref protocol.Ref, pe int) (uint64, error) {
	view, is := h.views[ref.Array]
	if ref.Peer.Set {
		pe = int(ref.Peer.Value)
	}
	switch {
	case !is || view.Shared:
		return 0, fmt.Errorf("%s is not a tensor, so it has no address", ref.Array.Name)
	case pe < 0 || pe >= MostPEs:
		return 0, fmt.Errorf("there is no rank %d", pe)
	}
	address := view.Address(pe) + uint64(ref.Start*view.As.Size())
	if _, multicast := ref.Team(); multicast {
		address = address%multicastBit | multicastBit | uint64(h.numberTeam(ref))<<rankShift
	}
	return address, nil
}

// Address returns the address of a global region's copy on a rank.
func (r *Region) Address(pe int) uint64 {
	return uint64(pe+1)<<rankShift | uint64(r.index+1)<<offsetBits
}

func (h *Heap) numberTeam(ref protocol.Ref) int {
	ref.Array, ref.Start, ref.Len = nil, 0, 0
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if !slices.Contains(h.teams, ref) {
		h.teams = append(h.teams, ref)
	}
	return 1 + slices.Index(h.teams, ref)
}

// IsMulticast reports whether an address is that of all of a team's copies.
func IsMulticast(address uint64) bool { return address&multicastBit != 0 }

// MayAlias reports whether two places, by their bases, may have the same bytes.
func MayAlias(a, b uint64) bool {
	return a == b || IsMulticast(a|b) && a%multicastBit == b%multicastBit
}

// Place is one copy of a region, and the addresses that lead there.
type Place struct {
	*Region
	// Where names the copy, and has no range.
	Where protocol.Ref
	// Base is the address of its first byte.
	Base uint64
}

// Holds reports whether some bytes lie within the region.
func (p *Place) Holds(address uint64, size int64) bool {
	return p.Region != nil && address >= p.Base && address-p.Base <= math.MaxInt64/2 && size >= 0 && size <= p.Bytes()-int64(address-p.Base)
}

// At returns some bytes as elements of a type.
func (p *Place) At(address uint64, size int64, t Type) protocol.Ref {
	return p.Range(p.Where, t, int64(address-p.Base), size)
}

// Nearest returns the copy of a region that a global address is in, or just outside.
func (h *Heap) Nearest(address uint64, self protocol.Self) (Place, bool) {
	base := (address + MostBytes/2) &^ (1<<offsetBits - 1)
	owner, index := int(base>>rankShift)-1, int(base%multicastBit>>offsetBits)-1
	if owner < 0 || index < 0 || index >= len(h.regions) || h.regions[index].Shared {
		return Place{}, false
	}
	place := Place{Region: h.regions[index], Base: base}
	if base&multicastBit == 0 {
		place.Where.Peer = protocol.Optional{Value: int32(owner), Set: owner != self.PE}
		if !place.Where.Peer.Set {
			place.Where.Peer.Value = 0
		}
		return place, owner < self.PEs
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if owner >= len(h.teams) {
		return Place{}, false
	}
	place.Where = h.teams[owner]
	return place, true
}
