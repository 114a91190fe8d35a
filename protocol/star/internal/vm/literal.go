package vm

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/syntax"

	"github.com/fencepost/fencepost/protocol/star/internal/source"
	"github.com/fencepost/fencepost/protocol/star/internal/value"
)

// ParseLiteral reads None, a bool, a number, a string, a constant such as EQ, or a list, tuple or dict of those.
// It also reads sets, structs and ranges as they are printed.
func ParseLiteral(text string) (v value.Value, err error) {
	if len(text) > source.MaxFileSize {
		return v, fmt.Errorf("the value is too long: the limit is %d bytes", source.MaxFileSize)
	}
	expr, err := source.Dialect.ParseExpr("", strings.TrimSpace(text), 0)
	if bad, ok := errors.AsType[syntax.Error](err); ok {
		return v, errors.New("not a Starlark literal: " + bad.Msg)
	} else if err != nil {
		return v, err
	}
	if source.CheckNesting(expr) != nil {
		return v, fmt.Errorf("the value is nested too deeply: the limit is %d levels", source.MaxNesting)
	}
	t := newInterpreter(new(Machine))
	if failure := value.Catch(func() { v = t.literal(expr) }); failure != nil {
		return v, errors.New(failure.Message)
	}
	return v, nil
}

func (t *interpreter) literal(expr syntax.Expr) value.Value {
	switch e := expr.(type) {
	case *syntax.Literal:
		return value.OfLiteral(e)
	case *syntax.ParenExpr:
		return t.literal(e.X)
	case *syntax.Ident:
		if v := Predeclared(e.Name); v != value.Missing && v != value.Any && !v.IsCallable() {
			return v
		}
		value.Misuse("not a Starlark literal: %s needs quotes to be a string", e.Name)
	case *syntax.UnaryExpr:
		if e.Op == syntax.MINUS || e.Op == syntax.PLUS {
			return t.Unary(e.Op, t.literal(e.X))
		}
	case *syntax.ListExpr:
		return value.Of(value.List, t.literals(e.List)...)
	case *syntax.TupleExpr:
		return value.Of(value.Tuple, t.literals(e.List)...)
	case *syntax.DictExpr:
		dict := t.New(value.Dict)
		for _, element := range e.List {
			entry := element.(*syntax.DictEntry)
			if key := t.literal(entry.Key); !t.Put(dict, key, t.literal(entry.Value)) {
				value.Misuse("duplicate key: %s", value.Brief(key))
			}
		}
		return dict
	case *syntax.CallExpr:
		if name, ok := e.Fn.(*syntax.Ident); ok && constructors[name.Name] {
			return t.construct(name.Name, e.Args)
		}
	}
	value.Misuse("not a Starlark literal")
	return value.Missing
}

var constructors = map[string]bool{"set": true, "struct": true, "range": true}

func (t *interpreter) construct(name string, args []syntax.Expr) value.Value {
	var keywords []string
	for i, arg := range args {
		if named, ok := arg.(*syntax.BinaryExpr); ok && named.Op == syntax.EQ {
			keywords, args[i] = append(keywords, named.X.(*syntax.Ident).Name), named.Y
		} else if len(keywords) > 0 {
			value.Misuse("not a Starlark literal: a positional argument follows a named one")
		}
	}
	result, _ := t.invoke(Predeclared(name), t.literals(args), keywords)
	return result
}

func (t *interpreter) literals(exprs []syntax.Expr) []value.Value {
	values := t.Room(int64(len(exprs)))
	for _, e := range exprs {
		values = append(values, t.literal(e))
	}
	return values
}
