package parse

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
)

var spaces = map[string]Space{
	".reg": Register, ".param": Parameter, ".local": Local, ".shared": Shared, ".global": Global, ".const": Constant, ".tex": Handle,
}

// typeSizes is in bytes.
var typeSizes = map[string]int64{
	"pred": 1, "b8": 1, "u8": 1, "s8": 1,
	"b16": 2, "u16": 2, "s16": 2, "f16": 2, "bf16": 2,
	"b32": 4, "u32": 4, "s32": 4, "f32": 4, "f16x2": 4, "bf16x2": 4,
	"b64": 8, "u64": 8, "s64": 8, "f64": 8,
	"b128":   16,
	"texref": 8, "samplerref": 8, "surfref": 8,
}

// declaration reads a statement that declares one variable or several.
func (p *parser) declaration(extern bool) []*Variable {
	common := p.variableType()
	common.Extern = extern
	var list []*Variable
	for more := true; more; more = p.accept(",") {
		list = append(list, p.declarator(common))
	}
	p.expect(";")
	return list
}

// variableType reads from the state space up to the name.
func (p *parser) variableType() Variable {
	v := Variable{Space: spaces[p.take()], Vector: 1}
	for p.attribute(); p.kind == dotted; p.attribute() {
		t := p.token
		p.next()
		_, isSpace := spaces[t.text]
		switch {
		case t.text == ".align":
			align := p.natural("an alignment")
			if bits.OnesCount(uint(align)) != 1 {
				p.failAt(t.line, "the alignment %d is not a power of two", align)
			}
			// After .ptr it is the alignment of what the parameter points at.
			if !v.Pointer {
				v.Align = int64(align)
			}
		case t.text == ".v2", t.text == ".v4", t.text == ".v8":
			v.Vector = int(t.text[2] - '0')
		case t.text == ".ptr":
			v.Pointer = true
		case v.Pointer && isSpace:
		case v.Type == "" && typeSizes[t.text[1:]] > 0:
			v.Type = t.text[1:]
		default:
			p.failAt(t.line, "expected a variable's type or name, but found %s", t)
		}
	}
	switch v.Type {
	case "":
		p.expected("a type such as .b32")
	case "texref", "samplerref", "surfref":
		v.Space = Handle
	}
	v.Size = typeSizes[v.Type] * int64(v.Vector)
	if v.Align == 0 {
		v.Align = v.Size
	}
	return v
}

// attribute skips .attribute(.managed) and the like, which say where the driver puts a thing.
func (p *parser) attribute() {
	if !p.accept(".attribute") {
		return
	}
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		if p.accept(".unified") {
			p.expect("(")
			p.operands(false)
			p.expect(")")
		} else {
			p.expect(".managed")
		}
	}
	p.expect(")")
}

// count reads the <N> after a name, and is 0 if there is none.
func (p *parser) count() int {
	if !p.accept("<") {
		return 0
	}
	line := p.line
	n := p.natural("a count")
	if n > maxCount {
		p.failAt(line, "this declares %d names, and the limit is %d", n, maxCount)
	}
	p.expect(">")
	return n
}

// declarator reads a name, and its bounds and initializer.
func (p *parser) declarator(v Variable) *Variable {
	p.countPart()
	v.Line = p.line
	v.Name = p.takeKind(word, "a variable's name")
	v.Count = p.count()
	// shape has the bounds from the outermost in. The first is 0 if it is left out.
	var shape []int64
	for p.accept("[") {
		var bound int64
		if p.text != "]" || v.Array {
			bound = p.integer("an array's bound")
		}
		if bound < 0 || bound == 0 && v.Array || bound > maxVariableSize/v.Size {
			p.fail("%s cannot have the bound %d: a variable has from 1 byte to %d GiB", v.Name, bound, maxVariableSize>>30)
		}
		p.expect("]")
		shape = append(shape, bound)
		v.Size *= max(bound, 1)
		v.Array = true
	}
	unbounded := v.Array && shape[0] == 0
	var rows int64
	if p.accept("=") {
		rows = p.initializer(&v, shape)
	}
	if unbounded {
		v.Size *= rows
	}
	return &v
}

