package counterexamples_test

import (
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

const hostile = "../../<script>\"{[,:\\\x1b[2J\u202e\u00e9\n"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func sample() *counterexamples.Trace {
	at := counterexamples.Location{File: filepath.Join("my specs", "a.star"), Line: 3, Source: hostile}
	return &counterexamples.Trace{
		Origin:  counterexamples.Origin{Spec: at.File, Case: hostile, Params: map[string]string{"n": hostile}},
		Verdict: protocol.Assertion, Message: hostile,
		Explanation: []counterexamples.Note{{Text: hostile, At: at, Step: 1}},
		Steps:       []counterexamples.Step{{Agent: "pe0", Location: at, Text: hostile, Mark: counterexamples.Violates}},
	}
}

func TestSavedTraceWorksInAnotherCheckout(t *testing.T) {
	root := t.TempDir()
	write(t, filepath.Join(root, "first", "my specs", "a.star"), nil)
	t.Chdir(filepath.Join(root, "first"))
	path := must(sample().Save("counterexamples"))
	if filepath.Dir(path) != "counterexamples" || !regexp.MustCompile(`^a-[\w-]+\.json$`).MatchString(filepath.Base(path)) {
		t.Errorf("the path is %q", path)
	}
	if loaded := must(counterexamples.Load(path)); !reflect.DeepEqual(loaded, sample()) {
		t.Errorf("it loads as %+v", loaded)
	}

	t.Chdir(root)
	if err := os.Rename("first", "second"); err != nil {
		t.Fatal(err)
	}
	moved := must(counterexamples.Load(filepath.Join("second", path)))
	if want := filepath.Join("second", "my specs", "a.star"); moved.Origin.Spec != want || moved.Steps[0].File != want {
		t.Errorf("the spec is now %q, want %q", moved.Origin.Spec, want)
	}
}

func TestSpecIsFoundThroughSymbolicLinks(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, sample().Origin.Spec, nil)
	write(t, filepath.Join("far", "away", "keep"), nil)
	if err := os.Symlink(filepath.Join("far", "away"), "link"); err != nil {
		t.Skip(err)
	}
	path := must(sample().Save("link"))
	if err := os.Symlink(path, "alias.json"); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{path, "alias.json", filepath.Join("far", "away", filepath.Base(path))} {
		if spec := must(counterexamples.Load(name)).Origin.Spec; spec != sample().Origin.Spec {
			t.Errorf("%s names the spec %q", name, spec)
		}
	}
}

func TestOneFileForEachOrigin(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a b", "a/b", "A b", "a b", strings.Repeat("long", 200), ""} {
		trace := sample()
		trace.Origin.Case = name
		must(trace.Save(dir))
	}
	if files := must(os.ReadDir(dir)); len(files) != 5 {
		t.Errorf("five origins left the files %v", files)
	}
}

func TestFailedSaveLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	path := must(sample().Save(dir))
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	write(t, filepath.Join(path, "in the way"), nil)
	if _, err := sample().Save(dir); err == nil || len(must(os.ReadDir(dir))) != 1 {
		t.Errorf("the error is %v, and the folder holds %v", err, must(os.ReadDir(dir)))
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Chdir(t.TempDir())
	clean := must(os.ReadFile(must(sample().Save("."))))
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) []byte {
		return must(unicode.UTF16(order, mark).NewEncoder().Bytes(clean))
	}
	for name, data := range map[string][]byte{
		"byte-order mark":    append([]byte("\ufeff"), clean...),
		"CRLF":               bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n")),
		"tabs":               bytes.ReplaceAll(clean, []byte("\n  "), []byte("\n\t")),
		"no final newline":   bytes.TrimSpace(clean),
		"UTF-16":             utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16, big-endian": utf16(unicode.BigEndian, unicode.UseBOM),
	} {
		if loaded, err := counterexamples.Load(write(t, "variant.json", data)); err != nil || !reflect.DeepEqual(loaded, sample()) {
			t.Errorf("%s: %v, %+v", name, err, loaded)
		}
	}
}

func TestDamagedFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	for text, want := range map[string]string{
		" \n":                               "bad.json: the file is empty",
		"{\n\"version\": 1,\n\"steps\": [":  "bad.json:3: the trace is damaged",
		"{\"version\": 1,\n\"steps\": 4}":   `bad.json:2: the trace is damaged: "steps" cannot be a JSON number`,
		`{"steps": "other", "version": 4}`:  "has version 4, and this Fencepost reads up to version 3",
		`[]`:                                "not a saved trace",
		`null`:                              "not a saved trace",
		`{"version": 1, "cases": []}`:       "not a saved trace",
		`{"version": 1, "verdict": "race"}`: "it has no steps",
		"{\"version\": 1, \"rule\": \"caf\xe9\"}": "bad.json:1:28: byte 0xe9 is not UTF-8",
	} {
		if _, err := counterexamples.Load(write(t, "bad.json", []byte(text))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
	if _, err := counterexamples.Load("."); err == nil {
		t.Error("a folder loads")
	}
}

func TestTextHasNoControlCharacters(t *testing.T) {
	text := sample().String()
	if strings.ContainsAny(text, "\x1b\u202e") || strings.Count(text, `\x1b[2J\u202e`+"\u00e9"+`\n`) != 5 {
		t.Errorf("the text is %q", text)
	}
}
