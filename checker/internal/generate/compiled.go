package generate

import (
	"fmt"

	"pgregory.net/rapid"
)

// DrawCompiled is DrawKernel with the operations of compiled kernels. Only enginetest.Compile can read its source.
func DrawCompiled(t *rapid.T, exchanges int) *Kernel { return drawKernel(t, exchanges, true) }

var compiledArrays = []string{
	`total, blur = flags("total", 2, bits = 8), flags("blur", bits = 32, init = OPAQUE)`,
	`wide, stage = buffer("wide", 4, init = [1, 2, 3, 4]), buffer("stage", 4, shared = True, init = 0)`,
	`def expect(value, wanted): check(value == wanted, "wrong value.")`,
}

func (k *Kernel) compiledExchanges() []func(*Kernel) {
	if k.g.pes > 1 {
		return []func(*Kernel){(*Kernel).accumulateRemotely}
	}
	return []func(*Kernel){
		(*Kernel).accumulate, (*Kernel).accumulate, (*Kernel).accumulate, (*Kernel).publishBlindly, (*Kernel).gather, (*Kernel).readOnly,
		(*Kernel).interleave, (*Kernel).storeTile, (*Kernel).multiply, (*Kernel).multiply, (*Kernel).reuseMbarrier,
	}
}

// update draws an update of a cell whose result is unused.
func (k *Kernel) update(cell string) string {
	g := k.g
	operands := fmt.Sprintf("%s, %s, %s, %s", cell, pick(g, "1", "1", "2", "0", "OPAQUE"), pick(g, "RELAXED", "RELAXED", "RELEASE"), pick(g, "GPU", "SYS"))
	return pick(g, "reduce(MAX, atomic_add, ", "reduce(INC, atomic_add, ", "reduce(SHIFT, atomic_add, ", "combine(MAX, atomic_add, ", "unused(atomic_add, ",
		"unused(atomic_add, ", "unused(atomic_or, ", "unused(atomic_max, ", "unused(atomic_swap, ") + operands + ")"
}

// look draws a read of flags that fails on one value.
func (k *Kernel) look(cell string) string {
	g := k.g
	read := pick(g, "atomic_load(%s)", "atomic_load(%s)", "atomic_load(%s)", "atomic_add(%s, 1)", "atomic_cas(%s, 1, 2)", "int(test(%s, GE, 1))")
	return fmt.Sprintf("check("+read+" != %s, 'saw it.')", cell, pick(g, "0", "1", "2", "3", "4", "5", "OPAQUE"))
}

// accumulate has every role update a word, which is read after a barrier or after the kernel.
func (k *Kernel) accumulate() {
	g := k.g
	cell := pick(g, "total[0]", "total[0]", "total[0]", "blur")
	if g.chance(3) {
		k.add(0, "atomic_store("+cell+", "+pick(g, "3", "3", "OPAQUE")+")", "atomic_store("+cell+", "+pick(g, "0", "1")+")")
		k.meet()
	}
	update := k.update(cell)
	for role := range k.roles {
		k.add(role, pick(g, update, update, k.update(cell), k.update(cell)))
	}
	if g.chance(2) {
		k.meet()
		k.add(g.below(len(k.roles)), k.look(cell))
	}
	k.after = append(k.after, k.look(cell))
}

// accumulateRemotely is for a kernel on each of two ranks.
func (k *Kernel) accumulateRemotely() {
	g := k.g
	for role := range k.roles {
		function, operand := pick(g, "MAX", "MAX", "INC", "SHIFT"), pick(g, "1", "2", "2", "OPAQUE")
		k.add(role, pick(g, "reduce("+function+", remote_add, total[0], "+operand+", 0)", "reduce("+function+", remote_fetch_add, total[0], "+operand+", 0)",
			"combine("+function+", remote_fetch_add, total[0], "+operand+", 0)", "remote_add(total[0], "+operand+", 0)",
			"reduce("+function+", multimem_add, total[0].multicast(), "+operand+")", k.update("total[0].on(0)")), "barrier_all()")
	}
	k.after = append(k.after, k.look("total[0]"))
}

// publishBlindly passes a cell by an update whose result is unused.
func (k *Kernel) publishBlindly() {
	giver, taker := k.pair()
	k.add(giver, "write(mine(3), 1)", pick(k.g, "unused(atomic_add", "unused(atomic_or", "unused(atomic_swap", "reduce(MAX, atomic_add")+", total[1], 1, RELEASE, GPU)")
	k.add(taker, "while atomic_load(total[1], ACQUIRE, GPU) == 0: pass", "read(mine(3))")
}

// gather passes values, and perhaps a cell, among some threads of a block.
func (k *Kernel) gather() {
	g := k.g
	calls := pick(g, []string{"warp_gather(%d)"}, []string{"block_gather(%d)", "block_gather(%d)", "block_sync() or [%d]"},
		[]string{fmt.Sprintf("named_gather(%d, %%d)", k.threads), fmt.Sprintf("named_arrive(0, %d) or [%%d]", k.threads)})
	k.add(0, "write(spare[1], 1)")
	for role := range k.roles {
		k.add(role, fmt.Sprintf("check(sum("+pick(g, calls...)+") != %d, 'gathered it.')", 1+role, g.below(12)))
	}
	k.add(min(1, k.threads-1), "read(spare[1])")
}

