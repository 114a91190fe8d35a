package checker_test

import (
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
)

// A heuristic that no longer fires changes no verdict, so nothing else would notice.
func TestEachHeuristicFiresAndIsCounted(t *testing.T) {
	for counter, c := range map[string]struct {
		engine             checker.Engine
		file, name, params string
	}{
		"prove.sketching": {checker.Prove, "specs/collectives/nccl_ll_ring.star", "shipped", ""},
		"prove.guessing":  {checker.Prove, "cmd/bench/specs/ring.star", "credits", "n=64 iters=256"},
		"prove.horizon":   {checker.Prove, "cmd/bench/specs/ring.star", "credits", "n=64 iters=64"},
		"search.odds":     {checker.Search, "cmd/bench/specs/proxy.star", "annotated_three_ranks", "rounds=2"},
		"search.widening": {checker.Search, "cmd/bench/specs/proxy.star", "annotated_three_ranks", "rounds=2"},
		"search.merging":  {checker.Search, "cmd/bench/specs/filter.star", "level_first", "n=4"},
		"search.muting":   {checker.Search, "specs/collectives/deepep_low_latency.star", "shipped_rdma", ""},
	} {
		counts := map[string]int64{}
		options := checker.Options{Engine: c.engine, Stats: func(name string, n int64) { counts[name] += n }}
		r, err := checker.Check(t.Context(), enginetest.Load(t, "../"+c.file, c.name, c.params), options)
		if err != nil || !r.Passed || counts[counter] == 0 {
			t.Errorf("%s: got %v, %+v, %v", counter, counts, r, err)
		}
	}
}
