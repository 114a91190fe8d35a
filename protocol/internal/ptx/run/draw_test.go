package run_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/fencepost/fencepost/protocol"
)

// drawing makes a kernel from pieces that are right, and then gets some detail of a few of them wrong.
type drawing struct {
	*rand.Rand
	subject
	text           strings.Builder
	labels, pieces int
}

func draw(seed uint64, threads ...int) subject {
	d := &drawing{Rand: rand.New(rand.NewPCG(seed, 0))}
	d.blocks, d.threads, d.memory = 1+d.IntN(2), threads[d.IntN(len(threads))], protocol.Memory(d.IntN(3))
	pieces := []func(){
		d.exchange, d.exchange, d.exchangeInWarp, d.meetInParts, d.handOver, d.stage, d.message, d.message, d.ownWork, d.rows, d.vote, d.count, d.leave, d.reuse,
	}
	for range 1 + d.IntN(3) {
		d.pieces++
		pieces[d.IntN(len(pieces))]()
	}
	if d.IntN(3) == 0 {
		d.emit("rem.u32 %%r1, %%sum, 23; setp.eq.u32 %%p1, %%r1, %d; @%%p1 trap;", d.IntN(23))
	}
	d.body = d.text.String()
	return d.subject
}

func (d *drawing) emit(format string, args ...any) { fmt.Fprintf(&d.text, format+"\n", args...) }

func (d *drawing) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

func (d *drawing) slips() bool { return d.IntN(9) == 0 }

func (d *drawing) label() string {
	d.labels++
	return fmt.Sprint("L", d.labels)
}

// when runs some code in the threads of which a comparison holds.
func (d *drawing) when(comparison string, code func()) {
	end := d.label()
	d.emit("setp.%s; @!%%p0 bra %s;", strings.Replace(comparison, " ", ".u32 %p0, ", 1), end)
	code()
	d.emit("%s:", end)
}

func (d *drawing) someThreads() string {
	return fmt.Sprintf("%s %%t, %d", d.pick("eq", "ne", "lt", "ge"), d.IntN(d.threads))
}

// needed emits an instruction that a piece needs, or slips and leaves it out for some threads or all.
func (d *drawing) needed(instruction string) {
	switch {
	case !d.slips():
		d.emit("%s", instruction)
	case d.IntN(2) == 0:
		d.when(d.someThreads(), func() { d.emit("%s", instruction) })
	}
}

// address makes %a0 that of a word in this piece's part of some memory. The index goes from %t to %r0.
func (d *drawing) address(memory, index string) {
	d.emit("%s add.u32 %%r0, %%r0, %d; mad.wide.u32 %%a0, %%r0, 4, %s;", index, 512*d.pieces, memory)
	if memory == "%data" {
		d.emit("mad.wide.u32 %%a0, %%b, 512, %%a0;")
	}
}

const own = "mov.u32 %r0, %t;"

func (d *drawing) neighbour() string {
	return d.pick("add.u32 %r0, %t, 1; rem.u32 %r0, %r0, %n;", "xor.b32 %r0, %t, 1; rem.u32 %r0, %r0, %n;", "shr.u32 %r0, %t, 1;", "mov.u32 %r0, 0;",
		"sub.u32 %r0, %n, %t; sub.u32 %r0, %r0, 1;")
}

func (d *drawing) store(memory string) {
	index := own
	if d.IntN(30) == 0 {
		index = d.neighbour()
	}
	d.address(memory, index)
	d.emit("st.u32 [%%a0], %%sum;")
}

func (d *drawing) load(memory, index string) {
	d.address(memory, index)
	d.emit("%s; mad.lo.u32 %%sum, %%sum, 3, %%r2;", d.pick("ld.u32 %r2, [%a0]", "ld.u32 %r2, [%a0]", "ld.u8 %r2, [%a0]", "ld.volatile.u32 %r2, [%a0]"))
}

func (d *drawing) barrier() string {
	return d.pick("bar.sync 0;", "bar.sync 0;", fmt.Sprintf("bar.sync 1, %d;", d.threads), "setp.eq.u32 %p2, %t, 1; bar.red.popc.u32 %r3, 0, %p2; add.u32 %sum, %sum, %r3;",
		"barrier.cluster.arrive; barrier.cluster.wait;")
}

// exchange has each thread read what another wrote, perhaps in a loop.
func (d *drawing) exchange() {
	memory, loop := d.pick("%data", "%tile"), d.label()
	d.emit("mov.u32 %%r9, 0; %s:", loop)
	d.store(memory)
	d.needed(d.barrier())
	d.load(memory, d.neighbour())
	if d.IntN(3) == 0 {
		d.needed(d.barrier())
		d.emit("add.u32 %%r9, %%r9, 1; setp.lt.u32 %%p9, %%r9, 2; @%%p9 bra %s;", loop)
	}
}

