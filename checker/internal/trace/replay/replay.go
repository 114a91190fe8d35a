// Package replay runs a saved trace again, to see whether its violation is still there.
package replay

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
	"github.com/fencepost/fencepost/checker/internal/trace/explain"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/checker/internal/trace/recording"
	"github.com/fencepost/fencepost/checker/internal/trace/schedule"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

// StaleDraftError says that the steps need another draft of the protocol, with one more revision.
type StaleDraftError struct{ Revision string }

func (*StaleDraftError) Error() string {
	return "the kernels no longer run as they did when the trace was saved"
}

// Run takes a trace's steps in a protocol, whose files and lines may have changed, and returns the trace as it is now.
// The error is a *Difference if they no longer lead to the violation.
func Run(ctx context.Context, saved *counterexamples.Trace, p *protocol.Protocol) (*counterexamples.Trace, error) {
	script, err := scriptOf(saved)
	if err != nil {
		return nil, fmt.Errorf("the trace is damaged: %w", err)
	}
	program, err := machine.New(p)
	if err != nil {
		return nil, err
	}
	if saved.Compiled {
		script = script.restore(program)
	}
	run, err := minimize.Follow(program, script.steps)
	if err == nil && run.Violation.Verdict == "" {
		if node := run.Events[len(run.Events)-1].Node; node != nil && node.Op.Failure != nil && node.Op.Failure.Revision != "" {
			return nil, &StaleDraftError{node.Op.Failure.Revision}
		}
		return nil, errors.New(run.Violation.Message) // the Go code is at fault
	}
	if err != nil || len(run.Events) < len(script.steps) || !sameViolation(saved, run) {
		return nil, comparison{saved, script, run, cohorts.In(run.State)}.difference()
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
	add := func(where counterexamples.Location) {
		for _, at := range where.Stack() {
			sources[at.File] = saved.Sources[at.File]
		}
	}
	for _, step := range saved.Steps {
		add(step.Location)
	}
	for _, note := range saved.Explanation {
		add(note.At)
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
func sameViolation(saved *counterexamples.Trace, run *minimize.Run) bool {
	verdict := run.Violation.Verdict
	return verdict == saved.Verdict && (verdict != protocol.Assertion && verdict != protocol.Misuse || explain.Message(run) == saved.Message)
}

// script is all the steps of a trace's run.
type script struct {
	steps []model.Step
	// shown has those that each of the trace's steps stands for, and stuck the agents of the steps after them.
	shown []explain.Range
	stuck []model.Agent
}

func scriptOf(saved *counterexamples.Trace) (s script, err error) {
	if len(saved.Steps) == 0 {
		return s, errors.New("it has no steps")
	}
	for i := range saved.Steps {
		step := &saved.Steps[i]
		if s.steps, err = schedule.Parse(step.Before, s.steps); err != nil {
			return s, fmt.Errorf("before step %d: %w", i+1, err)
		}
		from := len(s.steps)
		if s.steps, err = appendOwn(s.steps, step); err != nil {
			return s, fmt.Errorf("step %d: %w", i+1, err)
		}
		switch {
		case step.Mark == counterexamples.Stuck:
			s.steps, s.stuck = s.steps[:from], append(s.stuck, s.steps[from].Agent)
		case s.stuck != nil:
			return s, fmt.Errorf("step %d follows the end of a hang", i+1)
		default:
			s.shown = append(s.shown, explain.Range{From: from, To: len(s.steps)})
		}
	}
	return s, nil
}

// appendOwn appends the steps that one of a trace stands for, of which there is at least one.
func appendOwn(steps []model.Step, step *counterexamples.Step) ([]model.Step, error) {
	if all, err := schedule.Parse(step.Taken, steps); err != nil || len(all) > len(steps) {
		return all, err
	}
	agent, err := model.ParseAgent(step.Agent)
	if err == nil && (step.Choice < 0 || step.Choice > math.MaxInt32) {
		err = fmt.Errorf("there is no choice %d", step.Choice)
	}
	return append(steps, model.Step{Agent: agent, Choice: int32(step.Choice)}), err
}
