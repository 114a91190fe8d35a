package code

// Mask has a bit for each of a frame's first MaskWidth registers.
type Mask uint64

// MaskWidth leaves a Mask's last bit to stand for the frame's return.
const MaskWidth = 63

// Has reports whether a register is in the mask.
func (m Mask) Has(r Operand) bool { return r < MaskWidth && m>>r&1 != 0 }

// With returns the mask with those of the operands that it can hold.
func (m Mask) With(operands ...Operand) Mask {
	for _, r := range operands {
		if r >= 0 && r < MaskWidth {
			m |= 1 << r
		}
	}
	return m
}

// Idleness returns, for each of f's Calls, the registers that the frame neither reads nor writes from that call's return until
// its next stop. There are none if it may return first. Branches and stops have an entry for each instruction.
func Idleness(f *Function, branches []Branch, stops []bool) (idle []Mask, alwaysStops bool) {
	used := make([]Mask, len(f.Code))
	for changed := true; changed; {
		changed = false
		for pc := len(f.Code) - 1; pc >= 0; pc-- {
			in := f.Code[pc]
			var room [8]Operand
			now := Mask(0).With(f.Reads(in, room[:0])...).With(f.Writes(in)...)
			switch {
			case in.Op == Return:
				now = ^Mask(0)
			case in.Op == SetCell:
				now = now.With(in.A) | used[pc+1]
			case !stops[pc] && in.Op != Jump && in.Op != Loop && branches[pc] != Always:
				now |= used[pc+1]
			}
			if in.Jumps() && branches[pc] != Never {
				now |= used[in.C]
			}
			changed, used[pc] = changed || now != used[pc], now
		}
	}
	idle = make([]Mask, len(f.Calls))
	for pc, in := range f.Code {
		if in.Op == Call {
			idle[in.C] = ^used[pc+1].With(in.A)
		}
	}
	return idle, used[0]>>MaskWidth == 0
}
