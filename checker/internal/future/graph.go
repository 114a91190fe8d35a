// Package future says what threads may yet do, judging by the transitions that their machines have been seen to take.
//
// A Graph is only a lower bound on the machines. An engine may still rely on it, provided that it starts again when
// the program's Growth has changed: stepping off the graph is then one more kind of violation that its reductions
// preserve, so a search that ends with no growth shows that no execution steps off.
package future

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Graph is a snapshot of a program's machines. It never changes, and its order does not depend on any ID.
type Graph struct {
	Traits
	Points []*Point
	Parts  []*Part
	// Finisher is the footprint of the protocol's Finish; it is empty where there is none.
	Finisher *Footprint

	program *machine.Program
	world   protocol.World
	byNode  []*Point
	mains   []*Point // by rank
	cells   []CellTraits
	regions [][]Region // by machine.Copy.ID
	reread  Set        // of machine.Copy.ID
	// regionIDs numbers the buffer ranges that operations name.
	regionIDs map[machine.Span]int32
	// storeIDs numbers the writes to flags, and storesTo lists those of each cell.
	storeIDs map[store]int32
	storesTo map[*machine.Cell][]store
	// byPlace and anywhere stand in for the footprints of nodes that the snapshot lacks.
	byPlace  map[*machine.Place]*Footprint
	anywhere *Footprint
	// users has the first point that uses each resource, and partAt the first part that runs in each place.
	users  map[resource]*Point
	partAt map[*machine.Place]*Part
	// relaunches is true if a cycle starts threads.
	relaunches bool
	// mostSteps bounds the steps of an execution that are in no cycle.
	mostSteps int64
}

// Point is a node of a machine with what is known to follow it.
type Point struct {
	Node *machine.Node
	// Index is its place in Graph.Points.
	Index int32
	Edges []Edge // in order of Value
	// Children are the first points of the threads that it starts.
	Children []*Point
	// Footprint covers its own operation, all that follow, and those of the threads that they start.
	Footprint *Footprint
	// Cyclic is true if the thread can come back here, other than by an idle load.
	Cyclic bool
	// Closes is true if one of its edges does.
	Closes bool
	// Ends is true if one of its edges is the thread's last.
	Ends       bool
	Postponing Postponing
	// Await is set if the point is one of its loads.
	Await *Await
	Part  *Part

	graph *Graph
	// mostSteps bounds the steps in no cycle that the thread, and those that it starts, may yet take.
	mostSteps int64
	// mostSMs likewise bounds the SMs that all the blocks which they launch would need together.
	mostSMs int64
	// peeked caches where a load goes with values that it has not been seen to read. It is copied to be extended.
	peeked atomic.Pointer[[]Edge]
}

// Edge is a transition.
type Edge struct {
	Value int64
	To    *Point
	// Closes marks some edge of every cycle, idle loads apart.
	Closes bool
}

// Region is a range of a buffer that some operation names.
type Region struct {
	ID         int32
	Start, End int64
}

// maxFootprintWords bounds the memory of a graph's footprints.
const maxFootprintWords = 1 << 27

// Snapshot collects the machines of a program. It returns nil if their footprints would be too large to hold.
func Snapshot(program *machine.Program) *Graph {
	g := &Graph{
		program: program, world: program.World, regionIDs: map[machine.Span]int32{}, byPlace: map[*machine.Place]*Footprint{},
		storeIDs: map[store]int32{}, storesTo: map[*machine.Cell][]store{},
		Finisher: &Footprint{}, anywhere: &Footprint{},
	}
	for pe := range program.World.PEs {
		g.mains = append(g.mains, g.add(program.Main(pe).Node()))
	}
	var finisher *Point
	if first, has := program.Finisher(); has {
		finisher = g.add(first.Node())
	}
	for i := 0; i < len(g.Points); i++ {
		g.link(g.Points[i])
	}
	g.cells = make([]CellTraits, program.Cells())
	if len(g.Points)*(len(g.cells)+len(g.regionIDs))/16 > maxFootprintWords {
		return nil
	}
	g.findComponents()
	for _, main := range g.mains {
		g.mostSteps += main.mostSteps
	}
	if g.findTraits(program.Protocol); g.Viewless {
		g.findAwaits()
	}
	g.findPostponing()
	g.findBarriers()
	g.findParts()
	if finisher != nil {
		g.Finisher = finisher.Footprint
	}
	return g
}

// Point returns a node's point, or nil if it was made after the snapshot.
func (g *Graph) Point(node *machine.Node) *Point {
	if int(node.ID) < len(g.byNode) {
		return g.byNode[node.ID]
	}
	return nil
}

// Footprint returns a node's footprint. For a node without a point it is a guess, good for exploring but no more.
func (g *Graph) Footprint(node *machine.Node) *Footprint {
	if point := g.Point(node); point != nil {
		return point.Footprint
	}
	if guess := g.byPlace[node.Place()]; guess != nil {
		return guess
	}
	return g.anywhere
}

