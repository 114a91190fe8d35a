package record

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Cell is a word of flags and its writes. A write either sets the cell, or adds to the last that did.
type Cell struct {
	*machine.Cell
	Number int32
	// Sets are in the order of the run, from the initial value on.
	Sets  []*Write
	Group Group
	// Counts says that some write adds, Narrow that some write is plain or not at SYS scope, Stored that some write is a
	// thread's store, Landed that some is a transfer's, and MixedReleases that releasing writes differ in scope.
	Counts, Narrow, Stored, Landed, MixedReleases bool
	// Opaque says that it holds such a value at some time (X6).
	Opaque bool
	// ReleaseScope is the scope of the last releasing write.
	ReleaseScope protocol.Scope

	value    int64
	last     Time
	releases uint8 // a bit for each scope
	sleepers []sleeper
}

// Group is the writes that set a cell, or the adds that follow one of them.
type Group struct {
	ID     int32
	Chains []*Chain
}

// CellNumber returns the Number of the cell whose sets the group is, if it is not one of adds.
func (g *Group) CellNumber() (number int32, isSets bool) { return -1 - g.ID, g.ID < 0 }

// AddGroup is the adds between one write that sets a cell and the next.
type AddGroup struct {
	Group
	// Adds are in the order of the run.
	Adds []*Write
	// Falls says that some add is negative.
	Falls bool
	// Pool says that it is one, and Swaps that some update of it replaces the value.
	Pool, Swaps bool
	Reach

	updates updates
	mass    int64
	ors     bool
}

// Writer is all that the writes of a chain have in common.
type Writer struct {
	// Thread is the founder of the line.
	Thread int32
	Via    ops.Via
	Scope  protocol.Scope
	QP     protocol.Optional
	// Falls is true of negative adds.
	Releases, Plain, Signals, Falls bool
	// Updates is true of read-modify-writes, and Overtakable of adds that their queue pair does not keep in order (T5).
	Updates, Overtakable bool
	// Copies is true of a copy's adds. They land as a transfer's do, but are stores, and carry nothing of their own (C5, C6).
	Copies  bool
	Context Context
}

// ByNIC reports whether the writes come over the network (T9, T10).
func (w *Writer) ByNIC() bool { return w.Via != ops.Direct && !w.Copies }

// Chain is the writes to a group that one line of threads makes or issues in one way. Each carries at least what the issuer of
// the one before it knew.
type Chain struct {
	Writer
	// Index is its place in its group.
	ID, Index int32
	// sibling numbers an older chain of the same line in the same group, from 1.
	sibling int32
	Writes  []*Write
	drops   *[]int32
	// Lightest is the least weight of an add, and Step the greatest common divisor of the weights.
	Lightest, Step int64
}

// Drops lists the indices of the sets whose value is below that of the one before.
func (c *Chain) Drops() []int32 {
	if c.drops == nil {
		return nil
	}
	return *c.drops
}

// Write is a write to flags. The initial value is one with no Chain.
type Write struct {
	Cell  *Cell
	Chain *Chain
	// Transfer is set if one made it.
	Transfer *Transfer
	// AddGroup is what an add belongs to, or what follows a set, if anything does.
	AddGroup *AddGroup
	// Value is what it left in the run. Mass is the weight, without its sign, of an add and those before it in its chain, and
	// Total the same for its add group.
	Value, Mass, Total int64

	ID   int32
	Time Time
	// Index is its place in its chain. Set is the place in Cell.Sets of itself, or of the set that it adds to.
	Index, Set int32
	// Offset is the cell's place in a put's destination.
	Offset int32
	Adds   bool
	// Fixed is true of an add if its group, up to it, leaves Value in any order.
	Fixed bool
	// Completes is true of a transfer's write that comes with all the rest of the transfer.
	Completes bool
}

// MassOf returns the weight of the first count writes.
func (c *Chain) MassOf(count int32) int64 {
	if count == 0 {
		return 0
	}
	return c.Writes[count-1].Mass
}

// heaviest bounds the weight of an add group, so that sums cannot overflow.
const heaviest = 1 << 60

// CellOf returns the record of a cell. It makes an empty one for a cell that the run did not touch.
func (r *Run) CellOf(at *machine.Cell) *Cell {
	for len(r.Cells) <= int(at.ID) {
		r.Cells = append(r.Cells, nil)
	}
	if r.Cells[at.ID] == nil {
		c := r.slabs.cells.new(Cell{Cell: at, Number: at.ID, value: at.Initial, Opaque: at.IsOpaque(at.Initial)})
		c.Group.ID = -1 - at.ID // add groups count up
		c.Sets = append(r.slabs.writeLists.room(firstRoom), r.slabs.initials.new(Write{Cell: c, Value: at.Initial}))
		r.Cells[at.ID] = c
	}
	return r.Cells[at.ID]
}

