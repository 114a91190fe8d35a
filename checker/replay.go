package checker

import (
	"context"
	"errors"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/checker/internal/trace/replay"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

// Difference is the error of a replay that departs from its trace. Step is the number of the first step that differs,
// Agent takes it, Was is its text in the trace, and Now is what happens in its place.
type Difference = replay.Difference

// Replay takes the steps of a saved trace in a protocol, whose files and lines may have changed since, and returns the
// trace as it is now. The error is a *Difference if the steps no longer lead to the violation. With a nil protocol it
// uses the operations that the trace recorded of Go machines.
func Replay(ctx context.Context, saved *counterexamples.Trace, p *protocol.Protocol) (*counterexamples.Trace, error) {
	if p == nil {
		return replay.Recorded(ctx, saved)
	}
	if p.Drafter == nil {
		return replay.Run(ctx, saved, p)
	}
	trace, err := replayDrafts(ctx, saved, p)
	if _, differs := errors.AsType[*Difference](err); differs && saved.Compiled {
		// Nothing in a trace says which of a wgmma's reads are steps of it.
		migrated := *saved
		migrated.Revisions = append(slices.Clip(saved.Revisions), protocol.WithFewerReads)
		if trace, err := replayDrafts(ctx, &migrated, p); err == nil {
			return trace, nil
		}
	}
	return trace, err
}

func replayDrafts(ctx context.Context, saved *counterexamples.Trace, p *protocol.Protocol) (*counterexamples.Trace, error) {
	for revisions := (record.Revisions{All: saved.Revisions}); ; {
		draft, _ := record.Draft(ctx, p, revisions.All, record.Plan{})
		trace, err := replay.Run(ctx, saved, draft)
		if stale, is := errors.AsType[*replay.StaleDraftError](err); !is || !revisions.Add(stale.Revision) {
			return trace, err
		}
	}
}
