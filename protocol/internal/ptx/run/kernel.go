// Package run runs lowered PTX as the threads of a protocol.
//
// A *cohort* is some threads of a block that the engines see as one. It makes only plain accesses, and waits, fences and
// meets only as a whole; a thread that does more is a cohort by itself. Within a cohort, the threads that are at one place
// in the code are a *strand*, and run together. docs/cohorts.md has the argument.
package run

import (
	"slices"
	"sync"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

const (
	// mostDynamicShared is more than any GPU has.
	mostDynamicShared = 256 << 10
	// workspaces is a prime, so that streams with numbers in a pattern do not share one.
	workspaces = 509
)

// Device holds the memory and the kernels of one protocol. It is filled in before any thread runs.
type Device struct {
	Heap *heap.Heap

	// literal has no cohorts, no loop taken as one wait, and no direct access, for the tests to compare with.
	literal bool
	// smallestBundle is less than the constant only in tests.
	smallestBundle int

	kernels   []*Kernel
	variables map[*parse.Variable]*variable
	constants []*variable
	// nothing is the source of a copy that reads no memory.
	workspace, nothing *heap.Region
	attached           bool
}

// NewDevice returns a device with nothing on it.
func NewDevice() *Device {
	return &Device{Heap: heap.New(), smallestBundle: smallestBundle, variables: map[*parse.Variable]*variable{}}
}

// Kernel is an entry that is ready to launch.
type Kernel struct {
	Module *parse.Module
	Entry  *parse.Function
	// StaticShared is the bytes of shared memory that it declares.
	StaticShared int64

	device *Device
	// number is the same for the kernels of one entry, which is loaded only once (K7).
	number, function int
	code             *lower.Program
	// These follow the lists of the code.
	variables []*variable
	shared    []*heap.Region
	externals []*Function
	// dynamic is one of shared, or nil.
	dynamic                             *heap.Region
	multiplies, mayRelay, hearsFromNext bool

	source   *source
	machines sync.Pool
	// schedules remembers what the counters of its waits lead to, which is the same in every draft.
	schedules sync.Map
}

// Load prepares an entry. The entries of one Module share its variables. Modules are never changed, so they may be cached.
func (d *Device) Load(module *parse.Module, entry *parse.Function, externs Externs) (*Kernel, error) {
	code, err := lower.Entry(module, entry, func(symbol string) lower.Group {
		if f := externs(symbol); f != nil {
			return f.Group
		}
		return lower.Alone
	})
	if err != nil {
		return nil, err
	}
	k := &Kernel{Module: module, Entry: entry, device: d, number: len(d.kernels), code: code, source: newSource(code)}
	d.kernels = append(d.kernels, k)
	k.function = slices.IndexFunc(d.kernels, func(other *Kernel) bool { return other.Entry == entry })
	for _, symbol := range code.Externals {
		k.externals = append(k.externals, externs(symbol))
	}
	if err := k.declareVariables(); err != nil {
		return nil, err
	}
	if err := k.declareShared(); err != nil {
		return nil, err
	}
	k.mayRelay = code.Has(func(in *lower.Instruction) bool { return in.Relays != nil })
	k.hearsFromNext = k.mayHearFromNext()
	k.multiplies = code.Has(func(in *lower.Instruction) bool { return in.Kind == lower.MMA })
	if d.nothing == nil && code.Has(func(in *lower.Instruction) bool { return in.Kind == lower.AsyncCopy || in.Kind == lower.AsyncStore }) {
		if d.nothing, err = d.Heap.Declare(heap.Declaration{Name: "nothing"}); err != nil {
			return nil, err
		}
	}
	if d.workspace == nil && code.Has(readsWorkspace) {
		d.workspace, err = d.Heap.Declare(heap.Declaration{Name: "grid_workspace", Size: 2 * workspaces, Type: heap.U32})
	}
	return k, err
}

func readsWorkspace(in *lower.Instruction) bool {
	return slices.ContainsFunc(in.Sources, func(o lower.Operand) bool {
		return o.Kind == lower.OfThread && lower.Special(o.Index) >= lower.WorkspaceHigh
	})
}

func (k *Kernel) declareShared() error {
	for _, v := range k.code.Shared {
		size, initial := v.Size, protocol.Opaque
		switch {
		case v.Dynamic:
			size = mostDynamicShared
		case v.Reserved: // cooperative groups clear it bit by bit, and only whole bytes can be opaque
			initial = 0
		default:
			k.StaticShared += size
		}
		region, err := k.device.Heap.Declare(heap.Declaration{
			Name: shortName(v.Name), Size: size, Untyped: true, Shared: true, Init: func(int) []int64 { return []int64{initial} },
		})
		if err != nil {
			return err
		}
		if k.shared = append(k.shared, region); v.Dynamic {
			k.dynamic = region
		}
	}
	return nil
}

// Launch is the Body of a kernel's launch. The protocol.Launch that holds it has the products of its dimensions.
type Launch struct {
	Kernel *Kernel
	// Params has the entry's parameters one after another, each at the next multiple of its alignment.
	Params               string
	Grid, Block, Cluster [3]int
	// Shared is the bytes of dynamic shared memory.
	Shared int64
}

// Start implements protocol.Body. Only a draft can run the kernel.
func (l Launch) Start(protocol.Self) protocol.State { return undrafted{} }

// Function implements protocol.Body. The numbers are apart from those of a front end's own functions.
func (l Launch) Function() int64 { return -1<<62 + int64(l.Kernel.function) }

// IsCompiled implements protocol.Compiled.
func (Launch) IsCompiled() {}

type undrafted struct{ returned }

func (undrafted) Op() protocol.Op {
	return protocol.Op{Kind: ops.Fail, Failure: &protocol.Failure{Verdict: protocol.Unknown, Message: "a compiled kernel cannot be run here"}}
}
