package run

import (
	"math/bits"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/ptx/lower"
)

// This file has the instructions in which the lanes of a warp meet (X7). Where they are all in one cohort that takes no
// step. Otherwise each cohort is within the mask, and they meet as the threads of a warp do in a spec.

const warpSize = 32

func lowest(mask uint32) int { return bits.TrailingZeros32(mask) }

// lanesIn returns those that a warp has. The last of a block may be short.
func (who *member) lanesIn(warp uint16) uint32 {
	return 1<<min(who.self.Threads-int(warp)*warpSize, warpSize) - 1
}

// gathering is what the lanes of one warp have brought to a meeting.
type gathering struct {
	present uint32
	brought [warpSize]scalar
}

// brought returns what each lane brings.
func (m *machine) brought(s *strand, in *lower.Instruction) value {
	switch {
	case in.Mode == lower.EnterCall || in.Mode == lower.LeaveCall:
		sources := m.readAll(s, in.Sources[1:])
		return m.each(lanesOf(s, sources...), func(lane int) scalar { return m.callOf(in, sources, lane) })
	case len(in.Sources) > 1:
		return m.read(s, in.Sources[1])
	}
	return value{}
}

func (m *machine) meet(s *strand, in *lower.Instruction) {
	if in.Group == lower.Block {
		m.meetForCall(s, in)
		return
	}
	masks := m.read(s, in.Sources[0])
	if !m.isKnown(s, masks, "the mask") || in.Mode == lower.EnterCall && !m.setLeadersApart(s, in.Group) {
		return
	}
	if m.bundled {
		m.meetAsBundle(s, in, masks)
		return
	}
	own, here := setOf(m.threads), setOf(s.threads)
	var running threadSet
	for _, other := range m.strands {
		for warp, lanes := range setOf(other.threads) {
			running[warp] |= lanes
		}
	}
	waits := false
	for lane, thread := range s.threads {
		warp, mask := thread/warpSize, uint32(masks.at(lane).bits)
		if mask>>(thread%warpSize)&1 == 0 {
			m.misuse(s, lane, "is not in its own mask (W2)")
			return
		}
		if mask &= m.lanesIn(warp); mask&^own[warp] != 0 {
			m.meetOtherCohorts(s, in, masks, warp, mask)
			return
		}
		waits = waits || mask&running[warp]&^here[warp] != 0
		if masks.column != nil && !m.agreeOnMask(s, masks, lane, mask&here[warp]) {
			m.alone(s)
			return
		}
	}
	if s.waiting = waits; !waits {
		m.meetWithin(s, in, masks, here)
	}
}

// agreeOnMask reports whether the lanes that one names have its mask too.
func (m *machine) agreeOnMask(s *strand, masks value, lane int, named uint32) bool {
	first := s.threads[lane] / warpSize * warpSize
	for ; named != 0; named &= named - 1 {
		if other, _ := slices.BinarySearch(s.threads, first+uint16(lowest(named))); masks.at(other) != masks.at(lane) {
			return false
		}
	}
	return true
}

func (m *machine) meetWithin(s *strand, in *lower.Instruction, masks value, here threadSet) {
	brought := m.brought(s, in)
	gatherings := make([]gathering, s.threads[len(s.threads)-1]/warpSize+1)
	for lane, thread := range s.threads {
		gatherings[thread/warpSize].brought[thread%warpSize] = brought.at(lane)
	}
	if len(m.threads) > 1 && m.passesViews(in) {
		m.logMeeting(s, m.each(len(s.threads), func(lane int) scalar {
			return known(masks.at(lane).bits & uint64(here[s.threads[lane]/warpSize]))
		}))
	}
	m.giveOutcomes(s, in, func(lane int) *gathering {
		warp := s.threads[lane] / warpSize
		gatherings[warp].present = uint32(masks.at(lane).bits) & here[warp]
		return &gatherings[warp]
	})
}

func (m *machine) passesViews(in *lower.Instruction) bool {
	return m.memory != protocol.PTX || in.Mode == lower.Sync || in.Mode == lower.EnterCall || in.Mode == lower.LeaveCall
}

