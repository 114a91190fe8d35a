package tune

import (
	"context"
	"slices"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/protocol"
)

// A witness is a check that removals must not spoil.
type witness struct {
	*question
	// fix makes the job ok, where it is not as it stands.
	fix []*edit
	// reached, if set, holds every call that the job reaches. Other edits cannot matter to it.
	reached usage
	// unfinished marks a nearby size that is too large to decide even unedited. It only must show no violation.
	unfinished bool
}

func (w *witness) accepts(o outcome) bool {
	return o.found || w.unfinished && o.verdict == protocol.Unknown
}

// with returns the removals and the witness's fix. Of two edits of the same text, the first is made.
func (w *witness) with(removals []*edit) []*edit { return slices.Concat(removals, w.fix) }

// A jury is all the witnesses of a group.
type jury struct {
	// ok holds the jobs that are ok as they stand. Removals are looked for in the code that they reach.
	ok []*witness
	// rest holds the jobs that are ok once fixed, and those that have the violation which they expect.
	rest []*witness
	// sizes holds the jobs that are ok, or ok once fixed, at the sizes near their own.
	sizes []*witness
	// slowest is how many seconds the slowest job took with no edit.
	slowest float64
}

// summon checks the cases that were not selected, and returns the witnesses, or else the reasons to remove nothing.
func (g *group) summon(ctx context.Context, options Options, unedited checker.Options) (j jury, doubts []string) {
	if len(g.doubts) > 0 {
		return j, g.doubts
	}
	subjects := slices.Clone(g.subjects)
	for _, job := range g.unselected() {
		checked := suite.Run(ctx, suite.Plan{Jobs: []suite.Job{job}}, suite.Options{Check: unedited, Progress: options.Progress})
		if len(checked.Cases) == 0 {
			doubts = append(doubts, title(job)+" has an error")
			continue
		}
		s := &subject{question: &question{Job: job}, checked: checked.Cases[0]}
		if s.checked.Verdict.IsViolation() && !s.checked.Passed && expectsOK(job) {
			s.fix = g.newBench(options, s.checked.Seconds).fix(ctx, s.question, bystanders(job, g.jobs()))
		}
		subjects = append(subjects, s)
	}

	var okJobs []suite.Job
	for _, s := range subjects {
		switch verdict := s.checked.Verdict; {
		case verdict == protocol.OK:
			j.ok, okJobs = append(j.ok, &witness{question: s.question}), append(okJobs, s.Job)
		case s.checked.Passed && !s.checked.Hunted:
			j.rest = append(j.rest, &witness{question: &question{Job: s.Job, seek: s.Case.Expect, match: s.Case.Match}})
		case !expectsOK(s.Job):
			continue
		case verdict == protocol.Unknown:
			doubts = append(doubts, title(s.Job)+" could not be decided")
		case s.fix == nil:
			doubts = append(doubts, title(s.Job)+" fails, so what it needs is not known")
		default:
			j.sizes = append(j.sizes, sizeWitnesses(s.fix, s.Job)...)
		}
		if s.fix != nil {
			j.rest = append(j.rest, &witness{question: s.question, fix: s.fix})
		}
		j.slowest = max(j.slowest, s.checked.Seconds)
	}
	j.sizes = append(sizeWitnesses(nil, okJobs...), j.sizes...)
	return j, doubts
}

func sizeWitnesses(fix []*edit, jobs ...suite.Job) (witnesses []*witness) {
	for _, job := range nearby(jobs...) {
		witnesses = append(witnesses, &witness{question: &question{Job: job, brief: true}, fix: fix})
	}
	return witnesses
}

func expectsOK(job suite.Job) bool {
	return len(job.Case.Expect) == 0 || slices.Contains(job.Case.Expect, protocol.OK)
}
