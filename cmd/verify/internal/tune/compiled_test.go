package tune

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
)

// withKernels moves to a new folder that holds a copy of the catalogue's harnesses, and some more files.
func withKernels(t *testing.T, files ...string) {
	t.Helper()
	catalogue, err := filepath.Abs("../../../../specs/kernels")
	if err != nil {
		t.Fatal(err)
	}
	inFolder(t, files...)
	if err := os.CopyFS(".", os.DirFS(catalogue)); err != nil {
		t.Fatal(err)
	}
}

func only(path, name string) suite.Selection {
	return suite.Selection{Paths: []string{path}, Cases: []string{name}}
}

func contentsOfFolder(t *testing.T) (contents []string) {
	t.Helper()
	for _, pattern := range []string{"*.*", "*/*"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			contents = append(contents, path, readFile(t, path))
		}
	}
	return contents
}

var kernelFixes = []struct {
	spec, name string
	want       []string
}{
	{"exchange.star", "missing_fence", []string{"atomicExch_system(peer_flag, 1); => insert __threadfence_system() before this line"}},
	{"ring_shift.star", "unfenced", []string{"nvshmemx_signal_op(arrived, 1, NVSHMEM_SIGNAL_SET, next); => insert nvshmem_fence() before this line"}},
	{"bulk_store.star", "no_proxy_fence", []string{`start_store(out + at, tile); => insert asm volatile("fence.proxy.async.shared::cta;" ::: "memory") before this line`}},
	{"locked_sum.star", "no_barrier", []string{"unlock(lock, SEM) => insert tl.debug_barrier() before this line"}},
	{"locked_sum.star", "relaxed_unlock", []string{`unlock(lock, SEM) => change tl.atomic_xchg() in the function that this line calls from sem="relaxed" to sem="release"`}},
	{"bulk_store.star", "leaves_one_pending", []string{
		"wait_for_reads<kPending>(); => change cp.async.bulk.wait_group.read 1 to cp.async.bulk.wait_group.read 0 in this call of wait_for_reads<1>()",
	}},
	// Each of these lines is inlined twice, and both copies need the edit.
	{"all_reduce.star", "device_scope", []string{
		"theirs.store(stamp, cuda::memory_order_release); => change the store from thread_scope_device to thread_scope_system",
		"while (mine.load(cuda::memory_order_acquire) < stamp) {} => change the load from thread_scope_device to thread_scope_system",
	}},
	{"all_reduce.star", "one_meeting", nil},
}

func TestFixesOfCompiledKernels(t *testing.T) {
	withKernels(t)
	before := contentsOfFolder(t)
	for _, c := range kernelFixes {
		e := run(t, only(c.spec, c.name), ample).Cases[0]
		if wantSuggestions(t, e.Fixes, c.want...); e.Diff != "" || e.Undecided > 0 {
			t.Errorf("%s has %d trials undecided, and the diff %q", c.name, e.Undecided, e.Diff)
		}
	}
	if !slices.Equal(before, contentsOfFolder(t)) {
		t.Error("a file was written")
	}
}

// What was checked on the PTX must hold for the source too, once a user has typed it in.
func TestInsertionsHoldWhenTheyAreCompiled(t *testing.T) {
	if _, err := exec.LookPath("nvcc"); err != nil {
		t.Skip("needs nvcc")
	}
	withKernels(t)
	insertion := regexp.MustCompile(`^insert (.*) before this line$`)
	for _, c := range kernelFixes[:3] {
		selection := only(c.spec, c.name)
		fix := run(t, selection, ample).Cases[0].Fixes[0]
		lines := slices.Insert(strings.Split(readFile(t, fix.File), "\n"), fix.Line-1, insertion.ReplaceAllString(fix.Text, "$1;"))
		if err := os.WriteFile(fix.File, []byte(strings.Join(lines, "\n")), 0o666); err != nil {
			t.Fatal(err)
		}
		selection.Build = true
		wantOK(t, selection, func(suite.Entry) bool { return true })
	}
}

func TestRemovalsFromACompiledKernel(t *testing.T) {
	withKernels(t)
	wantSuggestions(t, run(t, only("locked_sum.star", "correct"), ample).Trims[0].Removable,
		`while tl.atomic_cas(lock, 0, 1) == 1: => change tl.atomic_cas() from sem="acq_rel" to sem="acquire"`,
		`unlock(lock, SEM) => change tl.atomic_xchg() in the function that this line calls from sem="acq_rel" to sem="release"`)
	for _, needsItAll := range []suite.Selection{only("bulk_store.star", "correct"), only("ring_shift.star", "fenced")} {
		wantSuggestions(t, run(t, needsItAll, ample).Trims[0].Removable)
	}
}

