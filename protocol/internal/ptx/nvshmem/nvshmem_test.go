package nvshmem

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
)

// bench calls functions as rank 3 of 6, in nodes of 2. It has the tensors a and b and the shared variable s, of 64 bytes each.
type bench struct {
	heap    *heap.Heap
	regions map[string]*heap.Region
	externs run.Externs
}

var caller = protocol.Self{PE: 3, PEs: 6, Device: true}

func newBench(t *testing.T) bench {
	t.Helper()
	b := bench{heap: heap.New(), regions: map[string]*heap.Region{}}
	for _, name := range []string{"a", "b", "s"} {
		region, err := b.heap.Declare(heap.Declaration{Name: name, Size: 16, Type: heap.I32, Shared: name == "s"})
		if err != nil {
			t.Fatal(err)
		}
		b.regions[name] = region
	}
	b.externs = Externs(b.heap, func() protocol.World { return protocol.World{PEs: 6, NodeSize: 2} })
	return b
}

// argument reads a number, a number of four bytes (7i), ? for an opaque one, a pointer (a, a+4 or the peer's a@2), or
// local memory with the bytes that are known (local:1,0).
func (b bench) argument(text string) run.Argument {
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 0, 64)
		return n
	}
	if list, isLocal := strings.CutPrefix(text, "local:"); isLocal {
		a := run.Argument{Value: 16, Size: 8, IsLocal: true}
		for _, n := range strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) {
			a.Local += string([]byte{byte(number(n))})
		}
		return a
	}
	region := b.regions[text[:1]]
	switch {
	case text == "?":
		return run.Argument{Value: protocol.Opaque, Size: 8}
	case region == nil && strings.HasSuffix(text, "i"):
		return run.Argument{Value: number(text[:len(text)-1]), Size: 4}
	case region == nil:
		return run.Argument{Value: number(text), Size: 8}
	case strings.Contains(text, "@"):
		pe := int(number(text[2:]))
		return run.Argument{Value: int64(region.Address(pe)), Size: 8, Bytes: region.Range(protocol.Ref{}.On(pe), heap.U8, 0, 64)}
	}
	offset := number(text[1:])
	return run.Argument{Value: int64(region.Address(caller.PE)) + offset, Size: 8, Bytes: region.Range(protocol.Ref{}, heap.U8, offset, 64-offset)}
}

func (b bench) start(t *testing.T, call string) protocol.State {
	t.Helper()
	words := strings.Fields(call)
	f := b.externs(words[0])
	if f == nil {
		t.Fatalf("%s is not modelled", words[0])
	}
	var args []run.Argument
	for _, word := range words[1:] {
		args = append(args, b.argument(word))
	}
	if f.Start != nil {
		return f.Start(caller, args)
	}
	result, failure := f.Compute(caller, args)
	if failure != nil {
		return ended{failure: *failure}
	}
	return ended{result: result}
}

