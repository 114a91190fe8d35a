package run_test

import (
	"slices"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

func TestABlocksSharedMemoryHasOneAddressInTheLog(t *testing.T) {
	t.Parallel()
	// Each thread copies a word by the address that mapa gives for its own block, and then reads its neighbour's.
	const copies = ownWord + `mov.u32 %r1, tile; mad.lo.u32 %r2, %t, 4, %r1; mapa.shared::cluster.u32 %r3, %r2, 0;
		cp.async.ca.shared.global [%r3], [%a0], 4; cp.async.wait_all;`
	const reads = "xor.b32 %r4, %r2, 4; ld.shared.u32 %r5, [%r4];"
	checkKnown(t, []known{
		{name: "with no barrier", body: copies + reads, threads: 64, want: protocol.Race},
		{name: "after a barrier", body: copies + "bar.sync 0;" + reads, threads: 64, want: protocol.OK, proves: true},
	})
}

// Pieces of a kernel in which one warpgroup multiplies a tile.
const (
	publishTile = "fence.proxy.async; bar.sync 0;"
	fillTile    = "mad.wide.u32 %a1, %t, 16, %tile; st.v4.u32 [%a1], {1, 1, 1, 1};"
	startTiles  = `mov.u32 %r1, tile; shr.u32 %r1, %r1, 4; cvt.u64.u32 %a2, %r1; or.b64 %a2, %a2, 0x1000080000;
		setp.eq.u32 %p0, %t, 0; @%p0 mbarrier.init.shared.b64 [tile+8192], 1;` + fillTile + publishTile
	issueMMA = `wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r10, %r11, %r12, %r13}, %a2, %a2, 1, 1, 1, 0, 0;
		wgmma.commit_group.sync.aligned;`
	awaitMMA     = "wgmma.wait_group.sync.aligned 0;"
	copyTile     = "mad.wide.u32 %a0, %t, 16, %data; mad.lo.u32 %r2, %r1, 16, 0; mad.lo.u32 %r2, %t, 16, %r2; cp.async.cg.shared.global [%r2], [%a0], 16; cp.async.wait_all;"
	bulkCopyTile = `@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [tile+8192], 16;
		@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%data], 16, [tile+8192];
		L: mbarrier.try_wait.parity.shared.b64 %p1, [tile+8192], 0; @!%p1 bra L;`
)

func TestAWgmmaReadsUntilItsWait(t *testing.T) {
	t.Parallel()
	var kernels []known
	for name, refill := range map[string]string{"stores": fillTile + publishTile, "cp.async": copyTile + publishTile, "a bulk copy": bulkCopyTile} {
		kernels = append(kernels,
			known{name: name + " before the wait", body: startTiles + issueMMA + "bar.sync 0;" + refill + awaitMMA, threads: 128, want: protocol.Race},
			known{name: name + " after a wait for the older group", body: startTiles + issueMMA + issueMMA + "wgmma.wait_group.sync.aligned 1;" + refill + awaitMMA, threads: 128, want: protocol.Race},
			known{name: name + " after the wait", body: startTiles + issueMMA + "bar.sync 0;" + awaitMMA + refill + issueMMA + awaitMMA, threads: 128, want: protocol.OK, proves: true},
		)
	}
	checkKnown(t, kernels)
}

// withFewerReads drafts as the releases did that had no reads between a wgmma's issue and its wait.
type withFewerReads struct{ protocol.Drafter }

func (d withFewerReads) Draft(p *protocol.Protocol, revisions []string, rehearse func(*protocol.Protocol) bool) (*protocol.Protocol, string) {
	return d.Drafter.Draft(p, append(slices.Clip(revisions), protocol.WithFewerReads), rehearse)
}

func TestATraceWithoutTheReadsInBetweenReplays(t *testing.T) {
	t.Parallel()
	kernel := subject{blocks: 1, threads: 128, body: startTiles + issueMMA + "bar.sync 0; bar.sync 0;" + awaitMMA + "trap;"}
	p := kernel.protocol(t)
	p.Drafter = withFewerReads{p.Drafter}
	saved, err := checker.Check(t.Context(), p, checker.Options{})
	if err != nil || saved.Verdict != protocol.Assertion {
		t.Fatalf("it is %s: %v", saved.Verdict, err)
	}
	if again, err := checker.Replay(t.Context(), saved.Trace, kernel.protocol(t)); err != nil || !slices.Contains(again.Revisions, protocol.WithFewerReads) {
		t.Errorf("the replay gives %v, %+v", err, again)
	}
}

func TestABarrierIsOneWithOrWithoutACount(t *testing.T) {
	t.Parallel()
	const first = "setp.lt.u32 %p1, %t, 64; setp.lt.u32 %p2, %t, 32; setp.ge.u32 %p3, %t, 32; and.pred %p3, %p3, %p1;"
	checkKnown(t, []known{
		{name: "both at once", body: first + "@%p1 bar.sync 0, 64; bar.sync 0;", threads: 96, want: protocol.Misuse},
		{name: "one only arrives", body: first + "@%p2 bar.arrive 0, 64; @%p3 bar.sync 0, 64; bar.sync 0;", threads: 96, want: protocol.Misuse},
		{name: "a reduction", body: first + "@%p1 bar.sync 0, 64; bar.red.or.pred %p4, 0, %p1;", threads: 96, want: protocol.Misuse},
		{name: "another number", body: first + "@%p1 bar.sync 1, 64; bar.sync 0;", threads: 96, want: protocol.OK, proves: true},
		{name: "the whole block's count", body: "bar.sync 0; bar.sync 0, 96; bar.sync 0;", threads: 96, want: protocol.OK, proves: true},
		{name: "one after the other", body: first + "bar.sync 0; @%p1 bar.sync 0, 64; bar.sync 1; bar.sync 0;", threads: 96, want: protocol.OK, proves: true},
		{name: "after a return", body: first + "@!%p1 ret; bar.sync 0; bar.sync 0, 64;", threads: 96, want: protocol.Unknown, says: "barrier 0"},
	})
}

func TestAClashOfBarriersIsToldWithoutCountsOfCohorts(t *testing.T) {
	t.Parallel()
	for _, partial := range []string{"lt.u32 %p1, %t, 64", "ge.u32 %p1, %t, 32"} { // either use may come first
		got := subject{blocks: 1, threads: 96, body: "setp." + partial + "; @%p1 bar.sync 0, 64; bar.sync 0;"}.check(t, checker.Options{})
		if got.Trace == nil || got.Trace.Message != "bar.sync: barrier 0 is in use with a count and without one at once" {
			t.Errorf("with %s it is %s: %+v", partial, got.Verdict, got.Trace)
		}
	}
}
