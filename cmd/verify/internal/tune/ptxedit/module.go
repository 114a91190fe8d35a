package ptxedit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/fileset"
	"github.com/fencepost/fencepost/internal/listing"
)

// Shelf holds one outline of each file, however many names lead to it. The zero value is empty.
type Shelf struct {
	// sources are by their resolved paths, and by every name that they have been asked for by.
	sources map[string]*Source
	modules map[[2]string]*Module
}

// Module is a PTX file, with its steps.
type Module struct {
	Path, Text string
	Steps      []*Step
	// edges has every way from one step to the next. That into a function's first step comes from nil.
	edges []edge
}

// Step is an instruction that the package's comment calls one.
type Step struct {
	listing.Instruction
	// Line is where a user would change it: the innermost of the user's lines that is not in a wrapper, which is a function
	// whose steps are all on one line. Its Source is nil if it has no such line.
	Line Line
	// Via names the wrapper or the library's function that Line calls, if the file says.
	Via string
	// Mixed is true if a library's function makes it along with synchronization of other kinds, so that the user cannot
	// change it alone.
	Mixed bool
	// Operands is their text.
	Operands string

	frames []frame
	// own is the index of Line's frame.
	own int
	// arrivals counts the edges that lead to it.
	arrivals int
}

// A frame has no Source if it is in a library.
type frame struct {
	Line
	// call is the same for the frames of one inlined call.
	call string
}

// An edge leads from a step, by its branch if taken is set, to the next step. That is nil if the function ends first.
type edge struct {
	from, to *Step
	taken    bool
	// at is the offset where the edge begins, unless it is taken.
	at int
}

// Source returns the outline of a file that a module on the shelf names, or nil.
func (s *Shelf) Source(name string) *Source { return s.sources[name] }

func (s *Shelf) source(name string) *Source {
	if s.sources[name] == nil {
		identity := fileset.Resolve(name)
		if s.sources[identity] == nil {
			s.sources[identity] = readSource(name)
		}
		s.sources[name] = s.sources[identity]
	}
	return s.sources[name]
}

// Module returns the outline of a PTX file.
func (s *Shelf) Module(file listing.File) *Module {
	if s.modules == nil {
		s.modules, s.sources = map[[2]string]*Module{}, map[string]*Source{}
	}
	key := [2]string{file.Path, file.Text}
	if s.modules[key] == nil {
		m := &Module{Path: file.Path, Text: file.Text}
		for number, code := range file.Functions() {
			s.addFunction(m, number, code)
		}
		m.findOwnLines()
		s.modules[key] = m
	}
	return s.modules[key]
}

// Has reports whether the step has one of the modifiers.
func (s *Step) Has(modifiers ...string) bool {
	return slices.ContainsFunc(s.Modifiers, func(m string) bool { return slices.Contains(modifiers, m) })
}

// Name is the opcode with its modifiers.
func (s *Step) Name() string {
	return strings.Join(append([]string{s.Opcode}, s.Modifiers...), ".")
}

func isStep(in listing.Instruction) bool {
	switch in.Opcode {
	case "ld", "st":
		return !slices.ContainsFunc(in.Modifiers, func(m string) bool { return m == "local" || m == "const" || strings.HasPrefix(m, "param") })
	case "bra", "ret", "exit", "trap":
		return in.Guard != ""
	}
	return slices.Contains([]string{
		"ldu", "atom", "red", "multimem", "fence", "membar", "griddepcontrol", "bar", "barrier", "shfl", "vote", "match", "redux", "elect",
		"mma", "ldmatrix", "stmatrix", "mbarrier", "cp", "wgmma", "call", "brx",
	}, in.Opcode)
}

func (s *Shelf) addFunction(m *Module, number int, code []listing.Instruction) {
	steps := make([]*Step, len(code))
	var stack []listing.Frame
	for i, in := range code {
		if in.Stack != nil { // code that belongs to no line is taken to go on with the last
			stack = in.Stack
		}
		if in.Stack = stack; isStep(in) {
			steps[i] = &Step{Instruction: in, Operands: m.Text[in.OperandsAt : in.End-1], frames: s.frames(number, stack)}
			m.Steps = append(m.Steps, steps[i])
		}
	}
	follow := func(e edge, at int) {
		for range code { // a loop with no step in it leads nowhere
			if at >= len(code) || steps[at] != nil || code[at].Opcode == "ret" || code[at].Opcode == "exit" {
				if at < len(code) && steps[at] != nil {
					e.to = steps[at]
					e.to.arrivals++
				}
				m.edges = append(m.edges, e)
				return
			}
			if code[at].Opcode == "trap" {
				return
			}
			if at++; len(code[at-1].Targets) > 0 {
				at = code[at-1].Targets[0]
			}
		}
	}
	if len(code) > 0 {
		follow(edge{at: code[0].Start}, 0)
	}
	for i, step := range steps {
		if step == nil {
			continue
		}
		for _, target := range step.Targets {
			follow(edge{from: step, taken: true}, target)
		}
		if step.Opcode == "ret" || step.Opcode == "exit" {
			m.edges = append(m.edges, edge{from: step, taken: true})
		}
		if step.Opcode != "brx" {
			follow(edge{from: step, at: step.End}, i+1)
		}
	}
}

func (s *Shelf) frames(function int, stack []listing.Frame) []frame {
	frames, caller := make([]frame, len(stack)), fmt.Sprint(function)
	for i, f := range slices.Backward(stack) {
		if frames[i].call = caller + " " + f.Function; !f.Library {
			frames[i].Line = Line{s.source(f.File), f.Line}
		}
		caller = fmt.Sprintf("%s %d:%d", frames[i].call, f.Line, f.Column)
	}
	return frames
}

// synchronizes reports whether the step does more than branch or make a plain access.
func (s *Step) synchronizes() bool {
	return !slices.Contains([]string{"bra", "ret", "exit", "trap", "ld", "st"}, s.Opcode) || s.Has("relaxed", "acquire", "release")
}

// findOwnLines sets the Line, Via and Mixed of each step.
func (m *Module) findOwnLines() {
	lines, names := map[string]Line{}, map[string]string{}
	long, mixed := map[string]bool{}, map[string]bool{}
	for _, step := range m.Steps {
		for _, f := range step.frames {
			if first, has := lines[f.call]; has && first != f.Line {
				long[f.call] = true
			}
			lines[f.call] = f.Line
			if f.Source == nil && step.synchronizes() {
				mixed[f.call] = mixed[f.call] || names[f.call] != "" && names[f.call] != step.Name()
				names[f.call] = step.Name()
			}
		}
	}
	for _, step := range m.Steps {
		for i, f := range step.frames {
			if f.Source == nil {
				step.Mixed = step.Mixed || mixed[f.call]
				continue
			}
			if step.Line, step.own = f.Line, i; i > 0 {
				step.Via = step.Stack[i-1].Function
			}
			if long[f.call] {
				break
			}
		}
	}
}

// Loops counts those of the source that the step is in.
func (s *Step) Loops() (loops int) {
	for _, line := range s.Lines() {
		loops += line.nesting().loops
	}
	return loops
}

// Lines returns all the user's lines that the step comes from, the innermost first.
func (s *Step) Lines() []Line { return linesOf(s.frames) }

func linesOf(frames []frame) (lines []Line) {
	for _, f := range frames {
		if f.Source != nil {
			lines = append(lines, f.Line)
		}
	}
	return lines
}
