// Package ptx lets a protocol of Go machines declare tensors and launch compiled kernels. The machines are the host code.
package ptx

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// Harness holds the tensors and the kernels of one protocol. It keeps the first mistake in a declaration for Attach to return.
type Harness struct {
	protocol *protocol.Protocol
	shared   *harness.Harness
	tensors  []*heap.Region
	err      error
	attached bool
}

// Options says where kernels come from.
type Options struct {
	// Overlay gives the text of PTX files by path, in place of what is on disk. The files need not exist.
	Overlay map[string]string
	// Build compiles a Source whose saved PTX is missing or stale. Without it that is an error.
	Build bool
}

// New returns an empty harness for a protocol whose World is set.
func New(p *protocol.Protocol, options Options) *Harness {
	world := func() protocol.World { return p.World }
	return &Harness{protocol: p, shared: harness.New(world, harness.Options{Overlay: options.Overlay, Build: options.Build})}
}

func (h *Harness) note(err error) { h.err = cmp.Or(h.err, err) }

// known returns a type, or notes the mistake and returns one that any bytes can have.
func (h *Harness) known(t Type) heap.Type {
	if err := harness.CheckType(heap.Type(t)); err != nil {
		h.note(err)
		return heap.U8
	}
	return heap.Type(t)
}

// Attach completes the protocol, once everything is declared and its Main and Finish are set.
func (h *Harness) Attach() error {
	p := h.protocol
	switch {
	case h.attached:
		return errors.New("the harness is already attached")
	case p.Main == nil:
		h.note(errors.New("set the protocol's Main before Attach"))
	}
	for _, tensor := range h.tensors {
		h.note(settle(tensor, max(p.World.PEs, 1)))
	}
	if h.err != nil {
		return h.err
	}
	h.attached, p.Main = true, hostBody{p.Main, h.shared}
	if p.Finish != nil {
		p.Finish = hostBody{p.Finish, h.shared}
	}
	h.shared.Attach(p)
	return nil
}

// settle asks for each rank's initial elements now, so that a mistake in them is an error.
func settle(tensor *heap.Region, pes int) error {
	if tensor.Init == nil {
		return nil
	}
	byRank := make([][]int64, pes)
	for pe := range byRank {
		byRank[pe] = wrapped(tensor.Type, tensor.Init(pe))
		if n := int64(len(byRank[pe])); n != 1 && n != tensor.Size {
			return fmt.Errorf("tensor %s has %d elements, but rank %d is given %d initial ones", tensor.Name, tensor.Size, pe, n)
		}
		if pe > 0 && slices.Equal(byRank[pe], byRank[pe-1]) {
			byRank[pe] = byRank[pe-1]
		}
	}
	tensor.Init = func(pe int) []int64 { return byRank[pe] }
	return nil
}

func wrapped(t heap.Type, elements []int64) []int64 {
	elements = slices.Clone(elements)
	for i, element := range elements {
		elements[i] = t.Wrap(element)
	}
	return elements
}

// Type is the type of a tensor's elements. An element is an int64: the number for an integer, and the bits for a float.
type Type uint8

// The types. Ptr is an address.
const (
	I8   = Type(heap.I8)
	I16  = Type(heap.I16)
	I32  = Type(heap.I32)
	I64  = Type(heap.I64)
	U8   = Type(heap.U8)
	U16  = Type(heap.U16)
	U32  = Type(heap.U32)
	U64  = Type(heap.U64)
	F16  = Type(heap.F16)
	BF16 = Type(heap.BF16)
	F32  = Type(heap.F32)
	F64  = Type(heap.F64)
	Ptr  = Type(heap.Ptr)
)

// Any is an element whose value does not matter (X6).
const Any = protocol.Opaque

// Element returns the element of a float's type that is nearest to x. For an integer's it drops the fraction, as C does.
func (t Type) Element(x float64) int64 {
	if !heap.Type(t).IsFloat() {
		return heap.Type(t).Wrap(int64(x))
	}
	return harness.Float(x).Element(heap.Type(t))
}

// Float returns the number that an element stands for.
func (t Type) Float(element int64) float64 {
	switch as := heap.Type(t); {
	case as.IsFloat():
		return harness.FloatOf(as, element)
	case as.IsSigned():
		return float64(element)
	}
	return float64(uint64(element))
}

// Tensor describes memory that kernels can address. Every rank has a copy.
type Tensor struct {
	Name string
	Size int64
	Type Type
	// Flags declares all its words to be flags (X2).
	Flags bool
	// Init gives a rank's initial elements: one for all, or one each. Nil means zeros.
	Init func(pe int) []int64
}

// Declare adds a tensor, and returns a reference to all of it.
func (h *Harness) Declare(t Tensor) protocol.Ref {
	if slices.ContainsFunc(h.tensors, func(other *heap.Region) bool { return other.Name == t.Name }) {
		h.note(fmt.Errorf("there is already a tensor named %q", t.Name))
	}
	region, err := h.shared.Heap.Declare(heap.Declaration{Name: t.Name, Size: t.Size, Type: h.known(t.Type), Flags: t.Flags, Init: t.Init})
	if err != nil {
		h.note(err)
		return protocol.Ref{}
	}
	h.tensors = append(h.tensors, region)
	return region.Whole()
}

// Tensor declares a tensor that starts as zeros, or as init: one element for all, or one each.
func (h *Harness) Tensor(name string, size int64, t Type, init ...int64) protocol.Ref {
	tensor := Tensor{Name: name, Size: size, Type: t}
	if init = slices.Clone(init); len(init) > 0 {
		tensor.Init = func(int) []int64 { return init }
	}
	return h.Declare(tensor)
}

// Pointers declares a tensor that starts with the addresses of some references. The zero Ref is null.
func (h *Harness) Pointers(name string, targets ...protocol.Ref) protocol.Ref {
	targets = slices.Clone(targets)
	return h.Declare(Tensor{Name: name, Size: int64(len(targets)), Type: Ptr, Init: func(pe int) []int64 {
		addresses := make([]int64, len(targets))
		for i, target := range targets {
			address, err := h.Address(target, pe)
			h.note(err)
			addresses[i] = address
		}
		return addresses
	}})
}

// Address returns the element that points at a reference, for a thread of rank pe.
func (h *Harness) Address(ref protocol.Ref, pe int) (int64, error) {
	address, err := h.shared.Address(ref, pe)
	return int64(address), err
}

// View returns the same bytes as elements of another type. Call it before Attach.
func (h *Harness) View(ref protocol.Ref, t Type) protocol.Ref {
	if ref.Array == nil {
		h.note(errors.New("a reference to nothing has no view"))
		return ref
	}
	viewed, err := h.shared.Heap.As(ref, h.known(t))
	h.note(err)
	return viewed
}