// meetOtherCohorts is for a strand of which some thread in a warp has a mask that reaches outside the cohort.
func (m *machine) meetOtherCohorts(s *strand, in *lower.Instruction, masks value, warp uint16, mask uint32) {
	var named []uint16
	var cohorts []int64
	for ; mask != 0; mask &= mask - 1 {
		thread := warp*warpSize + uint16(lowest(mask))
		named, cohorts = append(named, thread), append(cohorts, int64(m.partition.cohortOf[thread]%warpSize))
	}
	// The mask has to be whole cohorts, or the engines would take it for another that has other lanes of the same ones.
	isLeftOut := func(thread uint16) bool { return !slices.Contains(named, thread) }
	for i, thread := range named {
		if slices.Index(cohorts, cohorts[i]) == i && slices.ContainsFunc(m.partition.cohorts[m.partition.cohortOf[thread]], isLeftOut) {
			m.splitByMasks(s, masks)
			return
		}
	}
	if !m.together(s) {
		return
	}
	if masks.column != nil {
		m.alone(s)
		return
	}
	if in.Retries != nil && m.skipsVote(s, in, in.Sources[1]) {
		return
	}
	slices.Sort(cohorts)
	meeting := request{kind: ops.WarpSync, values: slices.Compact(cohorts)}
	if m.passesViews(in) {
		m.log.clear()
	}
	if in.Mode == lower.Sync {
		m.pause(s, meeting)
		return
	}
	brought, scalars := m.brought(s, in), make([]scalar, len(s.threads))
	for lane := range scalars {
		scalars[lane] = brought.at(lane)
	}
	code := appendColumn(appendNumbers(nil, int64(in.Mode), int64(truth(m.votesApart(in)).bits), int64(setOf(s.threads)[warp])), scalars)
	gather := request{kind: ops.WarpGather, values: meeting.values, value: m.table.Number(code)}
	if m.passesViews(in) && m.memory == protocol.PTX {
		m.pause(s, meeting, gather)
	} else {
		m.pause(s, gather)
	}
}

// splitByMasks sets apart the lanes of each mask that reaches outside the cohort.
func (m *machine) splitByMasks(s *strand, masks value) {
	own := setOf(m.threads)
	var sets []threadSet
	for lane, thread := range s.threads {
		warp := thread / warpSize
		var set threadSet
		if set[warp] = uint32(masks.at(lane).bits) & m.lanesIn(warp); set[warp]&^own[warp] != 0 && !slices.Contains(sets, set) {
			sets = append(sets, set)
		}
	}
	m.revise(s, revision{Splits: sets})
}

func (m *machine) leaveMeeting(s *strand, in *lower.Instruction, result protocol.Result) {
	if in.Group == lower.Block {
		m.leaveCallMeeting(s, in, result)
		return
	}
	var all gathering
	for i := 1; i < len(result.Values); i += 2 {
		code := reader(m.table.Bytes(result.Values[i]))
		if lower.Mode(code.signed()) != in.Mode { // these are different meetings, each of which waits for the other's lanes
			m.hang(s)
			return
		}
		if code.signed() == 0 && m.votesApart(in) {
			m.refuseVote(s, in)
			return
		}
		lanes := uint32(code.signed())
		all.present |= lanes
		for _, brought := range readColumn(nil, code) {
			all.brought[lowest(lanes)%warpSize], lanes = brought, lanes&(lanes-1)
		}
	}
	m.giveOutcomes(s, in, func(int) *gathering { return &all })
}

// giveOutcomes ends a meeting.
func (m *machine) giveOutcomes(s *strand, in *lower.Instruction, of func(lane int) *gathering) {
	if in.Mode == lower.EnterCall || in.Mode == lower.LeaveCall {
		for lane, thread := range s.threads {
			g := of(lane)
			if g.present != m.lanesIn(thread/warpSize) || g.brought[0] != g.brought[thread%warpSize] {
				m.refuseCall(s, in)
				return
			}
		}
	}
	sources, outcomes := m.readAll(s, in.Sources), make([]value, len(in.Dests))
	for i, dest := range in.Dests {
		if dest.Register == lower.None {
			continue
		}
		outcomes[i] = m.each(len(s.threads), func(lane int) scalar {
			g, own := of(lane), int(s.threads[lane]%warpSize)
			if in.Mode >= lower.ShuffleUp && in.Mode <= lower.ShuffleIndex {
				return g.shuffle(in.Mode, own, sources[2].at(lane), sources[3].at(lane))[i].cut(dest.Bits)
			}
			return g.outcome(in, i, own).cut(dest.Bits)
		})
	}
	for i, dest := range in.Dests {
		s.write(dest, outcomes[i])
	}
	m.goOn(s)
}
