package vm

import (
	"encoding/binary"
	"maps"
	"slices"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star/internal/builtin"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// native is a predeclared function. It has either pure, or run, which finds its arguments in the thread's call.
type native struct {
	builtin.Signature
	pure func(*builtin.Call) value.Value
	run  func(*interpreter) value.Value
	// stops is true of an operation that no poll can contain.
	stops bool
}

// family is a kind of constant. A constant's number is its family, then a byte with its value in package protocol.
type family int64

const (
	orders family = iota
	scopes
	comparisons
	updates
	spaces
)

var familyNames = [...][]string{
	orders:      {"RELAXED", "ACQUIRE", "RELEASE", "ACQ_REL", "SC"},
	scopes:      {"SYS", "GPU", "CLUSTER", "BLOCK"},
	comparisons: {"EQ", "NE", "GT", "GE", "LT", "LE"},
	updates:     {"SET", "ADD"},
	spaces:      {"SHARED", "GLOBAL"}, // counted from protocol.Shared
}

// Alternatives returns the names of the constants that can stand where a constant does.
func Alternatives(constant value.Value) []string { return familyNames[constant.Int()>>8] }

const selfFields = 11

// selfQuestions names the functions that return a thread's protocol.Self.
var selfQuestions = [selfFields]string{
	"my_pe", "n_pes", "block_id", "n_blocks", "thread_id", "n_threads", "cluster_rank", "lane_id", inKernel, clusterSize, warpSize,
}

// libraryOnly lists the names that users' files do not get.
var libraryOnly = []string{builtin.Arrange.Name, giveBack}

var (
	natives []native
	// predeclared makes a new value for each Machine, since a value belongs to one table.
	predeclared = map[string]func() value.Value{
		"None":  func() value.Value { return value.NoneValue },
		"True":  func() value.Value { return value.True },
		"False": func() value.Value { return value.False },
		"ANY":   func() value.Value { return value.Any },
	}
)

// The table is filled here because the functions in it refer to it.
func init() {
	for _, f := range append(slices.Clip(builtin.Universe), builtin.Arrange) {
		natives = append(natives, native{Signature: f.Signature, pure: f.Run})
	}
	define("print(...)", (*interpreter).printLine)
	define("check(condition, message?)", (*interpreter).check)
	for field, name := range selfQuestions {
		define(name+"()", func(t *interpreter) value.Value { return t.ask(field) })
	}
	defineDeclarations()
	defineOperations()
	defineForLibraries()
	defineArguments()
	define(giveBack+"(result, number)", (*interpreter).giveBack)
	for number, n := range natives {
		predeclared[n.Name] = func() value.Value { return value.Named(value.Builtin, n.Name, int64(number)) }
	}
	for f, names := range familyNames {
		for i, name := range names {
			predeclared[name] = func() value.Value { return value.Named(value.Constant, name, int64(f<<8|i)) }
		}
	}
}

func define(signature string, run func(*interpreter) value.Value) {
	natives = append(natives, native{Signature: builtin.Sign(signature), run: run})
}

// Names returns the predeclared names of users' files, and of libraries.
func Names() (user, library []string) {
	library = slices.Sorted(maps.Keys(predeclared))
	user = slices.DeleteFunc(slices.Clone(library), func(name string) bool { return slices.Contains(libraryOnly, name) })
	return user, library
}

// Predeclared returns the value of a predeclared name, or value.Missing.
func Predeclared(name string) value.Value {
	if create := predeclared[name]; create != nil {
		return create()
	}
	return value.Missing
}

func (t *interpreter) printLine() value.Value {
	if line := builtin.Join(&t.call); t.print != nil {
		t.print(line)
	}
	return value.NoneValue
}

func (t *interpreter) check() value.Value {
	switch condition := t.call.Args[0]; condition.Kind() { // Each of these would pass, whatever it holds.
	case value.Opaque:
		if t.Trusting {
			return value.NoneValue
		}
		value.RefuseOpaque(condition, "the check")
	case value.Ref, value.Function, value.Builtin, value.Method, value.Kernel, value.Pack, value.TensorMap:
		t.call.Reject(0, "something that can be false")
	case value.String, value.Bytes:
		t.call.Fail("the condition is the text %s: the condition comes first, and the message second", value.Brief(condition))
	case value.List, value.Tuple:
		t.call.Fail("the condition is the %s %s: write check(condition, message), check(all(conditions)) or check(len(items) > 0)",
			condition.Type(), value.Brief(condition))
	default:
	}
	if t.call.Args[0].Truth() {
		return value.NoneValue
	}
	message := t.Str(t.call.Or(1, value.OfString("")))
	if message == "" {
		message = "check failed"
	}
	panic(&value.Failure{Verdict: protocol.Assertion, Message: message})
}

func (t *interpreter) ask(field int) value.Value {
	if t.phase == initialising && selfQuestions[field] == "n_pes" {
		return value.OfInt(t.World.PEs)
	}
	t.needThread()
	if selfQuestions[field] == inKernel {
		return value.OfBool(t.answer(field) != 0)
	}
	return value.OfInt(t.answer(field))
}

// answer returns a field of the thread's protocol.Self, or 0 if no code can ask for it.
func (t *interpreter) answer(field int) (n int64) {
	if !t.asked[field] {
		return 0
	}
	d := value.NewDecoder(nil, t.self)
	for _, asked := range t.asked[:field+1] {
		if asked {
			n = d.Uint()
		}
	}
	return n
}

// packSelf leaves out what no code can ask for, so that threads which differ only in that share their states.
func (m *Machine) packSelf(self protocol.Self) string {
	fields := [selfFields]int{
		self.PE, self.PEs, self.Block, self.Blocks, self.Thread, self.Threads, self.ClusterRank(), self.Lane(),
		int(value.OfBool(self.Device).Int()), self.Cluster, self.Warp,
	}
	packed := make([]byte, 0, 4*selfFields)
	for i, asked := range m.asked {
		if asked {
			packed = binary.AppendUvarint(packed, uint64(fields[i]))
		}
	}
	return string(packed)
}

func (t *interpreter) needThread() {
	switch t.phase {
	case running:
	case declaring:
		t.call.Fail("only a thread can call this, not the top level: call it from main, which every rank runs")
	case initialising:
		t.call.Fail("only a thread can call this, not an init function, which gets the rank as its argument")
	case modelling:
		t.call.Fail("only a thread can call this, not the step function of linearizable")
	}
}
