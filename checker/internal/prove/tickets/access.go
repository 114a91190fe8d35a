package tickets

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file takes the variants of a thread through the accesses to buffers that it, or its transfer, makes.

// flight is the uses of the last transfer to be issued, which the run lands at once.
type flight struct {
	uses   []use
	varied bool
}

// access does a thread's own access. uses has one for each variant, or for the recorded state.
func (r *replay) access(t *thread, uses []use) {
	op := uses[0].op
	if op.Probe {
		r.probed[op.Read.Copy], r.probed[op.Write.Copy] = r.at(), r.at()
		r.stepAll(t, protocol.Result{})
		return
	}
	returns := op.Write.Len == 0 && op.Result != ops.Nothing
	if varied := r.read(uses); r.obstacle != nil || !varied && len(t.variants) == 0 && op.Write.Len == 0 {
		return
	}
	f := r.carry(uses, len(t.variants) > 0)
	if !returns {
		r.write(f)
		r.stepAll(t, protocol.Result{})
		return
	}
	if len(t.variants) == 0 && len(f.uses) == 1 && !f.uses[0].values.hasOpaque() && r.isRecorded(op.ResultOf(f.uses[0].values.data())) {
		return
	}
	var next successors
	for i := range f.uses {
		r.deliver(&next, t, &f.uses[i])
	}
	r.settle(t, &next)
}

func (r *replay) isRecorded(result protocol.Result) bool {
	recorded := r.run.ResultOf(r.event)
	return result.Value == recorded.Value && slices.Equal(result.Values, recorded.Values)
}

// deliver gives a variant the values that it has read.
func (r *replay) deliver(next *successors, t *thread, u *use) {
	op, opaque := u.op, u.values.hasOpaque()
	differs := func(r run) bool { return r.value != protocol.Opaque && r.value != op.Fill }
	switch {
	case op.Result != ops.Truth:
		if opaque && !op.Read.Copy.Array.HoldsOpaque && !u.state.TakesOpaque() {
			r.refuse(u.state, unlisted, &u.guard)
		}
		t.hazy = t.hazy || opaque
		r.step(next, t, u.variant, op.ResultOf(u.values.data()))
	case op.Fill == protocol.Opaque || opaque && !slices.ContainsFunc(u.values, differs):
		r.step(next, t, u.variant, protocol.Result{})
		r.step(next, t, u.variant, protocol.Result{Value: 1})
	default:
		r.step(next, t, u.variant, op.ResultOf(u.values.data()))
	}
}

// issue starts a transfer or a copy.
func (r *replay) issue(t *thread, uses []use) {
	r.flight = flight{uses, len(t.variants) > 0}
	if op := uses[0].op; op.Read.Len == 0 || !op.Late && !op.IsCopy() {
		r.readSource()
	}
	r.stepAll(t, protocol.Result{})
}

func (r *replay) readSource() {
	op := r.flight.uses[0].op
	if r.read(r.flight.uses); r.obstacle != nil {
		return
	}
	r.flight = r.carry(r.flight.uses, r.flight.varied)
	for i := 0; i < len(r.flight.uses) && op.Tile != nil; i++ {
		var read machine.Data
		if op.Read.Len > 0 {
			read = r.flight.uses[i].values.data()
		}
		r.flight.uses[i].values = valuesOf(op.Tile.Arrange(read))
	}
	if len(op.Cells) == 0 || op.Read.Len == 0 || !r.flight.varied {
		return
	}
	// The run is one of the orders, so if they all send the same, they send what it did.
	for _, u := range r.flight.uses {
		if u.values.hasOpaque() || !slices.Equal(u.values, r.flight.uses[0].values) {
			r.refuse(r.at(), flagsDiffer, &u.guard)
		}
	}
}

// carry gives uses the values that they move: those of the pieces that they have read, or their own.
func (r *replay) carry(uses []use, varied bool) flight {
	if uses[0].op.Read.Len > 0 {
		return flight{r.expand(uses), varied || isVaried(uses[0].pieces)}
	}
	for i := range uses {
		if op := uses[i].op; i > 0 && op.Fill == uses[i-1].op.Fill && slices.Equal(op.Values, uses[i-1].op.Values) {
			uses[i].values = uses[i-1].values
		} else {
			uses[i].values = valuesOf(machine.Data(nil).AppendLiteral(op))
		}
	}
	return flight{uses, varied}
}

