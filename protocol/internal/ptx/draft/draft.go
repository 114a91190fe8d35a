// Package draft writes the first form of a kernel's harness, for its user to fill in.
//
// PTX gives the sizes of the parameters and what a launch needs, and the source gives their names. Sources are read as
// text, and only roughly: whatever is taken from them ends up in a file that the user reads, and that is checked against
// the compiled entry when it runs.
package draft

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/fencepost/fencepost/internal/spell"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/build"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// kernel is what a harness has to know of an entry.
type kernel struct {
	// name has the namespaces and the template's arguments.
	name   string
	params []param
	// arch is set if the default will not do.
	arch string
	// isTriton is true of a kernel that is compiled from Triton by the harness, which then gives its signature.
	isTriton bool

	// threads and cluster are what the entry requires, or zero.
	threads, cluster [3]int
	mostThreads      int
	// wantsCluster is true if it works in clusters, and gridOfClusters if its launch counts those in place of blocks.
	wantsCluster, gridOfClusters bool
	dynamicShared, cooperative   bool
	callsNVSHMEM                 bool
}

type kind uint8

const (
	unknown kind = iota
	number
	boolean
	pointer
	// table points to pointers.
	table
	structure
	// blob is a struct whose size is known, and whose fields are not.
	blob
	tensorMap
	// descriptor and constant are Triton's tensor descriptor and constexpr.
	descriptor
	constant
)

// param is a parameter, or a field of one.
type param struct {
	name string
	// spelled is its type as the source has it, or empty.
	spelled string
	kind    kind
	// dtype is that of the number, or of the elements that it leads to. guessed is true if nothing says so.
	dtype   heap.Type
	guessed bool
	// count is the length of a field that is an array, or 0.
	count  int64
	fields []param
	// size and align are those of a blob.
	size, align int64
	// optional is true of a constant that has a default.
	optional bool
}

// Harness returns the path in dir and the text of a harness for a kernel of a .ptx, CUDA or Triton file. The name may be
// empty if the file has one kernel. With compile, a CUDA file is compiled and its PTX is saved; nothing else is ever run.
func Harness(ctx context.Context, dir, file, name string, compile bool) (path, text string, err error) {
	relative, err := relativeTo(dir, file)
	if err != nil {
		return "", "", err
	}
	var k *kernel
	switch strings.ToLower(filepath.Ext(file)) {
	case ".ptx":
		k, err = fromPTX(file, name)
	case ".py":
		k, err = fromTriton(file, name)
	default:
		k, err = fromCUDA(ctx, dir, file, build.Source{Path: relative, Name: name}, compile)
	}
	if err != nil {
		return "", "", err
	}
	return filepath.Join(dir, identifier(stem(k.name))+".star"), render(k, relative), nil
}

// relativeTo gives a file's path from a folder that need not exist yet. It follows the folder's links, as ".." does.
func relativeTo(dir, file string) (string, error) {
	from, err := resolved(dir)
	if err != nil {
		return "", err
	}
	to, err := resolved(filepath.Dir(file))
	if err != nil {
		return "", err
	}
	relative, err := filepath.Rel(from, filepath.Join(to, filepath.Base(file)))
	return filepath.ToSlash(relative), err
}

func resolved(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if target, err := filepath.EvalSymlinks(dir); err == nil || dir == filepath.Dir(dir) {
		return target, err
	}
	parent, err := resolved(filepath.Dir(dir))
	return filepath.Join(parent, filepath.Base(dir)), err
}

func fromCUDA(ctx context.Context, dir, file string, request build.Source, compile bool) (*kernel, error) {
	source, err := readCUDA(file)
	if err != nil {
		return nil, err
	}
	request.Arch = source.arch()
	k, err := source.kernel(request.Name)
	if err == nil {
		request.Name = k.name
	}
	if !compile {
		return k, err
	}
	// Macros can hide a kernel from a reader of the text, so the compiler has the last word.
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	built, err := build.Load(ctx, dir, request, true)
	if err != nil {
		return nil, err
	}
	module, err := parse.File(built.Path)
	if err != nil {
		return nil, err
	}
	entry, err := names.Find(module, built.Entry)
	if err != nil {
		return nil, err
	}
	compiled := describe(module, entry, k)
	if compiled.arch = request.Arch; request.Name != "" {
		compiled.name = request.Name
		return compiled, nil
	}
	// The harness names the kernel, and PTX is saved under the name that was asked for.
	request.Name = compiled.name
	if _, err := build.Load(ctx, dir, request, true); err != nil {
		return nil, err
	}
	return compiled, os.Remove(built.Path)
}

// stem is a kernel's name without its namespaces and its template's arguments.
func stem(name string) string {
	name, _, _ = strings.Cut(name, "<")
	return strings.TrimSpace(name[strings.LastIndex(name, ":")+1:])
}

var notInIdentifier = regexp.MustCompile(`[^\pL\d_]+`)

func identifier(name string) string {
	const longest = 100
	letters := []rune(notInIdentifier.ReplaceAllString(name, "_"))
	if len(letters) == 0 || letters[0] >= '0' && letters[0] <= '9' {
		letters = append([]rune("arg"), letters...)
	}
	return string(letters[:min(len(letters), longest)])
}

// pick returns the index of the one kernel that fits, among those that a source defines.
func pick(file, name, marker string, known []string, fits func(string) bool) (int, error) {
	var found []int
	for i, other := range known {
		if name == "" || fits(other) {
			found = append(found, i)
		}
	}
	switch list := strings.Join(known, ", "); {
	case len(found) == 1:
		return found[0], nil
	case len(known) == 0:
		return 0, fmt.Errorf("%s defines no %s function", file, marker)
	case len(found) == 0:
		return 0, fmt.Errorf("%s has no kernel %s%s. It has: %s", file, name, spell.Hint(name, known), list)
	case name == "":
		return 0, fmt.Errorf("%s has %d kernels, so name one: %s", file, len(known), list)
	default:
		return 0, fmt.Errorf("%s has %d kernels named %s. It has: %s", file, len(found), name, list)
	}
}
