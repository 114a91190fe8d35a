package record

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A pool is an add group with updates that are no sums of numbers. Nothing is known of its value while some of them are in
// doubt, and an update of it may turn out to write nothing (F3), so no reader is credited with what they carry.

// Looks reports whether an operation reads flags, and the argument has to follow the values that it may find.
func (r *Run) Looks(op *machine.Op) bool {
	return op.ReadsWord() && !r.Draws(op) && (!op.Unused || op.Cell.Copy.Garbage() || !alwaysAdds(op) && r.Exact[op.Cell.Copy.Array])
}

func alwaysAdds(op *machine.Op) bool { return op.Modify == ops.Add && op.Value != 0 }

// pools reports whether a write makes a pool of its cell's add group.
func (r *recorder) pools(op *machine.Op, w *Write, modify ops.Modify, operand int64) bool {
	c, combines := w.Cell, modify != ops.Set && modify != ops.CompareAndSet
	switch {
	case combines && c.IsOpaque(c.value):
		return true
	case w.Transfer != nil:
		return combines && (modify != ops.Add || op.Combiner != nil || c.IsOpaque(operand))
	}
	return op.ReadsWord() && !r.Looks(op) && !alwaysAdds(op)
}

// function identifies what an update does with its operand.
type function struct {
	modify   ops.Modify
	kind     ops.Kind
	combiner *protocol.Combiner
}

func functionOf(op *machine.Op, modify ops.Modify) function {
	switch {
	case op.Combiner != nil:
		return function{modify: ops.Other, combiner: op.Combiner}
	case modify == ops.Other:
		return function{modify: modify, kind: op.Kind}
	}
	return function{modify: modify}
}

func (f function) commutes() bool {
	return f.modify == ops.Add || f.modify == ops.Or || f.kind.Row().Commutes || f.combiner != nil && f.combiner.Commutes
}

// updates sums up those of an add group so far.
type updates struct {
	function
	operand int64
	// ordered is true once their order may matter, unless the result is opaque.
	ordered bool
}

// noteUpdate works out whether the value after an update is the same in any order of it and the group's earlier ones.
func (g *AddGroup) noteUpdate(w *Write, f function, operand, value int64) {
	if len(g.Adds) == 1 {
		g.updates = updates{function: f, operand: operand}
	}
	u := &g.updates
	u.ordered = u.ordered || f != u.function || operand != u.operand && !f.commutes()
	g.Swaps = g.Swaps || f.modify == ops.Set
	w.Value, w.Fixed = value, !u.ordered || w.Cell.IsOpaque(value) && !g.Swaps
}

// Reach sums up where some writes come from, so that an access need not compare its scope with each (F7).
type Reach struct {
	// Narrowest is the narrowest of their scopes, and Spread the narrowest that holds all their threads.
	Narrowest, Spread protocol.Scope
	// Author is one of those threads. It is nil if some write is not a thread's own.
	Author *Thread
}

func (g *AddGroup) noteAuthor(t *Thread, writer Writer) {
	if len(g.Adds) == 1 {
		g.Reach = Reach{Spread: protocol.Block, Author: t}
	}
	if writer.Via != ops.Direct {
		g.Author = nil
	}
	for g.Narrowest = max(g.Narrowest, writer.Scope); g.Author != nil && !InDomain(t, g.Author, g.Spread); {
		g.Spread--
	}
}

// InDomain reports whether two threads are both inside one scope of the given width (F6).
func InDomain(a, b *Thread, scope protocol.Scope) bool {
	switch scope {
	case protocol.Sys:
		return true
	case protocol.GPU:
		return a.Name.PE == b.Name.PE && a.Name.Device == b.Name.Device
	case protocol.Cluster:
		return a.Cluster == b.Cluster
	case protocol.Block:
	}
	return a.Home == b.Home
}
