package run_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

// known is a kernel of two blocks, or as many as it says, with its verdict.
type known struct {
	name, body      string
	blocks, threads int
	memory          protocol.Memory
	want            protocol.Verdict
	// proves says that prove must decide it by itself, and says is a part of the reason for an unknown.
	proves bool
	says   string
}

func checkKnown(t *testing.T, kernels []known) {
	t.Helper()
	for _, k := range kernels {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			options := checker.Options{MaxStates: 200_000}
			if k.proves {
				options.Engine = checker.Prove
			}
			kernel := subject{body: k.body, blocks: max(k.blocks, 1), threads: max(k.threads, 1), memory: k.memory}
			if k.want.IsViolation() && kernel.check(t, checker.Options{Engine: checker.Prove}).Verdict == protocol.OK { // sample may be quicker
				t.Error("it proves")
			}
			got := kernel.check(t, options)
			if got.Verdict != k.want || !strings.Contains(got.Reason, k.says) {
				t.Errorf("got %s (%s), want %s (%s)", got.Verdict, got.Reason, k.want, k.says)
			}
		})
	}
}

// expect traps unless a register has a value.
func expect(register, value string) string {
	return "setp.ne.u32 %p63, " + register + ", " + value + "; @%p63 trap;\n"
}

func TestCountersThatMatterStillCount(t *testing.T) {
	t.Parallel()
	// Each word of a ring of three points to the next.
	const ring = `add.u64 %a1, %data, 8; add.u64 %a2, %data, 16; st.u64 [%data], %a1; st.u64 [%a1], %a2; st.u64 [%a2], %data; mov.u64 %a0, %data;`
	const forty = "add.u32 %r0, %r0, 1; setp.lt.u32 %p0, %r0, 40; @%p0 bra L;\n"
	checkKnown(t, []known{
		{name: "a pointer is followed", want: protocol.Assertion,
			body: ring + "mov.u32 %r0, 0; L: ld.volatile.u64 %a0, [%a0];" + forty + "setp.eq.u64 %p1, %a0, %a1; @%p1 trap;"},
		{name: "a sum is in local memory", want: protocol.Assertion, body: `.local .u32 sum; st.local.u32 [sum], 0; st.u32 [%flag], 1; mov.u32 %r0, 0;
			L: ld.volatile.u32 %r1, [%flag]; ld.local.u32 %r2, [sum]; add.u32 %r2, %r2, %r1; st.local.u32 [sum], %r2;` +
			forty + "ld.local.u32 %r2, [sum]; setp.eq.u32 %p1, %r2, 40; @%p1 trap;"},
		{name: "a state is chosen", want: protocol.Assertion, body: `mov.u32 %r0, 0; mov.u32 %r2, 0;
			L: ld.volatile.u32 %r1, [%flag]; setp.eq.u32 %p1, %r2, %r1; setp.eq.u32 %p2, %r2, 1; selp.u32 %r3, 2, 0, %p2; selp.u32 %r2, 1, %r3, %p1;` +
			forty + "setp.eq.u32 %p1, %r2, 1; @%p1 trap;"},
		{name: "a late lap marks local memory", blocks: 2, want: protocol.Assertion, body: `.local .u32 late; st.local.u32 [late], 0; mov.u32 %r0, 0;
			setp.eq.u32 %p0, %b, 0; @%p0 st.volatile.u32 [%flag], 1;
			L: add.u32 %r0, %r0, 1; setp.ne.u32 %p1, %r0, 3; @%p1 bra POLL; st.local.u32 [late], 1;
			POLL: ld.volatile.u32 %r1, [%flag]; setp.eq.u32 %p0, %r1, 0; @%p0 bra L;
			ld.local.u32 %r2, [late];` + expect("%r2", "0")},
		{name: "an early timeout depends on the value", blocks: 2, want: protocol.Assertion, body: timeout("30")},
		{name: "a patient one does not fire", blocks: 2, want: protocol.OK, body: timeout("1000000"), proves: true},
	})
}

