package explain

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/blame"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// explainRace names both accesses, where they overlap, and the link that is missing between them.
func (t *teller) explainRace() {
	v, first, second := t.Violation, t.Violation.Other, t.last()
	t.noteAccesses()
	if v.Rule == "F7" && !t.explainScopes(first, second) {
		return
	}
	switch {
	case v.Rule == "Y1":
		t.explainProxy(first, second)
	case v.Rule == "X6":
		t.note(nowhere, "The load may return that write or an earlier one. One of them is opaque, so the two values cannot be compared (X6).")
		t.note(nowhere, "Order the write before the load, or the load before the write.")
	case t.Events[second].Node.Op.Invariant:
		t.note(nowhere, "%s goes through the read-only cache, so it is sure to see only what its thread knew when the kernel began (X5).", capital(t.the(second)))
		t.adviseOnReadOnly(second)
	case t.Events[first].Node.Op.Invariant:
		t.note(nowhere, "%s goes through the read-only cache, so nothing may write there until its kernel has ended (X5).", capital(t.the(first)))
		t.adviseOnReadOnly(first)
	case v.Rule == "T10":
		t.explainTornAtomics(first, second)
	case t.blamesRaceItself() && t.blame.Faults[0].Needs.First != blame.Quiet: // the missing link has been named
	case t.wasOvertaken(second): // and so has this one
	case t.racesWithRequest(first, second):
		t.explainRequest(first, second)
	case t.Events[second].Node.Op.Probe:
		t.explainProbe(first, second)
	case t.Events[first].Node.Op.Silent() && t.Events[second].Node.Op.Silent():
		t.note(nowhere, "%s are not ordered. Two threads of a rank may be in collectives at once only with different teams "+
			"and destinations.", t.both(first, second))
	case t.explainCopyInFlight(first, second):
	case t.Past(second)[first]:
		t.explainLostKnowledge(first, second)
	case t.overtakes(second, first) && (!t.overtakes(first, second) || t.Issue(first) < t.Issue(second)):
		t.explainInFlight(first, second)
	case t.overtakes(first, second):
		t.explainInFlight(second, first)
	default:
		t.explainUnconnected(first, second)
	}
	t.noteProxyToo(first, second)
}

func (t *teller) adviseOnReadOnly(read int) {
	if d := t.dialect(read); d.compiled && !d.triton {
		t.detail(nowhere, "The compiler uses that cache for __ldg, and for a pointer that is const and __restrict__. Use an ordinary load.")
	}
}

func (t *teller) noteAccesses() {
	v, spans := t.Violation, t.findRacers()
	t.noteAccess(v.Other, v.OtherWrites, spans[0])
	t.noteAccess(t.last(), v.Writes, spans[1])
	start, end := bytesOf(v.Span)
	for _, span := range spans {
		from, to := bytesOf(span)
		start, end = max(start, from), min(end, to)
	}
	own := v.Span
	if len(t.racers) > 0 && start < end {
		own = v.Span.InBytes(start, end)
	}
	if spans[0].Name() != spans[1].Name() {
		t.note(nowhere, "They overlap in %s.", own.Name())
	}
	if own.Name() != v.Span.Name() {
		t.detail(nowhere, "With their neighbours, the two steps race on all of %s.", v.Span.Name())
	}
}

func (t *teller) noteAccess(event int, writes bool, span machine.Span) {
	e := &t.Events[event]
	verb := "reads"
	if writes {
		verb = "writes"
	}
	if e.Node.Op.Probe {
		verb = "may " + strings.TrimSuffix(verb, "s")
	}
	if onNIC(e.Node) {
		post := t.post(event)
		t.note(t.at(event), "The request that %s posted%s %s %s%s.", t.thread(post), t.cite(post), verb, span, t.cite(event))
	} else if e.Actor.Kind == model.TransferAgent {
		t.note(t.at(event), "The %s that %s issued%s %s %s%s.",
			kindOf(e.Node), t.who(event), t.cite(t.Issue(event)), verb, span, t.cite(event))
	} else if isLastRead(e.Node) {
		t.note(t.at(event), "A wgmma.mma_async of %s reads %s until this %s (X13)%s.", t.who(event), span, nameOf(e.Node), t.cite(event))
	} else if t.hasInstruction(event) {
		t.note(t.at(event), "%s %s %s by %s%s.", t.who(event), verb, span, nameOf(e.Node), t.cite(event))
	} else {
		t.note(t.at(event), "%s %s %s%s.", t.who(event), verb, span, t.cite(event))
	}
}

