package future

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
)

// Part is a set of threads, with their transfers, that has some flags, barriers and shared memory to itself. Threads of
// different parts may share buffers, may read flags that nobody writes, and may wait for each other to return.
type Part struct {
	// Index is its place in Graph.Parts, which is the order of their first points.
	Index int32
	// Starts is true if one of its threads starts others, which may be of any part.
	Starts bool
}

// resource is something that makes one part of all the threads that use it. Only one kind of field is set.
type resource struct {
	cell     *machine.Cell
	transfer *machine.Transfer
	// venue names a block by its number, so the blocks of different kernels are taken for one.
	venue machine.Venue
	pe    int
	// cluster is one more than a cluster's number.
	cluster int
}

// PartOf returns the part of a thread's node. For a node without a point it is a guess, or nil.
func (g *Graph) PartOf(node *machine.Node) *Part {
	if point := g.Point(node); point != nil {
		return point.Part
	}
	return g.partAt[node.Place()]
}

// PartOfTransfer returns the part of the threads that issue a transfer, or nil if the graph has none.
func (g *Graph) PartOfTransfer(transfer *machine.Transfer) *Part {
	if issuer := g.users[resource{transfer: transfer}]; issuer != nil {
		return issuer.Part
	}
	return nil
}

// IsLast reports whether a thread ends at the point. That belongs to no thread's part.
func (p *Point) IsLast() bool { return p.Node.Op.Family == ops.Exit || p.Node.Op.Family == ops.Failure }

func (g *Graph) findParts() {
	sets := NewUnionFind(len(g.Points))
	g.users, g.partAt = map[resource]*Point{}, map[*machine.Place]*Part{}
	for _, p := range g.Points {
		for _, edge := range p.Edges {
			if !edge.To.IsLast() { // spawned threads that have nothing else in common may end at one point
				sets.Unite(p.Index, edge.To.Index)
			}
		}
		g.resources(p.Node, func(used resource) {
			if first := g.users[used]; first != nil {
				sets.Unite(first.Index, p.Index)
			} else {
				g.users[used] = p
			}
		})
	}
	for _, p := range g.Points {
		first := g.Points[sets.Least(p.Index)]
		if first == p {
			p.Part = &Part{Index: int32(len(g.Parts))}
			g.Parts = append(g.Parts, p.Part)
		}
		p.Part = first.Part
		p.Part.Starts = p.Part.Starts || len(p.Children) > 0
		if place := p.Node.Place(); g.partAt[place] == nil {
			g.partAt[place] = p.Part
		}
	}
}

// resources lists what a node uses.
func (g *Graph) resources(node *machine.Node, use func(resource)) {
	op, place := &node.Op, node.Place()
	if place.Finisher { // it runs alone
		return
	}
	if op.Cell != nil && g.anywhere.WrittenCells.Has(op.Cell.ID) {
		use(resource{cell: op.Cell})
	}
	for _, cell := range op.Cells {
		use(resource{cell: cell})
	}
	if op.StartsAgent() {
		use(resource{transfer: node.Transfer()})
	}
	if op.Family == ops.Meeting {
		meeting := resource{venue: op.Venue(int32(place.Block), 0)}
		if op.Among != ops.Team {
			meeting.pe = place.PE
		}
		use(meeting)
	}
	if place.Device && (g.program.HasShared || op.Family == ops.ClusterBarrier) { // even a return bears on shared memory (S5)
		use(resource{pe: place.PE, cluster: 1 + place.Block/place.Cluster})
	}
}
