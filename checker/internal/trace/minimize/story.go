package minimize

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// swapRace puts the two accesses in the order that shows the harm. A transfer that was issued before the other access
// is still in flight at it. One that was not overwrites data before its reader has come.
func (z *minimizer) swapRace() {
	r := z.best
	if r.Violation.Verdict != protocol.Race || r.Violation.Other < 0 {
		return
	}
	first, second := r.Violation.Other, len(r.Events)-1
	past := r.Past(second)
	if past[first] {
		return
	}
	issuedBefore := func(transfer, access int) bool {
		return r.Events[transfer].Actor.Kind == model.TransferAgent && r.Past(access)[r.Issue(transfer)]
	}
	overtaken := issuedBefore(first, second) && (!issuedBefore(second, first) || r.Issue(first) < r.Issue(second))
	overwrites := !r.Violation.OtherWrites && !issuedBefore(second, first)
	if overtaken || overwrites {
		z.rearrange(r.postponing(func(i int) bool { return i == first }))
	}
}

// fewerSwitches lets each thread run for as long as it can, and lands a transfer only when no thread can run.
func (z *minimizer) fewerSwitches() {
	if !z.rearrange(z.best.constraints(false).story()) {
		z.rearrange(z.best.constraints(true).story())
	}
}

// constraints is the order that a run's events must keep.
type constraints struct {
	run     *Run
	waiting []int32 // how many events each still has to come after
	// Each event's followers are a linked list. Links count from 1.
	firstLink []int32
	links     []link
}

type link struct{ follower, next int32 }

func (c *constraints) add(before int32, after int) {
	c.links = append(c.links, link{int32(after), c.firstLink[before]})
	c.firstLink[before] = int32(len(c.links))
	c.waiting[after]++
}

// constraints keeps causes before their effects, and the order of the accesses to each cell, to each mbarrier and of the history.
// With cautious it also keeps the order of steps that seldom affect each other.
func (r *Run) constraints(cautious bool) *constraints {
	c := &constraints{run: r, waiting: make([]int32, len(r.Events)), firstLink: make([]int32, len(r.Events))}
	type accesses struct {
		write int32
		reads []int32
	}
	cells, chains := map[machine.Span]*accesses{}, map[chain]int32{}
	for i := range r.Events {
		e := &r.Events[i]
		for _, cause := range r.Causes(i) {
			c.add(cause, i)
		}
		if key := e.chain(); key == historyChain || cautious && key != noChain {
			if last, started := chains[key]; started {
				c.add(last, i)
			}
			chains[key] = int32(i)
		}
		word, writes := e.word()
		if word.Copy == nil {
			continue
		}
		cell := cells[word]
		if cell == nil {
			cell = &accesses{write: -1}
			cells[word] = cell
		}
		if cell.write >= 0 {
			c.add(cell.write, i)
		}
		if !writes {
			cell.reads = append(cell.reads, int32(i))
			continue
		}
		for _, read := range cell.reads {
			c.add(read, i)
		}
		cell.write, cell.reads = int32(i), cell.reads[:0]
	}
	return c
}

// word returns the cell of flags or the mbarrier that an event uses, if any, and whether it changes that.
func (e *Event) word() (word machine.Span, writes bool) {
	if e.Cell != nil {
		return e.Cell.Span(), e.Writes
	}
	if bar := e.Bar(); bar != nil {
		return bar.Span(), e.Node.Op.Act != ops.Watches
	}
	return word, false
}

// chain names a set of steps whose order on the clock can matter. Those of one rank's kernels go by its number.
type chain int32

const (
	noChain chain = -1 - iota
	historyChain
	fenceChain
)

func (e *Event) chain() chain {
	if e.Actor.Kind == model.BlockAgent {
		return chain(e.Agent.PE)
	}
	if e.Actor.Kind != model.ThreadAgent {
		return noChain
	}
	switch op := &e.Node.Op; {
	case op.Family == ops.History:
		return historyChain
	case op.Order == protocol.SC:
		return fenceChain
	case op.Family >= ops.Meeting: // and any family that comes later
		return chain(e.Agent.PE)
	}
	return noChain
}

// story returns the events in an order that meets the constraints. The violation and the finish stay at the end.
func (c *constraints) story() plan {
	events := c.run.Events
	end := len(events)
	if !c.run.Hangs() {
		end--
	}
	for end > 0 && events[end-1].afterFinish() {
		end--
	}
	var threads []int32   // a stack, so that a thread runs as soon as something lets it
	var transfers []int32 // ascending
	for i := range end {
		if c.waiting[i] == 0 {
			threads = append(threads, int32(i))
		}
	}
	slices.SortFunc(threads, func(a, b int32) int { return int(events[b].Agent.PE - events[a].Agent.PE) })
	p := make(plan, 0, len(events))
	for len(threads) > 0 || len(transfers) > 0 {
		var now int32
		if top := len(threads) - 1; top >= 0 {
			now, threads = threads[top], threads[:top]
		} else {
			now, transfers = transfers[0], transfers[1:]
		}
		p = append(p, item{event: now})
		own := int32(-1)
		for at := c.firstLink[now]; at > 0; at = c.links[at-1].next {
			next := c.links[at-1].follower
			switch c.waiting[next]--; {
			case c.waiting[next] > 0 || int(next) >= end:
			case events[next].Actor == events[now].Actor:
				own = next
			case events[next].Actor.Kind == model.TransferAgent:
				at, _ := slices.BinarySearch(transfers, next)
				transfers = slices.Insert(transfers, at, next)
			default:
				threads = append(threads, next)
			}
		}
		if own >= 0 {
			threads = append(threads, own)
		}
	}
	return c.run.where(p, func(i int) bool { return i >= end })
}
