package draft

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// mostSourceBytes is far above any kernel's source.
const mostSourceBytes = 4 << 20

// tokens are the words and signs of a source, with no comments.
type tokens []string

const quoted = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`

var (
	// A directive is one token.
	cudaToken = regexp.MustCompile(`(?s)//[^\n]*|/\*.*?\*/|#(?:\\\n|[^\n])*|` + quoted + `|[\pL\d_]+|::|\S`)
	// A line break is a token, with the next line's indentation.
	pythonToken = regexp.MustCompile(`(?s)#[^\n]*|""".*?"""|'''.*?'''|` + quoted + `|[\pL\d_]+|\n[ \t]*|\S`)
)

func isWord(token string) bool {
	first, _ := utf8.DecodeRuneInString(token)
	return first == '_' || unicode.IsLetter(first)
}

// at is empty outside the list.
func (t tokens) at(i int) string {
	if i < 0 || i >= len(t) {
		return ""
	}
	return t[i]
}

func (t tokens) has(sequence ...string) bool {
	for i := range t {
		if slices.Equal(t[i:min(len(t), i+len(sequence))], sequence) {
			return true
		}
	}
	return false
}

// inside returns what lies between the bracket at open and its partner, and the index after that.
func (t tokens) inside(open int) (inner tokens, after int) {
	closing := map[string]string{"(": ")", "[": "]", "{": "}", "<": ">"}[t.at(open)]
	depth := 0
	for i := open; i < len(t); i++ {
		switch t[i] {
		case t[open]:
			depth++
		case closing:
			if depth--; depth == 0 {
				return t[open+1 : i], i + 1
			}
		}
	}
	return nil, len(t)
}

// split cuts at a sign that is outside all brackets, and leaves out the empty parts.
func (t tokens) split(sign string) (parts []tokens) {
	start, depth, angles := 0, 0, 0
	for i, token := range t {
		switch {
		case token == "(" || token == "[" || token == "{":
			depth++
		case token == ")" || token == "]" || token == "}":
			depth--
		case depth > 0:
		case token == "<" && isWord(t.at(i-1)):
			angles++
		case token == ">":
			angles = max(angles-1, 0)
		case token == sign && angles == 0:
			parts, start = append(parts, t[start:i]), i+1
		}
	}
	return slices.DeleteFunc(append(parts, t[start:]), func(part tokens) bool { return len(part) == 0 })
}

// cut returns what comes before and after the first of a sign.
func (t tokens) cut(sign string) (before, after tokens) {
	if i := slices.Index(t, sign); i >= 0 {
		return t[:i], t[i+1:]
	}
	return t, nil
}

func (t tokens) String() string {
	var text strings.Builder
	for i, token := range t {
		if before := t.at(i - 1); before == "," || isWord(token) && (isWord(before) || before == "*") {
			text.WriteByte(' ')
		}
		text.WriteString(token)
	}
	return text.String()
}
