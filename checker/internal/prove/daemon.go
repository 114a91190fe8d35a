package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
)

// This file has daemons (K4). In any execution a daemon makes some first part of its recorded operations, as every thread
// does. It only remains to show that it makes no more than those, and that the protocol's Finish cannot tell how many.

// idle checks that no write of the run can take a daemon out of the poll that the run left it in.
func (p *pass) idle(t *threadClaims, e *record.Event) {
	t.at = p.now
	p.explore(t, e, nil)
}

// checkFinalWrites checks that each write which Finish may read has been made by the time that the program finishes.
func (p *pass) checkFinalWrites() {
	if p.gap != nil || !slices.ContainsFunc(p.run.Threads, func(t *record.Thread) bool { return t.Optional }) {
		return
	}
	var ends []snapshot
	for i := range p.threads {
		if t := &p.threads[i]; !t.Optional {
			ends = append(ends, t.snapshot)
		}
	}
	finish := observer{snapshot: snapshot{base: p.join(ends...)}}
	for _, w := range p.run.FinalWrites {
		if !p.hasWritten(finish, w.Time) {
			p.missesFinish(w.At, w.Time)
		}
	}
	for _, read := range p.run.FinalReads {
		for _, w := range writesOf(read.Cell) {
			if p.author(w).Optional && !p.seesWrite(finish, caused, w) {
				p.missesFinish(read.At, w.Time)
			}
		}
	}
}

// hasWritten reports whether a write to a buffer is sure to have happened.
func (p *pass) hasWritten(o observer, write record.Time) bool {
	switch x := p.run.TransferAt(write); {
	case x == nil:
		return p.follows(o.snapshot, write)
	case x.Copy != nil:
		return p.seesCopy(o, caused, x.Copy, itself)
	default:
		return p.seesTransfer(o, caused, x, itself)
	}
}

// writesOf lists a cell's writes, without its initial value.
func writesOf(c *record.Cell) []*record.Write {
	writes := slices.Clone(c.Sets[1:])
	for _, set := range c.Sets {
		if set.AddGroup != nil {
			writes = append(writes, set.AddGroup.Adds...)
		}
	}
	return writes
}

const unawaitedDaemon = "finish reads what a daemon may not have written yet"

func (p *pass) missesFinish(at machine.Thread, write record.Time) {
	p.fail(gap{at: at, reason: unawaitedDaemon, late: []record.Time{write}})
}
