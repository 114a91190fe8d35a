package lower

import (
	"slices"
	"strings"

	"github.com/fencepost/fencepost/internal/textfile"
	"github.com/fencepost/fencepost/protocol/internal/ptx/alu"
	"github.com/fencepost/fencepost/protocol/internal/ptx/parse"
)

// lowering is the work on one function.
type lowering struct {
	*linker
	f     *Function
	scope *scope
	// places has the place in the code of each label. Until the function is done, a Target is an index into it.
	places []int32
	// end is the label of the one Return that every ret leads to.
	end   int32
	carry Register
	err   error

	// These are about the instruction at hand. modifiers has those that nothing has taken yet.
	in        *parse.Instruction
	guard     Operand
	modifiers []string
	refused   bool
	// shared has the variable of each operand that is an offset in one, by the operand's Index less one.
	shared []*parse.Variable
}

// scope holds the names of a block.
type scope struct {
	outer  *scope
	names  map[string]*symbol
	series map[string]*parse.Variable // like %r<9>
	labels map[string]int32
	tables map[string][]string
}

// symbol is a variable of a function.
type symbol struct {
	*parse.Variable
	// first is the first of its registers. If that is None it is in memory, at address.
	first   Register
	address Operand
}

func (l *linker) lower(f *Function) error {
	w := &lowering{linker: l, f: f, scope: newScope(nil), guard: constant(1), in: &parse.Instruction{Line: f.Source.Line}}
	w.end, w.carry = w.newLabel(), w.newRegisters(1)
	w.declareParams()
	w.block(f.Source.Body)
	w.places[w.end], w.guard = int32(len(f.Code)), constant(1)
	if f.Source.Entry {
		w.emit(Instruction{Kind: Exit})
	} else {
		w.emit(Instruction{Kind: Return, Sources: operandsOf(f.Results)})
	}
	for i := range f.Code {
		in := &f.Code[i]
		if in.Kind == Branch {
			in.Target = w.places[in.Target]
		}
		for j, label := range in.Targets {
			in.Targets[j] = w.places[label]
		}
		for j := range in.Sources {
			if source := &in.Sources[j]; source.Kind == Constant && source.Index > 0 {
				v := w.shared[source.Index-1]
				source.Index, l.sharedUses[v] = 0, append(l.sharedUses[v], source)
			}
		}
	}
	f.LocalBytes = roundUp(f.LocalBytes, 16)
	return w.err
}

func operandsOf(registers []Register) (operands []Operand) {
	for _, r := range registers {
		operands = append(operands, inRegister(r))
	}
	return operands
}

func newScope(outer *scope) *scope {
	return &scope{outer, map[string]*symbol{}, map[string]*parse.Variable{}, map[string]int32{}, map[string][]string{}}
}

func (w *lowering) fail(line int, format string, args ...any) {
	if w.err == nil {
		w.err = textfile.Errorf(w.Module.Path, line, format, args...)
	}
}

func (w *lowering) newLabel() int32 {
	w.places = append(w.places, 0)
	return int32(len(w.places) - 1)
}

func (w *lowering) newRegisters(count int64) Register {
	w.f.Registers += int(count)
	return Register(w.f.Registers - int(count))
}

func (w *lowering) temporary() Dest { return Dest{w.newRegisters(1), 64} }

// words returns the registers that hold a variable.
func (s *symbol) words() (registers []Register) {
	for i := range wordsOf(s.Variable) {
		registers = append(registers, s.first+Register(i))
	}
	return registers
}

func wordsOf(v *parse.Variable) int64 {
	if v.Space == parse.Register && v.Vector > 1 {
		return int64(v.Vector)
	}
	return max((v.Size+7)/8, 1)
}

// bits is the width of each of a register variable's registers.
func (s *symbol) bits() uint8 {
	t, known := alu.TypeOf(s.Type)
	if !known || s.Space != parse.Register {
		return 64
	}
	return min(t.Bits, 64)
}

