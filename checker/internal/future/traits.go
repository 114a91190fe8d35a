package future

import (
	"math"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Traits says which parts of the semantics a program uses at all.
type Traits struct {
	Uses Uses
	// Narrowest is the narrowest scope at which anything acquires.
	Narrowest protocol.Scope
	// HoldsBack is true if P1 or F10 can take a store out of a view.
	HoldsBack bool
	// Floors is true if some access to flags depends on its floor.
	Floors bool
	// Viewless is true if memory is sc and nothing at all depends on a view.
	Viewless bool
	// Early is true if there is an early kernel, and SharedStreams if a spawned thread uses streams.
	Early, SharedStreams bool
	// JudgesFinish is true if finishing can be a violation.
	JudgesFinish bool
	// BusySpins is true if a machine has a cycle that is not made of loads alone.
	BusySpins bool
	// LongSpins is true if a machine has a cycle that is too long to follow round from every state.
	LongSpins bool
	// Arrivals is true if a thread goes from an add straight to a load.
	Arrivals bool
	// Reissues is true if a cycle issues transfers.
	Reissues bool
	// Strange is an operation that the reductions have not been told of, if there is one. Nothing here then holds.
	Strange *machine.Node
	// MostPending is the most groups that a wait for copies leaves pending.
	MostPending int64
	// Counters lists the cells that a cycle adds to.
	Counters []*machine.Cell
}

// CellTraits says how a cell is used.
type CellTraits struct {
	// Delicate is true if an access to the cell may be a race or a misuse (F7, T10, M1, M2, S1, X6).
	Delicate bool
	// Scoped is true if it has accesses narrower than SYS.
	Scoped bool
	// Rewritten is true if a cycle writes it.
	Rewritten bool
	// Barrier is true if the order of the adds to it matters only for what they take in.
	Barrier bool
	// Counted is true if a cycle adds to it.
	Counted bool
	// largestAdd bounds what one write adds. It is negative if some write is not a transfer's add, or takes away.
	largestAdd int64
}

// Ceiling bounds the values of a cell, if all its writes are transfers' adds that never wrap or take away.
func (g *Graph) Ceiling(cell *machine.Cell) (ceiling int64, rises bool) {
	traits := g.Cell(cell.ID)
	const tooLarge = 1 << 30
	if traits.Delicate || traits.Rewritten || traits.largestAdd < 0 || max(traits.largestAdd, g.mostSteps, cell.Initial, -cell.Initial) >= tooLarge {
		return 0, false
	}
	ceiling = cell.Initial + traits.largestAdd*g.mostSteps
	return ceiling, cell.Initial != math.MinInt64 && cell.Wrap(ceiling) == ceiling
}

// Cell returns the traits of a cell. One that the snapshot lacks is delicate.
func (g *Graph) Cell(id int32) CellTraits {
	if int(id) < len(g.cells) {
		return g.cells[id]
	}
	return CellTraits{Delicate: true}
}

// cellUse sums up the accesses to a cell.
type cellUse struct {
	// side is where the first accessor runs; mixed is set once another runs elsewhere.
	side                          gpuSide
	accessed, mixed               bool
	narrowest                     protocol.Scope
	plain, written, threadWritten bool
	signalled, otherwiseWritten   bool
	threadUpdated, nicUpdated     bool // where T10 applies
	signalWait, plainWait         bool
	// ownLoad is a thread's access other than a library load.
	ownLoad, libraryLoad bool
	// opaque is true if it may come to hold such a value, and racesOnOpaque if a load then must have no choice (X6).
	opaque, racesOnOpaque bool
}

type gpuSide struct {
	pe     int
	device bool
}

func (u *cellUse) add(op *machine.Op, place *machine.Place, signal, writes bool) {
	side := gpuSide{place.PE, place.Device}
	if op.Via != ops.Direct {
		side.pe = -1
	}
	u.mixed = u.mixed || u.accessed && side != u.side
	u.accessed, u.side = true, side
	u.narrowest, u.plain = max(u.narrowest, op.Scope), u.plain || op.Plain
	u.written = u.written || writes
	u.threadWritten = u.threadWritten || writes && op.Via == ops.Direct
	u.signalled, u.otherwiseWritten = u.signalled || signal, u.otherwiseWritten || writes && !signal
	u.signalWait = u.signalWait || op.Pairs == ops.WithSignals
	u.plainWait = u.plainWait || op.Pairs == ops.WithOtherWrites
	u.ownLoad = u.ownLoad || op.IsAtomic() && !op.Library
	u.libraryLoad = u.libraryLoad || op.Library
	u.racesOnOpaque = u.racesOnOpaque || op.RacesOnOpaque()
}

func (u *cellUse) delicate(world protocol.World) bool {
	outOfScope := u.plain || u.narrowest >= protocol.Cluster || u.narrowest == protocol.GPU && u.mixed
	return u.written && (outOfScope || u.opaque && u.racesOnOpaque && world.Memory != protocol.Sequential) || u.threadUpdated && u.nicUpdated ||
		u.signalWait && u.otherwiseWritten || u.plainWait && u.signalled && !world.LoosePairing
}

func (g *Graph) findTraits(p *protocol.Protocol) {
	g.Uses, g.JudgesFinish = g.anywhere.Uses, p.Finish != nil || p.Object != nil
	uses := make([]cellUse, len(g.cells))
	for _, point := range g.Points {
		if !point.Node.Place().Finisher {
			g.noteOperation(point, uses)
		}
	}
	sequential := g.world.Memory == protocol.Sequential
	for id := range uses {
		u := &uses[id]
		g.cells[id].Delicate, g.cells[id].Scoped = u.delicate(g.world) || g.program.CellByID(int32(id)).Copy.Garbage(), u.narrowest != protocol.Sys
		stale := !sequential && u.written && (u.ownLoad || u.libraryLoad && u.threadWritten)
		g.Floors = g.Floors || stale || g.cells[id].Delicate
	}
	g.HoldsBack = g.world.Memory == protocol.Practical || !sequential && g.Uses&OneSided != 0
	g.Viewless = sequential && !g.Floors && len(g.regionIDs) == 0 && g.Uses&OneSided == 0 && !g.program.HasShared
}

func (g *Graph) noteOperation(point *Point, uses []cellUse) {
	op, place := &point.Node.Op, point.Node.Place()
	if g.Strange == nil && usesOf(op) == strange {
		g.Strange = point.Node
	}
	if op.Acquires() {
		g.Narrowest = max(g.Narrowest, op.Scope)
	}
	if op.Act == ops.Watches { // an arrival carries what the last release of any scope left
		g.Narrowest = protocol.Block
	} else if op.Act == ops.Drains {
		g.MostPending = max(g.MostPending, op.Value)
	}
	if op.IsAtomic() && op.Modify == ops.Add {
		g.Arrivals = g.Arrivals || slices.ContainsFunc(point.Edges, func(e Edge) bool { return e.To.Node.Op.IsLoad() })
	}
	if op.Launch != nil {
		g.Early = g.Early || op.Launch.Early
		g.SharedStreams = g.SharedStreams || op.Duty == ops.StartsThread && point.Children[0].Footprint.Uses&Streams != 0
	}
	// A kernel or a thread that a cycle starts repeats too, which only the whole program shows.
	repeats := point.Cyclic || g.relaunches
	g.Reissues = g.Reissues || repeats && op.StartsAgent()
	if repeats && op.Modify == ops.Add && op.Value != 0 {
		traits := &g.cells[op.Cell.ID]
		if !traits.Counted {
			g.Counters = append(g.Counters, op.Cell)
		}
		traits.Counted = true
	}
	note := func(cell *machine.Cell, signal, writes bool) {
		uses[cell.ID].add(op, place, signal, writes)
		uses[cell.ID].opaque = uses[cell.ID].opaque || cell.IsOpaque(cell.Initial) || cell.IsOpaque(op.Value) || len(op.Cells) > 0
		traits := &g.cells[cell.ID]
		traits.Rewritten = traits.Rewritten || writes && repeats
		switch adds := op.Family == ops.Async && op.Modify == ops.Add && op.Value >= 0 && !slices.Contains(op.Cells, cell); {
		case !writes || traits.largestAdd < 0:
		case adds:
			traits.largestAdd = max(traits.largestAdd, op.Value)
		default:
			traits.largestAdd = -1
		}
	}
	for _, cell := range op.Cells {
		note(cell, false, true)
		uses[cell.ID].threadUpdated = uses[cell.ID].threadUpdated || op.Reduces && g.program.SplitsAtomics(cell)
	}
	if op.Cell != nil {
		note(op.Cell, op.Signals, op.Modify != ops.Keep)
	}
	if op.Updates() && g.program.SplitsAtomics(op.Cell) {
		u := &uses[op.Cell.ID]
		u.threadUpdated, u.nicUpdated = u.threadUpdated || op.Via == ops.Direct, u.nicUpdated || op.Via != ops.Direct
	}
}
