package record

import (
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
)

// A probe must know of the accesses before it, as a real access must. It leaves nothing for later ones to know of, but
// they must be sure to come after it: in another order it would have to know of them too.
type probe struct {
	time Time
	span machine.Span
}

// probeLists has, for each copy, the probes that no write has covered since.
type probeLists map[*machine.Copy][]probe

// probe makes the last event a probe.
func (r *recorder) probe(op *machine.Op) {
	span, lists, writes := op.Read, r.readProbes, op.Write.Len > 0
	if writes {
		span, lists = op.Write, r.writeProbes
	}
	if span.Len == 0 {
		return
	}
	// Every rank probes what each has read in many parts, so only a thread's latest read is noted.
	var latest []Time
	r.segments(span, func(g *history, _, _ int64) {
		r.followWrite(g, span.Copy, false)
		for at := g.reads; writes && at != 0; at = r.reads.At(at).older {
			latest = r.keepLatest(latest, r.reads.At(at).time)
		}
	})
	for _, read := range latest {
		r.conflict(Conflict{Earlier: read})
	}
	lists[span.Copy] = append(lists[span.Copy], probe{r.Events.Last(), span})
}

// keepLatest adds an event to a list, or lets it stand for an earlier step of its thread at the end of the list.
func (r *recorder) keepLatest(events []Time, event Time) []Time {
	if last := len(events) - 1; last >= 0 && r.inOneThread(events[last], event) && r.Events.At(max(events[last], event)).traits&(invariantRead|warpgroupRead) == 0 {
		events[last] = max(events[last], event)
		return events
	}
	return append(events, event)
}

// followProbes notes that the last event, an access, must come after the probes of its range. A write then stands for
// those that it covers, since every later access has to follow it.
func (r *recorder) followProbes(lists probeLists, span machine.Span, writes bool) {
	if len(lists) == 0 {
		return
	}
	probes := lists[span.Copy]
	for _, p := range probes {
		if p.span.Overlaps(span) {
			r.conflict(Conflict{Earlier: p.time, OrderOnly: true})
		}
	}
	if writes && len(probes) > 0 {
		lists[span.Copy] = slices.DeleteFunc(probes, func(p probe) bool {
			return span.Start <= p.span.Start && p.span.End() <= span.End()
		})
	}
}
