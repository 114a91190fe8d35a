package run

import (
	"sync"
	"sync/atomic"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// launched is a launch in one draft. It is the Body of its cohorts.
type launched struct {
	Launch
	cooperative bool
	stream      int64

	*draft
	kernel    *Kernel
	facts     *facts
	partition *partition
	members   *members
}

// members makes each member once, so that states can point to it.
type members struct {
	mutex   sync.Mutex
	byBlock map[[2]int][]member // by rank and block
}

// member is one cohort of one block.
type member struct {
	*launched
	// self is as a thread of the kernel would see it, but for Thread.
	self    protocol.Self
	threads []uint16
	bundled bool

	mutex  sync.Mutex
	queues map[string]*queue
	// hasLapped is for skipFailedLap.
	hasLapped atomic.Bool
}

func (l *launched) memberAt(self protocol.Self) *member {
	all, block := l.members, [2]int{self.PE, self.Block}
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if all.byBlock[block] == nil {
		if all.byBlock == nil {
			all.byBlock = map[[2]int][]member{}
		}
		made := make([]member, len(l.partition.cohorts))
		for i, threads := range l.partition.cohorts {
			made[i].launched, made[i].self, made[i].threads = l, self, threads
			made[i].self.Thread, made[i].self.Threads = 0, len(l.partition.cohortOf)
			made[i].bundled = len(threads) > 1 && l.facts.bundled.has(int(threads[0]))
		}
		all.byBlock[block] = made
	}
	return &all.byBlock[block][self.Thread]
}

// Start implements protocol.Body.
func (l *launched) Start(self protocol.Self) protocol.State {
	who := l.memberAt(self)
	if len(who.threads) == 0 {
		return returned{}
	}
	m := who.machine()
	m.first.threads, m.strands = who.threads, append(m.strands, &m.first)
	m.enter(&m.first, l.kernel.code.Functions[0], nil)
	return m.finish()
}

// Threads implements protocol.Cohorts.
func (l *launched) Threads(cohort int) (threads []int) {
	for _, thread := range l.partition.cohorts[cohort] {
		threads = append(threads, int(thread))
	}
	return threads
}

func (who *member) selfOf(thread uint16) protocol.Self {
	self := who.self
	self.Thread = int(thread)
	return self
}

// coordinate returns one of the three that an index has in a box, of which x runs fastest.
func coordinate(index int, box [3]int, dimension int) int {
	for _, size := range box[:dimension] {
		index /= size
	}
	return index % box[dimension]
}

// special reads a register that says where a thread runs. The engines number the blocks cluster by cluster.
func (m *machine) special(s *strand, register lower.Special) value {
	if register.DiffersByThread() {
		return m.each(len(s.threads), func(lane int) scalar { return known(m.ofThread(int(s.threads[lane]), register)) })
	}
	if register == lower.Clock {
		return uniform(known(m.laps.readClock()))
	}
	return uniform(known(m.ofBlock(register)))
}

func (who *member) ofThread(thread int, register lower.Special) uint64 {
	own := uint32(1) << (thread % warpSize)
	switch register {
	case lower.LaneID:
		return uint64(thread % warpSize)
	case lower.WarpID:
		return uint64(thread / warpSize)
	case lower.LanesEqual:
		return uint64(own)
	case lower.LanesBelow:
		return uint64(own - 1)
	case lower.LanesUpTo:
		return uint64(own | (own - 1))
	case lower.LanesAbove:
		return uint64(^(own | (own - 1)))
	case lower.LanesFrom:
		return uint64(^(own - 1))
	default:
		return uint64(coordinate(thread, who.Block, int(register-lower.ThreadID)))
	}
}

func (who *member) ofBlock(register lower.Special) uint64 {
	switch register {
	case lower.RankInCluster:
		return uint64(who.self.ClusterRank())
	case lower.BlocksInCluster:
		return uint64(who.self.Cluster)
	case lower.DynamicShared:
		return uint64(who.Shared)
	case lower.TotalShared:
		return uint64(who.Shared + who.kernel.StaticShared)
	case lower.WorkspaceHigh:
		return who.workspace() >> 32
	case lower.WorkspaceLow:
		return uint64(uint32(who.workspace()))
	default:
	}
	var clusters [3]int
	for i := range clusters {
		clusters[i] = who.Grid[i] / who.Cluster[i]
	}
	d := int(register % 3)
	cluster, within := coordinate(who.self.Block/who.self.Cluster, clusters, d), coordinate(who.self.ClusterRank(), who.Cluster, d)
	return uint64([...]int{
		lower.BlockSize / 3: who.Block[d], lower.BlockID / 3: cluster*who.Cluster[d] + within, lower.GridSize / 3: who.Grid[d],
		lower.ClusterID / 3: cluster, lower.ClustersInGrid / 3: clusters[d], lower.BlockInCluster / 3: within, lower.ClusterSize / 3: who.Cluster[d],
	}[register/3])
}

// workspace returns the address of the bytes that grid.sync() counts in (X10). Kernels on different streams may overlap,
// so each stream has its own.
func (who *member) workspace() uint64 {
	if !who.cooperative {
		return 0
	}
	return who.kernel.device.workspace.Address(who.self.PE) + 8*(uint64(who.stream)%workspaces)
}
