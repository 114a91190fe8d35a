// Package engine is what the engines have in common: a request, an outcome and a budget.
package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
)

// Func is an engine. When ctx ends, for time, memory or an interrupt, it returns Stopped soon after.
type Func func(ctx context.Context, request Request) Outcome

// Request is one check.
type Request struct {
	// Program is fresh: no other engine has used it.
	Program *machine.Program
	Goal    Goal
	Workers int // at least 1
	Seed    uint64
	// MaxStates bounds the states that an engine stores, or the steps that it takes if it stores none. 0 is no bound.
	MaxStates int64
	// MaxMemory is the heap size at which ctx ends, so that an engine can stop before one large allocation.
	MaxMemory int64
	// Progress is never nil. It takes the number of states so far, and is cheap enough to call every thousand or so.
	Progress func(states int64)
	// Gauge takes the engine's phase and effort. It may be nil.
	Gauge *Gauge
	// Stats, if not nil, adds to a named counter of what the engine's heuristics did.
	Stats func(name string, n int64)
}

// Recorded is Progress for an engine whose states are the events of a run.
func (r *Request) Recorded(events int64) {
	r.Progress(events)
	r.Gauge.Reach(events)
}

// Count adds to a counter, if anyone asked for them. Only the engine's own goroutine may call it.
func (r *Request) Count(name string, n int) {
	if r.Stats != nil {
		r.Stats(name, int64(n))
	}
}

// Goal is the violation that a case expects. With no Kinds, any violation will do.
type Goal struct {
	Kinds []protocol.Verdict
	Match string
}

// Wants reports whether a violation settles the check. An engine goes on past the others.
func (g Goal) Wants(v *model.Violation) bool {
	if len(g.Kinds) == 0 {
		return v.Verdict.IsViolation()
	}
	return slices.Contains(g.Kinds, v.Verdict) && strings.Contains(v.Message, g.Match)
}

// Outcome is what an engine found.
type Outcome struct {
	// Verdict is the wanted violation, else the first other one met, else OK or Unknown. It is empty where the
	// protocol's own code is at fault; Schedule then leads there.
	Verdict protocol.Verdict
	// Schedule leads to the violation, as model.Replay takes it.
	Schedule []model.Step
	// Reason says what kept the engine from deciding. Beside a violation that is not the wanted one, it means that
	// the wanted one has not been ruled out.
	Reason string
	// GaveUp says where and why a thread could not go on, if one could not, whatever else stopped the engine.
	GaveUp string
	// Parting is a revision that takes a thread out of its bundle, where a proof has failed for want of that.
	Parting string
	// Runs counts random runs.
	States, Runs int64
}

// Undecided is an outcome of Unknown.
func Undecided(states int64, reason string) Outcome {
	return Outcome{Verdict: protocol.Unknown, Reason: reason, States: states}
}

// Stopped is the outcome once ctx has ended.
func Stopped(ctx context.Context, states int64) Outcome {
	return Undecided(states, context.Cause(ctx).Error())
}

// TooManyStates is the reason for stopping at Request.MaxStates.
func TooManyStates(limit int64) string {
	return fmt.Sprintf("reached the limit of %d states: raise --max-states, or check smaller params", limit)
}

// At prefixes a message with the place in the spec that it is about, if that is known.
func At(site protocol.Frame, message string) string {
	if site.File == "" {
		return message
	}
	return fmt.Sprintf("%s:%d: %s", site.File, site.Line, message)
}

// TooMuchMemory is the reason for stopping at Request.MaxMemory.
func TooMuchMemory(limit int64) string {
	return fmt.Sprintf("reached the memory limit of %d MiB: raise --max-memory, check smaller params, or hunt with --engine sample",
		limit>>20)
}
