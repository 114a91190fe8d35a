package model

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/future"
	"github.com/fencepost/fencepost/checker/internal/machine"
)

// Forgetter drops from states whatever the rest of the program cannot consult, so that more of them get the same key.
// It is right as long as the threads stay within its graph. It is not safe for concurrent use.
type Forgetter struct {
	graph  *future.Graph
	firsts future.Firsts
	// keepsLessons keeps the writes that only an idle load could read.
	keepsLessons bool

	s         *State
	prospects []prospect
	// all is the union of the prospects' footprints, and usesOn of their Uses by rank.
	all    future.Footprint
	usesOn []future.Uses
	// flying lists the transfers in flight.
	flying  []int32
	regions []int32
	// laterWrites lists the pairs of writes of which a view needs only the second.
	laterWrites []writePair
}

// prospect is a thread that has yet to return, or to start.
type prospect struct {
	node      *machine.Node
	footprint *future.Footprint
	// known is the least that it will know.
	known view
	// origin is the least that its invariant reads will (X5).
	origin view
	// location has no home if the thread has yet to start.
	location location
	// ahead is true if it has gone on past node, whose access it has postponed.
	ahead bool
}

// NewForgetter returns a Forgetter that goes by a graph.
func NewForgetter(graph *future.Graph, keepsLessons bool) *Forgetter {
	return &Forgetter{graph: graph, keepsLessons: keepsLessons}
}

// Prepare spares a state, and its descendants, the work of keeping views that the graph never consults.
func (f *Forgetter) Prepare(s *State) { s.narrowest, s.viewless = f.graph.Narrowest, f.graph.Viewless }

// Forget changes the state into one with the same moves and the same violations. It leaves it good only for Encode.
func (f *Forgetter) Forget(s *State) {
	f.s = s
	f.gather()
	needed := s.foldPredecessors()
	f.forgetThreads()
	f.forgetKernels()
	f.forgetCells()
	f.forgetHopper()
	f.forgetBuffers()
	if len(s.events) == 0 {
		return
	}
	useful := f.forgetTransfers(s.recorded(), needed)
	f.findLaterWrites()
	s.editViews(func(v view) view { return f.dropEarlierWrites(v.edit(keepAll, useful)) })
	f.mergeRepeatedWrites()
}

func (f *Forgetter) gather() {
	s, all := f.s, &f.all
	f.prospects, f.flying = f.prospects[:0], f.flying[:0]
	*all = future.Footprint{ReadCells: all.ReadCells[:0]}
	f.usesOn = resize(f.usesOn, len(s.ranks))
	clear(f.usesOn)
	for i := range s.threads {
		if t := &s.threads[i]; !t.returned {
			f.addProspect(t.prospect(), &t.view, t.location(), t.trail != nil)
			if last := len(f.prospects) - 1; last >= 0 && t.block != none && f.prospects[last].footprint.Uses&future.InvariantRead != 0 {
				f.prospects[last].origin = s.originOf(t)
			}
		}
	}
	for i := range s.kernels {
		k := &s.kernels[i]
		for b, block := range s.blocksOf(k) {
			if block.firstThread != none {
				continue
			}
			known := s.leastAtStart(k)
			for thread := range k.launch.Threads {
				f.addProspect(k.launch.Node(b, thread), &known, location{k.name.PE, none, 0, true}, false)
			}
		}
	}
	all.ReadCells.Add(f.graph.Finisher.ReadCells)
	for i := range s.transfers {
		if s.transfers[i].phase != Complete {
			f.flying = append(f.flying, int32(i))
		}
	}
}

func (f *Forgetter) addProspect(node *machine.Node, known *view, at location, ahead bool) {
	footprint := f.graph.Footprint(node)
	if len(f.s.events) > 0 || len(f.s.buffers) > 0 { // otherwise only the unions are asked for
		f.prospects = append(f.prospects, prospect{node, footprint, *known, *known, at, ahead})
	}
	f.all.Uses |= footprint.Uses
	f.usesOn[at.pe] |= footprint.Uses
	f.all.ReadCells.Add(footprint.ReadCells)
}

// leastAtStart returns what the threads of a kernel are sure to know when they start (K1, K6).
func (s *State) leastAtStart(k *kernel) view {
	known := k.start.join(k.waits.view)
	for sure := !k.launch.Early; sure; k = &s.kernels[k.previous] {
		known = known.join(k.before)
		if k.previous == none {
			break
		}
		previous := &s.kernels[k.previous]
		known = known.join(previous.start).join(previous.end)
		for _, b := range s.blocksOf(previous) {
			for i, end := s.threadsOf(&b); i < end && b.running > 0; i++ {
				known = known.join(s.threads[i].view)
			}
		}
	}
	return known
}

