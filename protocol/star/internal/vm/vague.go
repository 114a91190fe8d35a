package vm

import (
	"slices"

	"go.starlark.net/syntax"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/star/internal/code"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// This file implements protocol.Ranges, by running a thread with a value.Interval in the place of a result. A guard sees
// each instruction first. It lets through those that only move an Interval about, works out some others itself, and stops
// the thread at the rest. So an instruction or a built-in that is added later is safe without a word here.

// vagueState is a state that holds an Interval, and so stands for several.
type vagueState struct{ inner state }

func (v vagueState) Op() protocol.Op         { return v.inner.Op() }
func (v vagueState) Stack() []protocol.Frame { return v.inner.Stack() }

func (v vagueState) Next(result protocol.Result) protocol.State {
	next, _ := v.inner.guarded(&guard{}, func(t *interpreter, kind outcome) value.Value { return t.resultValue(kind, result) })
	return next
}

func (v vagueState) NextWithin(low, high int64) []protocol.State {
	return v.inner.NextWithin(low, high)
}

// guard is the branches that one way through a step takes, where a condition may be either true or false.
type guard struct {
	branches []bool
	taken    int
	// spare is how many more such conditions the way may meet.
	spare int
}

// mostBranches bounds those conditions on one way.
const mostBranches = 3

// NextWithin implements protocol.Ranges.
func (s state) NextWithin(low, high int64) (ways []protocol.State) {
	if !standsFor(outcome(s.key[keyOutcome]), low, high) {
		return nil
	}
	result := func(t *interpreter, kind outcome) value.Value {
		switch {
		case low == high:
			return t.resultValue(kind, protocol.Result{Value: low})
		case kind == truth:
			return value.Possibility{False: true, True: true}.Value()
		case kind >= oneElement && heap.Type(kind-oneElement).IsFloat():
			return value.SomeFloat()
		}
		return value.Between(low, high)
	}
	for g := (guard{}); ; {
		g.taken, g.spare = 0, mostBranches
		next, failed := s.guarded(&g, result)
		if failed {
			return nil
		}
		if !slices.Contains(ways, next) {
			ways = append(ways, next)
		}
		for len(g.branches) > 0 && g.branches[len(g.branches)-1] {
			g.branches = g.branches[:len(g.branches)-1]
		}
		if len(g.branches) == 0 {
			return ways
		}
		g.branches[len(g.branches)-1] = true
	}
}

// standsFor reports whether an Interval can stand for the results from low to high.
func standsFor(kind outcome, low, high int64) bool {
	if kind < oneElement || kind >= elementList {
		return kind == signed || kind == truth || kind == unsigned && low >= 0
	}
	as := heap.Type(kind - oneElement)
	return (high < protocol.Opaque || low > protocol.Opaque) && (as.IsFloat() || as.IsSigned() || low >= 0)
}

// guarded takes a step under a guard.
func (s state) guarded(g *guard, result func(*interpreter, outcome) value.Value) (next protocol.State, failed bool) {
	key, t := s.key, s.machine.acquire(running)
	defer t.retire()
	t.guard, t.Wary = g, true
	after := t.advance(func() {
		t.restore(key)
		t.deliver(result(t, outcome(key[keyOutcome])))
	})
	t.guard = nil
	if kind := after.Kind(); kind == ops.Return || kind == ops.Fail {
		return after, kind == ops.Fail
	}
	for i := range slices.Backward(t.frames) {
		f := &t.frames[i]
		for _, register := range f.liveNow().Values {
			if t.registers[f.base+int(register)].HoldsInterval() {
				return vagueState{after}, false
			}
		}
	}
	return after, false
}

func tooVague() { value.Limit("it depends on which of several values a load returned") }

// branch picks the way at a condition.
func (g *guard) branch(p value.Possibility) bool {
	if p.True != p.False {
		return p.True
	}
	if g.spare--; g.spare < 0 {
		tooVague()
	}
	if g.taken++; g.taken > len(g.branches) {
		g.branches = append(g.branches, false)
	}
	return g.branches[g.taken-1]
}

// intercepts looks at an instruction that is about to run, and reports whether it has done it.
func (t *interpreter) intercepts(f *frame, in *code.Instr) bool {
	get := func(x code.Operand) value.Value { return operand(t.registers[f.base:], f.module.slots, x) }
	if onlyMoves(f, in, get) {
		return false
	}
	var room [8]code.Operand
	if !slices.ContainsFunc(f.Reads(*in, room[:0]), func(x code.Operand) bool { return get(x).HoldsInterval() }) {
		return false
	}
	result := value.Missing
	switch in.Op {
	case code.JumpIf, code.JumpUnless:
		if t.guard.branch(get(in.B).PossibleTruth()) == (in.Op == code.JumpIf) {
			f.pc = int(in.C)
		}
		return true
	case code.Unary:
		if in.Token == syntax.NOT {
			result = get(in.B).PossibleTruth().Not().Value()
		}
	case code.Binary, code.InPlace:
		result = value.PossibleBinary(in.Token, get(in.B), get(in.C))
	case code.Compare:
		if p, covered := value.PossibleOrder(in.Token, get(in.B), get(in.C)); covered {
			result = p.Value()
		}
	case code.Call:
		if site := &f.Calls[in.C]; isPositional(site) && site.Method == "" && get(site.Callee).Kind() == value.Builtin {
			result = possibleResult(get(site.Callee).Text(), t.gather(t.registers[f.base:], f.module.slots, site.Args))
		}
	default:
	}
	if result == value.Missing {
		tooVague()
	}
	t.registers[f.base+int(in.A)] = result
	return true
}

func isPositional(site *code.CallSite) bool {
	return len(site.Keywords) == 0 && !site.Star && !site.StarStar
}

func isSequence(v value.Value) bool { return v.Kind() == value.List || v.Kind() == value.Tuple }

// onlyMoves reports whether an instruction does the same whatever the numbers in its operands are.
func onlyMoves(f *frame, in *code.Instr, get func(code.Operand) value.Value) bool {
	isContainer := func(x code.Operand) bool { return isSequence(get(x)) || get(x).Kind() == value.Dict }
	switch in.Op {
	case code.Move, code.Check, code.Condition, code.GetCell, code.SetCell, code.Return, code.MakeList, code.MakeTuple, code.Append, code.Closure:
		return true
	case code.Iterate, code.Advance, code.Release, code.Unpack:
		return isContainer(in.B)
	case code.Index:
		return isContainer(in.B) && !get(in.C).HoldsInterval()
	case code.SetIndex, code.Insert:
		return isContainer(in.A) && !get(in.B).HoldsInterval()
	case code.Slice:
		return isContainer(in.B) && !slices.ContainsFunc(f.Lists[in.C], func(x code.Operand) bool { return get(x).HoldsInterval() })
	case code.Binary, code.InPlace:
		return in.Token == syntax.PLUS && isSequence(get(in.B)) && isSequence(get(in.C))
	case code.Call:
		return callOnlyMoves(&f.Calls[in.C], get)
	default:
		return false
	}
}

func callOnlyMoves(site *code.CallSite, get func(code.Operand) value.Value) bool {
	switch callee := get(site.Callee); {
	case site.Method == "values" || site.Method == "items":
		return callee.Kind() == value.Dict && len(site.Args) == 0
	case site.Method != "":
		return callee.Kind() == value.List && site.Method == "append" && isPositional(site)
	case callee.Kind() == value.Builtin:
		return slices.Contains([]string{"len", "list", "tuple", "reversed", "enumerate", "zip"}, callee.Text()) && isPositional(site) &&
			!slices.ContainsFunc(site.Args, func(x code.Operand) bool { return get(x).Kind() == value.Interval })
	default:
		return callee.Kind() == value.Function && !site.Star && !site.StarStar
	}
}

// possibleResult works out the built-ins that sum up some numbers, and otherwise returns Missing.
func possibleResult(name string, args []value.Value) value.Value {
	switch {
	case len(args) == 1 && name == "bool":
		return args[0].PossibleTruth().Value()
	case len(args) == 1 && name == "int":
		return value.PossibleInt(args[0])
	case len(args) == 1 && isSequence(args[0]) && args[0].Len() > 0:
		args = args[0].Items()
	case len(args) < 2 || name != "min" && name != "max":
		return value.Missing
	}
	result := value.Missing
	switch name {
	case "all", "any":
		result = possibleQuantifier(name == "all", args)
	case "min", "max":
		result = args[0]
		for _, x := range args {
			result = value.PossibleExtreme(name == "max", result, x)
		}
	case "sum":
		result = value.OfInt(0)
		for _, x := range args {
			result = value.PossibleBinary(syntax.PLUS, result, x)
		}
	}
	return result
}

// possibleQuantifier is all or any, of bools and ints.
func possibleQuantifier(all bool, elements []value.Value) value.Value {
	found := value.Possibility{False: true} // an element that decides it
	for _, x := range elements {
		if value.PossibleInt(x) == value.Missing {
			return value.Missing
		}
		decides := x.PossibleTruth()
		if all {
			decides = decides.Not()
		}
		found = found.Or(decides)
	}
	if all {
		found = found.Not()
	}
	return found.Value()
}
