package checker

import (
	"context"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// mostRevisions bounds how often a check starts again.
const mostRevisions = 256

// checkDrafts checks a protocol with compiled kernels. It starts again with a new draft whenever an execution departs
// from the one at hand.
func (r *run) checkDrafts(ctx context.Context) (Result, error) {
	given := r.protocol
	var revisions []string
	for {
		draft, doubt := r.draft(ctx, given, revisions)
		if draft == nil {
			return Result{Verdict: protocol.Unknown, Engine: r.options.Engine, Reason: r.stoppedRehearsing.Error()}, nil
		}
		r.protocol, r.revision = draft, ""
		result, err := r.check(ctx)
		found := result.Verdict.IsViolation() && (result.Passed || len(r.goal.Kinds) == 0)
		if r.revision == "" && !found && result.Verdict != protocol.Unknown {
			r.revision = doubt
		}
		if result.Trace != nil {
			result.Trace.Revisions = append(result.Trace.Revisions, revisions...)
		}
		if err != nil || r.revision == "" {
			return result, err
		}
		if slices.Contains(revisions, r.revision) || len(revisions) == mostRevisions {
			reason := "the runs of the kernels differ in too many ways, such as in which words they use as flags (X2): declare those with flags=True"
			return Result{Verdict: protocol.Unknown, Engine: result.Engine, Reason: reason}, nil
		}
		revisions = append(slices.Clip(revisions), r.revision)
	}
}

// draft rehearses a protocol. It returns nil if a limit stops that.
func (r *run) draft(ctx context.Context, p *protocol.Protocol, revisions []string) (draft *protocol.Protocol, doubt string) {
	ctx, stop := r.withinMemory(ctx, nil)
	defer stop()
	gauge, end := r.phase(r.options.Engine, "rehearsing", 0)
	defer end()
	draft, doubt = record.Draft(ctx, p, revisions, record.Plan{MaxEvents: r.options.MaxStates, Progress: gauge.Reach, Workers: r.options.Workers})
	if r.stoppedRehearsing = context.Cause(ctx); ctx.Err() != nil {
		return nil, ""
	}
	return draft, doubt
}