// rotate has no line information, so advice is in the PTX's own terms. Each thread writes its own word, and then reads
// the word of the thread that is a distance away.
const rotate = `.version 8.0
.target sm_90
.address_size 64
.visible .entry rotate(.param .u64 words, .param .u32 distance)
{
	.reg .b32 %r<2>;
	.reg .b64 %rd<3>;
	ld.param.u64 %rd0, [words];
	ld.param.u32 %r0, [distance];
	mad.wide.u32 %rd1, %tid.x, 4, %rd0;
	xor.b32 %r0, %r0, %tid.x;
	mad.wide.u32 %rd2, %r0, 4, %rd0;
	st.global.u32 [%rd1], 1;
	membar.gl;
	bar.sync 0;
	ld.global.u32 %r1, [%rd2];
}
`

func rotateBy(distance string) string {
	return "k, words = kernel('rotate.ptx'), tensor('words', 64)\ndef main():\n    launch(k, (words, " + distance + "), threads = 64)\n"
}

func TestARemovalMustSuitEveryHarnessOfTheKernel(t *testing.T) {
	own := suite.Selection{Paths: []string{"own.star"}}
	inFolder(t, "rotate.ptx", rotate, "own.star", rotateBy("0"))
	wantSuggestions(t, run(t, own, ample).Trims[0].Removable, "membar.gl; => remove membar.gl", "bar.sync 0; => remove bar.sync")

	inFolder(t, "rotate.ptx", rotate, "own.star", rotateBy("0"), "other.star", rotateBy("32"))
	wantSuggestions(t, run(t, own, ample).Trims[0].Removable, "membar.gl; => remove membar.gl")

	inFolder(t, "rotate.ptx", rotate, "own.star", rotateBy("0"), "other.star", "kernel('stale.cu')\n"+rotateBy("32"))
	if trim := run(t, own, ample).Trims[0]; len(trim.Removable) > 0 || !slices.Equal(trim.Blocked, []string{"other.star has an error"}) {
		t.Errorf("got %+v", trim)
	}
}

func TestTwoBarriersThatAreOnlyEnoughTogether(t *testing.T) {
	twice := strings.Replace(rotate, "membar.gl;\n\tbar.sync 0;\n\tld.global.u32 %r1, [%rd2];", "ld.global.u32 %r1, [%rd2];\n\tst.global.u32 [%rd1], %r1;", 1)
	inFolder(t, "rotate.ptx", twice, "spec.star", rotateBy("32"))
	wantSuggestions(t, run(t, only("spec.star", "default"), ample).Cases[0].Fixes,
		"ld.global.u32 %r1, [%rd2]; => insert bar.sync 0 before this line", "st.global.u32 [%rd1], %r1; => insert bar.sync 0 before this line")
}

// In the model a barrier that only thread 0 reaches would wait for the others to exit, and so remove the race.
func TestABarrierGoesWhereTheWholeBlockComes(t *testing.T) {
	leader := strings.Replace(rotate, "membar.gl;\n\tbar.sync 0;", ".reg .pred %p;\n\tsetp.ne.u32 %p, %tid.x, 0;\n\tvote.sync.ballot.b32 %r1, %p, -1;\n\t@%p ret;", 1)
	for _, distance := range []string{"1", "32"} {
		inFolder(t, "rotate.ptx", leader, "spec.star", rotateBy(distance))
		barrier := map[string]string{"1": "bar.warp.sync -1", "32": "bar.sync 0"}[distance]
		wantSuggestions(t, run(t, only("spec.star", "default"), ample).Cases[0].Fixes, "vote.sync.ballot.b32 %r1, %p, -1; => insert "+barrier+" after this line")
	}
}

func TestOneWarpCannotTellItsBarrierFromTheBlocks(t *testing.T) {
	voting := strings.Replace(rotate, "membar.gl;\n\tbar.sync 0;", "vote.sync.ballot.b32 %r1, 1, -1;", 1)
	inFolder(t, "rotate.ptx", voting, "spec.star", strings.Replace(rotateBy("1"), "threads = 64", "threads = 32", 1))
	wantSuggestions(t, run(t, only("spec.star", "default"), ample).Cases[0].Fixes,
		"ld.global.u32 %r1, [%rd2]; => insert bar.warp.sync -1 before this line (the case's block is one warp, and a larger one may need the block's barrier)")
}

func TestAHarnessIsTunedLikeAnySpec(t *testing.T) {
	const harness = `world(pes = 2)
k, words, ready = kernel("rotate.ptx"), tensor("words", 64), tensor("ready", 1, "u64")
def send():
    put(words, words, pe = 1)
    signal_op(ready, 1, SET, pe = 1)
def main():
    if my_pe() == 0:
        launch(send)
    else:
        signal_wait_until(ready, EQ, 1)
        launch(k, (words, 32), threads = 64)
`
	inFolder(t, "rotate.ptx", strings.Replace(rotate, "bar.sync 0;", "", 1), "spec.star", harness)
	e := run(t, only("spec.star", "default"), ample).Cases[0]
	wantSuggestions(t, e.Fixes, "ld.global.u32 %r1, [%rd2]; => insert bar.sync 0 before this line",
		"signal_op(ready, 1, SET, pe = 1) => insert fence() before this line")
	if !strings.Contains(e.Diff, "+    fence()") || strings.Contains(e.Diff, "bar.sync") {
		t.Errorf("the diff is\n%s", e.Diff)
	}
}
