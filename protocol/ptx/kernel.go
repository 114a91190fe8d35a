package ptx

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/internal/ptx/build"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
)

// Source says where a kernel is. Its fields are the arguments of kernel in a spec.
type Source struct {
	// Path is of a PTX file, a CUDA file or a Triton file. The PTX of the last two is saved in the folder ptx, in Folder.
	Path, Name string
	// Folder is where relative paths start. The default is the current one.
	Folder  string
	Externs map[string]Extern

	// Define has values of type int, float64, bool or string, or nil.
	Define           map[string]any
	Include, Options []string
	Signature        map[string]string
	Warps            int
	Arch             string
}

// Extern gives the code that a call of an undefined function runs. That ends with Return, or with ReturnValue.
type Extern func(args []Received) protocol.Body

// Received is an argument of an Extern.
type Received struct {
	// Value is an integer with its sign extended, or the bits of a float or an address.
	Value int64
	// Bytes refers to the bytes from there to the end of a tensor, if Value points into one.
	Bytes protocol.Ref
}

// Kernel is an entry that a machine can launch.
type Kernel struct {
	harness *Harness
	loaded  *harness.Kernel
}

// Kernel loads the entry that has a symbol or a C++ name, which may be empty if the file has one entry.
func (h *Harness) Kernel(path, name string) *Kernel { return h.Load(Source{Path: path, Name: name}) }

// Load is Kernel with externs, or with a compiler's settings.
func (h *Harness) Load(source Source) *Kernel {
	loaded, err := h.load(source)
	h.note(err)
	return &Kernel{h, loaded}
}

func (h *Harness) load(s Source) (*harness.Kernel, error) {
	source := build.Source{
		Path: s.Path, Name: s.Name, Define: map[string]build.Value{}, Include: s.Include, Options: s.Options, Signature: s.Signature,
		Warps: s.Warps, Arch: s.Arch,
	}
	for name, given := range s.Define {
		switch v := given.(type) {
		case nil:
			source.Define[name] = build.Value{}
		case int:
			source.Define[name] = build.Int(int64(v))
		case float64:
			source.Define[name] = build.Float(v)
		case bool:
			source.Define[name] = build.Bool(v)
		case string:
			source.Define[name] = build.String(v)
		default:
			return nil, fmt.Errorf("%s is defined as a %T, and must be an int, a float64, a bool, a string or nil", name, v)
		}
	}
	entry, err := h.shared.Find(cmp.Or(s.Folder, "."), source)
	if err != nil {
		return nil, err
	}
	externs, err := harness.Match(entry.Module, s.Externs)
	if err != nil {
		return nil, err
	}
	functions := map[string]*run.Function{}
	for declared, extern := range externs {
		if extern == nil {
			return nil, fmt.Errorf("the extern %s is nil", declared.Name)
		}
		functions[declared.Name] = &run.Function{Start: func(self protocol.Self, args []run.Argument) protocol.State {
			received := make([]Received, len(args))
			for i, arg := range args {
				if received[i] = (Received{arg.Value, arg.Bytes}); arg.Value == protocol.Opaque {
					return stopped{protocol.Unknown, fmt.Sprintf("argument %d of %s is opaque, and Go code cannot be run for every value (X6)", i, declared.Name), nil}
				}
			}
			return hostBody{extern(received), h.shared}.Start(self)
		}}
	}
	return h.shared.Kernel(entry, functions)
}

// Symbol refers to a __device__ variable of the kernel's file, as a tensor. Call it before Attach.
func (k *Kernel) Symbol(name string, t Type) protocol.Ref {
	if k.loaded == nil {
		return protocol.Ref{}
	}
	ref, err := k.loaded.Symbol(name, k.harness.known(t))
	k.harness.note(err)
	return ref
}

// With returns the kernel with its arguments, for the thread self to launch. Those that do not fit make that launch a misuse.
func (k *Kernel) With(self protocol.Self, args ...Arg) Call {
	call := Call{kernel: k.loaded}
	if k.loaded == nil {
		return call
	}
	var err error
	if call.params, err = k.loaded.Parameters(arguments(args), self.PE); err != nil {
		call.mistake = err.Error()
	}
	return call
}

// Call is a kernel with its arguments: a protocol.Body for Self.Launch. With 0 threads it has those that the entry requires.
type Call struct {
	kernel          *harness.Kernel
	params, mistake string
	shape           Shape
}

// Shape has what a protocol.Launch cannot say. A size that is left out is 1, and where all three are, the launch's own counts.
type Shape struct {
	Blocks, Threads, Cluster [3]int
	// Shared is the bytes of dynamic shared memory.
	Shared int64
}

// Shaped returns the call with a shape. The launch must leave at 0 the counts that the shape gives.
func (c Call) Shaped(shape Shape) Call {
	c.shape = shape
	return c
}

// Start implements protocol.Body. It is reached only where a Call is not what a harness's machine launches.
func (Call) Start(protocol.Self) protocol.State {
	return stopped{"", "a compiled kernel can only be launched, by a machine of a protocol whose harness is attached", nil}
}

// Function implements protocol.Body.
func (Call) Function() int64 { return 0 }

// complete checks a launch of the call, and gives it the body that runs the kernel.
func (c Call) complete(launch protocol.Launch) (protocol.Launch, error) {
	if c.mistake != "" {
		return launch, errors.New(c.mistake)
	}
	var err error
	sizes := func(what string, shaped [3]int, count int) []int64 {
		switch {
		case shaped == [3]int{} && count == 0 && what != "blocks":
			return nil
		case shaped == [3]int{}:
			return []int64{int64(count)}
		case count != 0:
			err = fmt.Errorf("both the shape and the launch give its %s: leave the launch's at 0", what)
		}
		return []int64{int64(cmp.Or(shaped[0], 1)), int64(cmp.Or(shaped[1], 1)), int64(cmp.Or(shaped[2], 1))}
	}
	shape := harness.Shape{
		Blocks: sizes("blocks", c.shape.Blocks, launch.Blocks), Threads: sizes("threads", c.shape.Threads, launch.Threads),
		Cluster: sizes("cluster", c.shape.Cluster, launch.Cluster), Shared: c.shape.Shared, Warp: launch.Warp,
	}
	body, refused := c.kernel.Launch(c.params, shape)
	return harness.Sized(launch, body), cmp.Or(err, refused)
}
