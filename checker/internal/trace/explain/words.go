package explain

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize/english"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// call names an operation by what it is and where: "put at line 12".
func (t *teller) call(node *machine.Node) string {
	name := node.Op.Kind.String()
	if node.Op.Kind == ops.Signal {
		name = "signal"
	}
	if node.Op.Kind == ops.Holds || node.Op.Kind == ops.ReadAll {
		name = "read"
	}
	if in := node.Thread.Instruction(); in.Name != "" {
		name = in.Name
	} else if onNIC(node) {
		name = "request"
	} else if collectiveStep(node) != "" || inVerbs(node) {
		name = libraryCall(node)
	}
	return name + t.line(node)
}

// line returns " at line 12", with the file if it is not the trace's own, or nothing for code with no place.
func (t *teller) line(node *machine.Node) string { return t.lineOf(Site(node)) }

func (t *teller) lineOf(site protocol.Frame) string {
	switch site.File {
	case "":
		return ""
	case t.home:
		return fmt.Sprintf(" at line %d", site.Line)
	default:
		return fmt.Sprintf(" at %s:%d", filepath.Base(site.File), site.Line)
	}
}

// the names an event's operation: "the put at line 12".
func (t *teller) the(event int) string { return "the " + t.call(t.Events[event].Node) }

// both starts a sentence with two events, and tells them apart if they are at one line.
func (t *teller) both(first, second int) string {
	a, b := t.the(first), t.the(second)
	switch {
	case a != b:
		return capital(a) + " and " + b
	case t.who(first) != t.who(second):
		return fmt.Sprintf("%s's %s and %s's", t.who(first), t.call(t.Events[first].Node), t.who(second))
	}
	return fmt.Sprintf("%s%s and a later one from the same line%s", capital(a), t.cite(first), t.cite(second))
}

// whose names an event in full: "pe0's put at line 12 (step 3)".
func (t *teller) whose(event int) string {
	return fmt.Sprintf("%s's %s%s", t.who(event), t.call(t.Events[event].Node), t.cite(event))
}

// cite returns " (step 3)", or nothing for an event that is not shown.
func (t *teller) cite(event int) string {
	if t.numbers[event] == 0 {
		return ""
	}
	return fmt.Sprintf(" (step %d)", t.numbers[event])
}

// thread returns the thread that took a step, or that issued the transfer that did.
func (t *teller) thread(event int) model.Agent {
	agent := t.Events[event].Agent
	if agent.Kind == model.TransferAgent {
		return agent.Issuer()
	}
	return agent
}

// provenance says where a value came from.
func (t *teller) provenance(writer int) string {
	if writer < 0 {
		return "the initial value"
	}
	return "written by " + t.whose(writer)
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }

func shorten(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return string([]rune(text)[:most-3]) + "..."
}

// list joins items as prose does. It counts those past the first few.
func list(items []string) string {
	const most = 8
	if len(items) > most {
		items = append(items[:most-1:most-1], fmt.Sprintf("%d more", len(items)-most+1))
	}
	return english.WordSeries(items, "and")
}

// joinAgents names agents, and joins those that differ only in consecutive ranks or blocks: "pe2 to pe71".
func joinAgents(agents []model.Agent) []string {
	agents = slices.SortedStableFunc(slices.Values(agents), func(a, b model.Agent) int {
		return cmp.Or(cmp.Compare(a.PE, b.PE), cmp.Compare(a.Kernel, b.Kernel), cmp.Compare(a.Block, b.Block))
	})
	type span struct{ first, last model.Agent }
	var spans []span
	endingAt := map[model.Agent]int{}
	for _, agent := range agents {
		rankBefore, blockBefore := agent, agent
		rankBefore.PE--
		blockBefore.Block--
		at, continues := endingAt[blockBefore]
		if continues = continues && spans[at].first.PE == agent.PE; !continues {
			at, continues = endingAt[rankBefore]
			continues = continues && spans[at].last == rankBefore && spans[at].first.Block == agent.Block
		}
		if !continues {
			at, spans = len(spans), append(spans, span{first: agent})
		}
		spans[at].last, endingAt[agent] = agent, at
	}
	var names []string
	for _, s := range spans {
		names = append(names, nameRange(s.first.String(), s.last.String(), s.last.PE-s.first.PE+s.last.Block-s.first.Block)...)
	}
	return names
}

// listNumbers names ascending numbers, and joins consecutive ones.
func listNumbers(numbers []int32) string {
	var names []string
	for first, i := 0, 0; i < len(numbers); i++ {
		if i+1 == len(numbers) || numbers[i+1] != numbers[i]+1 {
			names = append(names, nameRange(fmt.Sprint(numbers[first]), fmt.Sprint(numbers[i]), numbers[i]-numbers[first])...)
			first = i + 1
		}
	}
	return list(names)
}

func nameRange(first, last string, distance int32) []string {
	switch distance {
	case 0:
		return []string{first}
	case 1:
		return []string{first, last}
	}
	return []string{first + " to " + last}
}

func count(n int, noun string) string {
	return strconv.Itoa(n) + " " + english.PluralWord(n, noun, noun+"s")
}

func contextName(op *machine.Op) string {
	if op.Context == "" {
		return "the default context"
	}
	return "context " + shorten(op.Context, longestValue)
}
