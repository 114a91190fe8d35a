package draft

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// drafted writes a file, and returns the harness with every run of blanks as one space.
func drafted(t *testing.T, file, source, name string) (string, error) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, file), []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	_, text, err := Harness(t.Context(), dir, filepath.Join(dir, file), name, false)
	return strings.Join(strings.Fields(text), " "), err
}

const cuda = `
#define RANKS 4
// __global__ void commented(int* out) {}
typedef unsigned long long word;
enum class Mode : uint8_t { A, B };
struct Inner { short x, *y; };
typedef struct alignas(16) { float* to[RANKS]; Inner inner; bool on[2]; static int count; int size() const { return 1; } } Peers;
namespace ns {
template <typename T, int N = 2>
__global__ void __launch_bounds__(16, 1) __cluster_dims__(N, 1, 1)
mix(const T* __restrict__ in, T** all, Peers peers, word /* a */ flags[], Mode, half scale, int rank, Foreign f,
    const __grid_constant__ CUtensorMap map, cuda::atomic<unsigned, cuda::thread_scope_device>* pack) {
    extern __shared__ char tile[];
    cg::this_grid().sync();
}
}
__global__ void declared(int*);
extern "C" { __global__ void empty(void) { printf("}{"); } }
`

const triton = `
import triton
"""
@triton.jit
def quoted(x): pass
"""
@triton.jit
def bump(word):
    tl.atomic_add(word, 1)

@triton.autotune(configs=[
Config({"B": 1})], key=[])
@triton.jit(do_not_specialize=["n"])
def mix(a, b: tl.pointer_type(tl.float16), c: "*i64", counter, peers,  # (
        done, desc, n, alpha, big: tl.int64, WORLD: tl.constexpr, BLOCK: tl.constexpr, UNROLL: tl.constexpr = 2):

    where = (a + tl.arange(0, BLOCK)) + n
    x = tl.load(where) * alpha + desc.load([0, 0])
    theirs = tl.load(peers + 1).to(tl.pointer_type(tl.bfloat16))
    bump(counter)
    nvshmem.putmem_signal_block(b, b, 4, done, 1, 9, 0)

def host(): pass
`

const ptx = `.version 8.0
.target sm_90
.address_size 64
.extern .func nvshmem_barrier_all();
.extern .shared .align 16 .b8 tile[];
.func helper() { .reg .b32 %r; mov.u32 %r, tile; call nvshmem_barrier_all, (); ret; }
.entry plain(.param .u64 a, .param .f32 b, .param .align 4 .b8 c[12], .param .u16 d) .reqntid 8, 4 .reqnctapercluster 2 { call helper, (); ret; }
.entry _Z5typedPK6float4PPtb1S(.param .u64 a, .param .u64 b, .param .u8 c, .param .align 8 .b8 d[16]) .maxntid 8 { ret; }
`

func TestWhatAHarnessSays(t *testing.T) {
	for _, c := range []struct {
		file, source, name string
		has, lacks         []string
	}{
		{"k.cu", cuda, "mix<__nv_bfloat162>", []string{
			`kernel("k.cu", "ns::mix<__nv_bfloat162>")`, `in_ = tensor("in_", SIZE, "bf16"`, `all = tensor("all", PES, "ptr", init = [all_data.on(pe) for`,
			`pack( # Peers peers [to.on(pe % PES) for pe in range(4)],`, `pack( # Inner inner i16(1), # TODO: short x y, # short* y ), [False] * 2,`,
			`flags = tensor("flags", SIZE, "u64"`, `1, # TODO: Mode arg4 f16(1.0),`, `my_pe(), # TODO: int rank pack(), # TODO: Foreign f`,
			`tensor_map(map, shape`, `pack_ = tensor("pack_", SIZE, "u32"`, `param("threads", 16)`, `param("blocks", 2)`, `cluster = 2, # the kernel requires`,
			"shared = ", "cooperative = True",
		}, nil},
		{"k.cuh", "\ufeff" + strings.ReplaceAll(cuda, "\n", "\r\n"), "empty", []string{`kernel("k.cuh", "empty")`, "args = [ ]", "world(pes = 1)"}, []string{"tensor(", "cooperative"}},
		{"k.py", triton, "", []string{
			`"mix", signature = { "a": "*fp32", # TODO: the type "b": "*fp16", "c": "*i64", "counter": "*i32",`, `"peers": "*i64"`, `"done": "*u64"`,
			`"desc": "tensordesc<fp32[32, 32]>"`, `"n": "i32"`, `"alpha": "fp32"`, `"big": "i64", }`, `"WORLD": PES`, `"BLOCK": 32`,
			`tensor("peers_data", SIZE, "bf16"`, `swizzle = 128), 32, 32, 32, 1,`,
		}, []string{"UNROLL", "threads =", "shared ="}},
		{"k.ptx", ptx, "plain", []string{
			"arg0, # TODO: arg0, if it is a pointer f32(1.0),", "pack([u32(0)] * 3), # TODO: arg2, a struct of 12 bytes", "threads = (8, 4, 1),",
			"cluster = 2,", "shared = ", "cooperative = True", "world(pes = PES)",
		}, nil},
		{"k.ptx", ptx, "typed", []string{`tensor("arg0", SIZE, "f32"`, `tensor("arg1_data", SIZE, "u16"`, "False,", "pack([u64(0)] * 2)", `param("threads", 8)`},
			[]string{"shared =", "cooperative", "cluster ="}},
	} {
		text, err := drafted(t, c.file, c.source, c.name)
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range c.has {
			if !strings.Contains(text, want) {
				t.Errorf("the harness of %s %s lacks %s:\n%s", c.file, c.name, want, text)
			}
		}
		for _, unwanted := range c.lacks {
			if strings.Contains(text, unwanted) {
				t.Errorf("the harness of %s %s has %s:\n%s", c.file, c.name, unwanted, text)
			}
		}
	}
}

func TestKernelsThatCannotBeFound(t *testing.T) {
	for _, c := range []struct{ file, source, name, want string }{
		{"k.cu", cuda, "", "has 2 kernels, so name one: ns::mix, empty"},
		{"k.cu", cuda, "emty", "has no kernel emty (did you mean empty?)"},
		{"k.cu", cuda, "mix", "ns::mix is a template, so name it with its arguments"},
		{"k.cu", cuda, "empty<1>", "empty is not a template"},
		{"k.cu", "int main() {}", "", "defines no __global__ function"},
		{"k.py", triton, "quoted", "It has: bump, mix"},
		{"k.ptx", ptx[:200], "", "k.ptx:6"},
	} {
		if _, err := drafted(t, c.file, c.source, c.name); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %s", c.file, c.name, err, c.want)
		}
	}
}

// FuzzSource starts from every way to leave one token out of the sources above.
func FuzzSource(f *testing.F) {
	for _, at := range cudaToken.FindAllStringIndex(cuda, -1) {
		f.Add(cuda[:at[0]]+cuda[at[1]:], false)
	}
	for _, at := range pythonToken.FindAllStringIndex(triton, -1) {
		f.Add(triton[:at[0]]+triton[at[1]:], true)
	}
	f.Add("struct A { A a, b; B c; }; typedef B B; __global__ void mix(A a, B b) {}", false)
	f.Fuzz(func(t *testing.T, source string, isTriton bool) {
		file, name := "k.cu", "mix<int>"
		if isTriton {
			file, name = "k.py", ""
		}
		if text, err := drafted(t, file, source, name); err == nil && !strings.Contains(text, "launch(") {
			t.Errorf("there is neither an error nor a launch:\n%s", text)
		}
	})
}