func (b bench) describe(op protocol.Op) string {
	if op.Kind == ops.Fail {
		return fmt.Sprintf("%s: %s", op.Failure.Verdict, op.Failure.Message)
	}
	words := []string{op.Kind.String()}
	say := func(wanted bool, format string, args ...any) {
		if wanted {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	for _, ref := range []protocol.Ref{op.Target, op.Source, op.Signal} {
		if view, is := b.heap.ViewOf(ref.Array); is {
			say(true, "%s.%s[%d:%d]", view.Name, view.As, ref.Start, ref.Start+ref.Len)
		}
	}
	say(op.Kind.Row().Takes(ops.Comparison), "%s", op.Compare)
	say(op.Kind.Row().Takes(ops.Update), "%s", op.Update)
	if op.Combiner != nil {
		say(true, "%s", op.Combiner.Name)
	}
	say(op.Value != 0, "%d", op.Value)
	say(op.Values != nil, "%d", op.Values)
	say(op.Second != 0, "second=%d", op.Second)
	say(op.PE.Set, "pe%d", op.PE.Value)
	return strings.ReplaceAll(strings.Join(words, " "), strconv.FormatInt(protocol.Opaque, 10), "?")
}

// steps runs a call to its end. The operations that return something get the results in turn.
func (b bench) steps(t *testing.T, call string, results []int64) string {
	t.Helper()
	var steps []string
	for state := b.start(t, call); ; {
		op := state.Op()
		if steps = append(steps, b.describe(op)); op.Kind == ops.Return || op.Kind == ops.Fail {
			return strings.Join(steps, "; ")
		}
		var result protocol.Result
		switch {
		case op.Kind == ops.ReadAll, op.Kind == ops.Get && op.Target.Array == nil:
			count := op.Target.Len + op.Source.Len
			result.Values, results = results[:count], results[count:]
		case op.Kind.Row().Result != ops.Nothing:
			result.Value, results = results[0], results[1:]
		}
		state = state.Next(result)
	}
}

func TestOperations(t *testing.T) {
	type list = []int64
	for _, c := range []struct {
		call    string
		results list
		want    string
	}{
		{"nvshmem_fence", nil, "fence; return"},
		{"nvshmem_quiet", nil, "quiet; return"},
		{"nvshmem_short_put a+2 b 3 1", nil, "put a.i16[1:4] b.i16[0:3] pe1; return"},
		{"nvshmemx_putmem_nbi_block a+1 s 3 1", nil, "put_nbi a.u8[1:4] s.u8[0:3] pe1; return"},
		{"nvshmem_put128 a b 2 0", nil, "put a.u64[0:4] b.u64[0:4] pe0; return"},
		{"nvshmem_putmem 0 0 0 1", nil, "return"},
		{"nvshmem_short_put a local:255,255,1,2,3 3 1", nil, "put a.i16[0:3] [-1 513 ?] pe1; return"},
		{"nvshmem_uchar_p a -1i 1", nil, "put a.u8[0:1] 255 pe1; return"},
		{"nvshmem_float_p a ? 1", nil, "put a.f32[0:1] ? pe1; return"},
		{"nvshmem_int_g a+4 1", list{-7}, "get a.i32[1:2] pe1; return -7"},
		{"nvshmem_int_iput a b 3 2 2 1", nil, "put a.i32[0:1] b.i32[0:1] pe1; put a.i32[3:4] b.i32[2:3] pe1; return"},
		{"nvshmem_iget32 a b 1 1 4 1", nil, "get a.u32[0:4] b.u32[0:4] pe1; return"},
		{"nvshmemx_double_get_nbi_warp a b 2 1", nil, "get_nbi a.f64[0:2] b.f64[0:2] pe1; return"},
		{"nvshmem_int_get s b 2 1", list{4, 5}, "get b.i32[0:2] pe1; write s.i32[0:2] [4 5]; return"},
		{"nvshmem_short_iget local:9,9,9 b 2 1 2 1", list{258, -1}, "get b.i16[0:1] pe1; get b.i16[1:2] pe1; return [2 1 9 ? 255 255]"},
		{"nvshmem_int_put_signal a b 2 a+56 5 10 1", nil, "put_signal a.i32[0:2] b.i32[0:2] a.u64[7:8] ADD second=5 pe1; return"},
		{"nvshmem_put16_signal_nbi 0 0 0 a 5 9 1", nil, "signal_op a.u64[0:1] SET second=5 pe1; return"},
		{"nvshmemx_signal_op a 1 10 3", nil, "signal_op a.u64[0:1] ADD second=1 pe3; return"},
		{"nvshmem_signal_fetch a", list{8}, "signal_fetch a.u64[0:1]; return 8"},
		{"nvshmem_signal_wait_until a 5 2", list{8}, "signal_wait_until a.u64[0:1] GE 2; return 8"},

		{"nvshmem_int_atomic_inc a 1", nil, "remote_add a.i32[0:1] 1 pe1; return"},
		{"nvshmem_uint_atomic_fetch_add a -1i 1", list{6}, "remote_fetch_add a.u32[0:1] 4294967295 pe1; return 6"},
		{"nvshmem_long_atomic_compare_swap a 2 3 1", list{2}, "remote_cas a.i64[0:1] 3 second=2 pe1; return 2"},
		{"nvshmem_float_atomic_set a 7i 1", nil, "remote_store a.f32[0:1] 7 pe1; return"},
		{"nvshmem_double_atomic_swap a 7 1", list{1}, "remote_swap a.f64[0:1] 7 pe1; return 1"},
		{"nvshmem_size_atomic_fetch a 1", list{1}, "remote_load a.u64[0:1] pe1; return 1"},
		{"nvshmem_int32_atomic_xor a 6 1", nil, "remote_combine a.i32[0:1] xor.b32 6 pe1; return"},
		{"nvshmem_uint64_atomic_fetch_or a 6 1", list{1}, "remote_fetch_combine a.u64[0:1] or.b64 6 pe1; return 1"},
		{"nvshmemx_half_atomic_add a 6 1", nil, "remote_combine a.f16[0:1] add.f16 6 pe1; return"},

		{"nvshmem_int_wait_until a 3 -1i", list{-5}, "wait_until a.i32[0:1] LE -1; return"},
		{"nvshmem_ushort_test a 4 2", list{1}, "test a.u16[0:1] LT 2; return 1"},
		{"nvshmem_int_wait_until_all a 3 b 1 0", list{0, 1, 0, 1, 1}, "read_all b.i32[0:3]; wait_until a.i32[0:1] NE; wait_until a.i32[2:3] NE; return"},
		{"nvshmem_short_wait_until_all_vector a 2 0 0 local:1,0,2,0", list{1, 2}, "wait_until a.i16[0:1] EQ 1; wait_until a.i16[1:2] EQ 2; return"},
		{"nvshmem_int_wait_until_any 0 0 0 0 1", nil, "return -1"},
		{"nvshmem_int_wait_until_any a 2 local:1,0,0,0,0,0,0,0 0 1", list{1}, "wait_until a.i32[1:2] EQ 1; return 1"},
		{"nvshmem_short_wait_until_any a 2 0 0 1", list{1, 0, 0, 0, 1},
			"choose 2; wait_until a.i16[1:2] GE -32768; test a.i16[1:2] EQ 1; test a.i16[0:1] EQ 1; test a.i16[1:2] EQ 1; return 1"},
		{"nvshmem_uint_wait_until_some a 2 b 0 0 1", list{0, 1, 0, 1},
			"wait_until a.u32[0:1] GE; test a.u32[0:1] EQ 1; wait_until a.u32[1:2] GE; test a.u32[1:2] EQ 1; write b.u64[0:2] [0 1]; return 2"},
		{"nvshmem_uint_wait_until_some a 2 b 0 0 1", list{0, 0, 0, 0, 1, 0, 1},
			"wait_until a.u32[0:1] GE; test a.u32[0:1] EQ 1; wait_until a.u32[1:2] GE; test a.u32[1:2] EQ 1; " +
				"choose 2; wait_until a.u32[1:2] GE; test a.u32[1:2] EQ 1; write b.u64[0:1] [1]; return 1"},
		{"nvshmem_int_test_all a 3 0 0 1", list{1, 0}, "test a.i32[0:1] EQ 1; test a.i32[1:2] EQ 1; return"},
		{"nvshmem_int_test_all a 1 b 0 1", list{1}, "read_all b.i32[0:1]; return 1"},
		{"nvshmem_int_test_any_vector a 2 0 0 b", list{5, 6, 1, 0, 0}, "read_all b.i32[0:2]; choose 2; test a.i32[1:2] EQ 6; test a.i32[0:1] EQ 5; return -1"},
		{"nvshmem_int_test_some a 2 local: 0 2 1", list{0, 1}, "test a.i32[0:1] GT 1; test a.i32[1:2] GT 1; return 1 [1 0 0 0 0 0 0 0] second=2"},

		{"nvshmemx_barrier_all_block", nil, "barrier_all; return"},
		{"nvshmem_team_sync 0", nil, "sync_all; return"},
		{"nvshmemx_barrier_warp 2", nil, "barrier_all 2 [2 3]; return"},
		{"nvshmem_team_sync 3", nil, "sync_all 3 [1 3 5]; return"},
		{"nvshmem_my_pe", nil, "return 3"},
		{"nvshmem_n_pes", nil, "return 6"},
		{"nvshmem_team_my_pe 1", nil, "return 1"},
		{"nvshmem_team_n_pes 3", nil, "return 3"},
		{"nvshmem_team_n_pes -1", nil, "return -1"},
		{"nvshmem_team_translate_pe 3 2 0", nil, "return 5"},
		{"nvshmem_team_translate_pe 0 4 3", nil, "return -1"},
		{"nvshmem_ptr a 4", nil, "return"},
		{"nvshmem_ptr local: 2", nil, "return"},
		{"nvshmem_ptr a@2 2", nil, "return"},
		{"nvshmemx_mc_ptr 0 a", nil, "return"},
	} {
		if got := newBench(t).steps(t, c.call, c.results); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.call, got, c.want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for call, want := range map[string]string{
		"nvshmem_int_put a b 17 1":                      "misuse: dest needs 68 bytes, and a has only 64 from there on",
		"nvshmem_int_get a b+8 15 1":                    "misuse: source needs 60 bytes, and b has only 56",
		"nvshmem_int_iput a b 8 1 3 1":                  "misuse: dest needs 68 bytes",
		"nvshmem_int_iput a b 1 0 3 1":                  "misuse: the stride sst is 0",
		"nvshmem_int_iput a b 0x4000000000000000 1 5 1": "misuse: 5 elements at a stride dst",
		"nvshmem_putmem a b -1 1":                       "misuse: nelems is 18446744073709551615",
		"nvshmem_putmem 0 b 1 1":                        "misuse: dest is null",
		"nvshmem_putmem a 4096 1 1":                     "misuse: source is 0x1000, which points into no tensor",
		"nvshmem_putmem a@2 b 1 1":                      "misuse: dest is the peer-mapped address of a on pe2",
		"nvshmem_putmem s b 1 1":                        "misuse: dest is in shared memory",
		"nvshmem_int_g local: 1":                        "misuse: source is in the thread's local memory",
		"nvshmem_int_p a+2 0 1":                         "misuse: dest is at byte 2 of a, which is not a multiple of 4",
		"nvshmem_int_p a 0 6":                           "misuse: there is no rank 6: the world has 6",
		"nvshmem_int_p a 0":                             "misuse: it takes 3 arguments (dest, value, pe), and is declared with 2",
		"nvshmem_my_pe 0":                               "misuse: it takes 0 arguments",
		"nvshmem_putmem a b 4i 1":                       "misuse: nelems has 8 bytes, and is declared with 4",
		"nvshmemx_signal_op a 1 0 1":                    "misuse: 0 is no signal operation",
		"nvshmem_int_test a 6 1":                        "misuse: 6 is no comparison",
		"nvshmem_barrier -1":                            "misuse: team is NVSHMEM_TEAM_INVALID",
		"nvshmem_int_broadcast 2 a b 1 2":               "misuse: PE_root is a position in the team, from 0 to 1, not 2",
		"nvshmem_int_alltoall 0 a b 3":                  "misuse: dest needs 72 bytes",
		"nvshmem_int_sum_reduce 0 a a+4 2":              "misuse: dest and source overlap",
		"nvshmem_int_sum_reducescatter 0 a b 3":         "misuse: source needs 72 bytes",
		"nvshmem_barrier 7":                             "unknown: team 7 is not modelled",
		"nvshmem_putmem a b ? 1":                        "unknown: nelems depends on a value that is not known",
		"nvshmem_putmem ? b 1 1":                        "unknown: dest depends",
		"nvshmem_ptr a ?":                               "unknown: pe depends",
		"nvshmem_int_wait_until a 0 ?":                  "unknown: cmp_value depends",
		"nvshmem_int_atomic_compare_swap a ? 1 1":       "unknown: cond depends",
		"nvshmem_int_test_all a 2 local:0,0,0,0 0 1":    "unknown: status depends",
		"nvshmem_getmem_nbi local: a 1 1":               "unknown: a get that does not block",
		"nvshmemx_putmem_warp a local:1 1 1":            "unknown: source is in local memory",
	} {
		want = strings.Replace(want, ": ", ": "+strings.Fields(call)[0]+": ", 1)
		if got := newBench(t).steps(t, call, nil); !strings.HasPrefix(got, want) {
			t.Errorf("%s:\n got %s\nwant %s", call, got, want)
		}
	}
}

func TestSymbols(t *testing.T) {
	b := newBench(t)
	for _, symbol := range strings.Fields(`printf nvshmem_ nvshmem_malloc nvshmem_global_exit nvshmemx_qp_int_put nvshmemx_int_p_block
		nvshmem_float_wait_until nvshmem_float_and_reduce nvshmem_char_atomic_add nvshmem_broadcast32 nvshmem_p32 nvshmem_put24
		nvshmem_complexf_sum_reduce nvshmem_put nvshmemx_putmem_on_stream nvshmem_iputmem`) {
		if b.externs(symbol) != nil {
			t.Errorf("%s has a meaning", symbol)
		}
	}
	for symbol, group := range map[string]lower.Group{
		"nvshmem_bfloat16_max_reduce": lower.Alone, "nvshmemx_uint8_xor_reducescatter_warp": lower.Warp,
		"nvshmemx_fcollectmem_block": lower.Block, "nvshmemx_put128_signal_nbi_warp": lower.Warp,
	} {
		if f := b.externs(symbol); f == nil || f.Group != group || f.Receptive {
			t.Errorf("%s is %+v", symbol, f)
		}
	}
}

func TestAddresses(t *testing.T) {
	b := newBench(t)
	if got, want := b.start(t, "nvshmem_ptr b+8 2").Op().Value, int64(b.regions["b"].Address(2))+8; got != want {
		t.Errorf("the peer's address is %#x, want %#x", got, want)
	}
	address := uint64(b.start(t, "nvshmemx_mc_ptr 2 b+8").Op().Value)
	place, _ := b.heap.Nearest(address, caller)
	if listed, multicast := place.Where.Team(); place.Region != b.regions["b"] || address != place.Base+8 || !multicast || listed != nil {
		t.Errorf("the multicast address %#x leads to %+v", address, place)
	}
}

func TestStatesThatBehaveAlikeAreEqual(t *testing.T) {
	b := newBench(t)
	var failed protocol.Result
	spin := b.start(t, "nvshmem_int_wait_until_any a 2 0 0 1").Next(failed).Next(failed)
	if spin.Next(failed) == spin || spin.Next(failed).Next(failed) != spin {
		t.Error("a spin over two words does not come back to its state in two tests")
	}
	wait := b.start(t, "nvshmem_int_wait_until_all a 2 0 1 0")
	if next, last := wait.(protocol.Runs).NextRun(1); next != wait.Next(protocol.Result{Value: 2}) || last != math.MaxInt64 {
		t.Error("the value that ended a wait is part of the state")
	}
	if _, last := b.start(t, "nvshmem_signal_fetch a").(protocol.Runs).NextRun(1); last != 1 {
		t.Errorf("results up to %d are said to be alike, though the function returns them", last)
	}
}