var strongName = regexp.MustCompile(`\.(volatile|relaxed|acquire|release)\b`)

// explainScopes says why two accesses to flags are not atomic with each other. It reports whether one is plain, so
// that ordering them is the likely cure.
func (t *teller) explainScopes(first, second int) (plain bool) {
	for _, event := range []int{first, second} {
		if node := t.Events[event].Node; node.Op.Plain && t.hasInstruction(event) && strongName.MatchString(nameOf(node)) {
			t.note(nowhere, "%s overlaps only in part with other accesses there, so it is not atomic with them, and must be ordered (X4).",
				capital(t.the(event)))
			return true
		}
		if t.Events[event].Node.Op.Plain && t.hasInstruction(event) {
			t.note(nowhere, "%s is neither volatile nor atomic, as other accesses to that word are, so it must be ordered with every write (F11).",
				capital(t.the(event)))
			return true
		}
		if t.Events[event].Node.Op.Plain {
			t.note(nowhere, "%s is a plain access to flags, so it is not atomic, and must be ordered with every write (F11).",
				capital(t.the(event)))
			return true
		}
	}
	narrow, other := first, second
	if t.Events[second].Node.Op.Scope > t.Events[first].Node.Op.Scope {
		narrow, other = second, first
	}
	outsider := t.who(other)
	if t.remote(other) {
		outsider = "any transfer"
	}
	scope := t.Events[narrow].Node.Op.Scope
	if scope == protocol.Block { // CLUSTER is lowered to that where there is no cluster
		scope = t.Events[narrow].Node.Thread.Written().Scope
	}
	t.note(nowhere, "%s has scope %s, which does not include %s, so the two are not atomic with each other (F7).",
		capital(t.the(narrow)), t.dialect(narrow).scope(scope), outsider)
	return false
}

// remote reports whether an event is a transfer's, or a thread's blocking transfer. A copy is neither.
func (t *teller) remote(event int) bool {
	e := &t.Events[event]
	return e.Node != nil && (e.Actor.Kind == model.TransferAgent && !e.Node.Op.IsCopy() || e.Node.Op.Via == ops.Blocking)
}

// overtakes reports whether an access follows from the issue of the transfer that takes the slow step.
func (t *teller) overtakes(access, slow int) bool {
	return t.Events[slow].Actor.Kind == model.TransferAgent && !t.isCopy(slow) && t.Past(access)[t.Issue(slow)]
}

// path returns a chain of causes from one event to another, which keeps to the latest ones.
func (t *teller) path(from, to int) []int {
	follows := make([]bool, to+1)
	follows[from] = true
	for i := from + 1; i <= to; i++ {
		follows[i] = slices.ContainsFunc(t.Causes(i), func(cause int32) bool { return follows[cause] })
	}
	path := []int{to}
	for at := to; at != from; path = append(path, at) {
		latest := from
		for _, cause := range t.Causes(at) {
			if follows[cause] {
				latest = max(latest, int(cause))
			}
		}
		at = latest
	}
	slices.Reverse(path)
	return path
}

