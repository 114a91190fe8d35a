package nvshmem

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// The handles of NVSHMEM's predefined teams.
const (
	teamInvalid = iota - 1
	teamWorld
	teamShared
	teamNode
	teamSamePlace // NVSHMEMX_TEAM_SAME_MYPE_NODE: the rank at the caller's place in each node
	teams
)

// team is the ranks first, first + stride, and so on. The invalid team has none.
type team struct{ handle, first, stride, size int64 }

func (t team) rank(position int64) int64 { return t.first + position*t.stride }

// position is -1 for a rank that is not a member.
func (t team) position(pe int64) int64 {
	if t.size == 0 || pe < t.first || (pe-t.first)%t.stride != 0 || pe > t.rank(t.size-1) {
		return -1
	}
	return (pe - t.first) / t.stride
}

func (t team) ranks() []int64 {
	ranks := make([]int64, t.size)
	for i := range t.size {
		ranks[i] = t.rank(i)
	}
	return ranks
}

func (c *call) nodeSize() int64 {
	if size := int64(c.world().NodeSize); size > 0 {
		return min(size, c.pes)
	}
	return c.pes
}

func (c *call) onMyNode(pe int64) bool { return pe/c.nodeSize() == c.pe/c.nodeSize() }

func (c *call) withinNode(t team) bool { return c.onMyNode(t.first) && c.onMyNode(t.rank(t.size-1)) }

func (c *call) team(name string) team {
	handle, node := c.number(name), c.nodeSize()
	switch handle {
	case teamInvalid:
	case teamWorld:
		return team{handle, 0, 1, c.pes}
	case teamShared, teamNode:
		first := c.pe / node * node
		return team{handle, first, 1, min(node, c.pes-first)}
	case teamSamePlace:
		if c.pes%node != 0 {
			c.unknown("NVSHMEMX_TEAM_SAME_MYPE_NODE is modelled only where all nodes have the same number of ranks")
		}
		return team{handle, c.pe % node, node, c.pes / node}
	default:
		if handle < 0 {
			c.misuse("%d is not a team", handle)
		}
		c.unknown("team %d is not modelled: only the predefined teams 0 to %d are", handle, teams-1)
	}
	return team{handle: handle}
}

// callersTeam is the team that makes the call, which is the world if it names none.
func (c *call) callersTeam() team {
	if !c.takes("team") {
		return team{teamWorld, 0, 1, c.pes}
	}
	t := c.team("team")
	if t.size == 0 {
		c.misuse("team is NVSHMEM_TEAM_INVALID")
	}
	return t
}

func teamMyPE(c *call) int64 { return c.team("team").position(c.pe) }

func teamNPEs(c *call) int64 {
	if t := c.team("team"); t.size > 0 {
		return t.size
	}
	return -1
}

func teamTranslatePE(c *call) int64 {
	from, position, to := c.team("src_team"), c.number("src_pe"), c.team("dest_team")
	if position < 0 || position >= from.size {
		return -1
	}
	return to.position(from.rank(position))
}

// inOwnHeap finds the tensor that ptr is in or near, and its offset. NVSHMEM translates any other address to null.
func (c *call) inOwnHeap() (place heap.Place, offset uint64, found bool) {
	address := uint64(c.number("ptr"))
	place, found = c.heap.Nearest(address, protocol.Self{PE: int(c.pe), PEs: int(c.pes)})
	return place, address - place.Base, found && place.Where == protocol.Ref{}
}

func peerAddress(c *call) int64 {
	place, offset, found := c.inOwnHeap()
	if pe := c.number("pe"); found && pe >= 0 && pe < c.pes && c.onMyNode(pe) {
		return int64(place.Address(int(pe)) + offset)
	}
	return 0
}

func multicastAddress(c *call) int64 {
	t := c.callersTeam()
	place, offset, found := c.inOwnHeap()
	if !found || !c.withinNode(t) {
		return 0
	}
	var listed []int // none stands for the caller's node
	if t.handle == teamSamePlace {
		listed = []int{int(c.pe)}
	}
	base, err := c.heap.Address(place.Whole().Multicast(listed...), int(c.pe))
	if err != nil {
		c.misuse("%v", err)
	}
	return int64(base + offset)
}

func barrier(kind ops.Kind) func(*call) int64 {
	return func(c *call) int64 {
		t, op := c.callersTeam(), protocol.Op{Kind: kind}
		if t.handle != teamWorld {
			op.Values, op.Value = t.ranks(), t.handle
		}
		c.excludeCollectives(t)
		c.do(op)
		// The peers have learnt of the first read, and could tell another thread of it while this one is still inside.
		c.excludeCollectives(t)
		return 0
	}
}

// excludeCollectives races with another thread of the rank that is in a collective of the team. It only reads, so that
// two threads in one barrier are the misuse that K3 says they are.
func (c *call) excludeCollectives(t team) {
	if c.workspace != nil {
		c.do(protocol.Op{Kind: ops.Read, Target: c.workspace.calls.At(t.handle)})
	}
}
