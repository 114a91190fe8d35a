package checkertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/internal/shell"
	"github.com/fencepost/fencepost/protocol"
)

// Subject is a protocol with params: either Go machines or a spec. P is a struct with an exported field for each param,
// which is named by its json tag, or else by the field's name in lower case.
type Subject[P any] struct {
	// Build makes the protocol of Go machines. Name identifies it in saved traces.
	Name  string
	Build func(P) *protocol.Protocol
	// Spec is the path of a .star file. Its params are P's, then those of Case (default: the first), then its defaults.
	Spec, Case string

	// Options applies to each draw. A case's own expectation, hunt and timeout do not.
	Options checker.Options
	// Only, if set, narrows the hunt to these violations: a draw passes if it has none of them.
	Only []protocol.Verdict
	// Traces is the folder in which a failure's trace is saved. The default is testdata/counterexamples.
	Traces string
}

// Property checks the protocol for each of many draws of its params. On a failure, rapid shrinks the params, and the
// trace of the smallest is shown and saved.
func (s Subject[P]) Property(t testing.TB, draw func(*rapid.T) P) {
	t.Helper()
	build, err := s.builder()
	if err != nil {
		t.Fatalf("%v", err)
	}
	var smallest *counterexamples.Trace
	t.Cleanup(func() {
		t.Helper()
		if smallest != nil {
			s.save(t, smallest)
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		if f := s.try(t.Context(), build, draw(t), checker.Check); f != nil {
			smallest = f.trace
			headline, details, _ := strings.Cut(f.message, "\n")
			t.Log(details) // rapid prints a failure's own message twice
			t.Fatal(headline)
		}
	})
}

// builder makes the protocol for some params, and says how to make it again.
type builder[P any] func(P) (*protocol.Protocol, counterexamples.Origin, error)

func (s Subject[P]) builder() (builder[P], error) {
	names, err := paramNames[P]()
	switch {
	case err != nil:
		return nil, err
	case (s.Build == nil) == (s.Spec == ""):
		return nil, errors.New("a Subject needs either Build or Spec")
	case len(s.Only) > 0 && len(s.Options.Expect) > 0:
		return nil, errors.New("a Subject cannot have both Only and Options.Expect")
	case slices.ContainsFunc(s.Only, func(v protocol.Verdict) bool { return !v.IsViolation() }):
		return nil, fmt.Errorf("a Subject's Only must list violations, not %v", s.Only)
	case s.Spec != "":
		return specBuilder[P](s.Spec, s.Case, names)
	case s.Name == "":
		return nil, errors.New("a Subject with Build needs a Name")
	}
	return func(params P) (*protocol.Protocol, counterexamples.Origin, error) {
		texts, err := encodeParams(params, names)
		return s.Build(params), counterexamples.Origin{Protocol: s.Name, Params: texts}, err
	}, nil
}

type checkFunc func(context.Context, *protocol.Protocol, checker.Options) (checker.Result, error)

// failure is why a draw fails its test. Only a violation has a trace, and an error has no verdict.
type failure struct {
	verdict protocol.Verdict
	message string
	trace   *counterexamples.Trace
}

// try checks one draw, and returns nil if it passes.
func (s Subject[P]) try(ctx context.Context, build builder[P], params P, check checkFunc) *failure {
	options := s.Options
	if len(s.Only) > 0 {
		options.Expect = s.Only
	}
	var result checker.Result
	p, origin, err := build(params)
	if err == nil {
		result, err = check(ctx, p, options)
	}
	if err != nil {
		return &failure{message: fmt.Sprintf("with %+v: %v", params, err)}
	}
	passed := result.Passed
	if len(s.Only) > 0 {
		passed = result.Hunted || !result.Passed && result.Verdict != protocol.Unknown && result.Reason == ""
	}
	if passed {
		return nil
	}
	if result.Trace != nil {
		origin.Memory = result.Trace.Origin.Memory
		result.Trace.Origin = origin
	}
	return &failure{result.Verdict, fmt.Sprintf("with %+v, %s", params, describe(result, s.Options)), result.Trace}
}

// save stores a trace and tells the user where.
func (s Subject[P]) save(t testing.TB, trace *counterexamples.Trace) {
	t.Helper()
	path, err := trace.Save(cmp.Or(s.Traces, "testdata/counterexamples"))
	if err != nil {
		t.Logf("cannot save the trace: %v", err)
		return
	}
	t.Logf("the trace is saved: verify replay %s", shell.Quote(path))
}
