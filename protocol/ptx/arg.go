package ptx

import (
	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/internal/harness"
	"github.com/fencepost/fencepost/protocol/internal/heap"
)

// Arg is an argument of a kernel, or a field of one. The zero Arg is a null pointer.
type Arg struct{ value harness.Argument }

// Ref is the address of a reference's first element.
func Ref(ref protocol.Ref) Arg { return Arg{harness.Pointer{Ref: ref}} }

// Int is a number, which takes the parameter's type.
func Int[N int | int64](n N) Arg { return Arg{harness.Int(int64(n))} }

// Float is a number, which takes the parameter's type.
func Float(x float64) Arg { return Arg{harness.Float(x)} }

// Bool is 1 or 0, which a struct holds in a byte.
func Bool(b bool) Arg { return Arg{harness.Bool(b)} }

// As gives a number the type that it needs as a field. It leaves any other Arg as it is.
func (a Arg) As(t Type) Arg {
	if n, isNumber := a.value.(harness.Number); isNumber {
		return Arg{n.As(heap.Type(t))}
	}
	return a
}

// Pack is a struct that is passed by value, laid out as C does. The elements of an array are fields like any others.
func Pack(fields ...Arg) Arg { return Arg{harness.Struct(arguments(fields))} }

// TensorMap is a tiled CUtensorMap. Sizes count elements, outermost first. Nil strides are dense, and the swizzle is 0,
// 32, 64 or 128 bytes.
func TensorMap(ref protocol.Ref, shape, box, strides []int64, swizzle int64) Arg {
	return Arg{harness.TensorMap{Ref: ref, Shape: shape, Box: box, Strides: strides, Swizzle: swizzle}}
}

func arguments(args []Arg) []harness.Argument {
	converted := make([]harness.Argument, len(args))
	for i, arg := range args {
		if converted[i] = arg.value; arg.value == nil {
			converted[i] = harness.Pointer{}
		}
	}
	return converted
}
