package search

import (
	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// actorMoves is a live actor with its moves, less those that are idle or violations.
type actorMoves struct {
	actor model.Actor
	// point is where a thread stands, if the graph has it.
	point *future.Point
	part  *future.Part
	// trail is set if a thread has postponed an access. It is then never frozen.
	trail  *machine.Trail
	moves  []model.Move
	await  awaitState
	frozen bool
	// blames is the actor that kept this one from going alone, or nobody.
	blames int32
	writes *machine.Cell
}

// reducer picks the moves that are enough to explore from a state: those of a set of actors such that nothing the
// others can do without them depends on their moves (a persistent set). Every violation, and some hang if there is
// one, stays reachable.
type reducer struct {
	rules  *rules
	reach  reach
	frozen frozenSet
	best   []int32
	// chain says, of each actor, which chain of blame has passed it.
	chain  []int
	others otherStores
	odds   odds
}

func newReducer(r *rules) *reducer {
	return &reducer{rules: r, reach: reach{graph: r.graph}, frozen: frozenSet{rules: r}, odds: odds{past: &r.record, refunds: !r.graph.Viewless}}
}

// choose returns the indices of the actors to expand, or nil for all.
func (d *reducer) choose(s *model.State, actors []actorMoves) []int32 {
	enabled, all := 0, 0
	for i := range actors {
		actors[i].writes, actors[i].part = written(s, &actors[i]), d.rules.partOf(s, actors[i].actor)
		all += len(actors[i].moves)
		enabled += min(1, len(actors[i].moves))
	}
	if enabled < 2 || s.Finishing() || d.rules.unreduced {
		return nil
	}
	d.best = d.best[:0]
	if part, moves := d.firstPart(s, actors); part != nil && moves < all && d.odds.worthTrying(wholeParts) {
		d.chooseAmong(s, actors, part, moves)
		if len(d.best) == 0 {
			d.chooseParts(s, actors, part, all)
			d.odds.recordParts(d.reach.takeWork(), len(d.best) > 0)
		}
	}
	if len(d.best) == 0 {
		d.chooseAmong(s, actors, nil, all)
	}
	if len(d.best) == 0 {
		return nil
	}
	return d.best
}

// chooseAmong looks for a set with fewer than so many moves, and leaves it in d.best. Its leader is of the part, if one is given.
func (d *reducer) chooseAmong(s *model.State, actors []actorMoves, part *future.Part, fewest int) {
	enabled := 0
	for i := range actors {
		actors[i].blames = nobody
		if part == nil || actors[i].part == part {
			enabled += min(1, len(actors[i].moves))
		}
	}
	for i := range actors {
		a := &actors[i]
		if part != nil && a.part != part || len(a.moves) >= fewest || !d.rules.mayLead(s, a) || s.Program().Interrupted() {
			continue
		}
		if a.blames = d.rival(s, actors, a); a.blames != nobody || !d.odds.worthTrying(scoreOf(a)) {
			continue
		}
		d.frozen.reset()
		d.freeze(s, a)
		culprit, conflict := d.interferes(s, actors)
		d.odds.record(scoreOf(a), d.reach.takeWork(), !conflict)
		if a.frozen = false; conflict {
			a.blames = culprit
		} else if d.best, fewest = append(d.best[:0], int32(i)), len(a.moves); fewest == 1 {
			return
		}
	}
	if enabled > 2 && fewest > 2 && d.odds.worthTrying(severalActors) {
		won := d.chooseSeveral(s, actors, fewest) < fewest
		d.odds.record(severalActors, d.reach.takeWork(), won)
	}
}

func (d *reducer) freeze(s *model.State, a *actorMoves) {
	a.frozen = true
	d.frozen.add(s, a)
}

func (d *reducer) interferes(s *model.State, actors []actorMoves) (culprit int32, conflict bool) {
	if d.frozen.empty() {
		return nobody, false
	}
	return d.reach.interferes(s, actors, &d.frozen)
}

// written returns the cell that an actor's first move is sure to write, if there is one.
func written(s *model.State, a *actorMoves) *machine.Cell {
	if len(a.moves) == 0 || a.actor.Kind == model.BlockAgent || a.trail != nil {
		return nil
	}
	op := &s.Node(a.actor).Op
	if a.actor.Kind == model.TransferAgent && s.Phase(a.actor) == model.UpdateWord ||
		a.actor.Kind == model.ThreadAgent && isWord(op) && (!op.Reads || op.Modify == ops.Add) {
		return op.Cell
	}
	return nil
}

// rival spares a walk where another actor is about to write the same cell.
func (d *reducer) rival(s *model.State, actors []actorMoves, a *actorMoves) int32 {
	if cell := a.writes; cell != nil {
		for i := range actors {
			if other := &actors[i]; other != a && other.writes == cell && d.rules.matters(s, cell) {
				return int32(i)
			}
		}
	}
	return nobody
}

// chooseSeveral grows a set from the end of each chain of blame, since a set with an actor is likely to need the one that it
// blames. It returns the fewest moves.
func (d *reducer) chooseSeveral(s *model.State, actors []actorMoves, fewest int) int {
	d.chain = append(d.chain[:0], make([]int, len(actors))...)
	for i := range actors {
		seed, next := int32(nobody), int32(i)
		for d.chain[next] == 0 && actors[next].blames != nobody {
			d.chain[next] = i + 1
			seed, next = next, actors[next].blames
		}
		if seed == nobody || d.chain[next] != 0 && d.chain[next] != i+1 { // an earlier chain had this end
			continue
		}
		moves := d.grow(s, actors, seed, fewest)
		if moves < fewest {
			d.best = d.best[:0]
		}
		for j := range actors {
			if actors[j].frozen && moves < fewest {
				d.best = append(d.best, int32(j))
			}
			actors[j].frozen = false
		}
		if fewest = min(fewest, moves); fewest == 2 {
			break
		}
	}
	return fewest
}

// grow freezes actors until nobody interferes, and returns their number of moves, or limit if that is no better.
func (d *reducer) grow(s *model.State, actors []actorMoves, next int32, limit int) int {
	d.frozen.reset()
	for moves := 0; ; {
		a := &actors[next]
		if moves += len(a.moves); moves >= limit || !d.rules.mayJoin(s, a) {
			return limit
		}
		if d.freeze(s, a); a.blames != nobody && !actors[a.blames].frozen {
			next = a.blames
			continue
		}
		culprit, conflict := d.interferes(s, actors)
		if !conflict {
			return moves
		}
		if next = culprit; next == nobody {
			return limit
		}
	}
}

// isFree reports whether an actor's only move commutes with everything, so that it can be taken at once.
func (d *reducer) isFree(s *model.State, a *actorMoves) bool {
	if len(a.moves) != 1 || !d.rules.mayLead(s, a) {
		return false
	}
	if a.actor.Kind == model.ThreadAgent && isWord(&s.Node(a.actor).Op) {
		return true // mayBeFree has seen to it
	}
	d.frozen.reset()
	d.frozen.add(s, a)
	return d.frozen.empty()
}

func isWord(op *machine.Op) bool { return op.Family == ops.Word }

// mayBeFree is the part of isFree that needs no list of moves. It rules out most actors.
func (d *reducer) mayBeFree(s *model.State, a *actorMoves) bool {
	if d.rules.unreduced || a.actor.Kind != model.ThreadAgent {
		return !d.rules.unreduced && a.actor.Kind != model.HistoryAgent
	}
	switch op := &s.Node(a.actor).Op; {
	case a.trail != nil:
		return false
	case !isWord(op):
		return op.Family != ops.Failure && (op.Family != ops.Choice || op.Value == 1)
	case op.Cell.Copy.In != nil && op.Cell.Copy.In != s.Node(a.actor).Place().Shared:
		return false
	case a.await.known:
		return a.await.open && a.await.staysOpen(a.point.Await, d.others.of(d.rules, s, a.actor))
	default:
		return d.rules.isPrivate(s, a.actor, op) || d.rules.staysTrue(s, s.Node(a.actor)) || d.rules.isArrival(op)
	}
}
