// Package run runs lowered PTX as the threads of a protocol.
package run

import (
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// Device holds the memory and the kernels of one protocol. It is filled in before any thread runs.
type Device struct {
	Heap *heap.Heap
}

// NewDevice returns a device with nothing on it.
func NewDevice() *Device { return &Device{Heap: heap.New()} }

// Kernel is an entry that is ready to launch.
type Kernel struct {
	Module *parse.Module
	Entry  *parse.Function
	// StaticShared is the bytes of shared memory that it declares.
	StaticShared int64
}

// Load prepares an entry. The entries of one Module share its variables. Modules are never changed, so they may be cached.
func (d *Device) Load(module *parse.Module, entry *parse.Function, externs Externs) (*Kernel, error) {
	return &Kernel{Module: module, Entry: entry}, nil
}

// Symbol returns the region of a __device__ or __constant__ variable of a module.
func (d *Device) Symbol(module *parse.Module, variable *parse.Variable) (*heap.Region, error) {
	return nil, nil
}

// Attach makes a protocol, whose Main and Finish are set, one that can use the device's tensors and launch its kernels.
func (d *Device) Attach(p *protocol.Protocol) {}

// Launch is the Body of a kernel's launch. The protocol.Launch that holds it has the products of its dimensions.
type Launch struct {
	Kernel *Kernel
	// Params has the entry's parameters one after another, each at the next multiple of its alignment.
	Params               string
	Grid, Block, Cluster [3]int
	// Shared is the bytes of dynamic shared memory.
	Shared int64
}

// Start implements protocol.Body.
func (l Launch) Start(protocol.Self) protocol.State { return nil }

// Function implements protocol.Body.
func (l Launch) Function() int64 { return 0 }
