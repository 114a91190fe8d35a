package heap_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/checkertest"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

func TestLayouts(t *testing.T) {
	for _, engine := range []checker.Engine{checker.Auto, checker.Naive} {
		checkertest.CheckSpecs(t, "testdata/layout.star", checker.Options{Engine: engine})
	}
}

func TestBands(t *testing.T) {
	spec, err := star.Load("testdata/bands.star", star.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range spec.Cases() {
		p, err := spec.Compile(c.Name, nil)
		if err != nil {
			t.Fatal(err)
		}
		unbundled := false
		stats := func(name string, _ int64) { unbundled = unbundled || name == "drafts.unbundled" }
		result, err := checker.Check(t.Context(), p, checker.Options{Expect: c.Expect, Match: c.Match, Stats: stats, MaxStates: 100_000})
		if err != nil || !result.Passed || unbundled != strings.HasSuffix(c.Name, "_apart") {
			t.Errorf("%s gives %s (%s), %v; bundles were given up: %t", c.Name, result.Verdict, result.Reason, err, unbundled)
		}
	}
}

func TestWhatIsNotModelledIsUnknown(t *testing.T) {
	spec, err := star.Load("testdata/layout.star", star.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for how, says := range map[string]string{`"counted_within"`: "non-coherent cache", `"opaque"`: "opaque value"} {
		value, err := star.ParseValue(how)
		if err != nil {
			t.Fatal(err)
		}
		p, err := spec.Compile("a_vector_is_one_word_in_practice", star.Params{"how": value})
		if err != nil {
			t.Fatal(err)
		}
		result, err := checker.Check(t.Context(), p, checker.Options{})
		if err != nil || result.Verdict != protocol.Unknown || !strings.Contains(result.Reason, says) {
			t.Errorf("%s gives %s (%s), %v; want unknown, naming the %s", how, result.Verdict, result.Reason, err, says)
		}
	}
}

// A fuzzer's run is of a draft too, and starts again where it makes a new flag.
func FuzzLayouts(f *testing.F) {
	type params struct{}
	checkertest.Subject[params]{Spec: "testdata/layout.star", Case: "only_some_executions_make_a_flag"}.Fuzz(f, func(*rapid.T) params { return params{} })
}
