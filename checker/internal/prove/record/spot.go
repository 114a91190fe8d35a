package record

import "sort"

// A long run may have a plain race early on. So now and then the recorder looks at its newest conflict, to see whether even
// the causes in this one run leave the two accesses unordered.

// firstSpotCheck is the fewest events at which it looks. It looks again each time that the run has grown by a quarter.
const firstSpotCheck = 1 << 16

// spotsRace reports whether Plan.Suspect has been given such a conflict, and wants the run to end.
func (r *recorder) spotsRace() bool {
	newest, checked := r.Conflicts.Last(), r.spotChecked
	if r.plan.Suspect == nil || newest == checked {
		return false
	}
	due := Time(firstSpotCheck)
	if checked > 0 {
		due = r.Conflicts.At(checked).Later / 4 * 5
	}
	if r.Conflicts.At(newest).Later < due {
		return false
	}
	if r.spotChecked = newest; !r.looksUnordered(newest) {
		return false
	}
	// An earlier one is likely to have a shorter schedule.
	skipped := sort.Search(int(newest-checked-1), func(i int) bool { return r.looksUnordered(checked + 1 + int32(i)) })
	suspect := r.plan.Suspect
	r.plan.Suspect = nil
	return suspect(r.Run, r.lastOfAccess(checked+1+int32(skipped)))
}

// lastOfAccess returns the last conflict that has the same later access as one.
func (r *Run) lastOfAccess(conflict int32) Conflict {
	for later := r.Conflicts.At(conflict).Later; r.Conflicts.IsAt(conflict+1, later); {
		conflict++
	}
	return r.Conflicts.At(conflict)
}

func (r *Run) looksUnordered(conflict int32) bool {
	c := r.lastOfAccess(conflict)
	if x := r.TransferAt(c.Earlier); x != nil { // the causes leave out what waits for a transfer
		c.Earlier = x.Issue
	}
	return !c.OrderOnly && !r.causesOf(c.Earlier, c.Later)[0]
}
