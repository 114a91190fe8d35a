package run_test

import (
	"fmt"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

// inTurn returns some early kernels, of two threads a block, with the addresses that twins has.
func inTurn(blocks int, memory protocol.Memory, kernels ...string) subject {
	s := twins("", "", memory)
	s.blocks, s.launches, s.body = blocks, len(kernels), ownAddresses+"ld.param.u64 %a0, [turn];"
	for i, code := range kernels {
		s.body += fmt.Sprintf("setp.ne.u64 %%p0, %%a0, %d; @%%p0 bra TURN%[1]d; %s ret; TURN%[1]d:", i, code)
	}
	return s
}

func TestEarlyKernelsTellThreadsApart(t *testing.T) {
	t.Parallel()
	const (
		trigger, await = "griddepcontrol.launch_dependents;", "griddepcontrol.wait;"
		raised         = glance + "setp.eq.u32 %p4, %r4, 0; @%p4 trap;"
		raiseOne       = "st.relaxed.gpu.u32 [%flag], 1;"
		lowerOne       = "st.relaxed.gpu.u32 [%flag], 0;"
		lowerOwn       = "st.relaxed.gpu.u32 [%a1], 0;"
		sendOr         = "setp.eq.u32 %p1, %b, 0; @%p1 bra RECEIVE;" + sendOwn + "ret; RECEIVE:"
		readOther      = "ld.global.nc.u32 %r2, [%a4]; st.u32 [%a3+64], %r2;"
	)
	// The first kernel raises a flag that the second waits for, and the third lowers it.
	reuse := func(raise, wait, lower string) subject {
		return inTurn(1, protocol.Practical, raise, wait+trigger, lower)
	}
	// Only one thread stores, so the others stay a cohort.
	byThird := func(s subject) subject {
		s.threads, s.smallBundles = 3, false
		return s
	}
	const third, others = "setp.ne.u32 %p1, %t, 2; @%p1 ret;", "setp.eq.u32 %p1, %t, 2; @%p1 ret;"
	// The third thread of the first kernel ends a wait of the others, and takes that back if it hears from the second kernel.
	takeBack := func(start, end, wait, undo string) subject {
		const heard = "ld.relaxed.gpu.u32 %r4, [%flag]; setp.eq.u32 %p4, %r4, 0; @%p4 ret;"
		first := "setp.eq.u32 %p1, %t, 2; @%p1 " + start + "bar.sync 0; @%p1 bra THIRD;" + wait + trigger + "ret; THIRD:" + end + heard + undo
		return byThird(inTurn(1, protocol.Practical, first, third+raiseOne))
	}
	const (
		lowerTile, raiseTile = "st.relaxed.gpu.u32 [%tile], 0;", "st.relaxed.gpu.u32 [%tile], 1;"
		setUp, arrive        = "mbarrier.init.shared.b64 [tile], 1;", "mbarrier.arrive.shared.b64 _, [tile];"
		awaitPhase           = "PHASE: mbarrier.try_wait.parity.shared.b64 %p4, [tile], 0; @!%p4 bra PHASE;"
	)
	for _, c := range []struct {
		name string
		subject
		want protocol.Verdict
	}{
		{"one lane triggers before another has stored", inTurn(1, protocol.Sequential, raiseOwn+trigger, raised), protocol.Assertion},
		{"all have stored by the barrier", inTurn(1, protocol.Sequential, raiseOwn+"bar.sync 0;"+trigger, raised), protocol.OK},
		{"one lane triggers while another waits", reuse(raiseOwn, spinOn("a1", "acquire"), lowerOwn), protocol.Hang},
		{"no lane waits after the barrier", reuse(raiseOwn, spinOn("a1", "acquire")+"bar.sync 0;", lowerOwn), protocol.OK},
		{"one thread of a cohort triggers while another waits", byThird(reuse(third+raiseOne, others+spinOn("flag", "acquire"), third+lowerOne)), protocol.Hang},
		{"or has yet to read plainly", byThird(reuse(third+raiseOne, others+await+"ld.u32 %r2, [%flag];", third+lowerOne)), protocol.Race},
		{"or waits for a shared word", takeBack(lowerTile, raiseTile, spinOn("tile", "acquire"), lowerTile), protocol.Hang},
		{"or for an mbarrier", takeBack(setUp, arrive, awaitPhase, arrive), protocol.Hang},
		{
			"or has yet to store before its fence",
			byThird(inTurn(1, protocol.PTX, third+raiseOne, others+await+"setp.eq.u32 %p2, %t, 1; @%p2 st.u32 [%flag], 2; fence.sc.gpu;"+trigger,
				third+"fence.sc.gpu; ld.relaxed.gpu.u32 %r4, [%flag]; setp.ne.u32 %p4, %r4, 2; @%p4 st.u32 [%data], 1;")), protocol.Race,
		},
		{"a cohort meets after dependency_sync", inTurn(1, protocol.PTX, "", "st.u32 [%a3], 1;"+await+"bar.sync 0;"+readOther), protocol.Race},
		{"a cohort meets before it", inTurn(1, protocol.PTX, "", "st.u32 [%a3], 1; bar.sync 0;"+await+readOther), protocol.OK},
		{"a bundle meets after it", inTurn(2, protocol.PTX, "", sendOr+spinOn("a1", "acquire")+await+"bar.sync 0;"+readOther), protocol.Race},
		{"a bundle meets before it", inTurn(2, protocol.PTX, "", sendOr+spinOn("a1", "acquire")+"bar.sync 0;"+await+readOther), protocol.OK},
	} {
		for _, c.literal = range []bool{true, false} {
			if got := c.check(t, checker.Options{}); got.Verdict != c.want {
				t.Errorf("%s, taken literally: %t. It is %s %s, and should be %s", c.name, c.literal, got.Verdict, got.Reason, c.want)
			}
		}
	}
}
