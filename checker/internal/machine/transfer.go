package machine

import (
	"fmt"
	"hash/fnv"
)

// Transfer stands for all the nodes that issue the same transfer, whatever else their threads hold.
type Transfer struct {
	// Node is any one of them.
	Node *Node
	// Order sorts transfers the same way in every run.
	Order uint64
}

// Transfer returns the transfer that a node of the family Async starts, or the copy that it issues.
func (n *Node) Transfer() *Transfer {
	if transfer := n.transfer.Load(); transfer != nil {
		return transfer
	}
	op, place := &n.Op, n.Place()
	key := fmt.Appendln(nil, place.PE, place.Device, place.Daemon, op.Kind, op.PE, op.QP, op.Modify, op.Value, op.Fill, op.Values, op.Context)
	spans := []Span{op.Read, op.Write, {}, {}}
	if op.Cell != nil {
		spans[2] = op.Cell.Span()
	}
	if len(op.Cells) > 0 {
		spans[3] = Span{op.Cells[0].Copy, op.Cells[0].Index, int64(len(op.Cells))}
	}
	if op.Bar != nil {
		spans[2] = op.Bar.Span()
	}
	var exactly []byte // tells blocks apart by IDs, which may not decide the order
	if op.IsCopy() {
		key, exactly = fmt.Appendln(key, place.Block), fmt.Appendln(nil, place.Shared.ID)
	}
	if op.Tile != nil {
		key, exactly = fmt.Appendln(key, op.Tile.hash), fmt.Appendln(exactly, op.Tile.id)
	}
	if op.Combiner != nil {
		key, exactly = fmt.Appendln(key, op.Combiner.Name), fmt.Appendf(exactly, "%p", op.Combiner)
	}
	for i, span := range spans {
		if span.Len > 0 || span.In() != nil {
			key = fmt.Appendln(key, i, span.Copy.declared, span.Copy.PE, span.Start, span.Len)
		}
		if in := span.In(); in != nil {
			key = fmt.Appendln(key, in.Block)
		}
	}
	transfer := place.program.transfers.get(string(key)+string(exactly), func(int32) *Transfer {
		hash := fnv.New64a()
		hash.Write(key)
		return &Transfer{n, hash.Sum64()}
	})
	n.transfer.Store(transfer)
	return transfer
}
