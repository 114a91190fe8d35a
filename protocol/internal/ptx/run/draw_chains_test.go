package run_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/fencepost/fencepost/protocol"
)

// chain is a drawing in which data goes from one *side* to the next. The sides are ranks, launches, or the blocks of a cluster.
type chain struct {
	*drawing
	// fillers are what may come between any two steps.
	fillers []string
}

// drawChain reaches what one launch of independent blocks does not.
func drawChain(seed uint64, threads ...int) subject {
	d := chain{drawing: &drawing{Rand: rand.New(rand.NewPCG(seed, 2))}}
	d.blocks, d.threads, d.memory, d.smallBundles = 1, threads[d.IntN(len(threads))], protocol.Memory(d.IntN(3)), d.IntN(2) == 0
	d.fillers = []string{"bar.sync 0;", "bar.sync 0;", "bar.warp.sync -1;", "fence.acq_rel.sys;", "fence.sc.sys;", "shfl.sync.idx.b32 %r3, %t, 0, 31, -1;"}
	sides := 2 + d.IntN(2)
	switch d.IntN(5) {
	case 0:
		d.blocks, d.cluster = sides, sides
		d.emit("mov.u32 %%r20, %%b; barrier.cluster.arrive; barrier.cluster.wait;")
	case 1:
		d.launches, d.streams = sides, d.IntN(3) == 0
		d.fillers = append(d.fillers, "griddepcontrol.launch_dependents;", "griddepcontrol.launch_dependents;", "griddepcontrol.wait;")
		d.emit("ld.param.u64 %%a0, [turn]; cvt.u32.u64 %%r20, %%a0;")
	default:
		d.ranks, d.nodeSize = sides, []int{0, 0, 2}[d.IntN(3)]
		d.fillers = append(d.fillers, call("", "nvshmem_fence"), call("", "nvshmem_quiet"))
		d.emit("%s", call("%r20", "nvshmem_my_pe"))
	}
	// With a link for every side, the last leads back to the first.
	for link := range sides - 1 + d.IntN(2)*min(d.ranks+d.cluster, 1) {
		d.link(link, (link+1)%sides)
	}
	if d.cluster > 0 {
		d.needed("barrier.cluster.arrive; barrier.cluster.wait;")
	}
	d.body = d.text.String()
	return d.subject
}

// call takes an argument for 64 bits if it is an address register.
func call(result, function string, arguments ...string) string {
	bits := func(operand string) int {
		if operand[0] == '%' && operand[1] != 'r' {
			return 64
		}
		return 32
	}
	var code, names []string
	for i, argument := range arguments {
		code, names = append(code, fmt.Sprintf(".param .b%d x%d; st.param.b%[1]d [x%[2]d], %s;", bits(argument), i, argument)), append(names, fmt.Sprint("x", i))
	}
	before, target := strings.Join(code, " "), fmt.Sprintf("%s, (%s);", function, strings.Join(names, ", "))
	if result == "" {
		return fmt.Sprintf("{ %s call %s }", before, target)
	}
	return fmt.Sprintf("{ %s .param .b%d y; call (y), %s ld.param.b%[2]d %[4]s, [y]; }", before, bits(result), target, result)
}

func (d *chain) fill() {
	for d.IntN(3) == 0 {
		d.emit("%s", d.pick(d.fillers...))
	}
}

// step is an instruction that is mostly there, among others that may be.
func (d *chain) step(instruction string) {
	d.fill()
	d.needed(instruction)
	d.fill()
}

// reach returns a register that points to a side's copy of some memory.
func (d *chain) reach(memory string, side int) string {
	switch {
	case d.ranks > 0:
		d.emit("%s", call("%a5", "nvshmem_ptr", memory, fmt.Sprint(side)))
	case memory == "%tile":
		d.emit("mapa.u64 %%a5, %%tile, %d;", side)
	default:
		return memory
	}
	return "%a5"
}

func (d *chain) link(sender, receiver int) {
	memory, holder, pe, row := "%data", []int{sender, receiver}[d.IntN(2)], fmt.Sprint(receiver), 2*sender
	if d.cluster > 0 {
		memory = d.pick("%data", "%tile")
	}
	far := d.nodeSize > 0 && sender/d.nodeSize != receiver/d.nodeSize
	puts, byLibrary := far || d.ranks > 0 && d.IntN(4) == 0, far || d.ranks > 0 && d.IntN(3) == 0
	eachOwn, leader := !byLibrary && d.smallBundles && d.IntN(4) > 0, fmt.Sprintf("eq %%t, %d", d.IntN(d.threads))
	access := func(instruction, memory string, row int, index string) {
		d.word(memory, row, 4, index)
		d.emit("%s", instruction)
	}
	d.when(fmt.Sprint("eq %r20, ", sender), func() {
		if puts {
			access(storeData, memory, row+1, own)
			d.step("bar.sync 0;")
			d.emit("add.u64 %%a1, %%data, %d; add.u64 %%a2, %%a1, 1024; mov.u64 %%a3, %d;", 1024*row, d.threads)
			if holder = receiver; d.IntN(2) == 0 {
				d.emit("%s", call("", "nvshmemx_uint32_put_warp", "%a1", "%a2", "%a3", pe))
			} else {
				d.when(leader, func() { d.emit("%s", call("", "nvshmem_uint32_put_nbi", "%a1", "%a2", "%a3", pe)) })
			}
			d.step("bar.sync 0;" + call("", d.pick("nvshmem_quiet", "nvshmem_quiet", "nvshmem_fence")))
		} else {
			access(storeData, d.reach(memory, holder), row, d.pick(own, own, mirrored))
		}
		if d.step("fence.acq_rel.sys;"); eachOwn {
			access("st.relaxed.sys.u32 [%a0], 1;", d.reach("%flag", receiver), row, own)
			return
		}
		d.step("bar.sync 0;")
		d.when(leader, func() {
			if byLibrary {
				access(call("", d.pick("nvshmem_uint32_p", "nvshmem_uint32_atomic_set"), "%a0", "1", pe), "%flag", row, "mov.u32 %r0, 0;")
			} else {
				access("st.release.sys.u32 [%a0], 1;", d.reach("%flag", receiver), row, "mov.u32 %r0, 0;")
			}
		})
		d.fill()
	})
	d.when(fmt.Sprint("eq %r20, ", receiver), func() {
		index, loop := "mov.u32 %r0, 0;", d.label()
		if d.fill(); eachOwn {
			index = own
		}
		wait := fmt.Sprintf("%s: ld.relaxed.sys.u32 %%r4, [%%a0]; setp.eq.u32 %%p4, %%r4, 0; @%%p4 bra %[1]s;", loop)
		if byLibrary && d.IntN(2) == 0 {
			wait = call("", "nvshmem_uint32_wait_until", "%a0", "0", "1")
		}
		access(wait, "%flag", row, index)
		d.step("fence.acq_rel.sys;")
		access(d.pick(loadData, loadData, storeData), d.reach(memory, holder), row, d.mostlyOwn())
		if d.fill(); sender > 0 && d.nodeSize == 0 && d.IntN(2) == 0 { // the link before passes its data on through this one
			access(d.pick(loadData, storeData), d.reach(memory, sender-d.IntN(2)), row-2, d.mostlyOwn())
		}
		if d.IntN(4) == 0 {
			d.step("bar.sync 0;")
			d.when(leader, func() { access(d.pick("st.u32 [%a0], 0;", "st.relaxed.sys.u32 [%a0], 0;"), "%flag", row, index) })
		}
	})
}
