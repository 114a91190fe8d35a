package run

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
)

// This file has the meetings of a block: bar.sync and its kin (X7), and those round a _block call (X11).

const barrierIDs = 16

// arrival is what a cohort brings to a meeting of its block.
type arrival struct {
	// venue is the barrier's number, or stands for a call with its arguments.
	venue   int64
	threads int64
	// yes and maybe count the predicates that are true, and opaque.
	yes, maybe int64
	// decision stands for how the threads decide to leave a wait of the whole block, if this is one.
	decision int64
}

func (m *machine) numberOf(a arrival) int64 {
	return m.table.Number(appendNumbers(nil, a.venue, a.threads, a.yes, a.maybe, a.decision))
}

// total sums up the arrivals at a meeting, and says in what they are like the cohort's own.
func (m *machine) total(result protocol.Result) (sum arrival, sameVenue, sameDecision bool) {
	sameVenue, sameDecision = true, true
	for i := 1; i < len(result.Values); i += 2 {
		code := reader(m.table.Bytes(result.Values[i]))
		a := arrival{code.signed(), code.signed(), code.signed(), code.signed(), code.signed()}
		if i == 1 {
			sum.venue, sum.decision = a.venue, a.decision
		}
		sameVenue, sameDecision = sameVenue && a.venue == sum.venue, sameDecision && a.decision == sum.decision
		sum.threads, sum.yes, sum.maybe = sum.threads+a.threads, sum.yes+a.yes, sum.maybe+a.maybe
	}
	return sum, sameVenue, sameDecision
}

func reduces(in *lower.Instruction) bool { return len(in.Dests) > 0 }

func (m *machine) barrier(s *strand, in *lower.Instruction) {
	id, has := m.same(s, m.read(s, in.Sources[0]), "the number")
	if !has {
		return
	}
	count, has := m.same(s, m.read(s, in.Sources[1]), "the count")
	id, count = uint64(uint32(id)), uint64(uint32(count))
	switch {
	case !has || !m.together(s):
		return
	case id >= barrierIDs:
		m.fail(s, protocol.Misuse, "there is no barrier %d: a block has %d (X9)", id, barrierIDs)
		return
	case count > uint64(m.self.Threads) || count == 0 && in.Mode == lower.Arrive:
		m.fail(s, protocol.Misuse, "a barrier's count of %d is outside 1 to %d, the block's size (K5)", count, m.self.Threads)
		return
	}
	a := arrival{venue: int64(id), threads: int64(len(s.threads))}
	if reduces(in) {
		predicates := m.read(s, in.Sources[2])
		for lane := range s.threads {
			p := predicates.at(lane).cut(1)
			a.yes, a.maybe = a.yes+int64(p.bits), a.maybe+int64(p.opaque)
		}
		if m.bundled && predicates.column != nil { // a proof has to see each thread's
			a.decision = m.table.Number(append(appendColumn(nil, predicates.column.scalars), 1))
		}
	}
	if in.Mode != lower.Arrive {
		m.log.clear()
	}
	if count > 0 {
		m.namedBarrier(s, in, a, int(count))
		return
	}
	switch relays := m.relays(in); {
	case relays && !m.decideOnRelay(s, in, &a):
	case !relays && m.votesApart(in):
		if a.decision = votingApart; !m.skipsVote(s, in, in.Sources[2]) {
			m.gather(s, a)
		}
	case relays || reduces(in) || m.kernel.code.NumbersBarriers || m.alsoHasCount(a.venue):
		m.gather(s, a)
	default:
		m.pause(s, request{kind: ops.BlockSync})
	}
}

// alsoHasCount reports whether a barrier at which the whole block meets is at other times used by only some of it.
func (m *machine) alsoHasCount(id int64) bool {
	use := &m.facts.barriers[id]
	return use.Varies || use.Count != 0 && use.Count != m.self.Threads
}

// gather has the cohort meet its block. A GPU has one barrier for each number, with or without a count. So if it has both uses,
// the cohort first arrives at the named one with the whole block's count, and the engines see if the two can overlap (K5).
func (m *machine) gather(s *strand, a arrival) {
	meeting := request{kind: ops.BlockGather, second: m.numberOf(a)}
	if !m.alsoHasCount(a.venue) {
		m.pause(s, meeting)
		return
	}
	cohorts := 0
	for thread, class := range m.facts.class {
		cohorts += int(truth(class == thread).bits)
	}
	// Counts that differ in threads must differ for the engines too.
	if cohorts < m.self.Threads && (m.facts.barriers[a.venue].Varies || m.partition.counts[a.venue] == cohorts) {
		m.revise(s, revision{Alone: everyThread()})
		return
	}
	m.pause(s, request{kind: ops.NamedArrive, value: a.venue, second: int64(cohorts)}, meeting)
}

