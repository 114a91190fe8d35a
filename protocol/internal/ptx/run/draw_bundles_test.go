package run_test

import (
	"fmt"
	"math/rand/v2"

	"github.com/fencepost/fencepost/protocol"
)

// drawForBundles makes a kernel in which each thread of one block signals its twin in the other. Many of its pieces are
// right in lockstep, and wrong only where the threads of a block get ahead of each other, or read different writes.
func drawForBundles(seed uint64, threads ...int) subject {
	d := &drawing{Rand: rand.New(rand.NewPCG(seed, 1))}
	d.blocks, d.threads, d.memory, d.smallBundles = 2, threads[d.IntN(len(threads))], protocol.Memory(d.IntN(3)), true
	pieces := []func(){d.sendEach, d.sendEach, d.sendEach, d.sendAndReuse, d.sendAndReuse, d.glimpse, d.glimpse, d.sendLines, d.sendLines, d.overtake}
	for i := range 1 + d.IntN(3)/2 {
		d.pieces++
		if i > 0 && d.IntN(3) == 0 {
			[]func(){d.exchange, d.exchangeInWarp, d.ownWork, d.leave, d.vote, d.stage}[d.IntN(6)]()
		} else {
			pieces[d.IntN(len(pieces))]()
		}
	}
	d.body = d.text.String()
	return d.subject
}

func (d *drawing) inBlock(block int, code func()) { d.when(fmt.Sprintf("eq %%b, %d", block), code) }

// word makes %a0 the address of one in a row of this piece's part of a tensor, whichever block asks.
func (d *drawing) word(tensor string, row, bytes int, index string) {
	d.emit("%s mad.wide.u32 %%a0, %%r0, %d, %s; add.u64 %%a0, %%a0, %d;", index, bytes, tensor, 4096*d.pieces+1024*row)
}

const mirrored = "sub.u32 %r0, %n, %t; sub.u32 %r0, %r0, 1;"

func (d *drawing) mostlyOwn() string { return d.pick(own, own, own, mirrored, d.neighbour()) }

func (d *drawing) ownWord() string {
	if d.IntN(25) == 0 {
		return d.neighbour()
	}
	return own
}

// meeting may have the threads of a block meet, in a way that passes on what they know or in one that does not.
func (d *drawing) meeting() {
	d.emit("%s", d.pick("", "", "", "bar.sync 0;", "bar.sync 0;", "bar.warp.sync -1;", "shfl.sync.idx.b32 %r3, %t, 0, 31, -1;", d.barrier()))
}

func (d *drawing) signal(row int, value string) {
	d.word("%flag", row, 4, d.ownWord())
	order := d.pick("release", "relaxed")
	if order == "relaxed" {
		d.needed("fence.acq_rel.gpu;")
	}
	d.emit("st.%s.%s.u32 [%%a0], %s;", order, d.pick("gpu", "gpu", "gpu", "gpu", "gpu", "sys", "sys", "sys", "sys", "cta"), value)
}

// await leaves in %r4 the first value that is not 0. A meeting may come before the fence that acquires it, or after.
func (d *drawing) await(row int) {
	loop, order := d.label(), d.pick("acquire", "relaxed")
	d.word("%flag", row, 4, d.ownWord())
	vote := d.pick("", "", "", "vote.sync.any.pred %p4, %p4, -1;", "bar.red.or.pred %p4, 0, %p4;")
	d.emit("%s: ld.%s.gpu.u32 %%r4, [%%a0]; setp.eq.u32 %%p4, %%r4, 0; %s @%%p4 bra %[1]s;", loop, order, vote)
	if d.meeting(); order == "relaxed" {
		d.needed("fence.acq_rel.gpu;")
		d.meeting()
	}
}

func (d *drawing) data(access, index string) {
	d.word("%data", 0, 4, index)
	d.emit("%s", access)
}

const storeData, loadData = "st.u32 [%a0], %sum;", "ld.u32 %r2, [%a0]; add.u32 %sum, %sum, %r2;"

func (d *drawing) sendEach() {
	d.inBlock(0, func() {
		d.data(storeData, d.pick(own, own, mirrored))
		d.meeting()
		d.signal(0, d.pick("1", "%sum"))
	})
	d.inBlock(1, func() {
		d.await(0)
		d.data(d.pick(loadData, loadData, storeData), d.mostlyOwn())
		if d.IntN(3) == 0 {
			d.word("%flag", 0, 4, d.mostlyOwn())
			d.emit("%s", d.pick("st.u32 [%a0], 0;", "ld.u32 %r2, [%a0];"))
		}
	})
}

