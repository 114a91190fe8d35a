package future

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
)

// A cell is a barrier's counter if threads only add to it and wait for the total: each add happens at most once, its
// result is unused and a load follows it, and every load stays where it is until all the adds have been made. Only the
// last write can then be read to any effect, and it carries the same in whatever order the adds came.

// findBarriers sets CellTraits.Barrier.
func (g *Graph) findBarriers() {
	if !g.Arrivals || g.relaunches {
		return
	}
	totals, shared := map[*machine.Cell]int64{}, g.sharedPoints()
	for _, p := range g.Points {
		const small = 1 << 30
		if op := &p.Node.Op; op.IsAtomic() && op.Modify == ops.Add && op.Value > 0 && op.Value < small {
			totals[op.Cell] += op.Value
			g.cells[op.Cell.ID].Barrier = !g.cells[op.Cell.ID].Delicate
		}
	}
	for _, p := range g.Points {
		op := &p.Node.Op
		for _, cell := range op.Cells {
			g.cells[cell.ID].Barrier = false
		}
		if op.Cell != nil && g.cells[op.Cell.ID].Barrier && !p.Node.Place().Finisher {
			g.cells[op.Cell.ID].Barrier = suitsBarrier(p, op.Cell.Initial+totals[op.Cell], shared[p.Index])
		}
	}
}

func suitsBarrier(p *Point, total int64, shared bool) bool {
	op := &p.Node.Op
	if !op.IsAtomic() || op.Cell.IsOpaque(op.Cell.Initial) || total < op.Cell.Initial || op.Cell.Wrap(total) != total {
		return false
	}
	next, last := p.Node.Thread.NextRun(op, op.Cell.Initial)
	if op.IsLoad() {
		return next == p.Node.Thread && last >= total-1
	}
	after := next.Op()
	return op.Modify == ops.Add && op.Value > 0 && !p.Cyclic && !shared && last >= total-1 && after.IsLoad()
}

// sharedPoints says which points more than one thread may pass, as when a kernel is launched twice.
func (g *Graph) sharedPoints() []bool {
	owners, shared := make([]int, len(g.Points)), make([]bool, len(g.Points))
	type visit struct {
		point  *Point
		thread int
	}
	var pending []visit
	threads := 0
	start := func(first *Point) {
		threads++
		pending = append(pending, visit{first, threads})
	}
	for _, main := range g.mains {
		start(main)
	}
	for len(pending) > 0 {
		at := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		i := at.point.Index
		if shared[i] || owners[i] == at.thread {
			continue
		}
		shared[i], owners[i] = owners[i] != 0, at.thread
		for _, edge := range at.point.Edges {
			pending = append(pending, visit{edge.To, at.thread})
		}
		for _, child := range at.point.Children {
			start(child)
		}
	}
	return shared
}
