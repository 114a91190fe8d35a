package run_test

import (
	"strings"
	"testing"

	"github.com/fencepost/fencepost/protocol"
)

// withMbarrier has %a7 at the thread's own word of data, which is 5, %r7 at its own of the tile, and %r8 at its neighbour's.
// The mbarrier at %r9 counts two arrivals.
const withMbarrier = `mov.u32 %r9, tile; mad.lo.u32 %r7, %t, 4, %r9; xor.b32 %r8, %r7, 4; add.u32 %r9, %r9, 64; mad.wide.u32 %a7, %t, 4, %data; st.u32 [%a7], 5;
setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [%r9], 2; bar.sync 0;
`

func awaitPhase(parity string) string {
	return "{ W: mbarrier.try_wait.parity.shared.b64 %p1, [%r9], " + parity + "; @!%p1 bra W; }\n"
}

func TestCopiesThatPayAnMbarrier(t *testing.T) {
	t.Parallel()
	const (
		copies, arrives = "cp.async.ca.shared.global [%r7], [%a7], 4;", "mbarrier.arrive.shared.b64 _, [%r9];"
		holds, stands   = "cp.async.mbarrier.arrive.shared.b64 [%r9];", "cp.async.mbarrier.arrive.noinc.shared.b64 [%r9];"
		stores          = "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r7], 5, [%r9];"
		expects         = "mbarrier.arrive.expect_tx.shared.b64 _, [%r9], 4;"
	)
	reads := "ld.shared.u32 %r1, [%r8];" + expect("%r1", "5")
	kernels := []known{
		{name: "the phase waits for the copies", body: copies + holds + arrives + awaitPhase("0") + reads, want: protocol.OK, proves: true},
		{name: "noinc arrives too", body: copies + "ld.u32 %r2, [%a7];" + stands + awaitPhase("0") + reads, want: protocol.OK, proves: true},
		{name: "without noinc it does not", body: copies + holds + awaitPhase("0"), want: protocol.Hang},
		{name: "an ordinary arrival does not wait", body: copies + arrives + awaitPhase("0") + reads, want: protocol.Race},
		{name: "the thread goes on at once", body: copies + stands + "ld.shared.u32 %r1, [%r7];", want: protocol.Race},
		{name: "a later copy is not covered", body: stands + copies + awaitPhase("0") + reads, want: protocol.Race},
		{name: "a barrier comes between", body: copies + "bar.sync 0;" + stands, want: protocol.Unknown, says: "after a cp.async"},
		{name: "a group's wait follows", body: copies + stands + "cp.async.wait_all;", want: protocol.Unknown, says: "a wait for groups"},
		{name: "one comes first", body: copies + "cp.async.wait_all;" + stands + awaitPhase("0") + "bar.sync 0;" + reads, want: protocol.OK},

		{name: "st.async pays", body: stores + expects + awaitPhase("0") + reads, want: protocol.OK, proves: true},
		{name: "st.async has a vector", want: protocol.OK, body: `@%p0 st.async.mbarrier::complete_tx::bytes.v2.u32 [%tile], {4, 5}, [%tile+64];` +
			expects + awaitPhase("0") + "ld.shared.u32 %r1, [%r7]; sub.u32 %r1, %r1, %t;" + expect("%r1", "4")},
		{name: "no barrier covers st.async", body: stores + expects + "bar.sync 0;" + reads + awaitPhase("0"), want: protocol.Race},

		{name: "an arrival drops out", want: protocol.OK, proves: true,
			body: "@!%p0 mbarrier.arrive_drop.shared.b64 _, [%r9]; @!%p0 ret;" + arrives + awaitPhase("0") + arrives + awaitPhase("1")},
		{name: "one only leaves", want: protocol.Hang, body: arrives + "@!%p0 ret;" + awaitPhase("0") + arrives + awaitPhase("1")},
	}
	for i := range kernels {
		kernels[i].threads, kernels[i].body = 2, withMbarrier+kernels[i].body
	}
	checkKnown(t, kernels)
}

