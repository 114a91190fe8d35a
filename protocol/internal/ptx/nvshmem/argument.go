package nvshmem

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
)

// mostLocalBytes is how much local memory CUDA gives a thread.
const mostLocalBytes = 512 << 10

// checkDeclaration compares the arguments with the manual's signature. Triton's bindings write theirs by hand.
func (f *function) checkDeclaration(args []run.Argument) *protocol.Failure {
	misuse := func(format string, args ...any) *protocol.Failure {
		return &protocol.Failure{Verdict: protocol.Misuse, Message: f.symbol + ": " + fmt.Sprintf(format, args...)}
	}
	if len(args) != len(f.names) {
		return misuse("it takes %d arguments (%s), and is declared with %d", len(f.names), strings.Join(f.names, ", "), len(args))
	}
	for i, name := range f.names {
		if size := f.sizeOf(name); int64(args[i].Size) < size {
			return misuse("%s has %d bytes, and is declared with %d", name, size, args[i].Size)
		}
	}
	return nil
}

func (f *function) sizeOf(parameter string) int64 {
	switch parameter {
	case "pe", "src_pe", "PE_root", "team", "src_team", "dest_team", "cmp", "sig_op":
		return 4
	case "value", "cond", "cmp_value":
		return f.width
	}
	return 8
}

func (f *function) takes(parameter string) bool { return slices.Contains(f.names, parameter) }

func (c *call) argument(name string) *run.Argument { return &c.args[slices.Index(c.names, name)] }

// steering returns a value that decides what the call does, and so must be known (X6).
func (c *call) steering(what string, value int64) int64 {
	if value == protocol.Opaque {
		c.unknown("%s depends on a value that is not known (X6)", what)
	}
	return value
}

// number returns an argument that steers.
func (c *call) number(name string) int64 {
	value := c.steering(name, c.argument(name).Value)
	if c.sizeOf(name) == 4 {
		return heap.I32.Wrap(value)
	}
	return value
}

// operand returns an argument of the function's type. It may be opaque.
func (c *call) operand(name string) int64 { return c.element.Wrap(c.argument(name).Value) }

// count returns a number of elements. It is small enough to multiply by their size and by a number of ranks.
func (c *call) count(name string) int64 {
	count := c.number(name)
	if count < 0 || count > heap.MostBytes {
		c.misuse("%s is %d, which is more than any tensor holds", name, uint64(count))
	}
	return count
}

func (c *call) rank() protocol.Optional {
	pe := c.number("pe")
	if pe < 0 || pe >= c.pes {
		c.misuse("there is no rank %d: the world has %d", pe, c.pes)
	}
	return rank(pe)
}

func rank(pe int64) protocol.Optional { return protocol.Optional{Value: int32(pe), Set: true} }

// symmetric returns size bytes at an argument that must point into the caller's own copy of a tensor.
func (c *call) symmetric(name string, size int64, t heap.Type) protocol.Ref {
	switch a := c.argument(name); {
	case a.IsLocal:
		c.misuse("%s is in the thread's local memory, where a symmetric address is needed", name)
	case a.Bytes.Array != nil && a.Bytes.Array.Shared:
		c.misuse("%s is in shared memory, where a symmetric address is needed (M5)", name)
	}
	return c.own(name, size, t)
}

// own is as symmetric, but allows shared memory too.
func (c *call) own(name string, size int64, t heap.Type) protocol.Ref {
	address, bytes := c.number(name), c.argument(name).Bytes
	view, inTensor := c.heap.ViewOf(bytes.Array)
	switch _, multicast := bytes.Team(); {
	case !inTensor && address == 0:
		c.misuse("%s is null", name)
	case !inTensor:
		c.misuse("%s is %#x, which points into no tensor", name, uint64(address))
	case multicast:
		c.misuse("%s is a multicast address of %s, where the caller's own is needed (N2)", name, view.Name)
	case bytes.Peer.Set && int64(bytes.Peer.Value) != c.pe:
		c.misuse("%s is the peer-mapped address of %s on pe%d, where the caller's own is needed (M3)", name, view.Name, bytes.Peer.Value)
	case bytes.Start%t.Size() != 0:
		c.misuse("%s is at byte %d of %s, which is not a multiple of %d", name, bytes.Start, view.Name, t.Size())
	case size > bytes.Len:
		c.misuse("%s needs %d bytes, and %s has only %d from there on", name, size, view.Name, bytes.Len)
	}
	return view.Range(bytes, t, bytes.Start, size)
}

// word returns the one symmetric element at an argument.
func (c *call) word(name string) protocol.Ref { return c.symmetric(name, c.width, c.element) }

// isLocal reports whether an argument points into local memory, where it needs size bytes.
func (c *call) isLocal(name string, size int64) bool {
	local := c.argument(name).IsLocal
	switch {
	case local && c.group != lower.Alone:
		c.unknown("%s is in local memory, of which each thread of the group has its own", name)
	case local && size > mostLocalBytes:
		c.misuse("%s needs %d bytes, which is more than a thread's local memory", name, size)
	}
	return local
}

// local returns count elements of local memory, from the element first.
func (c *call) local(name string, first, count int64, t heap.Type) []int64 {
	known, size := c.argument(name).Local, t.Size()
	values := make([]int64, count)
	for i := range values {
		start := (first + int64(i)) * size
		if start+size > int64(len(known)) {
			values[i] = protocol.Opaque
			continue
		}
		for at := start + size - 1; at >= start; at-- {
			values[i] = values[i]<<8 | int64(known[at])
		}
		values[i] = t.Wrap(values[i])
	}
	return values
}

// store leaves elements in local memory, from the element first, once the function returns. They come in rising order.
func (c *call) store(name string, first int64, values []int64, t heap.Type) {
	c.storesAt = slices.Index(c.names, name)
	written := int64(len(c.stores))
	c.stores = append(c.stores, c.local(name, written, first*t.Size()-written, heap.U8)...)
	for _, value := range values {
		for i := range t.Size() {
			if value == protocol.Opaque {
				c.stores = append(c.stores, value)
			} else {
				c.stores = append(c.stores, value>>(8*i)&0xff)
			}
		}
	}
}
