package protocol

import (
	"cmp"

	"github.com/fencepost/fencepost/internal/ops"
)

// Control, properties, kernels and host threads.

// Return ends the thread.
func (s Self) Return() Action {
	return Action{kind: ops.Return}.madeBy(s)
}

// ReturnValue ends a function that a compiled kernel has called, with its result.
func (s Self) ReturnValue(value int64) Action {
	return Action{kind: ops.Return, value: value}.madeBy(s)
}

// Continue does no operation: the machine steps again at once, from the new state and with the same Result.
func (s Self) Continue() Action {
	return Action{local: true}.madeBy(s)
}

// Check is Continue if the condition holds, and else an Assertion.
func (s Self) Check(condition bool, message string) Action {
	if condition {
		return Action{local: true, checks: true}.madeBy(s)
	}
	failure := failed(Assertion, message, 0)
	failure.checks = true
	return failure.madeBy(s)
}

// Choose gives each number from 0 to n-1, in different executions.
func (s Self) Choose(n int64) Action {
	return Action{kind: ops.Choose, value: n}.madeBy(s)
}

// Begin starts an operation on the protocol's Object. The arguments must be comparable; nil is None.
func (s Self) Begin(name string, args Value) Action {
	return Action{kind: ops.Begin, call: Call{Name: name, Value: cmp.Or(args, None)}}.madeBy(s)
}

// End ends the operation that Begin started. The result must be comparable; nil is None.
func (s Self) End(result Value) Action {
	return Action{kind: ops.End, call: Call{Value: cmp.Or(result, None)}}.madeBy(s)
}

// Launch queues a kernel on stream 0.
func (s Self) Launch(kernel Body, blocks, threads int) Action {
	return Action{kind: ops.Launch, launch: Launch{Body: kernel, Blocks: blocks, Threads: threads}}.madeBy(s)
}

// LaunchWith queues a kernel on another stream, or a cooperative or early one. Blocks and Threads must be set.
func (s Self) LaunchWith(launch Launch) Action {
	return Action{kind: ops.Launch, launch: launch}.madeBy(s)
}

// StreamSync waits until the stream is empty.
func (s Self) StreamSync(stream int64) Action {
	return Action{kind: ops.StreamSync, value: stream}.madeBy(s)
}

// StreamSyncAll waits until every stream of the rank is empty.
func (s Self) StreamSyncAll() Action {
	return Action{kind: ops.StreamSyncAll}.madeBy(s)
}

// StreamWait makes later kernels on stream wait for those already queued on other.
func (s Self) StreamWait(stream, other int64) Action {
	return Action{kind: ops.StreamWait, value: stream, second: other}.madeBy(s)
}

// Spawn starts a host thread, and gives its handle.
func (s Self) Spawn(body Body) Action {
	return Action{kind: ops.Spawn, launch: Launch{Body: body}}.madeBy(s)
}

// SpawnDaemon is as Spawn, for a thread that need not end.
func (s Self) SpawnDaemon(body Body) Action {
	return Action{kind: ops.Spawn, launch: Launch{Body: body, Daemon: true}}.madeBy(s)
}

// Join waits for a spawned thread.
func (s Self) Join(handle int64) Action {
	return Action{kind: ops.Join, value: handle}.madeBy(s)
}

// BlockSync is __syncthreads.
func (s Self) BlockSync() Action {
	return Action{kind: ops.BlockSync}.madeBy(s)
}

// NamedSync arrives at the block's barrier id, and waits for count arrivals.
func (s Self) NamedSync(id, count int64) Action {
	return Action{kind: ops.NamedSync, value: id, second: count}.madeBy(s)
}

// NamedArrive is as NamedSync, but does not wait.
func (s Self) NamedArrive(id, count int64) Action {
	return Action{kind: ops.NamedArrive, value: id, second: count}.madeBy(s)
}

// LaunchDependents lets the next early kernel start.
func (s Self) LaunchDependents() Action {
	return Action{kind: ops.LaunchDependents}.madeBy(s)
}

// DependencySync waits, in an early kernel, for the kernels before it.
func (s Self) DependencySync() Action {
	return Action{kind: ops.DependencySync}.madeBy(s)
}

// GridSync meets all the threads of a cooperative kernel.
func (s Self) GridSync() Action {
	return Action{kind: ops.GridSync}.madeBy(s)
}
