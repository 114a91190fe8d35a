package lower

import (
	"fmt"
	"slices"
)

// This file lowers the warp-wide matrix instructions (X7).

// multiply lowers mma, which works on registers alone. Whatever its shape and types, its results are opaque (X6).
func (w *lowering) multiply() {
	w.need(w.has("sync"))
	w.ignore()
	w.meet(Converge, nil, constant(allLanes))
	for _, dest := range w.dests(w.operand(0)) {
		w.copyTo(dest, Operand{Kind: Undefined})
	}
}

// matrix lowers ldmatrix and stmatrix. The lanes meet to learn the rows' addresses, each moves its own part, and they meet again.
func (w *lowering) matrix() {
	loads, transposed := w.in.Opcode == "ldmatrix", w.has("trans")
	count, given := takeFrom(w, map[string]int{"x1": 1, "x2": 2, "x4": 4}, 0)
	space, _ := takeFrom(w, spaces, Generic)
	w.need(given && w.has("sync") && w.has("aligned") && w.has("m8n8") && w.has("b16"))
	var dests []Dest
	var values []Operand
	var row Operand
	if loads {
		dests, row = w.dests(w.operand(0)), w.generic(w.operand(1), space)
	} else {
		row, values = w.generic(w.operand(0), space), w.values(w.operand(1), bits32)
	}
	if !w.need(len(dests)+len(values) == count) {
		return
	}
	mode, parts := MatrixRows, 1
	if transposed {
		mode, parts = MatrixColumns, 2
	}
	var addresses []Dest
	for range count * parts {
		addresses = append(addresses, w.temporary())
	}
	w.meet(mode, addresses, constant(allLanes), row)
	size := int64(4 / parts)
	for matrix := range count {
		var loaded []Operand
		for part, address := range addresses[matrix*parts : (matrix+1)*parts] {
			at, half := inRegister(address.Register), w.temporary()
			if loaded = append(loaded, inRegister(half.Register)); loads {
				w.emit(Instruction{Kind: Load, Size: size, Dests: []Dest{half}, Sources: []Operand{at}})
				continue
			}
			w.extract(half, values[matrix], int64(part)*size, size, false)
			w.emit(Instruction{Kind: Store, Size: size, Sources: []Operand{at, inRegister(half.Register)}})
		}
		if loads {
			w.copyTo(dests[matrix], w.pack(loaded, size))
		}
	}
	w.meet(Converge, nil, constant(allLanes))
}

// transpose lowers movmatrix. Each lane takes one half from each of two lanes.
func (w *lowering) transpose() {
	w.need(w.has("sync") && w.has("aligned") && w.has("m8n8") && w.has("trans") && w.has("b16"))
	own, upper := Operand{Kind: OfThread, Index: int32(LaneID)}, w.temporary()
	w.apply(upper, func(lane, _, _, _ uint64) uint64 { return lane / 4 % 2 }, own)
	var halves []Operand
	for column := range uint64(2) {
		source, word, low, high := w.temporary(), w.temporary(), w.temporary(), w.temporary()
		w.apply(source, func(lane, _, _, _ uint64) uint64 { return 4*(2*(lane%4)+column) + lane/8 }, own)
		w.meet(ShuffleIndex, []Dest{word}, constant(allLanes), w.source(1, bits32), inRegister(source.Register), constant(31))
		w.extract(low, inRegister(word.Register), 0, 2, false)
		w.extract(high, inRegister(word.Register), 2, 2, false)
		w.emit(Instruction{Kind: Select, Dests: []Dest{word}, Sources: operandsOf([]Register{high.Register, low.Register, upper.Register})})
		halves = append(halves, inRegister(word.Register))
	}
	w.copyTo(w.dest(w.operand(0)), w.pack(halves, 2))
}

var fragmentBits = map[string]uint64{"b1": 1, "s4": 4, "u4": 4, "s8": 8, "u8": 8, "f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "s32": 32, "f64": 64}

// fragment lowers wmma. The manual does not say which lane has which element, so the lanes meet, each moves its share of the
// matrix's words, and they meet again. What they move is opaque (X6).
func (w *lowering) fragment() {
	if w.has("mma") {
		w.multiply()
		return
	}
	loads := w.has("load")
	var m, n, k uint64
	_, err := fmt.Sscanf(w.takeIf(hasPrefix("m")), "m%dn%dk%d", &m, &n, &k)
	shape := map[string][2]uint64{"a": {m, k}, "b": {k, n}, "c": {m, n}, "d": {m, n}}[w.take("a", "b", "c", "d")]
	if w.has("aligned"); !w.has("row") && w.need(w.has("col")) {
		slices.Reverse(shape[:])
	}
	space, _ := takeFrom(w, spaces, Generic)
	bits, _ := takeFrom(w, fragmentBits, 0)
	lines, perLine := shape[0], shape[1]*bits/32
	if !w.need(err == nil && max(m, n, k) <= 256 && perLine > 0 && lines*perLine%32 == 0 && w.has("sync") && (loads || w.has("store"))) {
		return
	}
	at, stride := 0, constant(shape[1])
	if loads {
		at = 1
	}
	if len(w.in.Operands) > 2 {
		stride = w.source(2, bits32)
	}
	first := w.generic(w.operand(at), space)
	w.meet(Converge, nil, constant(allLanes))
	for turn := range lines * perLine / 32 {
		address := w.temporary()
		w.apply(address, func(first, stride, lane, _ uint64) uint64 {
			word := 32*turn + lane
			return first + word/perLine*(uint64(uint32(stride))*bits/8) + word%perLine*4
		}, first, stride, Operand{Kind: OfThread, Index: int32(LaneID)})
		if loads {
			w.emit(Instruction{Kind: Load, Size: 4, Dests: []Dest{{None, 32}}, Sources: []Operand{inRegister(address.Register)}})
		} else {
			w.emit(Instruction{Kind: Store, Size: 4, Sources: []Operand{inRegister(address.Register), {Kind: Undefined}}})
		}
	}
	if w.meet(Converge, nil, constant(allLanes)); loads {
		for _, dest := range w.dests(w.operand(0)) {
			w.copyTo(dest, Operand{Kind: Undefined})
		}
	}
}
