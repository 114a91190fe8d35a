package recording

import (
	"slices"

	"github.com/fencepost/fencepost/protocol"
)

// This file has both directions for the operands that only compiled kernels have.

// watchedCombiner stands in for a function, and notes its calls.
type watchedCombiner struct {
	protocol.Combiner
	number int
}

// watchCombiner needs the recorder's lock.
func (r *Recorder) watchCombiner(original *protocol.Combiner) *watchedCombiner {
	if watched := r.combiners[original]; watched != nil {
		return watched
	}
	out, seen := &combiner{Name: original.Name}, map[[2]int64]bool{}
	r.out.Combiners = append(r.out.Combiners, out)
	watched := &watchedCombiner{*original, len(r.out.Combiners)}
	watched.Apply = func(old, operand int64) int64 {
		result := original.Apply(old, operand)
		r.mutex.Lock()
		defer r.mutex.Unlock()
		if call := [2]int64{old, operand}; !seen[call] {
			seen[call], out.Calls = true, append(out.Calls, [3]int64{old, operand, result})
		}
		return result
	}
	r.combiners[original] = watched
	return watched
}

// play returns the function. A call that is not recorded gives an opaque value.
func (c *combiner) play() *protocol.Combiner {
	if c == nil {
		return nil
	}
	results := map[[2]int64]int64{}
	for _, call := range c.Calls {
		results[[2]int64{call[0], call[1]}] = call[2]
	}
	return &protocol.Combiner{Name: c.Name, Apply: func(old, operand int64) int64 {
		if result, recorded := results[[2]int64{old, operand}]; recorded {
			return result
		}
		return protocol.Opaque
	}}
}

// tileNumber needs the recorder's lock.
func (r *Recorder) tileNumber(pieces []protocol.Piece) int {
	tile := make([][3]int64, len(pieces))
	for i, p := range pieces {
		tile[i] = [3]int64{p.From, p.To, p.Len}
	}
	at := slices.IndexFunc(r.out.Tiles, func(other [][3]int64) bool { return slices.Equal(tile, other) })
	if at < 0 {
		at, r.out.Tiles = len(r.out.Tiles), append(r.out.Tiles, tile)
	}
	return at + 1
}

func playTile(tile [][3]int64) (pieces []protocol.Piece) {
	for _, p := range tile {
		pieces = append(pieces, protocol.Piece{From: p[0], To: p[1], Len: p[2]})
	}
	return pieces
}

// numbered returns the item with a number from 1, or else nothing.
func numbered[T any](items []T, number int) (item T) {
	if number < 1 || number > len(items) {
		return item
	}
	return items[number-1]
}
