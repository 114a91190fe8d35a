package parse

import (
	"strconv"
	"strings"

	"github.com/fencepost/fencepost/internal/textfile"
)

const (
	// MaxSize is the most bytes in a file, and in all of its initializers together.
	MaxSize = 256 << 20
	// maxParts bounds the statements, operands and modifiers of a file, and so its tree. Compilers write about 100,000 a MiB.
	maxParts = 40_000_000
	// maxDepth bounds the nesting of braces and of parentheses.
	maxDepth = 1000
	// maxVariableSize is in bytes, and maxCount bounds the N of %r<N>.
	maxVariableSize = 1 << 40
	maxCount        = 1 << 24

	// The newest version whose meaning is known, which is CUDA 13.2's.
	newestMajor, newestMinor = 9, 2
)

// File reads a PTX file, as Parse does.
func File(path string) (*Module, error) {
	text, err := textfile.Read(path, MaxSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, text)
}

// Parse reads one module of PTX, or what `cuobjdump -ptx` prints of one. Its errors are of type *textfile.Error.
func Parse(path, text string) (module *Module, err error) {
	if len(text) > MaxSize {
		return nil, textfile.Errorf(path, 0, "the file is too large: the limit is %d MiB", MaxSize>>20)
	}
	found, err := withoutBanners(path, text)
	if err != nil {
		return nil, err
	}
	defer func() {
		if r := recover(); r != nil {
			m, ok := r.(mistake)
			if !ok {
				panic(r)
			}
			module, err = nil, m.error
		}
	}()
	p := parser{
		scanner:   scanner{token: token{line: found.line}, path: path, source: text[:found.end], at: found.start, atLine: found.line},
		module:    &Module{Path: path, Files: map[int]string{}},
		functions: map[string]*Function{},
		variables: map[string]*Variable{},
		debug:     newDebugInfo(),
	}
	p.next()
	p.header()
	for p.kind != end {
		p.topLevel()
	}
	p.resolveAliases()
	p.resolveLocations()
	return p.module, nil
}

type parser struct {
	scanner
	module    *Module
	functions map[string]*Function
	variables map[string]*Variable
	aliases   []alias
	debug     debugInfo
	// initialized is how many bytes of its variable the current initializer has given.
	initialized int64

	// These count towards the limits.
	depth, parts int
	initialBytes int64

	// Lists are gathered on these stacks, and then copied at their exact size.
	operandStack  []Operand
	modifierStack []string
}

type alias struct {
	name, target string
	line         int
}

func (p *parser) enter() {
	if p.depth++; p.depth > maxDepth {
		p.fail("this is nested too deeply: the limit is %d levels", maxDepth)
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) countPart() {
	if p.parts++; p.parts > maxParts {
		p.fail("the file is too large: the limit is %d million statements, modifiers and operands", maxParts/1_000_000)
	}
}

func (p *parser) header() {
	m := p.module
	if p.kind == end {
		p.fail("the file has no PTX in it")
	}
	if !p.accept(".version") {
		p.fail("this is not PTX, which begins with .version: it begins with %s", p.token)
	}
	major, minor, _ := strings.Cut(p.text, ".")
	var majorErr, minorErr error
	m.Major, majorErr = strconv.Atoi(major)
	m.Minor, minorErr = strconv.Atoi(minor)
	if majorErr != nil || minorErr != nil {
		p.expected("a version such as 8.0")
	}
	if m.Major > newestMajor || m.Major == newestMajor && m.Minor > newestMinor {
		p.fail("this is PTX %d.%d, and the newest that Fencepost knows is %d.%d: compile it with CUDA 13.2 or older, or update Fencepost",
			m.Major, m.Minor, newestMajor, newestMinor)
	}
	p.next()
	line := p.line
	p.expect(".target")
	p.target()
	if m.Target == "" {
		p.failAt(line, ".target names no architecture, such as sm_90")
	}
	if p.kind == end {
		p.expected(".address_size")
	}
	if !p.accept(".address_size") {
		p.fail("with no .address_size after .target this is 32-bit PTX, and only 64-bit PTX can be checked: add .address_size 64")
	}
	if p.text == "32" {
		p.fail("this is 32-bit PTX, and only 64-bit PTX can be checked: compile it with -m64")
	}
	p.expect("64")
}

func (p *parser) target() {
	for more := true; more; more = p.accept(",") {
		line := p.line
		switch name := p.takeKind(word, "an architecture such as sm_90"); {
		case strings.HasPrefix(name, "sm_"), strings.HasPrefix(name, "compute_"):
			p.module.Target = name
		case name != "debug" && name != "texmode_unified" && name != "texmode_independent":
			p.failAt(line, "the target %s is not known", brief(name))
		}
	}
}

func (p *parser) topLevel() {
	switch p.text {
	case ".version":
		p.fail("a second module begins here: put each in a file of its own")
	case ".target":
		p.next()
		p.target()
	case ".file":
		p.file()
	case ".loc":
		p.location()
	case ".section":
		p.section()
	case ".pragma":
		p.pragma()
	case ".alias":
		a := alias{line: p.line}
		p.next()
		a.name = p.takeKind(word, "a function's name")
		p.expect(",")
		a.target = p.takeKind(word, "a function's name")
		p.expect(";")
		p.aliases = append(p.aliases, a)
	case ";":
		p.next()
	default:
		extern := p.linkage()
		if p.text == ".entry" || p.text == ".func" {
			p.addFunction(p.function())
			return
		}
		if _, ok := spaces[p.text]; !ok {
			p.expected("a function, a variable or a directive")
		}
		for _, v := range p.declaration(extern) {
			p.addVariable(v)
		}
	}
}

func (p *parser) linkage() (extern bool) {
	for p.text == ".extern" || p.text == ".visible" || p.text == ".weak" || p.text == ".common" {
		extern = p.take() == ".extern" || extern
	}
	return extern
}

func (p *parser) pragma() {
	p.next()
	for more := true; more; more = p.accept(",") {
		p.takeKind(quoted, "a string")
	}
	p.expect(";")
}

func (p *parser) addFunction(f *Function) {
	switch old := p.functions[f.Name]; {
	case old == nil:
		p.functions[f.Name] = f
		p.module.Functions = append(p.module.Functions, f)
	case f.Body == nil:
	case old.Body == nil:
		*old = *f
	default:
		p.failAt(f.Line, "the function %s is already defined on line %d", f.Name, old.Line)
	}
}

func (p *parser) addVariable(v *Variable) {
	switch old := p.variables[v.Name]; {
	case old == nil:
		p.variables[v.Name] = v
		p.module.Variables = append(p.module.Variables, v)
	case v.Extern:
	case old.Extern:
		*old = *v
	default:
		p.failAt(v.Line, "the variable %s is already defined on line %d", v.Name, old.Line)
	}
}

func (p *parser) resolveAliases() {
	for _, a := range p.aliases {
		f, target := p.functions[a.name], p.functions[a.target]
		if f == nil || f.Body != nil {
			p.failAt(a.line, "the alias %s must be a function that is declared and has no body", a.name)
		}
		if target == nil || target.Body == nil {
			p.failAt(a.line, "the alias %s stands for %s, which is not defined in this file", a.name, a.target)
		}
		*f = *target
		f.Name = a.name
	}
}
