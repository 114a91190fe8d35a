package run_test

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

// Each of these runs as it is, after setUp.
var undamaged = []string{
	"st.shared.v2.u32 [%r10], {%t, %b}; ld.shared.v4.b32 {%r1, %r2, %r3, %r4}, [tile];",
	"atom.global.cas.b32 %r1, [%flag], 0, 1; red.global.add.noftz.f16x2 [%flag+4], %r1; atom.inc.u32 %r2, [%flag+8], 7;",
	"mov.b64 {%r1, %r2}, %data; mov.b64 %a1, {%r1, %r2}; ld.global.nc.u8 %r3, [%a1+3]; selp.b32 %r1, %r3, 2, %p0;",
	".local .align 8 .b8 own[16]; st.local.u64 [own+8], %data; cvta.local.u64 %a1, own; ld.u64 %a2, [%a1+8];",
	"shfl.sync.up.b32 %r1|%p1, %t, 1, 0, -1; match.all.sync.b32 %r2|%p2, %r1, -1; elect.sync %r3|%p3, -1; @%p3 st.u32 [%data], %r2;",
	"ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r1, %r2}, [tile]; st.u32 [%a0], %r1;",
	"bar.red.popc.u32 %r1, 1, 2, !%p0; barrier.cluster.arrive.relaxed; barrier.cluster.wait; st.u32 [%a0], %r1;",
	"cp.async.cg.shared.global [%r10], [%data], 16, 8; cp.async.wait_all;",
	`@!%p0 ret; mbarrier.init.shared.b64 [tile+1024], 1; mbarrier.arrive.expect_tx.shared.b64 %a1, [tile+1024], 32;
		cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [%data], 32, [tile+1024];
		L: mbarrier.try_wait.shared.b64 %p1, [tile+1024], %a1; @!%p1 bra L;`,
	"@%p0 cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%flag], [tile], 16; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
	`mov.b64 %a1, 0x4000004000010040; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r1, %r2, %r3, %r4}, %a1, %a1, 1, 1, 1, 0, 1;
		wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;`,
	"T: .branchtargets A, B; brx.idx %t, T; A: add.cc.u32 %r1, %t, -1; addc.u32 %r2, %r1, 0; B: st.u32 [%a0], %t;",
	reducingWait, sharedWait, countingWait("0", "20"),
}

const setUp = "setp.eq.u32 %p0, %t, 0; mov.u32 %r10, tile; mad.lo.u32 %r10, %t, 16, %r10; mad.wide.u32 %a0, %t, 4, %data;\n"

var token = regexp.MustCompile(`-?[%\w]+|\.[\w:]+|\s+|.`)

// An assembler would refuse nearly all of these. Whatever the runner makes of one, it must not crash.
func TestDamagedKernelsGiveAnErrorOrAVerdict(t *testing.T) {
	t.Parallel()
	spare := append(token.FindAllString(strings.Join(undamaged, ""), -1), "_", "0", "-1", "4096", "0x7fffffffffffffff", "%smid", "{}", "{%r1, %r2}", ".b128", ".v8", "k")
	loaded := uint64(0)
	for seed := *first; seed < *first+12**kernels; seed++ {
		random := rand.New(rand.NewPCG(seed, 1))
		tokens := token.FindAllString(strings.ReplaceAll(undamaged[random.IntN(len(undamaged))], "WANTED", "0"), -1)
		at := random.IntN(len(tokens))
		if other := spare[random.IntN(len(spare))]; random.IntN(3) > 0 {
			tokens[at] = other
		} else {
			tokens = slices.Delete(tokens, at, min(at+1+random.IntN(4), len(tokens)))
		}
		kernel := subject{body: setUp + strings.Join(tokens, ""), blocks: 1, threads: 2 + 31*random.IntN(2), memory: protocol.Memory(seed % 3)}
		if checkDamaged(t, kernel) {
			loaded++
		}
	}
	if loaded < *kernels {
		t.Errorf("only %d came as far as running", loaded)
	}
}

func checkDamaged(t *testing.T, kernel subject) (loaded bool) {
	t.Helper()
	defer func() {
		if cause := recover(); cause != nil {
			t.Errorf("%v\n%s", cause, kernel.body)
		}
	}()
	p, err := kernel.load()
	if err == nil {
		_, err = checker.Check(t.Context(), p, checker.Options{Engine: checker.Prove, Workers: 1, MaxStates: 500})
	}
	if err != nil && !strings.HasPrefix(err.Error(), "k.ptx:") {
		t.Errorf("the error names no line: %v\n%s", err, kernel.body)
	}
	return err == nil
}
