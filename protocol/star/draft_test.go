package star_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
	"github.com/fencepost/fencepost/protocol/star"
)

// The harness that is drafted for a compiler's entry loads, and its arguments and sizes fit that entry.
func TestDraftedHarnessesLaunch(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(filepath.Join(shared, "next/kernels/*/*.ptx"))
	if len(files) == 0 {
		t.Skip("needs the kernels in ../shared")
	}
	dir := t.TempDir()
	for _, file := range files {
		module, err := parse.File(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range module.Functions {
			if !entry.Entry {
				continue
			}
			if err := launchDraft(t, dir, file, entry.Name); err != nil {
				t.Errorf("%s of %s: %v", entry.Name, file, err)
			}
			break // the rest are mostly other instances of one template
		}
	}
}

func launchDraft(t *testing.T, dir, file, name string) error {
	t.Helper()
	path, text, err := star.DraftHarness(t.Context(), dir, file, name, false)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
		return err
	}
	spec, err := star.Load(path, star.Options{})
	if err != nil {
		return err
	}
	p, err := spec.Compile("default", nil)
	if err != nil {
		return err
	}
	if op := p.Main.Start(protocol.Self{PEs: max(p.World.PEs, 1), Blocks: 1, Threads: 1}).Op(); op.Kind != ops.Launch {
		t.Errorf("the harness of %s in %s does not launch: %+v\n%s", name, file, op.Failure, text)
	}
	return nil
}
