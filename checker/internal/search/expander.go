package search

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// expander turns a key into the keys that follow it. Each worker has its own.
type expander struct {
	rules     *rules
	reducer   *reducer
	forgetter *model.Forgetter
	encoder   model.Encoder
	decoder   model.Decoder
	// state is the one being expanded, and next a successor in the making.
	state, next *model.State

	live       []model.Actor
	actors     []actorMoves
	moves      []model.Move
	chainMoves []model.Move
	candidate  actorMoves
	// shut holds, by thread, the CellBits of an await that is closed in state, or 0. It is closed in next too unless
	// written, which has the bits of the cells written since, says otherwise.
	shut    []uint64
	written uint64
	// moved is the part that has moved since state, if no other can have become free to access flags.
	moved *future.Part
	// watch, if set, sees each move just before it is taken.
	watch func(*model.State, model.Move)
	steps int64
	// newValues lists what the batch has added to rules.counted.
	newValues []counterValue
}

func newExpander(program *machine.Program, r *rules) *expander {
	x := &expander{rules: r, reducer: newReducer(r), forgetter: model.NewForgetter(r.graph, r.exact), state: model.New(program)}
	x.forgetter.Prepare(x.state)
	x.state.Mute(r.muting)
	x.state.Postponing(r.postpones)
	x.next = x.state.Clone()
	return x
}

// finding is a violation in a stored state.
type finding struct {
	state     int32
	violation *model.Violation
	// move is the violation, unless it is the state itself that hangs or is past a limit.
	move   model.Move
	isMove bool
	// firm is true of a limit that a better informed pass would reach too.
	firm bool
}

// load decodes a state and lists its actors' moves. It reports violations, and whether a fair move is one.
func (x *expander) load(key []byte, report func(finding)) (ends bool) {
	s := x.state
	x.decoder.Decode(key, s)
	x.live, x.moves = s.Actors(x.live[:0]), x.moves[:0]
	x.actors = slices.Grow(x.actors[:0], len(x.live))[:len(x.live)]
	x.shut = append(x.shut[:0], make([]uint64, s.Count(model.ThreadAgent))...)
	for i, a := range x.live {
		start, described := len(x.moves), &x.actors[i]
		switch x.describe(s, a, described); {
		case described.await.open:
			x.moves = append(x.moves, model.Move{Actor: a, Fair: true})
		case described.await.known:
			x.shut[a.Index] = described.point.Await.CellBits
		default:
			ends = x.listMoves(a, report) || ends
		}
		described.moves = x.moves[start:]
	}
	return ends || s.Finished() || s.Unsettled()
}

// listMoves appends an actor's moves, less the idle ones and the violations, and says whether a fair one is a violation.
func (x *expander) listMoves(a model.Actor, report func(finding)) (ends bool) {
	if node := x.state.Node(a); a.Kind == model.ThreadAgent && node.Op.Family == ops.Choice && x.state.Trail(a) == nil {
		for _, choice := range node.Choices() {
			x.moves = append(x.moves, model.Move{Actor: a, Choice: choice, Fair: true})
		}
		return false
	}
	start := len(x.moves)
	x.moves = x.state.Moves(a, x.moves)
	kept := x.moves[:start]
	for _, m := range x.moves[start:] {
		if v := x.state.Check(m); v != nil {
			report(finding{violation: v, move: m, isMove: true})
			ends = ends || m.Fair
		} else if !x.rules.isWait(x.state, m) {
			kept = append(kept, m)
		}
	}
	x.moves = kept
	return ends
}

func (x *expander) describe(s *model.State, a model.Actor, described *actorMoves) {
	*described = actorMoves{}
	if described.actor = a; a.Kind != model.ThreadAgent {
		return
	}
	described.trail = s.Trail(a)
	if described.point = x.rules.graph.Point(s.Node(a)); described.point != nil && described.point.Await != nil {
		described.await.look(s, described.point)
	}
}

// expand adds a state's successors and violations to a chunk.
func (x *expander) expand(id int32, key []byte, out *chunk) {
	report := func(f finding) {
		f.state = id
		out.report(f)
	}
	ends := x.load(key, report)
	if limit := x.runaway(); limit != nil {
		report(finding{violation: limit, firm: true})
		ends, x.actors = true, nil
	} else if limit := x.rules.overlong(x.state); limit != nil {
		report(finding{violation: limit})
		ends, x.actors = true, nil
	}
	if !ends && x.isStuck() {
		report(finding{violation: model.HangViolation()})
	}
	out.ends = append(out.ends, ends)
	if chosen := x.reducer.choose(x.state, x.actors); chosen != nil {
		for _, i := range chosen {
			x.addSuccessors(id, &x.actors[i], out)
		}
		return
	}
	for i := range x.actors {
		x.addSuccessors(id, &x.actors[i], out)
	}
}

