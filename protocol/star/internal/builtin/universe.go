package builtin

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/fencepost/fencepost/protocol"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// Universe lists the functions that need nothing but their arguments.
var Universe = append([]*Function{
	define("abs(...)", delegate),
	define("all(iterable)", func(c *Call) value.Value { return value.OfBool(!hasTruth(c, false)) }),
	define("any(iterable)", func(c *Call) value.Value { return value.OfBool(hasTruth(c, true)) }),
	define("bool(x?)", func(c *Call) value.Value { return value.OfBool(c.Flag(0)) }),
	define("bytes(...)", delegate),
	define("chr(...)", delegate),
	define("dict(...)", func(c *Call) value.Value { return updateDict(c, c.New(value.Dict)) }),
	define("dir(x)", dir),
	define("enumerate(iterable, start?)", enumerate),
	define("fail(...)", fail),
	define("float(...)", delegate),
	define("getattr(x, name, default?)", getattr),
	define("hasattr(x, name)", hasattr),
	define("hash(...)", delegate),
	define("int(...)", toInt),
	define("len(x)", length),
	define("list(iterable?)", func(c *Call) value.Value { return collect(c, value.List) }),
	define("max(...)", func(c *Call) value.Value { return extreme(c, greatest) }),
	define("min(...)", func(c *Call) value.Value { return extreme(c, least) }),
	define("ord(...)", delegate),
	define("range(start, stop?, step?)", newRange),
	define("repr(x)", func(c *Call) value.Value { return text(c, c.Repr) }),
	define("reversed(iterable)", reversed),
	define("set(iterable?)", func(c *Call) value.Value { return c.Update(c.New(value.Set), c.Or(0, value.Of(value.Tuple))) }),
	define("sorted(iterable, key?, reverse?)", sorted),
	define("str(x)", func(c *Call) value.Value { return text(c, c.Str) }),
	define("struct(...)", newStruct),
	define("sum(iterable, start?)", sum),
	define("tuple(iterable?)", func(c *Call) value.Value { return collect(c, value.Tuple) }),
	define("type(x)", func(c *Call) value.Value { return c.NewString(c.Args[0].Type()) }),
	define("zip(...)", zip),
}, casts()...)

func delegate(c *Call) value.Value { return c.Delegate(starlark.Universe[c.Name], c.Args, c.Keywords) }

func text(c *Call, spell func(value.Value) string) value.Value {
	if c.HoldsOpaque(c.Args[0]) {
		return value.Any
	}
	return c.NewString(spell(c.Args[0]))
}

func toInt(c *Call) value.Value {
	if len(c.Args) == 1 && len(c.Keywords) == 0 && (c.Args[0].IsInt() || c.Args[0].Kind() == value.Bool) {
		return value.OfInt(c.Args[0].Int())
	}
	for _, arg := range c.Args {
		if arg.Kind() == value.String && arg.Len() > 2*value.MaxIntBits {
			value.Limit("an int is too large: the limit is %d bits", value.MaxIntBits)
		}
	}
	return delegate(c)
}

func length(c *Call) value.Value {
	n := c.Args[0].Len()
	if value.RefuseOpaque(c.Args[0], "len"); n < 0 {
		c.Fail("value of type %s has no len", c.Args[0].Type())
	}
	return value.OfInt(n)
}

func hasTruth(c *Call, truth bool) bool {
	for i := range c.Args[0].Count() {
		c.Work(1)
		element := c.Args[0].Element(i)
		if element.Kind() == value.Ref && element.Len() == 1 {
			value.RefuseCondition(element)
		}
		if element.Truth() == truth {
			return true
		}
	}
	return false
}

func collect(c *Call, kind value.Kind) value.Value {
	if c.Args[0] == value.Missing {
		return c.New(kind)
	}
	return c.New(kind, c.Elements(c.Args[0])...)
}

var rangeUpTo = Sign("range(stop)")

func newRange(c *Call) value.Value {
	if c.Args[1] == value.Missing && c.Args[2] == value.Missing {
		c.Signature = &rangeUpTo
		return c.NewRange(0, c.Int(0, 0), 1)
	}
	step := c.Int(2, 1)
	if step == 0 {
		c.Fail("step must not be zero")
	}
	return c.NewRange(c.Int(0, 0), c.Int(1, 0), step)
}

func reversed(c *Call) value.Value {
	items := append(c.Room(c.Args[0].Count()), c.Elements(c.Args[0])...)
	slices.Reverse(items)
	return value.Of(value.List, items...)
}

func enumerate(c *Call) value.Value {
	pairs, start := c.Room(c.Args[0].Count()), value.OfInt(c.Int(1, 0))
	for i, element := range c.Elements(c.Args[0]) {
		pairs = append(pairs, c.New(value.Tuple, c.Binary(syntax.PLUS, start, value.OfInt(i)), element))
	}
	return value.Of(value.List, pairs...)
}

var noOptions = Sign("()")

func zip(c *Call) value.Value {
	columns := c.Split(&noOptions)
	var height int64
	for i, column := range columns {
		if i == 0 || column.Count() < height {
			height = column.Count()
		}
	}
	rows := c.Room(height)
	for i := range height {
		row := c.Room(int64(len(columns)))
		for _, column := range columns {
			row = append(row, column.Element(i))
		}
		rows = append(rows, value.Of(value.Tuple, row...))
	}
	return value.Of(value.List, rows...)
}

func sum(c *Call) value.Value {
	total := c.Or(1, value.OfInt(0))
	for i := range c.Args[0].Count() {
		c.Work(1)
		total = c.Binary(syntax.PLUS, total, c.Args[0].Element(i))
	}
	return total
}

func newStruct(c *Call) value.Value {
	if len(c.Positional()) > 0 {
		c.Fail("every field needs a name, as in struct(a = 1)")
	}
	return c.NewStruct(c.Named(c.New(value.Dict)))
}

var separator = Sign("(sep?)")

// Join returns the text of a call of print or fail.
func Join(c *Call) string {
	args := c.Split(&separator)
	var text strings.Builder
	for i, arg := range args {
		if i > 0 {
			text.WriteString(c.Text(0, " "))
		}
		text.WriteString(c.Str(arg))
		value.CheckLength(int64(text.Len()))
	}
	c.Work(text.Len())
	return text.String()
}

func fail(c *Call) value.Value {
	message := Join(c)
	if message == "" {
		message = "fail was called"
	}
	panic(&value.Failure{Verdict: protocol.Assertion, Message: message})
}
