package explain

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file tells how the phases of an mbarrier went, and why a wait passed too soon (A2, A3).

// barUse is a step on an mbarrier, and the phase that it found there.
type barUse struct {
	event int
	phase int64
	// ends is true if it began the next phase, and passes if it is a wait or a test that passed.
	ends, passes bool
}

// mbarrier returns an mbarrier's state as a trace holds it, or nil for nil.
func (t *teller) mbarrier(s *model.State, bar *machine.Mbarrier) *counterexamples.Mbarrier {
	if bar == nil {
		return nil
	}
	m := s.Mbarrier(bar)
	return &counterexamples.Mbarrier{
		Name: bar.Span().Name(), Block: t.blockWith(bar.Copy.In).String(), Count: m.Count, Phase: m.Phase, Pending: m.Pending, Owed: m.Balance,
		Bytes: isTensor(bar.Span()),
	}
}

// tally is what one phase of an mbarrier has had.
type tally struct {
	arrivals, announcements []int
	// expected adds up the tx of the announcements, and brought the cells of the copies.
	expected, brought int64
	// end is the event that ended the phase, or -1.
	end int
}

func (t *teller) tally(bar *machine.Mbarrier, phase int64) tally {
	sum := tally{end: -1}
	for _, use := range t.barUses[bar] {
		if use.phase != phase {
			continue
		}
		op := &t.Events[use.event].Node.Op
		if op.Act == ops.Arrives {
			sum.arrivals = append(sum.arrivals, use.event)
		}
		if op.IsCopy() {
			sum.brought += op.Pays()
		} else if op.Second > 0 {
			sum.expected, sum.announcements = sum.expected+op.Second, append(sum.announcements, use.event)
		}
		if use.ends {
			sum.end = use.event
		}
	}
	return sum
}

// threads returns the threads of some events, each once.
func (t *teller) threads(events []int) (threads []model.Agent) {
	seen := map[model.Agent]bool{}
	for _, event := range events {
		if thread := t.thread(event); !seen[thread] {
			seen[thread], threads = true, append(threads, thread)
		}
	}
	return threads
}

// lastPass returns the last wait or test on an mbarrier that passed, of the events that a filter accepts.
func (t *teller) lastPass(bar *machine.Mbarrier, accepts func(event int) bool) (barUse, bool) {
	for _, use := range slices.Backward(t.barUses[bar]) {
		if use.passes && accepts(use.event) {
			return use, true
		}
	}
	return barUse{}, false
}

// lastWait returns the wait that should have held an access back: its thread's last on an mbarrier, which may be nil,
// or else its last on any.
func (t *teller) lastWait(access int, bar *machine.Mbarrier) (wait barUse, found bool) {
	issue := t.Issue(access)
	own := func(event int) bool { return event < issue && t.Events[event].Actor == t.Events[issue].Actor }
	wait, found = t.lastPass(bar, own)
	for i := issue - 1; i >= 0 && !found; i-- {
		if own(i) && t.Events[i].Bar() != nil && t.Events[i].Node.Op.Act == ops.Watches {
			wait, found = t.lastPass(t.Events[i].Bar(), own)
		}
	}
	return wait, found
}

// paidBy returns the mbarrier of the copy that an event issues or is a step of, or nil.
func (t *teller) paidBy(event int) *machine.Mbarrier {
	if op := &t.Events[event].Node.Op; op.IsCopy() {
		return op.Bar
	}
	return nil
}

// explainLastWaits is for two accesses that nothing orders. It says why the waits before them did not, and reports
// whether it had anything to say.
func (t *teller) explainLastWaits(first, second int) bool {
	pairs, notes := [][2]int{{first, second}, {second, first}}, len(t.trace.Explanation)
	for _, pair := range pairs {
		// A wait that did not wait is the cause, whatever the other thread made of it.
		if wait, found := t.lastWait(pair[0], t.paidBy(pair[1])); found && !t.Past(pair[1])[wait.event] && t.explainRepeat(wait) {
			return true
		}
	}
	for _, pair := range pairs {
		t.explainLastWait(pair[0], pair[1])
	}
	return len(t.trace.Explanation) > notes
}

