package search

import (
	"context"
	"math"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/protocol"
)

// RunUnscouted skips the random runs, which would find most violations of a small spec before any reduction could
// lose them.
func RunUnscouted(ctx context.Context, request engine.Request) engine.Outcome {
	s := newSearcher(request)
	s.nextScouting = math.MaxInt64
	return s.runPasses(ctx)
}

// RunMerged searches only up to symmetry, however little there is. Random runs supply the values, and what they find is
// dropped. It gives the number of renamings beside an OK.
func RunMerged(ctx context.Context, request engine.Request) (outcome engine.Outcome, renamings int) {
	scouting := request
	scouting.Goal = engine.Goal{Kinds: []protocol.Verdict{protocol.Race}, Match: "no such array"}
	newSearcher(scouting).scout(ctx, laterScouting/8, 4*quietRuns)
	s := newSearcher(request)
	s.effort, s.merger.leastRenamings = 1<<24, 1
	if s.merge(ctx) {
		return s.findings.Outcome(int64(s.merger.store.count)), s.merger.system.Renamings(math.MaxInt32)
	}
	return s.findings.Cut(0, "undecided"), 0
}
