package prove

import (
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Advice goes by a part of a reason's text, so a reason that is reworded would lose it unnoticed.
func TestEachPieceOfAdviceHasAReason(t *testing.T) {
	own, _ := filepath.Glob("*.go")
	below, _ := filepath.Glob("*/*.go")
	var texts []string
	for _, path := range slices.Concat(own, below) {
		if path != "advice.go" && !strings.HasSuffix(path, "_test.go") {
			texts = append(texts, stringsIn(t, path)...)
		}
	}
	for _, entry := range advice {
		if !slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, entry.about) }) {
			t.Errorf("no reason has the words %q", entry.about)
		}
	}
}

func stringsIn(t *testing.T, path string) (texts []string) {
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
	for {
		switch _, kind, literal := s.Scan(); kind {
		case token.EOF:
			return texts
		case token.STRING:
			text, _ := strconv.Unquote(literal)
			texts = append(texts, text)
		default:
		}
	}
}
