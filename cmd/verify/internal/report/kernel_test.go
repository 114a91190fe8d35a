package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

func linesOfResult(result sarifResult) string {
	var lines []string
	for _, l := range append(result.Locations, result.Related...) {
		lines = append(lines, fmt.Sprintf("%s:%d", l.Physical.Artifact.URI, l.Physical.Region.Line))
	}
	return strings.Join(lines, " ")
}

func TestAKernelsFindingHasItsWholeStack(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	at := counterexamples.Location{
		File: "ring.cu", Line: 38,
		Callee: &counterexamples.Location{File: "sync.cuh", Line: 19}, Caller: &counterexamples.Location{File: "ring.cu", Line: 71},
	}
	trace := &counterexamples.Trace{Verdict: protocol.Race, Explanation: []counterexamples.Note{{Text: "It does not release.", At: at}}}
	r := &suite.Results{Cases: []suite.Entry{{File: "ring.star", Verdict: protocol.Race, Counterexample: trace}}}

	result := sarifOf(t, r, root).Results[0]
	if got := linesOfResult(result); got != "ring.cu:38 ring.cu:71 sync.cuh:19" || !strings.Contains(result.Message.Text, "[line 19 of sync.cuh](2)") {
		t.Errorf("the lines are %s, and the message is %q", got, result.Message.Text)
	}
	var out strings.Builder
	if err := Annotations(&out, r, root); err != nil {
		t.Fatal(err)
	}
	if want := "file=ring.cu,line=38,title=race::It does not release. (sync.cuh:19, from ring.cu:38, from ring.cu:71)"; !strings.Contains(out.String(), want) {
		t.Errorf("the annotations lack %q:\n%s", want, &out)
	}
}

func TestAnUnknownPointsAtTheKernelsLine(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	for reason, want := range map[string]string{
		"ring.cu:9: the instruction sust is not modelled (X12)":      "ring.cu:9 ring.star:5",
		"reached the time limit (ring.cu:9: no proof: it may stall)": "ring.star:5",
	} {
		r := &suite.Results{Cases: []suite.Entry{{File: "ring.star", Line: 5, Verdict: protocol.Unknown, Reason: reason}}}
		if got := linesOfResult(sarifOf(t, r, root).Results[0]); got != want {
			t.Errorf("%q is at %s, want %s", reason, got, want)
		}
	}
}
