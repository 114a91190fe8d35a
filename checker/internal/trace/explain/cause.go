package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/trace/blame"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// blamed returns the events that explainBlame cites.
func (t *teller) blamed() (events []int) {
	for _, o := range t.overtakings {
		events = append(events, o.postponed, o.by, o.settled)
	}
	events = append(events, t.proxyFence.before...)
	if t.blame == nil {
		return events
	}
	events = append(events, t.blame.Prevents.Event, t.blame.Prevents.Other)
	for _, f := range slices.Concat(t.blame.Faults, t.blame.Alternatives) {
		events = append(events, f.Event)
	}
	return events
}

// explainBlame leads with the accesses that were overtaken, and the weakest link, if there are any.
func (t *teller) explainBlame() {
	t.explainOvertakings()
	if t.blame == nil {
		return
	}
	faults, odd := t.blame.Faults, t.blame.Prevents
	var outcome string
	switch e := &t.Events[odd.Event]; {
	case t.blamesRaceItself():
		outcome = "the two accesses would not race in this run"
		if t.Violation.Verdict == protocol.Misuse {
			outcome = fmt.Sprintf("%s would know of %s in this run", t.who(odd.Event), t.the(odd.Other))
		}
	case !e.Stale:
		outcome = fmt.Sprintf("%s would have landed before %s", t.the(odd.Event), t.the(odd.Other))
	case e.Node.Op.Reads:
		outcome = t.the(odd.Event) + " could not have read a stale value"
	default:
		outcome = t.the(odd.Event) + " could not have gone behind a newer write"
	}
	for i, f := range faults {
		cure := "It needs " + t.remedy(f)
		if len(faults) == 1 {
			cure = fmt.Sprintf("With %s, %s", t.remedy(f), outcome)
		} else if i == len(faults)-1 {
			cure += fmt.Sprintf(". With these %d changes, %s", len(faults), outcome)
		}
		t.markCause(f.Event)
		where, passed := t.spelling(f)
		t.note(where, "%s%s %s. %s.", capital(t.the(f.Event)), t.cite(f.Event), t.weakness(f), cure)
		if passed {
			t.detail(t.at(f.Event), "The %s has that from its caller.", t.call(t.Events[f.Event].Node))
		}
	}
	for _, f := range t.blame.Alternatives {
		where, _ := t.spelling(f)
		t.detail(where, "The cure could also go at %s%s: %s.", t.the(f.Event), t.cite(f.Event), t.remedy(f))
	}
	if !t.blamesRaceItself() {
		t.noteOddity(odd)
	}
}

// blamesRaceItself reports whether the cure orders the two steps of a race or a misuse, rather than keeping the run from them.
func (t *teller) blamesRaceItself() bool {
	return t.blame != nil && blame.LacksOrder(t.Violation) && t.blame.Prevents.Event == t.last()
}

func (t *teller) markCause(event int) {
	if n := t.numbers[event]; n > 0 && t.trace.Steps[n-1].Mark == "" {
		t.trace.Steps[n-1].Mark = counterexamples.Causes
	}
}

// weakness says what a step fails to do.
func (t *teller) weakness(f blame.Fault) string {
	switch f.Needs.First {
	case blame.Quiet:
		if t.Events[f.Event].Node.Op.IsSendFence() {
			return "holds back only what follows on its own queue pair (T5)"
		}
		return "neither waits for transfers nor flushes every store (T6, P1)"
	case blame.SendFence:
		return t.passesOnQueuePair(f.Event)
	case blame.FullFence:
		return "may take effect before its thread's earlier accesses to other cells, whatever their orders (F8)"
	case blame.InitFence:
		return "does not pass on the init (A1)"
	case blame.Nothing, blame.ProxyFence:
	}
	var lacks []string
	acquiring, releasing, reaching := "F5", "F4", "F6"
	if op := &t.Events[f.Event].Node.Op; op.Family == ops.Mbarrier {
		acquiring, releasing, reaching = "A4", "A4", "A4"
	} else if op.Family == ops.ClusterBarrier {
		releasing = "S3"
	}
	switch missing := f.Needs.Order &^ f.Was.Order; missing {
	case protocol.Acquire:
		lacks = append(lacks, "does not acquire ("+acquiring+")")
	case protocol.Release:
		lacks = append(lacks, "does not release ("+releasing+")")
	case protocol.AcqRel:
		lacks = append(lacks, "neither acquires nor releases (F4, F5)")
	case protocol.SC:
		lacks = append(lacks, "is not SC (F8)")
	case protocol.Relaxed:
	}
	if f.Needs.Scope != f.Was.Scope {
		lacks = append(lacks, fmt.Sprintf("has scope %s, which %s (%s)", t.dialect(f.Event).scope(f.Was.Scope), t.leftOut(f), reaching))
	}
	return strings.Join(lacks, " and ")
}

