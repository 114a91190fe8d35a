package machine

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

func (l *lowering) transfer() {
	switch out := &l.out; {
	case out.Gets:
		l.get()
	case out.Modify != ops.Keep:
		l.word(l.symmetric(l.in.Target, out.PE), l.in.Value, 0)
	case l.row.Takes(ops.Data):
		l.payload()
	}
	if l.out.Signals {
		l.signal()
	}
	l.out.Overtakable = l.out.Updates() && !l.row.Takes(ops.Data) && l.program.World.Memory == protocol.PTX
}

func (l *lowering) payload() {
	in, out := &l.in, &l.out
	dest := l.symmetric(in.Target, out.PE)
	if in.Source.Array != nil {
		out.Read = l.buffer(l.symmetric(in.Source, l.me()))
		l.sameSize(dest.Len, out.Read.Len)
	} else {
		l.listFits(dest)
		out.Fill, out.Values, out.Late = in.Value, in.Values, false
	}
	if isFlags(in.Target) {
		l.limit("cells of flags", dest.Len, MaxCellsAtOnce)
	}
	switch {
	case l.failure != nil:
	case isFlags(in.Target):
		out.Cells = l.cellsOf(dest)
	default:
		out.Write = dest
	}
}

func (l *lowering) cellsOf(span Span) []*Cell {
	cells := make([]*Cell, span.Len)
	for i := range cells {
		cells[i] = l.program.cellOf(span.Copy, span.Start+int64(i))
	}
	return cells
}

func (l *lowering) signal() {
	in, out := &l.in, &l.out
	l.word(l.symmetric(in.Signal, out.PE), in.Second, 0)
	switch in.Update {
	case protocol.Set:
		out.Modify = ops.Set
	case protocol.Add:
		out.Modify, out.Reads = ops.Add, true
	default:
		l.misuse("a signal's update is SET or ADD")
	}
}

func (l *lowering) get() {
	in, out := &l.in, &l.out
	if out.Result == ops.List { // the thread takes the values itself
		out.Read = l.buffer(l.symmetric(in.Source, out.PE))
		l.limit("cells", out.Read.Len, MaxCellsAtOnce)
		return
	}
	out.Write = l.buffer(l.symmetric(in.Target, l.me()))
	out.Read = l.buffer(l.symmetric(in.Source, out.PE))
	l.sameSize(out.Write.Len, out.Read.Len)
}
