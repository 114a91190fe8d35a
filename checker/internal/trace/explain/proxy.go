package explain

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/blame"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file explains a race through the asynchronous proxy (Y1 to Y3).

// proxyFence is the fence that a race lacks. It may go before any one of some events.
type proxyFence struct {
	space  protocol.Space
	before []int
	// also is a stronger order or scope that would do instead.
	also *blame.Fault
}

// findProxyFence lets the fence lead the explanation, where a weak link would cure the same race (Y2, Y3).
func (t *teller) findProxyFence() {
	t.proxyFence.space, t.proxyFence.before = blame.ProxyFences(t.Run)
	if t.blamesRaceItself() {
		if len(t.blame.Faults) == 1 {
			t.proxyFence.also = &t.blame.Faults[0]
		}
		t.blame = nil
	}
}

func (t *teller) explainProxy(first, second int) {
	const mostThreads = 3
	fence := t.proxyFence
	t.note(nowhere, "%s follows %s, but goes through the asynchronous proxy, and no proxy fence is known to come between them (Y1). "+
		"That takes %s.", capital(t.the(second)), t.the(first), t.dialect(second).proxyFence(fence.space))
	threads := t.threads(fence.before)
	if len(threads) > mostThreads { // those nearest to the two accesses
		threads = slices.Delete(threads, mostThreads-1, len(threads)-1)
	}
	for n, thread := range threads {
		own := slices.DeleteFunc(slices.Clone(fence.before), func(event int) bool { return t.thread(event) != thread })
		latest, lead, after := own[len(own)-1], "It may go", ""
		if n > 0 {
			lead = "Or it may go"
		}
		if previous := t.stepBefore(own[0]); previous >= 0 {
			after = fmt.Sprintf(" after %s%s and", t.the(previous), t.cite(previous))
		}
		t.detail(t.at(latest), "%s in %s,%s before %s%s.", lead, t.who(latest), after, t.the(latest), t.cite(latest))
	}
	t.explainUselessFence(first, second)
	if f := fence.also; f != nil {
		t.detail(t.at(f.Event), "The cure could also go at %s%s: %s.", t.the(f.Event), t.cite(f.Event), t.remedy(*f))
	}
}

// stepBefore returns the previous event of an event's agent, or -1.
func (t *teller) stepBefore(event int) int {
	i := event - 1
	for i >= 0 && t.Events[i].Actor != t.Events[event].Actor {
		i--
	}
	return i
}

// explainUselessFence points at a fence that looks as if it should have served.
func (t *teller) explainUselessFence(first, second int) {
	const soon = 3
	past, issue := t.Past(second), t.Issue(first)
	accessor, ordinary := t.Events[issue].Actor, -1
	// Of the fences before the access, only one that is right before it was meant for it.
	for i := second - 1; i >= max(t.stepBefore(issue), 0); i-- {
		e := &t.Events[i]
		if e.Actor.Kind != model.ThreadAgent || !past[i] && e.Actor != accessor {
			continue
		}
		if e.Node.Op.Family == ops.ProxyFence {
			t.detail(t.at(i), "%s%s does not serve: %s.", capital(t.the(i)), t.cite(i), t.whyNotFenced(first, i, past))
			return
		}
		if e.Node.Op.Kind == ops.MemoryFence && i > first {
			ordinary = i
		}
	}
	if ordinary >= 0 {
		t.detail(t.at(ordinary), "%s%s is no proxy fence.", capital(t.the(ordinary)), t.cite(ordinary))
	}
	for _, next := range lookAhead(t.State, t.State.Node(accessor), soon) {
		if next.Op.Family == ops.ProxyFence {
			t.detail(place{at: t.locate(next)}, "The %s comes too late: %s does not wait for it (Y2).", t.call(next), t.the(second))
		}
		if next.Op.Family == ops.ProxyFence || next.Op.Family == ops.Access { // a fence after that is for that
			return
		}
	}
}

func (t *teller) whyNotFenced(access, fence int, known []bool) string {
	node, in := t.Events[fence].Node, t.Violation.Span.In()
	switch space := node.Op.Space; {
	case space == protocol.Global && in != nil:
		return "it covers only global memory (Y2)"
	case space == protocol.Shared && in != node.Place().Shared:
		return "it covers only the shared memory of its own block (Y2)"
	case t.isCopy(access) && t.Issue(access) < fence && !t.Past(fence)[access]:
		return "its thread has not yet waited for " + t.the(access) + " (Y2)"
	case !t.Past(fence)[access]:
		return "it does not come after " + t.the(access) + " (Y2)"
	case !known[fence]:
		return "nothing waits for it (Y2)"
	}
	return "its thread does not know of " + t.the(access) + ", or does not release what it has fenced (Y2)"
}

// noteProxyToo warns that to order a generic access before an asynchronous one will not be enough.
func (t *teller) noteProxyToo(first, second int) {
	v := t.Violation
	generic, follower := &t.Events[first].Node.Op, &t.Events[second].Node.Op
	fences := func(e minimize.Event) bool { return e.Node != nil && e.Node.Op.Family == ops.ProxyFence }
	if v.Rule == "Y1" || v.Span.In() == nil || generic.Asynchronous || !follower.Asynchronous ||
		t.Past(first)[t.Issue(second)] || !t.Past(second)[first] || slices.ContainsFunc(t.Events[first:], fences) {
		return
	}
	t.detail(nowhere, "%s goes through the asynchronous proxy, so it also takes a proxy fence between them (Y1).", capital(t.the(second)))
}