func (f *Forgetter) forgetThreads() {
	s := f.s
	for i := range s.threads {
		t := &s.threads[i]
		if t.returned {
			t.forgotten = f.usesOn[t.name.PE]&future.Join == 0
			continue
		}
		if len(s.events) == 0 {
			continue
		}
		uses := f.graph.Footprint(t.prospect()).Uses
		if uses&future.WeakWrite == 0 {
			t.released = [scopes]view{}
		}
		for scope := range scopes {
			switch unacquired := &t.unacquired[scope]; {
			case unacquired.empty():
			case uses&future.AcquireFence != 0 || f.mattersAtReturn(t):
				*unacquired = unacquired.edit(subtract, t.view)
			default:
				*unacquired = view{}
			}
		}
	}
	if f.all.Uses&future.SCFence == 0 {
		s.fenceFloors = s.fenceFloors[:0]
	}
	if f.all.Uses&future.Begin == 0 {
		s.observed = view{}
	}
}

// mattersAtReturn reports whether anything depends on what a thread knows once it has returned (K1, S5).
func (f *Forgetter) mattersAtReturn(t *thread) bool {
	return t.block != none && (t.cluster != 0 && f.s.program.HasShared || f.isAwaited(f.s.blocks[t.block].kernel))
}

// isAwaited reports whether anyone may learn what a kernel knows at its end.
func (f *Forgetter) isAwaited(index int32) bool {
	kernels := f.s.kernels
	for i := range kernels {
		if k := &kernels[i]; k.previous == index || len(k.waits.kernels) > 0 {
			return true
		}
	}
	return f.usesOn[kernels[index].name.PE]&future.Streams != 0
}

func (f *Forgetter) forgetKernels() {
	s := f.s
	for i := range s.kernels {
		k := &s.kernels[i]
		if k.ended {
			continue
		}
		k.start, k.waits.view = k.start.join(k.waits.view), view{}
		if !k.launch.Early {
			k.start, k.before = k.start.join(k.before), view{}
		}
		queued := false
		for _, b := range s.blocksOf(k) {
			queued = queued || b.firstThread == none
		}
		if !queued && !f.graph.Early && f.usesOn[k.name.PE]&future.InvariantRead == 0 {
			k.start = view{}
		}
		if !f.isAwaited(int32(i)) {
			k.end = view{}
		}
	}
	s.loaded = slices.DeleteFunc(s.loaded, func(function *machine.Function) bool { return f.usesOn[function.PE]&future.Streams == 0 })
	for i := range s.streams {
		st := &s.streams[i]
		if f.usesOn[st.pe]&future.Streams == 0 {
			*st = stream{pe: st.pe, id: st.id, last: none, newest: none}
		} else if !f.graph.Early {
			st.start = view{}
		}
	}
}

// forgetTransfers keeps a complete transfer only while some thread may learn something useful from it, by a quiet or
// a later transfer. It adds the issues that are worth knowing of to the useful events.
func (f *Forgetter) forgetTransfers(useful, needed view) view {
	s := f.s
	for i := range s.transfers {
		x := &s.transfers[i]
		if x.op().IsCopy() {
			continue
		}
		x.forgotten = x.phase == Complete && !needed.knows(x.issue)
		if x.phase != Complete && f.mayLearnFrom(x, f.usesOn[x.name.PE]) {
			useful = useful.with(x.issue)
		}
	}
	for changed := true; changed; {
		changed = false
		for i := range s.transfers {
			x := &s.transfers[i]
			if x.phase == Complete && !useful.knows(x.issue) && f.teaches(x, x.view.edit(keepAll, useful)) {
				x.forgotten, useful, changed = false, useful.with(x.issue), true
			}
		}
	}
	return useful
}

func (f *Forgetter) mayLearnFrom(x *transfer, uses future.Uses) bool {
	return uses&future.Quiet != 0 || uses&future.Queued != 0 && x.op().QP.Set ||
		uses&future.OneSided != 0 && f.graph.Uses&future.Fence != 0
}

func (f *Forgetter) teaches(x *transfer, lesson view) bool {
	for i := range f.prospects {
		if p := &f.prospects[i]; p.location.pe == x.name.PE && f.mayLearnFrom(x, p.footprint.Uses) && !p.known.covers(lesson) {
			return true
		}
	}
	return false
}
