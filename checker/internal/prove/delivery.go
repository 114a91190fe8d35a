package prove

import "slices"

// deliveriesCompared bounds the work of sharedDeliveries. To leave one out claims less.
const deliveriesCompared = 4

// sharedDeliveries returns what two lists of deliveries both bring. If each has a write from one side of one rank to the same
// rank, then what precedes a fence() for both issuers has landed, whichever was read (T4).
func (p *pass) sharedDeliveries(a, b []delivery) (both []delivery) {
	b = b[:min(len(b), deliveriesCompared)]
	for _, d := range a[:min(len(a), deliveriesCompared)] {
		at := slices.IndexFunc(b, func(other delivery) bool {
			return other.to == d.to && other.context == 0 && !other.unfenced && p.sideOf(other.issuer.slot) == p.sideOf(d.issuer.slot)
		})
		if at < 0 || d.context != 0 || d.unfenced {
			continue
		}
		first, second := d.issuer, b[at].issuer
		common := p.meet([]snapshot{{base: first.base, portion: onlyFences}}, []snapshot{{base: second.base, portion: onlyFences}})
		if len(common) > 0 {
			both = append(both, delivery{issuer: snapshot{base: common[0].base, slot: first.slot, at: min(first.at, second.at)}, route: route{to: d.to}})
		}
	}
	return both
}

// sideOf returns the host's or the device's slots of a slot's rank.
func (l *layout) sideOf(slot int32) slotRange {
	both := l.sides[l.pes[slot]]
	return both[side(slot >= both[1].first)]
}