func (d *drawing) exchangeInWarp() {
	memory := d.pick("%data", "%tile")
	d.store(memory)
	d.needed(d.pick("bar.warp.sync -1;", "bar.warp.sync -1;", "shfl.sync.bfly.b32 %r3, %sum, 0, 31, -1; add.u32 %sum, %sum, %r3;",
		"and.b32 %r3, %t, 30; shl.b32 %r3, 3, %r3; bar.warp.sync %r3;"))
	index := "xor.b32 %r0, %t, 1; sub.u32 %r1, %n, 1; min.u32 %r0, %r0, %r1;"
	if d.IntN(2) == 0 {
		index = d.neighbour()
	}
	d.load(memory, index)
}

// meetInParts has the low and the high lanes of each warp meet, each with a mask that has them and may have more.
func (d *drawing) meetInParts() {
	lanes := min(d.threads, 32)
	bound := 1 + d.IntN(lanes-1)
	masks := [2]uint32{1<<bound - 1, ^uint32(1<<bound - 1)}
	for i := range masks {
		masks[i] |= [...]uint32{0, 0, 1 << d.IntN(lanes), 1<<32 - 1}[d.IntN(4)]
	}
	d.store("%data")
	d.emit("setp.lt.u32 %%p2, %%laneid, %d;", bound)
	if meeting := d.pick("bar.warp.sync", "vote.sync.ballot.b32 %r3, %p2,"); d.IntN(2) == 0 {
		d.emit("mov.u32 %%r3, 0; @%%p2 %s %d; @!%%p2 %[1]s %[3]d;", meeting, masks[0], masks[1])
	} else {
		d.emit("mov.u32 %%r3, 0; selp.b32 %%r4, %d, %d, %%p2; %s %%r4;", masks[0], masks[1], meeting)
	}
	d.emit("add.u32 %%sum, %%sum, %%r3;")
	d.load("%data", d.pick(own, own, d.neighbour()))
}

// handOver has some threads produce and others consume, at a barrier with a count.
func (d *drawing) handOver() {
	producers, count := 1+d.IntN(d.threads-1), d.threads
	if d.slips() {
		count--
	}
	d.when(fmt.Sprintf("lt %%t, %d", producers), func() {
		d.store("%data")
		d.needed(fmt.Sprintf("bar.%s %d, %d;", d.pick("arrive", "sync"), 1+d.pieces, count))
	})
	d.when(fmt.Sprintf("ge %%t, %d", producers), func() {
		d.needed(fmt.Sprintf("bar.sync %d, %d;", 1+d.pieces, count))
		d.load("%data", d.neighbour())
	})
}

// stage copies through cp.async.
func (d *drawing) stage() {
	d.store("%data")
	d.emit("mov.u64 %%a1, %%a0;")
	d.address("%tile", own)
	d.emit("cvta.to.shared.u64 %%a0, %%a0; cp.async.ca.shared.global [%%a0], [%%a1], 4; cp.async.commit_group;")
	steps := []string{"cp.async.wait_group 0;", "bar.sync 0;"}
	if d.slips() {
		steps[0], steps[1] = steps[1], steps[0]
	}
	d.needed(steps[0])
	d.needed(steps[1])
	d.load("%tile", d.neighbour())
}

// message has block 0 send to the last block, which may be the same.
func (d *drawing) message() {
	flag := fmt.Sprintf("[%%flag+%d]", 4*d.pieces)
	d.when("eq %b, 0", func() {
		d.store("%data")
		d.needed("bar.sync 0;")
		d.when(fmt.Sprintf("eq %%t, %d", d.IntN(d.threads)), func() {
			d.needed("fence.acq_rel.gpu;")
			d.needed(d.pick("st.relaxed.gpu.u32 "+flag+", 1;", "red.relaxed.gpu.add.u32 "+flag+", 1;"))
			if d.IntN(12) == 0 {
				d.emit("st.relaxed.gpu.u32 %s, 2;", flag)
			}
		})
	})
	d.when(fmt.Sprintf("eq %%b, %d", d.blocks-1), func() {
		d.wait(flag)
		d.emit("%s add.u32 %%r0, %%r0, %d; mad.wide.u32 %%a0, %%r0, 4, %%data; ld.u32 %%r2, [%%a0]; add.u32 %%sum, %%sum, %%r2;", d.neighbour(), 512*d.pieces)
		if d.IntN(2) == 0 { // the flag is written again, with or without waiting for the others
			d.emit("%s", d.pick("bar.sync 0;", ""))
			d.when(fmt.Sprintf("eq %%t, %d", d.IntN(d.threads)), func() { d.emit("st.u32 %s, %d;", flag, d.IntN(2)) })
		}
	})
}

