package checker

import (
	"context"

	"github.com/fencepost/fencepost/checker/internal/engine"
)

// mostBundledRevisions is how many a check may need before it gives up its bundles.
const mostBundledRevisions = 8

// triesBundles reports whether the first drafts may have bundles. Only a proof can pass those, and a hunt is for every schedule.
func (o Options) triesBundles() bool {
	return (o.Engine == Auto || o.Engine == Prove) && o.Hunt == 0
}

// decideBundled is decide for a draft with bundles. If neither a proof nor a few samples settle it, the bundles are given up.
func (r *run) decideBundled(ctx context.Context) (engine.Outcome, Engine) {
	const runs, leastSteps = 24, 1 << 14
	if r.options.Engine == Prove {
		return r.watched(ctx, Prove, nil), Prove
	}
	defer r.sampler.Store(nil)
	s := r.startSampler(ctx)
	proof, by := r.beside(ctx, Prove, s)
	if settled(proof) || ctx.Err() != nil {
		return proof, by
	}
	s.Limit(max(runs*proof.States, leastSteps))
	if sampled := s.alone(ctx); settled(sampled) {
		return sampled, Sample
	}
	return proof, by
}
