package tune

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/fencepost/fencepost/checker"
	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star"
)

// briefStates bounds a check that nobody asked for, such as one of a larger size.
const briefStates = 20_000

// A bench checks cases with edits laid over their files, within one budget of time.
type bench struct {
	files    []*file
	kernels  *compiledFiles
	check    checker.Options
	budget   time.Duration
	deadline time.Time
	progress func(suite.Job, checker.Progress)

	outcomes map[trialKey]outcome
	// undecided holds the trials that a limit stopped, or that there was no time for.
	undecided map[trialKey]bool
}

// A question is a job, and what a check of it looks for.
type question struct {
	suite.Job
	// seek and match, if set, make the check go on past other violations.
	seek  []protocol.Verdict
	match string
	// brief marks a hunt for a violation within briefStates. It is not undecided if it ends there.
	brief  bool
	rigour rigour
}

type trialKey struct {
	job   *question
	edits string
}

type outcome struct {
	// verdict is empty where the edited spec does not compile.
	verdict protocol.Verdict
	// found says whether the verdict is one that the question seeks.
	found bool
	// overtaken says that the violation needs an access to be postponed (F12).
	overtaken bool
	// broken says that a call breaks its contract, as an edited one may. Other misuses come of the order of steps.
	broken  bool
	reached usage
}

func (o outcome) ok() bool { return o.verdict == protocol.OK }

func (b *bench) spent(ctx context.Context) bool {
	return ctx.Err() != nil || time.Now().After(b.deadline)
}

// overtime bounds the checks that confirm what a search has found. They get one more budget between them, however many they are.
func (b *bench) overtime(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, b.budget)
}

// skip notes that some work was left undone.
func (b *bench) skip(work string) { b.undecided[trialKey{edits: work}] = true }

// try checks a job with the edits made, unless the budget is spent.
func (b *bench) try(ctx context.Context, job *question, edits []*edit) outcome {
	ctx, cancel := context.WithDeadline(ctx, b.deadline)
	defer cancel()
	return b.confirm(ctx, job, edits)
}

// confirm checks a job with the edits made, even in overtime.
func (b *bench) confirm(ctx context.Context, job *question, edits []*edit) outcome {
	p := newPatch(edits)
	var changes strings.Builder
	for _, f := range b.files {
		fmt.Fprintf(&changes, "%#v", p[f])
	}
	for _, e := range edits {
		if e.ptx != nil {
			fmt.Fprintf(&changes, "%p %d %q", e.file, e.offset, e.description)
		}
	}
	key := trialKey{job, changes.String()}
	o, known := b.outcomes[key]
	if !known {
		inserts := len(insertedBarriers(edits)) > 0
		if inserts {
			o = b.run(ctx, job, edits, isolateInserted)
		}
		if !inserts || o.ok() && !b.onlyRehearses(job) {
			o = b.run(ctx, job, edits, job.rigour)
		}
		b.outcomes[key] = o
	}
	if o.verdict == protocol.Unknown && (!job.brief || ctx.Err() != nil) {
		b.undecided[key] = true
	}
	return o
}

func (b *bench) run(ctx context.Context, job *question, edits []*edit, r rigour) outcome {
	if ctx.Err() != nil {
		return outcome{verdict: protocol.Unknown}
	}
	// Every file is laid over, so that one saved meanwhile is not mixed with the rest.
	edited := newPatch(edits).over(b.files)
	overlay := map[string]string{}
	for name, f := range edited.files {
		overlay[name] = f.edited.contents
	}
	if !b.kernels.overlay(overlay, job.Job, edits, r) {
		return outcome{verdict: protocol.Unknown}
	}
	spec, err := star.Load(job.Spec.Path(), star.Options{Overlay: overlay})
	if err != nil {
		return outcome{}
	}
	for path, text := range spec.Sources() {
		// An edit that did not take would pass for a safe removal.
		if overlay[path] != text {
			return outcome{verdict: protocol.Unknown}
		}
	}
	compiled, err := spec.Compile(job.Case.Name, job.Overrides)
	if err != nil {
		return outcome{}
	}
	if b.onlyRehearses(job) {
		verdict := rehearseOnly(ctx, compiled, b.options(ctx, job))
		return outcome{verdict: verdict, found: verdict == protocol.Hang}
	}
	observed, observer := observe(compiled, edited, b.kernels, r)
	result, err := checker.Check(ctx, observed, b.options(ctx, job))
	if err != nil {
		return outcome{verdict: protocol.Unknown, reached: observer.usage()}
	}
	overtaken := result.Trace != nil && slices.ContainsFunc(result.Trace.Steps, func(s counterexamples.Step) bool { return s.Postpones })
	broken := result.Verdict == protocol.Misuse && (result.Trace == nil || !slices.Contains([]string{"A1", "A5", "S4", "S5"}, result.Trace.Rule))
	return outcome{verdict: result.Verdict, found: result.Passed, overtaken: overtaken, broken: broken, reached: observer.usage()}
}

// onlyRehearses reports whether a question is a brief hunt for a hang in compiled kernels. To search past their races would
// cost far more than that is worth.
func (b *bench) onlyRehearses(job *question) bool {
	return job.brief && slices.Equal(job.seek, []protocol.Verdict{protocol.Hang}) && b.kernels.modulesOf(job.Job) != nil
}

func (b *bench) options(ctx context.Context, job *question) checker.Options {
	options := b.check
	options.Expect, options.Match = job.seek, job.match
	if job.brief && !b.onlyRehearses(job) {
		options.MaxStates = min(cmp.Or(options.MaxStates, briefStates), briefStates)
	}
	if deadline, ok := ctx.Deadline(); ok {
		// The checker shares its timeout among the engines, so it must be the time that there really is.
		options.Timeout = max(min(options.Timeout, time.Until(deadline)), 1)
	}
	if b.progress != nil {
		options.Progress = func(progress checker.Progress) { b.progress(job.Job, progress) }
	}
	return options
}
