package run_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

// ownAddresses makes %a1 and %a2 a thread's own words in two rows of flags, %a3 its own word of data, and %a4 that of the other thread.
const ownAddresses = "mad.wide.u32 %a1, %t, 4, %flag; add.u64 %a2, %a1, 64; mad.wide.u32 %a3, %t, 4, %data; xor.b32 %r0, %t, 1; mad.wide.u32 %a4, %r0, 4, %data;"

// twins returns a kernel of two blocks of two threads, which have ownAddresses.
func twins(first, second string, memory protocol.Memory) subject {
	body := ownAddresses + "setp.ne.u32 %p0, %b, 0; @%p0 bra SECOND;" + first + "\nret; SECOND:" + second
	return subject{blocks: 2, threads: 2, memory: memory, smallBundles: true, body: body}
}

func spinOn(word, order string) string {
	return fmt.Sprintf("SPIN%s: ld.%s.gpu.u32 %%r4, [%%%[1]s]; setp.eq.u32 %%p4, %%r4, 0; @%%p4 bra SPIN%[1]s;", word, order)
}

const (
	sendOwn     = "st.u32 [%a3], 1; st.release.gpu.u32 [%a1], 1;"
	raiseOwn    = "st.relaxed.gpu.u32 [%a1], 1;"
	glance      = "ld.relaxed.gpu.u32 %r4, [%a1];"
	acknowledge = "st.release.gpu.u32 [%a2], 1;"
)

// Each of these has no violation while the threads of a block move in lockstep and read the same writes.
func TestTrapsOfBundles(t *testing.T) {
	t.Parallel()
	for _, trap := range []struct {
		name, first, second string
		want                protocol.Verdict
	}{
		{"a thread reads what only its neighbour has waited for", sendOwn, spinOn("a1", "acquire") + "ld.u32 %r2, [%a4];", protocol.Race},
		{"the fence comes after the barrier", sendOwn, spinOn("a1", "relaxed") + "bar.sync 0; fence.acq_rel.gpu; ld.u32 %r2, [%a4];", protocol.Race},
		{"a shuffle passes on no view", sendOwn, spinOn("a1", "acquire") + "shfl.sync.idx.b32 %r3, %t, 0, 31, -1; ld.u32 %r2, [%a4];", protocol.Race},
		{"a later read hides the neighbour's", spinOn("a2", "acquire") + "st.u32 [%a3], 1;", "ld.u32 %r2, [%a4]; ld.u32 %r3, [%a3];" + acknowledge, protocol.Race},
		{"a shuffle of different writes", raiseOwn, glance + "shfl.sync.bfly.b32 %r5, %r4, 1, 31, -1; setp.ne.u32 %p5, %r4, %r5; @%p5 trap;", protocol.Assertion},
		{"a count of different writes", raiseOwn, glance + "setp.eq.u32 %p5, %r4, %t; bar.red.popc.u32 %r5, 0, %p5; setp.ne.u32 %p5, %r5, 1; @%p5 trap;", protocol.Assertion},
		{"the threads swap their addresses", raiseOwn, glance + "xor.b32 %r0, %t, %r4; mad.wide.u32 %a5, %r0, 4, %data; st.u32 [%a5], 7;", protocol.Race},
		{
			"one thread's store overtakes its load",
			glance + "setp.eq.u32 %p6, %t, 0; selp.b32 %r5, %r4, 0, %p6; add.u32 %r5, %r5, 1; st.relaxed.gpu.u32 [%a2], %r5; setp.ne.u32 %p6, %r4, 0; @%p6 trap;",
			spinOn("a2", "relaxed") + raiseOwn, protocol.Assertion,
		},
		{
			"plain stores to words that a single thread has made flags",
			"setp.eq.u32 %p1, %t, 2; @%p1 st.relaxed.gpu.u32 [%data], 0; @%p1 st.relaxed.gpu.u32 [%data+4], 0; bar.sync 0; @%p1 ret;" + sendOwn,
			"setp.eq.u32 %p1, %t, 2; @%p1 ret;" + spinOn("a1", "acquire") + "st.u32 [%a4], 2;", protocol.Race,
		},
		{
			"a copy reads what only the neighbour has waited for", sendOwn,
			spinOn("a1", "acquire") + "mad.wide.u32 %a5, %t, 4, %tile; cvta.to.shared.u64 %a5, %a5; cp.async.ca.shared.global [%a5], [%a4], 4; cp.async.wait_all;", protocol.Race,
		},
		{
			"only one thread soon gives up", raiseOwn,
			"mov.u32 %r5, 0; L:" + glance + `setp.ne.u32 %p4, %r4, 0; @%p4 bra DONE; add.u32 %r5, %r5, 1;
			setp.eq.u32 %p6, %tid.x, 1; selp.b32 %r7, 3, 2000000, %p6; setp.gt.u32 %p5, %r5, %r7; @%p5 trap; bra L; DONE:`, protocol.Assertion,
		},
		{"the neighbour's word is cleared", raiseOwn, spinOn("a1", "acquire") + "mad.wide.u32 %a5, %r0, 4, %flag; st.u32 [%a5], 0;", protocol.Race},
		{
			"a word that nothing stores strongly is a buffer's",
			"SPIN: ld.relaxed.gpu.u32 %r4, [%a1]; setp.ne.u32 %p4, %r4, 0; @%p4 bra SPIN;" + acknowledge,
			spinOn("a2", "relaxed") + "st.u32 [%a1], 0;", protocol.Race,
		},
	} {
		t.Run(trap.name, func(t *testing.T) {
			kernel := twins(trap.first, trap.second, protocol.PTX)
			if strings.Contains(trap.first, "%t, 2") {
				kernel.threads = 3
			}
			for _, literal := range []bool{true, false} {
				kernel.literal = literal
				if got := kernel.check(t, checker.Options{}); got.Verdict != trap.want {
					t.Errorf("taken literally: %t. It is %s %s, and should be %s", literal, got.Verdict, got.Reason, trap.want)
				}
			}
		})
	}
}