// explainLastWait says why the wait before an access did not hold it back until another step.
func (t *teller) explainLastWait(access, other int) {
	bar := t.paidBy(other)
	wait, found := t.lastWait(access, bar)
	if bar != nil && (!found || t.Events[wait.event].Bar() != bar) && bar.Copy.In == t.Events[access].Node.Place().Shared && !t.isCopy(access) {
		t.detail(nowhere, "%s pays %s, which %s has not waited for (C2).", capital(t.the(other)), bar.Span().Name(), t.who(access))
	}
	// A wait that the other step comes after was not meant to wait for it.
	if found && !t.Past(t.Issue(other))[wait.event] {
		t.explainPass(wait, other)
	}
}

// explainRepeat reports whether a wait passed in the same phase as its thread's last one there.
func (t *teller) explainRepeat(wait barUse) bool {
	e := &t.Events[wait.event]
	earlier, waited := t.lastPass(e.Bar(), func(event int) bool { return event < wait.event && t.Events[event].Actor == e.Actor })
	if !waited || earlier.phase != wait.phase {
		return false
	}
	t.markCause(wait.event)
	t.detail(t.at(wait.event), "%s passes in phase %d of %s, as its thread's last wait there did%s. To wait for the next phase takes the other parity (A3).",
		t.whose(wait.event), wait.phase, e.Bar().Span().Name(), t.cite(earlier.event))
	return true
}

// explainPass says how a wait came to pass without a step, or with -1, only how it came to pass.
func (t *teller) explainPass(wait barUse, without int) {
	bar, who := t.Events[wait.event].Bar(), t.whose(wait.event)
	if t.explainRepeat(wait) {
		return
	}
	if wait.phase == 0 {
		t.detail(t.at(wait.event), "%s passes at once: %s is in phase 0, where only parity 0 waits (A3).", who, bar.Span().Name())
		return
	}
	ended, cells := t.tally(bar, wait.phase-1), ""
	pays := without >= 0 && t.paidBy(without) == bar
	if pays && t.Past(t.Issue(without))[ended.end] && t.waitedSince(ended.end, without) {
		return // the copy belongs to a later phase
	}
	if ended.expected > 0 {
		cells = ", and " + count(int(ended.expected), unit(bar))
	}
	t.detail(t.at(wait.event), "%s passes because phase %d of %s has ended%s. That took %s, from %s%s.", who, wait.phase-1,
		bar.Span().Name(), t.cite(ended.end), count(int(t.State.Mbarrier(bar).Count), "arrival"), t.listAgents(t.threads(ended.arrivals)), cells)
	if pays {
		t.explainUnexpectedCopy(ended, &t.Events[without].Node.Op, t.the(without))
	} else if without >= 0 {
		t.explainMissingArrival(ended, t.Issue(without))
	}
}

// waitedSince reports whether a copy's thread waited on some mbarrier between an event and the copy's issue.
func (t *teller) waitedSince(event, step int) bool {
	wait, found := t.lastWait(step, nil)
	return found && wait.event > event
}

func (t *teller) explainUnexpectedCopy(ended tally, issue *machine.Op, name string) {
	announcing := slices.Concat(ended.arrivals, ended.announcements)
	last := announcing[len(announcing)-1]
	t.markCause(last)
	t.detail(t.at(last), "The phase ended without the %s of %s. Its tx must count every copy that belongs to it, by the time of its last arrival (A2).",
		count(int(issue.Pays()), unit(issue.Bar)), name)
}

// explainMissingArrival says why a phase did not wait for a thread's step.
func (t *teller) explainMissingArrival(ended tally, step int) {
	for _, arrival := range slices.Backward(ended.arrivals) {
		if t.thread(arrival) == t.thread(step) && arrival < step {
			t.markCause(arrival)
			t.detail(t.at(arrival), "%s comes before %s, and so says nothing of it (A4).", t.whose(arrival), t.the(step))
			return
		}
	}
	if !slices.Contains(t.threads(ended.arrivals), t.thread(step)) {
		t.detail(nowhere, "So it did not wait for %s. That takes an arrival after %s, and a count that includes it (A2).", t.who(step), t.the(step))
	}
}
