package machine

import (
	"encoding/binary"
	"fmt"
	"strconv"
	"sync/atomic"

	"github.com/fencepost/fencepost/protocol"
)

// Copy is one rank's copy of an array, or one block's.
type Copy struct {
	ID    int32
	PE    int32
	Array *protocol.Array
	// In is the block's memory that holds it, if the array is shared.
	In   *SharedMemory
	init []int64
	// declared is the array's place in the protocol.
	declared  int
	reread    atomic.Bool
	cells     slots[Cell]
	mbarriers slots[Mbarrier]
}

// declaration is an array, with its place in the protocol and, unless it is shared, its copy on each rank.
type declaration struct {
	*protocol.Array
	number int
	copies slots[Copy]
}

// Initial returns a cell's first value.
func (c *Copy) Initial(index int64) int64 {
	switch len(c.init) {
	case 0:
		return 0
	case 1:
		return c.init[0]
	}
	return c.init[index]
}

// Declared returns the array's place in the protocol, which tells arrays of one name apart.
func (c *Copy) Declared() int { return c.declared }

// Uniform reports whether all the cells start with the same value.
func (c *Copy) Uniform() bool { return len(c.init) <= 1 }

// Garbage reports whether the cells have no value until they are written (S1).
func (c *Copy) Garbage() bool { return c.In != nil && c.Array.Init == nil }

// Reread reports whether NoteReread has been called for the copy.
func (c *Copy) Reread() bool { return c.reread.Load() }

// NoteReread records that a value written to a buffer has been read a second time. The first such note is growth, so
// until then a search may forget each value once it has been read.
func (p *Program) NoteReread(of *Copy) {
	if !of.Reread() && of.reread.CompareAndSwap(false, true) {
		p.growth.Add(1)
	}
}

func (p *Program) copyOf(array *declaration, pe int32) *Copy {
	return p.fillCopy(array.copies.at(int64(pe), int64(p.World.PEs)), array, pe, nil)
}

func (p *Program) fillCopy(slot *atomic.Pointer[Copy], array *declaration, pe int32, in *SharedMemory) *Copy {
	if found := slot.Load(); found != nil {
		return found
	}
	var init []int64
	if array.Init != nil {
		init = array.Init(int(pe))
	}
	return p.copies.fill(slot, func(id int32) *Copy {
		return &Copy{ID: id, PE: pe, Array: array.Array, In: in, init: init, declared: array.number}
	})
}

// Span is a range of one copy. With Len 0 it is no access at all.
type Span struct {
	Copy       *Copy
	Start, Len int64
}

// End is the index after the span's last.
func (s Span) End() int64 { return s.Start + s.Len }

// Overlaps reports whether the spans share a cell.
func (s Span) Overlaps(other Span) bool {
	return s.Copy == other.Copy && max(s.Start, other.Start) < min(s.End(), other.End())
}

// Name spells the range as a spec would, without its rank.
func (s Span) Name() string {
	array := s.Copy.Array
	if stripes, bundled := s.Stripes(); bundled {
		return s.nameOfStripes(stripes)
	}
	start, end, whole := s.Elements()
	switch {
	case !whole && s.Len == array.Size:
		return array.Name
	case !whole && end-start == 1:
		return fmt.Sprintf("%s[byte %d]", array.Name, start)
	case !whole:
		return fmt.Sprintf("%s[bytes %d:%d]", array.Name, start, end)
	case end-start == 1 && s.Len == array.Size:
		return array.Name
	case end-start == 1:
		return fmt.Sprintf("%s[%d]", array.Name, start)
	}
	return fmt.Sprintf("%s[%d:%d]", array.Name, start, end)
}

// Elements returns the range as the user counts it: in a tensor's elements if it is whole ones, and otherwise in bytes.
func (s Span) Elements() (start, end int64, whole bool) {
	element := s.Copy.Array.Element
	if element == nil {
		return s.Start, s.End(), true
	}
	start, end = s.Start*int64(element.CellBytes), s.End()*int64(element.CellBytes)
	if size := int64(element.Bytes); element.Type != "" && size > 0 && start%size == 0 && end%size == 0 {
		return start / size, end / size, true
	}
	return start, end, false
}

// String names the range and its rank.
func (s Span) String() string {
	if in := s.Copy.In; in != nil {
		return fmt.Sprintf("%s in block %d on pe%d", s.Name(), in.Block, s.Copy.PE)
	}
	return fmt.Sprintf("%s on pe%d", s.Name(), s.Copy.PE)
}

// In returns the shared memory that the span is in, or nil.
func (s Span) In() *SharedMemory {
	if s.Copy == nil {
		return nil
	}
	return s.Copy.In
}

// Cell is one word of flags on one rank.
type Cell struct {
	ID      int32
	Copy    *Copy
	Index   int64
	Initial int64
	Width
}

func (p *Program) cellOf(of *Copy, index int64) *Cell {
	return p.cells.fill(of.cells.at(index, of.Array.Size), func(id int32) *Cell {
		cell := &Cell{ID: id, Copy: of, Index: index, Width: WidthOf(of.Array)}
		cell.Initial = cell.Wrap(of.Initial(index))
		return cell
	})
}

// Span returns the cell as a range.
func (c *Cell) Span() Span { return Span{c.Copy, c.Index, 1} }

// String names the cell and its rank.
func (c *Cell) String() string { return c.Span().String() }

// Team is a set of ranks whose threads on one side meet in sync_all. Equal teams are the same pointer.
type Team struct {
	ID    int32
	Ranks []int32 // ascending
}

func (p *Program) team(ranks []int32, identity int64, device bool) *Team {
	key := strconv.AppendBool(binary.AppendVarint(nil, identity), device)
	for _, pe := range ranks {
		key = binary.AppendUvarint(key, uint64(pe))
	}
	return p.teams.get(string(key), func(id int32) *Team { return &Team{id, ranks} })
}