// HasRoom reports whether the world's SMs could hold all the blocks that a rank ever launches at once (K2).
func (g *Graph) HasRoom(pe int32) bool {
	return !g.relaunches && g.mains[pe].mostSMs <= int64(g.world.SMs)
}

// Regions returns the ranges of a copy that operations name.
func (g *Graph) Regions(copyID int) []Region {
	if copyID < len(g.regions) {
		return g.regions[copyID]
	}
	return nil
}

// Reread reports whether some value written to the copy has been seen to be read twice.
func (g *Graph) Reread(of *machine.Copy) bool { return g.reread.Has(of.ID) }

func (g *Graph) add(node *machine.Node) *Point {
	if point := g.Point(node); point != nil {
		return point
	}
	point := &Point{Node: node, Index: int32(len(g.Points)), graph: g}
	g.Points = append(g.Points, point)
	g.byNode = growTo(g.byNode, int(node.ID))
	g.byNode[node.ID] = point
	g.addRegion(node.Op.Read)
	g.addRegion(node.Op.Write)
	return point
}

func growTo[T any](items []T, index int) []T {
	return append(items, make([]T, max(0, index+1-len(items)))...)
}

func (g *Graph) addRegion(span machine.Span) {
	if _, known := g.regionIDs[span]; known || span.Len == 0 {
		return
	}
	id := int32(len(g.regionIDs))
	g.regionIDs[span] = id
	if span.Copy.Reread() {
		g.reread.insert(span.Copy.ID)
	}
	g.regions = growTo(g.regions, int(span.Copy.ID))
	g.regions[span.Copy.ID] = append(g.regions[span.Copy.ID], Region{id, span.Start, span.End()})
}

func (g *Graph) link(point *Point) {
	edges := slices.SortedFunc(point.Node.Edges(), func(a, b machine.Edge) int {
		return cmp.Or(cmp.Compare(a.Value, b.Value), strings.Compare(a.List, b.List))
	})
	point.Edges = make([]Edge, len(edges))
	for i, edge := range edges {
		point.Edges[i] = Edge{Value: edge.Value, To: g.add(edge.To)}
		point.Ends = point.Ends || edge.To.Op.Family == ops.Exit
	}
	if launch := point.Node.Op.Launch; launch != nil {
		for i := range launch.Blocks * launch.Threads {
			point.Children = append(point.Children, g.add(launch.Node(i/launch.Threads, i%launch.Threads)))
		}
	}
}

// Edge returns the transition for a value read from flags, or nil if a wait does not take it, or taking it would
// make the program grow.
func (p *Point) Edge(value int64) *Edge {
	if uint64(value) < uint64(len(p.Edges)) && p.Edges[value].Value == value { // values often count from 0
		return &p.Edges[value]
	}
	return p.searchEdge(value)
}

func (p *Point) searchEdge(value int64) *Edge {
	op := &p.Node.Op
	if edge := find(p.Edges, value); edge != nil || !op.IsLoad() || op.Waits && !op.Satisfied(value) {
		return edge
	}
	var peeked []Edge
	if cached := p.peeked.Load(); cached != nil {
		peeked = *cached
	}
	edge := find(peeked, value)
	if edge == nil {
		edge = p.peek(value)
		at, _ := slices.BinarySearchFunc(peeked, value, func(e Edge, value int64) int { return cmp.Compare(e.Value, value) })
		peeked = slices.Concat(peeked[:at], []Edge{*edge}, peeked[at:])
		p.peeked.Store(&peeked) // an entry that is lost to another worker's is worked out again
	}
	if edge.To == nil {
		return nil
	}
	return edge
}

// peek tries a load with a new value. To is nil unless it goes where some other value does, or nowhere.
func (p *Point) peek(value int64) *Edge {
	next := p.Node.Peek(value)
	if next == p.Node {
		return &Edge{Value: value, To: p}
	}
	for _, edge := range p.Edges {
		if edge.To.Node == next {
			return &Edge{value, edge.To, edge.Closes}
		}
	}
	return &Edge{Value: value}
}

func find(edges []Edge, value int64) *Edge {
	low, high := 0, len(edges)
	for low < high {
		switch middle := (low + high) / 2; {
		case edges[middle].Value == value:
			return &edges[middle]
		case edges[middle].Value < value:
			low = middle + 1
		default:
			high = middle
		}
	}
	return nil
}

// loads reports whether an edge reads flags and writes nothing.
func (p *Point) loads(e *Edge) bool {
	op := &p.Node.Op
	if !op.ReadsWord() {
		return false
	}
	_, writes := op.Apply(e.Value)
	return !writes
}

// Idle reports whether reading a value is known to leave the thread at this point, with nothing written.
func (p *Point) Idle(value int64) bool {
	if op := &p.Node.Op; op.Waits {
		return !op.Satisfied(value)
	}
	e := p.Edge(value)
	return e != nil && e.To == p && p.loads(e)
}
