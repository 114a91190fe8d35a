package run

import (
	"github.com/fencepost/fencepost/internal/listing"
	"github.com/fencepost/fencepost/protocol/internal/ptx/names"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// List describes the functions that a module defines. It names source files as the stacks of running threads do.
func List(module *parse.Module) (functions [][]listing.Instruction) {
	l := lister{module: module, files: filesOf(module), stacks: map[*parse.Location][]listing.Frame{}, names: map[string]string{}}
	listed := map[*parse.Block]bool{nil: true} // an alias shares its target's body
	for _, f := range module.Functions {
		if !listed[f.Body] {
			listed[f.Body] = true
			functions = append(functions, l.function(f))
		}
	}
	return functions
}

type lister struct {
	module *parse.Module
	files  map[int]sourceFile
	stacks map[*parse.Location][]listing.Frame
	names  map[string]string
}

// labelScope holds the labels of a block: those of instructions, and those of the tables that brx.idx uses.
type labelScope struct {
	outer  *labelScope
	places map[string]int
	tables map[string][]string
}

func (s *labelScope) targets(label string) (places []int) {
	for at := s; at != nil; at = at.outer {
		if place, has := at.places[label]; has {
			return []int{place}
		}
	}
	return nil
}

func (s *labelScope) table(label string) (places []int) {
	for at := s; at != nil && places == nil; at = at.outer {
		for _, target := range at.tables[label] {
			places = append(places, s.targets(target)...)
		}
	}
	return places
}

func (l *lister) function(f *parse.Function) []listing.Instruction {
	var parsed []*parse.Instruction
	var scopes []*labelScope
	var walk func(*parse.Block, *labelScope)
	walk = func(b *parse.Block, outer *labelScope) {
		scope := &labelScope{outer, map[string]int{}, map[string][]string{}}
		for _, statement := range b.Statements {
			switch s := statement.(type) {
			case *parse.Block:
				walk(s, scope)
			case *parse.Instruction:
				parsed, scopes = append(parsed, s), append(scopes, scope)
			case *parse.Label:
				scope.places[s.Name], scope.tables[s.Name] = len(parsed), s.Targets
			}
		}
	}
	walk(f.Body, nil)

	code := make([]listing.Instruction, len(parsed))
	for i, in := range parsed {
		code[i] = listing.Instruction{
			Guard: in.Guard, Unless: in.Unless, Opcode: in.Opcode, Modifiers: in.Modifiers,
			Start: in.Start, OperandsAt: in.OperandsAt, End: in.End, Stack: l.stack(in),
		}
		for _, operand := range in.Operands {
			switch {
			case in.Opcode == "bra":
				code[i].Targets = scopes[i].targets(operand.Name)
			case in.Opcode == "brx":
				code[i].Targets = scopes[i].table(operand.Name)
			case in.Opcode == "call" && operand.Kind == parse.Name && code[i].Callee == "":
				code[i].Callee = operand.Name
			}
		}
	}
	return code
}

func (l *lister) stack(in *parse.Instruction) []listing.Frame {
	if in.Source == nil && len(l.files) == 0 {
		return []listing.Frame{{File: l.module.Path, Line: in.Line}}
	}
	stack, known := l.stacks[in.Source]
	for at := in.Source; at != nil && !known; at = at.InlinedAt {
		if file, named := l.files[at.File]; named && at.Line > 0 {
			if _, has := l.names[at.Function]; !has {
				l.names[at.Function] = names.Readable(at.Function)
			}
			stack = append(stack, listing.Frame{File: file.path, Line: at.Line, Column: at.Column, Function: l.names[at.Function], Library: file.library})
		}
	}
	l.stacks[in.Source] = stack
	return stack
}
