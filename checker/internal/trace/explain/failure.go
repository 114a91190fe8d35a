package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

var misuseRules = map[string]string{
	"K2":  "all the blocks of a cooperative kernel must be resident at once",
	"K3":  "a meeting takes one thread from each rank",
	"K5":  "all that arrive at a named barrier must give the same count, from 1 to the block's size",
	"M1":  "only signals may write a cell that signal_wait_until watches",
	"M2":  `wait_until may watch a signal only with pairing = "loose"`,
	"M3":  "one-sided calls and waits take the caller's own address, and only ranks of one node map each other's memory",
	"M4":  "an operation's arguments must meet its contract, and the spec's own code must not fail",
	"M5":  "the calls on shared memory, mbarriers, copies and clusters must meet their contracts",
	"A1":  "an mbarrier is initialized once, and whoever uses it must know of that",
	"A5":  "a phase must get no more arrivals and cells than it expects, and must be waited for before the next gets an arrival",
	"S4":  "another block's shared memory may be used only after the cluster's barrier has completed once",
	"S5":  "a block's shared memory is gone once all its threads have returned",
	"N1":  "a multimem call takes only the orders that the hardware gives it",
	"N2":  "only the multimem calls take a multicast address, whose team holds the caller and stays within its node",
	"W2":  "a warp call's lanes must lie in the warp, and hold the caller and any lane that it reads",
	"X9":  "a launch must fit its kernel, and be one that CUDA accepts",
	"X11": "a call of NVSHMEM must meet its contract",
}

// explainFailure is for an assertion or a misuse: the call stack, the rule, and the values that led there.
func (t *teller) explainFailure() {
	last := t.last()
	e := &t.Events[last]
	if t.Violation.Verdict == protocol.Assertion && t.hasInstruction(last) {
		t.note(t.at(last), "%s ends its kernel with an error%s.", t.who(last), t.cite(last))
	} else if t.Violation.Verdict == protocol.Assertion {
		t.note(t.at(last), "%s fails a check%s.", t.who(last), t.cite(last))
	} else {
		t.trace.Rule = cmp.Or(t.trace.Rule, t.citedRule())
		who := t.names.Name(e.Agent)
		if e.Actor.Kind == model.ThreadAgent {
			who = t.who(last)
		}
		if t.isCopy(last) {
			who = fmt.Sprintf("The %s that %s issued%s", kindOf(e.Node), t.who(last), t.cite(t.Issue(last)))
		}
		t.note(t.at(last), "%s breaks rule %s%s: %s.", who, t.trace.Rule, t.cite(last), t.ruleText())
	}
	if t.noteCallers(e.Node); t.explainSharedMisuse() {
		return
	}
	if other := t.Violation.Other; other >= 0 {
		t.note(t.at(other), "It conflicts with %s.", t.whose(other))
		return
	}
	t.noteValuesRead()
}

// citedRule finds the rule at the end of the message, as in "... is not mapped (M3)". Any other misuse comes under M4.
func (t *teller) citedRule() string {
	message, cited := strings.CutSuffix(t.Violation.Message, ")")
	switch rule := message[strings.LastIndex(message, "(")+1:]; {
	case cited && misuseRules[rule] != "":
		return rule
	case t.spots.of(t.Events[t.last()].Node).Role == protocol.InCall:
		return "X11"
	case strings.HasPrefix(message, "launch: ") && slices.ContainsFunc(t.State.Program().Protocol.Arrays, func(a *protocol.Array) bool { return a.HoldsOpaque }):
		return "X9" // only a harness has such arrays
	}
	return "M4"
}

// compiledRules has the rules whose words in misuseRules are those of a spec.
var compiledRules = map[string]string{
	"K3": "a barrier of the ranks takes one call from each rank, by one thread, or by a whole warp or block in its _warp or _block form",
	"M1": "only signals may write a word that nvshmem_signal_wait_until watches",
	"M2": `a word that signals update takes nvshmem_signal_wait_until, unless the world has pairing = "loose"`,
	"M4": "an instruction's operands must meet its contract",
	"A5": "a phase must get no more arrivals and bytes than it expects, and must be waited for before the next gets an arrival",
	"N2": "only multimem instructions take a multicast address, whose team holds the caller and stays within its node",
	"M3": "NVSHMEM's calls take the caller's own address, and only ranks of one node map each other's memory",
	"X9": "an instruction's operands must be valid, and its accesses aligned and in bounds",
	"W2": "a thread must be in the mask that it gives",
}

func (t *teller) ruleText() string {
	if text := compiledRules[t.trace.Rule]; text != "" && t.hasInstruction(t.last()) {
		return text
	}
	return misuseRules[t.trace.Rule]
}

func (t *teller) noteCallers(node *machine.Node) {
	const deepest = 8
	if t.spots.of(node).Name != "" { // its location has them
		return
	}
	stack := slices.DeleteFunc(slices.Clone(node.Thread.Stack()), func(f protocol.Frame) bool { return f.Library })
	for i := 1; i < len(stack); i++ {
		if i == deepest {
			t.detail(nowhere, "That is inside %s.", count(len(stack)-i, "more call"))
			return
		}
		t.detail(place{at: t.quote(stack[i])}, "That is in %s, which %s calls%s.",
			stack[i-1].Function, stack[i].Function, t.lineOf(stack[i]))
	}
}
