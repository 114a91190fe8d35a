package build

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/fencepost/fencepost/internal/atomicfile"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t *testing.T, dir, name, text string) {
	t.Helper()
	must(t, atomicfile.Write(filepath.Join(dir, name), []byte(text)))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// project makes a folder whose name a shell, make or nvcc would take apart.
func project(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my café, $HOME #1")
	for name, text := range files {
		write(t, dir, name, text)
	}
	return dir
}

func needs(t *testing.T, command ...string) {
	t.Helper()
	if exec.Command(command[0], command[1:]...).Run() != nil {
		t.Skipf("%q fails, so the compiler is not on PATH", command)
	}
	t.Parallel()
}

func wantError(t *testing.T, dir string, source Source, compile bool, parts ...string) {
	t.Helper()
	_, err := Load(t.Context(), dir, source, compile)
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("%s %s gave %v, want %q", source.Path, source.Name, err, part)
		}
	}
}

// compiled returns the saved PTX, once it is known to have its entry and no path of this machine.
func compiled(t *testing.T, dir string, source Source) (Built, *parse.Module) {
	t.Helper()
	built, err := Load(t.Context(), dir, source, true)
	must(t, err)
	module, err := parse.File(built.Path)
	must(t, err)
	_, err = names.Find(module, built.Entry)
	must(t, err)
	text := read(t, built.Path)
	for _, v := range module.Variables {
		text += string(v.Initial)
	}
	if strings.Contains(text, "café") || strings.Contains(text, "fencepost-build") || strings.Contains(text, ".debug_info") {
		t.Errorf("the PTX has a path of this machine:\n%s", text)
	}
	for _, file := range module.Files {
		if _, err := os.Stat(filepath.Join(filepath.Dir(built.Path), file)); !InLibrary(file) && err != nil {
			t.Error(err)
		}
	}
	return built, module
}

func wantSources(t *testing.T, built Built, want ...string) {
	t.Helper()
	_, list, _ := strings.Cut(read(t, built.Path), `"sources": {`)
	list, _, _ = strings.Cut(list, "}")
	for _, path := range want {
		if !strings.Contains(list, `"`+path+`"`) || strings.Count(list, ": ") != len(want) {
			t.Fatalf("the sources are %s, want %q", list, want)
		}
	}
}

// fakePython stands for Triton. It counts its runs in the file "runs", and then runs the command.
func fakePython(t *testing.T, command string) {
	t.Helper()
	bin := t.TempDir()
	const answer = `{"PTX": ".version 8.0 .target sm_90 .address_size 64\n.entry k {}\n", "Entry": "k", "Shared": 48, "Read": ["lib/a.py"]}`
	script := "#!/bin/sh\nprintf x >>runs\nprintf %s '" + answer + "' >\"$4\"\n" + command
	must(t, os.WriteFile(filepath.Join(bin, "python3"), []byte(script), 0o777))
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

var fake = Source{Path: "k.py", Name: "k"}

func fakeProject(t *testing.T) string {
	return project(t, map[string]string{"k.py": "import a\n", "lib/a.py": "N = 1 # caf\xe9\n"})
}

func wantRuns(t *testing.T, dir string, want int) {
	t.Helper()
	if runs, _ := os.ReadFile(filepath.Join(dir, "runs")); len(runs) != want {
		t.Errorf("the compiler ran %d times, want %d", len(runs), want)
	}
}

func TestStalePTXIsAnErrorUntilItIsBuilt(t *testing.T) {
	fakePython(t, "")
	dir := fakeProject(t)
	wantError(t, dir, fake, false, "ptx/k.k.", "is missing", "verify --build")
	wantRuns(t, dir, 0)
	var all sync.WaitGroup
	for range 8 {
		all.Go(func() {
			if built, err := Load(t.Context(), dir, fake, true); err != nil || built.Shared != 48 {
				t.Errorf("got %v, %v", built, err)
			}
		})
	}
	all.Wait()
	wantRuns(t, dir, 1)

	// Files as old as these are known by their stamps.
	built, _ := compiled(t, dir, fake)
	for _, path := range []string{built.Path, filepath.Join(dir, "k.py"), filepath.Join(dir, "lib/a.py")} {
		must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-time.Hour)))
	}
	compiled(t, dir, fake)
	must(t, os.WriteFile(filepath.Join(dir, "lib/a.py"), []byte("N = 2 # caf\xe9\n"), 0o666))
	wantError(t, dir, fake, false, "lib/a.py has changed", "verify --build")
	compiled(t, dir, fake)
	wantRuns(t, dir, 2)

	text := read(t, built.Path)
	for damaged, want := range map[string]string{
		text[:len(text)-4]: "edited or damaged", text[:100]: "edited or damaged", "": "edited or damaged",
		strings.Replace(text, `"version": 1`, `"version": 2`, 1): "newer Fencepost",
	} {
		write(t, "", built.Path, damaged)
		wantError(t, dir, fake, false, want)
	}
	compiled(t, dir, fake)
	must(t, os.Remove(filepath.Join(dir, "lib/a.py")))
	wantError(t, dir, fake, false, "lib/a.py cannot be read")
}

