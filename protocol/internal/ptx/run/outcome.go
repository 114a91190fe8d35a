package run

import "github.com/fencepost/fencepost/protocol/internal/ptx/lower"

// This file computes what a meeting in a warp gives each lane.

// from returns what a lane has brought. That of an absent one is opaque (X6).
func (g *gathering) from(lane int) scalar {
	if g.present>>lane&1 == 0 {
		return unknown
	}
	return g.brought[lane]
}

// shuffle returns the value, and whether the source lane is in range.
func (g *gathering) shuffle(mode lower.Mode, own int, operand, bounds scalar) [2]scalar {
	if operand.cut(8).opaque|bounds.cut(16).opaque != 0 {
		return [2]scalar{unknown, unknown}
	}
	by, clamp, segment := int(operand.bits&31), int(bounds.bits&31), int(bounds.bits>>8&31)
	limit := own&segment | clamp&^segment
	source := own&segment | by&^segment
	switch mode {
	case lower.ShuffleUp:
		source = own - by
	case lower.ShuffleDown:
		source = own + by
	case lower.ShuffleXor:
		source = own ^ by
	default:
	}
	if mode == lower.ShuffleUp && source < limit || mode != lower.ShuffleUp && source > limit {
		return [2]scalar{g.from(own), known(0)}
	}
	return [2]scalar{g.from(source), known(1)}
}

// ballot returns the lanes of which something holds, and those of which that is opaque.
func (g *gathering) ballot(holds func(brought scalar) scalar) (yes, maybe uint32) {
	for lanes := g.present; lanes != 0; lanes &= lanes - 1 {
		answer := holds(g.brought[lowest(lanes)]).cut(1)
		yes, maybe = yes|uint32(answer.bits)<<lowest(lanes), maybe|uint32(answer.opaque)<<lowest(lanes)
	}
	return yes, maybe
}

// outcome returns one of a lane's results, of any meeting but a shuffle.
func (g *gathering) outcome(in *lower.Instruction, which, own int) scalar {
	switch in.Mode {
	case lower.Elect:
		return [...]scalar{known(uint64(lowest(g.present))), truth(own == lowest(g.present))}[which]
	case lower.MatrixRows: // a lane moves four bytes of the row that is its group of four's
		return plus(g.from(8*which+own/4), 4*(own%4))
	case lower.MatrixColumns:
		return plus(g.from(8*(which/2)+2*(own%4)+which%2), 2*(own/4))
	case lower.Reduce:
		return g.reduce(in)
	case lower.MatchAny, lower.MatchAll:
		return g.match(in.Mode, which, own)
	default:
	}
	yes, maybe := g.ballot(func(predicate scalar) scalar { return predicate })
	return vote(in.Mode, yes, maybe, g.present)
}

func plus(address scalar, offset int) scalar {
	if address.opaque != 0 {
		return unknown
	}
	return known(address.bits + uint64(offset))
}

func vote(mode lower.Mode, yes, maybe, present uint32) scalar {
	no := present &^ yes &^ maybe
	switch {
	case mode == lower.Ballot:
		return either(known(uint64(yes)), known(uint64(yes|maybe)))
	case mode == lower.Any && yes != 0:
		return known(1)
	case mode == lower.All && no != 0, mode == lower.Uniform && yes != 0 && no != 0:
		return known(0)
	case maybe != 0:
		return unknown
	}
	return truth(mode != lower.Any)
}

func (g *gathering) match(mode lower.Mode, which, own int) scalar {
	alike, maybe := g.ballot(func(brought scalar) scalar {
		if brought.opaque|g.brought[own].opaque != 0 {
			return unknown
		}
		return truth(brought == g.brought[own])
	})
	switch {
	case maybe != 0:
		return unknown
	case which == 1:
		return truth(alike == g.present)
	case mode == lower.MatchAll && alike != g.present:
		return known(0)
	}
	return known(uint64(alike))
}

func (g *gathering) reduce(in *lower.Instruction) scalar {
	var total int64
	for lanes := g.present; lanes != 0; lanes &= lanes - 1 {
		switch brought := g.brought[lowest(lanes)].cut(32); {
		case brought.opaque != 0:
			return unknown
		case lanes == g.present:
			total = int64(brought.bits)
		default:
			total = in.Combiner.Apply(total, int64(brought.bits))
		}
	}
	return known(uint64(total))
}
