package value

import (
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/syntax"
)

type printer struct {
	*Meter
	out  []byte
	path []*object
	// sorted prints dicts and sets in an order that does not depend on how they were built.
	sorted bool
}

// Repr returns what repr(v) does.
func (m *Meter) Repr(v Value) string { return (&printer{Meter: m}).text(v) }

// SortedRepr is as Repr, but gives equal dicts and sets the same text.
func (m *Meter) SortedRepr(v Value) string { return (&printer{Meter: m, sorted: true}).text(v) }

// Str returns what str(v) does.
func (m *Meter) Str(v Value) string {
	switch v.Kind() {
	case String:
		return v.o.text
	case Bytes:
		return string([]rune(v.o.text))
	default:
		return m.Repr(v)
	}
}

// Brief returns the start of v's text, for a message.
func Brief(v Value) string {
	const longest = 80
	p := printer{Meter: &Meter{steps: MaxSteps - 2*longest}}
	if Catch(func() { p.print(v) }) != nil || len(p.out) > longest {
		return strings.ToValidUTF8(string(p.out[:min(len(p.out), longest)]), "") + "..."
	}
	return string(p.out)
}

func (p *printer) text(v Value) string {
	p.print(v)
	p.reserveText(int64(len(p.out)))
	return string(p.out)
}

func (p *printer) write(parts ...string) {
	for _, part := range parts {
		p.out = append(p.out, part...)
		p.Work(len(part))
	}
	CheckLength(int64(len(p.out)))
}

func (p *printer) print(v Value) {
	p.Work(1)
	switch v.Kind() {
	case Int:
		p.write(strconv.FormatInt(v.n, 10))
	case None, Bool, Float, BigInt:
		p.write(v.scalar().String())
	case String, Bytes:
		p.write(syntax.Quote(v.o.text, v.Kind() == Bytes))
	case Constant:
		p.write(v.o.text)
	case Opaque:
		p.write("ANY")
	case Kernel:
		p.write("<kernel ", v.o.text, ">")
	case Pack, TensorMap:
		p.container(v, v.Type()+"(", "", ")")
	case Handle:
		p.write("<thread ", strconv.FormatInt(v.n, 10), ">")
	case Ref:
		p.write(v.refName())
	case Builtin:
		p.write("<built-in function ", v.o.text, ">")
	case Method:
		p.write("<built-in method ", v.o.text, " of ", v.Part(0).Type(), " value>")
	case Function:
		p.write("<function ", v.o.text, ">")
	case Range:
		p.printRange(v)
	case List:
		p.container(v, "[", "", "]")
	case Dict:
		p.container(v, "{", ": ", "}")
	case Set:
		p.container(v, "set([", "", "])")
	case Struct:
		p.container(v, "struct(", " = ", ")")
	case Tuple:
		if v.Len() == 1 {
			p.container(v, "(", "", ",)")
		} else {
			p.container(v, "(", "", ")")
		}
	case Unbound, Cell, branch:
		p.write("<", v.Type(), ">")
	}
}

func (p *printer) printRange(v Value) {
	args := v.o.items[rangeStart:]
	if v.Part(rangeStep).n == 1 {
		args = args[:2]
		if args[0].n == 0 {
			args = args[1:]
		}
	}
	p.container(Of(Tuple, args...), "range(", "", ")")
}

// container prints the items of v. If there is a link, they are pairs with the link between them.
func (p *printer) container(v Value, open, link, closing string) {
	if v.Kind() >= List && slices.Contains(p.path, v.o) {
		p.write(open, "...", closing)
		return
	}
	Descend(len(p.path))
	p.path = append(p.path, v.o)
	stride := 1
	if link != "" {
		stride = 2
	}
	entries := slices.Chunk(v.Items(), stride)
	if p.sorted && (v.Kind() == Dict || v.Kind() == Set) {
		entries = slices.Values(slices.SortedFunc(entries, func(a, b []Value) int {
			return strings.Compare(p.Repr(a[0]), p.Repr(b[0]))
		}))
	}
	p.write(open)
	separator := ""
	for entry := range entries {
		p.write(separator)
		separator = ", "
		if v.Kind() == Struct {
			p.write(entry[0].o.text)
		} else {
			p.print(entry[0])
		}
		if link != "" {
			p.write(link)
			p.print(entry[1])
		}
	}
	p.write(closing)
	p.path = p.path[:len(p.path)-1]
}
