package search

// A walk that finds a conflict is wasted, and in a program with little to reduce nearly all do. So the search keeps
// score for each operation, and stops walking for those that cost too much for each time they go alone.
// Leaving a reduction out is safe.
const (
	// fairTrial is the work that an operation gets in any case, and reward what each success earns it.
	fairTrial = 1 << 13
	reward    = 32
)

// score is the work of the walks so far, less their rewards.
type score struct{ tries, debt int64 }

// tally holds these scores, and then one for each point.
type tally []score

const (
	severalActors = iota
	wholeParts
	transfersAndBlocks
	firstPoint
)

// odds is one worker's view of the tally. It reads only past batches, so that workers cannot sway each other.
type odds struct {
	past    *tally
	recent  tally
	touched []int32
	skipped int
	// refunds makes a walk that succeeds free. Without views, a state costs less than a long walk.
	refunds bool
}

// scoreOf returns the place in the tally of an actor that goes alone.
func scoreOf(a *actorMoves) int32 {
	if a.point == nil {
		return transfersAndBlocks
	}
	return firstPoint + a.point.Index
}

func (t *tally) at(i int32) *score {
	for len(*t) <= int(i) {
		*t = append(*t, score{})
	}
	return &(*t)[i]
}

func (o *odds) worthTrying(i int32) bool {
	if i == transfersAndBlocks || int(i) >= len(*o.past) || (*o.past)[i].debt < fairTrial {
		return true
	}
	o.skipped++
	return false
}

func (o *odds) record(i int32, work int, won bool) {
	s := o.recent.at(i)
	if s.tries++; s.tries == 1 {
		o.touched = append(o.touched, i)
	}
	if s.debt += int64(work); won {
		s.debt -= reward
		if o.refunds {
			s.debt -= int64(work)
		}
	}
}

// recordParts charges nothing for a success, which saves far more than a state.
func (o *odds) recordParts(work int, won bool) {
	if won {
		work = 0
	}
	o.record(wholeParts, work, won)
}

// report adds a batch's scores to the tally, and returns how many walks it did without.
func (o *odds) report() (skipped int) {
	for _, i := range o.touched {
		total := o.past.at(i)
		*total, o.recent[i] = score{total.tries + o.recent[i].tries, total.debt + o.recent[i].debt}, score{}
	}
	o.touched, o.skipped, skipped = o.touched[:0], 0, o.skipped
	return skipped
}
