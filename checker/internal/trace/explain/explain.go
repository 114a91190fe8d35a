// Package explain turns a run that ends in a violation into a trace: its steps in the spec's own terms, and why they
// are wrong.
package explain

import (
	"context"
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/blame"
	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/checker/internal/trace/recording"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

// Build replays an engine's schedule, minimizes it and explains it. The trace has the same verdict, and a violation
// that wants (which may be nil) accepts. If ctx ends, it is of the best run so far.
func Build(
	ctx context.Context, program *machine.Program, schedule []model.Step, wants func(*model.Violation) bool,
) (*counterexamples.Trace, error) {
	run, err := minimize.Follow(program, schedule)
	if err != nil {
		return nil, fmt.Errorf("the schedule does not replay: %w", err)
	}
	if !run.Violation.Verdict.IsViolation() {
		return nil, fmt.Errorf("the schedule ends in no verdict: %s", run.Violation.Message)
	}
	return Explain(minimize.Shrink(ctx, run, wants))
}

// specBody is the Main of a protocol that can be had again from its source. Any other is Go code.
type specBody interface{ Sources() map[string]string }

// Explain describes a run as it is, but that the threads of a compiled kernel are put in lockstep.
func Explain(run *minimize.Run) (*counterexamples.Trace, error) {
	original, revisions := run.State.Program().Protocol, revisionsOf(run)
	if revisions != nil && !run.IsVast() {
		run = inLockstep(run)
	}
	if _, isSpec := original.Main.(specBody); isSpec {
		trace := newTeller(run).tell()
		trace.Revisions = revisions
		return trace, nil
	}
	// Telling the story over a recorder captures all that telling it again will ask of the code.
	recorder := recording.New(original)
	program, err := machine.New(recorder.Protocol())
	if err != nil {
		return nil, err
	}
	if run, err = minimize.Follow(program, run.Schedule()); err != nil {
		return nil, fmt.Errorf("the protocol is not deterministic: on a second run, %w", err)
	}
	trace := newTeller(run).tell()
	trace.Origin.Protocol, trace.Revisions = original.Name, revisions
	trace.Recording, err = recorder.Encode()
	return trace, err
}

// revisionsOf returns those that make a replay keep the cohorts of a run's compiled kernels apart.
func revisionsOf(run *minimize.Run) (revisions []string) {
	names := cohorts.In(run.State)
	for first := range launchesOf(run) {
		if kernel := names.Kernel(first); kernel != nil {
			revisions = append(revisions, kernel.Revision)
		}
	}
	slices.Sort(revisions)
	return slices.Compact(revisions)
}

// teller writes the trace of one run.
type teller struct {
	*minimize.Run
	trace *counterexamples.Trace
	// blame is nil unless a stronger atomic or fence would rule the run out.
	blame       *blame.Finding
	overtakings []overtaking
	proxyFence  proxyFence
	// numbers gives each event's number among the steps shown, or 0.
	numbers []int32
	// read and wrote hold the values of each event that is shown.
	read, wrote map[int][]model.Stretch
	names       *cohorts.Names
	spots       *spots
	// rowOf gives each event the first of its row, or -1.
	rowOf []int32
	// lastMeetings has the last that each thread has come to, once it is needed.
	lastMeetings map[model.Actor]*machine.Node
	// racers gives the thread to name, of the cohort that makes or issues an access of a race.
	racers map[int]int
	// barUses holds the uses of each mbarrier, in order.
	barUses map[*machine.Mbarrier][]barUse
	// launches gives the event that launched each kernel, which goes by its first block. kernels is the reverse.
	launches map[model.Agent]int
	kernels  map[*machine.Launch]model.Agent
	// lines holds the files that have been quoted, and home is the one that prose need not name.
	lines map[string][]string
	home  string
}

func newTeller(run *minimize.Run) *teller {
	program := run.State.Program()
	trace := &counterexamples.Trace{
		Origin:  counterexamples.Origin{Memory: program.World.Memory.String()},
		Sources: map[string]string{},
	}
	t := &teller{
		Run: run, trace: trace, numbers: make([]int32, len(run.Events)),
		read: map[int][]model.Stretch{}, lines: map[string][]string{}, barUses: map[*machine.Mbarrier][]barUse{},
		launches: launchesOf(run), kernels: map[*machine.Launch]model.Agent{},
		wrote: map[int][]model.Stretch{}, names: cohorts.In(run.State), spots: newSpots(), rowOf: make([]int32, len(run.Events)), racers: map[int]int{},
	}
	for kernel, launch := range t.launches {
		t.kernels[run.Events[launch].Node.Op.Launch] = kernel
		trace.Compiled = trace.Compiled || t.names.Kernel(kernel) != nil
	}
	for i := len(run.Events) - 1; i >= 0 && t.home == ""; i-- {
		if node := run.Events[i].Node; node != nil {
			t.home = Site(node).File
		}
	}
	if t.home == "" {
		t.home = program.Main(0).Site().File
	}
	return t
}

func (t *teller) tell() *counterexamples.Trace {
	v := t.Violation
	t.trace.Verdict, t.trace.Rule, t.trace.Message = v.Verdict, v.Rule, Message(t.Run)
	t.findRows(0, len(t.Events))
	t.blame, t.overtakings = t.withoutQuiets(blame.Find(t.Run)), t.findOvertakings()
	if t.Hangs() {
		t.explainHang()
		return t.trace
	}
	if v.Rule == "Y1" {
		t.findProxyFence()
	}
	odd := t.oddWriters()
	hasty := t.findHastyRead(odd)
	t.show(t.chooseAround(slices.Concat(t.blamed(), []int{t.last(), v.Other}, odd, hasty.events())...))
	t.trace.Steps[len(t.trace.Steps)-1].Mark = counterexamples.Violates
	if v.Other >= 0 {
		t.trace.Steps[t.numbers[v.Other]-1].Mark = counterexamples.Conflicts
	}
	t.explainBlame()
	switch {
	case v.Verdict == protocol.Race && v.Other < 0:
		t.explainGarbage()
	case v.Verdict == protocol.Race:
		t.explainRace()
	case t.Events[t.last()].Actor.Kind == model.HistoryAgent:
		t.explainHistory()
	default:
		t.explainFailure()
		t.noteHastyRead(hasty)
	}
	return t.trace
}

func (t *teller) last() int { return len(t.Events) - 1 }

// place is where a note points.
type place struct {
	at   counterexamples.Location
	step int
}

var nowhere place

func (t *teller) at(event int) place {
	return place{t.locate(t.Events[event].Node), int(t.numbers[event])}
}

// note names a cohort among its arguments by the kernel's own threads.
func (t *teller) note(where place, format string, args ...any) {
	for i, arg := range args {
		if agent, is := arg.(model.Agent); is {
			args[i] = t.names.Name(agent)
		}
	}
	note := counterexamples.Note{Text: fmt.Sprintf(format, args...), At: where.at, Step: where.step}
	t.trace.Explanation = append(t.trace.Explanation, note)
}

func (t *teller) detail(where place, format string, args ...any) {
	t.note(where, format, args...)
	t.trace.Explanation[len(t.trace.Explanation)-1].Detail = true
}
