package prove

import "github.com/fencepost/fencepost/checker/internal/prove/record"

// floorBound is how far the floor of one line of threads is sure to be in one group of writes. It only grows.
type floorBound struct {
	// counts has, for each chain, how many sets are sure to be before the thread's floor, or adds at or before it.
	counts []int32
	// moved says that the floor is past the initial value.
	moved bool
	// watched is the last event before which the thread was found to read the group.
	watched record.Time
	addBounds
}

type floorKey struct{ slot, group int32 }

// floorTable holds the floorBounds of a pass. Most cells have one writer and one reader, which it finds without hashing.
type floorTable struct {
	// ofCells, if not nil, has the first lines to use the sets of each cell.
	ofCells [][2]lineFloor
	others  map[floorKey]*floorBound
}

type lineFloor struct {
	bound *floorBound
	slot  int32
}

func (p *pass) floorIn(t *threadClaims, g *record.Group) *floorBound {
	s := p.boundIn(t, g)
	if s.counts == nil {
		s.counts = make([]int32, len(g.Chains))
	}
	return s
}

// boundIn is floorIn without the counts, which a thread that only adds to a counter of thousands has no use for.
func (p *pass) boundIn(t *threadClaims, g *record.Group) *floorBound {
	table := &p.floors
	if cell, isSets := g.CellNumber(); isSets && int(cell) < len(table.ofCells) {
		for i := range table.ofCells[cell] {
			line := &table.ofCells[cell][i]
			if line.bound == nil {
				*line = lineFloor{&floorBound{}, t.slot}
			}
			if line.slot == t.slot {
				return line.bound
			}
		}
	}
	key := floorKey{t.slot, g.ID}
	s := table.others[key]
	if s == nil {
		if s = (&floorBound{}); table.others == nil {
			table.others = map[floorKey]*floorBound{}
		}
		table.others[key] = s
	}
	return s
}
