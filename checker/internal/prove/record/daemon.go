package record

import "github.com/fencepost/fencepost/checker/internal/machine"

// A run goes on until its daemons too can do no more, so it has every operation that they could make before the finish (K4).

// StrandedDaemon is the reason for refusing a daemon that the run leaves anywhere but in a poll.
const StrandedDaemon = "the daemon is left waiting here, and not for flags"

// leaveDaemons gives each daemon that has not returned a last event, for the poll that it is left in.
func (r *recorder) leaveDaemons() {
	for _, t := range r.threads {
		if !t.Daemon || t.Returned != 0 {
			continue
		}
		if op := t.state.Op(); r.Polls(t.state, &op) {
			r.log(t, Idle, &op)
		} else if r.Failure == 0 {
			r.refuse(t, StrandedDaemon)
		}
	}
}

// FinalWrite is a write to a buffer that the protocol's Finish read, and that the finish does not wait for.
type FinalWrite struct {
	At   machine.Thread
	Time Time
}

// noteFinalWrites lists those among the last writes of a range.
func (r *recorder) noteFinalWrites(at machine.Thread, span machine.Span) {
	r.segments(span, func(g *history, _, _ int64) {
		if g.write != 0 && r.Threads[r.Events.At(g.write).Thread].Optional {
			r.FinalWrites = append(r.FinalWrites, FinalWrite{at, g.write})
		}
	})
}
