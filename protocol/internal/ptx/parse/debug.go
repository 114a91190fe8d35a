package parse

import (
	"path"
	"strings"
)

// debugInfo gathers .loc directives. The files and the names that they refer to come at the end of the module.
type debugInfo struct {
	current *Location
	// latest has the function's last .loc at each place. An inlined_at names only a place, and means that one.
	latest map[place]inlined
	// fileUses has each file's number, and the line that first uses it.
	fileUses map[int]int
	nameUses []nameUse
	comments []commented
	// text is the .debug_str section, and labels has offsets in it.
	text   []byte
	labels map[string]int
}

type place struct{ file, line, column int }

type inlined struct {
	location *Location
	depth    int
}

type nameUse struct {
	location *Location
	label    string
	offset   int64
	line     int
}

const stringSection = ".debug_str"

func newDebugInfo() debugInfo {
	return debugInfo{latest: map[place]inlined{}, fileUses: map[int]int{}, labels: map[string]int{stringSection: 0}}
}

func (d *debugInfo) beginFunction() {
	d.current, d.latest = nil, map[place]inlined{}
}

func (p *parser) place() place {
	line := p.line
	at := place{p.natural("a file's number"), p.natural("a line's number"), p.natural("a column's number")}
	if p.debug.fileUses[at.file] == 0 {
		p.debug.fileUses[at.file] = line
	}
	return at
}

func (at place) location() *Location {
	return &Location{File: at.file, Line: at.line, Column: at.column}
}

func (p *parser) location() {
	p.countPart()
	d, start := &p.debug, p.at
	p.next()
	at := p.place()
	here := inlined{location: at.location()}
	for p.accept(",") {
		switch {
		case p.accept("function_name"):
			p.countPart()
			if p.kind != word && p.text != stringSection {
				p.expected("a label")
			}
			use := nameUse{location: here.location, line: p.line}
			use.label = p.take()
			use.offset = p.offset()
			d.nameUses = append(d.nameUses, use)
		case p.accept("inlined_at"):
			from := p.place()
			caller, ok := d.latest[from]
			if !ok || caller.depth >= maxDepth {
				caller = inlined{location: from.location()}
			}
			here.location.InlinedAt, here.depth = caller.location, caller.depth+1
		default:
			p.expected("function_name or inlined_at")
		}
	}
	d.current, d.latest[at] = here.location, here
	line, _, _ := strings.Cut(p.source[start:p.at], "\n")
	if _, callers, has := strings.Cut(line, callerMark); has && here.location.InlinedAt == nil {
		d.comments = append(d.comments, commented{here.location, callers})
	}
}

func (p *parser) file() {
	p.countPart()
	line := p.line
	p.next()
	index := p.natural("a file's number")
	name := unquote(p.takeKind(quoted, "a file's name in quotes"))
	if p.kind == quoted {
		// LLVM may give the folder and the name apart.
		folder := name
		if name = unquote(p.take()); !path.IsAbs(name) {
			name = path.Join(folder, name)
		}
	}
	for p.accept(",") {
		p.takeKind(number, "the file's time or size")
	}
	if old, ok := p.module.Files[index]; ok && old != name {
		p.failAt(line, "file %d is already %s", index, brief(old))
	}
	p.module.Files[index] = name
}

// unquote undoes the escapes that compilers write: \\, \" and three octal digits. Any other backslash is a Windows path's.
func unquote(text string) string {
	text = text[1 : len(text)-1]
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch rest := text[i+1:]; {
		case c != '\\' || rest == "":
		case rest[0] == '\\' || rest[0] == '"':
			c = rest[0]
			i++
		case len(rest) >= 3 && rest[0] <= '3' && strings.Trim(rest[:3], "01234567") == "":
			c = (rest[0]-'0')<<6 | (rest[1]-'0')<<3 | (rest[2] - '0')
			i += 3
		}
		b.WriteByte(c)
	}
	return b.String()
}

// section keeps the strings of the debug information, and skips the rest.
func (p *parser) section() {
	p.next()
	if p.kind != dotted && p.kind != word {
		p.expected("a section's name")
	}
	name := p.take()
	for p.kind == dotted {
		name += p.take()
	}
	p.expect("{")
	if name != stringSection {
		p.skipToBrace()
		return
	}
	d := &p.debug
	for !p.accept("}") {
		if p.kind == word {
			p.countPart()
			d.labels[p.take()] = len(d.text)
			p.expect(":")
			continue
		}
		p.expect(".b8")
		for more := true; more; more = p.accept(",") {
			d.text = append(d.text, byte(p.integer("a byte")))
		}
	}
}

// skipToBrace moves past the next closing brace.
func (p *parser) skipToBrace() {
	for !p.accept("}") {
		if p.kind == end || p.text == "{" {
			p.expected(`"}"`)
		}
		p.next()
	}
}

// resolveLocations also shows up a file that was cut between two functions, which has lost what its .loc directives name.
func (p *parser) resolveLocations() {
	d := &p.debug
	missing, firstUse := 0, 0
	for file, line := range d.fileUses {
		if _, ok := p.module.Files[file]; !ok && (firstUse == 0 || line < firstUse || line == firstUse && file < missing) {
			missing, firstUse = file, line
		}
	}
	if firstUse > 0 {
		p.failAt(firstUse, "the PTX is cut short or damaged: this .loc names file %d, and no .file has that number", missing)
	}
	text := string(d.text)
	names := map[int64]string{}
	for _, use := range d.nameUses {
		start, ok := d.labels[use.label]
		at := int64(start) + use.offset
		if !ok || at < 0 || at >= int64(len(text)) {
			p.failAt(use.line, "the PTX is cut short or damaged: this .loc names %s, which is not in %s", use.label, stringSection)
		}
		if _, ok := names[at]; !ok {
			names[at], _, _ = strings.Cut(text[at:], "\x00")
		}
		use.location.Function = names[at]
	}
	p.resolveCallers()
}
