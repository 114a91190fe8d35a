package build

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
)

//go:embed include
var headers embed.FS

const (
	// pointer is a variable that holds the kernel's address. That instantiates a template, and tells us its symbol.
	pointer = "fencepost_kernel"
	// nameFile is what the compiler's errors call the line that has the kernel's name.
	nameFile = "<the kernel's name>"
	// anyNumber converts to whatever a template wants, since a spec may give an enum by its number.
	anyNumber = `template <long long N> struct fencepost_number { template <class T> constexpr operator T() const { return T(N); } };`
)

var (
	pointerLine    = regexp.MustCompile(`(?m)^.*\.u64 ` + pointer + ` = .*\n`)
	numberArgument = regexp.MustCompile(`([<,]\s*)(-?\d+)(\s*[,>])`)
	nvccVersion    = regexp.MustCompile(`release \S+ V(\S+)`)
)

func (j job) cuda(ctx context.Context) (output, error) {
	nvcc, err := exec.LookPath("nvcc")
	if err != nil {
		return output{}, fmt.Errorf("%s needs nvcc, which is not on PATH. It needs no GPU: install the CUDA Toolkit, or run "+
			"`conda install -c conda-forge cuda-nvcc=13.2`", j.source.Path)
	}
	if strings.ContainsAny(j.spec.join(j.source.Path), "\"\r\n") {
		return output{}, fmt.Errorf("nvcc cannot include %q, whose path has a quote or a line break", j.spec.join(j.source.Path))
	}
	if err := os.CopyFS(j.work, headers); err != nil {
		return output{}, err
	}
	var out output
	if out.Libraries, err = j.headerFolders(ctx, nvcc); err != nil {
		return output{}, err
	}
	if err := writeScratch(j.scratch("flags"), j.preprocessorFlags(out.Libraries)); err != nil {
		return output{}, err
	}
	if out.PTX, out.Entry, err = j.instantiate(ctx, nvcc); err != nil {
		return output{}, err
	}
	out.Compiler = "nvcc"
	if version := nvccVersion.FindStringSubmatch(out.PTX); version != nil {
		out.Compiler += " " + version[1]
	}
	rule, err := os.ReadFile(j.scratch("kernel.d"))
	out.Read = slices.DeleteFunc(prerequisites(string(rule)), func(path string) bool { return path == os.DevNull })
	return out, err
}

func (j job) scratch(name string) string { return filepath.Join(j.work, name) }

// instantiate tries the name as C++, then with its numbers as enums, and then among the entries that the file has anyway.
func (j job) instantiate(ctx context.Context, nvcc string) (ptx, entry string, err error) {
	name := j.source.Name
	// Neighbouring numbers share a comma, so each pass takes every other one.
	const converted = "${1}fencepost_number<(${2})>{}${3}"
	withEnums := numberArgument.ReplaceAllString(numberArgument.ReplaceAllString(name, converted), converted)
	var firstErr error
	for _, expression := range slices.Compact([]string{name, withEnums, ""}) {
		if ptx, err = j.nvcc(ctx, nvcc, expression); err != nil {
			if failed, ok := errors.AsType[*compileError](err); !ok || !strings.Contains(failed.printed, nameFile+"(1): error") {
				return "", "", err
			}
			if firstErr == nil {
				firstErr = err
			}
			continue
		}
		module, err := j.parse(ptx)
		if err != nil {
			return "", "", err
		}
		module.Path = j.source.Path
		symbol := name
		for _, v := range module.Variables {
			if v.Name == pointer && len(v.Addresses) == 1 {
				symbol = v.Addresses[0].Symbol
			}
		}
		f, err := names.Find(module, symbol)
		if err != nil && (strings.Contains(name, "<") || len(module.Functions) == 0) {
			err = errors.Join(firstErr, err)
		}
		if err != nil {
			return "", "", err
		}
		return pointerLine.ReplaceAllString(ptx, ""), f.Name, nil
	}
	return "", "", firstErr
}

