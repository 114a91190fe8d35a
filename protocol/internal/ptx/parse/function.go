package parse

import (
	"slices"
	"strconv"
)

func (p *parser) function() *Function {
	p.countPart()
	f := &Function{Line: p.line}
	f.Entry = p.take() == ".entry"
	p.attribute()
	if !f.Entry {
		f.Results = p.parameters()
	}
	f.Name = p.takeKind(word, "a function's name")
	f.Params = p.parameters()
	p.debug.beginFunction()
	p.functionDirectives(f)
	if p.text == "{" {
		f.Body = p.block()
	} else if !p.accept(";") {
		p.expected("the body of " + f.Name)
	}
	return f
}

// parameters reads a list in parentheses, if there is one.
func (p *parser) parameters() []*Variable {
	if !p.accept("(") || p.accept(")") {
		return nil
	}
	var list []*Variable
	for more := true; more; more = p.accept(",") {
		if p.text != ".param" && p.text != ".reg" {
			p.expected("a parameter")
		}
		list = append(list, p.declarator(p.variableType()))
	}
	p.expect(")")
	return list
}

func (p *parser) functionDirectives(f *Function) {
	for p.kind == dotted {
		if p.text == ".pragma" {
			p.pragma()
			continue
		}
		switch directive := p.token; p.take() {
		case ".reqntid":
			f.RequiredThreads = p.dimensions()
		case ".maxntid":
			f.MostThreads = p.dimensions()
		case ".reqnctapercluster":
			f.RequiredCluster = p.dimensions()
		case ".maxclusterrank":
			f.MostBlocksInCluster = p.natural("a number of blocks")
		case ".explicitcluster":
			f.ExplicitCluster = true
		case ".blocksareclusters":
			f.BlocksAreClusters = true
		case ".minnctapersm", ".maxnctapersm", ".maxnreg", ".local_maxnreg", ".abi_preserve", ".abi_preserve_control":
			p.natural("a number")
		case ".noreturn":
		default:
			p.failAt(directive.line, "%s is not a directive that a function can have", directive)
		}
	}
}

func (p *parser) dimensions() [3]int {
	sizes := [3]int{1, 1, 1}
	for i := 0; i == 0 || i < len(sizes) && p.accept(","); i++ {
		if p.text == "0" {
			p.expected("a size of at least 1")
		}
		sizes[i] = p.natural("a size")
	}
	return sizes
}

func (p *parser) block() *Block {
	opened := p.line
	p.enter()
	p.expect("{")
	b := &Block{}
	labels := map[string]int{}
	for !p.accept("}") {
		p.countPart()
		switch {
		case p.kind == word:
			line, start := p.line, p.tokenStart()
			name := p.take()
			if !p.accept(":") {
				b.Statements = append(b.Statements, p.instruction(&Instruction{Opcode: name, Line: line, Start: start}))
				continue
			}
			if first, ok := labels[name]; ok {
				p.failAt(line, "the label %s is already on line %d: inline assembly that is used twice needs braces around its labels", name, first)
			}
			labels[name] = line
			if label := p.label(name, line); label != nil {
				b.Statements = append(b.Statements, label)
			}
		case p.text == "@":
			b.Statements = append(b.Statements, p.guarded())
		case p.text == "{":
			b.Statements = append(b.Statements, p.block())
		case p.text == ".loc":
			p.location()
		case p.text == ".file":
			p.file()
		case p.text == ".pragma":
			p.pragma()
		case p.text == ";":
			p.next()
		case p.kind == end:
			p.fail("the PTX is cut short: the brace on line %d is never closed", opened)
		default:
			extern := p.linkage()
			if p.text == ".entry" || p.text == ".func" {
				p.nestedDeclaration(opened)
				continue
			}
			if _, ok := spaces[p.text]; !ok {
				p.expected("an instruction, a label or a declaration")
			}
			for _, v := range p.declaration(extern) {
				b.Statements = append(b.Statements, v)
			}
		}
	}
	p.leave()
	return b
}

// nestedDeclaration reads a function that inline assembly declares in order to call it.
func (p *parser) nestedDeclaration(opened int) {
	f := &Function{Line: p.line}
	if p.take() == ".func" {
		f.Results = p.parameters()
		f.Name = p.takeKind(word, "a function's name")
		f.Params = p.parameters()
		p.functionDirectives(f)
		if p.accept(";") {
			p.addFunction(f)
			return
		}
	}
	p.failAt(f.Line, "a function begins here, but the brace on line %d is not closed", opened)
}

