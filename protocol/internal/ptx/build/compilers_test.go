package build

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

func needsNvcc(t *testing.T) { needs(t, "nvcc", "--version") }

func needsTriton(t *testing.T) {
	needs(t, "python3", "-c", "import importlib.util as u; assert u.find_spec('triton')")
}

func wantUndefined(t *testing.T, module *parse.Module, symbols ...string) {
	t.Helper()
	for _, symbol := range symbols {
		if !slices.ContainsFunc(module.Functions, func(f *parse.Function) bool { return f.Name == symbol && f.Body == nil }) {
			t.Errorf("%s is not an undefined function", symbol)
		}
	}
}

func wantFiles(t *testing.T, module *parse.Module, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Values(module.Files)); !slices.Equal(got, want) {
		t.Errorf("the files are %q, want %q", got, want)
	}
}

func TestATemplateInAHeader(t *testing.T) {
	needsNvcc(t)
	files := map[string]string{
		"specs/empty": "",
		"src/k.cuh": `#include <assert.h>
			#include <step.h>
			extern "C" __device__ int elsewhere(const char*);
			namespace ns {
			enum class Form { A, B };
			template <typename T, Form F, int N, int M = 3> static __global__ void k(T* p) { assert(*p); atomicAdd(p, STEP + elsewhere(TEXT)); }
			}`,
		"my include/step.h": "#define STEP (BASE + 1)\n",
	}
	source := Source{
		Path: "../src/k.cuh", Name: "ns::k<int, 1, -2>", Include: []string{"../my include"},
		Define: map[string]Value{"BASE": Int(41), "TEXT": String(`"a, \"$b\" 'c'"`)},
	}
	built, module := compiled(t, filepath.Join(project(t, files), "specs"), source)
	if got := names.Readable(built.Entry); got != "ns::k<int, 1, -2, 3>" {
		t.Errorf("the entry is %s", got)
	}
	text := read(t, built.Path)
	if !strings.Contains(text, ", 42;") || !strings.Contains(text, `"compiler": "nvcc 1`) || strings.Contains(text, pointer) ||
		!slices.ContainsFunc(module.Variables, func(v *parse.Variable) bool { return string(v.Initial) == `a, "$b" 'c'` }) {
		t.Errorf("got %s", text)
	}
	wantUndefined(t, module, "elsewhere")
	wantSources(t, built, "../src/k.cuh", "../my include/step.h")
	wantFiles(t, module, "../../src/k.cuh", "<cuda>/device_atomic_functions.hpp")
	if again, _ := compiled(t, filepath.Join(project(t, files), "specs"), source); read(t, again.Path) != text {
		t.Errorf("another checkout gives other PTX:\n%s\n%s", text, read(t, again.Path))
	}
}

func TestNvccsErrors(t *testing.T) {
	needsNvcc(t)
	dir := project(t, map[string]string{
		"bad.cu": "__global__ void k() {\n first = 1;\n second = 2;\n}\n",
		"k.cu":   "__global__ void over(int*) {}\n__global__ void over(float*) {}\ntemplate <int N> __global__ void k() {}\n",
	})
	wantError(t, dir, Source{Path: "bad.cu", Name: "k"}, true, `bad.cu(2): error: identifier "first"`, `bad.cu(3): error: identifier "second"`)
	wantError(t, dir, Source{Path: "k.cu", Name: "over"}, true, "_Z4overPf takes (float*)")
	wantError(t, dir, Source{Path: "k.cu", Name: "k<float>"}, true, nameFile, "has no kernel k<float>")
}

func TestNVSHMEMStaysCalls(t *testing.T) {
	needsNvcc(t)
	dir := project(t, map[string]string{"k.cu": `#include <nvshmem.h>
		#include <nvshmemx.h>
		static_assert(NVSHMEM_CMP_GE == 5 && NVSHMEM_SIGNAL_ADD == 10 && NVSHMEM_TEAM_WORLD == 0);
		__global__ void k(int* p, half* h, uint64_t* s, size_t* found) {
			nvshmemx_half_put_signal_nbi_block(h, h, 1, s, 1, NVSHMEM_SIGNAL_SET, nvshmem_my_pe());
			nvshmemx_iget128_warp(p, p, 1, 2, 3, 0);
			*s = nvshmem_uint64_atomic_fetch_xor(s, 1, 0) + nvshmem_int_test_some_vector(p, 2, found, p, NVSHMEM_CMP_EQ, p);
			nvshmemx_int_max_reduce_block(NVSHMEM_TEAM_WORLD, p, p, 1);
		}
		int main() {
			nvshmem_init();
			k<<<1, 1>>>((int*)nvshmem_malloc(4 * nvshmem_n_pes()), 0, 0, 0);
			nvshmemx_barrier_all_on_stream(0);
		}`})
	built, module := compiled(t, dir, Source{Path: "k.cu", Options: []string{"-G"}})
	wantSources(t, built, "k.cu")
	wantUndefined(t, module, "nvshmemx_half_put_signal_nbi_block", "nvshmem_my_pe", "nvshmemx_iget128_warp",
		"nvshmem_uint64_atomic_fetch_xor", "nvshmem_int_test_some_vector", "nvshmemx_int_max_reduce_block")
}

