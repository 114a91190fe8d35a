// Package checkertest checks protocols from go test: once, over drawn params, under the fuzzer, or by saved traces.
// Only tests should import it, since rapid registers flags.
package checkertest

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

// TB is the part of a *testing.T that a *rapid.T has too.
type TB interface {
	Context() context.Context
	Fatalf(format string, args ...any)
	Helper()
}

// Check checks a protocol. Unless the verdict is as expected, it fails the test with the minimized trace.
func Check(t TB, p *protocol.Protocol, options checker.Options) checker.Result {
	t.Helper()
	result, err := checker.Check(t.Context(), p, options)
	if err != nil {
		t.Fatalf("%v", err)
	} else if !result.Passed {
		t.Fatalf("%s", describe(result, options))
	}
	return result
}

// CheckSpecs checks every case of the specs in a folder or a file, each as a subtest named FILE/CASE.
// A case's own expectation and hunt replace those of the options, and the shorter of the two timeouts applies.
func CheckSpecs(t *testing.T, path string, options checker.Options) {
	t.Helper()
	specs, problems := star.LoadAll(t.Context(), []string{path}, star.Options{})
	failOn(t, problems)
	for _, spec := range specs {
		for _, c := range spec.Cases() {
			t.Run(nameWithin(path, spec.Path())+"/"+c.Name, func(t *testing.T) {
				t.Helper()
				p, err := spec.Compile(c.Name, nil)
				if err != nil {
					t.Fatal(err)
				}
				own := options
				own.Expect, own.Match = c.Expect, c.Match
				own.Hunt, own.Timeout = cmp.Or(c.Hunt, own.Hunt), c.TimeoutWithin(own.Timeout)
				if result := Check(t, p, own); result.Hunted {
					t.Log(result.Reason)
				}
			})
		}
	}
}

func failOn(t *testing.T, problems []error) {
	t.Helper()
	for _, problem := range problems {
		t.Error(problem)
	}
}

func nameWithin(dir, file string) string {
	name, err := filepath.Rel(dir, file)
	if err != nil || name == "." {
		return filepath.Base(file)
	}
	return filepath.ToSlash(name)
}

// describe says why a result fails the test. It leaves out what varies between runs, which would stop rapid shrinking.
func describe(result checker.Result, options checker.Options) string {
	expected := "ok"
	if len(options.Expect) > 0 {
		expected = fmt.Sprint(options.Expect)
	}
	text := fmt.Sprintf("the verdict is %s, expected %s", result.Verdict, expected)
	if options.Match != "" {
		text += fmt.Sprintf(" matching %q", options.Match)
	}
	if result.Reason != "" {
		text += ": " + result.Reason
	}
	if result.Trace != nil {
		text += "\n" + result.Trace.String()
	}
	return text
}
