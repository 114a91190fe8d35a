package checker

import (
	"context"
	"testing"
	"time"

	"github.com/fencepost/fencepost/checker/internal/engine"
	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/protocol"
)

func TestWhoseViolationAutoReports(t *testing.T) {
	const racy = "data = buffer('data')\ndef main():\n    spawn(lambda: write(data, 1))\n    write(data, 2)\n"
	findsAfter := func(wait time.Duration, effort int64) engine.Func {
		return func(ctx context.Context, request engine.Request) engine.Outcome {
			request.Gauge.Spend(effort)
			select {
			case <-ctx.Done():
				return engine.Stopped(ctx, 0)
			case <-time.After(wait):
				return engine.Outcome{Verdict: protocol.Race}
			}
		}
	}
	const stub Engine = "stub"
	defer delete(engines, stub)
	for name, c := range map[string]struct {
		other engine.Func
		want  Engine
	}{
		"sample's, beside an engine that never reports":   {findsAfter(time.Hour, 0), Sample},
		"sample's, if the other was quick but spent more": {findsAfter(0, 1<<20), Sample},
		"the other's, if that was slow but spent little":  {findsAfter(4*headStart, 100), stub},
	} {
		engines[stub] = c.other
		r := newRun(enginetest.Compile(t, racy), engine.Goal{}, Options{})
		if outcome, by := r.beside(t.Context(), stub, r.startSampler(t.Context())); by != c.want || outcome.Verdict != protocol.Race {
			t.Errorf("want %s; got %s from %s", name, outcome.Verdict, by)
		}
	}
}
