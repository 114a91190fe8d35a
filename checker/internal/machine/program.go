// Package machine prepares a protocol's threads for the engines. It checks each operation against its contract (M3,
// M4), lowers it to a few primitives over absolute addresses, and memoizes the transitions between local states.
package machine

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Limits on what a protocol may ask for.
const (
	MaxPEs           = 1 << 16
	MaxKernelThreads = 1 << 20
	// MaxCellsAtOnce bounds the cells that one operation may handle singly: a list of values, or a range of flags.
	MaxCellsAtOnce = 1 << 20
	MaxChoices     = 1 << 20
	MaxLanes       = 64
)

// Program is a protocol with everything that its threads have named so far. It is safe for concurrent use. IDs are
// dense, and handed out in order of first use: they may identify things but must never decide between them.
type Program struct {
	Protocol *protocol.Protocol
	// World has its defaults filled in, but for SMs.
	World protocol.World

	// HasShared is true if the protocol declares shared memory, without which nothing is asynchronous (Y1).
	HasShared bool

	arrays   map[*protocol.Array]*declaration
	everyone map[bool]*Team // by whether it is the device's

	copies         registry[Copy]
	cells          registry[Cell]
	mbarriers      registry[Mbarrier]
	sharedMemories registry[SharedMemory]
	origins        interner[protocol.Frame, protocol.Frame]
	teams          interner[string, Team]
	places         interner[Place, Place]
	launches       interner[launchKey, Launch]
	functions      interner[[2]int64, Function] // by rank and number
	calls          interner[callKey, Call]
	nodes          interner[Thread, Node]
	trails         interner[Trail, Trail]
	transfers      interner[string, Transfer]
	tiles          interner[string, Tile]
	tilesBySlice   interner[piecesKey, Tile]

	growth      atomic.Int64
	interrupted atomic.Bool
}

// New checks a protocol's declarations.
func New(p *protocol.Protocol) (*Program, error) {
	if p == nil || p.Main == nil {
		return nil, errors.New("the protocol has no Main")
	}
	world, err := completeWorld(p.World)
	if err != nil {
		return nil, err
	}
	program := &Program{Protocol: p, World: world, arrays: map[*protocol.Array]*declaration{}}
	for i, array := range p.Arrays {
		if err := checkArray(array); err != nil {
			return nil, err
		}
		if program.arrays[array] == nil {
			program.arrays[array] = &declaration{Array: array, number: i}
		}
		program.HasShared = program.HasShared || array.Shared
	}
	all := make([]int32, world.PEs)
	for pe := range all {
		all[pe] = int32(pe)
	}
	program.everyone = map[bool]*Team{false: program.team(all, 0, false), true: program.team(all, 0, true)}
	return program, nil
}

func completeWorld(world protocol.World) (protocol.World, error) {
	if world.PEs == 0 {
		world.PEs = 1
	}
	if world.NodeSize == 0 {
		world.NodeSize = world.PEs
	}
	switch {
	case world.PEs < 0 || world.PEs > MaxPEs:
		return world, fmt.Errorf("the world has %d ranks; it may have from 1 to %d", world.PEs, MaxPEs)
	case world.NodeSize < 0 || world.SMs < 0:
		return world, errors.New("the world's NodeSize and SMs may not be negative")
	case slices.Contains(world.Blocking, 0):
		return world, errors.New("stream 0 cannot be one of the world's blocking streams")
	case world.Memory > protocol.Sequential:
		return world, errors.New("the world has an unknown memory model")
	}
	return world, nil
}

func checkArray(array *protocol.Array) error {
	switch {
	case array == nil:
		return errors.New("the protocol has a nil array")
	case array.Size < 0:
		return fmt.Errorf("array %s has a negative size", array.Name)
	case array.Mbarriers && (!array.Shared || array.Flags):
		return fmt.Errorf("array %s has mbarriers, so it must be shared and cannot be flags", array.Name)
	case array.Bits < 0 || array.Bits > 64:
		return fmt.Errorf("array %s has %d bits; it may have up to 64", array.Name, array.Bits)
	case !hasSoundStripes(array):
		return fmt.Errorf("array %s has stripes that no bundle could have", array.Name)
	}
	return nil
}

// Main returns the first state of a rank's main thread.
func (p *Program) Main(pe int) Thread {
	return p.start(p.Protocol.Main, Place{Self: p.hostSelf(pe)})
}

