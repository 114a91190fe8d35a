// Package replay runs a saved trace again, to see whether its violation is still there.
package replay

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/explain"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/checker/internal/trace/recording"
	"github.com/fencepost/fencepost/checker/internal/trace/schedule"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

// Run takes a trace's steps in a protocol, whose files and lines may have changed, and returns the trace as it is now.
// The error is a *Difference if they no longer lead to the violation.
func Run(ctx context.Context, saved *counterexamples.Trace, p *protocol.Protocol) (*counterexamples.Trace, error) {
	steps, positions, err := scheduleOf(saved)
	if err != nil {
		return nil, fmt.Errorf("the trace is damaged: %w", err)
	}
	program, err := machine.New(p)
	if err != nil {
		return nil, err
	}
	run, err := minimize.Follow(program, steps)
	if err == nil && run.Violation.Verdict == "" { // the Go code is at fault
		return nil, errors.New(run.Violation.Message)
	}
	if err != nil || len(run.Events) < len(steps) || !sameViolation(saved, run.Violation) {
		return nil, comparison{saved, steps, positions, run}.difference()
	}
	if run = minimize.Settle(ctx, run); ctx.Err() != nil {
		return nil, ctx.Err()
	}
	fresh, err := explain.Explain(run)
	if err != nil {
		return nil, err
	}
	memory := fresh.Origin.Memory
	fresh.Origin, fresh.Revisions = saved.Origin, saved.Revisions
	fresh.Origin.Memory = memory
	return fresh, nil
}

// Recorded is Run for a protocol written in Go, against the operations that the trace recorded of it.
func Recorded(ctx context.Context, saved *counterexamples.Trace) (*counterexamples.Trace, error) {
	if saved.Recording == nil {
		return nil, errors.New("the trace names no spec, and records no operations")
	}
	sources := map[string]string{}
	for _, step := range saved.Steps {
		sources[step.File] = saved.Sources[step.File]
	}
	for _, note := range saved.Explanation {
		sources[note.At.File] = saved.Sources[note.At.File]
	}
	p, err := recording.Play(saved.Origin.Protocol, saved.Recording, sources)
	if err != nil {
		return nil, fmt.Errorf("the trace's recording is damaged: %w", err)
	}
	fresh, err := Run(ctx, saved, p)
	if err != nil {
		return nil, err
	}
	fresh.Recording = saved.Recording
	return fresh, nil
}

// sameViolation goes by the message only where nothing else tells two violations at one step apart.
func sameViolation(saved *counterexamples.Trace, v *model.Violation) bool {
	return v.Verdict == saved.Verdict &&
		(v.Verdict != protocol.Assertion && v.Verdict != protocol.Misuse || explain.Message(v) == saved.Message)
}

// scheduleOf returns all the steps of a trace's run, and the position among them of each that is shown and taken.
func scheduleOf(saved *counterexamples.Trace) (steps []model.Step, positions []int, err error) {
	if len(saved.Steps) == 0 {
		return nil, nil, errors.New("it has no steps")
	}
	for i, step := range saved.Steps {
		if steps, err = schedule.Parse(step.Before, steps); err != nil {
			return nil, nil, fmt.Errorf("before step %d: %w", i+1, err)
		}
		agent, err := model.ParseAgent(step.Agent)
		switch {
		case err != nil:
			return nil, nil, fmt.Errorf("step %d: %w", i+1, err)
		case step.Choice < 0 || step.Choice > math.MaxInt32:
			return nil, nil, fmt.Errorf("step %d: there is no choice %d", i+1, step.Choice)
		case step.Mark == counterexamples.Stuck:
		case len(positions) < i:
			return nil, nil, fmt.Errorf("step %d follows the end of a hang", i+1)
		default:
			positions = append(positions, len(steps))
			steps = append(steps, model.Step{Agent: agent, Choice: int32(step.Choice)})
		}
	}
	return steps, positions, nil
}
