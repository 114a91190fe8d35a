package enginetest_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/naive"
	"github.com/fencepost/fencepost/checker/internal/prove"
	"github.com/fencepost/fencepost/checker/internal/sample"
	"github.com/fencepost/fencepost/checker/internal/search"
	"github.com/fencepost/fencepost/checker/internal/trace/explain"
	"github.com/fencepost/fencepost/checker/internal/trace/recording"
	"github.com/fencepost/fencepost/protocol"
)

// kernelCase is a block of two threads, each one line, under practical unless it says otherwise.
type kernelCase struct {
	name, first, second string
	// after is what the host does once the kernel has ended.
	after, memory string
	want          protocol.Verdict
	// says is part of a violation's explanation, or of the reason for Unknown.
	says string
}

func (c kernelCase) source() string {
	return enginetest.AsCompiled + fmt.Sprintf(`
world(memory = %q)
x, y, blur = flags("x", bits = 8), flags("y", 4, bits = 8), flags("blur", bits = 32, init = OPAQUE)
data, out = buffer("data", 4, init = [1, 2, 3, 4]), buffer("out", 4)
stage, bar, raw = buffer("stage", 4, shared = True, init = 7), mbarriers("bar", 2, count = 1), mbarriers("raw")
def same(value, wanted): check(value == wanted, "wrong value")
def until(cell, value):
    while atomic_load(cell, ACQUIRE, GPU) != value: pass
def refill(): mbarrier_arrive(bar[0], tx = 1); tile_copy(FIRST, stage, data, bar[0]); mbarrier_wait(bar[0], 0)
def first(): %s
def second(): %s
def main():
    launch(lambda: [first, second][thread_id()](), threads = 2)
    stream_sync()
    %s
`, cmp.Or(c.memory, "practical"), cmp.Or(c.first, "pass"), cmp.Or(c.second, "pass"), cmp.Or(c.after, "pass"))
}

const (
	ok, race, misuse = protocol.OK, protocol.Race, protocol.Misuse
	assertion, hang  = protocol.Assertion, protocol.Hang
	unknown          = protocol.Unknown
)

