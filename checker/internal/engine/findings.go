package engine

import (
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

// Findings keeps what an exhaustive engine has met so far, and turns it into an outcome.
type Findings struct {
	Goal Goal

	best    Outcome
	found   bool
	settled bool
	// limit is set once a limit has stopped some thread, so that what lies beyond is not known.
	limit string
	// ofAThread says that the limit is at a thread's step, and not on the size of a state.
	ofAThread bool
}

// Settled reports whether the wanted violation, or a fault in the protocol's own code, has been found.
func (f *Findings) Settled() bool { return f.settled }

// Limit says which limit has stopped a thread, if one has.
func (f *Findings) Limit() string { return f.limit }

func (f *Findings) settles(v *model.Violation) bool { return v.Verdict == "" || f.Goal.Wants(v) }

// IsNews reports whether Add would keep a violation, so that its schedule is worth building.
func (f *Findings) IsNews(v *model.Violation) bool {
	if v.Verdict == protocol.Unknown {
		return f.limit == ""
	}
	return !f.settled && (!f.found || f.settles(v))
}

// Add records a violation. at is where its thread stands, if it has one.
func (f *Findings) Add(v *model.Violation, at *machine.Node, schedule []model.Step) {
	switch {
	case !f.IsNews(v):
	case v.Verdict != protocol.Unknown:
		f.best, f.found, f.settled = Outcome{Verdict: v.Verdict, Schedule: schedule}, true, f.settles(v)
	case at != nil:
		f.limit, f.ofAThread = At(at.Site(), v.Message), true
	default:
		f.limit = v.Message
	}
}

// Outcome is the result of a search that ran to its end, or was settled.
func (f *Findings) Outcome(states int64) Outcome { return f.Cut(states, f.limit) }

// Cut is the result of a search that stopped early, for a reason.
func (f *Findings) Cut(states int64, reason string) Outcome {
	outcome := f.best
	switch {
	case f.settled:
	case f.found:
		outcome.Reason = reason
	case reason != "":
		outcome = Undecided(states, reason)
	default:
		outcome.Verdict = protocol.OK
	}
	if outcome.States = states; f.ofAThread {
		outcome.GaveUp = f.limit
	}
	return outcome
}