// leftOut names a party to the step that is ruled out whom a fault's scope does not include.
func (t *teller) leftOut(f blame.Fault) string {
	parties := []int{t.blame.Prevents.Other, t.blame.Prevents.Event}
	if t.Events[f.Event].Node.Op.Family == ops.Mbarrier { // an arrival and a wait have to include each other
		for _, other := range t.blame.Faults {
			parties = slices.Insert(parties, 0, other.Event)
		}
	}
	for _, party := range parties {
		switch {
		case !t.inScope(f.Was.Scope, f.Event, party):
			return "does not include " + t.who(party)
		case t.remote(party):
			return "does not include transfers"
		}
	}
	return "is too narrow"
}

func (t *teller) remedy(f blame.Fault) string {
	switch op, d := &t.Events[f.Event].Node.Op, t.dialect(f.Event); {
	case f.Needs.First == blame.SendFence:
		return t.sendFence(f.Event) + " before it"
	case f.Needs.First == blame.FullFence:
		return d.fence(protocol.SC, f.Needs.Scope) + " before it"
	case f.Needs.First == blame.InitFence:
		return d.initFence + " before it"
	case op.Kind == ops.Fence:
		return d.onContext("quiet", op) + " in its place"
	case f.Needs.First == blame.Quiet && d.compiled:
		return d.onContext("quiet", op) + " before it"
	case f.Needs.First == blame.Quiet:
		return "a quiet() before it"
	case op.Family == ops.ClusterBarrier:
		return d.releasingArrival
	case d.compiled:
		return t.strongerInstruction(f)
	case f.Needs.Scope == f.Was.Scope && op.Cell != nil && f.Needs.Order == protocol.Release:
		return "order RELEASE or a releasing fence before it"
	case f.Needs.Scope == f.Was.Scope && op.Cell != nil && f.Needs.Order == protocol.Acquire:
		return "order ACQUIRE or an acquiring fence after it"
	case f.Needs.Scope == f.Was.Scope:
		return "order " + f.Needs.Order.String()
	case f.Needs.Order == f.Was.Order:
		return "scope " + f.Needs.Scope.String()
	}
	return fmt.Sprintf("order %s and scope %s", f.Needs.Order, f.Needs.Scope)
}

// spelling returns the line to change. That is the step's own, unless only a caller's spells the weak order or scope.
func (t *teller) spelling(f blame.Fault) (where place, passed bool) {
	where = t.at(f.Event)
	weak := f.Was.Order.String()
	if f.Needs.Order == f.Was.Order {
		weak = f.Was.Scope.String()
	}
	// The step's own line may also spell it in a name, such as ld_relaxed.
	inName, asConstant := regexp.MustCompile(`^[^#]*(?i)(\b|_)`+weak+`\b`), regexp.MustCompile(`^[^#]*\b`+weak+`\b`)
	if f.Needs.First != blame.Nothing || t.Events[f.Event].Node.Op.Family == ops.ClusterBarrier || t.hasInstruction(f.Event) ||
		inName.MatchString(where.at.Source) {
		return where, false
	}
	for _, frame := range t.Events[f.Event].Node.Thread.Stack() {
		if frame.Library {
			continue
		}
		if at := t.quote(frame); asConstant.MatchString(at.Source) {
			return place{at, where.step}, true
		}
	}
	return where, false
}

// noteOddity marks and explains a read of an old value, a store that goes behind a newer one, or a late landing.
func (t *teller) noteOddity(odd blame.Oddity) {
	t.markCause(odd.Event)
	e, this, other := &t.Events[odd.Event], t.whose(odd.Event), t.whose(odd.Other)
	switch {
	case !e.Stale:
		t.note(t.at(odd.Event), "%s has not landed by the time of %s.", t.whose(t.Issue(odd.Event)), other)
	case e.Node.Op.Reads:
		t.note(t.at(odd.Event), "%s reads a stale %s from %s. Its thread does not know of %s, and so may miss it (F1).",
			this, valueIn(e.Cell, e.Value), e.Cell, other)
	default:
		t.note(t.at(odd.Event), "%s goes behind %s, which its thread does not know of. So its %s is never the newest value of %s (F2).",
			this, other, valueIn(e.Cell, e.Node.Op.Value), e.Cell)
	}
}