func TestAccessesOf128Bits(t *testing.T) {
	t.Parallel()
	const wide = ".reg .b128 %q<3>; cvt.u64.u32 %a0, %sum; mov.b128 %q0, {%a0, %a0}; mov.b128 %q1, {0, 0};"
	const whole = "mov.b128 {%a1, %a2}, %q2; setp.ne.u64 %p1, %a1, %a2; @%p1 trap;"
	const alone = "mov.b128 {%a1, %a2}, %q2; setp.eq.u64 %p1, %a2, 0; @%p1 st.u32 [%data], 1;"
	checkKnown(t, []known{
		{name: "exch", threads: 2, want: protocol.OK, body: wide + "atom.exch.b128 %q2, [%flag], %q0;" + whole + alone},
		{name: "one cas wins", threads: 2, want: protocol.OK, body: wide + "atom.cas.b128 %q2, [%flag], %q1, %q0;" + whole + alone},
		{name: "cas compares both halves", threads: 2, want: protocol.Race,
			body: wide + "mov.b128 %q1, {0, 1}; atom.cas.b128 %q2, [%flag], %q1, %q0;" + alone},
		{name: "a load does not tear", threads: 2, want: protocol.OK,
			body: wide + "st.relaxed.gpu.b128 [%flag], %q0; ld.relaxed.gpu.b128 %q2, [%flag];" + whole},
		{name: "a vector does", threads: 2, want: protocol.Assertion,
			body: wide + "st.relaxed.gpu.v2.b64 [%flag], {%a0, %a0}; ld.relaxed.gpu.v2.b64 {%a1, %a2}, [%flag]; mov.b128 %q2, {%a1, %a2};" + whole},
	})
}

func TestMatrixInstructions(t *testing.T) {
	t.Parallel()
	// The second warp writes one word of a tile whose rows are 48 bytes apart, of which the first warp moves 32.
	beside := func(instruction, offset string) string {
		return "setp.eq.u32 %p0, %t, 32; @%p0 st.u32 [%tile+" + offset + "], 0; @%p0 ret;" + instruction
	}
	const load = "wmma.load.a.sync.aligned.row.m16n16k16.f16 {%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}, [%tile], 24;"
	const store = "wmma.store.d.sync.aligned.col.m16n16k16.f16 [%tile], {%r0, %r1, %r2, %r3}, 24;"
	checkKnown(t, []known{
		{name: "wmma loads the last word", threads: 33, body: beside(load, "748"), want: protocol.Race},
		{name: "but not between the rows", threads: 33, body: beside(load, "32"), want: protocol.OK},
		{name: "nor past them", threads: 33, body: beside(load, "768"), want: protocol.OK},
		{name: "a narrow operand has fewer rows", threads: 33, body: beside(strings.Replace(load, "m16n16", "m8n32", 1), "384"), want: protocol.OK},
		{name: "wmma stores", threads: 33, body: beside(store, "748"), want: protocol.Race},
		{name: "a fragment is opaque", threads: 32, body: load + expect("%r0", "0"), want: protocol.Unknown, says: "opaque"},
		// An element is eight times its row plus its column.
		{name: "movmatrix transposes", threads: 32, want: protocol.OK, body: `mad.lo.u32 %r0, %t, 0x20002, 0x10000;
			movmatrix.sync.aligned.m8n8.trans.b16 %r1, %r0;
			rem.u32 %r2, %t, 4; div.u32 %r3, %t, 4; mad.lo.u32 %r2, %r2, 16, %r3; mad.lo.u32 %r2, %r2, 0x10001, 0x80000;` + expect("%r1", "%r2")},
	})
}

func TestAddressSpaces(t *testing.T) {
	t.Parallel()
	checkKnown(t, []known{
		{name: "shared memory is not global", body: "st.global.u32 [%tile], 1;", want: protocol.Misuse},
		{name: "cooperative groups have their own", want: protocol.OK,
			body: "mov.u32 %r0, %reserved_smem_offset_1; red.shared.and.b32 [%r0], -2; atom.shared.or.b32 %r1, [%r0], 1;" + expect("%r1", "0")},
	})
}

func TestOneThreadFencesTheProxyForItsBlock(t *testing.T) {
	t.Parallel()
	sending := func(fence string) string {
		return withMbarrier + `setp.eq.u32 %p2, %b, 1; @%p2 bra RECEIVE; st.u32 [%a7+1024], 1; bar.sync 0; @!%p0 ret;` + fence + `st.release.gpu.u32 [%flag], 1; ret;
		RECEIVE: @!%p0 ret; L: ld.acquire.gpu.u32 %r0, [%flag]; setp.eq.u32 %p1, %r0, 0; @%p1 bra L;
		cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%r7], [%data+1024], 16, [%r9];
		mbarrier.arrive.expect_tx.shared.b64 _, [%r9], 16; mbarrier.arrive.shared.b64 _, [%r9];` + awaitPhase("0")
	}
	apart := strings.NewReplacer("st.u32 [%a7], 5;", "")
	checkKnown(t, []known{
		{name: "fenced", blocks: 2, threads: 2, body: apart.Replace(sending("fence.proxy.async.global;")), want: protocol.OK, proves: true},
		{name: "not fenced", blocks: 2, threads: 2, body: apart.Replace(sending("")), want: protocol.Race},
	})
}
