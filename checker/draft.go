package checker

import (
	"context"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// checkDrafts checks a protocol with compiled kernels. It starts again with a new draft whenever an execution departs
// from the one at hand, and without bundles if those settle nothing.
func (r *run) checkDrafts(ctx context.Context) (Result, error) {
	given := r.protocol
	var revisions record.Revisions
	if r.options.triesBundles() {
		revisions.Add(protocol.WithBundles)
	}
	for {
		draft, doubt, limit := r.draft(ctx, given, revisions.All)
		if limit != nil {
			return Result{Verdict: protocol.Unknown, Engine: r.options.Engine, Reason: limit.Error()}, nil
		}
		if !draft.Bundled {
			revisions.All = slices.DeleteFunc(revisions.All, func(revision string) bool { return revision == protocol.WithBundles })
		}
		r.countDraft(draft)
		r.protocol, r.revision = draft, ""
		result, err := r.check(ctx)
		if result.Trace != nil {
			result.Trace.Revisions = append(result.Trace.Revisions, revisions.All...)
		}
		found := result.Verdict.IsViolation() && (result.Passed || len(r.goal.Kinds) == 0)
		if r.revision == "" && result.Verdict != protocol.Unknown {
			r.revision = doubt
		}
		switch {
		case err != nil || found || r.revision == "" && (!draft.Bundled || result.Verdict == protocol.OK || ctx.Err() != nil):
			return result, err
		case draft.Bundled:
			if r.revision == doubt || len(revisions.All) > mostBundledRevisions || !revisions.Add(r.revision) {
				revisions = record.Revisions{}
			}
		case !revisions.Add(r.revision):
			reason := "the runs of the kernels differ in too many ways, such as in which words they use as flags (X2): declare those with flags=True"
			return Result{Verdict: protocol.Unknown, Engine: result.Engine, Reason: reason}, nil
		}
	}
}

// draft rehearses a protocol. If a limit stops that, the draft is of no use.
func (r *run) draft(ctx context.Context, p *protocol.Protocol, revisions []string) (draft *protocol.Protocol, doubt string, limit error) {
	ctx, stop := r.withinMemory(ctx, nil)
	defer stop()
	gauge, end := r.phase(r.options.Engine, "rehearsing", 0)
	defer end()
	draft, doubt = record.Draft(ctx, p, revisions, record.Plan{MaxEvents: r.options.MaxStates, Progress: gauge.Reach, Workers: r.options.Workers})
	return draft, doubt, context.Cause(ctx)
}

func (r *run) countDraft(draft *protocol.Protocol) {
	switch {
	case r.options.Stats == nil:
	case draft.Bundled:
		r.options.Stats("drafts.bundled", 1)
	default:
		r.options.Stats("drafts.unbundled", 1)
	}
}
