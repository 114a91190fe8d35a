package vm

import (
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/spell"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/star/internal/builtin"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// Limits on declarations.
const (
	MaxPEs          = 1 << 16
	MaxDeclarations = 100_000 // of each kind
)

// Declarations is what a run of the top level has declared.
type Declarations struct {
	protocol.Protocol
	Params []Param
	Cases  []Case
	// These have no File if there is no world, no main, or no call of linearizable.
	WorldAt, MainAt, ObjectAt protocol.Frame

	// settings replaces the defaults of params.
	settings map[string]value.Value
	arrays   []*array
	// These give positions in Params, Cases and arrays.
	paramIndex, caseIndex, arrayIndex map[string]int

	harness *harness.Harness
	// viewNumbers gives the positions in arrays of the heap's views.
	viewNumbers map[*protocol.Array]int
	// kernels are by the texts of their values.
	kernels         map[string][]*harness.Kernel
	kernelCount     int
	externFunctions []*extern

	objectInit, objectStep value.Value
	// serials counts the calls of serial.
	serials int
	// held has the values that declarations keep, which count against the limit on memory.
	held []value.Value
}

// Param is a declared param.
type Param struct {
	Name    string
	Default value.Value
}

// Case is a declared case.
type Case struct {
	Name   string
	Expect []protocol.Verdict
	Match  string
	Params map[string]value.Value
	// At is the call of case, and Line the line of the spec that led to it.
	At   protocol.Frame
	Line int
}

func defineDeclarations() {
	declare := func(signature string, run func(*interpreter) value.Value) {
		define(signature, func(t *interpreter) value.Value {
			if t.phase != declaring {
				t.call.Fail("only the top level can call this")
			}
			return run(t)
		})
	}
	declare("param(name, default)", (*interpreter).declareParam)
	declare("world(pes?, node_size?, sms?, memory?, pairing?, loading?, nic_atomics?, block_order?, blocking?)", (*interpreter).declareWorld)
	declare("buffer(name, size?, init?, shared?)", (*interpreter).declareArray)
	declare("flags(name, size?, init?, bits?, signed?, shared?)", (*interpreter).declareArray)
	declare("mbarriers(name, size?, count?)", (*interpreter).declareArray)
	declare("tensor(name, size?, dtype?, init?, flags?)", (*interpreter).declareTensor)
	declare(kernelSignature, (*interpreter).declareKernel)
	declare("case(...)", (*interpreter).declareCase)
	declare("linearizable(init, step)", (*interpreter).declareObject)
}

// here returns the user's line that is running.
func (t *interpreter) here() protocol.Frame {
	t.Work(len(t.frames))
	frame, _ := firstUserFrame(t.stack())
	return frame
}

// numbered returns the number of a name, which is the next one if the name is new.
func numbered(index *map[string]int, name string) (number int, isNew bool) {
	if number, known := (*index)[name]; known {
		return number, false
	}
	if len(*index) >= MaxDeclarations {
		value.Limit("there are too many declarations: the limit is %d of each kind", MaxDeclarations)
	}
	if *index == nil {
		*index = map[string]int{}
	}
	number = len(*index)
	(*index)[name] = number
	return number, true
}

// declaredName returns the first argument of a declaration.
func (t *interpreter) declaredName() string {
	name := t.call.Text(0, "")
	if name == "" {
		t.call.Fail("the name is empty")
	}
	t.held = append(t.held, t.call.Args[0])
	return name
}

// keep returns a copy of v that later changes do not reach.
func (t *interpreter) keep(v value.Value) value.Value {
	t.held = append(t.held, t.Import(v, t.arrayNumber))
	return t.held[len(t.held)-1]
}

func (t *interpreter) declareParam() value.Value {
	name, byDefault := t.declaredName(), t.call.Args[1]
	if number, isNew := numbered(&t.paramIndex, name); isNew {
		t.Params = append(t.Params, Param{name, t.keep(byDefault)})
	} else if earlier := t.Params[number].Default; !t.Equal(earlier, byDefault) {
		t.call.Fail("%q is already declared, with the default %s", name, value.Brief(earlier))
	}
	if setting, ok := t.settings[name]; ok {
		return t.Import(setting, t.arrayNumber)
	}
	return byDefault
}

// HasParam reports whether the run has declared a param.
func (d *Declarations) HasParam(name string) bool {
	_, ok := d.paramIndex[name]
	return ok
}

// oneOf returns which of the words an argument is. The first is the default.
func oneOf(c *builtin.Call, i int, words ...string) int {
	word := c.Text(i, words[0])
	at := slices.Index(words, word)
	if at < 0 {
		c.Fail(`%s must be one of "%s", not %q%s`, c.Params[i], strings.Join(words, `", "`), word, spell.Hint(word, words))
	}
	return at
}

// positive returns an argument that is at least 1, or 0 if it is None or left out.
func positive(c *builtin.Call, i int) int {
	if !c.Has(i) {
		return 0
	}
	n := c.Int32(i)
	if n < 1 {
		c.Fail("%s must be at least 1, not %d", c.Params[i], n)
	}
	return int(n)
}

func (t *interpreter) declareWorld() value.Value {
	c := &t.call
	if t.WorldAt.File != "" {
		c.Fail("the world is already declared, at %s:%d", t.WorldAt.File, t.WorldAt.Line)
	}
	if pes := c.Int(0, 1); pes > MaxPEs {
		c.Fail("%d ranks are too many: the limit is %d", pes, MaxPEs)
	}
	t.WorldAt = t.here()
	t.World = protocol.World{
		PEs: max(positive(c, 0), 1), NodeSize: positive(c, 1), SMs: positive(c, 2),
		Memory:        protocol.Memory(oneOf(c, 3, protocol.PTX.String(), protocol.Practical.String(), protocol.Sequential.String())),
		LoosePairing:  oneOf(c, 4, "strict", "loose") == 1,
		EagerLoading:  oneOf(c, 5, "lazy", "eager") == 1,
		GlobalAtomics: oneOf(c, 6, "own", "global") == 1,
		BlocksInOrder: oneOf(c, 7, "any", "index") == 1,
		Blocking:      t.World.Blocking, // those that a library has noted
	}
	if c.Has(8) && !isList(c.Args[8]) {
		c.Reject(8, "a list of streams")
	}
	if c.Has(8) {
		for _, stream := range t.Elements(c.Args[8]) {
			if !stream.IsInt() || stream.Int() == 0 {
				c.Reject(8, "a list of streams other than 0")
			}
			t.World.Blocking = append(t.World.Blocking, stream.Int())
		}
	}
	return value.NoneValue
}

func (t *interpreter) declareObject() value.Value {
	if t.ObjectAt.File != "" {
		t.call.Fail("the model is already declared, at %s:%d", t.ObjectAt.File, t.ObjectAt.Line)
	}
	if !t.call.Args[1].IsCallable() {
		t.call.Reject(1, "a function")
	}
	t.ObjectAt, t.objectInit, t.objectStep = t.here(), t.call.Args[0], t.call.Args[1]
	t.held = append(t.held, t.objectInit, t.objectStep)
	return value.NoneValue
}

// completeDeclarations freezes the globals, and does what had to wait for the end of the top level.
func (t *interpreter) completeDeclarations() {
	t.World.PEs = max(t.World.PEs, 1)
	t.phase = initialising
	t.sizeArrays()
	t.blame = protocol.Frame{}
	for _, mod := range t.modules {
		t.freeze(mod)
	}
	for _, e := range t.externFunctions {
		t.encoder.Publish(e.function)
	}
	t.initialiseArrays()
	if t.blame = t.ObjectAt; t.ObjectAt.File != "" {
		t.encoder.Publish(t.objectStep)
		t.Object = t.object(t.objectInit, t.objectStep)
	}
	if main := t.spec.global("main"); main != value.Missing {
		t.Main, t.MainAt = t.entry("main", main), t.blame
	}
	if finish := t.spec.global("finish"); finish.IsCallable() {
		t.Finish = t.entry("finish", finish)
	}
}

func (t *interpreter) entry(name string, function value.Value) protocol.Body {
	t.blame = t.spec.definition(name)
	if !function.IsCallable() {
		value.Misuse("%s must be a function, not %s", name, function.Type())
	}
	if failure := value.Catch(func() { t.checkArguments(function) }); failure != nil {
		value.Misuse("%s is called with no arguments (%s): call my_pe() for the rank", name, failure.Message)
	}
	return body{t.Machine, t.packBody(function)}
}

// MainHint suggests a global of the spec that was meant to be main.
func (m *Machine) MainHint() string {
	if nearest := spell.Nearest("main", m.spec.globals()); nearest != "" {
		return " (did you mean to call " + nearest + " main?)"
	}
	return ""
}
