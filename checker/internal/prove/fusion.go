package prove

import (
	"context"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/prove/batches"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// This file joins the argument of package batches to the passes.

// tryBatches returns the gap that is left of one if the threads that load at its line are taken as receivers. The model cannot
// follow their run, so there is no hunt behind that.
func tryBatches(ctx context.Context, request *engine.Request, a *approach, first *record.Run, found *gap) *gap {
	lines := map[protocol.Frame]bool{}
	for g := found; len(first.Picks) == 0 && followsLoad(g) && !lines[g.at.Site()]; {
		lines[g.at.Site()] = true
		fusion := batches.Find(ctx, first, lines)
		if fusion == nil {
			break
		}
		request.Gauge.Begin("recording", 0)
		run := record.Record(ctx, request.Program, record.Plan{
			Exact: a.exact, Choices: a.choices, Replace: fusion.Replace, Workers: request.Workers, MaxEvents: request.MaxStates, Progress: request.Recorded,
		})
		if !isWhole(run) || len(run.Picks) > 0 || fusion.Hides(run) {
			break
		}
		fused := *a
		fused.fusion = fusion
		if g = argue(ctx, request, &fused, run, nil, 0); g == nil {
			return nil
		}
		if !followsLoad(g) {
			return &gap{at: g.at, reason: g.reason, tooMany: g.tooMany, pooled: found.pooled, suspects: found.suspects}
		}
	}
	return found
}

func followsLoad(g *gap) bool {
	if !strings.HasPrefix(g.reason, dependsOnValue) {
		return false
	}
	op := g.at.Op()
	return op.IsLoad()
}
