package prove_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/protocol"
)

const (
	ring     = "cmd/bench/specs/ring.star"
	alltoall = "cmd/bench/specs/alltoall.star"
	simple   = "specs/collectives/nccl_simple_ring.star"
	ll       = "specs/collectives/nccl_ll_ring.star"
	vllm     = "specs/collectives/vllm_custom_all_reduce.star"
)

type sized struct {
	file, name, params string
	want               protocol.Verdict
}

func (s sized) String() string {
	return fmt.Sprintf("%s/%s/%s", strings.TrimSuffix(filepath.Base(s.file), ".star"), s.name, s.params)
}

func (s sized) check(t testing.TB) {
	path := filepath.Join("../../..", s.file)
	request := engine.Request{Workers: 2}
	if s.want.IsViolation() {
		request.Goal.Kinds = []protocol.Verdict{s.want}
	}
	if got := enginetest.Run(t, prove.Run, enginetest.Load(t, path, s.name, s.params), request); got.Verdict != s.want {
		t.Errorf("got %s (%s), want %s", got.Verdict, got.Reason, s.want)
	}
}

// These sizes are past any search, and large enough for clocks of several levels that forget.
func TestBeyondSearch(t *testing.T) {
	for _, s := range []sized{
		{ring, "credits", "n=150 iters=64", protocol.OK},
		{ring, "no_credit_wait", "n=150 iters=64", protocol.Race},
		{alltoall, "two_buffers", "n=40 iters=4", protocol.OK},
		{alltoall, "one_buffer", "n=40 iters=4", protocol.Race},
		{simple, "shipped_practical", "pes=18 rounds=1 slots=4 slices=2 threads=3", protocol.OK},
		{simple, "extra_credit", "pes=18 slots=4 slices=2 threads=3", protocol.Race},
		{simple, "gpu_fence", "pes=18 slots=4 slices=2 threads=3", protocol.Race},
		{ll, "shipped", "pes=16 slots=8", protocol.OK},
		{ll, "one_stamp", "pes=16 slots=8", protocol.Assertion},
		{vllm, "shipped_two_shot_practical", "pes=8 blocks=3 threads=8 lanes=8", protocol.OK},
		{vllm, "volatile_middle", "pes=8 blocks=3 threads=8 lanes=8", protocol.Race},
	} {
		t.Run(s.String(), func(t *testing.T) { s.check(t) })
	}
}

func BenchmarkDeployed(b *testing.B) {
	for _, s := range []sized{
		{ring, "credits", "n=1024 iters=64", protocol.OK},
		{alltoall, "two_buffers", "n=512 iters=4", protocol.OK},
		{simple, "shipped_practical", "pes=72 slots=4 slices=2 threads=3", protocol.OK},
		{ll, "shipped", "pes=72 slots=8", protocol.OK},
		{vllm, "shipped_two_shot_practical", "pes=8 blocks=36 threads=8 lanes=8", protocol.OK},
	} {
		b.Run(s.String(), func(b *testing.B) {
			for b.Loop() {
				s.check(b)
			}
		})
	}
}

func TestAnEarlyRaceEndsALongRun(t *testing.T) {
	const whole = 150 * 149 * 4 * 12
	program := enginetest.Load(t, filepath.Join("../../..", alltoall), "one_buffer", "n=150 iters=12")
	if got := enginetest.Run(t, prove.Run, program, engine.Request{}); got.Verdict != protocol.Race || got.States > whole/2 {
		t.Errorf("got %s after %d events", got.Verdict, got.States)
	}
}
