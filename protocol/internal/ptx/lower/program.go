package lower

import (
	"slices"

	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// Limits, far above what a GPU allows or a compiler emits.
const (
	// MostLocalBytes bounds a thread's local memory, as CUDA does.
	MostLocalBytes  = 512 << 10
	mostSharedBytes = 1 << BlockShift / 2
	mostParamBytes  = 32 << 10
	// mostLiveBits bounds a function's registers times its basic blocks.
	mostLiveBits = 1 << 33
)

// reservedShared is where the tiles of cooperative groups that span warps have their barriers.
var reservedShared = &parse.Variable{Name: "reserved_shared", Space: parse.Shared, Size: 1024, Align: 16}

// Groups says who calls an undefined function together.
type Groups func(symbol string) Group

// linker collects what an entry can reach.
type linker struct {
	*Program
	groups    Groups
	variables map[string]*parse.Variable
	functions map[string]int // places in Module.Functions
	// sharedUses lists the operands that hold offsets in shared variables, whose places are known last.
	sharedUses map[*parse.Variable][]*Operand
}

// Entry lowers an entry. An error has the file and the line of what no assembler would take.
func Entry(module *parse.Module, entry *parse.Function, groups Groups) (*Program, error) {
	l := &linker{
		Program: &Program{Module: module, ByAddress: map[uint64]*Function{}}, groups: groups,
		variables: map[string]*parse.Variable{}, functions: map[string]int{}, sharedUses: map[*parse.Variable][]*Operand{},
	}
	for _, v := range module.Variables {
		l.variables[v.Name] = v
	}
	for i, f := range module.Functions {
		l.functions[f.Name] = i
	}
	if entry.Body == nil {
		return nil, textfile.Errorf(module.Path, entry.Line, "the entry %s is only declared", entry.Name)
	}
	l.function(entry.Name)
	for i := 0; i < len(l.Functions); i++ {
		if err := l.lower(l.Functions[i]); err != nil {
			return nil, err
		}
	}
	if err := l.placeShared(); err != nil {
		return nil, err
	}
	l.placeCopyKinds()
	for _, f := range l.Functions {
		if f.findBlocks(); len(f.blocks)*f.Registers > mostLiveBits {
			return nil, textfile.Errorf(module.Path, f.Source.Line, "%s has %d registers and %d basic blocks, which is past the limit",
				f.Source.Name, f.Registers, len(f.blocks))
		}
		l.blankPrints(f)
		l.analyse(f)
	}
	return l.Program, nil
}

// FunctionAddress returns the address of a function, which is the same in every entry of its module.
func FunctionAddress(index int) uint64 { return FunctionWindow + 16*uint64(index+1) }

// function returns a function's address, and sees to it that a defined one is lowered.
func (l *linker) function(name string) (address uint64, exists bool) {
	index, exists := l.functions[name]
	if !exists {
		return 0, false
	}
	address = FunctionAddress(index)
	if source := l.Module.Functions[index]; source.Body != nil && l.ByAddress[address] == nil {
		l.ByAddress[address] = &Function{Source: source, Index: len(l.Functions)}
		l.Functions = append(l.Functions, l.ByAddress[address])
	}
	return address, exists
}

// variable returns the index of a global or constant variable, and takes in what its initializer points at.
func (l *linker) variable(v *parse.Variable) int32 {
	index := slices.Index(l.Variables, v)
	if index >= 0 {
		return int32(index)
	}
	index, l.Variables = len(l.Variables), append(l.Variables, v)
	for _, relocation := range v.Addresses {
		if other := l.variables[relocation.Symbol]; other != nil && other.Space != parse.Shared {
			l.variable(other)
		} else {
			l.function(relocation.Symbol)
		}
	}
	return int32(index)
}

func (l *linker) external(name string) int32 {
	if !slices.Contains(l.Externals, name) {
		l.Externals = append(l.Externals, name)
	}
	return int32(slices.Index(l.Externals, name))
}

// placeShared lays the variables out with gaps between them, so that an access just past one is in no other. All the
// arrays that have no size are the dynamic memory.
func (l *linker) placeShared() error {
	const gap = 128
	var fixed, dynamic []*parse.Variable
	for v := range l.sharedUses {
		if v.Extern && v.Size == 0 {
			dynamic = append(dynamic, v)
		} else {
			fixed = append(fixed, v)
		}
	}
	byLine := func(a, b *parse.Variable) int {
		if a.Line != b.Line {
			return a.Line - b.Line
		}
		return slices.Compare([]byte(a.Name), []byte(b.Name))
	}
	slices.SortFunc(fixed, byLine)
	slices.SortFunc(dynamic, byLine)
	offset := int64(FirstOffset)
	place := func(v *parse.Variable) {
		for _, use := range l.sharedUses[v] {
			use.Value += uint64(offset)
		}
	}
	for _, v := range fixed {
		offset = roundUp(offset, max(v.Align, gap))
		place(v)
		l.Shared = append(l.Shared, SharedVariable{Variable: v, Offset: uint64(offset), Reserved: v == reservedShared})
		if offset += v.Size + gap; v.Size > mostSharedBytes || offset > mostSharedBytes {
			return textfile.Errorf(l.Module.Path, v.Line, "%s takes shared memory past %d bytes", v.Name, mostSharedBytes)
		}
	}
	offset = roundUp(offset, FirstOffset)
	for _, v := range dynamic {
		place(v)
	}
	if len(dynamic) > 0 {
		l.Shared = append(l.Shared, SharedVariable{Variable: dynamic[0], Offset: uint64(offset), Dynamic: true})
	}
	return nil
}

// placeCopyKinds gives them their word, or else drops the instructions that would consult it.
func (p *Program) placeCopyKinds() {
	if entry := p.Functions[0]; p.Has(func(in *Instruction) bool { return in.Kind == CompleteCopies && in.Sources != nil }) {
		p.CopyKinds, entry.LocalBytes = entry.LocalBytes/8, entry.LocalBytes+16
		return
	}
	p.CopyKinds = -1
	for _, f := range p.Functions {
		for i := range f.Code {
			if in := &f.Code[i]; in.Kind == CompleteCopies {
				*in = Instruction{Guard: constant(1), Source: in.Source}
			}
		}
	}
}

func roundUp(n, to int64) int64 { return (n + to - 1) / max(to, 1) * to }

// ParamOffsets returns where each of an entry's parameters lies.
func ParamOffsets(entry *parse.Function) (offsets []int64) {
	var end int64
	for _, param := range entry.Params {
		end = roundUp(end, max(param.Align, 1))
		offsets, end = append(offsets, end), end+param.Size
	}
	return offsets
}

// Has reports whether some instruction is as wanted.
func (p *Program) Has(wanted func(*Instruction) bool) bool {
	for _, f := range p.Functions {
		for i := range f.Code {
			if wanted(&f.Code[i]) {
				return true
			}
		}
	}
	return false
}
