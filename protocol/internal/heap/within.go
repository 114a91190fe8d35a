package heap

import (
	"github.com/fencepost/fencepost/protocol"
)

// OpaqueLoader is a State whose load may return protocol.Opaque in place of any number, and which then stands for every state
// that a number leads to (X6).
type OpaqueLoader interface{ LoadsOpaque() }

// NextWithin implements protocol.Ranges.
func (t thread) NextWithin(low, high int64) []protocol.State {
	ranges, hasRanges := t.inner.(protocol.Ranges)
	_, loadsOpaque := t.inner.(OpaqueLoader)
	switch {
	case low == high:
		return []protocol.State{t.Next(protocol.Result{Value: low})}
	case loadsOpaque:
		return []protocol.State{t.Next(protocol.Result{Value: protocol.Opaque})}
	case !hasRanges || !t.handsOn(low) || !t.handsOn(high):
		return nil
	}
	ways := ranges.NextWithin(low, high)
	for i, inner := range ways {
		ways[i] = thread{by: t.by, inner: inner}
	}
	return ways
}

// handsOn reports whether a load's value reaches the inner thread as it is. A view only cuts and extends values, so if that
// holds of two, it does of those between.
func (t thread) handsOn(value int64) bool {
	op := t.inner.Op()
	if !t.by.Layout.concerns(&op) {
		return true
	}
	run := t.translation(t.past)
	if run.translate(op); t.past != "" || !run.Paused() || run.Pending().Kind != op.Kind {
		return false
	}
	run = t.translation(run.After(protocol.Result{Value: value}))
	result := run.translate(op)
	return !run.Paused() && !run.again && result.Values == nil && result.Value == value && value>>widestOwnNumber == value>>63
}

// widestOwnNumber is how many bits a cell's value may have for it to be its own number, and not a Table's.
const widestOwnNumber = 56
