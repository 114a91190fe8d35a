package tune

import (
	"slices"
	"sync"

	"github.com/fencepost/fencepost/cmd/verify/internal/tune/ptxedit"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// A use is something that a call did during a check. Edits rest on uses and not on names, so they see through aliases,
// params and conditional expressions.
type use struct {
	kind  ops.Kind
	order protocol.Order
	scope protocol.Scope
	// exact marks a wait or a test for a value, other than 0, that a counter could pass.
	exact bool
	// indirect marks an operation made by a function of the user's that the call led to.
	indirect bool
	// library names the built-in library's function that the call made the operation through.
	library string
	// crowded marks a thread that has others in its block, and severalWarps one whose block has more than a warp.
	crowded, severalWarps bool
	// compiled marks an operation of a compiled kernel.
	compiled bool
	// device marks a kernel's thread, and clustered one whose cluster has several blocks.
	device, clustered bool
	// context is that of a one-sided call, a fence or a quiet, as a spec would spell it.
	context string
	space   protocol.Space
	// pending and readsOnly are the arguments of a wait for groups of copies.
	pending   int64
	readsOnly bool
	// word marks an access to one cell of flags, which an atomic could make.
	word bool
	// overtakable marks an add or a get_nbi on a queue pair, which what follows there may overtake (T5).
	overtakable bool
	// publishes marks a host thread's atomic write or fence, in a world where it may need a flush before it (P2).
	publishes bool
	// moot marks synchronization that the case cannot put to the test: a barrier of one thread or of a cluster of one
	// block, a fence that sequential consistency has no need of, or a send fence where adds keep their order anyway.
	moot bool
	// fixed marks an order and a scope that the case cannot put to the test, since its memory model overrides them.
	fixed bool
}

func (u use) ordered() bool { return u.kind.Row().Takes(ops.Order) }

// usage holds the distinct uses of each call that a check reached.
type usage map[*call][]use

// extend adds the calls that only other has reached, and reports whether there were any.
func (u usage) extend(other usage) bool {
	known := len(u)
	for c, uses := range other {
		if u[c] == nil {
			u[c] = uses
		}
	}
	return len(u) > known
}

// has reports whether some call has such a use.
func (u usage) has(such func(use) bool) bool {
	for _, uses := range u {
		if slices.ContainsFunc(uses, such) {
			return true
		}
	}
	return false
}

// within returns the uses of the calls inside a span of a file.
func (u usage) within(f *file, s span) []use {
	var uses []use
	first, _ := slices.BinarySearchFunc(f.calls, s.start, func(c *call, start int) int { return c.start - start })
	for _, c := range f.calls[first:] {
		if !s.contains(span{c.start, c.start}) {
			break
		}
		uses = append(uses, u[c]...)
	}
	return uses
}

// own returns the operations that the call made itself or through a built-in library.
func (u usage) own(c *call) []use {
	if slices.ContainsFunc(u[c], func(u use) bool { return u.indirect }) {
		return nil
	}
	return u[c]
}

type position struct {
	file         string
	line, column int
}

// An observer notes where a protocol's threads make their operations.
type observer struct {
	draft   draft
	kernels *compiledFiles
	world   protocol.World
	rigour  rigour

	mutex sync.Mutex
	uses  map[position][]use
}

func observe(p *protocol.Protocol, d draft, kernels *compiledFiles, r rigour) (*protocol.Protocol, *observer) {
	o := &observer{draft: d, kernels: kernels, world: p.World, rigour: r, uses: map[position][]use{}}
	observed := *p
	observed.Main = observedBody{p.Main, o}
	if p.Drafter != nil {
		observed.Drafter = observedDrafter{p.Drafter, o}
	}
	return &observed, o
}

func (o *observer) moot(op protocol.Op, size groupSizes) bool {
	switch op.Kind.Row().Among {
	case ops.WholeBlock:
		return size.block == 1
	case ops.SomeOfBlock:
		return op.Second == 1
	case ops.WholeGrid:
		return size.grid == 1
	case ops.Team:
		return size.world == 1 || len(op.Values) == 1
	case ops.Warp, ops.Warpgroup:
		return size.block == 1 || size.warp == 1 || len(op.Values) == 1
	}
	if row := op.Kind.Row(); row.Family == ops.ClusterBarrier || row.Act == ops.PublishesInits {
		return size.cluster <= 1 || row.Act == ops.PublishesInits && o.world.Memory == protocol.Sequential
	}
	if op.Kind == ops.FenceProxy { // Y3
		return op.Space == protocol.Global && o.world.Memory == protocol.Sequential
	}
	return op.Kind == ops.MemoryFence && o.world.Memory == protocol.Sequential ||
		op.Kind == ops.Fence && op.QP.Set && o.world.Memory != protocol.PTX
}

// fixed reports whether the memory model gives an operation its order and scope, whatever is written (F9, A6).
func (o *observer) fixed(row *ops.Row) bool {
	return o.world.Memory == protocol.Sequential || o.world.Memory == protocol.Practical && row.Act == ops.Watches
}

func (o *observer) note(op protocol.Op, stack []protocol.Frame, size groupSizes) {
	if keepsBooks(op) {
		return
	}
	u := use{kind: op.Kind, order: op.Order, scope: op.Scope, crowded: size.block > 1, moot: o.moot(op, size)}
	u.compiled, u.severalWarps = size.compiled, size.block > size.warp
	u.exact = op.Kind.Row().Takes(ops.Comparison) && op.Compare == protocol.EQ && op.Value != 0
	u.word = op.Target.Array != nil && op.Target.Array.Flags && op.Target.Len == 1 && op.Values == nil
	row, networked := op.Kind.Row(), o.world.NodeSize > 0 && o.world.NodeSize < o.world.PEs
	u.device, u.clustered, u.fixed, u.context, u.space = size.device, size.cluster > 1, o.fixed(row), op.Context, op.Space
	if row.Act == ops.Drains {
		u.pending, u.readsOnly = op.Value, op.Second != 0
	}
	u.overtakable = op.QP.Set && row.Via == ops.Posted && (row.Gets || row.Modify == ops.Add || op.Update == protocol.Add)
	u.publishes = networked && o.world.Memory == protocol.PTX && !size.device && row.Takes(ops.Order) && op.Kind != ops.AtomicLoad
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for _, frame := range stack {
		if frame.Library {
			u.library = frame.Function
			continue
		}
		if at := (position{frame.File, frame.Line, frame.Column}); !slices.Contains(o.uses[at], u) {
			o.uses[at] = append(o.uses[at], u)
		}
		u.indirect = true
	}
}

// keepsBooks reports whether an operation is on a library's silent array, and so is nothing that an edit could be about.
func keepsBooks(op protocol.Op) bool {
	return op.Target.Array != nil && op.Target.Array.Silent || op.Source.Array != nil && op.Source.Array.Silent
}

func isWait(kind ops.Kind) bool {
	return kind.Row().Family == ops.Word && kind.Row().Waits
}

// usage matches what was noted in the draft to the calls of the files as they are.
func (o *observer) usage() usage {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	found := usage{}
	for at, uses := range o.uses {
		if c, _ := o.draft.callAt(at); c != nil {
			found[c] = append(found[c], uses...)
		} else if source := o.kernels.outlines.Source(at.file); source != nil {
			c := o.kernels.callAt(ptxedit.Line{Source: source, Number: at.line})
			found[c] = append(found[c], uses...)
		}
	}
	return found
}

// inserted returns the place of the user's call that led to an operation, and whether the draft put it there.
func (o *observer) inserted(stack []protocol.Frame) (position, bool) {
	for _, frame := range stack {
		if !frame.Library {
			at := position{frame.File, frame.Line, frame.Column}
			_, written := o.draft.callAt(at)
			return at, written
		}
	}
	return position{}, false
}

// groupSizes counts the threads of a thread's block, grid and warp, its cluster's blocks, and the ranks.
// A host thread has no device's grid.
type groupSizes struct {
	block, grid, warp, cluster, world int
	device, compiled                  bool
}

type observedBody struct {
	protocol.Body
	observer *observer
}

func (b observedBody) Start(self protocol.Self) protocol.State {
	return observedState{b.Body.Start(self), b.observer, groupSizes{self.Threads, self.Threads * self.Blocks, self.Warp, self.Cluster, self.PEs, self.Device, false}}
}

type observedState struct {
	protocol.State
	observer *observer
	size     groupSizes
}

func (s observedState) Op() protocol.Op {
	op := s.State.Op()
	if op.Kind != ops.Return && op.Kind != ops.Fail {
		s.observer.note(op, s.Stack(), s.size)
	}
	if s.observer.rigour == wholeBlocks && op.Kind == ops.BlockSync {
		op = isolated(op, position{}, s.size.block)
	}
	if s.observer.rigour == isolateInserted && (op.Kind == ops.BlockSync || op.Kind == ops.NamedSync) {
		if at, ok := s.observer.inserted(s.Stack()); ok {
			op = isolated(op, at, s.size.block)
		}
	}
	if op.Launch == nil || op.Launch.Body == nil {
		return op
	}
	if _, compiled := op.Launch.Body.(protocol.Compiled); !compiled {
		launch := *op.Launch
		launch.Body = observedBody{launch.Body, s.observer}
		op.Launch = &launch
	}
	return op
}

func (s observedState) Next(result protocol.Result) protocol.State {
	s.State = s.State.Next(result)
	return s
}
