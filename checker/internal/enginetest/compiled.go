package enginetest

import (
	"cmp"
	_ "embed"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// AsCompiled starts a spec that makes the operations of compiled kernels, by the functions of compiled.star. All its arrays
// hold opaque values.
const AsCompiled = "# as compiled\n"

//go:embed compiled.star
var compiledCalls string

// A function of compiled.star makes a choose that no engine sees, and then an ordinary call. The bound of the choose has
// a byte each for the row of disguises and two operands, and says what the call stands for.
const disguised = 1 << 24

var disguises = []func(op *protocol.Op, a, b int64){
	func(op *protocol.Op, _, _ int64) { op.Unused = true },
	func(op *protocol.Op, function, unused int64) {
		combined := map[ops.Kind]ops.Kind{ops.AtomicAdd: ops.AtomicCombine, ops.RemoteAdd: ops.RemoteCombine, ops.RemoteFetchAdd: ops.RemoteFetchCombine}
		op.Kind, op.Combiner, op.Unused = cmp.Or(combined[op.Kind], op.Kind), combiners[function], unused != 0
	},
	func(op *protocol.Op, value, _ int64) { op.Kind, op.Value = ops.WarpGather, value },
	func(op *protocol.Op, value, _ int64) { *op = protocol.Op{Kind: ops.BlockGather, Second: value} },
	func(op *protocol.Op, value, count int64) {
		*op = protocol.Op{Kind: ops.NamedGather, Second: count, Values: []int64{value}}
	},
	func(op *protocol.Op, _, _ int64) { op.Kind = ops.ReadOnly },
	func(op *protocol.Op, shape, more int64) {
		tiled := map[ops.Kind]ops.Kind{ops.BulkCopy: ops.TileCopy, ops.BulkAdd: ops.TileAdd, ops.AsyncCopy: ops.AsyncTileCopy}
		if op.Kind, op.Pieces = tiled[op.Kind], shapes[shape]; op.Kind == ops.TileAdd {
			op.Combiner = combiners[more]
		} else {
			op.Value = more
		}
	},
	func(op *protocol.Op, _, _ int64) { op.Kind = ops.MMARead },
	func(op *protocol.Op, _, _ int64) { op.Kind = ops.MMAMeet },
	func(op *protocol.Op, _, _ int64) {
		op.Kind, op.Value, op.Order = ops.MbarrierArriveForParity, 1, protocol.Release
	},
	func(op *protocol.Op, _, _ int64) { *op = protocol.Op{Kind: ops.MbarrierInvalidate, Target: op.Target} },
	func(op *protocol.Op, _, _ int64) { op.Kind, op.Value, op.Order = ops.MbarrierDrop, 1, protocol.Release },
	func(op *protocol.Op, shape, pays int64) {
		op.Kind, op.Pieces, op.Value = ops.AsyncTileCopy, shapes[shape], pays
	},
}

// These are in the order of their constants in compiled.star.
var (
	combiners = []*protocol.Combiner{
		nil,
		{Name: "max", Apply: func(old, operand int64) int64 { return max(old, operand) }, Commutes: true},
		{Name: "inc", Apply: func(old, operand int64) int64 { return (old + 1) % (operand + 1) }},
		{Name: "shift", Apply: func(old, operand int64) int64 { return (2*old + operand) % 16 }},
	}
	shapes = [][]protocol.Piece{
		{{From: 0, To: 0, Len: 1}},
		{{From: 1, To: 1, Len: 1}},
		{{From: 0, To: 1, Len: 1}, {From: 1, To: 0, Len: 1}},
		{{From: 0, To: 0, Len: 1}, {From: -1, To: 1, Len: 1}},
		{{From: 0, To: 0, Len: 1}, {From: 2, To: 2, Len: 1}},
		{{From: 1, To: 1, Len: 1}, {From: 3, To: 3, Len: 1}},
		{{From: 1, To: 0, Len: 3}, {From: 0, To: 3, Len: 1}},
		{{From: -1, To: 0, Len: 2}},
		{{From: ^2, To: 1, Len: 1}, {From: ^4, To: 3, Len: 1}},
	}
)

func unmask(p *protocol.Protocol) {
	for _, array := range p.Arrays {
		array.HoldsOpaque = true
	}
	p.Main = unmaskedBody{p.Main}
}

type unmaskedBody struct{ protocol.Body }

func (b unmaskedBody) Start(self protocol.Self) protocol.State { return unmasked(b.Body.Start(self)) }

type unmaskedState struct {
	protocol.State
	disguise int64
}

func unmasked(state protocol.State) protocol.State {
	if op := state.Op(); op.Kind == ops.Choose && op.Value >= disguised {
		return unmaskedState{state.Next(protocol.Result{}), op.Value}
	}
	return unmaskedState{State: state}
}

func (s unmaskedState) Next(result protocol.Result) protocol.State {
	return unmasked(s.State.Next(result))
}

func (s unmaskedState) NextOpaque(result protocol.Result, trusting bool) protocol.State {
	next := s.State.(protocol.Opaques).NextOpaque(result, trusting)
	if op := next.Op(); op.Kind == ops.Choose && op.Value >= disguised {
		return unmaskedState{next.(protocol.Opaques).NextOpaque(protocol.Result{}, trusting), op.Value}
	}
	return unmaskedState{State: next}
}

func (s unmaskedState) Op() protocol.Op {
	op := s.State.Op()
	if op.Launch != nil {
		op.Launch = new(*op.Launch)
		op.Launch.Body = unmaskedBody{op.Launch.Body}
	}
	if s.disguise != 0 && op.Kind != ops.Fail {
		disguises[s.disguise>>16&0xff](&op, s.disguise>>8&0xff, s.disguise&0xff)
	}
	return op
}
