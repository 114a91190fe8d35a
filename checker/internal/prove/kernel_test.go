package prove_test

import (
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/generate"
	"github.com/fencepost/fencepost/checker/internal/naive"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/checker/internal/search"
	"github.com/fencepost/fencepost/protocol"
)

func TestProofsOfKernelsAgreeWithNaiveAndSearch(t *testing.T) { checkKernels(t, generate.DrawKernel) }

func TestProofsOfCompiledKernelsAgreeWithNaiveAndSearch(t *testing.T) {
	checkKernels(t, generate.DrawCompiled)
}

// checkKernels keeps each mutation that still proves, so that a kernel drifts to the edge of what proves.
func checkKernels(t *testing.T, draw func(t *rapid.T, exchanges int) *generate.Kernel) {
	var drawn, checked, confirmed int
	rapid.Check(t, func(t *rapid.T) {
		exchanges, run := 1, engine.Func(naive.Run)
		if rapid.Bool().Draw(t, "large") {
			exchanges, run = 3, search.Run
		}
		k := draw(t, exchanges)
		proves := func() bool {
			return enginetest.Run(t, prove.Run, enginetest.Compile(t, k.Source()), engine.Request{}).Verdict == protocol.OK
		}
		if drawn++; !proves() {
			return
		}
		for range 3 {
			for range 16 {
				if undo := k.Mutate(); !proves() {
					undo()
				}
			}
			checked++
			if !confirms(t, run, 4_000, k.Source()) {
				return
			}
			confirmed++
		}
	})
	t.Logf("%d kernels drawn; of %d proofs checked, %d were confirmed and the rest too large", drawn, checked, confirmed)
	if !t.Failed() && confirmed < drawn {
		t.Error("too few proofs were confirmed for the test to mean much")
	}
}
