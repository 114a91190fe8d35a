package ptxedit_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/cmd/verify/internal/tune/ptxedit"
	"github.com/fencepost/fencepost/protocol/star"
)

const source = `__device__ void post(int* p) { release(p); }
__global__ void k(int* p) {
    if (threadIdx.x == 0) {
        post(p);
    }
    while (load(p) == 0) {}
    for (int i = 0; i < 2; i++) {
        post(p + i);
    }
}
`

// compiled has its loop unrolled, and a branch that leads into the spin.
const compiled = `.version 8.0
.target sm_90
.address_size 64
.visible .entry k(.param .u64 p) {
.reg .pred %p; .reg .b32 %r; .reg .b64 %rd;
ld.param.u64 %rd, [p];
.loc 1 3 5
setp.ne.u32 %p, %tid.x, 0;
@%p bra spin;
.loc 1 4 9
.loc 1 1 32, inlined_at 1 4 9
st.release.gpu.u32 [%rd], 1;
spin:
.loc 1 6 5
ld.volatile.u32 %r, [%rd];
setp.eq.u32 %p, %r, 0;
@%p bra spin;
.loc 1 8 9
.loc 1 1 32, inlined_at 1 8 9
st.release.gpu.u32 [%rd], 2;
@!%p st.release.gpu.u32
  [%rd+4], 3;
.loc 1 10 1
ret;
}
.file 1 "k.cu"
`

func outline(t *testing.T, before string) *ptxedit.Module {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("k.cu", []byte(source), 0o666); err != nil {
		t.Fatal(err)
	}
	spec, err := star.Load("k.star", star.Options{Overlay: map[string]string{"k.star": "kernel('k.ptx')\ndef main(): pass\n", "k.ptx": before + compiled}})
	if err != nil {
		t.Fatal(err)
	}
	files, err := spec.KernelFiles("default", nil)
	if err != nil {
		t.Fatal(err)
	}
	return new(ptxedit.Shelf).Module(files[0])
}

// changedLines returns those that an edit changes, with single spaces.
func changedLines(t *testing.T, m *ptxedit.Module, e ptxedit.Edit) (changed []string) {
	t.Helper()
	text, ok := m.Apply([]ptxedit.Edit{e})
	before, after := strings.Split(m.Text, "\n"), strings.Split(text, "\n")
	if !ok || len(before) != len(after) {
		t.Fatalf("the lines have moved:\n%s", text)
	}
	for i, line := range after {
		if line != before[i] {
			changed = append(changed, strings.Join(strings.Fields(line), " "))
		}
	}
	return changed
}

func TestAnInsertionIsOnEveryWayIntoItsGapAndNoOther(t *testing.T) {
	type place struct {
		line  int
		after bool
	}
	want := map[place][]string{
		{3, false}: {"X; @%p bra spin;"},
		{4, false}: {"X; st.release.gpu.u32 [%rd], 1;"},
		{4, true}:  {"st.release.gpu.u32 [%rd], 1; X;"},
		{6, false}: {"@%p X; @%p bra spin;", "st.release.gpu.u32 [%rd], 1; X;"},
		{7, false}: {"X; st.release.gpu.u32 [%rd], 2;"},
		{9, true}:  {"[%rd+4], 3; X;"},
	}
	for _, banner := range []string{"", "\nFatbin ptx code:\n================\narch = sm_90\n\n"} {
		m := outline(t, banner)
		places := ptxedit.Places([]*ptxedit.Module{m}, func(ptxedit.Line) bool { return true })
		for _, p := range places {
			at := place{p.Line().Number, p.After}
			if got := changedLines(t, m, ptxedit.Insertion{Gap: p.Gap, PTX: "X;"}); !slices.Equal(got, want[at]) {
				t.Errorf("%+v: got %q, want %q", at, got, want[at])
			}
		}
		if len(places) != len(want) {
			t.Errorf("there are %d places", len(places))
		}
	}
}

func TestARewriteReachesEveryCopyOfOneCall(t *testing.T) {
	m := outline(t, "")
	last := m.Steps[len(m.Steps)-1]
	if last.Line.Number != 8 {
		t.Fatalf("the wrapper's store is told at line %d", last.Line.Number)
	}
	got := changedLines(t, m, ptxedit.Rewrite{Line: last.Line, Replace: func(*ptxedit.Step) (string, bool) { return "X;", true }})
	if want := []string{"X;", "@!%p X;", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
