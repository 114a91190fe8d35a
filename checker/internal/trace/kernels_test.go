package trace_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/checkertest"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/ptx"
	"github.com/fencepost/fencepost/protocol/star"
)

const bugs = "kernels/bugs.star"

func brokenKernels() (cases []star.Case) {
	for _, c := range must(star.Load(filepath.Join("testdata", bugs), star.Options{})).Cases() {
		if c.Expect[0].IsViolation() {
			cases = append(cases, c)
		}
	}
	return cases
}

func draft(t *testing.T, p *protocol.Protocol) *protocol.Protocol {
	t.Helper()
	drafted, _ := p.Drafter.Draft(p, nil, func(rehearsal *protocol.Protocol) bool {
		record.Record(t.Context(), must(machine.New(rehearsal)), record.Plan{Rehearsal: true})
		return true
	})
	return drafted
}

func TestGoldenKernels(t *testing.T) {
	var got strings.Builder
	for _, c := range brokenKernels() {
		fmt.Fprintf(&got, "== %s\n%s\n", c.Name, build(t, draft(t, compile(t, bugs, c.Name, nil)), c.Expect[0], 1))
	}
	compareWithGolden(t, "kernels", got.String())
}

func TestKernelTracesReplayFromTheirFiles(t *testing.T) {
	for _, c := range brokenKernels() {
		p := compile(t, bugs, c.Name, nil)
		trace := find(t, p, c.Expect...)
		again, err := checker.Replay(t.Context(), throughFile(t, trace), p)
		if err != nil || again.FullText() != trace.FullText() {
			t.Errorf("%s: error %v; the trace\n%s\nreplays as\n%v", c.Name, err, trace, again)
		}
	}
}

func withThreads(threads int) func(string) string {
	return func(text string) string {
		return strings.Replace(text, `"threads", 64`, `"threads", `+strconv.Itoa(threads), 1)
	}
}

