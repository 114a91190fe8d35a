package machine

import (
	"cmp"
	"math"
	"strconv"

	"github.com/fencepost/fencepost/protocol"
)

// Width is the integer type of a cell. A value is an int64 in any case, so the upper half of an unsigned 64-bit word's
// values are negative.
type Width struct {
	unusedBits uint8
	unsigned   bool
	opaque     bool // the array HoldsOpaque
}

// WidthOf returns the type of an array's cells.
func WidthOf(array *protocol.Array) Width {
	if !array.Flags || array.Bits == 0 {
		return Width{opaque: array.HoldsOpaque}
	}
	return Width{uint8(64 - array.Bits), !array.Signed, array.HoldsOpaque}
}

// IsOpaque reports whether a value stands for one that is not known (X6).
func (w Width) IsOpaque(value int64) bool { return w.opaque && value == protocol.Opaque }

// Sum adds two values, and wraps the result.
func (w Width) Sum(a, b int64) int64 {
	if w.IsOpaque(a) || w.IsOpaque(b) {
		return protocol.Opaque
	}
	return w.Wrap(a + b)
}

// Wrap reduces a value to the width.
func (w Width) Wrap(value int64) int64 {
	if w.IsOpaque(value) {
		return value
	}
	if w.unsigned {
		return int64(uint64(value) << w.unusedBits >> w.unusedBits)
	}
	return w.Offset(value)
}

// Offset returns the number nearest to zero that has the same effect as value when it is added to a cell.
func (w Width) Offset(value int64) int64 { return value << w.unusedBits >> w.unusedBits }

// Less orders two values.
func (w Width) Less(a, b int64) bool {
	if w.unsigned {
		return uint64(a) < uint64(b)
	}
	return a < b
}

// order is Less as a function that needs no closure.
func (w Width) order() func(a, b int64) bool {
	if w.unsigned {
		return func(a, b int64) bool { return uint64(a) < uint64(b) }
	}
	return cmp.Less[int64]
}

// lowest returns the value that comes first.
func (w Width) lowest() int64 {
	if w.unsigned {
		return 0
	}
	return math.MinInt64 >> w.unusedBits
}

// endOfRun returns the largest value up to which the values neither wrap nor change their order.
func (w Width) endOfRun(from int64) int64 {
	if w.opaque {
		return w.endBeforeOpaque(from)
	}
	if w.unsigned && (w.unusedBits > 0 || from < 0) {
		return w.Wrap(-1)
	}
	return math.MaxInt64 >> w.unusedBits
}

// endBeforeOpaque is endOfRun where the opaque value is a run of its own.
func (w Width) endBeforeOpaque(from int64) int64 {
	w.opaque = false
	switch {
	case from == protocol.Opaque:
		return from
	case from < protocol.Opaque:
		return min(w.endOfRun(from), protocol.Opaque-1)
	}
	return w.endOfRun(from)
}

// Format prints a value.
func (w Width) Format(value int64) string {
	if w.IsOpaque(value) {
		return "ANY"
	}
	if w.unsigned {
		return strconv.FormatUint(uint64(value), 10)
	}
	return strconv.FormatInt(value, 10)
}