// timeout is a wait that gives up after some tries, by one branch on both the count and the value.
func timeout(tries string) string {
	return `setp.eq.u32 %p0, %b, 0; @%p0 st.volatile.u32 [%flag], 1; mov.u32 %r0, 0;
	L: ld.volatile.u32 %r1, [%flag]; add.u32 %r0, %r0, 1; setp.eq.u32 %p0, %r1, 0; setp.gt.u32 %p1, %r0, ` + tries + `;
	and.pred %p2, %p0, %p1; @%p2 bra FAIL; @%p0 bra L; ret; FAIL: trap;`
}

// voting has the first two threads of block 0 publish a word each, and those of block 1 wait for them by a vote.
func voting(vote, afterFailure string) string {
	return `mul.wide.u32 %a0, %t, 4; add.u64 %a1, %flag, %a0; add.u64 %a2, %data, %a0; setp.lt.u32 %p0, %t, 2; setp.eq.u32 %p1, %b, 1; @%p1 bra L;
	@%p0 st.u32 [%a2], 1; @%p0 st.release.gpu.u32 [%a1], 1; ret;
	L: mov.u32 %r0, 1; @%p0 ld.acquire.gpu.u32 %r0, [%a1]; setp.eq.u32 %p2, %r0, 0;` + vote + `@!%p3 bra DONE;` + afterFailure + `bra L;
	DONE: bar.sync 0; ld.v2.u32 {%r1, %r2}, [%data];`
}

func TestAWaitLoadsItsPointerOnce(t *testing.T) {
	t.Parallel()
	// Block 0 sets a flag, after it may have changed the offset that block 1 finds it by. Block 1 waits twice.
	waiting := func(first, between string) string {
		return `setp.eq.u32 %p0, %b, 0; @%p0 bra SET; mov.u32 %r3, 0;
		L: ld.u64 %a0, [%data]; add.u64 %a1, %flag, %a0; ld.acquire.gpu.u32 %r0, [%a1]; setp.eq.u32 %p1, %r0, 0; @%p1 bra L;` + between +
			"add.u32 %r3, %r3, 1; setp.lt.u32 %p1, %r3, 2; @%p1 bra L2; ret; L2: bar.sync 0; bra L; SET:" + first + "st.release.gpu.u32 [%flag], 1;"
	}
	checkKnown(t, []known{
		{name: "and is proved", blocks: 2, want: protocol.OK, proves: true, body: `setp.eq.u32 %p0, %b, 0; @%p0 st.release.gpu.u32 [%flag], 1;
			L: ld.u64 %a0, [%data]; add.u64 %a1, %flag, %a0; ld.acquire.gpu.u32 %r0, [%a1]; setp.eq.u32 %p1, %r0, 0; @%p1 bra L;`},
		{name: "a write to it races", blocks: 2, body: waiting("st.u64 [%data], 0;", ""), want: protocol.Race},
		{name: "the next wait loads it again", blocks: 2, body: waiting("", "st.u64 [%data], 4;"), want: protocol.Hang},
		{name: "a new address is loaded", want: protocol.Assertion, body: `st.u32 [%data+8], 1; mov.u64 %a0, %data;
			L: ld.u32 %r1, [%a0]; add.u64 %a0, %a0, 4; ld.volatile.u32 %r0, [%flag]; setp.eq.u32 %p1, %r0, %r1; @%p1 bra L; trap;`},
	})
}

func TestVotesAreWaits(t *testing.T) {
	t.Parallel()
	const anyLacks, allHave = "vote.sync.any.pred %p3, %p2, -1;", "vote.sync.all.pred %p4, !%p2, -1; not.pred %p3, %p4;"
	const allLack, blockLacks = "not.pred %p5, %p0; or.pred %p4, %p2, %p5; vote.sync.all.pred %p3, %p4, -1;", "bar.red.or.pred %p3, 0, %p2;"
	kernels := []known{
		{name: "while any lane lacks its word", body: voting(anyLacks, ""), want: protocol.OK, proves: true},
		{name: "until all have theirs", body: voting(allHave, ""), want: protocol.OK, proves: true},
		{name: "in a block", body: voting(blockLacks, ""), want: protocol.OK, proves: true},
		{name: "until one has its word", body: voting(allLack, ""), want: protocol.Race},
		{name: "a word never comes", body: strings.Replace(voting(anyLacks, ""), "[%a1], 1", "[%a1], %t", 1), want: protocol.Hang},
		{name: "a lane that is served minds a failed lap", body: voting(anyLacks, "@!%p2 trap;"), want: protocol.Assertion},
		{name: "or leaves at one", body: voting(blockLacks, "@!%p2 ld.u32 %r1, [%data+4]; @!%p2 bra DONE;"), want: protocol.Race},
		{name: "a lane counts the laps", want: protocol.Assertion,
			body: "mov.u32 %r9, 0;" + voting(anyLacks, "mov.u32 %r9, %t;") + "setp.eq.u32 %p9, %r9, 2; @%p9 trap;"},
	}
	for i := range kernels {
		kernels[i].blocks, kernels[i].threads = 2, 3
	}
	checkKnown(t, kernels)
}

