package parse

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/internal/textfile"
)

func TestMistakesHaveALineAndACause(t *testing.T) {
	for _, c := range []struct {
		text  string
		line  int
		cause string
	}{
		{"// nothing\n", 1, "no PTX"},
		{"\n__global__ void k() {}", 2, "not PTX"},
		{".version 9.3", 1, "newest that Fencepost knows is 9.2"},
		{".version 10.0", 1, "this is PTX 10.0"},
		{".version 8.0\n.target sm_90\n.address_size 32", 3, "32-bit"},
		{".version 8.0\n.target sm_90\n.entry k {}", 3, "32-bit"},
		{".version 8.0\n.target sm_10, map_f64_to_f32", 2, "not known"},
		{header + header, 4, "a second module"},
		{elfBanner, 4, "no PTX"},
		{ptxBanner + header + ptxBanner + header, 18, "2 modules"},
		{header + ".entry k {\nret;\n\n", 5, "cut short: the brace on line 4"},
		{header + ".entry k {\nret;\n.entry other {}", 6, "the brace on line 4 is not closed"},
		{header + ".entry k {}\n.entry k {}", 5, "already defined on line 4"},
		{header + ".entry k .unheard {}", 4, "not a directive"},
		{header + ".func f;\n.alias f, g;", 5, "not defined"},
		{header + "/*\n", 4, "never ends"},
		{header + "/*\n*/ .file 1 \"k.cu\n\"", 5, "no closing quote"},
		{header + ".global .u8 x[1] = {1, 2};", 4, "more initial values"},
		{header + ".global .u8 x[2][2] = {{1}, {2}};", 4, "is short"},
		{header + ".global .f32 x = 1;", 4, "does not fit"},
		{header + ".global .u8 x = 0xFF0(y);", 4, "one whole byte"},
		{header + ".shared .u8 x = 1;", 4, "cannot have an initializer"},
		{header + ".global .align 3 .u8 x;", 4, "power of two"},
		{header + ".global .u64 x[1<<30][1<<33];", 4, "cannot have the bound"},
		{inKernel(".reg .b32 %r<999999999>;"), 5, "the limit is"},
		{inKernel(".reg .b33 r;"), 5, `".b33"`},
		{inKernel("mov.u32 a, 1\nret;"), 5, `expected "," or ";"`},
		{inKernel("mov.u32 a, #1;"), 5, "'#'"},
		{inKernel("mov.u32 a, 1/0;"), 5, "divides by zero"},
		{inKernel("mov.u32 a, 1<<64;"), 5, "shifts by 64"},
		{inKernel("mov.u32 a, 18446744073709551616;"), 5, "64 bits"},
		{inKernel("mov.f32 a, 0f3F80;"), 5, "8 hexadecimal digits"},
		{inKernel("L:\nL:"), 6, "already on line 5"},
		{inKernel(".loc 1 2 3"), 5, "no .file"},
		{strings.Split(withLines, ".section")[0], 6, "not in .debug_str"},
		{inKernel(strings.Repeat("{", 1e6)), 5, "nested too deeply"},
		{inKernel("mov " + strings.Repeat("{[a,", 1e6)), 5, "nested too deeply"},
		{inKernel("mov " + strings.Repeat("-(", 1e6)), 5, "nested too deeply"},
		{inKernel("mov " + strings.Repeat("1?", 1e6)), 5, "nested too deeply"},
	} {
		_, err := Parse("k.ptx", c.text)
		if e, ok := errors.AsType[*textfile.Error](err); !ok || e.File != "k.ptx" || e.Line != c.line || !strings.Contains(e.Message, c.cause) {
			t.Errorf("%s gave %v, want line %d and %q", brief(strings.TrimPrefix(c.text, header)), err, c.line, c.cause)
		}
	}
}

const sample = withLines + `.const .u8 x[][2] = {{1, 0xFF00(generic(y)+4)}, {(.u64)3 << 1 ? 1 : -2}};
.func (.param .b32 r) f (.param .u64 .ptr .global .align 8 p) .maxntid 1, 2 {
	{ .reg .pred p<2>; L: @!p0 ld.shared::cta.v2.f32 {a, b}|p1, [p+-8, {0f3F800000, 1.5e-3}]; /* x */ }
	T: .branchtargets L<2>; P: .callprototype _ (.reg .b32 _);
	call.uni (r), f, (%tid.x);
}`

// parsesOrSaysWhere is all that can be asked of damaged text, since some damage leaves good PTX.
func parsesOrSaysWhere(t *testing.T, text string) {
	m, err := Parse("k.ptx", text)
	if err == nil && m != nil {
		return
	}
	if e, ok := errors.AsType[*textfile.Error](err); !ok || m != nil || e.Line < 1 || e.Line > strings.Count(text, "\n")+2 {
		t.Fatalf("%q gave %v", text, err)
	}
}

func TestDamage(t *testing.T) {
	mustParse(t, sample)
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		text := sample
		for range 1 + random.IntN(3) {
			at, from := random.IntN(len(text)), random.IntN(len(sample)-8)
			text = text[:at] + sample[from:from+random.IntN(8)] + text[min(at+random.IntN(8), len(text)):]
		}
		parsesOrSaysWhere(t, text)
	}
}

func TestEveryCutInAFunctionIsRefused(t *testing.T) {
	for end := strings.Index(sample, ".func") + 1; end < len(sample); end++ {
		if _, err := Parse("k.ptx", sample[:end]); err == nil {
			t.Fatalf("no error for %q", sample[:end])
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add(elfBanner + ptxBanner + inKernel("ret;"))
	f.Fuzz(parsesOrSaysWhere)
}

func corpus(tb testing.TB) []string {
	paths, _ := filepath.Glob("../../../../../shared/next/kernels/*/*.ptx")
	if len(paths) == 0 {
		tb.Skip("../shared/next/kernels is missing")
	}
	return paths
}

func TestCompilersOutput(t *testing.T) {
	for _, path := range corpus(t) {
		if m, err := File(path); err != nil || len(m.Functions) == 0 {
			t.Errorf("%s has no functions: %v", path, err)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	var texts []string
	var size int64
	for _, path := range corpus(b) {
		data, err := os.ReadFile(path)
		if err != nil {
			b.Fatal(err)
		}
		texts, size = append(texts, string(data)), size+int64(len(data))
	}
	b.SetBytes(size)
	for b.Loop() {
		for _, text := range texts {
			if _, err := Parse("k.ptx", text); err != nil {
				b.Fatal(err)
			}
		}
	}
}
