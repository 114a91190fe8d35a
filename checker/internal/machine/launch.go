package machine

import (
	"cmp"

	"github.com/fencepost/fencepost/protocol"
)

// Launch describes the threads that an operation starts: a kernel's, or one on the host.
type Launch struct {
	protocol.Launch
	ID     int32
	PE     int32
	Device bool
	// Loads is the function, if it has to be loaded at its first launch (K7).
	Loads   *Function
	program *Program
	origin  *protocol.Frame
	// These are by thread, and memories by block.
	starts   slots[Node]
	places   slots[Place]
	memories slots[SharedMemory]
}

// Function is the code of a kernel on one rank.
type Function struct{ ID, PE int32 }

type launchKey struct {
	launch protocol.Launch
	pe     int32
	device bool
	origin *protocol.Frame
	// by and serial say which of whose launches it is, in a program with shared memory.
	by     *Place
	serial uint16
}

// SMsPerBlock returns how many SMs each block holds while it is resident (K2).
func (l *Launch) SMsPerBlock() int {
	if l.StreamOp {
		return 0
	}
	return 1
}

// DefaultPlaces is how many blocks of a kernel are resident at once where the world has no SMs: one for each SM of an H100 (K2).
const DefaultPlaces = 132

// Places returns how many of the kernel's blocks can be resident at once, other kernels apart.
func (l *Launch) Places() int {
	if l.Cooperative {
		return l.Blocks
	}
	places := cmp.Or(l.program.World.SMs, max(DefaultPlaces, l.Cluster))
	return min(l.Blocks, places)
}

// Together returns how many of the kernel's blocks become resident at once (K2, S2).
func (l *Launch) Together() int {
	if l.Cooperative {
		return l.Blocks
	}
	return l.Cluster
}

// Oversized reports whether some of the kernel's blocks have to wait for others of it to return.
func (l *Launch) Oversized() bool { return l.Blocks > l.Places() }

// SMs returns how many SMs the kernel holds at most.
func (l *Launch) SMs() int { return l.Places() * l.SMsPerBlock() }

// Thread returns the first state of one of the threads.
func (l *Launch) Thread(block, thread int) Thread {
	self := protocol.Self{
		PE: int(l.PE), PEs: l.program.World.PEs, Device: l.Device,
		Block: block, Blocks: l.Blocks, Thread: thread, Threads: l.Threads, Cluster: l.Cluster, Warp: l.Warp,
	}
	place := Place{Self: self, Daemon: l.Daemon, Cooperative: l.Cooperative, program: l.program, origin: l.origin}
	if l.program.HasShared {
		place.Shared = l.SharedMemory(block)
	}
	if l.Blocks*l.Threads <= mostInternedPlaces {
		return l.program.start(l.Body, place)
	}
	slot := l.places.at(int64(block*l.Threads+thread), int64(l.Blocks*l.Threads))
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, new(place))
	}
	return slot.Load().start(l.Body)
}

// mostInternedPlaces is the size above which a launch has places of its own, which take far less memory.
const mostInternedPlaces = 64

// Node is Thread, memoized.
func (l *Launch) Node(block, thread int) *Node {
	slot := l.starts.at(int64(block*l.Threads+thread), int64(l.Blocks*l.Threads))
	node := slot.Load()
	if node == nil {
		node = l.Thread(block, thread).Node()
		slot.Store(node)
	}
	return node
}
