package draft

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

func fromPTX(file, name string) (*kernel, error) {
	module, err := parse.File(file)
	if err != nil {
		return nil, err
	}
	entry, err := names.Find(module, name)
	if err != nil {
		return nil, err
	}
	return describe(module, entry, sourceOf(module, names.Readable(entry.Name))), nil
}

// sourceOf looks for a kernel in the files that the PTX names, where it says that they are and then beside it.
func sourceOf(module *parse.Module, name string) *kernel {
	dir := filepath.Dir(module.Path)
	for _, number := range slices.Sorted(maps.Keys(module.Files)) {
		file := module.Files[number]
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		for _, path := range []string{file, filepath.Join(dir, filepath.Base(file))} {
			var k *kernel
			if filepath.Ext(path) == ".py" {
				k, _ = fromTriton(path, name)
			} else if source, err := readCUDA(path); err == nil {
				k, _ = source.kernel(name)
			}
			if k != nil {
				return k
			}
		}
	}
	return nil
}

// describe goes by the PTX. source, which may be nil, adds what that lacks wherever the two agree.
func describe(module *parse.Module, entry *parse.Function, source *kernel) *kernel {
	k := &kernel{
		name: names.Readable(entry.Name), threads: entry.RequiredThreads, cluster: entry.RequiredCluster,
		mostThreads: entry.MostThreads[0] * entry.MostThreads[1] * entry.MostThreads[2], wantsCluster: entry.ExplicitCluster,
		gridOfClusters: entry.BlocksAreClusters,
	}
	if found, _ := names.Find(module, k.name); found != entry { // it is overloaded
		k.name = entry.Name
	}
	variables := entry.Params[:len(entry.Params)-harness.ScratchPointers(entry)]
	var written []param
	if source != nil {
		written = slices.DeleteFunc(slices.Clone(source.params), func(p param) bool { return p.kind == constant })
	}
	types := harness.TypesOf(entry)
	for i, variable := range variables {
		p := param{name: fmt.Sprint("arg", i)}
		if len(written) == len(variables) {
			p = written[i]
		}
		k.params = append(k.params, reconcile(p, types[i], variable))
	}
	addUses(k, module, entry)
	return k
}

// reconcile takes the surest account of a parameter that fits the PTX: its symbol's, the source's, or its size alone.
func reconcile(written param, symbolType string, variable *parse.Variable) param {
	fits := func(p param) bool {
		size, _ := p.layout()
		if p.kind == structure {
			size = roundUp(size, max(variable.Align, 1))
		}
		return size == variable.Size && (!variable.Pointer || p.kind == pointer || p.kind == table)
	}
	p := cudaTypes{}.typed(cudaTokens(symbolType))
	if p.name = written.name; written.spelled != "" {
		p.spelled = written.spelled
	}
	switch {
	case fits(p):
		return p
	case fits(written):
		return written
	}
	p.fields, p.guessed = nil, true
	float, isFloat := harness.FloatType(variable, symbolType)
	switch {
	case variable.Size == 128 && variable.Align >= 64 && symbolType == "":
		p.kind, p.dtype = tensorMap, heap.F32
	case variable.Array || !slices.Contains([]int64{1, 2, 4, 8}, variable.Size):
		p.kind, p.size, p.align = blob, variable.Size, variable.Align
	case isFloat:
		p.kind, p.dtype = number, float
	case variable.Pointer || variable.Size == 8 && symbolType == "":
		p.kind, p.dtype = pointer, heap.U8
	default:
		p.kind, p.dtype = number, heap.Unsigned(variable.Size)
	}
	return p
}

// addUses finds what the launch needs, from the names in the entry and in the functions that it leads to.
func addUses(k *kernel, module *parse.Module, entry *parse.Function) {
	bodies, dynamic := map[string]*parse.Block{}, map[string]bool{}
	for _, f := range module.Functions {
		bodies[f.Name] = f.Body
	}
	isDynamic := func(v *parse.Variable) bool { return v.Space == parse.Shared && v.Extern }
	for _, v := range module.Variables {
		dynamic[v.Name] = isDynamic(v)
	}
	pending, seen := []*parse.Block{entry.Body}, map[string]bool{}
	for len(pending) > 0 {
		block := pending[0]
		pending = pending[1:]
		for _, statement := range block.Statements {
			switch statement := statement.(type) {
			case *parse.Block:
				pending = append(pending, statement)
			case *parse.Variable:
				k.dynamicShared = k.dynamicShared || isDynamic(statement)
			case *parse.Instruction:
				for _, operand := range statement.Operands {
					if body := bodies[operand.Name]; body != nil && !seen[operand.Name] {
						pending = append(pending, body)
					}
					seen[operand.Name] = true
				}
				k.wantsCluster = k.wantsCluster || statement.Opcode == "mapa" || statement.Opcode == "barrier" && slices.Contains(statement.Modifiers, "cluster")
			}
		}
	}
	for name := range seen {
		k.dynamicShared = k.dynamicShared || dynamic[name]
		k.callsNVSHMEM = k.callsNVSHMEM || nvshmemCall.MatchString(name)
		k.cooperative = k.cooperative || collectiveCall.MatchString(name) || strings.HasPrefix(name, "%envreg")
	}
}