// Whether one wait has gone round must leave no mark on the state, or n waits in a row would make 2^n.
func TestCountedWaitsInARowAreProved(t *testing.T) {
	t.Parallel()
	var stores, waits strings.Builder
	for i := range 20 {
		fmt.Fprintf(&stores, "st.relaxed.gpu.u32 [%%flag+%d], 1;", 4*i)
		fmt.Fprintf(&waits, `ld.acquire.gpu.u32 %%r4, [%%flag+%d]; setp.ne.u32 %%p4, %%r4, 0; @%%p4 bra DONE%[1]d; mov.u32 %%r5, 1;
			AGAIN%[1]d: nanosleep.u32 %%r5; add.u32 %%r5, %%r5, 1; setp.eq.u32 %%p5, %%r5, 2000000; @%%p5 trap;
			ld.acquire.gpu.u32 %%r4, [%%flag+%[1]d]; setp.eq.u32 %%p4, %%r4, 0; @%%p4 bra AGAIN%[1]d; DONE%[1]d:`, 4*i)
	}
	kernel := subject{blocks: 2, threads: 1, body: "setp.ne.u32 %p0, %b, 0; @%p0 bra WAITS;" + stores.String() + "ret; WAITS:" + waits.String() + "mov.u32 %r0, 0;"}
	if got := kernel.check(t, checker.Options{Engine: checker.Prove}); got.Verdict != protocol.OK {
		t.Errorf("it is %s %s", got.Verdict, got.Reason)
	}
}

func TestOnlyTheBitsOfAnAtomicThatNothingReadsAreDropped(t *testing.T) {
	t.Parallel()
	// This is grid.sync(): block 0 adds what makes the sum 2^31.
	const gridSync = `setp.eq.u32 %p0, %b, 0; sub.u32 %r1, 0x80000001, %nctaid.x; selp.b32 %r1, %r1, 1, %p0; mad.wide.u32 %a0, %b, 4, %data; st.u32 [%a0], 1;
		atom.add.release.gpu.u32 %r2, [%flag], %r1; L: ld.acquire.gpu.u32 %r3, [%flag]; xor.b32 %r4, %r3, %r2; setp.gt.s32 %p1, %r4, -1; @%p1 bra L; ld.u32 %r5, [%data+4];`
	const found = "st.relaxed.gpu.u32 [%flag], 0x80000016; atom.add.u32 %r0, [%flag], 1;"
	checkKnown(t, []known{
		{name: "a barrier of 60 blocks", body: gridSync, blocks: 60, want: protocol.OK, proves: true},
		{name: "which needs its release", body: strings.Replace(gridSync, "release", "relaxed", 1), blocks: 60, want: protocol.Race, proves: true},
		{name: "two masks", body: found + "and.b32 %r1, %r0, 2; not.b32 %r2, %r0; and.b32 %r2, 0x30, %r2;" + expect("%r1", "2") + expect("%r2", "0x20"), want: protocol.OK},
		{name: "a sign", body: found + "setp.ge.s32 %p0, %r0, 0; @%p0 trap;", want: protocol.OK},
		{name: "an unsigned bound", body: found + "and.b32 %r1, %r0, 0xff; setp.gt.u32 %p0, %r1, 0; @!%p0 trap;", want: protocol.OK},
		{name: "a signed bound", body: found + "and.b32 %r1, %r0, 0xff; setp.gt.s32 %p0, %r1, 0; @!%p0 trap;", want: protocol.OK},
		{name: "a mask in a register", body: found + "mov.b32 %r2, 4; and.b32 %r1, %r0, %r2;" + expect("%r1", "4"), want: protocol.OK},
	})
}

