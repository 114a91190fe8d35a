package nvshmem

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// blocks returns dest and source, which have so many blocks of nelems each, and the length of a block. Their elements are
// as wide as the tensors' own where the sizes allow, so that a collective of bytes costs no more than a typed one.
func (c *call) blocks(inDest, inSource int64) (dest, source protocol.Ref, length int64) {
	size := c.count("nelems") * c.width
	dest, source = c.symmetric("dest", inDest*size, c.element), c.symmetric("source", inSource*size, c.element)
	to, _ := c.heap.ViewOf(dest.Array)
	from, _ := c.heap.ViewOf(source.Array)
	destStart, sourceStart := dest.Start*c.element.Size(), source.Start*c.element.Size()
	sizes := size | destStart | sourceStart | to.Type.Size() | from.Type.Size()
	t := heap.Unsigned(sizes & -sizes)
	return to.Range(dest, t, destStart, inDest*size), from.Range(source, t, sourceStart, inSource*size), size / t.Size()
}

func alltoall(c *call) int64 {
	t := c.callersTeam()
	if c.count("nelems") == 0 {
		return c.exchangeNothing(t)
	}
	dest, source, length := c.blocks(t.size, t.size)
	m := c.begin(t, source.Len+dest.Len, c.place(dest), c.place(source), c.number("nelems")*c.width)
	m.gather(dest, source, t.position(c.pe)*length, false)
	return 0
}

func fcollect(c *call) int64 {
	t := c.callersTeam()
	if c.count("nelems") == 0 {
		return c.exchangeNothing(t)
	}
	dest, source, length := c.blocks(t.size, 1)
	inPlace, origin := c.place(source) == c.place(dest.At(t.position(c.pe)*length)), c.place(source)
	if inPlace {
		origin = 0
	}
	c.begin(t, source.Len+dest.Len, c.place(dest), origin, c.number("nelems")*c.width).gather(dest, source, 0, inPlace)
	return 0
}

// gather gives dest, in the team's order, a block from that offset of every rank's source.
func (m meeting) gather(dest, source protocol.Ref, offset int64, inPlace bool) {
	offer, result, length := m.work.Slice(0, source.Len), m.work.Slice(source.Len, m.work.Len), dest.Len/m.team.size
	m.copy(offer, source)
	m.meet(entered)
	for i := range m.team.size {
		pe := m.team.rank(i)
		if inPlace { // a rank's own block is its source, and is left as it is
			m.probe(ops.ProbeWrite, dest.Slice(0, i*length), pe)
			m.probe(ops.ProbeWrite, dest.Slice((i+1)*length, dest.Len), pe)
		} else {
			m.probe(ops.ProbeWrite, dest, pe)
		}
		m.copy(part(result, i*length, length), on(part(offer, offset, length), pe))
	}
	m.meet(probed)
	m.copy(dest, result)
}

func broadcast(c *call) int64 {
	t, position := c.callersTeam(), c.number("PE_root")
	if position < 0 || position >= t.size {
		c.misuse("PE_root is a position in the team, from 0 to %d, not %d", t.size-1, position)
	}
	if c.count("nelems") == 0 {
		return c.exchangeNothing(t)
	}
	dest, source, length := c.blocks(1, 1)
	m, root := c.begin(t, length, c.place(dest), c.place(source), c.number("nelems")*c.width, position), t.rank(position)
	if c.pe == root {
		c.copy(m.work, source)
		c.write(m.header.At(rootWaitsCell), m.mayWait())
	}
	m.announce(entered)
	m.await(entered, root)

	// A probe must come before the rank's own write, so the runs in which all wait are those that check the destinations.
	if c.read(on(m.header.At(rootWaitsCell), root)) == 1 {
		m.complete(entered)
		for _, pe := range m.peers() {
			if pe != root || c.place(dest) != c.place(source) {
				c.probe(ops.ProbeWrite, dest, pe)
			}
		}
		m.meet(probed)
	}
	c.copy(dest, on(m.work, root))
	return 0
}

// reducedAtOnce is how many elements the leader combines in one lap, which bounds the size of its states.
const reducedAtOnce = 1024

// reduce gives every rank the result, or if it scatters, gives each its own block of the result.
func reduce(operator string, scatters bool) func(*call) int64 {
	return func(c *call) int64 {
		t, count := c.callersTeam(), c.count("nreduce")
		if count == 0 {
			return c.exchangeNothing(t)
		}
		total, mine := count, int64(0)
		if scatters {
			total, mine = count*t.size, count*t.position(c.pe)
		}
		dest, source := c.symmetric("dest", count*c.width, c.element), c.symmetric("source", total*c.width, c.element)
		switch overlap := dest.Array == source.Array && dest.Start < source.Start+total && source.Start < dest.Start+count; {
		case overlap && scatters:
			c.unknown("dest and source overlap, which is not modelled")
		case overlap && dest.Start != source.Start:
			c.misuse("dest and source overlap, and are not the same")
		}
		m := c.begin(t, 2*total, c.place(dest), c.place(source), count, int64(c.element))
		offer, result := m.work.Slice(0, total), m.work.Slice(total, 2*total)
		if c.lap.stage == starting {
			// Within a node, NVSHMEM's sum may load every rank's source through the switch before it has met the others.
			m.offer(offer, dest, source, operator == "sum" && c.withinNode(t))
		}
		if m.leads() {
			m.combine(result, offer, operator)
		} else {
			m.await(reduced, t.first)
		}
		c.copy(dest, on(part(result, mine, count), t.first))
		return 0
	}
}

func (m meeting) offer(offer, dest, source protocol.Ref, loadsSources bool) {
	m.meet(entered)
	for _, pe := range m.peers() {
		m.probe(ops.ProbeWrite, dest, pe)
		if loadsSources {
			m.probe(ops.ProbeRead, source, pe)
		}
	}
	m.meet(probed) // in place, a source is read only once its peers have probed it
	m.copy(offer, source)
	m.announce(offered)
	if m.leads() {
		m.awaitPeers(offered)
	}
	m.lap.stage = combining
	m.again()
}

// combine is the leader's work: it fills result from every rank's offer, a lap at a time.
func (m meeting) combine(result, offer protocol.Ref, operator string) {
	start := m.lap.index
	if start == result.Len {
		m.announce(reduced)
		return
	}
	length := min(reducedAtOnce, result.Len-start)
	offers := make([][]int64, m.team.size)
	for i, pe := range m.team.ranks() {
		offers[i] = m.readAll(on(part(offer, start, length), pe))
	}
	m.do(protocol.Op{Kind: ops.Write, Target: part(result, start, length), Values: reduceAll(operator, m.element, offers)})
	m.lap.index += length
	m.again()
}
