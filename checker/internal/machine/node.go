package machine

import (
	"iter"
	"sync"
	"sync/atomic"

	"github.com/fencepost/fencepost/protocol"
)

// Node is an interned Thread that remembers its operation and its transitions, so that taking one again interprets
// nothing and takes no lock.
type Node struct {
	Op     Op
	Thread Thread
	ID     int32

	edges    atomic.Pointer[edge]
	transfer atomic.Pointer[Transfer]
	choices  atomic.Pointer[[]int32]
	// oneWay and noWay remember values with which a load goes on to one node, and with which it stays.
	oneWay, noWay atomic.Pointer[valueRange]
}

type outcome struct {
	value  int64
	values string
}

// edge is a transition, at the head of the list of a node's older ones.
type edge struct {
	outcome
	to    *Node
	older *edge
	count int
	// index finds any of the node's transitions, once there are too many to scan.
	index *sync.Map
}

const (
	edgesToScan = 24
	// edgesToCompare bounds the search for an older transition to the same node. Missing one only costs a search time.
	edgesToCompare = 1 << 10
)

// Node interns the thread's state.
func (t Thread) Node() *Node {
	nodes := &t.place.program.nodes
	if node := nodes.find(t); node != nil {
		return node
	}
	made := &Node{Op: t.Op(), Thread: t}
	return nodes.get(t, func(id int32) *Node {
		made.ID = id
		return made
	})
}

// Place says where the thread runs.
func (n *Node) Place() *Place { return n.Thread.place }

// Next is Thread.Next for a result that is one number.
func (n *Node) Next(value int64) *Node { return n.follow(outcome{value: value}) }

// NextAll is Thread.Next for a result that is a list.
func (n *Node) NextAll(values []int64) *Node { return n.follow(outcome{values: packValues(values...)}) }

// List is a result that many threads get, in a form that their transitions can share.
type List struct {
	values []int64
	packed string
}

// NewList makes a List of values that never change.
func NewList(values []int64) List { return List{values, packValues(values...)} }

// NextList is NextAll for a List.
func (n *Node) NextList(list List) *Node {
	return n.followWith(outcome{values: list.packed}, list.values)
}

func (n *Node) follow(result outcome) *Node { return n.followWith(result, nil) }

// followWith is given the result's list, if the caller has it unpacked.
func (n *Node) followWith(result outcome, values []int64) *Node {
	head := n.edges.Load()
	if to := head.find(result); to != nil {
		return to
	}
	if values == nil {
		values = unpackValues(result.values)
	}
	to := n.Thread.Next(protocol.Result{Value: result.value, Values: values}).Node()
	for !n.edges.CompareAndSwap(head, head.prepend(result, to)) {
		if head = n.edges.Load(); head.find(result) != nil {
			return to
		}
	}
	if n.isNewWay(head, to) {
		n.Place().program.growth.Add(1)
	}
	if head != nil && head.index != nil {
		head.index.Store(result, to)
	}
	return to
}

// isNewWay reports whether a transition does anything that the older ones do not. A read-modify-write's always counts,
// since the value decides whether it writes.
func (n *Node) isNewWay(older *edge, to *Node) bool {
	if n.Op.Reads && !n.Op.IsLoad() {
		return true
	}
	for scanned := 0; older != nil && scanned < edgesToCompare; older, scanned = older.older, scanned+1 {
		if older.to == to {
			return false
		}
	}
	return to != n || !n.Op.IsLoad()
}

// Choices returns the first result of a choose for each node that it leads to.
func (n *Node) Choices() []int32 {
	if known := n.choices.Load(); known != nil {
		return *known
	}
	var choices []int32
	seen := map[*Node]bool{}
	for choice := int64(0); choice < n.Op.Value; choice++ {
		if to := n.Next(choice); !seen[to] {
			seen[to], choices = true, append(choices, int32(choice))
		}
	}
	n.choices.Store(&choices)
	return choices
}

type valueRange struct{ first, last int64 }

// LeadsOneWay reports whether a load is sure to go on, and to the same node, with every value from first to last.
func (n *Node) LeadsOneWay(first, last int64) bool {
	if known := n.oneWay.Load(); known != nil && known.first <= first && first <= known.last {
		return last <= known.last
	}
	if known := n.noWay.Load(); n.Op.Waits && !n.Op.Satisfied(first) || known != nil && known.first <= first && first <= known.last {
		return false
	}
	next, end := n.Thread.NextRun(&n.Op, first)
	if end < n.Op.Cell.endOfRun(first) { // a comparison sets its operand apart from the values after it
		if other, further := n.Thread.NextRun(&n.Op, end+1); other == next {
			end = further
		}
	}
	if next == n.Thread {
		n.noWay.Store(&valueRange{first, end})
		return false
	}
	n.oneWay.Store(&valueRange{first, end})
	return last <= end
}

// Peek returns the node that a result would lead to, or nil if there is none yet. It memoizes nothing.
func (n *Node) Peek(value int64) *Node {
	return n.Place().program.nodes.find(n.Thread.Next(protocol.Result{Value: value}))
}

func (e *edge) find(result outcome) *Node {
	if e != nil && e.index != nil {
		if to, found := e.index.Load(result); found {
			node, _ := to.(*Node)
			return node
		}
	}
	// An index lags behind only by the edges that are being added, which are the newest.
	for scanned := 0; e != nil && scanned < 4*edgesToScan; e, scanned = e.older, scanned+1 {
		if e.value == result.value && e.values == result.values {
			return e.to
		}
	}
	return nil
}

func (e *edge) prepend(result outcome, to *Node) *edge {
	head := &edge{outcome: result, to: to, older: e, count: 1}
	if e != nil {
		head.count, head.index = e.count+1, e.index
	}
	if head.index == nil && head.count > edgesToScan {
		head.index = &sync.Map{}
		for each := head; each != nil; each = each.older {
			head.index.Store(each.outcome, each.to)
		}
	}
	return head
}

// Edge is a transition that has been taken.
type Edge struct {
	Value int64
	// List identifies the result of NextAll, and orders it among others.
	List string
	To   *Node
}

// Edges yields the transitions taken so far, in no fixed order.
func (n *Node) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for e := n.edges.Load(); e != nil; e = e.older {
			if !yield(Edge{e.value, e.values, e.to}) {
				return
			}
		}
	}
}

// Site returns the innermost frame of the operation that is in the user's own code.
func (n *Node) Site() protocol.Frame { return n.Thread.Site() }

// Site returns the innermost frame of the operation that is in the user's own code.
func (t Thread) Site() protocol.Frame {
	stack := t.Stack()
	for _, frame := range stack {
		if !frame.Library {
			return frame
		}
	}
	if len(stack) > 0 {
		return stack[0]
	}
	return protocol.Frame{}
}