// nvcc compiles the source, and takes the address of the kernel if there is an expression for it.
func (j job) nvcc(ctx context.Context, nvcc, expression string) (string, error) {
	unit := `#include "` + j.spec.join(j.source.Path) + "\"\n"
	if expression != "" {
		unit += fmt.Sprintf("%s\n#line 1 %q\n__device__ void* %s = (void*)&%s;\n", anyNumber, nameFile, pointer, expression)
	}
	if err := writeScratch(j.scratch("include/unit.cuh"), unit); err != nil {
		return "", err
	}
	// The main file is empty because nvcc mixes its path into symbols, which should be the same on every machine.
	_, err := j.run(ctx, "nvcc", nil, nvcc, slices.Concat(
		[]string{"-ptx", "-lineinfo", "-arch=" + j.source.Arch, "-Xcompiler", "@" + j.scratch("flags")},
		j.source.Options,
		[]string{"-include", j.scratch("include/unit.cuh"), "-x", "cu", os.DevNull, "-o", j.scratch("kernel.ptx")})...)
	if err != nil {
		return "", err
	}
	ptx, err := os.ReadFile(j.scratch("kernel.ptx"))
	if err != nil {
		return "", fmt.Errorf("nvcc made no PTX of %s with the options %q", j.source.Path, j.source.Options)
	}
	return string(ptx), nil
}

// preprocessorFlags are for a file that the host compiler reads. On nvcc's command line they would pass through a shell.
func (j job) preprocessorFlags(libraries []library) string {
	// Our NVSHMEM headers come first, since the real ones define their functions by state that only the library sets up.
	flags := []string{"-MD", "-MT", "kernel", "-MF", j.scratch("kernel.d"), "-I", j.scratch("include")}
	for _, path := range j.source.Include {
		flags = append(flags, "-I", j.spec.join(path))
	}
	for _, name := range slices.Sorted(maps.Keys(j.source.Define)) {
		flags = append(flags, "-D"+name+"="+j.source.Define[name].text)
	}
	// An assert has __FILE__ in it. Of the prefixes that fit a path, the last is used.
	var prefixes []string
	for path, up := j.spec.real, ""; path != filepath.Dir(path); path, up = filepath.Dir(path), up+"../" {
		prefixes = append(prefixes, path+"/="+up)
	}
	slices.Reverse(prefixes)
	for _, l := range libraries {
		prefixes = append(prefixes, l.printed+"="+l.Label)
	}
	for _, prefix := range prefixes {
		flags = append(flags, "-fmacro-prefix-map="+prefix)
	}
	var file strings.Builder
	for _, flag := range flags {
		fmt.Fprintf(&file, "\"%s\"\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(flag))
	}
	return file.String()
}

// headerFolders asks where the compiler looks when the user names no folder.
func (j job) headerFolders(ctx context.Context, nvcc string) ([]library, error) {
	arguments := []string{"-E", "-Xcompiler", "-v", "-x", "cu", os.DevNull, "-o", j.scratch("empty.ii")}
	for i, option := range j.source.Options {
		switch name, _, joined := strings.Cut(option, "="); strings.TrimLeft(name, "-") {
		case "ccbin", "compiler-bindir":
			arguments = append(arguments, option)
			if !joined && i+1 < len(j.source.Options) {
				arguments = append(arguments, j.source.Options[i+1])
			}
		case "allow-unsupported-compiler":
			arguments = append(arguments, option)
		}
	}
	printed, err := j.run(ctx, "nvcc", []string{"CPATH", "CPLUS_INCLUDE_PATH"}, nvcc, arguments...)
	if err != nil {
		return nil, err
	}
	libraries := []library{{resolve(j.scratch("include")), "<fencepost>", j.scratch("include")}}
	for line := range strings.Lines(printed) {
		path := strings.TrimSpace(line)
		if info, err := os.Stat(path); !strings.HasPrefix(line, " /") || err != nil || !info.IsDir() {
			continue
		}
		label := "<system>"
		for _, mark := range []string{"cuda_runtime.h", "cuda/std"} {
			if _, err := os.Stat(filepath.Join(path, mark)); err == nil {
				label = "<cuda>"
			}
		}
		libraries = append(libraries, library{resolve(path), label, path})
	}
	return libraries, nil
}

var makeWord = regexp.MustCompile(`(?:\\[ \t]|\S)+`)

// prerequisites reads the rule for make that the preprocessor writes.
func prerequisites(rule string) []string {
	_, rule, _ = strings.Cut(strings.ReplaceAll(rule, "\\\n", " "), ":")
	unescape := strings.NewReplacer(`\ `, " ", "\\\t", "\t", `\#`, "#", "$$", "$")
	paths := makeWord.FindAllString(rule, -1)
	for i, path := range paths {
		paths[i] = unescape.Replace(path)
	}
	return paths
}