// sendAndReuse has one block read, and say so, and the other then overwrite.
func (d *drawing) sendAndReuse() {
	d.inBlock(1, func() {
		for range 1 + d.IntN(2) {
			d.data(loadData, d.mostlyOwn())
		}
		d.meeting()
		d.signal(1, "1")
	})
	d.inBlock(0, func() {
		d.await(1)
		d.data(storeData, d.pick(own, own, mirrored))
	})
}

// glimpse has each thread load a word that may hold 0 or 1, and do something that comes to the same if they all see the same.
func (d *drawing) glimpse() {
	index := d.pick(own, own, "mov.u32 %r0, 0;")
	d.inBlock(0, func() {
		d.word("%flag", 2, 4, index)
		d.emit("setp.eq.u32 %%p2, %%r0, %%t; @%%p2 st.relaxed.gpu.u32 [%%a0], 1;")
	})
	d.inBlock(1, func() {
		d.word("%flag", 2, 4, index)
		if d.IntN(3) == 0 {
			d.emit("%s: ld.relaxed.gpu.u32 %%r4, [%%a0]; setp.eq.u32 %%p4, %%r4, 0; @%%p4 bra %[1]s;", d.label())
		} else {
			d.emit("ld.relaxed.gpu.u32 %%r4, [%%a0];")
		}
		d.emit("xor.b32 %%r5, %%r4, %%t; and.b32 %%r5, %%r5, 1; setp.eq.u32 %%p5, %%r5, 1;")
		switch d.IntN(5) {
		case 0:
			d.emit("shfl.sync.idx.b32 %%r6, %%r4, 0, 31, -1; setp.ne.u32 %%p6, %%r6, %%r4; @%%p6 trap;")
		case 1:
			d.emit("bar.red.popc.u32 %%r6, 0, %%p5; setp.eq.u32 %%p6, %%r6, 0; @%%p6 trap;")
		case 2:
			d.data("st.u32 [%a0], 7;", "xor.b32 %r0, %t, %r4;")
		case 3:
			d.emit("vote.sync.uni.pred %%p6, %%p5, -1; @%%p6 trap;")
		default:
			d.data(d.pick(storeData, "st.u32 [%a0], %r4;"), own)
		}
	})
}

// sendLines sends values beside their stamps, which under ptx may tear.
func (d *drawing) sendLines() {
	forms := [][3]string{
		{"v4.u32", "{%sum, %r7, %t, %r7}", "{%r2, %r4, %r3, %r5}"}, {"v2.u32", "{%sum, %r7}", "{%r2, %r4}"}, {"u64", "%a1", "%a2"},
	}
	which := d.IntN(len(forms))
	form, bytes := forms[which], [...]int{16, 8, 8}[which]
	d.emit("mov.u32 %%r7, 1; add.u32 %%r8, %%t, 1; mov.b64 %%a1, {%%r8, %%r7};")
	d.inBlock(0, func() {
		d.word("%flag", 3, bytes, d.ownWord())
		d.emit("mov.u32 %%sum, %%r8;")
		d.needed(fmt.Sprintf("st.volatile.%s [%%a0], %s;", form[0], form[1]))
		if d.IntN(6) == 0 {
			d.emit("mov.u32 %%r7, 2; st.volatile.%s [%%a0], %s;", form[0], form[1])
		}
	})
	d.inBlock(1, func() {
		loop := d.label()
		d.word("%flag", 3, bytes, d.ownWord())
		d.emit("%s: ld.volatile.%s %s, [%%a0];", loop, form[0], form[2])
		if which == 2 {
			d.emit("mov.b64 {%%r2, %%r4}, %%a2;")
		}
		d.emit("setp.ne.u32 %%p4, %%r4, 1; @%%p4 bra %s; setp.ne.u32 %%p4, %%r2, %%r8; @%%p4 trap;", loop)
	})
}

// overtake has a store go ahead of a load, whose value some threads use at once, and some only later (F12).
func (d *drawing) overtake() {
	d.inBlock(0, func() {
		d.word("%flag", 0, 4, own)
		d.emit("ld.relaxed.gpu.u32 %%r6, [%%a0]; setp.%s.u32 %%p6, %%t, 0; selp.b32 %%r5, %%r6, 0, %%p6; add.u32 %%r5, %%r5, 1;", d.pick("eq", "ge"))
		d.word("%flag", 1, 4, own)
		d.emit("st.%s.gpu.u32 [%%a0], %%r5; setp.ne.u32 %%p6, %%r6, 0; @%%p6 trap;", d.pick("relaxed", "relaxed", "release"))
	})
	d.inBlock(1, func() {
		d.await(1)
		d.signal(0, "1")
	})
}
