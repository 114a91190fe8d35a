package prove

import (
	"sort"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Some facts have no place in a clock: that a transfer is complete, that a floor is at or past a write, that a store
// came through with a fence(). Each is named by its event, and by its witnesses: the events of threads that are sure
// to have learnt it. Whoever knows of a witness knows the fact.

type witness struct {
	slot  int32
	at    record.Time
	older int32
	// count is that of the shared witnesses of its fact, up to itself.
	count uint8
	// fragile is true if P1 may hold the fact back, so that only a whole view is sure to pass it on.
	fragile bool
	// flushed is true if P2 cannot hold it back.
	flushed bool
	extent  extent
}

// extent says how much of a fact a witness stands for. Each includes those before it.
type extent uint8

const (
	sourceRead extent = iota // a put has read its source
	itself
	withEarlier // and the earlier transfers of its channel, or stores of its thread to the same rank
)

// sharedWitnesses is how many of a fact's witnesses everyone consults. The rest serve their own blocks only, so that a
// flag that thousands of threads wait on does not cost each of them thousands of tests.
const sharedWitnesses = 16

type witnessKey struct {
	fact record.Time
	home int32
}

type witnesses struct {
	all    []witness // lists run through older, which like their heads counts from 1
	shared []int32   // by fact
	local  map[witnessKey]int32
	// trial, if not nil, lists the facts of the last witnesses, which are to be retracted.
	trial []record.Time
}

// newWitnesses has room for one of each transfer, which most come to have.
func newWitnesses(run *record.Run) witnesses {
	events := run.Events.Last()
	return witnesses{all: make([]witness, 0, run.Transfers.Len()), shared: make([]int32, events+1), local: map[witnessKey]int32{}}
}

func (ws *witnesses) countOf(fact record.Time) uint8 {
	if ws.shared[fact] == 0 {
		return 0
	}
	return ws.all[ws.shared[fact]-1].count
}

// testify makes the thread's current event a witness of a fact.
func (p *pass) testify(t *threadClaims, fact record.Time, fragile bool, extent extent) {
	ws := &p.witnesses
	w, head := witness{slot: t.slot, at: t.at, fragile: fragile, extent: extent}, int32(len(ws.all)+1)
	if ws.trial != nil {
		ws.trial = append(ws.trial, fact)
	}
	if count := ws.countOf(fact); count < sharedWitnesses {
		w.count, w.older, ws.shared[fact] = count+1, ws.shared[fact], head
	} else {
		key := witnessKey{fact, t.Home}
		w.older, ws.local[key] = ws.local[key], head
	}
	ws.all = append(ws.all, w)
}

// observer is an agent at the moment of an access: a thread, or a transfer with its issuer's view.
type observer struct {
	snapshot
	home int32
	// behind is set for a transfer, which has waited for the predecessors of that route (T3).
	behind *route
}

// witnessed reports whether a fact is known, or with lane caused, whether it has come about.
func (p *pass) witnessed(o observer, l lane, fact record.Time, least extent) bool {
	ws := &p.witnesses
	among := func(head int32) bool {
		for ; head != 0; head = ws.all[head-1].older {
			w, through := &ws.all[head-1], l
			if w.fragile && l == known {
				through = whole
			} else if w.flushed && l == landed {
				through = known
			}
			if w.extent >= least && p.time(o.snapshot, through, w.slot) >= w.at {
				return true
			}
		}
		return false
	}
	return among(ws.shared[fact]) || ws.countOf(fact) == sharedWitnesses && among(ws.local[witnessKey{fact, o.home}])
}

// route is how a one-sided operation travels. Every write and delivery has one, so it is kept small.
type route struct {
	to      int32
	qp      protocol.Optional
	context record.Context
	// unfenced is true of a get_nbi, which no mark orders (T4), and reads of whatever only reads (T5). With sourceOnly
	// only a send fence orders the step.
	unfenced, reads, sourceOnly bool
	// These are the issuer at its last send fence on the queue pair, and at its last fence in a context other than the
	// default. Either may be nil.
	sendFence, contextFence *snapshot
}

// routeOf returns the route of a thread's next operation.
func (p *pass) routeOf(t *threadClaims, op *machine.Op) route {
	r := t.routeTo(op.PE, op.QP, p.run.ContextOf(op))
	r.reads = op.OnlyReads()
	return r
}

func (t *threadClaims) routeTo(pe int32, qp protocol.Optional, context record.Context) route {
	r := route{to: pe, qp: qp, context: context}
	if qp.Set || context != 0 {
		r.sendFence, r.contextFence = t.sendFences[qp], t.contextFences[context]
	}
	return r
}

// orderedUpTo returns the time up to which a channel's transfers precede an operation of their rank (T4, T5).
func (p *pass) orderedUpTo(c *record.Channel, issuer snapshot, by route) record.Time {
	slot := p.slots[c.Thread]
	if c.To != by.to || p.pes[slot] != p.pes[issuer.slot] {
		return 0
	}
	var limit record.Time
	sameQueue := by.qp.Set && by.qp == c.QP
	if sameQueue && by.sendFence != nil {
		limit = p.time(*by.sendFence, known, slot)
	}
	if c.Gets || by.sourceOnly {
		return limit
	}
	if device := p.sides[p.pes[slot]][1].first; !by.unfenced && (slot < device) == (issuer.slot < device) && by.context == c.Context {
		if by.context == 0 {
			limit = max(limit, p.time(issuer, marked, slot))
		} else if by.contextFence != nil {
			limit = max(limit, p.time(*by.contextFence, known, slot))
		}
	}
	if sameQueue && (!c.Overtakable || by.reads) {
		limit = max(limit, p.time(issuer, known, slot))
	}
	return min(limit, issuer.at-1)
}

// seesTransfer reports whether the observer knows what a transfer did, or with lane caused, whether it has done it.
func (p *pass) seesTransfer(o observer, l lane, x *record.Transfer, least extent) bool {
	return p.witnessed(o, l, x.Issue, least) ||
		o.behind != nil && x.Issue <= p.orderedUpTo(x.Channel, o.snapshot, *o.behind)
}

// seesStore reports whether the observer knows of a thread's store.
func (p *pass) seesStore(o observer, thread int32, store record.Time) bool {
	if !p.holdsBack {
		return p.time(o.snapshot, known, p.slots[thread]) >= store
	}
	return p.time(o.snapshot, stores, p.slots[thread]) >= store || p.witnessed(o, known, store, itself)
}

// seesWrite reports whether the observer's floor is at or past a write, or with lane caused, whether it has been made.
func (p *pass) seesWrite(o observer, l lane, w *record.Write) bool {
	switch {
	case w.Chain == nil:
		return true
	case w.Time >= p.now:
		return false
	case w.Chain.Copies:
		return p.seesCopy(o, l, w.Transfer.Copy, itself) || p.witnessed(o, l, w.Time, itself)
	case w.Transfer != nil:
		return p.seesTransfer(o, l, w.Transfer, itself) || p.witnessed(o, l, w.Time, itself)
	case l == known && p.holdsBack && w.Chain.Via == ops.Direct:
		return p.seesStore(o, w.Chain.Thread, w.Time)
	}
	return p.time(o.snapshot, l, p.slots[w.Chain.Thread]) >= w.Time || p.witnessed(o, l, w.Time, itself)
}

// extentOf returns how much of a transfer is done by one of its steps.
func (p *pass) extentOf(step record.Time) extent {
	if p.run.Events.At(step).Kind == record.SourceRead {
		return sourceRead
	}
	return itself
}

// seesAccess reports whether the observer knows of the earlier access of a conflict.
func (p *pass) seesAccess(o observer, c record.Conflict) bool {
	if c.OrderOnly && p.run.TransferAt(c.Earlier) == nil {
		return p.follows(o.snapshot, c.Earlier)
	}
	if x := p.run.TransferAt(c.Earlier); x != nil {
		switch step := p.extentOf(c.Earlier); {
		case x.Copy != nil:
			return p.seesCopy(o, known, x.Copy, step)
		case step == sourceRead:
			return p.seesTransfer(o, known, x, sourceRead)
		}
		return p.seesTransfer(o, p.laneOf(x.Channel), x, itself)
	}
	earlier := p.run.Events.At(c.Earlier)
	thread := earlier.Thread
	switch {
	case earlier.IsInvariantRead():
		return p.seesEnd(o, known, p.run.Threads[thread].Kernel)
	case earlier.IsWarpgroupRead() && earlier.Ref != 0 && p.seesWarpgroup(o, p.run.Barriers[earlier.Ref-1]):
		return true
	case !c.Stored:
		return p.time(o.snapshot, known, p.slots[thread]) >= c.Earlier
	}
	if p.seesStore(o, thread, c.Earlier) {
		return true
	}
	for sent := c.Sent; sent != 0; sent = p.run.Sendings.At(sent).Older { // a store that was sent counts as flushed (P1)
		if p.seesTransfer(o, known, p.run.Sendings.At(sent).By, sourceRead) {
			return true
		}
	}
	return false
}

// delivery is what a one-sided write carries besides its issuer's clocks.
type delivery struct {
	issuer snapshot
	route
	// transfer is the one that made the write, if it is sure to be included, to the given extent.
	transfer *record.Transfer
	extent   extent
}

// deliver makes the thread a witness of what a one-sided write carried.
func (p *pass) deliver(t *threadClaims, d delivery) {
	p.learnPredecessors(t, d.issuer, d.route)
	if d.transfer != nil && !p.seesTransfer(t.observer(), p.laneOf(d.transfer.Channel), d.transfer, d.extent) {
		p.testify(t, d.transfer.Issue, false, d.extent)
	}
	if !p.carriesFencedStores(d) {
		return
	}
	for _, storer := range p.run.Storers(record.Route{From: p.pes[d.issuer.slot], To: d.to}) {
		made, limit := storer.Stores, p.time(d.issuer, fenced, p.slots[storer.Founder])
		p.sweep(t, len(made), func(i int) record.Time { return made[i] }, limit, known, true)
	}
}

func (p *pass) carriesFencedStores(d delivery) bool {
	return d.issuer.base.uses(fenced) && len(p.run.Storers(record.Route{From: p.pes[d.issuer.slot], To: d.to})) > 0
}

// learnPredecessors makes the thread a witness of the transfers that an operation is ordered after.
func (p *pass) learnPredecessors(t *threadClaims, issuer snapshot, by route) {
	if !issuer.base.uses(marked) && !by.qp.Set && by.contextFence == nil {
		return
	}
	for _, c := range p.run.Toward(p.pes[issuer.slot], by.to) {
		p.sweepChannel(t, c, p.orderedUpTo(c, issuer, by))
	}
}

// quiet makes the thread a witness of the transfers that a quiet completes (T6).
func (p *pass) quiet(t *threadClaims, op *machine.Op) {
	channels := p.run.Channels[t.Name.PE]
	if op.PE >= 0 {
		channels = p.run.Toward(t.Name.PE, op.PE)
	}
	for _, c := range channels {
		if c.Context == p.run.ContextOf(op) && (op.QP.Set && op.QP == c.QP || !op.QP.Set && p.run.Threads[c.Thread].Name.Device == t.Name.Device) {
			limit := p.time(t.snapshot, known, p.slots[c.Thread])
			p.sweepChannel(t, c, limit)
			p.completeFlush(t, c, limit)
		}
	}
}

func (p *pass) sweepChannel(t *threadClaims, c *record.Channel, limit record.Time) {
	p.sweep(t, len(c.Transfers), func(i int) record.Time { return c.Transfers[i].Issue }, limit, p.laneOf(c), false)
}

// sweep makes the thread a witness of those of a list of facts that are no later than limit.
func (p *pass) sweep(t *threadClaims, count int, fact func(int) record.Time, limit record.Time, l lane, fragile bool) {
	i := sort.Search(count, func(i int) bool { return fact(i) > limit })
	for i--; i >= 0 && !p.witnessed(t.observer(), l, fact(i), withEarlier); i-- {
		p.testify(t, fact(i), fragile, withEarlier)
		p.work++
	}
}
