package examples

import (
	"encoding/json"
	"maps"
	"testing"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/checker/checkertest"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

func TestMachinesAgreeWithTheirSpecs(t *testing.T) {
	compareTwins(t, "ordering/flag_after_put.star", FlagAfterPut)
	compareTwins(t, "signals/signal_pairing.star", SignalPairing)
	compareTwins(t, "reuse/stale_data_as_flag.star", StaleDataAsFlag)
	compareTwins(t, "addressing/overlapping_qp_slices.star", OverlappingQPSlices)
	compareTwins(t, "kernels/ring_shift.star", RingShift)
}

// compareTwins checks each case of a spec both ways. The verdicts must be the case's, and the violations the same.
func compareTwins[P any](t *testing.T, file string, build func(P) *protocol.Protocol) {
	spec, err := star.Load("../specs/"+file, star.Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range spec.Cases() {
		t.Run(file+"/"+c.Name, func(t *testing.T) {
			compiled, err := spec.Compile(c.Name, nil)
			if err != nil {
				t.Fatal(err)
			}
			for _, engine := range []checker.Engine{checker.Auto, checker.Search, checker.Naive} {
				options := checker.Options{Engine: engine, Expect: c.Expect, Match: c.Match}
				want := checkertest.Check(t, compiled, options)
				got := checkertest.Check(t, build(paramsOf[P](t, spec, c)), options)
				if got.Engine != want.Engine {
					t.Errorf("the machines took %s, and the spec %s", got.Engine, want.Engine)
				}
				if want.Trace != nil && got.Trace.Message != want.Trace.Message {
					t.Errorf("with %s, the machines give\n%s\nand the spec\n%s", engine, got.Trace, want.Trace)
				}
			}
		})
	}
}

func paramsOf[P any](t *testing.T, spec *star.Spec, c star.Case) (params P) {
	values := star.Params{}
	for _, param := range spec.Params() {
		values[param.Name] = param.Default
	}
	maps.Copy(values, c.Params)
	text, err := json.Marshal(values)
	if err == nil {
		err = json.Unmarshal(text, &params)
	}
	if err != nil {
		t.Fatal(err)
	}
	return params
}
