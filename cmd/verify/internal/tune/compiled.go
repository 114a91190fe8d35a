package tune

import (
	"fmt"
	"slices"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/cmd/verify/internal/tune/ptxedit"
	"github.com/fencepost/fencepost/protocol/star"
)

// This file lets the search among edits reach compiled kernels. Such an edit is told at a line of CUDA or Triton, and is
// made in whichever PTX files a job loads.

// compiledFiles holds what is known of the kernels of a project. To the search, a source file is a file with no outline,
// and each of its lines is a call.
type compiledFiles struct {
	outlines ptxedit.Shelf
	modules  map[jobKey][]*ptxedit.Module
	files    map[*ptxedit.Source]*file
	calls    map[ptxedit.Line]*call
}

type jobKey struct {
	spec         *star.Spec
	name, params string
}

func newCompiledFiles() *compiledFiles {
	return &compiledFiles{modules: map[jobKey][]*ptxedit.Module{}, files: map[*ptxedit.Source]*file{}, calls: map[ptxedit.Line]*call{}}
}

// modulesOf returns the PTX files that the jobs load. A job with an error loads none.
func (c *compiledFiles) modulesOf(jobs ...suite.Job) (all []*ptxedit.Module) {
	for _, job := range jobs {
		key := jobKey{job.Spec, job.Case.Name, fmt.Sprintf("%q", paramTexts(job))}
		if _, known := c.modules[key]; !known {
			c.modules[key] = nil
			files, _ := job.Spec.KernelFiles(job.Case.Name, job.Overrides)
			for _, f := range files {
				c.modules[key] = append(c.modules[key], c.outlines.Module(f))
			}
		}
		for _, m := range c.modules[key] {
			if !slices.Contains(all, m) {
				all = append(all, m)
			}
		}
	}
	return all
}

func (c *compiledFiles) fileOf(source *ptxedit.Source) *file {
	if c.files[source] == nil {
		c.files[source] = &file{path: source.Path, compiled: true}
	}
	return c.files[source]
}

func (c *compiledFiles) callAt(line ptxedit.Line) *call {
	if c.calls[line] == nil {
		c.calls[line] = &call{file: c.fileOf(line.Source)}
	}
	return c.calls[line]
}

// addFiles gives a spec the source files of a job's kernels, where lines says that they matter.
func (c *compiledFiles) addFiles(spec *source, job suite.Job, lines func(*ptxedit.Step) []ptxedit.Line) {
	for _, m := range c.modulesOf(job) {
		for _, step := range m.Steps {
			for _, line := range lines(step) {
				if f := c.fileOf(line.Source); !slices.Contains(spec.files, f) {
					spec.files = append(spec.files, f)
				}
			}
		}
	}
}

// ownLine returns the line at which a step would be edited. A header that has only wrappers is then no file to edit, and
// does not tie together all the specs whose kernels include it.
func ownLine(step *ptxedit.Step) []ptxedit.Line {
	if step.Line.Source == nil {
		return nil
	}
	return []ptxedit.Line{step.Line}
}

// reach holds the steps of some PTX files, and what their lines have been seen to do.
type reach struct {
	*compiledFiles
	modules []*ptxedit.Module
	reached usage
}

func (r reach) usesOf(lines ...ptxedit.Line) (uses []use) {
	for _, line := range lines {
		uses = append(uses, r.reached[r.calls[line]]...)
	}
	return uses
}

// A site is the steps of one kind that a line was compiled to, which an edit changes together.
type site struct {
	ptxedit.Line
	kind  string
	steps []*ptxedit.Step
	uses  []use
}

// sites sorts the steps of the lines that were reached by kindOf, and leaves out those for which that is empty.
func (r reach) sites(kindOf func(*ptxedit.Step) string) (sites []*site) {
	for _, m := range r.modules {
		for _, step := range m.Steps {
			kind, uses := kindOf(step), r.reached[r.calls[step.Line]]
			if kind == "" || step.Mixed || uses == nil {
				continue
			}
			at := slices.IndexFunc(sites, func(s *site) bool { return s.Line == step.Line && s.kind == kind })
			if at < 0 {
				at, sites = len(sites), append(sites, &site{Line: step.Line, kind: kind, uses: uses})
			}
			sites[at].steps = append(sites[at].steps, step)
		}
	}
	return sites
}

// rewrite returns the edit that replaces the steps of a site's line for which replace says so.
func (r reach) rewrite(s *site, class class, weight int, description string, replace func(*ptxedit.Step) (string, bool)) *edit {
	return &edit{
		file: r.fileOf(s.Source), offset: 2 * s.Number, site: r.callAt(s.Line), description: description, class: class, weight: weight,
		surroundings: surroundings{loops: s.steps[0].Loops()}, ptx: ptxedit.Rewrite{Line: s.Line, Replace: replace},
	}
}

// A block's barriers are numbered up to lastBarrier, and the highest are the least likely to be in use. One that is in use
// can only make a good edit fail.
const lastBarrier, spareBarriers = 15, 4

// overlay adds the edited PTX files of a job, and reports whether all the edits could be made.
func (c *compiledFiles) overlay(texts map[string]string, job suite.Job, edits []*edit, r rigour) bool {
	var made []ptxedit.Edit
	isolated := 0
	for _, e := range edits {
		switch {
		case e.isolatedPTX != nil && r == isolateInserted:
			made, isolated = append(made, e.isolatedPTX(lastBarrier-isolated%spareBarriers)), isolated+1
		case e.ptx != nil:
			made = append(made, e.ptx)
		}
	}
	if made == nil {
		return true
	}
	for _, m := range c.modulesOf(job) {
		var ok bool
		if texts[m.Path], ok = m.Apply(made); !ok {
			return false
		}
	}
	return true
}
