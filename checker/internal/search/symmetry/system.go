// Package symmetry checks a program under sc up to the names of its threads. docs/search.md has the arguments.
//
// It unfolds each thread into a finite automaton over the values that the arrays have been seen to hold. It then
// replaces each stretch of polling by a gate, which says what can keep the thread there and not in which order it looks.
// The result is a System, which can do all that the program can, and perhaps more. A swap renames two threads, with their
// cells and the values that stand for them, and is used only once it has been shown to map the system onto itself.
//
// So a system that raises no alarm shows that the program has no violation. An alarm shows nothing until Confirm has
// repeated it on the model.
package symmetry

import (
	"errors"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
)

// Bounds that let a set fit in a word or a few.
const (
	maxValues    = 64
	maxStalls    = 64
	maxThreads   = 63
	maxVariables = 256
)

// The reasons why Build gives no system.
var (
	// ErrUnsuited is for good: the program does something that a system cannot express.
	ErrUnsuited = errors.New("the program does not suit a search up to symmetry")
	ErrBudget   = errors.New("the threads take too long to unfold")
)

// variable numbers a cell of flags, a cell of a buffer, or the status of a thread.
type variable int16

const noVariable variable = -1

// value is an index into a variable's domain.
type value uint8

// The values of a thread's status.
const (
	unstarted value = iota
	running
	returned
)

// unread replaces a value that nobody will read.
const unread value = maxValues

// domain lists the values of all the cells of an array, in order.
type domain struct {
	index  int
	values []int64
}

type variableInfo struct {
	domain  *domain
	initial value
	// thread is the one whose status it is, if it is in the first domain.
	thread int
}

type thread struct {
	name   model.Agent
	status variable
	first  int32 // a step
}

type assignment struct {
	variable variable
	value    value
}

// action is what a thread does in one step.
type action struct {
	// origin is the local state in which it does that.
	origin machine.Thread
	// target is the variable that it accesses. If it reads that, it has an edge for each value. Otherwise it may take any edge.
	target variable
	reads  bool
	// plain is true of an access to a buffer, and fails of a violation or a limit.
	plain, fails bool
	// operands are what an update stores or expects. They help to guess a swap.
	operands []value
	edges    []edge
}

type edge struct {
	to     int32
	writes []assignment
	// escape is set if it would write a value that the domain lacks. It then leads nowhere.
	escape *Escape
}

// step is a gate, which may be empty, and the action behind it. A thread that has returned is at a step with no edges.
type step struct {
	stalls []stall
	action
	// live has the variables that the thread may read before it writes them.
	live variableSet
}

func (s *step) hasReturned() bool { return len(s.edges) == 0 && !s.fails }

type variableSet [maxVariables / 64]uint64

func (s *variableSet) has(v variable) bool { return s[v>>6]>>(v&63)&1 != 0 }
func (s *variableSet) insert(v variable)   { s[v>>6] |= 1 << (v & 63) }
func (s *variableSet) remove(v variable)   { s[v>>6] &^= 1 << (v & 63) }

func (s *variableSet) add(other *variableSet) {
	for i := range s {
		s[i] |= other[i]
	}
}

// System never changes once it is built.
type System struct {
	program   *machine.Program
	domains   []*domain
	variables []variableInfo
	threads   []thread
	steps     []step
	classes   []class
	weights   weights
}

// Budget is the work that is left, in about the cost of a step of a search.
type Budget int64

func (b *Budget) spend(work int) bool {
	*b -= Budget(work)
	return *b >= 0
}

// Build makes a program's system, over the values that are known so far.
func Build(program *machine.Program, known *Values, budget *Budget) (*System, error) {
	s, err := unfold(program, known, budget)
	if err != nil {
		return nil, err
	}
	s.findLive()
	if s.findClasses(budget); len(s.classes) > 0 && budget.spend(s.facts()*len(s.threads)) {
		s.weigh()
	}
	if *budget < 0 {
		return nil, ErrBudget
	}
	return s, nil
}

// Renamings returns how many ways there are to rename the threads, or most if there are more.
func (s *System) Renamings(most int) int {
	ways := 1
	for _, c := range s.classes {
		for i := range c.members {
			ways = min(most, ways*(i+1))
		}
	}
	return ways
}

func (s *System) findLive() {
	for changed := true; changed; {
		changed = false
		for i := len(s.steps) - 1; i >= 0; i-- {
			st := &s.steps[i]
			var live variableSet
			for _, e := range st.edges {
				if e.escape != nil {
					continue
				}
				onward := s.steps[e.to].live
				for _, w := range e.writes {
					onward.remove(w.variable)
				}
				live.add(&onward)
			}
			if st.reads {
				live.insert(st.target)
			}
			for _, stall := range st.stalls {
				for _, c := range stall {
					live.insert(c.variable)
				}
			}
			changed, st.live = changed || live != st.live, live
		}
	}
}
