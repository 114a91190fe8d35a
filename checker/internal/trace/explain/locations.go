package explain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fencepost/fencepost/checker/internal/machine"
	"github.com/fencepost/fencepost/counterexamples"
	"github.com/fencepost/fencepost/protocol"
)

// This file finds and quotes the lines that a trace points at.

// mostCallers bounds the lines that a location has on either side of its own.
const mostCallers = 6

// linesOf returns the user's frames of an operation, innermost first, and which of them is its own. In a compiled kernel
// that is the first that is no wrapper. Any other operation has only one.
func linesOf(node *machine.Node) (frames []protocol.Frame, own int) {
	if node.Thread.Instruction().Name != "" {
		frames = slices.DeleteFunc(slices.Clone(node.Thread.Stack()), func(f protocol.Frame) bool { return f.Library })
	}
	if len(frames) == 0 {
		return []protocol.Frame{node.Site()}, 0
	}
	frames = slices.CompactFunc(frames, func(a, b protocol.Frame) bool { return a.File == b.File && a.Line == b.Line })
	for own < len(frames)-1 && frames[own].Wrapper {
		own++
	}
	return frames, own
}

// Site returns the line that a trace gives an operation.
func Site(node *machine.Node) protocol.Frame {
	frames, own := linesOf(node)
	return frames[own]
}

func (t *teller) locate(node *machine.Node) counterexamples.Location {
	if node == nil {
		return counterexamples.Location{}
	}
	frames, own := linesOf(node)
	at := t.quote(frames[own])
	for i, outer := own+1, &at; i < min(len(frames), own+1+mostCallers); i++ {
		outer.Caller = new(t.quote(frames[i]))
		outer = outer.Caller
	}
	for i, inner := own-1, &at; i >= max(0, own-mostCallers); i-- {
		inner.Callee = new(t.quote(frames[i]))
		inner = inner.Callee
	}
	return at
}

func (t *teller) quote(frame protocol.Frame) counterexamples.Location {
	const longestSource = 200
	if frame.File == "" {
		return counterexamples.Location{}
	}
	lines, read := t.lines[frame.File]
	if !read {
		if text := t.source(frame.File); text != "" {
			t.trace.Sources[frame.File], lines = text, strings.Split(text, "\n")
		}
		t.lines[frame.File] = lines
	}
	at := counterexamples.Location{File: frame.File, Line: frame.Line, Column: frame.Column}
	if frame.Line >= 1 && frame.Line <= len(lines) {
		at.Source = shorten(strings.TrimSpace(lines[frame.Line-1]), longestSource)
	}
	return at
}

func (t *teller) source(file string) string {
	if main, isSpec := t.State.Program().Protocol.Main.(specBody); isSpec {
		return main.Sources()[file]
	}
	if filepath.Ext(file) != ".go" {
		return t.kernelSource(file)
	}
	text, err := os.ReadFile(file)
	if err != nil { // the program was built elsewhere
		return ""
	}
	return string(text)
}

func (t *teller) kernelSource(file string) string {
	for first := range t.launches {
		if kernel := t.names.Kernel(first); kernel != nil && kernel.Source != nil {
			return kernel.Source(file)
		}
	}
	return ""
}
