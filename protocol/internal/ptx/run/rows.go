package run

// Where each thread works through a row of its own, every entry of the log meets the hull of every other. This file keeps those
// from costing their square: it tells at once that they do not conflict, and makes one entry of them.

// stride returns the distance from each access to the next, if there are several and that is fixed. Otherwise it returns 0.
func (e *entry) stride() int64 {
	code := reader(e.offsets)
	if len(code) == 0 || code[0] == 0 { // it is in the table, so it has several stretches
		return 0
	}
	code.number()
	code.byte()
	code.signed()
	if step := code.signed(); len(code) == 0 {
		return step
	}
	return 0
}

// sharesRows reports whether two entries have the same threads, whose accesses in both lie within rows that do not overlap.
func (e *entry) sharesRows(other *entry) bool {
	stride := e.stride()
	return stride > 0 && e.threads == other.threads && stride == other.stride() &&
		max(e.start+e.size, other.start+other.size)-min(e.start, other.start) <= stride
}

// covers reports whether each thread's access in another entry is part of its own in this one, with no meeting between.
func (e *entry) covers(other *entry) bool {
	return e.meeting == other.meeting && e.start <= other.start && other.start+other.size <= e.start+e.size && e.sharesRows(other)
}

// growsBy takes in another entry if each thread's access there begins where its own ends, and reports whether it has.
func (e *entry) growsBy(other *entry) bool {
	if e.meeting != other.meeting || e.start+e.size != other.start || !e.sharesRows(other) {
		return false
	}
	e.size, e.end = e.size+other.size, other.end
	return true
}
