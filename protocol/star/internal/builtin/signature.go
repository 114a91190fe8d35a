// Package builtin holds Starlark's built-in functions and methods, which take no step of the protocol.
package builtin

import (
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/spell"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// Signature says which arguments a built-in takes.
type Signature struct {
	Name     string
	Params   []string
	Required int
	// Variadic built-ins get their arguments as they were given.
	Variadic bool
}

// Sign reads a signature such as "put(dest, source, pe, qp?)" or "zip(...)".
func Sign(text string) Signature {
	name, params, _ := strings.Cut(strings.TrimSuffix(text, ")"), "(")
	s := Signature{Name: name, Variadic: params == "..."}
	if params == "" || s.Variadic {
		return s
	}
	for param := range strings.SplitSeq(params, ", ") {
		param, optional := strings.CutSuffix(param, "?")
		s.Params = append(s.Params, param)
		if !optional {
			s.Required++
		}
	}
	return s
}

// Tensors runs the methods that need a spec's declarations, on the current Call.
type Tensors interface {
	View() value.Value
	Symbol() value.Value
}

// Call is a call of a built-in.
type Call struct {
	*value.Meter
	*Signature
	Tensors  Tensors
	Receiver value.Value
	// Args has a value for each parameter, which is value.Missing if it was left out.
	// For a variadic built-in it has the positional arguments, then one for each of Keywords.
	Args     []value.Value
	Keywords []string
	// ByKey is set by a built-in that needs a key function applied. It returns a tuple of a value, a list and the
	// function; the true result is what Arrange makes of the first two and the list's keys.
	ByKey bool

	room [10]value.Value // as many as launch has
}

// Bind matches arguments, of which the last have keywords, to a signature.
func (c *Call) Bind(s *Signature, args []value.Value, keywords []string) {
	c.Signature, c.Args, c.Keywords = s, args, keywords
	if s.Variadic || len(keywords) == 0 && len(args) == len(s.Params) {
		return
	}
	positional := len(args) - len(keywords)
	if positional > len(s.Params) {
		c.Fail("got %d arguments, want at most %d (%s)", positional, len(s.Params), strings.Join(s.Params, ", "))
	}
	bound := c.room[:len(s.Params)]
	for i := range bound {
		if bound[i] = value.Missing; i < positional {
			bound[i] = args[i]
		}
	}
	for i, keyword := range keywords {
		at := slices.Index(s.Params, keyword)
		if at < 0 {
			c.Fail("unexpected keyword argument %s%s", keyword, spell.Hint(keyword, s.Params))
		}
		if bound[at] != value.Missing {
			c.Fail("got two values for %s", keyword)
		}
		bound[at] = args[positional+i]
	}
	for i, arg := range bound[:s.Required] {
		if arg == value.Missing {
			c.Fail("missing argument for %s", s.Params[i])
		}
	}
	c.Args = bound
}

// Split takes the positional arguments from a variadic call, and binds the others to a signature.
func (c *Call) Split(options *Signature) []value.Value {
	positional, name := c.Positional(), c.Name
	named := *options
	named.Name = name
	c.Bind(&named, c.Args[len(positional):], c.Keywords)
	return positional
}

// Positional returns the arguments of a variadic call that have no keyword.
func (c *Call) Positional() []value.Value { return c.Args[:len(c.Args)-len(c.Keywords)] }

// Named puts the keyword arguments of a variadic call in a dict.
func (c *Call) Named(dict value.Value) value.Value {
	for i, arg := range c.Args[len(c.Positional()):] {
		c.Put(dict, c.NewString(c.Keywords[i]), arg)
	}
	return dict
}

// Fail stops the spec for a misuse of the built-in.
func (c *Call) Fail(format string, args ...any) { value.Misuse(c.Name+": "+format, args...) }

// Reject stops the spec for an argument that is not what is wanted.
func (c *Call) Reject(i int, want string) {
	got := c.Args[i]
	value.RefuseOpaque(got, c.Name+": "+c.Params[i])
	hint := ""
	if strings.HasPrefix(want, "an int") {
		hint = value.IntHint(got)
	}
	c.Fail("%s must be %s, not %s (%s)%s", c.Params[i], want, value.Brief(got), got.Type(), hint)
}

// Has reports whether an argument was given, and is not None.
func (c *Call) Has(i int) bool { return c.Args[i] != value.Missing && c.Args[i] != value.NoneValue }

// Or returns an argument, or byDefault if it was left out.
func (c *Call) Or(i int, byDefault value.Value) value.Value {
	if c.Args[i] == value.Missing {
		return byDefault
	}
	return c.Args[i]
}

// Int returns an argument that must be an int, or byDefault if it was left out.
func (c *Call) Int(i int, byDefault int64) int64 {
	arg := c.Args[i]
	switch {
	case arg.IsInt():
		return arg.Int()
	case arg.Kind() == value.BigInt:
		c.Fail("%s is out of range: %s", c.Params[i], value.Brief(arg))
	case arg != value.Missing:
		c.Reject(i, "an int")
	}
	return byDefault
}

// Text returns an argument that must be a string, or byDefault if it was left out.
func (c *Call) Text(i int, byDefault string) string {
	if c.Args[i] == value.Missing {
		return byDefault
	}
	if c.Args[i].Kind() != value.String {
		c.Reject(i, "a string")
	}
	return c.Args[i].Text()
}

// Flag returns the truth of an argument, which is false if it was left out.
func (c *Call) Flag(i int) bool { return c.Or(i, value.False).Truth() }

// Bool returns an argument that must be True or False, or byDefault if it was left out or is None.
func (c *Call) Bool(i int, byDefault bool) bool {
	if !c.Has(i) {
		return byDefault
	}
	if c.Args[i].Kind() != value.Bool {
		c.Reject(i, "True or False")
	}
	return c.Args[i].Truth()
}

// Function is a built-in function or method.
type Function struct {
	Signature
	Run func(*Call) value.Value
}

func define(signature string, run func(*Call) value.Value) *Function {
	return &Function{Sign(signature), run}
}