// explainInFlight finds the step by which word got out that a transfer was issued, without waiting for it.
func (t *teller) explainInFlight(slow, access int) {
	issue := t.Issue(slow)
	path, quiet := t.path(issue, access), t.dialect(issue).onContext("quiet", &t.Events[issue].Node.Op)
	leaves := slices.IndexFunc(path, func(event int) bool {
		return t.remote(event) || t.Events[event].Agent.PE != t.Events[issue].Agent.PE
	})
	switch {
	case leaves < 0:
		t.note(nowhere, "Nothing waits for %s to complete before %s. That takes %s (T6).", t.the(issue), t.the(access), quiet)
	case t.remote(path[leaves]):
		next := t.Issue(path[leaves])
		t.note(t.unless(next, t.Issue(access)), "%s are not ordered: %s",
			t.both(issue, next), t.whyUnordered(issue, path[leaves], access))
		path = path[:leaves]
	default:
		next := path[leaves-1]
		for t.Events[next].Node == nil { // a block that starts has no line
			next = int(t.Causes(next)[0])
		}
		t.note(t.unless(next, issue), "%s are not ordered: %s does not wait for transfers. That takes %s (T6).",
			t.both(issue, next), kindOf(t.Events[next].Node), quiet)
		path = path[:leaves]
	}
	t.explainNearMisses(issue, path)
}

// unless points at an event, if it is not one that an earlier note has quoted.
func (t *teller) unless(event, quoted int) place {
	if event == quoted {
		return nowhere
	}
	return t.at(event)
}

func (t *teller) whyUnordered(issue, later, access int) string {
	first, second := &t.Events[issue], &t.Events[later]
	a, b := &first.Node.Op, &second.Node.Op
	d := t.dialect(issue)
	fence, quiet, anyFence := d.onContext("fence", a), d.onContext("quiet", a), d.onContext("fence", &machine.Op{})
	switch {
	case blame.Overtakable(a) && a.QP == b.QP && a.PE == b.PE && (a.Gets || !b.OnlyReads()):
		return fmt.Sprintf("%s. That takes %s between them (T5).", queuePairRule(a), t.sendFence(later))
	case a.IsPostedGet() && d.compiled:
		return "nothing but " + quiet + " waits for a get that does not block (T4, T6)."
	case a.IsPostedGet():
		return "a transfer waits for a get_nbi only behind a send fence on their queue pair. That takes " + quiet + " (T4, T5, T6)."
	case a.PE != b.PE:
		return "they go to different ranks, which " + anyFence + " does not order. That takes " + quiet + " (T4, T6)."
	case later == access && second.Phase == model.ReadSource && !b.IsPostedGet():
		return "the second may read its source before the first is complete. That takes " + quiet + " (T3, T6)."
	case a.QP.Set && a.QP == b.QP:
		return "they share a queue pair, but the thread that issues the second does not know of the first (T1, T5)."
	case a.QP.Set && b.QP.Set:
		return "they are on different queue pairs, so the second can land first (T5)."
	case b.IsPostedGet() && d.compiled:
		return anyFence + " does not hold back a get. That takes " + quiet + " (T4, T6)."
	case b.IsPostedGet():
		return "fence() does not hold back a get_nbi. That takes " + quiet + " (T4, T6)."
	case a.Context != b.Context:
		return fmt.Sprintf("one is on %s and one on %s, and a fence orders only transfers of its own context. That takes %s (Q1).",
			contextName(a), contextName(b), quiet)
	case first.Agent.Device != second.Agent.Device:
		return "one is the host's and one a kernel's, and " + anyFence + " orders only those of its own side (T4)."
	}
	either := fmt.Sprintf("a %s or a %s", fence, quiet)
	if d.compiled {
		either = fmt.Sprintf("a call of %s or %s", fence, quiet)
	}
	if t.thread(issue) != t.thread(later) {
		return fmt.Sprintf("the second can land first. That takes %s between them, by a thread that knows of the first (T4).", either)
	}
	return fmt.Sprintf("the second can land first. %s between them would order them (T3, T4).", capital(either))
}

