package run_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

const (
	ownWord  = "mad.wide.u32 %a0, %t, 4, %data;"
	nextWord = "xor.b32 %r0, %t, 1; mad.wide.u32 %a1, %r0, 4, %data;"
	opaque   = "mov.u32 %r7, %smid; setp.eq.u32 %p7, %r7, 3;"
	// Block 0 raises the flag, and the others go on.
	raise = "setp.eq.u32 %p0, %g, 0; @%p0 st.release.gpu.u32 [%flag], 1; setp.eq.u32 %p0, %b, 0; @%p0 ret;"
	// The loops in which a whole block waits, as stream-K and Triton have them.
	reducingWait = `setp.eq.u32 %p1, %t, 0; mov.pred %p2, 0;
		L: @%p1 ld.acquire.gpu.u32 %r1, [%flag]; @%p1 setp.eq.u32 %p2, %r1, WANTED; bar.red.or.pred %p3, 0, %p2; @!%p3 bra L;`
	sharedWait = `setp.eq.u32 %p1, %t, 0;
		L: bar.sync 0; mov.u32 %r1, 0; @%p1 atom.acquire.gpu.cas.b32 %r1, [%flag], 1, 1; @%p1 st.shared.u32 [tile], %r1;
		bar.sync 0; ld.shared.u32 %r2, [tile]; setp.ne.u32 %p3, %r2, WANTED; @%p3 bra L;`
)

func wanting(loop, value string) string { return raise + strings.ReplaceAll(loop, "WANTED", value) }

func countingWait(wanted, tries string) string {
	return raise + `mov.u32 %r2, 0; L: ld.acquire.gpu.u32 %r1, [%flag]; setp.eq.u32 %p1, %r1, ` + wanted + `; @%p1 bra Done;
		add.u32 %r2, %r2, 1; setp.lt.u32 %p2, %r2, ` + tries + `; @%p2 bra L; trap; Done:`
}

