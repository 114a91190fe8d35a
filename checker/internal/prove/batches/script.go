package batches

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file guesses a receiver's private cells and its script from a run. A wrong guess can only cost the proof, since the
// fused thread holds the members to it.

// history is what a receiver's members did in a run.
type history struct {
	// reads has, for each range, what its reads gave in turn.
	reads map[machine.Span][]protocol.Result
	// writers has a state that writes each range of one cell.
	writers []privateCell
}

// study fills in a receiver from its members' events, and reports whether it is one that can be fused.
func (r *receiver) study(run *record.Run, events [][]record.Time) bool {
	h := history{reads: map[machine.Span][]protocol.Result{}}
	for _, own := range events {
		r.firsts = append(r.firsts, run.StateAt(own[0]))
	}
	all := slices.Concat(events...)
	slices.Sort(all)
	for _, time := range all {
		at := run.StateAt(time)
		switch op := at.Op(); {
		case op.Family == ops.Meeting:
			r.meeting = &op
		case op.Family == ops.Word && !op.Reads:
			r.stored = op.Cell
		case op.Family == ops.Access && op.Read.Len > 0:
			h.reads[op.Read] = append(h.reads[op.Read], run.ResultOf(run.Events.At(time)))
		case op.Family == ops.Access && op.Write.Len == 1:
			h.writers = append(h.writers, privateCell{op.Write, at})
		}
	}
	for _, cell := range h.writers {
		if len(h.reads[cell.span]) > 0 && !slices.ContainsFunc(r.private, func(other privateCell) bool { return other.span == cell.span }) {
			r.private = append(r.private, cell)
		}
	}
	return len(r.private) <= mostPrivate && r.meetsAlone() && r.writeScript(run, &h) && r.keepsApart()
}

// meetsAlone reports whether the barrier takes just the members, and only passes on their views.
func (r *receiver) meetsAlone() bool {
	op := r.meeting
	return op == nil || (op.Among == ops.SomeOfBlock || op.Among == ops.WholeBlock) &&
		op.Waits && !op.Gathers && !op.Opaque && op.Second == int64(len(r.firsts))
}

// longestScript bounds the steps and loads of a script.
const longestScript = 1 << 16

// writeScript runs the receiver with the smallest batches: each load gets the oldest value that moves its thread on.
func (r *receiver) writeScript(run *record.Run, h *history) bool {
	g, unread := r.start(), map[*machine.Cell][]int64{}
	for range longestScript {
		if !r.settle(&g) {
			return false
		}
		member := g.first(stores)
		for _, next := range []role{accesses, loads} {
			if member < 0 {
				member = g.first(next)
			}
		}
		if member < 0 {
			return g.first(meets) < 0
		}
		op, at, result := g.members[member].Op(), g.members[member], protocol.Result{}
		switch {
		case g.roles[member] == loads:
			values, has := unread[op.Cell]
			if !has {
				values = valuesOf(run.CellOf(op.Cell))
			}
			moves := slices.IndexFunc(values, func(value int64) bool {
				return (!op.Waits || op.Satisfied(value)) && at.Next(protocol.Result{Value: value}) != at
			})
			if moves < 0 {
				return false
			}
			result.Value, unread[op.Cell] = values[moves], values[moves:]
		case op.Read.Len > 0 && len(h.reads[op.Read]) == 0:
			return false
		case op.Read.Len > 0:
			result, h.reads[op.Read] = h.reads[op.Read][0], h.reads[op.Read][1:]
		}
		if g.roles[member] != loads {
			r.script = append(r.script, step{op, member, at})
		}
		g.take(member, result)
	}
	return false
}

// valuesOf lists a cell's values in the order of the run.
func valuesOf(c *record.Cell) (values []int64) {
	for _, set := range c.Sets {
		values = append(values, set.Value)
		for i := 0; set.AddGroup != nil && i < len(set.AddGroup.Adds); i++ {
			values = append(values, set.AddGroup.Adds[i].Value)
		}
	}
	return values
}

// keepsApart checks what the fused thread relies on in a script. Its stores are one member's, and differ only in their values.
// No two of its accesses conflict if there are several members, since as one thread they would not be seen to race.
func (r *receiver) keepsApart() bool {
	var store *step
	for i := range r.script {
		s := &r.script[i]
		if s.op.Cell != nil {
			if store != nil && (s.member != store.member || s.op.Order != store.op.Order || s.op.Scope != store.op.Scope) {
				return false
			}
			store = s
		}
		for j := 0; j < len(r.script) && s.op.Write.Len > 0 && len(r.firsts) > 1; j++ {
			if other := &r.script[j].op; j != i && (overlap(s.op.Write, other.Read) || overlap(s.op.Write, other.Write)) {
				return false
			}
		}
	}
	return true
}