// Finisher returns the first state of the protocol's Finish, if it has one.
func (p *Program) Finisher() (Thread, bool) {
	if p.Protocol.Finish == nil {
		return Thread{}, false
	}
	return p.start(p.Protocol.Finish, Place{Self: p.hostSelf(0), Finisher: true}), true
}

func (p *Program) hostSelf(pe int) protocol.Self {
	return protocol.Self{PE: pe, PEs: p.World.PEs, Blocks: 1, Threads: 1, Cluster: 1, Warp: ops.DefaultWarp}
}

// start interns the place, so that threads which different calls start can come to be in one state.
func (p *Program) start(body protocol.Body, place Place) Thread {
	place.program = p
	return p.places.get(place, func(int32) *Place { return new(place) }).start(body)
}

func (place *Place) start(body protocol.Body) Thread {
	if place.program.Interrupted() {
		return Thread{state: interrupted{}, place: place}
	}
	return Thread{state: body.Start(place.Self), place: place}
}

// NodeOf returns the first rank of a rank's node.
func (p *Program) NodeOf(pe int32) int32 { return pe - pe%int32(min(p.World.NodeSize, p.World.PEs)) }

// SplitsAtomics reports whether a NIC's read-modify-write of a cell and a thread's can tear each other (T10).
func (p *Program) SplitsAtomics(cell *Cell) bool {
	return p.World.NodeSize < p.World.PEs && !p.World.GlobalAtomics && !cell.Copy.Array.Silent
}

// Crosses reports whether an operation brings data that needs a flush on its way from a host thread to a kernel (P2).
func (p *Program) Crosses(op *Op, from int32) bool {
	return p.World.Memory == protocol.PTX && (op.Via == ops.Posted && !op.Gets || op.Unflushed) && p.NodeOf(from) != p.NodeOf(op.PE)
}

// ImplicitWaits lists what a launch or a stream_wait does first, where stream 0 is the legacy default stream (Q2).
// The first of each pair waits for the second.
func (p *Program) ImplicitWaits(op *Op) (waits [][2]int64) {
	blocking := p.World.Blocking
	if len(blocking) == 0 || op.Duty != ops.StartsKernel && op.Duty != ops.OrdersStreams {
		return nil
	}
	named := []int64{op.Value, op.Second}
	if op.Duty == ops.StartsKernel {
		named = []int64{op.Launch.Stream}
	}
	for i := 0; i < len(blocking) && slices.Contains(named, 0); i++ {
		waits = append(waits, [2]int64{0, blocking[i]})
	}
	for _, stream := range named {
		if slices.Contains(blocking, stream) {
			waits = append(waits, [2]int64{stream, 0})
		}
	}
	return waits
}

// MbarrierByID returns an mbarrier that the program has named.
func (p *Program) MbarrierByID(id int32) *Mbarrier { return p.mbarriers.at(id) }

// NodeByID returns a node that the program has made.
func (p *Program) NodeByID(id int32) *Node { return p.nodes.at(id) }

// CellByID returns a cell that the program has named.
func (p *Program) CellByID(id int32) *Cell { return p.cells.at(id) }

// CopyByID returns a copy that the program has named.
func (p *Program) CopyByID(id int32) *Copy { return p.copies.at(id) }

// LaunchByID returns a launch that the program has described.
func (p *Program) LaunchByID(id int32) *Launch { return p.launches.at(id) }

// FunctionByID returns a function that the program has launched.
func (p *Program) FunctionByID(id int32) *Function { return p.functions.at(id) }

// TrailByID returns a trail that a thread has left.
func (p *Program) TrailByID(id int32) *Trail { return p.trails.at(id) }

// CallByID returns a call that the program has described.
func (p *Program) CallByID(id int32) *Call { return p.calls.at(id) }

// Nodes returns how many nodes the program has made.
func (p *Program) Nodes() int { return p.nodes.count() }

// Cells returns how many cells the program has named.
func (p *Program) Cells() int { return p.cells.count() }

// Growth increases whenever a node is found to lead to one that it was not known to, and with NoteReread. A load
// that leads back to its own node does not count.
func (p *Program) Growth() int64 { return p.growth.Load() }

// NoteGrowth records that an engine has seen a thread do something that its guesses had ruled out.
func (p *Program) NoteGrowth() { p.growth.Add(1) }

// Interrupt makes every thread fail with Unknown at its next step, so that whatever is running them ends soon. The
// program is good for nothing afterwards.
func (p *Program) Interrupt() { p.interrupted.Store(true) }

// Interrupted reports whether Interrupt has been called.
func (p *Program) Interrupted() bool { return p.interrupted.Load() }
