package lower

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// This file lowers mbarriers, copies and wgmma (X13).

func (w *lowering) mbarrier() {
	in := Instruction{Kind: Mbarrier}
	space, _ := takeFrom(w, spaces, Generic)
	in.Scope, _ = takeFrom(w, scopes, protocol.Block)
	w.need(w.has("b64"))
	address, count, bytes := 0, constant(1), constant(0)
	switch verb := w.take("init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait"); verb {
	case "init":
		in.Op, count = ops.MbarrierInit, w.source(1, bits32)
	case "inval":
		in.Op = ops.MbarrierInvalidate
	case "arrive", "arrive_drop":
		if in.Op, in.Dests, address = ops.MbarrierArrive, []Dest{w.dest(w.operand(0))}, 1; verb == "arrive_drop" {
			in.Op = ops.MbarrierDrop
		}
		in.Order, _ = takeFrom(w, orders, protocol.Release)
		if w.has("noComplete"); w.has("expect_tx") {
			bytes = w.source(2, bits32)
		} else if len(w.in.Operands) > 2 {
			count = w.source(2, bits32)
		}
	case "test_wait", "try_wait": // the state that an arrival returns is its phase's parity
		in.Op, in.Dests, address, count = ops.MbarrierTest, []Dest{w.dest(w.operand(0))}, 1, w.source(2, bits32)
		in.Order, _ = takeFrom(w, orders, protocol.Acquire)
		w.has("parity")
	default:
		in.Op, bytes = ops.MbarrierExpect, w.source(1, bits32)
		w.has("relaxed")
		w.need(w.has("expect_tx"))
	}
	in.Sources = []Operand{w.generic(w.operand(address), space), count, bytes}
	w.emit(in)
}

func (w *lowering) copy() {
	reduces := w.has("reduce")
	if !w.need(w.has("async")) {
		return
	}
	if !reduces && w.has("mbarrier") {
		w.arriveAfterCopies()
		return
	}
	commit, wait := ops.AsyncCommit, ops.AsyncWait
	bulk := w.has("bulk")
	if bulk {
		commit, wait = ops.BulkCommit, ops.BulkWait
	}
	switch w.dropHints(); w.take("commit_group", "wait_group", "wait_all", "prefetch") {
	case "commit_group":
		w.emit(Instruction{Kind: Order, Op: commit})
	case "wait_group":
		w.waitForGroups(wait, w.immediate(0), bulk && w.has("read"))
	case "wait_all":
		w.emit(Instruction{Kind: Order, Op: commit})
		w.waitForGroups(wait, 0, false)
	case "prefetch":
		w.ignore()
	default:
		if bulk {
			w.bulkCopy(reduces)
		} else if w.need(!reduces) {
			w.asyncCopy()
		}
	}
}

func (w *lowering) waitForGroups(wait ops.Kind, pending int64, readsOnly bool) {
	if wait == ops.AsyncWait {
		w.emit(Instruction{Kind: CompleteCopies, Op: wait, Offset: pending})
	}
	w.emit(Instruction{Kind: Order, Op: wait, Offset: pending, ReadsOnly: readsOnly})
}

// arriveAfterCopies lowers cp.async.mbarrier.arrive. The copies keep the phase open, so what is left is the arrival of noinc.
func (w *lowering) arriveAfterCopies() {
	space, _ := takeFrom(w, spaces, Generic)
	w.need(w.has("arrive") && w.has("b64"))
	bar := w.generic(w.operand(0), space)
	if w.emit(Instruction{Kind: CompleteCopies, Sources: []Operand{bar}}); w.has("noinc") {
		w.emit(Instruction{Kind: Mbarrier, Op: ops.MbarrierArrive, Order: protocol.Relaxed, Scope: protocol.Block, Sources: []Operand{bar, constant(1), constant(0)}})
	}
}

func (w *lowering) asyncStore() {
	w.has("weak")
	w.has("cluster")
	space, _ := takeFrom(w, spaces, Generic)
	count, _ := takeFrom(w, vectors, 1)
	_, t := w.takeType()
	values := w.values(w.operand(1), t)
	w.need(w.has("mbarrier::complete_tx::bytes") && (t.Bits == 32 || t.Bits == 64) && len(values) == count && count*int(t.Bits) <= 128)
	w.emit(Instruction{Kind: AsyncStore, Size: int64(t.Bits) / 8, Sources: append([]Operand{w.generic(w.operand(0), space), w.generic(w.operand(2), space)}, values...)})
}

