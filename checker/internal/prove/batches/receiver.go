// Package batches is for threads that take whatever a tail shows, so that their batches differ from run to run while their
// accesses to the data do not. A receiver is one such thread, or a few of one block that meet between batches. The package
// states a receiver as one thread that does the same operations in every schedule, which the passes can then prove.
// docs/prove-waits.md has the argument.
//
// A receiver's script is its accesses and stores in the run with the smallest batches. Its private cells are those in which
// its members tell each other how far to go. An interval is the time between two of their meetings.
package batches

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A state holds this many members and private cells.
const (
	mostMembers = 8
	mostPrivate = 4
)

// mostHidden bounds the meetings and private accesses between two operations.
const mostHidden = 1 << 10

type receiver struct {
	// firsts has each member's first state.
	firsts []machine.Thread
	// meeting is the one barrier that they use, if any.
	meeting *machine.Op
	private []privateCell
	script  []step
	// stored is the one cell of flags that they store to, if any.
	stored *machine.Cell
}

type privateCell struct {
	span machine.Span
	// writer is a state that writes it.
	writer machine.Thread
}

// step is an operation of a script, with the member that does it and that member's state.
type step struct {
	op     machine.Op
	member int
	at     machine.Thread
}

// set has a bit for each member.
type set uint8

func only(member int) set { return 1 << member }

// group is the local state of a receiver.
type group struct {
	members [mostMembers]machine.Thread
	// roles has that of each member's operation, once the member is settled.
	roles  [mostMembers]role
	values [mostPrivate]int64
	// known says which private cells have been written.
	known [mostPrivate]bool
	interval
}

// interval says which members have done what since they last met.
type interval struct {
	readers, writers [mostPrivate]set
	// active holds those that have made an operation that is not hidden, and loaded those of them that have made a load.
	active, loaded set
}

// role is what an operation is to a receiver.
type role uint8

const (
	unsettled role = iota
	refused
	meets
	returns
	readsPrivate
	writesPrivate
	accesses
	loads
	stores
)

// roleOf also returns the private cell, for an access to one.
func (r *receiver) roleOf(at machine.Thread, op *machine.Op) (_ role, cell int) {
	switch {
	case op.Family == ops.Exit:
		return returns, 0
	case r.meeting != nil && op.Equal(r.meeting):
		return meets, 0
	case at.WithinMulticast() || op.Multicast || op.Plain || op.Silent():
	case op.IsAtomic() && op.IsLoad() && op.Result == ops.Number && op.Cell != r.stored:
		return loads, 0
	case op.IsAtomic() && !op.Reads && op.Cell == r.stored:
		return stores, 0
	case op.IsPlainAccess():
		for i, private := range r.private {
			switch {
			case op.Read == private.span && op.Write.Len == 0:
				return readsPrivate, i
			case op.Write == private.span && op.Read.Len == 0:
				return writesPrivate, i
			case overlap(op.Read, private.span) || overlap(op.Write, private.span):
				return refused, 0
			}
		}
		return accesses, 0
	}
	return refused, 0
}

func overlap(a, b machine.Span) bool { return a.Len > 0 && b.Len > 0 && a.Overlaps(b) }

// settle takes the members through their private accesses and meetings, and reports whether those are all in order.
func (r *receiver) settle(g *group) bool {
	for range mostHidden {
		meeting := 0
		for i := range r.firsts {
			if g.roles[i] == unsettled && !r.settleMember(g, i) {
				return false
			}
			if g.roles[i] == meets {
				meeting++
			}
		}
		if meeting < len(r.firsts) {
			return true
		}
		for i := range r.firsts {
			g.members[i], g.roles[i] = g.members[i].Next(protocol.Result{}), unsettled
		}
		g.interval = interval{}
	}
	return false
}

func (r *receiver) settleMember(g *group, i int) bool {
	for range mostHidden {
		op, result := g.members[i].Op(), protocol.Result{}
		var cell int
		switch g.roles[i], cell = r.roleOf(g.members[i], &op); g.roles[i] {
		case readsPrivate:
			if !g.known[cell] || g.writers[cell]&^only(i) != 0 {
				return false
			}
			g.readers[cell] |= only(i)
			result = op.ResultOf(machine.Data{}.Append(1, g.values[cell]))
		case writesPrivate:
			if (g.readers[cell]|g.writers[cell])&^only(i) != 0 {
				return false
			}
			g.writers[cell] |= only(i)
			g.known[cell], g.values[cell] = true, machine.Data{}.AppendLiteral(&op)[0].Value
		case unsettled, refused:
			return false
		case meets, returns, accesses, loads, stores:
			return true
		}
		g.members[i] = g.members[i].Next(result)
	}
	return false
}

// admits reports whether a member's operation may be taken to follow the others of its interval, as they do in one thread.
// Nothing orders them, so a store must not pass on another member's steps, and nobody may profit by another member's load.
func (v *interval) admits(member int, r role) bool {
	return v.loaded&^only(member) == 0 && (r != stores || v.active&^only(member) == 0)
}

// take moves a member on.
func (g *group) take(member int, result protocol.Result) {
	g.active |= only(member)
	if g.roles[member] == loads {
		g.loaded |= only(member)
	}
	g.members[member], g.roles[member] = g.members[member].Next(result), unsettled
}

// first returns the first member with a role, or -1.
func (g *group) first(r role) int { return slices.Index(g.roles[:], r) }

func (r *receiver) start() group {
	var g group
	copy(g.members[:], r.firsts)
	return g
}
