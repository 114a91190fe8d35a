package prove

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

// This file has what a pass must add for its proof to hold of the threads of bundles, which are called lanes here. Every claim
// holds of each lane, but for one difference: from a word of its own, a lane learns only of the lanes at its own place in other
// bundles. It learns of the rest when its bundle meets. docs/cohorts.md has the argument.

// commonViews has what all the lanes of a bundle know of all other lanes, for each thread that may know more than that.
type commonViews map[*record.Thread]snapshot

// commonTo returns what each lane of a thread is sure to know of all the lanes of other bundles.
func (p *pass) commonTo(t *threadClaims) snapshot {
	if common, parted := p.common[t.Thread]; parted {
		return common
	}
	return t.snapshot
}

// noteOwnWords is called before a thread is credited with a read of a cell.
func (p *pass) noteOwnWords(t *threadClaims, c *record.Cell) {
	if c.Copy.Array.Bundled == nil {
		return
	}
	if p.common == nil {
		p.common = commonViews{}
	}
	if _, parted := p.common[t.Thread]; !parted {
		p.common[t.Thread] = t.snapshot
	}
}

// noteMeeting is called once a barrier has given a thread the views of all who came.
func (p *pass) noteMeeting(t *threadClaims) {
	if _, parted := p.common[t.Thread]; !parted {
		return
	}
	if slices.ContainsFunc(t.unacquired[:], func(offers []snapshot) bool { return len(offers) > 0 }) { // a later fence parts them again
		p.common[t.Thread] = t.snapshot
	} else {
		delete(p.common, t.Thread)
	}
}

// seesAcrossLanes reports whether a thread that knows of the earlier access of a conflict is sure to know of the right lanes' part in it.
func (p *pass) seesAcrossLanes(t *threadClaims, c record.Conflict) bool {
	common, parted := p.common[t.Thread]
	return !parted || !p.run.CrossesLanes(c.Earlier, c.Later) || p.seesAccess(observer{snapshot: common, home: t.Home}, c)
}

// partingAt returns the engine.Outcome's Parting, if a gap is between two bundles' accesses. It sets a lane apart that accesses
// the bytes of one that is not its twin. That lane then learns only of its twin, so a race between the two shows.
func partingAt(run *record.Run, g *gap) string {
	if len(g.pair) != 2 || !run.CrossesLanes(g.pair[0], g.pair[1]) {
		return ""
	}
	var kernel *protocol.Kernel
	var lanes [2][]int
	for i, time := range g.pair {
		t := run.Threads[run.Events.At(time).Thread]
		if kernel = t.Kernel.Launch.Kernel(); kernel == nil {
			return ""
		}
		lanes[i] = kernel.Cohorts[t.Name.Thread]
	}
	earlier := run.StateAt(g.pair[0]).Touches()
	for _, own := range run.StateAt(g.pair[1]).Touches() {
		isStranger := func(other protocol.Touch) bool {
			return max(own.Start, other.Start) < min(own.End, other.End) && slices.Index(lanes[0], other.Thread) != slices.Index(lanes[1], own.Thread)
		}
		if slices.ContainsFunc(earlier, isStranger) {
			return kernel.Parting(own.Thread)
		}
	}
	return ""
}