func TestWaitsThatLookAtAnAbortFlag(t *testing.T) {
	t.Parallel()
	// Block 1 waits for block 0, and now and then follows a pointer in shared memory to a word of data.
	kernel := func(before, sender, after string) string {
		return `setp.ne.u32 %p0, %b, 0; @%p0 bra WAITER;` + sender + `setp.eq.u32 %p0, %t, 0; @%p0 st.release.gpu.u32 [%flag], 1; ret;
			WAITER:` + before + `mov.u32 %r1, 0;
			L: ld.acquire.gpu.u32 %r0, [%flag]; setp.ne.u32 %p1, %r0, 0; @%p1 bra DONE; add.u32 %r1, %r1, 1; setp.lt.u32 %p2, %r1, 10000; @%p2 bra L;
			ld.u64 %a0, [%tile]; ld.volatile.u32 %r2, [%a0]; mov.u32 %r1, 0; setp.eq.u32 %p3, %r2, 0; @%p3 bra L; trap; DONE:` + after + "mov.u32 %r0, 0;"
	}
	const point = "setp.eq.u32 %p9, %t, 0; @%p9 st.u64 [%tile], %data;"
	glimpse := "E: ld.relaxed.gpu.u32 %r0, [%flag+4]; setp.eq.u32 %p1, %r0, 0; @%p1 bra E;" + strings.Repeat("bar.sync 0;", 8)
	// The waiter has no lap that fails in the recorded run, which is too long for prove to try all of it on the model.
	const unfenced = `setp.ne.u32 %p9, %t, 0; @%p9 ret; mov.u32 %r1, 0; W: st.u32 [%data], 0; add.u32 %r1, %r1, 1; setp.lt.u32 %p9, %r1, 9000; @%p9 bra W;
		st.relaxed.gpu.u32 [%flag+4], 1;`
	slow := strings.Repeat("fence.acq_rel.gpu;", 500)
	var kernels []known
	for _, threads := range []int{2, 64} {
		kernels = append(kernels,
			known{name: "never set", body: kernel(point+"bar.sync 0;", "", ""), want: protocol.OK, proves: true},
			known{name: "a long wait", body: kernel(point+"bar.sync 0;", slow, ""), want: protocol.OK, proves: true},
			known{name: "set before", body: kernel(point+"@%p9 st.u32 [%data], 1; bar.sync 0;", "", ""), want: protocol.Assertion},
			known{name: "cleared by the sender", body: kernel(point+"bar.sync 0;", "setp.eq.u32 %p9, %t, 0; @%p9 st.u32 [%data], 0; bar.sync 0;", ""), want: protocol.Race},
			known{name: "cleared earlier, but not known to be", body: kernel(point+"bar.sync 0;"+glimpse, unfenced, ""), want: protocol.Race},
			known{name: "the pointer is replaced", body: kernel(point+"bar.sync 0;", "", "@%p9 st.u64 [%tile], %data;"), want: protocol.Race},
			known{name: "cleared by one that has waited", body: kernel(point+"bar.sync 0;", "", "@%p9 st.u32 [%data], 0;"), want: protocol.Race},
		)
		for i := range kernels {
			kernels[i].blocks, kernels[i].threads = 2, cmp.Or(kernels[i].threads, threads)
		}
	}
	checkKnown(t, kernels)
}

