// Package parse reads PTX into a tree. It knows the grammar, and nothing of what an instruction means.
package parse

// Module is one PTX file.
type Module struct {
	Path string
	// Major and Minor are from .version, and Target is the architecture, such as "sm_90a".
	Major, Minor int
	Target       string
	// Files has the paths of the .file directives, by their numbers.
	Files     map[int]string
	Variables []*Variable
	// Functions has each name once: its definition, if there is one. An alias shares its target's body and parameters.
	Functions []*Function
}

// Space is a state space.
type Space uint8

const (
	Register Space = iota
	Parameter
	Local
	Shared
	Global
	Constant
	// Handle is that of textures, samplers and surfaces.
	Handle
)

// Variable is a declaration in any space.
type Variable struct {
	Name  string
	Space Space
	// Type has no dot, as in "b32" or "pred".
	Type string
	// Vector is 1 unless the type has .v2, .v4 or .v8.
	Vector int
	// Count is the N of a declaration like %r<N>, which stands for %r0 up to %r(N-1). Otherwise it is 0.
	Count int
	// Size is in bytes, and is 0 for an array with no bound and no initializer. Align is the declared one, or the type's.
	Size, Align int64
	// Array is true if it has brackets, and Pointer if it has .ptr.
	Array, Extern, Pointer bool
	// Initial has its first bytes. The rest, and the bytes that Addresses fills in, are 0.
	Initial   []byte
	Addresses []Relocation
	Line      int
}

// Relocation puts some bytes of a variable's or a function's address in an initializer.
type Relocation struct {
	// Size bytes at Offset are the address of Symbol plus Addend, from its byte Skip on.
	Offset     int64
	Size, Skip int
	Symbol     string
	Addend     int64
	Generic    bool
}

// Function is an entry or a device function.
type Function struct {
	Name            string
	Entry           bool
	Results, Params []*Variable
	// Body is nil if the function is only declared.
	Body *Block
	// These are from .reqntid, .maxntid and .reqnctapercluster, with 1 for what is left out. They are zero if absent.
	RequiredThreads, MostThreads, RequiredCluster [3]int
	// MostBlocksInCluster is from .maxclusterrank.
	MostBlocksInCluster int
	ExplicitCluster     bool
	// BlocksAreClusters is from .blocksareclusters: the launch's grid then counts clusters, not blocks.
	BlocksAreClusters bool
	Line              int
}

// Statement is a *Block, a *Variable, a *Label or an *Instruction.
type Statement interface{ isStatement() }

// Block is a scope for names. A label is in scope in the whole of its block.
type Block struct{ Statements []Statement }

// Label names the place of the next instruction. One that stands before .branchtargets has its Targets instead. Those
// of .callprototype and .calltargets are left out.
type Label struct {
	Name    string
	Targets []string
	Line    int
}

// Instruction is one instruction. "@!%p1 ld.global.L1::no_allocate.u32" has the Guard "%p1", Unless, the Opcode "ld", and
// the Modifiers "global", "L1::no_allocate" and "u32".
type Instruction struct {
	Guard     string
	Unless    bool
	Opcode    string
	Modifiers []string
	Operands  []Operand
	// Line is in the PTX file. Source is from the last .loc in the function, and is nil if there is none.
	Line   int
	Source *Location
	// It takes up the bytes of the file from Start to End, and its operands begin at OperandsAt.
	Start, OperandsAt, End int
}

func (*Block) isStatement()       {}
func (*Variable) isStatement()    {}
func (*Label) isStatement()       {}
func (*Instruction) isStatement() {}

// Location is a place in a source file. Line is 0 for code that belongs to no line.
type Location struct {
	File, Line, Column int
	// Function is the symbol of the inlined function that the place is in, if the file says.
	Function  string
	InlinedAt *Location
}

// OperandKind says which fields of an Operand mean something.
type OperandKind uint8

const (
	// Name is a register, a variable, a function, a label or "_", with any component: "%tid.x". It may be Negated, as
	// in "!%p1" or "-%r1", or have an Offset, as in "table+8".
	Name OperandKind = iota
	// Integer has its two's complement in Bits. Constant expressions have been worked out.
	Integer
	// Single is a literal like 0f3F800000, and Double one like 0d3FF0000000000000 or 1.5. Bits are those of that format.
	Single
	Double
	// Address is in brackets: a Name, which is empty for an absolute address, and an Offset. Items has whatever
	// follows a comma in the brackets, such as a tensor's coordinates.
	Address
	// Vector is Items in braces, List is Items in parentheses, and Pair is two Items with "|" between them.
	Vector
	List
	Pair
)

// Operand is one operand of an instruction.
type Operand struct {
	Kind    OperandKind
	Negated bool
	Name    string
	Offset  int64
	Bits    uint64
	Items   []Operand
}
