package ptxedit

import (
	"regexp"
	"slices"
	"strings"
)

// This file finds the statements of C++ by its brackets and keywords alone. It expands no macro.

type token struct {
	text string
	line int
}

var cudaToken = regexp.MustCompile(`(?m)//.*|(?s:/\*.*?\*/)|^[ \t]*#(?:\\\n|.)*|"(?:\\.|[^"\\\n])*"|\d[\w']*|'(?:\\.|[^'\\\n])*'|\w+|::|->|\S`)

// tokenize leaves out the matches that begin with a comment's mark.
func tokenize(text string, pattern *regexp.Regexp, comments ...string) (tokens []token) {
	line, counted := 1, 0
	for _, at := range pattern.FindAllStringIndex(text, -1) {
		line, counted = line+strings.Count(text[counted:at[0]], "\n"), at[0]
		word := strings.TrimLeft(text[at[0]:at[1]], " \t")
		if !slices.ContainsFunc(comments, func(mark string) bool { return strings.HasPrefix(word, mark) }) {
			tokens = append(tokens, token{word, line})
		}
	}
	return tokens
}

func isJump(t token) bool {
	return t.text == "return" || t.text == "break" || t.text == "continue" || t.text == "goto"
}

type cudaScanner struct {
	tokens     []token
	at, depth  int
	statements []Statement
	// bodies counts the functions and lambdas that have begun.
	bodies int
}

// deepest bounds the scanner's recursion.
const deepest = 200

func scanCUDA(text string) []Statement {
	s := &cudaScanner{tokens: tokenize(text, cudaToken, "//", "/*", "#")}
	for s.more() {
		s.skip(nesting{})
	}
	return s.statements
}

func (s *cudaScanner) more() bool { return s.at < len(s.tokens) }

func (s *cudaScanner) text(i int) string {
	if i < 0 || i >= len(s.tokens) {
		return ""
	}
	return s.tokens[i].text
}

func (s *cudaScanner) accept(text string) bool {
	found := s.text(s.at) == text
	if found {
		s.at++
	}
	return found
}

// enter reports whether there is room to nest once more, and otherwise gives up on the rest of the file.
func (s *cudaScanner) enter() bool {
	if s.depth++; s.depth > deepest {
		s.at = len(s.tokens)
	}
	return s.more()
}

// opensBody reports whether the brace at hand begins the code of a function or a lambda.
func (s *cudaScanner) opensBody() bool {
	endsSignature := []string{")", "const", "noexcept", "override", "mutable"}
	if slices.Contains(endsSignature, s.text(s.at-1)) {
		return true
	}
	for i := s.at - 1; !slices.Contains([]string{"", ";", "{", "}", "(", ")", "="}, s.text(i)); i-- {
		if s.text(i) == "->" && slices.Contains(endsSignature, s.text(i-1)) {
			return true
		}
	}
	return s.text(s.at-1) == "]" && slices.Contains([]string{"&", "=", "[", "this"}, s.text(s.at-2))
}

// skip moves past a token, or a bracket with all that it holds.
func (s *cudaScanner) skip(n nesting) {
	defer func() { s.depth-- }()
	if !s.enter() {
		return
	}
	opening := s.text(s.at)
	if opening == "{" && s.opensBody() {
		s.bodies++
		s.block(n)
		return
	}
	s.at++
	for closing := map[string]string{"(": ")", "[": "]", "{": "}"}[opening]; closing != "" && s.more() && !s.accept(closing); {
		s.skip(n)
	}
}

func (s *cudaScanner) block(n nesting) {
	for s.at++; s.more() && !s.accept("}"); {
		if s.accept("case") || s.accept("default") {
			for s.more() && !s.accept(":") {
				s.at++
			}
			continue
		}
		start, bodies := s.at, s.bodies
		compound := s.statement(n)
		tokens := s.tokens[start:s.at]
		first, last := tokens[0].line, tokens[len(tokens)-1].line
		// A lambda runs where it is called, and not where it is written.
		defines := compound == "" && s.bodies > bodies
		if !defines && s.tokens[start-1].line < first && (!s.more() || s.tokens[s.at].line > last) {
			s.statements = append(s.statements, Statement{first, last, compound, n, slices.ContainsFunc(tokens, isJump)})
		}
	}
}

// statement moves past one, and returns its Compound.
func (s *cudaScanner) statement(n nesting) string {
	defer func() { s.depth-- }()
	switch {
	case !s.enter():
	case s.text(s.at) == "{":
		s.block(n)
	case s.accept("if"), s.accept("switch"):
		s.accept("constexpr")
		s.skip(n)
		s.statement(n.within("if"))
		if s.accept("else") {
			s.statement(n.within("if"))
		}
		return "if"
	case s.accept("for"), s.accept("while"):
		s.skip(n)
		s.statement(n.within("loop"))
		return "loop"
	case s.accept("do"):
		s.statement(n.within("loop"))
		s.statement(n) // its while, with an empty body
		return "loop"
	default:
		for s.more() && s.text(s.at) != "}" && !s.accept(";") {
			s.skip(n)
		}
	}
	return ""
}
