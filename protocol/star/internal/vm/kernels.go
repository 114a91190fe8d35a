package vm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/fencepost/fencepost/internal/fileset"
	"github.com/fencepost/fencepost/internal/listing"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/build"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
	"github.com/fencepost/fencepost/protocol/star/internal/builtin"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// This file declares and launches compiled kernels. The value of one has its file and entry as its text, and counts the
// earlier kernels with that text in its number. So it means the same in another run of the top level.

// harnessNames are the built-ins that make a spec a harness.
var harnessNames = []string{"kernel", "tensor", "pack", "ANY"}

const kernelSignature = "kernel(path, name?, externs?, define?, include?, options?, arch?, signature?, warps?)"

// The parameters of kernel.
const (
	kernelPath = iota
	kernelName
	kernelExterns
	kernelDefine
	kernelInclude
	kernelOptions
	kernelArch
	kernelTritonSignature
	kernelWarps
)

// KernelFiles returns the PTX files that the run has read.
func (m *Machine) KernelFiles() []listing.File { return m.harness.Files() }

func (t *interpreter) declareKernel() value.Value {
	c := &t.call
	if t.kernelCount++; t.kernelCount > MaxDeclarations {
		value.Limit("there are too many declarations: the limit is %d of each kind", MaxDeclarations)
	}
	source := sourceOf(c)
	entry, err := t.harness.Find(t.folderOf(source.Path), source)
	t.mustRead(err)
	k, err := t.harness.Kernel(entry, t.externs(entry.Module))
	t.mustRead(err)
	text := fmt.Sprintf("%s of %s", k.Name, source.Path)
	t.kernels[text] = append(t.kernels[text], k)
	return value.Named(value.Kernel, text, int64(len(t.kernels[text])-1))
}

// mustRead is must, but a mistake within another file keeps its own place.
func (t *interpreter) mustRead(err error) {
	if placed, ok := errors.AsType[*textfile.Error](err); ok {
		panic(&value.Failure{Verdict: protocol.Misuse, Message: placed.Error(), Elsewhere: placed})
	}
	t.must(err)
}

func sourceOf(c *builtin.Call) build.Source {
	source := build.Source{
		Path: c.Text(kernelPath, ""), Include: texts(c, kernelInclude), Options: texts(c, kernelOptions), Warps: positive(c, kernelWarps),
		Define: dictOf(c, kernelDefine, "numbers, bools or strings", definition),
		Signature: dictOf(c, kernelTritonSignature, "strings", func(v value.Value) (string, bool) {
			return c.Str(v), v.Kind() == value.String
		}),
	}
	if source.Path == "" {
		c.Fail("the path is empty")
	}
	if c.Has(kernelName) {
		source.Name = c.Text(kernelName, "")
	}
	if c.Has(kernelArch) {
		source.Arch = c.Text(kernelArch, "")
	}
	return source
}

func definition(v value.Value) (build.Value, bool) {
	switch v.Kind() {
	case value.Bool:
		return build.Bool(v.Truth()), true
	case value.Int:
		return build.Int(v.Int()), true
	case value.BigInt:
		return build.Uint(v.Big().Uint64()), v.Big().IsUint64()
	case value.Float:
		return build.Float(v.Float()), true
	case value.String:
		return build.String(v.Text()), true
	default:
		return build.Value{}, v == value.NoneValue
	}
}

// texts returns an argument that is a list of strings, if it is given.
func texts(c *builtin.Call, i int) (list []string) {
	if !c.Has(i) {
		return nil
	}
	if !isList(c.Args[i]) {
		c.Reject(i, "a list of strings")
	}
	for _, element := range c.Elements(c.Args[i]) {
		if element.Kind() != value.String {
			c.Reject(i, "a list of strings")
		}
		list = append(list, element.Text())
	}
	return list
}

