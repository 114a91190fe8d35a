package record

import "slices"

// mostRevisions bounds how often the work on one protocol starts again with a new draft.
const mostRevisions = 256

// Revisions is what the drafts of a protocol are given.
type Revisions struct {
	All   []string
	added int
}

// Add takes one in, and reports whether another draft is worth making: the revision is new, and there have not been too many.
func (r *Revisions) Add(revision string) bool {
	if revision == "" || slices.Contains(r.All, revision) || r.added == mostRevisions {
		return false
	}
	r.All, r.added = append(slices.Clip(r.All), revision), r.added+1
	return true
}