// declareParams gives a device function's parameters registers, so that they are part of a state only while they are
// needed. One whose address is taken is copied to local memory.
func (w *lowering) declareParams() {
	source := w.f.Source
	if source.Entry {
		for i, offset := range ParamOffsets(source) {
			w.scope.names[source.Params[i].Name] = &symbol{source.Params[i], None, constant(ParameterWindow + uint64(offset))}
		}
		return
	}
	for _, v := range source.Results {
		w.f.Results = append(w.f.Results, w.inRegisters(v).words()...)
	}
	for _, v := range source.Params {
		s := w.inRegisters(v)
		words := s.words()
		if w.f.Params = append(w.f.Params, words...); v.Space == parse.Parameter && takesAddress(source.Body, v.Name) {
			s.first, s.address = None, w.inFrame(v)
			for i, word := range words {
				w.emit(Instruction{Kind: Store, Space: Local, Size: 8, Offset: 8 * int64(i), Sources: []Operand{s.address, inRegister(word)}})
			}
		}
	}
}

func takesAddress(b *parse.Block, name string) bool {
	return slices.ContainsFunc(b.Statements, func(statement parse.Statement) bool {
		if inner, is := statement.(*parse.Block); is {
			return takesAddress(inner, name)
		}
		in, is := statement.(*parse.Instruction)
		return is && len(in.Operands) == 2 && in.Operands[1].Kind == parse.Name && in.Operands[1].Name == name
	})
}

func (w *lowering) inRegisters(v *parse.Variable) *symbol {
	if v.Size > mostParamBytes {
		w.fail(v.Line, "%s has %d bytes; a parameter may have %d", v.Name, v.Size, mostParamBytes)
		v = &parse.Variable{Name: v.Name, Space: v.Space}
	}
	w.scope.names[v.Name] = &symbol{Variable: v, first: w.newRegisters(wordsOf(v))}
	return w.scope.names[v.Name]
}

func (w *lowering) inFrame(v *parse.Variable) Operand {
	offset := roundUp(w.f.LocalBytes, max(min(v.Align, FirstOffset), 8))
	if w.f.LocalBytes = offset + roundUp(v.Size, 8); v.Size > MostLocalBytes || w.f.LocalBytes > MostLocalBytes {
		w.fail(v.Line, "%s takes local memory past %d bytes", v.Name, MostLocalBytes)
	}
	return Operand{Kind: InFrame, Value: uint64(offset)}
}

func (w *lowering) declare(v *parse.Variable) {
	switch {
	case v.Count > 0:
		w.scope.series[v.Name] = v
	case v.Space == parse.Register:
		w.inRegisters(v)
	case v.Space == parse.Parameter:
		w.guard = constant(1)
		for _, word := range w.inRegisters(v).words() {
			w.emit(Instruction{Kind: Move, Dests: []Dest{{word, 64}}, Sources: []Operand{{Kind: Undefined}}})
		}
	case v.Space == parse.Local:
		w.scope.names[v.Name] = &symbol{v, None, w.inFrame(v)}
	default:
		w.scope.names[v.Name] = &symbol{Variable: v, first: None}
	}
}

// lookup finds a variable of the function or of the module.
func (w *lowering) lookup(name string) *symbol {
	stem := strings.TrimRight(name, "0123456789")
	for s := w.scope; s != nil; s = s.outer {
		if found := s.names[name]; found != nil {
			return found
		}
		for end := len(stem); end < len(name); end++ {
			if series := s.series[name[:end]]; series != nil && inSeries(name[end:], series.Count) {
				s.names[name] = &symbol{Variable: series, first: w.newRegisters(min(wordsOf(series), 8))}
				return s.names[name]
			}
		}
	}
	if v := w.variables[name]; v != nil {
		return &symbol{Variable: v, first: None}
	}
	return nil
}

func inSeries(digits string, count int) bool {
	number := 0
	for _, digit := range digits {
		if number = 10*number + int(digit-'0'); number >= count {
			return false
		}
	}
	return true
}

func (w *lowering) label(name string) int32 {
	for s := w.scope; s != nil; s = s.outer {
		if label, has := s.labels[name]; has {
			return label
		}
	}
	w.fail(w.in.Line, "there is no label %s", name)
	return w.end
}

