package machine

import (
	"github.com/fencepost/fencepost/internal/ops"
	"github.com/fencepost/fencepost/protocol"
)

// Data is the values of a range of cells.
type Data []Run

// Run is a stretch of equal values.
type Run struct{ Length, Value int64 }

// Append adds cells that all have one value.
func (d Data) Append(length, value int64) Data {
	if n := len(d); n > 0 && d[n-1].Value == value {
		d[n-1].Length += length
		return d
	}
	return append(d, Run{length, value})
}

// AppendInitial adds the first values of some cells.
func (d Data) AppendInitial(of *Copy, start, end int64) Data {
	if of.Uniform() {
		return d.Append(end-start, of.Initial(0))
	}
	for ; start < end; start++ {
		d = d.Append(1, of.Initial(start))
	}
	return d
}

// AppendLiteral adds what an operation with no source range writes.
func (d Data) AppendLiteral(op *Op) Data {
	if op.Values == nil {
		return append(d, Run{op.Write.Len + int64(len(op.Cells)), op.Fill})
	}
	for _, value := range op.Values {
		d = d.Append(1, value)
	}
	return d
}

// Values lists the values one by one.
func (d Data) Values() []int64 {
	var length int64
	for _, run := range d {
		length += run.Length
	}
	values := make([]int64, length)
	rest := values
	for _, run := range d {
		for i := range rest[:run.Length] {
			rest[i] = run.Value
		}
		rest = rest[run.Length:]
	}
	return values
}

// ResultOf returns the result of an access that has read some data and writes nothing.
func (op *Op) ResultOf(read Data) protocol.Result {
	if op.ByWarpgroup {
		return protocol.Result{}
	}
	if op.Result == ops.Number {
		return protocol.Result{Value: read[0].Value}
	}
	if op.Result == ops.Truth {
		return truth(len(read) == 0 || len(read) == 1 && read[0].Value == op.Fill)
	}
	return protocol.Result{Values: read.Values()}
}
