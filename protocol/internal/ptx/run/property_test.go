package run_test

import (
	"flag"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
)

var (
	kernels = flag.Uint64("kernels", 250, "how many small kernels the property tests draw")
	first   = flag.Uint64("first", 0, "the seed of the first")
)

// agree checks drawn kernels with cohorts, and compares that with what another engine makes of them taken literally. Of those
// that are drawn for bundles, it takes only the ones whose verdict comes from a draft that has some.
func agree(t *testing.T, draw func(uint64, ...int) subject, count uint64, oracle checker.Options, threads ...int) {
	t.Helper()
	compared := map[bool]uint64{}
	for seed := *first; seed < *first+count; seed++ {
		kernel := draw(seed, threads...)
		got, bundled := kernel.checkBundles(t, checker.Options{MaxStates: oracle.MaxStates})
		if got.Verdict == protocol.Unknown || kernel.smallBundles && !bundled {
			continue
		}
		literal := kernel
		literal.literal, oracle.Expect = true, []protocol.Verdict{got.Verdict}
		want := literal.check(t, oracle)
		if want.Verdict == protocol.Unknown || want.Reason != "" && got.Verdict != protocol.OK {
			continue
		}
		if compared[got.Verdict == protocol.OK]++; want.Verdict != got.Verdict {
			t.Fatalf("seed %d, %d blocks of %d under %s: %s with cohorts, and %s without\n%s", seed, kernel.blocks, kernel.threads, kernel.memory, got.Verdict, want.Verdict, kernel.body)
		}
	}
	t.Logf("compared %d that are ok and %d that are not, of %d", compared[true], compared[false], count)
	if min(compared[true], compared[false]) < count/20 {
		t.Error("that is too few")
	}
}

func TestCohortsAgreeWithNaive(t *testing.T) {
	t.Parallel()
	agree(t, draw, *kernels, checker.Options{Engine: checker.Naive, MaxStates: 3000}, 2, 2, 3)
}

func TestCohortsAgreeWithSingleThreads(t *testing.T) {
	t.Parallel()
	agree(t, draw, *kernels, checker.Options{MaxStates: 3000}, 2, 3, 4, 5)
}

func TestCohortsAgreeAcrossWarps(t *testing.T) {
	t.Parallel()
	agree(t, draw, *kernels/3, checker.Options{Engine: checker.Prove, MaxStates: 10_000}, 34, 64, 70)
}

func TestBundlesAgreeWithNaive(t *testing.T) {
	t.Parallel()
	agree(t, drawForBundles, *kernels, checker.Options{Engine: checker.Naive, MaxStates: 15_000}, 2)
}

func TestBundlesAgreeWithSingleThreads(t *testing.T) {
	t.Parallel()
	agree(t, drawForBundles, *kernels/2, checker.Options{MaxStates: 3000}, 2, 3, 3, 4, 5)
}

func TestBundlesAgreeAcrossWarps(t *testing.T) {
	t.Parallel()
	agree(t, drawForBundles, *kernels/8, checker.Options{Engine: checker.Prove, MaxStates: 10_000}, 34, 64)
}

func TestChainsAgreeWithSingleThreads(t *testing.T) {
	t.Parallel()
	agree(t, drawChain, *kernels, checker.Options{MaxStates: 3000}, 2, 3, 3, 4)
}
