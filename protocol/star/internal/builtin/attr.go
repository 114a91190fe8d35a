package builtin

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/spell"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

var methods = [...]map[string]*Function{
	value.String: textMethods(value.String),
	value.Bytes:  textMethods(value.Bytes),
	value.Ref:    byName(define("on(pe)", on), define("in_block(rank)", inBlock), define("multicast(team?)", multicast), define("view(dtype)", view)),
	value.Kernel: byName(define("symbol(name, dtype?)", func(c *Call) value.Value { return c.Tensors.Symbol() })),
	value.List:   byName(listMethods...),
	value.Dict:   byName(dictMethods...),
	value.Set:    byName(setMethods...),
	value.Cell:   nil,
}

func byName(functions ...*Function) map[string]*Function {
	table := map[string]*Function{}
	for _, f := range functions {
		table[f.Name] = f
	}
	return table
}

// Method returns a method of a value, or nil.
func Method(receiver value.Value, name string) *Function { return methods[receiver.Kind()][name] }

// Attr returns x.name.
func Attr(m *value.Meter, x value.Value, name string) value.Value {
	found, ok := lookUp(m, x, name)
	if !ok {
		value.Misuse("%s has no .%s field or method%s", x.Type(), name, attrHint(x, name))
	}
	return found
}

var pythonListMethods = map[string]string{
	"sort":    ": write x = sorted(x) instead",
	"reverse": ": write x = reversed(x) instead",
	"copy":    ": write list(x) instead",
	"count":   ": write len([e for e in x if e == value]) instead",
}

func attrHint(x value.Value, name string) string {
	if advice, ok := pythonListMethods[name]; ok && x.Kind() == value.List {
		return advice
	}
	return spell.Hint(name, attrNames(x))
}

func lookUp(m *value.Meter, x value.Value, name string) (value.Value, bool) {
	if x.Kind() == value.Struct {
		return x.Field(name)
	}
	if Method(x, name) == nil {
		return value.Missing, false
	}
	return value.Compound(value.Method, name, 0, append(m.Room(1), x)...), true
}

func attrNames(x value.Value) []string {
	if x.Kind() != value.Struct {
		return slices.Sorted(maps.Keys(methods[x.Kind()]))
	}
	var names []string
	for field := range slices.Chunk(x.Items(), 2) {
		names = append(names, field[0].Text())
	}
	return names
}

func dir(c *Call) value.Value {
	list := c.New(value.List)
	for _, name := range attrNames(c.Args[0]) {
		c.Append(list, c.NewString(name))
	}
	return list
}

func hasattr(c *Call) value.Value {
	_, ok := lookUp(c.Meter, c.Args[0], c.Text(1, ""))
	return value.OfBool(ok)
}

func getattr(c *Call) value.Value {
	if !hasattr(c).Truth() && c.Args[2] != value.Missing {
		return c.Args[2]
	}
	return Attr(c.Meter, c.Args[0], c.Text(1, ""))
}

// Int32 returns an argument that must be an int of 32 bits, such as a rank.
func (c *Call) Int32(i int) int64 {
	n := c.Int(i, 0)
	if n < math.MinInt32 || n > math.MaxInt32 {
		c.Fail("%s is out of range: %d", c.Params[i], n)
	}
	return n
}

func on(c *Call) value.Value { return c.On(c.Receiver, value.OfInt(c.Int32(0))) }

func view(c *Call) value.Value { return c.Tensors.View() }

func inBlock(c *Call) value.Value { return c.InBlock(c.Receiver, value.OfInt(c.Int32(0))) }

func multicast(c *Call) value.Value {
	if !c.Has(0) {
		return c.Multicast(c.Receiver, value.NoneValue)
	}
	if !c.Args[0].IsIterable() {
		c.Reject(0, "a list of ranks")
	}
	ranks := c.Elements(c.Args[0])
	if slices.ContainsFunc(ranks, func(pe value.Value) bool { return !pe.IsInt() }) {
		c.Reject(0, "a list of ranks")
	}
	return c.Multicast(c.Receiver, c.New(value.Tuple, ranks...))
}

func textMethods(kind value.Kind) map[string]*Function {
	table := map[string]*Function{}
	for _, name := range value.Named(kind, "", 0).TextMethods() {
		table[name] = define(name+"(...)", textMethod)
	}
	return table
}

// textMethod first refuses the calls whose results would be far larger than their arguments.
func textMethod(c *Call) value.Value {
	text, args := c.Receiver.Text(), c.Args
	c.Work(len(text))
	switch {
	case c.Name == "format":
		c.ReserveCopies(strings.Count(text, "{"), args)
	case c.Name == "replace" && len(args) >= 2 && args[0].Kind() == value.String:
		c.ReserveCopies(strings.Count(text, args[0].Text()), args[1:2])
	case c.Name == "join" && len(args) == 1 && args[0].IsIterable():
		parts := c.Elements(args[0])
		var size int64
		for _, part := range parts {
			size += int64(len(text)) + max(part.Len(), 0)
			value.CheckLength(size - int64(len(text)))
		}
		args = []value.Value{value.Of(value.Tuple, parts...)}
	case strings.HasSuffix(c.Name, "strip") && len(args) == 1 && args[0].Kind() == value.String:
		c.Work(len(text) * len(args[0].Text()) / 64)
	}
	return c.Delegate(c.Receiver.TextMethod(c.Name), args, c.Keywords)
}
