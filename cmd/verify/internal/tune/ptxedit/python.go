package ptxedit

import (
	"regexp"
	"slices"
	"strings"
)

var pythonToken = regexp.MustCompile(`#.*|(?s:""".*?"""|'''.*?''')|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S`)

// A logicalLine is one that brackets and backslashes may continue over several.
type logicalLine struct {
	keyword             string
	first, last, indent int
	jumps               bool
}

func logicalLines(text string) (logical []logicalLine) {
	lines := strings.Split(text, "\n")
	open, continued := 0, false
	for _, t := range tokenize(text, pythonToken, "#") {
		if len(logical) == 0 || open <= 0 && !continued && t.line > logical[len(logical)-1].last {
			line := lines[t.line-1]
			logical = append(logical, logicalLine{keyword: t.text, first: t.line, indent: len(line) - len(strings.TrimLeft(line, " \t"))})
		}
		l := &logical[len(logical)-1]
		l.last, l.jumps, continued = t.line+strings.Count(t.text, "\n"), l.jumps || isJump(t), t.text == `\`
		switch t.text {
		case "(", "[", "{":
			open++
		case ")", "]", "}":
			open--
		}
	}
	return logical
}

func scanPython(text string) (statements []Statement) {
	compounds := map[string]string{"if": "if", "elif": "if", "else": "if", "for": "loop", "while": "loop"}
	continues := func(l logicalLine) bool { return l.keyword == "elif" || l.keyword == "else" }
	logical := logicalLines(text)
	var outer []logicalLine
	for i, l := range logical {
		outer = slices.DeleteFunc(outer, func(o logicalLine) bool { return o.indent >= l.indent })
		s := Statement{First: l.first, Last: l.last, Compound: compounds[l.keyword], jumps: l.jumps}
		for _, o := range outer {
			s.nesting = s.within(compounds[o.keyword])
		}
		for _, next := range logical[i+1:] {
			if next.indent < l.indent || next.indent == l.indent && !continues(next) {
				break
			}
			s.Last, s.jumps = next.last, s.jumps || next.jumps
		}
		if len(outer) > 0 && !continues(l) && !slices.Contains([]string{"def", "class", "@"}, l.keyword) {
			statements = append(statements, s)
		}
		outer = append(outer, l)
	}
	return statements
}
