// Package harness is the host's side of a compiled kernel, which the spec language and the Go API share: it loads
// kernels, lays out their arguments, and refuses the launches that CUDA would (X9).
package harness

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/fencepost/fencepost/internal/fileset"
	"github.com/fencepost/fencepost/internal/listing"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/nvshmem"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
)

// Options says where kernels come from.
type Options struct {
	// Overlay gives the text of PTX files by path, in place of what is on disk.
	Overlay map[string]string
	// Build compiles a source whose saved PTX is missing or stale. Context, which may be nil, stops the compiler.
	Build   bool
	Context context.Context
}

// Harness holds the tensors and the kernels of one protocol. They are all declared before any thread runs.
type Harness struct {
	*run.Device
	options Options
	world   func() protocol.World
	nvshmem run.Externs
	// files are by their resolved paths, so that the kernels of a file share its variables however they name it.
	files map[string]*parsed
	// variables are by the unit that was compiled, and their names.
	variables     map[[2]string]*parse.Variable
	joinedModules map[*parse.Module]*parse.Module
	symbols       sync.Mutex
}

// New returns an empty harness. world is not called until every declaration has been made.
func New(world func() protocol.World, options Options) *Harness {
	return &Harness{
		Device: run.NewDevice(), options: options, world: world, files: map[string]*parsed{},
		variables: map[[2]string]*parse.Variable{}, joinedModules: map[*parse.Module]*parse.Module{},
	}
}

// Attach completes a protocol whose world, Main and Finish are set. It leaves one with no tensor and no kernel alone.
func (h *Harness) Attach(p *protocol.Protocol) {
	if !h.Heap.Empty() || len(h.files) > 0 {
		h.Device.Attach(p)
	}
}

// Files returns the PTX files that have been read, in the order of their paths.
func (h *Harness) Files() []listing.File {
	var files []listing.File
	for _, file := range h.files {
		if module, err := file.module(); err == nil {
			files = append(files, listing.File{Path: file.path, Text: file.text, Functions: func() [][]listing.Instruction { return run.List(module) }})
		}
	}
	slices.SortFunc(files, func(a, b listing.File) int { return strings.Compare(a.Path, b.Path) })
	return files
}

func (h *Harness) module(path string) (*parse.Module, error) {
	identity := fileset.Resolve(path)
	if h.files[identity] == nil {
		text, err := h.read(path, identity)
		if err != nil {
			return nil, err
		}
		h.files[identity] = parseOnce(path, text)
	}
	return h.files[identity].module()
}

func (h *Harness) read(path, identity string) (string, error) {
	for name, text := range h.options.Overlay {
		if fileset.Resolve(name) == identity {
			return textfile.Decode(path, []byte(text), parse.MaxSize)
		}
	}
	text, err := textfile.ReadRegular(path, parse.MaxSize)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("cannot read %s: %w", path, failed.Err)
	}
	return text, err
}

// parsed is one version of a file.
type parsed struct {
	path, text string
	module     func() (*parse.Module, error)
}

// keptVersions bounds the trees that are kept of one file, since tune tries many edits of it.
const keptVersions = 4

var cache = struct {
	sync.Mutex
	versions map[string][]*parsed // by path, the last used first
}{versions: map[string][]*parsed{}}

// parseOnce lets the cases of a spec, each of which runs its top level afresh, share a tree.
func parseOnce(path, text string) *parsed {
	cache.Lock()
	defer cache.Unlock()
	versions := cache.versions[path]
	file := &parsed{path, text, sync.OnceValues(func() (*parse.Module, error) { return parse.Parse(path, text) })}
	if at := slices.IndexFunc(versions, func(known *parsed) bool { return known.text == text }); at >= 0 {
		file = versions[at]
		versions = slices.Delete(versions, at, at+1)
	}
	cache.versions[path] = append([]*parsed{file}, versions[:min(len(versions), keptVersions-1)]...)
	return file
}

// Kernel is an entry that a harness can launch.
type Kernel struct {
	*run.Kernel
	// Name is the entry's name in its source.
	Name string

	harness *Harness
	// types are as TypesOf gives them.
	types []string
	// shared is the dynamic shared memory that the compiler asks for.
	shared int64
}

