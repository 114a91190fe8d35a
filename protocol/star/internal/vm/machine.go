// Package vm runs compiled specs: their top level once, and their threads from one operation to the next.
package vm

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fencepost/fencepost/internal/spell"
	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/star/internal/code"
	"github.com/fencepost/fencepost/protocol/star/internal/program"
	"github.com/fencepost/fencepost/protocol/star/internal/source"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// Machine is one run of a spec's top level, and the states of the threads that follow from it.
// Once Run has returned it is safe for concurrent use.
type Machine struct {
	Declarations

	program *program.Program
	// modules has the program's files in their order, then the prelude.
	modules  []*module
	spec     *module
	routines []*routine
	print    func(string)
	// asked says which of the questions about itself, such as my_pe, any thread might ask.
	asked [selfFields]bool
	// hasQueuePairs is true if the verbs library makes transfers, which a host's fence or quiet would take for its own.
	hasQueuePairs bool
	// isHarness is true if the spec names any of harnessNames.
	isHarness bool

	table       *value.Table
	threads     *sync.Pool // the handles of idle threads
	firstStates sync.Map   // of host threads, by birth
	// runaways counts the steps that did much work and then met a limit.
	runaways atomic.Int32
}

type module struct {
	*program.File
	slots []value.Value
	// routines has one for each of the unit's functions.
	routines []*routine
	started  bool
}

// routine is a function's code in one Machine.
type routine struct {
	*code.Function
	module *module
	number int64
	// made counts the function values that the top level has made of it, which gives each an identity.
	made int64

	analysed sync.Once
	live     []code.Live
	// Only a proof asks for idle.
	idleFound sync.Once
	idle      []code.Mask
}

// The prelude has the parts of built-ins that call back into the spec, and so may have to pause.
const preludeText = `
def apply(function, args):
    return function(*args)

def by_key(how, elements, key):
    return _arrange(how, elements, [key(element) for element in elements])

def extern(function, args, number):
    _give_back(function(*args), number)
`

var preludeFile = sync.OnceValue(func() *program.File {
	file, err := program.Compile("<prelude>", preludeText, []string{"_arrange", giveBack})
	if err != nil {
		panic(err)
	}
	return file
})

// The prelude's globals.
const (
	preludeApply = iota
	preludeByKey
	preludeExtern
)

func (m *Machine) prelude() *module { return m.modules[len(m.modules)-1] }

// Run runs the top level of a program with the given params. Print may be nil.
func Run(p *program.Program, params map[string]value.Value, print func(string), kernels harness.Options) (*Machine, error) {
	m := &Machine{program: p, print: print, table: value.NewTable(), threads: new(sync.Pool)}
	m.settings, m.isHarness = params, slices.ContainsFunc(harnessNames, p.Uses)
	m.asked[0] = m.isHarness // an address depends on the rank
	m.harness = harness.New(func() protocol.World { return m.World }, kernels)
	m.kernels, m.viewNumbers = map[string][]*harness.Kernel{}, map[*protocol.Array]int{}
	t := newInterpreter(m)
	t.phase = declaring
	for _, file := range append(slices.Clip(p.Files), preludeFile()) {
		if err := m.instantiate(file); err != nil {
			return nil, err
		}
	}
	m.spec = m.modules[len(p.Files)-1]
	failure := value.Catch(func() {
		t.runModule(m.prelude())
		t.runModule(m.spec)
		t.completeDeclarations()
	})
	if failure != nil {
		return nil, t.declarationError(failure)
	}
	return m, nil
}

func (m *Machine) instantiate(file *program.File) error {
	mod := &module{File: file, slots: make([]value.Value, len(file.Slots))}
	m.modules = append(m.modules, mod)
	routines := make([]routine, len(file.Functions))
	for i, function := range file.Functions {
		routines[i].Function, routines[i].module, routines[i].number = function, mod, int64(len(m.routines))
		m.routines = append(m.routines, &routines[i])
	}
	mod.routines = m.routines[len(m.routines)-len(routines):]
	for i, slot := range file.Slots {
		switch slot.Kind {
		case code.Global, code.Unbound:
			mod.slots[i] = value.Missing
		case code.Predeclared:
			mod.slots[i] = Predeclared(slot.Name)
			if slot.Name == source.ListingCases {
				mod.slots[i] = value.OfBool(!m.program.OmitsCases)
			}
			if field := slices.Index(selfQuestions[:], slot.Name); field >= 0 {
				m.asked[field] = true
			}
		case code.Literal:
			if failure := value.Catch(func() { mod.slots[i] = value.OfLiteral(slot.Literal) }); failure != nil {
				return source.ErrorAt(slot.Literal.TokenPos, "%s", failure.Message)
			}
		}
	}
	return nil
}

