package tune

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/syntax"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// additions returns the edits that might fix a case, at the places that it has reached.
func additions(files []*file, reached usage) (slots []slot) {
	overtakable := reached.has(func(u use) bool { return u.overtakable })
	readOnly, contexts, features := calledByFinish(files), contextsOf(reached), featuresOf(reached)
	for _, f := range files {
		named, bars := namedBarriers(f, reached), paidBars(f, reached)
		for _, g := range slices.Concat(statementGaps(f, reached), expressionGaps(f, reached)) {
			if readOnly[g.function] {
				continue
			}
			slots = append(slots, g.kernelFillings(features, bars[g.function])...)
			if slots = append(append(slots, g.fillings(contexts, named[g.function])...), g.flush()); overtakable {
				slots = append(slots, g.sendFences(reached)...)
			}
		}
		for _, c := range f.calls {
			uses := reached.own(c)
			slots = append(slots, restrengthen(c, uses, stronger), otherWait(c, uses), waitForAtLeast(c, uses), makeAtomic(c, uses), fenceBit(c, reached[c]))
			slots = append(slots, waitLonger(c, uses), releaseAtArrival(c, uses, stronger), widenSpace(c, uses))
		}
		for _, s := range f.statements {
			slots = append(slots, spinForAtLeast(f, s, reached)...)
		}
	}
	return slices.DeleteFunc(slots, func(s slot) bool { return len(s) == 0 })
}

func isTransfer(kind ops.Kind) bool {
	return kind.Row().Via != ops.Direct
}

// contextsOf returns the contexts that transfers are on, in order.
func contextsOf(reached usage) (contexts []string) {
	for _, uses := range reached {
		for _, u := range uses {
			if isTransfer(u.kind) && !slices.Contains(contexts, u.context) {
				contexts = append(contexts, u.context)
			}
		}
	}
	slices.Sort(contexts)
	return contexts
}

// onContext spells a call of fence or quiet.
func onContext(name, context string) string {
	if context == "" {
		return name + "()"
	}
	return name + "(ctx = " + context + ")"
}

// calledByFinish returns the functions that finish may call. They may only read.
func calledByFinish(files []*file) map[string]bool {
	called := map[string]bool{"finish": true}
	for known := 0; known < len(called); {
		known = len(called)
		for _, f := range files {
			for _, c := range f.calls {
				if called[c.function] {
					_, name := c.origin()
					called[name] = true
				}
			}
		}
	}
	return called
}

// A gap is a place where an operation can be inserted.
type gap struct {
	surroundings
	file   *file
	offset int
	where  string
	// uses are those of the code beside it.
	uses []use
	// ahead lists the calls that come directly after it, whose arguments mean the same there.
	ahead []*call
	fill  func(operation string) []change
}

func (g gap) insert(class class, weight int, operations ...string) *edit {
	var changes []change
	for _, operation := range operations {
		changes = append(changes, g.fill(operation)...)
	}
	return &edit{
		file: g.file, changes: changes, offset: g.offset, description: "insert " + strings.Join(operations, " and ") + " " + g.where,
		class: class, weight: weight, surroundings: g.surroundings,
	}
}

// scopeToHoldBack returns the least scope of a fence that is to hold back some code: it must reach as far as the atomics do.
func scopeToHoldBack(uses []use) protocol.Scope {
	needed := protocol.GPU
	for _, u := range uses {
		if u.ordered() {
			needed = min(needed, u.scope)
		}
	}
	return needed
}

// fillings returns a slot for each kind of operation that could matter in the gap. named holds the named barriers
// that its function has.
func (g gap) fillings(contexts, named []string) []slot {
	needed := scopeToHoldBack(g.uses)
	var fences slot
	for _, s := range strengths(ops.OrdersOf[protocol.Order](ops.MemoryFence), scopesFor(g.uses)) {
		e := g.insert(memoryFence, s.weight(), fmt.Sprintf("memory_fence(%s, %s)", s.order, s.scope))
		e.slight, fences = s.order < protocol.AcqRel || s.scope > needed, append(fences, e)
	}
	slots := []slot{fences}
	for _, context := range contexts {
		slots = append(slots, slot{g.insert(transferFence, 0, onContext("fence", context))}, slot{g.insert(completion, 0, onContext("quiet", context))})
	}
	if slices.ContainsFunc(g.uses, func(u use) bool { return u.crowded }) {
		slots = append(slots, slot{g.insert(barrier, ofBlock, "block_sync()")})
		for _, call := range named {
			slots = append(slots, slot{g.insert(barrier, ofNamed, call)})
		}
	}
	return slots
}

// The ranks of changes that can meet at one place. A new line's rank is less the deeper it is indented.
const (
	closesExpression = -1 << 30
	joinsLine        = 1
	opensExpression  = 2
)