func isVaried(pieces []piece) bool {
	return slices.ContainsFunc(pieces, func(p piece) bool { return p.content == nil || p.varied })
}

// read gives each use its pieces, and reports whether the first may have found anything but what the run did.
func (r *replay) read(uses []use) bool {
	if uses[0].op.Read.Len == 0 {
		return false
	}
	r.eachTarget(uses, func(op *machine.Op) machine.Span { return op.Read }, func(alike []*use, answer fact) {
		var pieces []piece
		for span := range alike[0].op.ReadParts {
			pieces = r.readCells(pieces, alike[0].op, span, answer)
		}
		for _, u := range alike {
			u.pieces = pieces
		}
	})
	return isVaried(uses[0].pieces)
}

func (r *replay) write(f flight) {
	if f.uses[0].op.Write.Len == 0 || r.obstacle != nil {
		return
	}
	var written *content
	r.eachTarget(f.uses, func(op *machine.Op) machine.Span { return op.Write }, func(alike []*use, answer fact) {
		if written == nil || len(alike) > 1 || len(written.options) > 1 || !slices.Equal(written.options[0].values, alike[0].values) {
			options := make([]option, len(alike))
			for i, u := range alike {
				options[i] = option{u.guard, u.values}
			}
			written = newContent(options, f.varied)
		}
		var offset int64
		for span := range alike[0].op.WrittenParts {
			r.writeCells(alike[0].op, span, answer, written, span.Start-offset)
			offset += span.Len
		}
	})
}

// eachTarget sorts uses by the range that they access. If those of one buffer differ, the range must follow from the
// answer to some question, and visit is called for each answer. Otherwise it is given the zero fact.
func (r *replay) eachTarget(uses []use, spanOf func(*machine.Op) machine.Span, visit func(alike []*use, answer fact)) {
	all := make([]*use, len(uses))
	for i := range uses {
		all[i] = &uses[i]
	}
	// Only the candidates of an election differ in their buffer, which is then the shared memory of their block.
	for _, same := range groupBy(all, func(i int) *machine.Copy { return spanOf(all[i].op).Copy }) {
		differ := func(uses []*use) bool {
			return slices.ContainsFunc(uses, func(u *use) bool { return spanOf(u.op) != spanOf(uses[0].op) })
		}
		if !differ(same) {
			visit(same, fact{})
			continue
		}
		var groups [][]*use
		q, answers := answersTo(len(same), func(i int) *guard { return &same[i].guard }, func(answers []fact) bool {
			groups = groupByAnswer(same, answers)
			return !slices.ContainsFunc(groups, differ)
		})
		if answers == nil {
			r.refuse(same[0].state, tangledAddress, &same[0].guard)
			return
		}
		for _, alike := range groups {
			visit(alike, q.answerIn(&alike[0].guard))
		}
	}
}

func groupByAnswer(uses []*use, answers []fact) (groups [][]*use) {
	if !slices.IsSortedFunc(answers, fact.compare) {
		return groupBy(uses, func(i int) fact { return answers[i] })
	}
	for first, end := 0, 1; first < len(uses); end++ {
		if end == len(uses) || answers[end] != answers[first] {
			groups, first = append(groups, uses[first:end]), end
		}
	}
	return groups
}

// groupBy keeps the order in which the keys first appear.
func groupBy[K comparable](uses []*use, keyAt func(int) K) (groups [][]*use) {
	alike := 1
	for alike < len(uses) && keyAt(alike) == keyAt(0) {
		alike++
	}
	if alike == len(uses) {
		return [][]*use{uses}
	}
	index := map[K]int{}
	for i, u := range uses {
		at, found := index[keyAt(i)]
		if !found {
			at, index[keyAt(i)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[at] = append(groups[at], u)
	}
	return groups
}

// checkProbes checks that no probe, whose conflicts only the run lists, is of a buffer with slots.
func (r *replay) checkProbes() {
	var first *machine.Copy
	for of := range r.slotted {
		if _, probed := r.probed[of]; probed && (first == nil || of.Declared() < first.Declared() || of.Array == first.Array && of.PE < first.PE) {
			first = of
		}
	}
	if first != nil {
		r.refuse(r.probed[first], probedSlots, &guard{})
	}
}
