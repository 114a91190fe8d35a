package vm

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// This file has the operations that start threads or choose.

// body is a frozen function and its arguments, encoded, so that equal bodies are ==.
type body struct {
	machine *Machine
	encoded string
}

// birth is a thread that is started.
type birth struct {
	encoded string
	self    protocol.Self
}

// Start remembers its answers for the host, since engines start the same threads in every run. A kernel may have too many.
func (b body) Start(self protocol.Self) protocol.State {
	if self.Device {
		return b.start(self)
	}
	first, ok := b.machine.firstStates.Load(birth{b.encoded, self})
	if !ok {
		first, _ = b.machine.firstStates.LoadOrStore(birth{b.encoded, self}, b.start(self))
	}
	return first.(protocol.State)
}

func (b body) start(self protocol.Self) state {
	t := b.machine.acquire(running)
	t.self = t.packSelf(self)
	return t.step(func() {
		call := t.unpack(b.encoded).Items()
		if call[0].Kind() == value.Function {
			t.enter(call[0], call[1].Items(), nil)
		} else {
			t.enter(t.prelude().slots[preludeApply], call, nil)
		}
	})
}

// Function is the number of the def or the lambda, or -1 for a built-in.
func (b body) Function() int64 {
	if function := b.machine.unpack(b.encoded).Items()[0]; function.Kind() == value.Function {
		return function.Int()
	}
	return -1
}

// Sources lets a trace show the lines that its steps come from.
func (b body) Sources() map[string]string { return b.machine.program.Sources() }

// pack encodes a frozen value on its own.
func (t *interpreter) pack(v value.Value) string {
	t.encoder.Reset()
	t.encoder.Value(v)
	return string(t.encoder.Bytes)
}

func (m *Machine) unpack(encoded string) value.Value {
	d := value.NewDecoder(m.table, encoded)
	return d.Value()
}

func (t *interpreter) packBody(function value.Value, args ...value.Value) string {
	t.checkArguments(function, args...)
	return t.pack(t.HandOver(value.Of(value.Tuple, function, t.New(value.Tuple, args...))))
}

// handOver takes the function and the arguments of a call of launch or spawn.
func (t *interpreter) handOver() value.Value {
	c := &t.call
	if !c.Args[0].IsCallable() {
		c.Reject(0, "a function (write f rather than f())")
	}
	args := t.handedArguments()
	t.HandOver(args)
	return value.OfString(t.packBody(c.Args[0], t.Elements(args)...))
}

func (t *interpreter) handedArguments() value.Value {
	args := t.call.Or(launchArgs, value.Of(value.Tuple))
	if !isList(args) {
		t.call.Reject(launchArgs, "a tuple or a list, such as (x,)")
	}
	return args
}

func (t *interpreter) launch() {
	c := &t.call
	if c.Args[launchCode].Kind() == value.Kernel {
		t.launchCompiled()
		return
	}
	if c.Int(launchShared, 0) != 0 {
		c.Fail("shared is for a compiled kernel: a function's shared memory is declared with buffer(..., shared = True)")
	}
	t.writeLaunch(ops.Launch, t.handOver(), protocol.Launch{
		Blocks: int(c.Int(launchBlocks, 1)), Threads: int(c.Int(launchThreads, 1)), Stream: c.Int(launchStream, 0),
		Cooperative: c.Flag(launchCooperative), Early: c.Flag(launchEarly), Cluster: positive(c, launchCluster), Warp: positive(c, launchWarp),
	})
}

func (t *interpreter) spawn() {
	t.writeLaunch(ops.Spawn, t.handOver(), protocol.Launch{Daemon: t.call.Flag(2)})
}

// writeLaunch takes as code what handOver returns, or the tuple of a compiled kernel.
func (t *interpreter) writeLaunch(kind ops.Kind, code value.Value, l protocol.Launch) {
	t.beginKey(kind, outcomes[kind.Row().Result])
	for _, v := range []value.Value{
		code, value.OfInt(l.Blocks), value.OfInt(l.Threads), value.OfInt(l.Stream),
		value.OfBool(l.Cooperative), value.OfBool(l.Early), value.OfBool(l.Daemon), value.OfBool(l.StreamOp), value.OfInt(l.Cluster), value.OfInt(l.Warp),
	} {
		t.encoder.Value(v)
	}
}

func (m *Machine) readLaunch(d *value.Decoder) *protocol.Launch {
	code := d.Value()
	launch := protocol.Launch{
		Blocks: int(d.Value().Int()), Threads: int(d.Value().Int()), Stream: d.Value().Int(),
		Cooperative: d.Value().Truth(), Early: d.Value().Truth(), Daemon: d.Value().Truth(), StreamOp: d.Value().Truth(),
		Cluster: int(d.Value().Int()), Warp: int(d.Value().Int()),
	}
	if code.Kind() == value.Tuple {
		return new(harness.Sized(launch, m.compiledBody(code.Items())))
	}
	launch.Body = body{m, code.Text()}
	return &launch
}

func (t *interpreter) streamSync() {
	if t.call.Has(0) {
		t.writeOperation(ops.StreamSync, nothing)
	} else {
		t.beginKey(ops.StreamSyncAll, nothing)
	}
}

func (t *interpreter) choose() {
	from, result := t.call.Args[0], choice
	count := from.Len()
	switch {
	case from.Type() == "int":
		count, result = t.call.Int(0, 0), signed
	case !from.IsIterable():
		t.call.Reject(0, "an int or a list")
	}
	if count <= 0 {
		t.call.Fail("there is nothing to choose from")
	}
	t.choices = from
	t.beginKey(ops.Choose, result)
	t.encoder.Value(value.OfInt(count))
}