func TestWaitsThatFence(t *testing.T) {
	t.Parallel()
	const poll, fence, again = "ld.relaxed.gpu.u32 %r0, [%flag]; setp.eq.u32 %p1, %r0, 0;", "fence.acq_rel.gpu;", "@%p1 bra L;"
	// The sender is so slow that the recorded run has laps that fail, and is too long for prove to try all of it on the model.
	kernel := func(wait string) string {
		return `setp.ne.u32 %p0, %b, 0; @%p0 bra WAITER; setp.ne.u32 %p9, %t, 0; @%p9 ret;
			mov.u32 %r1, 0; W: st.u32 [%data], 1; add.u32 %r1, %r1, 1; setp.lt.u32 %p9, %r1, 9000; @%p9 bra W; st.release.gpu.u32 [%flag], 1; ret;
			WAITER: L:` + wait + "ld.u32 %r2, [%data];" + expect("%r2", "1")
	}
	var kernels []known
	for _, threads := range []int{2, 64} {
		for _, k := range []known{
			{name: "after each poll", body: kernel(poll + fence + again), want: protocol.OK, proves: true},
			{name: "between laps and after them", body: kernel(poll + "@%p1 " + fence + again + fence), want: protocol.OK, proves: true},
			{name: "only between laps", body: kernel(poll + "@%p1 " + fence + again), want: protocol.Race},
			{name: "before each poll", body: kernel(fence + poll + again), want: protocol.Race},
			{name: "too narrowly", body: kernel(poll + "fence.acq_rel.cta;" + again), want: protocol.Race},
		} {
			k.blocks, k.threads = 2, threads
			kernels = append(kernels, k)
		}
	}
	checkKnown(t, kernels)
}

func TestALoopOfInvariantLoadsHoldsNoOtherThreadBack(t *testing.T) {
	t.Parallel()
	kernel := subject{blocks: 1, threads: 2, body: `setp.eq.u32 %p1, %t, 1; @%p1 bra WRITE;
		L: ld.global.nc.u32 %r4, [%data]; setp.eq.u32 %p4, %r4, 0; @%p4 bra L; ret; WRITE: st.u32 [%data], 1;`}
	for _, kernel.literal = range []bool{true, false} {
		if got := kernel.check(t, checker.Options{}); got.Verdict != protocol.Race {
			t.Errorf("taken literally: %t. It is %s %s", kernel.literal, got.Verdict, got.Reason)
		}
	}
}

func TestAFailedLapOfABlockRacesWithItsCluster(t *testing.T) {
	t.Parallel()
	for word, want := range map[string]protocol.Verdict{"%tile": protocol.Race, "%tile+4": protocol.OK} {
		kernel := subject{blocks: 2, cluster: 2, threads: 2, body: `barrier.cluster.arrive; barrier.cluster.wait;
			setp.eq.u32 %p0, %b, 0; setp.eq.u32 %p1, %t, 0; @%p0 bra L;
			mapa.u64 %tile, %tile, 0; @%p1 ld.u32 %r2, [` + word + `]; @%p1 st.release.gpu.u32 [%flag], 1; ret;
			L: bar.sync 0; mov.u32 %r4, 0; @%p1 ld.acquire.gpu.u32 %r4, [%flag]; @%p1 st.shared.u32 [tile], %r4; bar.sync 0;
			ld.shared.u32 %r5, [tile]; setp.eq.u32 %p5, %r5, 0; @%p5 bra L;`}
		for _, kernel.literal = range []bool{true, false} {
			if got := kernel.check(t, checker.Options{}); got.Verdict != want {
				t.Errorf("%s, taken literally: %t. It is %s %s, and should be %s", word, kernel.literal, got.Verdict, got.Reason, want)
			}
		}
	}
}

func TestWhatAFailedLapOfABlockStoresIsNotLost(t *testing.T) {
	t.Parallel()
	// The relayed word starts as 1, and the poller has a store to it. Only a poll that fails makes 0.
	relaying := func(store string) string {
		return `setp.eq.u32 %p0, %b, 0; setp.eq.u32 %p1, %t, 0; @%p0 bra WAIT; @%p1 st.release.gpu.u32 [%flag], 1; ret;
			WAIT: @%p1 st.shared.u32 [tile], 1;
			L: bar.sync 0; mov.u32 %r4, 1; @%p1 ld.acquire.gpu.u32 %r4, [%flag]; setp.eq.u32 %p4, %r4, 0;` + store + `bar.sync 0;
			ld.shared.u32 %r5, [tile]; setp.eq.u32 %p5, %r5, 0; @%p5 bra L;`
	}
	checkKnown(t, []known{
		{name: "every lap stores", blocks: 2, threads: 2, body: relaying("@%p1 st.shared.u32 [tile], %r4;"), want: protocol.OK, proves: true},
		{name: "the last lap does not", blocks: 2, threads: 2, body: relaying("@%p4 st.shared.u32 [tile], %r4;"), want: protocol.Hang},
	})
}

