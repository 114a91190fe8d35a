package main

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// frontEndFiles hold what a front end and the checker say to each other, which a user does not need.
var frontEndFiles = []string{"protocol/frontend.go", "protocol/compiled.go"}

// An exported name is a promise, so the manual shows each one, and shows no other.
func TestManualShowsWhatIsExported(t *testing.T) {
	exported, packages := map[string]string{}, []string{}
	for pkg := range importsByPackage(t) {
		if folders := strings.Split(pkg, "/"); folders[0] == "cmd" || slices.Contains(folders, "internal") {
			continue
		}
		packages = append(packages, path.Base(pkg))
		files, _ := filepath.Glob(filepath.Join(root, pkg, "*.go"))
		for _, file := range files {
			for _, name := range exportedNames(t, file) {
				exported[path.Base(pkg)+"."+name] = path.Join(pkg, filepath.Base(file))
			}
		}
	}

	// A line shows `checker.Check`, or a bare `Check` after another name of that package.
	mention := regexp.MustCompile(`\b(` + strings.Join(packages, "|") + `)\.([A-Z]\w*)|` + "`([A-Z]\\w*)`")
	shown := map[string]bool{}
	for _, page := range manual(t) {
		for i, line := range strings.Split(read(t, page), "\n") {
			pkg := ""
			for _, match := range mention.FindAllStringSubmatch(line, -1) {
				if match[1] != "" {
					if pkg = match[1]; exported[match[0]] == "" {
						t.Errorf("%s:%d shows %s, which does not exist", page, i+1, match[0])
					}
				}
				shown[pkg+"."+match[2]+match[3]] = true
			}
		}
	}
	for name, file := range exported {
		if !shown[name] && !slices.Contains(frontEndFiles, file) {
			t.Errorf("%s exports %s: show it in docs/go.md, or unexport it", file, name)
		}
	}
}

// exportedNames lists a file's exported types, functions, constants and variables. A test has none.
func exportedNames(t *testing.T, file string) []string {
	if strings.HasSuffix(file, "_test.go") {
		return nil
	}
	tree, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	ast.Inspect(tree, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.File, *ast.GenDecl:
			return true
		case *ast.FuncDecl:
			if node.Recv == nil {
				names = append(names, node.Name.Name)
			}
		case *ast.TypeSpec:
			names = append(names, node.Name.Name)
		case *ast.ValueSpec:
			for _, name := range node.Names {
				names = append(names, name.Name)
			}
		}
		return false
	})
	return slices.DeleteFunc(names, func(name string) bool { return !ast.IsExported(name) })
}

// The Go blocks of a page make one test file. It must compile outside the module, and its examples must pass.
func TestGoBlocksOfTheManual(t *testing.T) {
	t.Parallel()
	pages := 0
	for _, page := range manual(t) {
		var source strings.Builder
		for _, b := range codeBlocks(read(t, page)) {
			if b.language == "go" {
				fmt.Fprintf(&source, "\n//line %s:%d\n%s", filepath.Base(page), b.line+1, b.text)
			}
		}
		if source.Len() == 0 {
			continue
		}
		pages++
		dir := t.TempDir()
		file := filepath.Join(dir, "manual_test.go")
		if err := os.WriteFile(file, []byte("package manual\n"+source.String()), 0o666); err != nil {
			t.Fatal(err)
		}
		if err := os.CopyFS(filepath.Join(dir, "specs"), os.DirFS(filepath.Join(root, "specs"))); err != nil {
			t.Fatal(err)
		}
		if out, err := exec.Command("go", "test", "-run", "^Example", file).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", page, err, out)
		}
	}
	if pages == 0 {
		t.Error("the manual has no Go blocks")
	}
}
