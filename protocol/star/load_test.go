package star_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

// folder writes files, and returns the path of the one named spec.star.
func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "my specs é")
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, specPath)
}

func mustOpen(t *testing.T, path string, options star.Options) *star.Spec {
	t.Helper()
	spec, err := star.Load(path, options)
	if err != nil {
		t.Fatal(err)
	}
	return spec
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if _, ok := errors.AsType[*star.Error](err); !ok || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestDeclarations(t *testing.T) {
	spec := mustLoad(t, `
N = param("n", 2)
if param("extra", False):
    param("depth", 1)
big = buffer("big", 1 << 40, init = 7)
words = flags("words", 2, init = lambda pe: [pe, n_pes()], bits = 8)
world(pes = N, node_size = 2, sms = 3, memory = "practical", pairing = "loose")
def main(): pass
def finish(): pass
def declare(name): case(name, ["race", "assertion"], "text", n = 4096)
case("plain", extra = True, depth = 2)
declare("large")
`)
	want := `[{plain [ok]  map[depth:2 extra:True] 11 0s 0s} {large [race assertion] text map[n:4096] 12 0s 0s}] [{n 2} {extra False} {depth 1}]`
	if got := fmt.Sprint(spec.Cases(), spec.Params()); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	p := mustCompile(t, spec, "large", nil)
	world := protocol.World{PEs: 4096, NodeSize: 2, SMs: 3, Memory: protocol.Practical, LoosePairing: true}
	if !reflect.DeepEqual(p.World, world) || p.Finish == nil {
		t.Errorf("got %+v", p)
	}
	big, words := p.Arrays[0], p.Arrays[1]
	if got := fmt.Sprint(big.Size, big.Flags, big.Init(1), words.Flags, words.Bits, words.Init(9)); got != "1099511627776 false [7] true 8 [9 4096]" {
		t.Errorf("got %s", got)
	}
	if got := mustCompile(t, spec, "large", star.Params{"n": goValue(t, 5)}).World.PEs; got != 5 {
		t.Errorf("an override gave %d ranks", got)
	}
	_, err := spec.Compile("lagre", nil)
	wantError(t, err, "did you mean large?")
	_, err = spec.Compile("large", star.Params{"dept": {}})
	wantError(t, err, "did you mean depth?")
}

func TestLibrariesAndTheDefaultCase(t *testing.T) {
	if spec := mustLoad(t, "a = buffer('a')\ndef send(): pass"); !spec.IsLibrary() {
		t.Error("a file with no main, world or case is not a library")
	}
	if got := fmt.Sprint(mustLoad(t, emptyMain).Cases()); got != "[{default [ok]  map[] 2 0s 0s}]" {
		t.Errorf("got %s", got)
	}
}

func TestACaseMayPassFunctionsAndReferences(t *testing.T) {
	spec := mustLoad(t, `
N, ACTION, TARGET = param("n", 2), param("action", None), param("target", None)
ITEMS = param("items", [])
ITEMS.append(0)
if N > 2:
    buffer("first")
data = buffer("data", N)
def fill(ref):
    check(ACTION == fill and ITEMS == [1, 0])
    write(ref, N)
def main():
    ACTION(TARGET)
case("fill", n = 3, action = fill, target = data, items = [1])
`)
	for range 2 {
		p := mustCompile(t, spec, "fill", nil)
		if op := p.Main.Start(host).Op(); summary(op) != "write Target=data[0+3] Value=3" || op.Target.Array != p.Arrays[1] {
			t.Errorf("got %s", summary(op))
		}
	}
}

func TestLoadsOverlaysAndMemory(t *testing.T) {
	path := folder(t, map[string]string{
		specPath:        "load('lib/ring.star', go = 'send')\nload('shared.star', 'data')\ndef main():\n    go()\n    check(data != None)\n",
		"lib/ring.star": "load('../shared.star', 'data')\ndef send():\n    write(data, 1)\ndef unused():\n    fence()\n",
		"shared.star":   "data = buffer('data')\nLIST = []\n",
	})
	ring := filepath.Join(filepath.Dir(path), "lib", "ring.star")
	spec := mustOpen(t, path, star.Options{})
	s := mustCompile(t, spec, "default", nil).Main.Start(host)
	if s.Op().Value != 1 || s.Stack()[0].File != ring || len(spec.Sources()) != 3 {
		t.Errorf("got %s at %v", summary(s.Op()), s.Stack())
	}
	want := []star.Site{{path, 5, 5, "check", false}, {ring, 3, 5, "write", true}, {ring, 5, 5, "fence", false}}
	if got := spec.Sites(); !slices.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
	if mustReturn(t, s); !spec.Sites()[0].Reached {
		t.Error("a check that passed was not reached")
	}

	memory := protocol.Sequential
	edited := strings.Replace(spec.Sources()[ring], "data, 1", "data, 2", 1)
	p := mustCompile(t, mustOpen(t, path, star.Options{Overlay: map[string]string{ring: edited}, Memory: &memory}), "default", nil)
	if got := p.Main.Start(host).Op().Value; got != 2 || p.World.Memory != memory {
		t.Errorf("the edited spec writes %d under %s", got, p.World.Memory)
	}

	_, err := star.Load(path, star.Options{Overlay: map[string]string{path: "load('shared.star', 'LIST')\nLIST.append(1)"}})
	wantError(t, err, "frozen")
	_, err = star.Load(path, star.Options{Overlay: map[string]string{path: "load('shaerd.star', 'x')"}})
	wantError(t, err, "did you mean shared.star?")
	_, err = star.Load(path, star.Options{Overlay: map[string]string{ring: "\nx = ("}})
	wantError(t, err, ring+":2:")
}

func TestABuiltInLibraryIsMarked(t *testing.T) {
	spec := mustLoad(t, "load('cuda', 'syncthreads')\ndef main():\n    syncthreads()")
	stack := mustCompile(t, spec, "default", nil).Main.Start(host).Stack()
	if last := len(stack) - 1; stack[last].Library || stack[last].Line != 3 || slices.ContainsFunc(stack[:last], func(f protocol.Frame) bool { return !f.Library }) {
		t.Errorf("got %v", stack)
	}
	if sites := spec.Sites(); len(sites) != 1 || !sites[0].Reached {
		t.Errorf("got %v", sites)
	}
}

func TestLimitsOfLoading(t *testing.T) {
	files := map[string]string{specPath: "load('0.star', 'x')", "40.star": "x = 1"}
	for i := range 40 {
		files[fmt.Sprint(i, ".star")] = fmt.Sprintf("load('%d.star', 'x')", i+1)
	}
	path := folder(t, files)
	_, err := star.Load(path, star.Options{})
	wantError(t, err, "the limit is 32 levels")
	_, err = loadText(strings.Repeat("#", 1<<20+1))
	wantError(t, err, "the limit is 1 MiB")
	_, err = star.Load(filepath.Dir(path), star.Options{})
	wantError(t, err, "not a regular file")
	_, err = star.Load(path+"x", star.Options{})
	wantError(t, err, "cannot read")
}

func TestSymbolicLinks(t *testing.T) {
	path := folder(t, map[string]string{
		"real/a.star": "load('b.star', 'main')", "real/b.star": emptyMain, "notes.txt": "x = 1", "reader.star": "load('notes.star', 'x')",
	})
	dir := filepath.Dir(path)
	if err := errors.Join(os.Symlink("real/a.star", path), os.Symlink("notes.txt", filepath.Join(dir, "notes.star"))); err != nil {
		t.Skip("cannot make symbolic links:", err)
	}
	mustCompile(t, mustOpen(t, path, star.Options{}), "default", nil)
	_, err := star.Load(filepath.Join(dir, "reader.star"), star.Options{})
	wantError(t, err, "not a .star file")
}

func inUTF16(order binary.AppendByteOrder, text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "\"\"\"Données.\n\"\"\"\ndonnées = buffer(\"données\")\ndef main():\n    write(données, \\\n        1)\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"clean": clean, "mark": "\ufeff" + clean, "CRLF": windows, "CR": strings.ReplaceAll(clean, "\n", "\r"),
		"tabs": strings.ReplaceAll(clean, "    ", "\t"), "no final newline": strings.TrimSpace(clean),
		"UTF-16LE": inUTF16(binary.LittleEndian, "\ufeff"+windows), "UTF-16BE": inUTF16(binary.BigEndian, "\ufeff"+windows),
	} {
		s := mustCompile(t, mustOpen(t, folder(t, map[string]string{specPath: text}), star.Options{}), "default", nil).Main.Start(host)
		if got := summary(s.Op()); got != "write Target=données[0+1] Value=1" || s.Stack()[0].Line != 5 {
			t.Errorf("%s: got %s at %v", name, got, s.Stack())
		}
	}
	for text, want := range map[string]string{
		"x = 1\n# caf\xe9\n":                "spec.star:2:6: byte 0xe9 is not UTF-8",
		"x = 1\n\x00":                       "spec.star:2:1: the file holds a NUL",
		"\xff\xfe\x00\x00x":                 "UTF-32",
		inUTF16(binary.LittleEndian, clean): "UTF-16 with no byte-order mark",
	} {
		_, err := loadText(text)
		wantError(t, err, want)
	}
}