func TestThePollerGoesRoundOnlyWithItsBlock(t *testing.T) {
	t.Parallel()
	// The block leaves once the flag is not 0. The poller goes on past 1, which does not publish the data.
	const start = `setp.eq.u32 %p0, %b, 0; setp.eq.u32 %p1, %t, 0; @%p0 bra L; @!%p1 ret;
		st.relaxed.gpu.u32 [%flag], 1; st.u32 [%data], 1; st.release.gpu.u32 [%flag], 2; ret;
		L: mov.u32 %r4, 2; @%p1 ld.acquire.gpu.u32 %r4, [%flag]; setp.eq.u32 %p4, %r4, 0; setp.eq.u32 %p6, %r4, 1; bar.red.or.pred %p5, 0, %p4;`
	checkKnown(t, []known{
		{name: "by a branch of its own", blocks: 2, threads: 2, body: start + "@%p6 bra L; @%p5 bra L; ld.u32 %r2, [%data];", want: protocol.Race},
		{name: "by an operand", blocks: 2, threads: 2, body: start + "or.pred %p7, %p5, %p6; @%p7 bra L; ld.u32 %r2, [%data];", want: protocol.Race},
	})
}

func TestAFailedLapThatChangesItsWordFollowsTheBlock(t *testing.T) {
	t.Parallel()
	// The first lap fails, so the add that makes 2 comes after a barrier, and publishes the other thread's store.
	checkKnown(t, []known{{name: "an add", blocks: 2, threads: 2, want: protocol.OK, body: `setp.eq.u32 %p0, %b, 0; setp.eq.u32 %p1, %t, 0; @%p0 bra SEND;
		@!%p1 ret; W: ld.acquire.gpu.u32 %r4, [%flag]; setp.ne.u32 %p4, %r4, 2; @%p4 bra W; ld.u32 %r2, [%data]; ret;
		SEND: @!%p1 st.u32 [%data], 1;
		L: mov.u32 %r4, 0; @%p1 atom.release.gpu.add.u32 %r4, [%flag], 1; setp.eq.u32 %p4, %r4, 1; bar.red.or.pred %p5, 0, %p4; @!%p5 bra L;`}})
}

func TestTheRelayedWordIsTheSameInEveryLap(t *testing.T) {
	t.Parallel()
	// Both words start as 1. A poll that fails gives the address of the first, and one that succeeds that of the second.
	relaying := func(loaded string) string {
		return `setp.eq.u32 %p0, %b, 0; setp.eq.u32 %p1, %t, 0; @%p0 bra WAIT; @%p1 st.u32 [%data], 1; @%p1 st.release.gpu.u32 [%flag], 1; ret;
			WAIT: @%p1 st.shared.u32 [tile], 1; @%p1 st.shared.u32 [tile+4], 1;
			L: bar.sync 0; mov.u32 %r4, 1; @%p1 ld.acquire.gpu.u32 %r4, [%flag]; mad.wide.u32 %a1, %r4, 4, %tile; @%p1 st.u32 [%a1], %r4; bar.sync 0;
			ld.u32 %r5, [` + loaded + `]; setp.eq.u32 %p5, %r5, 0; @%p5 bra L; ld.u32 %r2, [%data];`
	}
	checkKnown(t, []known{
		{name: "all load the first", blocks: 2, threads: 2, body: relaying("%tile"), want: protocol.Hang},
		{name: "each loads by its own value", blocks: 2, threads: 2, body: relaying("%a1"), want: protocol.Race},
	})
}

