package parse

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/fencepost/fencepost/internal/textfile"
)

type tokenKind uint8

const (
	end tokenKind = iota
	word
	// dotted is a directive, a type or a modifier, with its dot: ".reg", ".shared::cta".
	dotted
	number
	quoted
	sign
)

// token's text tells it from every token of another kind, so most of the parser looks only at that.
type token struct {
	kind tokenKind
	text string
	line int
}

func (t token) String() string {
	if t.kind == end {
		return "the end of the file"
	}
	return brief(t.text)
}

// brief quotes a piece of the file for a message.
func brief(text string) string {
	const most = 80
	if len(text) > most {
		return fmt.Sprintf("%q…", text[:most])
	}
	return fmt.Sprintf("%q", text)
}

// scanner holds one token of the text. It is small, so looking further ahead is done on a copy.
type scanner struct {
	token
	path, source string
	// at is where the next token is looked for, and atLine is the line of that place.
	at, atLine int
}

// mistake is what the scanner and the parser panic with, and Parse recovers.
type mistake struct{ error }

func (s *scanner) failAt(line int, format string, args ...any) {
	panic(mistake{textfile.Errorf(s.path, line, format, args...)})
}

func (s *scanner) fail(format string, args ...any) { s.failAt(s.line, format, args...) }

func (s *scanner) expected(what string) {
	if s.kind == end {
		s.fail("the PTX is cut short: it ends where %s should be", what)
	}
	s.fail("expected %s, but found %s", what, s.token)
}

// take returns the token's text, and moves on.
func (s *scanner) take() string {
	text := s.text
	s.next()
	return text
}

func (s *scanner) accept(text string) bool {
	if s.text != text {
		return false
	}
	s.next()
	return true
}

func (s *scanner) expect(text string) {
	if !s.accept(text) {
		s.expected(brief(text))
	}
}

func (s *scanner) takeKind(kind tokenKind, what string) string {
	if s.kind != kind {
		s.expected(what)
	}
	return s.take()
}

func (s *scanner) peek() token {
	ahead := *s
	ahead.next()
	return ahead.token
}

var inName = func() (table [256]bool) {
	for c := range table {
		table[c] = c == '_' || c == '$' || isDigit(byte(c)) || 'a' <= c|0x20 && c|0x20 <= 'z'
	}
	return table
}()

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

// byteAt is 0 past the end.
func (s *scanner) byteAt(i int) byte {
	if i < len(s.source) {
		return s.source[i]
	}
	return 0
}

func (s *scanner) nameEnd(i int) int {
	for i < len(s.source) && inName[s.source[i]] {
		i++
	}
	return i
}

func (s *scanner) next() {
	s.skipSpace()
	start := s.at
	if start == len(s.source) {
		// The line stays that of the last token, which is where the file was cut.
		s.kind, s.text = end, ""
		return
	}
	s.line = s.atLine
	switch c, second := s.source[start], s.byteAt(start+1); {
	case isDigit(c):
		s.kind, s.at = number, s.numberEnd(start)
	case inName[c], c == '%' && inName[second]:
		s.kind, s.at = word, s.nameEnd(start+1)
	case c == '.' && inName[second]:
		s.kind, s.at = dotted, s.nameEnd(start+1)
		for s.byteAt(s.at) == ':' && s.byteAt(s.at+1) == ':' {
			s.at = s.nameEnd(s.at + 2)
		}
	case c == '"':
		s.kind, s.at = quoted, s.quotedEnd(start)
	default:
		s.kind, s.at = sign, start+s.signLength(c, second)
	}
	s.text = s.source[start:s.at]
}

func (s *scanner) signLength(c, second byte) int {
	switch c {
	case ',', ';', '[', ']', '{', '}', '(', ')', '+', '-', '*', '/', '%', '^', '~', '?', ':', '@':
		return 1
	case '<', '>', '=', '&', '|':
		if second == c || second == '=' && (c == '<' || c == '>') {
			return 2
		}
		return 1
	case '!':
		if second == '=' {
			return 2
		}
		return 1
	}
	if s.at+1 == len(s.source) && c == '.' {
		s.fail("the PTX is cut short: it ends with a dot")
	}
	r, _ := utf8.DecodeRuneInString(s.source[s.at:])
	s.fail("the character %q has no place here in PTX", r)
	return 0
}

func (s *scanner) numberEnd(start int) int {
	i := s.nameEnd(start)
	if s.byteAt(i) == '.' {
		i = s.nameEnd(i + 1)
	}
	// The last digit of 0x1E and 0f3F80000E is no exponent.
	if c := s.byteAt(i); (c == '+' || c == '-') && s.source[i-1]|0x20 == 'e' && strings.Trim(s.source[start:i-1], "0123456789.") == "" {
		i = s.nameEnd(i + 1)
	}
	return i
}

func (s *scanner) quotedEnd(start int) int {
	for i := start + 1; i < len(s.source) && s.source[i] != '\n'; i++ {
		if s.source[i] == '"' {
			return i + 1
		}
		if s.source[i] == '\\' && s.byteAt(i+1) != '\n' {
			i++
		}
	}
	s.fail("this string has no closing quote")
	return 0
}

func (s *scanner) skipSpace() {
	for s.at < len(s.source) {
		switch c := s.source[s.at]; {
		case c == ' ', c == '\t', c == '\r', c == '\f', c == '\v':
			s.at++
		case c == '\n':
			s.at++
			s.atLine++
		case c == '/' && s.byteAt(s.at+1) == '/':
			comment, _, _ := strings.Cut(s.source[s.at:], "\n")
			s.at += len(comment)
		case c == '/' && s.byteAt(s.at+1) == '*':
			comment, _, closed := strings.Cut(s.source[s.at+2:], "*/")
			if !closed {
				s.failAt(s.atLine, "the PTX is cut short: this comment never ends")
			}
			s.at += len(comment) + len("/**/")
			s.atLine += strings.Count(comment, "\n")
		default:
			return
		}
	}
}