var kernelCases = []kernelCase{
	{name: "an opaque operand spreads", first: "unused(atomic_add, x, OPAQUE)", second: "unused(atomic_max, x, 3)", after: "same(atomic_load(x), OPAQUE)", want: ok},
	{name: "an opaque word stays so", first: "same(atomic_add(blur, 1), OPAQUE)", second: "same(atomic_and(blur, 0), OPAQUE)", after: "same(read(blur), OPAQUE)", want: ok},
	{name: "a store replaces an opaque value", first: "same(atomic_swap(blur, 2), OPAQUE); same(atomic_add(blur, 1), 2)", want: ok},
	{name: "a load beside an opaque store", first: "atomic_store(x, OPAQUE)", second: "atomic_load(x)", want: race, says: "One of them is opaque"},
	{name: "a load beside a store over an opaque value", first: "atomic_load(blur)", second: "atomic_store(blur, 1)", want: race, says: "(X6)"},
	{name: "an update beside an opaque store", first: "atomic_store(x, OPAQUE); block_sync()", second: "block_sync(); atomic_add(x, 1)", want: ok},
	{name: "a compare-and-swap of an opaque word", first: "atomic_cas(blur, 0, 1)", want: unknown, says: "opaque"},
	{name: "a wait on an opaque word", first: "wait_until(blur, EQ, 1)", want: unknown, says: "opaque"},
	{name: "a test for an opaque value", first: "test(x, EQ, OPAQUE)", want: unknown, says: "opaque"},

	{name: "like updates in any order", first: "reduce(SHIFT, atomic_add, x, 1)", second: "reduce(SHIFT, atomic_add, x, 1)", after: "same(atomic_load(x), 3)", want: ok},
	{name: "commuting updates", first: "reduce(MAX, atomic_add, x, 5)", second: "reduce(MAX, atomic_add, x, 2)", after: "same(atomic_load(x), 5)", want: ok},
	{name: "updates that nobody reads", first: "reduce(SHIFT, atomic_add, x, 1)", second: "reduce(INC, atomic_add, x, 2)", want: ok},
	{
		name: "updates whose order shows", first: "reduce(SHIFT, atomic_add, x, 1)", second: "reduce(SHIFT, atomic_add, x, 2)", after: "same(atomic_load(x), 4)",
		want: assertion, says: "atomic_shift x: 2 becomes 5",
	},
	{name: "an update is lost behind a store", first: "atomic_store(x, 9); atomic_store(x, 0); atomic_store(y[0], 1)", second: "until(y[0], 1); reduce(MAX, atomic_add, x, 5)", after: "same(atomic_load(x), 5)", want: assertion},
	{name: "an unused update publishes", first: "write(out, 1); reduce(MAX, atomic_add, x, 1, RELEASE)", second: "until(x, 1); read(out[0])", want: ok},
	{
		name: "remote updates", first: "combine(SHIFT, remote_add, x, 1, 0); quiet(); same(combine(SHIFT, remote_fetch_add, x, 1, 0), 1)", after: "same(atomic_load(x), 0)",
		want: assertion, says: "x = shift(x, 1) lands on pe0: 0 becomes 1",
	},
	{name: "a multimem update", first: "reduce(MAX, multimem_add, x.multicast(), 2)", second: "reduce(MAX, multimem_add, x.multicast(), 3)", after: "same(atomic_load(x), 3)", want: ok},

	{name: "a warp gathers", first: "write(out, 1); same(warp_gather(5), [0, 5, 1, 6])", second: "same(warp_gather(6), [0, 5, 1, 6]); read(out[0])", want: ok},
	{name: "a warp passes on no view under ptx", memory: "ptx", first: "write(out, 1); warp_gather(5)", second: "warp_gather(6); read(out[0])", want: race, says: "warp_gather(6)"},
	{name: "a block gathers", first: "same(block_gather(5), [0, 5, 1, 6])", second: "same(block_gather(6), [0, 5, 1, 6])", want: ok},
	{name: "a gather meets a sync", first: "write(out, 1); block_sync()", second: "same(block_gather(6), [1, 6]); read(out[0])", want: ok},
	{name: "a named gather meets an arrival", first: "named_arrive(0, 2)", second: "same(named_gather(2, 6), [1, 6])", want: ok},
	{name: "a named gather is left alone", second: "named_gather(2, 6)", want: hang, says: "named_gather(0, 2, 6)"},

	{name: "an invariant read", first: "same(read_only(data), [1, 2, 3, 4])", after: "write(data, 0); launch(lambda: same(read_only(data[0]), [0]))", want: ok},
	{name: "a write before an invariant read", first: "write(data[0], 0); read_only(data)", want: race, says: "when the kernel began (X5)"},
	{name: "a write after an invariant read", first: "read_only(data); block_sync()", second: "block_sync(); write(data[0], 0)", want: race, says: "until its kernel has ended (X5)"},
	{name: "an early invariant read", after: "launch(lambda: write(data, 0)); launch(lambda: read_only(data), early = True)", want: race},

	{
		name: "interleaved tiles", first: "mbarrier_arrive(bar[0], tx = 8); tile_copy(EVENS, stage, data, bar[0], 3)",
		second: "tile_copy(ODDS, stage, data, bar[0], 5); mbarrier_wait(bar[0], 0); same(read_all(stage), [1, 2, 3, 4])", want: ok,
	},
	{name: "a tile moves and fills", first: "async_tile_copy(ROTATED, stage, data); async_commit(); async_wait(); same(read_all(stage), [2, 3, 4, 1]); " +
		"async_tile_copy(PADDED, stage, data); async_commit(); async_wait(); same(read_all(stage), [1, 0, 4, 1])", want: ok},
	{name: "a write between a tile's pieces", first: "tile_copy(EVENS, out, stage)", second: "write(out[1], 1); write(stage[3], 1)", after: "same(read_all(out), [7, 1, 7, 0])", want: ok},
	{name: "a write to a tile's piece", first: "tile_copy(EVENS, out, stage)", second: "write(out[2], 1)", want: race, says: "tile_copy parts of stage[0:4] to parts of out[0:4]"},
	{name: "a tile pays too little", first: "mbarrier_arrive(bar[0], tx = 2); tile_copy(EVENS, stage, data, bar[0], 1); mbarrier_wait(bar[0], 0)", want: hang},
	{name: "a block returns before its store under ptx", memory: "ptx", first: "tile_copy(EVENS, out, stage)", want: misuse, says: "S5"},
	{name: "tiles add", first: "tile_add(ODDS, y, stage, MAX)", second: "tile_add(ROTATED, y, stage, MAX); tile_add(FIRST, x, stage)", after: "same(read_all(y) + [read(x)], [7] * 5)", want: ok},
	{name: "a piece outside its range", first: "tile_copy(ODDS, out[0:2], stage)", want: misuse, says: "a piece is outside"},

	{name: "a warpgroup frees a stage", first: "mma_read(stage); mma_meet(0, 2)", second: "mma_read(stage); mma_meet(0, 2); refill()", want: ok},
	{name: "a stage is refilled without the meeting", first: "mma_read(stage)", second: "mma_read(stage); refill()", want: race, says: "mma_read stage"},
	{name: "a warpgroup passes on no write", first: "write(out, 1); mma_meet(0, 2)", second: "mma_meet(0, 2); read(out[0])", want: race, says: "mma_meet(0, 2)"},
	{name: "a warpgroup passes on no other read", first: "mma_holds(stage, 7); mma_read(stage); mma_meet(0, 2)", second: "mma_meet(0, 2); refill()", want: race},
	{name: "an async copy feeds a warpgroup", first: "async_tile_copy(FIRST, stage, data); async_commit(); async_wait(); mma_read(stage)", want: ok},
	{name: "but not under ptx", memory: "ptx", first: "async_tile_copy(FIRST, stage, data); async_commit(); async_wait(); mma_read(stage)", want: race, says: "Y1"},
	{name: "nor a bulk store", first: "async_tile_copy(FIRST, stage, data); async_commit(); async_wait(); tile_copy(FIRST, out, stage)", want: race, says: "Y1"},

	{
		name:   "a generic copy pays, and needs no proxy fence",
		first:  "write(stage, 0); mbarrier_arrive(bar[0], tx = 1); paying_copy(GIVEN, stage, data, bar[0])",
		second: "mbarrier_wait(bar[0], 0); same(read_all(stage), [0, 2, 0, 4])", want: ok,
	},
	{name: "no group has it", first: "paying_copy(FIRST, stage, data, bar[0]); async_commit(); async_wait(); read(stage[0])", want: race},
	{name: "an arrival drops out", first: "mbarrier_init(raw, 2); block_sync(); mbarrier_arrive(raw); mbarrier_wait(raw, 0); mbarrier_arrive(raw); mbarrier_wait(raw, 1)",
		second: "block_sync(); arrive_and_drop(raw)", want: ok},
	{name: "and comes again", first: "arrive_and_drop(bar[0]); mbarrier_arrive(bar[0])", want: misuse, says: "more arrivals"},

	{name: "an arrival gives its parity", first: "same([arrive_for_parity(bar[0]) for _ in range(3)], [0, 1, 0])", want: ok},
	{name: "the parity depends on the order", first: "same(arrive_for_parity(bar[0]), 0)", second: "mbarrier_arrive(bar[0])", want: assertion},
	{
		name: "an mbarrier is used again", first: "mbarrier_init(raw, 1); block_sync(); mbarrier_wait(raw, 0); invalidate(raw); mbarrier_init(raw, 2); same(mbarrier_test(raw, 0), False)",
		second: "block_sync(); mbarrier_arrive(raw)", want: ok,
	},
	{
		name: "a wait may follow the invalidation", first: "mbarrier_init(raw, 1); block_sync(); mbarrier_arrive(raw); read(out[0]); invalidate(raw)",
		second: "block_sync(); mbarrier_wait(raw, 0)", want: misuse, says: "It has been invalidated",
	},
	{name: "a copy may follow the invalidation", first: "mbarrier_init(raw, 1); tile_copy(FIRST, stage, data, raw); invalidate(raw); mbarrier_wait(bar[0], 0)", want: misuse, says: "It has been invalidated"},
}