// readOnly reads what only the host writes, or another kernel after this one.
func (k *Kernel) readOnly() {
	reader, other := k.pair()
	k.add(reader, "expect(read_only(wide[0:2]), [1, 2])")
	k.meet()
	k.add(other, pick(k.g, "read(wide[1])", "write(wide[2], 1)"))
	k.after = append(k.after, pick(k.g, "write(wide[0], 1)", "launch(lambda: write(wide[0], 1)); launch(lambda: dependency_sync() or read_only(wide), early = True)"))
}

// interleave loads two tiles that share their hulls.
func (k *Kernel) interleave() {
	producer, consumer := k.pair()
	bar := k.newBar(1)
	to, stage := k.with(consumer, bar), k.with(consumer, "stage")
	k.add(producer, "mbarrier_arrive("+to+", tx = 3, scope = CLUSTER)", pick(k.g, "tile_copy", "paying_copy")+"(EVENS, "+stage+", wide, "+to+", 1)",
		pick(k.g, "tile_copy(ODDS, ", "paying_copy(GIVEN, ")+stage+", wide, "+to+", 2)")
	k.add(consumer, "mbarrier_wait("+bar+", 0, ACQUIRE, CLUSTER)", "expect(read_all(stage), [1, 2, 3, 4])")
}

// storeTile sends a tile out, and may return before it has been read.
func (k *Kernel) storeTile() {
	g := k.g
	role := g.below(len(k.roles))
	k.add(role, "write(spare[0], "+pick(g, "2", "OPAQUE")+")", "proxy_fence(SHARED)",
		pick(g, "tile_copy(CROSSED, data[block_id() * 2:][:2], spare)", "tile_add(CROSSED, total, spare)", "tile_add(FIRST, total, spare, "+pick(g, "MAX", "SHIFT")+")"))
	k.add(role, pick(g, nil, []string{"bulk_commit()", "bulk_wait(0)"})...)
	k.after = append(k.after, k.look("total[0]"))
}

// multiply has the first block's threads read a stage as a warpgroup, and one of them fill it again.
func (k *Kernel) multiply() {
	g := k.g
	filler := g.below(k.threads)
	if g.chance(2) {
		k.add(filler, "async_tile_copy(PADDED, spare, source)", "async_commit()", "async_wait(0)", pick(g, "pass", "proxy_fence(SHARED)"))
		k.meet()
	}
	for role := range k.threads {
		k.add(role, "mma_read(spare)", fmt.Sprintf("mma_meet(0, %d)", k.threads))
	}
	full, empty, refiller := k.newBar(1), k.newBar(1), g.below(k.threads)
	k.add(filler, "proxy_fence(SHARED)", "mbarrier_arrive("+empty+")")
	k.add(refiller, "mbarrier_wait("+empty+", 0)", "mbarrier_arrive("+full+", tx = 1)", "tile_copy(FIRST, spare, source, "+full+")", "mbarrier_wait("+full+", 0)")
}

// reuseMbarrier takes an mbarrier through two lives.
func (k *Kernel) reuseMbarrier() {
	g := k.g
	bar := fmt.Sprintf("reused%d", len(k.arrays))
	k.arrays = append(k.arrays, fmt.Sprintf("%s = mbarriers(%[1]q)", bar))
	for range pick(g, 1, 2) {
		owner, copies := g.below(k.threads), g.chance(3)
		k.add(owner, fmt.Sprintf("mbarrier_init(%s, %d)", bar, k.threads))
		k.meet()
		if copies {
			k.add(owner, "mbarrier_expect_tx("+bar+", 1)", "tile_copy(FIRST, tile, source, "+bar+")")
		}
		for role := range k.threads {
			k.add(role, pick(g, "mbarrier_wait("+bar+", arrive_for_parity("+bar+"))", "expect(arrive_for_parity("+bar+"), 0)", "arrive_and_drop("+bar+")"))
		}
		k.meet()
		k.add(owner, "invalidate("+bar+")")
		k.meet()
	}
}

// compiledStray draws a call that belongs to no exchange.
func (k *Kernel) compiledStray() string {
	g := k.g
	cell, plain := pick(g, "total[0]", "total[0]", "total[1]", "blur"), pick(g, "wide[0]", "wide[1]", "spare[0]", "stage[1]")
	bar := "lone"
	if len(k.bars) > 0 {
		bar = fmt.Sprintf("bar%d", g.below(len(k.bars)))
	}
	return pick(g, k.update(cell), k.update(cell), k.look(cell), k.look(cell), "atomic_load("+cell+")", "atomic_store("+cell+", "+pick(g, "0", "2", "OPAQUE")+")",
		"read("+plain+")", "write("+plain+", 2)", "read_only("+pick(g, "wide", "data")+")", "mma_read(spare)", "mma_holds(spare, 1)", "read(spare[0])",
		fmt.Sprintf("mma_meet(1, %d)", 1+g.below(k.threads)), "async_tile_copy(ODDS, stage, wide)", "tile_copy(EVENS, wide, stage)",
		"expect(arrive_for_parity("+bar+"), "+pick(g, "0", "1")+")", "invalidate("+bar+")", "arrive_and_drop("+bar+")", "paying_copy(FIRST, stage, wide, "+bar+")")
}

// asCompiled is the first line by which enginetest.Compile knows such a spec. Without it the spec would not load.
const asCompiled = "# as compiled"