func TestRules(t *testing.T) {
	for name, c := range map[string]struct {
		subject
		engine checker.Engine
		want   protocol.Verdict
		says   string
	}{
		"a local loop that cannot end": {subject: subject{body: "L: xor.b32 %sum, %sum, 1; setp.ne.u32 %p1, %sum, 999; @%p1 bra L;"}, want: protocol.Hang},
		"one thread of many in such a loop": {
			subject: subject{body: "setp.eq.u32 %p1, %g, 77; L: @%p1 bra L;", blocks: 2, threads: 64}, want: protocol.Hang,
		},
		"two masks that overlap": {
			subject: subject{body: "setp.lt.u32 %p1, %t, 8; @%p1 bar.warp.sync 0xffff; @!%p1 bar.warp.sync 0xffffffff;", blocks: 1, threads: 32}, want: protocol.Hang,
		},
		"a delay ends": {subject: subject{body: "mov.u32 %r1, %clock; L: mov.u32 %r2, %clock; sub.u32 %r2, %r2, %r1; setp.lt.u32 %p1, %r2, 5000; @%p1 bra L;"}},
		"local memory differs by thread": {subject: subject{body: `.local .align 8 .b8 own[16]; mov.u64 %a0, own; st.local.v2.u64 [%a0], {0, 0};
			and.b32 %r0, %t, 3; mad.wide.u32 %a1, %r0, 4, %a0; st.local.u32 [%a1], %t; ld.local.u32 %r1, [%a1]; ld.local.u32 %r2, [%a0+12];
			setp.ne.u32 %p1, %r1, %t; @%p1 trap; setp.eq.u32 %p1, %r0, 3; selp.u32 %r3, %t, 0, %p1; setp.ne.u32 %p1, %r2, %r3; @%p1 trap;`}},
		"a function's own global variable": {subject: subject{body: ".global .u32 own; st.global.u32 [own], %t;"}, want: protocol.Race, says: "own"},
		"past local memory":                {subject: subject{body: ".local .align 8 .b8 own[16]; st.local.u32 [own+16], 1;"}, want: protocol.Misuse, says: "local"},

		"two threads of a thousand store to one word": {
			subject: subject{body: "setp.eq.u32 %p1, %t, 700; selp.u32 %r0, 3, %t, %p1; mad.wide.u32 %a0, %r0, 4, %data; st.u32 [%a0], 1;", threads: 1024},
			want:    protocol.Race,
		},
		"a byte beside another thread's": {subject: subject{body: "cvt.u64.u32 %a0, %t; add.u64 %a0, %a0, %data; st.u8 [%a0], %t; ld.u8 %r1, [%a0]; setp.ne.u32 %p1, %r1, %t; @%p1 trap;"}},
		"a word that has another thread's byte": {
			subject: subject{body: "cvt.u64.u32 %a0, %t; add.u64 %a0, %a0, %data; st.u8 [%a0], %t; ld.u32 %r1, [%data];"}, want: protocol.Race,
		},
		"a barrier orders": {subject: subject{body: ownWord + nextWord + "st.u32 [%a0], %t; bar.sync 0; ld.u32 %r1, [%a1]; setp.ne.u32 %p1, %r1, %r0; @%p1 trap;"}},
		"a warp's meeting orders only its lanes": {
			subject: subject{body: ownWord + "st.u32 [%a0], %t; bar.warp.sync -1; ld.u32 %r1, [%data+124];"}, want: protocol.Race,
		},
		"a shuffle orders nothing by the manual": {
			subject: subject{body: ownWord + nextWord + "st.u32 [%a0], %t; shfl.sync.bfly.b32 %r2, %t, 1, 31, -1; ld.u32 %r1, [%a1];"}, want: protocol.Race,
		},
		"two meetings order by way of a third lane": {subject: subject{threads: 3, body: `setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p2, %t, 2;
			@%p0 st.u32 [%data], 1; @!%p2 bar.warp.sync 3; @!%p0 bar.warp.sync 6; @%p2 ld.u32 %r1, [%data];`}},
		"a race behind a conflict that is none": {subject: subject{threads: 6, body: `setp.eq.u32 %p0, %t, 0; setp.eq.u32 %p2, %t, 2; setp.gt.u32 %p3, %t, 3;
			@%p3 bra Late; setp.eq.u32 %p1, %t, 3; @%p1 ret; @%p0 st.u32 [%data], 1; @!%p2 bar.warp.sync 3; @!%p0 bar.warp.sync 6; @%p2 ld.u32 %r1, [%data];
			Late: bar.sync 0; @%p3 st.u32 [%data+4], 1;`}, want: protocol.Race},
		"a plain spin on another thread of the warp": {subject: subject{threads: 2, body: `setp.eq.u32 %p0, %t, 1; @%p0 bra Set;
			L: ld.u32 %r1, [%data]; setp.eq.u32 %p1, %r1, 0; @%p1 bra L; ret; Set: st.u32 [%data], 1;`}, want: protocol.Race},
		"a plain store to the word that the others still wait for": {subject: subject{blocks: 2, body: raise + `setp.eq.u32 %p2, %t, 9;
			L: ld.acquire.gpu.u32 %r1, [%flag]; setp.eq.u32 %p1, %r1, 0; @%p1 bra L; @%p2 st.u32 [%flag], 1;`}, want: protocol.Race},
		"barriers with different numbers": {subject: subject{body: "shr.u32 %r0, %t, 5; bar.sync %r0;"}, want: protocol.Hang},
		"a count that is never reached":   {subject: subject{body: "setp.lt.u32 %p1, %t, 32; @%p1 bar.sync 1, 64;"}, want: protocol.Hang},

		"a word that only some executions make a flag": {subject: subject{threads: 2, body: `atom.relaxed.gpu.add.u32 %r1, [%flag], 1;
			setp.ne.u32 %p1, %r1, %t; @%p1 st.relaxed.gpu.u32 [%data], 1;`}},
		"and a plain store beside it": {subject: subject{threads: 2, body: `atom.relaxed.gpu.add.u32 %r1, [%flag], 1; setp.eq.u32 %p1, %r1, %t; @%p1 ret;
			setp.eq.u32 %p1, %t, 0; @%p1 st.relaxed.gpu.u32 [%data], 1; @!%p1 st.u32 [%data], 1;`}, want: protocol.Race},

		"a branch on an opaque value that only computes": {
			subject: subject{body: opaque + ownWord + "mov.u32 %r1, 256; @%p7 bra L; mov.u32 %r1, 257; L: and.b32 %r1, %r1, 0xff00; setp.ne.u32 %p1, %r1, 256; @%p1 trap;"},
		},
		"and what its arms differ in": {
			subject: subject{body: opaque + "mov.u32 %r1, 0; @%p7 bra L; mov.u32 %r1, 4; L: mad.wide.u32 %a0, %r1, 1, %data; ld.u32 %r2, [%a0];"},
			want:    protocol.Unknown, says: "the address of ld.u32",
		},
		"a store under an opaque guard": {subject: subject{body: opaque + ownWord + "@%p7 st.u32 [%a0], 1;"}, want: protocol.Unknown, says: "k.ptx:9: this branch"},
		"an unknown instruction":        {subject: subject{body: "frobnicate.b32 %r1, %t;"}, want: protocol.Unknown, says: "frobnicate.b32"},
		"an unknown modifier":           {subject: subject{body: "ld.u32.sideways %r1, [%data];"}, want: protocol.Unknown, says: "sideways"},
		"a null pointer":                {subject: subject{body: "mov.u64 %a0, 0; ld.u32 %r1, [%a0];"}, want: protocol.Misuse, says: "null"},
		"the last thread is past the end": {
			subject: subject{body: ownWord + "st.u32 [%a0+16132], 1;"}, want: protocol.Misuse, says: "thread 63 of block 0",
		},

		"a million tries are a wait":   {subject: subject{body: countingWait("1", "1000000"), blocks: 2}, engine: checker.Prove},
		"and one that may hang":        {subject: subject{body: countingWait("2", "1000000"), blocks: 2}, want: protocol.Hang},
		"a thousand tries may run out": {subject: subject{body: countingWait("1", "1000"), blocks: 2, threads: 2}, want: protocol.Assertion},

		"a block waits by a barrier that reduces": {subject: subject{body: wanting(reducingWait, "1"), blocks: 3, threads: 256}, engine: checker.Prove},
		"and hangs":                           {subject: subject{body: wanting(reducingWait, "2"), blocks: 2}, want: protocol.Hang},
		"a block waits through shared memory": {subject: subject{body: wanting(sharedWait, "1"), blocks: 3, threads: 256}, engine: checker.Prove},
		"one thread leaves that wait on a failed poll": {
			subject: subject{blocks: 2, threads: 2, body: "setp.eq.u32 %p9, %t, 0;" + strings.Replace(wanting(sharedWait, "1"), "@%p3 bra L;",
				"and.pred %p3, %p3, %p9; @%p3 bra L; setp.ne.u32 %p4, %r2, 1; @%p4 trap;", 1)},
			want: protocol.Assertion,
		},
		"a lap lets a thread past another barrier": {subject: subject{threads: 3, body: "setp.eq.u32 %p9, %t, 2; @%p9 bar.sync 0; @%p9 st.release.gpu.u32 [%flag], 1;" +
			strings.ReplaceAll(reducingWait, "WANTED", "1")}},
		"the others count its laps": {
			subject: subject{blocks: 2, threads: 2, body: "mov.u32 %r9, 0;" + strings.Replace(wanting(reducingWait, "1"), "@!%p3 bra L;",
				"@!%p3 mov.u32 %r9, %t; @!%p3 bra L; setp.ne.u32 %p4, %r9, 0; @%p4 trap;", 1)},
			want: protocol.Assertion,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.blocks, c.threads, c.want = cmp.Or(c.blocks, 1), cmp.Or(c.threads, 64), cmp.Or(c.want, protocol.OK)
			got := c.check(t, checker.Options{Engine: c.engine, Expect: []protocol.Verdict{c.want}, MaxStates: 100_000})
			said := got.Reason
			if got.Trace != nil {
				said = got.Trace.Message
				if _, err := checker.Replay(t.Context(), got.Trace, c.protocol(t)); err != nil {
					t.Errorf("the trace does not replay: %v", err)
				}
			}
			if got.Verdict != c.want || !strings.Contains(said, c.says) {
				t.Errorf("got %s (%s), want %s (%s)", got.Verdict, said, c.want, c.says)
			}
		})
	}
}

