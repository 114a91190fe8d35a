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

// decideBundled is decide for a draft with bundles. It tries a proof, and then a few samples unless that has asked for a revision.
func (r *run) decideBundled(ctx context.Context) (proof engine.Outcome, by Engine) {
	const runs, leastSteps = 24, 1 << 14
	if r.options.Engine == Prove {
		proof = r.watched(ctx, Prove, nil)
		r.revision = proof.Parting
		return proof, Prove
	}
	defer r.sampler.Store(nil)
	s := r.startSampler(ctx)
	proof, by = r.beside(ctx, Prove, s)
	if r.revision = proof.Parting; settled(proof) || r.revision != "" || ctx.Err() != nil {
		return proof, by
	}
	s.Limit(max(runs*proof.States, leastSteps))
	if sampled := s.alone(ctx); settled(sampled) {
		return sampled, Sample
	}
	return proof, by
}
