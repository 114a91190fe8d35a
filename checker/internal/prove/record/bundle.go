package record

import "github.com/fencepost/fencepost/checker/internal/machine"

// notePattern records that of the last event, an access to a buffer, if a bundle makes it.
func (r *recorder) notePattern(op *machine.Op) {
	if op.Pattern == 0 || r.plan.Rehearsal {
		return
	}
	if r.patterns == nil {
		r.patterns = map[Time]int64{}
	}
	r.patterns[r.Events.Last()] = op.Pattern
}

// CrossesLanes reports whether two accesses are by bundles, and threads at different places in those may access the same bytes.
func (r *Run) CrossesLanes(first, second Time) bool {
	if r.patterns == nil {
		return false
	}
	a, b := r.patterns[first], r.patterns[second]
	return a != 0 && b != 0 && a != b
}