// statementGaps returns the gaps on both sides of each statement that made an operation.
func statementGaps(f *file, reached usage) (gaps []gap) {
	usesOf := func(s *statement) []use {
		if _, defines := s.node.(*syntax.DefStmt); defines || f.isElif(s) {
			return nil
		}
		return reached.within(f, s.span)
	}
	for _, s := range f.statements {
		uses := usesOf(s)
		if len(uses) == 0 {
			continue
		}
		indent, alone := f.indent(s)
		lines, rank := f.wholeLines(s.span), -1-len(indent)
		ahead := slices.DeleteFunc(slices.Clone(f.calls), func(c *call) bool { return c.statement != s || c.deferred })
		gaps = append(gaps, gap{s.surroundings, f, s.start, "before this line", uses, ahead, func(operation string) []change {
			if !alone {
				return []change{insertion(s.start, operation+"; ", joinsLine)}
			}
			return []change{insertion(lines.start, indent+operation+"\n", rank)}
		}})

		next := slices.Index(s.block, s) + 1
		if _, returns := s.node.(*syntax.ReturnStmt); returns || next < len(s.block) && len(usesOf(s.block[next])) > 0 {
			continue
		}
		gaps = append(gaps, gap{s.surroundings, f, s.end, afterStatement(s), uses, nil, func(operation string) []change {
			switch {
			case !alone:
				return []change{insertion(s.end, "; "+operation, joinsLine)}
			case f.contents[lines.end-1] != '\n':
				return []change{insertion(lines.end, "\n"+indent+operation, joinsLine+1<<20+rank)}
			}
			return []change{insertion(lines.end, indent+operation+"\n", rank)}
		}})
	}
	return gaps
}

func afterStatement(s *statement) string {
	switch s.node.(type) {
	case *syntax.IfStmt:
		return "after the if that ends at this line"
	case *syntax.ForStmt, *syntax.WhileStmt:
		return "after the loop that ends at this line"
	}
	return "after this line"
}

// expressionGaps returns the gaps before the calls that statements cannot separate. What is inserted returns None, so
// `(fence() or call())` has the call's value.
func expressionGaps(f *file, reached usage) (gaps []gap) {
	calls := map[*statement]int{}
	for c := range reached {
		calls[c.statement]++
	}
	for _, c := range f.calls {
		if reached[c] == nil || !c.deferred && calls[c.statement] < 2 {
			continue
		}
		around := c.inLoop() // so that a line of its own is preferred
		gaps = append(gaps, gap{around, f, c.start, "before the call of " + c.callee(), reached[c], []*call{c}, func(operation string) []change {
			return []change{insertion(c.start, "("+operation+" or ", opensExpression), insertion(c.end, ")", closesExpression)}
		}})
	}
	return gaps
}

// otherWait returns the edit that swaps wait_until for signal_wait_until, or the reverse.
func otherWait(c *call, uses []use) slot {
	if len(uses) == 0 || !isWait(uses[0].kind) {
		return nil
	}
	from, to := ops.WaitUntil, ops.SignalWaitUntil
	if !slices.ContainsFunc(uses, func(u use) bool { return u.kind == from }) {
		from, to = to, from
	}
	module := ""
	if function := libraryFunction(c, uses[0]); function == from.String() {
		module = "nvshmem"
	} else if function != "" {
		return nil
	}
	return slot{c.edit(matchingWait, 0, fmt.Sprintf("use %s in place of %s", to, from), c.rename(module, to.String())...)}
}

// waitForAtLeast returns the edit that turns a wait's EQ into GE.
func waitForAtLeast(c *call, uses []use) slot {
	if len(uses) == 0 {
		return nil
	}
	cmp, exact := parameter{1, "cmp"}, slices.ContainsFunc(uses, func(u use) bool { return u.exact })
	switch libraryFunction(c, uses[0]) {
	case "wait_until":
		cmp.name = "cmp_op"
	case "wait_until_all", "wait_until_any":
		cmp.position = 3
	case "spin_until":
		given, _ := c.argument(cmp)
		value, _ := c.argument(parameter{2, "value"})
		exact = given != nil && c.file.of(c.file.span(given)) == "EQ" && !isZero(value)
	}
	if changes, ok := c.set(setting{cmp, "GE"}); ok && exact {
		return slot{c.edit(atLeast, 0, "wait for GE in place of EQ", changes...)}
	}
	return nil
}

// spinForAtLeast does the same for a hand-written spin: `while seen != goal` becomes `while seen < goal`.
func spinForAtLeast(f *file, s *statement, reached usage) (slots []slot) {
	loop, ok := s.node.(*syntax.WhileStmt)
	if !ok || len(reached.within(f, s.span)) == 0 {
		return nil
	}
	// What the loop polls is a call in the condition, or a variable that the body sets.
	assigned := map[string]bool{}
	syntax.Walk(loop, func(n syntax.Node) bool {
		if assignment, ok := n.(*syntax.AssignStmt); ok {
			assigned[f.of(f.span(assignment.LHS))] = true
		}
		return true
	})
	polled := func(e syntax.Expr) bool { return assigned[f.of(f.span(e))] || len(reached.within(f, f.span(e))) > 0 }
	syntax.Walk(loop.Cond, func(n syntax.Node) bool {
		// Waiting for at least 0 would be no wait at all.
		if test, ok := n.(*syntax.BinaryExpr); ok && test.Op == syntax.NEQ && !isZero(test.X) && !isZero(test.Y) {
			operator, at := "<", f.at(test.OpPos)
			if polled(test.Y) && !polled(test.X) {
				operator = ">"
			}
			slots = append(slots, slot{{
				file: f, changes: []change{{span: span{at, at + len("!=")}, text: operator}}, offset: at, class: atLeast,
				description: "spin on " + operator + " in place of != (GE in place of EQ)",
			}})
		}
		return true
	})
	return slots
}

func isZero(e syntax.Expr) bool {
	literal, ok := e.(*syntax.Literal)
	return ok && literal.Raw == "0"
}