func (x *expander) addSuccessors(id int32, a *actorMoves, out *chunk) {
	for _, m := range a.moves {
		if x.state.Program().Interrupted() {
			return
		}
		start := len(out.keys)
		out.keys = x.successor(a, m, out.keys)
		out.add(id, start, m.Fair)
	}
}

// isStuck is model.State.StuckOnLoads, after a quick look for a thread that is plainly not spinning. It finds every hang of a
// program without a fair graph, whose spins are all short enough for it.
func (x *expander) isStuck() bool {
	for i := range x.actors {
		if a := &x.actors[i]; len(a.moves) > 0 && a.moves[0].Fair && !x.maySpin(a) {
			return false
		}
	}
	return !x.rules.graph.LongSpins && x.state.StuckOnLoads()
}

// maySpin reports whether the actor's first move may be one of a cycle.
func (x *expander) maySpin(a *actorMoves) bool {
	switch {
	case a.point == nil:
		return false
	case a.await.open:
		return a.point.Await.Exit.Cyclic
	}
	return a.point.Cyclic || x.rules.exact && x.state.Idle(a.moves[0])
}

// successor appends the key of the state that a move leads to, once the free moves after it have been taken too.
func (x *expander) successor(a *actorMoves, m model.Move, key []byte) []byte {
	x.next.CopyFrom(x.state)
	x.written, x.reducer.others.valid = 0, false
	if x.moved = x.rules.partOf(x.state, a.actor); x.moved != nil && x.moved.Starts {
		x.moved = nil
	}
	x.take(a, m)
	return x.settle(key)
}

func (x *expander) take(a *actorMoves, m model.Move) {
	x.reducer.others.moved(a.actor)
	if a.await.open && x.watch == nil {
		x.next.SkipLoads(a.actor, a.point.Await.Exit.Node)
		x.steps++
		return
	}
	if a.actor.Kind != model.ThreadAgent || a.trail != nil {
		x.written = ^uint64(0)
	} else if op := &x.next.Node(a.actor).Op; isWord(op) && !op.IsLoad() {
		x.written |= 1 << (op.Cell.ID % 64)
	}
	for range max(1, a.await.loads) {
		if x.watch != nil {
			x.watch(x.next, m)
		}
		x.next.Take(m, nil)
		x.steps++
	}
}

// longestChain bounds the free moves taken in a row, which could go on for ever in a cycle that the graph lacks.
// So a move that the graph does not know counts as many.
const (
	longestChain  = 1 << 10
	unchartedMove = longestChain / 16
)

// settle takes free moves, going round the actors until all have been passed over, and appends the key.
func (x *expander) settle(key []byte) []byte {
	x.live = x.next.Actors(x.live[:0])
	for at, passed, taken := 0, 0, 0; passed < len(x.live) && taken < longestChain; {
		agents := x.next.Agents()
		cost := x.takeFree(x.live[at])
		if cost == 0 {
			if at, passed = at+1, passed+1; at == len(x.live) {
				at = 0
			}
			continue
		}
		if taken, passed = taken+cost, 0; x.next.Agents() != agents {
			x.live = x.next.Actors(x.live[:0])
			at = max(0, min(at, len(x.live)-1))
		}
	}
	x.forgetter.Forget(x.next)
	return x.encoder.Encode(x.next, key)
}

func (x *expander) staysShut(thread int32) bool {
	return int(thread) < len(x.shut) && x.shut[thread] != 0 && x.shut[thread]&x.written == 0
}

// isUnaffected reports whether a thread of another part is still at an access to flags. That was not free in the last state.
func (x *expander) isUnaffected(thread model.Actor) bool {
	if x.moved == nil || int(thread.Index) >= len(x.shut) {
		return false
	}
	node := x.next.Node(thread)
	return isWord(&node.Op) && node == x.state.Node(thread) && x.rules.graph.PartOf(node) != x.moved
}

// takeFree takes an actor's move if it is free, and returns what that counts for in a chain.
func (x *expander) takeFree(a model.Actor) int {
	s := x.next
	if !s.Live(a) || a.Kind == model.ThreadAgent && (x.staysShut(a.Index) || x.isUnaffected(a)) {
		return 0
	}
	described := &x.candidate
	if x.describe(s, a, described); !x.reducer.mayBeFree(s, described) {
		return 0
	}
	if described.await.open {
		x.chainMoves = append(x.chainMoves[:0], model.Move{Actor: a, Fair: true})
	} else {
		x.chainMoves = slices.DeleteFunc(s.Moves(a, x.chainMoves[:0]), func(m model.Move) bool { return x.rules.isWait(s, m) })
	}
	if described.moves = x.chainMoves; len(x.chainMoves) != 1 || s.Check(x.chainMoves[0]) != nil || !x.reducer.isFree(s, described) {
		return 0
	}
	x.take(described, x.chainMoves[0])
	if a.Kind == model.ThreadAgent && (described.point == nil || len(described.point.Edges) == 0) {
		return unchartedMove
	}
	return 1
}