// wait is each thread's own loop, which may read data or fence too, one thread's and then a barrier, or either kind of loop of the whole block.
func (d *drawing) wait(flag string) {
	loop, poller, order, wanted := d.label(), fmt.Sprintf("eq %%t, %d", d.IntN(d.threads)), "acquire", "1"
	if d.slips() {
		order = "relaxed"
	}
	if d.slips() {
		poller = d.someThreads()
	}
	if d.IntN(12) == 0 { // the threads wait for different values
		wanted = "%r8"
		d.emit("and.b32 %%r8, %%t, 1;")
	}
	poll := d.pick("ld."+order+".gpu.u32 %r4, "+flag+";", "ld."+order+".gpu.u32 %r4, "+flag+";", "atom."+order+".gpu.cas.b32 %r4, "+flag+", 1, 1;")
	spin := func() { d.emit("%s: %s setp.ne.u32 %%p4, %%r4, %s; @%%p4 bra %[1]s;", loop, poll, wanted) }
	switch d.IntN(6) {
	case 0:
		spin()
	case 5: // the fence comes in every lap after the poll, or only in those that fail
		fence := d.pick("fence.acq_rel.gpu;", "fence.sc.gpu;", "@%p4 fence.acq_rel.gpu;")
		poll = d.pick(poll, strings.Replace(poll, "acquire", "relaxed", 1))
		d.emit("%s: %s setp.ne.u32 %%p4, %%r4, %s; %s @%%p4 bra %[1]s;", loop, poll, wanted, fence)
	case 4: // a lap that fails reads data, which any piece may write
		done := d.label()
		d.emit("%s: %s setp.eq.u32 %%p4, %%r4, %s; @%%p4 bra %s;", loop, poll, wanted, done)
		d.emit("ld.u32 %%r5, [%%data+%d]; setp.eq.u32 %%p4, %%r5, 77; @%%p4 trap; bra %s; %s:", 2048*d.IntN(4)+512*d.IntN(2), loop, done)
	case 1:
		d.when(poller, spin)
		d.needed("bar.sync 0;")
	case 2:
		d.emit("mov.pred %%p5, 0; %s:", loop)
		d.when(poller, func() { d.emit("%s setp.eq.u32 %%p5, %%r4, %s;", poll, wanted) })
		d.emit("bar.red.or.pred %%p6, 0, %%p5; @!%%p6 bra %s;", loop)
	default:
		d.emit("setp.%s; %s:", strings.Replace(poller, " ", ".u32 %p5, ", 1), loop)
		d.needed("bar.sync 0;")
		d.emit("mov.u32 %%r4, 0; @%%p5 %s @%%p5 st.shared.u32 [tile], %%r4; bar.sync 0;", poll)
		d.emit("ld.shared.u32 %%r5, [tile]; setp.ne.u32 %%p6, %%r5, %s; @%%p6 bra %s;", wanted, loop)
	}
}

// ownWork is a loop whose length differs between the threads.
func (d *drawing) ownWork() {
	loop := d.label()
	d.emit("rem.u32 %%r9, %%t, 3; %s:", loop)
	d.when(d.someThreads(), func() { d.store("%data") })
	d.load("%data", own)
	d.emit("setp.ne.u32 %%p9, %%r9, 0; sub.u32 %%r9, %%r9, 1; @%%p9 bra %s;", loop)
}

// rows has each thread work along a row of its own, and sometimes into the next.
func (d *drawing) rows() {
	memory, length := d.pick("%data", "%tile"), 2+d.IntN(2)
	for pass := range 2 {
		first, count := 0, length
		if d.IntN(5) == 0 {
			first, count = d.IntN(2), count+d.IntN(2)
		}
		for column := first; column < first+count; column++ {
			index := fmt.Sprintf("mad.lo.u32 %%r0, %%t, %d, %d; rem.u32 %%r0, %%r0, 128;", length, column)
			if pass == 1 && d.IntN(2) == 0 {
				d.load(memory, index)
				continue
			}
			d.address(memory, index)
			d.emit("st.u32 [%%a0], %%sum; %s", d.pick("", "", "", "bar.warp.sync -1;"))
		}
	}
}

func (d *drawing) vote() {
	d.emit("setp.%s.u32 %%p2, %%t, %d;", d.pick("eq", "lt"), d.IntN(d.threads))
	d.needed(d.pick("vote.sync.ballot.b32 %r3, %p2, -1;", "redux.sync.add.u32 %r3, %sum, -1;", "shfl.sync.idx.b32 %r3, %sum, 0, 31, -1;") + " add.u32 %sum, %sum, %r3;")
}

func (d *drawing) count() {
	d.when(d.someThreads(), func() { d.emit("red.relaxed.gpu.add.u32 [%%flag+64], 1;") })
}

func (d *drawing) leave() {
	if d.IntN(2) == 0 {
		d.pieces++ // what the next piece reads
		d.store("%data")
		d.pieces--
	}
	d.when(d.someThreads(), func() { d.emit("ret;") })
}

// reuse has the next piece take the memory of the one before.
func (d *drawing) reuse() {
	d.needed(d.barrier())
	d.pieces = max(d.pieces-2, 0)
}