func TestEveryEngineRunsTheOperationsOfCompiledKernels(t *testing.T) {
	for _, c := range kernelCases {
		t.Run(c.name, func(t *testing.T) {
			request := engine.Request{MaxStates: 100_000}
			if c.want.IsViolation() {
				request.Goal.Kinds = []protocol.Verdict{c.want}
			}
			for name, run := range map[string]engine.Func{"naive": naive.Run, "search": search.Run, "prove": prove.Run, "sample": sample.Run} {
				if name == "sample" && c.want == ok {
					continue
				}
				got := enginetest.Run(t, run, enginetest.Compile(t, c.source()), request)
				if mayMiss := name == "prove" && c.want != ok; got.Verdict != c.want && (!mayMiss || got.Verdict != unknown) {
					t.Fatalf("%s gives %s %s, want %s", name, got.Verdict, got.Reason, c.want)
				}
				if name != "naive" {
					continue
				}
				text := got.Reason
				if got.Verdict.IsViolation() {
					text = explainRecorded(t, enginetest.Compile(t, c.source()), got.Schedule)
				}
				if !strings.Contains(text, c.says) {
					t.Errorf("want %q in\n%s", c.says, text)
				}
			}
		})
	}
}

// explainRecorded explains a violation twice, the second time from a recording of the first, and returns the text.
func explainRecorded(t *testing.T, p *protocol.Protocol, schedule []model.Step) string {
	t.Helper()
	tell := func(p *protocol.Protocol) (steps []string, text string) {
		program, err := machine.New(p)
		if err != nil {
			t.Fatal(err)
		}
		trace, err := explain.Build(t.Context(), program, schedule, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, step := range trace.Steps {
			steps = append(steps, step.Text)
		}
		return steps, trace.FullText()
	}
	recorder := recording.New(p)
	steps, text := tell(recorder.Protocol())
	saved, err := recorder.Encode()
	if err != nil {
		t.Fatal(err)
	}
	played, err := recording.Play(p.Name, saved, nil)
	if err != nil {
		t.Fatal(err)
	}
	if again, _ := tell(played); !slices.Equal(steps, again) {
		t.Errorf("the recording is told as\n%q, and not\n%q", again, steps)
	}
	return text
}

func TestAnInvariantReadKnowsWhatDependencySyncTaught(t *testing.T) {
	c := kernelCase{after: "launch(lambda: write(data, 0)); launch(lambda: dependency_sync() or same(read_only(data[0]), [0]), early = True)"}
	for _, run := range []engine.Func{naive.Run, search.Run} {
		if got := enginetest.Run(t, run, enginetest.Compile(t, c.source()), engine.Request{}); got.Verdict != ok {
			t.Errorf("the verdict is %s %s", got.Verdict, got.Reason)
		}
	}
}
