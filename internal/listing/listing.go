// Package listing describes the instructions of a PTX file as plain data, for tools that edit its text.
package listing

// File is one PTX file.
type File struct {
	Path, Text string
	// Functions lists the instructions of each function that the file defines.
	Functions func() [][]Instruction
}

// Instruction is one instruction. "@!%p1 ld.global.u32" has the Guard "%p1", Unless, the Opcode "ld", and the Modifiers
// "global" and "u32".
type Instruction struct {
	Guard     string
	Unless    bool
	Opcode    string
	Modifiers []string
	// It takes up the text from Start to End. Its operands begin at OperandsAt, and its last byte is the semicolon.
	Start, OperandsAt, End int
	// Callee is the symbol that a call names.
	Callee string
	// Targets has the instructions that a branch may go to. The number of instructions stands for the function's end.
	Targets []int
	// Stack says where it comes from, the innermost inlined function first. It is empty for code that belongs to no line.
	Stack []Frame
}

// Frame is a place in a source file, or in the PTX file if that names no sources.
type Frame struct {
	File         string
	Line, Column int
	// Function is the name of an inlined function, if the file says.
	Function string
	// Library marks a file that is not the user's.
	Library bool
}
