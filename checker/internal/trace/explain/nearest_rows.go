package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

// This file picks the rows to show of a long run with compiled kernels or many threads.

const (
	// A run of up to mostRows is shown whole, which leaves a terminal room for its remarks. A longer one gets up to rowsOfLongRun.
	mostRows, rowsOfLongRun = 56, 40
	// A race is told by the blocks that the explanation cites, so it gets only bystandersOfRace rows of the others.
	bystandersOfRace = 6
)

type rowPicker struct {
	*teller
	chosen []bool
	count  int
	// transfers has the rows of the transfers that each row issues.
	transfers map[int32][]int
}

// pickKeys begins with the rows of the key events and of their launches. It returns those events, less any that is negative.
func (t *teller) pickKeys(limit int, key []int) (*rowPicker, []int) {
	p := &rowPicker{teller: t, chosen: make([]bool, len(t.Events)), transfers: map[int32][]int{}}
	for i := range t.Events {
		if t.Events[i].Actor.Kind == model.TransferAgent && int(t.rowOf[i]) == i {
			p.transfers[t.rowOf[t.Issue(i)]] = append(p.transfers[t.rowOf[t.Issue(i)]], i)
		}
	}
	if !t.Hangs() { // whatever else is left out, these are not
		key = slices.Concat([]int{t.last(), t.Violation.Other}, key)
	}
	key = slices.DeleteFunc(key, func(event int) bool { return event < 0 })
	for _, event := range key {
		p.pick(event, limit)
	}
	for _, event := range key {
		if agent := t.Events[event].Agent; agent.Device {
			p.pick(t.launches[kernelOf(agent)], limit)
		}
	}
	return p, key
}

// nearestBy picks the rows of the key events, and then those of some choice of their causes.
func (t *teller) nearestBy(limit int, key []int, causesOf func(event int) []int32) []bool {
	p, key := t.pickKeys(limit, key)
	for _, event := range t.causesByDistance(key, causesOf) {
		p.pick(event, limit)
	}
	return p.chosen
}

// nearestRows picks the rows of the key events, then those of their blocks that lead there, and then those of other blocks.
func (t *teller) nearestRows(limit int, key []int) []bool {
	p, key := t.pickKeys(limit, key)
	causes, cited := t.causesByDistance(key, t.Causes), map[model.Agent]bool{}
	for _, event := range key {
		cited[blockOf(t.Events[event].Agent)] = true
	}
	for _, event := range causes {
		if cited[blockOf(t.Events[event].Agent)] {
			p.pick(event, limit*2/3)
		}
	}
	if t.Violation.Verdict == protocol.Race {
		limit = min(limit, p.count+bystandersOfRace)
	}
	for _, event := range causes {
		p.pick(event, limit)
	}
	return p.chosen
}

// pick takes an event's row if there is room, and with it the issue or the first steps of its transfers.
func (p *rowPicker) pick(event, limit int) {
	first := p.rowOf[event]
	if first < 0 || p.chosen[first] || p.count >= limit {
		return
	}
	p.chosen[first] = true
	p.count++
	p.pick(p.Issue(event), limit+1)
	for _, step := range p.transfers[first][:min(len(p.transfers[first]), widestFanIn)] {
		p.pick(step, limit)
	}
}

// causesByDistance returns some events and what led to them, the most direct first. Of the many that arrive at a barrier it
// has a few, and it ignores a negative cause.
func (t *teller) causesByDistance(events []int, causesOf func(event int) []int32) []int {
	seen, queue := make([]bool, len(t.Events)), slices.Clone(events)
	for next := 0; next < len(queue); next++ {
		causes := causesOf(queue[next])
		for n, cause := range causes {
			if (n == 0 || n >= len(causes)-widestFanIn) && cause >= 0 && !seen[cause] {
				seen[cause], queue = true, append(queue, int(cause))
			}
		}
	}
	return queue
}
