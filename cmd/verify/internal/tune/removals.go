package tune

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/fencepost/fencepost/internal/ops"
)

// costOf gives the class of an operation that does nothing but synchronize.
func costOf(row *ops.Row) (class, bool) {
	switch {
	case row.Family == ops.Meeting || row.Family == ops.ClusterBarrier || row.Family == ops.Mbarrier && row.Waits:
		return barrier, row.Result == ops.Nothing // a shuffle or a ballot is there for its result
	case row.Act == ops.Drains:
		return copyWait, true
	case row.Act == ops.PublishesInits:
		return initFence, true
	case row.Family == ops.ProxyFence:
		return proxyFence, true
	case row.Completes:
		return completion, true
	case row.Marks:
		return transferFence, true
	}
	return memoryFence, row.Family == ops.Ordering
}

// removableClass returns the class of a call that does nothing but synchronize.
func removableClass(uses []use) (class, bool) {
	var dearest class
	// A commit is worth removing only with its wait.
	uses = slices.DeleteFunc(slices.Clone(uses), func(u use) bool { return u.kind.Row().Act == ops.Commits })
	for _, u := range uses {
		class, ok := costOf(u.kind.Row())
		if !ok {
			return 0, false
		}
		dearest = max(dearest, class)
	}
	return dearest, len(uses) > 0
}

// tested reports whether each kind of operation among the uses has had a chance to matter.
func tested(uses []use) bool {
	return !slices.ContainsFunc(uses, func(u use) bool {
		return !slices.ContainsFunc(uses, func(other use) bool { return other.kind == u.kind && !other.moot })
	})
}

// removals returns the ways to drop or weaken each call that was reached.
func removals(files []*file, reached usage) (slots []slot) {
	for _, f := range files {
		for _, c := range f.calls {
			if slices.ContainsFunc(reached[c], func(u use) bool { return !u.fixed && u.kind.Row().Takes(ops.Order) }) {
				slots = append(slots, restrengthenArguments(c, reached[c], weaker)...)
			}
			uses := reached.own(c)
			if !tested(uses) {
				continue
			}
			var edits slot
			if class, ok := removableClass(uses); ok {
				edits = append(edits, removal(c, class, reached))
				edits = append(edits, lesserOperation(c, uses)...)
			}
			if slices.ContainsFunc(uses, func(u use) bool { return !u.fixed }) {
				edits = slices.Concat(edits, restrengthen(c, uses, weaker), releaseAtArrival(c, uses, weaker))
			}
			if len(edits) > 0 {
				slots = append(slots, edits)
			}
		}
	}
	return slots
}

// bareCall returns the call that is the whole of a statement, or nil.
func bareCall(f *file, s *statement) *call {
	if expression, ok := s.node.(*syntax.ExprStmt); ok {
		if node, ok := expression.X.(*syntax.CallExpr); ok {
			return f.byPlace[f.place(node)]
		}
	}
	return nil
}

func removal(c *call, class class, reached usage) *edit {
	e := c.edit(class, 0, "remove "+c.callee()+"()", deletion(c, reached))
	e.removes = true
	return e
}

func deletion(c *call, reached usage) change {
	f, s := c.file, c.statement
	if bareCall(f, s) != c {
		return change{span: c.span, text: "None"}
	}
	stays := func(sibling *statement) bool {
		_, removable := removableClass(reached[bareCall(f, sibling)])
		return !removable
	}
	// Where every statement of a block may go, the first must leave something behind.
	if _, alone := f.indent(s); !alone || s == s.block[0] && !slices.ContainsFunc(s.block, stays) {
		return change{span: c.span, text: "pass"}
	}
	return change{span: f.wholeLines(s.span)}
}

// A helperCall is a call of a function of the user's that does nothing but synchronize.
type helperCall struct {
	removal    *edit
	operations []*call
}

func helperCalls(files []*file, reached usage) (calls []helperCall) {
	for _, f := range files {
		for _, c := range f.calls {
			if class, ok := removableClass(reached[c]); ok && tested(reached[c]) && reached.own(c) == nil && bareCall(f, c.statement) == c {
				_, name := c.origin()
				if operations := onlySynchronizes(files, name, reached); operations != nil {
					calls = append(calls, helperCall{removal(c, class, reached), operations})
				}
			}
		}
	}
	return calls
}

// onlySynchronizes returns the reached operations of the functions of that name, or nil if they do anything else. Checks
// and changes to lists are not operations, so it takes the source to tell.
func onlySynchronizes(files []*file, name string, reached usage) (operations []*call) {
	for _, f := range files {
		for _, s := range f.statements {
			if s.function != name {
				continue
			}
			switch node := s.node.(type) {
			case *syntax.IfStmt, *syntax.BranchStmt:
			case *syntax.ExprStmt:
				if _, docstring := node.X.(*syntax.Literal); docstring {
					continue
				}
				c := bareCall(f, s)
				if _, ok := removableClass(reached.own(c)); !ok {
					return nil
				}
				operations = append(operations, c)
			default:
				return nil
			}
		}
	}
	return operations
}

// lesserOperation returns the edits that keep a quiet's ordering, or a barrier's meeting, without waiting for transfers,
// or that keep a part of a proxy fence or of a wait for copies.
func lesserOperation(c *call, uses []use) slot {
	only := func(kind ops.Kind) bool {
		return !slices.ContainsFunc(uses, func(u use) bool { return u.kind != kind })
	}
	weaken := func(class class, name string, changes ...change) slot {
		return slot{c.edit(class, 0, "weaken "+c.callee()+"() to "+name+"()", changes...)}
	}
	switch {
	case only(ops.FenceProxy):
		return narrowSpace(c, uses)
	case only(ops.BulkWait):
		return waitForReads(c, uses)
	case only(ops.Quiet) && !slices.ContainsFunc(uses, func(u use) bool { return u.context != uses[0].context }):
		return weaken(completion, "fence", change{span: c.span, text: onContext("fence", uses[0].context)})
	case only(ops.BarrierAll) && uses[0].library == "barrier_all":
		return weaken(barrier, "sync_all", c.rename("nvshmem", "sync_all")...)
	case only(ops.BarrierAll) && uses[0].library != "":
		return weaken(barrier, "team_sync", c.rename("nvshmem", "team_sync")...)
	case only(ops.BarrierAll):
		return weaken(barrier, "sync_all", c.rename("", "sync_all")...)
	}
	return nil
}
