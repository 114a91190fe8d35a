package explain

import (
	"fmt"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
)

// This file explains a copy that nothing has waited for (C1 to C3).

// isCopy reports whether an event is a step of a copy's agent.
func (t *teller) isCopy(event int) bool {
	return t.Events[event].Actor.Kind == model.TransferAgent && t.Events[event].Node.Op.IsCopy()
}

// explainCopyInFlight reports whether one access of a race is a copy's that the other follows without waiting for it.
func (t *teller) explainCopyInFlight(first, second int) bool {
	for _, pair := range [][2]int{{first, second}, {second, first}} {
		slow, access := pair[0], pair[1]
		if t.isCopy(slow) && t.Past(access)[t.Issue(slow)] && t.Issue(slow) < t.Issue(access) {
			return t.explainUnwaited(t.Issue(slow), t.Events[slow].Phase, access)
		}
	}
	return false
}

// explainUnwaited reports whether an access follows the issue of a copy, and no wait for one of the copy's phases.
func (t *teller) explainUnwaited(issue int, phase model.Phase, access int) bool {
	op, past := &t.Events[issue].Node.Op, t.Past(access)
	if op.Bar != nil {
		return t.explainUnpaid(issue, access, past)
	}
	waits := t.groupWaits(issue, phase, past)
	if waits.covered {
		return false
	}
	before, goal := t.lastWordOf(issue, access, past), "complete"
	if phase == model.ReadSource {
		goal = "read its source"
	}
	lack := fmt.Sprintf("Nothing waits for %s to %s before %s", t.the(issue), goal, t.another(issue, before))
	if waits.own { // the wait is there, and the detail says how to mend it
		t.note(t.unless(before, t.Issue(access)), "%s (C3).", lack)
	} else {
		t.note(t.unless(before, t.Issue(access)), "%s. That takes %s in %s (C3).", lack, waits.cure, t.who(issue))
	}
	if later := t.nextGroupWait(issue, before); later != nil && !waits.own {
		t.detail(place{at: t.locate(later)}, "%s has the %s, but only after that.", t.who(issue), t.call(later))
	}
	t.noteNearMiss(waits)
	return true
}

// lastWordOf returns the step by which word of a copy gets to an access: its issuer's last one before that.
func (t *teller) lastWordOf(issue, access int, past []bool) int {
	for i := t.Issue(access); i > issue; i-- {
		if e := &t.Events[i]; past[i] && e.Actor == t.Events[issue].Actor {
			if e.Node.Op.Family != ops.Copying {
				return i
			}
			break
		}
	}
	return t.Issue(access)
}

// another names an event's operation, and tells it from an earlier one at the same line.
func (t *teller) another(earlier, event int) string {
	if t.the(earlier) == t.the(event) {
		return "a later one from the same line" + t.cite(event)
	}
	return t.the(event)
}

// nextGroupWait returns the wait for a copy's kind of groups that its issuer comes to soon after a step, or nil.
func (t *teller) nextGroupWait(issue, step int) *machine.Node {
	const soon = 8
	if t.Events[step].Actor != t.Events[issue].Actor {
		return nil
	}
	for _, node := range lookAhead(t.State, t.Events[step].Node, soon) {
		if node.Op.Act == ops.Drains && node.Op.Groups == t.Events[issue].Node.Op.Groups {
			return node
		}
	}
	return nil
}

// groupWaits says how some events' waits for groups bear on one phase of a copy.
type groupWaits struct {
	covered bool
	// nearMiss is the wait that comes nearest, or -1, and why says how it falls short. own is true if it is the
	// issuer's, and for the copy's kind of groups.
	nearMiss int
	why      string
	own      bool
	// cure spells the calls that the issuer has yet to make.
	cure string
}

func (t *teller) noteNearMiss(waits groupWaits) {
	if miss := waits.nearMiss; miss >= 0 {
		t.markCause(miss)
		t.detail(t.at(miss), "%s%s does not cover it: %s.", capital(t.the(miss)), t.cite(miss), waits.why)
	}
}

func (t *teller) groupWaits(issue int, phase model.Phase, among []bool) groupWaits {
	d := t.dialect(issue)
	issued, commit, waits := &t.Events[issue], d.bulkCommit, groupWaits{nearMiss: -1, cure: d.bulkWait}
	if issued.Node.Op.Groups == ops.AsyncGroups {
		commit, waits.cure = d.asyncCommit, d.asyncWait
	} else if phase == model.ReadSource {
		waits.cure = d.bulkWaitForReads
	}
	var commits int64
	for i := issue + 1; i < len(t.Events) && !waits.covered; i++ {
		e := &t.Events[i]
		if !among[i] || e.Actor.Kind != model.ThreadAgent || e.Node.Op.Family != ops.Copying || e.Node.Op.IsCopy() {
			continue
		}
		op := &e.Node.Op
		own := e.Actor == issued.Actor && op.Groups == issued.Node.Op.Groups
		if op.Act == ops.Commits && own {
			commits++
		}
		if op.Act == ops.Commits || waits.own && !own {
			continue
		}
		switch waits.nearMiss, waits.own = i, own; {
		case e.Actor != issued.Actor:
			waits.why = "groups are per thread, and " + t.who(i) + " did not issue the copy"
		case !own && d.compiled:
			waits.why = "cp.async and cp.async.bulk have groups of their own"
		case !own:
			waits.why = "async_copy and the bulk copies have groups of their own"
		case commits == 0:
			waits.why = "the copy is in no group yet. That takes " + commit + " before the wait"
		case commits <= op.Value && d.compiled:
			waits.why = fmt.Sprintf("it lets %s stay pending, the copy's among them. That takes %s %d, or more commits before it",
				count(int(op.Value), "group"), nameOf(e.Node), commits-1)
		case commits <= op.Value:
			waits.why = fmt.Sprintf("with pending = %d the copy's group may stay pending. That takes pending = %d, or more commits before it", op.Value, commits-1)
		case op.Second != 0 && phase != model.ReadSource && d.compiled:
			waits.why = "it waits only until the copy has read its source. That takes " + d.bulkWait + ", without .read"
		case op.Second != 0 && phase != model.ReadSource:
			waits.why = "with read = True it waits only until the copy has read its source. That takes read = False"
		default:
			waits.covered, waits.nearMiss = true, -1
		}
	}
	if commits == 0 {
		waits.cure = commit + " and " + waits.cure
	}
	return waits
}

// explainUnpaid is explainUnwaited for a copy that pays an mbarrier.
func (t *teller) explainUnpaid(issue, access int, past []bool) bool {
	bar := t.Events[issue].Node.Op.Bar
	wait, waited := t.lastPass(bar, func(event int) bool { return past[event] })
	for _, use := range t.barUses[bar] {
		if waited && use.phase < wait.phase && t.isCopy(use.event) && t.Issue(use.event) == issue {
			return false
		}
	}
	t.note(nowhere, "Nothing waits for %s to complete before %s. That takes an %s for the phase of %s that it pays (C2).",
		t.the(issue), t.another(issue, t.Issue(access)), t.dialect(issue).mbarrierWait, seenFrom(t.Events[access].Node, bar.Span()))
	if waited && !t.Past(issue)[wait.event] {
		t.explainPass(wait, issue)
	} else if t.paidBy(access) != nil {
		t.detail(nowhere, "A stage may be refilled only once the threads that wait for it have said that they are done with it.")
		if last, found := t.lastWait(access, nil); found && last.event > issue {
			t.explainPass(last, -1)
		}
	}
	return true
}
