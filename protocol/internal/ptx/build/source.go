package build

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Source says what to compile, and how. Its relative paths, and those in Options, start at the spec's folder.
type Source struct {
	// Path is a Triton file if it ends in .py, and otherwise CUDA: a .cu file or a header.
	Path string `json:"path"`
	// Name is the kernel's, with its template arguments. It may be empty if the file has one kernel.
	Name string `json:"name"`
	// Define has macros for CUDA. For Triton it has constexpr values, and options of a launch such as num_stages.
	Define map[string]Value `json:"define,omitempty"`
	// Include has folders of headers, or of Python modules.
	Include []string `json:"include,omitempty"`
	// Options go to nvcc.
	Options []string `json:"options,omitempty"`
	// Signature has Triton's type for each argument, such as "*fp32", or "*fp32:16" for a multiple of 16.
	Signature map[string]string `json:"signature,omitempty"`
	// Warps is for Triton, and is 4 if it is 0. Arch is "sm_90" if it is empty.
	Warps int    `json:"warps,omitempty"`
	Arch  string `json:"arch"`
}

// Value is that of a macro or a constexpr. The zero Value is Python's None.
type Value struct {
	// kind is the name of a Python type.
	kind, text string
}

func Int(n int64) Value { return Value{"int", strconv.FormatInt(n, 10)} }

func Uint(n uint64) Value { return Value{"int", strconv.FormatUint(n, 10)} }

// Bool is 1 or 0 in a macro.
func Bool(b bool) Value {
	if b {
		return Value{"bool", "1"}
	}
	return Value{"bool", "0"}
}

func Float(x float64) Value {
	text := strconv.FormatFloat(x, 'g', -1, 64)
	if strings.Trim(text, "-0123456789") == "" {
		text += ".0"
	}
	return Value{"float", text}
}

// String is a macro's text as it stands. For Triton it is a string, or a type if it is written like "tl.float16".
func String(text string) Value { return Value{"str", text} }

// MarshalText gives text such as "int:8".
func (v Value) MarshalText() ([]byte, error) { return []byte(v.kind + ":" + v.text), nil }

func (s Source) isTriton() bool { return strings.EqualFold(filepath.Ext(s.Path), ".py") }

var (
	architecture = regexp.MustCompile(`^sm_\d{2,3}[af]?$`)
	macroName    = regexp.MustCompile(`^[A-Za-z_]\w*(\([\w\s,.]*\))?$`)
)

func (s Source) check() error {
	switch {
	case s.Path == "":
		return errors.New("the kernel's path is empty")
	case s.Arch != "" && !architecture.MatchString(s.Arch):
		return fmt.Errorf("arch is %q, and must be like \"sm_90\" or \"sm_90a\"", s.Arch)
	case strings.ContainsAny(s.Name, "\r\n"):
		return fmt.Errorf("the kernel's name %q must be one line", s.Name)
	case s.isTriton() && len(s.Options) > 0:
		return errors.New("options go to nvcc, so a Triton kernel has none: put num_stages and the like in define")
	case s.isTriton() && (s.Warps < 0 || s.Warps > 32 || s.Warps&(s.Warps-1) != 0):
		return fmt.Errorf("warps is %d, and must be 1, 2, 4, 8, 16 or 32", s.Warps)
	case s.isTriton():
		return nil
	case len(s.Signature) > 0 || s.Warps != 0:
		return fmt.Errorf("signature and warps are for Triton, and %s is not a .py file", s.Path)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Define)) {
		if !macroName.MatchString(name) {
			return fmt.Errorf("define has %q, which cannot be a macro's name", name)
		}
		if v := s.Define[name]; v == (Value{}) || strings.ContainsAny(v.text, "\r\n") {
			return fmt.Errorf("the macro %s must be a number, a bool or one line of text", name)
		}
	}
	return nil
}

// portable fills in the defaults and makes the paths relative, so that the source is the same in every checkout.
func (s Source) portable(spec folder) Source {
	s.Path = spec.relative(s.Path)
	s.Include = slices.Clone(s.Include)
	for i, path := range s.Include {
		s.Include[i] = spec.relative(path)
	}
	s.Arch = cmp.Or(s.Arch, "sm_90")
	if s.isTriton() {
		s.Warps = cmp.Or(s.Warps, 4)
	}
	return s
}

func (s Source) json() []byte {
	data, _ := json.Marshal(s) // None of its fields can fail.
	return data
}

var notInFileName = regexp.MustCompile(`\W+`)

// fileName is like allreduce.one_shot_float_8.3fa41c09b2d7.ptx. The hash is of the Source, and not of its files.
func (s Source) fileName() string {
	var parts []string
	for _, text := range []string{strings.TrimSuffix(filepath.Base(s.Path), filepath.Ext(s.Path)), s.Name} {
		if text = strings.Trim(notInFileName.ReplaceAllString(text, "_"), "_"); text != "" {
			parts = append(parts, text[:min(len(text), 60)])
		}
	}
	return strings.Join(append(parts, digest(s.json())[:12], "ptx"), ".")
}

// folder is the spec's folder, as an absolute path. Symbolic links are followed in real, and not in given.
type folder struct{ given, real string }

func newFolder(path string) (folder, error) {
	given, err := filepath.Abs(path)
	if err != nil {
		return folder{}, err
	}
	resolved, err := filepath.EvalSymlinks(given)
	return folder{given, resolved}, err
}

func (f folder) join(relative string) string { return filepath.Join(f.real, relative) }

// relative gives a path from the folder, with slashes. It keeps symbolic links where it can, since they may be changed.
func (f folder) relative(path string) string {
	if !filepath.IsAbs(path) {
		path = f.real + string(filepath.Separator) + path
	}
	direct, _ := filepath.Rel(f.real, path) // Both are absolute.
	best := direct
	if other, _ := filepath.Rel(f.given, path); len(other) < len(direct) && sameFile(f.join(other), path) {
		best = other
	} else if resolved, err := filepath.EvalSymlinks(path); err == nil && !sameFile(f.join(direct), path) {
		best, _ = filepath.Rel(f.real, resolved)
	}
	return filepath.ToSlash(best)
}

func sameFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}
