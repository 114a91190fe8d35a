package tune

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.starlark.net/syntax"
)

// A span is a range of a file's bytes.
type span struct{ start, end int }

func (s span) contains(other span) bool { return s.start <= other.start && other.end <= s.end }

// A text is the contents of a file, indexed by line.
type text struct {
	contents string
	starts   []int
}

func newText(contents string) text {
	starts := []int{0}
	for i := range len(contents) {
		if contents[i] == '\n' {
			starts = append(starts, i+1)
		}
	}
	return text{contents, starts}
}

// offset converts a position whose column counts characters.
func (t text) offset(line, column int) int {
	at := t.starts[min(max(line, 1), len(t.starts))-1]
	for ; column > 1 && at < len(t.contents); column-- {
		_, size := utf8.DecodeRuneInString(t.contents[at:])
		at += size
	}
	return at
}

func (t text) line(offset int) int {
	line, _ := slices.BinarySearch(t.starts, offset+1)
	return line
}

// wholeLines widens a span to the lines that it touches, with the last one's newline.
func (t text) wholeLines(s span) span {
	lines := span{t.starts[t.line(s.start)-1], len(t.contents)}
	if next := t.line(s.end); next < len(t.starts) {
		lines.end = t.starts[next]
	}
	return lines
}

func (t text) of(s span) string { return t.contents[s.start:s.end] }

// A file is the outline of one of the user's files: the places where an edit can go.
type file struct {
	text
	// path is the name that advice gives. names are those by which specs load the file.
	path       string
	names      []string
	statements []*statement // those inside functions
	calls      []*call
	byPlace    map[int]*call
	loads      []*syntax.LoadStmt
	// compiled marks a kernel's source, which has only its path.
	compiled bool
}

// surroundings says where a statement or a call is.
type surroundings struct {
	function string // the outermost def, if any
	loops    int
	branches int
}

func (s surroundings) inLoop() surroundings {
	s.loops++
	return s
}

type statement struct {
	span
	surroundings
	node  syntax.Stmt
	block []*statement // itself and its siblings
}

type call struct {
	span
	surroundings
	file      *file
	node      *syntax.CallExpr
	statement *statement
	// deferred marks a call that no statement can be put directly before: in a lambda, a comprehension or an elif.
	deferred bool
}

var dialect = &syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true, Recursion: true}

func parse(path, contents string) (*file, error) {
	tree, err := dialect.Parse(path, contents, 0)
	if err != nil {
		return nil, err
	}
	f := &file{text: newText(contents), path: path, byPlace: map[int]*call{}}
	f.addBlock(tree.Stmts, surroundings{})
	slices.SortStableFunc(f.calls, func(a, b *call) int { return a.start - b.start })
	return f, nil
}

func (f *file) at(p syntax.Position) int { return f.offset(int(p.Line), int(p.Col)) }

// span returns a node's extent. The parser's own leaves out the bracket that closes an index or a slice.
func (f *file) span(node syntax.Node) span {
	start, end := node.Span()
	s := span{f.at(start), f.at(end)}
	syntax.Walk(node, func(n syntax.Node) bool {
		switch n := n.(type) {
		case *syntax.IndexExpr:
			s.end = max(s.end, f.at(n.Rbrack)+1)
		case *syntax.SliceExpr:
			s.end = max(s.end, f.at(n.Rbrack)+1)
		}
		return true
	})
	return s
}

func (f *file) addBlock(nodes []syntax.Stmt, around surroundings) {
	block := make([]*statement, len(nodes))
	for i, node := range nodes {
		s := &statement{f.span(node), around, node, block}
		block[i] = s
		if around.function != "" {
			f.statements = append(f.statements, s)
		}
		inLoop, inBranch := around.inLoop(), around
		inBranch.branches++
		switch node := node.(type) {
		case *syntax.LoadStmt:
			f.loads = append(f.loads, node)
		case *syntax.DefStmt:
			f.addBlock(node.Body, surroundings{function: cmp.Or(around.function, node.Name.Name)})
		case *syntax.IfStmt:
			f.addCalls(node.Cond, s, around, f.isElif(s))
			f.addBlock(node.True, inBranch)
			f.addBlock(node.False, inBranch)
		case *syntax.ForStmt:
			f.addCalls(node.X, s, around, false)
			f.addBlock(node.Body, inLoop)
		case *syntax.WhileStmt:
			f.addCalls(node.Cond, s, inLoop, false)
			f.addBlock(node.Body, inLoop)
		default:
			f.addCalls(node, s, around, false)
		}
	}
}

func (f *file) addCalls(root syntax.Node, s *statement, around surroundings, deferred bool) {
	syntax.Walk(root, func(node syntax.Node) bool {
		switch n := node.(type) {
		case *syntax.LambdaExpr:
			f.addCalls(n.Body, s, around, true)
			return false
		case *syntax.Comprehension:
			for _, part := range append([]syntax.Node{n.Body}, n.Clauses...) {
				f.addCalls(part, s, around.inLoop(), true)
			}
			return false
		case *syntax.CallExpr:
			c := &call{f.span(n), around, f, n, s, deferred}
			f.calls = append(f.calls, c)
			f.byPlace[f.place(n)] = c
		}
		return true
	})
}

// place returns the offset that a stack frame gives for a call.
func (f *file) place(node *syntax.CallExpr) int {
	switch callee := node.Fn.(type) {
	case *syntax.Ident:
		return f.at(callee.NamePos)
	case *syntax.DotExpr:
		return f.at(callee.NamePos)
	}
	return f.at(node.Lparen)
}

func (f *file) isElif(s *statement) bool {
	_, isIf := s.node.(*syntax.IfStmt)
	return isIf && strings.HasPrefix(f.of(s.span), "elif")
}

// indent returns the white space before a statement, unless the statement shares its lines with other code.
func (f *file) indent(s *statement) (indent string, alone bool) {
	lines := f.wholeLines(s.span)
	indent = f.contents[lines.start:s.start]
	rest := strings.TrimLeft(f.contents[s.end:lines.end], "; \t\n")
	return indent, strings.TrimSpace(indent) == "" && (rest == "" || rest[0] == '#')
}

// callee returns what is called, as it is written.
func (c *call) callee() string { return c.file.of(c.file.span(c.node.Fn)) }

// origin returns the module that the callee was loaded from, if any, and its name there.
func (c *call) origin() (module, name string) {
	name = c.callee()
	for _, load := range c.file.loads {
		for i, local := range load.To {
			if local.Name == name {
				return load.ModuleName(), load.From[i].Name
			}
		}
	}
	return "", name
}

// argument returns the expression given for a parameter, or nil. It is not known where *args or **kwargs may give it.
func (c *call) argument(p parameter) (value syntax.Expr, known bool) {
	known = true
	for i, arg := range c.node.Args {
		if keyword, ok := arg.(*syntax.BinaryExpr); ok && keyword.Op == syntax.EQ {
			if name, ok := keyword.X.(*syntax.Ident); ok && name.Name == p.name {
				return keyword.Y, true
			}
		} else if spread, ok := arg.(*syntax.UnaryExpr); ok && (spread.Op == syntax.STAR || spread.Op == syntax.STARSTAR) {
			known = false
		} else if i == p.position && known {
			return arg, true
		}
	}
	return nil, known
}

// A parameter is given by position or by name.
type parameter struct {
	position int
	name     string
}