type literal string

func (l literal) String() string { return string(l) }

func TestModel(t *testing.T) {
	options := star.Options{Overlay: map[string]string{specPath: `
def step(queue, name, args):
    if name == "push":
        return queue + (args[0],), None
    if name == "wrong":
        return None
    return queue[1:], queue[0]
linearizable((), step)
`}}
	model, err := star.LoadModel(specPath, options)
	if err != nil {
		t.Fatal(err)
	}
	args, err := model.FromJSON([]byte(`[{"b": [1, 2.5, null], "a": 18446744073709551615}]`))
	if err != nil {
		t.Fatal(err)
	}
	state, _, pushErr := model.Object.Step(model.Object.Init, "push", args)
	state, _, againErr := model.Object.Step(state, "push", literal(`("x",)`))
	state, result, popErr := model.Object.Step(state, "pop", literal("()"))
	if err := errors.Join(pushErr, againErr, popErr); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(state, result), `("x",) {"a": 18446744073709551615, "b": (1, 2.5, None)}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	_, _, err = model.Object.Step(model.Object.Init, "pop", args)
	wantError(t, err, "spec.star:7:28: index 0 is out of range")
	_, _, err = model.Object.Step(state, "wrong", args)
	wantError(t, err, "must return (state, result)")
	if _, err := model.FromJSON([]byte("1 2")); err == nil {
		t.Error("two JSON values passed for one")
	}
	_, err = star.LoadModel(specPath, star.Options{Overlay: map[string]string{specPath: emptyMain}})
	wantError(t, err, "declares no model")
}

func TestAModelNeedsABegin(t *testing.T) {
	const model = "linearizable(0, lambda state, name, args: (state, None))\n"
	_, err := loadText(emptyMain + "\n" + model)
	wantError(t, err, "linearizable has nothing to check")

	spec, err := loadText(emptyMain + "\nif param('modelled', False): " + model + "case('on', modelled = True)\n")
	if err != nil {
		t.Fatal(err)
	}
	_, err = spec.Compile("on", nil)
	wantError(t, err, "linearizable has nothing to check")
}