// The work must not grow with the threads of a block, or a launch of real size is out of reach.
func TestACohortIsOneThread(t *testing.T) {
	states := func(threads int) int64 {
		return subject{body: ownWord + nextWord + "st.u32 [%a0], %t; bar.sync 0; ld.u32 %r1, [%a1];", blocks: 1, threads: threads}.
			check(t, checker.Options{Engine: checker.Prove}).States
	}
	if few, many := states(2), states(1024); few != many || few == 0 {
		t.Errorf("2 threads take %d steps, and 1024 take %d", few, many)
	}
}

// BenchmarkStreaming has each of 131,072 threads load, compute and store 64 times.
func BenchmarkStreaming(b *testing.B) {
	const blocks, threads, laps, instructions, accesses = 128, 1024, 64, 10, 2
	kernel := subject{blocks: blocks, threads: threads, body: `mov.u32 %r9, 0; mad.wide.u32 %a1, %t, 4, %tile;
		L: xor.b32 %r0, %r9, %t; mad.wide.u32 %a0, %r0, 4, %data; ld.u32 %r1, [%a0]; mad.lo.u32 %sum, %sum, 3, %r1; shr.u32 %r2, %sum, 7;
		xor.b32 %sum, %sum, %r2; st.u32 [%a1], %sum; add.u32 %r9, %r9, 1; setp.lt.u32 %p1, %r9, 64; @%p1 bra L;`}
	for b.Loop() {
		if got := kernel.check(b, checker.Options{Engine: checker.Prove}); got.Verdict != protocol.OK {
			b.Fatal(got.Verdict, got.Reason)
		}
	}
	perSecond := float64(b.N) * blocks * threads * laps / b.Elapsed().Seconds()
	b.ReportMetric(instructions*perSecond, "instructions/s")
	b.ReportMetric(accesses*perSecond, "accesses/s")
}

func TestAnMbarrierThatNothingArrivesAtMayBeInvalidated(t *testing.T) {
	t.Parallel()
	const life = "mbarrier.init.shared.b64 [tile], 2; L: mbarrier.try_wait.parity.shared.b64 %p1, [tile], 1; @!%p1 bra L; mbarrier.inval.shared.b64 [tile];"
	const byTwo = "setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [tile], 1; bar.sync 0; @!%p0 mbarrier.inval.shared.b64 [tile];"
	checkKnown(t, []known{
		{name: "by its own thread", body: life, want: protocol.OK, proves: true},
		{name: "by another", body: byTwo, threads: 2, want: protocol.OK, proves: true},
	})
}
