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
	x := r.slabs.transfers.new(Transfer{Channel: channel, Issue: r.Events.Last(), Ordinal: t.issues, Fences: t.fences})
	if x.SendFences = t.sendFences[op.QP]; op.Context != "" {
		x.Fences = 0
	}
	f := flight{Transfer: x, index: int32(len(r.Transfers)), issuer: t, op: op}
	r.Events.At(x.Issue).Ref = f.index
	t.issues++
	channel.Transfers, r.Transfers = append(channel.Transfers, x), append(r.Transfers, x)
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
	key, context, from := lineKey{t.founder, op.PE}, r.ContextOf(op), t.Name.PE
	newest := r.channels[key]
	for c := newest; c != nil; c = c.sibling {
		if c.QP == op.QP && c.Context == context && c.Gets == op.IsPostedGet() && c.Overtakable == op.Overtakable {
			return c
		}
	}
	if r.Toward[from] == nil {
		r.Toward[from] = map[int32][]*Channel{}
	}
	channel := r.slabs.channels.new(Channel{
		Thread: t.founder, To: op.PE, QP: op.QP, Context: context, Gets: op.IsPostedGet(), Overtakable: op.Overtakable,
		Crosses: r.Program.Crosses(op, from), Transfers: r.slabs.transferLists.room(firstRoom), sibling: newest,
	})
	toward := r.Toward[from][op.PE]
	if toward == nil {
		toward = r.slabs.channelLists.room(1)
	}
	r.channels[key], r.Channels[from], r.Toward[from][op.PE] = channel, append(r.Channels[from], channel), append(toward, channel)
	return channel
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
			w := r.slabs.writes.new(Write{Cell: r.CellOf(op.Cells[i]), Transfer: f.Transfer, Offset: int32(i)})
			w.Completes = len(op.Cells) == 1 && op.Cell == nil
			r.writeFlag(f.issuer, op, w, ops.Set, value, w.Cell.Wrap(value))
		}
	} else if op.Write.Len > 0 || op.Read.Len > 0 || op.Cell == nil {
		step(Landing)
		r.writeBuffer(op, f.data)
	}
	if op.Cell != nil {
		step(FlagLanding)
		w := r.slabs.writes.new(Write{Cell: r.CellOf(op.Cell), Transfer: f.Transfer, Completes: true})
		value, _ := op.Apply(w.Cell.value)
		r.writeFlag(f.issuer, op, w, op.Modify, op.Value, value)
	}
	r.data = f.data
	r.reached(Landmark{f.issuer.Name, f.Ordinal, true})
}
