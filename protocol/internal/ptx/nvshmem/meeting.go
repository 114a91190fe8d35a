package nvshmem

import (
	"fmt"
	"hash/fnv"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// The ranks of a collective meet and exchange values through silent arrays, so that a call teaches its caller nothing but
// the result. Each rank writes its own destination. Probes stand for the accesses that a real call may make to its peers.
// They come between two meetings, so that they follow all that a peer did before the call, and precede its own write.

// The steps of a collective. A meeting takes two: the ranks' arrival, then the leader's answer.
const (
	entered = iota
	_
	probed
	_
	offered
	reduced
	steps
)

// The cells at the head of a call's part of the work area.
const (
	signatureCell = iota
	rootWaitsCell
	headerCells
)

// workCells is the size of one team's work area. Arrays cost only what is touched.
const workCells = 1 << 58

// workspace is what a rank needs for the collectives of its teams. Each array has a part for each handle.
type workspace struct {
	// calls is written by each call, so that two at once are a race.
	calls protocol.Ref
	// used is how much of work earlier calls have used. Each takes a fresh part, as a peer may still read the last.
	used, work protocol.Ref
	// progress has, for each step, the end of the part of the last call to take it.
	progress protocol.Ref
}

func newWorkspace(h *heap.Heap) *workspace {
	keep := func(array protocol.Array) protocol.Ref {
		array.Name, array.Size = "nvshmem.device."+array.Name, teams*array.Size
		h.Keep(&array)
		return protocol.Ref{Array: &array, Len: array.Size}
	}
	return &workspace{
		calls:    keep(protocol.Array{Name: "calls", Size: 1}),
		used:     keep(protocol.Array{Name: "used", Size: 1, Silent: true}),
		work:     keep(protocol.Array{Name: "work", Size: workCells, Silent: true, HoldsOpaque: true}),
		progress: keep(protocol.Array{Name: "progress", Size: steps, Silent: true, Flags: true}),
	}
}

// meeting is one call of a collective. A cell of its work holds one element of the view that it is copied from or to.
type meeting struct {
	*call
	team         team
	signature    int64
	header, work protocol.Ref
}

// begin enters a collective that needs so many cells of work area. All the ranks must give the same arguments.
func (c *call) begin(t team, cells int64, arguments ...int64) meeting {
	digest := fnv.New64a()
	_, _ = fmt.Fprint(digest, c.familyName, arguments)
	m := meeting{call: c, team: t, signature: int64(digest.Sum64())}
	if c.lap.stage == starting {
		used := c.workspace.used.At(t.handle)
		c.do(protocol.Op{Kind: ops.Copy, Target: c.workspace.calls.At(t.handle), Source: used}) // a copy leaves no store to flush
		c.lap.start = c.read(used)
		if c.lap.start < 0 || c.lap.start > workCells-headerCells-cells {
			c.unknown("the team's calls have used up the library's %d cells of work area", workCells)
		}
		c.write(used, c.lap.start+headerCells+cells)
	}
	area := part(c.workspace.work, t.handle*workCells+c.lap.start, headerCells+cells)
	m.header, m.work = area.Slice(0, headerCells), area.Slice(headerCells, area.Len)
	if c.lap.stage == starting {
		c.write(m.header.At(signatureCell), m.signature)
	}
	return m
}

// place is the same number on every rank for the same symmetric address.
func (c *call) place(ref protocol.Ref) int64 {
	view, _ := c.heap.ViewOf(ref.Array)
	return int64(view.Address(0)) + ref.Start*view.As.Size()
}

func (c *call) read(cell protocol.Ref) int64 {
	return c.ask(protocol.Op{Kind: ops.Read, Target: cell}).Value
}

func (c *call) write(cell protocol.Ref, value int64) {
	c.do(protocol.Op{Kind: ops.Write, Target: cell, Value: value})
}

func (c *call) copy(dest, source protocol.Ref) {
	c.do(protocol.Op{Kind: ops.Copy, Target: dest, Source: source})
}

func (c *call) probe(kind ops.Kind, ref protocol.Ref, pe int64) {
	if ref.Len > 0 {
		c.do(protocol.Op{Kind: kind, Target: ref, PE: rank(pe)})
	}
}

func on(ref protocol.Ref, pe int64) protocol.Ref { return ref.On(int(pe)) }

func (m meeting) leads() bool { return m.pe == m.team.first }

func (m meeting) peers() (peers []int64) {
	for _, pe := range m.team.ranks() {
		if pe != m.pe {
			peers = append(peers, pe)
		}
	}
	return peers
}

func (m meeting) progress(step int64) protocol.Ref {
	return m.workspace.progress.At(m.team.handle*steps + step)
}

func (m meeting) end() int64 { return m.lap.start + m.header.Len + m.work.Len }

func (m meeting) announce(step int64) {
	m.do(protocol.Op{Kind: ops.AtomicStore, Target: m.progress(step), Value: m.end()})
}

func (m meeting) await(step, pe int64) {
	m.do(protocol.Op{Kind: ops.WaitUntil, Target: on(m.progress(step), pe), Compare: protocol.GE, Value: m.end()})
	if step == entered && m.read(on(m.header.At(signatureCell), pe)) != m.signature {
		m.misuse("pe%d is in another collective, or gave other arguments", pe)
	}
}

func (m meeting) awaitPeers(step int64) {
	for _, pe := range m.peers() {
		m.await(step, pe)
	}
}

func (m meeting) meet(step int64) {
	m.announce(step)
	m.complete(step)
}

func (m meeting) complete(step int64) {
	if m.leads() {
		m.awaitPeers(step)
		m.announce(step + 1)
		return
	}
	if step == entered { // a leader that is in another collective may never answer
		m.await(step, m.team.first)
	}
	m.await(step+1, m.team.first)
}

// mayWait tries both waiting for ranks that have nothing to send, which shows hangs, and running ahead, which shows the rest.
func (m meeting) mayWait() int64 {
	if m.team.size == 1 {
		return 0
	}
	return m.ask(protocol.Op{Kind: ops.Choose, Value: 2}).Value
}

// exchangeNothing is a collective of no elements. Its pointers may be null.
func (c *call) exchangeNothing(t team) int64 {
	m := c.begin(t, 0)
	m.announce(entered)
	if m.mayWait() == 1 {
		m.awaitPeers(entered)
	}
	return 0
}
