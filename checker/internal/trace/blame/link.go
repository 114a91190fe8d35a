package blame

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Strength is how much an operation orders.
type Strength struct {
	Order protocol.Order
	Scope protocol.Scope
	// First is a call that the thread makes before the operation. Scope is then that call's.
	First Insertion
	// Space is that of a ProxyFence.
	Space protocol.Space
}

// Insertion is a call that could be added to a spec.
type Insertion int

// The insertions.
const (
	Nothing    Insertion = iota
	Quiet                // quiet(), on the operation's context
	SendFence            // fence(qp), on the operation's queue pair
	FullFence            // memory_fence(SC, scope)
	InitFence            // mbarrier_init_fence()
	ProxyFence           // proxy_fence(space)
)

// link is a call in the spec that could be stronger.
type link struct {
	// events lists the run's steps that make the call.
	events []int
	was    Strength
	// stronger lists what it could be, the smallest change first and the strongest last.
	stronger []Strength
	isFence  bool
}

// change gives a link a strength.
type change struct {
	*link
	to Strength
}

func (l *link) strongest() change { return change{l, l.stronger[len(l.stronger)-1]} }

// linksOf returns the links that newLink makes of a run's calls, in the order of their first steps. It leaves out the steps
// from a postponed access to its settlement: to strengthen those only takes away an overtaking that is plain to see.
func linksOf(run *minimize.Run, newLink func(*machine.Node) *link) []*link {
	type call struct {
		site protocol.Frame
		// callers tells the places at which a compiled kernel calls one wrapper apart.
		callers string
		kind    ops.Kind
		was     Strength
	}
	var links []*link
	byCall, byNode := map[call]*link{}, map[*machine.Node]*link{}
	postponed := map[model.Actor]int{}
	for i := range run.Events {
		e := &run.Events[i]
		switch {
		case e.Postpones:
			postponed[e.Actor]++
		case e.Settles:
			postponed[e.Actor]--
		}
		if e.Agent.Kind != model.ThreadAgent || e.Settles || postponed[e.Actor] > 0 {
			continue
		}
		l, seen := byNode[e.Node]
		if !seen {
			if l = newLink(e.Node); l != nil {
				key := call{site: e.Node.Site(), kind: e.Node.Op.Kind, was: l.was}
				if e.Node.Thread.Instruction().Name != "" {
					key.callers = fmt.Sprint(e.Node.Thread.Stack())
				}
				if byCall[key] == nil {
					byCall[key], links = l, append(links, l)
				}
				l = byCall[key]
			}
			byNode[e.Node] = l
		}
		if l != nil {
			l.events = append(l.events, i)
		}
	}
	return links
}

// Overtakable reports whether only a send fence keeps what follows an operation on its queue pair behind it (T5).
func Overtakable(op *machine.Op) bool { return op.QP.Set && (op.Overtakable || op.IsPostedGet()) }

// sendFenceLinks returns the calls on those queue pairs that a send fence would make a difference to.
func sendFenceLinks(run *minimize.Run) []*link {
	loose := map[protocol.Optional]bool{}
	for i := range run.Events {
		if node := run.Events[i].Node; node != nil && Overtakable(&node.Op) {
			loose[node.Op.QP] = true
		}
	}
	return linksOf(run, func(node *machine.Node) *link {
		if node.Op.Via == ops.Direct || !loose[node.Op.QP] {
			return nil
		}
		return &link{stronger: []Strength{{First: SendFence}}}
	})
}

// initFenceLinks returns the calls that could pass on an mbarrier's init, if that is what the run's last step lacks.
func initFenceLinks(run *minimize.Run) []*link {
	return linksOf(run, func(node *machine.Node) *link {
		op := &node.Op
		if run.Violation.Rule != "A1" || !node.Place().Device || op.Act != ops.Arrives && (!op.IsAtomic() || op.Modify == ops.Keep) {
			return nil
		}
		return &link{stronger: []Strength{{First: InitFence}}}
	})
}

// scopesOf returns the scopes that differ for a call, the narrowest first.
func scopesOf(node *machine.Node) []protocol.Scope {
	scopes := []protocol.Scope{protocol.Block}
	if node.Place().Cluster > 1 {
		scopes = append(scopes, protocol.Cluster)
	}
	if node.Op.Family == ops.Mbarrier {
		return scopes
	}
	return append(scopes, protocol.GPU, protocol.Sys)
}

// fullFenceLink is for an atomic that an SC fence could go before.
func fullFenceLink(node *machine.Node) *link {
	if !node.Op.IsAtomic() || node.Op.Silent() || node.Place().Finisher {
		return nil
	}
	l := &link{}
	for _, scope := range scopesOf(node) {
		l.stronger = append(l.stronger, Strength{Scope: scope, First: FullFence})
	}
	return l
}

// strongerLink returns nil for an operation that cannot be made stronger.
func strongerLink(node *machine.Node) *link {
	op := &node.Op
	if op.Marks || op.Among == ops.Team && !op.Kind.Row().Completes {
		return &link{stronger: []Strength{{First: Quiet}}, isFence: op.Marks}
	}
	if op.Family == ops.ClusterBarrier && op.Act == ops.Arrives && !op.Releases() {
		return &link{stronger: []Strength{{Order: protocol.Release}}}
	}
	orders := ops.OrdersOf[protocol.Order](op.Kind)
	// A multimem call orders nothing on a buffer, nor in the steps that only pick its next rank.
	if orders == nil || op.Silent() || op.Family == ops.Failure || op.Multicast && op.Cell == nil {
		return nil
	}
	if node.Thread.Instruction().Role == protocol.InCall { // the orders within NVSHMEM are not the user's to change
		return nil
	}
	written := node.Thread.Written() // the lowered order is the memory model's, not the spec's
	l := &link{was: Strength{Order: written.Order, Scope: written.Scope}, isFence: op.Family == ops.Ordering}
	wider := slices.DeleteFunc(scopesOf(node), func(scope protocol.Scope) bool { return scope >= written.Scope })
	for _, order := range orders {
		for _, scope := range append(wider, written.Scope) {
			includes := order == protocol.SC || order|l.was.Order == order
			if to := (Strength{Order: order, Scope: scope}); includes && to != l.was {
				l.stronger = append(l.stronger, to)
			}
		}
	}
	if l.stronger == nil {
		return nil
	}
	slices.SortFunc(l.stronger, func(a, b Strength) int { return cmp.Or(cmp.Compare(a.Order, b.Order), cmp.Compare(b.Scope, a.Scope)) })
	return l
}

// distance says how far a change is from what the author wrote. A release with too narrow a scope was meant to order
// something, and so was a fence, while a relaxed atomic may never have been.
func (c change) distance() int {
	const widening, fenceOrder, ownFence, fenceToQuiet, atomicOrder, newQuiet, toSC = 1, 2, 2, 3, 4, 5, 6
	distance := 0
	switch {
	case c.to.First == SendFence || c.to.First == InitFence:
		distance = ownFence
	case c.to.First == Quiet && c.isFence:
		distance = fenceToQuiet
	case c.to.First == Quiet:
		distance = newQuiet
	case c.to.Order == c.was.Order:
	case c.to.Order == protocol.SC: // it may only turn round the order of two fences, which another run turns back
		distance = toSC
	case c.isFence:
		distance = fenceOrder
	default:
		distance = atomicOrder
	}
	if c.to.Scope != c.was.Scope {
		distance += widening
	}
	return distance
}
