package vm

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/internal/heap"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
	"github.com/fencepost/fencepost/protocol/internal/ptx/run"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// extern is a function of the spec that stands for one that a PTX file only declares.
type extern struct {
	machine  *Machine
	number   int
	function value.Value
	declared *parse.Function
	types    []string
}

// giveBack is the built-in with which the prelude ends an extern.
const giveBack = "_give_back"

// externs takes the argument of kernel that has that name.
func (t *interpreter) externs(module *parse.Module) map[string]*run.Function {
	c := &t.call
	matched, err := harness.Match(module, dictOf(c, kernelExterns, "functions", func(v value.Value) (value.Value, bool) { return v, v.IsCallable() }))
	t.must(err)
	functions := map[string]*run.Function{}
	for _, declared := range module.Functions {
		function, found := matched[declared]
		if !found {
			continue
		}
		if failure := value.Catch(func() { t.checkArguments(function, make([]value.Value, len(declared.Params))...) }); failure != nil {
			c.Fail("%s is called with %d arguments (%s)", names.Readable(declared.Name), len(declared.Params), failure.Message)
		}
		e := &extern{t.Machine, len(t.externFunctions), function, declared, harness.TypesOf(declared)}
		t.externFunctions, t.held = append(t.externFunctions, e), append(t.held, function)
		functions[declared.Name] = &run.Function{Start: e.start}
	}
	return functions
}

func (e *extern) start(self protocol.Self, args []run.Argument) protocol.State {
	t := e.machine.acquire(running)
	t.self = t.packSelf(self)
	return t.step(func() {
		values := t.Room(int64(len(args)))
		for i, arg := range args {
			values = append(values, t.externArgument(e, i, arg))
		}
		t.enter(t.prelude().slots[preludeExtern], []value.Value{e.function, value.Of(value.Tuple, values...), value.OfInt(e.number)}, nil)
	})
}

func (t *interpreter) externArgument(e *extern, i int, arg run.Argument) value.Value {
	if i < len(e.types) {
		if as, isFloat := harness.FloatType(e.declared.Params[i], e.types[i]); isFloat {
			return elementValue(as, as.Wrap(arg.Value))
		}
	}
	switch {
	case arg.Bytes.Array != nil:
		return t.refValue(arg.Bytes)
	case arg.IsLocal:
		bytes := t.Room(int64(len(arg.Local)))
		for _, b := range []byte(arg.Local) {
			bytes = append(bytes, value.OfInt(int(b)))
		}
		return value.Of(value.Tuple, bytes...)
	}
	return elementValue(heap.I64, arg.Value)
}

// giveBack ends an extern at a Return that has its result.
func (t *interpreter) giveBack() value.Value {
	result, declared := t.call.Args[0], t.externFunctions[t.call.Args[1].Int()].declared
	var bits int64
	if len(declared.Results) > 0 {
		size, as := declared.Results[0].Size, heap.Ptr
		floatType, isFloat := harness.FloatType(declared.Results[0], "")
		switch {
		case isFloat:
			as = floatType
		case result.Kind() == value.Float && size == heap.F64.Size():
			as = heap.F64
		case result.Kind() == value.Float && size == heap.F32.Size():
			as = heap.F32
		case result.Kind() == value.Bool:
			result = value.OfInt(result.Int())
		case size != heap.Ptr.Size():
			as = heap.I64
		}
		var fits bool
		if bits, fits = t.element(as, result, t.rank()); !fits {
			value.Misuse("%s must return a value of %d bytes, and its extern returned %s (%s)",
				names.Readable(declared.Name), size, value.Brief(result), result.Type())
		}
	}
	t.beginKey(ops.Return, signed)
	t.encoder.Value(value.OfInt(bits))
	t.paused = true
	return value.Missing
}