// writeFlag fills in the last of the writes. The caller has just logged its event.
func (r *recorder) writeFlag(t *runner, op *machine.Op, w *Write, modify ops.Modify, operand, value int64) {
	c := w.Cell
	w.ID, w.Time, w.Set = r.Writes.Len()-1, r.Events.Last(), int32(len(c.Sets)-1)
	r.Events.At(w.Time).Ref = w.ID
	r.countAccess(1)
	writer := Writer{
		Thread: t.founder, Via: op.Via, Scope: op.Scope, QP: op.QP,
		Releases: op.Releases(), Plain: op.Plain, Signals: op.Signals && w.Completes,
		Updates: modify != ops.Set || op.Reads && w.Transfer == nil, Overtakable: op.Overtakable, Context: r.ContextOf(op),
	}
	if op.IsCopy() {
		writer.Via, writer.Copies = ops.Posted, true
	}
	group := &c.Group
	weight, adds := weightOf(c, modify, operand)
	pools := r.pools(op, w, modify, operand)
	if pools {
		weight, adds = 1, true
	}
	if c.Opaque = c.Opaque || c.IsOpaque(value); adds {
		writer.Falls, weight = weight < 0, max(weight, -weight)
		group = r.groupAdd(t, w, weight, writer.Falls, modify == ops.Or, pools)
		w.AddGroup.noteUpdate(w, functionOf(op, modify), operand, value)
		w.AddGroup.noteAuthor(t.Thread, writer)
	} else {
		w.Value, w.Set = value, w.Set+1
		c.Sets = append(c.Sets, w)
	}
	w.Chain = r.chainOf(t, group, writer, weight)
	w.Index = int32(len(w.Chain.Writes))
	if w.Index > 0 && !w.Adds && w.Value < w.Chain.Writes[w.Index-1].Value {
		w.Chain.drops = new(append(w.Chain.Drops(), w.Index))
	}
	w.Mass = w.Chain.MassOf(w.Index) + weight
	w.Chain.Writes = append(w.Chain.Writes, w)

	if writer.Releases {
		c.releases |= 1 << op.Scope
		c.MixedReleases, c.ReleaseScope = c.releases != 1<<op.Scope, op.Scope
	}
	c.Narrow = c.Narrow || op.Plain || op.Scope != protocol.Sys
	if writer.Copies {
		c.Stored = true
	} else if op.Via == ops.Direct {
		c.Stored, r.HostPublishes = true, r.HostPublishes || !t.Name.Device
		r.noteStore(c.Copy.PE)
	} else {
		c.Landed = true
	}
	if writer.Updates {
		r.because(c.last)
	}
	c.value, c.last = value, w.Time
	r.wakeSleepers(c)
}

// weightOf returns what an update adds, if it commutes with the updates since the cell was last set. An or of bits
// that no other update sets is an add.
func weightOf(c *Cell, modify ops.Modify, operand int64) (weight int64, adds bool) {
	group := c.Sets[len(c.Sets)-1].AddGroup
	switch {
	case modify == ops.Or && operand > 0 && operand < heaviest>>1 && c.value&operand == 0 && (group == nil || group.ors):
		return operand, true
	case modify != ops.Add:
		return 0, false
	}
	if c.Copy.Array.Bits == 1 { // 1 and -1 are the same add, and a tally that only rises proves more
		return operand & 1, true
	}
	return c.Offset(operand), true
}

func (r *recorder) groupAdd(t *runner, w *Write, weight int64, falls, ors, pools bool) *Group {
	set := w.Cell.Sets[w.Set]
	if set.AddGroup == nil {
		set.AddGroup = &AddGroup{Group: Group{ID: r.addGroups}, ors: ors}
		r.addGroups++
	}
	group := set.AddGroup
	switch group.Pool = group.Pool || pools; {
	case group.ors != ors && !group.Pool:
		r.refuse(t, "it adds to a cell that is also updated with atomic_or")
	case weight < 0 || weight > heaviest-group.mass:
		r.refuse(t, "it adds too much to reason about")
	}
	group.mass += weight
	w.Adds, w.AddGroup, w.Total, w.Cell.Counts = true, group, group.mass, true
	group.Adds, group.Falls = append(group.Adds, w), group.Falls || falls
	return &group.Group
}

// scannedChains is how many of a group's first chains are left out of line.chains. Most groups have no more.
const scannedChains = 2

func (r *recorder) chainOf(t *runner, group *Group, writer Writer, weight int64) *Chain {
	var chain *Chain
	var newest int32
	for _, first := range group.Chains[:min(len(group.Chains), scannedChains)] {
		if first.Writer == writer {
			chain = first
		}
	}
	if chain == nil && len(group.Chains) > scannedChains {
		newest = t.chains.get(group.ID)
		for number := newest; number != 0 && chain == nil; number = group.Chains[number-1].sibling {
			if group.Chains[number-1].Writer == writer {
				chain = group.Chains[number-1]
			}
		}
	}
	if chain == nil {
		chain = r.slabs.chains.new(Chain{Writer: writer, ID: r.Chains, Index: int32(len(group.Chains)), Lightest: weight, sibling: newest})
		r.Chains, chain.Writes = r.Chains+1, r.slabs.writeLists.room(firstRoom)
		if group.Chains == nil {
			group.Chains = r.slabs.chainLists.room(scannedChains)
		}
		if group.Chains = append(group.Chains, chain); chain.Index >= scannedChains {
			t.chains.set(group.ID, chain.Index+1)
		}
	}
	chain.Lightest, chain.Step = min(chain.Lightest, weight), GCD(chain.Step, weight)
	return chain
}

// GCD returns the greatest common divisor of two numbers that are not negative.
func GCD(a, b int64) int64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
