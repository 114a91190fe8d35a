package trace_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

func TestTraceOfACrowdShowsTheThreadsThatMatterAndReplaysWhole(t *testing.T) {
	p := enginetest.Load(t, "../../../specs/collectives/vllm_custom_all_reduce.star", "volatile_middle", "pes=4 blocks=1 threads=8 lanes=4")
	trace := find(t, p, protocol.Race)
	lanes, marks, skipped := map[string]bool{}, []counterexamples.Mark{}, 0
	for _, step := range trace.Steps {
		lanes[step.Agent], skipped = true, skipped+step.Skipped
		if step.Mark != "" {
			marks = append(marks, step.Mark)
		}
	}
	want := []counterexamples.Mark{counterexamples.Conflicts, counterexamples.Causes, counterexamples.Violates}
	if len(trace.Steps) > 60 || len(lanes) > 8 || skipped < 100 || !slices.Equal(marks, want) {
		t.Errorf("the trace has %d steps in %d lanes:\n%s", len(trace.Steps), len(lanes), trace.FullText())
	}
	if again, err := checker.Replay(t.Context(), trace, p); err != nil || again.FullText() != trace.FullText() {
		t.Errorf("it replays as\n%v\nwith the error %v", again, err)
	}
}

func TestAWrongValueIsFollowedBackToTheLoadThatDidNotWait(t *testing.T) {
	const note = "On the way there, pe5 read box = 0"
	for name, blames := range map[string]bool{"hasty": true, "miscounted": false} {
		text := find(t, enginetest.Load(t, "testdata/relay.star", name, ""), protocol.Assertion).FullText()
		if strings.Contains(text, note) != blames || strings.Contains(text, "On the way") != blames {
			t.Errorf("%s gives\n%s", name, text)
		}
	}
}
