package tune

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
)

// A group is some selected specs, and every other spec that loads one of their files. An edit may affect them all.
type group struct {
	selected, others []*source
	kernels          *compiledFiles
	// subjects holds the selected jobs that have no error. entries is in step with it.
	subjects []*subject
	entries  []Entry
	// doubts says what may need the group's files, and cannot be checked.
	doubts []string
}

// A subject is a job, with what is known of it.
type subject struct {
	*question
	checked suite.Entry
	// fix is nil where the job has no violation, or no fix was found.
	fix []*edit
}

// selectedGroups returns a group for each spec of the jobs. A job that had an error has no entry.
func (p *project) selectedGroups(jobs []suite.Job, entries []suite.Entry) (groups []*group, faults []suite.Problem) {
	var g *group
	for i, job := range jobs {
		if i == 0 || job.Spec != jobs[i-1].Spec {
			g = &group{kernels: p.kernels}
			if spec, err := p.add(job.Spec); err != nil {
				faults = append(faults, suite.NewProblem(job.Spec.Path(), err))
			} else {
				g.selected, groups = []*source{spec}, append(groups, g)
			}
		}
		for _, spec := range g.selected {
			p.kernels.addFiles(spec, job, ownLine)
		}
		if len(entries) == 0 || entries[0].File != job.Spec.Path() || entries[0].Name() != job.Name() {
			g.doubts = append(g.doubts, title(job)+" has an error")
			continue
		}
		e := Entry{Entry: entries[0]}
		e.Fixes, e.Removable = []suite.Suggestion{}, []suite.Suggestion{}
		g.subjects, g.entries = append(g.subjects, &subject{question: &question{Job: job}, checked: e.Entry}), append(g.entries, e)
		entries = entries[1:]
	}
	return groups, faults
}

func title(job suite.Job) string { return fmt.Sprintf("%s %s", job.Spec.Path(), job.Name()) }

// connect adds the project's other specs and its doubts to the groups, and joins those that one spec depends on.
func (p *project) connect(separate []*group) (groups []*group) {
	for _, g := range separate {
		groups = absorb(groups, g, filesOf(g.selected))
	}
	for _, other := range p.others {
		groups = absorb(groups, &group{kernels: p.kernels, others: []*source{other}}, other.files)
	}
	for _, g := range groups {
		loads := slices.ContainsFunc(g.selected, func(s *source) bool { return len(s.files) > 1 })
		for _, d := range p.doubts {
			if d.anyLibrary && loads || overlap(d.files, filesOf(g.selected)) {
				g.doubts = append(g.doubts, d.reason)
			}
		}
	}
	return groups
}

// absorb joins g to the groups that may edit one of the files. The result has the place of the first of them.
func absorb(groups []*group, g *group, files []*file) []*group {
	at := len(groups)
	for i := len(groups) - 1; i >= 0; i-- {
		if overlap(filesOf(groups[i].selected), files) {
			g, at = groups[i].join(g), i
			groups = slices.Delete(groups, i, i+1)
		}
	}
	return slices.Insert(groups, at, g)
}

func (g *group) join(other *group) *group {
	g.selected, g.others = append(g.selected, other.selected...), append(g.others, other.others...)
	g.subjects, g.entries = append(g.subjects, other.subjects...), append(g.entries, other.entries...)
	g.doubts = append(g.doubts, other.doubts...)
	return g
}

func (g *group) specs() []*source { return slices.Concat(g.selected, g.others) }

func filesOf(specs []*source) (files []*file) {
	for _, spec := range specs {
		for _, f := range spec.files {
			if !slices.Contains(files, f) {
				files = append(files, f)
			}
		}
	}
	slices.SortFunc(files, comparePaths)
	return files
}

// unselected returns the cases, as they are written, that are not among the subjects. -D makes another job of a case.
func (g *group) unselected() (jobs []suite.Job) {
	type key struct{ path, name string }
	selected := map[key]bool{}
	for _, s := range g.subjects {
		if sameParams(s.Job, suite.Job{Spec: s.Spec, Case: s.Case}) {
			selected[key{s.Spec.Path(), s.Case.Name}] = true
		}
	}
	for _, spec := range g.specs() {
		for _, c := range spec.Cases() {
			if !selected[key{spec.Path(), c.Name}] {
				jobs = append(jobs, suite.Job{Spec: spec.Spec, Case: c})
			}
		}
	}
	return jobs
}

// jobs returns the selected jobs, and every case of every spec as it is written.
func (g *group) jobs() (jobs []suite.Job) {
	for _, s := range g.subjects {
		jobs = append(jobs, s.Job)
	}
	return append(jobs, g.unselected()...)
}
