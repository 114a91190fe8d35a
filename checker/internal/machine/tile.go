package machine

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"iter"
	"math"
	"slices"
	"sort"

	"github.com/fencepost/fencepost/protocol"
)

// Tile is the shape of a copy in pieces. Equal shapes are the same pointer. A nil Tile copies the whole of its ranges.
type Tile struct {
	id   int32
	hash uint64
	// pieces are in the order of the target. Their From counts only the cells that are read, with no gaps.
	pieces []protocol.Piece
	// sources and targets are the cells that are accessed, merged, ascending and counted from the start of a hull.
	sources, targets []extent
	cells            int64
	fills            bool
	// fault says why the pieces are no tile.
	fault string
}

type extent struct{ start, end int64 }

// piecesKey identifies a slice, which spares the copies that share one from reading it.
type piecesKey struct {
	first *protocol.Piece
	count int
}

func (p *Program) tileOf(pieces []protocol.Piece) *Tile {
	key := piecesKey{count: len(pieces)}
	if len(pieces) > 0 {
		key.first = &pieces[0]
	}
	return p.tilesBySlice.get(key, func(int32) *Tile {
		var text []byte
		for _, piece := range pieces {
			text = append(text, packValues(piece.From, piece.To, piece.Len)...)
		}
		return p.tiles.get(string(text), func(id int32) *Tile {
			tile, hash := newTile(pieces), fnv.New64a()
			hash.Write(text)
			tile.id, tile.hash = id, hash.Sum64()
			return tile
		})
	})
}

func newTile(pieces []protocol.Piece) *Tile {
	t := &Tile{pieces: slices.DeleteFunc(slices.Clone(pieces), func(p protocol.Piece) bool { return p.Len == 0 })}
	slices.SortFunc(t.pieces, func(a, b protocol.Piece) int { return cmp.Compare(a.To, b.To) })
	var sources []extent
	for _, p := range t.pieces {
		if p.Len < 0 || p.To < endOf(t.targets) || max(p.From, p.To) > math.MaxInt64-p.Len {
			return &Tile{fault: fmt.Sprintf("the piece of %d cells at %d is out of range, or overlaps another", p.Len, p.To)}
		}
		t.targets, t.cells, t.fills = merged(t.targets, extent{p.To, p.To + p.Len}), t.cells+p.Len, t.fills || p.From < 0
		if p.From >= 0 {
			sources = append(sources, extent{p.From, p.From + p.Len})
		}
	}
	slices.SortFunc(sources, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	for _, source := range sources {
		t.sources = merged(t.sources, source)
	}
	before := make([]int64, len(t.sources)+1)
	for i, source := range t.sources {
		before[i+1] = before[i] + source.end - source.start
	}
	for i := range t.pieces {
		if p := &t.pieces[i]; p.From >= 0 {
			in := sort.Search(len(t.sources), func(n int) bool { return t.sources[n].end > p.From })
			p.From += before[in] - t.sources[in].start
		}
	}
	return t
}

func endOf(extents []extent) int64 {
	if len(extents) == 0 {
		return 0
	}
	return extents[len(extents)-1].end
}

// merged adds an extent that starts no earlier than the others.
func merged(extents []extent, next extent) []extent {
	if last := len(extents) - 1; last >= 0 && extents[last].end >= next.start {
		extents[last].end = max(extents[last].end, next.end)
		return extents
	}
	return append(extents, next)
}

// tile checks a copy in pieces, and returns its hulls. One that the call leaves out has no Copy, and counts as global.
func (l *lowering) tile() (dest, source Span) {
	in, out := &l.in, &l.out
	if in.Target.Array != nil {
		dest = l.mapped(in.Target)
	}
	if in.Source.Array != nil {
		source = l.buffer(l.mapped(in.Source))
	}
	switch out.Tile = l.program.tileOf(in.Pieces); {
	case out.Tile.fault != "":
		l.misuse(out.Tile.fault)
	case endOf(out.Tile.sources) > source.Len || endOf(out.Tile.targets) > dest.Len:
		l.misuse("a piece is outside the copy's ranges")
	case in.Value < 0:
		l.misuse(fmt.Sprintf("it cannot pay %d bytes", in.Value))
	}
	l.limit("bytes", in.Value, mostExpected)
	trusting := l.program.World.Memory != protocol.PTX
	out.KeepsBlock, out.FeedsWarpgroup = trusting && out.Asynchronous && dest.In() == nil, trusting && !out.Asynchronous && dest.In() == l.thread.place.Shared
	return dest, source
}

func (t *Tile) targetsIn(hull Span) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		if t != nil {
			yieldParts(hull, t.targets, yield)
		} else if hull.Len > 0 {
			yield(hull)
		}
	}
}

func yieldParts(hull Span, extents []extent, yield func(Span) bool) {
	for _, e := range extents {
		if hull.Len == 0 || !yield(Span{hull.Copy, hull.Start + e.start, e.end - e.start}) {
			return
		}
	}
}

// ReadParts yields the ranges of buffers that the operation reads, in ascending order. None is empty.
func (op *Op) ReadParts(yield func(Span) bool) {
	if op.Tile != nil {
		yieldParts(op.Read, op.Tile.sources, yield)
	} else if op.Read.Len > 0 {
		yield(op.Read)
	}
}

// WrittenParts is ReadParts for those that it writes.
func (op *Op) WrittenParts(yield func(Span) bool) {
	if op.Tile != nil {
		yieldParts(op.Write, op.Tile.targets, yield)
	} else if op.Write.Len > 0 {
		yield(op.Write)
	}
}

// Pays returns what a copy takes from the balance of its mbarrier (A2).
func (op *Op) Pays() int64 {
	if op.Tile != nil {
		return op.Value
	}
	return op.Write.Len
}

// Arrange turns the values of a copy's ReadParts into those of its WrittenParts, or of its Cells.
func (t *Tile) Arrange(read Data) (written Data) {
	switch {
	case t == nil:
		return read
	case len(read) == 1 && !t.fills:
		return Data{{t.cells, read[0].Value}}
	}
	starts := make([]int64, len(read)+1)
	for i, run := range read {
		starts[i+1] = starts[i] + run.Length
	}
	for _, p := range t.pieces {
		if p.From < 0 {
			written = written.Append(p.Len, ^p.From)
			continue
		}
		end := p.From + p.Len
		for i := sort.Search(len(read), func(n int) bool { return starts[n+1] > p.From }); starts[i] < end; i++ {
			written = written.Append(min(end, starts[i+1])-max(p.From, starts[i]), read[i].Value)
		}
	}
	return written
}

// Cursor hands out the values of some Data in order.
type Cursor struct {
	Data Data
	used int64 // of the first run
}

// Left returns how many of the next cells have one value.
func (c *Cursor) Left() int64 { return c.Data[0].Length - c.used }

// Take returns the next cells that have one value, and no more than most of them.
func (c *Cursor) Take(most int64) Run {
	run := Run{min(most, c.Data[0].Length-c.used), c.Data[0].Value}
	if c.used += run.Length; c.used == c.Data[0].Length {
		c.Data, c.used = c.Data[1:], 0
	}
	return run
}
