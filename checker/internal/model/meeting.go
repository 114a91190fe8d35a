package model

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
)

// meeting is a barrier that some threads have arrived at (K3, K5). Those that wait for it to fill are parked.
type meeting struct {
	machine.Venue
	// quorum is how many arrivals fill it, unless threads that return lower that.
	quorum  int64
	arrived int64 `key:"derived"`
	// passers counts the arrivals that did not wait, and view is what they knew.
	passers int64
	view    view
	// steps lists the arrivals at a barrier that not all need come to, for an Effect.
	steps []int32 `key:"derived"`
}

func (s *State) venueOf(t *thread) machine.Venue {
	if t.block == none {
		return t.node.Op.Venue(none, none)
	}
	return t.node.Op.Venue(t.block, s.blocks[t.block].kernel)
}

// findMeeting returns where a meeting is, or belongs, in the sorted list.
func (s *State) findMeeting(at machine.Venue) (index int, found bool) {
	return sort.Find(len(s.meetings), func(i int) int {
		m := &s.meetings[i]
		return cmp.Or(cmp.Compare(at.Owner, m.Owner), cmp.Compare(at.Among, m.Among), cmp.Compare(at.ID, m.ID), cmp.Compare(at.Lanes, m.Lanes))
	})
}

// attend counts some arrivals in.
func (s *State) attend(at machine.Venue, quorum, arrivals int64) *meeting {
	i, found := s.findMeeting(at)
	if !found {
		s.meetings = slices.Insert(s.meetings, i, meeting{Venue: at, quorum: quorum})
	}
	s.meetings[i].arrived += arrivals
	return &s.meetings[i]
}

// Arrivals returns how many threads have arrived at a meeting.
func (s *State) Arrivals(at machine.Venue) int64 {
	if i, found := s.findMeeting(at); found {
		return s.meetings[i].arrived
	}
	return 0
}

// candidates returns the range of the threads that may come to a meeting. A cooperative kernel's are consecutive.
func (s *State) candidates(at machine.Venue) (first, end int32) {
	switch at.Among {
	case ops.WholeBlock, ops.SomeOfBlock, ops.Warpgroup:
		return s.threadsOf(&s.blocks[at.Owner])
	case ops.Warp:
		b := &s.blocks[at.Owner]
		first, end = s.threadsOf(b)
		warp := int32(s.kernels[b.kernel].launch.Warp)
		first += int32(at.Warp()) * warp
		return first, min(end, first+warp)
	case ops.WholeGrid:
		first, end = int32(len(s.threads)), 0
		for _, b := range s.blocksOf(&s.kernels[at.Owner]) {
			if from, to := s.threadsOf(&b); b.running > 0 {
				first, end = min(first, from), max(end, to)
			}
		}
		return first, end
	case ops.Team:
	}
	return 0, int32(len(s.threads))
}

func (s *State) waitsAt(t *thread, at machine.Venue) bool { return t.parked && s.venueOf(t) == at }

func (s *State) checkMeeting(t *thread) *Violation {
	op, at := &t.node.Op, s.venueOf(t)
	i, found := s.findMeeting(at)
	if !found || op.Among == ops.Warp {
		return nil
	}
	if m := &s.meetings[i]; m.quorum != op.Second {
		v := misuse("K5", fmt.Sprintf("%s: barrier %d is counting to %d, not %d", op.Kind, op.Value, m.quorum, op.Second))
		if len(m.steps) > 0 {
			v.Other = int(m.steps[0])
		}
		return v
	}
	for i := 0; i < len(s.threads) && op.Among == ops.Team; i++ {
		if other := &s.threads[i]; other.name.PE == t.name.PE && s.waitsAt(other, at) {
			v := misuse("K3", fmt.Sprintf("%s: two threads of pe%d are in the same meeting", op.Kind, t.name.PE))
			v.Other = int(other.last)
			return v
		}
	}
	return nil
}

func (s *State) arrive(i, _ int32) {
	t := &s.threads[i]
	op, at := &t.node.Op, s.venueOf(t)
	m := s.attend(at, op.Second, 1)
	if op.Among == ops.Team {
		t.view = s.flush(t.view, t.name.PE) // P1
	}
	if t.parked = op.Waits; !op.Waits {
		m.passers, m.view = m.passers+1, m.view.join(t.view)
	}
	if s.effect != nil && (op.Among == ops.SomeOfBlock || op.Among == ops.Warpgroup) {
		s.because(m.steps...)
		m.steps = append(slices.Clip(m.steps), s.clock)
	}
	s.endIfFull(at)
	if !op.Waits {
		s.goOn(i, 0)
	}
}

