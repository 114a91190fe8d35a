package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/fileset"
	"github.com/fencepost/fencepost/protocol/internal/ptx/build"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

var sourceExtensions = []string{".cu", ".cuh", ".h", ".hh", ".hpp", ".hxx", ".inl", ".cc", ".cpp", ".cxx", ".py"}

// Entry is a kernel in a file, before it is loaded.
type Entry struct {
	Module *parse.Module
	// name is as Source.Name, and shared is the dynamic shared memory that the compiler asks for.
	name   string
	shared int64
}

// Find reads the PTX of a kernel. The source's path starts at folder, and is of PTX unless it has the extension of CUDA or
// Python. A mistake within a PTX file is a *textfile.Error.
func (h *Harness) Find(folder string, source build.Source) (Entry, error) {
	path := source.Path
	if !filepath.IsAbs(path) {
		path = filepath.Join(folder, path)
	}
	if !slices.Contains(sourceExtensions, strings.ToLower(filepath.Ext(path))) {
		if len(source.Define)+len(source.Include)+len(source.Options)+len(source.Signature)+source.Warps > 0 || source.Arch != "" {
			return Entry{}, fmt.Errorf("%s is taken for PTX, which is compiled already: the compiler's settings need a .cu file, a header or a .py file", source.Path)
		}
		module, err := h.module(path)
		return Entry{Module: module, name: source.Name}, err
	}
	built, err := build.Load(cmp.Or(h.options.Context, context.Background()), folder, source, h.options.Build)
	if err != nil {
		return Entry{}, err
	}
	module, err := h.module(built.Path)
	if err != nil {
		return Entry{}, err
	}
	source.Path, source.Name = fileset.Resolve(path), ""
	unit, _ := json.Marshal(source) // none of its fields can fail
	return Entry{h.joined(string(unit), module), built.Entry, int64(built.Shared)}, nil
}

// joined gives a module the variables of those that were compiled from the same unit before it. Each kernel has a PTX
// file of its own, but in the user's program the kernels of a source file share its variables.
func (h *Harness) joined(unit string, module *parse.Module) *parse.Module {
	if h.joinedModules[module] == nil {
		joined := *module
		joined.Variables = slices.Clone(module.Variables)
		for i, v := range joined.Variables {
			// A name with a dollar first is the compiler's own, and means something else in each file.
			if (v.Space == parse.Global || v.Space == parse.Constant) && !strings.HasPrefix(v.Name, "$") {
				key := [2]string{unit, v.Name}
				if first := h.variables[key]; first != nil && first.Size == v.Size && first.Space == v.Space {
					joined.Variables[i] = first
				} else {
					h.variables[key] = v
				}
			}
		}
		h.joinedModules[module] = &joined
	}
	return h.joinedModules[module]
}
