package replay

import (
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/model"
	"github.com/fencepost/fencepost/checker/internal/trace/cohorts"
	"github.com/fencepost/fencepost/checker/internal/trace/explain"
	"github.com/fencepost/fencepost/checker/internal/trace/minimize"
	"github.com/fencepost/fencepost/counterexamples"
)

// Difference says where a run departs from its trace.
type Difference struct {
	// Step is the number of the first step that differs. Was is its text, and Now what happens in its place.
	Step     int
	Agent    string
	Was, Now string
	// At is where the agent is now, if it is anywhere.
	At counterexamples.Location
}

func (d *Difference) Error() string {
	text := fmt.Sprintf("the run differs at step %d (%s: %s): %s", d.Step, d.Agent, d.Was, d.Now)
	if d.At.File != "" {
		text += fmt.Sprintf(", at %s:%d", d.At.File, d.At.Line)
	}
	return text
}

// comparison is a trace beside a run of its schedule that did not end as the trace does.
type comparison struct {
	saved *counterexamples.Trace
	script
	run   *minimize.Run
	names *cohorts.Names
}

func (c comparison) at(step int, where counterexamples.Location, format string, args ...any) *Difference {
	step = min(step, len(c.saved.Steps)-1)
	was := &c.saved.Steps[step]
	return &Difference{Step: step + 1, Agent: was.Agent, Was: was.Text, Now: fmt.Sprintf(format, args...), At: where}
}

func (c comparison) difference() *Difference {
	now := explain.Steps(c.run, c.shown)
	v, taken := c.run.Violation, len(c.run.Events)
	broken := v != nil && !c.run.Hangs()
	for i, steps := range now {
		cutShort := c.shown[i].To > taken || broken && c.shown[i].To == taken
		if cutShort && broken {
			steps = steps[:max(len(steps)-1, 0)]
		}
		if step, differs := c.differing(i, steps, cutShort); differs && step.Agent != c.saved.Steps[i].Agent {
			return c.at(i, step.Location, "%s now does %q", step.Agent, step.Text)
		} else if differs {
			return c.at(i, step.Location, "it now does %q", step.Text)
		}
	}
	// stepWith returns the trace's step that stands for an event, or that comes next.
	stepWith := func(event int) int {
		return sort.Search(len(c.shown), func(i int) bool { return c.shown[i].To > event })
	}
	switch {
	case broken:
		where := c.locate(c.run.Events[taken-1].Actor)
		return c.at(stepWith(taken-1), where, "there is now another violation (%s: %s)", v.Verdict, explain.Message(c.run))
	case taken < len(c.steps):
		return c.obstacle(stepWith(taken), c.steps[taken])
	case len(now) < len(c.saved.Steps):
		return c.unstuck(len(now))
	}
	return c.at(len(now)-1, now[len(now)-1][0].Location, "it is no longer a violation")
}

// differing picks, of the steps that one of the trace has become, the first with another instruction or else other words.
// Those are bound to change if only some of its threads take it.
func (c comparison) differing(step int, now []counterexamples.Step, cutShort bool) (counterexamples.Step, bool) {
	was := &c.saved.Steps[step]
	instruction := func(text string) string { return text[:strings.IndexAny(text+" ", " (:")] }
	for _, step := range now {
		if instruction(step.Text) != instruction(was.Text) {
			return step, true
		}
	}
	kernel := c.names.Kernel(c.steps[c.shown[step].From].Agent)
	split := kernel != nil && kernel.Revision != "" && !slices.Contains(c.saved.Revisions, kernel.Revision)
	if len(now) == 0 || cutShort || split && now[0].Agent != was.Agent {
		return counterexamples.Step{}, false
	}
	return now[len(now)-1], now[len(now)-1].Text != was.Text
}

func (c comparison) locate(a model.Actor) counterexamples.Location {
	node := c.run.State.Node(a)
	if node == nil {
		return counterexamples.Location{}
	}
	site := explain.Site(node)
	return counterexamples.Location{File: site.File, Line: site.Line, Column: site.Column}
}

// obstacle says why an agent cannot take its step, which is the given one of the trace or is hidden before it.
func (c comparison) obstacle(step int, blocked model.Step) *Difference {
	s := c.run.State
	actor, exists := s.Find(blocked.Agent)
	name := c.names.Name(blocked.Agent)
	switch {
	case blocked.Agent.Thread < 0:
		return c.at(step, counterexamples.Location{}, "the kernel's blocks now have other threads")
	case !exists:
		return c.at(step, counterexamples.Location{}, "there is now no %s", name)
	case actor.Kind == model.HistoryAgent && s.Finished():
		return c.at(step, counterexamples.Location{}, "the history is now linearizable")
	case actor.Kind == model.HistoryAgent:
		return c.at(step, counterexamples.Location{}, "the program has not finished by then")
	case !s.Live(actor):
		return c.at(step, counterexamples.Location{}, "%s has ended by then", name)
	case actor.Kind == model.ThreadAgent && model.Postpones(blocked.Choice):
		return c.at(step, c.locate(actor), "%s can no longer postpone %q", name, explain.Operation(s.Node(actor)))
	case len(s.Moves(actor, nil)) > 0:
		return c.at(step, c.locate(actor), "%s no longer has that choice of value", name)
	case actor.Kind == model.TransferAgent:
		return c.at(step, c.locate(actor), "%s is now ordered after a transfer that is still in flight", name)
	case actor.Kind == model.BlockAgent:
		return c.at(step, c.locate(actor), "%s cannot become resident yet", name)
	}
	return c.at(step, c.locate(actor), "%s now has to wait in %q", name, explain.Operation(s.Node(actor)))
}

// unstuck finds the first agent of a hang that is no longer stuck where it was.
func (c comparison) unstuck(firstStuck int) *Difference {
	s := c.run.State
	for i := firstStuck; i < len(c.saved.Steps); i++ {
		was := &c.saved.Steps[i]
		agent := c.stuck[i-firstStuck]
		if c.saved.Compiled {
			agent, _ = c.names.Restored(agent) // one that is gone is not found
		}
		actor, exists := s.Find(agent)
		switch {
		case !exists || !s.Live(actor) || actor.Kind > model.BlockAgent:
			return c.at(i, counterexamples.Location{}, "%s is no longer running by then", was.Agent)
		case explain.StuckText(s, actor) != was.Text && s.Node(actor) != nil:
			return c.at(i, c.locate(actor), "it is now at %q", explain.Operation(s.Node(actor)))
		case !s.Spins(actor):
			return c.at(i, c.locate(actor), "it can now go on")
		}
	}
	return c.at(firstStuck, counterexamples.Location{}, "the program no longer hangs there")
}
