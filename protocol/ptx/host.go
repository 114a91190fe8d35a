package ptx

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
)

// This file does for Go machines what the spec language does in its own operations: it checks their launches, wraps
// their values to the tensors' types, and keeps them from acting on an opaque one.

type hostBody struct {
	protocol.Body
	harness *harness.Harness
}

func (b hostBody) Start(self protocol.Self) protocol.State {
	return hostState{b.Body.Start(self), b.harness}
}

type hostState struct {
	protocol.State
	harness *harness.Harness
}

func (s hostState) Op() protocol.Op {
	op := s.State.Op()
	if err := s.complete(&op); err != nil {
		return stopped{protocol.Misuse, fmt.Sprintf("%s: %v", op.Kind, err), nil}.Op()
	}
	return op
}

func (s hostState) complete(op *protocol.Op) error {
	if op.Launch != nil && op.Launch.Body != nil {
		launch := *op.Launch
		op.Launch = &launch
		call, isCompiled := launch.Body.(Call)
		if !isCompiled || call.kernel == nil || op.Kind != ops.Launch {
			launch.Body = hostBody{launch.Body, s.harness}
			return nil
		}
		var err error
		launch, err = call.complete(launch)
		return err
	}
	target, isTensor := s.harness.Heap.ViewOf(op.Target.Array)
	signal, signalsTensor := s.harness.Heap.ViewOf(op.Signal.Array)
	var err error
	for _, operand := range op.Kind.Row().Operands {
		switch role := operand.Role; {
		case err != nil:
		case role == ops.Target:
			err = s.harness.CheckOperand(operand, op.Target)
		case role == ops.SignalCell:
			err = s.harness.CheckOperand(operand, op.Signal)
		case isTensor && (role == ops.CellValue || role == ops.Filling || role == ops.Data):
			op.Value, op.Values = target.As.Wrap(op.Value), wrapped(target.As, op.Values)
		case isTensor && role == ops.Expected:
			op.Second = target.As.Wrap(op.Second)
		case signalsTensor && role == ops.SignalValue:
			op.Second = signal.As.Wrap(op.Second)
		}
	}
	return err
}

// Next goes on from an opaque result only if it is a truth that makes no difference, since both can be tried.
func (s hostState) Next(result protocol.Result) protocol.State {
	if result.Value != protocol.Opaque && !slices.Contains(result.Values, protocol.Opaque) {
		return hostState{s.State.Next(result), s.harness}
	}
	op := s.State.Op()
	if _, isTensor := s.harness.Heap.ViewOf(op.Target.Array); !isTensor {
		return hostState{s.State.Next(result), s.harness}
	}
	if op.Kind.Row().Result == ops.Truth {
		if next := s.State.Next(protocol.Result{}); next == s.State.Next(protocol.Result{Value: 1}) {
			return hostState{next, s.harness}
		}
	}
	return stopped{protocol.Unknown, fmt.Sprintf("%s: its result is opaque, and Go code cannot be run for every value (X6)", op.Kind), s.State}
}

// stopped is a thread that has failed, at the place of a state if it has one.
type stopped struct {
	verdict protocol.Verdict
	message string
	at      protocol.State
}

func (s stopped) Op() protocol.Op {
	return protocol.Op{Kind: ops.Fail, Failure: &protocol.Failure{Verdict: s.verdict, Message: s.message}}
}

func (s stopped) Next(protocol.Result) protocol.State { return s }

func (s stopped) Stack() []protocol.Frame {
	if s.at == nil {
		return nil
	}
	return s.at.Stack()
}
