package prove

import (
	"context"
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/clock"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/checker/internal/prove/tickets"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// scopes is the number of scopes, which index arrays.
const scopes = protocol.Block + 1

// gap is a place where the argument does not hold.
type gap struct {
	at     machine.Thread
	reason string
	// time is the event that the pass had come to.
	time record.Time
	// pair is two steps that are not sure to be in the order of the run, if that is the trouble.
	pair []record.Time
	// late lists the steps that might show a violation if they were put off.
	late []record.Time
	// returns lists those of a block that one of the pair may outlast.
	returns []record.Time
	// crowded says that another order of blocks might show a hang.
	crowded bool
	// pooled is an array that might prove if the unused updates of its flags were followed one by one.
	pooled *protocol.Array
	suspects
	// tooMany says that the argument ran out of room, and found nothing wrong.
	tooMany bool
}

// threadClaims is what a thread is sure of, at the event that the pass has brought it to.
type threadClaims struct {
	*record.Thread
	snapshot
	// released, unacquired and undelivered are as in F4 and F5. A delivery waits for a fence at SYS.
	released    [scopes]snapshot
	unacquired  [scopes][]snapshot
	undelivered []delivery
	// releases has its last releasing write to each cell.
	releases map[*record.Cell]snapshot

	// sendFences has its last send fence on each queue pair (T5).
	sendFences map[protocol.Optional]*snapshot
	// contextFences has its last fence in each context but the default (Q1).
	contextFences map[record.Context]*snapshot
	// device is nil until it has a part in shared memory or a cluster.
	device *deviceClaims
	// chose is true if its last event picked the next rank of a multimem call.
	chose bool
	// exposed lists the accesses that it may have postponed, oldest first.
	exposed []exposure
	// locals lists the local states that it may be in. It is empty if that is just the recorded one.
	locals []successor
	batch  *batch
	shelf  *shelf
	// taken lists the readings that it has been credited with, but that its local states still differ on.
	taken []reading
	// polled lists its latest loads since it was last in a single state, for a gap.
	polled []poll
	// passed is the last barrier that woke it.
	passed *record.Barrier
	earlyClaims
	// vague is true once a local state of it may stand for several.
	vague bool
	// deferred lists the accesses that have joined its next poll, and choices the lines at which it has chosen within one.
	deferred []deferred
	choices  []protocol.Frame
}

func (t *threadClaims) observer() observer { return observer{snapshot: t.snapshot, home: t.Home} }

// pass goes through the run in order, and works out what each event is sure to know in every execution, given the
// assumptions. It stops at the first gap.
type pass struct {
	views
	run     *record.Run
	assumed *assumptions
	memory  protocol.Memory
	// now is the event in hand. The writes before it are past, and the others future.
	now record.Time
	// horizon is the age at which clocks forget an event. Zero is never.
	horizon int32
	// work counts the steps of the analysis, against budget.
	work, budget int64
	gap          *gap
	// sketching lets the pass follow one of a thread's states where it has several. Once it has, it is no proof, but it
	// has cheaply found most of the assumptions that must go.
	sketching bool
	// leftOut counts the states that a sketch has not followed.
	leftOut int
	// reviews lists the events before which it reviews its assumptions, and reviewed counts the watches that need no second look.
	reviews  []record.Time
	reviewed int

	// knowsUncaused is true once a view may know of an event and not claim that it has happened (F12).
	knowsUncaused bool

	threads   []threadClaims
	witnesses witnesses
	// checked counts the conflicts that have been checked.
	checked int32

	made         []made // by write
	behind       []int32
	lastCargo    *cargo
	passed       []int32   // by chain: how many of its writes are past
	replaced     [][]int32 // by cell: for each chain, how many of its writes are sure to be behind a past one
	floors       floorTable
	watches      []watch
	prefixes     []prefixUse
	subsumptions []subsumption
	throngs      map[*record.AddGroup]*throng

	common   commonViews
	arrivals map[*record.Barrier][]snapshot
	launched map[*record.Kernel]snapshot
	ranks    []rankHistory
	// triggered has what is sure to precede an early start behind each kernel that has ended, if the run hasEarly kernels.
	triggered map[*record.Kernel]snapshot
	hasEarly  bool
	// cover is nil unless the run has counters. seats is by stand-in.
	cover *tickets.Cover
	seats map[int32]seat

	graph   graph
	wide    wide
	scratch scratch
	// route is that of the transfer in hand.
	route route
	landings
	pipelines
	// waited has the cells of each poll that may have to wait, where checkResidency needs them.
	waited map[record.Time][]*record.Cell
	// parallel lets other cores advance batches, of which filling is the next.
	parallel bool
	filling  *batch
}

func newPass(run *record.Run, layout *layout, assumed *assumptions, horizon int32) *pass {
	world := run.Program.World
	p := &pass{
		views: views{layout: layout, space: clock.NewSpace(len(layout.pes))},
		run:   run, assumed: assumed, memory: world.Memory, horizon: horizon,
		threads: make([]threadClaims, len(run.Threads)), witnesses: newWitnesses(run),
		made: make([]made, run.Writes.Len()), passed: make([]int32, run.Chains), replaced: make([][]int32, len(run.Cells)),
		floors:   floorTable{ofCells: make([][2]lineFloor, len(run.Cells))},
		arrivals: map[*record.Barrier][]snapshot{}, launched: map[*record.Kernel]snapshot{}, ranks: make([]rankHistory, world.PEs),
	}
	p.holdsBack = world.Memory != protocol.Sequential && (run.HasStores() || run.CopiesStore)
	p.graph.run = run
	p.triggered, p.hasEarly = map[*record.Kernel]snapshot{}, slices.ContainsFunc(run.Kernels, func(k *record.Kernel) bool { return k.Ahead != nil })
	p.startPipelines()
	p.findLandings()
	if mayLackRoom(run) {
		p.waited = map[record.Time][]*record.Cell{}
	}
	p.budget = 1<<16 + int64(run.Events.Last())*int64(1024+4*len(layout.pes))
	for i, t := range run.Threads {
		p.threads[i] = threadClaims{Thread: t, snapshot: snapshot{base: emptyView, slot: layout.slots[i]}}
	}
	return p
}

// walk makes the pass. It returns early if there is a gap, or once ctx has ended. It returns false if it has made new
// guesses, and so has to start again.
func (p *pass) walk(ctx context.Context, gauge *engine.Gauge) bool {
	for p.now = 1; p.now <= p.run.Events.Last() && p.gap == nil; p.now++ {
		if ctx.Err() != nil {
			return true
		}
		if slices.Contains(p.reviews, p.now) && p.review() {
			return false
		}
		if p.now%1024 == 0 {
			gauge.Reach(int64(p.now))
		}
		if p.horizon > 0 {
			p.space.Oldest = p.now - p.horizon
		}
		p.scratch.reset()
		p.step(p.run.Events.At(p.now))
	}
	p.checkFinalReads()
	p.checkFinalWrites()
	p.checkLastPhases()
	p.checkEpochs()
	return true
}

// here returns where the thread of the event in hand stood. That may take some work, unless the event is one of flags.
func (p *pass) here() machine.Thread { return p.run.StateAt(p.now) }

func (p *pass) fail(g gap) {
	if p.gap == nil {
		g.time, p.gap = p.now, &g
	}
}

// unordered reports that the event in hand is not sure to know of, or to come after, an earlier one.
func (p *pass) unordered(at machine.Thread, earlier record.Time, reason string) {
	if site := p.run.StateAt(earlier).Site(); site.Line > 0 {
		reason += fmt.Sprintf(" (the other is at line %d)", site.Line)
	}
	p.fail(gap{at: at, reason: reason, pair: []record.Time{earlier, p.now}, late: []record.Time{earlier}})
}

// spend counts work, and reports whether the pass may go on.
func (p *pass) spend(at machine.Thread, work int64) bool {
	if p.work += work; p.work > p.budget || p.run.Program.Interrupted() {
		p.fail(gap{at: at, reason: tooManyValues, tooMany: true})
	}
	return p.gap == nil
}

func (p *pass) step(e *record.Event) {
	t := &p.threads[e.Thread]
	switch e.Kind {
	case record.Load:
		if len(t.locals) == 0 {
			t.locals = append(t.locals, successor{local: local{state: p.here()}, op: p.run.OpAt(p.now)})
		}
	case record.Operation:
		if p.cover != nil || !p.defers(t, e) { // a cover takes each thread's accesses to come in order
			p.operation(t, e)
		}
	case record.SourceRead, record.Landing, record.FlagLanding:
		if x := p.run.TransferAt(p.now); x.Copy != nil {
			p.copyStep(t, e, x.Copy)
		} else {
			p.transferStep(t, e, x)
		}
	case record.BarrierPass:
		p.passBarrier(p.run.Barriers[e.Ref])
	case record.KernelStart:
		p.startKernel(p.run.Kernels[e.Ref])
	case record.KernelEnd:
		p.endKernel(p.run.Kernels[e.Ref])
	case record.TailStart:
		p.startTail(p.run.Tails[e.Ref])
	case record.Idle:
		p.idle(t, e)
	case record.BlockStart:
	}
}

// transferStep relies on the run having landed the transfer at once, so that its issuer still has the view that it gave.
func (p *pass) transferStep(issuer *threadClaims, e *record.Event, x *record.Transfer) {
	o := issuer.observer()
	c := x.Channel
	p.route = issuer.routeTo(c.To, c.QP, c.Context)
	p.route.unfenced, p.route.reads, p.route.sourceOnly = c.Gets, c.Gets, e.Kind == record.SourceRead && !c.Gets
	if o.behind = &p.route; c.Gets && c.To == issuer.Name.PE && e.Kind == record.SourceRead && p.filtersLandings {
		p.flushers[x] = issuer.observer()
	}
	if e.Kind == record.FlagLanding {
		p.write(issuer, o, p.run.Writes.At(e.Ref))
	}
	p.checkConflicts(issuer, o)
}

func (p *pass) checkConflicts(t *threadClaims, o observer) {
	for all := &p.run.Conflicts; all.IsAt(p.checked+1, p.now); p.checked++ {
		if c := all.At(p.checked + 1); p.gap == nil && !(p.seesAccess(o, c) && p.seesAcrossLanes(t, c)) {
			p.unordered(p.here(), c.Earlier, unorderedAccesses)
		} else if p.gap == nil && c.Proxy && !p.seesFenced(t, c) {
			p.unordered(p.here(), c.Earlier, "a proxy fence is not sure to stand between two accesses to a buffer")
		}
	}
}

// operation takes a thread through the loads before an event, and through the event.
func (p *pass) operation(t *threadClaims, e *record.Event) {
	before := t.at
	if t.at = p.now; e.Family == ops.Failure {
		p.fail(gap{at: p.here(), reason: "the operation fails in the one run"})
		return
	}
	var op machine.Op
	if len(t.locals) > 0 || e.Family != ops.Exit && e.Family != ops.Meeting && e.Family != ops.Async && (e.Family != ops.Access || e.Via() != ops.Direct) { // those need only the record
		op = p.run.OpAt(p.now)
	}
	// A multimem call's writes to flags come in any order, so none may claim more than the start of the call does (N1).
	if op.Multicast && e.Family != ops.Access && (t.chose || p.here().WithinMulticast()) {
		t.at = before
	}
	t.chose = op.Multicast && e.Family == ops.Choice
	var inherited *gain
	if len(t.locals) > 0 || p.run.Looks(&op) {
		if inherited = p.reach(t, e, &op); p.gap != nil {
			return
		}
		p.checkRecorded(t)
	}
	if t.hasShelved() {
		p.unshelve(t, e)
	}
	p.moveOn(t)
	if p.isVaried() && p.cover.Forks[p.now] != nil {
		p.noteFork(t, p.cover.Forks[p.now])
	}
	if len(t.exposed) > 0 && (e.Family != ops.Access || e.Via() != ops.Direct) {
		t.settleExposures(&op)
	}
	if e.Visits() {
		p.checkStarted(t, e)
	}
	if t.device != nil && op.Act != ops.Arrives {
		t.device.beforeArrivals = t.at
	}
	switch {
	case !p.apply(t, e, &op, inherited):
		p.fail(gap{at: p.here(), reason: record.StrangeOperation})
	case e.IsInvariantRead(): // X5
		p.checkConflicts(t, p.originOf(t))
	default:
		p.checkConflicts(t, t.observer())
	}
}

// apply works out what an operation does to the thread's claims, and reports whether the argument covers it.
func (p *pass) apply(t *threadClaims, e *record.Event, op *machine.Op, inherited *gain) bool {
	switch e.Family {
	case ops.Exit:
		p.leave(t)
		return true
	case ops.Choice, ops.Async:
		return true
	case ops.Access:
		if op.Unflushed && len(p.run.Kernels) > 0 && p.run.Program.Crosses(op, t.Name.PE) {
			p.fail(gap{at: p.here(), reason: "a kernel may need a flush to see what this read brings"})
		}
		if e.Via() == ops.Blocking {
			p.learnPredecessors(t, t.snapshot, p.routeOf(t, op))
			if op.PE == t.Name.PE {
				p.flushLandings(t, t.observer())
			}
		}
		return true
	case ops.Word:
		w := p.run.Writes.At(e.Ref)
		p.write(t, t.observer(), w)
		p.carry(t, op, w, inherited)
		p.made[w.ID].sure = min(p.sureUpTo(t), t.at)
		if op.Postponable {
			t.exposed = append(t.exposed, exposure{cell: op.Cell, time: p.now, matters: true})
		}
		return true
	case ops.Ordering:
		p.order(t, op)
		return true
	case ops.Meeting:
		p.arrive(t, e)
		return true
	case ops.Task:
		return p.task(t, e, op)
	case ops.Mbarrier:
		p.useMbarrier(t, e, op)
		return true
	case ops.ClusterBarrier:
		p.gather(t, e, op)
		return true
	case ops.Copying:
		if op.Bar != nil {
			p.checkInit(t, e, p.run.Transfers.At(e.Ref).Copy.Bar)
		}
		return true
	case ops.ProxyFence:
		p.fenceProxy(t, op.Space)
		return true
	case ops.Failure, ops.History:
	}
	return false
}

// learn adds to the thread's view. It skips the snapshots that bring nothing new, and uses the list up.
func (p *pass) learn(t *threadClaims, snapshots []snapshot) {
	snapshots = slices.DeleteFunc(snapshots, func(s snapshot) bool {
		enough := whole
		if s.portion == onlyCauses {
			enough = caused
		} else if !p.holdsBack {
			enough = known
		}
		return s.at != 0 && p.time(t.snapshot, enough, s.slot) >= s.at &&
			(!p.filtersLandings || !s.portion.includes(landed) || p.time(t.snapshot, landed, s.slot) >= s.at)
	})
	// Views that belong to no thread are mostly learnt by many, who can then share their join.
	if len(snapshots) > 1 && !slices.ContainsFunc(snapshots, func(s snapshot) bool { return s.at != 0 }) {
		snapshots = append(snapshots[:0], snapshot{base: p.join(snapshots...)})
	}
	if len(snapshots) > 0 {
		t.base = p.join(append(snapshots, snapshot{base: t.base})...)
	}
}

// order does a fence or a quiet. It leaves out F8's exchange of floors, which depends on the schedule.
func (p *pass) order(t *threadClaims, op *machine.Op) {
	if op.IsSendFence() {
		if t.sendFences == nil {
			t.sendFences = map[protocol.Optional]*snapshot{}
		}
		t.sendFences[op.QP] = new(t.snapshot)
	} else if op.Marks {
		p.fence(t, p.run.ContextOf(op))
	}
	if op.Completes {
		p.quiet(t, op)
	}
	if op.Acquires() {
		p.acquire(t, op.Scope)
	}
	if !op.Releases() {
		return
	}
	if p.run.Program.FencesGlobal(op.Scope) {
		p.fenceProxy(t, protocol.Global)
	}
	if op.Scope == protocol.Sys {
		t.base = p.flush(t.snapshot)
	}
	for scope := op.Scope; scope < scopes; scope++ {
		t.released[scope] = t.snapshot
	}
}

func (p *pass) acquire(t *threadClaims, scope protocol.Scope) {
	p.acquirePhases(t)
	if scope == protocol.Sys {
		for _, d := range t.undelivered {
			p.deliver(t, d)
		}
		t.undelivered = t.undelivered[:0]
	}
	for ; scope < scopes; scope++ {
		p.learn(t, t.unacquired[scope])
		t.unacquired[scope] = t.unacquired[scope][:0]
	}
}

// fence marks the transfers (T4) and the stores (P1) that the thread knows of.
func (p *pass) fence(t *threadClaims, context record.Context) {
	switch {
	case context == 0:
		t.base = p.mark(t.snapshot, marked, known, p.sides[t.Name.PE][side(t.Name.Device)])
	case t.contextFences == nil:
		t.contextFences = map[record.Context]*snapshot{context: new(t.snapshot)}
	default:
		t.contextFences[context] = new(t.snapshot)
	}
	if p.holdsBack {
		t.base = p.mark(t.snapshot, fenced, stores, p.rankOf(t.slot))
	}
}
