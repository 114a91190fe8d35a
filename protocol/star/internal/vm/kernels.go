package vm

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/fencepost/fencepost/internal/fileset"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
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

// KernelFiles returns the text of the PTX files that the run has read, by path.
func (m *Machine) KernelFiles() map[string]string { return m.harness.Files() }

func (t *interpreter) declareKernel() value.Value {
	c := &t.call
	given, name := c.Text(kernelPath, ""), ""
	if c.Has(kernelName) {
		name = c.Text(kernelName, "")
	}
	if t.kernelCount++; t.kernelCount > MaxDeclarations {
		value.Limit("there are too many declarations: the limit is %d of each kind", MaxDeclarations)
	}
	module, err := t.harness.Module(t.beside(given))
	if placed, ok := errors.AsType[*textfile.Error](err); ok {
		panic(&value.Failure{Verdict: protocol.Misuse, Elsewhere: placed})
	}
	t.must(err)
	k, err := t.harness.Kernel(module, name, t.externs(module))
	t.must(err)
	text := fmt.Sprintf("%s of %s", k.Name, given)
	t.kernels[text] = append(t.kernels[text], k)
	return value.Named(value.Kernel, text, int64(len(t.kernels[text])-1))
}

// beside finds a file that the running one names. If that one is a link, the file may be beside either end.
func (t *interpreter) beside(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	from := t.here().File
	near, far := filepath.Join(filepath.Dir(from), name), filepath.Join(filepath.Dir(fileset.Resolve(from)), name)
	if exists := func(path string) bool { _, err := os.Stat(path); return err == nil }; !exists(near) && exists(far) {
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
	body, err := k.Launch(args, harness.Shape{
		Blocks: intsOrNil(sizes(c, launchBlocks)), Threads: intsOrNil(sizes(c, launchThreads)), Cluster: intsOrNil(sizes(c, launchCluster)),
		Shared: c.Int(launchShared, 0), Warp: positive(c, launchWarp),
	}, t.rank())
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
