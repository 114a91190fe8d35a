package prove

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// This file has threads that handle what arrives in whichever order it does, as in a loop round wait_until_any. Such a
// thread's plain accesses are deferred: the pass takes them into the poll before its next other operation. Nobody can learn
// how far the thread has got until that operation, so to the others the accesses are one step, whatever their order.

// deferred is an access of the run that is part of a poll.
type deferred struct {
	time   record.Time
	op     machine.Op
	result protocol.Result
	needs  []prerequisite
}

// prerequisite is an earlier access that a deferred one must know of, with the readings that have been tried for that.
type prerequisite struct {
	record.Conflict
	enough, notEnough []reading
}

// mostDeferred bounds the accesses in one poll.
const mostDeferred = 256

func interfere(a, b *machine.Op) bool {
	meets := func(x, y machine.Span) bool { return x.Len > 0 && y.Len > 0 && x.Overlaps(y) }
	return meets(a.Write, b.Write) || meets(a.Write, b.Read) || meets(a.Read, b.Write)
}

// defers puts off the event in hand if it can join the thread's poll, and reports whether it has.
func (p *pass) defers(t *threadClaims, e *record.Event) bool {
	if len(p.assumed.anyOrder) == 0 || p.run.Program.Protocol.Bundled || e.Family != ops.Access || e.Visits() || len(t.locals) == 0 || len(t.deferred) == mostDeferred {
		return false
	}
	d := deferred{time: p.now, op: p.here().Op(), result: p.run.ResultOf(e)}
	if !p.assumed.anyOrder[record.LineOf(p.here())] || !d.op.IsPlainAccess() ||
		slices.ContainsFunc(t.deferred, func(other deferred) bool { return interfere(&d.op, &other.op) }) {
		return false
	}
	for all := &p.run.Conflicts; all.IsAt(p.checked+1, p.now); p.checked++ {
		d.needs = append(d.needs, prerequisite{Conflict: all.At(p.checked + 1)})
	}
	t.deferred = append(t.deferred, d)
	return true
}

// deferredAs returns the deferred access that an operation is, if it is one.
func (g *graph) deferredAs(op *machine.Op) *deferred {
	if len(g.deferred) == 0 || g.goal != nil && op.Equal(g.goal) {
		return nil
	}
	for i := range g.deferred {
		if g.deferred[i].op.Equal(op) {
			return &g.deferred[i]
		}
	}
	return nil
}

// checkDeferred checks that each path knows enough wherever it makes an access, and makes all the writes. Until now the thread
// has been credited with nothing from this poll, since what all paths come to know may be too late for an access.
func (p *pass) checkDeferred(t *threadClaims) {
	g := &p.graph
	for _, v := range g.vertices[:g.size] {
		d := g.deferredAs(&v.op)
		for i := 0; d != nil && i < len(d.needs) && p.gap == nil; i++ {
			if need := &d.needs[i]; !p.meets(t, v, need) {
				reason := fmt.Sprintf("%s (the other is at line %d)", unorderedAccesses, p.run.StateAt(need.Earlier).Site().Line)
				p.fail(gap{at: v.state, reason: reason, pair: []record.Time{need.Earlier, d.time}, late: []record.Time{need.Earlier}})
			}
		}
	}
	for i := range g.deferred {
		if d := &g.deferred[i]; p.gap == nil && d.op.Write.Len > 0 && g.avoids(d) {
			p.deviates(t, nil)
		}
	}
	if p.gap == nil {
		p.takeShared(t)
	}
	t.deferred = nil
}

// meets reports whether every path to a vertex knows of an access, from before the poll or by one of its readings.
func (p *pass) meets(t *threadClaims, v *vertex, need *prerequisite) bool {
	if p.seesAccess(t.observer(), need.Conflict) {
		return true
	}
	for _, r := range slices.Backward(v.readings) {
		switch {
		case slices.ContainsFunc(need.enough, r.equal):
			return true
		case slices.ContainsFunc(need.notEnough, r.equal):
		case p.wouldTeach(t, r, need.Conflict):
			need.enough = append(need.enough, r)
			return true
		default:
			need.notEnough = append(need.notEnough, r)
		}
	}
	return false
}

// wouldTeach credits a copy of the thread with a reading, sees whether it then knows of an access, and takes all that back.
func (p *pass) wouldTeach(t *threadClaims, r reading, c record.Conflict) bool {
	trial := &threadClaims{Thread: t.Thread, snapshot: t.snapshot}
	floors := p.floors
	p.floors, p.witnesses.trial = floorTable{}, []record.Time{}
	p.take(trial, r)
	sees := p.seesAccess(trial.observer(), c)
	p.floors = floors
	p.witnesses.retract(t.Home)
	return sees
}

// retract drops the witnesses of a trial, which must be of one block.
func (ws *witnesses) retract(home int32) {
	for _, fact := range slices.Backward(ws.trial) {
		last := len(ws.all) - 1
		if older := ws.all[last].older; int(ws.shared[fact]) == len(ws.all) {
			ws.shared[fact] = older
		} else {
			ws.local[witnessKey{fact, home}] = older
		}
		ws.all = ws.all[:last]
	}
	ws.trial = nil
}

// avoids reports whether some path gets through the poll without a deferred access.
func (g *graph) avoids(d *deferred) bool {
	reached := map[*vertex]bool{}
	for pending := slices.Clone(g.vertices[:g.entries]); len(pending) > 0; {
		v := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; reached[v] || g.deferredAs(&v.op) == d {
			continue
		}
		reached[v] = true
		for _, load := range v.loads {
			pending = append(pending, load.to)
		}
	}
	return slices.ContainsFunc(g.exits, func(v *vertex) bool { return reached[v] })
}

// suspectOrder notes that the gap may go away if the recorded access is deferred, where a poll has led to another in its place.
func (p *pass) suspectOrder(e *record.Event, other *machine.Op) {
	g := &p.graph
	if g.goal == nil || g.size == g.entries || !g.goal.IsPlainAccess() || !other.IsPlainAccess() {
		return
	}
	if len(g.deferred) > 0 || other.Read != g.goal.Read || other.Write != g.goal.Write {
		p.gap.reordered = new(record.LineOf(p.here()))
	}
}
