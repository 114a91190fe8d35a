package examples

import (
	"flag"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/checkertest"
	"github.com/fencepost/fencepost/protocol"
)

var broken = flag.Bool("broken", false, "leave out the fixes, to see how the tests fail")

// 1. Check one protocol, or a folder of specs.

func TestFlagAfterPut(t *testing.T) {
	order := "fence"
	if *broken {
		order = "none"
	}
	checkertest.Check(t, FlagAfterPut(Ordering{order}), checker.Options{})
}

func TestCompiledKernel(t *testing.T) {
	checkertest.Check(t, RingShift(Ring{PEs: 8, Fence: !*broken}), checker.Options{})
}

func TestSpecs(t *testing.T) {
	checkertest.CheckSpecs(t, "../specs/linearizability", checker.Options{})
}

// 2. Draw the params, and let rapid shrink them to the smallest that fail.

var qpSlices = checkertest.Subject[Split]{Name: "overlapping_qp_slices", Build: OverlappingQPSlices}

func drawSplit(t *rapid.T) Split {
	return Split{
		Total:          rapid.Int64Range(blockBytes, 1<<30).Draw(t, "total"),
		Weights:        rapid.SliceOfN(rapid.Int64Range(1, 100), 1, 4).Draw(t, "weights"),
		SharedBoundary: !*broken,
	}
}

func TestAnySplit(t *testing.T) { qpSlices.Property(t, drawSplit) }

func TestAnySplitOfTheSpec(t *testing.T) {
	checkertest.Subject[Split]{Spec: "../specs/addressing/overlapping_qp_slices.star"}.Property(t, drawSplit)
}

// 3. Let go test -fuzz drive both the params and the schedule, at sizes that are too large to search.

var window = checkertest.Subject[Window]{Name: "stale_data_as_flag", Build: StaleDataAsFlag}

func FuzzWindow(f *testing.F) {
	window.Fuzz(f, func(t *rapid.T) Window {
		return Window{
			Iters: rapid.Int64Range(1, 50).Draw(t, "iters"),
			Words: rapid.Int64Range(1, 64).Draw(t, "words"),
			Epoch: true,
			Ack:   !*broken,
		}
	})
}

// 4. Replay the traces that such failures left, as regression tests.

func TestSavedTraces(t *testing.T) {
	const dir = "testdata/regressions"
	// The traces' params turn the fixes off, so with those params they still fail.
	checkertest.Replay(t, dir, checkertest.Reproduces, qpSlices, window)

	// Real code has no such switch: it gets fixed, and the traces stay to keep it so.
	fixedSlices, fixedWindow := qpSlices, window
	fixedSlices.Build = func(split Split) *protocol.Protocol {
		split.SharedBoundary = !*broken
		return OverlappingQPSlices(split)
	}
	fixedWindow.Build = func(w Window) *protocol.Protocol {
		w.Ack = !*broken
		return StaleDataAsFlag(w)
	}
	checkertest.Replay(t, dir, checkertest.Fixed, fixedSlices, fixedWindow)
}
