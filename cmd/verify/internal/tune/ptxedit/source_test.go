package ptxedit

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// wantStatements compares statements with the marks in a text. "@3 1 2 jumps" marks one that takes up three lines, in one
// loop and two branches.
func wantStatements(t *testing.T, scan func(string) []Statement, text string) {
	t.Helper()
	lines := strings.Split(text, "\n")
	got := make([]string, len(lines))
	for _, s := range scan(text) {
		if got[s.First-1] = fmt.Sprint(s.Last-s.First+1, s.loops, s.branches); s.jumps {
			got[s.First-1] += " jumps"
		}
	}
	for i, line := range lines {
		if _, want, _ := strings.Cut(line, " @"); got[i] != want {
			t.Errorf("line %d, %q, has %q", i+1, line, got[i])
		}
	}
}

const cuda = `#define OPEN { \
    (
namespace a {
struct alignas(16) B {
    int field;
    __device__ auto get() const -> int {
        return field;                          // @1 0 0 jumps
    }
};
template <int N>
__global__ void __launch_bounds__(32) k(int* p) {
    int a[2] = {1'000,                         // @2 0 0
                '}'};
    asm("{ ; " /* } */ ::: "memory");          // @1 0 0
    first(); second();
#pragma unroll
    for (int i = 0;                            // @9 0 0 jumps
         i < N; i++) {
        if constexpr (N > 1)                   // @6 1 0 jumps
            unbraced();
        else if (i) {
            break;                             // @1 1 2 jumps
        } else
            other();
    }
    auto later = [&](int i) {
        inner(i);                              // @1 0 0
    };
    do {                                       // @3 0 0
        poll();                                // @1 1 0
    } while (busy());
    switch (N) {                               // @4 0 0
    case a::one:
        chosen();                              // @1 0 1
    }
}
}`

func TestStatementsOfCUDA(t *testing.T) { wantStatements(t, scanCUDA, cuda) }

const python = `import triton
@triton.jit
def k(p,
      q):
    x = call(p, "(",                           # @2 0 0
q)
    y = 1 + \
        2
    for i in range(3):                         # @7 0 0 jumps
        if i:                                  # @6 1 0 jumps
            a()                                # @1 1 1
# a comment
        elif q: b()
        else:
            return                             # @1 1 1 jumps

    last()                                     # @1 0 0
def other(): pass`

func TestStatementsOfPython(t *testing.T) {
	// A backslash leaves no room for a mark.
	const continued = 7
	wantStatements(t, func(text string) []Statement {
		return slices.DeleteFunc(scanPython(text), func(s Statement) bool { return s.First == continued && s.Last == continued+1 })
	}, python)
}

func TestScannersTakeAnyText(t *testing.T) {
	texts := []string{strings.Repeat("f() {", 2*deepest), strings.Repeat("(", 2*deepest), "f() {" + strings.Repeat("if (x) ", 2*deepest)}
	for _, whole := range []string{cuda, python} {
		for cut := 0; cut < len(whole); cut += 7 {
			texts = append(texts, whole[:cut], whole[cut:])
		}
	}
	for _, text := range texts {
		for _, s := range append(scanCUDA(text), scanPython(text)...) {
			if s.First < 1 || s.Last < s.First || s.Last > strings.Count(text, "\n")+1 {
				t.Fatalf("%q has the statement %+v", text, s)
			}
		}
	}
}
