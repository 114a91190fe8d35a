package run

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/build"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// This file says which lines of source an operation comes from.

// source is what is known of a kernel's source. All but the files is worked out when a trace first asks.
type source struct {
	files map[int]sourceFile
	// wrappers holds the calls whose function has only one line that takes steps.
	wrappers func() map[callSite]bool
	// stacks are by place, and instructions by their lowered form.
	stacks, instructions sync.Map
}

func newSource(code *lower.Program) *source {
	return &source{files: filesOf(code.Module), wrappers: sync.OnceValue(func() map[callSite]bool { return wrappersOf(code) })}
}

// sourceFile is one that the PTX was compiled from.
type sourceFile struct {
	path string
	// library is true of one that is not the user's, so that reports point past it.
	library bool
}

var (
	// toolkitFile matches the headers of CUDA and the modules of Triton, in PTX that the user has compiled.
	toolkitFile = regexp.MustCompile(`(^|/)(site-packages|dist-packages|targets/[\w-]+/include|cuda[\d.-]*/(bin/\.\./)?include|usr/include|lib/clang/[\d.]+/include)/|` +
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

// callSite tells one inlined copy of a function from the others. A function that is not inlined has no callers here.
type callSite struct {
	within            *lower.Function
	file              int
	function, callers string
}

func callSiteOf(f *lower.Function, at *parse.Location) callSite {
	var callers []byte
	for caller := at.InlinedAt; caller != nil; caller = caller.InlinedAt {
		callers = fmt.Append(callers, caller.File, caller.Line, caller.Column, " ")
	}
	return callSite{f, at.File, at.Function, string(callers)}
}

func takesStep(in *lower.Instruction) bool {
	switch in.Kind {
	case lower.Load, lower.Store:
		return in.Space != lower.Local && !slices.Contains(in.Source.Modifiers, "param") && !slices.Contains(in.Source.Modifiers, "const")
	case lower.Call, lower.External:
		return true
	default:
		return in.Kind > lower.Store
	}
}

func wrappersOf(code *lower.Program) map[callSite]bool {
	wrappers, lines := map[callSite]bool{}, map[callSite]int{}
	for _, f := range code.Functions {
		for i := range f.Code {
			if !takesStep(&f.Code[i]) {
				continue
			}
			for at := f.Code[i].Source.Source; at != nil; at = at.InlinedAt {
				site := callSiteOf(f, at)
				if line, seen := lines[site]; !seen && at.Line > 0 {
					lines[site], wrappers[site] = at.Line, at.InlinedAt != nil || !f.Source.Entry
				} else if line != at.Line && at.Line > 0 {
					wrappers[site] = false
				}
			}
		}
	}
	return wrappers
}

// stackAt returns the frames of the place that a key begins with. The caller must not change them.
func (who *member) stackAt(key reader) []protocol.Frame {
	rest := key
	calls := who.readPlace(nil, &rest)
	return remembered(&who.kernel.source.stacks, key[:len(key)-len(rest)], func() (stack []protocol.Frame) {
		for _, f := range slices.Backward(calls) {
			stack = append(stack, who.kernel.framesOf(f)...)
		}
		return slices.Clip(stack)
	})
}

// framesOf returns a frame for a call, and one for each function that was inlined there.
func (k *Kernel) framesOf(f frame) (frames []protocol.Frame) {
	in, function := f.Code[max(f.pc, 0)].Source, names.Readable(f.Source.Name)
	for at := in.Source; at != nil; at = at.InlinedAt {
		if file, named := k.source.files[at.File]; named && at.Line > 0 {
			frame := protocol.Frame{File: file.path, Line: at.Line, Column: at.Column, Function: function, Library: file.library}
			if frame.Wrapper = k.source.wrappers()[callSiteOf(f.Function, at)]; at.InlinedAt != nil {
				frame.Function = names.Readable(at.Function)
			}
			frames = append(frames, frame)
		}
	}
	if !slices.ContainsFunc(frames, func(frame protocol.Frame) bool { return !frame.Library }) && (frames == nil || f.Source.Entry) {
		frames = append(frames, protocol.Frame{File: k.Module.Path, Line: in.Line, Function: function})
	}
	return frames
}

// callersOf names the user's lines that lead to the first in a stack, to follow a message.
func callersOf(stack []protocol.Frame) (text string) {
	const most = 4
	own := slices.DeleteFunc(slices.Clone(stack), func(f protocol.Frame) bool { return f.Library })
	for i := 1; i < min(len(own), 1+most); i++ {
		text += fmt.Sprintf(", from %s:%d", own[i].File, own[i].Line)
	}
	return text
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
		for _, file := range k.source.files {
			if !file.library && sourceName.MatchString(file.path) {
				read(file.path)
			}
		}
	}
	return sources
}
