// Package ptxedit makes in PTX the edits that a user would make in the CUDA or Triton that it was compiled from. One line of
// source may be many instructions, through inlining, unrolling and templates, and an edit reaches them all.
//
// A *step* is an instruction that an edit could have to come before or after: one that touches memory, synchronizes, calls
// or branches on a condition. Compilers move the other instructions freely, so their lines say little.
package ptxedit

import (
	"path/filepath"
	"strings"

	"github.com/fencepost/fencepost/internal/textfile"
)

// Language is that of a source file.
type Language uint8

// The languages. A PTX file that names no sources is its own.
const (
	CUDA Language = iota
	Triton
	PTX
)

// Source is one of the user's files.
type Source struct {
	// Path is the first name that the file was found by.
	Path     string
	Language Language

	lines []string
	// statements are by their first lines. It is nil if the file cannot be read, or is PTX.
	statements map[int]Statement
	// enclosing has the innermost statement that each line is in.
	enclosing map[int]Statement
}

// Line is a line of a source file.
type Line struct {
	*Source
	Number int
}

// Text is empty if the file cannot be read.
func (l Line) Text() string {
	if l.Number > len(l.lines) {
		return ""
	}
	return l.lines[l.Number-1]
}

// Statement is one that stands in a block of a function, on lines of its own, so that another can be put beside it.
type Statement struct {
	First, Last int
	// Compound is "if" or "loop" for a statement that holds others.
	Compound string
	nesting
	// jumps is true if it can be left by a return, a break or the like, which would skip what is put after it.
	jumps bool
}

// nesting counts the loops and the branches that a statement is in.
type nesting struct{ loops, branches int }

func (n nesting) within(compound string) nesting {
	switch compound {
	case "loop":
		n.loops++
	case "if":
		n.branches++
	}
	return n
}

// largestSource is as large as a PTX file may be.
const largestSource = 256 << 20

func readSource(path string) *Source {
	s := &Source{Path: path}
	scan := scanCUDA
	switch strings.ToLower(filepath.Ext(path)) {
	case ".py":
		s.Language, scan = Triton, scanPython
	case ".ptx":
		s.Language = PTX
		return s
	}
	text, err := textfile.ReadRegular(path, largestSource)
	if err != nil {
		return s
	}
	s.lines, s.statements, s.enclosing = strings.Split(text, "\n"), map[int]Statement{}, map[int]Statement{}
	for _, statement := range scan(text) {
		s.statements[statement.First] = statement
		for line := statement.First; line <= statement.Last; line++ {
			if other, has := s.enclosing[line]; !has || other.First < statement.First {
				s.enclosing[line] = statement
			}
		}
	}
	return s
}

// nesting is that of the line's code, within its function.
func (l Line) nesting() nesting {
	s := l.enclosing[l.Number]
	return s.within(s.Compound)
}

// around returns the statements that a line is in. Without the text, the line is taken for one.
func (l Line) around() (statements []Statement) {
	if l.statements == nil {
		return []Statement{{First: l.Number, Last: l.Number}}
	}
	for first := l.Number; first > 0; first-- {
		if s, has := l.statements[first]; has && s.Last >= l.Number {
			if statements = append(statements, s); s.nesting == (nesting{}) {
				break
			}
		}
	}
	return statements
}