func (w *lowering) block(b *parse.Block) {
	w.scope = newScope(w.scope)
	for _, statement := range b.Statements {
		if label, is := statement.(*parse.Label); is && label.Targets != nil {
			w.scope.tables[label.Name] = label.Targets
		} else if is {
			w.scope.labels[label.Name] = w.newLabel()
		}
	}
	for _, statement := range b.Statements {
		switch statement := statement.(type) {
		case *parse.Block:
			w.block(statement)
		case *parse.Variable:
			w.declare(statement)
		case *parse.Label:
			if statement.Targets == nil {
				w.places[w.label(statement.Name)] = int32(len(w.f.Code))
			}
		case *parse.Instruction:
			w.instruction(statement)
		}
	}
	w.scope = w.scope.outer
}

// emit adds an instruction under the guard of the one at hand.
func (w *lowering) emit(in Instruction) {
	in.Guard, in.Source, in.Sources = w.guard, w.in, slices.Clone(in.Sources)
	w.f.Code = append(w.f.Code, in)
}

// instruction lowers one instruction, or else makes it Unmodelled: every modifier has to be understood.
func (w *lowering) instruction(in *parse.Instruction) {
	w.in, w.guard, w.modifiers, w.refused = in, constant(1), slices.Clone(in.Modifiers), false
	if in.Guard != "" {
		w.guard = w.value(parse.Operand{Name: in.Guard, Negated: in.Unless}, predicate)
	}
	before := len(w.f.Code)
	if handle := handlers[in.Opcode]; handle != nil {
		handle(w)
	} else {
		w.compute()
	}
	if w.refused || len(w.modifiers) > 0 {
		w.f.Code = w.f.Code[:before]
		w.emit(Instruction{Kind: Unmodelled, Reason: "the instruction " + Spell(in)})
	}
}

// Spell returns an instruction's name with its modifiers.
func Spell(in *parse.Instruction) string {
	return strings.Join(append([]string{in.Opcode}, in.Modifiers...), ".")
}

var handlers map[string]func(*lowering)

func init() {
	handlers = map[string]func(*lowering){
		"mov": (*lowering).move, "selp": (*lowering).choose, "cvta": (*lowering).convertAddress, "isspacep": (*lowering).isSpace,
		"mapa": (*lowering).mapAddress, "getctarank": (*lowering).rankOfAddress, "activemask": (*lowering).activeMask,
		"createpolicy": (*lowering).createPolicy,

		"bra": (*lowering).branch, "brx": (*lowering).branchByIndex, "call": (*lowering).call, "ret": (*lowering).leave,
		"exit": (*lowering).leave, "trap": (*lowering).trap, "brkpt": (*lowering).trap,

		"ld": (*lowering).load, "ldu": (*lowering).load, "st": (*lowering).store, "atom": (*lowering).atomic, "red": (*lowering).atomic,
		"multimem": (*lowering).multimem, "fence": (*lowering).fence, "membar": (*lowering).fence,
		"griddepcontrol": (*lowering).dependency,

		"bar": (*lowering).barrier, "barrier": (*lowering).barrier, "shfl": (*lowering).shuffle, "vote": (*lowering).vote,
		"match": (*lowering).match, "redux": (*lowering).reduce, "elect": (*lowering).elect, "mma": (*lowering).multiply,
		"ldmatrix": (*lowering).matrix, "stmatrix": (*lowering).matrix, "movmatrix": (*lowering).transpose, "wmma": (*lowering).fragment,

		"mbarrier": (*lowering).mbarrier, "cp": (*lowering).copy, "wgmma": (*lowering).warpgroup,
	}
	for _, hint := range []string{"nanosleep", "prefetch", "prefetchu", "applypriority", "setmaxnreg", "pmevent"} {
		handlers[hint] = (*lowering).ignore
	}
}

// ignore lowers an instruction that changes only how fast a kernel is.
func (w *lowering) ignore() { w.modifiers = nil }
