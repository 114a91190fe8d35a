package star

import (
	"cmp"
	"context"
	"slices"

	"github.com/fencepost/fencepost/internal/fileset"
	"github.com/fencepost/fencepost/internal/textfile"
)

// LoadAll loads the specs in files and folders, sorted by path, without the libraries that they load. It goes on after
// an error. A file with no main that none of the specs loads is an error too, since nothing would check it.
func LoadAll(ctx context.Context, paths []string, options Options) ([]*Spec, []error) {
	options.Context = cmp.Or(options.Context, ctx)
	files, problems := fileset.Find(paths, ".star")
	slices.Sort(files)
	var specs, libraries []*Spec
	allLoaded := true
	for _, file := range files {
		if ctx.Err() != nil {
			return specs, problems
		}
		switch spec, err := Load(file, options); {
		case err != nil:
			problems, allLoaded = append(problems, textfile.Locate(file, err)), false
		case spec.IsLibrary():
			libraries = append(libraries, spec)
		default:
			specs = append(specs, spec)
		}
	}
	if allLoaded { // a spec with an error may be the one that loads a library
		problems = append(problems, unusedLibraries(libraries, specs)...)
	}
	return specs, problems
}

func unusedLibraries(libraries, specs []*Spec) []error {
	loaded := map[string]bool{}
	for _, spec := range specs {
		for file := range spec.Sources() {
			loaded[fileset.Resolve(file)] = true
		}
	}
	var problems []error
	for _, library := range libraries {
		if loaded[fileset.Resolve(library.Path())] {
			continue
		}
		_, noMain := library.Compile("", nil)
		problem := textfile.Locate(library.Path(), noMain)
		problem.Message = "nothing to check: " + problem.Message + ", and no spec that is being checked loads it"
		problems = append(problems, problem)
	}
	return problems
}