// explainNearMisses points at what looks as if it should have completed a transfer.
func (t *teller) explainNearMisses(issue int, path []int) {
	for i, event := range path[1:] {
		e, before := &t.Events[event], &t.Events[path[i]]
		if before.Agent.Device && e.Node != nil && e.Node.Op.Duty == ops.AwaitsStream {
			t.detail(nowhere, "The end of a kernel completes no transfer (T6).")
		}
		if reason := t.whyNotCovered(issue, e); reason != "" {
			t.detail(t.at(event), "%s does not cover it: %s.", capital(t.the(event)), reason)
			return
		}
	}
}

// whyNotCovered is empty for an event that is neither a quiet nor a fence on another context.
func (t *teller) whyNotCovered(issue int, quiet *minimize.Event) string {
	if quiet.Node == nil {
		return ""
	}
	switch op, transfer := &quiet.Node.Op, &t.Events[issue].Node.Op; {
	case (op.Completes || op.Marks && !op.QP.Set) && op.Context != transfer.Context:
		return fmt.Sprintf("it is on %s, and the transfer on %s (Q1)", contextName(op), contextName(transfer))
	case !op.Completes:
		return ""
	case op.PE >= 0 && op.PE != transfer.PE:
		return fmt.Sprintf("it waits only for transfers to pe%d (T6)", op.PE)
	case op.QP.Set && op.QP != transfer.QP:
		return fmt.Sprintf("it waits only for queue pair %d (T6)", op.QP.Value)
	case !op.QP.Set && quiet.Agent.Device != t.Events[issue].Agent.Device:
		return "the host and kernels each wait only for their own transfers (T6)"
	}
	return "its thread does not know that the transfer was issued (T1, T6)"
}

// explainUnconnected is for accesses with no chain of steps between them.
func (t *teller) explainUnconnected(first, second int) {
	t.note(nowhere, "%s are not ordered: neither waits for anything that follows the other.",
		t.both(first, second))
	switch a, b := t.thread(first), t.thread(second); {
	case t.explainLastWaits(first, second):
	case t.explainMissingBarrier(first, second):
		return
	case t.Violation.Span.In() != nil && a != b:
		t.detail(nowhere, "That takes %s between them, or an mbarrier.", t.barrierBetween(a, b))
	}
	for _, access := range []int{first, second} {
		t.explainEarlyStart(access)
		issue := t.Issue(access)
		for i := issue - 1; i >= 0; i-- {
			if e := &t.Events[i]; e.Actor == t.Events[issue].Actor && e.Cell != nil && e.Node.Op.Reads && !e.Node.Op.Silent() && !inVerbs(e.Node) &&
				!(e.Node.Op.Unused && t.hasInstruction(i)) {
				what := "flags"
				if t.hasInstruction(i) {
					what = "a flag"
				}
				t.detail(t.at(i), "%s last read %s%s%s, where %s was %s, %s.",
					t.who(i), what, t.line(e.Node), t.cite(i), seenFrom(e.Node, e.Cell.Span()), valueIn(e.Cell, e.Value),
					t.provenance(int(e.Source)))
				break
			}
		}
	}
}

// explainEarlyStart reports whether an access is made by an early kernel that has not called dependency_sync.
func (t *teller) explainEarlyStart(access int) bool {
	thread := t.thread(access)
	for i := t.Issue(access) - 1; i >= 0 && thread.Device; i-- {
		e := &t.Events[i]
		if e.Agent == thread && e.Node.Op.Duty == ops.AwaitsPrevious {
			break
		}
		if e.Actor.Kind == model.BlockAgent && kernelOf(e.Agent) == kernelOf(thread) && t.State.Launch(e.Actor).Early {
			t.detail(t.at(int(t.Causes(i)[0])),
				"%s is in an early kernel, which learns nothing of the kernel before it until %s (K6).", t.who(access), t.dialect(access).dependencySync)
			return true
		}
	}
	return false
}

// kernelOf names the kernel of a thread or a block by its first block.
func kernelOf(a model.Agent) model.Agent {
	return model.Agent{Kind: model.BlockAgent, Device: a.Device, PE: a.PE, Host: a.Host, Kernel: a.Kernel}
}
