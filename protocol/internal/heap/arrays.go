package heap

import (
	"slices"

	"github.com/fencepost/fencepost/protocol"
)

// arrays makes the arrays that the engines see. Each covers the whole of its region, and the layout says which of them
// holds a given byte.
func (l *Layout) arrays() []*protocol.Array {
	arrays := append([]*protocol.Array{l.sink}, l.heap.library...)
	l.owners = map[*protocol.Array]*laidOut{}
	for _, r := range l.regions {
		r.grain = r.nextGrain
		r.buffer = l.array(r, r.grain)
		arrays = append(arrays, r.buffer)
		for width := int64(1); width <= widestWord && (l.rehearsing || r.hasFlags(0, r.Bytes())); width *= 2 {
			flags := l.array(r, width)
			flags.Flags, flags.Bits, flags.Signed = true, int(8*min(width, 8)), r.Type.IsSigned() && width == r.Type.Size()
			r.flags[markOf(width)], l.owners[flags] = flags, r
			arrays = append(arrays, flags)
			if bundled := l.bandArray(r, width); bundled != nil {
				r.bundled[markOf(width)], l.owners[bundled], arrays = bundled, r, append(arrays, bundled)
			}
		}
		if r.Shared {
			r.mbarriers = &protocol.Array{Name: r.Name, Size: r.Bytes() / 8, Shared: true, Mbarriers: true, Element: l.element(r.Region, 8)}
			arrays = append(arrays, r.mbarriers)
		}
	}
	return arrays
}

func (l *Layout) element(r *Region, cell int64) *protocol.Element {
	spell := func(cells []int64) []string { return l.spell(r, cells, cell) }
	if r.Untyped {
		return &protocol.Element{CellBytes: int(cell), Bytes: 1, Spell: spell}
	}
	return &protocol.Element{CellBytes: int(cell), Bytes: int(r.Type.Size()), Type: r.Type.String(), Spell: spell}
}

func (l *Layout) array(r *laidOut, cell int64) *protocol.Array {
	array := &protocol.Array{
		Name: r.Name, Size: (r.Bytes() + cell - 1) / cell, Shared: r.Shared, HoldsOpaque: true, Element: l.element(r.Region, cell),
	}
	if r.Init == nil {
		return array
	}
	array.Init = func(pe int) []int64 {
		elements := r.Init(pe)
		if len(elements) == 0 {
			return nil
		}
		if len(elements) == 1 {
			if value, same := l.filling(elements[0], r.Type, cell); same {
				return []int64{value}
			}
			elements = slices.Repeat(elements, int(r.Size))
		}
		var all content
		all.add(elements, r.Type.Size(), nil)
		return all.padded(cell).cells(cell, l.wide)
	}
	return array
}

// filling returns the value of a cell in a run of equal elements, if every cell has the same.
func (l *Layout) filling(element int64, t Type, cell int64) (value int64, same bool) {
	var run content
	run.add(slices.Repeat([]int64{element}, int(max(cell/t.Size(), 1))), t.Size(), nil)
	cells := run.cells(cell, l.wide)
	return cells[0], len(slices.Compact(cells)) == 1
}
