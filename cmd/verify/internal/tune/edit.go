package tune

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"go.starlark.net/syntax"

	"github.com/fencepost/fencepost/cmd/verify/internal/suite"
	"github.com/fencepost/fencepost/cmd/verify/internal/tune/ptxedit"
)

// A class is a kind of synchronization. They are listed from the cheapest at run time to the dearest.
type class int

const (
	matchingWait class = iota
	atLeast
	scopeChange
	initFence
	orderChange
	longerWait
	proxyFence
	memoryFence
	sendFence
	transferFence
	copyWait
	completion
	flush
	barrier
	// atomicity costs nothing, but it comes last: it declares a race harmless, where the others remove it.
	atomicity
)

// An edit is one suggestion.
type edit struct {
	file    *file
	changes []change
	// ptx takes the place of changes in a compiled kernel. isolatedPTX is the same for an inserted barrier that meets only
	// itself, given a number that nothing else uses.
	ptx         ptxedit.Edit
	isolatedPTX func(number int) ptxedit.Edit
	// offset is the place that the description refers to, and site the call there, if it is one. In a kernel's source it is
	// twice the line, and one more for the place after that line.
	offset      int
	site        *call
	description string
	removes     bool
	// slight marks a call that is enough to stop an overtaking only in the model, where any fence is (F12).
	slight bool

	class  class
	weight int // within the class
	surroundings
}

// compareCost puts the cheaper edit first. Of two alike, one in a branch runs less often, and the later one leaves more
// work to overlap.
func compareCost(a, b *edit) int {
	return cmp.Or(cmp.Compare(a.class, b.class), a.weight-b.weight, a.loops-b.loops, b.branches-a.branches,
		cmp.Compare(a.file.path, b.file.path), b.offset-a.offset)
}

// A slot holds the edits of one kind at one place, the weakest synchronization first. At most one of them is made.
type slot []*edit

func (s slot) strongest() *edit { return s[len(s)-1] }

// A change replaces a span of text. Of insertions at the same place, the lower rank comes first.
type change struct {
	span
	text string
	rank int
}

func insertion(at int, text string, rank int) change { return change{span{at, at}, text, rank} }

func (c *call) edit(class class, weight int, description string, changes ...change) *edit {
	return &edit{
		file: c.file, changes: changes, offset: c.start, site: c, description: description,
		class: class, weight: weight, surroundings: c.surroundings,
	}
}

// rename returns the changes that make the call one of another function, which is loaded from module if need be.
func (c *call) rename(module, name string) []change {
	local, changes := c.file.use(module, name)
	return append(changes, change{span: c.file.span(c.node.Fn), text: local})
}

// use returns what the file calls a name of a module, and the change that loads it if need be.
func (f *file) use(module, name string) (local string, changes []change) {
	var from *syntax.LoadStmt
	for _, load := range f.loads {
		if load.ModuleName() != module {
			continue
		}
		from = load
		if i := slices.IndexFunc(load.From, func(id *syntax.Ident) bool { return id.Name == name }); i >= 0 {
			return load.To[i].Name, nil
		}
	}
	if from != nil {
		changes = append(changes, insertion(f.span(from.Module).end, fmt.Sprintf(", %q", name), 0))
	}
	return name, changes
}

// renameKeyword returns the change that gives a keyword argument, if the call has it, another name.
func (c *call) renameKeyword(from, to string) []change {
	for _, arg := range c.node.Args {
		if keyword, ok := arg.(*syntax.BinaryExpr); ok && keyword.Op == syntax.EQ && c.file.of(c.file.span(keyword.X)) == from {
			return []change{{span: c.file.span(keyword.X), text: to}}
		}
	}
	return nil
}

// A setting gives a parameter a constant.
type setting struct {
	parameter
	constant string
}