func TestALapThatComesOnceIsNotRepeated(t *testing.T) {
	t.Parallel()
	// Block 0 sets only the second word. Block 1 waits for the first, and in some laps for the second too.
	looking := func(when string) string {
		return `setp.eq.u32 %p0, %b, 0; @%p0 st.relaxed.gpu.u32 [%flag+4], 1; @%p0 ret; mov.u32 %r0, 0;
		L: ld.relaxed.gpu.u32 %r1, [%flag]; setp.ne.u32 %p1, %r1, 0; @%p1 ret; add.u32 %r0, %r0, 1;` + when + `@!%p2 bra L;
		ld.relaxed.gpu.u32 %r2, [%flag+4]; setp.eq.u32 %p3, %r2, 0; @%p3 bra L;`
	}
	const bounded = "min.u32 %r0, %r0, 60;"
	checkKnown(t, []known{
		{name: "once", blocks: 2, body: looking(bounded + "setp.eq.u32 %p2, %r0, 30;"), want: protocol.Hang},
		{name: "only at first", blocks: 2, body: looking(bounded + "setp.lt.u32 %p2, %r0, 30;"), want: protocol.Hang},
		{name: "from then on", blocks: 2, body: looking("setp.gt.u32 %p2, %r0, 30;"), want: protocol.OK},
		{name: "at each multiple", blocks: 2, body: looking("and.b32 %r3, %r0, 1023; setp.eq.u32 %p2, %r3, 0;"), want: protocol.OK},
		{name: "and starts again", blocks: 2, body: looking("setp.eq.u32 %p2, %r0, 10000; @%p2 mov.u32 %r0, 0;"), want: protocol.OK},
	})
}

func TestLapsThatAreCutShortStillCount(t *testing.T) {
	t.Parallel()
	// The first word goes from 0 to 1 and the second follows it. A lap that finds 0 goes straight round.
	cut := func(before, short, after string) string {
		return `setp.eq.u32 %p0, %b, 0; @%p0 st.relaxed.gpu.u32 [%flag], 1; @%p0 st.relaxed.gpu.u32 [%flag+4], 1; @%p0 ret;
		mov.u32 %r0, 0; mov.u32 %r3, 0; setp.ne.u32 %p5, %t, 0;
		L:` + before + `ld.relaxed.gpu.u32 %r1, [%flag]; setp.ne.u32 %p1, %r1, 0; @%p1 bra FULL;` + short + `bra L;
		FULL:` + after + "ld.relaxed.gpu.u32 %r2, [%flag+4]; setp.eq.u32 %p3, %r2, 0; @%p3 bra L;"
	}
	checkKnown(t, []known{
		{name: "two counters drift apart", blocks: 2, want: protocol.Assertion,
			body: cut("add.u32 %r0, %r0, 1;", "", "add.u32 %r3, %r3, 1; sub.u32 %r4, %r0, %r3; setp.gt.u32 %p2, %r4, 2; @%p2 trap;")},
		{name: "a short lap arms a timeout", blocks: 2, want: protocol.Assertion,
			body: cut("", "setp.eq.u32 %p5, %t, 0;", "add.u32 %r0, %r0, 1; setp.gt.u32 %p2, %r0, 2; and.pred %p4, %p2, %p5; @%p4 trap;")},
		{name: "the last lap is missed", blocks: 2, want: protocol.Hang, body: `setp.eq.u32 %p0, %b, 0; @%p0 st.relaxed.gpu.u32 [%flag], 1; @%p0 ret;
			mov.u32 %r0, 0; L: add.u32 %r0, %r0, 1; min.u32 %r0, %r0, 30; ld.relaxed.gpu.u32 %r1, [%flag]; setp.eq.u32 %p1, %r1, 0; @%p1 bra L;
			ld.relaxed.gpu.u32 %r1, [%flag+4]; setp.ne.u32 %p1, %r1, 0; @%p1 ret; setp.ne.u32 %p2, %r0, 20; @%p2 bra L;`},
	})
}

