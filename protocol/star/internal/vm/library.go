package vm

import (
	"cmp"
	"hash/fnv"
	"slices"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star/internal/builtin"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// This file has the functions that only the built-in libraries get.

// Those of selfQuestions that are for libraries.
const (
	inKernel    = "in_kernel"
	clusterSize = "blocks_in_cluster"
	warpSize    = "lanes_in_warp"
)

func defineForLibraries() {
	libraryOnly = append(libraryOnly, inKernel, clusterSize, warpSize)
	for _, f := range []struct {
		signature string
		run       func(*interpreter) value.Value
	}{
		{"misuse(message)", func(t *interpreter) value.Value { return t.stop(protocol.Misuse) }},
		{"unknown(message)", func(t *interpreter) value.Value { return t.stop(protocol.Unknown) }},
		{"in_thread()", func(t *interpreter) value.Value { return value.OfBool(t.phase == running) }},
		{"serial()", (*interpreter).serial},
		{"node_of(pe)", func(t *interpreter) value.Value { return value.OfInt(t.node(t.call.Int(0, 0))) }},
		{"n_nodes()", func(t *interpreter) value.Value { return value.OfInt(t.node(int64(t.World.PEs-1)) + 1) }},
		{"fingerprint(x)", func(t *interpreter) value.Value { return value.OfInt(fingerprint(t.Str(t.call.Args[0]))) }},
		{"labelled(items, label)", func(t *interpreter) value.Value { return t.Labelled(t.call.Args[0], t.call.Text(1, "")) }},
		{"label_of(x)", func(t *interpreter) value.Value { return value.OfString(t.call.Args[0].Label()) }},
		{"silent(array)", (*interpreter).silent},
		{"address_of(ref)", (*interpreter).addressOf},
		{"array_numbered(number)", func(t *interpreter) value.Value { return t.arrays[t.call.Int(0, 0)].ref }},
		{"memory_model()", func(t *interpreter) value.Value { return value.OfString(t.World.Memory.String()) }},
		{"note_queue_pair()", func(t *interpreter) value.Value { t.hasQueuePairs = true; return value.NoneValue }},
		{"note_blocking(stream)", (*interpreter).noteBlocking},
		{"wrap(ref, value)", (*interpreter).wrap},
		{"stream_op(fn, args, stream)", (*interpreter).streamOp},
	} {
		define(f.signature, f.run)
		libraryOnly = append(libraryOnly, natives[len(natives)-1].Name)
	}
}

func (t *interpreter) stop(verdict protocol.Verdict) value.Value {
	panic(&value.Failure{Verdict: verdict, Message: t.Str(t.call.Args[0])})
}

// serial returns a new number each time. It is not for threads, which could not agree on one.
func (t *interpreter) serial() value.Value {
	if t.phase == running || t.phase == modelling {
		t.call.Fail("only the top level can call this")
	}
	t.serials++
	return value.OfInt(t.serials)
}

// noteBlocking adds a stream to the world's blocking ones (Q2), before or after the world is declared.
func (t *interpreter) noteBlocking() value.Value {
	if t.phase != declaring {
		t.call.Fail("only the top level can call this")
	}
	t.World.Blocking = append(t.World.Blocking, t.call.Int(0, 0))
	return value.NoneValue
}

func (t *interpreter) node(pe int64) int64 {
	t.needThread()
	if t.World.NodeSize == 0 {
		return 0
	}
	return pe / int64(t.World.NodeSize)
}

// fingerprint sums a text up in 63 bits. That of the empty text is 0.
func fingerprint(text string) int64 {
	if text == "" {
		return 0
	}
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(text)) // a hash never fails
	return int64(hash.Sum64() >> 1)
}

// arrayOf returns the array that the first argument refers to.
func (t *interpreter) arrayOf() *array {
	ref := t.call.Args[0]
	if ref.Kind() != value.Ref {
		value.Misuse("a reference to a buffer or flags is needed, not %s (%s)", value.Brief(ref), ref.Type())
	}
	return t.arrays[ref.Array()]
}

// silent makes an array that has just been declared protocol.Array.Silent, and returns it.
func (t *interpreter) silent() value.Value {
	t.arrayOf().Silent = true
	return t.call.Args[0]
}

// addressOf takes a reference apart. Its pe is as value.Value.Peer gives it, and its bits are 0 unless it has a width.
func (t *interpreter) addressOf() value.Value {
	a, ref, fields := t.arrayOf(), t.call.Args[0], t.New(value.Dict)
	t.Put(fields, value.OfString("array"), value.OfString(a.Name))
	t.Put(fields, value.OfString("number"), value.OfInt(ref.Array()))
	t.Put(fields, value.OfString("flags"), value.OfBool(a.Flags))
	t.Put(fields, value.OfString("shared"), value.OfBool(a.Shared))
	t.Put(fields, value.OfString("bits"), value.OfInt(a.Bits))
	t.Put(fields, value.OfString("tensor"), value.OfBool(a.isTensor()))
	t.Put(fields, value.OfString("start"), value.OfInt(ref.Int()))
	t.Put(fields, value.OfString("pe"), ref.Peer())
	return t.NewStruct(fields)
}

// wrap returns the value that a cell would hold, as an operation wraps its operands.
func (t *interpreter) wrap() value.Value {
	a, operand := t.arrayOf(), t.call.Args[1]
	if a.isTensor() {
		if element, fits := t.element(a.view.As, operand, t.rank()); fits {
			return elementValue(a.view.As, element)
		}
	}
	if value.RefuseOpaque(operand, "the value"); operand.Type() != "int" {
		value.Misuse("the value must be an int, not %s (%s)%s", value.Brief(operand), operand.Type(), value.IntHint(operand))
	}
	if a.Bits == 0 || a.Signed {
		return builtin.Signed(operand, cmp.Or(a.Bits, 64))
	}
	return builtin.Unsigned(operand, a.Bits)
}

// refuseBesideVerbs keeps an operation from ordering or completing work requests, which nothing in verbs can do.
func (t *interpreter) refuseBesideVerbs(row *ops.Row) {
	if t.hasQueuePairs && (row.Marks || row.Completes) && t.answer(slices.Index(selfQuestions[:], inKernel)) == 0 {
		value.Limit("%s: on the host it is not modelled beside the verbs library. Use sync_all() for a barrier, "+
			"and the completion of an RDMA read to learn that writes have landed", row.Name)
	}
}

// streamOp queues a function of the library's as a protocol.Launch.StreamOp.
func (t *interpreter) streamOp() value.Value {
	t.needThread()
	stream := t.call.Int(2, 0)
	t.writeLaunch(ops.Launch, t.handOver(), protocol.Launch{Blocks: 1, Threads: 1, Stream: stream, StreamOp: true})
	t.paused = true
	return value.Missing
}