// initializer returns how many items its outermost braces hold.
func (p *parser) initializer(v *Variable, shape []int64) int64 {
	if v.Space == Handle {
		p.expect("{")
		p.skipToBrace()
		return 1
	}
	if v.Space != Global && v.Space != Constant || v.Extern {
		p.failAt(v.Line, "%s cannot have an initializer: only a .global or .const variable that is not .extern can", v.Name)
	}
	if v.Vector > 1 {
		shape = append(shape, int64(v.Vector))
	}
	p.initialized = 0
	return p.initialItems(v, shape, 0, v.Size)
}

// initialItems fills the size bytes at offset. Where the first bound is left out, size is that of one item.
func (p *parser) initialItems(v *Variable, shape []int64, offset, size int64) (count int64) {
	if len(shape) == 0 {
		// The manual pads a short row with zeros, and ptxas does not.
		if offset != p.initialized {
			p.fail("a row of %s before this one is short, and ptxas would not pad it: write its zeros", v.Name)
		}
		p.initialized += size
		p.initialValue(v, offset, size)
		return 1
	}
	p.enter()
	p.expect("{")
	stride := size / max(shape[0], 1)
	for more := p.text != "}"; more; more = p.accept(",") {
		if count == shape[0] && count > 0 || (count+1)*stride > maxVariableSize {
			p.fail("%s has more initial values than elements", v.Name)
		}
		p.initialItems(v, shape[1:], offset+count*stride, stride)
		count++
	}
	p.expect("}")
	p.leave()
	return count
}

// reserve counts memory that a few characters of the file can ask for.
func (p *parser) reserve(bytes int64) {
	if p.initialBytes += bytes; p.initialBytes > MaxSize {
		p.fail("the file's initializers are too large: the limit is %d MiB", MaxSize>>20)
	}
}

func (p *parser) initialValue(v *Variable, offset, size int64) {
	line := p.line
	var c constant
	switch {
	case p.isName():
		if size != 4 && size != 8 {
			p.fail("an address does not fit an element of %s, whose type is .%s", v.Name, v.Type)
		}
		p.relocation(v, Relocation{Offset: offset, Size: int(size)})
		return
	case p.kind == number && p.byteAt(p.at) != ',' && p.peek().text == "(":
		// A mask, as in 0xFF00(table), picks one byte.
		mask := p.literal().bits
		skip := bits.TrailingZeros64(mask) / 8
		if mask == 0 || mask != 0xFF<<(8*skip) {
			p.fail("the mask %s does not pick one whole byte", p.token)
		}
		p.next()
		p.expect("(")
		if p.isName() {
			p.relocation(v, Relocation{Offset: offset, Size: 1, Skip: skip})
			p.expect(")")
			return
		}
		c = signed(uint64(p.integer("what a mask picks from")) & mask >> (8 * skip))
		p.expect(")")
	default:
		c = p.expression()
	}
	var element [8]byte
	binary.LittleEndian.PutUint64(element[:], p.initialBits(v, c, line))
	addresses := offset - int64(len(v.Initial))
	p.reserve(addresses + size)
	v.Initial = append(append(v.Initial, make([]byte, addresses)...), element[:size]...)
}

func (p *parser) initialBits(v *Variable, c constant, line int) uint64 {
	switch {
	case v.Type == "b128", strings.HasPrefix(v.Type, "bf"):
	case c.kind == Integer && v.Type[0] != 'f':
		return c.bits
	case c.kind == Single && (v.Type == "f32" || v.Type == "b32"), c.kind == Double && (v.Type == "f64" || v.Type == "b64"):
		return c.bits
	case c.kind == Double && v.Type == "b16":
		// Clang writes a _Float16 so, and ptxas keeps the low bits without converting them.
		return c.bits
	case c.kind == Double && (v.Type == "f32" || v.Type == "b32"):
		return uint64(math.Float32bits(float32(c.float())))
	}
	p.failAt(line, "this initial value does not fit %s, whose type is .%s", v.Name, v.Type)
	return 0
}

func (p *parser) relocation(v *Variable, r Relocation) {
	p.countPart()
	r.Symbol = p.take()
	if r.Symbol == "generic" && p.accept("(") {
		r.Generic = true
		r.Symbol = p.takeKind(word, "a variable's name")
		r.Addend = p.offset()
		p.expect(")")
	}
	r.Addend += p.offset()
	v.Addresses = append(v.Addresses, r)
}