// namedBarrier counts cohorts in place of threads. That is the same if every passage has the same threads and they all
// wait, or if each is a cohort by itself.
func (m *machine) namedBarrier(s *strand, in *lower.Instruction, a arrival, count int) {
	use := barrierUse{Count: count, Threads: setOf(s.threads), Varies: in.Mode == lower.Arrive}
	seen := m.facts.barriers[a.venue]
	if seen.with(use) != seen {
		m.revise(s, revision{Barrier: &namedUse{int(a.venue), use}})
		return
	}
	r := request{kind: ops.NamedSync, value: a.venue, second: int64(count)}
	if !seen.Varies {
		r.second = int64(m.partition.counts[a.venue])
	}
	if in.Mode == lower.Arrive {
		r.kind = ops.NamedArrive
	} else if reduces(in) {
		r.kind, r.values = ops.NamedGather, []int64{m.numberOf(a)}
	}
	m.pause(s, r)
}

func (m *machine) leaveBarrier(s *strand, in *lower.Instruction, result protocol.Result) {
	sum, sameVenue, sameDecision := m.total(result)
	switch {
	case !sameVenue: // each waits for the others at a barrier of its own
		m.hang(s)
		return
	case sum.threads > 0 && sum.threads < int64(m.self.Threads) && uint32(m.read(s, in.Sources[1]).at(0).bits) == 0 && m.alsoHasCount(sum.venue):
		m.fail(s, protocol.Unknown, "barrier %d is used with a count and without one, which is not modelled once a thread has returned (X12)", sum.venue)
		return
	case m.relays(in) && (!sameDecision || sum.threads != int64(m.self.Threads)):
		m.refuseRelay(s, in.Relays)
		return
	case m.votesApart(in) && !sameDecision:
		m.refuseVote(s, in)
		return
	case reduces(in):
		s.write(in.Dests[0], uniform(reduction(in.Mode, sum).cut(in.Dests[0].Bits)))
	}
	m.goOn(s)
}

func reduction(mode lower.Mode, of arrival) scalar {
	switch {
	case mode == lower.Any && of.yes > 0:
		return known(1)
	case mode == lower.All && of.yes+of.maybe < of.threads:
		return known(0)
	case of.maybe > 0:
		return unknown
	case mode == lower.Count:
		return known(uint64(of.yes))
	}
	return truth(mode == lower.All)
}

// setLeadersApart reports whether the threads of a strand that act for their groups are cohorts by themselves.
func (m *machine) setLeadersApart(s *strand, group lower.Group) bool {
	var leaders []uint16
	for _, thread := range s.threads {
		if m.leads(thread, group) && len(m.threads) > 1 {
			leaders = append(leaders, thread)
		}
	}
	if leaders != nil {
		m.revise(s, revision{Alone: setOf(leaders)})
	}
	return leaders == nil
}

func (m *machine) meetForCall(s *strand, in *lower.Instruction) {
	if !m.setLeadersApart(s, in.Group) || !m.together(s) {
		return
	}
	call := m.brought(s, in)
	if call.column != nil {
		m.refuseCall(s, in)
		return
	}
	m.log.clear()
	m.pause(s, request{kind: ops.BlockGather, second: m.numberOf(arrival{venue: -1 - int64(call.bits), threads: int64(len(s.threads))})})
}

func (m *machine) leaveCallMeeting(s *strand, in *lower.Instruction, result protocol.Result) {
	if sum, sameVenue, _ := m.total(result); !sameVenue || sum.threads != int64(m.self.Threads) {
		m.refuseCall(s, in)
		return
	}
	m.goOn(s)
}

func (m *machine) refuseCall(s *strand, in *lower.Instruction) {
	group := "block"
	if in.Group == lower.Warp {
		group = "warp"
	}
	m.fail(s, protocol.Misuse, "%s: every thread of the %s must make this call, with the same arguments (X11)",
		names.Readable(m.kernel.code.Externals[in.Target]), group)
}