func (t *interpreter) runModule(mod *module) {
	mod.started = true
	t.push(mod.routines[0])
	t.run(len(t.frames) - 1)
}

// load runs a load statement.
func (t *interpreter) load(into *module, number int) {
	site, from := into.Loads[number], t.modules[into.Targets[number]]
	if !from.started {
		t.runModule(from)
		t.freeze(from)
	}
	for _, name := range site.Names {
		if into.slots[name.Slot] = from.global(name.Name); into.slots[name.Slot] == value.Missing {
			t.blame = protocol.Frame{File: into.Path, Line: int(name.Position.Line), Column: int(name.Position.Column)}
			value.Misuse("%q does not define %s%s", site.Module, name.Name, from.loadHint(name.Name))
		}
	}
}

// loadHint says what to do about a name that the module does not define.
func (mod *module) loadHint(name string) string {
	if builtIn, _ := Names(); slices.Contains(builtIn, name) {
		return ": it is a built-in, which needs no load"
	}
	return spell.Hint(name, mod.globals())
}

// freeze makes the module's values safe to share.
func (t *interpreter) freeze(mod *module) {
	for _, v := range mod.slots {
		t.encoder.Publish(v)
	}
}

// global returns the value of a global, which is value.Missing if it has none.
func (mod *module) global(name string) value.Value {
	if slot, ok := mod.Globals[name]; ok {
		return mod.slots[slot]
	}
	return value.Missing
}

func (mod *module) globals() []string {
	var names []string
	for _, slot := range mod.Slots {
		if slot.Kind == code.Global {
			names = append(names, slot.Name)
		}
	}
	return names
}

// declarationError places a failure of the top level at the user's line.
func (t *interpreter) declarationError(failure *value.Failure) error {
	if failure.Elsewhere != nil {
		return failure.Elsewhere
	}
	message, at := t.explain(failure, "the top level does not end: "), t.blame
	if frame, ok := firstUserFrame(t.stack()); ok && (at.File == "" || t.phase != declaring) {
		at = frame
	}
	if at.File == "" {
		at.File = t.spec.Path
	}
	return &textfile.Error{File: at.File, Line: at.Line, Column: at.Column, Message: message}
}

func firstUserFrame(stack []protocol.Frame) (protocol.Frame, bool) {
	for _, frame := range stack {
		if !frame.Library {
			return frame, true
		}
	}
	return protocol.Frame{}, false
}

// locate describes a paused frame. One that has not started is at its function's definition.
func (m *Machine) locate(stack []protocol.Frame, r *routine, pc int) []protocol.Frame {
	if r.module == m.prelude() {
		return stack
	}
	at := r.Position
	if pc > 0 {
		at = r.Positions[pc-1]
	}
	return append(stack, protocol.Frame{
		File: r.module.Path, Line: int(at.Line), Column: int(at.Column), Function: r.Name, Library: r.module.Library,
	})
}

func (t *interpreter) stack() []protocol.Frame {
	var stack []protocol.Frame
	for _, f := range slices.Backward(t.frames) {
		stack = t.locate(stack, f.routine, f.pc)
	}
	return stack
}

// explain returns a failure's message. If a loop did not end, it adds a preface and makes that loop the top frame.
func (t *interpreter) explain(failure *value.Failure, preface string) string {
	if !failure.Endless {
		return failure.Message
	}
	if l := t.endless; l.depth > 0 && l.depth <= len(t.frames) && t.frames[l.depth-1].routine == l.routine {
		t.frames = append(t.frames[:l.depth-1], l.frame)
	}
	return preface + failure.Message
}

// definition returns where a global is first assigned.
func (mod *module) definition(name string) protocol.Frame {
	at := mod.Slots[mod.Globals[name]].Position
	return protocol.Frame{File: mod.Path, Line: int(at.Line), Column: int(at.Column)}
}
