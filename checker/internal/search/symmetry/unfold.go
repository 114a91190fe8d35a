package symmetry

import (
	"errors"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// unfolder runs the threads on every value of their domains. It memoizes nothing in the program, whose graph would
// otherwise gain transitions that no execution takes.
type unfolder struct {
	*System
	known  *Values
	budget *Budget
	// nodes are the actions of all threads, and their edges lead to nodes. The last node of a thread has none.
	nodes     []action
	positions []position
	numbers   map[position]int32
	// firsts has each thread's first node.
	firsts []int32

	variableAt map[machine.Span]variable
	domainOf   map[*protocol.Array]*domain
	children   map[birth]int
	// blocks holds the threads of each rank's kernel.
	blocks map[*machine.Launch][]int
}

// position is a local state, with what the model keeps for the thread.
type position struct {
	thread int
	local  machine.Thread
	// spawned has a byte for each thread that it has spawned.
	spawned string
	kernel  *machine.Launch
	// awaited counts the threads of the kernel that a stream_sync has seen return.
	awaited  int
	returned bool
}

type birth struct {
	parent int
	elder  string
	launch *machine.Launch
}

// interpreting is the work of one transition, and longestSkip bounds the fences in a row.
const (
	interpreting = 3
	longestSkip  = 64
)

// errNewInitial starts the unfolding again, since a domain has grown.
var errNewInitial = errors.New("a cell starts with a value that was not known")

// Suits reports whether a program's declarations allow a system.
func Suits(program *machine.Program) bool {
	return program.World.Memory == protocol.Sequential && !program.HasShared && len(program.World.Blocking) == 0
}

func unfold(program *machine.Program, known *Values, budget *Budget) (*System, error) {
	if !Suits(program) {
		return nil, ErrUnsuited
	}
	for {
		u := &unfolder{
			System: &System{program: program, domains: []*domain{{values: make([]int64, returned+1)}}},
			known:  known, budget: budget, numbers: map[position]int32{}, variableAt: map[machine.Span]variable{},
			domainOf: map[*protocol.Array]*domain{}, children: map[birth]int{}, blocks: map[*machine.Launch][]int{},
		}
		if err := u.run(); !errors.Is(err, errNewInitial) {
			return u.System, err
		}
	}
}

func (u *unfolder) run() error {
	for pe := range min(u.program.World.PEs, maxThreads+1) {
		u.addThread(model.Agent{PE: int32(pe), Host: model.MainHost}, u.program.Main(pe), running)
	}
	if first, has := u.program.Finisher(); has {
		u.addThread(model.Agent{Kind: model.FinishAgent}, first, running)
	}
	for i := 0; i < len(u.positions); i++ {
		a, err := u.actionAt(u.positions[i])
		switch {
		case err != nil:
			return err
		case len(u.threads) > maxThreads || len(u.variables) > maxVariables:
			return ErrUnsuited
		case !u.budget.spend(interpreting*(1+len(a.edges))) || u.program.Interrupted():
			return ErrBudget
		}
		u.nodes = append(u.nodes, a)
	}
	return u.makeSteps()
}

func (u *unfolder) addThread(name model.Agent, first machine.Thread, status value) int {
	index := len(u.threads)
	u.threads = append(u.threads, thread{name: name, status: variable(len(u.variables))})
	u.variables = append(u.variables, variableInfo{u.domains[0], status, index})
	u.firsts = append(u.firsts, u.number(position{thread: index, local: first}))
	return index
}

// number passes over fences, which do nothing here: under sc they can only add to what a thread knows.
func (u *unfolder) number(at position) int32 {
	for skipped := 0; !at.returned && skipped < longestSkip; skipped++ {
		if n, known := u.numbers[at]; known {
			return n
		}
		if op := at.local.Op(); !isSilentStep(&op) {
			break
		}
		at.local = at.local.Next(protocol.Result{})
	}
	n, known := u.numbers[at]
	if !known {
		n = int32(len(u.positions))
		u.numbers[at], u.positions = n, append(u.positions, at)
	}
	return n
}

func isSilentStep(op *machine.Op) bool {
	return op.Family == ops.Ordering || op.Family == ops.Choice && op.Value == 1
}

func (u *unfolder) after(at position, result int64) int32 {
	at.local = at.local.Next(protocol.Result{Value: result})
	return u.number(at)
}

func (u *unfolder) actionAt(at position) (action, error) {
	a := action{origin: at.local, target: noVariable}
	if at.returned {
		return a, nil
	}
	switch op := at.local.Op(); op.Family {
	case ops.Exit:
		last := u.number(position{thread: at.thread, returned: true})
		a.edges = []edge{{to: last, writes: []assignment{{u.threads[at.thread].status, returned}}}}
		return a, nil
	case ops.Failure:
		a.fails = true
		return a, nil
	case ops.Choice:
		for choice := range min(op.Value, maxValues) {
			a.edges = append(a.edges, edge{to: u.after(at, choice)})
		}
		return a, suitedIf(op.Value > 1 && op.Value <= maxValues)
	case ops.Word, ops.Access:
		return a, u.access(&a, at, &op)
	case ops.Task:
		return a, u.task(&a, at, &op)
	case ops.Ordering, ops.Async, ops.Meeting, ops.History, ops.Mbarrier, ops.ClusterBarrier, ops.Copying, ops.ProxyFence:
	}
	return a, ErrUnsuited
}

func suitedIf(condition bool) error {
	if condition {
		return nil
	}
	return ErrUnsuited
}

// isSimple reports whether an access is to one cell, and follows no rules but B1, B2 and F9. It goes by the traits that
// it knows, so that an operation with a new one is refused.
func isSimple(op *machine.Op) bool {
	simple := ops.Traits{
		Family: op.Family, Result: op.Result, Modify: op.Modify, Reads: op.Reads, Writes: op.Writes, Waits: op.Waits,
		Library: op.Library, Combines: op.Combines,
	}
	if op.Pairs == ops.WithOtherWrites { // it is a misuse only after a transfer's signal (M2)
		simple.Pairs = op.Pairs
	}
	target := targetOf(op)
	if op.Traits != simple || op.Plain || op.Tile != nil || target.Len != 1 || target.Copy.Array.Silent || target.Copy.Array.HoldsOpaque {
		return false
	}
	if op.Family == ops.Word {
		return op.Scope == protocol.Sys && (op.Reads || op.Modify == ops.Set)
	}
	return op.Write.Len > 0 || op.Result == ops.Number || op.Result == ops.Truth
}

func (u *unfolder) access(a *action, at position, op *machine.Op) (err error) {
	if !isSimple(op) {
		return ErrUnsuited
	}
	if a.target, err = u.variableOf(op); err != nil {
		return err
	}
	values := u.variables[a.target].domain.values
	write := func(result, written int64) edge {
		if index, found := slices.BinarySearch(values, written); found {
			return edge{to: u.after(at, result), writes: []assignment{{a.target, value(index)}}}
		}
		if at.local.Next(protocol.Result{Value: result}).Op().Family == ops.Failure { // that is an alarm, whatever is written
			return edge{to: u.after(at, result)}
		}
		return edge{escape: &Escape{targetOf(op).Copy.Array, written}}
	}
	a.plain = op.Family == ops.Access
	switch a.reads = op.Reads || op.Read.Len > 0; {
	case !a.reads && a.plain:
		a.edges = []edge{write(0, literalOf(op))}
	case !a.reads:
		written, _ := op.Apply(0)
		a.edges = []edge{write(0, written)}
	case a.plain:
		for _, old := range values {
			a.edges = append(a.edges, edge{to: u.after(at, op.ResultOf(machine.Data{{Length: 1, Value: old}}).Value)})
		}
	default:
		for _, old := range values {
			switch written, _ := op.Apply(old); {
			case op.Waits && !op.Satisfied(old):
				a.edges = append(a.edges, edge{to: u.number(at)})
			case written == old:
				a.edges = append(a.edges, edge{to: u.after(at, old)})
			default:
				a.edges = append(a.edges, write(old, written))
			}
		}
		a.operands = operandsOf(op, values)
	}
	return nil
}

func operandsOf(op *machine.Op, values []int64) (indices []value) {
	var operands []int64
	if op.Modify == ops.Set {
		operands = []int64{op.Value}
	} else if op.Modify == ops.CompareAndSet {
		operands = []int64{op.Value, op.Second}
	}
	for _, operand := range operands {
		if index, found := slices.BinarySearch(values, operand); found {
			indices = append(indices, value(index))
		}
	}
	return indices
}

func (u *unfolder) variableOf(op *machine.Op) (variable, error) {
	target := targetOf(op)
	if v, known := u.variableAt[target]; known {
		return v, nil
	}
	array := target.Copy.Array
	d := u.domainOf[array]
	if d == nil {
		u.known.add(array, initialOf(op))
		d = &domain{len(u.domains), slices.Clone(u.known.byArray[array])}
		u.domainOf[array], u.domains = d, append(u.domains, d)
	}
	if len(d.values) > maxValues {
		return noVariable, ErrUnsuited
	}
	initial, found := slices.BinarySearch(d.values, initialOf(op))
	if !found {
		u.known.add(array, initialOf(op))
		return noVariable, errNewInitial
	}
	u.variableAt[target] = variable(len(u.variables))
	u.variables = append(u.variables, variableInfo{domain: d, initial: value(initial)})
	return u.variableAt[target], nil
}
