// Package script turns straight-line Go code that makes a few operations into a paused thread. The code is run again
// from its start at each step, and is given the results of the operations that it has already made.
package script

import (
	"encoding/binary"
	"fmt"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Past holds the results that a script has had so far. It is comparable, so it can be part of a State.
type Past string

// Script is one run of the code. Once Do has returned false, the code should return; whatever else it asks for is ignored.
type Script struct {
	past Past
	// replayed is how much of the past this run has used.
	replayed int
	pending  protocol.Op
	paused   bool
}

// New starts a run.
func New(past Past) Script { return Script{past: past} }

// Do returns an operation's result if it has been made. Otherwise it is the one that the script pauses at.
func (s *Script) Do(op protocol.Op) (result protocol.Result, done bool) {
	if s.paused {
		return result, false
	}
	if before := s.replayed; before == len(s.past) || s.number() != mark(&op) {
		s.pending, s.paused, s.replayed = op, true, before
		return result, false
	}
	result.Value = s.number()
	if count := s.number(); count >= 0 {
		result.Values = make([]int64, count)
		for i := range result.Values {
			result.Values[i] = s.number()
		}
	}
	return result, true
}

func (s *Script) number() int64 {
	s.replayed += 8
	return int64(binary.LittleEndian.Uint64([]byte(s.past[s.replayed-8 : s.replayed])))
}

// mark tells an operation from the one that the code asked for at that point before. They differ only in a rehearsal,
// where memory can be laid out anew between two steps.
func mark(op *protocol.Op) int64 { return op.Target.Start<<32 ^ op.Target.Len<<8 ^ int64(op.Kind) }

// Fail pauses at a failure.
func (s *Script) Fail(verdict protocol.Verdict, format string, args ...any) {
	s.Stop(&protocol.Failure{Verdict: verdict, Message: fmt.Sprintf(format, args...)})
}

// Stop is Fail for a failure that is ready made. With nil it does nothing. It reports whether the script is paused.
func (s *Script) Stop(failure *protocol.Failure) bool {
	if failure != nil && !s.paused {
		s.pending, s.paused = protocol.Op{Kind: ops.Fail, Failure: failure}, true
	}
	return s.paused
}

// Paused reports whether the code has asked for an operation that has not been made.
func (s *Script) Paused() bool { return s.paused }

// Pending returns the operation that the script is paused at.
func (s *Script) Pending() protocol.Op { return s.pending }

// After returns the past once the pending operation has given a result.
func (s *Script) After(result protocol.Result) Past {
	count := int64(len(result.Values))
	if result.Values == nil {
		count = -1
	}
	past := append(make([]byte, 0, s.replayed+8*(3+len(result.Values))), s.past[:s.replayed]...)
	for _, n := range [...]int64{mark(&s.pending), result.Value, count} {
		past = binary.LittleEndian.AppendUint64(past, uint64(n))
	}
	for _, n := range result.Values {
		past = binary.LittleEndian.AppendUint64(past, uint64(n))
	}
	return Past(past)
}
