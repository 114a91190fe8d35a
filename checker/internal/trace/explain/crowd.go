package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file cuts a spec's trace of many threads down to those that matter: the threads of the violation, those that pass
// it on from the one to the other, and those whose writes they read. Most of the rest only come to a barrier.

const (
	// fewThreads is the most that are no crowd.
	fewThreads = 8
	// Of a chain of causes longer than twice chainEnd, only that many at each end are shown.
	chainEnd = 8
)

func (t *teller) hasCrowd() bool {
	threads := map[model.Actor]bool{}
	for i := 0; i < len(t.Events) && len(threads) <= fewThreads; i++ {
		if actor := t.Events[i].Actor; actor.Kind == model.ThreadAgent {
			threads[actor] = true
		}
	}
	return len(threads) > fewThreads
}

// previousSteps has, for each event, the one before it of the same actor, or -1.
func (t *teller) previousSteps() []int32 {
	previous, latest := make([]int32, len(t.Events)), map[model.Actor]int32{}
	for i := range t.Events {
		actor := t.Events[i].Actor
		previous[i], latest[actor] = latest[actor]-1, int32(i+1)
	}
	return previous
}

// cutCrowd picks the events to show, given those that the explanation is about.
func (t *teller) cutCrowd(key []int) []bool {
	previous := t.previousSteps()
	key = append(slices.Clip(key), t.chainFrom(t.Violation.Other)...)
	lanes := map[model.Actor]bool{}
	for _, event := range key {
		if event >= 0 {
			lanes[t.Events[t.Issue(event)].Actor] = true
		}
	}
	return t.nearestBy(rowsOfLongRun, key, func(event int) []int32 {
		bearing := []int32{previous[event]}
		// The values in a buffer have no bearing on a race.
		if node := t.Events[event].Node; node == nil || node.Op.Family == ops.Meeting || node.Op.Family == ops.Access && t.Violation.Verdict == protocol.Race {
			return bearing
		}
		for _, cause := range t.Causes(event)[min(1, len(t.Causes(event))):] {
			if thread := t.Events[t.Issue(int(cause))].Actor; lanes[thread] || len(lanes) < fewThreads {
				bearing, lanes[thread] = append(bearing, cause), true
			}
		}
		return bearing
	})
}

// chainFrom returns the shortest chain of causes from an event to the last one, if there is any. It leaves out the arrivals that
// only happen to be the last at a barrier.
func (t *teller) chainFrom(first int) (chain []int) {
	if first < 0 {
		return nil
	}
	length, via := make([]int32, len(t.Events)), make([]int32, len(t.Events))
	length[first] = 1
	for event := first + 1; event < len(t.Events); event++ {
		for _, cause := range t.Causes(event) {
			if length[cause] > 0 && (length[event] == 0 || length[cause]+1 < length[event]) {
				length[event], via[event] = length[cause]+1, cause
			}
		}
	}
	for event := t.last(); length[event] > 1; event = int(via[event]) {
		if node := t.Events[event].Node; node == nil || node.Op.Family != ops.Meeting {
			chain = append(chain, event)
		}
	}
	if len(chain) > 2*chainEnd {
		chain = slices.Delete(chain, chainEnd, len(chain)-chainEnd)
	}
	return chain
}
