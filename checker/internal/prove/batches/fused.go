package batches

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// fused is a receiver as one thread. It writes each private cell, goes through the script with the members' loads in between,
// writes what the members left in each private cell, and returns. Where a larger batch leaves out a store of the script, it
// makes that store for them. If the members do anything else, it fails with Unknown.
type fused struct {
	*receiver
	group
	// done counts the steps so far, with the first and the last writes to private cells.
	done int32
	// member is the one whose operation comes next, with that role, or else forThem.
	member int8
	role   role
	// owes is true from a store that it has made for them until they make a later one themselves. They must not wait meanwhile.
	owes bool
}

const forThem = -1

// stray is the state of a receiver that has left its script.
type stray struct{ at []protocol.Frame }

func (*stray) Op() protocol.Op {
	return protocol.Op{Kind: ops.Fail, Failure: &protocol.Failure{Verdict: protocol.Unknown, Message: "the batches differ in more than their size"}}
}
func (s *stray) Next(protocol.Result) protocol.State { return s }
func (s *stray) Stack() []protocol.Frame             { return s.at }

// place returns the step's index in the script, which is out of range for a write to a private cell, and then that cell.
func (f *fused) place() (index, cell int) {
	index = int(f.done) - len(f.private)
	if index < 0 {
		return index, int(f.done)
	}
	return index, index - len(f.script)
}

func (f fused) Op() protocol.Op {
	index, cell := f.place()
	switch {
	case f.member != forThem:
		return f.members[f.member].Written()
	case f.role == stores:
		return f.script[index].at.Written()
	}
	op := f.private[cell].writer.Written()
	op.Value, op.Values = f.values[cell], nil
	return op
}

func (f fused) Stack() []protocol.Frame { return f.members[max(f.member, 0)].Stack() }

func (f fused) Next(result protocol.Result) protocol.State {
	if f.role == returns {
		return f
	}
	if f.role != loads {
		f.done++
	}
	if f.role == stores {
		f.owes = f.member == forThem
	}
	if f.member != forThem {
		f.take(int(f.member), result)
	}
	return f.pause()
}

// pause works out what comes next.
func (f fused) pause() protocol.State {
	if index, _ := f.place(); index < 0 {
		f.member, f.role = forThem, writesPrivate
		return f
	}
	if f.settle(&f.group) {
		member, r := f.choose()
		if r != refused && (member == forThem || r == returns || f.admits(member, r)) {
			f.member, f.role = int8(member), r
			return f
		}
	}
	return &stray{f.Stack()}
}

func (f *fused) choose() (member int, r role) {
	index, cell := f.place()
	if index < len(f.script) {
		due := &f.script[index]
		for n := range f.firsts {
			i := (due.member + n) % len(f.firsts)
			if f.roles[i] != accesses && (f.roles[i] != stores || i != due.member) {
				continue
			}
			if op := f.members[i].Op(); op.Equal(&due.op) {
				return i, f.roles[i]
			}
		}
		if due.op.Cell != nil && (f.first(accesses) >= 0 || f.first(stores) >= 0) {
			return forThem, stores
		}
	}
	if loader := f.first(loads); loader >= 0 && !f.owes {
		return loader, loads
	}
	for i := range f.firsts {
		if f.roles[i] != returns {
			return 0, refused
		}
	}
	switch {
	case f.owes || index < len(f.script):
		return 0, refused
	case cell == len(f.private):
		return 0, returns
	case !f.known[cell]:
		return 0, refused
	}
	return forThem, writesPrivate
}

// absent is a member that the fused thread stands for.
type absent struct{}

func (absent) Op() protocol.Op                       { return protocol.Op{Kind: ops.Return} }
func (a absent) Next(protocol.Result) protocol.State { return a }
func (absent) Stack() []protocol.Frame               { return nil }