// set returns the changes that make the settings, or false if the call hides its arguments.
func (c *call) set(settings ...setting) (changes []change, ok bool) {
	end, separator := c.end-1, ""
	if args := c.node.Args; len(args) > 0 {
		end, separator = c.file.span(args[len(args)-1]).end, ", "
	}
	added := ""
	for _, s := range settings {
		switch value, known := c.argument(s.parameter); {
		case !known:
			return nil, false
		case value != nil:
			changes = append(changes, change{span: c.file.span(value), text: s.constant})
		default:
			added += separator + s.name + " = " + s.constant
			separator = ", "
		}
	}
	if added != "" {
		changes = append(changes, insertion(end, added, 0))
	}
	return changes, true
}

// A patch is a set of edits, as the changes to each file in the order of its text.
type patch map[*file][]change

func newPatch(edits []*edit) patch {
	p := patch{}
	for _, e := range edits {
		for _, c := range e.changes {
			// Two edits may need the same name loaded.
			if c.rank != 0 || !slices.Contains(p[e.file], c) {
				p[e.file] = append(p[e.file], c)
			}
		}
	}
	for f, changes := range p {
		slices.SortStableFunc(changes, func(a, b change) int { return cmp.Or(a.start-b.start, a.end-b.end, a.rank-b.rank) })
		// A change within replaced text goes with that text.
		kept := changes[:0]
		for _, c := range changes {
			if len(kept) == 0 || c.start >= kept[len(kept)-1].end {
				kept = append(kept, c)
			}
		}
		p[f] = kept
	}
	return p
}

func (p patch) apply(f *file) string {
	var b strings.Builder
	done := 0
	for _, c := range p[f] {
		b.WriteString(f.contents[done:c.start] + c.text)
		done = c.end
	}
	return b.String() + f.contents[done:]
}

// original maps an offset in the edited file back to the file as it is. New text has no such place.
func (p patch) original(f *file, offset int) (int, bool) {
	for _, c := range p[f] {
		if offset < c.start {
			break
		}
		if offset < c.start+len(c.text) {
			return 0, false
		}
		offset += c.end - c.start - len(c.text)
	}
	return offset, true
}

// A draft is some files with a patch made, under each name that a spec loads them by.
type draft struct {
	patch
	files map[string]draftFile
}

type draftFile struct {
	*file
	edited text
}

func (p patch) over(files []*file) draft {
	d := draft{p, map[string]draftFile{}}
	for _, f := range files {
		edited := f.text
		if p[f] != nil {
			edited = newText(p.apply(f))
		}
		for _, name := range f.names {
			d.files[name] = draftFile{f, edited}
		}
	}
	return d
}

// callAt returns the call of the unedited files that a position in the draft stands for, if any, or else whether the
// patch wrote what is there.
func (d draft) callAt(at position) (c *call, written bool) {
	f, known := d.files[at.file]
	if !known {
		return nil, false
	}
	offset, ok := d.original(f.file, f.edited.offset(at.line, at.column))
	if !ok {
		return nil, true
	}
	return f.byPlace[offset], false
}

func (p patch) diff() string {
	var b strings.Builder
	for _, f := range slices.SortedFunc(maps.Keys(p), comparePaths) {
		b.WriteString(udiff.Unified(f.path, f.path, f.contents, p.apply(f)))
	}
	return b.String()
}

func comparePaths(a, b *file) int { return cmp.Compare(a.path, b.path) }

// suggestions describes the edits in the order of the source.
func suggestions(edits []*edit) []suite.Suggestion {
	list := []suite.Suggestion{}
	inOrder := func(a, b *edit) int { return cmp.Or(comparePaths(a.file, b.file), a.offset-b.offset) }
	for _, e := range slices.SortedStableFunc(slices.Values(edits), inOrder) {
		line := e.offset / 2
		if !e.file.compiled {
			line = e.file.line(e.offset)
		}
		list = append(list, suite.Suggestion{File: e.file.path, Line: line, Text: e.description, Compiled: e.file.compiled})
	}
	return list
}