func (w *lowering) asyncCopy() {
	w.need(w.has("shared", "shared::cta") && w.has("global"))
	size, operands := w.immediate(2), len(w.in.Operands)
	if slices.Contains(w.in.Modifiers, "L2::cache_hint") {
		operands--
	}
	read := constant(uint64(size))
	if operands > 3 {
		read = w.source(3, bits32)
		if r, is := w.register(w.operand(3).Name); is && r.Bits == 1 { // a predicate says to ignore the source
			bytes := w.temporary()
			w.emit(Instruction{Kind: Select, Dests: []Dest{bytes}, Sources: []Operand{constant(0), constant(uint64(size)), read}})
			read = inRegister(bytes.Register)
		}
	}
	w.need(size == 4 || size == 8 || size == 16)
	w.emit(Instruction{Kind: AsyncCopy, Size: size, Sources: []Operand{w.generic(w.operand(0), Shared), w.generic(w.operand(1), Global), read}})
}

func (w *lowering) bulkCopy(reduces bool) {
	tensor := w.has("tensor")
	to, _ := takeFrom(w, spaces, Generic)
	from, _ := takeFrom(w, spaces, Generic)
	in := Instruction{Kind: BulkCopy, Op: ops.TileCopy, Stores: to == Global, Sources: make([]Operand, 5)}
	w.need(to == Shared && (from == Global || from == Shared && !tensor) || to == Global && from == Shared)
	next := 3
	if tensor {
		next = 2
		w.tensorOperands(&in)
	} else {
		in.Sources[0], in.Sources[1], in.Sources[2] = w.generic(w.operand(0), to), w.generic(w.operand(1), from), w.source(2, bits32)
	}
	if in.Stores {
		w.need(w.has("bulk_group"))
	} else {
		w.need(w.has("mbarrier::complete_tx::bytes") && !reduces)
		if in.Sources[3] = w.generic(w.operand(next), Shared); w.has("multicast::cluster") {
			in.Sources[4] = w.source(next+1, bits32)
		}
	}
	if reduces { // a tensor's type is in its map, so Element holds the operator until then
		w.has("noftz")
		in.Op, in.Element = ops.TileAdd, w.take("add", "or", "and", "xor", "inc", "dec", "min", "max")
		if w.need(in.Element != ""); !tensor {
			element, t := w.takeType()
			in.Size, in.Combiner = int64(t.Bits)/8, heap.BulkCombiner(in.Element, element)
			w.need(in.Combiner != nil)
		}
	}
	w.emit(in)
}

func (w *lowering) tensorOperands(in *Instruction) {
	w.has("tile")
	w.has("cta_group::1")
	shared, tensor := w.operand(0), w.operand(1)
	if in.Stores {
		shared, tensor = tensor, shared
	}
	coordinates := tensor.Items
	if len(coordinates) == 1 && coordinates[0].Kind == parse.Vector {
		coordinates = coordinates[0].Items
	}
	in.Kind, in.Sources[0] = TensorCopy, w.generic(shared, Shared)
	const aligned = 64 // bytes, which is all that a map is sure to be
	address := w.generic(tensor, Generic)
	for offset := int64(0); offset < 8*TensorMapWords; offset += aligned {
		load := Instruction{Kind: Load, Size: 8, Offset: offset, Sources: []Operand{address}}
		for range aligned / 8 {
			word := w.temporary()
			load.Dests, in.Sources = append(load.Dests, word), append(in.Sources, inRegister(word.Register))
		}
		w.emit(load)
	}
	for _, coordinate := range coordinates {
		in.Sources = append(in.Sources, w.value(coordinate, bits32))
	}
	w.need(len(coordinates) > 0 && w.has(fmt.Sprintf("%dd", len(coordinates))))
}

func (w *lowering) warpgroup() {
	w.need(w.has("sync") && w.has("aligned"))
	switch w.take("fence", "commit_group", "wait_group", "mma_async") {
	case "commit_group":
		w.emit(Instruction{Kind: MMACommit})
	case "wait_group":
		w.need(w.immediate(0) >= 0)
		w.emit(Instruction{Kind: MMAWait, Offset: w.immediate(0)})
	case "mma_async":
		w.warpgroupMultiply()
	case "":
		w.refused = true
	}
}

// warpgroupMultiply lowers a dense wgmma. Whatever its types, it takes 32 bytes from each row of its operands.
func (w *lowering) warpgroupMultiply() {
	var columns, depth int
	_, err := fmt.Sscanf(w.takeIf(hasPrefix("m64n")), "m64n%dk%d", &columns, &depth)
	w.need(err == nil && columns > 0 && columns <= 256 && columns%8 == 0 && !slices.ContainsFunc(w.modifiers, hasPrefix("sp")))
	halves := strings.HasSuffix(Spell(w.in), "f16")
	w.ignore()
	in, transposition := Instruction{Kind: MMA}, 6
	for i, rows := range []int{64, columns} {
		if operand := w.operand(i + 1); operand.Kind != parse.Vector {
			in.Sources = append(in.Sources, w.value(operand, bits64))
			in.Tiles = append(in.Tiles, Tile{rows, halves && w.immediate(transposition) != 0})
			transposition++
		}
	}
	w.emit(in)
	for _, dest := range w.dests(w.operand(0)) {
		w.copyTo(dest, Operand{Kind: Undefined})
	}
}
