package tickets

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file passes tickets on through shuffles, ballots and the meetings that gather.

func (r *replay) arrive(t *thread, uses []use) {
	if uses[0].op.Result == ops.Nothing {
		r.stepAll(t, r.run.ResultOf(r.event))
	} else if len(t.variants) > 0 {
		for i := range uses {
			uses[i].values, uses[i].op = values{{1, operandOf(uses[i].op)}}, nil
		}
		t.arrival = uses
	}
}

func operandOf(op *machine.Op) int64 {
	if op.Among == ops.Warp {
		return op.Value
	}
	return op.Fill
}

// member is a thread at a meeting that gives it a result.
type member struct {
	*thread
	arrival record.Time
	state   machine.Thread
	op      machine.Op
	// number is its lane in a warp, and otherwise its index in its block.
	number int64
	// operand is nil unless it may bring another than it did in the run.
	operand *content
}

func (r *replay) passMeeting(b *record.Barrier) {
	r.checkMeeting(b)
	if !slices.ContainsFunc(b.Waiters, func(i int32) bool { return r.threads[i].arrival != nil }) {
		return
	}
	members := r.membersOf(b)
	for _, m := range members {
		// A shuffle takes one operand.
		givers := slices.DeleteFunc(slices.Clone(members), func(giver *member) bool {
			return giver.operand == nil || m.op.Result == ops.Number && giver.number != m.op.Second
		})
		if len(givers) == 0 {
			r.stepAll(m.thread, r.run.ResultOf(r.run.Events.At(m.arrival)))
		} else {
			r.Varied[m.arrival] = true
			r.gather(m, members, givers)
		}
	}
}

func (r *replay) membersOf(b *record.Barrier) (members []*member) {
	for _, arrival := range b.Arrivals {
		e := r.run.Events.At(arrival)
		t := r.run.Threads[e.Thread]
		m := &member{thread: &r.threads[e.Thread], arrival: arrival, state: r.run.StateAt(arrival), number: int64(t.Name.Thread)}
		if m.op = m.state.Op(); m.op.Result == ops.Nothing {
			continue
		}
		if m.op.Among == ops.Warp {
			m.number %= int64(t.Kernel.Launch.Warp)
		}
		if slices.ContainsFunc(m.thread.arrival, func(u use) bool { return u.values[0].value != operandOf(&m.op) }) {
			var options []option
			for _, u := range m.thread.arrival {
				options = append(options, option{u.guard, u.values})
			}
			m.operand = newContent(options, true)
		}
		m.thread.arrival, members = nil, append(members, m)
	}
	slices.SortFunc(members, func(a, b *member) int { return int(a.number - b.number) })
	return members
}

// gather gives a member each result that the operands of some others may make.
func (r *replay) gather(m *member, members, givers []*member) {
	var pieces []piece
	for _, giver := range givers {
		pieces = append(pieces, piece{giver.operand, 0, 1})
	}
	variants := m.variants
	if len(variants) == 0 {
		variants = []variant{{state: m.state}}
	}
	var uses []use
	for _, v := range variants {
		uses = append(uses, use{variant: v, pieces: pieces})
	}
	var next successors
	for _, u := range r.expand(uses) {
		opaque := u.values.hasOpaque()
		if m.hazy = m.hazy || opaque; opaque && !m.op.Gathers && (m.op.Result == ops.List || !u.state.TakesOpaque()) {
			r.refuse(u.state, tooMuchWork, &u.guard)
		}
		r.step(&next, m.thread, u.variant, resultOfMeeting(&m.op, members, givers, u.values.data().Values()))
	}
	r.settle(m.thread, &next)
}

// resultOfMeeting returns what an operation gives if some members bring other operands.
func resultOfMeeting(op *machine.Op, members, givers []*member, operands []int64) protocol.Result {
	var list []int64
	byLane := make([]*machine.Op, machine.MaxLanes)
	for _, m := range members {
		operand := operandOf(&m.op)
		if len(givers) > 0 && givers[0] == m {
			operand, givers, operands = operands[0], givers[1:], operands[1:]
		}
		if op.Among == ops.Warp {
			byLane[m.number] = new(m.op)
			byLane[m.number].Value = operand
		}
		list = append(list, m.number, operand)
	}
	if op.Among == ops.Warp {
		list = op.WarpResult(byLane)
	}
	return protocol.Result{Values: list}
}
