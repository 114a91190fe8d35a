package run

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/build"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// This file says which lines of source an operation comes from.

// sourceFile is one that the PTX was compiled from.
type sourceFile struct {
	path string
	// library is true of one that is not the user's, so that reports point past it.
	library bool
}

var (
	// toolkitFile matches the headers of CUDA and the modules of Triton, in PTX that the user has compiled.
	toolkitFile = regexp.MustCompile(`(^|/)(site-packages|dist-packages|targets/[\w-]+/include|cuda[\d.-]*/(bin/\.\./)?include|usr/include)/|` +
		`(^|/)(device_\w+|sm_\d+_\w+|math_functions|cuda_\w+|cooperative_groups)\.h(pp)?$`)
	// sourceName keeps a trace from taking in any other file that the PTX may name.
	sourceName = regexp.MustCompile(`(?i)\.(cu|cuh|h|hh|hpp|hxx|inl|c|cc|cpp|cxx|py)$`)
)

// filesOf takes a file that is missing for a library's, unless they all are.
func filesOf(module *parse.Module) map[int]sourceFile {
	files, missing, found := map[int]sourceFile{}, map[int]string{}, false
	for number, name := range module.Files {
		file := sourceFile{name, build.InLibrary(name) || toolkitFile.MatchString(filepath.ToSlash(name))}
		if !file.library && !filepath.IsAbs(name) {
			file.path = filepath.Join(filepath.Dir(module.Path), name)
		}
		if _, err := os.Stat(file.path); err != nil {
			missing[number] = name
		} else {
			found = found || !file.library
		}
		files[number] = file
	}
	for number, name := range missing {
		if found {
			files[number] = sourceFile{name, true}
		}
	}
	return files
}

// stackAt returns the frames of a place, with one for each function that was inlined.
func (who *member) stackAt(key reader) (stack []protocol.Frame) {
	k := who.kernel
	for _, f := range slices.Backward(who.readPlace(nil, &key)) {
		in, function := f.Code[max(f.pc, 0)].Source, names.Readable(f.Source.Name)
		before := len(stack)
		for at := in.Source; at != nil; at = at.InlinedAt {
			if file, named := k.files[at.File]; named && at.Line > 0 {
				frame := protocol.Frame{File: file.path, Line: at.Line, Column: at.Column, Function: function, Library: file.library}
				if at.InlinedAt != nil {
					frame.Function = names.Readable(at.Function)
				}
				stack = append(stack, frame)
			}
		}
		if !slices.ContainsFunc(stack[before:], func(frame protocol.Frame) bool { return !frame.Library }) && (len(stack) == before || f.Source.Entry) {
			stack = append(stack, protocol.Frame{File: k.Module.Path, Line: in.Line, Function: function})
		}
	}
	return stack
}

// sources adds the kernels' files to a spec's. One that cannot be read is left out, and a trace then has only its name.
func (d *Device) sources(ofSpec map[string]string) map[string]string {
	sources := maps.Clone(ofSpec)
	read := func(path string) {
		if _, has := sources[path]; has {
			return
		}
		if text, err := textfile.ReadRegular(path, parse.MaxSize); err == nil {
			sources[path] = text
		}
	}
	for _, k := range d.kernels {
		read(k.Module.Path)
		for _, file := range k.files {
			if !file.library && sourceName.MatchString(file.path) {
				read(file.path)
			}
		}
	}
	return sources
}