func TestBundlesProve(t *testing.T) {
	t.Parallel()
	for name, second := range map[string]string{
		"each thread reads what it has waited for": spinOn("a1", "acquire") + "ld.u32 %r2, [%a3];",
		"a barrier shares what they know":          spinOn("a1", "acquire") + "bar.sync 0; ld.u32 %r2, [%a4];",
		"so does a meeting in the warp":            spinOn("a1", "acquire") + "bar.warp.sync -1; ld.u32 %r2, [%a4];",
		"they shuffle what they have waited for":   spinOn("a1", "acquire") + "shfl.sync.bfly.b32 %r5, %r4, 1, 31, -1; st.u32 [%a3], %r5;",
		"they vote on whether to go round":         "L: ld.acquire.gpu.u32 %r4, [%a1]; setp.eq.u32 %p4, %r4, 0; vote.sync.any.pred %p5, %p4, -1; @%p5 bra L; ld.u32 %r2, [%a3];",
		"each clears its word":                     spinOn("a1", "acquire") + "st.u32 [%a1], 0;",
	} {
		got, bundled := twins(sendOwn, second, protocol.PTX).checkBundles(t, checker.Options{})
		if got.Verdict != protocol.OK || !bundled {
			t.Errorf("%s: it is %s %s, and the draft has bundles: %t", name, got.Verdict, got.Reason, bundled)
		}
	}
}

func TestRacesBetweenLanesAreFoundWithoutGivingUpBundles(t *testing.T) {
	t.Parallel()
	for name, index := range map[string]string{
		"a transposition":      "and.b32 %r0, %t, 15; shr.u32 %r1, %t, 4; mad.lo.u32 %r0, %r0, 16, %r1;",
		"one thread's mistake": "setp.eq.u32 %p1, %t, 150; selp.b32 %r0, 151, %t, %p1;",
	} {
		kernel := twins(sendOwn, spinOn("a1", "acquire")+index+"mad.wide.u32 %a5, %r0, 4, %data; ld.u32 %r2, [%a5];", protocol.Practical)
		kernel.threads, kernel.smallBundles = 256, false
		got, bundled := kernel.checkBundles(t, checker.Options{})
		if got.Verdict != protocol.Race || !bundled {
			t.Fatalf("%s: it is %s %s, and the draft has bundles: %t", name, got.Verdict, got.Reason, bundled)
		}
		again, err := checker.Replay(t.Context(), got.Trace, kernel.protocol(t))
		if err != nil || again.Message != got.Trace.Message || len(again.Steps) != len(got.Trace.Steps) {
			t.Errorf("%s: the replay gives %v, %+v", name, err, again)
		}
	}
}

func TestHangsOfBundles(t *testing.T) {
	t.Parallel()
	for _, lap := range []string{"", "fence.acq_rel.gpu;", "ld.u32 %r5, [%data]; setp.eq.u32 %p5, %r5, 77; @%p5 ret;"} {
		wait := "L: ld.relaxed.gpu.u32 %r4, [%a2]; setp.ne.u32 %p4, %r4, 0; @%p4 ret;" + lap + "bra L;"
		kernel := twins(raiseOwn, wait, protocol.Sequential)
		kernel.blocks = 40
		if got, bundled := kernel.checkBundles(t, checker.Options{}); got.Verdict != protocol.Hang || !bundled {
			t.Errorf("a wait that nothing ends, with %q in each lap, is %s %s, and the draft has bundles: %t", lap, got.Verdict, got.Reason, bundled)
		}
	}
	toggle := "L:" + raiseOwn + "st.relaxed.gpu.u32 [%a1], 0; ld.relaxed.gpu.u32 %r4, [%a2]; setp.eq.u32 %p4, %r4, 0; @%p4 bra L;"
	untilTheyDiffer := "M:" + glance + "shfl.sync.bfly.b32 %r5, %r4, 1, 31, -1; setp.eq.u32 %p5, %r4, %r5; @%p5 bra M;" + acknowledge
	if got := twins(toggle, untilTheyDiffer, protocol.Sequential).check(t, checker.Options{MaxStates: 100_000}); got.Verdict != protocol.OK {
		t.Errorf("a loop that ends only out of lockstep is %s %s", got.Verdict, got.Reason)
	}
}

func TestAPlainReadOfABandLeavesItsOtherWordsAlone(t *testing.T) {
	t.Parallel()
	const pair, third = "mad.wide.u32 %a1, %t, 8, %flag;", "setp.eq.u32 %p1, %t, 2;"
	for offset, want := range map[int]protocol.Verdict{8: protocol.OK, 12: protocol.Race} {
		kernel := twins(pair+third+"@!%p1 st.relaxed.gpu.v2.u32 [%a1], {%sum, %sum};",
			pair+third+"@%p1 bra MET; L: ld.relaxed.gpu.v2.u32 {%r4, %r5}, [%a1]; setp.eq.u32 %p4, %r4, 0; @%p4 bra L;"+
				fmt.Sprintf("MET: bar.sync 0; @%%p1 ld.u32 %%r2, [%%flag+%d];", offset), protocol.PTX)
		kernel.threads = 3
		for _, kernel.literal = range []bool{true, false} {
			if got := kernel.check(t, checker.Options{}); got.Verdict != want {
				t.Errorf("byte %d, taken literally: %t. It is %s %s, and should be %s", offset, kernel.literal, got.Verdict, got.Reason, want)
			}
		}
	}
}