var tritonFiles = map[string]string{
	"kernels/__init__.py": "",
	"kernels/calls.py": `from triton.language import core

@core.extern
def quiet(_semantic=None):
    return core.extern_elementwise("", "", [], {(): ("nvshmem_quiet", core.int32)}, is_pure=False, _semantic=_semantic)
`,
	"kernels/k.py": `import triton
import triton.language as tl
from .calls import quiet

@triton.autotune([triton.Config({"N": 64}), triton.Config({"N": 128})], key=[])
@triton.jit
def total(x, unused, N: tl.constexpr, T: tl.constexpr, SEM: tl.constexpr, ON: tl.constexpr, SCALE: tl.constexpr = 2.0):
    tl.static_assert(ON is True)
    tl.static_assert(unused is None)
    tl.atomic_add(x, tl.sum(tl.load(x + tl.arange(0, N)).to(T)) * SCALE, sem=SEM)
    quiet()
`,
}

func tritonSource(change func(*Source)) Source {
	s := Source{
		Path: "kernels/k.py", Warps: 2, Signature: map[string]string{"x": "*fp32:16"},
		Define: map[string]Value{"unused": {}, "N": Int(256), "T": String("tl.float32"), "SEM": String("release"), "ON": Bool(true), "num_stages": Int(2)},
	}
	change(&s)
	return s
}

func TestATritonKernel(t *testing.T) {
	needsTriton(t)
	built, module := compiled(t, project(t, tritonFiles), tritonSource(func(*Source) {}))
	text := read(t, built.Path)
	for _, want := range []string{`"compiler": "Triton 3.`, ".reqntid 64", "ld.global.v4", ".release.add.f32"} {
		if !strings.Contains(text, want) {
			t.Errorf("no %s in %s", want, text)
		}
	}
	if built.Entry != "total" || built.Shared != 8 {
		t.Errorf("got %+v", built)
	}
	wantUndefined(t, module, "nvshmem_quiet")
	wantSources(t, built, "kernels/__init__.py", "kernels/calls.py", "kernels/k.py")
	wantFiles(t, module, "../kernels/k.py", "<triton>/language/standard.py")
}

func TestTritonsErrors(t *testing.T) {
	needsTriton(t)
	dir := project(t, tritonFiles)
	for want, change := range map[string]func(*Source){
		"no @triton.jit function totl. It has: total": func(s *Source) { s.Name = "totl" },
		"N of total needs a value in define":          func(s *Source) { delete(s.Define, "N") },
		`the type of x is "float*"`:                   func(s *Source) { s.Signature["x"] = "float*" },
		"must be a power of 2":                        func(s *Source) { s.Define["N"] = Int(3) },
	} {
		wantError(t, dir, tritonSource(change), true, want)
	}
}

func TestATritonFileThatWantsAGPU(t *testing.T) {
	needsTriton(t)
	dir := project(t, map[string]string{"k.py": `import absent_framework
import triton
import triton.language as tl

SEM = tl.constexpr("relaxed")
if absent_framework.is_hopper():
    SEM = tl.constexpr("release")

@triton.autotune(absent_framework.configs(), key=[])
@triton.jit
def plain(x):
    tl.atomic_add(x, 1)

@triton.jit
def depends(x):
    tl.atomic_add(x, 1, sem=SEM)

raise SystemExit("no GPU")
`})
	signature := map[string]string{"x": "*i32"}
	if built, _ := compiled(t, dir, Source{Path: "k.py", Name: "plain", Signature: signature}); built.Entry != "plain" {
		t.Errorf("got %+v", built)
	}
	wantError(t, dir, Source{Path: "k.py", Name: "depends", Signature: signature}, true, "k.py:6 was left out: NameError")
}