// endIfFull lets those that wait at a full meeting go on, each with the views of all that arrived.
func (s *State) endIfFull(at machine.Venue) {
	index, found := s.findMeeting(at)
	if !found {
		return
	}
	quorum, known := s.meetings[index].quorum, s.meetings[index].view
	if at.Among == ops.WholeBlock {
		quorum = int64(s.blocks[at.Owner].running)
	} else if at.Among == ops.Warp {
		quorum = s.lanesLeft(at)
	}
	if s.meetings[index].arrived < quorum {
		return
	}
	s.meetings = slices.Delete(s.meetings, index, index+1)
	first, end := s.candidates(at)
	if at.Among == ops.WholeBlock || at.Among == ops.Warp {
		s.becauseReturned(first, end)
	}
	var room [16]int32
	woken := room[:0]
	for i := first; i < end; i++ {
		if t := &s.threads[i]; s.waitsAt(t, at) {
			woken, known, t.parked = append(woken, i), known.join(t.view), false
			s.because(t.last)
		}
	}
	if at.Among == ops.Warp {
		s.endWarpMeeting(first, woken, known)
	} else if at.Among == ops.Warpgroup {
		s.endWarpgroupMeeting(woken)
	} else {
		s.endMeeting(woken, known)
	}
}

// endMeeting lets the members go on with a view. Those that gather get each other's contributions.
func (s *State) endMeeting(members []int32, known view) {
	var contributions []int64
	for _, i := range members {
		if t := &s.threads[i]; t.node.Op.Gathers {
			contributions = append(contributions, int64(t.name.Thread), t.node.Op.Fill)
		}
	}
	list := machine.NewList(contributions)
	for _, i := range members {
		t := &s.threads[i]
		if t.view = known; t.node.Op.Gathers {
			s.resume(i, t.node.NextList(list))
		} else {
			s.resume(i, t.node.Next(0))
		}
	}
}

// endMeetingsOf ends the meetings of a block that waited only for a thread which has now returned.
func (s *State) endMeetingsOf(block int32) {
	var room [4]machine.Venue
	venues := room[:0]
	for i, _ := s.findMeeting(machine.Venue{Owner: block}); i < len(s.meetings) && s.meetings[i].Owner == block; i++ {
		if m := &s.meetings[i]; m.Among == ops.WholeBlock || m.Among == ops.Warp {
			venues = append(venues, m.Venue)
		}
	}
	for _, at := range venues {
		s.endIfFull(at)
	}
}

// lanesLeft counts the lanes of a meeting in a warp that exist and have not returned (W1).
func (s *State) lanesLeft(at machine.Venue) (lanes int64) {
	first, end := s.candidates(at)
	for i := first; i < end; i++ {
		lanes += int64(bit(at.Lanes>>(i-first)&1 != 0 && !s.threads[i].returned, 0))
	}
	return lanes
}

// endWarpMeeting gives each member its result. first is the warp's lane 0.
func (s *State) endWarpMeeting(first int32, members []int32, known view) {
	var room [machine.MaxLanes]*machine.Op
	byLane := room[:members[len(members)-1]-first+1]
	for _, i := range members {
		byLane[i-first] = &s.threads[i].node.Op
	}
	var result machine.List
	for n, i := range members {
		t := &s.threads[i]
		if !t.node.Op.Opaque {
			t.view = known
		}
		if n == 0 || t.node.Op.Result == ops.Number { // the others give all the same
			result = machine.NewList(t.node.Op.WarpResult(byLane))
		}
		s.resume(i, t.node.NextList(result))
	}
}

// absentees returns the threads that might yet come to a thread's meeting.
func (s *State) absentees(t *thread) (absent []Actor) {
	at, team := s.venueOf(t), t.node.Op.Team
	first, end := s.candidates(at)
	present := map[int32]bool{}
	for i := first; i < end && team != nil; i++ {
		if other := &s.threads[i]; s.waitsAt(other, at) {
			present[other.name.PE] = true
		}
	}
	for i := first; i < end; i++ {
		other := &s.threads[i]
		invited := at.Among != ops.Warp || at.Lanes>>(i-first)&1 != 0
		if invited && !other.returned && !s.waitsAt(other, at) && (team == nil || !present[other.name.PE] && slices.Contains(team.Ranks, other.name.PE)) {
			absent = append(absent, Actor{ThreadAgent, i})
		}
	}
	return absent
}
