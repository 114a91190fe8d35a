package search

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file takes the parts of a program (future.Part) one after another, so that their states add up and do not multiply.
// Which part goes first is only a preference: every set is still tested by a walk.

// mostParts bounds the parts that are frozen together.
const mostParts = 4

// partOf returns an actor's part. A block that has yet to start has none.
func (r *rules) partOf(s *model.State, a model.Actor) *future.Part {
	switch a.Kind {
	case model.ThreadAgent:
		return r.graph.PartOf(s.Node(a))
	case model.TransferAgent:
		return r.graph.PartOfTransfer(s.Node(a).Transfer())
	default:
		return nil
	}
}

// firstPart returns the first part that has a leader, and the number of its moves.
func (d *reducer) firstPart(s *model.State, actors []actorMoves) (first *future.Part, moves int) {
	for i := range actors {
		if a := &actors[i]; a.part != nil && (first == nil || a.part.Index < first.Index) && d.rules.mayLead(s, a) {
			first = a.part
		}
	}
	for i := 0; i < len(actors) && first != nil; i++ {
		if actors[i].part == first {
			moves += len(actors[i].moves)
		}
	}
	return first, moves
}

// chooseParts freezes all of a part that can move, and then the parts that interfere. It leaves them in d.best if that
// makes a persistent set with fewer than all moves.
func (d *reducer) chooseParts(s *model.State, actors []actorMoves, part *future.Part, all int) {
	d.frozen.reset()
	persistent, moves := false, 0
	for tried := 0; tried < mostParts && part != nil; tried++ {
		joins := true
		for i := range actors {
			if a := &actors[i]; a.part == part && len(a.moves) > 0 && joins {
				if joins = d.rules.mayJoin(s, a); joins {
					d.freeze(s, a)
					moves += len(a.moves)
				}
			}
		}
		if !joins || moves == all {
			break
		}
		culprit, conflict := d.interferes(s, actors)
		if persistent = !conflict; persistent || culprit == nobody {
			break
		}
		part = actors[culprit].part
	}
	for i := range actors {
		if actors[i].frozen && persistent {
			d.best = append(d.best, int32(i))
		}
		actors[i].frozen = false
	}
}

// bystanders says which parts a walk can leave out. All that their threads can do to the others is to return.
type bystanders struct {
	// some is false if there are none.
	some   bool
	frozen []*future.Part
}

func (b *bystanders) find(actors []actorMoves, frozen *frozenSet) {
	// Fences, streams, histories and contended buffers are not divided among the parts.
	b.some = !slices.ContainsFunc(frozen.others, func(o frozenOp) bool { return o.op.Family != ops.Meeting })
	b.frozen = b.frozen[:0]
	for i := range actors {
		if a := &actors[i]; a.frozen && !slices.Contains(b.frozen, a.part) {
			b.frozen, b.some = append(b.frozen, a.part), b.some && a.part != nil
		}
	}
}

func (b *bystanders) has(point *future.Point) bool {
	return b.some && point != nil && !point.Part.Starts && !point.IsLast() && !slices.Contains(b.frozen, point.Part)
}