func TestManyThreadsMakeNoMoreSteps(t *testing.T) {
	for name, row := range map[string]string{"volatile_flag": `b0\.t0-1023 +bar\.sync`, "many_laps": `b0\.t0-1023 +st\.global data\[0:1024\] = 19\.0`} {
		p := compile(t, bugs, name, withThreads(1024))
		few, many := find(t, compile(t, bugs, name, nil)), find(t, p)
		if len(many.Steps) > len(few.Steps) || len(many.Steps) > 60 || !regexp.MustCompile(row).MatchString(many.String()) {
			t.Errorf("%s has %d steps with few threads, and with many:\n%s", name, len(few.Steps), many)
		}
		if _, err := checker.Replay(t.Context(), throughFile(t, many), p); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestKernelTraceReplaysAfterItsLinesHaveMoved(t *testing.T) {
	saved, dir := throughFile(t, find(t, compile(t, bugs, "volatile_flag", nil))), t.TempDir()
	lineOfFirstFile := regexp.MustCompile(`(\.loc\s+1|inlined_at 1) ([1-9]\d*)`)
	for name, edit := range map[string]func(string) string{
		"bugs.star": strings.Clone, "access.cuh": strings.Clone,
		"bugs.cu": func(text string) string { return strings.Repeat("\n", 100) + text },
		"bugs.ptx": func(text string) string {
			return lineOfFirstFile.ReplaceAllStringFunc(text, func(match string) string {
				parts := lineOfFirstFile.FindStringSubmatch(match)
				return parts[1] + " " + strconv.Itoa(100+must(strconv.Atoi(parts[2])))
			})
		},
	} {
		text := edit(string(must(os.ReadFile(filepath.Join("testdata", "kernels", name)))))
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	p := must(must(star.Load(filepath.Join(dir, "bugs.star"), star.Options{})).Compile("volatile_flag", nil))
	var lines []string
	for _, at := range must(checker.Replay(t.Context(), saved, p)).Explanation[0].At.Stack() {
		lines = append(lines, fmt.Sprintf("%s:%d %.12s", filepath.Base(at.File), at.Line, at.Source))
	}
	if got, want := strings.Join(lines, "; "), "access.cuh:3 __device__ i; bugs.cu:119 else store_v; bugs.cu:127 publish<kFor"; got != want {
		t.Errorf("the cause is at %q, want %q", got, want)
	}
}

func TestReplayOfAFixedKernelSaysWhatDiffers(t *testing.T) {
	for _, c := range []struct{ broken, fixed, was, now string }{
		{"volatile_flag", "fenced", "st.volatile ready = 1", `it now does "membar.gl"`},
		{"no_barrier", "fenced", "st.release.gpu ready = 1", `it now does "bar.sync"`},
		{"no_barrier_after_wait", "fenced", "ld.global data[1:64]", `now does "bar.sync"`},
		// This one splits a cohort, and the part that the schedule does not name has to come to the barrier too.
		{"volatile_flag", "warps_meet", "st.volatile ready = 1", `it now does "membar.gl"`},
	} {
		saved := throughFile(t, find(t, compile(t, bugs, c.broken, nil)))
		_, err := checker.Replay(t.Context(), saved, compile(t, bugs, c.fixed, nil))
		if d, differs := errors.AsType[*checker.Difference](err); !differs || !strings.HasPrefix(d.Was, c.was) || !strings.Contains(d.Now, c.now) {
			t.Errorf("%s on %s: %v", c.broken, c.fixed, err)
		}
	}
}

func TestDamagedKernelTraceIsRefused(t *testing.T) {
	p := compile(t, bugs, "volatile_flag", nil)
	for taken, want := range map[string]string{"pe0.k0.b0.t5": "other threads", "pe0.k0.b0.t0-63": "damaged", "pe0.k7.b0.t0": "there is now no"} {
		trace := find(t, p)
		trace.Steps[1].Taken = taken
		if _, err := checker.Replay(t.Context(), trace, p); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s the error is %v, want %q", taken, err, want)
		}
	}
}

type form struct{ Form int }

// handOver launches a kernel from Go machines.
func handOver(f form) *protocol.Protocol {
	p := &protocol.Protocol{Name: "hand_over"}
	h := ptx.New(p, ptx.Options{})
	kernel := h.Kernel(filepath.Join("testdata", "kernels", "bugs.ptx"), fmt.Sprintf("hand_over<%d>", f.Form))
	data, ready, out := h.Tensor("data", 64, ptx.F32), h.Tensor("ready", 1, ptx.U32), h.Tensor("out", 64, ptx.F32)
	p.Main = protocol.NewMachine(func(self protocol.Self, launched bool, _ protocol.Result) (bool, protocol.Action) {
		if launched {
			return true, self.Return()
		}
		return true, self.Launch(kernel.With(self, ptx.Ref(data), ptx.Ref(ready), ptx.Ref(out)), 2, 64)
	})
	if err := h.Attach(); err != nil {
		panic(err)
	}
	return p
}

func TestKernelLaunchedFromGoReplaysFromItsRecording(t *testing.T) {
	trace := find(t, handOver(form{}))
	for _, part := range []string{"t0-63", "data[0:64] = [0.0, 0.5,", "b1.t63 reads data[1]", "bugs.cu:27: publish<kForm>(ready);"} {
		if !strings.Contains(trace.String(), part) {
			t.Errorf("the trace lacks %q:\n%s", part, trace)
		}
	}
	dir := t.TempDir()
	trace.Origin.Params = map[string]string{"form": "0"}
	saved := must(counterexamples.Load(must(trace.Save(dir))))
	if again, err := checker.Replay(t.Context(), saved, nil); err != nil || again.FullText() != saved.FullText() {
		t.Errorf("error %v; the trace\n%s\nreplays as\n%v", err, saved, again)
	}
	checkertest.Replay(t, dir, checkertest.Reproduces, checkertest.Subject[form]{Name: "hand_over", Build: handOver})
	fixed := func(form) *protocol.Protocol { return handOver(form{3}) }
	checkertest.Replay(t, dir, checkertest.Fixed, checkertest.Subject[form]{Name: "hand_over", Build: fixed})
}

func TestUnknownNamesItsLineOnce(t *testing.T) {
	p := compile(t, bugs, "follows", func(text string) string { return strings.Replace(text, "init = [0, 1]", "init = ANY", 1) })
	if result := must(checker.Check(t.Context(), p, checker.Options{Workers: 1})); strings.Count(result.Reason, "bugs.cu:71") != 1 {
		t.Errorf("the verdict is %s: %s", result.Verdict, result.Reason)
	}
}

func TestUnknownInAWrapperNamesItsCallers(t *testing.T) {
	path := filepath.Join("testdata", "kernels", "bugs.ptx")
	overlay := map[string]string{path: strings.ReplaceAll(string(must(os.ReadFile(path))), "st.volatile.global", "st.newfangled.global")}
	p := must(must(star.Load(filepath.Join("testdata", bugs), star.Options{Overlay: overlay})).Compile("fenced", nil))
	result := must(checker.Check(t.Context(), p, checker.Options{Workers: 1}))
	if !regexp.MustCompile(`^\S*access.cuh:3: .*, from \S*bugs.cu:19, from \S*bugs.cu:27$`).MatchString(result.Reason) {
		t.Errorf("the verdict is %s: %s", result.Verdict, result.Reason)
	}
}
