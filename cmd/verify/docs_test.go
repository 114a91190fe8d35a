package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/fencepost/fencepost/internal/atomicfile"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol/star"
)

// insideDocs is set for the commands of the manual, one of which may be `go test`.
const insideDocs = "FENCEPOST_INSIDE_DOCS"

// TestDocs follows each page of the manual from top to bottom, in a copy of the repository. An sh block must exit 0.
// A python block must be a spec that passes, or a library; if its first line is "# NAME.star", it is saved as that. So
// is a cuda block whose first line is "// NAME.cu". Without nvcc, a page is followed only up to its first --build.
func TestDocs(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil || os.Getenv(insideDocs) != "" {
		t.Skip("needs bash, and must not run itself")
	}
	t.Parallel()
	for _, page := range manual(t) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			dir := copyRepository(t)
			for _, b := range codeBlocks(read(t, page)) {
				if _, err := exec.LookPath("nvcc"); err != nil && b.language == "sh" && strings.Contains(b.text, "--build") {
					t.Skipf("%s:%d needs nvcc", page, b.line)
				}
				if err := b.run(dir); err != nil {
					t.Errorf("%s:%d: %v", page, b.line, err)
				}
			}
		})
	}
}

// The README's kernel cannot be compiled by its test, so it must be the one whose PTX is saved.
func TestReadmeShowsItsFilesAsTheyAre(t *testing.T) {
	readme := read(t, filepath.Join(root, "README.md"))
	for _, name := range []string{"exchange.cu", "exchange.star"} {
		if !strings.Contains(readme, "\n"+read(t, filepath.Join(root, "specs/kernels", name))+"```\n") {
			t.Errorf("the README does not show %s as it is", name)
		}
	}
}

func TestDocsLinkToFilesThatExist(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w./-]+)(#[\w-]*)?\)`)
	code := regexp.MustCompile("(?s)```.*?```|`[^`]*`")
	for _, page := range manual(t) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(read(t, page), ""), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s links to %s: %v", page, match[1], err)
			}
		}
	}
}

func TestDocsNameEveryCommandAndFlag(t *testing.T) {
	page := read(t, filepath.Join(root, "docs/cli.md"))
	newCheckCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		if !strings.Contains(page, "--"+flag.Name) {
			t.Errorf("docs/cli.md does not mention --%s", flag.Name)
		}
	})
	for _, subcommand := range subcommands {
		if name := subcommand().Name(); !strings.Contains(page, "verify "+name) {
			t.Errorf("docs/cli.md does not mention verify %s", name)
		}
	}
}

// A call counts only in the first column of a table, where it is defined. Returning is a statement, and fail is Starlark's.
func TestManualHasEveryOperation(t *testing.T) {
	firstColumn, call := regexp.MustCompile(`(?m)^\| ([^|]*)\|`), regexp.MustCompile("`(\\w+)")
	_, section, _ := strings.Cut(read(t, filepath.Join(root, "docs/language.md")), "\n## Operations\n")
	section, _, _ = strings.Cut(section, "\n## ")
	shown := map[string]bool{ops.Return.String(): true, ops.Fail.String(): true}
	for _, cell := range firstColumn.FindAllStringSubmatch(section, -1) {
		for _, name := range call.FindAllStringSubmatch(cell[1], -1) {
			shown[name[1]] = true
		}
	}
	for _, kind := range ops.Kinds() {
		if row := kind.Row(); !shown[row.Name] && row.Where != ops.LibraryOnly && !row.Compiled {
			t.Errorf("the tables of operations in docs/language.md lack %s", row.Name)
		}
	}
}

func manual(t *testing.T) []string {
	pages, err := filepath.Glob(filepath.Join(root, "docs/*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatal("no pages:", err)
	}
	return append(pages, filepath.Join(root, "README.md"), filepath.Join(root, "CONTRIBUTING.md"))
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

type codeBlock struct {
	language, text string
	line           int
}

func codeBlocks(page string) []codeBlock {
	var blocks []codeBlock
	var open *codeBlock
	var margin string
	for i, line := range strings.Split(page, "\n") {
		language, fence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case fence && open == nil:
			open = &codeBlock{language: language, line: i + 1}
			margin, _, _ = strings.Cut(line, "```")
		case fence:
			blocks, open = append(blocks, *open), nil
		case open != nil:
			open.text += strings.TrimPrefix(line, margin) + "\n"
		}
	}
	return blocks
}

var (
	specName   = regexp.MustCompile(`^# (\S+\.star)\n`)
	kernelName = regexp.MustCompile(`^// (\S+\.cu)\n`)
)

func (b codeBlock) run(dir string) error {
	var cmd *exec.Cmd
	switch b.language {
	case "sh":
		cmd = exec.Command("bash", "-eu", "-c", b.text)
	case "cuda":
		if match := kernelName.FindStringSubmatch(b.text); match != nil {
			return atomicfile.Write(filepath.Join(dir, match[1]), []byte(b.text))
		}
		return nil
	case "python":
		name := fmt.Sprintf("block_%d.star", b.line)
		if match := specName.FindStringSubmatch(b.text); match != nil {
			name = match[1]
		}
		path := filepath.Join(dir, name)
		if err := atomicfile.Write(path, []byte(b.text)); err != nil {
			return err
		}
		if spec, err := star.Load(path, star.Options{}); err == nil && spec.IsLibrary() && specName.MatchString(b.text) {
			return nil
		}
		cmd = exec.Command("verify", "--no-save", name)
	case "bash", "shell", "py", "starlark":
		return fmt.Errorf("a %s block is never run: mark it sh, python, console or text", b.language)
	default:
		return nil
	}
	cmd.Dir, cmd.Env = dir, append(os.Environ(), insideDocs+"=1", "GITHUB_ACTIONS=")
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	return nil
}

// copyRepository leaves out history and built programs.
func copyRepository(t *testing.T) string {
	dir := t.TempDir()
	err := fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path == ".git" || path == "dist"):
			return fs.SkipDir
		case entry.IsDir():
			return os.MkdirAll(filepath.Join(dir, path), 0o777)
		case path == "verify" || !entry.Type().IsRegular():
			return nil
		}
		return os.WriteFile(filepath.Join(dir, path), []byte(read(t, filepath.Join(root, path))), 0o777)
	})
	if err != nil {
		t.Fatal(err)
	}
	return dir
}
