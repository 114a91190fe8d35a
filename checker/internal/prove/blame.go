package prove

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// The reasons that are given in more than one place.
const (
	dependsOnValue    = "what the thread does next depends on which value it reads"
	tooManyValues     = "it may read too many different values to follow"
	unorderedAccesses = "two accesses to a buffer are not sure to be ordered"
)

// poll is a load that a thread may have made.
type poll struct {
	at   machine.Thread
	cell *record.Cell
}

// pollsKept is how many of a thread's latest loads a gap may blame.
const pollsKept = 3

func (p *pass) notePoll(t *threadClaims, latest poll) {
	t.polled = slices.DeleteFunc(t.polled, func(other poll) bool { return other.cell == latest.cell })
	if len(t.polled) == pollsKept {
		t.polled = slices.Delete(t.polled, 0, 1)
	}
	t.polled = append(t.polled, latest)
}

// These follow dependsOnValue, and say more.
const (
	mayFail     = ": it may fail"
	afterUpdate = ": that of a read-modify-write"
	afterChoice = ": that of a choose"
)

// deviates reports that the thread may not do the operation in hand. other is a state that it may be in instead, or nil.
func (p *pass) deviates(t *threadClaims, other *vertex) {
	at, reason := p.here(), dependsOnValue
	if len(t.polled) > 0 {
		at = t.polled[len(t.polled)-1].at
	}
	switch op := at.Op(); {
	case other != nil && other.op.Failure != nil && other.op.Failure.Verdict != protocol.Unknown:
		reason += fmt.Sprintf("%s at line %d", mayFail, other.state.Site().Line)
	case len(t.polled) == 0 && len(t.choices) > 0:
		reason += afterChoice
	case op.Updates():
		reason += afterUpdate
	}
	if line := p.here().Site().Line; other != nil && other.op.Failure == nil && line > 0 {
		reason += fmt.Sprintf(" (the runs part at line %d)", line)
	}
	p.failPoll(t, at, reason)
}

func (p *pass) mayHang(t *threadClaims, v *vertex) {
	if v.op.Cell == nil {
		p.failPoll(t, v.state, "the loop is not sure to end")
		return
	}
	p.failPoll(t, v.state, "the wait on "+v.op.Cell.Span().Name()+" is not sure to end")
}

// failPoll suspects the thread of being late, and the last writes to what it polled.
func (p *pass) failPoll(t *threadClaims, at machine.Thread, reason string) {
	var late []record.Time
	for _, polled := range slices.Backward(t.polled) {
		late = append(late, p.lastWrites(polled.cell)...)
	}
	p.fail(gap{at: at, reason: reason, late: slices.Insert(late, min(1, len(late)), p.now)})
}

// lastWrites returns the times of up to two of a cell's latest past writes.
func (p *pass) lastWrites(c *record.Cell) (times []record.Time) {
	for _, set := range slices.Backward(c.Sets) {
		writes := []*record.Write{set}
		if set.AddGroup != nil {
			writes = append(writes, set.AddGroup.Adds...)
		}
		for _, w := range slices.Backward(writes) {
			if w.Chain != nil && w.Time < p.now {
				if times = append(times, w.Time); len(times) == 2 {
					return times
				}
			}
		}
	}
	return times
}
