package record_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/protocol"
)

func compile(t *testing.T, body string) *machine.Program {
	t.Helper()
	program, err := machine.New(enginetest.Compile(t, "world(pes = 2)\ndata, x = buffer('data', 4), flags('x')\ndef main():"+body))
	if err != nil {
		t.Fatal(err)
	}
	return program
}

const handoff = `
    if my_pe() == 0:
        put(data[0:2], 7, pe = 1)
        put(x, 1, pe = 1)
    else:
        wait_until(x, EQ, 1)
        write(data[3], 1)
        check(read(data[1]) == 7)
`

func TestConflictsAreTheAccessesThatOverlap(t *testing.T) {
	run := record.Record(t.Context(), compile(t, handoff), record.Plan{})
	if !run.Finished || run.Conflicts.Last() != 1 {
		t.Fatalf("finished is %t, with %d conflicts", run.Finished, run.Conflicts.Last())
	}
	c := run.Conflicts.At(1)
	if earlier, later := run.StateAt(c.Earlier).Site().Line, run.StateAt(c.Later).Site().Line; earlier != 5 || later != 10 || run.TransferAt(c.Earlier) == nil {
		t.Errorf("the conflict is of lines %d and %d, want the landing of 5 and the read at 10", earlier, later)
	}
}

func TestHoldingATransferSteersTheRunToItsViolation(t *testing.T) {
	program := compile(t, handoff)
	plain := record.Record(t.Context(), program, record.Plan{})
	steered := record.Record(t.Context(), program, record.Plan{Hold: new(plain.Landmark(plain.Conflicts.At(1).Earlier))})
	if plain.Failure != 0 || steered.Failure == 0 {
		t.Fatalf("the failures are at events %d and %d, want one in the steered run alone", plain.Failure, steered.Failure)
	}
	if _, v, err := model.Replay(program, steered.Schedule(steered.Failure), nil); err != nil || v.Verdict != protocol.Assertion {
		t.Errorf("on the model its schedule gives %+v, %v", v, err)
	}
}

func TestAddsAreGroupedByTheSetBeforeThem(t *testing.T) {
	run := record.Record(t.Context(), compile(t, `
    atomic_add(x.on(0), 2)
    sync_all()
    if my_pe() == 0:
        atomic_store(x, 10)
        atomic_add(x, 1)
        atomic_add(x, -3)
`), record.Plan{})
	var got []string
	for _, set := range run.Writes[0].Cell.Sets {
		g := set.AddGroup
		got = append(got, fmt.Sprintf("%d: %d adds in %d chains, mass %d, falls %t", set.Value, len(g.Adds), len(g.Chains), g.Adds[len(g.Adds)-1].Total, g.Falls))
	}
	if want := []string{"0: 2 adds in 2 chains, mass 4, falls false", "10: 2 adds in 2 chains, mass 4, falls true"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRunThatCannotStandForAllIsRefused(t *testing.T) {
	for body, want := range map[string]string{
		"while atomic_load(x) == 0: fence()": "does more than load",
		"atomic_add(x, 2 + atomic_or(x, 1))": "also updated with atomic_or",

		"spawn(lambda: join(spawn(lambda: wait_until(x, EQ, 9), daemon = True)), daemon = True)": record.StrandedDaemon,
	} {
		if r := record.Record(t.Context(), compile(t, "\n    "+body+"\n"), record.Plan{}).Refusal; r == nil || !strings.Contains(r.Reason, want) {
			t.Errorf("%s: the refusal is %+v, want %q", body, r, want)
		}
	}
}

func TestRunSaysWhyItDidNotFinish(t *testing.T) {
	stuck := record.Record(t.Context(), compile(t, "\n    fence()\n    wait_until(x, EQ, 1)\n"), record.Plan{})
	if stuck.Finished || !stuck.Stuck || stuck.Blocked.Site().Line != 5 {
		t.Errorf("a wait that nobody ends gives %+v", stuck)
	}
	long := record.Record(t.Context(), compile(t, "\n    for i in range(100): write(data, i)\n"), record.Plan{MaxEvents: 10})
	if long.Finished || !long.Stopped {
		t.Errorf("a run past its limit gives %+v", long)
	}
}