// label reads what follows the colon. It returns nil for the labels that only describe an indirect call.
func (p *parser) label(name string, line int) *Label {
	switch {
	case p.accept(".branchtargets"):
		return &Label{Name: name, Targets: p.targets(), Line: line}
	case p.accept(".calltargets"):
		p.targets()
		return nil
	case p.accept(".callprototype"):
		p.parameters()
		p.takeKind(word, `"_"`)
		p.parameters()
		p.functionDirectives(&Function{})
		p.expect(";")
		return nil
	}
	return &Label{Name: name, Line: line}
}

func (p *parser) targets() []string {
	var names []string
	for more := true; more; more = p.accept(",") {
		p.countPart()
		name := p.takeKind(word, "a label")
		count := p.count()
		if count == 0 {
			names = append(names, name)
		}
		p.reserve(int64(count) * int64(len(name)))
		for i := range count {
			p.countPart()
			names = append(names, name+strconv.Itoa(i))
		}
	}
	p.expect(";")
	return names
}

func (p *parser) guarded() *Instruction {
	start := p.tokenStart()
	p.next()
	in := &Instruction{Unless: p.accept("!"), Start: start}
	in.Guard = p.takeKind(word, "a predicate")
	in.Line = p.line
	in.Opcode = p.takeKind(word, "an instruction")
	return p.instruction(in)
}

// instruction reads what follows the opcode.
func (p *parser) instruction(in *Instruction) *Instruction {
	if c := in.Opcode[0]; c == '%' || c == '$' {
		p.failAt(in.Line, "expected an instruction, but found %s", brief(in.Opcode))
	}
	in.Source = p.debug.current
	p.modifierStack = p.modifierStack[:0]
	for p.kind == dotted {
		p.countPart()
		p.modifierStack = append(p.modifierStack, p.take()[1:])
	}
	if len(p.modifierStack) > 0 {
		in.Modifiers = slices.Clone(p.modifierStack)
	}
	if in.OperandsAt = p.tokenStart(); p.text != ";" {
		in.Operands = p.operands(in.Opcode == "call")
	}
	if p.kind != end && p.text != ";" {
		p.failAt(in.Line, `expected "," or ";" in this %s instruction, but found %s`, brief(in.Opcode), p.token)
	}
	in.End = p.at
	p.expect(";")
	return in
}

func (p *parser) tokenStart() int { return p.at - len(p.text) }

// operands reads one or more, with commas between them. In a call a parenthesis opens a list, and elsewhere an expression.
func (p *parser) operands(inCall bool) []Operand {
	p.enter()
	base := len(p.operandStack)
	for more := true; more; more = p.accept(",") {
		o := p.operand(inCall)
		if p.accept("|") {
			o = Operand{Kind: Pair, Items: []Operand{o, p.operand(false)}}
		}
		p.operandStack = append(p.operandStack, o)
	}
	list := slices.Clone(p.operandStack[base:])
	p.operandStack = p.operandStack[:base]
	p.leave()
	return list
}

func (p *parser) operand(inCall bool) Operand {
	p.countPart()
	switch {
	case p.isName():
		return p.named()
	case p.accept("["):
		return p.address()
	case p.accept("{"):
		o := Operand{Kind: Vector, Items: p.operands(false)}
		p.expect("}")
		return o
	case inCall && p.accept("("):
		o := Operand{Kind: List}
		if p.text != ")" {
			o.Items = p.operands(false)
		}
		p.expect(")")
		return o
	case (p.text == "!" || p.text == "-") && p.peek().isName():
		p.next()
		o := p.named()
		o.Negated = true
		return o
	}
	c := p.expression()
	return Operand{Kind: c.kind, Bits: c.bits}
}

func (t token) isName() bool { return t.kind == word && t.text != warpSize }

func (p *parser) named() Operand {
	o := Operand{Kind: Name, Name: p.take()}
	if p.kind == dotted {
		o.Name += p.take()
	}
	if p.text == "[" {
		p.fail("an element of %s is named by its index, which is not supported: write its offset in bytes, as in [%s+8]", o.Name, o.Name)
	}
	o.Offset = p.offset()
	return o
}

// offset reads what is added to a name or taken from it, if anything is.
func (p *parser) offset() int64 {
	if p.text != "+" && p.text != "-" {
		return 0
	}
	return p.integer("an offset")
}

func (p *parser) address() Operand {
	var o Operand
	if p.isName() {
		o = p.named()
	} else {
		o.Offset = p.integer("an address")
	}
	o.Kind = Address
	if p.accept(",") {
		o.Items = p.operands(false)
	}
	p.expect("]")
	return o
}