func TestAStateThatEachLapChangesShowsTheirNumber(t *testing.T) {
	t.Parallel()
	// The state goes to and fro, and is looked at in every 21st lap.
	toggling := func(change string) string {
		return `mov.u32 %r0, 0; mov.u32 %r2, 0; L: ld.volatile.u32 %r1, [%flag]; setp.eq.u32 %p1, %r2, %r1;` + change + `
		add.u32 %r0, %r0, 1; setp.ne.u32 %p2, %r0, 21; @%p2 bra L; mov.u32 %r0, 0; ld.volatile.u32 %r3, [%flag+4]; setp.ne.u32 %p3, %r2, %r3; @%p3 trap;
		setp.ne.u32 %p4, %r3, 0; @%p4 bra L;`
	}
	checkKnown(t, []known{
		{name: "by a select", body: toggling("selp.u32 %r2, 1, 0, %p1;"), want: protocol.Assertion},
		{name: "by a branch", body: toggling("mov.u32 %r2, 0; @!%p1 bra ON; mov.u32 %r2, 1; ON:"), want: protocol.Assertion},
	})
}

func TestVotesThatAreMoreThanWaits(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		body string
		want protocol.Verdict
	}{
		// One lane may see the abort flag and leave, while the other is at the vote.
		"a lane leaves before the vote": {want: protocol.Hang, body: `setp.eq.u32 %p0, %b, 0; @%p0 st.relaxed.gpu.u32 [%flag+8], 1; @%p0 ret; mad.wide.u32 %a0, %t, 4, %flag;
			L: ld.relaxed.gpu.u32 %r1, [%flag+8]; setp.ne.u32 %p1, %r1, 0; @%p1 bra DONE;
			ld.relaxed.gpu.u32 %r0, [%a0]; setp.eq.u32 %p2, %r0, 0; vote.sync.any.pred %p3, %p2, 3; @%p3 bra L; DONE: bar.sync 0;`},
		// The vote passes. Thread 0 leaves and writes the word that thread 1 loads again.
		"a thread goes round after it": {want: protocol.Race, body: `setp.eq.u32 %p0, %b, 0; @%p0 ret; setp.eq.u32 %p1, %t, 0;
			L: ld.u32 %r1, [%data]; setp.ne.u32 %p2, %r1, 0; bar.red.or.pred %p3, 0, %p2; @%p3 bra L; @%p1 bra WRITE;
			ld.relaxed.gpu.u32 %r0, [%flag]; setp.eq.u32 %p4, %r0, 0; @%p4 bra L; ret; WRITE: st.u32 [%data], 0; st.relaxed.gpu.u32 [%flag], 1;`},
	} {
		kernel := subject{blocks: 2, threads: 2, body: c.body}
		for _, kernel.literal = range []bool{true, false} {
			if got := kernel.check(t, checker.Options{}); got.Verdict != c.want {
				t.Errorf("%s, taken literally: %t. It is %s %s, and should be %s", name, kernel.literal, got.Verdict, got.Reason, c.want)
			}
		}
	}
}

// These are NCCL's checkAbort, which keeps what it has seen of the abort flag.
func TestAWaitMayRememberItsAbortFlag(t *testing.T) {
	t.Parallel()
	waiting := func(look string) string {
		return `setp.eq.u32 %p0, %b, 0; @%p0 st.release.gpu.u32 [%flag], 1; @%p0 ret; mov.u32 %r0, 0; ld.u32 %r2, [%data];
		L: ld.acquire.gpu.u32 %r1, [%flag];` + look + `
		ON: setp.eq.u32 %p1, %r1, 0; setp.eq.u32 %p4, %r2, 0; and.pred %p5, %p1, %p4; @%p5 bra L; st.u32 [%data], %r2;`
	}
	const look = "ld.volatile.u32 %r2, [%flag+4]; mov.u32 %r0, 0;"
	checkKnown(t, []known{
		{name: "in one condition", blocks: 2, want: protocol.OK,
			body: waiting("add.u32 %r0, %r0, 1; setp.ne.u32 %p2, %r0, 1000000; setp.ne.u32 %p3, %r2, 0; or.pred %p6, %p2, %p3; @%p6 bra ON;" + look)},
		{name: "before it counts", blocks: 2, want: protocol.OK,
			body: waiting("setp.ne.u32 %p3, %r2, 0; @%p3 bra ON; add.u32 %r0, %r0, 1; setp.lt.u32 %p2, %r0, 1000000; @%p2 bra ON;" + look)},
	})
}
