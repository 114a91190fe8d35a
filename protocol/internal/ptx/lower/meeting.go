package lower

import (
	"strings"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// This file lowers barriers, and the instructions in which a warp's lanes meet (X7).

const allLanes = 1<<32 - 1

func (w *lowering) barrier() {
	w.has("aligned")
	w.has("cta")
	switch {
	case w.has("warp"):
		w.need(w.has("sync"))
		w.meet(Sync, nil, w.source(0, bits32))
		return
	case w.has("cluster"):
		w.clusterBarrier()
		return
	}
	in, operands := Instruction{Kind: Barrier, Sources: []Operand{{}, {}}}, w.in.Operands
	switch w.take("sync", "arrive", "red") {
	case "arrive":
		in.Mode = Arrive
		w.need(len(operands) == 2)
	case "red":
		in.Mode, _ = takeFrom(w, map[string]Mode{"and": All, "or": Any, "popc": Count}, Sync)
		if w.takeType(); !w.need(in.Mode != Sync && len(operands) >= 3) {
			return
		}
		in.Dests, in.Sources = []Dest{w.dest(operands[0])}, append(in.Sources, w.source(len(operands)-1, predicate))
		operands = operands[1 : len(operands)-1]
	case "":
		w.refused = true
	}
	if !w.need(len(operands) == 1 || len(operands) == 2) {
		return
	}
	for i, o := range operands {
		in.Sources[i] = w.value(o, bits32)
	}
	w.NumbersBarriers = w.NumbersBarriers || len(operands) == 1 && in.Sources[0] != constant(0)
	w.emit(in)
}

func (w *lowering) clusterBarrier() {
	in := Instruction{Kind: Order, Op: ops.ClusterWait}
	if w.has("arrive") {
		in.Op, in.Order = ops.ClusterArrive, protocol.Release
		if w.has("release"); w.has("relaxed") {
			in.Order = protocol.Relaxed
		}
	} else {
		w.has("acquire")
		w.need(w.has("wait"))
	}
	w.emit(in)
}

func (w *lowering) meet(mode Mode, dests []Dest, mask Operand, sources ...Operand) {
	w.emit(Instruction{Kind: Meet, Mode: mode, Group: Warp, Dests: dests, Sources: append([]Operand{mask}, sources...)})
}

// mode takes what a meeting computes, with the .sync that all of them have since Volta.
func (w *lowering) mode(modes map[string]Mode) Mode {
	mode, given := takeFrom(w, modes, Sync)
	w.need(given && w.has("sync"))
	w.takeType()
	return mode
}

func (w *lowering) shuffle() {
	mode := w.mode(map[string]Mode{"up": ShuffleUp, "down": ShuffleDown, "bfly": ShuffleXor, "idx": ShuffleIndex})
	w.meet(mode, w.pair(w.operand(0)), w.source(4, bits32), w.source(1, bits32), w.source(2, bits32), w.source(3, bits32))
}

func (w *lowering) vote() {
	mode := w.mode(map[string]Mode{"all": All, "any": Any, "uni": Uniform, "ballot": Ballot})
	w.meet(mode, w.pair(w.operand(0)), w.source(2, bits32), w.source(1, predicate))
}

func (w *lowering) match() {
	w.meet(w.mode(map[string]Mode{"any": MatchAny, "all": MatchAll}), w.pair(w.operand(0)), w.source(2, bits32), w.source(1, bits64))
}

func (w *lowering) reduce() {
	element, _ := w.takeType()
	combiner := heap.Combiner(w.take("add", "min", "max", "and", "or", "xor"), element)
	w.need(w.has("sync") && combiner != nil && element != "f32")
	w.meet(Reduce, w.pair(w.operand(0)), w.source(2, bits32), w.source(1, bits32))
	w.f.Code[len(w.f.Code)-1].Combiner = combiner
}

func (w *lowering) elect() {
	w.need(w.has("sync"))
	w.meet(Elect, w.pair(w.operand(0)), w.source(1, bits32))
}

func hasPrefix(prefix string) func(string) bool {
	return func(name string) bool { return strings.HasPrefix(name, prefix) }
}
