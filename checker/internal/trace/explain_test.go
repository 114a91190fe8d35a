package trace_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/trace/explain"
	"github.com/fencepost/fencepost/checker/internal/trace/replay"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// The schedules here are this package's own, so that a change to an engine does not change the golden files.
func TestGolden(t *testing.T) {
	for _, name := range []string{"flag_after_put", "races", "hangs", "failures", "hardware", "hopper"} {
		t.Run(name, func(t *testing.T) {
			var got strings.Builder
			for _, c := range must(star.Load(filepath.Join("testdata", name+".star"), star.Options{})).Cases() {
				if c.Expect[0].IsViolation() {
					fmt.Fprintf(&got, "== %s\n%s\n", c.Name, build(t, compile(t, name+".star", c.Name, nil), c.Expect[0], 1))
				}
			}
			compareWithGolden(t, name, got.String())
		})
	}
}

func compareWithGolden(t *testing.T, name, got string) {
	t.Helper()
	golden := filepath.Join("testdata", name+".golden")
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	if got != string(must(os.ReadFile(golden))) {
		t.Errorf("%s differs; run go test -update and read the diff. The text is now:\n%s", golden, got)
	}
}

func TestRaceHasBothAccessesAsLocations(t *testing.T) {
	var lines []int
	for _, note := range find(t, compile(t, "flag_after_put.star", "nothing", nil)).Locations() {
		lines = append(lines, note.At.Line)
	}
	if got := fmt.Sprint(lines); got != "[14 24 19]" {
		t.Errorf("the lines are %s, want the put, the read and the flag's put", got)
	}
}

func TestHangFromTheFirstStateIsRunUntilAllAreStuck(t *testing.T) {
	program := must(machine.New(compile(t, "hangs.star", "resident", nil)))
	trace := must(explain.Build(t.Context(), program, nil, nil))
	for _, part := range []string{"spins on ready", "The value of ready on pe0 is 2", "never become resident"} {
		if !strings.Contains(trace.String(), part) {
			t.Errorf("the trace lacks %q:\n%s", part, trace)
		}
	}
}

func TestWideHangIsShort(t *testing.T) {
	for name, advice := range map[string]string{"wide_barrier": "cooperative = True", "wide_look_back": `block_order = "index"`} {
		p := compile(t, "wide.star", name, nil)
		trace := find(t, p)
		if text := trace.FullText(); strings.Count(text, "\n") > 32 || !strings.Contains(text, "only 132 places") || !strings.Contains(text, advice) {
			t.Errorf("%s is explained thus:\n%s", name, text)
		}
		replaysAlike(t, trace, p)
	}
}

func TestHardwareTracesReplayFromTheirFiles(t *testing.T) {
	for _, c := range must(star.Load(filepath.Join("testdata", "hardware.star"), star.Options{})).Cases() {
		p := compile(t, "hardware.star", c.Name, nil)
		trace := find(t, p)
		if again, err := replay.Run(t.Context(), throughFile(t, trace), p); err != nil || again.Message != trace.Message {
			t.Errorf("%s does not replay: %v", c.Name, err)
		}
	}
}

func TestLinearizabilityHasPorcupinesView(t *testing.T) {
	if view := find(t, compile(t, "failures.star", "lost_update", nil)).HistoryView; !strings.Contains(view, "add(2)") {
		t.Errorf("the view lacks an operation: %.200s", view)
	}
}

func TestLongRunShowsItsEndAndStillReplays(t *testing.T) {
	p := compile(t, "ring.star", "default", func(text string) string {
		return strings.NewReplacer(`"rounds", 6`, `"rounds", 80`, "me != 3", "me != 3 or round < 79").Replace(text)
	})
	trace := build(t, p, protocol.Race, 1)
	skipped := 0
	for _, step := range trace.Steps {
		skipped += step.Skipped
	}
	if len(trace.Steps) > 500 || skipped < 2000 || strings.Count(trace.String(), "\n") > 80 {
		t.Errorf("%d steps are shown and %d are not:\n%s", len(trace.Steps), skipped, trace)
	}
	if last := trace.Steps[len(trace.Steps)-1]; last.Mark != counterexamples.Violates {
		t.Errorf("the last step is %+v", last)
	}
	replaysAlike(t, trace, p)
}
