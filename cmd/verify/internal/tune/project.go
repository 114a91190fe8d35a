package tune

import (
	"context"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/cmd/verify/internal/tune/ptxedit"
	"github.com/fencepost/fencepost/internal/fileset"
	"github.com/fencepost/fencepost/protocol/star"
)

const extension = ".star"

// A project is the specs around those that were selected. An edit to a file affects every one of them that loads it.
type project struct {
	shelf
	kernels *compiledFiles
	// others holds the specs that were not selected, and that share a file with one that was.
	others []*source
	doubts []doubt
}

// A doubt is something that may need a file, and cannot be checked.
type doubt struct {
	reason string
	files  []*file
	// anyLibrary is set where there is no telling what it loads.
	anyLibrary bool
}

// survey looks for the other users of the selected specs' files, under the paths and in the specs' projects. faults are
// the errors of the run.
func (p *project) survey(ctx context.Context, selected []*source, paths []string, faults []suite.Problem) {
	seen := map[string]bool{}
	for _, spec := range selected {
		seen[identity(spec.Path())] = true
	}
	editable := filesOf(selected)
	visit := func(path string) {
		if id := identity(path); !seen[id] {
			seen[id] = true
			p.consider(path, editable, slices.ContainsFunc(faults, func(fault suite.Problem) bool { return fault.File == path }))
		}
	}
	named, _ := fileset.Find(paths, extension) // the plan has the problems
	for _, path := range named {
		visit(path)
	}
	for _, root := range projectRoots(selected) {
		if walkSpecs(ctx, root, visit) != nil {
			reason := fromHere(root) + " could not be searched for specs in time: raise --budget"
			p.doubts = append(p.doubts, doubt{reason: reason, anyLibrary: true})
		}
	}
}

// identity tells specs apart. A link to a spec is another spec, since it may load other files from beside itself.
func identity(path string) string {
	return filepath.Join(fileset.Resolve(filepath.Dir(path)), filepath.Base(path))
}

// consider keeps a file as a spec or as a doubt, if it may load an editable one. faulty says that the run gave its error.
func (p *project) consider(path string, editable []*file, faulty bool) {
	files, launches, complete := p.mayLoad(path)
	if launches { // it takes the PTX to tell which sources went into a kernel
		files = append(files, slices.DeleteFunc(slices.Clone(editable), func(f *file) bool { return !f.compiled })...)
	}
	if !faulty && !overlap(files, editable) {
		return
	}
	spec, err := star.Load(path, star.Options{})
	if err == nil && spec.IsLibrary() && !faulty {
		return
	}
	if err == nil && !spec.IsLibrary() {
		if other, err := p.add(spec); err == nil {
			for _, c := range spec.Cases() {
				p.kernels.addFiles(other, suite.Job{Spec: spec, Case: c}, (*ptxedit.Step).Lines)
			}
			if overlap(other.files, editable) {
				p.others = append(p.others, other)
			}
			return
		}
	}
	p.doubts = append(p.doubts, doubt{path + " has an error", files, faulty && !complete})
}

// mayLoad returns the shelved files that a file names, directly or through others, whether it may name a
// kernel's file too, and whether every name led to a file.
func (p *project) mayLoad(path string) (files []*file, launches, complete bool) {
	complete = true
	seen := map[string]bool{}
	for queue := []string{path}; len(queue) > 0; queue = queue[1:] {
		from := queue[0]
		if seen[identity(from)] {
			continue
		}
		seen[identity(from)] = true
		if f := p.at(from); f != nil {
			files = append(files, f)
		}
		names, err := mentions(from)
		complete = complete && err == nil
		for _, name := range names {
			if filepath.Ext(name) != extension {
				launches = true
				continue
			}
			// A linked file may load from beside either end of the link.
			beside := filepath.Join(filepath.Dir(from), name)
			if _, err := os.Stat(beside); err != nil {
				beside = filepath.Join(filepath.Dir(fileset.Resolve(from)), name)
			}
			queue = append(queue, beside)
		}
	}
	return files, launches, complete
}

// quotedName does not ask for the closing quote, which may be the file's very error.
var quotedName = regexp.MustCompile(`["']([^"'\n]*\.star\b|[^"'\s]*\.(?i:ptx|cuh?|py|hh?|[ch](?:pp|xx)|cc|inl)["'])`)

// longestSpec is the most bytes that a spec's file may have. Other programs keep far larger files under this extension.
const longestSpec = 1 << 20

// mentions returns the names of .star files and of kernels' files that a file quotes. It need not parse.
func mentions(path string) (names []string, err error) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	text, err := io.ReadAll(transform.NewReader(io.LimitReader(f, longestSpec), unicode.BOMOverride(transform.Nop)))
	for _, match := range quotedName.FindAllSubmatch(text, -1) {
		names = append(names, string(match[1]))
	}
	return names, err
}

// projectRoots returns the folders to search, none of them inside another.
func projectRoots(specs []*source) (roots []string) {
	for _, spec := range specs {
		roots = append(roots, spec.roots()...)
	}
	slices.Sort(roots)
	var outermost []string
	for _, root := range roots {
		if !slices.ContainsFunc(outermost, func(outer string) bool { return holds(outer, root) }) {
			outermost = append(outermost, root)
		}
	}
	return outermost
}

// roots returns the Git repositories of a spec's files. For files outside one, it returns the folder that holds them all,
// or the current folder if the spec was named from there.
func (s *source) roots() (roots []string) {
	var loose []string
	for name := range s.Sources() {
		for _, folder := range []string{fileset.Resolve(filepath.Dir(name)), filepath.Dir(fileset.Resolve(name))} {
			if repository, ok := repositoryOf(folder); ok {
				roots = append(roots, repository)
			} else {
				loose = append(loose, folder)
			}
		}
	}
	if len(loose) == 0 {
		return roots
	}
	if filepath.IsLocal(s.Path()) {
		roots = append(roots, fileset.Resolve("."))
	}
	common := loose[0]
	for _, folder := range loose {
		for !holds(common, folder) && common != filepath.Dir(common) {
			common = filepath.Dir(common)
		}
	}
	// Files that share only the top of the file system are no project.
	if common == filepath.Dir(common) {
		return append(roots, loose...)
	}
	return append(roots, common)
}

// repositoryOf returns the outermost repository around a folder, since a submodule's files are loaded from outside it.
func repositoryOf(folder string) (root string, found bool) {
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		info, err := os.Stat(filepath.Join(folder, ".git"))
		if err == nil {
			root, found = folder, true
		}
		if err == nil && info.IsDir() { // a submodule has a file there
			break
		}
	}
	return root, found
}

func holds(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// walkSpecs visits the .star files under a folder, outside hidden folders. Its only error is the end of ctx.
func walkSpecs(ctx context.Context, root string, visit func(path string)) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, unreadable error) error {
		hidden := unreadable == nil && path != root && strings.HasPrefix(entry.Name(), ".")
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case unreadable == nil && !hidden && !entry.IsDir() && strings.EqualFold(filepath.Ext(path), extension):
			visit(fromHere(path))
		}
		return ctx.Err()
	})
}
