package record

// Conflict is two accesses to a buffer of which the later must know the earlier (B1, B2).
type Conflict struct {
	Earlier, Later Time
	// Copy is the ID of the buffer's machine.Copy, where Proxy is set.
	Copy int32
	// Stored says that the earlier one is a thread's store, and Sent numbers the last put that sent the cells in question (P1).
	Sent   int32
	Stored bool
	// OrderOnly says that the two cannot race, so it is enough that the earlier one has happened: it is a probe, or the
	// buffer is silent.
	OrderOnly bool
	// Proxy says that the later one must also know the earlier to be fenced (Y1).
	Proxy bool
}

// Conflicts is a list of them, numbered from 1. A run has millions, so they are packed.
type Conflicts struct {
	packed List[packedConflict]
	// bulky has those that do not fit.
	bulky List[Conflict]
}

type packedConflict struct {
	earlier, later Time
	// detail is Copy above a bit for each flag or, below 0, a number in Conflicts.bulky.
	detail int32
}

const (
	storedBit = 1 << iota
	orderOnlyBit
	proxyBit
	conflictBits = iota
)

// Last returns the number of the last, or zero.
func (l *Conflicts) Last() int32 { return l.packed.Last() }

// IsAt reports whether there is a conflict with a number, and its later access is at a time.
func (l *Conflicts) IsAt(number int32, later Time) bool {
	return number <= l.Last() && l.packed.At(number).later == later
}

// At returns a conflict.
func (l *Conflicts) At(number int32) Conflict {
	c := l.packed.At(number)
	if c.detail < 0 {
		return *l.bulky.At(-c.detail)
	}
	return Conflict{
		Earlier: c.earlier, Later: c.later, Copy: c.detail >> conflictBits,
		Stored: c.detail&storedBit != 0, OrderOnly: c.detail&orderOnlyBit != 0, Proxy: c.detail&proxyBit != 0,
	}
}

func (l *Conflicts) add(c Conflict) {
	detail := c.Copy<<conflictBits | bitIf(c.Stored, storedBit) | bitIf(c.OrderOnly, orderOnlyBit) | bitIf(c.Proxy, proxyBit)
	if c.Sent != 0 || detail>>conflictBits != c.Copy {
		detail = -l.bulky.add(c)
	}
	l.packed.add(packedConflict{c.Earlier, c.Later, detail})
}

func bitIf(holds bool, bit int32) int32 {
	if holds {
		return bit
	}
	return 0
}
