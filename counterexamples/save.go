package counterexamples

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/atomicfile"
	"github.com/fencepost/fencepost/internal/fileset"
)

// formatVersion rises when an older Fencepost would misread a saved trace. Only one with compiled kernels needs the last.
const formatVersion, versionWithoutKernels = 3, 2

// savedTrace is the form of a file. Its paths have slashes, and are relative to the file's folder.
type savedTrace struct {
	Version int `json:"version"`
	*Trace
}

// Save writes the trace into a folder, which it creates if need be, and returns the file's path. The name depends on
// the Origin alone, so saving the same check again replaces the file. Nobody sees it half written.
func (t *Trace) Save(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	base := fileset.Resolve(dir)
	saved := t.withPaths(func(path string) string {
		if relative, err := filepath.Rel(base, filepath.Join(fileset.Resolve(filepath.Dir(path)), filepath.Base(path))); err == nil {
			path = relative
		}
		return filepath.ToSlash(path)
	})
	// A replay makes these afresh.
	if saved.HistoryView = ""; saved.Recording == nil {
		saved.Sources = nil
	}
	version := versionWithoutKernels
	if t.Compiled {
		version = formatVersion
	}
	data, err := encode(savedTrace{version, saved})
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, saved.Origin.fileName())
	if err := atomicfile.Write(path, data); err != nil {
		return "", err
	}
	return path, nil
}

// withPaths returns a copy of the trace with every path converted.
func (t *Trace) withPaths(convert func(string) string) *Trace {
	converted := map[string]string{"": ""}
	change := func(path *string) {
		if _, done := converted[*path]; !done {
			converted[*path] = convert(*path)
		}
		*path = converted[*path]
	}
	var changeAll func(at *Location)
	changeAll = func(at *Location) {
		change(&at.File)
		for _, next := range []**Location{&at.Caller, &at.Callee} {
			if *next != nil {
				*next = new(**next)
				changeAll(*next)
			}
		}
	}
	moved := *t
	moved.Steps, moved.Explanation, moved.Sources = slices.Clone(t.Steps), slices.Clone(t.Explanation), nil
	change(&moved.Origin.Spec)
	for i := range moved.Steps {
		changeAll(&moved.Steps[i].Location)
	}
	for i := range moved.Explanation {
		changeAll(&moved.Explanation[i].At)
	}
	if t.Sources != nil {
		moved.Sources = map[string]string{}
	}
	for path, text := range t.Sources {
		change(&path)
		moved.Sources[path] = text
	}
	return &moved
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// fileName is readable, safe on any system, and distinct for origins that differ only in what it leaves out.
func (o Origin) fileName() string {
	parts := []string{cmp.Or(o.Protocol, "trace"), o.Case}
	if o.Spec != "" {
		parts[0] = strings.TrimSuffix(filepath.Base(o.Spec), ".star")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Params)) {
		parts = append(parts, name, o.Params[name])
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %q", o.Spec, parts))
	name := strings.Trim(unsafeInName.ReplaceAllString(strings.Join(parts, "-"), "-"), "-")
	return strings.TrimPrefix(fmt.Sprintf("%.100s-%x.json", name, digest[:4]), "-")
}

// encode writes a field of the trace to a line, and an item of a list or a map to a line, so that a diff is by step.
func encode(saved savedTrace) ([]byte, error) {
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(saved); err != nil {
		return nil, err
	}
	const deepestBroken = 2
	var out []byte
	depth, quoted, escaped := 0, false, false
	newline := func() { out = append(append(out, '\n'), strings.Repeat("  ", depth)...) }
	for _, c := range compact.Bytes() {
		if quoted {
			out = append(out, c)
			quoted, escaped = escaped || c != '"', !escaped && c == '\\'
			continue
		}
		switch c {
		case '"':
			quoted = true
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < deepestBroken {
				newline()
			}
		}
		out = append(out, c)
		if (c == '{' || c == '[' || c == ',') && depth <= deepestBroken {
			newline()
		} else if c == ',' || c == ':' {
			out = append(out, ' ')
		}
	}
	return out, nil
}
