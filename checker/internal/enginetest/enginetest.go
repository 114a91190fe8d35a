// Package enginetest runs engines on specs, for tests.
package enginetest

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

// The conformance suites, from an engine's folder: the project's own, and the whole one beside the checkout.
const (
	OwnSuite   = "../../../testdata/conformance"
	WholeSuite = "../../../../shared/conformance"
)

// Case is one case of a spec.
type Case struct {
	Protocol *protocol.Protocol
	Expect   []protocol.Verdict
	Goal     engine.Goal
}

// EachCase runs a subtest for every case of every spec under dir. It skips the test if there is no such folder.
func EachCase(t *testing.T, dir string, test func(*testing.T, Case)) {
	t.Helper()
	if _, err := os.Stat(dir); err != nil {
		t.Skipf("the suite is not beside the checkout: %v", err)
	}
	err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".star" {
			return err
		}
		spec, err := star.Load(path, star.Options{})
		if err != nil {
			return err
		}
		for _, c := range spec.Cases() {
			t.Run(strings.TrimSuffix(filepath.Base(path), ".star")+"/"+c.Name, func(t *testing.T) {
				p, err := spec.Compile(c.Name, nil)
				if err != nil {
					t.Fatal(err)
				}
				kinds := slices.DeleteFunc(slices.Clone(c.Expect), func(v protocol.Verdict) bool { return !v.IsViolation() })
				test(t, Case{p, c.Expect, engine.Goal{Kinds: kinds, Match: c.Match}})
			})
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// Failer is what testing.T and rapid.T have in common.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Compile compiles the default case of a spec's text.
func Compile(t Failer, source string) *protocol.Protocol {
	t.Helper()
	const path = "spec.star"
	compiled := strings.HasPrefix(source, AsCompiled)
	if compiled {
		source = compiledCalls + source
	}
	spec, err := star.Load(path, star.Options{Overlay: map[string]string{path: source}})
	if err != nil {
		t.Fatalf("%v", err)
	}
	p, err := spec.Compile(spec.Cases()[0].Name, nil)
	if err != nil {
		t.Fatalf("%v", err)
	}
	if compiled {
		unmask(p)
	}
	return p
}

// Run runs an engine on a fresh program, and fails unless a violation's schedule replays to it.
func Run(t Failer, run engine.Func, p *protocol.Protocol, request engine.Request) engine.Outcome {
	t.Helper()
	program, err := machine.New(p)
	if err != nil {
		t.Fatalf("%v", err)
	}
	request.Program, request.Workers, request.Progress = program, max(1, request.Workers), func(int64) {}
	outcome := run(context.Background(), request)
	if outcome.Verdict.IsViolation() {
		if _, v, err := model.Replay(program, outcome.Schedule, nil); err != nil || v.Verdict != outcome.Verdict {
			t.Fatalf("the schedule of a %s replays to %+v, %v", outcome.Verdict, v, err)
		}
	}
	return outcome
}