func TestSavedPTXIsFreshInAWindowsCheckout(t *testing.T) {
	fakePython(t, "")
	dir, other := fakeProject(t), t.TempDir()
	built, _ := compiled(t, dir, fake)
	for _, name := range []string{"k.py", "lib/a.py", filepath.Join("ptx", filepath.Base(built.Path))} {
		write(t, other, name, "\ufeff"+strings.ReplaceAll(read(t, filepath.Join(dir, name)), "\n", "\r\n"))
	}
	link := filepath.Join(t.TempDir(), "link")
	must(t, os.Symlink(other, link))
	_, err := Load(t.Context(), link, Source{Path: filepath.Join(link, "k.py"), Name: "k", Warps: 4, Arch: "sm_90"}, false)
	must(t, err)
}

func TestEachSourceHasItsOwnFile(t *testing.T) {
	seen := map[string]bool{}
	sources := []Source{
		{}, {Path: "a/k.cu"}, {Path: "b/k.cu"}, {Name: "k<1>"}, {Name: "k<-1>"}, {Name: "../" + strings.Repeat("k", 999)}, {Arch: "sm_80"}, {Warps: 2},
		{Include: []string{"x"}}, {Options: []string{"x"}}, {Signature: map[string]string{"x": "i32"}},
	}
	for _, v := range []Value{{}, Int(1), Float(1), Bool(true), String("1")} {
		sources = append(sources, Source{Define: map[string]Value{"x": v}})
	}
	for _, s := range sources {
		name := s.fileName()
		if seen[name] || len(name) > 150 || filepath.Base(name) != name {
			t.Errorf("%+v is saved as %s", s, name)
		}
		seen[name] = true
	}
}

func TestAFailingCompilerRunsOnce(t *testing.T) {
	fakePython(t, "echo first; echo last >&2; exit 1")
	dir := fakeProject(t)
	wantError(t, dir, fake, true, "first\nlast")
	wantError(t, dir, fake, true, "first\nlast")
	wantRuns(t, dir, 1)
	write(t, dir, "k.py", "mended")
	wantError(t, dir, fake, true, "first\nlast")
	wantRuns(t, dir, 2)
}

func TestAnEditDuringTheBuildIsNotTakenForItsSource(t *testing.T) {
	fakePython(t, "sleep 0.05; echo >>lib/a.py")
	wantError(t, fakeProject(t), fake, true, "lib/a.py changed while")
}

func TestCancellingStopsTheCompiler(t *testing.T) {
	fakePython(t, "sleep 1000")
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := Load(ctx, fakeProject(t), fake, true); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestMistakesThatNeedNoCompiler(t *testing.T) {
	dir := project(t, map[string]string{"k.cu": "", "k.py": "", "lib/a.py": ""})
	fakePython(t, "exit 90")
	wantError(t, dir, fake, true, "needs Triton", "conda-forge triton")
	t.Setenv("PATH", dir)
	for want, source := range map[string]Source{
		"conda-forge cuda-nvcc":  {Path: "k.cu"},
		"python3 is not on PATH": {Path: "k.py"},
		"no such file":           {Path: "absent.cu"},
		"not a regular file":     {Path: "lib"},
		"arch is":                {Path: "k.cu", Arch: "90"},
		"warps is 3":             {Path: "k.py", Warps: 3},
		"are for Triton":         {Path: "k.cu", Warps: 4},
		"options go to nvcc":     {Path: "k.py", Options: []string{"-O3"}},
		"a macro's name":         {Path: "k.cu", Define: map[string]Value{"a b": Int(1)}},
		"the macro N must be":    {Path: "k.cu", Define: map[string]Value{"N": {}}},
	} {
		wantError(t, dir, source, true, want)
	}
}
