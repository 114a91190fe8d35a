package record_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/fencepost/fencepost/checker/internal/enginetest"
	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/prove/record"
	"github.com/fencepost/fencepost/internal/ops"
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
	for _, set := range run.Writes.At(0).Cell.Sets {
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

// busy has more threads than share a window, and every kind of result that an event can hold.
const busy = `
    def kernel():
        i = 40 * block_id() + thread_id()
        write(wide[4 * i:4 * i + 4], [i, i, 7 if i % 2 else i, i])
        block_sync()
        next = 4 * (40 * block_id() + (thread_id() + 1) % 40)
        seen = read_all(wide[next:next + 4])
        if thread_id() == 0:
            atomic_add(x, 1, RELEASE)
            wait_until(x, GE, 2)
        memory_fence(ACQ_REL)
        atomic_store(own[i], seen[2] + warp_shuffle(i, 0))
        for value in seen:
            write(wide[400 + i], value + read(wide[4 * i]))
    launch(kernel, blocks = 2, threads = 40)
wide, own = buffer('wide', 500), flags('own', 80)
`

func TestRunDoesNotDependOnTheWorkers(t *testing.T) {
	one := record.Record(t.Context(), compile(t, busy), record.Plan{})
	many := record.Record(t.Context(), compile(t, busy), record.Plan{Workers: 4})
	if !one.Finished || !slices.Equal(one.Schedule(), many.Schedule()) || one.Conflicts.Last() != many.Conflicts.Last() {
		t.Errorf("one worker makes %d events, and four make %d", one.Events.Last(), many.Events.Last())
	}
}

func TestStatesThatAreNotKeptAreThoseOfTheModel(t *testing.T) {
	program := compile(t, busy)
	run, state := record.Record(t.Context(), program, record.Plan{}), model.New(program)
	var stood []*machine.Node
	for _, step := range run.Schedule() {
		move, enabled := state.Resolve(step)
		if !enabled {
			t.Fatalf("the model cannot take a step of %s", step.Agent)
		}
		if step.Agent.Kind == model.ThreadAgent {
			stood = append(stood, state.NodeOf(move))
		}
		state.Take(move, nil)
	}
	var times []record.Time
	for time := record.Time(1); time <= run.Events.Last(); time++ {
		if e := run.Events.At(time); (e.Kind == record.Operation || e.Kind == record.Load) && e.Family != ops.Exit {
			times = append(times, time)
		}
	}
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(stood)) {
		if op := run.OpAt(times[i]); run.StateAt(times[i]) != stood[i].Thread || !op.Equal(&stood[i].Op) {
			t.Fatalf("event %d is at line %d, and on the model at line %d", times[i], run.StateAt(times[i]).Site().Line, stood[i].Site().Line)
		}
	}
}
