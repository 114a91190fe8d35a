package nvshmem

import (
	"fmt"

	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

func ordering(kind ops.Kind) func(*call) int64 {
	return func(c *call) int64 {
		c.do(protocol.Op{Kind: kind})
		return 0
	}
}

func putOne(c *call) int64 {
	c.do(protocol.Op{Kind: ops.Put, Target: c.word("dest"), Value: c.operand("value"), PE: c.rank()})
	return 0
}

func getOne(c *call) int64 {
	return c.fetch(protocol.Op{Kind: ops.Get, Source: c.word("source"), PE: c.rank()})[0]
}

// shape is what a put or a get moves: so many pieces, each of which is one transfer. It counts in the function's type.
type shape struct {
	pieces, length       int64
	destStep, sourceStep int64
	// destBytes and sourceBytes reach from the first piece to the end of the last.
	destBytes, sourceBytes int64
}

func (c *call) shape() shape {
	count, each := c.count("nelems"), c.width/c.element.Size()
	destStride, sourceStride := int64(1), int64(1)
	if c.takes("dst") && count > 1 {
		destStride, sourceStride = c.stride("dst", count), c.stride("sst", count)
	}
	if destStride == 1 && sourceStride == 1 {
		return shape{pieces: min(count, 1), length: count * each, destBytes: count * c.width, sourceBytes: count * c.width}
	}
	return shape{
		pieces: count, length: each, destStep: destStride * each, sourceStep: sourceStride * each,
		destBytes: ((count-1)*destStride + 1) * c.width, sourceBytes: ((count-1)*sourceStride + 1) * c.width,
	}
}

func (c *call) stride(name string, count int64) int64 {
	stride := c.number(name)
	switch {
	case stride < 1:
		c.misuse("the stride %s is %d, and must be at least 1", name, stride)
	case stride > heap.MostBytes/(count-1):
		c.misuse("%d elements at a stride %s of %d reach past the end of any tensor", count, name, stride)
	}
	return stride
}

func part(ref protocol.Ref, start, length int64) protocol.Ref { return ref.Slice(start, start+length) }

// nextPiece goes round again if the shape has another piece.
func (c *call) nextPiece(s shape) int64 {
	if c.lap.index++; c.lap.index < s.pieces {
		return c.again()
	}
	return 0
}

func put(kind ops.Kind) func(*call) int64 {
	return func(c *call) int64 {
		op, s := protocol.Op{Kind: kind, PE: c.rank()}, c.shape()
		switch signals := kind.Row().Signals; {
		case s.pieces == 0 && signals: // T2
			return signalOp(c)
		case s.pieces == 0:
			return 0
		case signals:
			c.addSignal(&op)
		}
		op.Target = part(c.symmetric("dest", s.destBytes, c.element), c.lap.index*s.destStep, s.length)
		if from := c.lap.index * s.sourceStep; c.isLocal("source", s.sourceBytes) {
			op.Values = c.local("source", from, s.length, c.element)
		} else {
			op.Source = part(c.own("source", s.sourceBytes, c.element), from, s.length)
		}
		c.do(op)
		return c.nextPiece(s)
	}
}

func get(kind ops.Kind) func(*call) int64 {
	return func(c *call) int64 {
		op, s := protocol.Op{Kind: kind, PE: c.rank()}, c.shape()
		if s.pieces == 0 {
			return 0
		}
		source := c.symmetric("source", s.sourceBytes, c.element)
		if c.isLocal("dest", s.destBytes) {
			for i := range s.pieces {
				op.Source = part(source, i*s.sourceStep, s.length)
				c.store("dest", i*s.destStep, c.fetch(op), c.element)
			}
			return 0
		}
		op.Source = part(source, c.lap.index*s.sourceStep, s.length)
		dest := part(c.own("dest", s.destBytes, c.element), c.lap.index*s.destStep, s.length)
		if dest.Array.Shared {
			c.do(protocol.Op{Kind: ops.Write, Target: dest, Values: c.fetch(op)})
		} else {
			op.Target = dest
			c.do(op)
		}
		return c.nextPiece(s)
	}
}

// fetch gets elements for a destination that no transfer can write.
func (c *call) fetch(op protocol.Op) []int64 {
	if op.Kind != ops.Get {
		c.unknown("a get that does not block is modelled only where dest is in a tensor")
	}
	return c.askList(op, op.Source)
}

// NVSHMEM's numbers for the updates of a signal.
const (
	signalSet = 9
	signalAdd = 10
)

func (c *call) addSignal(op *protocol.Op) {
	op.Signal, op.Second = c.symmetric("sig_addr", 8, heap.U64), c.argument("signal").Value
	switch number := c.number("sig_op"); number {
	case signalSet:
		op.Update = protocol.Set
	case signalAdd:
		op.Update = protocol.Add
	default:
		c.misuse("%d is no signal operation: NVSHMEM's are 9 (SET) and 10 (ADD), whatever a binding's comments say", number)
	}
}

func signalOp(c *call) int64 {
	op := protocol.Op{Kind: ops.Signal, PE: c.rank()}
	c.addSignal(&op)
	c.do(op)
	return 0
}

func atomicFetch(c *call) int64 {
	return c.ask(protocol.Op{Kind: ops.RemoteLoad, Target: c.word("source"), PE: c.rank()}).Value
}

func atomic(kind ops.Kind) func(*call) int64 {
	return func(c *call) int64 { return c.update(kind, nil) }
}

func add(ofIntegers, ofFloats ops.Kind) func(*call) int64 {
	return func(c *call) int64 {
		if c.element.IsFloat() {
			return c.update(ofFloats, heap.Combiner("add", c.element.String()))
		}
		return c.update(ofIntegers, nil)
	}
}

func combine(kind ops.Kind, operator string) func(*call) int64 {
	return func(c *call) int64 { return c.update(kind, heap.Combiner(operator, fmt.Sprint("b", 8*c.width))) }
}

// update makes an atomic that writes. Where the function takes no value, it is 1.
func (c *call) update(kind ops.Kind, combiner *protocol.Combiner) int64 {
	op := protocol.Op{Kind: kind, Target: c.word("dest"), Value: 1, PE: c.rank(), Combiner: combiner}
	if c.takes("value") {
		op.Value = c.operand("value")
	}
	if c.takes("cond") {
		op.Second = c.steering("cond", c.operand("cond"))
	}
	return c.make(op, kind.Row().Result == ops.Number).Value
}