// dictOf returns an argument that is a dict with strings as its keys, if it is given.
func dictOf[V any](c *builtin.Call, i int, values string, convert func(value.Value) (V, bool)) map[string]V {
	if !c.Has(i) {
		return nil
	}
	if c.Args[i].Kind() != value.Dict {
		c.Reject(i, "a dict from names to "+values)
	}
	dict := map[string]V{}
	for entry := range slices.Chunk(c.Args[i].Items(), 2) {
		converted, fits := convert(entry[1])
		if !fits || entry[0].Kind() != value.String {
			c.Reject(i, "a dict from names to "+values)
		}
		dict[entry[0].Text()] = converted
	}
	return dict
}

// folderOf returns where a path starts that the running file names. If that file is a link, it may start at either end.
func (t *interpreter) folderOf(path string) string {
	from := t.here().File
	near, far := filepath.Dir(from), filepath.Dir(fileset.Resolve(from))
	if has := func(folder string) bool { _, err := os.Stat(filepath.Join(folder, path)); return err == nil }; !has(near) && has(far) {
		return far
	}
	return near
}

func (t *interpreter) kernelOf(v value.Value) *harness.Kernel {
	if v.Int() >= int64(len(t.kernels[v.Text()])) {
		t.call.Fail("this case does not declare the kernel %s", v.Text())
	}
	return t.kernels[v.Text()][v.Int()]
}

// Symbol implements builtin.Tensors.
func (t *interpreter) Symbol() value.Value {
	c := &t.call
	name := c.Text(0, "")
	ref, err := t.kernelOf(c.Receiver).Symbol(name, dtype(c, 1, heap.U8))
	t.must(err)
	if _, known := t.viewNumbers[ref.Array]; !known {
		if t.phase != declaring {
			c.Fail("call this at the top level")
		}
		for t.isTaken(name) {
			name += "'"
		}
		view, _ := t.harness.Heap.ViewOf(ref.Array)
		t.addViews(view.Region, name, t.arrayNumber)
	}
	return t.refValue(ref)
}

// The parameters of launch.
const (
	launchCode = iota
	launchArgs
	launchBlocks
	launchThreads
	launchStream
	launchCooperative
	launchEarly
	launchCluster
	launchWarp
	launchShared
)

func (t *interpreter) launchCompiled() {
	c := &t.call
	k := t.kernelOf(c.Args[launchCode])
	var args []harness.Argument
	for i, given := range t.Elements(t.handedArguments()) {
		var arg harness.Argument
		if !isList(given) {
			arg = t.argument(given, 0)
		}
		if arg == nil {
			value.RefuseOpaque(given, fmt.Sprintf("launch: %s of %s", k.Describe(i), k.Name))
			c.Fail("%s of %s must be a number, a bool, a reference, None, a pack or a tensor_map, not %s (%s)",
				k.Describe(i), k.Name, value.Brief(given), given.Type())
		}
		args = append(args, arg)
	}
	params, err := k.Parameters(args, t.rank())
	t.must(err)
	body, err := k.Launch(params, harness.Shape{
		Blocks: intsOrNil(sizes(c, launchBlocks)), Threads: intsOrNil(sizes(c, launchThreads)), Cluster: intsOrNil(sizes(c, launchCluster)),
		Shared: c.Int(launchShared, 0), Warp: positive(c, launchWarp),
	})
	t.must(err)
	parts := []value.Value{c.Args[launchCode], value.OfString(body.Params), value.OfInt(body.Shared)}
	for i := range body.Grid {
		parts = append(parts, value.OfInt(body.Grid[i]), value.OfInt(body.Block[i]), value.OfInt(body.Cluster[i]))
	}
	t.writeLaunch(ops.Launch, value.Of(value.Tuple, parts...), protocol.Launch{
		Stream: c.Int(launchStream, 0), Cooperative: c.Flag(launchCooperative), Early: c.Flag(launchEarly),
	})
}

// compiledBody is the inverse of what launchCompiled writes.
func (m *Machine) compiledBody(parts []value.Value) run.Launch {
	body := run.Launch{Kernel: m.kernels[parts[0].Text()][parts[0].Int()].Kernel, Params: parts[1].Text(), Shared: parts[2].Int()}
	for i := range body.Grid {
		sizes := parts[3+3*i:]
		body.Grid[i], body.Block[i], body.Cluster[i] = int(sizes[0].Int()), int(sizes[1].Int()), int(sizes[2].Int())
	}
	return body
}
