package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
)

// flight is a transfer that has yet to land.
type flight struct {
	*Transfer
	index  int32
	issuer *runner
	op     *machine.Op
	data   machine.Data
}

// issue starts a transfer, as the last event, and lands it unless the plan holds it back.
func (r *recorder) issue(t *runner, op *machine.Op) {
	channel := r.channelOf(t, op)
	x := r.Transfers.add(Transfer{Channel: channel, Issue: r.Events.Last(), Ordinal: t.issues, Fences: t.fences})
	if x.SendFences = t.sendFences[op.QP]; op.Context != "" {
		x.Fences = 0
	}
	f := flight{Transfer: x, index: r.Transfers.Len() - 1, issuer: t, op: op}
	r.Events.At(x.Issue).Ref = f.index
	t.issues++
	channel.Transfers = append(channel.Transfers, x)
	if !op.Late {
		f.data = r.readBuffer(r.data[:0], op, x)
	}
	if r.holdsTransfer(t, x) {
		kept := *op
		r.held.flights = append(r.held.flights, flight{x, f.index, t, &kept, slices.Clone(f.data)})
		return
	}
	r.land(f)
}

func (r *recorder) channelOf(t *runner, op *machine.Op) *Channel {
	context, from := r.ContextOf(op), t.Name.PE
	newest := t.channels.get(op.PE)
	for number := newest; number != 0; {
		c := r.Channels[from][number-1]
		if c.QP == op.QP && c.Context == context && c.Gets == op.IsPostedGet() && c.Overtakable == op.Overtakable {
			return c
		}
		number = c.sibling
	}
	channel := r.slabs.channels.new(Channel{
		Thread: t.founder, To: op.PE, QP: op.QP, Context: context, Gets: op.IsPostedGet(), Overtakable: op.Overtakable,
		Crosses: r.Program.Crosses(op, from), Transfers: r.slabs.transferLists.room(firstRoom), sibling: newest,
	})
	r.Channels[from] = append(r.Channels[from], channel)
	t.channels.set(op.PE, int32(len(r.Channels[from])))
	return channel
}

// Toward lists the channels from one rank to another. Many programs never ask, so the first call for a rank sorts them.
func (r *Run) Toward(from, to int32) []*Channel {
	if r.toward == nil {
		r.toward = make([]map[int32][]*Channel, len(r.Channels))
	}
	if r.toward[from] == nil {
		r.toward[from] = map[int32][]*Channel{}
		for _, c := range r.Channels[from] {
			r.toward[from][c.To] = append(r.toward[from][c.To], c)
		}
	}
	return r.toward[from][to]
}

// land takes all of a transfer's steps (T2).
func (r *recorder) land(f flight) {
	if f.Copy != nil {
		r.landCopy(f.Transfer, f.index, f.issuer, f.op)
		return
	}
	op, last := f.op, f.Issue
	step := func(kind Kind) {
		last = r.Events.add(Event{Kind: kind, Thread: f.issuer.index, Ref: f.index, previous: last})
	}
	if op.Read.Len > 0 && op.Late {
		step(SourceRead)
		sender := f.Transfer
		if f.Channel.Gets {
			sender = nil
		}
		f.data = r.readBuffer(f.data, op, sender)
	} else if op.Read.Len == 0 {
		f.data = f.data.AppendLiteral(op)
	}
	if len(op.Cells) > 0 {
		for i, value := range f.data.Values() {
			step(FlagLanding)
			w := r.Writes.add(Write{Cell: r.CellOf(op.Cells[i]), Transfer: f.Transfer, Offset: int32(i)})
			w.Completes = len(op.Cells) == 1 && op.Cell == nil
			r.writeFlag(f.issuer, op, w, ops.Set, value, w.Cell.Wrap(value))
		}
	} else if op.Write.Len > 0 || op.Read.Len > 0 || op.Cell == nil {
		step(Landing)
		r.writeBuffer(op, f.data)
	}
	if op.Cell != nil {
		step(FlagLanding)
		w := r.Writes.add(Write{Cell: r.CellOf(op.Cell), Transfer: f.Transfer, Completes: true})
		value, _ := op.Apply(w.Cell.value)
		r.writeFlag(f.issuer, op, w, op.Modify, op.Value, value)
	}
	r.data = f.data
	r.reached(Landmark{f.issuer.Name, f.Ordinal, true})
}