// Match finds the undefined functions of a module that externs names, by their symbols or their C++ names. It may name
// others that the module lacks, so that it can serve several files.
func Match[F any](module *parse.Module, externs map[string]F) (map[*parse.Function]F, error) {
	matched := map[*parse.Function]F{}
	for i := 0; i < len(module.Functions) && len(externs) > 0; i++ {
		function := module.Functions[i]
		extern, found := externs[function.Name]
		if !found && !function.Entry {
			extern, found = externs[names.Readable(function.Name)]
		}
		if found && function.Body != nil {
			return nil, fmt.Errorf("externs has %s, which %s defines: only an undefined function can be given a meaning", names.Readable(function.Name), module.Path)
		}
		if found {
			matched[function] = extern
		}
	}
	return matched, nil
}

// Kernel loads an entry. externs, by their symbols, give a meaning to undefined functions before NVSHMEM does.
func (h *Harness) Kernel(found Entry, externs map[string]*run.Function) (*Kernel, error) {
	entry, err := names.Find(found.Module, found.name)
	if err != nil {
		return nil, err
	}
	if h.nvshmem == nil {
		h.nvshmem = nvshmem.Externs(h.Heap, h.world)
	}
	loaded, err := h.Load(found.Module, entry, func(symbol string) *run.Function {
		if function := externs[symbol]; function != nil {
			return function
		}
		return h.nvshmem(symbol)
	})
	if err != nil {
		return nil, err
	}
	return &Kernel{Kernel: loaded, Name: names.Readable(entry.Name), harness: h, types: TypesOf(entry), shared: found.shared}, nil
}

// TypesOf returns the C++ type of each of a function's parameters. They are empty where its symbol does not say.
func TypesOf(function *parse.Function) []string {
	if types := names.Parameters(function.Name); len(types) == len(function.Params) {
		return types
	}
	return make([]string, len(function.Params))
}

// Symbol refers to a __device__ or __constant__ variable of the kernel's file, as elements of a type.
func (k *Kernel) Symbol(name string, as heap.Type) (protocol.Ref, error) {
	variable, err := names.Variable(k.Module, name)
	if err != nil {
		return protocol.Ref{}, err
	}
	k.harness.symbols.Lock()
	defer k.harness.symbols.Unlock()
	region, err := k.harness.Symbol(variable)
	if err != nil {
		return protocol.Ref{}, err
	}
	return k.harness.Heap.As(region.Whole(), as)
}

// CheckOperand refuses several elements of a tensor where an operation takes one, which only a kernel's vector access may do.
func (h *Harness) CheckOperand(operand ops.Operand, ref protocol.Ref) error {
	if _, isTensor := h.Heap.ViewOf(ref.Array); isTensor && ref.Len != 1 && (operand.Name == "cell" || operand.Role == ops.SignalCell) {
		return fmt.Errorf("%s must be one element, and %s[%d:%d] has %d (M4)", operand.Name, ref.Array.Name, ref.Start, ref.Start+ref.Len, ref.Len)
	}
	return nil
}

// Address returns the address of a reference's first element, for a thread of rank pe.
func (h *Harness) Address(ref protocol.Ref, pe int) (uint64, error) {
	_, isTensor := h.Heap.ViewOf(ref.Array)
	switch pes := max(h.world().PEs, 1); {
	case ref.Array == nil:
		return 0, nil
	case !isTensor:
		return 0, fmt.Errorf("%s has no address, since it is not a tensor: declare it as one", ref.Array.Name)
	case ref.Block.Set:
		return 0, fmt.Errorf("%s is in another block, so it has no global address", ref.Array.Name)
	case ref.Peer.Set && (ref.Peer.Value < 0 || int(ref.Peer.Value) >= pes):
		return 0, fmt.Errorf("%s is on rank %d, and the ranks are 0 to %d", ref.Array.Name, ref.Peer.Value, pes-1)
	}
	return h.Heap.Address(ref, pe)
}
