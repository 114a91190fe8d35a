package builtin

import (
	"fmt"

	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// casts returns i8 to i64 and u8 to u64, which wrap a number as a cast in C does.
func casts() (functions []*Function) {
	for _, bits := range []int{8, 16, 32, 64} {
		functions = append(functions,
			define(fmt.Sprintf("i%d(x)", bits), func(c *Call) value.Value { return cast(c, Signed, bits) }),
			define(fmt.Sprintf("u%d(x)", bits), func(c *Call) value.Value { return cast(c, Unsigned, bits) }))
	}
	return functions
}

func cast(c *Call, wrap func(value.Value, int) value.Value, bits int) value.Value {
	x := c.Args[0]
	switch {
	case x == value.Any:
		return x
	case x.Kind() == value.Bool:
		x = value.OfInt(x.Int())
	case x.Type() != "int":
		c.Reject(0, "an int")
	}
	return wrap(x, bits)
}

// Signed returns the low bits of an int, in two's complement.
func Signed(x value.Value, bits int) value.Value {
	return value.OfInt(x.Wrapped() << (64 - bits) >> (64 - bits))
}

// Unsigned returns the low bits of an int.
func Unsigned(x value.Value, bits int) value.Value {
	return value.OfUint(uint64(x.Wrapped()) << (64 - bits) >> (64 - bits))
}
