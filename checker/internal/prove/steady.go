package prove

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// This file has the plain reads that a wait makes in some laps only. Package record says when those are *steady*.

const unsteadyRead = "a wait reads a buffer in some of its laps, and is not sure to come after every write to it"

// expandSteadily takes a vertex through such a read, once it has checked it with what the thread knows on every path there.
func (p *pass) expandSteadily(t *threadClaims, v *vertex) {
	result, writes, known := p.run.LastWrites(&v.op)
	if !known {
		p.fail(gap{at: v.state, reason: unsteadyRead})
	}
	o := observer{snapshot: p.commonTo(t), home: t.Home} // a bundle's lanes may not know of the right ones
	if v.op.Invariant {
		o = p.originOf(t)
	}
	for _, write := range writes {
		switch {
		case write.Earlier >= p.now:
			p.fail(gap{at: v.state, reason: unsteadyRead, late: []record.Time{p.now}})
		case p.gap == nil && !p.seesAccess(o, write):
			p.unordered(v.state, write.Earlier, unsteadyRead)
		}
	}
	if p.spend(v.state, 1) {
		p.link(v, readable{final: true}, v.state.Next(result), nil)
	}
}

// suspectSteadyRead notes that the gap may go away with steady reads, where a poll has led to another operation than the recorded one.
func (p *pass) suspectSteadyRead(other *vertex, recorded *machine.Op) {
	if record.MayBeSteady(other.state, &other.op) || recorded != nil && record.MayBeSteady(other.state, recorded) {
		p.assumed.maySteady = true
	}
}
